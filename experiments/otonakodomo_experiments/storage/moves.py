"""The lines of moves.txt: each has a chunk's first game, its number of games, and their ids.

With the seed, the ids give the whole game. They are little-endian int16 with -1 after each game,
compressed with zlib, in base64.
"""

import base64
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from otonakodomo_env.engine import Array

END = -1
MAX_BYTES = 2**28  # of a chunk's ids


def write_moves(first_game: int, moves: Sequence[Array]) -> str:
    ids = np.concatenate([np.append(game, END) for game in moves]).astype("<i2")
    packed = base64.b64encode(zlib.compress(ids.tobytes())).decode()
    return f"{first_game} {len(moves)} {packed}\n"


def _unpack(packed: bytes) -> list[list[int]]:
    data = zlib.decompressobj().decompress(base64.b64decode(packed), MAX_BYTES)
    ids = np.frombuffer(data, "<i2")
    games = np.split(ids, np.flatnonzero(ids == END) + 1)
    return [game[:-1].tolist() for game in games]


def read_moves(path: Path, games: Collection[int]) -> dict[int, list[int]]:
    """The ids of those of these games that the file has."""
    found: dict[int, list[int]] = {}
    try:
        with path.open("rb") as file:
            for first, count, packed in map(bytes.split, file):
                held = range(int(first), int(first) + int(count))
                if wanted := [game for game in games if game in held]:
                    moves = _unpack(packed)
                    found |= {game: moves[game - held.start] for game in wanted}
                if len(found) == len(games):
                    break
    except FileNotFoundError:
        pass
    except (ValueError, IndexError, zlib.error):
        raise ValueError(f"{path} is damaged") from None
    return found
