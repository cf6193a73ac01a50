"""What a score card holds of each rung, agent and method. docs/formats.md has the fields."""

from dataclasses import dataclass, field, replace

from .protocol import Protocol
from .rating import Rating, is_off_the_ladder


@dataclass(frozen=True)
class RungCard:
    """An agent's games against one rung, whose fixed rating is `elo`."""

    rung: str
    elo: int
    games: int
    wins: int
    score: float  # with a tie shared equally, and without luck if that was judged
    luck_adjusted: bool
    rating: Rating  # what this rung alone would say
    at_limit: int  # games that went to the round limit
    distance_covered: float


@dataclass(frozen=True)
class AgentCard:
    agent: str
    digest: str  # as `otonakodomo_agents.identify` gives it
    rating: Rating
    games: int
    forfeits: int
    faults: list[str]  # the first few
    trained: dict[str, int]  # "steps" or "games", where known
    cpu_seconds_a_step: float = field(compare=False)
    rungs: list[RungCard]  # those that it played, the weakest first
    checkpoints: list["AgentCard"]
    replies: dict[str, int] = field(default_factory=dict)  # of a language model, as in `Results`

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"replies": {}} | state)

    def with_bounds(self, protocol: Protocol) -> "AgentCard":
        """With only a bound for each rating that is no estimate."""
        return replace(
            self,
            rating=_bounded(protocol, self.rating, self.rungs),
            rungs=[replace(r, rating=r.rating.opened(*_beyond(r))) for r in self.rungs],
            checkpoints=[point.with_bounds(protocol) for point in self.checkpoints],
        )


def _beyond(rung: RungCard) -> tuple[bool, bool]:
    """Whether the games leave open how far below the rung the agent is, and how far above."""
    return rung.wins == 0, rung.wins == rung.games


def _bounded(protocol: Protocol, rating: Rating, rungs: list[RungCard]) -> Rating:
    off, weakest, strongest = is_off_the_ladder(protocol, rating), rungs[0], rungs[-1]
    return rating.opened(
        rating.elo < weakest.elo and (off or _beyond(weakest)[0]),
        rating.elo > strongest.elo and (off or _beyond(strongest)[1]),
    )


@dataclass(frozen=True)
class MethodCard:
    name: str
    rating: Rating  # of several agents, their interquartile mean
    agents: list[AgentCard]
