"""Makes an agent from a name, a path or `module:attribute`."""

import ast
import functools
import inspect
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from otonakodomo_env import Agent
from otonakodomo_env._util.checks import brief, check_bool, check_choice, check_text
from otonakodomo_env._util.entry_points import registered_factory, registered_names
from otonakodomo_env._util.extras import require

from .adapters.chat import from_server
from .adapters.onnx import OnnxAgent
from .adapters.sb3 import from_sb3, load_zip
from .base import BuiltInAgent
from .common.imports import IMPORTED, import_attribute
from .training.weights import load_weights

if TYPE_CHECKING:
    from .expert.agent import ExpertAgent
    from .ppo.agent import PPOAgent
    from .ppo.flat_agent import FlatAgent
    from .td.agent import TDAgent

_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def names() -> list[str]:
    """The names that `make` knows: the built-in agents, and those that other packages add.

    Examples:
        >>> "greedy" in names()
        True
    """
    return registered_names()


def split_spec(spec: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """A spec's name or path, and its parameters, as `make` reads them.

    Examples:
        >>> split_spec("search:budget=500")
        ('search', {'budget': 500})
    """
    text = check_text("an agent", os.fspath(spec) if isinstance(spec, os.PathLike) else spec, 4096)
    name, rest = _cut(text, "[:,]")
    parameters = {}
    while rest:
        key, _, rest = rest.partition("=")
        if key in parameters:
            raise ValueError(f"{text} gives {key} twice")
        value, rest = _cut(rest, ",")
        try:
            parameters[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            parameters[key] = value
    return name, parameters


def _cut(text: str, marks: str) -> tuple[str, str]:
    """Before the first `key=` that is not within quotes, or within a path that exists."""
    ends = [found.start() for found in re.finditer(rf"{marks}\w+=", text)] + [len(text)]
    whole = [n for n in ends if os.path.exists(text[:n]) or _QUOTED.fullmatch(text[:n])]  # noqa: PTH110
    end = max(whole, default=ends[0])
    return text[:end], text[end + 1 :]


@overload
def make(spec: Literal["td", "search"], seed: int | None = ..., **parameters: Any) -> "TDAgent": ...
@overload
def make(spec: Literal["expert"], seed: int | None = ..., **parameters: Any) -> "ExpertAgent": ...
@overload
def make(spec: Literal["ppo"], seed: int | None = ..., **parameters: Any) -> "PPOAgent": ...
@overload
def make(spec: Literal["ppo-flat"], seed: int | None = ..., **parameters: Any) -> "FlatAgent": ...
@overload
def make(
    spec: Literal["random", "greedy", "blocker", "mcts", "distilled"],
    seed: int | None = ...,
    **parameters: Any,
) -> BuiltInAgent: ...
@overload
def make(
    spec: str | os.PathLike[str],
    seed: int | None = ...,
    *,
    trust_pickle: bool = ...,
    **parameters: Any,
) -> Any: ...
def make(
    spec: str | os.PathLike[str],
    seed: int | None = None,
    *,
    trust_pickle: bool = False,
    **parameters: Any,
) -> Agent:
    """An agent, from its spec. A spec is one of:

    - a name, such as "greedy";
    - a `.safetensors` file, or the folder of a training run;
    - an `.onnx` file, from any framework;
    - "chat:model=NAME,url=URL", a language model at a server with OpenAI's interface;
    - "module:attribute", which is an agent, a class or function that makes one, or a function
      from a game to an id;
    - a Stable-Baselines3 `.zip`, if `trust_pickle` allows it to run the code that it may hold.

    Args:
        spec: as above. Parameters may follow a colon: "search:budget=5000".
        seed: decides the agent's own random choices.
        trust_pickle: allow a `.zip`.
        **parameters: the agent's own, as keywords.

    Examples:
        >>> agent = make("search:budget=500", seed=0)
    """
    name, typed = split_spec(spec)
    parameters = typed | parameters
    if name == "chat" and (parameters.keys() & {"model", "url"} or not Path(name).exists()):
        return _build(name, from_server, seed, parameters)
    if name not in names() and os.path.exists(name):  # noqa: PTH110
        if Path(name).suffix.lower() == ".zip":
            return _build(name, _zip_loader(name, trust_pickle), seed, parameters)
        if Path(name).suffix.lower() == ".onnx":
            return _build(name, functools.partial(OnnxAgent, name), seed, parameters)
        if "weights" in parameters:
            raise ValueError(f"{name} holds the weights already: leave out weights=")
        weights = load_weights(name)
        return _build(
            name, registered_factory(weights.algo), seed, parameters | {"weights": weights}
        )
    if (found := IMPORTED.fullmatch(name)) and not found[1].endswith(".py"):
        return _from_attribute(name, import_attribute(found[1], found[2]), seed, parameters)
    if found := re.search(r"(\w+)\.py(:.+)?$", name):
        raise ValueError(f"give {name} as {found[1]}{found[2] or ':attribute'}, from its folder")
    if re.search(r"[/\\]|\.(zip|safetensors|onnx)$", name):
        raise FileNotFoundError(f"there is no model at {name}")
    check_choice("an agent that is no model's path or module:attribute", name, names())
    if Path(name, "model.safetensors").exists() and "weights" not in parameters:
        warnings.warn(
            f"{name} is the built-in agent; the run in that folder is ./{name}", stacklevel=2
        )
    return _build(name, registered_factory(name), seed, parameters)


def _zip_loader(path: str, trust_pickle: bool) -> Callable[..., Agent]:
    """Consent is no parameter of the agent, so no spec can give it."""
    if not check_bool("trust_pickle", trust_pickle):
        raise ValueError(
            f"{path} is a pickle, and loading it can run any code. If you trust it, "
            "pass --trust-pickle (in Python, trust_pickle=True)"
        )
    require("sb3_contrib", "train")

    def load(seed: int | None, deterministic: bool = True, transform: Any = None) -> Agent:
        return from_sb3(load_zip(path), deterministic, seed=seed, transform=transform)

    return load


class _FunctionAgent:
    def __init__(self, function: Any) -> None:
        self.act = function


def _from_attribute(name: str, found: Any, seed: int | None, parameters: dict[str, Any]) -> Agent:
    if inspect.isclass(found) or (callable(found) and not isinstance(found, Agent)):
        needed = [
            parameter.name
            for parameter in inspect.signature(found).parameters.values()
            if parameter.default is parameter.empty and parameter.kind <= 1  # positional
        ]
        if inspect.isclass(found) or not set(needed) - {"seed", *parameters}:
            return _build(name, found, seed, parameters)
        found = _FunctionAgent(found)
    if parameters:
        raise ValueError(f"{name} is an agent already, and takes no parameters")
    return _checked(name, found)


def _build(name: str, factory: Any, seed: int | None, parameters: dict[str, Any]) -> Agent:
    signature = inspect.signature(factory)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    for key in () if takes_any else parameters:
        check_choice(f"a parameter of {name}", key, signature.parameters)
    for key, parameter in signature.parameters.items():
        if isinstance(parameter.default, bool) and isinstance(parameters.get(key), str):
            parameters[key] = _TRUTH.get(parameters[key].lower(), parameters[key])
    if takes_any or "seed" in signature.parameters:
        parameters = {"seed": seed} | parameters
    try:
        signature.bind(**parameters)
    except TypeError as error:
        raise ValueError(f"cannot make {name}: {error}") from None
    if not getattr(factory, "__module__", "").startswith(f"{__package__}."):
        return _checked(name, factory(**parameters))
    if isinstance(parameters.get("weights"), str | os.PathLike):
        parameters["weights"] = load_weights(parameters["weights"])
    agent = factory(**parameters)
    if isinstance(agent, BuiltInAgent):  # by this `identify` knows it
        vars(agent)["_made_with"] = factory, parameters
    return _checked(name, agent)


def _checked(name: str, agent: Any) -> Agent:
    if not isinstance(agent, Agent):
        raise ValueError(f"{name} gives {brief(agent)}, which has no act(game)")
    return agent
