"""Gumbel search: against an exact solver, and in what it asks of a policy."""

import pickle

import numpy as np
import pytest

import user_networks
from helpers import BOARDS, DATA, decisions, position, record_of
from otonakodomo_agents import Settings, from_policy, gumbel_search, make, play_games, train
from otonakodomo_agents.gumbel import search as search_module
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_env import Game, Plane, Rules, States
from otonakodomo_env.engine import Phase
from otonakodomo_env.nn import decode

CENTRE = 34 + 40


def blind(observation, action_mask):
    players = observation[0, Plane.PLAYERS, 0, 0]
    return np.zeros(action_mask.shape), np.zeros((len(observation), players))


def erratic(observation, action_mask):
    """Logits and values that mean nothing, and pass the rewards, but follow from the position."""
    phases = observation[:, 2:6].reshape(len(observation), -1) @ np.arange(
        4 * observation[0, 0].size
    )
    waves = np.sin(np.outer(phases, np.arange(1, action_mask.shape[1] + 1)))
    return 3 * waves, waves[:, : observation[0, Plane.PLAYERS, 0, 0]] * 1.5


def narrow(observation, action_mask):
    """Rules out all but two dice, and for each its furthest square and the centre: a small game."""
    from_the_end = action_mask[:, ::-1].cumsum(1)[:, ::-1]
    kept = from_the_end <= 1 + (observation[:, Plane.PHASE, 0, :1] == Phase.ACT)
    kept[:, CENTRE] = True
    values = observation[:, Plane.DIE_TOP, 0, : observation[0, Plane.PLAYERS, 0, 0]] / 12
    return np.where(kept, 0, -np.inf), values


def solve(states, policy):
    """By brute force: each seat's value, and the best ids. Equally good ids are equally likely."""
    values, best = states.rewards().astype(float), np.zeros(states.action_mask().shape, bool)
    parent, chance, rolled = states.possible_rolls()
    if len(rolled):
        np.add.at(values, parent, chance[:, None] * solve(rolled, policy)[0])
    if states.action_mask().any():
        seen = states.observe()
        allowed = np.isfinite(policy(*seen.values())[0]) & (seen["action_mask"] == 1)
        parent, ids = np.nonzero(allowed)
        after = solve(states[parent].apply(ids), policy)[0]
        own, most = after[np.arange(len(ids)), states.player[parent]], np.full(len(states), -2.0)
        np.maximum.at(most, parent, own)
        chosen = own > most[parent] - 1e-9
        best[parent[chosen], ids[chosen]] = True
        np.add.at(values, parent[chosen], after[chosen] / best.sum(1)[parent[chosen], None])
    return values, best


def in_turn(states, by_seat):
    players = states.rules.players
    return np.take_along_axis(by_seat, (states.player[:, None] + np.arange(players)) % players, 1)


def near_the_limit(players, rounds_left, purple_left, count, phase="act"):
    """Positions of greedy's second round, in close games that the nearest will soon win."""
    rules, seen = Rules(players, max_rounds=1 + rounds_left, limit="nearest"), []
    seating = np.zeros((8 * count, players), int)
    play_games([make("greedy", 0)], seating, rules, 0, watch=lambda s, *_: seen.append(s))
    states = States.concatenate(seen)
    left = states.records["pool"].sum(1)
    states = states[(states.rounds == 1) & (left == purple_left) & (states.phase == phase)]
    return states[np.ptp(states.distances(), axis=1).argsort(stable=True)[:count]]


def assert_solved(states, policy, simulations):
    values, best = solve(states, policy)
    found, acting = gumbel_search(policy, states, simulations, seed=0), best.any(1)
    assert found.values == pytest.approx(in_turn(states, values), abs=1e-4)
    assert best[acting, found.actions[acting]].all() and (found.actions[~acting] == -1).all()
    assert (found.policy * best).sum(1) == pytest.approx(1.0 * acting)
    return values, best


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_last_two_actions_are_solved(players):
    states = near_the_limit(players, rounds_left=1, purple_left=2, count=6)
    values, best = assert_solved(states, blind, 100_000)
    assert len(np.unique(values, axis=0)) > 1 and (best != states.action_mask()).any()


@pytest.mark.parametrize("players", [2, 3])
def test_a_choice_before_a_roll_and_a_whole_round_is_solved(players):
    states = near_the_limit(players, rounds_left=2, purple_left=1, count=6)
    values, best = assert_solved(states, narrow, 100_000)
    assert len(np.unique(values.round(3))) > 6 and (best.sum(1) == 1).sum() > 2


def test_a_roll_of_one_more_die_is_solved():
    fields = {"max_rounds": 1, "limit": "nearest", "cube": 0, "phase": "roll", "flags": "extra"}
    games = [position("c \n 5 R2n1", 3, qualified="red", **fields)]
    games.append(position("c d \n 6 Y1n2 . \n 5 . B1n2", 3, qualified="blue", **fields))
    assert_solved(States.of(games), narrow, 100_000)


@pytest.mark.parametrize("phase", ["setup_roll", "roll"])
def test_every_roll_is_tried_once_and_has_its_own_chance(phase):
    """The policy wants ones, and five dice can fall in 252 ways."""
    extra = position(cube=0, phase="roll", flags="extra")
    states, pools = States.of([extra if phase == "roll" else Game()]), []

    def policy(observation, action_mask):
        pools.append(tuple(observation[0, Plane.POOL_1 : Plane.POOL_6 + 1, 0, 0]))
        return action_mask, np.array([[1, -1]]) * pools[-1][0] / 6

    found = gumbel_search(policy, states, 252, seed=0)
    assert len(set(pools[1:])) == 252 and {sum(pool) for pool in pools[1:]} == {5}
    assert found.values[0] == pytest.approx([5 / 36, -5 / 36], abs=1e-5)


def test_the_die_that_a_rival_needs_is_taken():
    """Blue would win with the 2, so yellow takes it, and the game is drawn."""
    fields = {"max_rounds": 1, "cube": "spent", "qualified": "blue", "pool": 25, "player": 1}
    states = States.of([position("c \n 5 B2n1", 3, **fields)])
    values, best = assert_solved(states, blind, 20_000)
    assert not values.any() and best[0, 24:30].tolist() == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_values_go_in_turn_order_from_the_observer(players):
    """Whoever looks, this round's dealer is worth 0.3, the next seat 0.1, and so on."""
    worth = np.array([0.3, 0.1, -0.1, -0.3])[:players]

    def policy(observation, action_mask):
        movers.update(dealer := observation[:, Plane.DEALER, 0, 0])
        passes = np.arange(115) == 24 + observation[:, 6:12, 0, 0].argmax(1)[:, None]
        return 20.0 * passes, worth[(np.arange(players) - dealer[:, None]) % players]

    states, movers = (
        States.of([position(players=players, pool=1234 % 10 ** (3 + (players != 3)), rounds=1)]),
        set(),
    )
    found = gumbel_search(policy, states, 4, seed=0, considered=2)
    assert found.values[0] == pytest.approx(worth) and len(movers) > 1


def test_a_win_outweighs_any_guess():
    game = position("c \n 5 R2n1", pool=1234, qualified="red", cube="spent")
    game.apply(game.action_id("c5"))

    def boastful(observation, action_mask):
        return np.arange(115) * action_mask / -100, np.full((len(observation), 2), 50)

    found = gumbel_search(boastful, States.of([game]), 64, seed=0, considered=64)
    assert found.actions == CENTRE and found.policy[0, CENTRE] == 1
    assert found.values[0] == pytest.approx([1, -1])


@pytest.mark.parametrize("rules", [Rules(2), Rules(3, "held", 9), Rules(4, board=BOARDS["13x13"])])
def test_any_position_is_searched_alone_and_no_forced_step_is_asked_about(rules, monkeypatch):
    states, masks = States.of(list(record_of(rules, seed=1).positions())[-300:]), []

    def policy(observation, action_mask):
        masks.append(action_mask)
        return erratic(observation, action_mask)

    found, legal = gumbel_search(policy, states, 24, seed=5, noise=True), states.action_mask()
    choices, acting = legal.sum(1), legal.any(1)
    assert len(masks) == 25 and len(masks[1]) <= np.sum((choices != 1) & ~states.is_over)
    assert (choices == 1).any() and (np.concatenate(masks[1:]).sum(1) != 1).all()
    assert legal[acting, found.actions[acting]].all() and (found.actions[~acting] == -1).all()
    assert found.policy.sum(1) == pytest.approx(1.0 * acting, abs=1e-5)
    assert not found.policy[legal == 0].any()
    assert np.abs(found.values).max() < 1.0001
    assert found.values[-1] == pytest.approx(in_turn(states, states.rewards())[-1])

    monkeypatch.setattr(search_module, "MAX_NODES", 25 * 7)
    again = gumbel_search(erratic, states[::-3], 24, seed=5, noise=True)
    assert all(np.array_equal(a, b[::-3]) for a, b in zip(again, found, strict=True))
    assert (gumbel_search(erratic, states, 24, seed=6, noise=True).actions != found.actions).any()
    assert [len(field) for field in gumbel_search(erratic, states[:0])] == [0, 0, 0]


def test_halving_gives_the_best_ids_the_most_simulations():
    """Red has eight placements, which the values rank."""
    states, poses = States.start(1).roll([[1, 1, 2, 2, 2]]), []

    def policy(observation, action_mask):
        top, north = observation[:, Plane.DIE_TOP : Plane.DIE_NORTH + 1].reshape(2, -1)[:, square]
        poses.append(6 * int(top) + int(north))
        return action_mask * np.arange(115) / -100, np.array([[1, -1]]) * poses[-1] / 100

    square = states.observe()["observation"][0, Plane.CHOSEN].argmax()
    gumbel_search(policy, states, 24, seed=0, considered=8)
    assert np.unique(poses[1:], return_counts=True)[1].tolist() == [1, 1, 1, 1, 3, 3, 7, 7]


def test_with_nothing_to_gain_noise_samples_the_policy():
    records = States.of([position(pool=1234, max_rounds=5000)])[np.zeros(2000, int)].records.copy()
    records["rounds"] = 2 * np.arange(2000)  # so that each has noise of its own
    states = States._of(Rules(max_rounds=5000), records)
    legal, logits = np.flatnonzero(states.action_mask()[0]), np.sin(np.arange(115))
    prior = np.exp(logits[legal]) / np.exp(logits[legal]).sum()

    def policy(observation, action_mask):
        return logits * action_mask, np.zeros((len(observation), 2))

    found = gumbel_search(policy, states, 8, seed=0, noise=True)
    assert found.policy[:, legal] == pytest.approx(np.tile(prior, (2000, 1)), abs=1e-5)
    assert (found.actions[:, None] == legal).mean(0) == pytest.approx(prior, abs=0.025)
    assert set(gumbel_search(policy, states, 8).actions) == {legal[prior.argmax()]}


def test_search_makes_a_player_of_distances_alone():
    def policy(observation, action_mask):
        return action_mask, decode(observation, rules).potentials()

    rules = Rules(3, max_rounds=4, limit="nearest")
    agent = from_policy(policy, simulations=100, seed=0)
    assert win_and_draw_rates(agent, make("random", 0), rules, 30, 0)[0] > 0.8


def test_ppo_and_a_run_search_over_their_whole_policy(tmp_path):
    settings = Settings(steps=1, num_envs=8, max_rounds=1, intervals=1, eval_games=2)
    train(settings, tmp_path, progress=False)
    states = States.of(decisions())
    for name in ("ppo", tmp_path):
        agent, bare = make(f"{name}:simulations=8", seed=1), make(name)
        found = gumbel_search(bare.policy, states, 8, seed=1).actions
        assert np.array_equal(pickle.loads(pickle.dumps(agent)).act_many(states), found)
        assert (found != bare.act_many(states)).any()
    with pytest.raises(ValueError, match="cannot search"):
        make("ppo", weights=DATA / "v0" / "ppo", simulations=8)


def test_a_torch_module_is_searched_and_left_as_it_was():
    module, states = user_networks.Conv(Rules()), States.of(decisions()[::20])
    found = gumbel_search(module, states, 4, seed=0)
    assert np.array_equal(
        from_policy(module, simulations=4, seed=0).act_many(states), found.actions
    )
    assert module.training and module.layers[2].num_batches_tracked == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda logits, values, mask: logits, r"must return \(logits, values\)"),
        (lambda logits, values, mask: (logits, values[:, 0]), r"values must have shape \(1, 2\)"),
        (lambda logits, values, mask: (logits[:, 1:], values), "logits must have shape"),
        (lambda logits, values, mask: (logits + np.nan, values), "logits of legal ids must be fin"),
        (lambda logits, values, mask: (logits + np.inf, values), "logits of legal ids must be fin"),
        (lambda logits, values, mask: (logits - np.inf, values), "logits of legal ids must be fin"),
        (lambda logits, values, mask: (logits, values + np.inf), "values must be finite"),
        (lambda logits, values, mask: (logits, values + (0 if mask.any() else np.nan)), "a roll"),
    ],
)
def test_a_policy_that_goes_wrong_deep_in_the_tree_is_named(spoil, cause):
    calls = []

    def policy(observation, action_mask):
        calls.append(outputs := blind(observation, action_mask))
        return spoil(*outputs, action_mask) if len(calls) > 1 else outputs

    with pytest.raises(ValueError, match=cause):
        gumbel_search(policy, States.of([position(pool=1, player=1, actions_left=1)]), 64)


def test_what_is_never_read_may_be_anything():
    def careless(observation, action_mask):
        logits, values = erratic(observation, action_mask)
        logits[action_mask == 0], observation[:], action_mask[:] = np.nan, 0, 0
        return logits.T.copy().T, values.tolist()

    states = States.of(decisions()[::5])
    found, wanted = (gumbel_search(policy, states, 16, seed=0) for policy in (careless, erratic))
    assert all(map(np.array_equal, found, wanted))


def test_a_sampling_search_samples_anew_for_each_call_and_each_position():
    state = States.start(1).roll([[1, 2, 3, 4, 5]])
    one, many = (from_policy(blind, simulations=8, deterministic=False, seed=1) for _ in range(2))
    in_turn = [one.act(state.game(0)) for _ in range(150)]
    assert set(in_turn) == set(state.game(0).legal_actions())
    assert many.act_many(state[np.zeros(150, int)]).tolist() == in_turn
