import csv
import multiprocessing
import pickle
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import user_networks
from helpers import DATA
from otonakodomo_agents import Settings, from_policy, identify, make, resume, train
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_agents.ppo.gae import Transitions, estimate_advantages
from otonakodomo_agents.ppo.loss import Coefficients, Minibatch, minibatch_of, ppo_loss
from otonakodomo_agents.ppo.rollout import Actor
from otonakodomo_agents.ppo.rolls import is_just_rolled, undo_roll
from otonakodomo_agents.training.weights import load_weights, save_weights
from otonakodomo_env import BatchEnv, Rules, States
from otonakodomo_env.nn import PolicyNetwork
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
    gains = estimate_advantages(steps, gamma=1, gae_lambda=1)
    assert gains[:, 0, 0] == pytest.approx([-1 - 0.2 - 0.1, -1 - 0.2 - 0.2, -1 - 0.5])
    assert gains[:, 1, 0] == pytest.approx([0.3 - 0.1, 0.3 - 0.2, 0])
    assert gains[..., 1] == pytest.approx(-gains[..., 0])
    once = 0.5 * (0.3 + 0.1 * -1.5)  # the first step is inside an action, and is not discounted
    assert estimate_advantages(steps, 0.5, 0.1)[:2, 0, 0] == pytest.approx([once - 0.1, once - 0.2])
    shaped = steps._replace(
        values=0 * values, values_before_roll=expected - values, potentials=values
    )
    assert estimate_advantages(shaped, 1, 1) == pytest.approx(gains)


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


@pytest.mark.parametrize("threads", [1, 2])
def test_intervals_and_globals_have_nothing_to_do_with_what_is_learned(threads, tmp_path):
    def globals_now():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        return torch.get_num_threads(), *generators, random.getstate(), torch.tensor(1e-40).item()

    models, before = [], torch.get_num_threads()
    torch.set_num_threads(3)
    for intervals in (1, 3):
        torch.manual_seed(intervals)
        found, changes = globals_now(), {"intervals": intervals, "threads": threads}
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
        (lambda rules: PolicyNetwork(rules, 16).half(), "weights in float16.*bfloat16", True),
        ("user_networks:NanInTraining", "value_loss is no longer finite", False),
        ("user_networks:NanWithoutMask", "before a roll too", False),
    ],
)
def test_a_faulty_network_is_named(network, cause, at_once, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(Settings(**TINY), tmp_path / "run", network=network, progress=False)
    assert (tmp_path / "run").exists() != at_once


def test_the_ppo_of_the_first_release_plays_and_cannot_be_trained(tmp_path):
    run = shutil.copytree(DATA / "v0" / "ppo", tmp_path / "run")
    states = played(Rules(max_rounds=20), 40)
    chosen = make(run).act_many(states)
    assert states.action_mask()[np.arange(len(states)), chosen].all()
    assert np.array_equal(chosen, make("ppo", weights=run).act_many(states))
    before = sorted(run.rglob("*"))
    with pytest.raises(ValueError, match="can no longer be trained"):
        resume(run)
    assert sorted(run.rglob("*")) == before


class Relu(user_networks.Mlp):
    def __init__(self, rules):
        super().__init__(rules)
        self.layers[1] = torch.nn.ReLU()


def test_a_network_is_known_by_what_it_computes(tmp_path):
    settings = Settings(**TINY, encoding="flat")
    train(settings, tmp_path, network=Relu, callback=lambda row: False, progress=False)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    edited = type("Relu", (user_networks.Mlp,), {"__module__": __name__})  # it has the same name
    for other in (user_networks.Mlp, edited):
        with pytest.raises(ValueError, match="is not that network as it was then"):
            resume(tmp_path, network=other, progress=False)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    with pytest.warns(UserWarning, match="Mlp is not that network"):
        make(tmp_path, network=user_networks.Mlp)
    make(tmp_path, network=lambda rules: Relu(rules).half())
    train(settings, tmp_path, network=lambda rules: Relu(rules), resume=True, progress=False)
    assert load_weights(tmp_path).notes["steps"] == TINY["steps"]


def test_a_network_that_was_stored_without_outputs_is_known_by_its_name(tmp_path):
    settings = Settings(**TINY, encoding="flat")
    train(settings, tmp_path, network=Relu, callback=lambda row: False, progress=False)
    path = tmp_path / "checkpoints" / "000001.safetensors"
    checkpoint = load_weights(path)
    del checkpoint.notes["outputs"]
    save_weights(path, checkpoint)
    with pytest.raises(ValueError, match="is not that network"):
        resume(tmp_path, network=user_networks.Mlp, progress=False)
    resume(tmp_path, network=Relu(Rules()), callback=lambda row: False, progress=False)


@pytest.mark.parametrize("board", ["9x9", "random:0-2"])
def test_steps_a_game_is_the_mean_length_of_the_games_that_ended(board, tmp_path, monkeypatch):
    """They are counted again here, from the steps of the batches themselves."""
    step, running, ended, pairs = BatchEnv.step, {}, [], []

    def counting(batch, *arguments, **options):
        result = step(batch, *arguments, **options)
        if "out" in options:  # as in training, and not in the evaluation
            counts = running.setdefault(batch, np.zeros(len(result.player), int))
            counts += 1
            is_over = result.terminated | result.truncated
            ended.extend(counts[is_over])
            counts[is_over] = 0
        return result

    def compare(row):
        pairs.append((row["steps_a_game"], np.mean(ended) if ended else np.nan))
        ended.clear()

    monkeypatch.setattr(BatchEnv, "step", counting)
    changes = {"max_rounds": 2, "steps": 2048, "intervals": 4, "encoding": "flat", "board": board}
    train(Settings(**TINY | changes), tmp_path, callback=compare, progress=False)
    reported, counted = np.array(pairs).T
    assert np.isnan(reported[0]) and not np.isnan(reported).all()
    assert reported == pytest.approx(counted, nan_ok=True)
    with (tmp_path / "metrics.csv").open() as table:
        assert next(csv.DictReader(table))["steps_a_game"] == ""


def test_the_loss_is_the_textbooks():
    """The same sums with torch's own distribution, over all ids."""
    torch.manual_seed(0)
    settings = Settings(**TINY, encoding="flat")
    rollout = Actor(settings, user_networks.Mlp(settings.rules)).collect(shaping=1.0)
    batch = minibatch_of(rollout, np.arange(rollout.sample_count))
    network = user_networks.Mlp(settings.rules)  # another, so that some ratios are clipped
    coefficients = Coefficients(clip=0.1, entropy=0.3, rare=0.0, advantage_std=0.5)
    loss, metrics = ppo_loss(network, batch, coefficients, torch.device("cpu"))

    given = Minibatch(*map(torch.from_numpy, batch))
    logits, values = network(given.observations, given.masks)
    legal = logits.masked_fill(given.masks == 0, -torch.inf)[given.is_choice]
    policy = torch.distributions.Categorical(logits=legal)
    ratio = (policy.log_prob(given.actions[given.is_choice]) - given.log_probs).exp()
    advantages = given.advantages / 0.5
    expected = {
        "policy_loss": -torch.min(ratio * advantages, ratio.clamp(0.9, 1.1) * advantages).mean(),
        "value_loss": torch.nn.functional.mse_loss(values, given.returns),
        "entropy": policy.entropy().mean(),
        "approx_kl": (ratio - 1 - ratio.log()).mean(),
        "clip_fraction": ((ratio - 1).abs() > 0.1).float().mean(),
    }
    assert 0 < metrics["clip_fraction"] < 1 and not batch.is_choice.all()
    assert metrics == pytest.approx({name: x.item() for name, x in expected.items()}, abs=1e-5)
    whole = metrics["policy_loss"] + metrics["value_loss"] / 0.5 - 0.3 * metrics["entropy"]
    assert loss.item() == pytest.approx(whole, abs=1e-5)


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
        (lambda *seen: highest(*seen)[::-1], r"logits must have shape \(480, 115\)"),
        (user_networks.NanLogits(Rules()), "must be finite"),
    ):
        with pytest.raises(ValueError, match=cause):
            from_policy(wrong).act_many(states)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_an_agent_serves_threads_and_a_forked_child():
    states, before = played(Rules(), 300), torch.get_num_threads()
    expected, agent = make("ppo").act_many(states), make("ppo")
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
