"""The games of a vector environment: one `BatchEnv` or, with a range of boards, a few.

All the positions of a `BatchEnv`, and of the `States` that an opponent is asked about, are on one
board. So each board in play costs a call of its own at every step, and only a few are in play at
once. Games start on the newest board. When the last game on an older one has ended, another is
drawn, and becomes the newest.

Each batch has a slot for every game, and plays only those that are its own. It restarts a game
that ends, so a slot that is not its own always holds a new game, ready to be taken up.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._util.checks import seed_key
from ..engine.state import Array
from .batch import BatchEnv
from .board_range import BoardRange

# With no more boards than these, a vector keeps over half the speed that it has on one.
_GAMES_A_BOARD = 256
_FEWEST_BOARDS = 2
_MOST_BOARDS = 16
_ALL_ROWS = slice(None)


class Batches:
    """Which batch plays each game.

    Args:
        first: the only batch or, with a range, one that stands in until the first reset.
        board_range: from which boards are drawn, if any.
        options: those of `BatchEnv`, for the batches of further boards.
    """

    def __init__(
        self, first: BatchEnv, board_range: BoardRange | None = None, **options: Any
    ) -> None:
        self._size = first.num_envs
        self._board_range = board_range
        self._options = options
        self._most_boards = min(max(self._size // _GAMES_A_BOARD, _FEWEST_BOARDS), _MOST_BOARDS)
        self._seed = seed_key(None)
        self._newest = 0  # boards are numbered as they are drawn
        self._live = {self._newest: first}
        self._homes = np.zeros(self._size, int)  # the number of each game's board

    def of(self, game: int) -> BatchEnv:
        """The batch that plays a game."""
        return self._live[self._homes[game]]

    def split(self, games: Array) -> list[tuple[BatchEnv, Array | slice]]:
        """Each batch that plays some of `games`, with the rows of `games` that it plays."""
        if len(self._live) == 1:
            return [(self._live[self._newest], _ALL_ROWS)]
        homes = self._homes[games]
        parts = [(batch, (homes == number).nonzero()[0]) for number, batch in self._live.items()]
        return [(batch, rows) for batch, rows in parts if len(rows)]

    def gather(self, ask: Callable[[BatchEnv, Array | None], Any]) -> dict[str, Array]:
        """`ask(batch, games)` gives a dict of arrays with a row for each of a batch's own games.

        This returns that for all the games. `games` is None where one batch has them all.
        """
        if len(self._live) == 1:
            return dict(ask(self._live[self._newest], None))
        whole: dict[str, Array] = {}
        for number, batch in self._live.items():
            games = (self._homes == number).nonzero()[0]
            for key, values in ask(batch, games).items():
                if key not in whole:
                    whole[key] = np.empty((self._size, *values.shape[1:]), values.dtype)
                whole[key][games] = values
        return whole

    def reset(self, seed: int | None) -> Array:
        """Start a new game in every slot, and return the players to act."""
        if not self._board_range:
            return self.of(0).reset(seed).player
        if seed is not None:
            self._seed = seed
            self._newest = 0
        self._live = {}
        for _ in range(min(self._most_boards, self._size)):
            players = self._add_board(self._board_range)
        self._homes = np.resize(list(self._live), self._size)
        return players

    def move_on(self, games: Array) -> None:
        """Let the next games of slots whose games have just ended be on the newest board.

        Every new game has the same player to act, on any board.
        """
        if not self._board_range:
            return
        self._homes[games] = -1
        self._live = {n: batch for n, batch in self._live.items() if (self._homes == n).any()}
        if len(self._live) < self._most_boards:
            self._add_board(self._board_range)
        self._homes[games] = self._newest

    def _add_board(self, board_range: BoardRange) -> Array:
        """Draw the newest board, and return the players to act in its new games."""
        self._newest += 1
        batch = BatchEnv(self._size, board_range.draw(self._seed, self._newest), **self._options)
        self._live[self._newest] = batch
        dice_seed = np.random.default_rng([self._seed, self._newest]).integers(2**63)
        return batch.reset(int(dice_seed)).player
