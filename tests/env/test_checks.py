"""Options as Hydra and YAML hand them over."""

from collections import UserDict, UserList

import numpy as np
import pytest

from otonakodomo_env._util import checks
from otonakodomo_env._util.mixtures import check_mixture


@pytest.mark.parametrize("typed", [10**6, 1e6, np.float64(1e6), np.int32(10**6), "1e6", "1.0E+6"])
def test_a_count_may_have_an_exponent(typed):
    count = checks.check_int("steps", typed)
    assert (count, type(count)) == (1_000_000, int)


@pytest.mark.parametrize("typed", [1.5, "1e-1", "12", True, 1e17, np.nan, np.inf, "1e999", None])
def test_a_count_is_whole_and_exact(typed):
    with pytest.raises(ValueError, match="steps must be a whole number of 0 or more"):
        checks.check_int("steps", typed)


@pytest.mark.parametrize("typed", [3.0, np.float32(3), "3e0", True])
def test_an_id_is_never_a_float(typed):
    with pytest.raises(ValueError, match="an action must be a whole number"):
        checks.check_id("an action", typed, 0, 114)


def test_a_number_that_yaml_took_for_text_is_read():
    assert checks.check_float("learning_rate", "3e-4") == 0.0003
    with pytest.raises(ValueError, match="must be a number"):
        checks.check_float("learning_rate", "0.1")


def test_a_choice_may_be_in_capitals_and_a_keyword_may_not():
    assert checks.check_choice("encoding", "FLAT", ("planes", "flat")) == "flat"
    assert checks.check_choice("an agent", "Mine", ("mine", "Mine")) == "Mine"
    with pytest.raises(ValueError, match="must be one of mine, Mine"):
        checks.check_choice("an agent", "MINE", ("mine", "Mine"))
    with pytest.raises(ValueError, match="Did you mean 'players'"):
        checks.check_name("a rule option", "PLAYERS", ("players", "entry"))


def test_any_sequence_but_text_lists_things():
    assert all(map(checks.is_sequence, [[], (1,), UserList("ab"), np.array(["td", "greedy"])]))
    assert not any(map(checks.is_sequence, ["td", b"td", {"td": 1}, {"td"}, np.array(1), None]))


def test_a_member_of_no_weight_is_left_out():
    members, shares = check_mixture(UserDict(td=0, greedy=3, random=1))
    assert (members, shares.tolist()) == (["greedy", "random"], [0.75, 0.25])
    with pytest.raises(ValueError, match="needs a weight above 0"):
        check_mixture({"td": 0})
    with pytest.raises(ValueError, match="the weight of 'td' must be a number of 0 or more"):
        check_mixture({"td": -1, "greedy": 1})
