"""How a rate is taken."""

import random
import statistics
import time
from collections.abc import Callable
from typing import Any

#: Does a little work, and returns how many steps it was.
Work = Callable[[], int]
LAPS = 7


def rates(seconds: float, works: dict[str, Work]) -> dict[str, float]:
    """Steps a second, as the median of several laps.

    The works take turns lap by lap, so that a machine whose speed drifts is fair to them all.
    """
    laps: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + LAPS):
        for name, work in works.items():
            steps = 0
            start = time.perf_counter()
            while not steps or time.perf_counter() - start < seconds / LAPS:
                steps += work()
            laps[name].append(steps / (time.perf_counter() - start))
    return {name: statistics.median(found[1:]) for name, found in laps.items()}  # 0 warms up


def aec_work(env: Any) -> Work:
    """A game of random legal play in a plain `agent_iter` loop."""
    rng = random.Random(0)
    env.reset(seed=0)

    def work() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = seen["action_mask"].nonzero()[0]
                env.step(legal[int(rng.random() * len(legal))])
                steps += 1
        return steps

    return work
