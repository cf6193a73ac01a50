"""Everything that the page shows, worked out from the engine."""

from typing import Any

from otonakodomo_env import Agent, Die, Game, States
from otonakodomo_env.engine.poses import POSE_FACES
from otonakodomo_env.engine.state import DICE, POSES, SQUARE
from otonakodomo_env.formats.board import COLOUR_NAMES, square_number
from otonakodomo_env.formats.names import pose_number
from otonakodomo_env.render import scene, svg, words

from .sitting import Sitting, between_options

PROMPTS = {
    "setup": "Choose a die, and its facing, for the next start square.",
    "lead": "You hold the cube. Choose how to begin the round.",
    "act": "Click one of your dice, or pass.",
    "die": "Click a square to end on (the numbers are the tops it can show there), or set the die.",
    "land": "Choose the pose in which the die arrives.",
    "swap_die": "Click your die on a side square.",
    "swap_partner": "Click the die to exchange top faces with.",
    "swap_pose": "Choose the facing of the die on the side square.",
    "swap_partner_pose": "Choose the facing of the other die.",
    "cube_die": "Click the die to move with the cube.",
    "cube_target": "Click the square to put it on.",
    "cube_pose": "Choose its facing.",
    "discard": "Take one more purple die, unused.",
}
WORDS = {"swap": "Swap", "roll": "Roll as usual", "roll+1": "Roll one more", "cube": "Cube move"}
BEST_SHOWN = 5


def view(sitting: Sitting) -> dict[str, Any]:
    game = sitting.game
    if sitting.human_to_act:
        who = " and ".join(words.colours_of(game, game.player))
        prompt = f"Player {game.player} ({who}): {PROMPTS[game.phase]}"
    elif game.is_over:
        prompt = f"{words.headline(game)}."
    else:
        prompt = f"Player {game.player} ({sitting.seats[game.player]}) is playing."
    choices = [_choice(game, action) for action in game.legal_actions() if sitting.human_to_act]
    if sitting.human_to_act and game.phase in ("die", "land"):
        start, taken = sitting.option_start().game, {choice["id"] for choice in choices}
        others = (a for a in start.legal_actions() if a >= SQUARE and a not in taken)
        choices += [_choice(start, action) | {"afresh": True} for action in others]
    return {
        "svg": game.to_svg(),
        "prompt": prompt,
        "phase": game.phase,
        "position": game.to_text(),
        "choices": choices,
        "seats": sitting.seats,
        "opening": sitting.opening,
        "log": [line for line, _ in sitting.record._lines()][-12:],
        "agent_to_act": not sitting.human_to_act and not game.is_over,
        "can_undo": sitting.undo_to is not None,
    }


def _choice(game: Game, action: int) -> dict[str, Any]:
    name = game.action_name(action)
    choice: dict[str, Any] = {"id": action, "name": name}
    if action < POSES:
        faces = POSE_FACES[pose_number(name)]
        picture = scene.die_picture(Die(COLOUR_NAMES[game._get("die") // DICE], "", *faces))
        return choice | {"svg": svg.to_svg(picture, f"{faces[0]} on top, {faces[1]} to the north")}
    if action < SQUARE:
        taking = f"{'Take' if game.phase == 'discard' else 'Pass with'} the {name[-1]}"
        return choice | {"label": WORDS.get(name, taking)}
    if game.phase == "die":
        after = game.copy()
        after.apply(action)
        tops = sorted({after.action_name(pose)[0] for pose in after.legal_actions()})
        choice["label"] = "win" if after.is_over else " ".join(tops)
    x, y = scene.centre_of(square_number(name, game.rules.size), game.rules.size)
    return choice | {"box": [x - scene.CELL / 2, y - scene.CELL / 2, scene.CELL]}


def analysis(game: Game, name: str, adviser: Agent, judge: Any) -> dict[str, Any]:
    """An agent's choice, and the options that `judge`, a td agent, rates highest."""
    if game.is_over:
        return {"chances": [], "options": [], "advice": ""}
    after, advice = game.copy(), list[str]()
    while not advice or not between_options(after):
        advice.append(after.action_name(action := adviser.act(after.copy())))
        after.apply(action)
    options = game.options()
    states = States.of([option.game for option in options])
    said = f"{name} would play {' '.join(advice)}"
    try:
        chances = judge.win_chances(states, game.player)[:, game.player].tolist()
    except ValueError as error:  # no network for this board
        return {"chances": [], "options": [], "advice": f"{said}. There are no estimates: {error}"}
    best: dict[float, str] = {}  # one of each set of facings, which the network does not see
    for chance, option in zip(chances, options, strict=True):
        if option.kind != "swap":
            best.setdefault(round(chance, 5), option.name)
    return {
        "advice": said,
        "chances": judge.win_chances(game),
        "options": [
            {"name": best[c], "chance": c} for c in sorted(best, reverse=True)[:BEST_SHOWN]
        ],
    }
