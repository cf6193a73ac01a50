"""`otonakodomo bench`. docs/benchmarks.md has the method and the figures."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from otonakodomo_env._util.checks import check_choice
from otonakodomo_env._util.extras import versions

from ..reports.text import aligned
from . import parts

PARTS = {
    "env": parts.single,
    "batch": parts.batch,
    "states": parts.states,
    "engine": parts.engine,
    "start": parts.start,
    "search": parts.search,
    "tournament": parts.tournament,
    "training": parts.training,
    "cuda": parts.cuda,
}
NOTE = (
    "Random legal play, with a full observation and mask at every step; a batch has 1,024 games.\n"
    "A search has 1,024 positions, 32 simulations each, and a network that costs nothing.\n"
    "The peers play other games, and a step here is only part of an action.\n"
    "Peers that are not installed are left out: the 'bench' extra has them."
)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.is_file() else None
    return named[1] if named else platform.processor()


def bench(names: Sequence[str], seconds: float) -> dict[str, Any]:
    chosen = [PARTS[check_choice("a part", name, PARTS)] for name in names or list(PARTS)[:5]]
    return {
        "hardware": f"{_processor()}, {parts.CORES} cores, {platform.system()}",
        "versions": versions(
            "pettingzoo", "open_spiel", "pgx", "mctx", "jax", "torch", "numba-cuda"
        ),
        "figures": {name: value for part in chosen for name, value in part(seconds).items()},
    }


def to_text(report: dict[str, Any]) -> str:
    rows = [
        [name, f"{x:,.0f}" if x >= 100 else f"{x:.2f}"] for name, x in report["figures"].items()
    ]
    found = ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    return "\n".join([report["hardware"], found, "", aligned(rows), "", NOTE])
