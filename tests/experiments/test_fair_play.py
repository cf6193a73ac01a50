"""What agents are told of the dice, and what becomes of those that cannot start or stop."""

import subprocess
import sys

import numpy as np
import pytest

from helpers import DATA, ROOT
from otonakodomo_env import BatchEnv, Record
from otonakodomo_experiments import dataset, exploit, match
from otonakodomo_experiments.cli import main
from user_agents import First, Remembering


class Spy(First):
    """Notes the seed that it is made with, and the dice of the batches that it is handed."""

    seeds, rolls = [], []

    def __init__(self, seed):
        super().__init__()
        self.seeds.append(seed)

    def act_batch(self, batch, indices):
        actions = [self.act(batch.game(index)) for index in indices]
        if len(indices) and not batch.game(indices[0]).dice:
            for _ in range(5):
                batch.step(batch.random_actions())
            self.rolls.extend(tuple(batch.game(index).pool) for index in indices)
        return actions


@pytest.mark.parametrize("command", ["match", "dataset", "exploit"])
def test_no_seed_or_batch_that_an_agent_is_handed_has_the_dice(command, tmp_path):
    spy, options = f"{__name__}:Spy", {"games": 8, "max_rounds": 1}
    Spy.seeds.clear(), Spy.rolls.clear()
    if command == "match":
        match([spy, "greedy"], time_limit=None, **options)
    elif command == "dataset":
        dataset([spy, "greedy"], tmp_path, **options)
    else:
        exploit(spy, train_games=2, **options)
    real = BatchEnv(8, seed=0)
    real.reset()
    for _ in range(5):
        real.step(real.random_actions())
    second_rolls = {tuple(real.game(index).pool) for index in range(8)}
    assert Spy.seeds and not {0, 1, 2**62} & set(Spy.seeds)
    assert Spy.rolls and np.mean([roll in second_rolls for roll in Spy.rolls]) < 0.5


def test_an_agent_with_a_memory_never_meets_the_same_dice_again(tmp_path):
    agents, options = ["user_agents:Remembering", "greedy"], {"games": 8, "max_rounds": 1}
    assert match(agents, **options).faults == []
    Remembering.seats.clear()
    assert match(agents, **options, time_limit=None).faults  # the copies share this process
    Remembering.seats.clear()
    results = match(agents, **options, time_limit=None, duplicate=False, out=tmp_path, records=True)
    assert results.faults == [] and results.variance_removed is None
    assert len({Record.load(path).steps[0] for path in tmp_path.glob("records/*")}) > 4


class Forgetful(Remembering):
    def __init__(self):
        self.seats = {}


def test_in_this_process_each_rotation_has_its_own_copy():
    assert match([Forgetful(), "greedy"], games=8, max_rounds=1, time_limit=None).faults == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("match user_agents:Unwilling:how=crash greedy", "starting: its process ended"),
        ("match user_agents:Unwilling:how=exit greedy", "starting: SystemExit: 4 (at user_agents"),
        ("match user_agents:Unwilling:how=exit greedy --time-limit 0", "starting: SystemExit"),
        ("exploit user_agents:Unwilling:how=raise", "starting: KeyError"),
        ("dataset user_agents:Unwilling:how=raise", "starting: KeyError"),
        (f"match {DATA}/v0/maskable.zip greedy --board 11x11 --trust-pickle --time-limit 0", "11"),
    ],
)
def test_an_agent_that_cannot_start_gets_one_line(command, cause, tmp_path, capfd):
    assert main([*command.split(), "--out", str(tmp_path / "out")]) == 2
    told = capfd.readouterr().err
    assert told.count("\n") == 1 and cause in told and not list(tmp_path.iterdir())


def test_an_agent_stuck_in_c_ends_with_the_command():
    command = "-m otonakodomo_experiments match user_agents:StuckInC greedy --json"
    with subprocess.Popen(
        [sys.executable, *command.split()], cwd=ROOT / "tests", stderr=subprocess.PIPE
    ) as process:
        assert process.stderr.readline().strip().isdigit()  # the agent has begun its step
        process.kill()
        process.communicate(timeout=20)  # the agent holds this pipe open for as long as it lives
