"""How `batch` and `sweep` run a function over a corpus."""

import argparse
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

import numpy as np

from streamndr.offline.scoring import score
from streamndr.offline.threads import core_count, thread_pool
from streamndr.report.progress import with_progress
from streamndr.study import executors
from streamndr.study.corpus import Outcome, Value, map_pairs
from streamndr.study.pairs import Pair


@contextmanager
def scoring(
    function: Callable[[Pair], Value],
    pairs: Sequence[Pair],
    args: argparse.Namespace,
    options: Mapping[str, Any],
    *,
    progress: bool = True,
) -> Iterator[Iterator[Outcome[Value]]]:
    """Yield the outcomes in order, as they come, of a `function` that scores with these `options`.

    A job scheduler's SIGTERM stops the run as Ctrl-C does.
    """
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            _executor(args, pairs, options) as executor,
            closing(map_pairs(function, pairs, executor)) as outcomes,
            closing(with_progress(outcomes, len(pairs))) as counted,
        ):
            yield counted if progress else outcomes
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _executor(
    args: argparse.Namespace, pairs: Sequence[Pair], options: Mapping[str, Any]
) -> AbstractContextManager[Executor]:
    if args.scheduler:
        return executors.dask_cluster(args.scheduler)
    workers = min(args.jobs or core_count(), len(pairs))
    # A process that is not forked has to load Numba, which pays only where an enhancer would hold the GIL.
    if not executors.can_fork() and not any(pair.trial and pair.trial.enhancer for pair in pairs):
        return thread_pool(workers)
    _load_kernel(options)
    return executors.process_pool(workers)


def _load_kernel(options: Mapping[str, Any]) -> None:
    """Score a scrap of noise, so that the code for these options is compiled once and not in every worker."""
    noise = np.random.default_rng(0).standard_normal(16_000)
    with suppress(ValueError):
        score(noise, noise, 16_000, **options)
