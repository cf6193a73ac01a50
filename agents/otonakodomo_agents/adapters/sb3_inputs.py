"""Finds out what a Stable-Baselines3 model was trained on.

A model does not say which wrappers changed its observations, and a saved one has no environment.
But it keeps its spaces and the last observations that it saw, and those tell. SB3 has no public
name for the latter.
"""

import copy
import dataclasses
import math
import warnings
from typing import Any, cast

import gymnasium
import numpy as np
from numpy.typing import NDArray

from otonakodomo_env import Game, Plane, Rules, raw_env

from ..common.inference import Encoding

_FIELDS = Rules().flat_fields
_NO_CHOICE = 0, 3, 15  # the phases setup_roll, roll and over
_NO_POOL = 2, 11, 12, 13  # lead, and the steps of the cube move


def encoding_of(policy: Any) -> Encoding:
    """The ids tell: beside the words, the planes have one for each square, and flat ten more."""
    squares = int(getattr(policy.action_space, "n", 0)) - 44
    return "flat" if squares > 0 and math.isqrt(squares) ** 2 == squares else "planes"


def observation_trained_on(model: Any) -> NDArray[Any] | None:
    """One observation from a model's training, if it has any. Changed observations are refused."""
    flat = encoding_of(model.policy) == "flat"
    if change := _change_in(model, flat):
        raise ValueError(
            f"this model does not take the {'flat observations' if flat else 'planes'} as they "
            f"are: {change}. Train it without that "
            "wrapper, or repeat the change with from_sb3(model, transform=...), for example "
            "transform=vec_normalize.normalize_obs"
        )
    last = getattr(model, "_last_obs", None)
    return None if last is None else np.array(last[0], np.float32 if flat else np.int8)


def _change_in(model: Any, flat: bool) -> str | None:
    space, last = model.policy.observation_space, getattr(model, "_last_obs", None)
    shape: tuple[int, ...] = space.shape or ()
    game = raw_env(encoding="flat" if flat else "planes")
    usual = cast(Any, game.observation_space("player_0"))["observation"]
    if flat:
        wanted = (usual.shape[0] + int(model.policy.action_space.n) - Rules().shapes("flat")[1],)
        fits, low, high = shape == wanted, usual.low[0], usual.high[0]
    else:
        fits = len(shape) == 3 and shape == (len(Plane), shape[1], shape[1])
        low, high = 0, usual.high[:, :1, :1]
    if not fits:
        expected = wanted if flat else "(24, size, size)"
        return f"its observations are {shape or type(space).__name__}, not {expected}"
    is_box = isinstance(space, gymnasium.spaces.Box)
    if not is_box or (space.low != low).any() or (space.high != high).any():
        return "its observations have other bounds"
    if _is_normalised(model, flat):
        return "it was trained under VecNormalize"
    sample = np.random.default_rng(0).uniform(low, high + (not flat), shape).astype(usual.dtype)
    if wrapper := _changing_wrapper(model, sample):
        return f"it was trained under {wrapper}"
    if last is not None and not (_are_flat(last) if flat else _are_positions(last, high)):
        hint = ", as under VecNormalize" if flat else ""
        return f"the last observations that it saw were of no position{hint}"
    return None


def _is_normalised(model: Any, flat: bool) -> bool:
    if hasattr(model, "get_vec_normalize_env") and (normaliser := model.get_vec_normalize_env()):
        return bool(normaliser.norm_obs)
    # Off-policy models keep originals always, and the others only under VecNormalize.
    if flat or getattr(model, "_last_original_obs", None) is None or hasattr(model, "buffer_size"):
        return False
    return model._last_obs is None or not _are_whole(model._last_obs)


def _are_flat(vectors: NDArray[Any]) -> bool:
    """Whether each one-hot field of some flat observations is one."""
    names = "phase", "actor", "dealer", "cube", "players"
    marks = (np.sort(vectors[:, _FIELDS[name]]) for name in names)
    return all((each[:, -1] == 1).all() and not each[:, :-1].any() for each in marks)


def _are_whole(planes: NDArray[Any]) -> bool:
    return bool((planes == planes.round()).all())


def _changing_wrapper(model: Any, sample: NDArray[Any]) -> str | None:
    """The name of a Gymnasium wrapper, in this process, that changes an observation's values."""
    vector = getattr(getattr(model, "env", None), "unwrapped", None)
    env = getattr(vector, "envs", [None])[0]
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.ObservationWrapper):
            try:
                twin = copy.deepcopy(env, {id(env.env): env.env})  # it may keep statistics
                same = np.array_equal(twin.observation(sample.copy()), sample)
            except Exception:
                same = False
            if not same:
                return type(env).__name__
        env = env.env
    return None


def _are_positions(planes: NDArray[Any], high: Any) -> bool:
    """Whether observations (games, planes, size, size) could be those of players about to act."""
    if not _are_whole(planes) or (planes < 0).any() or (planes > high).any():
        return False
    plane = planes.swapaxes(0, 1)
    numbers, dice = plane[:, :, 0, 0], plane[Plane.DIE_COLOUR] > 0
    has_pool = numbers[Plane.POOL_1 : Plane.POOL_6 + 1].any(0)
    facts = [
        plane[Plane.POOL_1 :] == numbers[Plane.POOL_1 :, :, None, None],
        (plane[Plane.GROUND] == high[Plane.GROUND]).sum((1, 2)) == 1,
        dice == (plane[Plane.DIE_TOP] > 0),
        dice == (plane[Plane.DIE_NORTH] > 0),
        (plane[Plane.DIE_TOP] != plane[Plane.DIE_NORTH]) | ~dice,
        ~np.isin(numbers[Plane.PHASE], _NO_CHOICE),
        has_pool != np.isin(numbers[Plane.PHASE], _NO_POOL),
        numbers[Plane.ACTOR] == 0,
        numbers[Plane.PLAYERS] >= 2,
    ]
    return all(fact.all() for fact in facts)


def check_fit(policy: Any, trained_on: NDArray[Any] | None, rules: Rules) -> None:
    """Refuse another board, and warn of another number of players or entry reading."""
    encoding = encoding_of(policy)
    shape, ids = rules.shapes(encoding)
    if policy.action_space != gymnasium.spaces.Discrete(ids):
        raise ValueError(
            f"the model does not fit {rules.to_text()}: it takes "
            f"{policy.observation_space.shape} and plays {policy.action_space}, but that board has "
            f"{encoding} {shape} and {ids} ids"
        )
    if trained_on is None:
        return
    if encoding == "flat":  # which describes squares by the board's goals, so any board will do
        players, held = (
            2 + int(trained_on[_FIELDS["players"]].argmax()),
            trained_on[_FIELDS["held"]],
        )
    else:
        players, held = trained_on[[Plane.PLAYERS, Plane.HELD], 0, 0].tolist()
    trained = dataclasses.replace(rules, players=players, entry="held" if held else "latched")
    ground = [Plane.GROUND, Plane.GROUND_COLOUR]
    views = (Game(trained).observe(seat)["observation"][ground] for seat in range(players))
    if encoding == "planes" and not any(np.array_equal(view, trained_on[ground]) for view in views):
        raise ValueError(
            f"the model does not fit {rules.to_text()}: it was trained on another board, or under "
            "a wrapper that turned the planes, which from_sb3(model, transform=...) can repeat"
        )
    if trained != rules:
        warnings.warn(
            f"the model was trained with players={players} entry={trained.entry}, "
            f"but plays players={rules.players} entry={rules.entry}",
            stacklevel=2,
        )
