"""Where a corpus is scored: on this machine's cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any, NoReturn

from streamndr.audio.command import STARTING, stop_commands

_CONNECT_SECONDS = 10
_GRACE_SECONDS = 1
_MOST_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more workers there.


class WorkersLostError(OSError):
    """The run cannot go on, though the rows so far are good."""


def can_fork() -> bool:
    """Forked workers inherit the loaded kernel and start at once, but a fork is safe only without threads."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Yield processes, which share no GIL."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork" if can_fork() else "spawn")
    workers = min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
    pool = _KillablePool(workers, context, initializer=_follow_parent)
    try:
        yield pool
    except BrokenProcessPool:
        raise WorkersLostError(
            "A worker was killed, by an enhancer's crash or for lack of memory. If memory, try fewer --jobs."
        ) from None
    except BaseException:
        _stop(set(multiprocessing.active_children()) - others)
        raise
    finally:
        pool.shutdown()


def _stop(workers: set[multiprocessing.process.BaseProcess]) -> None:
    """Give the workers a moment to end their commands. One that is stuck in compiled code cannot."""
    for worker in workers:
        worker.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for worker in workers:
        wait([worker.sentinel], max(0, deadline - time.monotonic()))
        worker.kill()


class _KillablePool(ProcessPoolExecutor):
    """Cancels no task, since Python 3.11 prints a traceback if a worker dies while one is cancelled."""

    def map(self, fn: Callable[..., Any], *iterables: Iterable[Any], **_: Any) -> Iterator[Any]:
        futures = deque(self.submit(fn, *arguments) for arguments in zip(*iterables, strict=True))
        return (futures.popleft().result() for _ in range(len(futures)))


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What an enhancer prints must not land among the rows.
    with suppress(OSError):  # Standard error may be closed.
        os.dup2(2, 1)
    sys.stdout = sys.stderr

    def end() -> NoReturn:
        with STARTING:
            stop_commands()
            os._exit(1)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            end()

    # A handler runs on the main thread, which may be halfway through starting a command. So another thread waits.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=end, daemon=True).start())
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    """Yield the workers of a running Dask scheduler."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise ImportError('--scheduler needs Dask. In the streamndr folder, run: pip install ".[dask]"') from None
    # Dask logs a traceback for each failure that it also raises.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise ConnectionError(f"The Dask scheduler at {address} has no workers. Start some first.") from None
        try:
            yield _Cluster(client, address)
        except (CancelledError, KilledWorker, CommClosedError):
            raise WorkersLostError(f"The Dask cluster at {address} stopped working. See its logs.") from None


class _Cluster(Executor):
    """Dask's own executor would wait for ever for a new worker to replace the last."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def map(self, fn: Callable[..., Any], *iterables: Iterable[Any], **_: Any) -> Iterator[Any]:
        # Files change between runs, so Dask must not reuse a task's earlier result.
        futures = deque(self._client.map(fn, *map(list, iterables), pure=False))
        return (self._result(futures.popleft()) for _ in range(len(futures)))

    def _result(self, future: Any) -> Any:
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=1)
            try:
                self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            except TimeoutError:
                raise WorkersLostError(f"The Dask cluster at {self._address} has lost its last worker.") from None
