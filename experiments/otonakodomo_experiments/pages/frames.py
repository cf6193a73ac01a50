"""A position as the play page and replays both show it: the board, the players and the dice."""

from collections.abc import Sequence
from typing import Any

from otonakodomo_env import Game, Rules, render
from otonakodomo_env.render import Event

Json = dict[str, Any]

UNKNOWN_CAUSE = "The record does not say why: an illegal action, an error or the time limit."


def frame(
    game: Game,
    names: Sequence[str],
    events: Sequence[Event[Game]] = (),
    *,
    planned: Event[Game] | None = None,
    turn: Game | None = None,
) -> Json:
    """All that is drawn of `game`, so that no page has to put a frame together from two.

    Args:
        game: the position.
        names: one for each seat.
        events: what led to it, to be marked on the board.
        planned: what could be played in it, likewise.
        turn: says who acts and who deals, where the frame tells of a turn that has just ended.
    """
    turn = turn or game
    lit = game.winner if game.is_over else turn.player
    goals = render.list_goals(game)
    cards = []
    for seat, name in enumerate(names):
        badges = []
        if seat == turn.dealer:
            badges.append("deals")
        if seat == game.cube:
            badges.append("has the cube")
        colours = [{"colour": g.colour, "task": g.task} for g in goals if g.player == seat]
        cards.append({"name": name, "lit": seat == lit, "badges": badges, "colours": colours})
    return {
        "svg": render.board_svg(game, events, planned),
        "cards": cards,
        "pool": [] if game.phase == "setup" else game.pool,
    }


def ending(game: Game, names: Sequence[str], cause: str) -> str:
    """Who won and why. `cause` is that of a forfeit, if it is known."""
    result = render.describe(game, names)
    if not game.outcome or game.outcome.reason != "forfeit":
        return result
    return f"{result} The cause: {cause}" if cause else f"{result} {UNKNOWN_CAUSE}"


def told_apart(players: Sequence[str]) -> tuple[str, ...]:
    """Players of one name get their colours, which the board shows and a seat's number is not."""
    goals = render.list_goals(Game(Rules(players=len(players))))
    names = []
    for seat, name in enumerate(players):
        colours = " and ".join(goal.colour for goal in goals if goal.player == seat)
        names.append(name if players.count(name) == 1 else f"{name} ({colours})")
    return tuple(names)


def rules_in_words(rules: Rules) -> str:
    board = f"custom {rules.size}x{rules.size}" if "/" in rules.board else rules.board
    parts = [f"{rules.players} players", f"{board} board"]
    if "entry" not in rules.without:
        parts.append(f"{rules.entry} entry")
    if rules.without:
        parts.append(f"without {', '.join(rules.without)}")
    at_limit = "drawn" if rules.limit == "draw" else "won by the nearest"
    parts.append(f"{at_limit} if round {rules.max_rounds} ends")
    return " · ".join(parts)
