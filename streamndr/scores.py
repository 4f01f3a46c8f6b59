"""`Scores`: the summary of a signal."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields

from streamndr.dsp.frame import FRAME, HOP, RATE
from streamndr.kernel.engine import Engine
from streamndr.measures.results import SLOTS
from streamndr.model import Model


@dataclass(frozen=True, eq=False)
class Scores(Mapping[str, float]):
    """A read-only mapping from each measure to its summary, which is NaN where undefined."""

    _values: dict[str, float]
    delay: float
    """The latest delay, in seconds."""
    locked: bool
    """The delay was given or has been found."""
    level_db: float
    """Processed energy over clean energy, after `gain_db`."""
    seconds: float
    """How much was scored."""
    speech: float
    """The share of the readings that were `active`."""
    bad_samples: int
    skipped: float = field(default=0.0, repr=False)
    """The seconds of clean that had no counterpart, as processed began early or dropped audio."""

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        items = (
            f"{name}={round(value, 4) if type(value) is float else value}" for name, value in self.as_dict().items()
        )
        return f"Scores({', '.join(items)})"

    def as_dict(self) -> dict[str, float]:
        """Return the measures and the attributes but `skipped` in one flat dictionary."""
        return self._values | {name: getattr(self, name) for name in COLUMNS}


COLUMNS = tuple(column.name for column in fields(Scores)[1:] if column.repr)
"""The attributes that stand beside the measures in JSON and CSV."""


def summaries(engine: Engine, names: Iterable[str], *, speech_only: bool = False) -> dict[str, float]:
    """Return the summary so far of each name. Without any clean signal, all are undefined."""
    results = engine.results
    if engine.analyses and not results.scored.clean_energy:
        return dict.fromkeys(names, math.nan)
    summary = results.speech.mean if speech_only else results.summary
    return {name: summary(SLOTS[name]) for name in names}


def describe(engine: Engine, values: dict[str, float], model: Model | None, *, speech_only: bool) -> Scores:
    """Return `values` with a model's prediction from them, and the attributes of what an engine has scored."""
    if model:
        values = values | {"predicted": model.predict(values)}
    results, timeline = engine.results, engine.frame.timeline
    tally = results.speech if speech_only else results.scored
    frames, clean, processed = tally.frames, tally.clean_energy, tally.processed_energy
    return Scores(
        values,
        delay=timeline.delay,
        locked=timeline.locked,
        level_db=math.nan if not clean else 10 * math.log10(processed / clean) if processed else -math.inf,
        seconds=(HOP * frames + (FRAME - HOP if frames and not speech_only else 0)) / RATE,
        speech=results.active_frames / results.scored.frames if results.scored.frames else math.nan,
        bad_samples=timeline.clean.bad_samples + timeline.processed.bad_samples,
        skipped=timeline.passed_over,
    )
