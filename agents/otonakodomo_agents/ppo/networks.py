"""Makes the network that a run names, a built-in one or the user's, and loads weights into it.

Two networks can have the same shapes and compute different things, and a class can be edited
without changing its name. So a user's network is known by what it computes: its weights are stored
with its outputs for a few positions, and loading them checks those.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np

from otonakodomo_env import BatchEnv, Rules, States
from otonakodomo_env._util.checks import brief
from otonakodomo_env.engine import Array

from ..common.imports import IMPORTED, NetworkSource, import_attribute, name_of
from ..common.inference import Encoding, ModulePolicy, choose, infer, naming_a_wrong_encoding
from ..common.torch_state import copied, playing, seeded
from ..migrations import stored as migrations
from ..training.algorithms import ALGORITHMS
from ..training.weights import Weights
from .tensors import load_arrays, model_arrays, plain_name

if TYPE_CHECKING:
    from torch import nn

# Stored outputs are those of these positions, so they can never change.
SAMPLE_GAMES = 5
SAMPLE_STEPS = 60
SAMPLE_LIMIT = 30.0  # outputs are cut off here, since a network may rule out an id with -inf
TOLERANCE = 0.02  # of the outputs' size. Another device, or bfloat16, changes them by less


def build(
    network: NetworkSource, rules: Rules, width: int = 64, encoding: Encoding = "planes"
) -> nn.Module:
    """A new module: the built-in one of that width, or else the user's."""
    from otonakodomo_env.nn import PolicyNetwork

    from .flat_modules import FlatModule

    if network is None:
        return FlatModule(rules, width) if encoding == "flat" else PolicyNetwork(rules, width)
    module = _users_module(network, rules)
    _try_out(module, rules, encoding)
    return module


def _users_module(network: NetworkSource, rules: Rules) -> nn.Module:
    from torch import nn

    name = name_of(network)
    if isinstance(network, str) and (found := IMPORTED.fullmatch(network)):
        path, attribute = found.groups()
        if path.endswith(".py"):
            raise ValueError(f"give the network {name} as {path.removesuffix('.py')}:{attribute}")
        network = import_attribute(path, attribute)
    if isinstance(network, nn.Module):
        return copied(network)
    if not callable(network):
        raise ValueError(f"network must be a class or module:Class, not {brief(network)}")
    try:
        module = network(rules)
    except TypeError as error:
        raise ValueError(f"cannot make the network as {name}(rules): {error}") from error
    if not isinstance(module, nn.Module):
        raise ValueError(f"{name}(rules) must give a torch module, not {brief(module)}")
    return module


def _try_out(module: nn.Module, rules: Rules, encoding: Encoding) -> None:
    """A first call names a wrong shape or a NaN at once, and gives lazy layers their weights."""
    policy = ModulePolicy(module)
    states = States.start(SAMPLE_GAMES, rules).roll(np.random.default_rng(0))
    observed = states.observe(encoding=encoding)
    masks = observed["action_mask"]
    with naming_a_wrong_encoding(policy, states, encoding):
        logits, values = infer(policy, observed["observation"], masks, rules)
    choose(logits, values, masks, None)


def trainable_parameters(module: nn.Module) -> list[nn.Parameter]:
    """Those that Adam is to change."""
    import torch

    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    if not parameters:
        raise ValueError("the network has no parameters to train")
    if any(parameter.dtype == torch.float16 for parameter in parameters):
        raise ValueError(
            "a network cannot be trained with weights in float16, where Adam's squared gradients "
            "round to 0. Use bfloat16, or keep the weights in float32 and compute under "
            "torch.autocast. A trained network can play in float16"
        )
    return parameters


def check_named(network: NetworkSource, weights: Weights | None) -> None:
    """Weights of a user's network need that network, and a network needs weights."""
    if weights and weights.notes.get("network") and network is None:
        raise ValueError(
            f"{weights.source} was trained with the network {brief(weights.notes['network'])}. A "
            "file never causes an import, so name that yourself: add :network=module:Class to "
            "the path, or pass network= to make"
        )
    if network is not None and not weights:
        raise ValueError("network needs weights: give the path of its run in place of the name")


def loaded(network: NetworkSource, weights: Weights, rules: Rules) -> nn.Module:
    """A new module with trained weights, to play."""
    with playing(1), seeded(0):
        module = build(network, rules, weights.width, _encoding_of(weights))
        load_into(module, weights, rules)
    if rules == weights.rules and not _gives_stored_outputs(module, weights):
        warnings.warn(f"{_another_network(network, weights)}, so it plays otherwise", stacklevel=1)
    return module.eval()


def load_into(module: nn.Module, weights: Weights, rules: Rules) -> None:
    """Give a module the weights of a model or a checkpoint, if their shapes fit."""
    arrays = model_arrays(weights.tensors)
    found = {name: array.shape for name, array in arrays.items()}
    shapes = {plain_name(name): tuple(own.shape) for name, own in module.state_dict().items()}
    if weights.notes["network"] and found != shapes:
        name = min(name for name in found | shapes if found.get(name) != shapes.get(name))
        raise ValueError(
            f"{weights.source} does not fit this network: {name} is {found.get(name, 'absent')} "
            f"there and {shapes.get(name, 'absent')} here. It was trained as "
            f"{brief(weights.notes['network'])}, with {weights.rules.to_text()}"
        )
    weights._replace(tensors=arrays).check_fit(rules, shapes)
    load_arrays(module, arrays)


def require_same(module: nn.Module, network: NetworkSource, checkpoint: Weights) -> None:
    """Refuse to go on with a run unless `module`, which has its weights, is the run's network."""
    if network is None:
        return
    if "outputs" in checkpoint.notes:
        is_same = _gives_stored_outputs(module, checkpoint)
    else:
        names = name_of(network), name_of(module)
        is_same = migrations.is_same_network(checkpoint.notes["network"], names)
    if not is_same:
        raise ValueError(
            f"{_another_network(network, checkpoint)}. Give the run's own, as it was, or start a "
            "new run"
        )


def sample_outputs(module: nn.Module, rules: Rules, encoding: Encoding) -> list[float]:
    """Its logits of legal ids, and its values, in a few fixed positions."""
    observations, masks = _sample_positions(rules, encoding)
    with playing(1), seeded(0):  # a network may draw noise even in eval mode
        logits, values = infer(ModulePolicy(module), observations, masks, rules)
    outputs = np.concatenate([logits[masks > 0], values.ravel()], dtype=float)
    return np.nan_to_num(outputs).clip(-SAMPLE_LIMIT, SAMPLE_LIMIT).round(6).tolist()


def _sample_positions(rules: Rules, encoding: Encoding) -> tuple[Array, Array]:
    """Those of some games after the set-up, in which each step took the lowest legal id."""
    batch = BatchEnv(SAMPLE_GAMES, rules, encoding=encoding, threads=1)
    step = batch.reset(seed=0)
    for _ in range(SAMPLE_STEPS):
        step = batch.step(step.action_mask.argmax(axis=1))
    return step.observation, step.action_mask


def _gives_stored_outputs(module: nn.Module, weights: Weights) -> bool:
    if "outputs" not in weights.notes:
        return True
    stored = np.array(weights.notes["outputs"])
    found = np.array(sample_outputs(module, weights.rules, _encoding_of(weights)))
    margin = TOLERANCE * np.abs(stored).mean() + 1e-5
    return found.shape == stored.shape and np.allclose(found, stored, rtol=TOLERANCE, atol=margin)


def _another_network(network: NetworkSource, weights: Weights) -> str:
    return (
        f"{weights.source} was trained with the network {weights.notes['network']}, and "
        f"{name_of(network)} is not that network as it was then, though its shapes are the same"
    )


def _encoding_of(weights: Weights) -> Encoding:
    return ALGORITHMS[weights.algo].defaults["encoding"]
