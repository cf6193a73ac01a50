"""The ways to get a plan's chunks played. Each keeps its workers until its block ends."""

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.extras import require

from .plan import Plan
from .remote import Remote, RemoteDiedError
from .shipping import Shipment, pack, unpacked
from .table import Report, Table

T = TypeVar("T")
Play = Callable[[Iterable[int]], Iterator[Report]]  # gives those chunks' reports, in order
RETRIES = 3  # of a chunk whose worker died


def start_workers(table: Table, workers: int, ray: str | None) -> AbstractContextManager[Play]:
    """Workers for the plan of `table`. A single one is that table, in this process."""
    return _on_ray(table.plan, ray, workers) if ray else _in_processes(table, workers)


def _ahead(start: Callable[[int], T], numbers: Iterable[int], window: int) -> Iterator[T]:
    """Start at most `window` chunks beyond the one awaited, so that memory stays flat."""
    started: deque[T] = deque()
    for number in numbers:
        started.append(start(number))
        if len(started) > window:
            yield started.popleft()
    yield from started


_table: Table | None = None  # in a worker


def _set_up(plan: Plan) -> None:
    global _table
    _table = Table(plan)


def _play(number: int) -> Report:
    assert _table
    return _table.play(number)


@contextmanager
def _in_processes(table: Table, workers: int) -> Iterator[Play]:
    if workers == 1:
        yield partial(map, table.play)
        return
    table.close()
    remotes = [Remote() for _ in range(workers)]
    idle: queue.SimpleQueue[tuple[int, bool]] = queue.SimpleQueue()
    for index in range(workers):
        idle.put((index, False))
    stopping = False

    def play(number: int, retries: int = RETRIES) -> Report:
        index, ready = idle.get()
        try:
            if not ready:
                remotes[index].call(_set_up, table.plan)
                ready = True
            return remotes[index].call(_play, number)
        except RemoteDiedError as error:
            if stopping or not retries:
                raise RemoteDiedError(f"a worker was lost {RETRIES + 1} times: {error}") from None
            remotes[index], ready = Remote(), False
        finally:
            idle.put((index, ready))
        return play(number, retries - 1)

    def start(number: int) -> Future[Report]:
        return threads.submit(play, number)

    threads = ThreadPoolExecutor(workers)
    try:
        yield lambda numbers: (future.result() for future in _ahead(start, numbers, 4 * workers))
    finally:
        stopping = True
        threads.shutdown(wait=False, cancel_futures=True)
        for remote in remotes:
            remote.close()


def _play_shipped(shipment: Shipment, number: int) -> Report:
    """A node cannot reach the folder, so it logs no answers there."""
    with unpacked(shipment) as plan, closing(Table(replace(plan, answers=None))) as table:
        return table.play(number)


@contextmanager
def _on_ray(plan: Plan, address: str, workers: int) -> Iterator[Play]:
    """Each node needs this package. The agents' files and modules are sent to it."""
    ray: Any = require("ray", "ray")
    connecting, running = not ray.is_initialized(), set()

    def start(number: int) -> Any:
        running.add(result := task.remote(shared, number))
        return result

    def play(numbers: Iterable[int]) -> Iterator[Report]:
        window = 4 * max(1, int(ray.cluster_resources().get("CPU", 1)))
        for result in _ahead(start, numbers, workers - 1 or window):
            report = ray.get(result)
            running.remove(result)
            yield report

    if connecting:
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    try:
        task, shared = ray.remote(max_retries=RETRIES)(_play_shipped), ray.put(pack(plan))
        yield play
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, ValueError | OSError | ImportError):
            raise cause from None
        what = f"failed ({brief(cause)})" if cause else f"was lost ({type(error).__name__})"
        raise RemoteDiedError(f"a worker of the Ray cluster {what}") from None
    finally:
        for result in running:
            with suppress(ray.exceptions.RayError):
                ray.cancel(result, force=True)
        if connecting:
            ray.shutdown()
