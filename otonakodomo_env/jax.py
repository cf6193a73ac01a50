"""The game with pgx's interface, for `jit`, `vmap` and `scan`. It needs the `jax` extra.

The rules are not written a second time in JAX: `step` calls the compiled engine, on the CPU. There
the engine writes straight into XLA's buffers. On any other device, JAX copies the arrays to main
memory and back.
"""

import itertools
import math
import os
import zlib
from typing import Any, NamedTuple, Unpack
from xml.etree import ElementTree

import numpy as np

from ._util.checks import brief, check_float, check_path
from ._util.extras import require
from ._util.files import write_atomically
from .core.encodings import DTYPES, Encoding, PlanesId, is_flat, read_only
from .core.packing import as_bytes
from .core.rules import RuleOptions, Rules
from .core.states import States
from .engine import functional
from .engine.single import local
from .engine.state import DICE, FACES, STATE, Array
from .engine.threads import in_threads
from .envs.options import Reward, Shaping

require("pgx", "jax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import pgx  # noqa: E402
from jax.experimental.buffer_callback import buffer_callback  # noqa: E402
from jax.typing import ArrayLike  # noqa: E402
from pgx._src.struct import dataclass, field  # noqa: E402

__all__ = ["Env", "State", "make"]

_ID: Any = "otonakodomo"  # pgx types this as the name of one of its own games
_ROW = 8 * (functional.WORDS + 1)  # the bytes of a position: the engine's record, and a checksum
_ROLLS = FACES**DICE
_ALTERED = "a state was altered, or is of other rules: give only what init and step return"


@dataclass
class State(pgx.State):
    """pgx's state. `current_player` is a seat, and `rewards` go by seat.

    Every ending sets `terminated`, as in pgx's games. A draw at the round limit sets `truncated`
    too, for a learner that bootstraps there.

    Examples:
        >>> make().init(jax.random.key(0)).observation.shape
        (24, 9, 9)
    """

    current_player: jax.Array
    observation: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    legal_action_mask: jax.Array
    _step_count: jax.Array
    _position: jax.Array  # uint8 (_ROW,)
    _rules: Rules = field(pytree_node=False)

    @property
    def env_id(self) -> Any:
        return _ID

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """A picture of the position or, with leading axes, a grid of them; outside `jit`."""
        if color_theme not in (None, "light"):
            raise ValueError(f"the only color_theme is 'light', not {brief(color_theme)}")
        scale = 1.0 if scale is None else check_float("scale", scale, 0.01, 100)
        states = _positions(self, self._rules)
        return _grid([states.game(row).to_svg() for row in range(len(states))], scale)

    def save_svg(
        self,
        filename: str | os.PathLike[str],
        *,
        color_theme: str | None = None,
        scale: float | None = None,
    ) -> None:
        """Write `to_svg` to a file. The function `pgx.save_svg` draws only pgx's own games."""
        picture = self.to_svg(color_theme=color_theme, scale=scale)
        write_atomically(check_path("filename", filename), picture)


class _Written(NamedTuple):
    """The fields of a `State` that the engine writes: arrays of NumPy or JAX, or their shapes."""

    current_player: Any
    observation: Any
    rewards: Any
    terminated: Any
    truncated: Any
    legal_action_mask: Any
    position: Any


class Env(pgx.Env):
    """What `make` returns.

    As in pgx, an illegal id loses the game at once; once a game has ended its mask is all True,
    and a step changes nothing and pays nothing.

    Examples:
        >>> env = make()
        >>> key = jax.random.key(0)
        >>> state = env.init(key)
        >>> int(jax.jit(env.step)(state, state.legal_action_mask.argmax(), key)._step_count)
        1
    """

    def __init__(self, rules: Rules, encoding: Encoding, reward: Reward) -> None:
        self.rules = rules
        self._flat = is_flat(encoding)
        self.encoding: Encoding = "flat" if self._flat else "planes"
        self._shaping = Shaping.checked(0.0, None, reward)
        self._salt = _salt(rules)
        observation_shape, ids = rules.shapes(encoding)
        self._shapes = _Written(
            current_player=jax.ShapeDtypeStruct((), np.int32),
            observation=jax.ShapeDtypeStruct(observation_shape, DTYPES[self.encoding]),
            rewards=jax.ShapeDtypeStruct((rules.players,), np.float32),
            terminated=jax.ShapeDtypeStruct((), bool),
            truncated=jax.ShapeDtypeStruct((), bool),
            legal_action_mask=jax.ShapeDtypeStruct((ids,), bool),
            position=jax.ShapeDtypeStruct((_ROW,), np.uint8),
        )
        # A game starts with one roll, so `init` only looks its state up.
        every_roll = np.sort(list(itertools.product(range(1, FACES + 1), repeat=DICE)))
        rolls, self._start_of_roll = np.unique(every_roll, axis=0, return_inverse=True)
        self._starts = self._state_of(States.start(len(rolls), rules).roll(rolls))

    def init(self, key: jax.Array) -> State:
        """A new game. The key decides its first roll."""
        # This is 64 random bits modulo _ROLLS; `randint` takes twice as long.
        high, low = jax.random.bits(key, (2,), jnp.uint32) % _ROLLS
        roll = (high * (2**32 % _ROLLS) + low) % _ROLLS
        start = jnp.asarray(self._start_of_roll.ravel(), jnp.int32)[roll]
        state = jax.tree.map(lambda starts: jnp.asarray(starts)[start], self._starts)
        if self._flat:
            return state
        # Looking up one number a plane is several times as fast as looking up every byte.
        planes = self._starts.observation
        varies = (planes != planes[0]).any((0, 2, 3))[:, None, None]
        numbers = jnp.asarray(planes[:, :, :1, :1])[start]
        return state.replace(observation=jnp.where(varies, numbers, planes[0]))

    def step(self, state: Any, action: ArrayLike, key: jax.Array | None = None) -> State:
        """Play an id. The key decides the dice, if any are then due."""
        _check_state(state)
        if key is None:
            raise ValueError("the game has dice, so step needs a key")
        if isinstance(action, PlanesId) and self._flat:
            action = self.states(state).to_flat([action])[0]
        action = jnp.asarray(action)
        key_words = jax.random.key_data(key)
        if not jnp.issubdtype(action.dtype, jnp.integer):
            raise ValueError(f"an action must be an integer, not of {action.dtype}")
        if state._position.shape != (_ROW,) or action.ndim != 0 or key_words.ndim != 1:
            raise ValueError("step takes one state, one id and one key; for many, use jax.vmap")

        playing = ~(state.terminated | state.truncated)
        narrow_action = action.astype(jnp.int32)
        written = jax.lax.platform_dependent(
            state._position.astype(jnp.uint8),
            jnp.where(action == narrow_action, narrow_action, -1),  # so that no id wraps round
            key_words.reshape(-1, 2).sum(0, dtype=jnp.uint32),  # 64 bits, from a key of any kind
            playing.astype(bool),
            cpu=self._step_in_place,
            default=self._step_by_copies,
        )
        written = written._replace(
            terminated=written.terminated | state.terminated,
            truncated=written.truncated | state.truncated,
        )
        return self._state(written, state._step_count + playing)

    def observe(self, state: Any, player_id: ArrayLike | None = None) -> jax.Array:
        """The observation of the player to act. For another's, use `states`."""
        _check_state(state)
        if player_id is not None:
            raise ValueError("for another player's view, use env.states(state).observe(player)")
        return state.observation

    def states(self, state: State) -> States:
        """The positions of a state, with any leading axes flattened; outside `jit`."""
        _check_state(state)
        return _positions(state, self.rules)

    def from_states(self, states: States) -> State:
        """A state with a leading axis, from positions in which no dice are due; outside `jit`."""
        if not isinstance(states, States) or states.rules != self.rules:
            raise ValueError(f"expected States of {self.rules.to_text()}, not {brief(states)}")
        if states.dice_to_roll.any():
            raise ValueError("dice are due in some positions: roll them first")
        return jax.tree.map(jnp.asarray, self._state_of(states))

    @property
    def id(self) -> Any:
        return _ID

    @property
    def version(self) -> str:
        return "v0"

    @property
    def num_players(self) -> int:
        return self.rules.players

    # pgx's abstract methods, which its own `init`, `step` and `observe` would call

    def _init(self, key: jax.Array) -> State:
        return self.init(key)

    def _step(self, state: Any, action: ArrayLike, key: jax.Array) -> State:
        return self.step(state, action, key)

    def _observe(self, state: Any, player_id: ArrayLike) -> jax.Array:
        return state.observation

    # From JAX to the engine. The inputs are the position, the id, the key and `playing`, and in a
    # callback each has the leading axes of every `vmap` around it.

    def _step_in_place(self, *inputs: jax.Array) -> _Written:
        def callback(_context: object, buffers: _Written, *inputs: ArrayLike) -> None:
            self._advance(*inputs, out=_Written(*map(np.asarray, buffers)))

        return buffer_callback(callback, self._shapes, vmap_method="broadcast_all")(*inputs)

    def _step_by_copies(self, *inputs: jax.Array) -> _Written:
        """For a GPU or a TPU, whose buffers the engine cannot read."""

        def callback(position: ArrayLike, actions: ArrayLike, *others: ArrayLike) -> _Written:
            out = self._empty(np.shape(actions))
            self._advance(position, actions, *others, out=out)
            return out

        return jax.pure_callback(callback, self._shapes, *inputs, vmap_method="broadcast_all")

    def _advance(self, *inputs: ArrayLike, out: _Written) -> None:
        leading_axes = out.terminated.ndim
        count = out.terminated.size

        def by_game(array: ArrayLike) -> Array:
            array = np.asarray(array)
            return array.reshape(count, *array.shape[leading_axes:])

        position, actions, keys, playing = map(by_game, inputs)
        keys = keys.view(np.int64)[:, 0]
        self._write(_as_words(position), actions, keys, playing, _Written(*map(by_game, out)))

    def _write(
        self, before: Array, actions: Array, keys: Array, playing: Array, out: _Written
    ) -> None:
        """Step the rows `before`, where `playing`. All arrays have one leading axis."""
        count = len(before)
        observations = out.observation
        if not self._flat:  # the engine takes a plane as one row of squares
            observations = observations.reshape(count, observations.shape[1], self.rules.size**2)
        saved = np.zeros((count, self.rules.players if self._shaping else 0), np.float32)
        masks = out.legal_action_mask.view(np.int8)
        inputs = tuple(map(read_only, (before, actions, keys, playing)))
        positions = _as_words(out.position), out.position.reshape(-1).view(functional.SEALED)
        results = out.current_player, out.rewards, saved, out.terminated, out.truncated, masks
        arguments = self._salt, inputs, positions, observations, results

        def work(first: int, last: int) -> bool:
            return functional.advance(self.rules.tables, local.scratch, *arguments, first, last)

        if not all(in_threads(work, count, least=256)):
            raise ValueError(_ALTERED)
        if self._shaping:
            out.rewards[:] += self._shaping.weight * saved
        out.legal_action_mask[out.terminated] = True

    def _empty(self, leading: tuple[int, ...]) -> _Written:
        return _Written(*(np.empty(leading + like.shape, like.dtype) for like in self._shapes))

    def _state(self, written: _Written, step_count: Any) -> State:
        *public, position = written
        return State(*public, _step_count=step_count, _position=position, _rules=self.rules)

    def _state_of(self, states: States) -> State:
        """A `State` of NumPy arrays, from a step in which no game plays."""
        count = len(states)
        rows = _as_words(np.pad(as_bytes(states.records), ((0, 0), (0, _ROW - STATE.itemsize))))
        functional.seal(rows, self._salt)
        out = self._empty((count,))
        zeros = np.zeros(count, np.int32)
        self._write(rows, zeros, zeros.astype(np.int64), zeros.astype(bool), out)
        return self._state(out, step_count=zeros)


def _check_state(state: object) -> None:
    if not isinstance(state, State):
        raise ValueError(f"expected a State, as init and step return, not {brief(state)}")


def _salt(rules: Rules) -> int:
    """A part of every checksum, so that a position of other rules is refused."""
    return zlib.crc32(rules.to_text().encode())


def _as_words(position: Array) -> Array:
    return position.reshape(-1, _ROW).view(np.int64)


def _positions(state: State, rules: Rules) -> States:
    position = np.array(state._position, order="C")
    if position.shape[-1:] != (_ROW,) or position.dtype != np.uint8:
        raise ValueError(_ALTERED)
    rows = _as_words(position)
    if functional.first_altered(read_only(rows), _salt(rules)) < len(rows):
        raise ValueError(_ALTERED)
    without_checksums = rows[:, : functional.WORDS].flatten()
    return States._of(rules, without_checksums.view(STATE))


def _grid(pictures: list[str], scale: float) -> str:
    """SVG pictures of one size as one, in about as many rows as columns."""
    if not pictures:
        raise ValueError("the state has no positions to draw")
    first = ElementTree.fromstring(pictures[0])
    cell_width = float(first.attrib["width"])
    cell_height = float(first.attrib["height"])
    columns = math.ceil(math.sqrt(len(pictures)))
    width = columns * cell_width
    height = math.ceil(len(pictures) / columns) * cell_height
    cells = []
    for number, picture in enumerate(pictures):
        row, column = divmod(number, columns)
        shift = f"translate({column * cell_width:g} {row * cell_height:g})"
        cells.append(f'<g transform="{shift}">{picture}</g>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height:g}" '
        f'width="{width * scale:g}" height="{height * scale:g}">{"".join(cells)}</svg>'
    )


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
        reward: "win", or "progress", likewise. To train a learner, use "flat" and "progress".

    Examples:
        >>> env = make(players=2, encoding="flat")
        >>> keys = jax.random.split(jax.random.key(0), 8)
        >>> state = jax.jit(jax.vmap(env.init))(keys)
        >>> state = jax.jit(jax.vmap(env.step))(state, state.legal_action_mask.argmax(1), keys)
    """
    return Env(Rules.of(rules, **rule_options), encoding, reward)
