"""The report's list of each agent's losses and draws, with a sample of them to watch."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..pages.replay import Replay, packed
from ..storage.archive import Archive, replies_of
from ..storage.rows import Row

SAMPLE = {"lost": 4, "drew": 2, "forfeited": 2}  # of each agent's games, at most
FRAMES = 1200  # of the sample's long games, and as many of the others; each takes 2 ms to draw
LONG = 40  # rounds
LISTED = 100  # games' numbers in one list
MOST_LISTED = 50_000  # in all of them


class Cause(NamedTuple):
    kind: str  # a key of SAMPLE
    winner: str = ""


class Losses:
    """One agent's: how many there were for each cause, and the first `kept` of each."""

    def __init__(self, agent: str, kept: int) -> None:
        self._agent = agent
        self._kept = kept
        self.games = 0
        self.counts = Counter[Cause]()
        self.rows = defaultdict[Cause, list[Row]](list)

    def add(self, row: Row) -> None:
        self.games += 1
        if cause := self._cause(row):
            self.counts[cause] += 1
            if self.counts[cause] <= self._kept:
                self.rows[cause].append(row)

    def _cause(self, row: Row) -> Cause | None:
        if row.offender is not None:  # and then the others share the win
            return Cause("forfeited") if row.players[row.offender] == self._agent else None
        if row.winner is None:
            return Cause("drew")
        winner = row.players[row.winner]
        return None if winner == self._agent else Cause("lost", winner)

    def sample(self) -> list[Row]:
        """The first of each kind, then the second; the losses are to each rival in turn."""
        kinds = (
            _in_turn(rows for cause, rows in self.rows.items() if cause.kind == kind)[:most]
            for kind, most in SAMPLE.items()
        )
        return _in_turn(kinds)

    def in_words(self) -> str:
        totals = Counter[str]()
        for cause, count in self.counts.items():
            totals[cause.kind] += count
        forfeited = f", forfeited {totals['forfeited']:,}" if totals["forfeited"] else ""
        return f"lost {totals['lost']:,}{forfeited} and drew {totals['drew']:,} of {self.games:,}"


class Section(NamedTuple):
    """What the template losses.html shows."""

    agents: dict[str, Losses]
    replays: dict[int, str]  # by game, packed
    error: str = ""  # why there is nothing to show


def section(archive: Archive, names: Sequence[str]) -> Section:
    kept = min(LISTED, MOST_LISTED // len(names) ** 2)
    agents = {name: Losses(name, kept) for name in names}
    try:
        for row in archive.rows():
            for name in agents.keys() & set(row.players):
                agents[name].add(row)
        sample = _in_turn(losses.sample() for losses in agents.values())
        return Section(agents, _replays(archive, sample))
    except (ValueError, OSError) as error:
        return Section({}, {}, str(error))


def _in_turn(lists: Iterable[list[Row]]) -> list[Row]:
    return [row for rows in itertools.zip_longest(*lists) for row in rows if row]


def _replays(archive: Archive, sample: list[Row]) -> dict[int, str]:
    """Those games of the sample that there is room for. Long ones cannot crowd out the others."""
    moves = archive.moves({row.game for row in sample})
    replays = {}
    room = {"short": FRAMES, "long": FRAMES}
    for row in sample:
        length = "long" if row.rounds > LONG else "short"
        fewest_frames = 25 + 4 * row.rounds  # known without playing the game through
        if row.game not in moves or row.game in replays or fewest_frames >= room[length]:
            continue
        replay = _replay(archive, row, moves[row.game])
        if len(replay.events) < room[length]:
            replays[row.game] = packed(replay)
            room[length] -= len(replay.events)
    return replays


def _replay(archive: Archive, row: Row, moves: list[int]) -> Replay:
    return Replay(
        archive.record(row, moves),
        title=f"Game {row.game}",
        cause=archive.cause(row),
        replies=replies_of(archive.path, row.game),
        how_to_review=f"run: otonakodomo replay FOLDER --game {row.game}",
    )
