"""Agents' games as arrays, for imitation and offline RL. docs/formats.md describes the files."""

import dataclasses
import json
import os
from typing import Any

import numpy as np
from tqdm import tqdm

from otonakodomo_agents.playing import play_games
from otonakodomo_env import Plane, Rules, States
from otonakodomo_env._util.checks import check_int, check_path
from otonakodomo_env._util.files import replacing, require_unused, write_atomically
from otonakodomo_env.engine.state import Array

from .tournaments.plan import entrants_from
from .tournaments.referee import Contestant
from .tournaments.run import Agents, one_table, rules_in

FORMAT = 1
SHARD_ROUNDS = 12_000  # a shard has as many games as could last this long together


def dataset(
    agents: Agents,
    out: str | os.PathLike[str],
    *,
    games: int = 1000,
    seed: int = 0,
    trust_pickle: bool = False,
    progress: bool = False,
    **rule_options: Any,
) -> int:
    """Write games into the new folder `out`, as `.npz` shards, and return how many steps.

    The seats rotate and the last agent fills those left, as in `match`, but each game has dice of
    its own. `rule_options` are `rules`, or its keywords.
    """
    entrants = entrants_from(agents, least=1)
    rules, folder = rules_in(rule_options, len(entrants)), check_path("out", out)
    games, seed = check_int("games", games, 1), check_int("seed", seed, 0, 2**63 - 1)
    table = np.array(one_table(len(entrants), rules.players))
    require_unused(folder, "choose another")
    players = [
        Contestant(e.spec, (seed + i) % 2**32, trust_pickle).agent for i, e in enumerate(entrants)
    ]
    shards: list[dict[str, Any]] = []
    about = {
        "format": FORMAT,
        "rules": dataclasses.asdict(rules),
        "agents": [entrant.name for entrant in entrants],
        "seed": seed,
        "planes": [plane.name.lower() for plane in Plane],
        "shards": shards,
    }
    size = min(500, max(1, SHARD_ROUNDS // rules.max_rounds))
    with tqdm(total=games, unit=" games", disable=not progress) as bar:
        for first in range(0, games, size):
            numbers = np.arange(first, min(first + size, games))
            seating = table[(np.arange(rules.players) - numbers[:, None]) % rules.players]
            columns, name = _shard(players, seating, rules, seed, numbers), f"{len(shards):06}.npz"
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as file:
                np.savez_compressed(file, **columns)
            shards.append({"file": name, "games": len(numbers), "steps": len(columns["action"])})
            write_atomically(folder / "dataset.json", json.dumps(about, indent=1) + "\n")
            bar.update(len(numbers))
    return sum(shard["steps"] for shard in shards)


def _shard(
    agents: list[Any], seating: Array, rules: Rules, seed: int, numbers: Array
) -> dict[str, Any]:
    moments = []

    def note(states: States, games: Array, actions: Array) -> None:
        seen, players = states.observe(), states.player
        states.apply(actions)  # raises at an illegal id, saying what was legal
        moments.append((games, seen["observation"], seen["action_mask"], actions, players))

    final = play_games(agents, seating, rules, seed, numbers, note).final
    order = np.argsort(np.concatenate([moment[0] for moment in moments]), kind="stable")
    game, planes, mask, action, player = (
        np.concatenate(c)[order] for c in zip(*moments, strict=True)
    )
    last = np.append(game[1:] != game[:-1], True)
    rewards = final.rewards()
    return {
        "observation": planes,
        "action_mask": mask,
        "action": action.astype(np.int16),
        "player": player.astype(np.int8),
        "agent": seating[game, player].astype(np.int8),
        "game": numbers[game],
        "outcome": rewards[game, player].astype(np.float32),
        "terminated": last & (final.reason[game] != "round_limit"),
        "truncated": last & (final.reason[game] == "round_limit"),
    }
