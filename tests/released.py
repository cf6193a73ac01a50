"""What each release left behind: its files, its docs, and the calls that wrote the files.

To add a release, run these with that release installed, and pack each folder as
`tests/data/releases/VERSION.tar.xz` and `VERSION-docs.tar.xz`. An archive never changes.

    python tests/released.py VERSION files
    git archive --prefix=manual/ TAG README.md ':(glob)docs/*.md' docs/examples | tar x
"""

import itertools
import json
import pickle
import re
import shlex
import sys
import tarfile
from contextlib import chdir, contextmanager, suppress
from pathlib import Path, PurePosixPath
from unittest import mock

RELEASES = Path(__file__).parent / "data" / "releases"
sys.path.append(str(RELEASES))

import their_agents  # noqa: E402

import otonakodomo_agents as agents  # noqa: E402
import otonakodomo_env  # noqa: E402
from otonakodomo_experiments import (  # noqa: E402
    audit,
    dataset,
    evaluate,
    exploit,
    match,
    tournament,
)

VERSIONS = ("0.1", "0.2", "0.3")
SHORT = {"games": 8, "max_rounds": 2}
HERE = {"time_limit": None}  # a user's agent plays in this process
_ROLLOUT = {"steps": 1024, "num_envs": 16, "rollout": 32, "batch_size": 256}
RUNS = {
    "td": {"algo": "td", "games": 4, "width": 2},
    "expert": {"algo": "expert", "games": 2},
    "ppo": {"algo": "ppo", "width": 2, **_ROLLOUT},
    "ppo-flat": {"algo": "ppo-flat", "width": 2, **_ROLLOUT},
    "network": {"algo": "ppo", **_ROLLOUT},
}


def unpack(archive, folder):
    with tarfile.open(RELEASES / f"{archive}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return folder


def docs(version, suffix):
    """The text of each of a release's pages (".md") or examples (".py"), by its name."""
    with tarfile.open(RELEASES / f"{version}-docs.tar.xz") as packed:
        files = (file for file in packed if file.name.endswith(suffix))
        return {PurePosixPath(f.name).stem: packed.extractfile(f).read().decode() for f in files}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def commands(version):
    """The arguments of each `otonakodomo` command in a release's pages."""
    shell = "".join(block for page in docs(version, ".md").values() for block in blocks(page, "sh"))
    lines = re.findall(r"^otonakodomo (\w.*)", shell, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def policy_agent():
    import their_networks
    import torch

    network = their_networks.Small(otonakodomo_env.Rules())
    with torch.no_grad():
        for weights in network.parameters():
            weights.copy_(torch.arange(weights.numel()).reshape(weights.shape) % 7 / 64)
    return agents.from_policy(network)


def calls(version):
    """By the name of its folder, each call that writes one. "model" is a run's folder."""
    found = {
        "match": lambda out: match(["greedy", "random"], games=8, out=out),
        "three": lambda out: match(["greedy", "random"], players=3, games=6, max_rounds=1, out=out),
        "tournament": lambda out: tournament(["greedy", "td", "random"], **SHORT, out=out),
        "weights": lambda out: match(["model", "greedy"], **SHORT, out=out),
        "module": lambda out: match(["their_agents:Nth:n=1", "greedy"], **SHORT, **HERE, out=out),
        "object": lambda out: match([their_agents.Nth(1), "greedy"], **SHORT, **HERE, out=out),
        "dataset": lambda out: dataset(["greedy", "greedy"], out, games=3, max_rounds=6000),
    }
    if version >= "0.2":
        function = agents.from_policy(their_agents.lowest)
        found |= {
            "function": lambda out: match([function, "greedy"], **SHORT, **HERE, out=out),
            "network": lambda out: match([policy_agent(), "greedy"], **SHORT, **HERE, out=out),
            "card": lambda out: evaluate("greedy:epsilon=0.4", games=192, out=out),
            "object_card": lambda out: evaluate(their_agents.Nth(1), games=96, **HERE, out=out),
            "exploit": lambda out: exploit("greedy", spoiler=True, train_games=1, **SHORT, out=out),
        }
    if version >= "0.3":
        found |= {
            "flat": lambda out: match(["runs/ppo-flat", "ppo-flat"], **SHORT, out=out),
            "boards": lambda out: match(["greedy", "random"], board="random:0-3", **SHORT, out=out),
            "luck": lambda out: match(["blocker", "greedy"], luck_adjusted=True, **SHORT, out=out),
            "records": lambda out: match(["greedy", "td"], games=8, records=True, out=out),
            "mixture": lambda out: exploit(
                {"greedy": 1, "blocker": 1}, train_games=1, **SHORT, out=out
            ),
            "flat_dataset": lambda out: dataset(
                ["greedy"], out, games=3, max_rounds=6000, encoding="flat"
            ),
            "audit": lambda out: audit("greedy", positions=14, out=out),
            "module_audit": lambda out: audit("their_agents:Nth:n=1", positions=7, **HERE, out=out),
        }
    return found


def outcome(result):
    """What a call gave, in the part that its seed decides."""
    if isinstance(result, int):
        return result
    if hasattr(result, "by_kind"):
        return [round(cost, 4) for cost in result.costs]
    if hasattr(result, "lengths"):
        wins = sorted(standing.wins for standing in result.ratings)
        return [result.games, wins, sorted(map(list, result.lengths.items()))]
    return str(result.rating)


@contextmanager
def _cut_off(saves):
    """Ctrl-C comes just after a folder's manifest is replaced for the nth time."""
    replace = Path.replace
    count = itertools.count(1)
    clock = itertools.count(10**6, 2)  # so fast that each chunk is saved

    def replacing(path, target):
        replace(path, target)
        is_manifest = re.fullmatch(r"(progress|evaluation|dataset|exploit)\.json", target.name)
        if is_manifest and next(count) == saves:
            raise KeyboardInterrupt

    with (
        mock.patch.object(Path, "replace", replacing),
        mock.patch("time.monotonic", lambda: next(clock)),
        suppress(KeyboardInterrupt),
    ):
        yield
        raise AssertionError("the work was not cut off")


def _write_runs():
    """A whole run as "model", and the first half of a run of each algorithm."""
    import torch

    from otonakodomo_agents.expert import learner, weights

    usual = {"intervals": 2, "eval_games": 1, "threads": 1, "max_rounds": 2}
    agents.train(agents.Settings(**usual, **RUNS["td"]), "model", progress=False)
    zeros = mock.patch.object(learner, "new_network", lambda _: weights.zeros(learner.NETWORK))
    with zeros, mock.patch("torch.randn", torch.ones):  # random weights would not pack
        for name, given in RUNS.items():
            network = "their_networks:Small" if name == "network" else None
            settings = agents.Settings(**usual, **given)
            stop = lambda _: False  # noqa: E731
            agents.train(settings, f"runs/{name}", network=network, callback=stop, progress=False)


def _write_folders(version):
    expected = {}
    for name, call in calls(version).items():
        expected[name] = outcome(call(f"whole/{name}"))
        saves = {"audit": 1, "module_audit": 1, "mixture": 1, "object_card": 2, "exploit": 4}
        with _cut_off(saves.get(name, 3)):
            call(f"half/{name}")
    Path("whole/mixture/model.safetensors").unlink()  # it is large, and is soon learnt again
    return expected


def play_on(aec, steps=40):
    """Play the last legal id some times, and return the position and the reward then."""
    for _ in range(steps):
        aec.step(int(aec.last()[0]["action_mask"].nonzero()[0][-1]))
    return [aec.unwrapped.game.to_text(), round(float(aec.last()[1]), 4)]


def _write_pickles():
    """Returns how the environments among them went on, and how the models chose."""
    import gymnasium
    from sb3_contrib import MaskablePPO

    from otonakodomo_agents.sb3 import NetworkPolicy
    from otonakodomo_env import Record, Rules, States, env
    from otonakodomo_env.sb3 import SB3VecEnv

    record = Record.load("whole/records/records/000000.txt")
    games = [game for game in record.positions() if game.legal_actions()][5::12]
    states = States.of(games)
    envs = {
        "env": env(shaping=1, gamma=0.99),
        "flat_env": env(encoding="flat", reward="progress", players=3),
    }
    for aec in envs.values():
        aec.reset(seed=0)
        play_on(aec, 25)
    ids = ["Otonakodomo-v0", "OtonakodomoDense-v0"]
    specs = [gymnasium.make(name, max_rounds=7).spec for name in ids]
    values = {"game": games[3], "states": states, "record": record, "specs": specs, **envs}
    values["rules"] = Rules(3, "held", board="11x11")
    Path("pickles").mkdir()
    for name, value in values.items():
        Path(f"pickles/{name}.pickle").write_bytes(pickle.dumps(value))
    Path("specs.json").write_text(json.dumps([spec.to_json() for spec in specs]))

    small = {"n_steps": 8, "batch_size": 16, "seed": 0}
    own = {"network": "their_networks:Small"}
    MaskablePPO(NetworkPolicy, SB3VecEnv(2), policy_kwargs=own, **small).save("sb3.zip")
    flat = SB3VecEnv(2, encoding="flat")
    MaskablePPO("MlpPolicy", flat, policy_kwargs={"net_arch": [2]}, **small).save("sb3-flat.zip")
    models = ["sb3.zip", "sb3-flat.zip", "model", "runs/td", "runs/ppo", "runs/ppo-flat"]
    players = {spec: agents.make(spec, 0, trust_pickle=True) for spec in models}
    return {
        "positions": [game.to_text() for game in games],
        "played_on": {name: play_on(aec) for name, aec in envs.items()},
        "choices": {spec: agent.act_many(states).tolist() for spec, agent in players.items()},
    }


if __name__ == "__main__":
    release, folder = sys.argv[1:]
    Path(folder).mkdir()
    with chdir(folder):
        _write_runs()
        stored = {"folders": _write_folders(release), **_write_pickles()}
        Path("expected.json").write_text(json.dumps(stored, indent=0))
