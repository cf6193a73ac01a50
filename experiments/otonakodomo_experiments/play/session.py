"""A game in progress. A change makes a new session, so one that fails is harmless."""

import functools
import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from otonakodomo_env import Game, Record, Rules
from otonakodomo_env.render import Event, list_events

from .opening import in_words, roll_for_deal
from .players import HUMAN, PEOPLE, display_names, lettered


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
    first_listed: int = 0  # the seat of whoever was named first, before the roll for the deal
    undone: Self | None = None  # what a redo goes back to

    @classmethod
    def new(cls, who: Sequence[str], rules: Rules, rng: random.Random) -> Self:
        """`who` sit round the table in this order, and roll for the first deal."""
        dealer, rolls = roll_for_deal(len(who), rng)
        order = [*range(dealer, len(who)), *range(dealer)]
        seats, players = (tuple(each[chair] for chair in order) for each in (who, lettered(who)))
        names = display_names(players)
        opening = in_words([[faces[chair] for chair in order] for faces in rolls], names)
        start, seed = Game(replace(rules, players=len(who))), rng.getrandbits(63)
        return cls(
            start, seats, players, names, seed, opening, first_listed=order.index(0)
        )._rolled()

    @classmethod
    def load(cls, record: Record, seats: Sequence[str], rng: random.Random) -> Self:
        """The record's rolls are kept, to come again after an undo."""
        events = tuple(list_events(record.positions(), record.steps))
        rolls = {_moment(event.before): event.faces for event in events if event.kind == "roll"}
        pending: Any = record.steps[sum(len(event.steps) for event in events) :]
        names, opening = display_names(record.players), "Loaded from a record."
        known = Game(record.rules), tuple(seats), record.players, names, rng.getrandbits(63)
        first = names.index(PEOPLE[0]) if PEOPLE[0] in names else 0
        return cls(*known, opening, rolls, events, pending, first_listed=first)._rolled()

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

    @functools.cached_property
    def text(self) -> str:
        """The game's record."""
        return Record(self.start.rules, self.steps, self.players).to_text()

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
        events = (*self.events, Event(self.settled, steps, after))
        return replace(self, events=events, pending=(), paused=False, undone=None)._rolled()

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
        return replace(self, events=events, pending=(), paused=paused, fault="", undone=self)

    def redo(self) -> Self:
        if self.undone is None:
            raise ValueError("there is nothing to redo")
        return replace(self.undone, paused=HUMAN not in self.seats and self.undone.agent_to_act)


def _moment(game: Game) -> tuple[int, int]:
    """Tells a game's rolls apart, whatever was played between them."""
    return len(game.dice), game.rounds
