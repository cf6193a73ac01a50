"""The game with pgx's interface, for `jit`, `vmap` and `scan`. It needs the `jax` extra.

The step is the compiled engine, called on XLA's own buffers, so it runs on the CPU.
"""

import itertools
import math
import zlib
from typing import Any, Unpack

import numpy as np

from ._util.checks import brief
from ._util.extras import require
from .core.encodings import DTYPES, Encoding, is_flat, read_only, write_flat
from .core.rules import RuleOptions, Rules
from .core.states import States
from .engine import functional, slots
from .engine.single import local
from .engine.state import DICE, FACES, STATE, Array, Ending, Phase
from .engine.threads import in_threads
from .envs.options import Reward, Shaping

require("pgx", "jax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import pgx  # noqa: E402
from jax.experimental.buffer_callback import buffer_callback  # noqa: E402
from pgx._src.struct import dataclass  # noqa: E402

__all__ = ["Env", "State", "make"]

_ROW = 8 * (functional.WORDS + 1)  # bytes
_ALTERED = "a state was altered, or is of other rules: give only what init and step return"


@dataclass
class State(pgx.State):
    """pgx's state. `current_player` is a seat, and `rewards` go by seat.

    Examples:
        >>> make().init(jax.random.key(0)).observation.shape
        (24, 9, 9)
    """

    current_player: Any
    observation: Any
    rewards: Any
    terminated: Any
    truncated: Any
    legal_action_mask: Any
    _step_count: Any
    _position: Any  # uint8: the engine's record, and its checksum

    @property
    def env_id(self) -> Any:
        return "otonakodomo"

    def to_svg(self, **_: Any) -> str:
        raise NotImplementedError("draw a state with env.states(state).game(0).to_svg()")

    _repr_html_ = None  # type: ignore[assignment]


class Env(pgx.Env):
    """What `make` returns.

    As in pgx, an illegal id loses the game at once; once a game has ended its mask is all True,
    and a step changes nothing and pays nothing.

    Examples:
        >>> env, key = make(), jax.random.key(0)
        >>> state = env.init(key)
        >>> int(jax.jit(env.step)(state, state.legal_action_mask.argmax(), key)._step_count)
        1
    """

    def __init__(self, rules: Rules, encoding: Encoding, reward: Reward) -> None:
        self.rules, self.encoding, self._flat = rules, encoding, is_flat(encoding)
        self._shaping = Shaping.checked(0.0, None, reward)
        self._salt = zlib.crc32(rules.to_text().encode())
        # A game starts with one roll, so `init` only looks its state up.
        rolls = np.sort(list(itertools.product(range(1, FACES + 1), repeat=DICE)))
        rolls, self._start_of_roll = np.unique(rolls, axis=0, return_inverse=True)
        self._starts = self._fields(States.start(len(rolls), rules).roll(rolls))

    def init(self, key: Any) -> State:
        """A new game. The key decides its first roll."""
        roll = jax.random.randint(key, (), 0, FACES**DICE)
        start = jnp.asarray(self._start_of_roll.ravel(), jnp.int32)[roll]
        return jax.tree.map(lambda field: jnp.asarray(field)[start], self._starts)

    def step(self, state: Any, action: Any, key: Any = None) -> State:
        """Play an id. The key decides the dice, if any are then due."""
        if key is None:
            raise ValueError("the game has dice, so step needs a key")
        action, words = jnp.asarray(action), jax.random.key_data(key)
        if not jnp.issubdtype(action.dtype, jnp.integer):
            raise ValueError(f"an action must be an integer, not of {action.dtype}")
        if (state._position.shape, action.shape, words.ndim) != ((_ROW,), (), 1):
            raise ValueError("step takes one state, one id and one key; for many, use jax.vmap")
        shapes = [jax.ShapeDtypeStruct(f.shape[1:], f.dtype) for f in self._written(self._starts)]
        playing = ~(state.terminated | state.truncated)
        written = buffer_callback(self._advance, shapes, vmap_method="broadcast_all")(
            state._position.astype(jnp.uint8),
            jnp.where(action == action.astype(jnp.int32), action.astype(jnp.int32), -1),
            words.reshape(-1, 2).sum(0, dtype=jnp.uint32),
            playing.astype(bool),
        )
        player, seen, rewards, terminated, truncated, mask, position = written
        ends = terminated | state.terminated, truncated | state.truncated
        return State(player, seen, rewards, *ends, mask, state._step_count + playing, position)

    def observe(self, state: Any, player_id: Any = None) -> Any:
        """The observation of the player to act. For another's, use `states`."""
        if player_id is not None:
            raise ValueError("for another player's view, use env.states(state).observe(player)")
        return state.observation

    def states(self, state: State) -> States:
        """The positions of a state, with any leading axes flattened; outside `jit`."""
        return States._of(self.rules, self._records(np.array(state._position)))

    def from_states(self, states: States) -> State:
        """A state with a leading axis, from positions in which no dice are due; outside `jit`."""
        if not isinstance(states, States) or states.rules != self.rules:
            raise ValueError(f"expected States of {self.rules.to_text()}, not {brief(states)}")
        if states.dice_to_roll.any():
            raise ValueError("dice are due in some positions: roll them first")
        return jax.tree.map(jnp.asarray, self._fields(states))

    @staticmethod
    def _written(state: State) -> list[Any]:
        """The fields that the engine writes."""
        ends = state.terminated, state.truncated
        seen = state.current_player, state.observation, state.rewards
        return [*seen, *ends, state.legal_action_mask, state._position]

    def _fields(self, states: States) -> State:
        count, (shape, ids) = len(states), self.rules.shapes(self.encoding)
        state = State(
            np.empty(count, np.int32),
            np.empty((count, *shape), DTYPES[self.encoding]),
            np.empty((count, self.rules.players), np.float32),
            *np.empty((2, count), bool),
            np.empty((count, ids), bool),
            np.zeros(count, np.int32),
            np.empty((count, _ROW), np.uint8),
        )
        idle = np.zeros(count, np.int32), np.zeros(count, np.int64), np.zeros(count, bool)
        self._write(states.records.copy(), *idle, *self._written(state))
        return state

    def _records(self, position: Array) -> Array:
        if position.shape[-1:] != (_ROW,) or position.dtype != np.uint8:
            raise ValueError(_ALTERED)
        rows = np.ascontiguousarray(position).reshape(-1, _ROW).view(np.int64)
        words = np.empty((len(rows), functional.WORDS), np.int64)
        if functional.unseal(read_only(rows), self._salt, words) < len(rows):
            raise ValueError(_ALTERED)
        return words.reshape(-1).view(STATE)

    def _advance(
        self, _: Any, out: Any, position: Any, action: Any, key: Any, playing: Any
    ) -> None:
        """Each array has the leading axes of every `vmap` around it."""
        records, rank = self._records(np.asarray(position)), np.asarray(action).ndim
        actions, keys, playing, *written = (
            (array := np.asarray(each)).reshape(len(records), *array.shape[rank:])
            for each in (action, key, playing, *out)
        )
        self._write(
            records, actions.copy(), keys.view(np.int64).flatten(), playing.copy(), *written
        )

    def _write(self, records: Array, *arrays: Array) -> None:
        actions, keys, playing, player, seen, rewards, terminated, truncated, mask, position = (
            arrays
        )
        tables, masks, count = self.rules.tables, mask.view(np.int8), len(records)
        planes = np.empty((0, 0, 0), np.int8)
        if not self._flat:
            planes = seen.reshape(count, seen.shape[1], math.prod(seen.shape[2:]))
        before = self._shaping and self._progress(records)
        given = actions, keys, playing, self._flat, planes, masks, rewards

        def work(first: int, last: int) -> None:
            functional.advance(records, tables, local.scratch, *given, first, last)

        in_threads(work, count, least=256)
        player[:] = records["player"]
        if self._flat:
            write_flat(records, tables, player.astype(np.int64), seen, masks)
        if self._shaping:
            rewards += self._shaping.reward(before, self._progress(records))
        terminated[:] = records["phase"] == Phase.OVER.value
        truncated[:] = records["ending"] == Ending.ROUND_LIMIT.value
        mask[terminated | truncated] = True
        words = records.view(np.int64).reshape(count, functional.WORDS)
        functional.seal(words, self._salt, position.view(np.int64))

    def _progress(self, records: Array) -> Array:
        out = np.empty((len(records), self.rules.players), np.float32)
        slots.potentials(records, self.rules.tables, np.arange(len(records)), True, out)
        return out

    @property
    def id(self) -> Any:
        return "otonakodomo"

    @property
    def version(self) -> str:
        return "v0"

    @property
    def num_players(self) -> int:
        return self.rules.players

    _init, _step, _observe = init, step, lambda self, state, player_id: state.observation  # type: ignore[assignment]


def make(
    rules: Rules | None = None,
    *,
    encoding: Encoding = "planes",
    reward: Reward = "win",
    **rule_options: Unpack[RuleOptions],
) -> Env:
    """The game as a pgx environment.

    Args:
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        encoding: "planes", or "flat", as in `BatchEnv`.
        reward: "win", or "progress", likewise.

    Examples:
        >>> env = make(players=2, encoding="flat")
        >>> keys = jax.random.split(jax.random.key(0), 8)
        >>> state = jax.jit(jax.vmap(env.init))(keys)
        >>> state = jax.jit(jax.vmap(env.step))(state, state.legal_action_mask.argmax(1), keys)
    """
    return Env(Rules.of(rules, **rule_options), encoding, reward)
