"""A score card's tables, as rows of text."""

from collections.abc import Mapping, Sequence

from ..pages.text import Rows
from .card import AgentCard, MethodCard
from .seeds import Comparison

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
            f"*{rung.score:.1%}" if rung.luck_adjusted else f"{rung.score:.1%}",
            str(rung.rating),
            f"{rung.at_limit / rung.games:.0%}",
            f"{rung.distance_covered:.0%}",
        ]
        for rung in card.rungs
    ]
    return [["against", *head], *rows]


def overview(cards: Sequence[MethodCard], leads: Mapping[str, Comparison]) -> Rows:
    """Each method's rating, and its lead over the first."""
    head = ["method", "seeds", "Elo (95%)", "lead over the first", "settled", "improvement"]
    rows = []
    for card in cards:
        compared = ["", "", ""]
        if lead := leads.get(card.name):
            settled = "yes" if lead.is_settled else "no"
            compared = [str(lead.lead), settled, f"{lead.probability_of_improvement:.0%}"]
        rows.append([card.name, str(len(card.agents)), str(card.rating), *compared])
    return [head, *rows]


def for_a_paper(
    cards: Sequence[MethodCard], leads: Mapping[str, Comparison], protocol: str, version: str
) -> Rows:
    """A row for each method. Only where there are several is there a column of leads."""
    head = ["agent", "protocol", "Elo (95%)", "seeds", *_COST, "version"]
    rows = [
        [card.name, protocol, str(card.rating), str(len(card.agents)), *_cost(card.agents), version]
        for card in cards
    ]
    if leads:
        column = head.index("seeds")
        head.insert(column, "lead over the first")
        for row, card in zip(rows, cards, strict=True):
            row.insert(column, str(leads[card.name].lead) if card.name in leads else "")
    return [head, *rows]
