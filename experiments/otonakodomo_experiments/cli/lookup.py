"""Any one game of a folder, as a record."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from otonakodomo_env import Record
from otonakodomo_env._util.checks import check_int

from ..evaluation.ledger import stored_protocol
from ..legacy.replaying import played_again
from ..storage.archive import Archive
from ..tournaments.folder import stored_work


def stored_game(
    path: Path, number: int, agents: Sequence[str] | None, trust_pickle: bool
) -> tuple[Record, str]:
    """A game, checked against its row, and the cause of its forfeit if it had one.

    A game whose moves were not kept is played again, by `agents` if they are given.
    """
    number, work = check_int("--game", number), None
    if protocol := stored_protocol(path):
        archive = Archive(path, protocol.rules, protocol.seed, [])
    else:
        work = stored_work(path)
        archive = Archive(
            path, work.rules, work.seed, [name for name, _ in work.agents], work.boards
        )
    row = next((row for row in archive.rows() if row.game == number), None)
    if row is None:
        last = max((row.game for row in archive.rows()), default=None)
        held = "it has none yet" if last is None else f"they go from 0 to {last}"
        raise ValueError(f"{path / 'games.csv'} has no game {number}; {held}")
    if moves := archive.moves([number]):
        return archive.record(row, moves[number]), archive.cause(row)
    with suppress(FileNotFoundError):
        if archive.ends_as(row, record := Record.load(path / "records" / f"{number:06}.txt")):
            return record, archive.cause(row)
    try:
        if not work:
            raise ValueError("only a match or a tournament says who played")
        return played_again(archive, work, row, agents, trust_pickle), archive.cause(row)
    except (ValueError, OSError) as error:
        raise ValueError(
            f"{path} has no moves for game {number}, and it cannot be played again: {error}"
        ) from None
