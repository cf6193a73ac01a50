"""The pacer on a clock of the test's own."""

from otonakodomo_env.engine.pacer import Pacer

ALONE = 0.001  # seconds a step


def seconds_of(steps, shared, pacer=None, now=0.0):
    """The time after some steps. `shared(step)` is how long one takes with helpers."""
    pacer = pacer or Pacer()
    for step in range(steps):
        threads = pacer.threads(2, now)
        began, now = now, now + (ALONE if threads == 1 else shared(step))
        pacer.note(threads, 1024, began, now)
    return now


def test_helpers_that_help_are_kept_through_a_hiccup():
    taken = seconds_of(5000, lambda step: 0.005 if step % 500 == 499 else ALONE / 2)
    assert taken < 0.52 * 5000 * ALONE


def test_helpers_that_hinder_cost_little_and_come_back_when_they_help():
    pacer = Pacer()
    busy = seconds_of(5000, lambda step: 0.004 if step % 3 else ALONE / 2, pacer)
    assert busy < 1.03 * 5000 * ALONE
    assert seconds_of(5000, lambda _: ALONE / 2, pacer, busy) - busy < 0.55 * 5000 * ALONE
