"""Readings as lines of text: JSON lines and CSV for programs, and columns for people."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from streamndr.readings import Readings
from streamndr.report.encoding import csv_line, to_json

TIME_OF_DAY = "time_of_day"
"""In a reading it is seconds since 1970, and in a line ISO 8601."""
EVENTS, RUN = "events", "run"
"""Fields that few lines fill. In CSV their cells hold JSON."""


class Lines:
    """Encodes readings as "json", "csv" or "table", with a header before the first where there is one.

    The text equals that of `report.encoding`, but for how exponents are spelled. It is made a column at a time.
    """

    def __init__(self, form: str, fields: Sequence[str]) -> None:
        self._fields, self._is_json = fields, form == "json"
        self._is_table = form == "table"
        if form == "json":
            self._header, self._undefined = "", "null"
            self._template = "{" + ", ".join(f'"{field}": %s' for field in fields) + "}\n"
        elif form == "csv":
            self._header, self._undefined = csv_line(fields), ""
            self._template = ",".join(["%s"] * len(fields)) + "\n"
        else:
            self._template = "  ".join(f"%{max(len(field), 7)}s" for field in fields) + "\n"
            self._header, self._undefined = self._template % tuple(fields), "-"

    def encode(self, readings: Readings, notes: Mapping[str, Mapping[int, object]]) -> str:
        """`notes` holds the values of EVENTS and RUN, by the number of their row."""
        if not len(readings):
            return ""
        header, self._header = self._header, ""
        columns = [self._column(field, readings, notes) for field in self._fields]
        return header + "".join(map(self._template.__mod__, zip(*columns, strict=True)))

    def _column(self, field: str, readings: Readings, notes: Mapping[str, Mapping[int, object]]) -> list[str]:
        if field == TIME_OF_DAY:
            return list(map(self._time_of_day, readings[field].tolist()))
        if field not in notes:
            return self._words(readings[field])
        words = ["[]" if field == EVENTS and self._is_json else self._undefined] * len(readings)
        for row, note in notes[field].items():
            words[row] = to_json(note) if self._is_json else csv_line([to_json(note)]).removesuffix("\n")
        return words

    def _time_of_day(self, timestamp: float) -> str:
        if math.isnan(timestamp):
            return self._undefined
        words = datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="milliseconds")
        return f'"{words}"' if self._is_json else words

    def _words(self, column: NDArray[Any]) -> list[str]:
        if self._is_table and column.dtype != bool:
            return [f"{value:z.3f}" if math.isfinite(value) else self._undefined for value in column.tolist()]
        # Formatting numbers is most of the cost, and this is nine times as fast as repr.
        text = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY).decode()
        return text[1:-1].replace("null", self._undefined).split(",")
