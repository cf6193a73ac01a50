"""The report's list of each agent's losses and draws, with a sample of them to watch."""

import base64
import gzip
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from otonakodomo_env import render

from ..play.replay import Origin, replay_page
from ..storage.archive import Archive, replies_of
from ..storage.rows import Row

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


def section(archive: Archive, names: Sequence[str]) -> dict[str, Any]:
    """What the template losses.html shows."""
    kept = min(LISTED, MOST_LISTED // len(names) ** 2)
    agents = {name: Losses() for name in names}
    try:
        for row in archive.rows():
            for name in agents.keys() & set(row.players):
                agents[name].add(name, row, kept)
        replays = _replays(archive, _in_turn(agent.sample() for agent in agents.values()))
    except (ValueError, OSError) as error:
        return {"error": str(error)}
    return {"error": None, "agents": agents, "replays": replays, "page": replay_page(None)}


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
                said = replies_of(archive.path, row.game)
                origin = Origin(f"Game {row.game}", archive.cause(row), replies=said)
                game = origin.replay(record, events, how)
                data = gzip.compress(json.dumps(game).encode(), 6, mtime=0)
                replays[row.game] = base64.b64encode(data).decode()
                room[long] -= len(events)
    return replays
