"""The GPU path: on a GPU if there is one, and else in the simulator; and linked for an H100."""

import os
import subprocess
import sys
import types
import warnings

import numpy as np
import pytest
import torch

from otonakodomo_agents import Settings, make, train
from otonakodomo_env import BatchEnv, IllegalActionError, MalformedActionError


def same(on_gpu, on_cpu):
    return all(np.allclose(a.cpu().numpy(), b) for a, b in zip(on_gpu, on_cpu, strict=True))


def check_games():
    warnings.simplefilter("ignore")
    for options in (
        {"players": 2, "illegal": "forfeit", "shaping": 1, "gamma": 0.9},
        {"players": 3, "illegal": "random", "max_rounds": 3, "board": "11x11", "without": "jump"},
        {
            "players": 4,
            "illegal": "random",
            "max_rounds": 2,
            "encoding": "flat",
            "reward": "progress",
        },
    ):
        gpu, cpu = BatchEnv(2, seed=1, device="cuda", **options), BatchEnv(2, seed=1, **options)
        step, greedy, ended = gpu.reset(), make("greedy", 0), 0
        assert same(step, cpu.reset())
        for number in range(170 if options["players"] == 2 else 50):
            assert same([gpu.random_actions()], [cpu.random_actions()])
            actions = greedy.act_batch(gpu)
            if flat := "encoding" in options:
                actions = gpu.states().to_flat(actions)
            actions[1] = 32 if number == 9 else actions[1]
            result = cpu.step(actions)
            assert same(gpu.step(torch.as_tensor(actions), out=step), result)
            for slot in np.flatnonzero(result.terminated | result.truncated):
                assert gpu.finished_game(slot) == cpu.finished_game(slot)
                ended += 1
        assert ended >= 2
        actions = greedy.act_batch(cpu, [1])
        own = {"encoding": "planes"} if flat else {}
        assert same(gpu.step(actions, [1], **own), cpu.step(actions, [1], **own))


def check_refusals():
    (batch := BatchEnv(2, seed=1, device="cuda")).reset()
    before, legal = [batch.game(0), batch.game(1)], int(batch.random_actions()[0])
    for wrong, error in (
        (114, IllegalActionError),
        (-5, MalformedActionError),
        (2**40, ValueError),
    ):
        with pytest.raises(error, match="game 1: "):
            batch.step(torch.tensor([legal, wrong]))
    with pytest.raises(MalformedActionError):
        batch.step(torch.zeros(2))
    assert [batch.game(0), batch.game(1)] == before


def link(ptx):
    """torch is imported by now, so if it brings a linker of another CUDA, this meets that one."""
    from cuda.bindings import nvjitlink

    linker, code = nvjitlink.create(1, ["-arch=sm_90"]), ptx.encode()
    nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel.ptx")
    nvjitlink.complete(linker)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
    nvjitlink.get_linked_cubin(linker, cubin)
    return cubin


def check_linking():
    """Compile and link each launch for an H100, from the types of its arguments, with no driver."""
    import numba
    from numba import cuda
    from numba.cuda import dispatcher

    from otonakodomo_env.engine import gpu
    from otonakodomo_env.envs import cuda as on_gpu

    def on_host(value):
        if isinstance(value, on_gpu.Records):
            return value.get().copy()
        if isinstance(value, tuple):
            return tuple(map(on_host, value))
        return value.numpy() if isinstance(value, torch.Tensor) else value

    def launch(slots, body, count, *arguments):
        if body.__name__ not in compiled:
            signature = numba.int64, numba.typeof(on_host(arguments))
            code, _ = cuda.compile_ptx(on_gpu.kernel_for(body).py_func, signature, cc=(9, 0))
            compiled[body.__name__] = code

    compiled = {}
    dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
    on_gpu._find_device, on_gpu.CudaSlots.launch = lambda name: torch.device("cpu"), launch
    (batch := BatchEnv(4, device="cuda", illegal="random")).reset()
    batch.random_actions(), batch.step([0] * 4), batch.potentials()
    (batch := BatchEnv(4, device="cuda", encoding="flat", illegal="random")).reset()
    batch.random_actions(), batch.step([0] * 4)
    bodies = {name for name, f in vars(gpu).items() if getattr(f, "__module__", "") == gpu.__name__}
    assert set(compiled) == bodies
    for name, code in compiled.items():
        assert ".target sm_90" in code and link(code).startswith(b"\x7fELF"), name


@pytest.mark.parametrize("check", [check_games, check_refusals, check_linking])
def test_in_a_fresh_process(check):
    simulated = check is not check_linking and not torch.cuda.is_available()
    variables = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated))}
    subprocess.run([sys.executable, __file__, check.__name__], env=variables, check=True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("algo", ["ppo", "ppo-flat"])
def test_training_on_a_gpu(algo, tmp_path):
    settings = Settings(algo=algo, steps=600_000, num_envs=256, batch_size=512, device="cuda")
    rows, before = [], torch.cuda.get_rng_state()
    train(settings, tmp_path, callback=rows.append, progress=False)
    assert rows[-1]["wins_against_random"] > 0.9 and torch.cuda.get_rng_state().equal(before)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
