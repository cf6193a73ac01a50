import multiprocessing
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sb3_contrib  # noqa: F401 (importing it draws from `random`, which is no doing of training)
import torch

import user_networks
from helpers import DATA
from otonakodomo_agents import Settings, from_policy, identify, make, resume, train
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_agents.ppo.rollout import Transitions, advantages
from otonakodomo_agents.ppo.rolls import is_just_rolled, undo_roll
from otonakodomo_agents.training.weights import load_weights
from otonakodomo_env import BatchEnv, Rules, States
from otonakodomo_experiments.cli import main

TINY = {"steps": 1536, "num_envs": 16, "rollout": 32, "batch_size": 256, "max_rounds": 6}
TINY |= {"intervals": 3, "eval_games": 2, "threads": 1, "pool": 0.5}
CONV = "user_networks:Conv"


def played(rules, steps=150):
    batch, greedy, found = BatchEnv(8, rules, seed=0), make("greedy", 0), []
    batch.reset()
    for step in range(steps):
        found.append(batch.states())
        batch.step(greedy.act_batch(batch) if step % 7 else batch.random_actions())
    return States.concatenate(found)


@pytest.mark.slow
def test_it_learns_from_the_planes(tmp_path):
    """Seeds 0 to 2 won 26% to 35%. A network that has learned nothing wins no game."""
    quick = {"num_envs": 256, "rollout": 16, "batch_size": 1024, "learning_rate": 0.015}
    settings = Settings(steps=300_000, intervals=1, eval_games=2, threads=1, **quick)
    agent = make(train(settings, tmp_path, progress=False))
    assert win_and_draw_rates(agent, make("greedy", 0), Rules(), 400, 99)[0] >= 0.15


def test_every_seat_is_credited_with_no_luck_and_the_limit_is_no_ending():
    """Two games of three steps. Seat 1 wins the first, and the second meets the round limit."""
    values = np.array([0.1, 0.2, 0.5, 9])[:, None, None] * np.array([[1, -1], [1, -1]])
    expected = values.copy()
    expected[2] = [0.3, -0.3]  # a roll came before the third step, and brought seat 0 luck of 0.2
    rewards, (terminated, truncated, ended) = np.zeros((3, 2, 2)), np.zeros((3, 3, 2), bool)
    rewards[2, 0], terminated[2, 0], truncated[2, 1], ended[1:] = [-1, 1], True, True, True
    steps = Transitions(values, expected, 0 * values, rewards, terminated, truncated, ended)
    gains = advantages(steps, gamma=1, trace=1)
    assert gains[:, 0, 0] == pytest.approx([-1 - 0.2 - 0.1, -1 - 0.2 - 0.2, -1 - 0.5])
    assert gains[:, 1, 0] == pytest.approx([0.3 - 0.1, 0.3 - 0.2, 0])
    assert gains[..., 1] == pytest.approx(-gains[..., 0])
    once = 0.5 * (0.3 + 0.1 * -1.5)  # the first step is inside an action, and is not discounted
    assert advantages(steps, 0.5, 0.1)[:2, 0, 0] == pytest.approx([once - 0.1, once - 0.2])
    shaped = steps._replace(values=0 * values, expected=expected - values, potentials=values)
    assert advantages(shaped, 1, 1) == pytest.approx(gains)


@pytest.mark.parametrize("encoding", ["planes", "flat"])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_roll_is_undone_to_the_engines_own_observation(players, encoding):
    states, rng = played(Rules(players), 250), np.random.default_rng(0)
    after = States.concatenate([states[states.phase == "lead"], states[::10]]).options().after
    due = after[(after.phase == "roll") & ~after.is_over]
    seen, masks = due.roll(rng).observe(encoding=encoding).values()
    assert is_just_rolled(seen, players).all() and due.records["extra"].any()
    undo_roll(seen, masks, np.arange(len(seen)))
    assert np.array_equal(seen, due.observe(encoding=encoding)["observation"]) and not masks.any()
    rest = after[after.phase != "roll"][::5]
    assert not is_just_rolled(rest.observe(encoding=encoding)["observation"], players).any()


@pytest.mark.parametrize(("algo", "threads"), [("ppo", 1), ("ppo", 2), ("distilled", 1)])
def test_intervals_and_globals_have_nothing_to_do_with_what_is_learned(algo, threads, tmp_path):
    def globals_now():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        return torch.get_num_threads(), *generators, random.getstate(), torch.tensor(1e-40).item()

    models, before = [], torch.get_num_threads()
    torch.set_num_threads(3)
    for intervals in (1, 3):
        torch.manual_seed(intervals)
        found, changes = globals_now(), {"algo": algo, "intervals": intervals, "threads": threads}
        settings = Settings(**TINY | changes, width=32)
        models.append(train(settings, tmp_path / str(intervals), progress=False).read_bytes())
        assert globals_now() == found
    torch.set_num_threads(before)
    assert models[0] == models[1]


def test_a_users_network_trains_stops_resumes_and_plays(tmp_path, capsys):
    run, rows = tmp_path / "run", []
    settings = Settings(**TINY, players=3, board="11x11")
    train(settings, run, network=user_networks.Conv, callback=lambda row: rows.append(row) or False)
    assert [row["steps"] for row in rows] == [512] and 0 <= rows[0]["distance_covered"] <= 1
    first = load_weights(run).tensors
    assert main(["train", "--resume", str(run), "--network", CONV]) == 0
    last = load_weights(run)
    assert last.notes["steps"] == 1536 and last.tensors["large"] == 2**40 + 1
    assert not np.array_equal(first["layers.1.weight"], last.tensors["layers.1.weight"])
    assert not list(run.glob("*kept*"))

    states = played(settings.rules, 30)
    seen, in_turn = states.observe(), (states.player[:, None] + np.arange(3)) % 3
    network = user_networks.Conv(settings.rules).eval()
    network.load_state_dict({name: torch.tensor(array) for name, array in last.tensors.items()})
    expected = network(*map(torch.from_numpy, seen.values()))[1].detach().numpy()
    expected += last.notes["shaping"] * np.take_along_axis(states.potentials(), in_turn, 1)
    assert make(f"{run}:network={CONV}").policy(*seen.values())[1] == pytest.approx(
        expected, abs=1e-5
    )
    assert not identify(f"{run}:network={CONV}").built_in
    with pytest.raises(ValueError, match=r"layers.1.bias is \(2,\) there and \(3,\) here"):
        make(run, network="user_networks:wider")


def test_no_file_causes_an_import(tmp_path, monkeypatch, capsys):
    run = tmp_path / "run"
    train(Settings(**TINY | {"steps": 1}), run, network=CONV, progress=False)
    monkeypatch.delitem(sys.modules, "user_networks")
    for attempt in (make, resume):
        with pytest.raises(ValueError, match=f"{CONV}.*network="):
            attempt(run)
    assert main(["train", "--config", str(run / "settings.toml"), "--out", str(tmp_path / "b")])
    assert "--network" in capsys.readouterr().err and "user_networks" not in sys.modules


@pytest.mark.parametrize(
    ("network", "cause", "at_once"),
    [
        ("user_networks:OneValue", r"values must have shape \(5, 2\).*not \(5,\)", True),
        ("user_networks:NanLogits", "logits of legal ids must be finite.*nan", True),
        ("user_networks:Missing", "cannot import", True),
        ("user_networks.py:Conv", "as user_networks:Conv", True),
        ("Conv", "module:Class", True),
        (lambda rules: 3, "must give a torch module", True),
        (torch.nn.Linear, r"as torch.*Linear\(rules\)", True),
        ("user_networks:NanInTraining", "value_loss is no longer finite", False),
        ("user_networks:NanWithoutMask", "before a roll too", False),
    ],
)
def test_a_faulty_network_is_named(network, cause, at_once, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(Settings(**TINY), tmp_path / "run", network=network, progress=False)
    assert (tmp_path / "run").exists() != at_once


def test_the_released_ppo_is_distilled():
    assert Settings(imitate=0.5).algo == Settings(algo="PPO", teacher="td").algo == "distilled"
    assert Settings(algo="TD").algo == "td"
    states, old = played(Rules(max_rounds=20), 40), DATA / "v0" / "ppo"
    chosen = [make(name, weights=old).act_many(states) for name in ("ppo", "distilled")]
    assert np.array_equal(*chosen)


def test_only_td_can_teach(tmp_path):
    with pytest.raises(ValueError, match="teacher must be td or the path of td weights"):
        train(Settings(teacher="greedy"), tmp_path / "run")


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_shipped_policy_is_the_agent_and_its_values_foretell(players):
    agent, states = make("ppo"), played(Rules(players))
    seen = states.observe()
    logits, values = agent.policy(seen["observation"], seen["action_mask"])
    assert np.array_equal(logits.argmax(1), agent.act_many(states))
    for copy in (from_policy(agent.policy), pickle.loads(pickle.dumps(agent))):
        assert np.array_equal(logits.argmax(1), copy.act_many(states))
    in_turn = (states.player[:, None] + np.arange(players)) % players
    chances = np.take_along_axis(make("td").win_chances(states), in_turn, 1)
    assert np.corrcoef(values.ravel(), chances.ravel())[0, 1] > 0.6


def test_from_policy_masks_samples_and_leaves_a_module_as_it_was():
    states = played(Rules(), 60)
    legal = states.action_mask()

    def highest(observation, action_mask):
        return np.tile(np.arange(115.0), (len(observation), 1)), np.zeros((len(observation), 2))

    last = 114 - legal[:, ::-1].argmax(1)
    assert np.array_equal(from_policy(highest).act_many(states), last)
    same = states[np.zeros(4000, int)]
    drawn = from_policy(highest, seed=0, deterministic=False).act_many(same)
    chance = 1 / np.exp(np.flatnonzero(legal[0]) - last[0]).sum()
    assert legal[0, drawn].all() and np.mean(drawn == last[0]) == pytest.approx(chance, abs=0.03)

    module = user_networks.Conv(Rules())
    chosen = from_policy(module).act_many(states)
    assert module.training and module.layers[2].num_batches_tracked == 0
    assert np.array_equal(chosen, from_policy(module).act_many(states))
    for wrong, cause in (
        (lambda *seen: highest(*seen)[0], r"must return \(logits, values\)"),
        (lambda *seen: highest(*seen)[::-1], r"logits must have shape \(480, 115\)"),
        (user_networks.NanLogits(Rules()), "must be finite"),
    ):
        with pytest.raises(ValueError, match=cause):
            from_policy(wrong).act_many(states)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["ppo", "distilled"])
def test_an_agent_serves_threads_and_a_forked_child(name):
    states, before = played(Rules(), 300), torch.get_num_threads()
    expected, agent = make(name).act_many(states), make(name)
    torch.set_num_threads(2)
    torch.ones(2**20).sum()  # starts the pool that a child would wait for
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(agent.act_many, [states[n : n + 100] for n in range(0, 2400, 100)])
        assert np.mean(np.concatenate(list(found)) == expected) > 0.999  # but for near ties
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == 2
    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(
            target=lambda: sys.exit(int(np.mean(agent.act_many(states) == expected) < 0.999))
        )
        child.start()
        child.join(60)
        child.kill()
        assert child.exitcode == 0
    torch.set_num_threads(before)
