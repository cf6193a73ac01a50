"""Every public entry point, given junk for one argument at a time, works or says what is wrong."""

import traceback

import gymnasium
import numpy as np
import pytest

from helpers import position
from otonakodomo_agents import Settings, from_policy, from_sb3, gumbel_search, make, resume, train
from otonakodomo_env import BatchEnv, Game, Record, Rules, States, act_many, env
from otonakodomo_experiments import Results, SequentialTest, dataset, exploit, match

JUNK = {"None": None, "-1": -1, "huge": 2**70, "1.5": 1.5, "nan": float("nan"), "True": True}
JUNK |= {"empty": "", "nul": "\0", "long": "x" * 10**5, "bytes": b"1", "[]": [], "{}": {}}
JUNK |= {"ragged": [[1], 2], "object": object()}
JUNK |= {"floats": np.array([1.0, 2.0]), "matrix": np.zeros((2, 2), int)}
ID = "Otonakodomo-v0"


def started(made):
    made.reset(seed=0)
    return made


def blind(observation, action_mask):
    return action_mask, action_mask[:, :2]


def keywords(function, names, *arguments, **usual):
    return {
        f"{function.__name__} {name}": lambda x, name=name: function(
            *arguments, **usual | {name: x}
        )
        for name in names.split()
    }


CALLS = {
    **keywords(Rules, "players entry max_rounds board limit"),
    **keywords(env, "rules render_mode illegal shaping gamma"),
    **keywords(BatchEnv, "num_envs rules seed illegal threads device starts", num_envs=2),
    **keywords(gymnasium.make, "opponent seat", ID),
    **keywords(Record, "rules steps players", rules=Rules(), steps=[]),
    **keywords(make, "spec seed budget weights", spec="search"),
    **keywords(Settings, "algo players seed steps learning_rate device teacher"),
    **keywords(SequentialTest, "alpha margin"),
    **keywords(
        match,
        "agents rules seed workers time_limit sequential out",
        agents=["random", "random"],
        games=2,
        max_rounds=1,
    ),
    "Game": Game,
    "from_text": Game.from_text,
    "roll": lambda x: Game().roll(x),
    "observe": lambda x: Game().observe(x),
    "action_name": lambda x: Game().action_name(x),
    "action_id": lambda x: Game().action_id(x),
    "apply": lambda x: position(pool=1234).apply(x),
    "aec seed": lambda x: env().reset(x),
    "aec options": lambda x: env().reset(options=x),
    "aec position": lambda x: env().reset(options={"position": x}),
    "aec observe": lambda x: started(env()).observe(x),
    "aec step": lambda x: started(env()).step(x),
    "batch numbers": lambda x: BatchEnv(2).reset(game_numbers=x),
    "batch step": lambda x: started(BatchEnv(2)).step(x),
    "batch out": lambda x: (b := started(BatchEnv(2))).step(b.random_actions(), out=x),
    "batch observe": lambda x: started(BatchEnv(2)).observe(x),
    "batch game": lambda x: started(BatchEnv(2)).game(x),
    **keywords(States.start, "count rules", count=1),
    "States.of": States.of,
    "States.concatenate": States.concatenate,
    "States.from_array": States.from_array,
    "States.game": lambda x: States.start(2).game(x),
    "States.observe": lambda x: States.start(2).observe(x),
    "States.roll": lambda x: States.start(2).roll(x),
    "States.apply": lambda x: States.of([position(pool=1234)]).apply(x),
    "final_states": lambda x: started(BatchEnv(2)).final_states(x),
    "act_many": lambda x: act_many(make("greedy"), x),
    "win_chances": lambda x: make("td").win_chances(x),
    "win_chances viewer": lambda x: make("td").win_chances(States.start(2), x),
    "act": lambda x: make("greedy").act(x),
    "act_batch": lambda x: make("greedy").act_batch(started(BatchEnv(2)), x),
    "from_sb3": from_sb3,
    **keywords(from_policy, "policy simulations seed", policy=blind),
    **keywords(
        gumbel_search,
        "policy states simulations seed noise considered value_scale",
        policy=blind,
        states=States.start(1),
    ),
    "train": lambda x: train(x, "run"),
    "resume": resume,
    "from_toml": Settings.from_toml,
    "Record.from_text": Record.from_text,
    "Record.load": Record.load,
    "Record.save": lambda x: Record(Rules(), []).save(x),
    "Results.load": Results.load,
    "exploit": exploit,
    "dataset agents": lambda x: dataset(x, "data"),
    "dataset out": lambda x: dataset(["random"], x, games=1, max_rounds=1),
}

# What is a good value for an argument after all. Everything else must be refused.
OPTIONAL = """env rules, env render_mode, env gamma, BatchEnv rules, BatchEnv threads,
    BatchEnv starts, make seat, Record rules, Record players, make weights, Settings algo,
    Settings players, Settings seed, Settings steps, Settings learning_rate, match rules, match out,
    Game, observe, aec position, batch numbers, batch out, start rules, States.observe,
    win_chances viewer, gumbel_search considered"""
SEEDS = ["BatchEnv seed", "make seed", "aec seed", "from_policy seed", "gumbel_search seed"]
GOOD = {name.strip(): "None" for name in OPTIONAL.split(",")} | dict.fromkeys(SEEDS, "None huge")
GOOD |= dict.fromkeys(["batch observe", "final_states", "act_batch"], "None []")
GOOD |= dict.fromkeys(["Settings device", "Settings teacher"], "None empty nul")  # train tries them
GOOD |= {
    "Record steps": "empty [] {}",
    "match time_limit": "None 1.5",
    "match sequential": "None True",
    "aec options": "None {}",
    "States.game": "-1",
    "gumbel_search noise": "True",
    "gumbel_search value_scale": "1.5",
}


@pytest.mark.parametrize("name", CALLS)
def test_junk_is_refused_by_a_check_of_our_own(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accepted = set()
    for label, junk in JUNK.items():
        try:
            CALLS[name](junk)
            accepted.add(label)
        except (ValueError, OSError) as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            assert isinstance(error, OSError) or last.line.startswith("raise"), (junk, error)
    assert accepted == set(GOOD.get(name, "").split())
