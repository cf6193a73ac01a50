"""Writes a policy that is only tensor operations as an ONNX file."""

import contextlib
import io
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from otonakodomo_env import Agent, Rules, States, act_many
from otonakodomo_env._util.checks import check_path, seed_key
from otonakodomo_env._util.extras import require
from otonakodomo_env._util.files import write_atomically
from otonakodomo_env.engine import Array

from ..adapters.onnx import INPUTS, OUTPUTS, RULES_KEY, OnnxPolicy, rules_note
from ..adapters.policy import PolicyAgent
from ..adapters.sb3 import SB3Agent
from ..common.inference import Encoding, ModulePolicy, infer, logits_in
from ..common.torch_state import copied, playing, uncompiled
from ..playing import play_games
from ..ppo.agent import PPOAgent
from ..ppo.flat_agent import FlatAgent
from ..registry import make

if TYPE_CHECKING:
    from .modules import Outputs, Scores

CHECKED_GAMES = 4
TOLERANCE = 1e-3  # of a logit or a value, absolute and relative


def export(
    agent: Agent | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    rules: Rules | None = None,
    trust_pickle: bool = False,
) -> Path:
    """Write a policy as an ONNX file, which `make` plays. It needs the `onnx` and `train` extras.

    The file is written only if it plays as the agent does, in games that it was not traced on.

    Args:
        agent: what `make` takes, or an agent from `make`, `from_policy` or `from_sb3`. Its network
            must be a torch module that is only tensor operations. Its values are written too, if
            it gives one for each player.
        out: the file, whose name ends in `.onnx`.
        rules: those that the file is for; by default a run's own, or else the default rules.
        trust_pickle: allow a Stable-Baselines3 `.zip`.

    Examples:
        >>> export("ppo-flat", "three.onnx", rules=Rules(players=3))  # doctest: +SKIP
    """
    path = check_path("out", out)
    if path.suffix.lower() != ".onnx":
        raise ValueError(f"make knows the file by its name, which must end in .onnx, not {path}")
    require("torch", "train")
    if isinstance(agent, str | os.PathLike):
        agent = make(agent, trust_pickle=trust_pickle)
    if rules is None and isinstance(agent, FlatAgent | PPOAgent):
        rules = agent.policy.rules
    rules = Rules.of(rules)
    states = _positions(rules)
    if isinstance(agent, PolicyAgent):
        agent.act_many(states[:2])  # which gives lazy layers their weights
    module, encoding = _network_of(agent, states[:2])
    seen = states.observe(encoding=encoding)
    observations = seen["observation"]
    masks = seen["action_mask"]
    require("onnxscript", "onnx")
    content = _traced(module, [observations[:2], masks[:2]], rules)

    # The file must give the module's numbers...
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, path.name)
        trial.write_bytes(content)
        written = OnnxPolicy(trial)(observations, masks)
    meant = ModulePolicy(module)(observations, masks)
    logits = np.where(masks, logits_in(written), -np.inf)
    _check_same("logits", logits[masks > 0], meant[0][masks > 0])
    if module.outputs == 2:
        _check_same("values", written[1], meant[1])

    # ...and the ids that the agent plays must be its favourites.
    chosen = act_many(agent, states)
    if encoding == "flat":
        chosen = states.to_flat(chosen)
    _check_same("logits", logits[np.arange(len(states)), chosen], logits.max(1))
    write_atomically(path, content)
    return path


def _network_of(agent: Agent, sample: States) -> tuple["Outputs | Scores", Encoding]:
    """A module on the CPU that returns the logits and, if they are expected rewards, the values."""
    from .modules import Outputs, Scores

    if getattr(agent, "_simulations", 0):
        raise ValueError("a search is no tensor operation: give simulations= to the file's agent")
    if not getattr(agent, "_deterministic", True):
        raise ValueError("a file holds only the logits: give deterministic= to the file's agent")
    if isinstance(agent, SB3Agent):
        return Scores(agent.network(sample.rules)).cpu().eval(), agent.encoding
    if isinstance(agent, FlatAgent):
        module = agent.policy.module(sample.rules)
        has_values = True
    elif isinstance(agent, PPOAgent):
        module = agent.policy.under(sample.rules).module
        has_values = False  # the engine completes them
    elif isinstance(agent, PolicyAgent) and isinstance(agent.policy, ModulePolicy):
        module = uncompiled(agent.policy.module)
        has_values = _has_values(agent, sample)
    else:
        raise ValueError(
            f"{type(agent).__name__} is not a torch network that is only tensor operations. What "
            "can be exported is ppo-flat and its runs, a Stable-Baselines3 model, and a module "
            "in from_policy"
        )
    return Outputs(copied(module), 2 if has_values else 1).cpu().float().eval(), agent.encoding


def _has_values(agent: PolicyAgent, sample: States) -> bool:
    """Whether its policy gives the values that a search needs."""
    seen = sample.observe(encoding=agent.encoding)
    try:
        infer(agent.policy, seen["observation"], seen["action_mask"], sample.rules)
    except ValueError:
        return False
    return True


def _positions(rules: Rules) -> States:
    """Those of a few new games, in which some ids are random, so that rare phases come up."""
    seen: list[States] = []
    seating = np.zeros((CHECKED_GAMES, rules.players), int)
    agents = [make("greedy", epsilon=0.2)]
    play_games(agents, seating, rules, seed_key(None), watch=lambda states, *_: seen.append(states))
    return States.concatenate(seen)


def _traced(module: "Outputs | Scores", example: list[Array], rules: Rules) -> bytes:
    import torch

    rows = torch.export.Dim("n")
    try:
        with playing(1), _quietly():
            program = torch.onnx.export(
                module,
                tuple(map(torch.tensor, example)),
                input_names=INPUTS,
                output_names=OUTPUTS[: module.outputs],
                dynamic_shapes=[{0: rows}, {0: rows}],
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:400]
        if type(error).__name__ == "ConversionError":  # torch does not make the class public
            raise ValueError(
                f"onnxscript cannot translate an operation of the network; a later one may: {cause}"
            ) from error
        raise ValueError(f"the network is not only tensor operations: {cause}") from error
    assert program
    program.model.metadata_props[RULES_KEY] = rules_note(rules)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of the user's machine
    return program.model_proto.SerializeToString()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own workings, which say nothing of the user's network."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def _check_same(name: str, written: Array, meant: Array) -> None:
    if not np.allclose(written, meant, rtol=TOLERANCE, atol=TOLERANCE):
        raise ValueError(
            f"the policy is not only tensor operations: on new positions, the exported {name} "
            "do not give its own play. Whatever passes through NumPy or Python's numbers is "
            "exported as a constant"
        )
