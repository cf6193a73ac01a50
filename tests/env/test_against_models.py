"""The engine against recorded games of other models, and against the slow model."""

import hashlib
import json
import random

import numpy as np
import pytest

from helpers import BOARDS, DATA, after, decisions, steps_of
from otonakodomo_env import Game, Record, Rules, States
from otonakodomo_env.core.rules import PARTS
from otonakodomo_env.engine import SQUARE
from otonakodomo_env.formats.board import rows_of
from slow_model import Model, name

CONFORMANCE = [json.loads(line) for line in (DATA / "conformance.jsonl").read_text().splitlines()]


def test_conformance_games_replay_exactly():
    """`legal` is a hash of the player and the legal ids at every step."""
    assert len(CONFORMANCE) == 96
    for number, known in enumerate(CONFORMANCE):
        game, seen = Game(Rules(**known["rules"])), hashlib.sha256()
        for step in known["steps"].split():
            if step[0] == "r":
                game.roll(map(int, step[1:]))
            else:
                seen.update(f"{game.player}{game.legal_actions()}".encode())
                game.apply(int(step))
        found = game.is_over, game.winner, game.rounds, seen.hexdigest()[:16]
        assert found == (True, known["winner"], known["rounds"], known["legal"]), number


@pytest.mark.parametrize(
    ("players", "entry", "board"),
    [
        (2, "latched", "9x9"),
        (3, "held", "9x9"),
        (4, "latched", "11x11"),
        (2, "held", "7x7"),
        (3, "latched", "7x7"),
        (4, "held", "13x13"),
    ],
)
def test_the_engine_agrees_with_the_slow_model(players, entry, board):
    rules = Rules(players, entry, 30, BOARDS.get(board, board))
    replay_in_both(rules, steps_of(rules, seed=players, noise=0.15), checked=0.4)


def mixture(seed):
    """The first six leave out one part each, and the rest any parts."""
    rng = random.Random(seed)
    without = PARTS[seed : seed + 1] or rng.sample(PARTS, rng.randint(2, len(PARTS)))
    players, entry = rng.choice([2, 3, 4]), rng.choice(["latched", "held"])
    return Rules(players, entry, 20, rng.choice(["7x7", "9x9"]), "nearest", without)


@pytest.mark.parametrize("seed", range(24))
def test_the_engine_agrees_with_the_slow_model_without_parts_of_the_game(seed):
    rules = mixture(seed)
    steps = list(steps_of(rules, seed, noise=0.15))
    replay_in_both(rules, steps, checked=0.2)
    record = Record(rules, steps)
    assert Record.from_text(record.to_text()) == record
    for game in list(record.positions())[::5]:
        assert Game.from_text(game.to_text()) == game


def replay_in_both(rules, steps, checked):
    """`checked` is the share of the choices at which all options are compared."""
    game, names, rng = Game(rules), [], random.Random(0)
    options = rules.players, rules.entry, rules.max_rounds, rules.limit, rules.without
    model = Model(rows_of(rules.board), *options)
    for step in steps:
        if isinstance(step, list):
            assert game.dice_to_roll == model.waiting_for
            game.roll(step)
            model.send(step)
            continue
        if not names:
            assert game.player == model.player
            if rng.random() < checked or game.phase == "lead":
                assert {option.name for option in game.options()} == set(model.waiting_for)
        names.append(game.action_name(step))
        game.apply(step)
        game.observe()
        if " ".join(names) in model.waiting_for:
            model.send(model.waiting_for[" ".join(names)])
            names = []
            won = {name(model.centre)}  # the winning die's pose is not chosen
            assert {d for d in game.dice if d.square not in won} == {
                (die[0], name(s), *die[1:]) for s, die in model.board.items() if name(s) not in won
            }
            assert (game.pool, game.cube) == (sorted(model.pool), model.cube)
            assert (set(game.qualified), game.rounds) == (model.qualified, model.rounds)
    assert (model.waiting_for, model.winner, names) == (None, game.winner, [])
    return game


@pytest.mark.parametrize("seed", range(8))
def test_the_legal_targets_are_the_squares_that_have_poses(seed):
    """The first come from sets of squares, and the second from the paths that carry poses."""
    rules = mixture(seed)
    states = States.of([game for game in decisions(rules, seed) if game.phase == "act"])
    parent, chosen = np.nonzero(states.action_mask()[:, SQUARE:])
    aiming = states[parent].apply(SQUARE + chosen)
    options = aiming.options()
    offered = np.zeros_like(aiming.action_mask())
    offered[options.parent, options.steps[:, 0]] = 1
    assert offered[:, SQUARE:].any() and np.array_equal(offered, aiming.action_mask())


def test_each_option_is_where_its_steps_lead():
    game = Game()
    for number, step in enumerate(steps_of(Rules(), seed=3)):
        game.roll(step) if isinstance(step, list) else game.apply(step)
        for option in game.options()[::41] if number % 5 == 0 else []:
            assert after(game, option.name) == option.game
            assert option.steps[0] in game.legal_actions()
            assert len(option.steps) == len(option.name.split())


@pytest.mark.parametrize(("players", "entry"), [(2, "latched"), (3, "held"), (4, "latched")])
def test_the_nearest_player_wins_at_the_limit_as_in_the_slow_model(players, entry):
    winners = set()
    for seed in range(12):
        rules = Rules(players, entry, 1 + seed * seed // 12, limit="nearest")
        game = replay_in_both(rules, steps_of(rules, seed), checked=0)
        assert game.outcome.reason == "nearest" or game.rounds < rules.max_rounds
        assert Game.from_text(game.to_text()).outcome == game.outcome
        winners.add(game.winner)
    assert winners >= set(range(players))
