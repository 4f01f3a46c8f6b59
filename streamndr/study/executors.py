"""Where a corpus is scored: on this machine's cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

_CONNECT_SECONDS = 10


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def thread_pool(workers: int | None = None) -> Iterator[Executor]:
    """Yield threads, which are safe in any program. Work that has not started is dropped on the way out."""
    pool = ThreadPoolExecutor(workers or core_count())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def forked_pool(workers: int) -> Iterator[Executor]:
    """Yield processes that inherit the loaded kernel. Only a program without threads may use it."""
    others = set(multiprocessing.active_children())
    pool = _KillablePool(workers, multiprocessing.get_context("fork"), initializer=_follow_parent)
    try:
        yield pool
    except BrokenProcessPool:
        raise ChildProcessError("A worker was killed, perhaps for lack of memory. Try fewer --jobs.") from None
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown()


class _KillablePool(ProcessPoolExecutor):
    """Cancels no task, since Python 3.11 prints a traceback if a worker dies while one is cancelled."""

    def map(self, fn: Callable[..., Any], *iterables: Iterable[Any], **_: Any) -> Iterator[Any]:
        futures = deque(self.submit(fn, *arguments) for arguments in zip(*iterables, strict=True))
        return (futures.popleft().result() for _ in range(len(futures)))


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    """Yield the workers of a running Dask scheduler."""
    try:
        from distributed import Client, KilledWorker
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
            # Files change between runs, so Dask must not reuse a task's earlier result.
            yield client.get_executor(pure=False)
        except (CancelledError, KilledWorker):
            raise ConnectionError(f"The Dask cluster at {address} stopped working. See its logs.") from None
