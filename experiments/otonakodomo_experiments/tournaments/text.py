"""Results as tables of text, for the terminal and the report."""

from collections.abc import Sequence

from .standings import Fault, Standing

Rows = Sequence[Sequence[str]]


def printable(text: str) -> str:
    """Users' text, without characters that would steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def aligned(rows: Rows) -> str:
    """The first column to the left, and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )


def standings(ratings: list[Standing], seconds_a_step: dict[str, float]) -> Rows:
    head = ["agent", "games", "wins", "draws", "win rate (95%)", "Elo (95%)", "ms/step"]
    rows = [
        [
            s.agent,
            f"{s.games:,}",
            f"{s.wins:,.0f}",
            f"{s.draws:,}",
            str(s.win_rate),
            f"{s.elo:+.0f} ({s.low:+.0f} to {s.high:+.0f})",
            f"{1000 * seconds_a_step[s.agent]:.3f}",
        ]
        for s in ratings
    ]
    if any(s.forfeits for s in ratings):
        forfeits = (f"{s.forfeits:,}" for s in ratings)
        return [[*head, "forfeits"], *([*row, n] for row, n in zip(rows, forfeits, strict=True))]
    return [head, *rows]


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
