"""The network of `ppo-flat`: tensor operations on the flat observation, in NumPy or in torch.

One small tower serves every colour, another every own die and a third every face. A table gives a
die's worth by its square and top. The values and the logits share it, so a choice improves as soon
as the critic has learned what its result is worth.
"""

from collections.abc import Mapping
from typing import Any

from otonakodomo_env import Rules
from otonakodomo_env.engine import COLOURS, DICE, FACES, Array

POSES, WORDS = 24, 34  # the first ids are the poses, the faces to take, and four more words
COLOUR_WIDTH, DIE_WIDTH, FACE_WIDTH = 32, 16, 8
SAVING_SCALE, WORTH_SCALE = 2.0, 10.0  # from their own units to logits


class FlatNetwork:
    """The shapes and the forward pass. The weights are the caller's."""

    def __init__(self, rules: Rules, width: int) -> None:
        fields, self._players, self._size = rules.flat_fields, rules.players, rules.size
        self._own = own = 2 if rules.players == 2 else 1  # colours
        self._at = {name: _span(indices) for name, indices in fields.items()}
        self._in = {  # within a block
            name: _span(indices[0] - fields[name.partition(".")[0]][0, 0])
            for name, indices in fields.items()
            if name.startswith(("dice.", "colours."))
        }
        self._turn = slice(0, self._at["rounds_left"].stop)  # not the rules, which never change
        self._choice = slice(self._at["chosen_own_colour"].start, self._at["target"].stop)
        self._die, self._colour = fields["dice"].shape[1], fields["colours"].shape[1]
        self._heads = [own * DIE_WIDTH, FACE_WIDTH, WORDS, rules.size**2, 3, COLOURS, rules.players]
        plain = self._turn.stop + COLOURS + self._choice.stop - self._choice.start
        layers = {
            "colour": (self._colour + 1, COLOUR_WIDTH),
            "strength": (COLOUR_WIDTH, 1),
            "die": (self._die, DIE_WIDTH),
            "die_context": (COLOUR_WIDTH, DIE_WIDTH),
            "die_logits": (DIE_WIDTH, 2),
            "face": (3 * COLOURS + 4, FACE_WIDTH),
            "face_logits": (FACE_WIDTH, 2),
            "trunk": (plain + COLOURS * COLOUR_WIDTH, width),
            "hidden": (width, width),
            "heads": (width, sum(self._heads)),
        }
        by_square = rules.size, rules.size, 2, FACES  # rank, file, whether qualified, top
        self.shapes: dict[str, tuple[int, ...]] = {
            "rows": (rules.size, rules.size, FACES, COLOUR_WIDTH),
            "worth": by_square,
            "square_worth": (*by_square[:3], 1),
        }
        for name, (inputs, outputs) in layers.items():
            self.shapes |= {f"{name}_weight": (outputs, inputs), f"{name}_bias": (outputs,)}

    def __call__(self, ops: Any, weights: Mapping[str, Any], seen: Any) -> tuple[Any, Any]:
        """Logits and values. `ops` has the few functions that NumPy and torch spell differently."""
        n, at, own = seen.shape[0], self._at, self._own

        def layer(name: str, x: Any) -> Any:
            return ops.linear(x, weights[f"{name}_weight"], weights[f"{name}_bias"])

        # The tables. A square shares its rows with its mirror image in the way to the corner.
        rows, worth = weights["rows"], weights["worth"] + weights["square_worth"]
        rows, worth = rows + rows.swapaxes(0, 1), worth + worth.swapaxes(0, 1)
        blocks = seen[:, at["colours"]].reshape(n, COLOURS, self._colour)
        positions = seen[:, at["positions"]].reshape(n, COLOURS, DICE, 4)
        squares, tops = self._square(positions), (FACES * positions[..., 2] - 1).clip(0, FACES - 1)
        qualified = blocks[..., self._in["colours.qualified"]].clip(0, 1)
        standing = ops.lookup(worth.reshape(-1, 1), (2 * squares + qualified) * FACES + tops)[..., 0]

        available = seen[:, None, at["pool"]] > 0
        can_advance = ops.amax(blocks[..., self._in["colours.advances"]] * available, 2)[..., None]
        can_advance = can_advance * blocks[..., self._in["colours.yet_to_act"]]
        colours = ops.lookup(rows.reshape(-1, COLOUR_WIDTH), squares * FACES + tops).sum(2)
        colours = ops.relu(colours + layer("colour", ops.concat([blocks, can_advance], 2)))
        plain = [seen[:, part] for part in (self._turn, at["distances"], self._choice)]
        trunk = ops.concat([*plain, colours.reshape(n, COLOURS * COLOUR_WIDTH)], 1)
        trunk = ops.relu(layer("trunk", trunk))
        heads = layer("heads", trunk + ops.relu(layer("hidden", trunk)))
        for_dice, for_faces, words, targets, scales, rivalry, offsets = ops.split(heads, self._heads)
        thrift, care, aim = SAVING_SCALE * scales[:, :1], scales[:, 1:2] + 1, scales[:, 2:] + 1

        # What it is worth to take a purple die of each face, and to leave a die showing it.
        named = "pool", "fellows_tops", "winning_tops", "top_advances"
        by_face = blocks[:, :, self._in["colours.tops"].start :].reshape(n, 3 * COLOURS, FACES)
        by_face = ops.concat([by_face, *(seen[:, None, at[name]] for name in named)], 1)
        faces = ops.relu(layer("face", by_face.swapaxes(1, 2)) + for_faces[:, None])
        faces = layer("face_logits", faces)
        take, show = faces[..., 0], faces[..., 1]

        # A die is worth choosing for its move, or for the best top that it can be set to.
        worth = WORTH_SCALE * worth.reshape(-1, FACES)
        dice = seen[:, at["dice"]].reshape(n, 2, DICE, self._die)[:, :own]
        context = layer("die_context", colours[:, :own]) + for_dice.reshape(n, own, DIE_WIDTH)
        uses = layer("die_logits", ops.relu(layer("die", dice) + context[:, :, None]))
        moving = (dice[..., self._in["dice.top"]] * take[:, None, None]).sum(3) + uses[..., 0]
        showing = ops.lookup(worth, 2 * squares[:, :own] + qualified[:, :own])
        setting = ops.amax(showing + (take - 10.0 * ~available[:, 0])[:, None, None], 3)
        setting = setting + uses[..., 1] - WORTH_SCALE * standing[:, :own]
        moving = moving + thrift[..., None] * dice[..., self._in["dice.saving"].start]
        moving = moving - 10 * (1 - dice[..., self._in["dice.matched"].start]) * available.any(2)[..., None]
        die_logits = ops.logaddexp(moving, setting).reshape(n, own * DICE)

        # The chosen die: its top on the square where it stands or lands, and its target.
        has_target, stage = seen[:, at["has_target"]], seen[:, at["chosen_colour.qualified"]]
        place = has_target * seen[:, at["target"]][:, :2]
        place = place + (1 - has_target) * seen[:, at["chosen_die.square"]][:, :2]
        show = show + care * ops.lookup(worth, 2 * self._square(place) + stage[:, 0].clip(0, 1))
        poses = words[:, :POSES].reshape(n, FACES, POSES // FACES) + show[:, :, None]
        there = ops.concat([1 - stage, stage], 1) @ worth.mean(1).reshape(-1, 2).T
        logits = [
            poses.reshape(n, POSES),
            words[:, POSES : POSES + FACES] + take,
            words[:, POSES + FACES :],
            *[die_logits] * (2 // own),  # a player with one colour never has the last five
            targets + aim * there + thrift * seen[:, at["target_savings"]],
        ]

        # Each colour's odds of reaching the centre first are mostly its own affair.
        odds = layer("strength", colours)[..., 0] + standing.sum(2) + rivalry
        if self._players == 3:  # the block of the absent colour is all zeros
            odds = odds - 1e4 * (blocks[..., self._in["colours.distance"].start] == 0)
        chances = ops.softmax(odds, 1)
        values = self._by_player(chances, blocks, ops) + offsets
        return ops.concat(logits, 1), values - values.mean(1)[:, None]

    def _by_player(self, chances, blocks, ops):
        return 2 * chances.reshape(-1, 2, 2).sum(2)

    def _square(self, coordinates: Any) -> Any:
        """The number of a square, from its file and its rank on the last axis."""
        lines = ((coordinates[..., :2].clip(-1, 1) + 1) * (self._size // 2)).round()
        return lines[..., 1] * self._size + lines[..., 0]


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
