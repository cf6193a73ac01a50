"""Other libraries at the same work: random legal play, with an observation and mask each step."""

import contextlib
import random
from collections.abc import Callable
from typing import Any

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

    game, rng = pyspiel.load_game(name), random.Random(0)

    def work() -> int:
        state, steps = game.new_initial_state(), 0
        while not state.is_terminal():
            state.observation_tensor(), state.legal_actions_mask()
            legal = state.legal_actions()
            state.apply_action(legal[int(rng.random() * len(legal))])
            steps += 1
        return steps

    return work


def pgx(name: str, games: int) -> Work:
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(name)  # type: ignore[arg-type]
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, choice, chance = jax.random.split(key, 3)
        actions = act_randomly(choice, state.legal_action_mask)
        return step(state, actions, jax.random.split(chance, games)), key

    key = jax.random.PRNGKey(0)
    now: list[Any] = [jax.jit(jax.vmap(env.init))(jax.random.split(key, games)), key]

    def work() -> int:
        for _ in range(4):
            now[:] = advance(*now)
        now[0].observation.block_until_ready()
        return 4 * games

    return work
