"""A tournament's tables, as rows of text."""

from ..reports.text import Rows, printable
from ..runner.table import Fault
from .standings import Standing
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


def fault(forfeit: Fault) -> str:
    agent, cause, position = map(printable, forfeit[1:])
    return f"{agent} forfeited game {forfeit.game}: {cause}\n  {position}"
