"""Positions in bulk: state in, state out, with chance made explicit."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from .._util.checks import brief, check_id, check_int, check_seats
from ..engine import bulk
from ..engine.single import local
from ..engine.state import DICE, FACES, STATE, Array, Ending, Phase
from ..engine.threads import in_threads
from ..formats.position import REASONS
from . import mix_ups
from .actions import as_ids, encoding_of, refuse
from .encodings import Encoding, is_flat, translate, write_flat
from .errors import MalformedActionError
from .game import Game, Observation
from .packing import as_bytes, as_records, pack, unpack
from .rules import RuleOptions, Rules
from .successors import KINDS, check_size, list_afterstates, rolls_of

_PHASES = np.array([phase.name.lower() for phase in Phase])


class Options(NamedTuple):
    """The `m` options of some positions, by position and then in the order of `Game.options`.

    Attributes:
        parent: int64 (m,): the position that each belongs to.
        steps: int64 (m, 5): its action ids, padded with -1.
        after: the positions that they lead to.
        kind: text (m,), as `Option.kind`.

    Examples:
        >>> options = States.start(2).roll([[1, 1, 1, 1, 1], [6, 6, 6, 6, 6]]).options()
        >>> options.parent, options.steps[:, 0]
        (array([0, 0, 0, 0, 1, 1, 1, 1]), array([ 0,  1,  2,  3, 20, 21, 22, 23]))
    """

    parent: Array
    steps: Array
    after: "States"
    kind: Array


class Rolls(NamedTuple):
    """The `m` possible rolls of some positions, each in the order of `Game.possible_rolls`.

    Attributes:
        parent: int64 (m,): the position that each belongs to.
        probability: float64 (m,). Those of one position add up to 1.
        after: the positions that they lead to.

    Examples:
        >>> parent, probability, after = States.start(1).possible_rolls()
        >>> len(after), round(float(probability.sum()), 9)
        (252, 1.0)
    """

    parent: Array
    probability: Array
    after: "States"


class States:
    """`n` positions under the same rules. They never change, and hold no dice to come.

    Index them as a NumPy array is indexed, and get `States`. A result of over 4 GiB is refused.

    Examples:
        >>> states = States.start(1024, players=2).roll(np.random.default_rng(0))
        >>> options = states.options()
        >>> options.after.observe()["observation"].shape[1:]
        (24, 9, 9)
    """

    __slots__ = ("_records", "_rules")
    _records: Array
    _rules: Rules

    def __new__(cls, *_: Any, **__: Any) -> Self:
        raise TypeError("use States.start(count), States.of(games) or States.from_array(...)")

    @classmethod
    def _of(cls, rules: Rules, records: Array) -> Self:
        """Wrap STATE records that the engine made, and that nobody will change."""
        records.setflags(write=False)
        states = object.__new__(cls)
        states._rules = rules
        states._records = records
        return states

    # Making and taking apart

    @classmethod
    def start(
        cls, count: int, rules: Rules | None = None, **rule_options: Unpack[RuleOptions]
    ) -> Self:
        """`count` new games, with the first dice due. Give a `Rules`, or its keywords."""
        check_size("positions", count := check_int("count", count))
        return cls.of([Game(Rules.of(rules, **rule_options))])[np.broadcast_to(0, count)]

    @classmethod
    def of(cls, games: Iterable[Game]) -> Self:
        """The positions of one or more games, as they are now."""
        listed = _same_rules("games", games, Game)
        data = b"".join([game._state.tobytes() for game in listed])
        return cls._of(listed[0].rules, np.frombuffer(data, STATE))

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> Self:
        """The positions of one or more `States`, one after another."""
        listed = _same_rules("parts", parts, States)
        check_size("positions", sum(map(len, listed)))
        rows = np.concatenate([as_bytes(part._records) for part in listed])
        return cls._of(listed[0].rules, as_records(rows))

    @classmethod
    def from_array(
        cls, array: Any, rules: Rules | None = None, **rule_options: Unpack[RuleOptions]
    ) -> Self:
        """The inverse of `to_array`. A row that was changed, or has other rules, is refused."""
        rules = Rules.of(rules, **rule_options)
        return cls._of(rules, unpack(array, rules))

    def to_array(self) -> Array:
        """A row for each position, uint8 (n, 80), for replay buffers and JAX callbacks."""
        return pack(self._records, self._rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_array, (self.to_array(), self._rules)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_array(), dtype)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, indices: Any) -> Self:
        rows = as_bytes(self._records)
        if isinstance(indices, slice):
            return self._of(self._rules, as_records(rows[indices].copy()))
        chosen = np.atleast_1d(indices)
        if chosen.ndim > 1 or (chosen.size and chosen.dtype.kind not in "iub"):
            raise IndexError(f"expected a slice, integers or a mask, not {brief(indices)}")
        if chosen.dtype == bool:
            return self._of(self._rules, as_records(rows[chosen]))
        check_size("positions", len(chosen))
        return self._of(self._rules, as_records(rows.take(chosen.astype(np.intp, copy=False), 0)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, States):
            return NotImplemented
        return self._rules == other._rules and np.array_equal(self.keys(), other.keys())

    def __repr__(self) -> str:
        return f"<States: {len(self):,} positions, {self._rules.to_text()}>"

    def game(self, index: int) -> Game:
        """One position, as a `Game` of its own."""
        index = check_id("a position's index", index, -len(self), len(self) - 1)
        return Game._of(self._rules, as_records(as_bytes(self._records)[index].copy()))

    # The positions

    @property
    def rules(self) -> Rules:
        """Those of every position."""
        return self._rules

    @property
    def records(self) -> Array:
        """The positions as kernels take them: a read-only array of `engine.STATE` (n,)."""
        return self._records

    @property
    def player(self) -> Array:
        """Who acts, or is about to roll; int64 (n,)."""
        return self._records["player"].astype(np.int64)

    @property
    def rounds(self) -> Array:
        """Completed rounds; int64 (n,)."""
        return self._records["rounds"].astype(np.int64)

    @property
    def phase(self) -> Array:
        """What the next step decides, as `Game.phase`; text (n,)."""
        return _PHASES[self._records["phase"]]

    @property
    def cube(self) -> Array:
        """The seat that holds the cube, -1 if it is on the centre or -2 if spent; int64 (n,)."""
        return self._records["cube"].astype(np.int64)

    @property
    def qualified(self) -> Array:
        """Whether a colour of each seat has met the entry condition; bool (n, players)."""
        owned = self._rules.tables["owned"][0, : self._rules.players]
        return self._records["qualified"][:, None] & owned != 0

    @property
    def dice_to_roll(self) -> Array:
        """How many dice are due; 0 where a player is to act or the game is over; int64 (n,)."""
        due = np.empty(len(self), np.int64)
        bulk.write_dice_due(self._records, self._rules.tables, due)
        return due

    @property
    def is_over(self) -> Array:
        """bool (n,)."""
        return self._records["ending"] != Ending.NONE.value

    @property
    def reason(self) -> Array:
        """Why each game ended, as `Outcome.reason`, or "" where it goes on; text (n,)."""
        return np.array(REASONS)[self._records["ending"]]

    @property
    def winner(self) -> Array:
        """The seat that has won, or -1; int64 (n,)."""
        return self._results()[0]

    def rewards(self) -> Array:
        """Each seat's reward for the outcome, and 0 until there is one; float32 (n, players)."""
        return self._results()[1]

    def _results(self) -> tuple[Array, Array]:
        winners = np.empty(len(self), np.int64)
        rewards = np.empty((len(self), self._rules.players), np.float32)
        bulk.write_results(self._records, self._rules.tables, winners, rewards)
        return winners, rewards

    def distances(self) -> Array:
        """Each seat's distance still to go, which shaping rewards; float32 (n, players)."""
        distances = np.empty((len(self), self._rules.players), np.float32)
        bulk.write_distances(self._records, self._rules.tables, distances)
        return distances

    def potentials(self) -> Array:
        """Each seat's shaping potential, its lead in that distance; float32 (n, players)."""
        potentials = np.empty((len(self), self._rules.players), np.float32)
        bulk.write_potentials(self._records, self._rules.tables, potentials)
        return potentials

    def keys(self) -> Array:
        """A hash of each position, uint64 (n,): equal positions have equal keys."""
        keys = np.empty(len(self), np.int64)
        bulk.write_keys(self._records, keys)
        return keys.view(np.uint64)

    def action_mask(self) -> Array:
        """The legal ids, int8 (n, ids); none where dice are due or the game is over."""
        masks = np.empty((len(self), self._rules.num_actions), np.int8)
        bulk.write_masks(self._records, masks)
        return masks

    def observe(self, player: Any = None, *, encoding: Encoding = "planes") -> Observation:
        """The observations and masks, with a leading axis of positions.

        Args:
            player: whose view: a seat, or one for each position; by default `self.player`.
            encoding: "planes", int8 (n, planes, size, size), or "flat", float32 (n, features).
        """
        rules = self._rules
        rows = len(self)
        observers = (
            self.player if player is None else check_seats("player", player, rows, rules.players)
        )
        if is_flat(encoding):
            (features,), ids = rules.shapes("flat")
            check_size("observations", rows, 4 * features + ids)
            vectors = np.empty((rows, features), np.float32)
            legal = np.empty((rows, ids), np.int8)
            write_flat(self._records, rules.tables, observers, vectors, legal)
            return {"observation": vectors, "action_mask": legal}
        channels = rules.observation_shape[0]
        cells = rules.size**2
        check_size("observations", rows, channels * cells + rules.num_actions)
        planes = np.empty((rows, channels, cells), np.int8)
        masks = np.empty((rows, rules.num_actions), np.int8)
        work = self._records, rules.tables, observers, planes, masks
        in_threads(functools.partial(bulk.observe, *work), rows, least=256)
        return {"observation": planes.reshape(rows, *rules.observation_shape), "action_mask": masks}

    # What can follow

    def to_flat(self, actions: Any) -> Array:
        """The flat ids of legal ids, int64 (n,). One that declines a win gives the winning id."""
        return self._translated(actions, "planes")

    def from_flat(self, actions: Any) -> Array:
        """The ids that agents and records use for legal flat ids, int64 (n,)."""
        if encoding_of(actions, "flat") == "planes":
            raise MalformedActionError("an agent's ids are already those of the planes")
        return self._translated(actions, "flat")

    def _translated(self, actions: Any, encoding: Encoding) -> Array:
        ids = self._one_each(actions)
        translated = translate(self._records, self._rules.tables, ids, encoding == "planes")
        if (illegal := translated < 0).any():
            self._refuse(ids, int(illegal.argmax()), encoding)
        return translated

    def _refuse(self, ids: Array, row: int, encoding: Encoding) -> None:
        """Raise the error for one row's id, and say if all are legal in the other encoding."""
        hint = ""
        if (translate(self._records, self._rules.tables, ids, encoding == "flat") >= 0).all():
            call = "to_flat" if encoding == "flat" else "from_flat"
            remedy = f"pass states.{call}(actions)"
            hint = mix_ups.advice("These are all", mix_ups.OTHER[encoding], remedy)
        refuse(self.game(row), int(ids[row]), f"position {row}", encoding, hint)

    def _one_each(self, actions: Any) -> Array:
        if (ids := as_ids(actions)).shape != (len(self),):
            raise MalformedActionError(f"expected {len(self)} actions, not shape {ids.shape}")
        return ids

    def apply(self, actions: Any, *, encoding: Encoding = "planes") -> Self:
        """The positions after one id each, integers (n,). Every id must be legal."""
        flat = is_flat(encoding_of(actions, encoding))
        ids = self.from_flat(actions) if flat else self._one_each(actions)
        after = np.empty(len(self), STATE)
        tables = self._rules.tables

        def work(first: int, last: int) -> int:
            return bulk.apply(self._records, tables, local.scratch, ids, after, first, last)

        if (row := min(in_threads(work, len(self), least=192))) < len(self):
            self._refuse(ids, row, "planes")
        return self._of(self._rules, after)

    def roll(self, dice: np.random.Generator | Any) -> Self:
        """The positions after the dice are rolled wherever they are due; the others stay.

        Args:
            dice: a NumPy `Generator`, or faces from 1 to 6, integers (n, 5) or narrower. Each
                position takes as many from the start of its row as it has dice due.
        """
        if isinstance(dice, np.random.Generator):
            faces = dice.integers(1, FACES + 1, (len(self), DICE), np.int8)
        else:
            faces = _checked_faces(dice, self.dice_to_roll)
        return self._rolled(as_bytes(self._records).copy(), faces)

    def _rolled(self, copied: Array, faces: Array) -> Self:
        """`copied` holds the bytes of some positions, and is used up."""
        bulk.roll(records := as_records(copied), self._rules.tables, local.scratch, faces)
        return self._of(self._rules, records)

    def possible_rolls(self) -> Rolls:
        """Every roll of every position where dice are due."""
        due = self.dice_to_roll
        firsts, sizes, faces, chances = _all_rolls()
        counts = sizes[due]
        check_size("rolls", int(counts.sum()))
        parent = np.repeat(np.arange(len(self)), counts)
        rolls = np.arange(len(parent)) + (firsts[due] - counts.cumsum() + counts)[parent]
        after = self._rolled(as_bytes(self._records).take(parent, 0), faces[rolls])
        return Rolls(parent, chances[rolls], after)

    def options(self) -> Options:
        """Every option of every position where a player is to act; see `Game.options`."""
        counts, steps, kinds, after = list_afterstates(self._records, self._rules)
        parent = np.repeat(np.arange(len(self)), counts)
        return Options(parent, steps, self._of(self._rules, after), KINDS[kinds])


def _same_rules(name: str, given: Any, kind: type) -> list[Any]:
    if type(given) is list and len(given) == 1 and type(given[0]) is kind:
        return given  # as each `act` gives it
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, States) else []
    if not listed or not all(isinstance(item, kind) for item in listed):
        raise ValueError(
            f"{name} must be a list of one or more {kind.__name__}, not {brief(given)}"
        )
    first = listed[0].rules
    for number, item in enumerate(listed):
        if item.rules is not first and item.rules != first:
            raise ValueError(
                f"the rules are mixed: {name}[0] has {first.to_text()}, "
                f"and {name}[{number}] has {item.rules.to_text()}"
            )
    return listed


def _checked_faces(given: Any, due: Array) -> Array:
    try:
        faces = as_ids(given)
        needed = due.max(initial=0)
    except MalformedActionError:
        raise ValueError(
            f"expected a numpy Generator or an array of faces, not {brief(given)}"
        ) from None
    if faces.ndim != 2 or len(faces) != len(due) or not needed <= faces.shape[1] <= DICE:
        raise ValueError(f"expected faces of shape ({len(due)}, {DICE}), not {faces.shape}")
    wrong = (np.arange(faces.shape[1]) < due[:, None]) & ((faces < 1) | (faces > FACES))
    for row in np.flatnonzero(wrong.any(1)):
        raise ValueError(f"position {row} needs {due[row]} faces from 1 to 6, not {faces[row]}")
    return faces.astype(np.int8)


@functools.cache
def _all_rolls() -> tuple[Array, Array, Array, Array]:
    """By number of dice, where its rolls start and how many; and all rolls' faces and chances."""
    sizes = np.array([len(rolls_of(dice)) for dice in range(DICE + 1)])
    rolls = [roll for dice in range(DICE + 1) for roll in rolls_of(dice)]
    faces = np.array([faces + (0,) * (DICE - len(faces)) for faces, _ in rolls], np.int8)
    return sizes.cumsum() - sizes, sizes, faces, np.array([chance for _, chance in rolls])
