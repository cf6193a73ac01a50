"""A game in progress. A change makes a new session, so one that fails is harmless."""

import functools
import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from otonakodomo_env import Game, Record, Rules
from otonakodomo_env.render import Event, list_events

from .opening import roll_for_deal
from .players import HUMAN, display_names


@dataclass(frozen=True)
class Session:
    start: Game
    seats: tuple[str, ...]  # HUMAN, or an agent's name
    players: tuple[str, ...]  # as the record names them
    names: tuple[str, ...]  # as the page does
    seed: int = 0  # of the dice, which an undo therefore does not change
    opening: str = ""
    known_rolls: Mapping[tuple[int, int], Sequence[int]] = field(default_factory=dict)
    events: tuple[Event[Game], ...] = ()
    pending: tuple[int, ...] = ()  # the steps of the option in progress
    paused: bool = False  # whether the agents wait
    fault: str = ""  # why an agent forfeited
    notice: str = ""  # who plays in another's place, and why

    @classmethod
    def new(cls, who: Sequence[str], rules: Rules, rng: random.Random) -> Self:
        """`who` sit round the table in this order, and roll for the first deal."""
        dealer, rolls = roll_for_deal(len(who), rng)
        order = [*range(dealer, len(who)), *range(dealer)]
        seats = tuple(who[chair] for chair in order)
        # People keep the letters that they had in the list.
        listed, seated = display_names(who), display_names(seats)
        names = tuple(listed[c] if who[c] == HUMAN else seated[s] for s, c in enumerate(order))
        told = [
            ", ".join(f"{n} {faces[c]}" for n, c in zip(names, order, strict=True))
            for faces in rolls
        ]
        opening = f"Opening roll: {'; again: '.join(told)}. {names[0]} will deal first."
        start = Game(replace(rules, players=len(who)))
        return cls(start, seats, seats, names, rng.getrandbits(63), opening)._rolled()

    @classmethod
    def load(cls, record: Record, seats: Sequence[str], rng: random.Random) -> Self:
        """The record's rolls are kept, to come again after an undo."""
        events = tuple(list_events(record.positions(), record.steps))
        rolls = {_moment(event.before): event.faces for event in events if event.kind == "roll"}
        pending: Any = record.steps[sum(len(event.steps) for event in events) :]
        known = Game(record.rules), tuple(seats), record.players, display_names(record.players)
        opening = "Loaded from a record."
        return cls(*known, rng.getrandbits(63), opening, rolls, events, pending)._rolled()

    @property
    def settled(self) -> Game:
        """The position before the option in progress."""
        return self.events[-1].after if self.events else self.start

    @functools.cached_property
    def game(self) -> Game:
        game = self.settled.copy()
        for action in self.pending:
            game.apply(action)
        return game

    @property
    def steps(self) -> tuple[Any, ...]:
        return (*(step for event in self.events for step in event.steps), *self.pending)

    @property
    def record(self) -> Record:
        return Record(self.start.rules, self.steps, self.players)

    @functools.cached_property
    def version(self) -> str:
        """Names this game at this moment, so that a request can say what it was meant for."""
        facts = self.seed, self.seats, self.steps, self.paused
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    @property
    def person_to_act(self) -> bool:
        return not self.game.is_over and self.seats[self.game.player] == HUMAN

    @property
    def agent_to_act(self) -> bool:
        return not self.game.is_over and not self.person_to_act

    def play(self, actions: Sequence[Any]) -> Self:
        """Go on with the option in progress, and roll any dice that fall due."""
        session = self
        for action in actions:
            after = session.game.copy()
            after.apply(action)
            steps = (*session.pending, int(action))
            session = (
                replace(session, pending=steps)
                if after.mid_option
                else session._ended(steps, after)
            )
        return session

    def forfeit(self, cause: str) -> Self:
        after = self.game.copy()
        after.forfeit()
        return replace(self._ended((*self.pending, "forfeit"), after), fault=cause)

    def _ended(self, steps: Sequence[Any], after: Game) -> Self:
        event = Event(self.settled, steps, after)
        return replace(self, events=(*self.events, event), pending=(), paused=False)._rolled()

    def _rolled(self) -> Self:
        count = self.game.dice_to_roll
        if not count:
            return self
        after = self.game.copy()
        if known := self.known_rolls.get(_moment(after)):
            # The cube's holder may now roll one die more, or one fewer, than the record did.
            rng = random.Random(self.seed + after.rounds)
            after.roll([*rng.sample(known, len(known)), rng.randint(1, 6)][:count])
        else:
            after.roll_seeded(self.seed)
        return self._ended([tuple(after.pool)], after)

    def cancel(self) -> Self:
        """Without the steps of the option in progress."""
        return replace(self, pending=())

    @property
    def undo_to(self) -> int | None:
        """How many events are left after an undo: those before a person's last choice."""
        if self.pending:
            return len(self.events)
        for index, event in reversed(list(enumerate(self.events))):
            theirs = self.seats[event.before.player] == HUMAN or HUMAN not in self.seats
            if theirs and not event.before.dice_to_roll:
                return index
        return None

    def undo(self) -> Self:
        """Agents that play alone are paused, or they would at once play the same again."""
        if self.undo_to is None:
            raise ValueError("there is nothing to undo")
        events, paused = self.events[: self.undo_to], HUMAN not in self.seats
        return replace(self, events=events, pending=(), paused=paused, fault="")


def _moment(game: Game) -> tuple[int, int]:
    """Tells a game's rolls apart, whatever was played between them."""
    return len(game.dice), game.rounds
