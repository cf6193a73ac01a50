"""The flat encoding and the progress reward, in every view."""

import hashlib
import json
import re
import warnings

import gymnasium
import numpy as np
import pettingzoo.test
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_sb3

from helpers import BOARDS, DATA, ROOT, after, decisions, position, record_of
from otonakodomo_agents import make, play_games
from otonakodomo_env import (
    BatchEnv,
    Game,
    IllegalActionError,
    MalformedActionError,
    Rules,
    States,
    env,
)
from otonakodomo_env.engine import Phase
from otonakodomo_env.sb3 import SB3VecEnv

DENSE, AT, FIRST_TARGET = "otonakodomo_env:OtonakodomoDense-v0", Rules().flat_fields, 44
RULES = {
    "2": Rules(),
    "3 held": Rules(3, "held"),
    "4 11x11": Rules(4, board="11x11"),
    "2 7x7": Rules(board=BOARDS["7x7"]),
    "3 13x13": Rules(3, board=BOARDS["13x13"]),
}


def flat(game, player=None):
    return game.observe(player, encoding="flat")


def field(game, name, player=None):
    return (flat(game, player)["observation"] / Rules().flat_scales)[AT[name]].squeeze().tolist()


def can_win_now(game):
    centre = 34 + game.rules.size**2 // 2
    return game.phase == "die" and centre in game.legal_actions()


@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
def test_the_ids_map_one_to_one_in_every_phase(rules):
    games, phases, wins = [g for seed in range(9) for g in decisions(rules, seed)], set(), 0
    for game in games:
        ids = flat(game)["action_mask"].nonzero()[0].tolist()
        meant = [game.from_flat(flat_id) for flat_id in ids]
        if can_win_now(game):
            (won := game.copy()).apply(ids[0], encoding="flat")
            assert len(ids) == 1 and won.winner == game.player
            wins += 1
        else:
            assert sorted(meant) == game.legal_actions()
        phases.add(game.phase)
    assert wins and len(phases) == len(Phase) - 3  # all but the two rolls and the end

    states = States.of(games)
    seen = states.observe(encoding="flat")
    rows, ids = seen["action_mask"].nonzero()
    assert np.array_equal(states[rows].to_flat(states[rows].from_flat(ids)), ids)
    space = env(rules, encoding="flat").observation_space("player_0")["observation"]
    assert all(map(space.contains, seen["observation"]))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_vector_tells_apart_whatever_the_planes_do(players):
    states = States.of(list(record_of(Rules(players), 1).positions())[::3])
    states = States.concatenate([states, states[~states.is_over].options().after[::3]])
    for observer in range(players):
        planes, vectors = (states.observe(observer, encoding=e) for e in ("planes", "flat"))
        vectors["observation"][:, AT["rounds_left"]] = 0
        shown = {}
        for vector, plane in zip(vectors["observation"], planes["observation"], strict=True):
            assert shown.setdefault(vector.tobytes(), plane.tobytes()) == plane.tobytes()
        assert not vectors["action_mask"][states.player != observer].any()


def test_the_fields_of_a_known_position():
    diagram = "e h i \n 9 . . R1n2 \n 8 . R3n1 . \n 6 . Y1n2 . \n 4 R6n2 . ."
    game = position(diagram, pool=1255, cube="spent")
    assert field(game, "pool") == [0.5, 0.5, 0, 0, 1, 0] and field(game, "rounds_left") == 1
    assert np.argmax(field(game, "dice.top"), 1)[:3].tolist() == [0, 2, 5]  # the furthest first
    assert field(game, "dice.square.file")[:3] == [1, 0.75, 0]
    assert field(game, "dice.square.to_corner")[:3] == pytest.approx([0, 2 / 9, 9 / 9])
    assert field(game, "dice.square.is_front")[:3] == [1, 1, 0]
    assert field(game, "dice.matched")[:3] == [1, 0, 0]
    assert field(game, "colours.fronts") == [1, 0, 0, 0]
    assert field(game, "colours.fronts", 1) == [0, 0, 1, 0]
    # Yellow's h6 is in yellow's own frame, in which it too heads for the top right.
    assert [field(game, f"dice.square.{name}")[5] for name in ("file", "rank")] == [-0.25, 0.75]
    assert game.to_flat(game.action_id("h6")) == 34 + 5
    chosen = after(game, "h6")
    assert field(chosen, "chosen_die") == field(game, "dice")[5]
    assert chosen.action_name(chosen.from_flat(FIRST_TARGET + 9 * 7 + 4)) == "h5"

    runner = position("c \n 5 R2n1", pool=1344, qualified="red", cube="spent")
    assert field(runner, "colours.winning_faces")[0] == [0, 1, 0, 0, 0, 1]  # and the 6 on c3
    assert field(runner, "dice.threat")[0] == 1 and field(runner, "dice.reaches_centre")[0] == 0
    assert field(after(runner, "c5"), "winning_tops")[:2] == [0, 1]


@pytest.mark.parametrize("phase", ["die", "cube_target"])
def test_a_saving_is_the_distance_that_the_move_then_saves(phase):
    games = [g for seed in range(4) for g in decisions(Rules(4), seed) if g.phase == phase]
    assert games
    for game in [game for game in games if not can_win_now(game)][:60]:
        seen, before = flat(game), States.of([game]).distances()[0, game.player]
        savings = seen["observation"][AT["target_savings"]]
        for square in seen["action_mask"][FIRST_TARGET:].nonzero()[0]:
            (moved := game.copy()).apply(FIRST_TARGET + square, encoding="flat")
            left = States.of([after(moved, "?")]).distances()[0, game.player]
            assert 4 * savings[square] == before - left
        assert field(game, "chosen_die.saving") == max(0, savings.max())


@pytest.mark.parametrize("end", [0, -1])
def test_the_order_of_the_ids_is_no_strategy(end):
    class Fixed:
        def act(self, game):
            return game.from_flat(flat(game)["action_mask"].nonzero()[0][end])

    seating = np.array([[0, 1], [1, 0]] * 10)
    final = play_games([Fixed(), make("greedy", 0)], seating, Rules(max_rounds=40), 0).final
    assert np.mean(final.winner == seating.argmax(1)) > 0.8
    assert not (final.winner == seating.argmin(1)).any()


def test_every_view_shows_what_the_game_does():
    def same(game, observation, mask):
        return all(map(np.array_equal, flat(game).values(), (observation, mask)))

    options, rng = {"encoding": "flat", "players": 3, "max_rounds": 4}, np.random.default_rng(0)

    def pick(masks):
        return (masks * rng.random(masks.shape)).argmax(-1)

    aec, batch = env(**options), BatchEnv(3, seed=0, **options)
    single, vector = gymnasium.make(DENSE, **options), gymnasium.make_vec(DENSE, 3, **options)
    aec.reset(seed=0)
    step, (one, info), (many, infos) = batch.reset(), single.reset(seed=0), vector.reset(seed=0)
    seen, ended = (native := SB3VecEnv(3, **options)).reset(), 0
    for _ in range(80):
        assert same(aec.game, *aec.last()[0].values())
        assert same(batch.game(2), step.observation[2], step.action_mask[2])
        assert same(single.unwrapped.game, one, info["action_mask"])
        assert same(vector.unwrapped.batch.game(1), many[1], infos["action_mask"][1])
        assert same(native.get_attr("game")[1], seen[1], native.action_masks()[1])
        aec.step(pick(aec.last()[0]["action_mask"]))
        step = batch.step(pick(step.action_mask))
        one, _, _, truncated, info = single.step(pick(info["action_mask"]))
        many, *_, infos = vector.step(pick(infos["action_mask"]))
        seen = native.step(pick(native.action_masks()))[0]
        if truncated:
            (one, info), ended = single.reset(), ended + 1
        if aec.game.is_over:
            aec.reset()
    assert ended
    assert step.action_mask[np.arange(3), batch.random_actions()].all()
    before = batch.states()
    batch.step(actions := make("greedy", 0).act_batch(batch), encoding="planes")
    assert batch.game(0).dice == before.apply(actions).game(0).dice


def test_the_libraries_checkers_pass():
    with warnings.catch_warnings(action="ignore"):
        check_env(gymnasium.make(DENSE).unwrapped)
        check_for_sb3(gymnasium.make(DENSE))
        pettingzoo.test.api_test(env(encoding="flat", reward="progress", max_rounds=5), 300)


def test_wrong_ids_and_options_are_named():
    game = position(pool=1234)
    with pytest.raises(IllegalActionError, match=r"flat id 0 is illegal.*34 \("):
        game.apply(0, encoding="flat")
    with pytest.raises(MalformedActionError, match="124"):
        game.apply(125, encoding="flat")
    with pytest.raises(IllegalActionError, match="position 1"):
        States.of([game, game]).apply([34, 0], encoding="flat")
    assert game == position(pool=1234)
    for options, cause in (
        ({"encoding": "flt"}, "Did you mean 'flat'"),
        ({"reward": "dense"}, "win, progress"),
        ({"reward": "progress", "shaping": 1, "gamma": 1}, "leave out shaping"),
    ):
        for view in (env, lambda **o: BatchEnv(1, **o), lambda **o: gymnasium.make(DENSE, **o)):
            with pytest.raises(ValueError, match=cause):
                view(**options)


@pytest.mark.parametrize("players", [2, 3])
def test_progress_adds_up_to_the_distance_saved_and_the_result_by_any_path(players):
    """So going back and forth earns nothing, and a late win earns what an early one does."""
    options = {"players": players, "reward": "progress", "max_rounds": 30}
    batch, agent = BatchEnv(12, seed=0, **options), make("greedy", 0, epsilon=0.4)
    batch.reset()
    start, totals, wins = batch.states().distances(), np.zeros((12, players)), 0
    for _ in range(500):
        step = batch.step(agent.act_batch(batch))
        totals += step.rewards
        for slot in np.flatnonzero(step.terminated | step.truncated):
            final = States.of([batch.finished_game(slot)])
            left = final.distances()[0] * (np.arange(players) != final.winner[0])
            expected = 0.1 * (start[slot] - left) + final.rewards()[0]
            assert totals[slot] == pytest.approx(expected, abs=1e-4)
            totals[slot], wins = 0, wins + step.terminated[slot]
    assert wins > 5

    aec, paid = env(**options), np.zeros(players)
    aec.reset(seed=0)
    for name in aec.agent_iter():
        _, reward, terminated, truncated, _ = aec.last()
        paid[int(name[-1])] += reward
        aec.step(None if terminated or truncated else agent.act(aec.game))
    assert paid[aec.game.winner] == pytest.approx(0.1 * start[0, aec.game.winner] + 1, abs=1e-4)

    single = gymnasium.make(DENSE, **options, opponent="random", seat=1)
    single.reset(seed=0)
    game, paid = single.unwrapped.game, 0
    while not game.is_over:
        paid += single.step(game.to_flat(make("greedy", 0).act(game)))[1]
    assert paid == pytest.approx(0.1 * start[0, 1] + 1, abs=1e-4)


def test_the_guide_has_every_field():
    guide = (ROOT / "docs" / "encodings.md").read_text("utf-8")
    named = set(re.findall(r"`(\w+)`", guide))
    assert [name for name in AT if name.rpartition(".")[2] not in named] == []
    top = np.concatenate([indices.ravel() for name, indices in AT.items() if "." not in name])
    assert top.tolist() == list(range(len(flat(Game())["observation"])))


def digest(rules):
    states, seen = States.of(list(record_of(rules).positions())), hashlib.sha256()
    for observer in range(rules.players):
        vectors, masks = states.observe(observer, encoding="flat").values()
        seen.update(np.round(vectors * 997).astype(np.int16).tobytes() + masks.tobytes())
    return seen.hexdigest()[:16]


def test_the_encoding_is_frozen():
    frozen = json.loads((DATA / "flat.json").read_text())
    assert {name: digest(rules) for name, rules in RULES.items()} == frozen
