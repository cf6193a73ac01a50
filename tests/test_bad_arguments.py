"""Every public entry point, given junk for one argument at a time, works or says what is wrong."""

import traceback

import gymnasium
import numpy as np
import pytest

from helpers import position
from otonakodomo_agents import (
    Settings,
    best_response,
    endgames,
    export,
    from_chat,
    from_policy,
    from_sb3,
    gumbel_search,
    make,
    play_games,
    resume,
    train,
)
from otonakodomo_env import BatchEnv, Game, Record, Rules, States, act_many, boards, env, text
from otonakodomo_experiments import (
    Audit,
    Results,
    SequentialTest,
    Suite,
    audit,
    dataset,
    decision_costs,
    exploit,
    match,
)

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


def choosing():
    return position(pool=1234)


def text_env():
    return started(text.TextEnv())


def keywords(function, names, /, *arguments, **usual):
    return {
        f"{function.__name__} {name}": lambda x, name=name: function(
            *arguments, **usual | {name: x}
        )
        for name in names.split()
    }


CALLS = {
    **keywords(Rules, "players entry max_rounds board limit without"),
    **keywords(env, "rules render_mode illegal shaping gamma encoding reward"),
    **keywords(
        BatchEnv, "num_envs rules seed illegal threads device starts encoding reward", num_envs=2
    ),
    **keywords(gymnasium.make, "opponent seat", ID),
    **keywords(Record, "rules steps players", rules=Rules(), steps=[]),
    **keywords(make, "spec seed budget weights", spec="search"),
    **keywords(Settings, "algo players seed steps learning_rate device without"),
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
    **keywords(from_policy, "policy encoding simulations seed deterministic", policy=blind),
    **keywords(
        gumbel_search,
        "policy states simulations encoding seed noise considered value_scale",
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
    "dataset encoding": lambda x: dataset(["random"], "data", encoding=x, games=1, max_rounds=1),
    # The flat encoding, and boards.
    "Game.to_flat": lambda x: choosing().to_flat(x),
    "Game.from_flat": lambda x: choosing().from_flat(x),
    "Game.observe encoding": lambda x: choosing().observe(encoding=x),
    "Game.apply encoding": lambda x: choosing().apply(24, encoding=x),
    "States.to_flat": lambda x: States.of([choosing()] * 2).to_flat(x),
    "States.from_flat": lambda x: States.of([choosing()] * 2).from_flat(x),
    "States.observe encoding": lambda x: States.start(1).observe(encoding=x),
    "States.apply encoding": lambda x: States.of([choosing()]).apply([24], encoding=x),
    "batch step encoding": lambda x: (b := started(BatchEnv(2))).step(
        b.random_actions(), encoding=x
    ),
    "Rules.shapes": lambda x: Rules().shapes(x),
    "boards": boards,
    # Text.
    **keywords(text.rules, "rules language"),
    **keywords(text.prompt, "game choices", game=choosing()),
    **keywords(text.parse, "game reply", game=choosing(), reply="[take 1]"),
    **keywords(text.spell, "game option", game=choosing(), option=choosing().options()[0]),
    **keywords(text.TextEnv, "rules opponent seat reward language choices retries illegal"),
    "TextEnv.reset players": lambda x: text.TextEnv().reset(x),
    "TextEnv.reset seed": lambda x: text.TextEnv().reset(seed=x),
    "TextEnv.step": lambda x: text_env().step(x),
    **keywords(
        from_chat, "function language choices retries illegal concurrency seed", function=str
    ),
    # Agents and their games.
    **keywords(export, "agent out", agent="ppo-flat", out="model.onnx"),
    **keywords(endgames, "count rounds rules agent seed", count=1, rounds=1),
    **keywords(
        play_games,
        "agents seating rules seed numbers watch",
        agents=[make("greedy")],
        seating=[[0, 0]],
        rules=Rules(max_rounds=1),
        seed=0,
    ),
    **keywords(
        best_response,
        "rival out games minutes spoiler stand_in seed progress checkpoint",
        rival=make("td"),
        rules=Rules(max_rounds=1),
        out="response",
        games=1,
        minutes=1e-6,
    ),
    "round_chances": lambda x: make("expert").round_chances(x),
    **keywords(
        make("expert").rollouts, "states count rounds seed", states=States.start(0), count=1
    ),
    # Audits.
    **keywords(
        audit,
        "agent seed trust_pickle out progress",
        agent="random",
        games=0,
        positions=14,
        time_limit=0,
    ),
    "audit games": lambda x: audit("random", games=-1 if x is None else x, positions=14),
    "audit positions": lambda x: audit("random", games=0, positions=-1 if x is None else x),
    "Audit.load": Audit.load,
    "Suite.load": Suite.load,
    "Suite.cost number": lambda x: Suite.load().cost(x, [24]),
    "Suite.cost steps": lambda x: Suite.load().cost(0, x),
    **keywords(decision_costs, "records rollouts progress", records=Record(Rules(), [])),
}

# What is a good value for an argument after all. Everything else must be refused.
OPTIONAL = """env rules, env render_mode, env gamma, BatchEnv rules, BatchEnv threads,
    BatchEnv starts, make seat, Record rules, Record players, make weights, Settings algo,
    Settings players, Settings seed, Settings steps, Settings learning_rate, match rules, match out,
    Game, observe, aec position, batch numbers, batch out, start rules, States.observe,
    win_chances viewer, gumbel_search considered, batch step encoding, rules rules, TextEnv rules,
    TextEnv opponent, TextEnv.reset players, endgames rules, play_games rules, play_games numbers,
    play_games watch, best_response games, best_response stand_in, best_response checkpoint,
    audit out"""
FLAGS = """from_policy deterministic, gumbel_search noise, prompt choices, TextEnv choices,
    from_chat choices, best_response spoiler, best_response progress, audit trust_pickle,
    audit progress, decision_costs progress"""
SEEDS = ["BatchEnv seed", "make seed", "aec seed", "from_policy seed", "gumbel_search seed"]
SEEDS += [
    "TextEnv.reset seed",
    "from_chat seed",
    "endgames seed",
    "play_games seed",
    "rollouts seed",
]
GOOD = {name.strip(): "None" for name in OPTIONAL.split(",")} | dict.fromkeys(SEEDS, "None huge")
GOOD |= {name.strip(): "True" for name in FLAGS.split(",")}
GOOD |= dict.fromkeys(["TextEnv retries", "from_chat retries", "best_response seed"], "huge")
GOOD |= dict.fromkeys(["boards", "TextEnv.step"], "empty nul long")  # text is judged later
GOOD |= dict.fromkeys(["batch observe", "final_states", "act_batch"], "None []")
GOOD |= dict.fromkeys(["Settings device"], "None empty nul")  # train tries it
GOOD |= {
    "Record steps": "empty [] {}",
    "match time_limit": "None 1.5",
    "match sequential": "None True {}",
    "aec options": "None {}",
    "States.game": "-1",
    "Rules without": "empty []",
    "Settings without": "None empty []",
    "play_games seating": "matrix",
    "best_response minutes": "None 1.5",
    "decision_costs records": "[]",
    "Suite.cost steps": "[]",  # no legal option was played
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
