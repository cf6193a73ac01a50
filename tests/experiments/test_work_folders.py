"""What holds for every kind of long work, since all of them keep it in the same way."""

import errno
import itertools
import json
import re
import shutil
from contextlib import contextmanager, suppress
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
from otonakodomo_experiments.cli.lookup import stored_game
from otonakodomo_experiments.evaluation.ledger import Evaluation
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


@contextmanager
def stopping_after(number):
    """Ctrl-C comes just after the nth change to a file. Yields whether it has come."""
    count = itertools.count()
    came = []

    def watched(change):
        def then_stop(path, *arguments, **options):
            result = change(path, *arguments, **options)
            is_reading = change is real_open and "r" in (*arguments, options.get("mode", "r"))[0]
            if not is_reading and next(count) == number:
                came.append(path)
                if change is real_open:
                    result.close()
                raise KeyboardInterrupt
            return result

        return then_stop

    real_open = Path.open
    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(folder, "SAVE_EVERY", -1)
        for name in ("open", "replace", "unlink"):
            patch.setattr(Path, name, watched(getattr(Path, name)))
        yield came


@pytest.mark.parametrize("kind", ["match", "evaluate"])
@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_stop_at_any_moment_leaves_nothing_that_passes_for_the_users(kind, tmp_path):
    call = WORK[kind][0]
    expected = call(tmp_path / "whole")
    for number in itertools.count():
        out = tmp_path / str(number)
        with stopping_after(number) as came:
            call(out)
        if not came:
            break
        assert call(out) == expected, came
        assert (out / "games.csv").read_bytes() == (tmp_path / "whole/games.csv").read_bytes(), came
        assert not [*out.glob("*.kept-*"), *out.glob("earlier")], came
    assert number > 20


def test_a_folder_of_one_kind_is_refused_as_that_by_every_other(tmp_path):
    kinds = {"match": "a tournament", "evaluate": "an evaluation", "exploit": "an exploit"}
    kinds |= {"dataset": "a dataset", "audit": "an audit", "run": "a run"}
    for kind, named in kinds.items():
        out = tmp_path / kind
        WORK[kind][0](out)
        before = contents(out)
        for other in kinds.keys() - {kind}:
            with pytest.raises(FileExistsError, match=f"holds {named}, and not {kinds[other]}"):
                WORK[other][0](out)
        assert contents(out) == before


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


def test_a_model_that_is_replaced_while_a_response_learns_stays_the_one_measured(
    tmp_path, monkeypatch
):
    model = shutil.copy(SHIPPED / "td-2p.safetensors", tmp_path)
    learn = exploiting.best_response
    expected = exploit(model, train_games=2, games=8)

    def meanwhile(*arguments, **options):
        shutil.copy(DATA / "v0/td/model.safetensors", model)
        return learn(*arguments, **options)

    monkeypatch.setattr(exploiting, "best_response", meanwhile)
    assert exploit(model, train_games=2, games=8) == expected


class Counting:
    """Plays as greedy, and is cut off at a given call."""

    calls = 0
    most = None

    def fingerprint(self):
        return "greedy"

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


@pytest.mark.slow
def test_a_resumed_evaluation_plays_only_the_chunks_that_were_not_finished(cut_off, tmp_path):
    whole, resumed, calls, in_parts = cut_off(
        lambda out: evaluate(Counting(), games=96, time_limit=None, out=out),
        tmp_path / "a",
        tmp_path / "b",
    )
    assert whole == resumed and calls < in_parts < 1.5 * calls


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


class Faulty:
    """Plays as greedy, but fails in some positions."""

    def fingerprint(self):
        return "faulty"

    def act(self, game):
        if game.rounds == 2 and sum(game.pool) > 17:
            raise RuntimeError("too many pips")
        return GREEDY.act(game)


@pytest.mark.parametrize("stored_by", ["0.3", "today"])
def test_each_forfeit_that_a_card_names_is_that_game_of_its_folder(stored_by, tmp_path):
    options = {"games": 48, "time_limit": None, "out": tmp_path}
    evaluate("greedy", **options)  # whose games come first
    card = evaluate(Faulty(), **options)
    if stored_by == "0.3":  # which gave a game by the number of its dice
        stored = Evaluation.load(tmp_path / "evaluation.json")
        deals = [row.deal for row in stored.archive(tmp_path).rows()]
        for games in (games for chunks in stored.chunks.values() for games in chunks.values()):
            games.faults = [fault._replace(game=deals[fault.game]) for fault in games.faults]
        stored.numbered = False
        (tmp_path / "evaluation.json").write_text(stored.to_json())
        assert evaluate(Faulty(), **options).agents[0].faults == card.agents[0].faults
    assert card.agents[0].faults
    for fault in card.agents[0].faults:
        record, cause = stored_game(tmp_path, int(re.search(r"game (\d+)", fault)[1]))
        assert record.game.outcome.reason == "forfeit" and "too many pips" in cause


def test_replay_opens_an_audits_games_and_says_so_of_a_folder_that_has_none(tmp_path):
    audit("greedy", games=2, max_rounds=2, against="td", out=tmp_path / "games")
    assert sorted(stored_game(tmp_path / "games", 3)[0].players)[1] == "td"
    for kind in ("audit", "dataset"):
        WORK[kind][0](tmp_path / kind)
        with pytest.raises(ValueError, match=f"{kind}, with no games to replay"):
            stored_game(tmp_path / kind, 0)


class Claims:
    """Its fingerprint is wrong: it leaves out how the agent plays."""

    def __init__(self, spec):
        self.agent = make(spec, 0)

    def fingerprint(self):
        return "the same"

    def act(self, game):
        return self.agent.act(game)


@pytest.mark.parametrize("in_folder", [False, True])
def test_two_entrants_never_share_games_because_their_digests_agree(in_folder, tmp_path):
    agents = {"strong": Claims("td"), "weak": Claims("greedy:epsilon=0.5")}
    card = evaluate(agents, games=48, time_limit=None, out=tmp_path if in_folder else None)
    strong, weak = (agent.rungs[0].wins for agent in card.agents)
    assert strong > 30 > 18 > weak


def test_a_far_round_limit_gives_the_same_games_in_few_shards(tmp_path):
    near, far = (
        dataset(["greedy"], tmp_path / str(limit), games=60, max_rounds=limit)
        for limit in (100, 10**4)
    )
    assert near == far
    assert len(json.loads((tmp_path / "10000/dataset.json").read_text())["shards"]) == 3
