"""Tells whether two agents are the same, so that games which are stored may be used again.

A wrong "different" costs some games, and a wrong "same" gives one agent another's rating. So
nothing is left out of a digest on the guess that it does not matter.

- `specs` digests what a spec says and the files that it names.
- `trial` makes a user's agent in a fresh process, and `reads` sees what that opens.
- `state` digests an object by its pickle, with the user's own code and all that this refers to.
- `sources` finds the files of the user's modules.
"""

import os
import secrets
from pathlib import Path
from typing import Any, NamedTuple

from otonakodomo_env import Agent, Rules
from otonakodomo_env._util.checks import brief

from ..adapters.users import unwrapped
from ..registry import how_made, make
from ..specs import Kind, Spec
from .specs import SpecDigest, digest_of, new_hasher
from .trial import digest_of_held, held_code, make_on_trial

_UNKNOWN = "0" * 8  # starts the digest of an agent that cannot be read


class Identity(NamedTuple):
    """What `identify` returns.

    Attributes:
        digest: equal only for agents that have the same code, weights and parameters.
        built_in: the name of the built-in agent that it is, or "" if it runs anyone else's code.
        parameters: as given; of a built-in agent, those that differ from their defaults, but
            for its weights.
        files: the files that its spec names, by their text there.
        modules: the source files of the user's code that it runs, by their import paths.
        trained: for how many "steps" or "games", if it has weights that `train` made.
        spec_digest: of its spec and what that names, by which the folders of releases 0.2 and 0.3
            know it; "" if it is not what a spec gives.

    Examples:
        >>> identity = identify("search:budget=500")
        >>> identity.built_in, identity.parameters
        ('search', {'budget': 500})
    """

    digest: str
    built_in: str
    parameters: dict[str, Any]
    files: dict[str, Path]
    modules: dict[str, Path]
    trained: dict[str, int]
    spec_digest: str = ""

    @property
    def is_known(self) -> bool:
        """False if the agent could not be read through. Its digest is then like no other."""
        return not self.digest.startswith(_UNKNOWN)


class Examined(NamedTuple):
    """An agent's identity, and what else was learned on the way to it."""

    identity: Identity
    chats: bool  # it is a language model
    opened: dict[Path, str]  # the digest of each file that the user's code read to make it


def identify(agent: str | os.PathLike[str] | Agent, rules: Rules | None = None) -> Identity:
    """What an agent is made of, to tell later whether it is still the same. It plays no move.

    A spec counts by its parameters, and by the bytes of every file that making it reads. To see
    those, the user's own code is made once in another process. An object counts by its pickled
    state, and by its class with all that this refers to. If that cannot be pickled, it is unknown.
    If an agent has a method `fingerprint()`, what that returns stands for its state.

    Args:
        agent: a spec, as `make` takes, or an agent.
        rules: the game's, which decide the shipped weights that it would use.

    Examples:
        >>> identify("search:budget=15000").digest == identify("search").digest
        True
    """
    return examine(agent, Rules.of(rules)).identity


def examine(agent: str | os.PathLike[str] | Agent, rules: Rules) -> Examined:
    """As `identify`, for those who go on to play the agent."""
    if isinstance(agent, str | os.PathLike):
        return _examine_spec(Spec(agent), rules)
    if not isinstance(agent, Agent) or isinstance(agent, type):
        raise ValueError(f"an agent is a name, a path or has act(game), not {brief(agent)}")
    made = how_made(agent)
    if made and "network" not in made.spec.parameters:
        return _examine_spec(made.spec, rules, made.seed)
    hasher = new_hasher(rules)
    digest = hasher.digest_or_none(unwrapped(agent))
    identity = Identity(
        digest=_known_or_not(digest),
        built_in="",
        parameters={},
        files={},
        modules=hasher.source_files,
        trained={},
    )
    return Examined(identity, chats=hasattr(agent, "converse"), opened={})


def _examine_spec(spec: Spec, rules: Rules, seed: int | None = None) -> Examined:
    read = SpecDigest(spec, rules, seed)
    identity = Identity(
        digest=_known_or_not(read.digest),
        built_in=read.built_in,
        parameters=read.parameters,
        files=spec.files,
        modules=read.source_files,
        trained=read.trained,
        spec_digest=read.digest or "",
    )
    if spec.kind is Kind.CODE or (spec.kind is Kind.BUILT_IN and "network" in spec.parameters):
        return _examine_code(spec, rules, identity)
    return Examined(identity, chats=spec.kind is Kind.CHAT, opened={})


def _examine_code(spec: Spec, rules: Rules, by_text: Identity) -> Examined:
    """Add what the text of a spec does not show: the files that its code reads, and its state.

    A script may have imported the code already, and trained a model in it.
    """
    held = held_code(spec)
    hasher = new_hasher(rules)
    held_digest = digest_of_held(held, hasher)
    trial = make_on_trial(spec, rules, list(held), list(hasher.imported_late))
    is_as_imported = not held or (held_digest is not None and held_digest == trial.code_digest)

    if not trial.has_worked:  # so there is no telling which files it reads
        state = None
    elif is_as_imported:
        state = trial.fingerprint
    elif trial.fingerprint:
        state = new_hasher(rules).digest_or_none(unwrapped(make(spec, 0)))
    else:
        state = held_digest
    digest = None
    if state is not None and by_text.is_known:
        digest = digest_of([by_text.digest, list(trial.opened.values()), state])
    identity = by_text._replace(
        digest=_known_or_not(digest), spec_digest=by_text.spec_digest if is_as_imported else ""
    )
    return Examined(identity, trial.chats, trial.opened)


def _known_or_not(digest: str | None) -> str:
    return digest or _UNKNOWN + secrets.token_hex(12)
