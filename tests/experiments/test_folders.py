"""Nothing of the user's is lost, nothing half done looks whole, and only the same work resumes."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import released
from helpers import DATA, interrupted
from otonakodomo_agents.identity import specs
from otonakodomo_agents.training.weights import load_weights
from otonakodomo_env._util.claims import locked
from otonakodomo_experiments import Results, dataset, datasets, exploit, match, studies, tournament
from otonakodomo_experiments import exploits as exploiting
from otonakodomo_experiments.statistics import Rate
from otonakodomo_experiments.studies.findings import Finding

V0 = DATA / "v0"
AGENTS = ["greedy", "random"]


def contents(path):
    return {p.relative_to(path): p.read_bytes() for p in path.rglob("*") if p.is_file()}


def edit_json(path, change):
    change(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))


def add_column(path):
    path.write_bytes(edited := path.read_bytes().replace(b"\r\n", b",my note\r\n"))
    return edited


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    match(AGENTS, games=16, out=(path := tmp_path_factory.mktemp("whole")))
    return path


@pytest.fixture
def half(tmp_path):
    with interrupted("progress.json", 5):
        match(AGENTS, games=16, out=tmp_path / "half")
    assert not (tmp_path / "half" / "results.json").exists()
    return tmp_path / "half"


def test_a_finished_match_is_left_as_the_user_has_it(whole, tmp_path):
    later = Path("report.html"), Path("moves.txt")
    assert contents(whole).keys() == {*contents(V0 / "tournament"), *later}
    for source, games in ((whole, 16), (V0 / "tournament", 8)):
        copy = shutil.copytree(source, tmp_path / str(games))
        add_column(copy / "games.csv")
        (copy / "report.html").write_text("mine")
        before = contents(copy)
        assert match(AGENTS, games=games, out=copy) == Results.load(source)
        assert contents(copy) == before


def test_an_edited_table_is_kept_and_the_match_goes_on(whole, half):
    edited = add_column(half / "games.csv")
    with pytest.warns(UserWarning, match="kept as games.kept-1.csv"):
        results = match(AGENTS, games=16, out=half)
    assert results == Results.load(whole)
    assert (half / "games.kept-1.csv").read_bytes() == edited
    assert (half / "games.csv").read_bytes() == (whole / "games.csv").read_bytes()


def test_a_table_held_open_does_not_end_the_match(whole, half, monkeypatch):
    def as_on_windows(path, mode="r", *rest, real=Path.open, **named):
        if path.name == "games.csv" and "r" not in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, mode, *rest, **named)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="open in another"):
        patch.setattr(Path, "open", as_on_windows)
        assert match(AGENTS, games=16, out=half) == Results.load(whole)
    match(AGENTS, games=16, out=half)
    assert contents(half).keys() == contents(whole).keys()
    assert (half / "games.csv").read_bytes() == (whole / "games.csv").read_bytes()


EDITS = {
    "chunks": lambda stored: stored["tally"].update(chunks=2),
    "counts": lambda stored: stored["tally"]["kinds"][0].__setitem__(1, 9),
    "lengths": lambda stored: stored["tally"]["lengths"].pop(),
    "size": lambda stored: stored["sizes"].update({"games.csv": 100}),
    "type": lambda stored: stored["tally"].update(steps="many"),
    "key": lambda stored: stored.pop("sizes"),
}


@pytest.mark.parametrize("change", EDITS.values(), ids=EDITS)
def test_edited_progress_is_refused_and_nothing_is_touched(change, half, tmp_path):
    old = shutil.copytree(V0 / "half_tournament", tmp_path / "released")
    for path, agents, games in ((half, AGENTS, 16), (old, ["greedy", "td", "random"], 8)):
        edit_json(path / "progress.json", change)
        before = contents(path)
        with pytest.raises(ValueError, match=r"progress\.json|other tables"):
            tournament(agents, games=games, out=path)
        assert contents(path) == before


def test_a_match_killed_in_its_first_moments_starts_again(whole, tmp_path):
    for name in (".otonakodomo.lock", ".0123456789abcdef.partial"):
        (tmp_path / name).write_text("{")
    assert match(AGENTS, games=16, out=tmp_path) == Results.load(whole)
    assert contents(tmp_path).keys() == contents(whole).keys()


def test_the_same_match_resumes_however_it_is_spelt(whole, half):
    agents = {"mine": "greedy:epsilon=0", "other": "random"}
    results = match(agents, games=15, time_limit=5, out=half)
    assert results["mine"].wins == Results.load(half)["greedy"].wins == 16
    assert "mine" in results and "greedy" not in results
    assert (half / "games.csv").read_bytes() == (whole / "games.csv").read_bytes()


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"limit": "nearest"}, "limit = draw and not nearest"),
        ({"duplicate": False}, "duplicate = True"),
        ({"records": True}, "records = False"),
        ({"agents": ["greedy:epsilon=0.5", "random"]}, "its greedy had other"),
        ({"agents": AGENTS[::-1]}, "its greedy had other"),
    ],
)
def test_another_match_is_refused(half, other, cause):
    with pytest.raises(ValueError, match=cause):
        match(**{"agents": AGENTS} | other, games=16, out=half)


def test_other_tables_are_refused_although_the_games_are_as_many(tmp_path, monkeypatch):
    monkeypatch.chdir(released.unpack("0.1", tmp_path))
    match(AGENTS, games=6, players=3, max_rounds=1, out="today")
    for out in ("today", "whole/three"):
        with pytest.raises(ValueError, match="other tables"):
            tournament(AGENTS, games=3, players=3, max_rounds=1, out=out)


def test_a_released_folder_knows_its_model_where_it_has_moved(tmp_path, monkeypatch):
    monkeypatch.chdir(released.unpack("0.1", tmp_path))
    options = {"games": 8, "max_rounds": 2, "out": "half/weights"}
    with pytest.raises(ValueError, match="its model had other"):
        match(["td", "greedy"], **options)
    assert match([Path("model").rename("moved"), "greedy"], **options).games == 8


def shards(path, but=()):
    files = sorted(path.glob("??????.npz"))
    return [
        {name: array.tobytes() for name, array in np.load(file).items() if name not in but}
        for file in files
    ]


@pytest.mark.parametrize("agent", ["random", "user_agents:First"])
def test_a_dataset_says_that_it_is_unfinished_and_resumes(agent, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "SHARD_ROUNDS", 6)
    options, cut = {"agents": ["greedy", agent], "games": 7, "max_rounds": 3}, tmp_path / "cut"
    steps = dataset(**options, out=tmp_path / "whole")
    with interrupted("*.npz", 2):
        dataset(**options, out=cut)
    about = json.loads((cut / "dataset.json").read_text())
    assert (about["complete"], about["games"], len(about["shards"])) == (False, 7, 2)
    with locked(cut), pytest.raises(OSError, match="in use"):
        dataset(**options, out=cut)
    for other in ({"seed": 1}, {"games": 8}, {"agents": ["greedy", "greedy"]}):
        with pytest.raises(FileExistsError, match="another dataset"):
            dataset(**options | other, out=cut)
    for _ in range(2):
        assert dataset(**options, out=cut) == steps and shards(cut) == shards(tmp_path / "whole")
        assert (cut / "dataset.json").read_text() == (tmp_path / "whole/dataset.json").read_text()
        (cut / "000001.npz").unlink()


def test_the_released_dataset_is_known_and_is_what_its_seed_still_gives(tmp_path):
    copy = shutil.copytree(V0 / "dataset", tmp_path / "copy")
    options = {"games": 2, "max_rounds": 2}
    assert dataset(AGENTS, copy, **options) == dataset(AGENTS, tmp_path / "new", **options) == 75
    assert contents(copy) == contents(V0 / "dataset")
    added = "next", "reward", "seat_terminated", "seat_truncated"
    assert shards(copy) == shards(tmp_path / "new", but=added)


def test_an_exploit_resumes_without_learning_again(tmp_path, monkeypatch):
    options = {"train_games": 2, "games": 8, "max_rounds": 2, "out": tmp_path}
    with interrupted("progress.json", 3):
        exploit("greedy", **options)
    monkeypatch.delattr(exploiting, "best_response")
    with pytest.raises(FileExistsError, match="its greedy had other"):
        exploit("blocker", **options)
    assert exploit("greedy", **options).games == 8


def test_a_study_resumes_and_keeps_what_it_would_replace(tmp_path, monkeypatch):
    done = []

    def job():
        done.append(1)
        return [Finding("a", "b", "c", Rate(0.5, 0.4, 0.6))]

    monkeypatch.setitem(studies.STUDIES, "seats", lambda scope: [job] * 3)
    with interrupted(".seats.json", 3):
        studies.study("seats", tmp_path, 1.0, 1, 0)
    (tmp_path / "seats.md").write_text("my notes")
    with pytest.warns(UserWarning, match="kept as"):
        studies.study("seats", tmp_path, 1.0, 1, 0)
    assert len(done) == 3 + 1 and (tmp_path / "seats.kept-1.md").read_text() == "my notes"


def test_other_weights_behind_a_name_are_refused(tmp_path, monkeypatch):
    options = {"games": 2, "max_rounds": 1, "out": tmp_path}
    match(["td", "greedy"], **options)
    monkeypatch.setattr(specs, "shipped_weights", lambda *_: load_weights(V0 / "td"))
    with pytest.raises(ValueError, match="its td had other code, weights"):
        match(["td", "greedy"], **options)
