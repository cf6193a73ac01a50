"""Agents as users write them, for `module:attribute`."""

import os
import random
import time
from pathlib import Path


class First:
    def __init__(self, skip=0):
        self.skip = skip

    def act(self, game):
        return game.legal_actions()[min(self.skip, len(game.legal_actions()) - 1)]


instance = First()
not_an_agent = 3


def factory(seed):
    return First(seed)


def function(game):
    return game.legal_actions()[-1]


def illegal(game):
    return 114


class Unseeded:
    def act(self, game):
        print("thinking")
        return random.choice(game.legal_actions())


class Planner:
    """Picks a whole option, and then plays out its steps."""

    steps = ()

    def act(self, game):
        first, *self.steps = self.steps or game.options()[-1].steps
        return first


class Faulty:
    """Goes wrong when it is to place the first die, and has rolled two sixes."""

    def __init__(self, how):
        self.how = how

    def act(self, game):
        if not game.dice and game.pool[-2:] == [6, 6]:
            if self.how == "hang":
                time.sleep(1000)
            if self.how == "crash":
                os._exit(3)
            if self.how == "raise":
                raise KeyError("<no idea>")
            return {"illegal": 114, "malformed": "c3"}[self.how]
        return game.legal_actions()[0]


class FaultyBatch(Faulty):
    def act_batch(self, batch, indices):
        return [self.act(batch.game(index)) for index in indices]


class KillsItsWorkerOnce(First):
    def __init__(self, marker):
        super().__init__()
        self.marker = marker

    def act(self, game):
        try:
            os.unlink(self.marker)  # noqa: PTH108
        except FileNotFoundError:
            return super().act(game)
        os._exit(1)


class Remembering:
    """Notes, for its whole process, the seat from which it saw each set-up; raises at a repeat."""

    seats = {}  # noqa: RUF012

    def act(self, game):
        placed = [(die.colour, die.top) for die in game.dice]
        if len(placed) == 19 or (game.phase == "act" and len(game.pool) == 4):
            set_up = tuple(sorted([*placed, ("green", game.pool[0])][:20]))
            if self.seats.setdefault(set_up, game.player) != game.player:
                raise KeyError("I have met these dice")
        return game.legal_actions()[0]


class Unwilling(First):
    def __init__(self, how):
        if how == "crash":
            os._exit(3)
        raise {"raise": KeyError("no\nmodel"), "exit": SystemExit(4)}[how]


class StuckInC(First):
    def act(self, game):
        print(os.getpid(), flush=True)
        return sum(range(10**15))  # never lets another thread run


class KillsItsWorker:
    def act(self, game):
        os._exit(1)


class Sleeper:
    def __init__(self, folder):
        self.folder = folder

    def act(self, game):
        Path(self.folder, str(os.getpid())).touch()
        time.sleep(1000)
