"""The result of `evaluate`: shown as text, a page or a table's row, and stored as JSON."""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import Self

import msgspec

from otonakodomo_env._util.checks import check_path

from ..stored import FORMAT, reading
from ..tournaments import text
from . import tables
from .card import AgentCard, MethodCard
from .card_page import card_page
from .protocol import protocol_for
from .rating import is_off_the_ladder
from .seeds import Comparison


@dataclasses.dataclass(frozen=True)
class ScoreCard(MethodCard):
    """Of `evaluate`. Printing it gives the card; docs/formats.md has the fields.

    `rating` has `elo`, `low` and `high`; of several seeds, it is their interquartile mean.

    Examples:
        >>> card = evaluate("greedy", games=48)
        >>> card.rating.low < 0 < card.rating.high, card.agents[0].games
        (True, 48)
    """

    protocol: str
    version: str
    players: int
    margin: float
    against: MethodCard | None
    comparison: Comparison | None

    def __str__(self) -> str:
        blocks = ["\n".join(map(text.printable, self._summary()))]
        blocks.append(text.aligned(tables.agents(self._agents)))
        for agent in self._agents:
            name = f"{text.printable(agent.agent)}:\n" if len(self._agents) > 1 else ""
            blocks.append(name + text.aligned(tables.rungs(agent)))
            if agent.checkpoints:
                blocks.append(text.aligned(tables.agents(agent.checkpoints, "checkpoint")))
        notes = [*map(text.printable, self._notes())]
        notes += [fault for agent in self._agents for fault in agent.faults[:1]]
        return "\n\n".join([*blocks, "\n".join(notes)]).rstrip()

    def to_html(self) -> str:
        """A self-contained page."""
        *summary, protocol = self._summary()
        notes = [protocol, *self._notes()]
        return card_page(protocol_for(self.players), self._methods, summary, notes)

    def to_markdown(self) -> str:
        """A table with a row for each method."""
        return tables.markdown(tables.methods(self._methods, self.protocol, self.version))

    def to_latex(self) -> str:
        """The same rows, for a `tabular`."""
        return tables.latex(tables.methods(self._methods, self.protocol, self.version))

    def to_json(self) -> str:
        """What `--json` prints, and card.json holds."""
        first = {"format": FORMAT, "protocol": self.protocol, "version": self.version}
        return json.dumps(first | dataclasses.asdict(self), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the card.json in a folder."""
        path = check_path("the score card", path)
        with reading(path / "card.json" if path.is_dir() else path) as stored:
            card = msgspec.convert(stored, cls)
            if not all(method.agents for method in card._methods):
                raise ValueError("it has a method with no agents")
        return card

    @property
    def _methods(self) -> list[MethodCard]:
        return [self, self.against] if self.against else [self]

    @property
    def _agents(self) -> list[AgentCard]:
        return [agent for method in self._methods for agent in method.agents]

    def _summary(self) -> Iterator[str]:
        for method in self._methods:
            seeds = len(method.agents)
            mean = f", the interquartile mean of {seeds} seeds" * (seeds > 1)
            yield f"{method.name}: {method.rating} Elo{mean}."
        if self.against and self.comparison:
            lead, better, improvement = vars(self.comparison).values()
            yield f"The first is better with a chance of {_chance(better)}; its lead is {lead}."
            if len(self._agents) > 2:
                yield f"Seed against seed, the first is better in {improvement:.0%} of pairs."
        yield (
            f"Protocol {self.protocol}, otonakodomo-env {self.version}. "
            "greedy is at 0, and intervals are 95%."
        )

    def _notes(self) -> Iterator[str]:
        for agent in self._agents:
            name, (elo, low, high) = agent.agent, vars(agent.rating).values()
            if is_off_the_ladder(protocol_for(self.players), agent.rating):
                bound = f"above {low:+.0f}" if elo > 0 else f"below {high:+.0f}"
                yield f"{name} is off the ladder, so its rating is only a bound: it is {bound}."
            elif high - low > 2 * self.margin:
                yield f"{name} ran out of games before its interval was ±{self.margin:g}."
            if agent.forfeits:
                yield f"{name} forfeited {agent.forfeits:,} of its {agent.games:,} games."
        if any(rung.luck_adjusted for agent in self._agents for rung in agent.rungs):
            yield "A score marked * has the luck of the dice taken out."


def _chance(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
