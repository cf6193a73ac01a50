"""The network of `ppo-flat`: tensor operations on the flat observation, in NumPy or in torch.

One small tower serves every colour, another every die and a third every face. A die's logit comes
from its own tower, so what is learned of one die holds for all.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine import COLOURS, DICE, FACES, Array

POSES, TAKE, WORDS = 24, 24, 34  # the ids: poses, the faces to take, and four more words
COLOUR_WIDTH, DIE_WIDTH, FACE_WIDTH = 32, 16, 8
SAVING_SCALE = 4.0  # a saving is a fraction of the board's width, and so is small


class FlatNetwork:
    """The layout and the forward pass. The weights belong to whoever gives it `layer`."""

    def __init__(self, rules: Rules, width: int) -> None:
        self._players = rules.players
        self._own_colours = own = 2 if rules.players == 2 else 1
        self._at = {name: _span(indices) for name, indices in rules.flat_fields.items()}
        self._turn = slice(0, self._at["rounds_left"].stop)  # not the rules, which never change
        self._choice = slice(self._at["chosen_own_colour"].start, self._at["target"].stop)
        first = {name: indices[:1] for name, indices in rules.flat_fields.items()}
        self._top = _span(first["dice.top"] - first["dice"][0, 0])
        self._by_face = slice(int(first["colours.tops"][0, 0] - first["colours"][0, 0]), None)
        die, colour, cells = first["dice"].size, first["colours"].size, rules.size**2
        self._die, self._colour = die, colour
        self._heads = [own * DIE_WIDTH, FACE_WIDTH, WORDS, cells, 1, rules.players]
        seen = self._turn.stop + COLOURS + self._choice.stop - self._choice.start
        #: Each layer's numbers of inputs and of outputs.
        self.layers = {
            "colour": (colour + 4 * DICE, COLOUR_WIDTH),
            "die": (die, DIE_WIDTH),
            "face": (3 * COLOURS + 3, FACE_WIDTH),
            "fellows": (DICE * DIE_WIDTH, COLOUR_WIDTH),
            "trunk": (seen + (COLOURS + own) * COLOUR_WIDTH, width),
            "hidden": (width, width),
            "heads": (width, sum(self._heads)),
            "die_context": (COLOUR_WIDTH, DIE_WIDTH),
            "die_hidden": (DIE_WIDTH, DIE_WIDTH),
            "die_logit": (DIE_WIDTH, 1),
            "face_logits": (FACE_WIDTH, 2),
        }

    def __call__(self, xp: Any, layer: Callable[[str, Any], Any], seen: Any) -> tuple[Any, Any]:
        """Logits and values. `xp` is numpy or torch, and `layer(name, x)` applies a dense layer."""
        n, at, own = seen.shape[0], self._at, self._own_colours
        relu = getattr(xp, "relu", lambda x: xp.maximum(x, 0))
        blocks = seen[:, at["colours"]].reshape(n, COLOURS, self._colour)
        positions = seen[:, at["positions"]].reshape(n, COLOURS, 4 * DICE)
        colours = relu(layer("colour", xp.concat([blocks, positions], 2)))
        own_dice = seen[:, at["dice"]].reshape(n, 2, DICE, self._die)[:, :own]
        dice = relu(layer("die", own_dice))
        fellows = relu(layer("fellows", dice.reshape(n, own, DICE * DIE_WIDTH)))

        plain = [seen[:, part] for part in (self._turn, at["distances"], self._choice)]
        towers = [
            colours.reshape(n, COLOURS * COLOUR_WIDTH),
            fellows.reshape(n, own * COLOUR_WIDTH),
        ]
        trunk = relu(layer("trunk", xp.concat(plain + towers, 1)))
        heads = layer("heads", trunk + relu(layer("hidden", trunk)))
        for_dice, for_faces, words, squares, thrift, values = _split(heads, self._heads)

        # What it is worth to take a purple die of each face, and to leave a die showing it.
        by_face = [seen[:, None, at[name]] for name in ("pool", "fellows_tops", "winning_tops")]
        by_face.append(blocks[:, :, self._by_face].reshape(n, 3 * COLOURS, FACES))
        faces = layer("face", xp.concat(by_face, 1).swapaxes(1, 2)) + for_faces[:, None]
        faces = layer("face_logits", relu(faces))
        take, show = faces[:, :, 0], faces[:, :, 1]

        context = layer("die_context", fellows) + for_dice.reshape(n, own, DIE_WIDTH)
        dice = layer("die_logit", relu(layer("die_hidden", dice) + context[:, :, None]))
        dice = dice.reshape(n, own * DICE) + (
            own_dice[..., self._top].reshape(n, own * DICE, FACES) * take[:, None]
        ).sum(2)
        poses = words[:, :POSES].reshape(n, FACES, POSES // FACES) + show[:, :, None]
        logits = [
            poses.reshape(n, POSES),
            words[:, TAKE : TAKE + FACES] + take,
            words[:, TAKE + FACES :],
            *[dice] * (2 // own),  # a player with one colour never has the second five ids
            squares + SAVING_SCALE * thrift * seen[:, at["target_savings"]],
        ]
        return xp.concat(logits, 1), values - values.mean(1)[:, None]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the weights, by the names that torch gives them."""
        weights = {f"{name}.weight": (out, into) for name, (into, out) in self.layers.items()}
        return weights | {f"{name}.bias": (out,) for name, (_, out) in self.layers.items()}


class Potentials:
    """What training's shaping took out of the values: each player's lead in distance, weighted."""

    def __init__(self, rules: Rules, shaping: float) -> None:
        self._distances = _span(rules.flat_fields["distances"][: rules.players])
        self._weight = shaping / 2 * rules.players / (rules.players - 1)

    def __call__(self, seen: Any) -> Any:
        distances = seen[:, self._distances]
        return self._weight * (distances.mean(1)[:, None] - distances)


def _span(indices: Array) -> slice:
    return slice(int(indices.min()), int(indices.max()) + 1)


def _split(columns: Any, widths: list[int]) -> list[Any]:
    if isinstance(columns, np.ndarray):
        return np.split(columns, np.cumsum(widths[:-1]), 1)
    return columns.split(widths, 1)
