"""The measurements. Each part returns figures by name; a name ends with its unit."""

import csv
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import closing
from functools import partial
from typing import Any

import numba
import numpy as np

import otonakodomo_agents
from otonakodomo_env import BatchEnv, env
from otonakodomo_env.engine.slots import play_out

from ..remote import Remote
from ..tournaments.run import match
from . import peers
from .timing import Work, aec_work, rates

Figures = dict[str, float]
GAMES = 1024
CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
FIRST_STEP = """
import otonakodomo_env
env = otonakodomo_env.env()
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
"""


def _actions_a_step() -> float:
    batch = BatchEnv(256, seed=0, threads=1)
    batch.reset()
    return float(np.mean([batch.step(batch.random_actions()).action_ended for _ in range(2000)]))


def _beside_peers(name: str, found: Figures, peer_names: Any) -> Figures:
    figures = {f"{key}, steps/s": value for key, value in found.items()}
    figures[f"{name}, actions/s"] = found[name] * _actions_a_step()
    return figures | {
        f"{name} against {peer}, times": found[name] / found[peer] for peer in peer_names
    }


def single(seconds: float) -> Figures:
    others = peers.installed(
        {
            "PettingZoo connect_four": peers.pettingzoo_connect_four,
            "OpenSpiel chinese_checkers": partial(peers.openspiel, "chinese_checkers"),
        }
    )
    return _beside_peers("env()", rates(seconds, {"env()": aec_work(env())} | others), others)


def _batch_work(games: int, reuse: bool = False, **options: Any) -> Work:
    batch = BatchEnv(games, seed=0, **options)
    latest = [batch.reset()]

    def work() -> int:
        latest[0] = batch.step(batch.random_actions(), out=latest[0] if reuse else None)
        return games

    for _ in range(100):  # past the set-up, whose steps are cheaper
        work()
    return work


def batch(seconds: float) -> Figures:
    names = ("connect_four", "backgammon")
    others = peers.installed({f"pgx {name}": partial(peers.pgx, name, GAMES) for name in names})
    ours, alone, large = "BatchEnv", "BatchEnv on 1 thread", "BatchEnv of 10,240 games"
    works = {
        ours: _batch_work(GAMES),
        alone: _batch_work(GAMES, threads=1),
        large: _batch_work(10 * GAMES),
        "BatchEnv with out=": _batch_work(GAMES, reuse=True),
        "BatchEnv without planes": _batch_work(GAMES, observations=False),
    }
    found = rates(seconds, works | others)
    return _beside_peers(ours, found, others) | {
        f"{CORES} threads against 1, times": found[ours] / found[alone],
        "10,240 games against 1,024, times": found[large] / found[ours],
        **{f"memory at {n:,} games, bytes a game": _bytes_held(n) / n for n in (10_240, 102_400)},
    }


def _bytes_held(games: int) -> int:
    tracemalloc.start()
    held = BatchEnv(games)
    held.reset()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size


def engine(seconds: float) -> Figures:
    """On one core. The planes of 102,400 games are far larger than any cache."""
    few, many = BatchEnv(16, seed=0), BatchEnv(102_400, seed=0)
    step = many.reset()

    def playouts() -> int:
        few.reset()
        return play_out(few._slots.states, few._slots.tables, few._slots._scratch, few._seed)

    def observations() -> int:
        many._slots.observe(many._slots.all, step.player, step.observation, step.action_mask)
        return step.observation.nbytes + step.action_mask.nbytes

    def plain_fill() -> int:
        step.observation.fill(1)
        return step.observation.nbytes

    found = rates(seconds, {"playouts": playouts, "planes": observations, "fill": plain_fill})
    return {
        "random playouts on 1 core, steps/s": found["playouts"],
        "writing observations to memory, GB/s": found["planes"] / 1e9,
        "filling the same memory with NumPy, GB/s": found["fill"] / 1e9,
    }


def start(seconds: float) -> Figures:
    with tempfile.TemporaryDirectory() as cache:
        taken = []
        for _ in range(4):
            began, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", FIRST_STEP], env=variables, check=True)
            taken.append(time.perf_counter() - began)
    return {
        "import to first step with no compile cache, s": taken[0],
        "import to first step with a warm cache, s": float(np.median(taken[1:])),
    }


def _greedy_games(games: int) -> tuple[float, float]:
    import resource

    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        match(["greedy", "greedy"], games=games, workers=CORES, out=folder)
        taken = time.perf_counter() - began
    peak = max(resource.getrusage(who).ru_maxrss for who in (0, resource.RUSAGE_CHILDREN))
    return games / taken, peak / (2**20 if sys.platform == "darwin" else 2**10)


def tournament(seconds: float) -> Figures:
    """100,000 and 1,000,000 games at the default `seconds`."""
    match(["greedy", "greedy"], games=2)  # compiles
    figures = {}
    for games in (round(50_000 * seconds), round(500_000 * seconds)):
        with closing(Remote()) as remote:
            speed, peak = remote.call(_greedy_games, games)
        figures[f"{games:,} greedy games on {CORES} workers, games/s"] = speed
        figures[f"{games:,} greedy games, largest process's peak MiB"] = peak
    return figures


def _ppo(seconds: float, where: str, **options: Any) -> Figures:
    """The first interval, which compiles, is left out."""
    steps = round(seconds * 600 * options.get("num_envs", 512))
    settings = otonakodomo_agents.Settings(steps=steps, intervals=3, eval_games=2, **options)
    with tempfile.TemporaryDirectory() as folder:
        model = otonakodomo_agents.train(settings, folder, progress=False)
        with model.with_name("metrics.csv").open() as file:
            first, *_, last = csv.DictReader(file)
    steps, taken = (float(last[key]) - float(first[key]) for key in ("steps", "seconds"))
    return {
        f"PPO training on the {where}, steps/s": steps / taken,
        f"the environment's share of PPO training on the {where}, %": 100
        * float(last["environment_share"]),
    }


def training(seconds: float) -> Figures:
    return _ppo(max(seconds, 0.5), "CPU", device="cpu")


def cuda(seconds: float) -> Figures:
    import torch

    work = _batch_work(2**18, reuse=True, device="cuda")

    def finished() -> int:
        steps = work()
        torch.cuda.synchronize()
        return steps

    found = rates(seconds, {f"BatchEnv on {torch.cuda.get_device_name()}, steps/s": finished})
    return found | _ppo(max(seconds, 0.5), "GPU", device="cuda", num_envs=16384, batch_size=32768)
