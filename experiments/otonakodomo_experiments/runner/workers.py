"""The ways to get a plan's chunks played. Each keeps its workers until its block ends."""

import queue
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.extras import require

from .plan import Plan
from .remote import Remote, RemoteDiedError
from .shipping import Shipment, pack, unpacked
from .table import Report, Table

Item = TypeVar("Item")
Started = TypeVar("Started")
Job = Callable[[], Any]  # it must be picklable
Play = Callable[[Iterable[int]], Iterator[Report]]  # gives those chunks' reports, in order

RETRIES = 3  # of a job whose worker died
_AHEAD = 4  # jobs for each worker that are started before their results are needed


def start_workers(table: Table, workers: int, ray: str | None) -> AbstractContextManager[Play]:
    """Workers for the plan of `table`. A single one is that table, in this process."""
    if ray and table.plan.chats:
        warnings.warn(
            "a language model plays on this machine and not on Ray, where its replies could not be "
            "kept and might be paid for twice; its concurrency= says how many calls run at once",
            stacklevel=1,
        )
    elif ray:
        return _on_ray(table.plan, ray, workers)
    return _in_processes(table, workers)


def _ahead(
    start: Callable[[Item], Started], items: Iterable[Item], window: int
) -> Iterator[Started]:
    """Start at most `window` items beyond the one awaited, so that memory stays flat."""
    started: deque[Started] = deque()
    for item in items:
        started.append(start(item))
        if len(started) > window:
            yield started.popleft()
    yield from started


@contextmanager
def process_pool(
    workers: int, set_up: Job | None = None
) -> Iterator[Callable[[Iterable[Job]], Iterator[Any]]]:
    """Gives a function that runs jobs in other processes, and yields their results in order.

    A process that dies is replaced, and its job is run again. When the block ends, as it does at
    Ctrl-C, all are killed at once.

    Args:
        workers: how many processes.
        set_up: is run in each process before its first job.
    """
    pool = [_Worker(set_up) for _ in range(workers)]
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in pool:
        idle.put(worker)
    threads = ThreadPoolExecutor(workers)  # each waits for a process

    def run_one(job: Job) -> Any:
        worker = idle.get()
        try:
            return worker.run(job)
        finally:
            idle.put(worker)

    def run(jobs: Iterable[Job]) -> Iterator[Any]:
        for future in _ahead(lambda job: threads.submit(run_one, job), jobs, _AHEAD * workers):
            yield future.result()

    try:
        yield run
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in pool:
            worker.close()


class _Worker:
    """A process of a pool, or the one that has replaced it."""

    def __init__(self, set_up: Job | None) -> None:
        self._set_up = set_up
        self._remote = Remote()
        self._is_set_up = False
        self._is_closed = False

    def run(self, job: Job, retries: int = RETRIES) -> Any:
        try:
            if self._set_up and not self._is_set_up:
                self._remote.call(self._set_up)
                self._is_set_up = True
            return self._remote.call(job)
        except RemoteDiedError as error:
            if self._is_closed or not retries:
                raise RemoteDiedError(f"a worker was lost {RETRIES + 1} times: {error}") from None
        self._remote = Remote()
        self._is_set_up = False
        if self._is_closed:  # by another thread, just now
            self._remote.close()
        return self.run(job, retries - 1)

    def close(self) -> None:
        self._is_closed = True
        self._remote.close()


_table: Table  # in a worker


def _set_table(plan: Plan) -> None:
    global _table
    _table = Table(plan)


def _play(number: int) -> Report:
    return _table.play(number)


@contextmanager
def _in_processes(table: Table, workers: int) -> Iterator[Play]:
    if workers == 1:
        yield partial(map, table.play)
        return
    table.close()
    with process_pool(workers, partial(_set_table, table.plan)) as run:
        yield lambda numbers: run(partial(_play, number) for number in numbers)


def _play_shipped(shipment: Shipment, number: int) -> Report:
    with unpacked(shipment) as plan, closing(Table(plan)) as table:
        return table.play(number)


@contextmanager
def _on_ray(plan: Plan, address: str, workers: int) -> Iterator[Play]:
    """Each node needs this package. The agents' files and modules are sent to it."""
    ray: Any = require("ray", "ray")
    running: set[object] = set()

    def start(number: int) -> object:
        result = task.remote(shipment, number)
        running.add(result)
        return result

    def play(numbers: Iterable[int]) -> Iterator[Report]:
        cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
        window = workers - 1 if workers > 1 else _AHEAD * cores
        for result in _ahead(start, numbers, window):
            report = ray.get(result)
            running.remove(result)
            yield report

    was_connected = ray.is_initialized()
    if not was_connected:
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    try:
        task = ray.remote(max_retries=RETRIES)(_play_shipped)
        shipment = ray.put(pack(plan))
        yield play
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, ValueError | OSError | ImportError):
            raise cause from None
        what = f"failed ({brief(cause)})" if cause else f"was lost ({type(error).__name__})"
        raise RemoteDiedError(f"a worker of the Ray cluster {what}") from None
    finally:
        for result in running:  # tasks would go on after the command
            with suppress(ray.exceptions.RayError):
                ray.cancel(result, force=True)
        if not was_connected:
            ray.shutdown()
