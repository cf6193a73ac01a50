"""A tournament's tables, as rows of text."""

from collections.abc import Iterator

from ..pages.text import Rows, printable
from ..runner.table import Fault
from ..statistics import Rate
from .standings import Standing, TableWins
from .summary import Summary


def standings(
    ratings: list[Standing],
    summary: Summary,
    seconds_a_step: dict[str, float],
    shared: tuple[int, int] | None,
) -> Rows:
    """`shared` is the games and the draws, where some agent has several seats in each game."""

    def columns(s: Standing) -> dict[str, str]:
        games, draws = shared or (s.games, s.draws)
        wins = f"{s.wins:,.2f}".rstrip("0").removesuffix(".")
        row = {"agent": s.agent, "games": f"{games:,}", "wins": wins, "draws": f"{draws:,}"}
        if any(other.forfeits for other in ratings):
            row["forfeits"] = f"{s.forfeits:,}"
        if shared:
            row |= {"games won": f"{s.wins / games:.1%}", "seats": f"{s.games:,}"}
        row["win rate a seat (95%)" if shared else "win rate (95%)"] = str(s.win_rate)
        if any(other.adjusted_win_rate for other in ratings):
            row["luck-adjusted (95%)"] = str(s.adjusted_win_rate)
        return row | {
            "Elo (95%)": summary.elo(s),
            "ms/step": f"{1000 * seconds_a_step[s.agent]:.3f}",
        }

    rows = list(map(columns, ratings))
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def progress(ratings: list[Standing]) -> Rows:
    """How far each agent got, which tells apart those that win nothing. Old results lack it."""
    rows = [
        [s.agent, *(f"{share:.1%}" for share in (s.distance_covered, s.qualified, s.took_cube))]
        for s in ratings
        if None not in (s.distance_covered, s.qualified, s.took_cube)
    ]
    return rows and [["progress", "distance covered", "qualified", "took the cube"], *rows]


WinsAfter = dict[str, dict[str, list[Rate | None]]]


def by_table(tables: list[TableWins]) -> Rows:
    rows = [
        [", ".join(table.agents), f"{table.games:,}", agent, str(rate)]
        for table in tables
        for agent, rate in table.win_rates.items()
    ]
    return [["table", "games", "agent", "win rate a seat (95%)"], *rows]


def _uneven_seats(wins_after: WinsAfter) -> Iterator[tuple[str, str, list[Rate | None]]]:
    """Where an agent's seat, counted from another's, matters: two intervals do not overlap."""
    for agent, others in wins_after.items():
        for other, rates in others.items():
            seen = list(filter(None, rates))
            if seen and max(rate.low for rate in seen) > min(rate.high for rate in seen):
                yield agent, other, rates


def by_relative_seat(wins_after: WinsAfter) -> Rows:
    rows = [
        [agent, other, *(str(rate or "") for rate in rates)]
        for agent, other, rates in _uneven_seats(wins_after)
    ]
    return rows and [
        ["agent", "after", "next seat", "2 seats on", "3 seats on"][: len(rows[0])],
        *rows,
    ]


def seats(seat_wins: list[Rate], draws: Rate) -> Rows:
    rows = [[f"player {seat}", str(wins)] for seat, wins in enumerate(seat_wins)]
    return [["seat", "wins (95%)"], *rows, ["nobody", str(draws)]]


def seating_effects(wins_after: WinsAfter) -> Iterator[str]:
    """The first few. The report has them all."""
    for agent, other, rates in list(_uneven_seats(wins_after))[:3]:
        shares = ", ".join(f"{rate.rate:.0%}" if rate else "-" for rate in rates)
        yield f"Seats matter: in those after {other}, from the next one on, {agent} wins {shares}."


def replies(agent: str, counts: dict[str, int]) -> str:
    said = "{replies:,} replies, {illegal:,} illegal, {retries:,} retries".format(**counts)
    tokens = "; {prompt_tokens:,} tokens in and {reply_tokens:,} out".format(**counts)
    return f"{agent} gave {said}{tokens * bool(counts['prompt_tokens'])}."


def fault(forfeit: Fault) -> str:
    agent, cause, position = map(printable, forfeit[1:])
    return f"{agent} forfeited game {forfeit.game}: {cause}\n  {position}"
