"""A game in progress. A change makes a new session, so one that fails is harmless."""

import functools
import hashlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, cast

from otonakodomo_env import Game, Record, Rules
from otonakodomo_env.render import Event, list_events

from ..pages.frames import Json
from .opening import in_words, roll_for_deal
from .players import HUMAN, PEOPLE, display_names, lettered


class Moment(NamedTuple):
    """Tells a game's rolls apart, whatever was played between them."""

    dice_placed: int
    rounds: int

    @classmethod
    def of(cls, game: Game) -> Self:
        return cls(len(game.dice), game.rounds)


@dataclass(frozen=True)
class Session:
    start: Game
    seats: tuple[str, ...]  # HUMAN, or an agent's name
    players: tuple[str, ...]  # as the record names them
    names: tuple[str, ...]  # as the page does
    seed: int = 0  # of the dice, which an undo therefore does not change
    opening: str = ""  # who deals first, and why
    known_rolls: Mapping[Moment, Sequence[int]] = field(default_factory=dict)
    events: tuple[Event[Game], ...] = ()
    pending: tuple[int, ...] = ()  # the steps of the option in progress
    joined: frozenset[int] = frozenset()  # the events that are undone with the one before them
    said: Mapping[int, Sequence[Json]] = field(default_factory=dict)  # by language models, by event
    paused: bool = False  # whether the agents wait
    outage: str = ""  # why they do, if one has lost its server
    fault: str = ""  # why an agent forfeited
    notice: str = ""  # who plays in another's place, and why
    first_listed: int = 0  # the seat of whoever was named first, before the roll for the deal
    undone: Self | None = None  # what a redo goes back to

    @classmethod
    def new(cls, who: Sequence[str], rules: Rules, rng: random.Random) -> Self:
        """`who` sit round the table in this order, and roll for the first deal."""
        dealer, rolls = roll_for_deal(len(who), rng)
        chairs = [*range(dealer, len(who)), *range(dealer)]  # by seat
        by_chair = lettered(who)
        players = tuple(by_chair[chair] for chair in chairs)
        names = display_names(players)
        session = cls(
            start=Game(replace(rules, players=len(who))),
            seats=tuple(who[chair] for chair in chairs),
            players=players,
            names=names,
            seed=rng.getrandbits(63),
            opening=in_words([[faces[chair] for chair in chairs] for faces in rolls], names),
            first_listed=chairs.index(0),
        )
        return session._rolled()

    @classmethod
    def load(cls, record: Record, seats: Sequence[str], rng: random.Random) -> Self:
        """The record's rolls are kept, to come again after an undo."""
        events = tuple(list_events(record.positions(), record.steps))
        whole_steps = sum(len(event.steps) for event in events)
        names = display_names(record.players)
        session = cls(
            start=Game(record.rules),
            seats=tuple(seats),
            players=record.players,
            names=names,
            seed=rng.getrandbits(63),
            known_rolls={Moment.of(e.before): e.faces for e in events if e.kind == "roll"},
            events=events,
            pending=cast(tuple[int, ...], record.steps[whole_steps:]),
            first_listed=names.index(PEOPLE[0]) if PEOPLE[0] in names else 0,
        )
        return session._rolled()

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
        """As a record has them."""
        return (*(step for event in self.events for step in event.steps), *self.pending)

    @functools.cached_property
    def text(self) -> str:
        """The game's record."""
        return Record(self.start.rules, self.steps, self.players).to_text()

    @property
    def replies(self) -> list[Json]:
        """What language models said, as in replies.jsonl."""
        replies = []
        step = 0
        for number, event in enumerate(self.events):
            replies += [exchange | {"step": step} for exchange in self.said.get(number, ())]
            if event.kind != "roll":
                step += len(event.steps)
        return replies

    @functools.cached_property
    def version(self) -> str:
        """Names this game at this moment, so that a request can say what it was meant for."""
        return _digest(self.seed, self.seats, self.steps, self.paused)

    @property
    def identity(self) -> str:
        """Names this game at all its moments."""
        return _digest(self.seed, self.seats)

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
            if after.mid_option:
                session = replace(session, pending=steps)
            else:
                session = session._ended(steps, after)
        return session

    def place_at_random(self) -> Self:
        """With the rest of this player's dice set up, as one choice to undo."""
        rng = random.Random(self.version)
        placed = self
        while placed.game.phase == "setup" and placed.game.player == self.game.player:
            placed = placed.play([rng.choice(placed.game.legal_actions())])
        later_events = range(len(self.events) + 1, len(placed.events))
        return replace(placed, joined=self.joined.union(later_events))

    def with_exchanges(self, exchanges: Sequence[Json]) -> Self:
        """With what a language model said about the event that comes next."""
        return replace(self, said={**self.said, len(self.events): exchanges}) if exchanges else self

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
        if known := self.known_rolls.get(Moment.of(after)):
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
        for number, event in reversed(list(enumerate(self.events))):
            is_theirs = self.seats[event.before.player] == HUMAN or HUMAN not in self.seats
            if is_theirs and not event.before.dice_to_roll and number not in self.joined:
                return number
        return None

    def undo(self) -> Self:
        """Agents that play alone are paused, or they would at once play the same again."""
        kept = self.undo_to
        if kept is None:
            raise ValueError("there is nothing to undo")
        return replace(
            self,
            events=self.events[:kept],
            pending=(),
            joined=frozenset(number for number in self.joined if number < kept),
            said={number: said for number, said in self.said.items() if number < kept},
            paused=HUMAN not in self.seats,
            outage="",
            fault="",
            undone=self,
        )

    def redo(self) -> Self:
        if self.undone is None:
            raise ValueError("there is nothing to redo")
        return replace(self.undone, paused=HUMAN not in self.seats and self.undone.agent_to_act)


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
