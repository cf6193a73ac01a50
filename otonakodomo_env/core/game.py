"""One game, with chance made explicit."""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np

from .._util.checks import brief, check_id, check_int, check_text, seed_key
from .._util.text import normalise
from ..engine import single
from ..engine.single import ENDED, ILLEGAL, MUST_ROLL, local
from ..engine.state import FACES, STATE, Array
from ..formats import position_text
from ..formats.position import Position
from ..render import diagram, scene, svg, words
from . import mix_ups
from .encodings import Encoding, PlanesId, is_flat
from .errors import IllegalActionError, MalformedActionError
from .rules import RULE_NAMES, Rules, action_names
from .successors import KINDS, list_afterstates, rolls_of


class Observation(TypedDict):
    """What a player sees. From `States` and `BatchEnv`, each array has a leading axis of games.

    Attributes:
        observation: int8 (planes, size, size); `Plane` names the planes. With
            `encoding="flat"` it is float32 (features,); `Rules.flat_fields` names those.
        action_mask: int8 (ids,): 1 for each legal id.

    Examples:
        >>> Game().observe()["observation"].shape
        (24, 9, 9)
    """

    observation: Array
    action_mask: Array


class Option(NamedTuple):
    """A whole action, swap or other choice.

    Attributes:
        kind: "place", "roll", "pass", "set", "move" (or a warp), "swap", "discard" or "cube_move".
        steps: its action ids.
        name: their names, such as "c3 d5 2n6".
        game: the position after them.

    Examples:
        >>> game = Game(Rules(players=3))
        >>> game.roll([3, 3, 1, 6, 2])
        >>> game.options()[0][:3]
        ('place', (0,), '1n2')
    """

    kind: str
    steps: tuple[int, ...]
    name: str
    game: "Game"


class Game(Position):
    """A game of Dicemond. It rolls no dice itself: call `roll` whenever `dice_to_roll` is not 0.

    A method that raises leaves the game as it was.

    Args:
        rules: by default `Rules()`.

    Examples:
        >>> game = Game(Rules(players=3))
        >>> game.roll([3, 3, 1, 6, 2])
        >>> game.apply(game.action_id("3n1"))
        >>> game.phase, game.pool
        ('setup', [1, 2, 3, 6])
    """

    __slots__ = ("_rules", "_status")

    def __init__(self, rules: Rules | None = None) -> None:
        self._rules = Rules.of(rules)
        self._tables = self._rules.tables
        self._state = np.zeros(1, STATE)
        single.start(self._state, self._tables)
        self._status = MUST_ROLL

    @classmethod
    def _of(cls, rules: Rules, state: Array) -> Self:
        """Wrap a one-element STATE array, which the game then owns."""
        game = cls.__new__(cls)
        game._rules = rules
        game._tables = rules.tables
        game._state = state
        game._refresh()
        return game

    def _refresh(self) -> None:
        self._status = single.refresh(self._state, self._tables)

    # The position

    @property
    def rules(self) -> Rules:
        """Those that the game is played under."""
        return self._rules

    @property
    def player(self) -> int:
        """Who acts, or is about to roll."""
        return self._status if self._status >= 0 else self._get("player")

    @property
    def is_over(self) -> bool:
        """Whether the game has ended, at the round limit too."""
        return self._status == ENDED

    def rewards(self) -> list[float]:
        """Each player's reward for the outcome; zeros until the game is decided."""
        return [single.reward(self._state, self._tables, p) for p in range(self._rules.players)]

    def observe(self, player: int | None = None, *, encoding: Encoding = "planes") -> Observation:
        """The observation and mask in a player's view, by default that of `self.player`."""
        last = self._rules.players - 1
        seat = self.player if player is None else check_id("player", player, 0, last)
        return self._observe(seat, is_flat(encoding))

    def _observe(self, player: int, flat: bool = False) -> Observation:
        if flat:
            shape, ids = self._rules._flat_shapes
            vector = np.empty(shape, np.float32)
            mask = np.empty(ids, np.int8)
            single.observe_flat(self._state, self._tables, local.scratch, player, vector, mask)
            return {"observation": vector, "action_mask": mask}
        planes = np.empty(self._rules.observation_shape, np.int8)
        legal = np.empty(self._rules.num_actions, np.int8)
        single.observe(self._state, self._tables, player, planes, legal)
        return {"observation": planes, "action_mask": legal}

    # Chance

    def possible_rolls(self) -> list[tuple[tuple[int, ...], float]]:
        """Every roll that is possible now, as sorted faces, with its probability."""
        return list(rolls_of(self.dice_to_roll))

    def roll(self, faces: Iterable[int]) -> None:
        """Say what the dice showed, in any order."""
        wanted = self.dice_to_roll
        if not wanted:
            raise ValueError(f"no dice are to be rolled: {self._situation()}")
        try:
            given = list(itertools.islice(faces, wanted + 1))
        except TypeError:
            given = []
        if len(given) != wanted:
            raise ValueError(f"{wanted} dice must be rolled, but got {brief(faces)}")
        rolled = Counter(check_id("a rolled face", face, 1, FACES) for face in given)
        self._state["pool"] = [rolled[face] for face in range(1, FACES + 1)]
        single.accept_roll(self._state, self._tables)
        self._refresh()

    def roll_seeded(self, seed: int, game_number: int = 0) -> None:
        """Roll, if dice are due, what the environments roll now in a game of a seed.

        Examples:
            >>> game = Game()
            >>> game.roll_seeded(7)
            >>> len(game.pool)
            5
        """
        number = check_int("game_number", game_number, 0, 2**63 - 1)
        self._roll_seeded(seed_key(check_int("seed", seed)), number)

    def _roll_seeded(self, seed: int, number: int) -> None:
        """Roll as the environments do in game `number` of a seed, if dice are due."""
        if self._status == MUST_ROLL:
            single.roll_seeded(self._state, self._tables, seed, number)
            self._refresh()

    # Actions

    def legal_actions(self) -> list[int]:
        """The legal ids in ascending order; none while dice must be rolled."""
        mask = np.empty(self._rules.num_actions, np.int8)
        single.write_mask(self._state, mask)
        return mask.nonzero()[0].tolist()

    def apply(self, action: int | Option, *, encoding: Encoding = "planes") -> None:
        """Play one step, given by its id; or all the steps of one of `options()`.

        `encoding` is that of a plain integer. A `PlanesId`, which agents return, knows its own.
        """
        flat = is_flat(encoding)
        if isinstance(action, Option):
            self._apply_option(action)
            return
        given_as: Encoding = "flat" if flat and not isinstance(action, PlanesId) else "planes"
        try:
            self._play(action, given_as)
        except (IllegalActionError, MalformedActionError) as error:
            raise type(error)(f"{error}{self._mix_up(action, given_as)}") from None

    def _play(self, action: Any, encoding: Encoding) -> None:
        """Play an id. If it is refused, the caller adds any advice on encodings."""
        action = self._planes_id(action) if encoding == "flat" else self._action_id(action)
        status = single.apply(self._state, self._tables, local.scratch, action)
        if status == ILLEGAL:
            chosen = f"{action} ({self.action_name(action)})"
            raise IllegalActionError(f"action {chosen} is illegal: {self._situation()}")
        self._status = status

    def _apply_option(self, option: Option) -> None:
        after = self.copy()
        with contextlib.suppress(IllegalActionError):
            for step in option.steps:
                after.apply(step)
            if after == option.game:
                self._state[:] = after._state
                self._status = after._status
                return
        raise IllegalActionError(
            f"{brief(option.name)} is not an option of this position: {self._situation()}"
        )

    def to_flat(self, action: int) -> int:
        """The flat id of a legal id. One that declines a win gives the winning id."""
        self.copy().apply(action)
        return single.translate(self._state, self._tables, int(action), True)

    def from_flat(self, action: int) -> int:
        """The id that `apply`, agents and records use for a legal flat id."""
        if isinstance(action, PlanesId):
            raise MalformedActionError(f"an agent's id, {action}, is already one of the planes")
        try:
            return self._planes_id(action)
        except IllegalActionError as error:
            raise IllegalActionError(f"{error}{self._mix_up(action, 'flat')}") from None

    def _planes_id(self, action: Any) -> int:
        try:
            flat_id = check_id("a flat id", action, 0, self._rules._flat_shapes[1] - 1)
        except ValueError as error:
            raise MalformedActionError(f"{error}: {self._situation(flat=True)}") from None
        action = single.translate(self._state, self._tables, flat_id, False)
        if action < 0:
            raise IllegalActionError(f"flat id {flat_id} is illegal: {self._situation(flat=True)}")
        return action

    def forfeit(self) -> None:
        """End the game as lost by `self.player`."""
        if self.is_over:
            raise ValueError("the game is over")
        single.forfeit(self._state)
        self._refresh()

    def options(self) -> list[Option]:
        """Every whole action available now or, in the middle of one, every way to finish it.

        A swap, a set-up placement, a choice of roll and a discard are each an option of their own.
        """
        unchanging = np.frombuffer(self._state.tobytes(), STATE)
        _, steps, kinds, after = list_afterstates(unchanging, self._rules)
        columns = np.maximum.reduce(steps, initial=-1).tolist()
        used = steps.T[: sum(largest >= 0 for largest in columns) or 1]
        ids, first_names, later_names = _pieces(self._rules, self.player)
        fields = zip(
            KINDS[kinds].tolist(),
            functools.reduce(np.add, ids[used]).tolist(),
            functools.reduce(np.add, later_names[used[1:]], first_names[used[0]]).tolist(),
            self._games_at(after),
            strict=True,
        )
        return list(map(tuple.__new__, itertools.repeat(Option), fields))

    def _games_at(self, states: Array) -> list[Self]:
        """A game for each of some STATE records, whose legal ids are listed already."""
        statuses = np.empty(len(states), np.int64)
        single.write_statuses(states, self._tables, statuses)
        games = list(map(object.__new__, itertools.repeat(type(self), len(states))))
        rules = self._rules
        tables = self._tables
        for game, state, status in zip(games, states[:, None], statuses.tolist(), strict=False):
            game._rules = rules
            game._tables = tables
            game._state = state
            game._status = status
        return games

    def action_name(self, action: int) -> str:
        """What an id of `self.player` means on the board.

        A square such as "c3"; a pose such as "2n6" (2 on top, 6 to the north); "take1" to "take6";
        "swap"; or the cube holder's "roll", "roll+1" and "cube".
        """
        return action_names(self._rules, self.player)[self._action_id(action)]

    def action_id(self, name: str) -> int:
        """The inverse of `action_name`."""
        try:
            typed = normalise(check_text("a name", name, 100)).strip().lower()
            return action_names(self._rules, self.player).index(typed)
        except ValueError:
            raise MalformedActionError(
                f"{brief(name)} names no action: {self._situation()}"
            ) from None

    def _action_id(self, action: Any) -> int:
        if type(action) in (int, PlanesId, np.int64) and 0 <= action < self._rules.num_actions:
            return int(action)
        try:
            return check_id("an action", action, 0, self._rules.num_actions - 1)
        except ValueError as error:
            raise MalformedActionError(f"{error}: {self._situation()}") from None

    def _situation(self, flat: bool = False) -> str:
        """What can be done now, for error messages."""
        if self.is_over:
            return "the game is over"
        if self.dice_to_roll:
            return f"player {self.player} must first roll {self.dice_to_roll} dice"
        ids = self._observe(self.player, flat)["action_mask"].nonzero()[0].tolist()
        names = map(self.action_name, map(self.from_flat, ids) if flat else ids)
        legal = ", ".join(f"{action} ({name})" for action, name in zip(ids, names, strict=True))
        return f"player {self.player} is at the {self.phase} step, and the legal ids are {legal}"

    def _mix_up(self, action: Any, encoding: Encoding) -> str:
        """A sentence for an error message, if a refused id is legal in the other encoding."""
        if not isinstance(action, int | np.integer) or not 0 <= action < 256:
            return ""
        if single.translate(self._state, self._tables, int(action), encoding == "flat") < 0:
            return ""
        if encoding == "flat":
            remedy = f"pass what agent.act(game) returned as it is, or game.to_flat({action})"
        else:
            remedy = f'pass game.from_flat({action}), or use encoding="flat"'
        return mix_ups.advice(f"{action} is", mix_ups.OTHER[encoding], remedy)

    # Copies, text and pictures

    def copy(self) -> Self:
        """A game that goes on independently of this one."""
        twin = type(self).__new__(type(self))
        twin._rules = self._rules
        twin._tables = self._tables
        twin._status = self._status
        twin._state = copy_states(self._state)
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_text, (self.to_text(),)

    def to_text(self) -> str:
        """The rules and the position on one line; see docs/formats.md."""
        return position_text.write(self, self._rules.to_text())

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The inverse of `to_text`. An impossible position is refused with the cause."""
        fields = position_text.split(text, RULE_NAMES)
        rules = Rules.from_dict({name: fields[name] for name in RULE_NAMES if name in fields})
        return cls._of(rules, position_text.read(fields, rules.tables))

    def __eq__(self, other: object) -> bool:
        return self.to_text() == other.to_text() if isinstance(other, Game) else NotImplemented

    def __repr__(self) -> str:
        return f"Game.from_text({self.to_text()!r})"

    def __str__(self) -> str:
        """A text diagram."""
        return diagram.diagram(self)

    def to_svg(self) -> str:
        """A picture of the position, which Jupyter shows by itself."""
        return svg.to_svg(scene.picture(self), words.headline(self))

    _repr_svg_ = to_svg

    def to_image(self) -> Array:
        """The same picture as `to_svg`, as a uint8 array (height, width, 3)."""
        from ..render import raster  # Pillow is slow to import

        return np.array(raster.to_image(scene.picture(self)))


def copy_states(states: Array) -> Array:
    """As `states.copy()`, which goes field by field and takes many times as long."""
    return np.frombuffer(bytearray(states.tobytes()), STATE)


@functools.lru_cache(maxsize=256)
def _pieces(rules: Rules, player: int) -> tuple[Array, Array, Array]:
    """What an option's `steps` and `name` are added up from, by id; -1, the last, adds nothing."""
    names = action_names(rules, player)
    ids = np.fromiter([*((action,) for action in range(len(names))), ()], object)
    return ids, np.array([*names, ""], object), np.array([*(f" {n}" for n in names), ""], object)
