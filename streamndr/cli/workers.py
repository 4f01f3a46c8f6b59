"""How `batch` and `sweep` run a function over a corpus."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from streamndr.cli.arguments import monitor_options
from streamndr.offline.scoring import score
from streamndr.report.progress import with_progress
from streamndr.study import executors
from streamndr.study.corpus import Outcome, Value, map_pairs
from streamndr.study.pairs import Pair


@contextmanager
def scoring(
    function: Callable[[Path, Path], Value], pairs: Sequence[Pair], args: argparse.Namespace, *, progress: bool = True
) -> Iterator[Iterator[Outcome[Value]]]:
    """Yield the outcomes in order, as they come. A job scheduler's SIGTERM stops the run as Ctrl-C does."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            _executor(args, len(pairs)) as executor,
            closing(map_pairs(function, pairs, executor)) as outcomes,
            closing(with_progress(outcomes, len(pairs))) as counted,
        ):
            yield counted if progress else outcomes
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _executor(args: argparse.Namespace, pairs: int) -> AbstractContextManager[Executor]:
    if args.scheduler:
        return executors.dask_cluster(args.scheduler)
    workers = min(args.jobs or executors.core_count(), pairs)
    # Forked workers share no GIL and start at once. Elsewhere each process would have to load Numba.
    if sys.platform != "linux" or threading.active_count() > 1:
        return executors.thread_pool(workers)
    _load_kernel(args)
    return executors.forked_pool(workers)


def _load_kernel(args: argparse.Namespace) -> None:
    """Score a scrap of noise, so that the code for these options is compiled once and not in every worker."""
    noise = np.random.default_rng(0).standard_normal(8000)
    with suppress(ValueError):
        score(noise, noise, 8000, **monitor_options(args))
