"""What it means to be one seat against opponents, in one game or in many.

An episode is a game as the learner sees it: a step plays the learner's id, and then the opponents
until its next turn. `SingleSeatEnv` runs that on one `Game`, and `SingleSeatVectorEnv` on batches.
Both leave to this class who sits where, what an `info` says, and when to give up or to warn.
"""

from collections.abc import Mapping

import numpy as np

from ..core.progress import Progress
from ..core.states import States
from ..engine.state import Array
from .fixed import FixedOptions
from .opponents import Opponent, Opponents
from .reward_hint import RewardHint

_MOST_PASSED_OVER = 1000


class Seated(FixedOptions):
    """The base of the Gymnasium environments. `games` are always indices of their games."""

    np_random: np.random.Generator
    _opponents: Opponents
    _hint: RewardHint | None = None

    def _invite(
        self, opponent: Opponent, seat: int | str | None, trust_pickle: bool, games: int
    ) -> None:
        """Make the opponents, for so many games at once."""
        self._opponents = Opponents(opponent, seat, self.rules.players, trust_pickle, games)
        self._hint = None if self._core._shaping else RewardHint(games)

    @property
    def opponent(self) -> Opponent:
        """As it was given. Set it, and the new one plays from the next step on."""
        return self._opponents.given

    @opponent.setter
    def opponent(self, opponent: Opponent) -> None:
        self._opponents.replace(opponent, self.np_random)

    def _sit_down(self, games: Array, to_act: Array, from_position: bool, tries: int) -> Array:
        """The learner's seats in games that start.

        From a position, a game may end before the learner has acted. It is then no episode, and is
        passed over: `tries` counts the games that have begun since the learner last acted.
        """
        if tries > _MOST_PASSED_OVER:
            raise ValueError(
                f"from these start positions {_MOST_PASSED_OVER} games in a row ended before the "
                "learner could act: start earlier, or let it be the player to act, with "
                'seat="random"'
            )
        return self._opponents.sit_down(games, to_act, from_position, self.np_random)

    def _facts(self, games: Array, seats: Array, final: States | None = None) -> dict[str, Array]:
        """What `info` says of some games, which go on unless their `final` positions are given."""
        facts = {"seat": seats}
        if final is None:
            facts["outcome"] = np.full(len(games), "", object)
            facts["is_success"] = np.zeros(len(games), bool)
        else:
            facts["outcome"] = final.reason.astype(object)
            facts["is_success"] = final.winner == seats
        names = self._opponents.names(games)
        if names is not None:
            facts["opponent"] = names
        return facts

    @staticmethod
    def _progress_facts(states: States, seats: Array) -> dict[str, Array]:
        """What `progress=True` adds to those."""
        rows = np.arange(len(seats))
        return {key: values[rows, seats] for key, values in Progress.of(states)._asdict().items()}

    def _note_results(self, facts: Mapping[str, Array], ended: Array) -> None:
        """Count the episodes that `ended` marks, towards the hint about rewards."""
        if self._hint:
            played_out = ended & (facts["outcome"] != "forfeit")
            any_won = bool(facts["is_success"].any())
            self._hint.note(int(played_out.sum()), any_won, stacklevel=3)
