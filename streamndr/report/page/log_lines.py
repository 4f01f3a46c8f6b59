"""The lines of a log, in either format. polars parses the readings, which are too many for `json` or `csv`."""

import csv
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import polars

from streamndr.kernel.readings import FLAGS
from streamndr.report.fields import measures_among
from streamndr.report.timeline import NEEDED_FIELDS

Record = dict[str, Any]

PIECE_BYTES = 1 << 22

# Lines with events are found by the x of their key "text", since one byte is found 40 times as fast as a word. No
# measure's name has an x. If one did, every line would be parsed in Python, which is slow but gives the same result.
_EVENT_MARK = b"x"
_EVENT_FIELDS = {"kind", "time", "text"}
_UNREADABLE = (ValueError, TypeError, csv.Error, polars.exceptions.PolarsError)


class LogLines:
    """Iterating yields pieces: a table of readings, and the records among them that tell of the run or of events."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        self._first = file.readline(PIECE_BYTES).removeprefix(b"\xef\xbb\xbf")
        self._is_json = self._first.lstrip().startswith(b"{")
        self._separator = max(",;\t", key=lambda mark: self._first.count(mark.encode()))  # A spreadsheet's, perhaps.
        try:
            titles = json.loads(self._first) if self._is_json else self._cells(self._first)
            self.fields = [title if self._is_json else "_".join(title.lower().split()) for title in titles]
        except _UNREADABLE:
            self.fields = []
        measures = measures_among(self.fields)
        if not measures or not set(NEEDED_FIELDS).issubset(self.fields):
            raise ValueError(
                f"{name} is not a log as `watch --log` writes it: JSON lines, or CSV, in UTF-8.\n"
                f"Its first line must name a measure, and {', '.join(NEEDED_FIELDS)}."
            )
        periods = [f"{measure}_{kind}" for measure in measures for kind in ("worst", "mean")]
        numbers = ["time", *measures, *periods, "delay", "level_db", "speech", "judged"]
        types: dict[str, Any] = dict.fromkeys(numbers, polars.Float64) | dict.fromkeys(FLAGS, polars.Boolean)
        types["time_of_day"] = polars.String
        self._types = {field: kind for field, kind in types.items() if field in self.fields}
        self.is_cut_short = False

    def __iter__(self) -> Iterator[tuple[polars.DataFrame, list[Record]]]:
        piece, lines_before = (self._first, 0) if self._is_json else (b"", 1)
        while piece := piece + self._file.read(PIECE_BYTES) + self._file.readline(PIECE_BYTES):
            end = piece.rfind(b"\n") + 1
            if end < len(piece) and not self._is_readable(piece[end:]):  # A kill or a full disk stopped the run here.
                piece, self.is_cut_short = piece[:end], True
            try:
                table, records = self._parse(piece)
            except _UNREADABLE:
                raise ValueError(self._blame(piece, lines_before)) from None
            if table.height:
                yield table, records
            piece, lines_before = b"", lines_before + table.height

    def _parse(self, lines: bytes) -> tuple[polars.DataFrame, list[Record]]:
        if not lines or lines.isspace():
            return polars.DataFrame(), []
        if self._is_json:
            table = polars.read_ndjson(lines, schema=self._types)
        else:
            schema = {field: self._types.get(field, polars.String) for field in self.fields}
            table = polars.read_csv(lines, has_header=False, separator=self._separator, schema=schema)[
                list(self._types)
            ]
            table = table.filter(polars.any_horizontal(polars.all().is_not_null()))
        if any(table[["time", *FLAGS]].null_count().row(0)) or not table["time"].is_finite().all():
            raise ValueError("A reading lacks its time or a flag.")
        return table, [self._record(line) for line in _notable(lines)]

    def _record(self, line: bytes) -> Record:
        if self._is_json:
            record = dict(json.loads(line))
        else:
            cells = dict(zip(self.fields, self._cells(line), strict=True))
            record = {field: json.loads(cells.get(field) or "null") for field in ("events", "run")}
        if not all(_EVENT_FIELDS.issubset(event) for event in record.get("events") or ()):
            raise ValueError("An event lacks a field.")
        return record

    def _cells(self, line: bytes) -> list[str]:
        return next(csv.reader([line.decode()], delimiter=self._separator, strict=True), [])

    def _is_readable(self, lines: bytes) -> bool:
        try:
            self._parse(lines)
        except _UNREADABLE:
            return False
        return True

    def _blame(self, piece: bytes, lines_before: int) -> str:
        """Halve the piece until one line is left, since polars does not say which one it could not read."""
        lines = piece.splitlines(keepends=True)
        while half := len(lines) // 2:
            if self._is_readable(b"".join(lines[:half])):
                lines, lines_before = lines[half:], lines_before + half
            else:
                lines = lines[:half]
        shown = lines[0].decode(errors="replace").strip()[:120]
        return f"{self._name}, line {lines_before + 1:,}, is not a reading. Mend or remove it:\n{shown}"


def _notable(lines: bytes) -> Iterator[bytes]:
    """Yield the few lines that may be more than a reading: the first, those with events, and the last."""
    last, position = len(lines) - 1, 0
    while last >= 0 and lines[last] in b",; \t\r\n":
        last -= 1
    while position <= last:
        start, end = lines.rfind(b"\n", 0, position) + 1, lines.find(b"\n", position) + 1 or len(lines)
        if not lines[start:end].isspace():
            yield lines[start:end]
        found = lines.find(_EVENT_MARK, end)
        position = found if found >= 0 else max(last, end)
