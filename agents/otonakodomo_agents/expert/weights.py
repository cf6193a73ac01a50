"""The networks as tensors: new ones, stored ones, and those of a board of another size."""

import math

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine import Array

from ..common.vectors import aligned
from ..training.weights import Weights
from . import features, ranking
from .network import NETWORK, WIDTH

FIELDS: tuple[str, ...] = NETWORK.names or ()
#: The blocks of rows whose first axis is a square.
BY_SQUARE = {
    "rows": (features.SQUARE, features.TOP),
    "ranker_rows": (ranking.ORIGIN, ranking.TARGET, ranking.LANDING),
}


def zeros(dtype: np.dtype) -> Array:
    """An array of one record, which starts on a cache line."""
    return aligned(np.zeros(1, dtype))


def new_network(rng: np.random.Generator) -> Array:
    network = zeros(NETWORK)
    scales = {"rows": 0.02, "ranker_rows": 0.05, "mix_bias": 0.0, "ranker_mix": 0.02}
    for name in FIELDS:
        shape = NETWORK[name].shape
        inputs = shape[0] if name in ("squeeze", "mix") else shape[-1]
        network[name] = rng.normal(0, scales.get(name, 1 / math.sqrt(inputs)), shape)
    return network


def _tensors(network: Array, rules: Rules) -> dict[str, Array]:
    """Views of a network's fields, without the heads of absent players."""
    tensors = {name: network[name][0] for name in FIELDS}
    return tensors | {"heads": tensors["heads"][: rules.players]}


def as_weights(network: Array, rules: Rules, games: int) -> Weights:
    return Weights("expert", rules, WIDTH, _tensors(network, rules), {"games": games})


def from_weights(weights: Weights, rules: Rules) -> Array:
    """On a board of another size, each square takes the rows of the one that lies most like it."""
    network = zeros(NETWORK)
    tensors = _tensors(network, rules)
    weights.check_fit(rules, {name: tensor.shape for name, tensor in tensors.items()})
    for name, tensor in tensors.items():
        tensor[...] = weights.tensors[name]

    learned_size = weights.rules.size
    nearest_line = np.rint(np.linspace(0, learned_size - 1, rules.size)).astype(int)
    nearest_square = (nearest_line[:, None] * learned_size + nearest_line).ravel()
    for name, blocks in BY_SQUARE.items():
        for first, *shape in blocks:
            by_square = tensors[name][first : first + math.prod(shape)].reshape(shape[0], -1)
            by_square[: rules.size**2] = by_square[nearest_square]
    return network
