"""`make`: an agent from a name, a path or `module:attribute`."""

import contextlib
import functools
import inspect
import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from otonakodomo_env import Agent, Game
from otonakodomo_env._util.checks import brief, check_bool, check_name
from otonakodomo_env._util.entry_points import registered_factory, registered_names
from otonakodomo_env._util.extras import require

from .adapters.chat import from_server
from .adapters.onnx import OnnxAgent, OnnxFile
from .adapters.sb3 import from_sb3, load_zip
from .adapters.users import UsersAgent
from .base import BuiltInAgent
from .common.imports import IMPORTED, import_attribute
from .specs import Kind, Spec, working_folder

if TYPE_CHECKING:
    from .expert.agent import ExpertAgent
    from .ppo.agent import PPOAgent
    from .ppo.flat_agent import FlatAgent
    from .td.agent import TDAgent

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def names() -> list[str]:
    """The names that `make` knows: the built-in agents, and those that other packages add.

    Examples:
        >>> "greedy" in names()
        True
    """
    return registered_names()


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
    spec: Literal["random", "greedy", "blocker", "mcts"],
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

    A model is read once, so the agent stays the same if its file is replaced. Every agent's `act`
    gives an id that an environment of either encoding can play.

    Args:
        spec: as above. Parameters may follow a colon: "search:budget=5000".
        seed: decides the agent's own random choices.
        trust_pickle: allow a `.zip`.
        **parameters: the agent's own, as keywords.

    Examples:
        >>> agent = make("search:budget=500", seed=0)
    """
    spec = Spec(spec).with_parameters(parameters)
    if spec.kind is Kind.CODE:
        return _users_agent(spec, seed)
    if spec.kind is Kind.CHAT:
        agent: Agent = from_server(seed, **spec.parameters)
    elif isinstance(spec.model, OnnxFile):
        agent = _call(spec, functools.partial(OnnxAgent, spec.model), seed)
    elif spec.kind is Kind.SB3:
        agent = _call(spec, _zip_loader(spec, trust_pickle), seed)
    else:
        _warn_of_a_run(spec)
        agent = _call(spec, registered_factory(spec.maker), seed)
    vars(agent)["_made"] = Made(spec, seed, _settings_of(agent))
    return agent


class Made(NamedTuple):
    """How `make` made an agent of our own kinds, which then counts as its spec does."""

    spec: Spec
    seed: int | None
    settings: dict[str, object]


def how_made(agent: object) -> Made | None:
    """None if `make` did not make the agent, or if the user has changed it since."""
    if not type(agent).__module__.startswith(f"{__package__}."):
        return None
    made: Made | None = getattr(agent, "__dict__", {}).get("_made")
    if made is None:
        return None
    settings = _settings_of(agent)
    added = settings.keys() - made.settings.keys()
    if any(not name.startswith("_") for name in added):
        return None
    is_same = all(settings.get(name) == value for name, value in made.settings.items())
    return made if is_same else None


def _settings_of(agent: object) -> dict[str, object]:
    """Its public attributes and its plain numbers, as opposed to what it loads while it plays."""
    return {
        name: value
        for name, value in vars(agent).items()
        if not name.startswith("_") or isinstance(value, int | float | str)
    }


def _warn_of_a_run(spec: Spec) -> None:
    if (
        "weights" not in spec.parameters
        and (spec.folder / spec.name / "model.safetensors").exists()
    ):
        warnings.warn(
            f"{spec.name} is the built-in agent; the run in that folder is ./{spec.name}",
            stacklevel=3,
        )


def _zip_loader(spec: Spec, trust_pickle: bool) -> Callable[..., Agent]:
    """Consent is no parameter of the agent, so no spec can give it."""
    if not check_bool("trust_pickle", trust_pickle):
        raise ValueError(
            f"{spec.name} is a pickle, and loading it can run any code. If you trust it, "
            "pass --trust-pickle (in Python, trust_pickle=True)"
        )
    require("sb3_contrib", "train")

    def load(seed: int | None, deterministic: bool = True, transform: Any = None) -> Agent:
        assert isinstance(spec.model, bytes)
        model = load_zip(spec.name, spec.model)
        return from_sb3(model, deterministic, seed=seed, transform=transform)

    return load


class _FunctionAgent:
    """A function from a game to an id. Stored environments name this class."""

    def __init__(self, function: Callable[[Game], int]) -> None:
        self.act = function


def _users_agent(spec: Spec, seed: int | None) -> Agent:
    """It is made in the folder where its spec was read, in which it may import and open files."""
    spec.check_unchanged()
    has_moved = spec.folder != working_folder() and spec.folder.is_dir()
    with contextlib.chdir(spec.folder) if has_moved else contextlib.nullcontext():
        agent = _from_code(spec, seed)
    if not isinstance(agent, Agent):
        raise ValueError(f"{spec.name} gives {brief(agent)}, which has no act(game)")
    act_is_ours = (getattr(agent.act, "__module__", "") or "").startswith(f"{__package__}.")
    return agent if act_is_ours else UsersAgent(agent)


def _from_code(spec: Spec, seed: int | None) -> object:
    """The code is an agent, a class or a function that makes one, or a function that acts."""
    if not (code := IMPORTED.fullmatch(spec.maker)):
        return _call(spec, registered_factory(spec.maker), seed)
    found = import_attribute(code[1], code[2])
    if inspect.isclass(found):
        return _call(spec, found, seed)
    if callable(found) and not isinstance(found, Agent):
        if _needed_by(found) <= {"seed", *spec.parameters}:
            return _call(spec, found, seed)
        found = _FunctionAgent(found)
    if spec.parameters:
        raise ValueError(f"{spec.name} is an agent already, and takes no parameters")
    return found


def _needed_by(function: Callable[..., object]) -> set[str]:
    """Its positional parameters that have no default."""
    return {
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    }


def _call(spec: Spec, factory: Callable[..., Any], seed: int | None) -> Any:
    """What the factory gives for the spec's parameters, and for the seed if it takes one."""
    signature = inspect.signature(factory)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    arguments: dict[str, Any] = {}
    if takes_any or "seed" in signature.parameters:
        arguments["seed"] = seed
    for key, value in spec.parameters.items():
        if not takes_any:
            check_name(f"a parameter of {spec.name}", key, signature.parameters)
        parameter = signature.parameters.get(key)
        if parameter and isinstance(parameter.default, bool) and isinstance(value, str):
            value = _TRUTH.get(value.lower(), value)
        arguments[key] = value
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise ValueError(f"cannot make {spec.name}: {error}") from None
    return factory(**arguments)
