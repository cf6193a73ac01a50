"""The result of an audit: as text, a page and JSON."""

import dataclasses
import json
import os
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from otonakodomo_env import Game, render
from otonakodomo_env._util.checks import check_path
from otonakodomo_env._util.folder import FORMAT, reading
from otonakodomo_env.engine import Array

from ..judge.costs import event_of
from ..pages import charts, text
from ..pages.render import render as render_page
from ..tournaments import tables


@dataclass(frozen=True)
class Error:
    """The mean chance of winning lost in a decision, from 0 to 1, and its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.mean:.2f} ({100 * self.low:.2f}–{100 * self.high:.2f})"

    @classmethod
    def of(cls, costs: Array, kinds: Array) -> Self:
        """Costs are skewed, so the interval is that of a gamma variable with their mean and error.

        It is Fay and Feuer's: the upper end allows for one more decision as bad as the worst.
        """
        from scipy.special import gammaincinv

        groups = [costs[kinds == kind] for kind in np.unique(kinds)]
        mean, count = float(costs.mean()), len(costs)
        if min(map(len, groups)) < 2:
            groups = [costs]
        if count < 2 or not mean:
            return cls(mean, 0.0, min(1.0, 3 / count))
        variance = sum(len(group) * group.var(ddof=1) for group in groups) / count**2 + 1e-18
        worst = costs.max() / count
        ends = (mean, variance, 0.025), (mean + worst, variance + worst**2, 0.975)
        low, high = (float(gammaincinv(m**2 / v, share) * v / m) for m, v, share in ends)
        return cls(round(mean, 6), round(low, 6), round(min(1.0, high), 6))


@dataclass(frozen=True)
class Decision:
    """One position of a suite. `played` and `best` are steps; `value` is the best's chance."""

    number: int
    kind: str
    position: str  # for `Game.from_text`
    played: list[int]
    best: list[int]
    value: float
    cost: float
    fault: str | None = None  # why no legal option was played, which costs the whole game
    reply: str | None = None  # of a language model


@dataclass(frozen=True)
class Audit:
    """What `audit` returns. Printing it gives the table.

    Attributes:
        agent: its name.
        suite: the name of the positions.
        positions: how many of them it was asked.
        error: has `mean`, `low` and `high`: the chance of winning lost in a decision, from 0 to 1.
        by_kind: the same, for each kind of decision.
        worst: the decisions that cost most.
        costs: that of each position, in the suite's order, so that two agents can be paired.
        illegal: in how many positions it played no legal option.
        replies: of a language model, as in `Results`.

    Examples:
        >>> from otonakodomo_experiments import audit
        >>> list(audit("greedy", positions=14).by_kind)
        ['set-up', 'move', 'set', 'swap', 'cube', 'centre', 'wall']
    """

    agent: str
    suite: str
    positions: int
    error: Error
    by_kind: dict[str, Error]
    worst: list[Decision]
    costs: list[float] = dataclasses.field(repr=False)
    illegal: int
    replies: dict[str, int]

    def __str__(self) -> str:
        first, *notes = map(text.printable, self._summary())
        return "\n".join([first, text.aligned(self._kinds()), *notes])

    def to_html(self) -> str:
        """A page with the worst decisions drawn."""
        kinds = self.by_kind.items()
        rows = [charts.Interval(k, 100 * e.mean, 100 * e.low, 100 * e.high) for k, e in kinds]
        return render_page(
            "audit.html",
            summary=self._summary(),
            chart=charts.Intervals(rows),
            kinds=self._kinds(),
            worst=[(decision, _drawings(decision)) for decision in self.worst],
        )

    def to_json(self) -> str:
        """What `--json` prints, and audit.json holds."""
        return json.dumps({"format": FORMAT} | dataclasses.asdict(self), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the audit.json in a folder."""
        path = check_path("the audit", path)
        with reading(path / "audit.json" if path.is_dir() else path) as stored:
            return msgspec.convert(stored, cls)

    def _kinds(self) -> text.Rows:
        rows = [[kind, str(error)] for kind, error in self.by_kind.items()]
        return [["kind", "points lost (95%)"], *rows]

    def _summary(self) -> list[str]:
        lines = [
            f"{self.agent} loses {self.error} points in a decision.",
            f"A point is 1% of a win. Over {self.positions:,} positions of {self.suite}.",
        ]
        if self.illegal:
            lines.append(f"In {self.illegal:,} it played no legal option, and so lost the game.")
        if self.replies:
            lines.append(tables.replies(self.agent, self.replies))
        return lines


def _drawings(decision: Decision) -> dict[str, Any]:
    game = Game.from_text(decision.position)

    def board(label: str, steps: list[int], chance: float) -> tuple[str, str, str]:
        event = event_of(game, steps)
        return f"{label}, {chance:.1%}", render.board_svg(game, planned=event), event.advise()

    if decision.fault:
        played = "Played", render.board_svg(game), decision.fault
    else:
        played = board("Played", decision.played, decision.value - decision.cost)
    dice = " ".join(map(str, game.pool)) or "none"
    about = f"player {game.player} chooses; dice: {dice}"
    return {"about": about, "boards": [played, board("Best", decision.best, decision.value)]}
