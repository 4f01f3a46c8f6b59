"""Readings as lines of text: JSON lines and CSV for programs, and columns for people."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.readings import Readings
from streamndr.report.encoding import csv_line


class Thinner:
    """Keeps the first reading in each period of `every` seconds, or all if that is under a hop."""

    def __init__(self, every: float) -> None:
        self._every = every
        self._period = -math.inf

    def __call__(self, readings: Readings) -> Readings:
        if self._every < HOP_SECONDS or not len(readings):
            return readings
        # The microsecond keeps a time that is a whole number of periods from rounding into the one before.
        periods = np.floor((readings["time"] + 1e-6) / self._every)
        kept: Readings = readings[np.diff(periods, prepend=self._period) > 0]
        self._period = periods[-1]
        return kept


class Lines:
    """Encodes readings as "json", "csv" or "table", with a header before the first where there is one.

    The text equals that of `report.encoding`, and is made a column at a time, which is several times as fast.
    """

    def __init__(self, form: str, fields: Sequence[str]) -> None:
        self._fields = fields
        self._number = "{:z.3f}".format if form == "table" else repr
        if form == "json":
            self._header, self._undefined = "", "null"
            self._template = "{" + ", ".join(f'"{field}": %s' for field in fields) + "}\n"
        elif form == "csv":
            self._header, self._undefined = csv_line(fields), ""
            self._template = ",".join(["%s"] * len(fields)) + "\n"
        else:
            self._template = "  ".join(f"%{max(len(field), 7)}s" for field in fields) + "\n"
            self._header, self._undefined = self._template % tuple(fields), "-"

    def encode(self, readings: Readings) -> str:
        if not len(readings):
            return ""
        header, self._header = self._header, ""
        columns = [self._words(readings[field]) for field in self._fields]
        return header + "".join(map(self._template.__mod__, zip(*columns, strict=True)))

    def _words(self, column: NDArray[Any]) -> list[str]:
        # Delays and flags seldom change, and formatting numbers is most of the cost.
        if len(column) > 1 and (column == column[0]).all():
            return self._words(column[:1]) * len(column)
        if column.dtype == bool:
            return ["true" if flag else "false" for flag in column.tolist()]
        words = list(map(self._number, column.tolist()))
        for index in np.flatnonzero(~np.isfinite(column)).tolist():
            words[index] = self._undefined
        return words
