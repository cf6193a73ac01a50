"""Other libraries at the same work: random legal play with observations and masks, or search."""

import contextlib
import random
from collections.abc import Callable
from typing import Any

from numpy import uint32
from numpy.random import default_rng

from .timing import Work, aec_work


def installed(makers: dict[str, Callable[[], Work]]) -> dict[str, Work]:
    works = {}
    for name, make in makers.items():
        with contextlib.suppress(ImportError):
            works[name] = make()
    return works


def pettingzoo_connect_four() -> Work:
    from pettingzoo.classic.connect_four.connect_four import env

    return aec_work(env())


def openspiel(name: str) -> Work:
    import pyspiel

    game = pyspiel.load_game(name)
    rng = random.Random(0)

    def work() -> int:
        state = game.new_initial_state()
        steps = 0
        while not state.is_terminal():
            state.observation_tensor(), state.legal_actions_mask()
            legal = state.legal_actions()
            state.apply_action(legal[int(rng.random() * len(legal))])
            steps += 1
        return steps

    return work


def envpool(name: str, games: int, threads: int) -> Work:
    import envpool

    pool = envpool.make_gymnasium(name, num_envs=games, num_threads=threads)
    rng = default_rng(0)
    latest = [pool.reset()[1]]

    def work() -> int:
        legal = latest[0]["legal_action_mask"]
        latest[0] = pool.step((rng.random(legal.shape, "float32") * legal).argmax(1))[4]
        return games

    return work


def pgx(name: str, games: int) -> Work:
    import pgx

    return pgx_work(pgx.make(name), games, scanned=1)  # type: ignore[arg-type]


def _by_hash(key: Any, masks: Any) -> Any:
    """A legal id from one random number a game. `act_randomly` draws one for every id."""
    import jax

    ids = jax.numpy.arange(masks.shape[1], dtype="uint32")
    mixed = (jax.random.bits(key, (len(masks), 1)) + ids) * uint32(0x9E3779B1)
    mixed = (mixed ^ mixed >> 15) * uint32(0x85EBCA6B)
    return ((masks * (mixed >> 10 << 10 | ids)).max(1) & 1023).astype(int)


def pgx_work(env: Any, games: int, scanned: int, hashed: bool = False) -> Work:
    """For any environment with pgx's interface. Each jitted call scans over `scanned` steps."""
    import jax
    from pgx.experimental import act_randomly, auto_reset

    step = jax.vmap(auto_reset(env.step, env.init))

    def once(now: tuple[Any, Any], _: None) -> tuple[Any, None]:
        state = now[0]
        key, choice, chance = jax.random.split(now[1], 3)
        actions = (_by_hash if hashed else act_randomly)(choice, state.legal_action_mask)
        return (step(state, actions, jax.random.split(chance, games)), key), None

    @jax.jit
    def advance(now: Any) -> Any:
        return (jax.lax.scan(once, now, length=scanned) if scanned > 1 else once(now, None))[0]

    key = jax.random.PRNGKey(0)
    latest = [(jax.jit(jax.vmap(env.init))(jax.random.split(key, games)), key)]

    def work() -> int:
        for _ in range(4):
            latest[0] = advance(latest[0])
        latest[0][0].observation.block_until_ready()
        return 4 * games * scanned

    return work


def mctx(name: str, games: int, simulations: int, considered: int) -> Work:
    """Gumbel search as pgx's AlphaZero example calls it, with logits and values of 0."""
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx
    from pgx.experimental import act_randomly

    env = pgx.make(name)  # type: ignore[arg-type]
    step = jax.jit(jax.vmap(env.step))
    values = jnp.zeros(games)

    def logits(state: Any) -> Any:
        return jnp.where(state.legal_action_mask, 0.0, jnp.finfo(jnp.float32).min)

    def expand(_: Any, key: Any, actions: Any, state: Any) -> tuple[Any, Any]:
        after = step(state, actions, jax.random.split(key, games))
        reward = after.rewards[jnp.arange(games), state.current_player]
        discount = jnp.where(after.current_player == state.current_player, 1.0, -1.0)
        output = mctx.RecurrentFnOutput(
            reward=reward,
            discount=discount * ~after.terminated,
            prior_logits=logits(after),
            value=values,
        )
        return output, after

    @jax.jit
    def search(key: Any, state: Any) -> tuple[Any, Any]:
        root = mctx.RootFnOutput(prior_logits=logits(state), value=values, embedding=state)
        found = mctx.gumbel_muzero_policy(
            None,
            key,
            root,
            expand,
            simulations,
            invalid_actions=~state.legal_action_mask,
            max_num_considered_actions=considered,
        )
        return found.action, found.action_weights

    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))
    for turn in jax.random.split(key, 6):  # too few to end a game
        actions = act_randomly(turn, state.legal_action_mask)
        state = step(state, actions, jax.random.split(turn, games))

    def work() -> int:
        jax.block_until_ready(search(key, state))
        return games * simulations

    return work
