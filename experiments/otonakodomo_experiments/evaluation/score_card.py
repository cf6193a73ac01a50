"""The result of `evaluate`: shown as text, a page, a table or a figure, and stored as JSON."""

import dataclasses
import functools
import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import msgspec

from otonakodomo_env._util.checks import check_path
from otonakodomo_env._util.folder import FORMAT, reading

from ..pages import text
from ..pages.render import render
from . import tables, words
from .card import AgentCard, MethodCard
from .card_page import card_page
from .curves import ratings_csv
from .figure import curves_figure
from .methods import name_after_seeds
from .protocol import protocol_for
from .seeds import Comparison, across_seeds, compare

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class ScoreCard(MethodCard):
    """Of `evaluate`. Printing it gives the card; docs/formats.md has the fields.

    `name`, `rating` and `agents` are those of the first method. `rating` has `elo`, `low` and
    `high`; of several seeds, it is their interquartile mean. Its `bound` is None, unless the games
    show only that it is "below" `high` or "above" `low`.

    Examples:
        >>> card = evaluate("greedy", games=48)
        >>> card.rating.low < 0 < card.rating.high, card.agents[0].games
        (True, 48)
    """

    protocol: str
    version: str
    players: int
    margin: float
    against: MethodCard | None  # the second method
    comparison: Comparison | None  # of the first with the second
    further: tuple[MethodCard, ...] = ()  # the methods after those two

    @property
    def methods(self) -> list[MethodCard]:
        """All of them, in the order given. Each has `name`, `rating` and `agents`."""
        first = MethodCard(self.name, self.rating, self.agents)
        return [first, self.against, *self.further] if self.against else [first]

    @functools.cached_property
    def leads(self) -> dict[str, Comparison]:
        """Each later method's comparison with the first, by its name.

        It has `lead`, `chance_better` and `probability_of_improvement`.
        """
        later = self.methods[1:]
        return {method.name: compare(self.ratings, method.ratings).reversed() for method in later}

    def __str__(self) -> str:
        blocks = ["\n".join(map(text.printable, [*self._summary(), self._protocol_line()]))]
        if self.leads:
            blocks.append(text.aligned(tables.overview(self.methods, self.leads)))
        blocks.append(text.aligned(tables.agents(self._agents)))
        if not self.further:  # else they would bury the table; the page has them
            blocks += [block for agent in self._agents for block in self._details(agent)]
        notes = [text.printable(note) for note in self._notes()]
        notes += [agent.faults[0] for agent in self._agents if agent.faults]
        return "\n\n".join([*blocks, "\n".join(notes)]).rstrip()

    def to_html(self) -> str:
        """A self-contained page."""
        overview = tables.overview(self.methods, self.leads) if self.leads else []
        notes = [self._protocol_line(), *self._notes()]
        return card_page(protocol_for(self.players), self.methods, self._summary(), overview, notes)

    def to_markdown(self) -> str:
        """A table with a row for each method."""
        return render("table.md", rows=self._rows_for_a_paper())

    def to_latex(self) -> str:
        """The same rows, for a `tabular`."""
        return render("table.tex", rows=self._rows_for_a_paper())

    def to_csv(self) -> str:
        """What ratings.csv holds: a row for each seed, and for each of its checkpoints."""
        return ratings_csv(self.methods)

    def to_figure(self) -> "Figure":
        """The curves of a card with checkpoints, as a Matplotlib figure to change or to save."""
        return curves_figure(self.methods)

    def to_json(self) -> str:
        """What `--json` prints, and card.json holds."""
        first = {"format": FORMAT, "protocol": self.protocol, "version": self.version}
        leads = {name: dataclasses.asdict(lead) for name, lead in self.leads.items()}
        return json.dumps(first | dataclasses.asdict(self) | {"leads": leads}, indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` wrote, or the card.json in a folder."""
        path = check_path("the score card", path)
        with reading(path / "card.json" if path.is_dir() else path) as stored:
            card = msgspec.convert(stored, cls)
            if not all(method.agents for method in card.methods):
                raise ValueError("it has a method with no agents")
            points = [point for agent in card._agents for point in [agent, *agent.checkpoints]]
            if not all(point.rungs for point in points):
                raise ValueError("it has an agent with no games")
            # Before methods could be named, a name with a * might fit the seeds of both.
            renamed = "leads" not in stored and card.against is not None
            methods = [
                (None if renamed and "*" in method.name else method.name, method.agents)
                for method in card.methods
            ]
            return cls._of(methods, card.players, card.version, card.margin)

    @classmethod
    def _of(
        cls,
        given: Sequence[tuple[str | None, list[AgentCard]]],
        players: int,
        version: str,
        margin: float,
    ) -> Self:
        """From each method's name, if it has one, and its seeds. The figures are worked out."""
        protocol = protocol_for(players)
        methods = []
        for name, seeds in given:
            others = [seed.agent for _, other in given if other is not seeds for seed in other]
            name = name or name_after_seeds([seed.agent for seed in seeds], others)
            bounded = [seed.with_bounds(protocol) for seed in seeds]
            rating = across_seeds([seed.rating for seed in bounded])
            methods.append(MethodCard(name, rating, bounded))
        first = methods[0]
        second = methods[1] if len(methods) > 1 else None
        return cls(
            **vars(first),
            protocol=protocol.name,
            version=version,
            players=players,
            margin=margin,
            against=second,
            comparison=compare(first.ratings, second.ratings) if second else None,
            further=tuple(methods[2:]),
        )

    @property
    def _agents(self) -> list[AgentCard]:
        return [agent for method in self.methods for agent in method.agents]

    def _rows_for_a_paper(self) -> text.Rows:
        return tables.for_a_paper(self.methods, self.leads, self.protocol, self.version)

    def _summary(self) -> list[str]:
        if self.further:
            return [f"{len(self.methods)} methods, each with its lead over {self.name}."]
        lines = [words.rating(method) for method in self.methods]
        if self.against and self.comparison:
            lines += words.verdict(self, self.against, self.comparison)
        return lines

    def _protocol_line(self) -> str:
        return (
            f"Protocol {self.protocol}, otonakodomo-env {self.version}. "
            "greedy is at 0, and intervals are 95%."
        )

    def _details(self, agent: AgentCard) -> list[str]:
        """The tables of its games and of its checkpoints, for a terminal."""
        title = f"{text.printable(agent.agent)}:\n" if len(self._agents) > 1 else ""
        blocks = [title + text.aligned(tables.rungs(agent))]
        if agent.checkpoints:
            blocks.append(text.aligned(tables.agents(agent.checkpoints, "checkpoint")))
        return blocks

    def _notes(self) -> list[str]:
        protocol = protocol_for(self.players)
        notes = [
            note for agent in self._agents for note in words.notes(agent, protocol, self.margin)
        ]
        if self.leads:
            notes.append(
                "A method's Elo is the interquartile mean of its seeds. Improvement is the share "
                "of pairs of seeds in which it is rated above the first."
            )
        if any(rung.luck_adjusted for agent in self._agents for rung in agent.rungs):
            notes.append("A score marked * has the luck of the dice taken out.")
        return notes
