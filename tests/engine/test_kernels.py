"""Every kernel compiles, and every agent plays, on this Python. It needs no torch."""

import json
import random
import subprocess
import sys

import numpy as np
import pytest

from helpers import BOARDS, decisions, position, record_of, steps_of
from otonakodomo_agents import make, play_games
from otonakodomo_env import Game, Rules, States
from otonakodomo_env.engine import (
    MAX_OPTIONS,
    OPTION,
    SCRATCH,
    STATE,
    Kind,
    in_threads,
    kernel,
    list_options,
    list_steps,
    next_step,
    play_option,
    play_roll,
    play_step,
    read_planes,
    reward,
    write_planes,
)

COUNT_SIGNATURES = """
import gc, json, warnings
from otonakodomo_env.engine.jit.cache import DiskCache
from otonakodomo_experiments.cli import main
warnings.filterwarnings("error", ".*mixes signed")
assert main(["compile"]) == main(["bench", "engine", "--seconds", "0.001"]) == 0
from numba.core.dispatcher import Dispatcher
functions = [thing for thing in gc.get_objects() if issubclass(type(thing), Dispatcher)]
kernels = [function for function in functions if type(function._cache) is DiskCache]
print(json.dumps({f"{k.__module__}.{k.__name__}": len(k.signatures) for k in kernels}))
"""


@pytest.mark.slow
def test_the_compile_command_compiles_each_kernel_exactly_once():
    done = subprocess.run([sys.executable, "-c", COUNT_SIGNATURES], capture_output=True, text=True)
    assert done.returncode == 0 and "on every run" not in done.stderr, done.stderr
    counts = json.loads(done.stdout.splitlines()[-1])
    once_for_each_encoding = {"otonakodomo_env.engine.slots.step_rows": 2}
    assert len(counts) > 40
    assert {name: n for name, n in counts.items() if n != 1} == once_for_each_encoding


@pytest.mark.parametrize("players", [2, 3, 4])
def test_every_agent_without_torch_plays_whole_games(players):
    specs = [
        "random",
        "greedy:epsilon=0.2",
        "blocker",
        "mcts:simulations=5",
        "td",
        "search:budget=99",
    ]
    seating = (np.arange(6)[:, None] + np.arange(players)) % 6
    rules = Rules(players, max_rounds=12, limit="nearest")
    final = play_games([make(spec, 0) for spec in specs], seating, rules, 0).final
    assert set(final.reason) <= {"centre", "nearest"} and (final.winner >= 0).any()


@kernel
def _list(records, tables, scratch, options):
    return list_options(records[0], tables[0], scratch[0], options)


@kernel
def _step(records, tables, options, pose):
    return next_step(records[0], tables[0], options[0], pose)


@kernel
def _play(records, tables, options, pose, out):
    out[0] = records[0]
    play_option(out[0], tables[0], options[0], pose)


def test_compiled_options_are_a_games_options():
    scratch, options, kinds = np.zeros(1, SCRATCH), np.zeros(MAX_OPTIONS, OPTION), set()
    discarding = position(cube=0, phase="discard", pool=123, flags="extra")
    for game in [*decisions(seed=2)[::3], position(cube=0, phase="lead"), discarding]:
        if game.phase.startswith("swap"):
            continue
        states, tables, out = States.of([game]), game.rules.tables, np.zeros(1, STATE)
        wanted, found = {option.steps: option for option in game.options()}, set()
        for index in range(_list(states.records, tables, scratch, options)):
            option = options[index : index + 1]
            kinds.add(kind := Kind(option["kind"][0]).name.lower())
            for pose in [p for p in range(24) if option["poses"][0] >> p & 1 and kind != "swap"]:
                walked, steps = states, ()
                while steps not in wanted:
                    steps += (_step(walked.records, tables, option, pose),)
                    walked = walked.apply(steps[-1:])
                _play(states.records, tables, option, pose, out)
                assert wanted[steps].kind == kind
                assert States._of(game.rules, out.copy()) == walked or walked.is_over
                found.add(steps)
        assert found == {steps for steps, option in wanted.items() if option.kind != "swap"}
    assert kinds == {kind.name.lower() for kind in Kind}


@kernel
def _advance(records, tables, scratch, step, ids, rewards):
    """`step` is an id, or faces."""
    if len(step) == 1:
        play_step(records[0], tables[0], scratch[0], step[0])
    else:
        play_roll(records[0], tables[0], step)
    for seat in range(len(rewards)):
        rewards[seat] = reward(records[0], tables[0], seat)
    return list_steps(records[0], tables[0], scratch[0], ids)


@pytest.mark.parametrize("rules", [Rules(2), Rules(3, max_rounds=9, board=BOARDS["13x13"])])
def test_compiled_steps_are_a_games_steps(rules):
    game, records = Game(rules), States.start(1, rules).records.copy()
    scratch, ids = np.zeros(1, SCRATCH), np.zeros(rules.num_actions, np.int64)
    for step in steps_of(rules, seed=2):
        (game.roll if game.dice_to_roll else game.apply)(step)
        rewards = np.empty(rules.players)
        listed = _advance(records, rules.tables, scratch, np.atleast_1d(step), ids, rewards)
        assert ids[:listed].tolist() == game.legal_actions() and rewards.tolist() == game.rewards()
        assert States._of(rules, records.copy()) == States.of([game])


@kernel
def _reread(planes, tables, scratch, options, out, again):
    observer = read_planes(planes, tables[0], out[0])
    if observer >= 0:
        write_planes(out[0], tables[0], observer, again)
        list_options(out[0], tables[0], scratch[0], options)
    return observer


def reread(planes, rules):
    again, memory = np.zeros_like(planes), (np.zeros(1, SCRATCH), np.zeros(MAX_OPTIONS, OPTION))
    return _reread(planes, rules.tables, *memory, np.zeros(1, STATE), again), again


@pytest.mark.parametrize("rules", [Rules(2), Rules(3, "held"), Rules(4, board=BOARDS["7x7"])])
def test_planes_are_read_back_and_junk_is_refused(rules):
    rng, refused = random.Random(0), 0
    for game in record_of(rules, seed=2).positions():
        seat = rng.randrange(rules.players)
        planes = game.observe(seat)["observation"].reshape(24, -1)
        observer, again = reread(planes, rules)
        assert observer == (seat if rules.players == 3 else 0) and np.array_equal(again, planes)
        for _ in range(5):
            planes[rng.randrange(2, 24), rng.choice([0, rng.randrange(49)])] = rng.randint(-2, 17)
            refused += reread(planes, rules)[0] < 0
    assert refused > 100


@pytest.mark.parametrize("rows", [0, 1, 255, 256, 1001])
def test_threads_cover_each_row_once(rows):
    ranges = in_threads(range, rows, threads=2)
    assert [row for part in ranges for row in part] == list(range(rows))
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda first, last: 1 / (last - rows), rows, threads=2)
