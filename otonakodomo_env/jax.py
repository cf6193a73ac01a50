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
from .core.packing import as_bytes
from .core.rules import RuleOptions, Rules
from .core.states import States
from .engine import functional, slots
from .engine.single import local
from .engine.state import DICE, FACES, STATE, Array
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
_ROLLS = FACES**DICE
_ALTERED = "a state was altered, or is of other rules: give only what init and step return"


def _words(position: Array) -> Array:
    return position.reshape(-1, _ROW).view(np.int64)


def _unsealed(rows: Array) -> Array:
    return rows[:, : functional.WORDS].flatten().view(STATE)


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
        high, low = jax.random.bits(key, (2,), jnp.uint32) % _ROLLS  # `randint` takes twice as long
        roll = (high * (2**32 % _ROLLS) + low) % _ROLLS
        start = jnp.asarray(self._start_of_roll.ravel(), jnp.int32)[roll]
        state = jax.tree.map(lambda field: jnp.asarray(field)[start], self._starts)
        if self._flat:
            return state
        # Looking up one number a plane is several times as fast as looking up every byte.
        planes = self._starts.observation
        varies = (planes != planes[0]).any((0, 2, 3))[:, None, None]
        numbers = jnp.asarray(planes[:, :, :1, :1])[start]
        return state.replace(observation=jnp.where(varies, numbers, planes[0]))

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
        rows = _words(np.pad(as_bytes(states.records), ((0, 0), (0, _ROW - STATE.itemsize))))
        functional.seal(rows, self._salt)
        self._write(rows, idle, *self._written(state))
        return state

    def _records(self, position: Array) -> Array:
        if position.shape[-1:] != (_ROW,) or position.dtype != np.uint8:
            raise ValueError(_ALTERED)
        rows = _words(np.ascontiguousarray(position))
        if functional.first_altered(read_only(rows), self._salt) < len(rows):
            raise ValueError(_ALTERED)
        return _unsealed(rows)

    def _advance(self, _: Any, out: Any, *given: Any) -> None:
        """Each array has the leading axes of every `vmap` around it."""
        arrays = [np.asarray(each) for each in (*given, *out)]
        count, rank = arrays[1].size, arrays[1].ndim
        position, actions, keys, playing, *written = (
            array.reshape(count, *array.shape[rank:]) for array in arrays
        )
        self._write(_words(position), (actions, keys.view(np.int64)[:, 0], playing), *written)

    def _write(self, before: Array, inputs: tuple[Array, ...], *written: Array) -> None:
        player, seen, rewards, terminated, truncated, mask, position = written
        tables, masks, count = self.rules.tables, mask.view(np.int8), len(before)
        planes = np.empty((0, 0, 0), np.int8)
        if not self._flat:
            planes = seen.reshape(count, seen.shape[1], math.prod(seen.shape[2:]))
        before, inputs, rows = read_only(before), tuple(map(read_only, inputs)), _words(position)
        after = rows, position.reshape(-1).view(functional.SEALED)
        given = inputs, self._flat, after, (player, planes, rewards, terminated, truncated, masks)

        def work(*span: int) -> bool:
            return functional.advance(before, self._salt, tables, local.scratch, *given, *span)

        if not all(in_threads(work, count, least=256)):
            raise ValueError(_ALTERED)
        if self._flat:
            write_flat(_unsealed(rows), tables, player.astype(np.int64), seen, masks)
        if self._shaping:
            rewards += self._shaping.reward(*map(self._progress, map(_unsealed, (before, rows))))
        mask[terminated | truncated] = True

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
