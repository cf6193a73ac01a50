"""Any one game of a folder, as a record."""

from pathlib import Path

from otonakodomo_env import Record, Rules
from otonakodomo_env._util.checks import check_int
from otonakodomo_env._util.claims import (
    AUDIT,
    EVALUATION,
    EXPLOIT,
    TOURNAMENT,
    kinds_in,
    with_article,
)
from otonakodomo_env._util.folder import reading

from ..evaluation.ledger import Evaluation
from ..storage.archive import Archive
from ..storage.journal import whole_file
from ..tournaments.manifest import Progress


def folder_of_games(path: Path) -> Path:
    """An exploit keeps its games in a match's folder within its own."""
    return path / "match" if EXPLOIT in kinds_in(path) else path


def stored_game(path: Path, number: int) -> tuple[Record, str]:
    """A game, checked against its row, and the cause of its forfeit if it had one."""
    number = check_int("--game", number)
    archive = _archive(path)
    if not whole_file(path / "games.csv").exists():
        raise ValueError(f"{path} keeps no games: it has no games.csv")
    row = archive.row(number)
    if moves := archive.moves([number]):
        return archive.record(row, moves[number]), archive.cause(row)
    saved = path / "records" / f"{number:06}.txt"
    if saved.is_file() and archive.ends_as(row, record := Record.load(saved)):
        return record, archive.cause(row)
    raise ValueError(
        f"{path} has no moves for game {number}: moves.txt lacks them, and release 0.1 stored "
        "none without --records. To see such games, play the match again with another --out"
    )


def _archive(path: Path) -> Archive:
    """The folder is only read, so its work may be under way."""
    kinds = kinds_in(path)
    if EVALUATION in kinds:
        return Evaluation.load(path / EVALUATION.manifest).archive(path)
    if AUDIT in kinds:
        with reading(path / AUDIT.manifest) as fields:
            if fields.get("rules"):  # an audit of the suite alone has none
                rules = Rules.from_dict(fields["rules"])
                return Archive(path, rules, fields["seed"], fields.get("names", []))
    elif (path / TOURNAMENT.manifest).exists():
        plan = Progress.load(path / TOURNAMENT.manifest).plan
        return Archive(path, Rules.from_dict(plan.rules), plan.seed, plan.names, plan.boards)
    if kinds:
        raise ValueError(f"{path} holds {with_article(kinds[0])}, with no games to replay")
    raise FileNotFoundError(
        f"{path} is not the folder of a match, a tournament, a score card or an audit"
    )
