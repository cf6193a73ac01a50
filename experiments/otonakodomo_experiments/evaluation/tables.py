"""A score card's tables, as rows of text."""

from collections.abc import Sequence

from ..pages.text import Rows
from .card import AgentCard, MethodCard

_COST = ["games", "CPU ms/step", "trained for"]


def _cost(cards: Sequence[AgentCard]) -> list[str]:
    """The games of all, their mean time, and the longest training."""
    seconds = sum(card.cpu_seconds_a_step for card in cards) / len(cards)
    trained = [(count, unit) for card in cards for unit, count in card.trained.items()]
    longest = "{:,} {}".format(*max(trained)) if trained else ""
    return [f"{sum(card.games for card in cards):,}", f"{1000 * seconds:.3f}", longest]


def agents(cards: Sequence[AgentCard], title: str = "agent") -> Rows:
    rows = [[card.agent, str(card.rating), *_cost([card])] for card in cards]
    return [[title, "Elo (95%)", *_COST], *rows]


def rungs(card: AgentCard) -> Rows:
    head = [
        "its Elo",
        "games",
        "wins",
        "score",
        "Elo by it alone",
        "at the limit",
        "distance covered",
    ]
    rows = [
        [
            rung.rung,
            f"{rung.elo:+d}",
            f"{rung.games:,}",
            f"{rung.wins:,}",
            f"{'*' * rung.luck_adjusted}{rung.score:.1%}",
            str(rung.rating),
            f"{rung.at_limit / rung.games:.0%}",
            f"{rung.distance_covered:.0%}",
        ]
        for rung in card.rungs
    ]
    return [["against", *head], *rows]


def methods(cards: Sequence[MethodCard], protocol: str, version: str) -> Rows:
    rows = [
        [m.name, protocol, str(m.rating), str(len(m.agents)), *_cost(m.agents), version]
        for m in cards
    ]
    return [["agent", "protocol", "Elo (95%)", "seeds", *_COST, "version"], *rows]
