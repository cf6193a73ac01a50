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

    def with_bounds(self) -> "RungCard":
        """With no win, or no loss, the games leave open how far from the rung the agent is."""
        rating = self.rating.opened(below=self.wins == 0, above=self.wins == self.games)
        return replace(self, rating=rating)


@dataclass(frozen=True)
class AgentCard:
    """One agent's rating, with the games that gave it."""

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
        vars(self).update({"replies": {}} | state)  # a pickle of release 0.2 has none

    def with_bounds(self, protocol: Protocol) -> "AgentCard":
        """With only a bound for each rating that is no estimate."""
        off = is_off_the_ladder(protocol, self.rating)
        weakest = self.rungs[0]
        strongest = self.rungs[-1]
        rating = self.rating.opened(
            below=self.rating.elo < weakest.elo and (off or weakest.wins == 0),
            above=self.rating.elo > strongest.elo and (off or strongest.wins == strongest.games),
        )
        return replace(
            self,
            rating=rating,
            rungs=[rung.with_bounds() for rung in self.rungs],
            checkpoints=[point.with_bounds(protocol) for point in self.checkpoints],
        )


@dataclass(frozen=True)
class MethodCard:
    """One method, whose `agents` are its seeds."""

    name: str
    rating: Rating  # of several agents, their interquartile mean
    agents: list[AgentCard]

    @property
    def ratings(self) -> list[Rating]:
        """Those of its seeds."""
        return [agent.rating for agent in self.agents]
