"""What one GPU thread does, given its number. These call the same rules as the CPU's kernels.

Planes and masks get a thread for each square or id, so that neighbouring threads write
neighbouring bytes.
"""

from . import flat, flat_ids, potentials, slots
from .bits import is_legal
from .jit import compiled
from .observation import Plane, fills, write_dice
from .state import Array


@compiled
def restart(slot: int, games: tuple[Array, ...], scratch: Array, seed: int) -> None:
    slots.start_slot(games, scratch[slot], seed, slot)


@compiled
def check(row: int, states: Array, chosen: Array, actions: Array, refused: Array) -> None:
    refused[row] = not is_legal(states[chosen[row]], actions[row])


@compiled
def step(
    row: int,
    games: tuple[Array, ...],
    scratch: Array,
    seed: int,
    illegal: int,
    chosen: Array,
    actions: Array,
    results: tuple[Array, ...],
) -> None:
    slots.step_slot(games, scratch[row], seed, illegal, chosen[row], actions[row], row, results)


@compiled
def draw_action(slot: int, states: Array, seed: int, draw: int, out: Array) -> None:
    out[slot] = slots.draw_action(states[slot], seed, draw, slot)


@compiled
def find_player(row: int, states: Array, chosen: Array, out: Array) -> None:
    out[row] = states[chosen[row]].player


@compiled
def write_square(
    thread: int, states: Array, tables: Array, chosen: Array, observers: Array, planes: Array
) -> None:
    row = thread // planes.shape[2]
    cell = thread % planes.shape[2]
    table = tables[0]
    observer = observers[row]
    planes[row, Plane.GROUND.value, cell] = table.ground[observer, cell]
    planes[row, Plane.GROUND_COLOUR.value, cell] = table.ground_colour[observer, cell]
    values = fills(states[chosen[row]], table, observer)
    for index in range(len(values)):
        planes[row, Plane.DIE_COLOUR.value + index, cell] = values[index]


@compiled
def add_dice(
    row: int, states: Array, tables: Array, chosen: Array, observers: Array, planes: Array
) -> None:
    write_dice(states[chosen[row]], tables[0], observers[row], planes[row])


@compiled
def write_legal(thread: int, states: Array, chosen: Array, observers: Array, masks: Array) -> None:
    row = thread // masks.shape[1]
    action = thread % masks.shape[1]
    state = states[chosen[row]]
    masks[row, action] = state.player == observers[row] and is_legal(state, action)


@compiled
def write_flat(
    row: int,
    trials: Array,
    tables: Array,
    scratch: Array,
    observers: Array,
    vectors: Array,
    masks: Array,
) -> None:
    flat.write_flat(trials[row], tables[0], scratch[row], observers[row], vectors[row], masks[row])


@compiled
def translate(
    row: int, states: Array, tables: Array, chosen: Array, ids: Array, to_flat: bool, out: Array
) -> None:
    out[row] = flat_ids.translate(states[chosen[row]], tables[0], ids[row], to_flat)


@compiled
def write_potentials(
    row: int, states: Array, tables: Array, chosen: Array, progress: bool, out: Array
) -> None:
    potentials.write_potentials(states[chosen[row]], tables[0], progress, out[row])
