"""The report's list of each agent's losses and draws, with a sample of them to watch."""

import base64
import gzip
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

from otonakodomo_env import render

from ..reports import page
from ..web.replay import Origin, replay_page
from .archive import Archive
from .rows import Row

SAMPLE = {"lost": 4, "drew": 2, "forfeited": 2}  # of each agent's games, at most
FRAMES = 1200  # of the sample's long games, and as many of the others; each takes 2 ms to draw
LONG = 40  # rounds
LISTED, MOST_LISTED = 100, 50_000  # numbers in each list, and in all

Cause = tuple[str, str]  # a key of SAMPLE, and who won


class Losses:
    """One agent's: how many there were for each cause, and the first of them."""

    def __init__(self) -> None:
        self.games, self.counts = 0, Counter[Cause]()
        self.rows = defaultdict[Cause, list[Row]](list)

    def add(self, agent: str, row: Row, kept: int) -> None:
        self.games += 1
        if row.offender is not None:  # and then the others share the win
            cause = ("forfeited", "") if row.players[row.offender] == agent else None
        elif row.winner is None:
            cause = "drew", ""
        else:
            cause = None if row.players[row.winner] == agent else ("lost", row.players[row.winner])
        if cause:
            self.counts[cause] += 1
            self.rows[cause] += [row] * (self.counts[cause] <= kept)

    def sample(self) -> list[Row]:
        """The first of each kind, then the second; the losses are to each rival in turn."""
        kinds = (
            _in_turn(rows for cause, rows in self.rows.items() if cause[0] == kind)[:most]
            for kind, most in SAMPLE.items()
        )
        return _in_turn(kinds)

    def in_words(self) -> str:
        totals = Counter[str]()
        for (kind, _), count in self.counts.items():
            totals[kind] += count
        forfeited = f", forfeited {totals['forfeited']:,}" * bool(totals["forfeited"])
        return f"lost {totals['lost']:,}{forfeited} and drew {totals['drew']:,} of {self.games:,}"


def _in_turn(lists: Iterable[list[Row]]) -> list[Row]:
    return [row for rows in itertools.zip_longest(*lists) for row in rows if row]


def section(archive: Archive, names: Sequence[str]) -> str:
    """`names` are in the order to show them in."""
    kept = min(LISTED, MOST_LISTED // len(names) ** 2)
    agents = {name: Losses() for name in names}
    try:
        for row in archive.rows():
            for name in agents.keys() & set(row.players):
                agents[name].add(name, row, kept)
        replays = _replays(archive, _in_turn(agent.sample() for agent in agents.values()))
    except (ValueError, OSError) as error:
        return page.section("Losses and draws", "", page.paragraph(f"None can be shown: {error}"))
    labels = {name: page.name(name, names) for name in names}
    note = (
        f'<p class="note">{"Click a game to watch it. " * bool(replays)}To open any game, with its '
        "lucky rolls and mistakes marked: <kbd>otonakodomo replay FOLDER --game N</kbd></p>"
    )
    lists = "".join(_listed(name, agent, labels, replays) for name, agent in agents.items())
    return page.section("Losses and draws", "", note + lists + _viewer(replays))


def _replays(archive: Archive, sample: list[Row]) -> dict[int, str]:
    """What the replay page shows of each game that there is room for, compressed."""
    moves, replays, room = archive.moves({row.game for row in sample}), {}, [FRAMES, FRAMES]
    for row in sample:
        long = row.rounds > LONG
        if row.game in moves and row.game not in replays and 25 + 4 * row.rounds < room[long]:
            record = archive.record(row, moves[row.game])
            events = render.list_events(record.positions(), record.steps)
            if len(events) < room[long]:
                how = f"run: otonakodomo replay FOLDER --game {row.game}"
                game = Origin(f"Game {row.game}", archive.cause(row)).replay(record, events, how)
                data = gzip.compress(json.dumps(game).encode(), 6, mtime=0)
                replays[row.game] = base64.b64encode(data).decode()
                room[long] -= len(events)
    return replays


def _listed(name: str, agent: Losses, labels: dict[str, str], replays: dict[int, str]) -> str:
    buttons, lists, sample = [], [], agent.sample()
    for (kind, winner), count in agent.counts.most_common():
        rows = agent.rows[kind, winner]
        what = f"{kind} to {labels.get(winner, escape(winner))}" if winner else kind
        buttons += [
            f'<button data-game="{row.game}"><b>▶ Game {row.game}</b> {what} {_when(row)}</button>'
            for row in rows
            if row.game in replays and row in sample
        ]
        more = f" and {count - len(rows):,} more in games.csv" * (count > len(rows))
        numbers = ", ".join(str(row.game) for row in rows)
        lists.append(f'<dt>{what}: {count:,}</dt><dd class="note">{numbers}{more}</dd>')
    every = f"<details><summary>The games' numbers</summary><dl>{''.join(lists)}</dl></details>"
    return (
        f'<div class="setbacks"><h3>{labels[name]} {agent.in_words()} games</h3>'
        f"{''.join(buttons)}{every * bool(lists)}</div>"
    )


def _when(row: Row) -> str:
    """As its replay says it. A row counts the rounds that were completed."""
    if row.outcome in ("centre", "forfeit"):
        return f"in round {row.rounds + 1}"
    return f"after {row.rounds} round{'s' * (row.rounds != 1)}"


def _viewer(replays: dict[int, str]) -> str:
    """The replay page is kept once, and is given the game that is clicked."""
    if not replays:
        return ""
    data = json.dumps({"page": replay_page(None), "games": replays}).replace("<", "\\u003c")
    script = resources.files(__package__).joinpath("viewer.js").read_text("utf-8")
    return (
        '<dialog id="viewer" aria-label="A replay"><form method="dialog">'
        "<button>Back to the report</button></form></dialog>"
        f"<script>\nconst replays = {data};\n{script}</script>"
    )
