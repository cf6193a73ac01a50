"""`opponent={...}` draws an opponent for each game, in every single-seat view."""

from collections import Counter

import gymnasium
import numpy as np
import pytest

from otonakodomo_env.sb3 import SB3VecEnv

ID = "otonakodomo_env:Otonakodomo-v0"


class Lowest:
    pick = 0

    def __init__(self):
        self.batches = []

    def act(self, game):
        return game.legal_actions()[self.pick]

    def act_many(self, states):
        self.batches.append(len(states))
        return np.array([np.flatnonzero(mask)[self.pick] for mask in states.action_mask()])


class Highest(Lowest):
    pick = -1


def first_legal(info):
    return np.argmax(info["action_mask"], -1)


def test_the_agent_that_is_named_plays_the_whole_game():
    def episode(opponent, seed):
        env = gymnasium.make(ID, opponent=opponent, seat=1, max_rounds=2, players=3)
        (_, info), names, done = env.reset(seed=seed), set(), False
        while not done:
            names.add(info["opponent"] if isinstance(opponent, dict) else None)
            *_, done, info = env.step(first_legal(info))
        return env.unwrapped.game.to_text(), names

    members, met = {"Lowest": Lowest(), "Highest": Highest()}, set()
    for seed in range(6):
        end, (name,) = episode(dict.fromkeys(members.values(), 1), seed)
        assert [one for one in members if episode(members[one], seed)[0] == end] == [name]
        met.add(name)
    assert met == set(members)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_vector_draws_for_each_game_and_asks_in_batches(mode):
    def episodes(opponent):
        """The last planes and the opponent's name, by slot and by how many games came before."""
        env = gymnasium.make_vec(
            ID, 40, opponent=opponent, seat=1, max_rounds=1, autoreset_mode=mode
        )
        _, info = env.reset(seed=0)
        found, played, during = {}, Counter(), info.get("opponent")
        while min(played[slot] for slot in range(40)) < 4:
            planes, _, _, ended, info = env.step(first_legal(info))
            last = info.get("final_info", info).get("opponent", [None] * 40)
            for slot in np.flatnonzero(ended):
                assert during is None or last[slot] == during[slot]
                found[slot, played[slot]] = (
                    info.get("final_obs", planes)[slot].tobytes(),
                    last[slot],
                )
                played[slot] += 1
            during = info.get("opponent")
        return {key: value for key, value in found.items() if key[1] < 4}

    low, high = Lowest(), Highest()
    mixed = episodes({low: 3, high: 1})
    alone = {"Lowest": episodes(Lowest()), "Highest": episodes(Highest())}
    for key, (planes, name) in mixed.items():
        assert [one for one in alone if alone[one][key][0] == planes] == [name]
    names = [name for _, name in mixed.values()]
    assert 0.6 < names.count("Lowest") / len(names) < 0.9
    assert any(mixed[slot, 0][1] != mixed[slot, 1][1] for slot in range(40))
    assert low.batches[0] + high.batches[0] == 40


def test_the_draws_follow_the_weights_and_the_seed():
    env = gymnasium.make_vec(ID, 4000, opponent={"greedy": 0.7, "random": 0.3}, seat=0)
    drawn = [env.reset(seed=seed)[1]["opponent"].tolist() for seed in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert drawn[0].count("greedy") / 4000 == pytest.approx(0.7, abs=0.03)


def test_each_seat_may_have_a_mixture_of_its_own():
    seats = [{"greedy": 1, "random": 1}, "greedy", {Lowest(): 1, Lowest(): 1}]
    info = gymnasium.make_vec(ID, 64, players=4, opponent=seats).reset(seed=0)[1]
    assert set(info["opponent"]) == {
        f"{one}, {other}" for one in ("greedy", "random") for other in ("Lowest", "Lowest#2")
    }


def test_the_vec_env_names_the_opponent_and_can_change_it():
    env = SB3VecEnv(8, opponent="random", max_rounds=1)
    env.reset()
    assert "opponent" not in env.step(env.action_masks().argmax(1))[3][0]
    env.opponent = mixture = {"greedy": 1, "random": 1}
    mixture["no such agent"] = 1  # the environment has its own copy
    env.seed(0), env.reset()
    during, dones = None, [False]
    while not dones[0]:
        _, _, dones, infos = env.step(env.action_masks().argmax(1))
        during = during or infos[0]["opponent"]
    assert infos[0]["opponent"] == during and during in ("greedy", "random")


@pytest.mark.parametrize(
    ("mixture", "cause"),
    [
        ({}, "mixture is empty"),
        *(({"greedy": 1, "random": w}, "weight of 'random'") for w in (-1, "1", np.nan, True)),
        ({"greedy": np.inf}, "weight of 'greedy'"),
        ({"greedy": 0}, "above 0"),
        ({"gredy": 1}, "Did you mean 'greedy'"),
        ({0.7: 1}, "an opponent is"),
    ],
)
def test_a_bad_mixture_is_named_and_changes_nothing(mixture, cause):
    env = gymnasium.make(ID, opponent={"random": 1}).unwrapped
    with pytest.raises(ValueError, match=cause):
        env.opponent = mixture
    assert env.reset(seed=0)[1]["opponent"] == "random"


def test_a_member_with_no_weight_is_never_drawn():
    env = gymnasium.make_vec(ID, 200, opponent={"greedy": 0, "random": 1, "td": 0.0}, seat=0)
    assert set(env.reset(seed=0)[1]["opponent"]) == {"random"}
