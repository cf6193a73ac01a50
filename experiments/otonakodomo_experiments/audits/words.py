"""What an audit says, in sentences and tables. The terminal and the page show the same."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from otonakodomo_env import Rules

from ..judge.chances import DOUBT
from ..pages import text
from ..pages.frames import rules_in_words
from ..play.players import training_command
from ..tournaments import tables
from .estimates import POINTS, Difference, Error
from .figures import ALL, Figures, wins_seldom
from .suite import GREEDYS_ERROR

UNJUDGED = 0.05  # a smaller share of decisions is not worth a remark


class Part(NamedTuple):
    """Of an audit: that on the games, or that on the suite."""

    answers: list[str]
    table: text.Rows
    notes: list[str]


def as_text(audit: Figures) -> str:
    blocks = []
    for part in filter(None, [games_part(audit), suite_part(audit)]):
        answers = map(text.printable, part.answers)
        notes = map(text.printable, part.notes)
        blocks.append("\n".join([*answers, text.aligned(part.table), *notes]))
    return "\n\n".join([*blocks, "\n".join(map(text.printable, general_notes(audit)))])


def both(audit: Figures) -> list[Figures]:
    """The audit, and that of the second agent if there is one."""
    return [audit, audit.against] if audit.against else [audit]


def general_notes(audit: Figures) -> Iterator[str]:
    figure = audit.lost or audit.error
    assert figure
    yield (
        "A point is 1% of a win, and intervals are 95%. Python and JSON count in wins: "
        f"{POINTS * figure.mean:.1f} points is {figure.mean:.3f} there."
    )
    for each in both(audit):
        if each.replies:
            yield tables.replies(each.agent, each.replies)
        if each.replies.get("replaced"):
            yield f"What those random moves lost is counted as lost by {each.agent}."


def _with_all(by_kind: Mapping[str, Error], whole: Error | None) -> dict[str, Error]:
    assert whole
    return {**by_kind, ALL: whole}


def _table(
    audit: Figures, columns: list[dict[str, Error]], decimals: int, compare: bool
) -> text.Rows:
    """A row for each kind, with a column for each agent."""
    head = ["kind", *(each.agent for each in both(audit))] if audit.against else ["kind", "points"]
    rows = [
        [kind, *(column[kind].in_points(decimals) for column in columns)] for kind in columns[0]
    ]
    if compare:
        head += ["difference", "settled"]
        verdict = "is worse" if audit.games else "errs more"  # the suite cannot say the former
        for row in rows:
            difference = audit.differences[row[0]]
            worse = f"{_worse(audit, difference)} {verdict}" if difference.settled else "no"
            row += [difference.in_points(), worse]
    return [head, *rows]


def _worse(audit: Figures, difference: Difference) -> str:
    assert audit.against
    return audit.agent if difference.mean > 0 else audit.against.agent


# The agent's own games


def games_part(audit: Figures) -> Part | None:
    if not audit.lost:
        return None
    answers = [
        f"{each.agent} loses {each.lost.in_points(1)} points in a game against {each.opponent}."
        for each in both(audit)
        if each.lost
    ]
    if audit.against:
        answers += _verdict(audit)
    columns = [_with_all(each.lost_by_kind, each.lost) for each in both(audit)]
    table = _table(audit, columns, decimals=1, compare=bool(audit.against))
    return Part(answers, table, list(_games_notes(audit)))


def _verdict(audit: Figures) -> list[str]:
    points = audit.differences[ALL]
    share = audit.share_difference
    assert audit.against
    if points.settled:
        sentences = [f"{_worse(audit, points)} is the worse, and that is settled."]
    elif share and share.settled and _wins_seldom(audit if share.mean > 0 else audit.against):
        sentences = [
            f"{_worse(audit, share)} is the worse: it loses more of what is at stake, and that is "
            "settled. The points do not show it, since the weaker has less left to lose."
        ]
    else:
        sentences = ["Which is the worse in all is not settled."]
    by_size = sorted(audit.differences.items(), key=lambda pair: -abs(pair[1].mean))
    for each in both(audit):
        kinds = [
            kind
            for kind, difference in by_size
            if kind != ALL and difference.settled and _worse(audit, difference) == each.agent
        ]
        if kinds:
            sentences.append(f"By kind, {each.agent} is the worse at: {', '.join(kinds)}.")
    return sentences


def _wins_seldom(audit: Figures) -> bool:
    assert audit.wins and audit.rules
    return wins_seldom(audit.wins.rate, audit.rules["players"])


def _games_notes(audit: Figures) -> Iterator[str]:
    rules = Rules.from_dict(audit.rules or {})
    for each in both(audit):
        assert each.wins
        yield f"{each.agent} won {each.wins} of {each.games:,} games."
        if each.lost_share:
            yield (
                f"Its moves, sets and swaps lost {each.lost_share} of their stakes, which are "
                "what random play would have lost there."
            )
        if each.forfeits:
            yield f"It forfeited {each.forfeits:,} of them, each at the cost of its whole chance."
        if _wins_seldom(each):
            yield (
                "It wins so seldom that it soon has little left to lose, so its points understate "
                "its faults. Compare it with others by its share of the stakes, or against a "
                "weaker opponent, such as greedy:epsilon=0.7."
            )
        if each.unjudged > UNJUDGED:
            yield f"{each.unjudged:.0%} of its decisions count as costing nothing. {DOUBT}"
    if audit.against:
        yield (
            "Both met the same dice. A difference is settled if its interval leaves out 0, and "
            "if one agent's having less at stake cannot explain it."
        )
    if rules != Rules(rules.players):
        yield f"The rules: {rules_in_words(rules)}."
    if training_command(rules):
        yield "The judge, expert, learned under the default rules, and is less sure under these."


# The suite


def suite_part(audit: Figures) -> Part | None:
    if not audit.error:
        return None
    answers = [
        f"{each.agent} has an error of {each.error} in a position of the suite."
        for each in both(audit)
    ]
    columns = [_with_all(each.by_kind, each.error) for each in both(audit)]
    table = _table(audit, columns, decimals=2, compare=bool(audit.against and not audit.games))
    return Part(answers, table, list(_suite_notes(audit)))


def _suite_notes(audit: Figures) -> Iterator[str]:
    remedy = "" if audit.games else " Its own games do: give --games."
    yield (
        f"These are {audit.positions:,} positions of {audit.suite}, from other agents' games. They "
        f"rate an agent cheaply, but do not say why it loses.{remedy}"
    )
    for each in both(audit):
        if each.error and each.error.mean > GREEDYS_ERROR.get(str(each.suite), 1):
            yield (
                f"The error of {each.agent} is above that of greedy, and so beyond the range in "
                "which it tracks Elo. Rate it with evaluate."
            )
        if each.illegal:
            yield f"In {each.illegal:,} positions {each.agent} played no legal option, and so lost."
