from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pytest
from pgx.experimental import act_randomly, auto_reset

from otonakodomo_agents import make
from otonakodomo_env import BatchEnv, Game, Rules, States
from otonakodomo_env import jax as dicemond

KEY = jax.random.key(0)
encodings = pytest.mark.parametrize("encoding", ["planes", "flat"])


def started(env, games):
    return jax.jit(jax.vmap(env.init))(jax.random.split(KEY, games))


@encodings
@pytest.mark.parametrize(
    ("players", "without"), [(2, ""), (3, ""), (4, ""), (2, "entry,cube"), (3, "jump,swap,tumble")]
)
def test_it_plays_the_same_games_as_game_for_the_same_dice(players, without, encoding):
    rules = Rules(players=players, max_rounds=14, without=without)
    agent = make("greedy:epsilon=0.1", 0)
    env, games = dicemond.make(rules, encoding=encoding), [Game(rules) for _ in range(6)]
    state, step, paid = started(env, 6), jax.jit(jax.vmap(env.step)), 0
    for key in jax.random.split(KEY, (2000, 6)):
        for row, game in enumerate(games):
            if game.dice_to_roll:
                game.roll(env.states(state).game(row).pool)
        positions = States.of(games)
        seen, over = positions.observe(encoding=encoding), positions.is_over
        assert np.array_equal(state.observation, seen["observation"])
        assert np.array_equal(state.legal_action_mask, seen["action_mask"] | over[:, None])
        assert np.array_equal(state.current_player, positions.player)
        assert np.array_equal(state.truncated, positions.reason == "round_limit")
        assert np.array_equal(state.terminated, over)
        paid += state.rewards
        if over.all():
            break
        actions = np.zeros(6, int)
        for row in np.flatnonzero(~over):
            actions[row] = action = agent.act(games[row])
            if encoding == "flat":
                actions[row] = positions[row].to_flat([action])[0]
                action = positions[row].from_flat([actions[row]])[0]
            games[row].apply(action)
        state = step(state, actions, key)
    assert np.array_equal(paid, positions.rewards()) and (paid.any() or "jump" in without)


@encodings
@pytest.mark.smoke
def test_it_keeps_pgxs_contract_under_scan_and_auto_reset(encoding):
    env = dicemond.make(encoding=encoding, max_rounds=2)
    step, first = jax.vmap(auto_reset(env.step, env.init)), started(env, 16)

    def once(state, key):
        actions = act_randomly(key, state.legal_action_mask)
        state = step(state, actions, jax.random.split(key, 16))
        return state, state

    run = jax.jit(lambda state: jax.lax.scan(once, state, jax.random.split(KEY, 150))[1])
    states = run(first)
    assert isinstance(env, pgx.Env) and isinstance(first, pgx.State)
    assert (env.observation_shape, env.num_actions) == env.rules.shapes(encoding)
    assert states.truncated.sum() >= 16 and not states.rewards.any()
    assert np.array_equal(states.terminated, states.truncated)
    assert (states._step_count[states.truncated] == 0).all()
    assert jax.tree.all(jax.tree.map(np.array_equal, states, run(first)))
    assert len(env.states(states)) == 150 * 16


def test_one_game_and_nested_vmaps_agree():
    env, keys = dicemond.make(), jax.random.split(jax.random.PRNGKey(1), (2, 3))

    def play(key):
        state = env.init(key)
        for _ in range(6):
            state = env.step(state, state.legal_action_mask.argmax(), key)
        return state

    nested = jax.vmap(jax.vmap(play))(keys)
    assert jax.tree.all(
        jax.tree.map(lambda a, b: np.array_equal(a[1, 2], b), nested, play(keys[1, 2]))
    )


def test_the_dice_are_fair():
    env = dicemond.make()
    state, step, keys = started(env, 3000), jax.jit(jax.vmap(env.step)), jax.random.split(KEY, 3000)
    for _ in range(2):
        faces = env.states(state).records["pool"].sum(0, int)
        assert faces.sum() == 15_000 and np.abs(faces - 2500).max() < 180
        for _ in range(5):
            state = step(state, state.legal_action_mask.argmax(1), keys)


@encodings
@pytest.mark.parametrize("action", [-1, 30, 10**6, -(2**31)])
def test_a_wrong_id_loses_and_then_nothing_changes(encoding, action):
    env = dicemond.make(encoding=encoding)
    lost = env.step(env.init(KEY), action, KEY)
    assert lost.terminated and lost.rewards.tolist() == [-1, 1] and lost.legal_action_mask.all()
    again = env.step(lost, 0, KEY)
    assert again.terminated and not again.rewards.any() and env.states(again) == env.states(lost)


def test_an_altered_state_is_refused():
    env, other = dicemond.make(), dicemond.make(entry="held")
    state, step = env.init(KEY), jax.jit(env.step)
    flipped = [state._position.at[byte].add(128) for byte in range(len(state._position))]
    for position in [*flipped, jnp.zeros_like(state._position), other.init(KEY)._position]:
        with pytest.raises(Exception, match="was altered"):
            jax.block_until_ready(step(state.replace(_position=position), 0, KEY))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((0,), "needs a key"), ((0.5, KEY), "integer"), (([0, 1], KEY), "vmap")],
)
def test_bad_arguments_are_named(arguments, cause):
    env = dicemond.make()
    for use in (env.states, env.observe, lambda state: env.step(state, 0, KEY)):
        with pytest.raises(ValueError, match="expected a State"):
            use(Game())
    with pytest.raises(ValueError, match=cause):
        env.step(env.init(KEY), *arguments)


@encodings
def test_progress_pays_what_the_batch_pays(encoding):
    options = {"reward": "progress", "encoding": encoding, "max_rounds": 3, "limit": "nearest"}
    batch, env = BatchEnv(32, seed=0, **options), dicemond.make(**options)
    batch.reset()
    step, amounts = jax.jit(jax.vmap(env.step)), set()
    for _ in range(60):
        state, actions = env.from_states(batch.states()), batch.random_actions()
        paid = step(state, actions, jax.random.split(KEY, 32)).rewards
        assert np.allclose(paid, batch.step(actions).rewards, atol=1e-6)
        amounts |= set(np.ravel(paid).tolist())
    assert len(amounts) > 10 and max(amounts) > 1


def test_mctx_finds_the_wins_that_are_two_steps_away():
    env, seen = dicemond.make(encoding="flat"), []
    from otonakodomo_agents import play_games

    play_games([make("greedy", 0)], [[0, 0]], env.rules, 0, watch=lambda s, *_: seen.append(s))
    state = env.from_states(seen[-2])

    def logits(state):
        return jnp.where(state.legal_action_mask, 0.0, -1e9)

    def expand(_, key, actions, state):
        after = jax.vmap(env.step)(state, actions, key[None])
        same = after.current_player == state.current_player
        reward, discount = (
            after.rewards[0, state.current_player],
            (2.0 * same - 1) * ~after.terminated,
        )
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits(after), value=jnp.zeros(1)
        ), after

    root = mctx.RootFnOutput(prior_logits=logits(state), value=jnp.zeros(1), embedding=state)
    found = mctx.gumbel_muzero_policy(
        None, KEY, root, expand, 256, ~state.legal_action_mask, gumbel_scale=0
    )
    for action in found.action, None:
        action = state.legal_action_mask.argmax(1) if action is None else action
        state = jax.vmap(env.step)(state, action, KEY[None])
    assert state.terminated.all() and state.rewards[0, seen[-2].player[0]] == 1


@encodings
def test_a_gpu_gets_a_step_that_copies_and_plays_the_same(encoding, monkeypatch):
    env = dicemond.make(encoding=encoding, reward="progress", max_rounds=1)
    with monkeypatch.context() as patch:  # JAX lowers its own callback only for a GPU that it has
        patch.setattr(
            jax, "pure_callback", lambda *_, **__: jax.tree.map(jnp.ones_like, env._shapes)
        )
        traced = jax.jit(env.step).trace(env.init(KEY), 0, KEY)
    assert "xla_buffer" in traced.lower().as_text()
    assert "xla_buffer" not in traced.lower(lowering_platforms=("cuda",)).as_text()

    def played():
        def once(state, key):
            actions = act_randomly(key, state.legal_action_mask)
            state = jax.vmap(env.step)(state, actions, jax.random.split(key, 32))
            return state, state

        return jax.lax.scan(once, started(env, 32), jax.random.split(KEY, 60))[1]

    in_place = played()
    monkeypatch.setattr(env, "_step_in_place", env._step_by_copies)
    assert jax.tree.all(jax.tree.map(np.array_equal, in_place, played()))
    assert in_place.terminated[-1].all() and in_place.rewards.any()


def test_a_state_draws_itself(tmp_path):
    env = dicemond.make(players=3)
    one, many = env.init(KEY), started(env, 5)
    assert env.states(one).game(0).to_svg() in one._repr_html_()
    many.save_svg(tmp_path / "many.svg", scale=0.5)
    grid = ElementTree.parse(tmp_path / "many.svg").getroot()
    single = ElementTree.fromstring(one.to_svg())
    assert len(grid) == 5 and float(grid.get("width")) == 1.5 * float(single.get("width"))
    with pytest.raises(ValueError, match="light"):
        one.to_svg(color_theme="dark")


def test_an_agents_id_plays_its_move_in_the_flat_encoding():
    env, greedy = dicemond.make(encoding="flat"), make("greedy", 0)
    state = env.init(KEY)
    env._step_in_place = jax.jit(env._step_in_place)  # so that it is compiled once
    for _ in range(24):
        game = env.states(state).game(0)
        action = greedy.act(game)
        state = env.step(state, action, KEY)
        game.apply(action)
        assert env.states(state).game(0).dice == game.dice and not state.terminated
