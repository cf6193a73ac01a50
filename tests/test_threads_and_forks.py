"""Agents and environments in threads and forked children, and the process that they leave."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from otonakodomo_agents import make
from otonakodomo_env import BatchEnv, env
from otonakodomo_env.engine.threads import with_helpers

SPECS = ["greedy:epsilon=0.3", "blocker", "mcts:simulations=8", "td", "search:budget=300"]
SPECS += ["expert:budget=200", "ppo", "ppo-flat"]


def played(agent, seed):
    (aec := env(max_rounds=4)).reset(seed=seed)
    while not aec.game.is_over:
        aec.step(agent.act(aec.game))
    return aec.game.to_text()


def stepped(batch):
    batch.reset(0)
    for _ in range(40):
        batch.step(batch.random_actions())
    return int(batch.states().options().after.keys().sum())


@pytest.mark.parametrize("spec", SPECS)
def test_threads_may_share_an_agent(spec):
    agent, shared = make(spec, 0), make(spec, 0)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(played, [shared] * 12, range(12)))
    assert found == [played(agent, seed) for seed in range(12)]


def test_threads_may_share_a_batch():
    shared, alone = BatchEnv(600, seed=0), BatchEnv(600, seed=0)

    def play(batch, games):
        for _ in range(60):
            batch.step(batch.observe(games)["action_mask"].argmax(1), games)

    shared.reset(), alone.reset()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(play, [shared] * 2, [range(300), range(300, 600)]))
    play(alone, range(600))
    assert shared.states() == alone.states()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_child_forked_at_any_moment_gets_the_same_results():
    batch, agents, stop = BatchEnv(512), [make(spec, 0) for spec in SPECS], threading.Event()

    def results():
        return [stepped(batch), *(played(agent, 0) for agent in agents)]

    def keep_busy():
        while not stop.is_set():
            stepped(batch)

    expected, fork = results(), multiprocessing.get_context("fork")
    (busy := threading.Thread(target=keep_busy)).start()
    try:
        for _ in range(3):
            child = fork.Process(target=lambda: os._exit(results() != expected), daemon=True)
            child.start()
            child.join(300)
            assert child.exitcode == 0
    finally:
        stop.set()
        busy.join()


UNTOUCHED = """
import gc, multiprocessing, os, random, numpy as np, torch
torch.set_num_threads(3)
def settings():
    generators = random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
    method = multiprocessing.get_start_method(allow_none=True)
    return torch.get_num_threads(), method, gc.isenabled(), generators
before = settings()
from otonakodomo_agents import make, names
from otonakodomo_env import BatchEnv
batch = BatchEnv(1024)
batch.reset()
batch.step(batch.random_actions())
for name in names():
    make(name).act_batch(batch, [0])
assert settings() == before, settings()[:3]
"""


@pytest.mark.slow
def test_the_users_process_is_left_as_it_was():
    done = subprocess.run([sys.executable, "-c", UNTOUCHED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_error_in_a_helper_is_raised_to_the_caller():
    def work(thread):
        if thread:
            raise IndexError("out of bounds")
        return False

    with pytest.raises(IndexError, match="out of bounds"):
        with_helpers(work, 2)
