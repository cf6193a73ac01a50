"""The result of an audit: as text, a page and JSON."""

import dataclasses
import json
import os
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from otonakodomo_env._util.checks import check_path
from otonakodomo_env._util.folder import FORMAT, reading

from .figures import Figures
from .page import audit_page
from .words import as_text


@dataclass(frozen=True)
class Audit(Figures):
    """What `audit` returns. Printing it gives the tables.

    Every chance is in wins, as `unit` says: 0.113 here is 11.3 points in print. The figures of a
    part that was left out, the games or the suite, are None or empty.

    Attributes:
        agent: its name.
        lost: has `mean`, `low` and `high`: the chance of winning that its decisions lost in one of
            its own games. It is a sum, and can pass 1.
        lost_by_kind: the same, by the kind of the best option. The means add up to that of `lost`.
        lost_share: what its moves, sets and swaps lost, as a share of what random play would have
            lost in their place. Unlike `lost`, it goes on growing for agents that seldom win.
        games: how many it played, against `opponent` and under `rules`.
        wins: the share of them that it won.
        forfeits: in how many of them it played no legal option.
        unjudged: the share of its decisions in them that the judge could not judge.
        worst: the decisions that cost most: in its games, or in the suite if it played none.
        kept_games: the games of those decisions, by number.
        suite: the name of the frozen positions.
        positions: how many of them it was asked.
        error: the chance of winning lost in one of those, likewise with `mean`, `low` and `high`.
        by_kind: the same, for each kind of position.
        costs: that of each position, in the suite's order.
        illegal: in how many positions it played no legal option.
        replies: of a language model, as in `Results`.
        against: the audit of the second agent.
        differences: this agent's `lost` less the second's, for each kind and for "all"; with no
            games, its `error`. Each has `mean`, `low`, `high` and `settled`.
        share_difference: the same of `lost_share`.

    Examples:
        >>> from otonakodomo_experiments import audit
        >>> list(audit("greedy", positions=14).by_kind)
        ['set-up', 'move', 'set', 'swap', 'cube', 'centre', 'wall']
    """

    against: "Audit | None" = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Audit(**state)))  # a pickle of release 0.3 has no games' fields

    def __str__(self) -> str:
        return as_text(self)

    def to_html(self) -> str:
        """A page with the worst decisions drawn. Each of a game opens in that game's replay."""
        return audit_page(self)

    def to_json(self) -> str:
        """What `--json` prints, and audit.json holds."""
        return json.dumps({"format": FORMAT} | dataclasses.asdict(self), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the audit.json in a folder."""
        path = check_path("the audit", path)
        with reading(path / "audit.json" if path.is_dir() else path) as stored:
            audit = msgspec.convert(stored, cls, str_keys=True)
            if not (audit.lost or audit.error):
                raise ValueError("it has neither games nor positions")
            return audit
