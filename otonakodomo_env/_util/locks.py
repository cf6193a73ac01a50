"""A lock that a forked child never finds taken."""

from __future__ import annotations

import os
import threading
import weakref

_locks: weakref.WeakSet[threading.RLock] = weakref.WeakSet()
_registry = threading.RLock()
_held: list[threading.RLock] = []


def fork_safe_lock() -> threading.RLock:
    """A fork waits for it, so the child also finds whatever it guards whole."""
    with _registry:
        _locks.add(lock := threading.RLock())
    return lock


def _take_all() -> None:
    _registry.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
