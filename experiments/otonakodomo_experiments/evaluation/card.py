"""What a score card holds of each rung, agent and method. docs/formats.md has the fields."""

from dataclasses import dataclass, field

from .rating import Rating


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


@dataclass(frozen=True)
class MethodCard:
    name: str
    rating: Rating  # of several agents, their interquartile mean
    agents: list[AgentCard]
