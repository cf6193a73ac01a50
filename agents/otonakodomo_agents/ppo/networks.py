"""Makes the network that a run names: `PolicyNetwork`, or one of the user's."""

import copy
from typing import Any

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import brief

from ..imports import IMPORTED, import_attribute, name_of
from ..policies import from_policy
from ..weights import Weights


def build(network: Any, rules: Rules, width: int = 64) -> Any:
    """A new module, from None, "module:attribute", a function of the rules, or a module to copy."""
    import torch

    from otonakodomo_env.nn import PolicyNetwork

    if network is None:
        return PolicyNetwork(rules, width)
    name = name_of(network)
    if isinstance(network, str) and (found := IMPORTED.fullmatch(network)):
        if found[1].endswith(".py"):
            raise ValueError(f"give the network {name} as {found[1][:-3]}:{found[2]}")
        network = import_attribute(found[1], found[2])
    if isinstance(network, torch.nn.Module):
        return _tried(copy.deepcopy(network), rules)
    if not callable(network):
        raise ValueError(f"network must be a class or module:Class, not {brief(network)}")
    try:
        module = network(rules)
    except TypeError as error:
        raise ValueError(f"cannot make the network as {name}(rules): {error}") from error
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"{name}(rules) must give a torch module, not {brief(module)}")
    return _tried(module, rules)


def _tried(module: Any, rules: Rules) -> Any:
    """A first call names a wrong shape or a NaN at once, and gives lazy layers their weights."""
    from_policy(module).act_many(States.start(5, rules).roll(np.random.default_rng(0)))
    return module


def load_into(module: Any, weights: Weights, rules: Rules) -> None:
    import torch

    shapes = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    found = {name: array.shape for name, array in weights.tensors.items() if "/" not in name}
    if weights.notes["network"] and found != shapes:
        name = min(name for name in found | shapes if found.get(name) != shapes.get(name))
        raise ValueError(
            f"{weights.source} does not fit this network: {name} is {found.get(name, 'absent')} "
            f"there and {shapes.get(name, 'absent')} here. It was trained as "
            f"{brief(weights.notes['network'])}, with {weights.rules.to_text()}"
        )
    weights.check_fit(rules, shapes)
    module.load_state_dict({name: torch.tensor(weights.tensors[name]) for name in shapes})
