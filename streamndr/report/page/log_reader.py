"""Reads the log of a run in pieces, so that a night of it needs no more memory than a few minutes."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.report.page.clock import Clock
from streamndr.report.page.log_lines import LogLines, Record
from streamndr.report.timeline import BinnedTimeline, TimelineBuilder
from streamndr.saving import FilePath

MOST_EVENTS = 500
"""Of each kind. Further ones are only counted."""

_MOST_COLUMNS = 1 << 14


@dataclass
class LoggedRun:
    """All that the page needs of a log."""

    path: Path
    timeline: BinnedTimeline = field(init=False)
    clock: Clock = field(default_factory=Clock)
    run: Record = field(default_factory=dict)
    """What its first and last lines say of the run. Those of version 0.1 say nothing."""
    events: list[Record] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    sampled_every: float | None = None
    """The seconds between its lines, if it says nothing of what happened in them."""
    is_cut_short: bool = False


def read_log(path: FilePath) -> LoggedRun:
    log, builder, latest = LoggedRun(Path(path)), None, -np.inf
    with log.path.open("rb") as file:
        lines = LogLines(file, str(path))
        for table, records in lines:
            _take_news(log, records)
            readings = {name: table[name].to_numpy() for name in table.columns if name != "time_of_day"}
            time = readings["time"]
            if len(falls := time[np.diff(time, prepend=latest) < 0]):
                raise ValueError(f"The time in {path} goes back to {falls[0]:g} s. Give one run's log, in its order.")
            latest = time[-1]
            if builder is None:
                step = _step(log.run, table)
                builder = TimelineBuilder(_MOST_COLUMNS, step=step)
                if step > 1.5 * HOP_SECONDS and not any(name.endswith("_worst") for name in readings):
                    log.sampled_every = step
            builder.add(readings)
            _set_clock(log.clock, table)
    if builder is None:
        raise ValueError(f"{path} holds no readings.")
    log.timeline, log.is_cut_short = builder.finish(), lines.is_cut_short
    if log.sampled_every or "ended" in log.run:  # The last period may be short.
        log.timeline.edges[-1] = max(log.run.get("ended", 0), latest + HOP_SECONDS)
    log.events.sort(key=lambda event: event["time"])
    return log


def _take_news(log: LoggedRun, records: list[Record]) -> None:
    for record in records:
        log.run |= record.get("run") or {}
        for event in record.get("events") or ():
            log.counts[event["kind"]] += 1
            if log.counts[event["kind"]] <= MOST_EVENTS:
                log.events.append(event)


def _step(run: Record, table: polars.DataFrame) -> float:
    """Return the seconds between lines. A log that does not state them shows them by its times."""
    steps = np.diff(np.unique(table["time"].to_numpy()))
    return max(float(run.get("every", np.median(steps) if len(steps) else 0)), HOP_SECONDS)


def _set_clock(clock: Clock, table: polars.DataFrame) -> None:
    if "time_of_day" in table:
        dated = table.select("time", "time_of_day").drop_nulls()
        for row in dated.filter(polars.col("time").floor().is_first_distinct()).iter_rows():
            clock.see(*row)
