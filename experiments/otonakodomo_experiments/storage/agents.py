"""Whether the agents that a folder has stored are the ones at hand."""

from collections.abc import Sequence

from otonakodomo_env import Rules
from otonakodomo_env._util.folder import Check

from ..migrations import specs
from ..runner.entrants import Entrant


def digests_of(entrant: Entrant) -> list[str]:
    """Those by which a folder may know an agent: today's, and then that of releases 0.2 and 0.3."""
    identity = entrant.identity
    return [digest for digest in (identity.digest, identity.spec_digest) if digest]


def same_agents(entrants: Sequence[Entrant], rules: Rules) -> Check:
    """The test of a manifest's agents, which it gives as pairs of a name and a digest."""

    def difference(stored: Sequence[tuple[str, str]]) -> str | None:
        if len(stored) != len(entrants):
            names = [name for name, _ in stored]
            return f"agents = {names} and not {[entrant.name for entrant in entrants]}"
        for (name, digest), entrant in zip(stored, entrants, strict=True):
            if found := _difference(name, digest, entrant, rules):
                return found
        return None

    return difference


def same_helper(entrant: Entrant | None, otherwise: str) -> Check:
    """The test of an agent, such as a judge, that a manifest gives by its digest or as None."""
    accepted = digests_of(entrant) if entrant else [None]
    return lambda stored: None if stored in accepted else otherwise


def _difference(name: str, stored: str, entrant: Entrant, rules: Rules) -> str | None:
    """How the agent that a folder calls `name`, and knows as `stored`, differs from this one."""
    if not entrant.identity.is_known:
        return f"an agent that may differ: {name} cannot be told from others without fingerprint()"
    if stored in digests_of(entrant):
        return None
    if not isinstance(entrant.spec, str):
        return (
            f"agents that may differ: its {name} had other code, weights or state, or was an "
            "object stored before release 0.4, which cannot be recognised"
        )
    if specs.is_stored_as(stored, entrant.spec, entrant.identity, rules):
        return None
    if specs.is_shipped_ppo(stored):
        return f"agents that differ: its {name} is that of release 0.1, which is no longer shipped"
    return f"agents that differ: its {name} had other code, weights or parameters"
