"""What holds for every kind of long work, since all of them keep it in the same way."""

import errno
import itertools
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from helpers import DATA
from otonakodomo_agents import Settings, make, resume, train
from otonakodomo_agents.training.weights import SHIPPED, load_weights
from otonakodomo_env._util import folder
from otonakodomo_env._util.claims import locked
from otonakodomo_experiments import audit, dataset, evaluate, exploit, match
from otonakodomo_experiments import exploits as exploiting
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.studies import study


def run(out, agent="greedy"):
    settings = Settings(
        algo="td", games=6, width=2, intervals=2, eval_games=2, max_rounds=2, threads=1
    )
    if Path(out, "settings.toml").exists():
        return load_weights(resume(out, progress=False)).notes["games"]
    return load_weights(train(settings, out, progress=False)).notes["games"]


#: By kind: the call, its manifest, and a result that it must write.
WORK = {
    "match": (
        lambda out, agent="greedy": match([agent, "random"], games=4, max_rounds=2, out=out),
        "progress.json",
        "results.json",
    ),
    "evaluate": (
        lambda out, agent="greedy": evaluate(agent, games=96, out=out),
        "evaluation.json",
        "card.json",
    ),
    "exploit": (
        lambda out, agent="greedy": exploit(agent, train_games=2, games=2, max_rounds=2, out=out),
        "exploit.json",
        "match/results.json",
    ),
    "dataset": (
        lambda out, agent="greedy": dataset([agent], out, games=3, max_rounds=6000),
        "dataset.json",
        "000001.npz",
    ),
    "audit": (
        lambda out, agent="greedy": audit(agent, positions=3, out=out),
        "progress.json",
        "audit.json",
    ),
    "run": (run, "settings.toml", "model.safetensors"),
}
every = pytest.mark.parametrize("kind", list(WORK))
# Studies share a folder, and one leaves no manifest once it is done.
WORK["study"] = lambda out: study("blocking", out, 0.001, 1, 0, "greedy"), None, "blocking.md"


def contents(path):
    return {p.relative_to(path): p.read_bytes() for p in path.rglob("*") if p.is_file()}


@contextmanager
def failing(number, error):
    """From the nth on, no file can be put in its place. Yields the list of those that failed."""
    count, replace, failed = itertools.count(), Path.replace, []

    def replacing(path, target):
        if next(count) >= number:
            failed.append(target)
            raise error
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder, "SAVE_EVERY", -1)
        patch.setattr("otonakodomo_env._util.files.PAUSES", ())
        patch.setattr(Path, "replace", replacing)
        yield failed


TROUBLES = {
    "kill": KeyboardInterrupt(),
    "full disk": OSError(errno.ENOSPC, "No space left on device"),
    "read-only": PermissionError(errno.EACCES, "Permission denied"),
}


@pytest.mark.parametrize("kind", WORK)
@pytest.mark.parametrize(
    "trouble", [pytest.param(t, marks=[] if t == "kill" else pytest.mark.slow) for t in TROUBLES]
)
@pytest.mark.filterwarnings("ignore:.*read-only or open")
def test_trouble_at_any_write_stops_the_work_and_the_same_call_ends_it(kind, trouble, tmp_path):
    call, _, result = WORK[kind]
    expected = call(tmp_path / "whole")
    for number in itertools.count():
        out, stopped = tmp_path / str(number), False
        with failing(number, TROUBLES[trouble]) as failed:
            try:
                call(out)
            except (KeyboardInterrupt, OSError):
                stopped = True
        if not failed:
            break
        assert stopped or {path.name for path in failed} <= {"metrics.csv", "curve.png"}
        assert call(out) == expected and (out / result).is_file()
    assert number >= 3


@every
def test_a_foreign_or_busy_folder_is_left_alone(kind, tmp_path):
    call = WORK[kind][0]
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="not an empty folder"):
        call(tmp_path)
    assert list(contents(tmp_path)) == [Path("notes.txt")]
    call(tmp_path / "out")
    with locked(tmp_path / "out"), pytest.raises(OSError, match="in use"):
        call(tmp_path / "out")


@pytest.mark.parametrize("text", ['{"format": 1, "wo', '{"format": 1}', "my notes"])
def test_a_study_sets_aside_what_is_not_its_own(text, tmp_path):
    (tmp_path / ".blocking.json").write_text(text)
    with pytest.warns(UserWarning, match="kept as"):
        WORK["study"][0](tmp_path)
    assert (tmp_path / ".blocking.kept-1.json").read_text() == text
    with locked(tmp_path, ".blocking.json.lock"), pytest.raises(OSError, match="in use"):
        WORK["study"][0](tmp_path)


@every
@pytest.mark.parametrize("harm", ["cut", "edited", "foreign"])
def test_a_harmed_manifest_is_refused_by_name_and_nothing_is_touched(kind, harm, tmp_path):
    call, manifest, _ = WORK[kind]
    call(tmp_path)
    text = (tmp_path / manifest).read_text()
    edited = text.replace("0", "7", 1) if kind != "run" else text.replace("seed = 0", "seed = 7")
    harmed = {"cut": text[:40], "edited": edited, "foreign": '{"format": 1}'}[harm]
    (tmp_path / manifest).write_text(harmed)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=manifest):
        call(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("kind", ["match", "evaluate", "exploit", "dataset", "audit"])
def test_no_work_of_a_model_counts_for_the_one_that_replaced_it(kind, tmp_path):
    call, model = WORK[kind][0], str(tmp_path / "m.safetensors")
    shutil.copy(DATA / "v0/td/model.safetensors", model)
    call(tmp_path / "out", model)
    shutil.copy(SHIPPED / "td-2p.safetensors", model)
    if kind == "evaluate":  # its folder holds any number of agents
        assert call(tmp_path / "out", model) == call(tmp_path / "fresh", model)
    else:
        with pytest.raises(ValueError, match="had other code, weights"):
            call(tmp_path / "out", model)


def test_a_model_that_is_replaced_while_a_response_learns_is_refused(tmp_path, monkeypatch):
    model, learn = shutil.copy(SHIPPED / "td-2p.safetensors", tmp_path), exploiting.best_response

    def meanwhile(*arguments, **options):
        shutil.copy(DATA / "v0/td/model.safetensors", model)
        return learn(*arguments, **options)

    monkeypatch.setattr(exploiting, "best_response", meanwhile)
    with pytest.raises(ValueError, match="changed while it was in use"):
        WORK["exploit"][0](tmp_path / "out", model)


class Counting:
    """Plays as greedy, and is cut off at a given call."""

    calls, most = 0, None

    def act(self, game):
        if Counting.calls == Counting.most:
            raise KeyboardInterrupt
        Counting.calls += 1
        return GREEDY.act(game)


GREEDY = make("greedy", 0)


@pytest.fixture
def cut_off(monkeypatch):
    """Do some work whole, and then in two parts. Gives both results and both counts of calls."""

    def both(work, whole, cut):
        monkeypatch.setattr(Counting, "calls", 0)
        first, calls = work(whole), Counting.calls
        monkeypatch.setattr(Counting, "most", calls + calls * 5 // 6)
        with pytest.raises(KeyboardInterrupt):
            work(cut)
        monkeypatch.setattr(Counting, "most", None)
        return first, work(cut), calls, Counting.calls - calls

    return both


@pytest.mark.parametrize("measure", [evaluate, audit])
def test_no_call_of_a_costly_agent_is_made_twice(measure, cut_off, tmp_path):
    size = {"games": 48} if measure is evaluate else {"positions": 30}
    whole, resumed, calls, in_parts = cut_off(
        lambda out: measure(Counting(), **size, time_limit=None, out=out),
        tmp_path / "a",
        tmp_path / "b",
    )
    assert whole == resumed and in_parts == calls > 30


def test_a_response_goes_on_learning_from_where_it_was_cut_off(cut_off, tmp_path, monkeypatch):
    monkeypatch.setattr("otonakodomo_agents.td.response.SAVE_EVERY", -1)
    monkeypatch.setattr("otonakodomo_agents.td.response.GAMES_AT_ONCE", 2)
    options = {"train_games": 40, "games": 2, "max_rounds": 2}
    _, _, calls, in_parts = cut_off(
        lambda out: exploit(Counting(), **options, out=out), tmp_path / "a", tmp_path / "b"
    )
    assert in_parts < 1.06 * calls and not (tmp_path / "b/checkpoint.safetensors").exists()
    first, second = (load_weights(tmp_path / out).tensors["rows"] for out in "ab")
    assert np.array_equal(first, second)


def test_a_card_that_cannot_be_written_is_an_error(tmp_path, capsys):
    command = ["evaluate", "greedy", "--games", "48", "--out", str(tmp_path)]
    assert main(command) == 0
    (tmp_path / "card.md").unlink()
    (tmp_path / "card.md").mkdir()
    capsys.readouterr()
    assert main(command) == 2
    said = capsys.readouterr()
    assert "card.md" in said.err and "The score card is in" not in said.out


def test_evaluate_starts_at_any_rung_and_keeps_games_that_replay(tmp_path):
    card = evaluate("random", first_rung="random", games=48, out=tmp_path)
    assert [rung.rung for rung in card.agents[0].rungs] == ["random"]
    evaluate("td", games=48, out=tmp_path)
    rows = (tmp_path / "games.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["game", *map(str, range(96))]
    assert main(["replay", str(tmp_path), "--game", "50", "--no-review"]) == 0
    assert "td against greedy" in (tmp_path / "game-50.html").read_text()
    with pytest.raises(ValueError, match="first_rung"):
        evaluate("random", first_rung="gredy")


def test_a_far_round_limit_gives_the_same_games_in_few_shards(tmp_path):
    near, far = (
        dataset(["greedy"], tmp_path / str(limit), games=60, max_rounds=limit)
        for limit in (100, 10**4)
    )
    assert near == far
    assert len(json.loads((tmp_path / "10000/dataset.json").read_text())["shards"]) == 3
