"""Decides by the clock whether a batch's next step is worth sharing among threads."""

import math

PROBE_EVERY = 256  # steps: one of them runs alone, so that its time is known
ALLOWANCE = 0.001  # seconds that helpers may lose before they are sent to rest
MOST_CREDIT = 0.02  # seconds: enough to outlast a hiccup, and soon spent when a core is taken
REST = 40  # times as long as they lost, so they cost at most a fortieth in all
LONGEST_REST = 2.0  # seconds


class Pacer:
    """Helper threads halve a step on an idle machine, and hold it up where the cores are busy.

    So the time that they save or lose is added up, and they rest for a while when it is a loss.
    """

    def __init__(self) -> None:
        self._alone = math.inf  # seconds a row, on one thread
        self._credit = ALLOWANCE
        self._rest_until = 0.0
        self._steps = 0

    def threads(self, most: int, now: float) -> int:
        """How many threads the next step should have."""
        is_probe = self._steps % PROBE_EVERY == 0 or self._steps == 1  # the first may compile
        self._steps += 1
        return 1 if is_probe or now < self._rest_until else most

    def note(self, threads: int, rows: int, began: float, now: float) -> None:
        """Take in how long that step took."""
        if threads == 1:  # one that was interrupted says little
            self._alone = min((now - began) / rows, 1.25 * self._alone)
            return
        self._credit = min(self._credit + self._alone * rows - (now - began), MOST_CREDIT)
        if self._credit < 0:
            lost = ALLOWANCE - self._credit
            self._rest_until = now + min(REST * lost, LONGEST_REST)
            self._credit = ALLOWANCE
