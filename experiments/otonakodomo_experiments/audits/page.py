"""An audit as one page: its tables and charts, the worst decisions drawn, and their replays."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from otonakodomo_env import Game, Record, render

from ..judge.costs import event_of
from ..pages import charts
from ..pages.render import render as render_page
from ..pages.replay import MAX_FRAMES, Replay, packed
from ..play.analyst import Analyst
from ..play.review import review
from . import words
from .estimates import POINTS, Error
from .figures import Decision, Figures

COLOURS = ("#2f76c4", "#d1682a")  # of the two agents


class Board(NamedTuple):
    label: str
    svg: str
    words: str


class Drawing(NamedTuple):
    decision: Decision
    place: str
    boards: list[Board]  # the option that was played, and the best


def audit_page(audit: Figures) -> str:
    audits = words.both(audit)
    by_kind = {each.agent: each.lost_by_kind or each.by_kind for each in audits}
    return render_page(
        "audit.html",
        audit=audit,
        games=words.games_part(audit),
        suite=words.suite_part(audit),
        notes=list(words.general_notes(audit)),
        chart=_chart(by_kind),
        legend=dict(zip(by_kind, COLOURS, strict=False)),
        drawings=[_drawing(decision) for decision in audit.worst],
        replays=_replays(audit),
    )


def _chart(by_agent: Mapping[str, Mapping[str, Error]]) -> charts.Intervals:
    """The second agent's row of a kind goes, with no label, under the first one's."""
    rows = []
    for kind in next(iter(by_agent.values())):
        for errors, label, colour in zip(by_agent.values(), (kind, ""), COLOURS, strict=False):
            mean, low, high = (POINTS * value for value in vars(errors[kind]).values())
            rows.append(charts.Interval(label, mean, low, high, colour))
    return charts.Intervals(rows)


def _drawing(decision: Decision) -> Drawing:
    game = Game.from_text(decision.position)

    def board(label: str, steps: Sequence[int], chance: float) -> Board:
        event = event_of(game, steps)
        return Board(
            f"{label}, {chance:.1%}", render.board_svg(game, planned=event), event.advise()
        )

    if decision.fault:
        played = Board("Forfeited", render.board_svg(game), decision.fault)
    else:
        label = "Chosen at random, as every reply was refused" if decision.replaced else "Played"
        played = board(label, decision.played, decision.value - decision.cost)
    if decision.game is None:
        where = f"position {decision.number}"
    else:
        where = f"game {decision.game}, round {game.rounds + 1}"
    dice = " ".join(map(str, game.pool)) or "none"
    place = f"{where} · player {game.player} chooses; dice: {dice}"
    return Drawing(decision, place, [played, board("Best", decision.best, decision.value)])


def _replays(audit: Figures) -> dict[int, str]:
    """Of each game that has one of the worst decisions, unless it is too long for a page."""
    replays = {}
    for number, kept in audit.kept_games.items():
        record = Record.from_text(kept.record)
        events = Replay(record).events
        if len(events) < MAX_FRAMES:
            marked = [decision.number for decision in audit.worst if decision.game == number]
            judged = review(events, Analyst(record.rules), marked)
            title = f"Game {number}"
            replay = Replay(record, title, cause=kept.cause, replies=kept.replies, review=judged)
            replays[number] = packed(replay)
    return replays
