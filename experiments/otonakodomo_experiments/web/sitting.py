"""A game among people and agents. A change makes a new sitting, so a failed one is harmless."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from otonakodomo_env import Agent, Game, Record, Rules
from otonakodomo_env._util.checks import brief, check_choice
from otonakodomo_env.core.record import Step
from otonakodomo_env.engine.opening import first_dealer

HUMAN = "human"


def between_options(game: Game) -> bool:
    return not game.mid_option


@dataclass(frozen=True)
class Sitting:
    seats: tuple[str, ...]  # HUMAN, or an agent's name
    seed: int  # of the dice, which an undo therefore does not change
    opening: str
    steps: tuple[Step, ...]
    games: tuple[Game, ...]  # before each step, and now

    @classmethod
    def start(cls, who: Any, choices: Sequence[str], rules: Rules, rng: random.Random) -> Self:
        """`who` sit round the table in this order, and roll for the first deal."""
        if not isinstance(who, list) or not 2 <= len(who) <= 4:
            raise ValueError(f"seats must be a list of 2 to 4 players, not {brief(who)}")
        names = [check_choice("a player", name, [HUMAN, *choices]) for name in who]
        chairs = [f"{letter} ({name})" for letter, name in zip("ABCD", names, strict=False)]
        rolls, dealer = [], None
        while dealer is None:
            faces = [rng.randint(1, 6) for _ in names]
            rolls.append(", ".join(map("{} {}".format, chairs, faces)))
            dealer = first_dealer(faces)
        opening = f"Opening roll: {'; again: '.join(rolls)}. {chairs[dealer]} deals first."
        game = Game(replace(rules, players=len(names)))
        seats = (*names[dealer:], *names[:dealer])
        return cls(seats, rng.getrandbits(63), opening, (), (game,))._rolled()

    @classmethod
    def load(cls, text: Any, choices: Sequence[str], rng: random.Random) -> Self:
        """A player that is no agent on offer is played by hand."""
        record = Record.from_text(text)
        seats = tuple(name if name in choices else HUMAN for name in record.players)
        games = tuple(record.positions())
        return cls(
            seats, rng.getrandbits(63), "Loaded from a record.", record.steps, games
        )._rolled()

    @property
    def game(self) -> Game:
        return self.games[-1]

    @property
    def human_to_act(self) -> bool:
        return not self.game.is_over and self.seats[self.game.player] == HUMAN

    @property
    def record(self) -> Record:
        return Record(self.game.rules, self.steps, self.seats)

    def _rolled(self) -> Self:
        if not self.game.dice_to_roll:
            return self
        after = self.game.copy()
        after._roll_seeded(self.seed, 0)
        return replace(self, steps=(*self.steps, tuple(after.pool)), games=(*self.games, after))

    def _played(self, action: Any) -> Self:
        after = self.game.copy()
        after.apply(action)
        return replace(self, steps=(*self.steps, int(action)), games=(*self.games, after))._rolled()

    def _back_to(self, index: int) -> Self:
        return replace(self, steps=self.steps[:index], games=self.games[: index + 1])

    def option_start(self) -> Self:
        """Without the steps of the action in progress."""
        return self._back_to(max(i for i, game in enumerate(self.games) if between_options(game)))

    def step(self, action: Any, afresh: bool) -> Self:
        if not self.human_to_act:
            raise ValueError("the game is over" if self.game.is_over else "it is an agent's turn")
        return (self.option_start() if afresh else self)._played(action)

    def advance(self, agents: Mapping[str, Agent]) -> Self:
        """Let an agent play one whole option."""
        if self.human_to_act or self.game.is_over:
            raise ValueError("no agent is to act")
        agent, sitting = agents[self.seats[self.game.player]], self
        while sitting is self or not between_options(sitting.game):
            sitting = sitting._played(agent.act(sitting.game.copy()))
        return sitting

    @property
    def undo_to(self) -> int | None:
        """The last position before this in which a person began an option."""
        for index in reversed(range(len(self.steps))):
            game = self.games[index]
            theirs = self.seats[game.player] == HUMAN or HUMAN not in self.seats
            if theirs and between_options(game) and not game.dice_to_roll:
                return index
        return None

    def undo(self) -> Self:
        if self.undo_to is None:
            raise ValueError("there is nothing to undo")
        return self._back_to(self.undo_to)
