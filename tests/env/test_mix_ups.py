"""Ids of one encoding where the other is expected."""

import numpy as np
import pytest

from helpers import position
from otonakodomo_env import BatchEnv, IllegalActionError, MalformedActionError, PlanesId, States

GAME = position(pool=1122)
C3 = GAME.action_id("c3")  # as a flat id it is a target, and no die has been chosen
FLAT_C3 = GAME.to_flat(C3)


def batch(**options):
    made = BatchEnv(2, seed=0, encoding="flat", starts=States.of([GAME]), **options)
    made.reset()
    return made


def test_an_agents_id_is_played_as_it_was_meant():
    game, flat = GAME.copy(), batch()
    game.apply(PlanesId(C3), encoding="flat")
    flat.step([PlanesId(C3)] * 2)
    assert "die=c3" in game.to_text()
    assert flat.game(1) == game == States.of([GAME]).apply([PlanesId(C3)], encoding="flat").game(0)
    assert GAME.to_flat(PlanesId(C3)) == FLAT_C3


def test_an_agents_id_is_never_taken_for_a_flat_one():
    with pytest.raises(MalformedActionError, match="already"):
        GAME.from_flat(PlanesId(FLAT_C3))
    with pytest.raises(MalformedActionError, match="both flat ids and agents' ids"):
        batch().step([PlanesId(C3), FLAT_C3])


def test_the_error_gives_the_call_to_use():
    with pytest.raises(IllegalActionError, match=rf"game.to_flat\({C3}\)"):
        GAME.copy().apply(C3, encoding="flat")
    with pytest.raises(IllegalActionError, match=rf"game.from_flat\({FLAT_C3}\)"):
        GAME.copy().apply(FLAT_C3)
    with pytest.raises(IllegalActionError, match=r"states.to_flat\(actions\)"):
        States.of([GAME]).apply([C3], encoding="flat")
    with pytest.raises(IllegalActionError, match='encoding="planes"'):
        batch().step(np.array([C3, C3]))
    with pytest.warns(UserWarning, match='encoding="planes"'):
        batch(illegal="forfeit").step(np.array([C3, C3]))


def test_an_id_that_is_illegal_in_both_gets_no_such_advice():
    with pytest.raises(IllegalActionError) as error:
        batch().step(np.array([C3, 0]))
    assert "planes" not in str(error.value)
