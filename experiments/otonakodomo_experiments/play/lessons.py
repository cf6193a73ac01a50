"""The guided lesson: set positions, each with one thing to do. It leaves the game alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from otonakodomo_env import Game, render
from otonakodomo_env.render import Event

from ..pages.frames import Json
from .hints import suggestion
from .players import HUMAN
from .session import Session
from .view import view

_OTHERS = {
    "yellow": "a7:6n2,b7:6n3,c7:6n2,c8:6n4,c9:6n2",
    "blue": "b5:6n2,e2:6n3,f3:6n2,f6:6n5,h5:6n4",
    "green": "g1:6n2,g2:6n3,g3:6n2,h3:6n4,i3:6n2",
}
_AT_HOME = "a3:6n2,b3:6n3,c1:6n4,c2:6n2"
_TWO_ARRIVED = "h8:6n2,i8:6n3,c2:6n2,b3:6n3"
_DEEDS = {
    "move": "a move",
    "set": "a set",
    "pass": "a pass",
    "swap": "a swap",
    "warp": "a warp",
    "cube_move": "the cube move",
    "lead": "the choice to roll",
}


class Lesson(NamedTuple):
    title: str
    text: str
    task: str
    red: str
    fields: str  # of the position's text
    kind: str  # of the event that does the task
    square: str  # where it must end; empty for a pass
    moral: str
    top: int | None = None  # what the die must then show, or which purple die a pass must take
    starred: bool = True

    def miss(self, event: Event[Game]) -> str:
        """What keeps an event from doing the task, if anything."""
        if event.kind != self.kind:
            return f"That was {_DEEDS[event.kind]}, and the task is {_DEEDS[self.kind]}."
        if self.kind == "pass":
            (face,) = event.faces
            if face != self.top:
                return f"You took the purple {face}, and not the {self.top}."
            return ""
        die = next(die for die in event.after.dice if die.square == event.squares[-1])
        if die.square != self.square:
            return f"That die is now on {die.square}, and the task is on {self.square}."
        if self.top not in (None, die.top):
            return f"The square is right, but the die shows {die.top}, and not {self.top}."
        return ""


LESSONS = (
    Lesson(
        "Moving",
        "Every action takes one of the shared purple dice. A die whose top matches it can tumble "
        "exactly that many squares, turning as it likes.",
        "Click the red 3, then the star, then a picture of how it arrives.",
        f"{_AT_HOME},d4:3n1", "pool=1345", "move", "d7",
        "The purple 3 is gone, for your rival too. With two players, yellow would act next.",
    ),
    Lesson(
        "Facings",
        "A die really tumbles, so its top changes. The small numbers are its side faces: a step "
        "north brings the south face up. Another path gives another top.",
        "Move the red 2 to the star, so that it arrives showing 6.",
        f"{_AT_HOME},d6:2n1", "pool=1245", "move", "e7",
        "The top is how far it goes next time, and which purple die it will need.", top=6,
    ),
    Lesson(
        "Jumps",
        "After tumbling, a die may jump over a neighbour of any colour, or the cube, again and "
        "again. Jumps are free, and keep its pose.",
        "Reach the star with the red 1: one tumble, and two jumps.",
        f"{_AT_HOME},c5:1n4", "pool=1345", "move", "f7",
        "Chains of jumps are the fast way across the board.",
    ),
    Lesson(
        "Setting",
        "No die of yours matches a purple die here. Instead of moving, you may take any purple die "
        "and set a die to that face, where it stands.",
        "Click the starred die, and set it to 4.",
        f"{_AT_HOME},e7:5n1", "pool=1244", "set", "e7",
        "A set gets a die ready, and can take a purple die that your rival wants.", top=4,
    ),
    Lesson(
        "Passing",
        "You may also pass. No die changes, but it still takes a purple die. Here all of your "
        "rival's dice show 6.",
        "Pass, taking the purple die that your rival needs.",
        "a3:5n1,b3:5n3,c1:5n4,c2:5n1,e7:5n1", "pool=1246", "pass", "",
        "Now your rival cannot move. Pass when your own dice lie just as you want them.", top=6,
        starred=False,
    ),
    Lesson(
        "Qualifying",
        "A colour qualifies for the centre with three dice in its far corner, or with two there "
        "and one on each of its diamonds. No die may stop on a rival's tinted squares.",
        "Bring a third red die to the corner.",
        f"{_TWO_ARRIVED},f8:3n1", "pool=1345", "move", "h9",
        "Red may now go for the centre, but the black cube is still in the way.",
    ),
    Lesson(
        "Dark squares",
        "A chosen die can reach every marked square. A dark one is a square that its colour needs "
        "next: in the far corner, a diamond, or at last the centre.",
        "Click the red 2, and move it to the dark square.",
        f"{_TWO_ARRIVED},d7:2n1", "pool=1245", "move", "d9",
        "With two in the corner, a die on each diamond would qualify red too.", starred=False,
    ),
    Lesson(
        "The swap",
        "A die on one of its own diamonds may exchange tops with another of its colour, for free, "
        "before that colour's action.",
        "Press Swap, give the 2 on d9 to the die on g8, and then move that die to the star.",
        "h8:6n2,i8:6n3,c2:6n2,d9:2n1,g8:5n1", "pool=1234", "move", "h9",
        "A die on a diamond makes many more purple dice useful.",
    ),
    Lesson(
        "The cube",
        "Nobody can enter the centre while the cube is on it. The cube goes to the first die on "
        "its own framed corner, or to the second player to qualify.",
        "Take the cube: move the red 2 to its framed corner.",
        f"{_AT_HOME},g9:2n1", "pool=1245", "move", "i9",
        "The centre is now clear, for every colour that qualifies.",
    ),
    Lesson(
        "The cube move",
        "As the dealer, the cube's holder may roll one more die. Or they may spend the cube, and "
        "the round, to put a die almost anywhere.",
        "Make the cube move, and put any die on the star.",
        "h8:6n2,i9:6n3,c2:6n2,b3:6n3,c1:6n4", "phase=lead cube=0", "cube_move", "h9",
        "It is a leap across the board, in a round in which nobody else acts.",
    ),
    Lesson(
        "The warp",
        "When all the purple dice come alike, the dealer may warp: put a die on any empty square "
        "that is neither tinted nor the centre.",
        "Warp any die to the star.",
        f"{_AT_HOME},c3:6n2", "pool=2222 flags=warp", "warp", "g8",
        "It is rare, so enjoy it.",
    ),
    Lesson(
        "Winning",
        "Red has qualified, and the cube has gone. A move that ends on the centre wins at once. "
        "The count must be exact.",
        "Win the game.",
        "h8:6n2,h9:6n3,i9:6n2,c2:6n2,d7:3n1", "pool=1345 cube=spent qualified=red", "move", "e5",
        "That is the whole game. Now play one: Hint is there whenever you are unsure.",
    ),
)  # fmt: skip


def lesson_view(number: int, steps: Sequence[Any], with_hint: bool) -> Json:
    """The page's view of a lesson, after the steps that the learner has taken."""
    lesson = LESSONS[number]
    dice = " ".join(f"{colour}={dice}" for colour, dice in _OTHERS.items())
    start = Game.from_text(f"dicemond/1 red={lesson.red} {dice} {lesson.fields}")
    session = Session(start, (HUMAN, HUMAN), (HUMAN, HUMAN), ("You", "Your rival")).play(steps)
    tried = next((event for event in session.events if event.kind != "swap"), None)
    shown = view(session)
    outcome = None
    if tried:
        miss = lesson.miss(tried)
        outcome = "missed" if miss else "done"
        told = f"Not quite. {miss}" if miss else f"Well done. {lesson.moral}"
        shown |= {"prompt": told, "choices": [], "remarks": []}
    solution = _solution(lesson, session.settled) if with_hint and not tried else None
    played = steps[: len(steps) - len(session.pending)]
    starred = lesson.starred and not tried
    return shown | {
        "version": f"lesson {number} {played}",
        "game": f"lesson {number}",
        "lesson": {
            "number": number,
            "count": len(LESSONS),
            "title": lesson.title,
            "text": lesson.text,
            "task": lesson.task,
            "star": render.square_box(start, lesson.square) if starred else None,
            "star_on_die": any(die.square == lesson.square for die in session.game.dice),
            "played": played,
            "outcome": outcome,
            "hint": solution and suggestion(solution),
        },
    }


def _solution(lesson: Lesson, game: Game) -> Event[Game] | None:
    """An option that does the task, or a swap after which one does."""
    options = game.options()
    for option in options:
        if lesson.square in option.name:
            event = Event(game, option.steps, option.game)
            if not lesson.miss(event):
                return event
    swaps = {option.steps[:3]: option for option in options if option.kind == "swap"}
    useful = (swap for swap in swaps.values() if _solution(lesson, swap.game))
    return next((Event(game, swap.steps, swap.game) for swap in useful), None)
