"""The rules as docs/rules.md words them, sharing nothing with the engine. Every path is walked.

A square is (file, rank). A die is (colour, top, north, east). An option is named by its steps.
"""

import itertools

COLOURS = ["red", "yellow", "blue", "green"]
DIRECTIONS = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def tumbled(faces, direction):
    top, north, east = faces
    return {
        (0, 1): (7 - north, top, east),
        (1, 0): (7 - east, north, top),
        (0, -1): (north, 7 - top, east),
        (-1, 0): (east, north, 7 - top),
    }[direction]


POSES = {(1, 4, 5)}
while len(POSES) < 24:
    POSES |= {tumbled(pose, direction) for pose in POSES for direction in DIRECTIONS}


def facings(top):
    return [pose for pose in POSES if pose[0] == top]


def name(thing):
    if len(thing) == 2:
        return f"{'abcdefghijklm'[thing[0]]}{thing[1] + 1}"
    return f"{thing[0]}n{thing[1]}"


class Model:
    def __init__(self, rows, players, entry, max_rounds, limit="draw", without=()):
        self.limit, self.without = limit, without
        self.size, self.players, self.entry, self.max_rounds = len(rows), players, entry, max_rounds
        self.colours = COLOURS[: 3 if players == 3 else 4]
        self.squares = [(file, rank) for rank in range(self.size) for file in range(self.size)]
        self.centre = (self.size // 2,) * 2
        red = {m: [s for s in self.squares if rows[-1 - s[1]][s[0]] == m] for m in "SFX"}
        self.marked = {}
        for colour in self.colours:
            self.marked[colour] = red
            red = {m: [(rank, self.size - 1 - file) for file, rank in red[m]] for m in red}
        self.board, self.pool, self.qualified = {}, [], set()
        self.cube, self.rounds, self.winner = "centre", 0, None
        if "cube" in without:
            self.cube = "spent"
        if "entry" in without:
            self.qualified = set(self.colours)
        self.script = self.play()
        self.waiting_for = next(self.script)  # a number of dice, a dict of options, or None

    def send(self, choice):
        self.waiting_for = self.script.send(choice)

    def owner(self, colour):
        return COLOURS.index(colour) // (2 if self.players == 2 else 1)

    def areas(self, colour):
        return self.marked[colour]["F"] + self.marked[colour]["X"]

    def foreign(self, square, player):
        return any(square in self.areas(c) for c in self.colours if self.owner(c) != player)

    def dice(self, colours):
        return [square for square, die in self.board.items() if die[0] in colours]

    def meets_entry(self, colour, without=None):
        if "entry" in self.without:
            return True
        held = set(self.dice([colour])) - {without}
        fronts, sides = (len(held & set(self.marked[colour][mark])) for mark in "FX")
        return fronts >= 3 or (fronts == 2 and sides == 2)

    def ends_of_moves(self, origin):
        colour, *pose = self.board[origin]
        pieces = set(self.board) - {origin} | ({self.centre} if self.cube == "centre" else set())
        entered = colour in self.qualified
        is_open = entered if self.entry == "latched" else self.meets_entry(colour, origin)
        slides = "tumble" in self.without
        free = set(self.squares) - pieces - (set() if is_open else {self.centre})
        walkers = [(origin, tuple(pose), (0, 0))]
        for _ in range(pose[0]):
            walkers = [
                ((x + dx, y + dy), faces if slides else tumbled(faces, (dx, dy)), (dx, dy))
                for (x, y), faces, came in walkers
                for dx, dy in DIRECTIONS
                if (-dx, -dy) != came and (x + dx, y + dy) in free
            ]
        ends = {(square, faces, (0, 0)) for square, faces, _ in walkers}
        while "jump" not in self.without and (
            further := {
                ((x + 2 * dx, y + 2 * dy), faces, (dx, dy))
                for (x, y), faces, came in ends
                for dx, dy in DIRECTIONS
                if (-dx, -dy) != came
                and (x + dx, y + dy) in pieces
                and (x + 2 * dx, y + 2 * dy) in free
            }
            - ends
        ):
            ends |= further
        return {(s, faces) for s, faces, _ in ends if not self.foreign(s, self.owner(colour))}

    def actions(self, colours, warp):
        """Each is (purple die, origin, target, pose)."""
        options = {f"take{face}": (face, None, None, None) for face in self.pool}
        areas = {square for colour in self.colours for square in self.areas(colour)}
        for origin in self.dice(colours):
            top = self.board[origin][1]
            for pose in (pose for face in self.pool for pose in facings(face)):
                options[f"{name(origin)} {name(pose)}"] = pose[0], origin, origin, pose
            ends = self.ends_of_moves(origin) if top in self.pool else set()
            if warp:
                empty = set(self.squares) - set(self.board) - areas - {self.centre}
                ends |= set(itertools.product(empty, facings(self.pool[0])))
            for target, pose in ends:
                steps = [origin, target] + [pose] * (target != self.centre)
                face = self.pool[0] if warp else top
                options[" ".join(map(name, steps))] = face, origin, target, pose
        return options

    def swaps(self, colours):
        return {
            " ".join(["swap", *map(name, choice)]): ("swap", *choice)
            for colour in colours
            if "swap" not in self.without
            for first in set(self.dice([colour])) & set(self.marked[colour]["X"])
            for other in set(self.dice([colour])) - {first}
            for poses in itertools.product(*(facings(self.board[s][1]) for s in (other, first)))
            for choice in [(first, other, *poses)]
        }

    def move(self, origin, target, pose):
        colour = self.board.pop(origin)[0]
        self.board[target] = (colour, *pose)
        earned = target == self.marked[colour]["F"][-1]
        if colour not in self.qualified and self.meets_entry(colour):
            earned |= any(self.owner(c) != self.owner(colour) for c in self.qualified)
            self.qualified.add(colour)
        if earned and self.cube == "centre":
            self.cube = self.owner(colour)
        if target == self.centre:
            self.winner = self.owner(colour)
        return colour

    def distance(self, colour):
        """Tumbles on an empty board, and 3 for each die that must move at all."""

        def trip(square, goal):
            return abs(square[0] - goal[0]) + abs(square[1] - goal[1]) + 3 * (square != goal)

        def to_front(square):
            free = [f for f in fronts if f in (corner, square) or f not in self.board]
            return min(trip(square, front) for front in free)

        dice, fronts, sides = (
            self.dice([colour]),
            self.marked[colour]["F"],
            self.marked[colour]["X"],
        )
        corner, qualified = fronts[-1], colour in self.qualified
        total = min(trip(die, self.centre) for die in dice)
        if not qualified or (self.entry == "held" and "entry" not in self.without):
            total = min(
                trip(runner, self.centre)
                + to_front(a)
                + to_front(b)
                + min(to_front(c), trip(c, sides[0]) + trip(d, sides[1]))
                for runner, a, b, c, d in itertools.permutations(dice)
            )
        rival = any(self.owner(c) != self.owner(colour) for c in self.qualified)
        if self.cube == "centre" and (qualified or not rival):
            total += (min(trip(die, corner) for die in dice) + 1) // 2
        return total

    def own(self):
        return [colour for colour in self.colours if self.owner(colour) == self.player]

    def play(self):
        for colour in self.colours:
            self.player = self.owner(colour)
            self.pool = list((yield 5))
            for square in self.marked[colour]["S"]:
                pose = yield {name(pose): pose for face in self.pool for pose in facings(face)}
                self.board[square] = (colour, *pose)
                self.pool.remove(pose[0])
        while self.winner is None and self.rounds < self.max_rounds:
            yield from self.round(self.rounds % self.players)
            self.rounds += self.winner is None
        self.pool = []
        if self.winner is None and self.limit == "nearest":
            totals = [
                sum(self.distance(c) for c in self.colours if self.owner(c) == p)
                for p in range(self.players)
            ]
            self.winner = totals.index(min(totals)) if totals.count(min(totals)) == 1 else None
        yield None

    def round(self, dealer):
        self.player, lead = dealer, "roll"
        if self.cube == dealer:
            lead = yield {"roll": "roll", "roll+1": "roll+1"} | {
                " ".join(["cube", *map(name, (origin, target, pose))]): (origin, target, pose)
                for origin in self.dice(self.own())
                for target in set(self.squares) - set(self.board) - {self.centre}
                if not self.foreign(target, dealer)
                for pose in facings(self.board[origin][1])
            }
        if lead not in ("roll", "roll+1"):
            self.cube = "spent"
            self.move(*lead)
            return
        self.pool = list((yield len(self.colours) + (lead == "roll+1")))
        alike = len(set(self.pool)) == 1 and "warp" not in self.without
        for turn in range(self.players):
            self.player = (dealer + turn) % self.players
            yield from self.turn(warp=alike and turn == 0)
            if self.winner is not None:
                return
            if turn == 0 and lead == "roll+1":
                self.pool.remove((yield {f"take{face}": face for face in self.pool}))

    def turn(self, warp):
        free = self.own()
        for _ in self.own():
            used, choice = None, (yield self.actions(free, warp) | self.swaps(free))
            if choice[0] == "swap":
                used = self.board[choice[1]][0]
                for square, pose in zip(choice[1:3], choice[3:], strict=True):
                    self.board[square] = (used, *pose)
                choice = yield self.actions([used], warp)
            self.pool.remove(choice[0])
            if choice[1]:
                used = self.move(*choice[1:])
            if self.winner is not None:
                return
            free = [colour for colour in free if colour != used]
