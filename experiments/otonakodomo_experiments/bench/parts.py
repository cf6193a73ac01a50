"""The measurements. Each part returns figures by name; a name ends with its unit."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numba
import numpy as np

import otonakodomo_agents
from otonakodomo_env import BatchEnv, Rules, States, env
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import MAX_OPTIONS, OPTION, SCRATCH, STATE

from ..runner.remote import Remote
from ..tournaments.tournament import match
from . import peers
from .kernels import play_out, write_all_planes
from .timing import Work, aec_work, rates
from .training import env_share, maskable_speed, own_speed

Figures = dict[str, float]
GAMES = 1024
PGX_GAMES = "connect_four", "backgammon"
ENVPOOL_GAMES = "ConnectFour-v1", "Backgammon-v1"
SCANNED = 32  # steps
SIMULATIONS = 32
CONSIDERED = 16  # mctx's default
CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
FIRST_STEP = """
import time
began = time.perf_counter()
import otonakodomo_env
env = otonakodomo_env.env()
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
stepped = time.perf_counter()
import otonakodomo_agents
otonakodomo_agents.make("search").act(env.game)
print([stepped - began, time.perf_counter() - stepped])
"""


def _actions_a_step() -> float:
    batch = BatchEnv(256, seed=0, threads=1)
    batch.reset()
    return float(np.mean([batch.step(batch.random_actions()).action_ended for _ in range(2000)]))


def _beside_peers(ours: list[str], found: Figures, peer_names: Collection[str]) -> Figures:
    """All rates, and then ours in actions, and against each peer's."""
    figures = {f"{key}, steps/s": value for key, value in found.items()}
    actions_a_step = _actions_a_step()
    for name in ours:
        figures[f"{name}, actions/s"] = found[name] * actions_a_step
        for peer in peer_names:
            figures[f"{name} against {peer}, times"] = found[name] / found[peer]
    return figures


def single(seconds: float) -> Figures:
    others = peers.installed(
        {
            "PettingZoo connect_four": peers.pettingzoo_connect_four,
            "OpenSpiel chinese_checkers": partial(peers.openspiel, "chinese_checkers"),
        }
    )
    flat = "env() with the flat encoding"
    works = {"env()": aec_work(env()), flat: aec_work(env(encoding="flat", reward="progress"))}
    found = rates(seconds, works | others)
    return _beside_peers(["env()", flat], found, others)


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
    others = peers.installed(
        {f"pgx {name}": partial(peers.pgx, name, GAMES) for name in PGX_GAMES}
        | {f"EnvPool {name}": partial(peers.envpool, name, GAMES, CORES) for name in ENVPOOL_GAMES}
    )
    ours = "BatchEnv"
    alone = "BatchEnv on 1 thread"
    large = "BatchEnv of 10,240 games"
    flat = "BatchEnv with the flat encoding"
    works = {
        ours: _batch_work(GAMES),
        alone: _batch_work(GAMES, threads=1),
        large: _batch_work(10 * GAMES),
        "BatchEnv with out=": _batch_work(GAMES, reuse=True),
        "BatchEnv without planes": _batch_work(GAMES, observations=False),
        flat: _batch_work(GAMES, encoding="flat", reward="progress"),
        f"{flat} on 1 thread": _batch_work(GAMES, encoding="flat", reward="progress", threads=1),
    }
    found = rates(seconds, works | others | {"filling": _filling()})
    filling = found.pop("filling")
    return _beside_peers([ours, flat], found, others) | {
        f"{CORES} threads against 1, times": found[ours] / found[alone],
        "the flat encoding against the planes, times": found[flat] / found[ours],
        "1 thread against only filling its output, times": found[alone] / filling,
        "10,240 games against 1,024, times": found[large] / found[ours],
        **{f"memory at {n:,} games, bytes a game": _bytes_held(n) / n for n in (10_240, 102_400)},
    }


def _filling() -> Work:
    """The machine's limit: it only writes a number to every byte of a step's arrays."""
    step = BatchEnv(GAMES).reset()

    def work() -> int:
        for array in step:
            array.fill(1)
        return GAMES

    return work


def jax(seconds: float) -> Figures:
    """Under pgx's `auto_reset`, in one jitted `scan`. All choose their ids in the same way."""
    from otonakodomo_env.jax import make

    others = {f"pgx {name}": require("pgx", "jax").make(name) for name in PGX_GAMES}  # type: ignore[attr-defined]
    envs = {"JAX": make(), "JAX with the flat encoding": make(encoding="flat")} | others
    works = {name: peers.pgx_work(env, GAMES, SCANNED, hashed=True) for name, env in envs.items()}
    found = rates(
        seconds, works | {"JAX with act_randomly": peers.pgx_work(make(), GAMES, SCANNED)}
    )
    return {f"{name} in a scan, steps/s": rate for name, rate in found.items()} | {
        f"JAX against {peer}, times": found["JAX"] / found[peer] for peer in others
    }


def _bytes_held(games: int) -> int:
    tracemalloc.start()
    held = BatchEnv(games)
    held.reset()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size


def _midgame(games: int) -> States:
    """Positions at the start of an action, from all through games between greedy agents."""
    seen = []
    agent = otonakodomo_agents.make("greedy", 0)

    def keep(positions: States, *_: Any) -> None:
        seen.append(positions[positions.phase == "act"])

    otonakodomo_agents.play_games([agent], np.zeros((games // 16, 2), int), Rules(), 0, watch=keep)
    found = States.concatenate(seen)
    return found[np.random.default_rng(0).choice(len(found), games, replace=False)]


def states(seconds: float) -> Figures:
    """`apply` and `step` play the same ids in the same positions, which random play has reached."""
    batch = BatchEnv(GAMES, seed=0)
    positions = _midgame(GAMES)
    batch.reset()
    for _ in range(100):
        batch.step(batch.random_actions())
    pairs = []
    for _ in range(16):
        pairs.append((batch.states(), batch.random_actions()))
        batch.step(pairs[-1][1])
    steps = itertools.cycle(pairs)
    slices = itertools.cycle(range(0, GAMES, 64))
    games = itertools.cycle(map(positions.game, range(GAMES)))

    def applied() -> int:
        before, actions = next(steps)
        return len(before.apply(actions).observe()["observation"])

    def afterstates() -> int:
        first = next(slices)
        return len(positions[first : first + 64].options().after.observe()["observation"])

    def options() -> int:
        next(games).options()
        return 1

    def flat() -> int:
        return len(positions.observe(encoding="flat")["observation"])

    works = {"step": _batch_work(GAMES), "apply": applied, "after": afterstates, "options": options}
    works["flat"] = flat
    found = rates(seconds, works)
    return {
        "States.apply with planes, steps/s": found["apply"],
        "States.apply with planes, as a share of BatchEnv's rate": found["apply"] / found["step"],
        "States.observe with the flat encoding, positions/s": found["flat"],
        "afterstates with planes, positions/s": found["after"],
        "afterstates with planes, as a share of BatchEnv's rate": found["after"] / found["step"],
        "Game.options(), microseconds": 1e6 / found["options"],
        "options in those positions, on average": len(positions.options().parent) / GAMES,
        "a position in States, bytes": positions.records.nbytes / GAMES,
    }


def engine(seconds: float) -> Figures:
    """On one core. The planes of 102,400 games are far larger than any cache."""
    opening = States.start(1).records
    scratch = np.zeros(1, SCRATCH)
    tables = Rules().tables
    many = States.start(102_400).records
    planes = np.zeros((len(many), Rules().observation_shape[0], Rules().size ** 2), np.int8)
    options = np.zeros(MAX_OPTIONS, OPTION)
    game = np.zeros(1, STATE)
    keys = itertools.count()

    def playout() -> int:
        return play_out(opening, tables, scratch, options, game, next(keys))

    def observations() -> int:
        write_all_planes(many, tables, planes)
        return planes.nbytes

    def plain_fill() -> int:
        planes.fill(1)
        return planes.nbytes

    found = rates(seconds, {"playouts": playout, "planes": observations, "fill": plain_fill})
    return {
        "random playouts in a kernel on 1 core, options played/s": found["playouts"],
        "writing observations to memory, GB/s": found["planes"] / 1e9,
        "filling the same memory with NumPy, GB/s": found["fill"] / 1e9,
    }


def start(seconds: float) -> Figures:
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", FIRST_STEP]
        taken = [json.loads(subprocess.check_output(command, env=variables)) for _ in range(4)]
    step, search = taken[0]
    warm = float(np.median([step for step, _ in taken[1:]]))
    return {
        "import to first step with no compile cache, s": step,
        "then search's first choice, s": search,
        "import to first step with a warm cache, s": warm,
        "no compile cache against a warm one, times": step / warm,
    }


def search(seconds: float) -> Figures:
    """With a network that costs nothing. Only the simulations that ask it about a leaf count."""
    starts = _midgame(GAMES)  # of actions; every other one is taken a step further
    further = starts[1::2].apply(otonakodomo_agents.make("greedy", 0).act_many(starts[1::2]))
    positions = States.concatenate([starts[::2], further])
    outputs = [np.zeros((GAMES, width), np.float32) for width in (Rules().num_actions, 2)]

    def work() -> int:
        asked = []

        def policy(observation: Any, _: Any) -> tuple[Any, Any]:
            asked.append(rows := len(observation))
            return outputs[0][:rows], outputs[1][:rows]

        otonakodomo_agents.gumbel_search(
            policy, positions, SIMULATIONS, seed=0, noise=True, considered=CONSIDERED
        )
        return sum(asked[1:])

    sizes = (GAMES, SIMULATIONS, CONSIDERED)
    ours = "gumbel_search"
    others = peers.installed(
        {f"mctx on pgx {name}": partial(peers.mctx, name, *sizes) for name in PGX_GAMES}
    )
    found = rates(seconds, {ours: work} | others)
    return {f"{name}, simulations/s": rate for name, rate in found.items()} | {
        f"{ours} against {peer}, times": found[ours] / found[peer] for peer in others
    }


def _greedy_games(games: int) -> tuple[float, float]:
    """The rate, and the most memory that this process or a worker was seen to hold, in MiB."""
    psutil = require("psutil", "bench")
    process = psutil.Process()
    peak = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        began = time.perf_counter()
        playing = thread.submit(match, ["greedy", "greedy"], games=games, workers=CORES, out=folder)
        while wait([playing], 0.2).not_done or not peak:
            with suppress(psutil.Error):
                peak = max(peak, *(p.memory_info().rss for p in [process, *process.children()]))
        playing.result()
        return games / (time.perf_counter() - began), peak / 2**20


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


def training(seconds: float) -> Figures:
    figures = Figures()
    steps = round(600_000 * max(seconds, 0.2))
    for encoding, kind in (("planes", ""), ("flat", "flat ")):
        options: Any = {"steps": steps, "device": "cpu", "encoding": encoding}
        settings = otonakodomo_agents.Settings(**options)
        ours = own_speed(settings)
        stock = maskable_speed(settings)
        figures |= {
            f"{kind}PPO training, steps/s": ours,
            f"MaskablePPO with the same {kind}network, steps/s": stock,
            f"{kind}PPO training against MaskablePPO, times": ours / stock,
        }
    return figures | {"SB3VecEnv's share of stock MaskablePPO's time": env_share(steps // 60)}


def cuda(seconds: float) -> Figures:
    import torch

    work = _batch_work(2**18, reuse=True, device="cuda")

    def finished() -> int:
        steps = work()
        torch.cuda.synchronize()
        return steps

    found = rates(seconds, {f"BatchEnv on {torch.cuda.get_device_name()}, steps/s": finished})
    large: Any = {
        "steps": round(2_000_000 * max(seconds, 0.5)),
        "num_envs": 8192,
        "batch_size": 16384,
    }
    speed = own_speed(otonakodomo_agents.Settings(device="cuda", **large))
    return found | {"PPO training on the GPU, steps/s": speed}
