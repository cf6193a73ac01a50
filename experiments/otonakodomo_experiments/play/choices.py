"""The buttons for a person's legal ids. What each leads to is found by trying it.

A button's role decides its looks and its place. On the board: a die that is a "mover" or only a
"setter", an "other" die to start afresh with, a "target", a "goal" (a target that the colour needs)
and the "return" to where the die stands. In the tray: a "pose", a "pass", the "swap" and a "word".
"""

from otonakodomo_env import Die, Game, render

from ..pages.frames import Json
from .session import Session

LABELS = {
    "swap": "Swap",
    "roll": "Roll as usual",
    "roll+1": "Roll one more, and take one away later",
    "cube": "Cube move: put a die almost anywhere",
}


def after(game: Game, action: int) -> Game:
    game = game.copy()
    game.apply(action)
    return game


def squares(game: Game) -> dict[int, str]:
    """The legal ids that are squares, with their names."""
    names = {action: game.action_name(action) for action in game.legal_actions()}
    return {a: name for a, name in names.items() if name[0].isalpha() and name[1].isdigit()}


def chosen_die(session: Session) -> Die:
    """The die of the move, set or cube move in progress."""
    game = session.game
    square = game.action_name(session.pending[1 if game.phase.startswith("cube") else 0])
    return next(die for die in game.dice if die.square == square)


def choices(session: Session) -> list[Json]:
    """Each has the `steps` of the option so far, its own id last, and a `role` for its looks."""
    found = [_choice(session, action) for action in session.game.legal_actions()]
    if session.game.phase in ("die", "land"):  # a click on another die starts afresh
        start = session.cancel()
        taken = {choice["id"] for choice in found}
        others = (action for action in squares(start.game) if action not in taken)
        found += [_choice(start, action) | {"afresh": True, "role": "other"} for action in others]
    return found


def _choice(session: Session, action: int) -> Json:
    game = session.game
    name = game.action_name(action)
    choice = {"id": action, "name": name, "steps": [*session.pending, action]}
    if name in LABELS:
        return choice | {"role": "swap" if name == "swap" else "word", "label": LABELS[name]}
    if game.phase == "discard":
        return choice | {"role": "word", "label": f"Take away the {name[-1]}"}
    if name.startswith("take"):
        return choice | {"role": "pass", "label": f"Pass with the {name[-1]}"}
    if name[0].isdigit():
        return choice | _pose(session, action)
    return choice | _square(session, action) | {"box": render.square_box(game, name)}


def _pose(session: Session, action: int) -> Json:
    game = session.game
    reached = after(game, action)
    if reached.mid_option:  # the first die of a swap
        square = game.action_name(session.pending[1])
        shown = {}
    else:
        event = render.Event(session.settled, (*session.pending, action), reached)
        square = event.squares[-1]
        shown = {"title": event.advise()}
        if game.phase in ("land", "cube_pose"):
            shown["preview"] = render.board_svg(session.settled, planned=event)
    die = next(die for die in reached.dice if die.square == square)
    title = f"{die.top} on top, with {die.north} to the north"
    return {"role": "pose", "svg": render.die_svg(die), "title": title} | shown


def _square(session: Session, action: int) -> Json:
    game = session.game
    name = game.action_name(action)
    reached = after(game, action)
    if game.phase == "act":
        if squares(reached):
            return {"role": "mover", "title": f"{name}: move or set it"}
        return {"role": "setter", "title": f"{name}: set it"}
    if game.phase not in ("die", "cube_target"):
        return {"role": "mover", "title": name}
    die = chosen_die(session)
    wanted = next(goal.squares for goal in render.list_goals(game) if goal.colour == die.colour)
    role = "goal" if name in wanted else "target"
    if name == die.square:
        role = "return"
    if reached.is_over:
        return {"role": role, "label": "win", "title": f"{name}: win"}
    tops = sorted({reached.action_name(pose)[0] for pose in reached.legal_actions()})
    label = " ".join(tops) if game.phase == "die" else ""
    return {"role": role, "label": label, "title": f"{name}: arrive showing {' or '.join(tops)}"}


def remarks(session: Session) -> list[Json]:
    """For each die that cannot be chosen for this action, its box and the reason."""
    game = session.game
    if game.phase != "act":
        return []
    owners = {goal.colour: goal.player for goal in render.list_goals(game)}
    free = squares(game).values()
    swapped = session.events and session.events[-1].kind == "swap"

    def reason(colour: str) -> str:
        if owners[colour] != game.player:
            return f"{colour.capitalize()} is played by {session.names[owners[colour]]}."
        if swapped:
            return "After a swap, the action belongs to the colour that swapped."
        return f"{colour.capitalize()} has had its action: each of your colours gets one a turn."

    return [
        {"name": die.square, "box": render.square_box(game, die.square), "text": reason(die.colour)}
        for die in game.dice
        if die.square not in free
    ]
