"""A thread on each core. The kernel runs without the GIL, so they score side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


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


def map_on_cores(function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]) -> list[Result]:
    """Return the result of each call. The caller works too, since waking it for each short task costs a fifth more."""
    results, turns = {}, iter(range(len(calls)))

    def work() -> None:
        try:
            for turn in turns:
                results[turn] = function(*calls[turn])
        finally:  # After an error or Ctrl-C, the others find nothing left to do.
            deque(turns, maxlen=0)

    with thread_pool() as pool:
        helpers = [pool.submit(work) for _ in range(min(core_count(), len(calls)) - 1)]
        work()
        for helper in helpers:
            helper.result()
    return [results[turn] for turn in range(len(calls))]
