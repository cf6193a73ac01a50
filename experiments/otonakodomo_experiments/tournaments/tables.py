"""A tournament's tables, as rows of text."""

from collections.abc import Iterator

from otonakodomo_env import Rules

from ..pages.text import Rows, printable
from ..runner.table import Fault
from ..statistics import Rate
from .standings import Standing, TableWins
from .summary import Summary

WinsAfter = dict[str, dict[str, list[Rate | None]]]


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


def progress(ratings: list[Standing], rules: Rules) -> Rows:
    """How far each agent got, which tells apart those that win nothing. Old results lack it."""
    columns = {"distance covered": "distance_covered"}
    if "entry" not in rules.without:
        columns["qualified"] = "qualified"
    if "cube" not in rules.without:
        columns["took the cube"] = "took_cube"
    rows = []
    for standing in ratings:
        shares = [getattr(standing, field) for field in columns.values()]
        if None not in shares:
            rows.append([standing.agent, *(f"{share:.1%}" for share in shares)])
    return [["progress", *columns], *rows] if rows else []


def by_table(tables: list[TableWins]) -> Rows:
    """A row for each agent at each table. Its first two cells are names, and the rest figures."""
    rows = []
    for table in tables:
        for agent, rate in table.win_rates.items():
            others = list(table.agents)
            others.remove(agent)
            rows.append([agent, ", ".join(others), f"{table.games:,}", str(rate)])
    return [["agent", "at a table with", "games", "win rate a seat (95%)"], *rows]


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
    if not rows:
        return []
    heading = ["agent", "after", "next seat", "2 seats on", "3 seats on"]
    return [heading[: len(rows[0])], *rows]


def seats(seat_wins: list[Rate], draws: Rate) -> Rows:
    rows = [[f"player {seat}", str(wins)] for seat, wins in enumerate(seat_wins)]
    return [["seat", "wins (95%)"], *rows, ["nobody", str(draws)]]


def seating_effects(wins_after: WinsAfter) -> Iterator[str]:
    """The first few. The report has them all."""
    for agent, other, rates in list(_uneven_seats(wins_after))[:3]:
        shares = ", ".join(f"{rate.rate:.0%}" if rate else "-" for rate in rates)
        yield f"Seats matter: in those after {other}, from the next one on, {agent} wins {shares}."


def replies(agent: str, counts: dict[str, int]) -> str:
    """A reply that was cut off is not among the illegal. Older results lack some counts."""
    parts = [f"{counts['replies']:,} replies", f"{counts['illegal']:,} illegal"]
    if cut_off := counts.get("cut_off"):
        parts.append(f"{cut_off:,} cut off")
    parts.append(f"{counts['retries']:,} retries")
    if replaced := counts.get("replaced"):
        parts.append(f"{replaced:,} moves replaced at random")
    said = f"{agent} gave {', '.join(parts)}"
    if counts["prompt_tokens"]:
        said += f"; {counts['prompt_tokens']:,} tokens in and {counts['reply_tokens']:,} out"
    return f"{said}."


def fault(forfeit: Fault) -> str:
    told = f"{forfeit.agent} forfeited game {forfeit.game}: {forfeit.cause}"
    return f"{printable(told)}\n  {printable(forfeit.position)}"
