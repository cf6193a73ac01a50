"""`TextEnv` inside the real TextArena, with its own registry and wrappers."""

import pytest
import textarena
from textarena import wrappers

from otonakodomo_env import text
from readers import reader

SHORT = {"max_rounds": 12, "limit": "nearest"}


def play(env, players):
    env.reset(num_players=players, seed=0)
    done, seen = False, set()
    while not done:
        player, observation = env.get_observation()
        latest = observation.rpartition("The board (")
        assert type(observation) is str and "Dicemond is a race" in observation
        seen.add(player)
        rules = text.rules(env.game.rules)
        done, _ = env.step(reader([{"content": rules}, {"content": "".join(latest[1:])}]))
    rewards, info = env.close()
    assert seen == set(rewards) == set(range(players))
    assert not any(counts["illegal_replies"] for counts in info.values())
    return rewards


@pytest.mark.parametrize("name", ["Otonakodomo-v0", "Otonakodomo-v0-train"])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_self_play_through_make(name, players):
    assert sum(play(textarena.make(name, **SHORT), players).values()) == pytest.approx(0)


@pytest.mark.parametrize(("reward", "least"), [("win", 1), ("progress", 1.5)])
def test_against_an_opponent_under_its_wrappers(reward, least):
    env = textarena.make("Otonakodomo-v0-raw", opponent="random", reward=reward, **SHORT)
    env = wrappers.ClipWordsActionWrapper(wrappers.LLMObservationWrapper(env), 50)
    assert play(wrappers.ActionFormattingWrapper(env), 1)[0] >= least


def test_an_illegal_reply_is_told_why_and_may_try_again():
    env = textarena.make("Otonakodomo-v0", retries=1)
    env.reset(num_players=2, seed=0)
    env.get_observation()
    assert not env.step("[e2 e4]")[0] and "Tries left: 1" in env.get_observation()[1]
    assert env.step("[e2 e4]")[0] and env.close()[0] == {0: -1, 1: 1}


def test_the_rules_follow_a_reset_with_other_players():
    env = textarena.make("Otonakodomo-v0")
    for players in (2, 3):
        env.reset(num_players=players, seed=0)
        assert f"for {players} players" in env.get_observation()[1]


def test_the_raw_environment_gives_the_same_text_as_messages():
    plain = textarena.make("Otonakodomo-v0")
    wrapped = wrappers.GameBoardObservationWrapper(textarena.make("Otonakodomo-v0-raw"))
    for env in (plain, wrapped):
        env.reset(num_players=2, seed=0)
        env.get_observation()
        env.step("[e2 e4]")
    assert plain.get_observation() == wrapped.get_observation()
