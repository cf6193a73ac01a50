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
LEAK = 0.1  # of the ReLUs. Without it, most units die in a long run
RULED_OUT = 10.0  # logits off a way to act that has no purple die


class FlatNetwork:
    """The shapes of the weights, and the forward pass. The caller keeps the weights, and with them
    `Rules.flat_scales`, as "scales".
    """

    def __init__(self, rules: Rules, width: int) -> None:
        fields, self.players, self.size = rules.flat_fields, rules.players, rules.size
        self.own = 2 if rules.players == 2 else 1  # colours
        self.at = {name: _span(indices) for name, indices in fields.items()}
        self.in_block = {
            name: _span(indices[0] - fields[name.partition(".")[0]][0, 0])
            for name, indices in fields.items()
            if name.startswith(("positions.", "colours.", "dice."))
        }
        self.block = {name: fields[name].shape[1] for name in ("positions", "colours", "dice")}
        self.plain = [  # all but the blocks, and the rules, which never change in a run
            slice(0, self.at["rounds_left"].stop),
            self.at["distances"],
            slice(self.at["chosen_own_colour"].start, self.at["target"].stop),
        ]
        self.heads = [self.own * DIE_WIDTH, FACE_WIDTH, WORDS, self.size**2, 3, COLOURS]
        self.heads.append(self.players)
        self.reach = slice(self.in_block["dice.saving"].start, self.block["dice"])
        plain = sum(part.stop - part.start for part in [*self.plain, *[self.reach] * self.own])
        layers = {
            "colour": (self.block["colours"] + DICE, COLOUR_WIDTH),
            "strength": (COLOUR_WIDTH, 1),
            "die": (self.block["dice"], DIE_WIDTH),
            "die_context": (COLOUR_WIDTH, DIE_WIDTH),
            "die_logits": (DIE_WIDTH, 2),
            "face": (2 * COLOURS + 3, FACE_WIDTH),
            "face_logits": (FACE_WIDTH, 2),
            "trunk": (plain + COLOURS * COLOUR_WIDTH, width),
            "hidden": (width, width),
            "heads": (width, sum(self.heads)),
        }
        board = self.size, self.size  # rank, file
        self.shapes: dict[str, tuple[int, ...]] = {
            "rows": (*board, FACES, COLOUR_WIDTH),  # by top
            "square_rows": (*board, 1, COLOUR_WIDTH),
            "worth": (*board, 2, FACES),  # by whether its colour has qualified, and top
            "square_worth": (*board, 2, 1),
        }
        for name, (inputs, outputs) in layers.items():
            self.shapes |= {f"{name}_weight": (outputs, inputs), f"{name}_bias": (outputs,)}

    def __call__(self, ops: Any, weights: Mapping[str, Any], seen: Any) -> tuple[Any, Any]:
        """Logits and values. `ops` has the few functions that NumPy and torch spell differently."""
        return _Pass(self, ops, weights, seen / weights["scales"]).outputs()


class _Pass:
    """One batch on its way through the network."""

    def __init__(self, net: FlatNetwork, ops: Any, weights: Mapping[str, Any], seen: Any) -> None:
        self.net, self.ops, self.weights, self.seen, self.n = net, ops, weights, seen, seen.shape[0]
        self.colours = self.field("colours").reshape(self.n, COLOURS, net.block["colours"])
        positions = self.field("positions").reshape(self.n, COLOURS, DICE, net.block["positions"])
        squares = self.square(positions)
        tops = (FACES * self.part(positions, "positions.top")[..., 0] - 1).clip(0, FACES - 1)
        self.stances = 2 * squares + self.part(self.colours, "colours.qualified").clip(0, 1)
        self.worth = self.table("worth")
        self.standing = ops.lookup(self.worth.reshape(-1, 1), self.stances * FACES + tops)[..., 0]
        rows = self.table("rows").reshape(-1, COLOUR_WIDTH)
        dice = ops.lookup(rows, squares * FACES + tops).sum(2)
        matched = self.part(positions, "positions.matched")[..., 0]
        self.towers = ops.relu(dice + self.layer("colour", ops.concat([self.colours, matched], 2)))
        self.own_dice = self.field("dice").reshape(self.n, 2, DICE, net.block["dice"])[:, : net.own]

    def field(self, name: str) -> Any:
        return self.seen[:, self.net.at[name]]

    def part(self, blocks: Any, name: str) -> Any:
        return blocks[..., self.net.in_block[name]]

    def layer(self, name: str, x: Any) -> Any:
        return self.ops.linear(x, self.weights[f"{name}_weight"], self.weights[f"{name}_bias"])

    def table(self, name: str) -> Any:
        """A square shares its entries with its mirror image in the diagonal to the corner."""
        entries = self.weights[name] + self.weights[f"square_{name}"]
        return entries + entries.swapaxes(0, 1)

    def square(self, block: Any) -> Any:
        """The number of a square, from a block that starts with its file and its rank."""
        lines = ((block[..., :2].clip(-1, 1) + 1) * (self.net.size // 2)).round()
        return lines[..., 1] * self.net.size + lines[..., 0]

    def outputs(self) -> tuple[Any, Any]:
        n, ops, net = self.n, self.ops, self.net
        inputs = [self.seen[:, part] for part in net.plain]
        best = ops.amax(self.own_dice[..., net.reach], 2)  # of each own colour
        inputs.append(best.reshape(n, net.own * best.shape[2]))
        inputs.append(self.towers.reshape(n, COLOURS * COLOUR_WIDTH))
        trunk = ops.relu(self.layer("trunk", ops.concat(inputs, 1)))
        heads = self.layer("heads", trunk + ops.relu(self.layer("hidden", trunk)))
        for_dice, for_faces, words, targets, scales, rivalry, offsets = ops.split(heads, net.heads)
        per_saving = SAVING_SCALE * scales[:, :1]
        per_top, per_square = 1 + scales[:, 1:2], 1 + scales[:, 2:]
        worth = WORTH_SCALE * self.worth.reshape(-1, FACES)
        take, show = self.faces(for_faces)

        # The chosen die: its top on the square where it stands or lands, and its target.
        has_target, qualified = self.field("has_target"), self.field("chosen_colour.qualified")
        place = has_target * self.field("target") + (1 - has_target) * self.field(
            "chosen_die.square"
        )
        stance = 2 * self.square(place) + qualified[:, 0].clip(0, 1)
        tops = show + per_top * ops.lookup(worth, stance)
        poses = words[:, :POSES].reshape(n, FACES, POSES // FACES) + tops[:, :, None]
        squares = ops.concat([1 - qualified, qualified], 1) @ worth.mean(1).reshape(-1, 2).T
        logits = [
            poses.reshape(n, POSES),
            words[:, POSES : POSES + FACES] + take,
            words[:, POSES + FACES : -1],
            words[:, -1:] + per_saving * ops.amax(best[..., :1], 1),  # the cube move
            *[self.dice(for_dice, take, per_saving, worth)] * (2 // net.own),  # ten ids, always
            targets + per_square * squares + per_saving * self.field("target_savings"),
        ]
        values = self.chances(rivalry) * (net.players / (net.players - 1)) + offsets
        return ops.concat(logits, 1), values - values.mean(1)[:, None]

    def faces(self, context: Any) -> tuple[Any, Any]:
        """What it is worth to take a purple die of each face, and to leave a die showing it."""
        inputs = [self.part(self.colours, f"colours.{name}") for name in ("tops", "winning_faces")]
        inputs += [self.field(name)[:, None] for name in ("pool", "fellows_tops", "winning_tops")]
        hidden = self.layer("face", self.ops.concat(inputs, 1).swapaxes(1, 2)) + context[:, None]
        logits = self.layer("face_logits", self.ops.relu(hidden))
        return logits[..., 0], logits[..., 1]

    def dice(self, context: Any, take: Any, per_saving: Any, worth: Any) -> Any:
        """A die is worth choosing for its move, or for the best top that it can be set to."""
        n, ops, own, dice = self.n, self.ops, self.net.own, self.own_dice
        context = context.reshape(n, own, DIE_WIDTH) + self.layer(
            "die_context", self.towers[:, :own]
        )
        uses = self.layer("die_logits", ops.relu(self.layer("die", dice) + context[:, :, None]))
        available = (2 * self.field("pool")).clip(0, 1)
        unmatched = (1 - self.part(dice, "dice.matched")[..., 0]) * ops.amax(available, 1)[
            :, None, None
        ]
        moving = (self.part(dice, "dice.top") * take[:, None, None]).sum(3) - RULED_OUT * unmatched
        moving = moving + per_saving[..., None] * self.part(dice, "dice.saving")[..., 0]
        by_top = ops.lookup(worth, self.stances[:, :own])
        setting = ops.amax(by_top + (take - RULED_OUT * (1 - available))[:, None, None], 3)
        setting = setting - WORTH_SCALE * self.standing[:, :own]
        return ops.logaddexp(moving + uses[..., 0], setting + uses[..., 1]).reshape(n, own * DICE)

    def chances(self, rivalry: Any) -> Any:
        """Each player's of winning. A colour's odds are mostly its own affair."""
        odds = self.layer("strength", self.towers)[..., 0] + self.standing.sum(2) + rivalry
        if self.net.players != 3:
            return self.ops.softmax(odds, 1).reshape(self.n, self.net.players, self.net.own).sum(2)
        absent = self.part(self.colours, "colours.distance")[..., 0] == 0
        chances = self.ops.softmax(odds - 1e4 * absent, 1)
        own, first, second, third = self.ops.split(chances, [1] * 4)
        others = first + absent[:, 1:2] * second, third + absent[:, 3:] * second
        return self.ops.concat([own, *others], 1)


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
