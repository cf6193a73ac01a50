"""`dataset`: agents' games as arrays, for imitation and offline RL.

docs/formats.md describes the files. This module keeps the folder, `players` seats the agents, and
`shards` turns their games into arrays.
"""

import dataclasses
import hashlib
import io
import os
import warnings
from pathlib import Path
from typing import Any, Literal, Unpack

import msgspec
import numpy as np
from tqdm import tqdm

from otonakodomo_env import Plane, RuleOptions, Rules
from otonakodomo_env._util.checks import check_bool, check_choice, check_int, check_path
from otonakodomo_env._util.claims import DATASET
from otonakodomo_env._util.folder import Manifest, WorkFolder

from ..migrations.manifests import dataset_games
from ..runner.answers import ReplyLog
from ..runner.entrants import Agents, by_name, entrants_from
from ..runner.plan import one_table, rules_for
from ..storage.agents import same_agents
from .players import Players
from .shards import Games

SHARD_ROUNDS = 12_000  # a shard has as many games as could last this long together
SHARD_STEPS = 100_000  # or, of games that end long before their limit, about this many steps


class _Shard(msgspec.Struct, omit_defaults=True):
    file: str
    games: int
    steps: int
    sha256: str | None = None  # of the file; releases before 0.4 did not note it
    forfeits: list[int] = msgspec.field(
        default_factory=list
    )  # games that a language model forfeited


class _Index(Manifest, kw_only=True):
    """What dataset.json holds."""

    KIND = DATASET

    complete: bool = True
    games: int | None = None  # release 0.1 gave neither this nor the identities
    rules: dict[str, Any]
    agents: list[str]
    identities: list[str] | None = None
    seed: int
    encoding: str = "planes"
    planes: list[str]
    shards: list[_Shard]

    def work(self) -> dict[str, Any]:
        return {
            "rules": Rules.from_dict(self.rules),
            "games": self,  # see `has_other_games`
            "seed": self.seed,
            "encoding": self.encoding,
            "agents": list(zip(self.agents, self.identities or self.agents, strict=True)),
        }

    def has_other_games(self, stored: "_Index") -> str | None:
        games = stored.games
        if games is None:
            written = sum(shard.games for shard in stored.shards)
            games = dataset_games(written, self.games or 0, Rules.from_dict(stored.rules))
        return None if games == self.games else f"games = {games} and not {self.games}"


def dataset(
    agents: Agents,
    out: str | os.PathLike[str],
    *,
    rules: Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    encoding: Literal["planes", "flat"] = "planes",
    trust_pickle: bool = False,
    progress: bool = False,
    **rule_options: Unpack[RuleOptions],
) -> int:
    """Write games as `.npz` shards, and return how many steps they have.

    The seats rotate and the last agent fills those left, as in `match`, but each game has dice of
    its own. Every row's action is legal, and leads to the next row of its game.

    Args:
        agents: 1 to 4, each what `otonakodomo_agents.make` takes, or an agent.
        out: a folder. The same call resumes from it, and writes again any shard that is missing or
            is not as it was written.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        games: how many to play.
        seed: decides them.
        encoding: that of the observations, the masks and the ids. The flat one has no id that
            declines a win, so there a die that can win does, as in a flat environment.
        trust_pickle: allow Stable-Baselines3 `.zip` files.
        progress: show a bar.

    Examples:
        ```python
        dataset(["td", "greedy"], "runs/games", games=10_000)
        ```
    """
    specs = by_name(agents, least=1)
    path = check_path("out", out)
    rules = rules_for(len(specs), rules, **rule_options)
    count = check_int("games", games, 1)
    seed = check_int("seed", seed, 0, 2**63 - 1)
    flat = check_choice("encoding", encoding, ("planes", "flat")) == "flat"
    progress = check_bool("progress", progress)
    table = one_table(len(specs), rules.players)
    entrants = entrants_from(specs, rules)
    players = Players(entrants, rules, seed, check_bool("trust_pickle", trust_pickle))

    games_to_play = Games(rules, seed, "flat" if flat else "planes", table, range(count))
    new = _Index(
        complete=False,
        games=count,
        rules=rules.to_dict(),
        agents=[entrant.name for entrant in entrants],
        identities=[entrant.identity.digest for entrant in entrants],
        seed=seed,
        encoding=games_to_play.encoding,
        planes=[] if flat else [plane.name.lower() for plane in Plane],
        shards=[],
    )
    checks = {"games": new.has_other_games, "agents": same_agents(entrants, rules)}
    with (
        WorkFolder.open(path, new, **checks) as folder,
        tqdm(total=count, unit=" games", disable=not progress) as bar,
    ):
        index = folder.manifest
        index.games = new.games
        index.identities = new.identities
        _fill(folder, players, games_to_play, bar)

    if forfeits := sum(len(shard.forfeits) for shard in index.shards):
        warnings.warn(
            f"a language model forfeited {forfeits:,} of {count:,} games; their rows stop before "
            "that step and are marked truncated. With illegal=random it plays every game out",
            stacklevel=2,
        )
    return sum(shard.steps for shard in index.shards)


def _fill(folder: WorkFolder[_Index], players: Players, games: Games, bar: "tqdm[Any]") -> None:
    """Go through the shards in order, keeping those that are intact and playing the others."""
    index = folder.manifest
    number = 0
    numbers_left = games.numbers
    while numbers_left:
        size = _shard_size(index.shards, number, games.rules)
        shard_games = dataclasses.replace(games, numbers=numbers_left[:size])
        file = folder.path / f"{number:06}.npz"
        calls = folder.path / f".{number:06}.answers"
        if number < len(index.shards) and _is_intact(file, index.shards[number], shard_games):
            with np.load(file) as shard:
                players.skip(shard["agent"])
        else:
            if index.complete:
                index.complete = False
                folder.save()
            columns, forfeits = shard_games.play(players.for_shard(number, ReplyLog(calls)))
            digest = _write(folder, file, columns)
            steps = len(columns["action"])
            written = _Shard(file.name, len(shard_games.numbers), steps, digest, forfeits)
            index.shards[number : number + 1] = [written]  # in the place of any that was listed
            folder.save()
        calls.unlink(missing_ok=True)
        bar.update(len(shard_games.numbers))
        numbers_left = numbers_left[size:]
        number += 1
    if not index.complete:
        index.complete = True
        folder.save()


def _shard_size(listed: list[_Shard], number: int, rules: Rules) -> int:
    """How many games a shard has. Games that may be very long begin in small shards."""
    size = min(500, max(1, SHARD_ROUNDS // rules.max_rounds))
    if number < len(listed):
        return max(listed[number].games, size)
    usual_rounds = Rules().max_rounds
    if number == 0 or rules.max_rounds <= usual_rounds:
        return size
    last = listed[number - 1]
    like_the_last = SHARD_STEPS * last.games // max(last.steps, 1)
    return max(size, min(like_the_last, 8 * last.games, SHARD_ROUNDS // usual_rounds))


def _is_intact(file: Path, listed: _Shard, games: Games) -> bool:
    if not file.is_file() or listed.games != len(games.numbers):
        return False
    if listed.sha256 is None:
        return games.are_in(file, listed.steps)
    return _digest(file.read_bytes()) == listed.sha256


def _write(folder: WorkFolder[_Index], file: Path, columns: dict[str, Any]) -> str:
    """Write a shard, and return its digest. What is in its place moves where `*.npz` misses it."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **columns)
    content = buffer.getvalue()
    if file.is_file() and file.read_bytes() != content:
        warnings.warn(
            f"{file} is damaged, has false rows or is of another dataset, and is written again",
            stacklevel=4,
        )
    folder.publish_all({file.name: content})
    return _digest(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
