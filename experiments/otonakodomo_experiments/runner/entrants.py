"""The agents that a command was given: each is named, and read, once."""

import copy
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from otonakodomo_agents import Identity, Spec, make
from otonakodomo_agents.internal import (
    check_unchanged,
    examine,
    file_digest,
    held_code,
    loaded_files,
    unwrapped,
)
from otonakodomo_env import Agent, Rules
from otonakodomo_env._util.checks import brief, is_sequence
from otonakodomo_env._util.mixtures import agent_names

from .parcels import Parcel, UnsendableModuleError, module_called, pack

MAX_AGENTS = 100

#: What a user gives for an agent: what `otonakodomo_agents.make` takes, or the agent itself.
Given = str | os.PathLike[str] | Agent
Agents = Sequence[Given] | Mapping[str, Given]


class Entrant(NamedTuple):
    """An agent as it was entered. Any number of copies can be made from it, in any process."""

    name: str
    spec: Any  # a `Spec`, or an agent; in another process, an agent is only in the parcel
    identity: Identity
    chats: bool  # it is a language model
    pinned: dict[Path, str]  # digests of the files that its own code reads each time it is made
    parcel: Parcel | None = None  # for other processes: the agent, or the code that its spec names
    is_sent: bool = False  # this is such a process
    stays_here: bool = False  # it could not be packed

    def __reduce__(self) -> tuple[Any, ...]:
        sent = self._replace(is_sent=True)
        if self.parcel and not isinstance(self.spec, Spec):
            sent = sent._replace(spec=None)
        return Entrant, tuple(sent)

    @property
    def is_trusted(self) -> bool:
        """Whether it neither hangs nor remembers dice, and so needs no guard and no copies."""
        return bool(self.identity.built_in) or self.chats

    def packed(self, must_go: bool) -> Self:
        """Ready for other processes. Unless it `must_go`, it may turn out to stay in this one."""
        is_spec = isinstance(self.spec, Spec)
        held = held_code(self.spec) if is_spec else {}
        if is_spec and not held:
            return self
        try:
            content = held if is_spec else self.spec
            return self._replace(parcel=pack(content, [module for module, _ in held]))
        except Exception as error:
            cause = f"cannot be sent to another process ({error})"
            if not is_spec and (must_go or not isinstance(error, UnsendableModuleError)):
                raise ValueError(
                    f"{self.name} {cause}; give it as module:attribute, "
                    "or use workers=1 and time_limit=None"
                ) from None
        if must_go:
            outcome = "each worker imports it afresh, without any change that you have made to it"
        else:
            outcome = "the agent plays in this one, with no time limit"
        warnings.warn(f"the module of {self.name} {cause}, so {outcome}", stacklevel=1)
        return self._replace(stays_here=not must_go)

    def new_agent(self, seed: int, trust_pickle: bool) -> Agent:
        """A copy that has played no game of this command. Only a spec takes the seed."""
        self._check_files()
        unpacked = self.parcel.open() if self.parcel and self.is_sent else None
        if isinstance(self.spec, Spec):
            for (module, variable), code in (unpacked or {}).items():
                setattr(module_called(module), variable, code)
            agent = unwrapped(make(self.spec, seed, trust_pickle=trust_pickle))
            # A user's code may give the same object each time.
            return _copy_of(agent) if self.spec.code else agent
        return _copy_of(self.spec) if unpacked is None else unpacked

    def _check_files(self) -> None:
        loaded = loaded_files() if self.pinned else set()  # a module is read once in a process
        for path, digest in self.pinned.items():
            if path not in loaded:
                check_unchanged(path, digest, self.name)


def _copy_of(agent: Agent) -> Agent:
    """Or the agent itself, if it cannot be copied."""
    if hasattr(agent, "converse"):  # a language model's copy shares the function that it calls
        return copy.copy(agent)
    with suppress(Exception):
        return copy.deepcopy(agent)
    return agent


def by_name(agents: Agents, least: int = 2) -> dict[str, Any]:
    """Names are the specs themselves, or a mapping's keys. Repeats get "#2" and so on."""
    is_collection = isinstance(agents, Mapping) or is_sequence(agents)
    if not is_collection or not least <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"expected a list of {least} to {MAX_AGENTS} agents, not {brief(agents)}")
    if isinstance(agents, Mapping):
        specs = [_checked(agent) for agent in agents.values()]
        names = agent_names([str(key) for key in agents])
    else:
        specs = [_checked(agent) for agent in agents]
        names = agent_names(specs)
    return dict(zip(map(str, names), specs, strict=True))


def _checked(agent: Any) -> str | Agent:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    if not isinstance(agent, Agent) or isinstance(agent, type):
        raise ValueError(f"an agent is a name, a path or has act(game), not {brief(agent)}")
    return unwrapped(agent)


def entrants_from(specs: Mapping[str, Given], rules: Rules) -> tuple[Entrant, ...]:
    """Read each agent of `by_name`."""
    entrants = []
    for name, given in specs.items():
        spec = Spec(given) if isinstance(given, str | os.PathLike) else given
        identity, chats, opened = examine(spec, rules)
        pinned = dict(opened)
        if isinstance(spec, Spec):
            pinned |= {path: file_digest(path) for path in identity.modules.values()}
        entrants.append(Entrant(name, spec, identity, chats, pinned))
    return tuple(entrants)
