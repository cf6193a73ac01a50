"""The options of the views: each does what it says, or is refused."""

import copy
import shutil
import warnings
from collections import UserDict, UserList
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as vector_wrappers

from helpers import DATA, position
from otonakodomo_agents import endgames, make
from otonakodomo_env import (
    BatchEnv,
    Game,
    IllegalActionError,
    MalformedActionError,
    PlanesId,
    Progress,
    Rules,
    States,
    env,
    raw_env,
)
from otonakodomo_env.sb3 import SB3VecEnv
from user_agents import First

ID = "Otonakodomo-v0"
SEATED = {
    "single": lambda **options: gymnasium.make(ID, **options).unwrapped,
    "vector": lambda **options: gymnasium.make_vec(ID, 1, **options),
    "sb3": lambda **options: SB3VecEnv(1, **options),
}
VIEWS = {"aec": env, **SEATED}


def reset(view, seed=0, options=None):
    if not isinstance(view, SB3VecEnv):
        return view.reset(seed=seed, options=options)
    view.seed(seed)
    view.set_options(options)
    return view.reset()


def game_of(view):
    if isinstance(view, SB3VecEnv):
        return view.get_attr("game")[0]
    return view.game(0) if hasattr(view, "num_envs") else view.game


def step(view, action):
    """Play one id in the only game. A vector is given a list, in which an id keeps its type."""
    return view.step([action] if hasattr(view, "num_envs") else action)


def play(view, steps):
    """The learner plays its first legal ids."""
    for _ in range(steps):
        view.step(view.action_masks().argmax(-1))
    return game_of(view)


def same(ours, theirs):
    """Arrays, or dicts of them, in which Gymnasium's own may have keys that ours lack."""
    if isinstance(ours, dict):
        return all(same(value, theirs[key]) for key, value in ours.items())
    if ours.dtype == object:
        return all(np.array_equal(*pair) for pair in zip(ours, theirs, strict=True))
    return np.allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("case", ["draw", "nearest", "whole games", "endgames"])
def test_each_autoreset_mode_is_gymnasiums_own(mode, case):
    options = {"opponent": First(), "seat": 1, "shaping": 1, "gamma": 0.9, "render_mode": "ansi"}
    if case == "endgames":  # of which the opponent wins some at once
        options |= {"starts": endgames(7, 1, seed=0), "opponent": make("greedy", 1)}
    elif case != "whole games":
        options |= {"max_rounds": 2, "limit": case}
    options["progress"] = case != "draw"
    ours = gymnasium.make_vec(ID, 1, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 1, "sync", {"autoreset_mode": mode}, **options)
    assert all(map(same, ours.reset(seed=4), theirs.reset(seed=4)))
    greedy, episodes = make("greedy", 0), 0
    while episodes < (8 if case == "endgames" else 3):
        actions = greedy.act_batch(ours.batch)
        told, expected = ours.step(actions), theirs.step(actions)
        assert all(map(same, told, expected)) and told[4].keys() == expected[4].keys()
        assert np.array_equal(ours.action_masks(), told[4]["action_mask"])
        if told[2] or told[3]:
            episodes += 1
            assert ours.render() == theirs.render()


def test_next_step_mode_takes_gymnasiums_wrappers_and_holds_only_the_games_that_ended():
    bare = gymnasium.make_vec(ID, 6, autoreset_mode="NextStep", illegal="raise")
    view = vector_wrappers.RecordEpisodeStatistics(vector_wrappers.FlattenObservation(bare))
    greedy, lengths, waiting = make("greedy", 0), np.zeros(6), np.zeros(6, bool)
    assert view.reset(seed=0)[0].shape == (6, 24 * 81)
    while view.episode_count < 12:
        _, rewards, terminated, truncated, info = view.step(
            np.where(waiting, 114, greedy.act_batch(bare.batch))
        )
        lengths = np.where(waiting, 0, lengths + 1)
        waiting = terminated | truncated
        assert np.array_equal(rewards != 0, terminated) and not waiting.all()
        if waiting.any():
            assert np.array_equal(info["episode"]["l"][waiting], lengths[waiting])
    assert gymnasium.make_vec(ID, 1).metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    with pytest.raises(ValueError, match="sync"):
        gymnasium.make_vec(ID, 1, autoreset_mode=AutoresetMode.DISABLED)


def test_an_old_gymnasium_gets_a_warning_where_it_would_miscount(monkeypatch):
    monkeypatch.setattr(gymnasium, "__version__", "1.2.2")
    with pytest.warns(UserWarning, match="RecordEpisodeStatistics"):
        gymnasium.make_vec(ID, 1)
    with warnings.catch_warnings(action="error"):
        gymnasium.make_vec(ID, 1, autoreset_mode="next_step"), SB3VecEnv(1)
        monkeypatch.setattr(gymnasium, "__version__", "1.10.0")
        gymnasium.make_vec(ID, 1)


def test_every_info_has_the_same_keys_and_types():
    view, ended = SEATED["single"](max_rounds=1), False
    first = reset(view)[1]
    while not ended:
        *_, ended, info = view.step(view.action_masks().argmax())
        assert [(k, type(v)) for k, v in info.items()] == [(k, type(v)) for k, v in first.items()]
    assert (first["outcome"], info["outcome"]) == ("", "round_limit")


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("key", ["postion", "Position", "fen", "gamenumber"])
def test_a_mistyped_reset_option_is_refused(view, key):
    value = 3 if key == "gamenumber" else position(pool=1234).to_text()
    with pytest.raises(ValueError, match="option"):
        reset(VIEWS[view](), options={key: value})


def test_a_foreign_reset_option_gets_a_warning_unless_its_library_is_known():
    with pytest.warns(UserWarning, match="'difficulty' is ignored"):
        env().reset(options={"difficulty": 2})
    with warnings.catch_warnings(action="error"):
        env().reset(options={"options": 1, "minari_autoseed": False})


@pytest.mark.parametrize("view", SEATED)
def test_setting_the_opponent(view):
    changed, expected = SEATED[view](seat=0), SEATED[view](seat=0, opponent=First())
    reset(changed), reset(expected)
    changed.opponent = "user_agents:First"
    with pytest.raises(ValueError, match="Did you mean 'greedy'"):
        changed.opponent = "gredy"
    assert changed.opponent == "user_agents:First" and play(changed, 30) == play(expected, 30)
    reset(changed, 1), reset(expected, 1)
    assert play(changed, 30) == play(expected, 30)


@pytest.mark.parametrize("view", VIEWS)
def test_no_other_option_is_silently_left_unchanged(view):
    made = VIEWS[view]()
    for name in ["rules", "players", "max_rounds", "shaping", "illegal"] + ["seat"] * (
        view != "aec"
    ):
        with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
            setattr(made, name, 1)
    made.render_mode = "ansi"
    reset(made)
    assert str(game_of(made)) in made.render()


@pytest.mark.parametrize("view", VIEWS)
def test_every_option_can_be_read(view):
    plain = {"encoding": "planes", "reward": "win", "shaping": 0, "gamma": None, "progress": False}
    dense = {"encoding": "flat", "reward": "progress", "illegal": "random", "progress": True}
    shaped = {"shaping": 2, "gamma": 0.9, "players": 3, "board": "11x11", "without": ("swap",)}
    for given, expected in (({}, plain), (dense, dense), (shaped, shaped)):
        made = VIEWS[view](**given)
        assert {name: getattr(made, name) for name in expected} == expected
    if view == "sb3":
        assert made.get_attr("encoding") == ["planes"]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("reward", ["win", "progress"])
def test_a_discount_that_nothing_uses_gets_a_warning(view, reward):
    with pytest.warns(UserWarning, match="gamma=0.9 has no effect"):
        VIEWS[view](reward=reward, gamma=0.9)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "gamma")
        VIEWS[view](shaping=1, gamma=0.9)


def test_a_subclass_may_use_an_options_name():
    class Mine(raw_env):
        def __init__(self):
            super().__init__()
            self.gamma = 0.5

    assert Mine().gamma == 0.5


@pytest.mark.parametrize("view", SEATED)
def test_options_as_a_configuration_file_gives_them(view):
    mixture = {"greedy": 1, "random": 3, "td": 0}
    clean = {"opponent": ["greedy", mixture], "without": "jump", "max_rounds": 100}
    clean |= {"encoding": "flat", "reward": "progress", "illegal": "raise", "seat": "random"}
    typed = {key: value.upper() for key, value in clean.items() if isinstance(value, str)}
    typed |= {"opponent": UserList(["greedy", UserDict(mixture)]), "max_rounds": 1e2}
    typed["without"] = UserList(["JUMP"])
    games = []
    for options, seed in ((clean, 1000), (typed, 1e3)):
        made = SEATED[view](players=3, **options)
        reset(made, seed)
        games.append(play(made, 10))
    assert games[0] == games[1] and (made.encoding, made.illegal) == ("flat", "raise")


@pytest.mark.parametrize("view", VIEWS)
def test_an_agents_id_plays_its_move_in_either_encoding(view):
    options = {"max_rounds": 4, "illegal": "raise"} | ({} if view == "aec" else {"seat": 1})
    flat, planes = VIEWS[view](encoding="flat", **options), VIEWS[view](**options)
    reset(flat), reset(planes)
    greedy, differed = make("greedy", 0), 0
    while game_of(planes).rounds < 3:
        action = greedy.act(game_of(flat))
        differed += game_of(flat).to_flat(action) != action
        step(flat, action), step(planes, action)
        assert game_of(flat) == game_of(planes)
    assert differed > 5


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("encoding", ["flat", "planes"])
def test_an_id_of_the_other_encoding_gets_the_call_to_use(view, encoding):
    game = position(pool=1234)
    die = game.action_id("c3")
    wrong, call = (die, "to_flat") if encoding == "flat" else (game.to_flat(die), "from_flat")
    if encoding == "planes":
        wrong = next(id for id in range(34, 44) if id not in game.legal_actions())

    def started(illegal):
        reset(made := VIEWS[view](encoding=encoding, illegal=illegal, starts=States.of([game])))
        return made

    with pytest.raises(IllegalActionError, match=call):
        step(strict := started("raise"), wrong)
    assert game_of(strict) == game
    with pytest.warns(UserWarning, match=call):
        step(started("forfeit"), wrong)
    with pytest.warns(UserWarning, match="Few ids are legal") as warned:
        step(started("forfeit"), 30)
    assert "_flat" not in str(warned[0].message)
    with pytest.raises(IllegalActionError):  # though it may be a legal flat id
        step(started("raise"), PlanesId(next(i for i in (34, 35) if i not in game.legal_actions())))
    with pytest.raises(MalformedActionError):
        step(started("forfeit"), 125)


def hints_in(view, games, agent, **options):
    """The warnings about rewards in so many short games, in which `agent` is the learner."""
    made = VIEWS[view](**options)
    with warnings.catch_warnings(record=True, action="always") as warned:
        for seed in range(games):
            reset(made, seed)
            over = False
            while not over:
                told = step(made, agent.act(game_of(made)))
                if view == "aec":
                    over = made.game.is_over
                else:
                    over = np.any(told[2]) or (view != "sb3" and np.any(told[3]))
    return [str(one.message) for one in warned if "nothing to learn" in str(one.message)]


@pytest.mark.parametrize("view", VIEWS)
def test_a_run_of_games_without_a_win_gets_one_hint(view):
    last_round = {"starts": States.of([position(pool=12, max_rounds=1, player=1)]), "max_rounds": 1}
    assert not hints_in(view, 19, First(), **last_round)
    (hint,) = hints_in(view, 45, First(), **last_round)
    assert 'reward="progress"' in hint and 'encoding="flat"' in hint
    assert not hints_in(view, 25, First(), reward="progress", **last_round)
    assert not hints_in(view, 25, make("greedy", 0), starts=endgames(25, 1, seed=0))
    assert 'reward="progress"' in type(VIEWS[view]()).__doc__ and "progress" in env.__doc__


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_leaves_out_parts_of_the_game(view):
    options = {} if view == "aec" else {"opponent": "random"}
    reset(made := VIEWS[view](without="entry,cube", **options))
    game = game_of(made)
    assert game.rules == Rules(without=("cube", "entry")) and game.cube == "spent"


@pytest.mark.parametrize("view", SEATED)
def test_an_opponent_is_any_spec(view):
    def played(opponent, **options):
        reset(made := SEATED[view](opponent=opponent, seat=1, **options))
        return play(made, 12)

    assert played("user_agents:First:skip=2") == played(First(2)) != played(First())
    assert played("greedy:seed=5") == played(make("greedy", 5))
    model = DATA / "v0" / "maskable.zip"
    assert played(model, trust_pickle=True) == played(make(model, trust_pickle=True))
    with pytest.raises(ValueError, match="trust_pickle=True"):
        played(model)


@pytest.mark.parametrize("view", SEATED)
def test_an_opponents_file_is_read_once(view, tmp_path):
    run = shutil.copytree(DATA / "v0" / "td", tmp_path / "td")
    made = SEATED[view](opponent={run: 1}, seat=1)
    reset(made)
    first = play(made, 12).copy()
    shutil.rmtree(run)
    reset(made)
    assert play(made, 12) == first


def test_a_vector_whose_opponent_raised_does_not_play_the_learners_ids_for_it():
    reset(view := SEATED["vector"](seat=0))
    view.opponent = First(skip=None)
    with pytest.raises(TypeError):
        play(view, 20)
    with pytest.raises(RuntimeError, match="reset"):
        play(view, 1)


def test_the_vec_env_answers_for_single_games():
    view, single = SB3VecEnv(3, seat=1, render_mode="ansi"), SEATED["single"]()
    view.reset()
    assert view.get_attr("action_space") == [single.action_space] * 3
    assert view.get_attr("observation_space", 1) == [single.observation_space]
    assert view.get_attr("seat", np.array([0, 2])) == [1, 1]
    assert np.array_equal(view.get_attr("action_masks", -1)[0](), view.action_masks()[2])
    assert view.render() == "\n\n".join(map(str, view.get_attr("game")))
    view.set_attr("opponent", "random")
    with pytest.raises(ValueError, match="share"):
        view.set_attr("opponent", "td", 0)
    assert view.get_attr("opponent") == ["random"] * 3
    view.render_mode = "rgb_array"
    assert view.render().shape[0] == 2 * view.get_images()[0].shape[0]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("how", ["argument", "option", "attribute"])
def test_every_game_starts_from_the_start_positions(view, how):
    games = [position(pool=pool, max_rounds=1, player=1) for pool in (12, 34, 56)]
    starts = States.of(games)
    made = VIEWS[view](max_rounds=1, **{"starts": starts} if how == "argument" else {})
    if how == "attribute":
        made.starts = starts
    reset(made, options={"starts": starts} if how == "option" else None)
    for game in games * 2:
        assert game_of(made) == game
        if view in ("aec", "single"):
            made.reset()
        else:
            while not np.any(made.step(made.action_masks().argmax(-1))[2 if view == "sb3" else 3]):
                pass
    for wrong in (games, starts[:0], States.start(1, players=3)):
        with pytest.raises(ValueError, match="start"):
            made.starts = wrong
    assert made.starts == starts
    made.starts = None
    reset(made)
    assert game_of(made).phase == "setup"


@pytest.mark.parametrize("view", SEATED)
def test_starts_from_which_the_learner_never_acts_are_refused(view):
    starts = States.of([position(pool=12, max_rounds=1, player=1)])
    with pytest.raises(ValueError, match="before the learner could act"):
        reset(SEATED[view](max_rounds=1, starts=starts, seat=0))


@pytest.mark.parametrize("seat", [0, 2])
def test_at_the_limit_the_nearest_wins_in_every_view(seat):
    rules, greedy = Rules(3, max_rounds=4, limit="nearest"), make("greedy", 0)
    options = {"rules": rules, "opponent": "random", "seat": seat, "progress": True}
    single, vec = SEATED["single"](**options), SEATED["sb3"](**options)
    reset(single), reset(vec)
    while not single.game.is_over:
        action = greedy.act(single.game)
        _, reward, terminated, truncated, info = single.step(action)
        _, rewards, dones, infos = vec.step(np.array([action]))
        assert [infos[0][key] for key in Progress._fields] == [info[k] for k in Progress._fields]
    assert (reward, terminated, truncated, rewards[0], dones[0]) == (1, True, False, 1, True)
    assert not infos[0]["TimeLimit.truncated"] and 0.1 < info["distance_covered"] < 0.9
    for last in (info, infos[0]):
        assert (last["outcome"], last["is_success"]) == ("nearest", True)


def test_progress():
    reset(aec := env(progress=True))
    nothing = {"distance_covered": 0, "qualified": False, "cube_taken": False}
    assert aec.infos == {"player_0": nothing, "player_1": nothing}
    greedy, random = make("greedy", 0), make("random", 0)
    while not aec.game.is_over:
        aec.step((random if aec.game.player else greedy).act(aec.game))
        assert aec.infos["player_1"]["cube_taken"] == (aec.game.cube != "centre")
    assert aec.infos["player_0"] == {"distance_covered": 1, "qualified": True, "cube_taken": True}
    assert not aec.infos["player_1"]["qualified"]
    start, now = States.of([Game(), aec.game]).distances()[:, 1]
    assert aec.infos["player_1"]["distance_covered"] == pytest.approx(max(0, 1 - now / start))
    reset(plain := env())
    assert plain.infos["player_0"] == {}


@pytest.mark.parametrize("players", [2, 3])
def test_endgames_are_so_many_rounds_from_the_end(players):
    last, earlier, first = (endgames(40, n, players=players, seed=1) for n in (1, 4, 1000))
    assert len(last) == 40 and np.array_equal(earlier.rounds, last.rounds - 3)
    assert not first.rounds.any() and set(last.phase) <= {"act", "lead"}
    assert last == endgames(40, 1, players=players, seed=1) != endgames(40, 1, players=players)
    assert last.qualified.any(1).mean() > 0.9 and not first.qualified.any()


class Seer(First):
    """Foretells the next round's dice from its seed, and from copies of any batch it is shown."""

    guesses: ClassVar[list] = []

    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def act_batch(self, batch, indices):
        if batch.game(0).phase == "act":
            self.foretell(copy.deepcopy(batch))
        return [self.act(batch.game(index)) for index in indices]

    def act(self, game):
        if game.phase == "act":
            self.foretell(BatchEnv(1, starts=States.of([game])), self.seed)
        return super().act(game)

    def foretell(self, batch, seed=None):
        if seed is not None:
            batch.reset(seed)
        rounds = batch.game(0).rounds
        while batch.game(0).rounds == rounds:
            batch.step(batch.random_actions())
        self.guesses.append((rounds + 1, batch.game(0).pool))


@pytest.mark.parametrize("view", SEATED)
def test_an_opponent_cannot_foretell_the_dice(view):
    reset(made := SEATED[view](opponent=f"{__name__}:Seer", seat=0), seed=3)
    Seer.guesses.clear()
    while game_of(made).rounds < 12:
        play(made, 1)
    (real := BatchEnv(1)).reset(3)
    rolls = {}
    while real.game(0).rounds < 15:
        rolls.setdefault(real.game(0).rounds, real.game(0).pool)
        real.step(real.random_actions())
    assert len(Seer.guesses) > 20
    assert np.mean([rolls[rounds] == pool for rounds, pool in Seer.guesses]) < 0.2
    Seer.guesses.clear()
    Seer(3).act(game := position(pool=1234))  # whereas the dice's own seed would tell
    assert Seer.guesses == [(game.rounds + 1, rolls[game.rounds + 1])]
