"""Many games stepped in one compiled call."""

import copy
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from .._util.checks import brief, check_bool, check_id, check_int, check_seats, seed_key
from .._util.locks import fork_safe_lock
from ..core import mix_ups
from ..core.actions import as_ids, encoding_of, refuse
from ..core.encodings import DTYPES, Encoding, is_flat
from ..core.errors import MalformedActionError
from ..core.game import Game, Observation
from ..core.rules import RuleOptions, Rules
from ..core.states import States
from ..engine.slots import Illegal
from ..engine.state import Array
from ..engine.threads import THREADS
from .cpu import CpuSlots
from .options import IllegalMode, IllegalPolicy, Reward, Shaping, check_starts

MAX_GAMES = 2**24


class BatchStep(NamedTuple):
    """A row for each game. The fields are NumPy arrays; on a GPU, torch tensors stand in.

    The first three are of the player who acts next, after any restart, and the rest of the game
    that was just stepped.

    Attributes:
        observation: int8 (games, planes, size, size) or, if flat, float32 (games, features).
        action_mask: int8 (games, ids).
        player: int64 (games,).
        rewards: float32 (games, players), by seat.
        terminated: bool (games,).
        truncated: bool (games,): stopped by the round limit, where that is a draw.
        action_ended: bool (games,): the step completed a move, set, warp or pass.

    Examples:
        >>> BatchEnv(4).reset().player
        array([0, 0, 0, 0])
    """

    observation: NDArray[Any]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    action_ended: NDArray[np.bool_]


class BatchEnv:
    """`num_envs` games side by side. One that ends is restarted in the same step.

    Results depend on the seed and the actions, never on the threads or the device.

    Args:
        num_envs: how many games.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        seed: decides the dice and `random_actions`.
        encoding: "planes", or "flat": a vector and ids that a plain network can learn from.
        reward: "win" pays only the result; "progress" also pays each seat for the distance saved.
        illegal: whether an illegal action raises, forfeits the game or is replaced at random.
        shaping: the weight of potential-based shaping, paid to every seat at every step.
        gamma: the learner's discount from one step of a game to the next; shaping needs it.
        observations: False leaves them out of each step (their second axis has length 0).
        threads: at most this many; by default one for each core, or NUMBA_NUM_THREADS.
        device: "cpu", or "cuda" to keep everything on a GPU as torch tensors.
        starts: positions that games start from, in place of the empty board; see `reset`.
        warn: whether the first illegal action that does not raise gets a warning.

    Examples:
        >>> batch = BatchEnv(1024, players=2, seed=0)
        >>> step = batch.reset()
        >>> step = batch.step(batch.random_actions())
        >>> step.observation.shape, step.rewards.shape
        ((1024, 24, 9, 9), (1024, 2))
    """

    _encoding: Encoding = "planes"  # the defaults, for a pickle that lacks these options
    _warn = True

    def __init__(
        self,
        num_envs: int,
        rules: Rules | None = None,
        *,
        seed: int | None = None,
        encoding: Encoding = "planes",
        reward: Reward = "win",
        illegal: IllegalMode = "raise",
        shaping: float = 0.0,
        gamma: float | None = None,
        observations: bool = True,
        threads: int | None = None,
        device: Any = "cpu",
        starts: States | None = None,
        warn: bool = True,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        self._size = check_int("num_envs", num_envs, 1, MAX_GAMES)
        self._rules = Rules.of(rules, **rule_options)
        self._illegal = IllegalPolicy(illegal)
        self._starts = self._checked_starts(starts)
        self._warn = check_bool("warn", warn)
        self._mode = Illegal[self._illegal.mode.upper()].value
        self._shaping = Shaping.checked(shaping, gamma, reward)
        self._encoding = "flat" if is_flat(encoding) else "planes"
        (channels, *board), ids = self._rules.shapes(encoding)
        if not check_bool("observations", observations):
            channels = 0
        threads = THREADS if threads is None else check_int("threads", threads, 1, 4096)
        self._slots: Any
        if str(device) == "cpu":
            self._slots = CpuSlots(self._size, self._rules, threads)
        elif str(device).partition(":")[0] == "cuda":
            from .cuda import CudaSlots

            self._slots = CudaSlots(self._size, self._rules, str(device))
        else:
            raise ValueError(f"device must be cpu, cuda or cuda:N, not {brief(device)}")
        self._layout = (
            ((channels, *board), DTYPES[self._encoding]),
            ((ids,), "int8"),
            ((), "int64"),
            ((self._rules.players,), "float32"),
            *[((), "bool")] * 3,
        )
        self._seed = seed_key(seed)
        self._draws = 0  # calls of `random_actions`
        self._started = False
        self._lock = fork_safe_lock()

    @property
    def num_envs(self) -> int:
        """How many games."""
        return self._size

    @property
    def rules(self) -> Rules:
        """Those of every game."""
        return self._rules

    @property
    def encoding(self) -> Encoding:
        """That of the observations, the masks and the ids."""
        return self._encoding

    @property
    def starts(self) -> States:
        """The positions that games start from. Setting them changes every later start."""
        return self._starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        with self._lock:
            self._starts = self._checked_starts(starts)
            self._slots.set_starts(self._starts.records)

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"_lock": None, "_slots": copy.deepcopy(self._slots)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=fork_safe_lock())
        self._starts = self._checked_starts(state.get("_starts"))
        if isinstance(self._slots, CpuSlots):
            self._slots.tables = self._rules.tables
            self._slots.set_starts(self._starts.records)

    def reset(
        self, seed: int | None = None, *, game_numbers: Any = None, starts: States | None = None
    ) -> BatchStep:
        """Start a new game in every slot.

        Args:
            seed: with a game's number, it decides the dice. Without one, a later reset moves on to
                numbers not yet played.
            game_numbers: integers (games,); by default slot `i` starts with number `i`. Each
                restart adds `num_envs`.
            starts: from now on, game number `g` starts from `starts[g % len(starts)]`.
        """
        key = self._seed if seed is None else seed_key(seed)
        positions = self._starts if starts is None else self._checked_starts(starts)
        with self._lock:
            if game_numbers is not None:
                numbers = _host_integers("game_numbers", game_numbers, 2**62)
                if len(numbers) != self._size:
                    raise ValueError(f"expected {self._size} game_numbers, not {len(numbers)}")
            elif self._started and seed is None:
                numbers = self._slots.fetch_counters()["number"] + self._size
            else:
                numbers = np.arange(self._size)
            self._draws = self._draws if seed is None else 0
            self._seed = key
            self._started = True
            self._starts = positions
            self._slots.set_starts(positions.records)
            self._slots.restart(key, numbers)
            step = self._new_step(self._size)
            seen = self.observe()
            step.player[:] = self._slots.players(self._slots.all)
        for field in step[3:]:
            field[:] = 0
        step.observation[:] = seen["observation"][:, : step.observation.shape[1]]
        step.action_mask[:] = seen["action_mask"]
        return step

    def _checked_starts(self, starts: States | None) -> States:
        starts = States.start(1, self._rules) if starts is None else starts
        return check_starts(starts, self._rules)

    def step(
        self,
        actions: Any,
        indices: Any = None,
        *,
        out: BatchStep | None = None,
        encoding: Encoding | None = None,
    ) -> BatchStep:
        """Play one id in every game, or only in the games `indices`, whose rows are returned.

        The arrays are new, unless `out` gives an earlier result to overwrite. If any action is
        refused, no game advances. `encoding` is that of `actions`, if not the batch's own: the
        arrays of an agent's `act_batch` are always those of "planes".
        """
        encoding = encoding_of(actions, self._encoding if encoding is None else encoding)
        slots = self._select(indices, distinct=True)
        rows = len(slots)
        actions = self._slots.integers(actions)
        if tuple(actions.shape) != (rows,):
            raise MalformedActionError(f"expected {rows} actions, not shape {tuple(actions.shape)}")
        if out is None:
            step = self._new_step(rows)
        else:  # the arguments may be parts of `out`
            step = self._checked_step(out, rows)
            actions = self._slots.copy(actions)
            slots = slots if indices is None else self._slots.copy(slots)
        with self._lock:
            ids = actions if encoding == "planes" else self._slots.translate(slots, actions, False)
            if (row := self._slots.first_illegal(slots, ids)) < rows:
                self._refuse_or_warn(slots, actions, row, encoding)
            self._play(slots, ids, step)
        return step

    def _refuse_or_warn(self, slots: Any, actions: Any, row: int, encoding: Encoding) -> None:
        """For actions of which the one in `row` is the first that is not legal."""
        if self._illegal.mode == "raise":
            self._refuse(slots, actions, row, encoding)
        # What is no id at all raises in every mode.
        malformed = (actions < 0) | (actions >= self._rules.shapes(encoding)[1])
        if malformed.any():
            self._refuse(slots, actions, int(self._slots.fetch(malformed).argmax()), encoding)
        if self._warn and not self._illegal.has_warned:
            self._illegal.warn(stacklevel=4, hint=self._mix_up(slots, actions, encoding))

    def _play(self, slots: Any, ids: Any, step: BatchStep) -> None:
        """Play ids of the planes, and fill `step`."""
        shaping = self._shaping
        pays_progress = shaping is not None and shaping.progress
        columns = self._rules.players if pays_progress else 0
        saved = self._slots.empty((len(slots), columns), "float32")
        before = self._potentials(slots) if shaping and not pays_progress else None

        self._slots.step(self._seed, self._mode, slots, ids, step, saved)

        if shaping and pays_progress:
            step.rewards[:] += shaping.weight * saved
        elif shaping:
            after = self._potentials(slots)
            ended = step.terminated | step.truncated
            after[ended] = self._potentials(slots[ended], finished=True)
            step.rewards[:] += shaping.reward(before, after)

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal id for each game, int64 (games,)."""
        self._select(None)
        with self._lock:
            self._draws += 1
            actions = self._slots.random_actions(self._seed, self._draws)
            if self._encoding == "flat":
                return self._slots.translate(self._slots.all, actions, to_flat=True)
            return actions

    def observe(self, indices: Any = None) -> Observation:
        """The observations and masks of the players to act, in all games or in `indices`."""
        with self._lock:
            slots = self._select(indices)
            return self._observe(slots, self._slots.players(slots))

    def final_observation(self, indices: Any = None, player: Any = None) -> Observation:
        """The last observations, and the empty masks, of the games that the last step ended.

        Args:
            indices: their slots; by default all in which it ended one, in order.
            player: whose view: a seat, or one for each game; by default each game's `player`.
        """
        with self._lock:
            slots = self._finished(indices)
            if player is None:
                player = self._slots.records(slots, True)["player"]
            seats = check_seats(
                "player", self._slots.fetch(player), len(slots), self._rules.players
            )
            return self._observe(slots, self._slots.send(seats), finished=True)

    def potentials(self, indices: Any = None) -> NDArray[np.float32]:
        """The shaping potential of each seat, float32 (games, players)."""
        with self._lock:
            return self._potentials(self._select(indices))

    def states(self, indices: Any = None) -> States:
        """The positions of all games, or of `indices`, in main memory."""
        with self._lock:
            return States._of(self._rules, self._slots.records(self._select(indices)))

    def final_states(self, indices: Any = None) -> States:
        """The last positions of the games that the last step ended: in `indices`, or all."""
        with self._lock:
            return States._of(self._rules, self._slots.records(self._finished(indices), True))

    def game(self, index: int) -> Game:
        """A copy of the game in a slot."""
        return self.states([self._index(index)]).game(0)

    def finished_game(self, index: int) -> Game:
        """A copy of the game that the last step ended in a slot."""
        return self.final_states([self._index(index)]).game(0)

    def _finished(self, indices: Any) -> Any:
        slots = self._slots.fetch(self._select(indices))
        ended = self._slots.fetch_counters()["finished"][slots]
        if indices is not None and not ended.all():
            raise ValueError(f"the last step did not end the game in slot {slots[ended.argmin()]}")
        return self._slots.send(slots[ended])

    def _observe(self, slots: Any, observers: Any, finished: bool = False) -> Observation:
        shape, ids = self._rules.shapes(self._encoding)
        seen = self._slots.empty((len(slots), *shape), DTYPES[self._encoding])
        masks = self._slots.empty((len(slots), ids), "int8")
        self._slots.observe(slots, observers, seen, masks, finished)
        return {"observation": seen, "action_mask": masks}

    def _potentials(self, slots: Any, progress: bool = False, finished: bool = False) -> Any:
        out = self._slots.empty((len(slots), self._rules.players), "float32")
        self._slots.potentials(slots, progress, out, finished)
        return out

    def _index(self, index: Any) -> int:
        return check_id("a game's index", index, 0, self._size - 1)

    def _select(self, indices: Any, distinct: bool = False) -> Any:
        if not self._started:
            raise RuntimeError("call reset() first")
        if indices is None:
            return self._slots.all
        slots = _host_integers("indices", self._slots.fetch(indices), self._size - 1)
        if distinct and (slots[1:] <= slots[:-1]).any() and len(np.unique(slots)) < len(slots):
            raise ValueError("indices must not name a game twice")
        return self._slots.send(slots)

    def _new_step(self, rows: int) -> BatchStep:
        empty = self._slots.empty
        return BatchStep(*[empty((rows, *shape), dtype) for shape, dtype in self._layout])

    def _checked_step(self, out: Any, rows: int) -> BatchStep:
        if not isinstance(out, BatchStep):
            raise ValueError(f"out must be a BatchStep, as reset returns, not {brief(out)}")
        for name, array, (shape, dtype) in zip(out._fields, out, self._layout, strict=True):
            if not self._slots.fits(array, (rows, *shape), dtype):
                raise ValueError(
                    f"out.{name} must be contiguous, writable, {dtype} and {(rows, *shape)}"
                )
        if self._slots.overlapping(out):
            raise ValueError("the fields of out must not share memory with one another")
        return out

    def _refuse(self, slots: Any, actions: Any, row: int, encoding: Encoding) -> None:
        """Raise the error that the game in a row gives for its action."""
        slot = int(slots[row])
        hint = self._mix_up(slots, actions, encoding)
        refuse(self.game(slot), int(actions[row]), f"game {slot}", encoding, hint)

    def _mix_up(self, slots: Any, actions: Any, encoding: Encoding) -> str:
        """A sentence for a message, if refused ids are all legal in the other encoding."""
        other = mix_ups.OTHER[encoding]
        if not (self._slots.translate(slots, actions, other == "planes") >= 0).all():
            return ""
        return mix_ups.advice("These are all", other, f'call step(actions, encoding="{other}")')


def _host_integers(name: str, values: Any, high: int) -> Array:
    try:
        array = as_ids(values)
    except MalformedActionError:
        array = np.array([-1])
    if array.ndim != 1 or (array.size and not 0 <= array.min() <= array.max() <= high):
        raise ValueError(f"{name} must be a list of integers from 0 to {high}, not {brief(values)}")
    return array
