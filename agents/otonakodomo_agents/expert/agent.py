"""The agent `expert`, and the kernels that it calls."""

import os
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from otonakodomo_env import Game, Rules, States
from otonakodomo_env._util.checks import check_int, check_seats, seed_key
from otonakodomo_env.engine import Array, Ending, Phase, is_turning, kernel

from ..base import BuiltInAgent, as_states, check_states
from ..training.weights import given_weights, shipped_weights
from .choice import MEMORY, NOW, Searcher, SearcherArrays, choose, evaluate
from .features import NO_VICTIM
from .plan import MOST_LEAD_WEIGHT, PLANS, next_planned_step
from .reach import geometry_of
from .rollouts import roll_out
from .search import AT_ROOT, SHORTLIST, THIS_ROUND, play_round
from .setup import evaluate_filled, is_setting_up
from .weights import from_weights, zeros

AS_IT_STANDS, ONE_CHOICE, TO_ROUNDS_END = range(3)  # how far to play on before an estimate


@kernel
def _choose(
    arrays: SearcherArrays,
    shortlists: Array,
    plans: Array,
    records: Array,
    budget: int,
    seed: int,
    actions: Array,
) -> None:
    searcher = Searcher(arrays.network[0], arrays.memory[0], arrays.tables[0], arrays.geometry[0])
    for row in range(len(records)):
        actions[row] = next_planned_step(searcher, shortlists[0], plans, records[row], budget, seed)


@kernel
def _estimate(
    arrays: SearcherArrays, shortlists: Array, records: Array, ahead: int, chances: Array
) -> None:
    searcher = Searcher(arrays.network[0], arrays.memory[0], arrays.tables[0], arrays.geometry[0])
    shortlist = shortlists[0]
    for row in range(len(records)):
        shortlist.game[0] = records[row]
        state = shortlist.game[0]
        found = shortlist.chances[:]
        if is_turning(state):  # the facings stay as they are
            state.phase = Phase.ACT
        if is_setting_up(state):
            evaluate_filled(searcher, state, found)
        elif ahead == TO_ROUNDS_END:
            play_round(searcher, shortlist, state, THIS_ROUND)
        elif ahead == ONE_CHOICE and state.ending == Ending.NONE and state.phase != Phase.ROLL:
            best = choose(searcher, state, NO_VICTIM, AT_ROOT, 0)
            found = searcher.memory.candidates[NOW, best].chances[:]
        else:
            evaluate(searcher, state, NO_VICTIM, found)
        for seat in range(chances.shape[1]):
            chances[row, seat] = found[seat]


@kernel
def _roll_out(
    arrays: SearcherArrays, shortlists: Array, records: Array, rounds: int, key: int, chances: Array
) -> None:
    searcher = Searcher(arrays.network[0], arrays.memory[0], arrays.tables[0], arrays.geometry[0])
    shortlist = shortlists[0]
    for row in range(len(records)):
        shortlist.start[0] = records[row]
        state = shortlist.start[0]
        if is_turning(state):
            state.phase = Phase.ACT
        if not is_setting_up(state):
            play_round(searcher, shortlist, state, THIS_ROUND)
        for number in range(chances.shape[1]):
            roll_out(searcher, shortlist, rounds, key, number, chances[row, number])


class ExpertAgent(BuiltInAgent):
    """Searches this round and the next, on a network that sees where each die can get to.

    Args:
        seed: decides the rolls that it samples.
        budget: about how many positions the network may evaluate for one action; 0 for no search.
        weights: a file or a run's folder; by default the shipped network for the players at hand.
    """

    def __init__(
        self,
        seed: int | None = None,
        budget: int = 2800,
        weights: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(seed)
        self._budget = check_int("budget", budget, 0, 10**12)
        self._weights = given_weights("expert", weights)
        self._loaded: dict[Rules, tuple[Array, Array]] = {}  # the network, and the plans

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_loaded": {}}  # so that playing does not change its pickle

    @overload
    def win_chances(self, game: Game, viewer: int | None = None) -> list[float]: ...
    @overload
    def win_chances(self, game: States, viewer: ArrayLike | None = None) -> Array: ...
    def win_chances(
        self, game: Game | States, viewer: ArrayLike | None = None
    ) -> list[float] | Array:
        """Each seat's estimated chance to win, at any moment. A draw is shared equally.

        Args:
            game: a `Game`, which gives a list; or `States`, which give float32 (n, players).
            viewer: by default, a player who is to act first chooses, without search. Given any
                seat, the network evaluates the position as it stands, as `td`'s does.

        Examples:
            >>> len(ExpertAgent().win_chances(Game(Rules(players=3))))
            3
        """
        states = game if isinstance(game, States) else as_states(game)
        if viewer is not None:
            check_seats("viewer", viewer, len(states), states.rules.players)
        chances = self._chances(states, ONE_CHOICE if viewer is None else AS_IT_STANDS)
        return chances if isinstance(game, States) else chances[0].tolist()

    def round_chances(self, states: States) -> Array:
        """`win_chances`, float32 (n, players), once all have played on until dice are due."""
        check_states(states)
        return self._chances(states, TO_ROUNDS_END)

    def rollouts(self, states: States, count: int, rounds: int = 2, seed: int = 0) -> Array:
        """Each seat's chance in `count` rollouts of each position; float32 (n, count, players).

        In a rollout all play on without search, to the end of this round and for `rounds` more.
        The network then evaluates, and the luck of the rolls is taken out, so a single result may
        lie outside 0 to 1. Every position meets the same rolls, which `seed` decides.
        """
        check_states(states)
        count = check_int("count", count, 1, 10**6)
        rounds = check_int("rounds", rounds, 1, 10**6)
        chances = np.zeros((len(states), count, states.rules.players), np.float32)
        arrays = self._arrays(states.rules)
        _roll_out(arrays, np.zeros(1, SHORTLIST), states.records, rounds, seed_key(seed), chances)
        return chances

    def _chances(self, states: States, ahead: int) -> Array:
        chances = np.empty((len(states), states.rules.players), np.float32)
        arrays = self._arrays(states.rules)
        _estimate(arrays, np.zeros(1, SHORTLIST), states.records, ahead, chances)
        return chances / chances.sum(1, keepdims=True)  # those of a swap are a shade too low

    def _arrays(self, rules: Rules) -> SearcherArrays:
        """With new memory for each call, so that threads may share the agent."""
        weights = self._weights or shipped_weights("expert", rules.players)
        if rules not in self._loaded:
            self._loaded[rules] = from_weights(weights, rules), np.zeros(PLANS, np.int64)
        network, _ = self._loaded[rules]
        memory = zeros(MEMORY)
        if rules.size > weights.rules.size:  # it is out of its depth from the start
            memory["lead_weight"] = memory["least_lead_weight"] = MOST_LEAD_WEIGHT
        return SearcherArrays(network, memory, rules.tables, geometry_of(rules))

    def _choose(self, states: States) -> Array:
        arrays = self._arrays(states.rules)
        _, plans = self._loaded[states.rules]
        shortlists = np.zeros(1, SHORTLIST)
        actions = np.empty(len(states), np.int64)
        _choose(arrays, shortlists, plans, states.records, self._budget, self._seed, actions)
        return actions
