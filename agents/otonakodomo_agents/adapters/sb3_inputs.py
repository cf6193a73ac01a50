"""Finds out what a Stable-Baselines3 model was trained on.

A model does not say which wrappers changed its observations, and a saved one has no environment.
But it keeps its spaces and the last observations that it saw, and those tell. SB3 has no public
name for the latter.
"""

import copy
import math
import warnings
from typing import Any, TypeAlias, cast

import gymnasium
import numpy as np

from otonakodomo_env import Game, Plane, Rules, raw_env
from otonakodomo_env.engine import Array, Phase

from ..common.inference import Encoding
from ..common.observed import rules_shown

#: An algorithm, or what `load_zip` reads of one. Which attributes it has depends on its kind.
Model: TypeAlias = Any
#: Its `policy`, likewise.
SB3Policy: TypeAlias = Any

_KEPT = 64  # the most observations that an agent keeps of its model's training
_FIELDS = Rules().flat_fields
_OTHER_FLAT_IDS = Rules().shapes("flat")[1] - Rules().size ** 2  # beside one for each square
_GROUND = [Plane.GROUND, Plane.GROUND_COLOUR]
_NO_CHOICE = Phase.SETUP_ROLL, Phase.ROLL, Phase.OVER
_NO_POOL = Phase.LEAD, Phase.CUBE_DIE, Phase.CUBE_TARGET, Phase.CUBE_POSE


def encoding_of(policy: SB3Policy) -> Encoding:
    """The number of ids tells: no board has as many in one encoding as any has in the other."""
    squares = int(getattr(policy.action_space, "n", 0)) - _OTHER_FLAT_IDS
    return "flat" if squares > 0 and math.isqrt(squares) ** 2 == squares else "planes"


def observations_trained_on(model: Model) -> Array | None:
    """A model's last observations, if it has any. Observations that were changed are refused."""
    flat = encoding_of(model.policy) == "flat"
    if change := _change_in(model, flat):
        raise ValueError(
            f"this model does not take the {'flat observations' if flat else 'planes'} as they "
            f"are: {change}. Train it without that "
            "wrapper, or repeat the change with from_sb3(model, transform=...), for example "
            "transform=vec_normalize.normalize_obs"
        )
    last = getattr(model, "_last_obs", None)
    return None if last is None else np.array(last[:_KEPT], np.float32 if flat else np.int8)


# Whether a wrapper changed the observations


def _change_in(model: Model, flat: bool) -> str | None:
    """How the model's observations differ from the environment's, if any sign of it can be seen."""
    space = model.policy.observation_space
    shape: tuple[int, ...] = space.shape or ()
    env = raw_env(encoding="flat" if flat else "planes")
    usual = cast(Any, env.observation_space("player_0"))["observation"]
    if flat:  # each square of a board adds one feature and one id
        more_squares = int(model.policy.action_space.n) - Rules().shapes("flat")[1]
        wanted = (usual.shape[0] + more_squares,)
        if shape != wanted:
            return f"its observations are {shape or type(space).__name__}, not {wanted}"
        low = usual.low[0]
        high = usual.high[0]
    else:
        if len(shape) != 3 or shape != (len(Plane), shape[1], shape[1]):
            return f"its observations are {shape or type(space).__name__}, not (24, size, size)"
        low = 0
        high = usual.high[:, :1, :1]
    is_box = isinstance(space, gymnasium.spaces.Box)
    if not is_box or (space.low != low).any() or (space.high != high).any():
        return "its observations have other bounds"
    if _is_normalised(model, flat):
        return "it was trained under VecNormalize"
    sample = np.random.default_rng(0).uniform(low, high if flat else high + 1, shape)
    if wrapper := _changing_wrapper(model, sample.astype(usual.dtype)):
        return f"it was trained under {wrapper}"
    last = getattr(model, "_last_obs", None)
    if last is not None and not (_are_flat(last) if flat else _are_positions(last, high)):
        hint = ", as under VecNormalize" if flat else ""
        return f"the last observations that it saw were of no position{hint}"
    return None


def _is_normalised(model: Model, flat: bool) -> bool:
    if hasattr(model, "get_vec_normalize_env") and (normaliser := model.get_vec_normalize_env()):
        return bool(normaliser.norm_obs)
    # Off-policy models keep originals always, and the others only under VecNormalize.
    if flat or getattr(model, "_last_original_obs", None) is None or hasattr(model, "buffer_size"):
        return False
    return model._last_obs is None or not _are_whole(model._last_obs)


def _are_flat(vectors: Array) -> bool:
    """Whether the one-hot fields of some flat observations are still one-hot."""
    for name in ("phase", "actor", "dealer", "cube", "players"):
        ascending = np.sort(vectors[:, _FIELDS[name]])
        if (ascending[:, -1] != 1).any() or ascending[:, :-1].any():
            return False
    return True


def _are_whole(planes: Array) -> bool:
    return bool((planes == planes.round()).all())


def _changing_wrapper(model: Model, sample: Array) -> str | None:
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


def _are_positions(observations: Array, high: Array) -> bool:
    """Whether observations (games, planes, size, size) could be those of players about to act."""
    if not _are_whole(observations) or (observations < 0).any() or (observations > high).any():
        return False
    planes = observations.swapaxes(0, 1)
    numbers = planes[:, :, 0, 0]  # from POOL_1 on, a plane has one number on all its squares
    dice = planes[Plane.DIE_COLOUR] > 0
    has_pool = numbers[Plane.POOL_1 : Plane.POOL_6 + 1].any(0)
    centres = (planes[Plane.GROUND] == high[Plane.GROUND]).sum((1, 2))
    facts = [
        planes[Plane.POOL_1 :] == numbers[Plane.POOL_1 :, :, None, None],
        centres == 1,
        dice == (planes[Plane.DIE_TOP] > 0),
        dice == (planes[Plane.DIE_NORTH] > 0),
        (planes[Plane.DIE_TOP] != planes[Plane.DIE_NORTH]) | ~dice,
        ~np.isin(numbers[Plane.PHASE], _NO_CHOICE),
        has_pool != np.isin(numbers[Plane.PHASE], _NO_POOL),
        numbers[Plane.ACTOR] == 0,
        numbers[Plane.PLAYERS] >= 2,
    ]
    return all(fact.all() for fact in facts)


# Whether it learned these rules


def check_fit(policy: SB3Policy, trained_on: Array | None, rules: Rules) -> None:
    """Refuse a board that the model cannot play, and warn of other rules than it learned."""
    encoding = encoding_of(policy)
    shape, ids = rules.shapes(encoding)
    if policy.action_space != gymnasium.spaces.Discrete(ids):
        raise ValueError(
            f"the model does not fit {rules.to_text()}: it takes "
            f"{policy.observation_space.shape} and plays {policy.action_space}, but that board has "
            f"{encoding} {shape} and {ids} ids"
        )
    own_rules = getattr(policy, "rules", None)  # as `NetworkPolicy` has
    if isinstance(own_rules, Rules) and own_rules.without != rules.without:
        warnings.warn(
            f"the model was trained with {own_rules.to_text()}, but plays {rules.to_text()}",
            stacklevel=2,
        )
    if trained_on is None:
        return
    observations = trained_on.reshape(-1, *shape)
    trained = rules_shown(observations[0], rules, encoding)
    # The flat encoding describes squares by the board's goals, so there any board will do.
    if encoding == "planes" and not _learned_the_board(observations, trained):
        raise ValueError(
            f"the model does not fit {rules.to_text()}: it was trained on another board, or under "
            "a wrapper that turned the planes, which from_sb3(model, transform=...) can repeat. "
            "To play it here all the same, give transform=lambda planes: planes"
        )
    if trained != rules:
        warnings.warn(
            f"the model was trained with players={trained.players} entry={trained.entry}, "
            f"but plays players={rules.players} entry={rules.entry}",
            stacklevel=2,
        )


def _learned_the_board(observations: Array, rules: Rules) -> bool:
    """Whether some planes show the board of `rules`, or else several boards, as in a range."""
    game = Game(rules)
    views = {game.observe(seat)["observation"][_GROUND].tobytes() for seat in range(rules.players)}
    seen = {planes[_GROUND].tobytes() for planes in observations}
    return bool(seen & views) or len(seen) > len(views)
