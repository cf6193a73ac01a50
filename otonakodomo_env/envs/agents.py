"""What an agent is, and how one is asked about many games."""

from typing import Protocol, runtime_checkable

import numpy as np

from .._util.checks import brief
from .._util.methods import fastest_method
from ..core.errors import MalformedActionError
from ..core.game import Game
from ..core.states import States
from ..engine.state import Array
from .batch import BatchEnv


@runtime_checkable
class Agent(Protocol):
    """Anything with `act`. For speed it may also have `act_many(states)`, int64 (n,).

    Examples:
        >>> class First:
        ...     def act(self, game):
        ...         return game.legal_actions()[0]
        >>> isinstance(First(), Agent)
        True
    """

    def act(self, game: Game) -> int:
        """A legal id of the planes for `game.player`. The game must be left unchanged.

        Return it as a `PlanesId`, and it can be given to the `step` of a flat environment too.
        """
        ...


def act_many(agent: Agent, states: States) -> Array:
    """Any agent's ids in many positions, int64 (n,), by the fastest method that it has.

    That is its own `act_many(states)`, or else `act_batch(batch, indices)`, or else `act(game)`.
    One that a subclass overrides comes before a faster one that it only inherits.
    None of them is given anything that knows the dice to come.

    Examples:
        >>> class First:
        ...     def act(self, game):
        ...         return game.legal_actions()[0]
        >>> act_many(First(), States.start(2).roll([[1, 1, 2, 2, 3], [6, 6, 6, 6, 6]]))
        array([ 0, 20])
    """
    if not isinstance(states, States):
        raise ValueError(f"expected States, such as States.of(games), not {brief(states)}")
    method = fastest_method(agent)
    if not hasattr(agent, method):
        raise ValueError(f"expected an agent, such as make('greedy'), not {brief(agent)}")
    if not len(states):
        return np.empty(0, np.int64)
    if method == "act":
        games = map(states.game, range(len(states)))
        return np.array([game._action_id(agent.act(game.copy())) for game in games], np.int64)
    if method == "act_many":
        actions = np.asarray(getattr(agent, method)(states))
    else:  # a batch of its own, whose dice are those of no real game
        batch = BatchEnv(len(states), states.rules, threads=1, starts=states)
        batch.reset(int(states.keys().sum()))
        actions = np.asarray(getattr(agent, method)(batch, np.arange(len(states))))
    if actions.shape != (len(states),) or actions.dtype.kind not in "iu":
        raise MalformedActionError(
            f"{method} must return {len(states)} integers, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return actions.astype(np.int64, copy=False)
