"""Score every pair of a corpus, on any executor."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar, Unpack

from streamndr.model import WINDOW_OPTIONS
from streamndr.offline.scoring import score
from streamndr.options import Options, resolve
from streamndr.saving import FilePath
from streamndr.scores import COLUMNS, Scores
from streamndr.study.executors import thread_pool
from streamndr.study.pairs import Pair, find_pairs
from streamndr.study.tables import column_key

Value = TypeVar("Value")

_LARGEST_TASK = 16


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What became of one pair: a value, or else an error."""

    pair: Pair
    value: Value | None
    error: str | None


def batch(
    source: FilePath,
    *processed: FilePath,
    executor: Executor | None = None,
    channel: int | None = None,
    trim: bool = False,
    speech_only: bool = False,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """Score a clean folder against processed folders, or the pairs of a manifest, and return a row for each.

    The rows are those of `streamndr batch`. A pair that cannot be scored has its reason in `error`.
    `executor` is any `concurrent.futures` executor, and by default a thread on each core.
    """
    scorer = CorpusScorer(options, channel=channel, trim=trim, speech_only=speech_only)
    pairs = find_pairs(source, processed)
    with nullcontext(executor) if executor else thread_pool() as pool:
        return [scorer.row(outcome) for outcome in map_pairs(scorer.score, pairs, pool)]


class CorpusScorer:
    """How every pair is scored, checked once before any is, and the row that each result makes."""

    def __init__(self, options: Options, *, channel: int | None, trim: bool, speech_only: bool) -> None:
        self.settings = resolve(options, streaming=speech_only)
        # Workers get checked values, and need neither the model's file nor a fresh iterator of measures.
        self._arguments: dict[str, Any] = {
            **options,
            "measures": self.settings.measures,
            "model": self.settings.model,
            "channel": channel,
            "trim": trim,
            "speech_only": speech_only,
        }
        # Windows other than the paper's go in every row, so that a model fitted to the table records them.
        paper = resolve({}, streaming=False)
        self._windows = {
            name: value for name in WINDOW_OPTIONS if (value := getattr(self.settings, name)) != getattr(paper, name)
        }
        self._results = (*self.settings.names, *COLUMNS)
        self._own_keys = set(map(column_key, ("system", *self._results, *WINDOW_OPTIONS, "error")))

    def score(self, clean: Path, processed: Path) -> Scores:
        return score(clean, processed, **self._arguments)

    def row(self, outcome: Outcome[Scores]) -> dict[str, Any]:
        """Flatten an outcome. A manifest's column that has the name of a result becomes `manifest_NAME`."""
        pair = outcome.pair
        results = {} if outcome.value is None else outcome.value.as_dict()
        return {
            "system": pair.system,
            "clean": pair.clean,
            "processed": pair.processed,
            **{
                f"manifest_{title}" if column_key(title) in self._own_keys else title: cell
                for title, cell in pair.carried.items()
            },
            **{name: results.get(name) for name in self._results},
            **self._windows,
            "error": outcome.error,
        }


def map_pairs(
    function: Callable[[Path, Path], Value], pairs: Sequence[Pair], executor: Executor
) -> Generator[Outcome[Value], None, None]:
    """Call `function` on each pair's files, and yield the outcomes in the pairs' order."""
    # A pair takes less time to score than to send to a worker, so tasks hold several.
    size = max(1, min(_LARGEST_TASK, len(pairs) // 64))
    tasks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    for task, results in zip(tasks, executor.map(partial(_run_task, function), tasks), strict=True):
        for pair, (value, error) in zip(task, results, strict=True):
            yield Outcome(pair, value, error)


def _run_task(function: Callable[[Path, Path], Value], pairs: Iterable[Pair]) -> list[tuple[Value | None, str | None]]:
    return [_attempt(function, pair) for pair in pairs]


def _attempt(function: Callable[[Path, Path], Value], pair: Pair) -> tuple[Value | None, str | None]:
    if pair.error:
        return None, pair.error
    try:
        return function(*pair.paths()), None
    except OSError as error:
        return None, f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except ValueError as error:
        return None, str(error).replace("\n", " ")
