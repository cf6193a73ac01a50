"""What a release left behind: its public interface, and the calls that wrote its files.

To add a release, put its sources on the path and run `python tests/released.py FOLDER`. Pack that
folder as `tests/data/releases/VERSION.tar.xz`. The archives that are there never change.
"""

import enum
import importlib
import importlib.metadata
import inspect
import itertools
import json
import pickle
import re
import sys
import tarfile
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from unittest import mock

RELEASES = Path(__file__).parent / "data" / "releases"
sys.path.append(str(RELEASES))

import their_agents  # noqa: E402

import otonakodomo_agents as agents  # noqa: E402
import otonakodomo_env  # noqa: E402
import otonakodomo_experiments as experiments  # noqa: E402

MODULES = [
    *(f"otonakodomo_env{part}" for part in ("", ".engine", ".nn", ".render", ".sb3")),
    *("otonakodomo_agents", "otonakodomo_agents.sb3", "otonakodomo_experiments"),
]
CLASSES = """
    otonakodomo_env.envs.aec.DicemondEnv otonakodomo_env.envs.single_seat.SingleSeatEnv
    otonakodomo_env.envs.vector.SingleSeatVectorEnv otonakodomo_agents.base.BuiltInAgent
    otonakodomo_agents.ppo.agent.PPOAgent otonakodomo_agents.policies.PolicyAgent
""".split()  # noqa: SIM905 (with those of the entry points, the API reference has these by their paths)


def unpack(version, folder):
    for path in RELEASES.glob(f"{version}*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


def interface(paths=()):
    """A line for each public name, parameter, position, default, constant, flag and choice."""

    def plain(value):
        return type(value) in (bool, int, float, str, type(None)) or isinstance(value, enum.Enum)

    def described(name, thing):
        yield name
        thing = getattr(thing, "py_func", thing)
        if inspect.isfunction(thing) or inspect.ismethod(thing):
            for place, p in enumerate(inspect.signature(thing).parameters.values()):
                if p.kind <= p.POSITIONAL_OR_KEYWORD:
                    yield f"{name}({p.name} at {place})"
                if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                    yield f"{name}({p.name})"
                if plain(p.default):
                    yield f"{name}({p.name}={p.default!r})"
        elif inspect.isclass(thing):
            for owner in (c for c in thing.__mro__ if c.__module__.startswith("otonakodomo")):
                for member in {*vars(owner), *inspect.get_annotations(owner)}:
                    if re.fullmatch(r"[a-zA-Z]\w*|__(init|len|iter|getitem|contains)__", member):
                        yield from described(f"{name}.{member}", getattr(thing, member, None))
            yield from (f"{name}[{n}] is {f}" for n, f in enumerate(getattr(thing, "_fields", ())))
        elif isinstance(thing, int):
            yield f"{name} = {int(thing)}"
        elif fields := getattr(getattr(thing, "dtype", thing), "names", None):
            yield from (f"{name}[{field}]" for field in fields if isinstance(fields, tuple))

    lines = []
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            lines += described(f"{module.__name__}.{name}", getattr(module, name))
    for path in paths:
        module, _, name = path.rpartition(".")
        lines += described(path, getattr(importlib.import_module(module), name))
    cli = importlib.import_module("otonakodomo_experiments.cli")
    for command, (declare, _) in cli.COMMANDS.items():
        declare(parser := cli.Parser(add_help=False))
        for flag, action in parser._option_string_actions.items():
            lines += [
                f"otonakodomo {command} {flag} {c}".strip() for c in ["", *(action.choices or ())]
            ]
    return sorted(set(lines))


def policy_agent(kind=None):
    import their_networks
    import torch

    network = (kind or their_networks.Small)(otonakodomo_env.Rules())
    with torch.no_grad():
        for weights in network.parameters():
            weights.copy_(torch.arange(weights.numel()).reshape(weights.shape) % 7 / 64)
    return agents.from_policy(network)


def calls(version):
    """By the name of its folder, each call that writes one. "model" is a run's folder."""
    match, short = experiments.match, {"games": 8, "max_rounds": 2}
    mine = short | {"time_limit": None}
    old_ppo = "ppo" if otonakodomo_env.__version__.startswith("0.1") else "distilled"
    found = {
        "match": lambda out: match(["greedy", "random"], games=8, out=out),
        "three": lambda out: match(["greedy", "random"], players=3, games=6, max_rounds=1, out=out),
        "tournament": lambda out: experiments.tournament(
            ["greedy", "td", "random"], **short, out=out
        ),
        "weights": lambda out: match(["model", "greedy"], **short, out=out),
        "distilled": lambda out: match([old_ppo, "greedy"], **short, out=out),
        "module": lambda out: match(["their_agents:Nth:n=1", "greedy"], **mine, out=out),
        "object": lambda out: match([their_agents.Nth(1), "greedy"], **mine, out=out),
        "dataset": lambda out: experiments.dataset(
            ["greedy", "greedy"], out, games=3, max_rounds=6000
        ),
    }
    if version != "0.1":
        evaluate, function = experiments.evaluate, agents.from_policy(their_agents.lowest)
        found |= {
            "function": lambda out: match([function, "greedy"], **mine, out=out),
            "network": lambda out: match([policy_agent(), "greedy"], **mine, out=out),
            "card": lambda out: evaluate("greedy:epsilon=0.4", games=192, out=out),
            "object_card": lambda out: evaluate(
                their_agents.Nth(1), games=96, time_limit=None, out=out
            ),
            "exploit": lambda out: experiments.exploit(
                "greedy", spoiler=True, train_games=1, **short, out=out
            ),
        }
    return found


def outcome(result):
    """What a call gave, in the part that its seed decides."""
    if hasattr(result, "ratings"):
        return [
            result.games,
            sorted(s.wins for s in result.ratings),
            sorted(map(list, result.lengths.items())),
        ]
    return result if isinstance(result, int) else str(result.rating)


_ROLLOUT = {"steps": 1024, "num_envs": 16, "rollout": 32, "batch_size": 256, "width": 2}
RUNS = {
    "td": {"games": 4, "width": 2},
    "expert": {"games": 2},
    "ppo": _ROLLOUT,
    "distilled": _ROLLOUT,
    "network": _ROLLOUT | {"width": None},
}


@contextmanager
def _cut_off(saves):
    """Ctrl-C comes just after a folder's record of its progress is replaced for the nth time."""
    replace, count, clock = Path.replace, itertools.count(1), itertools.count(10**6, 2)

    def replacing(path, target):
        replace(path, target)
        if (
            re.fullmatch(r"(progress|evaluation|dataset|\.seats.*)\.json", target.name)
            and next(count) == saves
        ):
            raise KeyboardInterrupt

    with mock.patch.object(Path, "replace", replacing), suppress(KeyboardInterrupt):  # noqa: SIM117
        with mock.patch("time.monotonic", lambda: next(clock)):  # so that each chunk is saved
            yield
            raise AssertionError("the work was not cut off")


def study(out):
    from otonakodomo_experiments import studies

    return studies.study("seats", out, 0.001, 1, 0, "greedy:epsilon=0.1")


def _write_study():
    study("study/whole")
    with _cut_off(2):
        study("study/half")


def _write_folders(version):
    expected, usual = {}, {"intervals": 2, "eval_games": 1, "threads": 1, "max_rounds": 2}
    agents.train(agents.Settings(algo="td", **usual | RUNS["td"]), "model", progress=False)
    for name, call in calls(version).items():
        expected[name] = outcome(call(f"whole/{name}"))
        first = version == "0.1" and name == "dataset"
        with _cut_off(1 if first else 2 if name == "object_card" else 3):
            call(f"half/{name}")
    if version == "0.1":  # where an exploit could not resume
        experiments.exploit("greedy", train_games=1, games=2, max_rounds=2, out="whole/exploit")
        Path("whole/exploit/model.safetensors").unlink()  # it is large, and like any td's
        return expected
    from otonakodomo_agents.expert import learner, weights

    with mock.patch.object(
        learner, "new_network", lambda _: weights.zeros(learner.NETWORK)
    ):  # to pack well
        for name, given in RUNS.items():
            settings = agents.Settings(algo=name.replace("network", "ppo"), **usual | given)
            network = "their_networks:Small" if name == "network" else None
            agents.train(
                settings, f"runs/{name}", network=network, callback=lambda _: False, progress=False
            )
    return expected


def _write_pickles():
    import gymnasium
    import torch
    from sb3_contrib import MaskablePPO

    from otonakodomo_agents.sb3 import NetworkPolicy
    from otonakodomo_env import BatchEnv, Progress, Record, Rules, States, env, nn
    from otonakodomo_env.sb3 import SB3VecEnv

    rules, seen = Rules(), []
    played = agents.play_games(
        [agents.make("greedy", 0)], [[0, 0]], rules, 0, watch=lambda s, *_: seen.append(s)
    )
    states = States.concatenate(seen[5::12])
    players = {name: agents.make(name, 0) for name in agents.names()}
    players |= {"function": agents.from_policy(their_agents.lowest), "network": policy_agent()}
    players["sampling"] = agents.from_policy(their_agents.lowest, seed=1, deterministic=False)
    players["searching"] = agents.from_policy(their_agents.lowest, seed=1, simulations=4)
    players["built_in_network"] = policy_agent(lambda rules: nn.PolicyNetwork(rules, 2))
    players["model"] = agents.make("model")
    for name in ("ppo", "distilled", "expert"):
        players[name] = agents.make(f"runs/{name}", 0, **{"budget": 0} if name == "expert" else {})
    players |= {"mcts": agents.make("mcts", 0), "search": agents.make("search", 0, budget=50)}
    aec, batch = env(), BatchEnv(2, seed=0)
    single, vector = gymnasium.make("Otonakodomo-v0"), gymnasium.make_vec("Otonakodomo-v0", 2)
    for each in (aec, single, vector):
        each.reset(seed=0)
    planes = torch.as_tensor(states.observe()["observation"])
    values = {
        "states": states,
        "options": states[:1].options(),
        "progress": Progress.of(states),
        "played": played,
        "step": batch.reset(),
        "game": states.game(3),
        "record": Record(rules, []),
        "identity": agents.identify("td"),
        "searched": agents.gumbel_search(their_agents.lowest, states[:1], 2, seed=0),
        "settings": agents.Settings(players=3),
        "test": experiments.SequentialTest(),
        "results": experiments.Results.load("whole/match"),
        "card": experiments.ScoreCard.load("whole/card"),
        "positions": nn.decode(planes, rules),
        "modules": [nn.OneHotSquares(rules), nn.DieTokens(rules, 4)],
        "environments": [aec, batch, single, vector],
    }
    Path("pickles").mkdir()
    for name, value in (values | players).items():
        Path(f"pickles/{name}.pickle").write_bytes(pickle.dumps(value))
    own = {"network": "their_networks:Small"}
    MaskablePPO(
        NetworkPolicy, SB3VecEnv(2), n_steps=8, batch_size=16, policy_kwargs=own, seed=0
    ).save("sb3.zip")
    players["sb3.zip"] = agents.make("sb3.zip", trust_pickle=True)
    return {name: agent.act_many(states).tolist() for name, agent in players.items()}


if __name__ == "__main__":
    release = otonakodomo_env.__version__[:3]
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        stored = {"folders": _write_folders(release)}
        if release != "0.1":
            _write_study()
            points = importlib.metadata.distribution("otonakodomo-env").entry_points
            stored["entry_points"] = [[point.group, point.name, point.value] for point in points]
            stored["paths"] = CLASSES + [point.value.replace(":", ".") for point in points]
            stored["interface"], stored["choices"] = interface(stored["paths"]), _write_pickles()
            specs = [*agents.names(), "search:budget=5", "model", "their_agents:Nth:n=1"]
            stored["digests"] = {spec: agents.identify(spec).digest for spec in specs}
        Path("expected.json").write_text(json.dumps(stored, indent=0))
