"""Learners and agents on the flat encoding."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from helpers import decisions, position
from otonakodomo_agents import (
    Settings,
    export,
    from_policy,
    from_sb3,
    gumbel_search,
    make,
    resume,
    train,
)
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_agents.sb3 import SelfPlay
from otonakodomo_env import Rules, States
from otonakodomo_env.sb3 import SB3VecEnv
from otonakodomo_experiments import dataset
from otonakodomo_experiments.cli import main
from user_networks import Conv, Mlp

DENSE = "otonakodomo_env:OtonakodomoDense-v0"


def positions(rules):
    return States.of(decisions(rules))


@pytest.mark.slow
def test_a_stock_learner_learns_to_beat_random():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    games = SB3VecEnv(128, encoding="flat", reward="progress", max_rounds=40, threads=1)
    settings = {"n_steps": 32, "batch_size": 256, "n_epochs": 2, "learning_rate": 2e-3}
    model = MaskablePPO("MlpPolicy", games, gamma=0.97, gae_lambda=0.75, seed=0, **settings)
    agent, rival = from_sb3(model), make("random", 0)
    assert win_and_draw_rates(agent, rival, Rules(), 20, 1)[0] == 0
    model.learn(250_000)
    torch.set_num_threads(before)
    assert win_and_draw_rates(agent, rival, Rules(), 100, 1)[0] >= 0.8


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.slow
def test_ppo_flat_is_the_same_in_numpy_in_torch_and_exported(players):
    rules, policy = Rules(players), make("ppo-flat").policy
    seen = tuple(positions(rules).observe(encoding="flat").values())
    inputs, module = tuple(map(torch.from_numpy, seen)), policy.module(rules)
    rows = {0: torch.export.Dim("n")}
    exported = torch.export.export(module, tuple(t[:2] for t in inputs), dynamic_shapes=[rows] * 2)
    compiled = torch.compile(module, fullgraph=True, backend="aot_eager")
    for network in (module, exported.module(), compiled):
        for found, wanted in zip(network(*inputs), policy(*seen), strict=True):
            assert found.detach().numpy() == pytest.approx(wanted, abs=2e-3)
    # The meta device has no numbers, so whatever left the device, or read one, would raise.
    assert all(t.is_meta for t in module.to("meta")(*(t.to("meta") for t in inputs)))


def test_ppo_flat_values_are_expected_rewards():
    ahead = position("c \n 5 R2n1", pool=1234, qualified="red", cube="spent")
    seen = States.of([ahead, position(pool=1234)]).observe(encoding="flat")
    (winning, even) = make("ppo-flat").policy(*seen.values())[1]
    assert winning[0] > 0.7 > abs(even[0]) + 0.3 and winning.sum() == pytest.approx(0, abs=1e-5)


def test_ppo_flat_plays_without_torch():
    script = (
        "import sys\n"
        "from otonakodomo_experiments import match\n"
        "assert match(['ppo-flat', 'random'], games=4)['ppo-flat'].wins == 4\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_encoding_selects_the_algorithm(tmp_path):
    assert Settings(encoding="flat") == Settings(algo="ppo-flat")
    for settings, cause in (
        ({"algo": "ppo-flat", "encoding": "planes"}, "reads the flat"),
        ({"algo": "td", "encoding": "flat"}, "not a setting of td"),
        ({"encoding": "dense"}, "planes, flat"),
    ):
        with pytest.raises(ValueError, match=cause):
            Settings(**settings)
    with pytest.raises(ValueError, match='takes encoding="flat"'):
        from_policy(make("ppo-flat").policy).act_many(positions(Rules()))


def test_a_users_flat_network_trains_resumes_and_plays(tmp_path):
    tiny = {"steps": 1024, "num_envs": 16, "rollout": 16, "intervals": 2, "eval_games": 2}
    settings = Settings(encoding="flat", players=3, board="11x11", max_rounds=5, **tiny)
    train(settings, tmp_path, network=Mlp, callback=lambda _: False, progress=False)
    resume(tmp_path, network="user_networks:Mlp", progress=False)
    agent, states = make(f"{tmp_path}:network=user_networks:Mlp"), positions(settings.rules)
    seen = states.observe(encoding="flat")
    best = np.where(seen["action_mask"], agent.policy(*seen.values())[0], -np.inf).argmax(1)
    assert np.array_equal(agent.act_many(states), states.from_flat(best))
    with pytest.raises(ValueError, match="name that yourself"):
        make(tmp_path)


@pytest.mark.parametrize("players", [2, 3])
def test_the_search_is_the_same_in_either_encoding(players):
    """A policy that knows only who is ahead, and has no preference, can be written in both."""
    rules, fields = Rules(players), Rules().flat_fields
    games = [game for game in decisions(rules) if game.rounds < 3]

    def of_distances(distances, mask):
        return np.zeros(mask.shape), np.round(distances.mean(1, keepdims=True) - distances, 2) / 64

    def on_planes(planes, mask):
        from otonakodomo_env.nn import decode

        lead = decode(planes, rules).potentials().numpy() * 6 * 8 * (players - 1) / players
        return of_distances(-lead * 9 / 8, mask)

    def on_flat(vector, mask):
        return of_distances(vector[:, fields["distances"][:players]] * 27, mask)

    states = States.of(games)
    planes = gumbel_search(on_planes, states, 24, seed=0)
    flat = gumbel_search(on_flat, states, 24, encoding="flat", seed=0)
    assert np.array_equal(states.from_flat(flat.actions), planes.actions)
    assert flat.values == pytest.approx(planes.values, abs=1e-5) and flat.values.any()
    rows, ids = flat.policy.nonzero()
    assert flat.policy[rows, ids] == pytest.approx(planes.policy[rows, states[rows].from_flat(ids)])
    assert flat.policy.sum(1) == pytest.approx(1, abs=1e-5)


def test_a_flat_search_wins_and_values_positions_with_no_choice():
    game = position("c \n 5 R2n1", pool=1234, qualified="red", cube="spent")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        agent = from_policy(Mlp(Rules()), encoding="flat", simulations=256, seed=0)
    for _ in range(2):
        game.apply(agent.act(game))
    assert game.winner == 0
    idle = States.concatenate([States.start(1), States.of([game])])
    found = gumbel_search(make("ppo-flat").policy, idle, 8, encoding="flat")
    assert found.actions.tolist() == [-1, -1] and not found.policy.any()


def test_from_sb3_tells_the_encoding_and_notices_changed_observations(tmp_path):
    def trained(games):
        return MaskablePPO("MlpPolicy", games, n_steps=32, n_epochs=1, seed=0).learn(64)

    model, states = trained(SB3VecEnv(2, encoding="flat")), positions(Rules())
    model.learn(128, SelfPlay(every=64)).save(tmp_path / "model.zip")
    seen = states.observe(encoding="flat")
    own = model.predict(seen["observation"], action_masks=seen["action_mask"], deterministic=True)
    for agent in (from_sb3(model), make(tmp_path / "model.zip", trust_pickle=True)):
        assert np.array_equal(agent.act_many(states), states.from_flat(own[0]))
    with pytest.warns(UserWarning, match="trained with players=2"):
        from_sb3(model).act_many(positions(Rules(3)))
    with pytest.raises(ValueError, match="does not fit"):
        from_sb3(model).act_many(positions(Rules(board="11x11")))

    normalised = trained(games := VecNormalize(SB3VecEnv(2, encoding="flat")))
    normalised.save(tmp_path / "normalised.zip")
    halved = gymnasium.wrappers.TransformObservation(
        single := gymnasium.make(DENSE, max_rounds=2), lambda x: x / 2, single.observation_space
    )
    for attempt in (
        lambda: from_sb3(normalised),
        lambda: make(tmp_path / "normalised.zip", trust_pickle=True),
        lambda: from_sb3(MaskablePPO("MlpPolicy", halved)),
    ):
        with pytest.raises(ValueError, match="does not take the flat observations as they are"):
            attempt()
    states.apply(from_sb3(normalised, transform=games.normalize_obs).act_many(states))


def test_a_flat_dataset_holds_the_same_games(tmp_path, capsys):
    dataset(["greedy"], tmp_path / "planes", games=2)
    flags = ["dataset", "greedy", "--games", "2", "--encoding", "flat", "--out"]
    assert main([*flags, str(tmp_path / "flat")]) == 0
    planes, flat = (np.load(tmp_path / name / "000000.npz") for name in ("planes", "flat"))
    assert flat["observation"].shape == (len(planes["action"]), *Rules().shapes("flat")[0])
    assert flat["action_mask"][np.arange(len(flat["action"])), flat["action"]].all()
    assert all(np.array_equal(planes[name], flat[name]) for name in ("outcome", "player", "game"))
    assert main([*flags, str(tmp_path / "planes")]) == 2
    assert "encoding = planes" in capsys.readouterr().err


@pytest.mark.parametrize(
    "returned",
    [
        lambda logits: logits,
        lambda logits: logits.tolist(),
        lambda logits: (logits,),
        lambda logits: (logits, None),
        lambda logits: (logits, np.full(len(logits), np.nan)),
        lambda logits: [logits, np.zeros((len(logits), 1))],
    ],
)
def test_only_a_search_needs_values(returned):
    def highest_id(observations, masks):
        return returned(masks.cumsum(1).astype(float))

    states = positions(Rules())[:20]
    masks = states.observe(encoding="flat")["action_mask"]
    actions = from_policy(highest_id, encoding="flat").act_many(states)
    assert np.array_equal(states.to_flat(actions), masks.cumsum(1).argmax(1))
    with pytest.raises(ValueError, match="values"):
        from_policy(highest_id, encoding="flat", simulations=4).act_many(states)


class Actor(torch.nn.Module):
    """A flat network with logits alone, or with the usual critic of one number."""

    def __init__(self, critic=False):
        super().__init__()
        (features,), ids = Rules().shapes("flat")
        self.layer, self.critic = torch.nn.Linear(features, ids), critic

    def forward(self, observations, masks):
        logits = self.layer(observations)
        return (logits, logits[:, :1]) if self.critic else logits


@pytest.mark.parametrize("simulations", [0, 4])
def test_a_wrong_encoding_is_named(simulations):
    states = positions(Rules())[:3]
    with pytest.raises(ValueError, match='pass encoding="flat"'):
        from_policy(Actor(), simulations=simulations).act_many(states)
    with pytest.raises(ValueError, match='pass encoding="planes"'):
        from_policy(Conv(Rules()), encoding="flat", simulations=simulations).act_many(states)
    with pytest.raises(ZeroDivisionError):  # a policy's own error is left as it is
        from_policy(lambda observations, masks: 1 / 0, simulations=simulations).act_many(states)


@pytest.mark.slow
@pytest.mark.parametrize("critic", [False, True])
def test_a_network_without_values_for_each_player_is_exported(critic, tmp_path):
    pytest.importorskip("onnxscript")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        agent = from_policy(Actor(critic), encoding="flat")
    path, states = export(agent, tmp_path / "actor.onnx"), positions(Rules())
    assert np.array_equal(make(path).act_many(states), agent.act_many(states))
