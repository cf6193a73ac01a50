"""Agents' games as arrays, for imitation and offline RL. docs/formats.md describes the files."""

import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, Literal, Unpack

import msgspec
import numpy as np
from tqdm import tqdm

from otonakodomo_agents import play_games
from otonakodomo_env import Plane, RuleOptions, Rules, States
from otonakodomo_env._util.checks import check_int, check_path
from otonakodomo_env._util.files import replacing, set_aside
from otonakodomo_env._util.folder import WorkFolder, difference, reading
from otonakodomo_env.engine import Array

from .migrations.manifests import dataset_games
from .runner.contestant import Contestant, trial_position
from .runner.plan import Agents, Entrant, agent_seed, by_name, entrants_from, one_table, rules_for
from .storage.agents import agent_difference

SHARD_ROUNDS = 12_000  # a shard has as many games as could last this long together
SHARD_STEPS = 100_000  # or, of games that end long before their limit, about this many steps


class _Shard(msgspec.Struct):
    file: str
    games: int
    steps: int


class _Index(msgspec.Struct, kw_only=True):
    """What dataset.json holds."""

    complete: bool = True
    games: int | None = None  # once it is complete
    rules: Any
    agents: list[str]
    identities: list[str] | None = None
    seed: int
    encoding: str = "planes"
    planes: list[str]
    shards: list[_Shard]

    def save(self, folder: WorkFolder) -> None:
        folder.save(msgspec.to_builtins(self), indent=1)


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
    its own.

    Args:
        agents: 1 to 4, each what `otonakodomo_agents.make` takes, or an agent.
        out: a folder. The same call resumes from it.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        games: how many to play.
        seed: decides them.
        encoding: that of the observations, the masks and the ids.
        trust_pickle: allow Stable-Baselines3 `.zip` files.
        progress: show a bar.

    Examples:
        ```python
        dataset(["td", "greedy"], "runs/games", games=10_000)
        ```
    """
    specs, path = by_name(agents, least=1), check_path("out", out)
    rules = rules_for(len(specs), rules, **rule_options)
    games, seed = check_int("games", games, 1), check_int("seed", seed, 0, 2**63 - 1)
    rules.shapes(encoding)  # which checks it
    entrants, table = entrants_from(specs, rules), np.array(one_table(len(specs), rules.players))
    given = rules, trust_pickle
    for number, entrant in enumerate(entrants):
        Contestant(entrant, agent_seed(seed, 0, number), *given).try_out()
    lasting = {  # the others are made afresh for each shard, so that no shard depends on another
        number: Contestant(entrant, (seed + number) % 2**32, *given)
        for number, entrant in enumerate(entrants)
        if entrant.identity.built_in
    }
    with (
        WorkFolder.open(path / "dataset.json", "dataset") as folder,
        tqdm(total=games, unit=" games", disable=not progress) as bar,
    ):
        index, shards = _open(folder, entrants, rules, games, seed, encoding), list[_Shard]()
        first = 0
        while first < games:
            file = path / f"{len(shards):06}.npz"
            size = _shard_size(shards, index.shards, rules)
            numbers = np.arange(first, min(first + size, games))
            if (actors := _actors(file, numbers)) is not None:
                for number, agent in lasting.items():
                    _skip(agent, entrants[number], int((actors == number).sum()), rules)
            else:
                if index.complete or folder.save_is_due:
                    index.complete, index.shards = False, shards + index.shards[len(shards) :]
                    index.save(folder)
                if file.exists():
                    set_aside(file)
                for entrant in entrants:
                    entrant.check_unchanged(modules=False)
                players = [
                    lasting.get(n) or Contestant(e, agent_seed(seed, len(shards), n), *given)
                    for n, e in enumerate(entrants)
                ]
                seating = table[(np.arange(rules.players) - numbers[:, None]) % rules.players]
                columns = _play(players, seating, rules, seed, numbers, encoding)
                with replacing(file) as partial:
                    np.savez_compressed(partial, **columns)
                actors = columns["agent"]
            shards.append(_Shard(file.name, len(numbers), len(actors)))
            first += len(numbers)
            bar.update(len(numbers))
        if not index.complete or index.shards != shards:
            index.complete, index.shards = True, shards
            index.save(folder)
    return sum(shard.steps for shard in shards)


def _shard_size(done: list[_Shard], listed: list[_Shard], rules: Rules) -> int:
    """How many games the next shard has. Games that may be very long begin in small shards."""
    size = min(500, max(1, SHARD_ROUNDS // rules.max_rounds))
    if len(done) < len(listed):
        return max(listed[len(done)].games, size)
    if done and rules.max_rounds > (usual := Rules().max_rounds):
        like_the_last = SHARD_STEPS * done[-1].games // done[-1].steps
        return max(size, min(like_the_last, 8 * done[-1].games, SHARD_ROUNDS // usual))
    return size


def _open(
    folder: WorkFolder,
    entrants: tuple[Entrant, ...],
    rules: Rules,
    games: int,
    seed: int,
    encoding: str,
) -> _Index:
    """The index of a new dataset, or of the same one where it was begun before."""
    names, digests = [e.name for e in entrants], [e.identity.digest for e in entrants]
    asked: Any = {"rules": rules, "games": games, "seed": seed, "encoding": encoding}
    if folder.is_new:
        planes = [plane.name.lower() for plane in Plane if encoding == "planes"]
        new: Any = {"agents": names, "identities": digests, "planes": planes, "shards": []}
        (index := _Index(complete=False, **new, **asked)).save(folder)
        return index
    with reading(folder.manifest) as fields:
        index = msgspec.convert(fields, _Index)
        index.rules = Rules.from_dict(index.rules)
        known = list(zip(index.agents, index.identities or index.agents, strict=True))
    if index.games is None:
        index.games = dataset_games(sum(shard.games for shard in index.shards), games, rules)
    folder.require_same(
        difference(msgspec.structs.asdict(index), asked),
        f"agents = {index.agents} and not {names}" if len(known) != len(names) else None,
        *(agent_difference(*k, e, rules) for k, e in zip(known, entrants, strict=False)),
    )
    index.identities = digests
    return index


def _actors(path: Path, numbers: Array) -> Array | None:
    """The `agent` array of a shard that is there already, if it is whole and has these games."""
    try:
        with path.open("rb") as file, np.load(file) as shard:
            return shard["agent"] if np.array_equal(np.unique(shard["game"]), numbers) else None
    except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None


def _skip(agent: Contestant, entrant: Entrant, steps: int, rules: Rules) -> None:
    """Let an agent that draws at each step make the draws of steps that are not played again."""
    identity = entrant.identity
    if identity.built_in == "random" or identity.parameters.get("deterministic", True) is not True:
        agent.act_many(trial_position(rules)[np.zeros(steps, int)])


def _play(
    agents: list[Contestant], seating: Array, rules: Rules, seed: int, numbers: Array, encoding: Any
) -> dict[str, Any]:
    steps = []

    def note(states: States, games: Array, actions: Array) -> None:
        seen = states.observe(encoding=encoding)
        actions = states.to_flat(actions) if encoding == "flat" else actions
        steps.append((games, seen["observation"], seen["action_mask"], actions, states.player))

    final = play_games(agents, seating, rules, seed, numbers, note).final
    order = np.argsort(np.concatenate([step[0] for step in steps]), kind="stable")
    game, observation, mask, action, player = (
        np.concatenate(c)[order] for c in zip(*steps, strict=True)
    )
    last, cut_short = np.append(game[1:] != game[:-1], True), final.reason[game] == "round_limit"
    own = np.lexsort((player, game))  # each seat's steps, in turn
    goes_on = np.append((np.diff(game[own]) == 0) & (np.diff(player[own]) == 0), False)
    following, end = np.empty(len(own), np.int32), np.empty(len(own), bool)
    following[own], end[own] = np.where(goes_on, np.roll(own, -1), -1), ~goes_on
    outcome = final.rewards()[game, player]
    return {
        "observation": observation,
        "action_mask": mask,
        "action": action.astype(np.int16),
        "player": player.astype(np.int8),
        "agent": seating[game, player].astype(np.int8),
        "game": numbers[game],
        "outcome": outcome,
        "terminated": last & ~cut_short,
        "truncated": last & cut_short,
        "next": following,
        "reward": outcome * end,
        "seat_terminated": end & ~cut_short,
        "seat_truncated": end & cut_short,
    }
