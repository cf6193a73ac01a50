"""What the page asks of a person at each step, and why."""

from otonakodomo_env import Game, Plane, render

from .choices import after, chosen_die, squares
from .session import Session

PROMPTS = {
    "lead": "You deal, and hold the cube. The cube move would spend it, and the whole round.",
    "land": "Choose how it arrives. Each picture is the end of another path.",
    "swap_die": "A swap exchanges two top faces, and is free. Click your die on a diamond.",
    "swap_partner": "Click the die to exchange top faces with.",
    "swap_pose": "Both dice may now face any way. First turn the one on the diamond.",
    "swap_partner_pose": "Now turn the other die.",
    "cube_die": "The cube move spends the cube and the whole round. Click the die to move.",
    "cube_target": "Click the square to put it on. Its top face stays.",
    "cube_pose": "Choose its facing. That ends the round, and the cube leaves the game.",
    "discard": "You rolled one more die, so now take one away that your rivals would like.",
}
TRAY_TITLES = {
    "setup": "Place one of these",
    "die": "Set it, where it stands, to one of these",
    "land": "Arrive as",
    "swap_pose": "Turn it to",
    "swap_partner_pose": "Turn it to",
    "cube_pose": "Turn it to",
}


def tray_title(game: Game) -> str:
    """What the pictures of poses mean now."""
    return TRAY_TITLES.get(game.phase, "")


def prompt(session: Session) -> str:
    phase = session.game.phase
    if phase == "land" and "tumble" in session.game.rules.without and not _may_warp(session.game):
        return "It slides, and so arrives as it lies. Click the picture to finish the move."
    return PROMPTS.get(phase) or {"setup": _setup, "act": _act, "die": _die}[phase](session)


def _setup(session: Session) -> str:
    game = session.game
    (die,) = set(after(game, game.legal_actions()[0]).dice) - set(game.dice)
    colours = [goal.colour for goal in render.list_goals(game) if goal.player == game.player]
    name = session.names[game.player]
    plays = "play" if name == "You" else "plays"
    return (
        f"{name} {plays} {' and '.join(colours)}. Choose a {die.colour} die "
        f"and its facing for {die.square}, which is ringed. Or leave it to Quick set-up."
    )


def _act(session: Session) -> str:
    game = session.game
    free = squares(game)
    colours = dict.fromkeys(die.colour for die in game.dice if die.square in free.values())
    click = f"Click a {' or '.join(colours)} die."
    if _may_warp(game):
        return f"{click} The purple dice all came alike, so it may warp to any plain square."
    if any(squares(after(game, action)) for action in free):
        return f"{click} Those in a solid frame match a purple die, and can move. Any can be set."
    return f"{click} None can move with the purple dice left, so set one for later. Or pass."


def _die(session: Session) -> str:
    game = session.game
    top = chosen_die(session).top
    if _may_warp(game):
        return "Click a marked square to warp or move there. Or set the die instead."
    if squares(game):
        jumping = "" if "jump" in game.rules.without else ", and may then jump"
        if "tumble" in game.rules.without:
            return f"It slides exactly {top}{jumping}. Click where it ends. Or set it instead."
        return (
            f"It tumbles exactly {top}{jumping}. Click where it ends: the numbers are the tops "
            "that it can show there. Or set it instead."
        )
    if top in game.pool:
        return f"This die cannot move: no path of exactly {top} is free. Set it, or choose another."
    return (
        f"This die cannot move: it shows {top}, and no purple die does. Set it, or choose another."
    )


def _may_warp(game: Game) -> bool:
    return bool(game.observe()["observation"][Plane.WARP, 0, 0])
