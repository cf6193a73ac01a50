"""The judgement of recorded games: what each decision cost."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from otonakodomo_env import Game, Record, States, render
from otonakodomo_env._util.checks import brief, check_int
from otonakodomo_env.engine import Array

from .kinds import SWAP_STEPS, kinds_of
from .values import first_look

ROLLOUTS = 128
DOUBTFUL = 0.01  # a choice that looks this near the best is not worth rollouts


class Costs(NamedTuple):
    """What `decision_costs` returns: a row for each whole option that was played.

    Attributes:
        game: int64 (n,): which of the records.
        event: int64 (n,): its place in `render.list_events`.
        player: int64 (n,).
        kind: text (n,), as in `audit`.
        cost: float64 (n,): the chance of winning that it lost, from 0 to 1.
        value: float64 (n,): the chance with which the best option would have left the player.
        best: int64 (n, 5): the steps of that option, padded with -1.

    Examples:
        >>> from otonakodomo_env import Rules
        >>> decision_costs(Record(Rules(), [])).cost.shape
        (0,)
    """

    game: Array
    event: Array
    player: Array
    kind: Array
    cost: Array
    value: Array
    best: Array


def decision_costs(records: Record | Iterable[Record], rollouts: int = ROLLOUTS) -> Costs:
    """Judge every decision of some games, as the suites of `audit` were judged.

    Args:
        records: one or several.
        rollouts: for each decision that looks like a mistake. With 0 only the first look counts.

    Examples:
        ```python
        costs = decision_costs(Record.load("game.txt"))
        costs.cost[costs.player == 0].mean()
        ```
    """
    rollouts, rows = check_int("rollouts", rollouts, 0, 10**6), []
    for game, record in enumerate(records if isinstance(records, Iterable) else [records]):
        if not isinstance(record, Record):
            raise ValueError(f"expected a Record, such as Record.load(path), not {brief(record)}")
        for number, event in enumerate(render.list_events(record.positions(), record.steps)):
            if cost := cost_of_event(event, rollouts):
                rows.append((game, number, event.before.player, *cost))
    kinds = int, int, int, str, float, float, int
    costs = Costs._make(np.array([row[n] for row in rows], kind) for n, kind in enumerate(kinds))
    return costs._replace(best=costs.best.reshape(-1, SWAP_STEPS))


def cost_of_event(event: render.Event, rollouts: int) -> tuple[str, float, float, Array] | None:
    """Its kind, its cost, the best option's value and steps; or None if it is no whole option."""
    if event.kind in ("roll", "forfeit"):
        return None
    position = States.of([event.before])
    steps = position.options().steps
    if (played := row_of(steps, event.steps)) is None:
        return None
    with_rollouts = first_look(position)
    values = with_rollouts(0, 0)
    if rollouts and values.max() - values[played] > DOUBTFUL:
        values = with_rollouts(rollouts, 0)
    best = steps[played] if values[played] == values.max() else best_option(position, values)
    return kinds_of(position, best[None])[0], values.max() - values[played], values.max(), best


def best_option(position: States, values: Array) -> Array:
    """Its steps. Of equals, one that wins at once comes first, and one that only waits last."""
    options = position.options()
    idle = np.isin(options.kind, ("pass", "swap"))
    return options.steps[np.lexsort((idle, ~options.after.is_over, -values))[0]]


def event_of(game: Game, steps: Sequence[int]) -> render.Event[Game]:
    """The event that an option's steps would make."""
    after = game.copy()
    for step in steps:
        after.apply(step)
    return render.Event(game, steps, after)


def row_of(options: Array, steps: Iterable[int]) -> int | None:
    """Which of some options, given as `Options.steps`, has these steps."""
    rows = np.flatnonzero((options == [*steps, *[-1] * SWAP_STEPS][:SWAP_STEPS]).all(1))
    return int(rows[0]) if len(rows) else None
