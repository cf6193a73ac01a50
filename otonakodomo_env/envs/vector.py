"""The Gymnasium environment for one seat of many games at once, on top of `BatchEnv`."""

import warnings
from collections.abc import Mapping
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .._util.checks import brief, check_bool, check_choice, check_id, seed_key
from ..core import mix_ups
from ..core.actions import as_ids, encoding_of, refuse
from ..core.encodings import Encoding, is_flat
from ..core.errors import MalformedActionError
from ..core.game import Game
from ..core.rules import RuleOptions, Rules
from ..core.states import States
from ..engine.state import Array
from .batch import BatchEnv
from .batches import Batches
from .board_range import NO_STARTS, rules_and_range
from .fixed import Fixed
from .opponents import Opponent, are_legal
from .options import IllegalMode, IllegalPolicy, Reward, Shaping, observation_space
from .renderer import Renderer
from .seated import Seated

_USE_SYNC = 'use make_vec(..., vectorization_mode="sync")'
_RENDER_MODES = "ansi", "rgb_array"
_REMEDIES = {  # for ids that are legal in this encoding, and not in the environment's
    "planes": "pass batch.states().to_flat(actions), or a list of what agent.act(game) returns",
    "flat": 'pass batch.states().from_flat(actions), or use encoding="flat"',
}


class _Endings:
    """The episodes that one step ended. Each array has a row for every game."""

    def __init__(self, games: int) -> None:
        self.ended = np.zeros(games, bool)
        self.terminated = np.zeros(games, bool)
        self.rewards = np.zeros(games, np.float32)
        self.potentials = np.zeros(games, np.float32)
        self.planes = np.full(games, None)  # the last observations, in either encoding
        self.info: dict[str, Array] = {}
        self.games: dict[int, Game] = {}  # for rendering

    def add_info(self, games: Array, facts: dict[str, Array]) -> None:
        for key, values in facts.items():
            if key not in self.info:
                blank = None if values.dtype == object else 0
                self.info[key] = np.full(len(self.ended), blank, values.dtype)
            self.info[key][games] = values


class SingleSeatVectorEnv(Seated, VectorEnv):
    """What `gymnasium.make_vec` builds. It takes the arguments of `Otonakodomo-v0`, and these.

    To train a learner, pass `encoding="flat"` and `reward="progress"`, as `OtonakodomoDense-v0`
    does. With a range of boards, a few are in play at once, and each gives way to a new draw when
    its games have ended.

    Args:
        num_envs: how many games.
        autoreset_mode: with `AutoresetMode.SAME_STEP` a game that ends restarts in that step, and
            `info` has "final_obs" and "final_info". With `NEXT_STEP` it restarts in the next,
            which ignores its action; Gymnasium's wrappers of observations need this mode.
        threads: as in `BatchEnv`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": list(_RENDER_MODES),
        "render_fps": 4,
    }
    _held: _Endings | None = None  # in next-step mode, the endings that the last step showed
    _potential: Array | None = None  # the learner's, as of the last step
    _masks: Array | None = None  # the learner's, as of the last step
    _starts: States | None = None
    _threads: int | None = None
    _interrupted = False

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        *,
        opponent: Opponent = "greedy",
        seat: int | str | None = "random",
        encoding: Encoding = "planes",
        reward: Reward = "win",
        illegal: IllegalMode = "forfeit",
        shaping: float = 0.0,
        gamma: float | None = None,
        starts: States | None = None,
        progress: bool = False,
        trust_pickle: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        threads: int | None = None,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        rules, self._board_range = rules_and_range(rules, rule_options)
        vars(self)["rules"] = rules
        self._flat = is_flat(encoding)
        self._illegal = IllegalPolicy(illegal)
        self._shaping = Shaping.checked(shaping, gamma, reward)
        self._progress = check_bool("progress", progress)
        self._threads = threads
        self.metadata = self.metadata | {"autoreset_mode": _autoreset_mode(autoreset_mode)}
        if render_mode is not None:
            self.render_mode = check_choice("render_mode", render_mode, _RENDER_MODES)

        # Most steps of a batch are the opponents', which need no observations.
        batch_options: dict[str, Any] = {
            "encoding": self.encoding,
            "illegal": self.illegal,
            "threads": threads,
            "observations": False,
            "warn": False,
        }
        batch = BatchEnv(num_envs, rules, **batch_options)
        self._batches = Batches(batch, self._board_range, **batch_options)
        self.num_envs = batch.num_envs
        self._all = np.arange(self.num_envs)
        self.starts = starts
        self._invite(opponent, seat, trust_pickle, self.num_envs)

        _, ids = rules.shapes(encoding)
        self.single_observation_space = observation_space(rules, encoding)
        self.single_action_space = spaces.Discrete(ids)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._warn_of_miscount()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "batch" in state:  # before release 0.4 there was only ever one
            batch = state.pop("batch")
            state["_batches"] = Batches(batch)
            state["_flat"] = batch.encoding == "flat"
            state["_illegal"] = batch._illegal
        vars(self).update(state)

    def _warn_of_miscount(self) -> None:
        release = tuple(int(part) for part in gymnasium.__version__.split(".")[:2])
        if release < (1, 4) and self.autoreset_mode == AutoresetMode.SAME_STEP:
            warnings.warn(
                f"In Gymnasium {gymnasium.__version__}, and any before 1.4, the vector wrapper "
                "RecordEpisodeStatistics loses the first step of each episode that starts in the "
                "step in which the last one ended. To use it, pass autoreset_mode='NextStep'.",
                stacklevel=4,
            )

    @Fixed
    def autoreset_mode(self) -> AutoresetMode:
        """When a game that has ended restarts."""
        return self.metadata["autoreset_mode"]

    @Fixed
    def seat(self) -> int | str:
        """As it was given. `seats` has the learner's seat in each game."""
        return self._opponents.seat

    @Fixed
    def threads(self) -> int | None:
        """As it was given."""
        return self._threads

    @property
    def batch(self) -> BatchEnv:
        """The games, to look at. With a range of boards there is no one batch: use `game`."""
        if self._board_range:
            raise AttributeError("games on several boards are in no one batch: use game(index)")
        return self._batches.of(0)

    def game(self, index: int) -> Game:
        """A copy of the game in a slot."""
        index = check_id("a game's index", index, 0, self.num_envs - 1)
        return self._batches.of(index).game(index)

    @property
    def starts(self) -> States | None:
        """The positions that games start from. Set them, and every later start uses them."""
        return self._starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        if not self._board_range:
            self.batch.starts = starts
        elif starts is not None:
            raise ValueError(NO_STARTS)
        self._starts = starts

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a new game in every slot. The one option, "starts", sets `starts`."""
        if not isinstance(options, Mapping | None) or set(options or ()) - {"starts"}:
            raise ValueError(
                'the native vector environment has one reset option, {"starts": States.of(games)}, '
                f"and not {brief(options)}; for others {_USE_SYNC}"
            )
        seed = None if seed is None else seed_key(seed)
        if options:
            self.starts = options["starts"]
        if seed is not None:
            super().reset(seed=seed)
            self._opponents.reseed(self.np_random)
        self._held = None
        self._potential = None

        players = self._batches.reset(seed)
        self.seats = self._sit_down(self._all, players, self._starts is not None, tries=1)
        endings = _Endings(self.num_envs)
        self._play_opponents(self._all, players, endings, begun=np.ones(self.num_envs, int))
        return self._observe(endings)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play the learner's id in each game, and then the opponents until its next turn.

        `actions` are ids of this environment's encoding, or a list of what agents' `act` returned.
        """
        if self._interrupted:
            raise RuntimeError("the last step was cut short in an opponent's turn: call reset()")
        games = np.flatnonzero(~self._held.ended) if self._held else self._all
        encoding = encoding_of(actions, self.encoding)
        ids = self._checked_ids(actions, games, encoding)
        if self._shaping and self._potential is None:
            self._potential = self._learners_potentials()

        endings = _Endings(self.num_envs)
        begun = np.zeros(self.num_envs, int)
        players = self._advance(games, ids, encoding, endings, begun)
        self._play_opponents(games, players, endings, begun)

        if self._shaping:
            before = self._potential
            self._potential = self._learners_potentials()
            after = np.where(endings.ended, endings.potentials, self._potential)
            endings.rewards[games] += self._shaping.reward(before, after)[games]
        self._held = None
        if endings.ended.any():
            self._note_results(endings.info, endings.ended)
            if self.autoreset_mode == AutoresetMode.NEXT_STEP:
                self._held = endings
        observations, info = self._observe(endings)
        truncated = endings.ended & ~endings.terminated
        return observations, endings.rewards, endings.terminated, truncated, info

    def action_masks(self) -> Array:
        """The legal ids, bool (games, ids). A game that waits to restart has none."""
        masks = self._legal_ids(self.encoding).astype(bool)
        if self._held:
            masks[self._held.ended] = False
        return masks

    def render(self) -> tuple[Any, ...]:
        """A text or an image for each game."""
        renderer = Renderer(self.render_mode, self.metadata["render_fps"])
        finished = self._held.games if self._held else {}
        games = (finished.get(index) or self.game(index) for index in range(self.num_envs))
        return tuple(map(renderer.render, games))

    # The learner's ids

    def _legal_ids(self, encoding: Encoding) -> Array:
        """The masks of all games in either encoding, int8 (games, ids)."""
        if encoding == self.encoding and self._masks is not None:
            return self._masks
        seen = self._batches.gather(lambda batch, own: batch.states(own).observe(encoding=encoding))
        return seen["action_mask"]

    def _checked_ids(self, actions: Any, games: Array, encoding: Encoding) -> Array:
        """The ids for `games`. They are checked here, so that if one is refused no batch moves."""
        ids = as_ids(actions)
        if ids.shape != (self.num_envs,):
            raise MalformedActionError(f"expected {self.num_envs} actions, not shape {ids.shape}")
        masks = self._legal_ids(encoding)
        wrong = games[~are_legal(ids, masks)[games]]
        if not len(wrong):
            return ids[games]

        # What is no id at all raises in every mode.
        no_ids = wrong[(ids[wrong] < 0) | (ids[wrong] >= masks.shape[1])]
        refused = wrong if self.illegal == "raise" else no_ids
        if len(refused):
            slot = int(refused[0])
            hint = self._mix_up(ids, games, encoding)
            refuse(self.game(slot), int(ids[slot]), f"game {slot}", encoding, hint)
        if not self._illegal.has_warned:
            self._illegal.warn(stacklevel=4, hint=self._mix_up(ids, games, encoding))
        return ids[games]

    def _mix_up(self, ids: Array, games: Array, encoding: Encoding) -> str:
        """A sentence for a message, if the ids of `games` are all legal in the other encoding."""
        other = mix_ups.OTHER[encoding]
        if not are_legal(ids, self._legal_ids(other))[games].all():
            return ""
        return mix_ups.advice("These are all", other, _REMEDIES[other])

    # Playing. `begun` counts, for every slot, the games that have begun since the learner acted.

    def _play_opponents(
        self, games: Array, players: Array, endings: _Endings, begun: Array
    ) -> None:
        """Go on until the learner is to act in all of `games`, where `players` now are."""
        self._interrupted = True  # and stays so if an opponent raises
        while (waiting := players != self.seats[games]).any():
            games = games[waiting]
            ids = np.empty(len(games), np.int64)
            for batch, rows in self._batches.split(games):
                own = games[rows]
                ids[rows] = self._opponents.act_many(batch.states(own), own, self.seats[own])
            players = self._advance(games, ids, "planes", endings, begun)
        self._interrupted = False

    def _advance(
        self, games: Array, ids: Array, encoding: Encoding, endings: _Endings, begun: Array
    ) -> Array:
        """Play one id in each of `games`, and start anew those that end. Returns who is to act."""
        players = np.empty(len(games), np.int64)
        over = np.empty(len(games), bool)
        for batch, rows in self._batches.split(games):
            own = games[rows]
            indices = None if len(own) == self.num_envs else own  # None needs no checks
            step = batch.step(ids[rows], indices, encoding=encoding)
            players[rows] = step.player
            over[rows] = ended = step.terminated | step.truncated
            if ended.any():
                # A game in which the learner never acted is no episode.
                episodes = ended & (begun[own] == 0)
                self._note_endings(endings, batch, own[episodes], step.terminated[episodes])
        if over.any():
            restarted = games[over]
            begun[restarted] += 1
            self._batches.move_on(restarted)
            from_position = self._starts is not None
            seats = self._sit_down(restarted, players[over], from_position, tries=begun.max())
            self.seats[restarted] = seats
        return players

    def _note_endings(
        self, endings: _Endings, batch: BatchEnv, games: Array, terminated: Array
    ) -> None:
        if not len(games):
            return
        final = batch.final_states(games)
        seats = self.seats[games]
        rows = np.arange(len(games))
        endings.ended[games] = True
        endings.terminated[games] = terminated
        endings.rewards[games] = final.rewards()[rows, seats]
        if self._shaping:
            potentials = batch._potentials(games, self._shaping.progress, finished=True)
            endings.potentials[games] = potentials[rows, seats]
        for row, observation in enumerate(batch.final_observation(games, seats)["observation"]):
            endings.planes[games[row]] = observation
            if self.render_mode:
                endings.games[games[row]] = final.game(row)
        endings.add_info(games, self._facts(games, seats, final))
        if self._progress:
            endings.add_info(games, self._progress_facts(final, seats))

    # What the learner is told

    def _learners_potentials(self) -> Array:
        potentials = np.empty(self.num_envs, np.float32)
        for batch, rows in self._batches.split(self._all):
            own = self._all[rows]
            by_seat = batch._potentials(own, self.reward == "progress")
            potentials[rows] = by_seat[np.arange(len(own)), self.seats[rows]]
        return potentials

    def _observe(self, endings: _Endings) -> tuple[Array, dict[str, Any]]:
        """The `info` has the layout that Gymnasium's own vector environments would give it."""
        seen = self._batches.gather(BatchEnv.observe)
        observations = seen["observation"]
        self._masks = seen["action_mask"].copy()  # the caller may change its own
        info: dict[str, Any] = {"action_mask": seen["action_mask"]}
        info |= self._facts(self._all, self.seats.copy())
        if self._progress:
            info |= self._batches.gather(self._progress_in)

        ended = endings.ended
        if self._held:  # show the games that ended, and not those that follow them
            observations[ended] = list(endings.planes[ended])
            info["action_mask"][ended] = 0
            for key, values in endings.info.items():
                info[key][ended] = values[ended]
        info = _with_masks(info, np.ones(self.num_envs, bool))
        if ended.any() and not self._held:
            final = {"final_obs": endings.planes, "final_info": _with_masks(endings.info, ended)}
            info |= _with_masks(final, ended)
        return observations, info

    def _progress_in(self, batch: BatchEnv, games: Array | None) -> dict[str, Array]:
        seats = self.seats if games is None else self.seats[games]
        return self._progress_facts(batch.states(games), seats)


def _with_masks(info: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium marks, under "_key", the games that have a value under "key"."""
    return info | {f"_{key}": present for key in info}


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """From a member of `AutoresetMode`, its name or its value."""
    text = str(mode.value if isinstance(mode, AutoresetMode) else mode)
    spelling = text.replace("_", "").replace("-", "").lower()
    for member in (AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP):
        if spelling == member.value.lower():
            return member
    raise ValueError(
        f"autoreset_mode must be SameStep or NextStep, not {brief(mode)}; for any other {_USE_SYNC}"
    )
