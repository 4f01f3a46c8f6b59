"""Any number of readings as a bounded number of columns, for the plot and the page to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.dsp.bands import CENTRES
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.kernel.readings import FLAGS
from streamndr.readings import Readings
from streamndr.report.fields import measure_of, measures_among

Fields = Mapping[str, NDArray[Any]]
_Columns = dict[tuple[str, str], NDArray[Any]]
"""Each key says how two columns combine, and then what they hold."""

NEEDED_FIELDS = ("time", "delay", *FLAGS)
"""What readings must have beside their measures."""
MAP_BANDS = CENTRES[1:]
"""The lowest band lies under any voice, so all that can be removed there is rumble."""

_LEAST_HOLE = 2.5 * HOP_SECONDS  # The first reading of a period may come a hop late.
_SETTLING_SECONDS = 0.5  # Pauses are judged against the speech's power, which one syllable does not show.
_COMBINE: dict[str, np.ufunc] = {"lowest": np.fmin, "highest": np.fmax, "sum": np.add}


def as_fields(readings: Readings) -> Fields:
    return {name: readings[name] for name in readings.dtype.names or ()}


@dataclass(frozen=True)
class BinnedTimeline:
    """Columns that follow each other in time. A value is NaN in a column in which it was not judged."""

    edges: NDArray[np.float64]
    """When each column begins, and then when the last one ends."""
    speech: NDArray[np.float64]
    """Each column's seconds of speech, of speech that was not judged, and of time that has no readings."""
    unjudged: NDArray[np.float64]
    missing: NDArray[np.float64]
    worst: Fields
    means: Mapping[str, float]
    delay: NDArray[np.float64]
    level_db: NDArray[np.float64] | None
    """The lowest in speech."""
    removed: NDArray[np.float64] | None
    """The most that was removed in each of MAP_BANDS, as 1 - Q."""

    @property
    def times(self) -> NDArray[np.float64]:
        return self.edges[:-1]

    @property
    def is_pause(self) -> NDArray[np.bool_]:
        return np.equal(self.speech + self.missing, 0)

    def extreme(self, name: str) -> float:
        """Return the worst value of all, or NaN if there is none."""
        return float(_COMBINE[_worst_of(name)].reduce(self.worst[name])) if name in self.worst else np.nan

    def line(self, values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return points to draw. A value before a gap lasts to its column's end, or alone it would not show."""
        gaps = np.flatnonzero(~np.isnan(values) & np.isnan(np.append(values[1:], np.nan))) + 1
        return np.insert(self.times, gaps, self.edges[gaps]), np.insert(values, gaps, values[gaps - 1])

    def spans(self, marked: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return when each run of marked columns begins and ends."""
        return self.edges[np.flatnonzero(np.diff(marked, prepend=False, append=False))].reshape(-1, 2)


class TimelineBuilder:
    """Takes readings in pieces. Its columns widen as time goes on, and keep the worst, so no loss is hidden."""

    def __init__(self, most_columns: int = 4096, *, step: float = HOP_SECONDS, first_word: float | None = None) -> None:
        """`step` is the time between readings. If the time of the `first_word` is known, the warm-up counts from it."""
        self._most, self._step = most_columns, step
        self._is_warming_up, self._first_word = first_word is not None, first_word or -np.inf
        self._width = HOP_SECONDS
        self._names: list[str] = []
        self._pieces: list[_Columns] = []
        self._begin = self._end = np.nan

    def add(self, readings: Fields) -> None:
        """Take the next readings, or lines of a log, whose `<measure>_worst` and the like speak for their period."""
        time = readings["time"]
        if not len(time):
            return
        if not self._pieces:
            self._begin = self._end = time[0]
            self._names = measures_among(readings)
        rows = self._as_columns(readings)
        ends = np.append(self._end, time + self._step)
        is_after_hole = time - ends[:-1] > _LEAST_HOLE
        self._end = ends[-1]
        self._pieces += [self._holes(rows, ends[:-1][is_after_hole], time[is_after_hole]), self._merged([rows])]
        if (self._end - self._begin) / self._width > self._most:
            self._width *= 2 ** np.ceil(np.log2((self._end - self._begin) / self._width / self._most))
            self._pieces = [self._merged(self._pieces)]

    def finish(self, whole_seconds: float | None = None) -> BinnedTimeline:
        """Return the timeline. If the signal's length is given, what the readings lack of either end is missing."""
        if not self._pieces:
            raise ValueError("There are no readings to draw.")
        pieces, end = self._pieces, self._end
        if whole_seconds is not None:
            starts, stops = np.array([0, end]), np.array([self._begin, whole_seconds])
            is_hole = stops - starts > 0.1  # A reading takes a whole frame, so the ends always lack a little.
            pieces = [*pieces, self._holes(pieces[0], starts[is_hole], stops[is_hole])]
            end = whole_seconds if is_hole[1] else end
        columns = self._merged(pieces)
        weights = {name: columns["sum", f"{name}_seconds"].sum() or np.nan for name in self._names}
        return BinnedTimeline(
            edges=np.append(columns["lowest", "time"], end),
            speech=columns["sum", "speech"],
            unjudged=columns["sum", "unjudged"],
            missing=columns["sum", "missing"],
            worst={name: columns[_worst_of(name), name] for name in self._names},
            means={name: float(columns["sum", name].sum() / weights[name]) for name in self._names},
            delay=columns["highest", "delay"],
            level_db=columns.get(("lowest", "level_db")),
            removed=columns.get(("highest", "removed")),
        )

    def _as_columns(self, readings: Fields) -> _Columns:
        """Return a column for each reading."""
        time, ready, active = readings["time"], readings["ready"], readings["active"]
        if self._is_warming_up:
            is_warming_up = ~np.logical_or.accumulate(ready)
            ready, active = ready | is_warming_up, active & ~(is_warming_up & (time < self._first_word))
            self._is_warming_up = bool(is_warming_up[-1])
        seconds = np.diff(time, append=np.inf).clip(max=self._step)
        speech = seconds * np.nan_to_num(readings.get("speech", active))
        judged = speech * np.nan_to_num(readings.get("judged", ready))
        columns = {
            ("lowest", "time"): time,
            ("sum", "speech"): speech,
            ("sum", "unjudged"): speech - judged,
            ("sum", "missing"): np.zeros(len(time)),
            ("highest", "delay"): np.where(readings["locked"], readings["delay"], np.nan),
        }
        is_settled = ready & (time > self._first_word + _SETTLING_SECONDS)
        for name in self._names:
            counts, weight = (is_settled, seconds) if measure_of(name).in_pauses else (ready & active, judged)
            values = np.where(counts, readings[name], np.nan)
            means = readings.get(f"{name}_mean", values)
            columns[_worst_of(name), name] = readings.get(f"{name}_worst", values)
            columns["sum", f"{name}_seconds"] = np.where(np.isnan(means), 0, weight)
            columns["sum", name] = np.nan_to_num(means) * weight
        if "level_db" in readings:
            columns["lowest", "level_db"] = np.where(active, readings["level_db"], np.nan)
        if "q" in readings:
            removed = 1 - readings["q"][:, -len(MAP_BANDS) :]
            columns["highest", "removed"] = np.where((ready & active)[:, None], removed, np.nan)
        return columns

    def _holes(self, like: _Columns, starts: NDArray[Any], stops: NDArray[Any]) -> _Columns:
        empty = {
            key: np.full((len(starts), *column.shape[1:]), 0.0 if key[0] == "sum" else np.nan)
            for key, column in like.items()
        }
        return empty | {("lowest", "time"): starts, ("sum", "missing"): stops - starts}

    def _merged(self, pieces: Sequence[_Columns]) -> _Columns:
        columns = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
        order = np.argsort(columns["lowest", "time"], kind="stable")
        places = np.floor(columns["lowest", "time"][order] / self._width + 1e-6)
        starts = np.flatnonzero(np.diff(places, prepend=-np.inf))
        return {key: _COMBINE[key[0]].reduceat(column[order], starts) for key, column in columns.items()}


def _worst_of(name: str) -> str:
    return "lowest" if measure_of(name).higher_is_better else "highest"
