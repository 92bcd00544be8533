"""Where chunks are measured: on this machine's threads or processes, or on a Dask cluster."""

import itertools
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from numba.core import event

from starbeat.errors import InputError
from starbeat.readers.planning.partitions import Partition
from starbeat.settings import Execution
from starbeat.startup import SINGLE_THREAD_ENVIRONMENT
from starbeat.survey.chunks import Chunk
from starbeat.survey.measure import Monitor
from starbeat.survey.worker_process import initialize_worker, run_task

CONNECT_TIMEOUT_SECONDS = 10
PROBE_SECONDS = 1.0
"""A run stays on threads for at least this long, to estimate how long the rest will take."""
MIN_SECONDS_FOR_PROCESSES = 8.0
"""With less time left, processes would not win back the second or two that each takes to start."""
_MAX_PROBE_THREADS = 4
_POLL_SECONDS = 0.5

type Task = Callable[..., Chunk]
"""Called with a `Part`, and on threads with a `Monitor` as well."""
type Advance = Callable[[int], None]


@dataclass
class Workers:
    """A pool of workers.

    Attributes
    ----------
    count_workers
        Returns their present number, since a cluster grows and shrinks.
    rescale
        Called regularly with the numbers of finished and of unsubmitted parts. It may replace the attributes.
    """

    submit: Callable[[Task, Partition], Future[Chunk]]
    count_workers: Callable[[], int]
    rescale: Callable[[int, int], None] = lambda n_finished, n_unsubmitted: None

    def measure(self, task: Task, parts: Mapping[int, Partition]) -> Iterator[tuple[int, Chunk]]:
        """Yield chunks as they finish. Few parts are queued, so memory does not grow with the survey."""
        unsubmitted, n_finished = iter(parts.items()), 0
        running: dict[Future[Chunk], int] = {}
        while n_finished < len(parts):
            self.rescale(n_finished, len(parts) - n_finished - len(running))
            for number, part in itertools.islice(
                unsubmitted, max(0, 2 * self.count_workers() + 1 - len(running))
            ):
                running[self.submit(task, part)] = number
            for future in wait(running, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED).done:
                n_finished += 1
                yield running.pop(future), future.result()


def start_workers(
    execution: Execution, advance: Advance, *, has_user_stages: bool
) -> AbstractContextManager[Workers]:
    """Start the pool that ``execution`` asks for. ``advance`` is called with counts of finished objects.

    A user's stage may write to variables of the calling process, so it leaves that only on request.
    """
    count = execution.workers or count_available_cores()
    if execution.scheduler:
        return _start_cluster_client(execution.scheduler, advance)
    if execution.processes:
        return _start_processes(count, advance)
    if execution.processes is None and count > 1 and not has_user_stages and not _is_daemon_process():
        return _start_adaptive_pool(count, advance)
    return _start_threads(count, advance)


def count_available_cores() -> int:
    """Return the number of cores that Slurm or a container grants this process."""
    return os.process_cpu_count() or 1


def _is_daemon_process() -> bool:
    """Such a process, as in a `multiprocessing.Pool` or a Dask worker, cannot start others."""
    return multiprocessing.current_process().daemon


class _ThreadMonitor(Monitor):
    def __init__(self, advance: Advance) -> None:
        self._advance, self.is_cancelled = advance, threading.Event()

    def advance(self, n_objects: int) -> None:
        self._advance(n_objects)

    def check_cancelled(self) -> None:
        if self.is_cancelled.is_set():
            raise CancelledError


@contextmanager
def _start_threads(count: int, advance: Advance) -> Iterator[Workers]:
    pool, monitor = ThreadPoolExecutor(count, "starbeat"), _ThreadMonitor(advance)
    try:
        yield Workers(lambda task, part: pool.submit(task, part, monitor), lambda: count)
    finally:
        monitor.is_cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _report_completion(future: Future[Chunk], part: Partition, advance: Advance) -> Future[Chunk]:
    future.add_done_callback(lambda _: advance(part.n_objects))
    return future


@contextmanager
def _start_processes(count: int, advance: Advance) -> Iterator[Workers]:
    """Unlike the standard pool, loky does not rerun ``__main__``, and can send functions defined there."""
    import loky

    child_pipe, parent_pipe = multiprocessing.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        count, initializer=initialize_worker, initargs=(child_pipe,), env=SINGLE_THREAD_ENVIRONMENT
    )
    with pool, parent_pipe:
        try:
            yield Workers(
                lambda task, part: _report_completion(pool.submit(run_task, task, part), part, advance),
                lambda: count,
            )
        except BrokenExecutor as error:
            raise ChildProcessError(
                f"a worker process died; if memory ran out, give fewer --workers than {count}"
            ) from error


class _WarmClock(event.Listener):
    """Measures the time and the parts since a kernel was last compiled or loaded."""

    def __init__(self) -> None:
        self._open_events: list[Any] = []
        self._started, self._n_finished_before = time.monotonic(), 0
        self._is_stale = False

    def on_start(self, compiler_event: Any) -> None:
        self._open_events.append(None)

    def on_end(self, compiler_event: Any) -> None:
        del self._open_events[-1:]
        self._is_stale = True

    def estimate_remaining_seconds(self, n_finished: int, n_remaining: int) -> float:
        """Return 0 until the run has been warm for `PROBE_SECONDS`."""
        if self._open_events or self._is_stale:
            self._started, self._n_finished_before, self._is_stale = time.monotonic(), n_finished, False
        elapsed = time.monotonic() - self._started
        seconds_per_part = elapsed / max(n_finished - self._n_finished_before, 1)
        return seconds_per_part * n_remaining if elapsed >= PROBE_SECONDS else 0.0


@contextmanager
def _start_adaptive_pool(count: int, advance: Advance) -> Iterator[Workers]:
    """Start on threads, which cost nothing to start but share the GIL; move a long run to processes."""
    with ExitStack() as stack:
        workers = stack.enter_context(_start_threads(min(count, _MAX_PROBE_THREADS), advance))
        clock = stack.enter_context(event.install_listener("numba:compiler_lock", _WarmClock()))

        def rescale(n_finished: int, n_unsubmitted: int) -> None:
            if clock.estimate_remaining_seconds(n_finished, n_unsubmitted) > MIN_SECONDS_FOR_PROCESSES:
                vars(workers).update(
                    vars(stack.enter_context(_start_processes(min(count, n_unsubmitted), advance)))
                )

        workers.rescale = rescale
        yield workers


@contextmanager
def _start_cluster_client(address: str, advance: Advance) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from None
    executor = client.get_executor(pure=False)
    try:
        yield Workers(
            lambda task, part: _report_completion(executor.submit(task, part), part, advance),
            lambda: sum(client.nthreads().values()),
        )
    except distributed.KilledWorker:
        raise ConnectionError("workers died repeatedly on one chunk; give them more memory") from None
    except (CancelledError, distributed.comm.core.CommClosedError) as error:
        raise ConnectionError(f"lost the Dask scheduler at {address}") from error
    finally:
        client.close(timeout=1)
