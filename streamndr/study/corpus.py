"""Score every pair of a corpus, on any executor."""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar, Unpack

from streamndr.audio.command import stop_commands
from streamndr.model import WINDOW_OPTIONS
from streamndr.offline.scoring import score
from streamndr.offline.threads import thread_pool
from streamndr.options import Options, resolve
from streamndr.saving import FilePath
from streamndr.scores import COLUMNS, Scores
from streamndr.study.pairs import CLASH_PREFIX, Pair, find_pairs
from streamndr.study.tables import column_key
from streamndr.study.trial import Trial
from streamndr.study.tuning import Tuning, is_tuning, trials

Value = TypeVar("Value")

_LARGEST_TASK = 16


class BatchOptions(Options, Tuning, total=False):
    match: str | re.Pattern[str] | None
    by: str | None
    channel: int | None
    trim: bool
    speech_only: bool


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What became of one pair: a value, or else an error."""

    pair: Pair
    value: Value | None
    error: str | None


def batch(
    source: Any, *processed: FilePath, executor: Executor | None = None, **options: Unpack[BatchOptions]
) -> list[dict[str, Any]]:
    """Score a clean folder against processed folders, or the pairs of a manifest, and return a row for each.

    The rows and the options are those of `streamndr batch`. A manifest is a file, a DataFrame, or a list of rows or
    of (clean, processed) paths. A pair that cannot be scored has its reason in `error`. `executor` is any
    `concurrent.futures` executor, and by default a thread on each core.
    """
    scorer, pairs = plan(source, processed, options)
    with nullcontext(executor) if executor else thread_pool() as pool:
        return [scorer.row(outcome) for outcome in map_pairs(scorer.score, pairs, pool)]


def plan(source: Any, processed: Sequence[FilePath], options: BatchOptions) -> tuple["CorpusScorer", list[Pair]]:
    """Check all that can be checked before any pair is scored."""
    rest: Any = dict(options)
    tuning: Any = {name: rest.pop(name, None) for name in Tuning.__annotations__}
    match, by, tunes = rest.pop("match", None), rest.pop("by", None), is_tuning(tuning)
    if tunes and rest.get("gain_db") is None:
        rest["gain_db"] = 0  # The level that went in is known, so any change in it is the system's work.
    scorer = CorpusScorer(**rest)
    pairs = find_pairs(source, processed, by, match, may_lack_processed=tunes)
    return scorer, trials(pairs, tuning, scorer.settings.reference) if tunes else pairs


class CorpusScorer:
    """How every pair is scored, checked once before any is, and the row that each result makes."""

    def __init__(
        self, *, channel: int | None = None, trim: bool = False, speech_only: bool = False, **options: Unpack[Options]
    ) -> None:
        self.settings = resolve(options, streaming=speech_only)
        # Workers get checked values, and need neither the model's file nor a fresh iterator of measures.
        self.arguments: dict[str, Any] = {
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
        self._own_keys = set(
            map(column_key, ("system", "clean", "processed", *self._results, *WINDOW_OPTIONS, "error"))
        )

    def score(self, pair: Pair) -> Scores:
        return score(**self.inputs(pair))

    def inputs(self, pair: Pair) -> dict[str, Any]:
        """Return the arguments of `score` for this pair. In a tuning run, that takes mixing and enhancing it."""
        paths = pair.files()
        if not pair.trial:
            return {**self.arguments, "clean": paths[0], "processed": paths[1], "sample_rate": None}
        clean, noisy, output = pair.trial.run(paths, self.arguments["channel"], trim=self.arguments["trim"])
        reference = noisy if self.settings.reference == "noisy" else clean
        is_aligned = pair.trial.is_untreated and (not pair.processed or reference is noisy)
        return {
            **self.arguments,
            **({"delay": 0} if is_aligned else {}),
            "clean": reference.samples,
            "processed": output.samples,
            "sample_rate": (reference.rate, output.rate),
            "channel": None,
        }

    def row(self, outcome: Outcome[Scores]) -> dict[str, Any]:
        """Flatten an outcome. A manifest's column that has the name of a result becomes `manifest_NAME`."""
        pair = outcome.pair
        results = {} if outcome.value is None else outcome.value.as_dict()
        return {
            "system": pair.system,
            "clean": pair.clean,
            "processed": pair.processed,
            **{
                CLASH_PREFIX + title if column_key(title) in self._own_keys else title: cell
                for title, cell in pair.carried.items()
            },
            **{name: results.get(name) for name in self._results},
            **self._windows,
            "error": outcome.error,
        }


def map_pairs(
    function: Callable[[Pair], Value], pairs: Sequence[Pair], executor: Executor
) -> Generator[Outcome[Value], None, None]:
    """Call `function` on each pair, and yield the outcomes in the pairs' order."""
    systems = list({pair.system: pair.trial for pair in pairs if pair.trial}.values())
    # A worker does the checking, since an enhancer's module may start threads that would not survive a fork.
    for refusal in filter(None, executor.map(Trial.refusal, systems)):
        raise ValueError(refusal)
    # A pair takes less time to score than to send to a worker, so tasks hold several. A command takes far longer.
    size = 1 if any(trial.command for trial in systems) else max(1, min(_LARGEST_TASK, len(pairs) // 64))
    tasks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    try:
        for task, results in zip(tasks, executor.map(partial(_run_task, function), tasks), strict=True):
            for pair, (value, error) in zip(task, results, strict=True):
                yield Outcome(pair, value, error)
    except KeyboardInterrupt:
        stop_commands()
        raise


def _run_task(function: Callable[[Pair], Value], pairs: Iterable[Pair]) -> list[tuple[Value | None, str | None]]:
    return [_attempt(function, pair) for pair in pairs]


def _attempt(function: Callable[[Pair], Value], pair: Pair) -> tuple[Value | None, str | None]:
    if pair.error:
        return None, pair.error
    try:
        return function(pair), None
    except OSError as error:
        return None, f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except ValueError as error:
        return None, str(error).replace("\n", " ")
