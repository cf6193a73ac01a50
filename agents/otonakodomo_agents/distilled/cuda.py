"""The policy's inputs for a batch that lives on a GPU."""

from typing import Any

from otonakodomo_env import BatchEnv
from otonakodomo_env.engine.jit import compiled
from otonakodomo_env.engine.state import Array
from otonakodomo_env.envs.cuda import Records

from ..td.features import row_count
from .inputs import DESK, LENGTH, write_input


@compiled
def write_row(row: int, states: Array, tables: Array, desks: Array, first: int, out: Array) -> None:
    write_input(states[row], tables[0], desks[row], first, out[row])


class InputsOnGpu:
    def __init__(self, batch: BatchEnv) -> None:
        self._batch, self._desks = batch, Records.zeros(len(batch), DESK, batch._slots.device)

    def __call__(self) -> Any:
        slots, games, first = (
            self._batch._slots,
            len(self._batch),
            row_count(self._batch.rules.size),
        )
        inputs = slots.empty((games, LENGTH), "int16")
        slots.launch(write_row, games, slots.states, slots.tables, self._desks, first, inputs)
        return inputs
