"""Makes the network that a run names: a built-in one, or the user's."""

from typing import Any

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import brief

from ..adapters.policy import from_policy
from ..common.imports import IMPORTED, import_attribute, name_of
from ..common.inference import Encoding
from ..common.torch_state import copied, playing, seeded
from ..training.algorithms import ALGORITHMS
from ..training.pool import load_arrays, plain_name
from ..training.weights import Weights


def build(network: Any, rules: Rules, width: int = 64, encoding: Encoding = "planes") -> Any:
    """A new module, from None, "module:attribute", a function of the rules, or a module to copy."""
    import torch

    from otonakodomo_env.nn import PolicyNetwork

    from .flat_modules import FlatModule

    if network is None:
        return (FlatModule if encoding == "flat" else PolicyNetwork)(rules, width)
    name = name_of(network)
    if isinstance(network, str) and (found := IMPORTED.fullmatch(network)):
        if found[1].endswith(".py"):
            raise ValueError(f"give the network {name} as {found[1][:-3]}:{found[2]}")
        network = import_attribute(found[1], found[2])
    if isinstance(network, torch.nn.Module):
        return _tried(copied(network), rules, encoding)
    if not callable(network):
        raise ValueError(f"network must be a class or module:Class, not {brief(network)}")
    try:
        module = network(rules)
    except TypeError as error:
        raise ValueError(f"cannot make the network as {name}(rules): {error}") from error
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"{name}(rules) must give a torch module, not {brief(module)}")
    return _tried(module, rules, encoding)


def _tried(module: Any, rules: Rules, encoding: Encoding) -> Any:
    """A first call names a wrong shape or a NaN at once, and gives lazy layers their weights."""
    states = States.start(5, rules).roll(np.random.default_rng(0))
    from_policy(module, encoding=encoding).act_many(states)
    return module


def load_into(module: Any, weights: Weights, rules: Rules) -> None:
    shapes = {plain_name(name): tuple(t.shape) for name, t in module.state_dict().items()}
    tensors = {plain_name(name): a for name, a in weights.tensors.items() if "/" not in name}
    found = {name: array.shape for name, array in tensors.items()}
    if weights.notes["network"] and found != shapes:
        name = min(name for name in found | shapes if found.get(name) != shapes.get(name))
        raise ValueError(
            f"{weights.source} does not fit this network: {name} is {found.get(name, 'absent')} "
            f"there and {shapes.get(name, 'absent')} here. It was trained as "
            f"{brief(weights.notes['network'])}, with {weights.rules.to_text()}"
        )
    weights._replace(tensors=tensors).check_fit(rules, shapes)
    load_arrays(module, tensors)


def loaded(network: Any, weights: Weights, rules: Rules) -> Any:
    """A new module with trained weights, to play."""
    with playing(1), seeded(0):
        module = build(network, rules, weights.width, ALGORITHMS[weights.algo].defaults["encoding"])
        load_into(module, weights, rules)
    return module.eval()


def check_named(network: Any, weights: Weights | None) -> None:
    """Weights of a user's network need that network, and a network needs weights."""
    if weights and weights.notes.get("network") and network is None:
        raise ValueError(
            f"{weights.source} was trained with the network {brief(weights.notes['network'])}. A "
            "file never causes an import, so name that yourself: add :network=module:Class to "
            "the path, or pass network= to make"
        )
    if network is not None and not weights:
        raise ValueError("network needs weights: give the path of its run in place of the name")
