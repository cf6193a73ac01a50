"""The result of `evaluate`: shown as text, a page or a table's row, and stored as JSON."""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import Self

import msgspec

from otonakodomo_env._util.checks import check_path
from otonakodomo_env._util.folder import FORMAT, reading

from ..pages import text
from ..pages.render import render
from ..tournaments.tables import replies
from . import tables
from .card import AgentCard, MethodCard
from .card_page import card_page
from .protocol import protocol_for
from .rating import Rating, is_off_the_ladder
from .seeds import Comparison, across_seeds, compare, pairs


@dataclasses.dataclass(frozen=True)
class ScoreCard(MethodCard):
    """Of `evaluate`. Printing it gives the card; docs/formats.md has the fields.

    `rating` has `elo`, `low` and `high`; of several seeds, it is their interquartile mean. Its
    `bound` is None, unless the games show only that it is "below" `high` or "above" `low`.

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
        return render("table.md", rows=tables.methods(self._methods, self.protocol, self.version))

    def to_latex(self) -> str:
        """The same rows, for a `tabular`."""
        return render("table.tex", rows=tables.methods(self._methods, self.protocol, self.version))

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
            if not all(a.rungs for agent in card._agents for a in [agent, *agent.checkpoints]):
                raise ValueError("it has an agent with no games")
            methods = [(method.name, method.agents) for method in card._methods]
            if card.against and card.against.name == card.name:
                methods = [(", ".join(a.agent for a in agents), agents) for _, agents in methods]
            return cls._of(methods, card.players, card.version, card.margin)

    @classmethod
    def _of(
        cls, seeds: list[tuple[str, list[AgentCard]]], players: int, version: str, margin: float
    ) -> Self:
        """From each method's name and agents. An older card's figures are worked out anew."""
        protocol, methods = protocol_for(players), []
        for name, agents in seeds:
            agents = [agent.with_bounds(protocol) for agent in agents]
            methods.append(MethodCard(name, across_seeds([a.rating for a in agents]), agents))
        first, *second = methods
        return cls(
            **vars(first),
            protocol=protocol.name,
            version=version,
            players=players,
            margin=margin,
            against=second[0] if second else None,
            comparison=compare(*map(_ratings, methods)) if second else None,
        )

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
            yield from _verdict(self, self.against, self.comparison)
        yield (
            f"Protocol {self.protocol}, otonakodomo-env {self.version}. "
            "greedy is at 0, and intervals are 95%."
        )

    def _notes(self) -> Iterator[str]:
        for agent in self._agents:
            name, rating = agent.agent, agent.rating
            if rating.bound:
                rung = agent.rungs[0 if rating.bound == "below" else -1]
                won = f"{rung.wins:,} of {rung.games:,} against {rung.rung}"
                cause = f"ran out of games, having won {won}"
                if is_off_the_ladder(protocol_for(self.players), rating):
                    cause = "is off the ladder"
                yield f"{name} {cause}, so its rating is only a bound: it is {rating}."
            elif rating.high - rating.low > 2 * self.margin:
                yield f"{name} ran out of games before its interval was ±{self.margin:g}."
            if agent.replies:
                yield replies(name, agent.replies)
            if agent.forfeits:
                yield f"{name} forfeited {agent.forfeits:,} of its {agent.games:,} games."
        if any(rung.luck_adjusted for agent in self._agents for rung in agent.rungs):
            yield "A score marked * has the luck of the dice taken out."


def _ratings(method: MethodCard) -> list[Rating]:
    return [agent.rating for agent in method.agents]


def _verdict(first: MethodCard, second: MethodCard, comparison: Comparison) -> Iterator[str]:
    """Told from the side of the method that is ahead."""
    lead, chance, improvement = vars(comparison).values()
    if lead.bound == "below" if lead.bound else lead.elo < 0:
        lead = Rating(-lead.elo, -lead.high, -lead.low).opened(False, lead.bound == "below")
        first, second, chance, improvement = second, first, 1 - chance, 1 - improvement
    if lead.low > 0:
        yield f"{first.name} is better, and that is settled: its lead is {lead}."
    elif lead.bound:
        yield "Which is better is not settled, as the ratings' bounds leave it open."
    else:
        yield (
            f"Which is better is not settled. {first.name} leads by {lead}, "
            f"and is the better with a chance of {chance:.0%}."
        )
    if (count := len(first.agents) * len(second.agents)) > 1:
        won, lost = pairs(_ratings(first), _ratings(second))
        level = f", with {count - won - lost} level or open" * (won + lost < count)
        yield (
            f"Seed against seed, {first.name} is rated higher in {won} of {count} pairs{level}: "
            f"a probability of improvement of {improvement:.0%}."
        )
