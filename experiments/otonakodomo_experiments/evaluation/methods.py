"""The methods that `evaluate` is given: their seeds, the seeds' checkpoints, and their names."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from otonakodomo_agents import split_spec
from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief, is_sequence

from ..runner.entrants import Entrant, by_name, entrants_from
from .card import AgentCard


class Method(NamedTuple):
    name: str | None  # None until it is named after its seeds
    seeds: tuple[Entrant, ...]


def methods_from(agents: Any, against: Any, rules: Rules) -> list[Method]:
    """A mapping with a list among its values names methods. Any other names one method's seeds."""
    given: list[tuple[str | None, Any]]
    if isinstance(agents, Mapping) and any(map(_is_several, agents.values())):
        if against is not None:
            raise ValueError("against cannot go with named methods; give it a name among them")
        given = [(_checked_name(name), seeds) for name, seeds in agents.items()]
    elif against is None:
        given = [(None, agents)]
    else:
        given = [(None, agents), (None, against)]

    methods: list[Method] = []
    for name, seeds in given:
        if name and _is_several(seeds) and not len(seeds):
            raise ValueError(f"the method {brief(name)} has no seeds")
        taken = {seed.name for method in methods for seed in method.seeds}
        specs = by_name(seeds if _is_several(seeds) else [seeds], least=1)
        told_apart = {
            f"{seed} ({name or 'against'})" if seed in taken else seed: spec
            for seed, spec in specs.items()
        }
        methods.append(Method(name, entrants_from(told_apart, rules)))
    return methods


def _is_several(given: object) -> bool:
    return isinstance(given, Mapping) or is_sequence(given)


def _checked_name(name: object) -> str:
    """A number will do, as for the values of a setting in an ablation."""
    if not isinstance(name, str | int | float) or not str(name).strip():
        raise ValueError(f"a method's name must be text, not {brief(name)}")
    return str(name)


def checkpoints_of(agent: Entrant, rules: Rules) -> tuple[Entrant, ...]:
    """The agent with each checkpoint of its run in the place of the model; or none."""
    if not isinstance(agent.spec, str):
        return ()
    for typed, model in agent.identity.files.items():
        paths = sorted(model.parent.glob(f"checkpoints/{'[0-9]' * 6}.safetensors"))
        if not paths:
            continue
        if int(paths[0].stem) > 1:
            warnings.warn(
                f"{model.parent} has kept only its last {len(paths)} checkpoints; "
                "for a whole curve, train with --checkpoints as large as --intervals",
                stacklevel=3,
            )
        start = 0 if split_spec(agent.spec)[0] == typed else agent.spec.rindex(typed)
        before = agent.spec[:start]
        after = agent.spec[start + len(typed) :]
        specs = [f"{before}{path}{after}" for path in paths]
        return entrants_from({spec: spec for spec in specs}, rules)
    return ()


def twin_among(cards: Sequence[AgentCard], card: AgentCard) -> AgentCard | None:
    """One that is the same seed under another name: its games went just as these did.

    Two that only ever lose, or only ever win, may well be two. Their digests must then agree too.
    """
    has_mixed_results = any(0 < rung.wins < rung.games for rung in card.rungs)
    for other in cards:
        if other.rungs == card.rungs and (has_mixed_results or other.digest == card.digest):
            return other
    return None


def name_after_seeds(seeds: Sequence[str], others: Sequence[str]) -> str:
    """Such as runs/seed*, for runs/seed1 and runs/seed2, unless that also fits one of `others`."""
    start = _shared_start(seeds)
    end = _shared_start([seed[len(start) :][::-1] for seed in seeds])[::-1]
    fits_others = any(
        other.startswith(start) and other.removesuffix(" (against)").endswith(end)
        for other in others
    )
    if len(seeds) == 1 or len(start + end) <= 2 or fits_others:
        return ", ".join(seeds)
    return f"{start}*{end}"


def _shared_start(texts: Sequence[str]) -> str:
    alike = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)
