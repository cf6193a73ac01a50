"""The network of `ppo-flat`: tensor operations on the flat observation, in NumPy or in torch.

A plain MLP has to learn each fact again for every die, colour and face. This network shares them:

- One small tower serves every colour, another every own die, and a third every face.
- A table gives a die's *worth* by its square and top. The values and the logits both read it, so a
  choice improves as soon as the critic has learned what its result is worth.
- A trunk sees the whole position. It gives the towers their context, and a logit to each id.

docs/encodings.md describes the fields. In the shapes below, `n` is the positions in a batch, and
`own` the colours of the player to act: 2 with two players, and else 1.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

from otonakodomo_env import Rules
from otonakodomo_env.engine import COLOURS, DICE, FACES, Array

#: A NumPy array or a torch tensor. Only what both can do is used.
Tensor: TypeAlias = Any

POSES = 24  # the first ids
WORDS = 34  # the poses, the faces to take, the swap, and the three choices of the cube's holder
COLOUR_WIDTH = 32
DIE_WIDTH = 16
FACE_WIDTH = 8
SAVING_SCALE = 2.0  # from a saving of distance to logits
WORTH_SCALE = 10.0  # from worth to logits
LEAK = 0.1  # of the ReLUs. Without it, most units die in a long run
RULED_OUT = 10.0  # logits off a way to act that has no purple die
ABSENT = 1e4  # log-odds off the colour that is not in play


class Operations(Protocol):
    """The few functions that NumPy and torch spell differently."""

    def amax(self, x: Tensor, axis: int, /) -> Tensor: ...
    def concat(self, parts: list[Tensor], axis: int, /) -> Tensor: ...
    def softmax(self, x: Tensor, axis: int, /) -> Tensor: ...
    def logaddexp(self, a: Tensor, b: Tensor, /) -> Tensor: ...
    def linear(self, x: Tensor, weight: Tensor, bias: Tensor, /) -> Tensor: ...
    def relu(self, x: Tensor, /) -> Tensor: ...

    def lookup(self, table: Tensor, rows: Tensor, /) -> Tensor:
        """The rows of a table, whose numbers are given as floats."""

    def split(self, columns: Tensor, widths: list[int], /) -> Any:
        """The columns, in groups of these widths."""


class _Heads(NamedTuple):
    """What the trunk gives, each (n, its width)."""

    dice_context: Tensor
    face_context: Tensor
    word_logits: Tensor
    target_logits: Tensor
    gains: Tensor  # how much a saving, a top's worth and a square's worth count here
    rivalry: Tensor  # for each colour, what the others do to its odds
    value_offsets: Tensor


class FlatNetwork:
    """The shapes of the weights, and the forward pass.

    The caller keeps the weights, and with them `Rules.flat_scales`, as "scales".

    Attributes:
        own: how many colours a player has.
        at: where each field is in an observation.
        block: the length of a block of each kind: a die's position, a colour, or an own die.
        in_block: where each part, such as "dice.top", is in its block.
        plain: the fields that the trunk reads as they are.
        reach: the parts of a die's block that say where it can get to.
        heads: the widths of `_Heads`.
        shapes: of the weights, by name.
    """

    def __init__(self, rules: Rules, width: int) -> None:
        self.players = rules.players
        self.size = rules.size
        self.own = 2 if rules.players == 2 else 1

        fields = rules.flat_fields
        self.at = {name: _span(indices) for name, indices in fields.items()}
        self.block = {kind: fields[kind].shape[1] for kind in ("positions", "colours", "dice")}
        self.in_block = {}
        for name, indices in fields.items():
            kind, _, part = name.partition(".")
            if part and kind in self.block:
                self.in_block[name] = _span(indices[0] - fields[kind][0, 0])
        self.plain = [  # all but the blocks, and the rules, which never change in a run
            slice(0, self.at["rounds_left"].stop),
            self.at["distances"],
            slice(self.at["chosen_own_colour"].start, self.at["target"].stop),
        ]
        self.reach = slice(self.in_block["dice.saving"].start, self.block["dice"])
        self.heads = list(
            _Heads(
                dice_context=self.own * DIE_WIDTH,
                face_context=FACE_WIDTH,
                word_logits=WORDS,
                target_logits=self.size**2,
                gains=3,
                rivalry=COLOURS,
                value_offsets=self.players,
            )
        )
        self.shapes = self._shapes(width)

    def _shapes(self, width: int) -> dict[str, tuple[int, ...]]:
        # Each table has a twin that is the same for every top, and so learns six times as fast.
        board = (self.size, self.size)  # rank, file
        shapes: dict[str, tuple[int, ...]] = {
            "rows": (*board, FACES, COLOUR_WIDTH),  # by top
            "square_rows": (*board, 1, COLOUR_WIDTH),
            "worth": (*board, 2, FACES),  # by whether its colour has qualified, and top
            "square_worth": (*board, 2, 1),
        }
        trunk_inputs = sum(map(_length, self.plain))
        trunk_inputs += self.own * _length(self.reach) + COLOURS * COLOUR_WIDTH
        layers = {
            "colour": (self.block["colours"] + DICE, COLOUR_WIDTH),
            "strength": (COLOUR_WIDTH, 1),
            "die": (self.block["dice"], DIE_WIDTH),
            "die_context": (COLOUR_WIDTH, DIE_WIDTH),
            "die_logits": (DIE_WIDTH, 2),
            "face": (2 * COLOURS + 3, FACE_WIDTH),
            "face_logits": (FACE_WIDTH, 2),
            "trunk": (trunk_inputs, width),
            "hidden": (width, width),
            "heads": (width, sum(self.heads)),
        }
        for name, (inputs, outputs) in layers.items():
            shapes[f"{name}_weight"] = (outputs, inputs)
            shapes[f"{name}_bias"] = (outputs,)
        return shapes

    def __call__(
        self, ops: Operations, weights: Mapping[str, Tensor], observations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Logits (n, ids) and values (n, players)."""
        return _Pass(self, ops, weights, observations / weights["scales"]).outputs()


class _Pass:
    """One batch on its way through the network."""

    def __init__(
        self, net: FlatNetwork, ops: Operations, weights: Mapping[str, Tensor], features: Tensor
    ) -> None:
        self.net = net
        self.ops = ops
        self.weights = weights
        self.features = features
        self.n = n = features.shape[0]

        # Where each die stands and what it shows, as indices: (n, colours, dice)
        self.colours = self.field("colours").reshape(n, COLOURS, net.block["colours"])
        positions = self.field("positions").reshape(n, COLOURS, DICE, net.block["positions"])
        squares = self.square(positions)
        tops = (FACES * self.part(positions, "positions.top")[..., 0] - 1).clip(0, FACES - 1)
        qualified = self.part(self.colours, "colours.qualified").clip(0, 1)
        self.stances = 2 * squares + qualified  # a square, and whether the colour has qualified

        # What each die is worth there: (n, colours, dice)
        self.worth = self.table("worth")
        self.standing = ops.lookup(self.worth.reshape(-1, 1), self.stances * FACES + tops)[..., 0]

        # The colours' tower: (n, colours, COLOUR_WIDTH)
        rows = self.table("rows").reshape(-1, COLOUR_WIDTH)
        from_dice = ops.lookup(rows, squares * FACES + tops).sum(2)
        matched = self.part(positions, "positions.matched")[..., 0]
        from_block = self.layer("colour", ops.concat([self.colours, matched], 2))
        self.towers = ops.relu(from_dice + from_block)

        dice = self.field("dice").reshape(n, 2, DICE, net.block["dice"])
        self.own_dice = dice[:, : net.own]  # (n, own, dice, block)

    def outputs(self) -> tuple[Tensor, Tensor]:
        """Logits (n, ids) and values (n, players)."""
        best_reach = self.ops.amax(self.own_dice[..., self.net.reach], 2)  # (n, own, reach)
        heads = self.trunk(best_reach)
        logits = self.logits(heads, best_reach)

        # Chances become expected rewards: 1 for a win, and -1 / (players - 1) for a loss.
        players = self.net.players
        values = self.chances(heads.rivalry) * (players / (players - 1)) + heads.value_offsets
        return logits, values - values.mean(1)[:, None]

    def trunk(self, best_reach: Tensor) -> _Heads:
        """Two layers, the second of them residual, over the whole position."""
        ops = self.ops
        inputs = [self.features[:, part] for part in self.net.plain]
        inputs.append(best_reach.reshape(self.n, self.net.own * best_reach.shape[2]))
        inputs.append(self.towers.reshape(self.n, COLOURS * COLOUR_WIDTH))
        first = ops.relu(self.layer("trunk", ops.concat(inputs, 1)))
        second = first + ops.relu(self.layer("hidden", first))
        return _Heads(*ops.split(self.layer("heads", second), self.net.heads))

    def logits(self, heads: _Heads, best_reach: Tensor) -> Tensor:
        """The trunk's own logit for each id, plus what the towers and the tables say of it."""
        ops = self.ops
        words = heads.word_logits
        per_saving = SAVING_SCALE * heads.gains[:, :1]
        per_top = 1 + heads.gains[:, 1:2]
        per_square = 1 + heads.gains[:, 2:]
        worth = WORTH_SCALE * self.worth.reshape(-1, FACES)  # (stances, tops)
        take, show = self.faces(heads.face_context)

        # A pose is as good as its top, on the square where the chosen die stands or lands.
        has_target = self.field("has_target")
        qualified = self.field("chosen_colour.qualified")
        landing = has_target * self.field("target")
        staying = (1 - has_target) * self.field("chosen_die.square")
        stance = 2 * self.square(landing + staying) + qualified[:, 0].clip(0, 1)
        tops = show + per_top * ops.lookup(worth, stance)
        poses = words[:, :POSES].reshape(self.n, FACES, POSES // FACES) + tops[:, :, None]

        # A target is as good as its square, with any top, and the distance that it saves.
        square_worth = ops.concat([1 - qualified, qualified], 1) @ worth.mean(1).reshape(-1, 2).T

        by_kind = [
            poses.reshape(self.n, POSES),
            words[:, POSES : POSES + FACES] + take,  # the purple die to take
            words[:, POSES + FACES : -1],  # the swap and the two rolls
            words[:, -1:] + per_saving * ops.amax(best_reach[..., :1], 1),  # the cube move
        ]
        dice = self.dice(heads.dice_context, take, per_saving, worth)
        by_kind.append(dice)
        if self.net.own == 1:  # there are always ids for ten dice, and these five are never legal
            by_kind.append(dice)
        targets = heads.target_logits + per_square * square_worth
        by_kind.append(targets + per_saving * self.field("target_savings"))
        return ops.concat(by_kind, 1)

    def faces(self, context: Tensor) -> tuple[Tensor, Tensor]:
        """What it is worth to take a purple die of each face, and to leave a die showing it."""
        inputs = [self.part(self.colours, f"colours.{name}") for name in ("tops", "winning_faces")]
        inputs += [self.field(name)[:, None] for name in ("pool", "fellows_tops", "winning_tops")]
        by_face = self.ops.concat(inputs, 1).swapaxes(1, 2)  # (n, faces, inputs)
        hidden = self.ops.relu(self.layer("face", by_face) + context[:, None])
        logits = self.layer("face_logits", hidden)
        return logits[..., 0], logits[..., 1]

    def dice(self, context: Tensor, take: Tensor, per_saving: Tensor, worth: Tensor) -> Tensor:
        """A die is worth choosing for its move, or for the best top that it can be set to."""
        ops = self.ops
        own = self.net.own
        dice = self.own_dice

        # The dice's tower gives a logit for each of those two uses: (n, own, dice, 2)
        context = context.reshape(self.n, own, DIE_WIDTH)
        context = context + self.layer("die_context", self.towers[:, :own])
        hidden = ops.relu(self.layer("die", dice) + context[:, :, None])
        uses = self.layer("die_logits", hidden)

        # To move takes the purple die that matches its top.
        available = (2 * self.field("pool")).clip(0, 1)  # (n, faces)
        has_pool = ops.amax(available, 1)[:, None, None]
        unmatched = (1 - self.part(dice, "dice.matched")[..., 0]) * has_pool
        taking = (self.part(dice, "dice.top") * take[:, None, None]).sum(3)
        moving = taking - RULED_OUT * unmatched
        moving = moving + per_saving[..., None] * self.part(dice, "dice.saving")[..., 0]

        # To set takes any purple die, and gains the worth of that top over the present one.
        by_top = ops.lookup(worth, self.stances[:, :own])
        by_purple_die = take - RULED_OUT * (1 - available)
        setting = ops.amax(by_top + by_purple_die[:, None, None], 3)
        setting = setting - WORTH_SCALE * self.standing[:, :own]

        either = ops.logaddexp(moving + uses[..., 0], setting + uses[..., 1])
        return either.reshape(self.n, own * DICE)

    def chances(self, rivalry: Tensor) -> Tensor:
        """Each player's of winning, (n, players). A colour's odds are mostly its own affair."""
        ops = self.ops
        odds = self.layer("strength", self.towers)[..., 0] + self.standing.sum(2) + rivalry
        if self.net.players != 3:
            by_colour = ops.softmax(odds, 1)
            return by_colour.reshape(self.n, self.net.players, self.net.own).sum(2)

        # Green is not in play, and its place among the three others depends on who is looking.
        absent = self.part(self.colours, "colours.distance")[..., 0] == 0
        by_colour = ops.softmax(odds - ABSENT * absent, 1)
        own, first, second, third = ops.split(by_colour, [1] * COLOURS)
        next_player = first + absent[:, 1:2] * second
        last_player = third + absent[:, 3:] * second
        return ops.concat([own, next_player, last_player], 1)

    def field(self, name: str) -> Tensor:
        return self.features[:, self.net.at[name]]

    def part(self, blocks: Tensor, name: str) -> Tensor:
        return blocks[..., self.net.in_block[name]]

    def layer(self, name: str, x: Tensor) -> Tensor:
        return self.ops.linear(x, self.weights[f"{name}_weight"], self.weights[f"{name}_bias"])

    def table(self, name: str) -> Tensor:
        """A square shares its entries with its mirror image in the diagonal to the corner."""
        entries = self.weights[name] + self.weights[f"square_{name}"]
        return entries + entries.swapaxes(0, 1)

    def square(self, block: Tensor) -> Tensor:
        """The number of a square, from a block that starts with its file and its rank."""
        lines = ((block[..., :2].clip(-1, 1) + 1) * (self.net.size // 2)).round()
        return lines[..., 1] * self.net.size + lines[..., 0]


class Potentials:
    """What training's shaping took out of the values: each player's lead in distance, weighted."""

    def __init__(self, rules: Rules, shaping: float) -> None:
        self._distances = _span(rules.flat_fields["distances"][: rules.players])
        self._weight = shaping / 2 * rules.players / (rules.players - 1)

    def __call__(self, observations: Tensor) -> Tensor:
        """(n, players), in turn order."""
        distances = observations[:, self._distances]
        return self._weight * (distances.mean(1)[:, None] - distances)


def _span(indices: Array) -> slice:
    return slice(int(indices.min()), int(indices.max()) + 1)


def _length(span: slice) -> int:
    return span.stop - span.start
