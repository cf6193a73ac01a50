"""Refuses positions that no game can reach, before the engine plays on from them."""

import numpy as np

from ..engine import single
from ..engine.observation import has_chosen_die, has_chosen_target
from ..engine.state import (
    CUBE_MOVE,
    DICE,
    NOWHERE,
    ON_CENTRE,
    SPENT,
    SQUARE,
    SWAP,
    Array,
    Ending,
    Phase,
    State,
    Tables,
)
from .board import COLOUR_NAMES, square_name


def check(states: Array, tables: Array) -> None:
    """Raise ValueError with the cause. Each field must already be within its range."""
    state = states.view(np.recarray)[0]
    table = tables.view(np.recarray)[0]
    _check_ending(state, table)
    _check_parts_left_out(state, table)
    forfeited_early = state.ending == Ending.FORFEIT and state.die < DICE * table.colours
    if state.phase <= Phase.SETUP or forfeited_early:
        _check_setup(state, table)
    else:
        _check_dice(state, table)
        _check_entry(states, tables)
    if state.phase > Phase.SETUP:
        _check_turn(state, table)
        _check_choices(states, tables)
    if state.rounds == table.max_rounds:
        _check_limit(states, tables)


def _need(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(cause)


def _check_ending(state: State, table: Tables) -> None:
    decided = state.ending not in (Ending.NONE, Ending.ROUND_LIMIT)
    _need(
        decided == (state.phase == Phase.OVER),
        "phase=over goes with ending=centre, forfeit, nearest or tie",
    )
    stopped = state.ending in (Ending.ROUND_LIMIT, Ending.NEAREST, Ending.TIE)
    _need(
        stopped == (state.rounds == table.max_rounds)
        and (state.ending != Ending.ROUND_LIMIT or state.phase == Phase.ROLL),
        "rounds=max_rounds goes with ending=round_limit and phase=roll or, under limit=nearest, "
        "with ending=nearest or tie",
    )
    dealer = state.rounds % table.players
    _need(state.dealer == dealer, f"after {state.rounds} rounds the dealer is player {dealer}")


def _check_parts_left_out(state: State, table: Tables) -> None:
    _need(table.cube_at_start != SPENT or state.cube == SPENT, "without=cube goes with cube=spent")
    unqualified = table.qualified_at_start & ~state.qualified
    _need(not unqualified, "without=entry has every colour qualified")
    _need(table.swaps or not state.swapped, "without=swap has no flags=swapped")
    _need(table.warps or not state.warp, "without=warp has no flags=warp")


def _check_setup(state: State, table: Tables) -> None:
    placed = int(state.die)
    dice = DICE * int(table.colours)
    _need(placed < dice, "the set-up is over once every die is placed")
    colour = placed // DICE
    expected = np.full(len(state.square), NOWHERE)
    expected[:placed] = table.starts.ravel()[:placed]
    _need(
        (np.sort(state.square.reshape(-1, DICE)) == np.sort(expected.reshape(-1, DICE))).all(),
        "during the set-up dice fill the start squares, in order",
    )
    entered = state.qualified != table.qualified_at_start or state.cube != table.cube_at_start
    begun = state.rounds or entered or state.actions_left
    _need(not (begun or state.swapped or state.warp or state.extra), "the set-up is not over")
    _need(state.player == table.owner[colour], f"it is for {COLOUR_NAMES[colour]} to set up")
    if state.phase != Phase.OVER:
        _need(state.may_act == 1 << colour, f"may_act must be {COLOUR_NAMES[colour]}")
        rolling = state.phase == Phase.SETUP_ROLL
        _need(not rolling or placed % DICE == 0, "a colour rolls before it places any die")
        waiting = 0 if rolling else DICE - placed % DICE
        _need(state.pool.sum() == waiting, f"the pool must hold the {waiting} dice still to place")


def _check_dice(state: State, table: Tables) -> None:
    for colour, squares in enumerate(state.square.reshape(-1, DICE).tolist()):
        name = COLOUR_NAMES[colour]
        owner = table.owner[colour]
        found = DICE - squares.count(NOWHERE)
        wanted = DICE * (colour < table.colours)
        _need(found == wanted, f"{name} has {found} dice, not {wanted}")
        for square in squares[:found]:
            where = square_name(square, int(table.width))
            _need(not table.foreign[owner, square], f"{where} is foreign to {name}")
            if square == table.centre:
                won = state.ending == Ending.CENTRE and state.player == owner
                _need(won and state.qualified >> colour & 1, f"{name} cannot be on the centre")
    on_centre = table.centre in state.square
    _need(on_centre or state.ending != Ending.CENTRE, "the winner has no die on the centre")


def _check_entry(states: Array, tables: Array) -> None:
    state = states.view(np.recarray)[0]
    table = tables.view(np.recarray)[0]
    qualified_players = set()  # by their own play
    for colour in range(table.colours):
        name = COLOUR_NAMES[colour]
        if (state.qualified & ~table.qualified_at_start) >> colour & 1:
            qualified_players.add(table.owner[colour])
        elif not state.qualified >> colour & 1:
            meets = single.meets_entry(states, tables, colour)
            _need(not meets, f"{name} meets the entry condition, but is not listed as qualified")
        framed = state.occupant[table.fronts[colour, 0]] // DICE == colour
        _need(
            not framed or state.cube != ON_CENTRE,
            f"{name} is on its framed corner, so the cube cannot be on the centre",
        )
    _need(
        len(qualified_players) < 2 or state.cube != ON_CENTRE,
        "two players have qualified, so the cube cannot be on the centre",
    )


def _check_turn(state: State, table: Tables) -> None:
    phase = Phase(state.phase)
    dealing = state.player == state.dealer
    name = phase.name.lower()
    actions = int(table.actions)
    left = int(state.actions_left)
    in_turn = Phase.ACT <= phase <= Phase.SWAP_PARTNER_POSE
    leading = phase == Phase.LEAD or Phase.CUBE_DIE <= phase <= Phase.CUBE_POSE
    if leading or state.extra:
        _need(dealing and state.cube == state.dealer, "only a dealer with the cube has that choice")
    _need(dealing or phase != Phase.ROLL, "the dealer rolls")
    stray = state.extra and (leading or state.ending != Ending.NONE)
    _need(not stray, f"there is no extra die in phase {name}")
    _need(state.extra or phase != Phase.DISCARD, "a discard needs flags=extra")

    purple = 0
    if in_turn or phase == Phase.DISCARD:
        later_turns = (int(state.dealer) - int(state.player) - 1) % int(table.players)
        purple = left + later_turns * actions + int(state.extra)
    _need(state.pool.sum() == purple, f"{purple} purple dice must be left, not {state.pool.sum()}")
    if not in_turn:
        acting = left or state.may_act or state.swapped or state.warp
        _need(not acting, f"phase {name} has no actions_left, may_act, swap or warp")
        return

    owned = table.owned[state.player]
    _need(1 <= left <= actions, f"actions_left must be from 1 to {actions}")
    _need(not state.may_act & ~owned, f"may_act must be colours of player {state.player}")
    if state.swapped:
        _need(int(state.may_act).bit_count() == 1, "a swap binds the action to one colour")
        colour = int(state.may_act).bit_length() - 1
        on_side = colour in state.occupant[table.sides[colour]] // DICE
        _need(on_side, f"{COLOUR_NAMES[colour]} has no die on a side square to have swapped")
    else:
        _need(left < actions or state.may_act == owned, "every own colour is free at first")
    alike = dealing and state.pool.max() == purple
    _need(alike or not state.warp, "only the dealer may warp, and only if all purple dice agree")
    if table.warps and alike and left == actions:
        _need(state.warp, "all purple dice agree: add flags=warp")


def _check_choices(states: Array, tables: Array) -> None:
    """Go back to the start of the action in progress, and let the engine check its steps."""
    state = states.view(np.recarray)[0]
    seen = tables[0]["square_seen"]
    trial = states.copy()
    steps = []
    if Phase.SWAP_DIE <= state.phase <= Phase.SWAP_PARTNER_POSE:
        exchanged = state.phase >= Phase.SWAP_POSE
        _need(state.swapped == exchanged, "flags=swapped is set once a swap's dice are chosen")
        trial["phase"] = Phase.ACT
        trial["swapped"] = False
        steps = [SWAP]
    elif Phase.CUBE_DIE <= state.phase <= Phase.CUBE_POSE:
        trial["phase"] = Phase.LEAD
        steps = [CUBE_MOVE]
    elif state.phase in (Phase.DIE, Phase.LAND):
        trial["phase"] = Phase.ACT
    if has_chosen_die(state):
        steps.append(SQUARE + int(seen[state.player, state.square[state.die]]))
    if has_chosen_target(state):
        steps.append(SQUARE + int(seen[state.player, state.target]))
    single.refresh(trial, tables)
    legal = all(single.apply(trial, tables, single.local.scratch, step) >= 0 for step in steps)
    _need(legal, f"the choices that lead to phase {Phase(state.phase).name.lower()} are not legal")


def _check_limit(states: Array, tables: Array) -> None:
    """Let the engine say how the game ends at the round limit."""
    trial = states.copy()
    single.start_round(trial, tables)
    ending = Ending(trial["ending"][0])
    player = trial["player"][0]
    _need(
        (states["ending"][0], states["player"][0]) == (ending, player),
        f"at the round limit this game has ending={ending.name.lower()} and player={player}",
    )
