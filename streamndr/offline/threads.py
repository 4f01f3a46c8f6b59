"""A thread on each core. The kernel runs without the GIL, so they score side by side."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager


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
