"""Results as tables of text, for the terminal and the report."""

from collections.abc import Sequence

from .results import Results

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


def standings(results: Results) -> Rows:
    head = ["agent", "games", "wins", "draws", "win rate (95%)", "Elo (95%)", "ms/step"]
    rows = [
        [
            s.agent,
            f"{s.games:,}",
            f"{s.wins:,.0f}",
            f"{s.draws:,}",
            str(s.win_rate),
            f"{s.elo:+.0f} ({s.low:+.0f} to {s.high:+.0f})",
            f"{1000 * results.seconds_a_step[s.agent]:.3f}",
        ]
        for s in results.ratings
    ]
    if any(s.forfeits for s in results.ratings):
        forfeits = (f"{s.forfeits:,}" for s in results.ratings)
        return [[*head, "forfeits"], *([*row, n] for row, n in zip(rows, forfeits, strict=True))]
    return [head, *rows]


def title(results: Results) -> str:
    return f"{results.games:,} games, seats rotated; {results.rules.to_text()} seed={results.seed}"


def remarks(results: Results) -> list[str]:
    lines = [f"Draws: {results.draws:,}, {results.draw_rate}."]
    if results.variance_removed is not None:
        lines.append(f"Duplicate play removed {results.variance_removed:.0%} of the variance.")
    if results.verdict:
        lines.append(f"Sequential test, the first agent against the second: {results.verdict}.")
    return lines


def to_text(results: Results) -> str:
    faults = [
        f"{printable(fault.agent)} forfeited game {fault.game}: {printable(fault.cause)}\n"
        f"  {fault.position}"
        for fault in results.faults[:3]
    ]
    return "\n".join([title(results), aligned(standings(results)), *remarks(results), *faults])
