"""`Scores`: the summary of a signal."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from statistics import fmean
from types import MappingProxyType


@dataclass(frozen=True, eq=False)
class Scores(Mapping[str, float]):
    """A read-only mapping from each measure to its summary, which is NaN where undefined."""

    _values: dict[str, float]
    delay: float
    """The latest delay, in seconds."""
    locked: bool
    """The delay was given or has been found."""
    level_db: float
    """Processed energy over clean energy, after a gain that was given and before one that was found."""
    seconds: float
    """How much was scored."""
    speech: float
    """The share of the readings that were `active`."""
    bad_samples: int
    skipped: float = 0.0
    """The seconds of clean that processed dropped. The speech among them is scored as muted."""
    inserted: float = 0.0
    """The seconds that processed put in."""
    judged: float = 1.0
    """The share of clean's speech that the summary covers, or NaN if there was none."""
    gain_db: float = 0.0
    """The gain that was given or found."""
    floor_db: float = field(default=-math.inf, repr=False)
    """How far clean's noise floor is under its speech."""
    _channels: dict[int, "Scores"] = field(default_factory=dict, repr=False)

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

    @property
    def channels(self) -> Mapping[int, "Scores"]:
        """Where several channels were scored, each one's scores by its number from 0."""
        return MappingProxyType(self._channels)

    def as_dict(self) -> dict[str, float]:
        """Return the measures and the attributes in one flat dictionary."""
        return self._values | {name: getattr(self, name) for name in COLUMNS}


COLUMNS = tuple(column.name for column in fields(Scores)[1:] if column.repr)
"""The attributes that stand beside the measures in JSON and CSV."""


def mean_of_channels(channels: Mapping[int, Scores]) -> Scores:
    """Return the mean of each measure, with the worst of the facts that warn. One channel is its own mean."""
    first, *others = everyone = list(channels.values())
    if not others:
        return first
    aligned = [scores for scores in everyone if scores.locked] or everyone
    power = fmean(10 ** (scores.level_db / 10) for scores in everyone)
    return replace(
        first,
        _values={name: fmean(scores[name] for scores in everyone) for name in first},
        delay=fmean(scores.delay for scores in aligned),
        locked=all(scores.locked for scores in everyone),
        level_db=10 * math.log10(power) if power else -math.inf,
        seconds=fmean(scores.seconds for scores in everyone),
        speech=fmean(scores.speech for scores in everyone),
        bad_samples=sum(scores.bad_samples for scores in everyone),
        skipped=max(scores.skipped for scores in everyone),
        inserted=max(scores.inserted for scores in everyone),
        judged=min((scores.judged for scores in everyone if not math.isnan(scores.judged)), default=math.nan),
        gain_db=fmean(scores.gain_db for scores in aligned),
        floor_db=max(scores.floor_db for scores in everyone),
        _channels=dict(channels),
    )
