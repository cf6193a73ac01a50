"""What a score card says in sentences."""

from collections.abc import Iterator

from ..tournaments.tables import replies
from .card import AgentCard, MethodCard
from .protocol import Protocol
from .rating import is_off_the_ladder
from .seeds import Comparison, pairs


def rating(method: MethodCard) -> str:
    if len(method.agents) == 1:
        return f"{method.name}: {method.rating} Elo."
    mean = f"the interquartile mean of {len(method.agents)} seeds"
    return f"{method.name}: {method.rating} Elo, {mean}."


def verdict(first: MethodCard, second: MethodCard, comparison: Comparison) -> Iterator[str]:
    """Of two methods, told from the side of the one that is ahead."""
    lead = comparison.lead
    is_behind = lead.bound == "below" if lead.bound else lead.elo < 0
    if is_behind:
        yield from _verdict(second, first, comparison.reversed())
    else:
        yield from _verdict(first, second, comparison)


def _verdict(ahead: MethodCard, behind: MethodCard, comparison: Comparison) -> Iterator[str]:
    lead = comparison.lead
    if comparison.is_settled:
        yield f"{ahead.name} is better, and that is settled: its lead is {lead}."
    elif lead.bound:
        yield "Which is better is not settled, as the ratings' bounds leave it open."
    else:
        yield (
            f"Which is better is not settled. {ahead.name} leads by {lead}, "
            f"and is the better with a chance of {comparison.chance_better:.0%}."
        )
    count = len(ahead.agents) * len(behind.agents)
    if count > 1:
        won, lost = pairs(ahead.ratings, behind.ratings)
        level = f", with {count - won - lost} level or open" if won + lost < count else ""
        yield (
            f"Seed against seed, {ahead.name} is rated higher in {won} of {count} pairs{level}: "
            f"a probability of improvement of {comparison.probability_of_improvement:.0%}."
        )


def notes(agent: AgentCard, protocol: Protocol, margin: float) -> Iterator[str]:
    """What a reader should know of one agent's rating."""
    name = agent.agent
    if agent.rating.bound:
        if is_off_the_ladder(protocol, agent.rating):
            cause = "is off the ladder"
        else:
            rung = agent.rungs[0 if agent.rating.bound == "below" else -1]
            won = f"{rung.wins:,} of {rung.games:,} against {rung.rung}"
            cause = f"ran out of games, having won {won}"
        yield f"{name} {cause}, so its rating is only a bound: it is {agent.rating}."
    elif agent.rating.high - agent.rating.low > 2 * margin:
        yield f"{name} ran out of games before its interval was ±{margin:g}."
    if agent.replies:
        yield replies(name, agent.replies)
    if agent.forfeits:
        yield f"{name} forfeited {agent.forfeits:,} of its {agent.games:,} games."
