"""A user's Stable-Baselines3 model as an agent."""

import copy
import inspect
import io
import zipfile
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from otonakodomo_env import BatchEnv, Game, PlanesId, Rules, States
from otonakodomo_env._util.checks import brief, check_bool, seed_key
from otonakodomo_env._util.locks import fork_safe_lock
from otonakodomo_env.engine import Array

from ..base import as_states, check_awaiting_action, states_in
from ..common.inference import Encoding
from ..common.torch_state import copied, fork_safe_torch, uncompiled
from .sb3_inputs import Model, SB3Policy, check_fit, encoding_of, observations_trained_on

if TYPE_CHECKING:
    from torch import Tensor

#: What a model's policy takes: an array, or a dict of them.
Inputs: TypeAlias = Any
Transform: TypeAlias = Callable[[Array], Inputs]

_ROWS = 4096  # positions in one pass through a network
_loading = fork_safe_lock()  # loaders borrow torch's global generator, and must do so in turn


class SB3Agent:
    """What `from_sb3` returns. Threads may share it."""

    # Stored environments of earlier releases hold opponents that lack these.
    _transform: Transform | None = None
    _trained_on: Array | None = None
    _fits: Rules | None = None  # the rules that were checked last
    _rng = np.random.default_rng()

    def __init__(
        self,
        policy: SB3Policy,
        deterministic: bool,
        seed: int | None = None,
        transform: Transform | None = None,
        trained_on: Array | None = None,
    ) -> None:
        self._policy = policy
        self._transform = transform
        self._trained_on = trained_on
        self._deterministic = check_bool("deterministic", deterministic)
        key = seed_key(seed)
        # Where the seed is not used, agents that play alike should pickle alike.
        self._rng = np.random.default_rng(0 if self._deterministic else key)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_fits": None}  # so that playing does not change its pickle

    @property
    def encoding(self) -> Encoding:
        """That of the model's observations and ids. The agent's own ids are the planes'."""
        return encoding_of(self._policy)

    def network(self, rules: Rules) -> SB3Policy:
        """A copy of the model's policy, if that is all that the agent is."""
        check_fit(self._policy, self._trained_on, rules)
        if self._transform or self._policy.observation_space.shape is None:
            raise ValueError("a transform is not a tensor operation: make it a part of the network")
        return frozen(self._policy)

    def act(self, game: Game) -> PlanesId:
        """A legal id for `game.player`, which an environment of either encoding can play."""
        return PlanesId(self.act_many(as_states(game)).item())

    def act_batch(self, batch: BatchEnv, indices: ArrayLike | None = None) -> Array:
        """As `act_many`, for the games `indices` of a batch, or for all; int64 (games,)."""
        return self.act_many(states_in(batch, indices))

    def act_many(self, states: States) -> Array:
        """A legal id of the planes for each position, int64 (n,). Each must await a player."""
        check_awaiting_action(states)
        if states.rules != self._fits:
            check_fit(self._policy, self._trained_on, states.rules)
            self._fits = states.rules
        actions = np.empty(len(states), np.int64)
        for first in range(0, len(states), _ROWS):
            rows = slice(first, first + _ROWS)
            actions[rows] = self._choose(states[rows])
        return actions

    def _choose(self, states: States) -> Array:
        import torch
        from stable_baselines3.common.utils import obs_as_tensor

        seen = states.observe(encoding=self.encoding)
        legal = seen["action_mask"].view(bool)
        inputs = self._inputs(seen["observation"])
        with torch.no_grad(), fork_safe_torch():
            policy = self._policy_for_this_call()
            output = scores_of(policy, obs_as_tensor(inputs, policy.device), legal)
            scores = np.where(legal, output.float().cpu().numpy(), -np.inf)
            if not np.isfinite(scores.max(1)).all():
                raise ValueError("the model's output is not a number: has its training diverged?")
            if not self._deterministic:  # the highest after Gumbel noise is a sample of the softmax
                scores = scores + self._rng.gumbel(size=scores.shape)
            actions = scores.argmax(1)
            if _overrides_predict(policy):
                own = _predict(policy, inputs, legal, self._deterministic)
                actions = np.where(legal[np.arange(len(own)), own], own, actions)
        return states.from_flat(actions) if self.encoding == "flat" else actions

    def _policy_for_this_call(self) -> SB3Policy:
        """A shallow copy, or another thread could find this call's distribution on it."""
        if self._policy.training:
            self._policy.set_training_mode(False)
        policy = copy.copy(self._policy)
        if hasattr(policy, "action_dist"):
            policy.action_dist = copy.copy(policy.action_dist)
        return policy

    def _inputs(self, observations: Array) -> Inputs:
        if self._transform is None:
            return observations
        inputs = self._transform(observations)
        shape = self._policy.observation_space.shape
        if shape is not None and np.shape(inputs) != (len(observations), *shape):
            raise ValueError(
                f"transform must return shape {(len(observations), *shape)}, not {np.shape(inputs)}"
            )
        return inputs


def _masks_for(method: Callable[..., object], legal: "Array | Tensor") -> dict[str, object]:
    """The keyword that gives a maskable policy its masks; none for another policy."""
    return {"action_masks": legal} if "action_masks" in inspect.signature(method).parameters else {}


def scores_of(policy: SB3Policy, inputs: Inputs, legal: "Array | Tensor") -> "Tensor":
    """The logits or action values, (games, ids), for inputs that are tensors."""
    if hasattr(policy, "q_net"):
        return policy.q_net(inputs)
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(inputs).mean(1)
    masks = _masks_for(policy.get_distribution, legal)
    return policy.get_distribution(inputs, **masks).distribution.logits


def frozen(policy: SB3Policy) -> SB3Policy:
    """A copy without the optimiser, or the last distribution, which cannot be copied."""
    policy = uncompiled(policy)
    distribution = getattr(getattr(policy, "action_dist", None), "distribution", None)
    return copied(policy, without=(policy.optimizer, distribution)).requires_grad_(False)


def _overrides_predict(policy: SB3Policy) -> bool:
    """Whether a subclass has its own way to choose, which is followed wherever that is legal."""
    methods = type(policy).predict, type(policy)._predict
    libraries = "stable_baselines3.", "sb3_contrib."
    return not all(method.__module__.startswith(libraries) for method in methods)


def _predict(policy: SB3Policy, inputs: Inputs, legal: Array, deterministic: bool) -> Array:
    masks = _masks_for(policy.predict, legal)
    actions, _ = policy.predict(inputs, deterministic=deterministic, **masks)
    return actions.reshape(len(legal))


def from_sb3(
    model: Model,
    deterministic: bool = True,
    *,
    seed: int | None = None,
    transform: Transform | None = None,
) -> SB3Agent:
    """An agent from a Stable-Baselines3 model that was trained here, in either encoding.

    It chooses among the legal ids only, whether or not the model was trained with masks. A model
    whose observations a wrapper has changed is refused, unless `transform` repeats the change.

    Args:
        model: a MaskablePPO, PPO, A2C, TRPO, DQN or QRDQN. The agent follows its later training.
        deterministic: play the likeliest id, or else sample one.
        seed: decides the samples.
        transform: a function from a batch of the environment's observations to what the model
            takes, such as the `normalize_obs` of its `VecNormalize`.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> from otonakodomo_env.sb3 import SB3VecEnv
        >>> agent = from_sb3(MaskablePPO("MlpPolicy", SB3VecEnv(2), n_steps=32))
    """
    policy: SB3Policy = getattr(model, "policy", None)
    if not any(hasattr(policy, name) for name in ("get_distribution", "q_net", "quantile_net")):
        raise ValueError(
            "expected a Stable-Baselines3 model with logits or action values, such as a "
            f"MaskablePPO or a DQN, not {brief(model)}"
        )
    if hasattr(policy, "lstm_actor"):
        raise ValueError(
            "a recurrent model cannot be an agent, since an agent is not told when a game begins. "
            "It needs no memory either, as the planes hold the whole position: use MaskablePPO"
        )
    if transform is not None and not callable(transform):
        raise ValueError(f"transform must be a function of observations, not {brief(transform)}")
    trained_on = None if transform else observations_trained_on(model)
    return SB3Agent(uncompiled(policy), deterministic, seed, transform, trained_on)


def load_zip(path: str, data: bytes) -> Model:
    """What `from_sb3` needs of a saved model, from the file's bytes. This unpickles.

    Only the policy is built: an algorithm's `load` must be told the algorithm, allocates its
    buffers, and reseeds the global generators.
    """
    import torch
    from stable_baselines3.common.save_util import load_from_zip_file

    file = io.BytesIO(data)
    if not zipfile.is_zipfile(file):
        raise ValueError(f"{path} is damaged, or is not a Stable-Baselines3 model")
    try:
        with _loading, fork_safe_torch(), torch.random.fork_rng(devices=[]):
            attributes, parameters, _ = load_from_zip_file(file, device="cpu")
            assert attributes, "it has no data"
            policy = attributes["policy_class"](
                attributes["observation_space"],
                attributes["action_space"],
                lambda _: 0.0,  # the schedule of the learning rate
                **attributes["policy_kwargs"],
            )
            tensors: Any = parameters["policy"]  # under `torch.compile` their names gained a prefix
            policy.load_state_dict({k.removeprefix("_orig_mod."): v for k, v in tensors.items()})
    except ImportError as error:
        raise ValueError(f"{path} needs code that cannot be imported here: {error}") from error
    except Exception as error:
        raise ValueError(
            f"{path} is damaged, or is not a Stable-Baselines3 model "
            f"({type(error).__name__}: {str(error)[:300]})"
        ) from error
    return SimpleNamespace(**attributes | {"policy": policy})
