"""`otonakodomo bench`. docs/methods.md has the method and the figures."""

import platform
import re
import tomllib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from otonakodomo_env._util.checks import check_choice
from otonakodomo_env._util.extras import versions

from ..pages.text import aligned
from . import parts

PARTS = {
    "env": parts.single,
    "batch": parts.batch,
    "states": parts.states,
    "engine": parts.engine,
    "start": parts.start,
    "jax": parts.jax,
    "search": parts.search,
    "tournament": parts.tournament,
    "training": parts.training,
    "cuda": parts.cuda,
}
SLACK = 1.3  # a ratio has slipped if it is this many times worse than the recorded one
NOTE = (
    "Random legal play, with a full observation and mask at every step; a batch has 1,024 games.\n"
    "A search has 1,024 positions, 32 simulations each, and a network that costs nothing.\n"
    "The peers play other games, and a step here is only part of an action.\n"
    "Peers that are not installed are left out: the 'bench' extra has all but EnvPool."
)


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.is_file() else None
    return named[1] if named else platform.processor()


def bench(names: Sequence[str], seconds: float) -> dict[str, Any]:
    chosen = [PARTS[check_choice("a part", name, PARTS)] for name in names or list(PARTS)[:5]]
    figures = {name: value for part in chosen for name, value in part(seconds).items()}
    return {
        "hardware": f"{_processor()}, {parts.CORES} cores, {platform.system()}",
        "versions": versions(
            "pettingzoo", "open_spiel", "pgx", "envpool", "mctx", "jax", "torch", "numba-cuda"
        ),
        "figures": figures,
        "recorded": compare(figures),
    }


def compare(figures: dict[str, float]) -> dict[str, dict[str, Any]]:
    """For each of these that is among the recorded ratios: that one, and whether it has slipped."""
    text = resources.files("otonakodomo_experiments").joinpath("measured.toml").read_text("utf-8")
    found = {}
    for name, recorded, better in tomllib.loads(text)["ratios"]["rows"][1:]:
        if name in figures:
            change = figures[name] / float(recorded)
            worse = change if better == "lower" else 1 / change
            found[name] = {"ratio": float(recorded), "better": better, "slipped": worse > SLACK}
    return found


def to_text(report: dict[str, Any]) -> str:
    def beside(name: str) -> str:
        then = report["recorded"].get(name)
        return (
            f"{'SLIPPED from' if then['slipped'] else 'recorded:'} {then['ratio']:g}"
            if then
            else ""
        )

    figures = report["figures"].items()
    rows = [[name, f"{x:,.0f}" if x >= 100 else f"{x:.2f}", beside(name)] for name, x in figures]
    found = ", ".join(f"{name} {version}" for name, version in report["versions"].items())
    return "\n".join([report["hardware"], found, "", aligned(rows), "", NOTE])
