"""Rows written as they come, so that an interrupted run keeps them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from streamndr.report.encoding import csv_line, to_json
from streamndr.report.growing_file import GrowingFile
from streamndr.saving import is_stream, move_into_place, naming_failures

WriteRow = Callable[[Mapping[str, object]], None]

_FORMS = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_NOT_ROWS = (".xlsx", ".xlsm", ".xls", ".ods", ".md", ".tex", ".html")


class _Rows:
    """Encodes one row after another, as CSV, JSON lines or a JSON list that lacks only its ending."""

    def __init__(self, form: str) -> None:
        self._form = form
        self.ending = "\n]\n" if form == "json" else ""
        self.has_begun = False

    def encode(self, row: Mapping[str, object]) -> str:
        is_first, self.has_begun = not self.has_begun, True
        if self._form == "jsonl":
            return to_json(row) + "\n"
        if self._form == "json":
            return ("[\n" if is_first else ",\n") + to_json(row)
        return (csv_line(row) if is_first else "") + csv_line(row.values())


@contextmanager
def writing_rows(stream: TextIO, form: str) -> Iterator[WriteRow]:
    """Yield a function that writes a row of CSV or of a JSON list, which is closed however the run ends."""
    rows = _Rows(form)

    def write(row: Mapping[str, object]) -> None:
        stream.write(rows.encode(row))
        stream.flush()

    try:
        yield write
    finally:
        if rows.has_begun:
            stream.write(rows.ending)


class RowFile:
    """A file of rows: JSON or JSON lines if its name says so, and otherwise CSV.

    Where there is an earlier result, rows go to NAME.partial.SUFFIX, and replace it only at `commit`.
    """

    def __init__(self, path: str) -> None:
        if Path(path).suffix.lower() in _NOT_ROWS:
            raise ValueError(f"Rows are written as .csv, .json or .jsonl, so {path} would not be what its name says.")
        replaces = Path(path).is_file() and not is_stream(path)
        self.target = Path(path).resolve() if replaces and Path(path).is_symlink() else Path(path)
        self.draft = self.target.with_stem(f"{self.target.stem}.partial") if replaces else self.target

    @contextmanager
    def writing(self) -> Iterator[WriteRow]:
        """Yield a function that writes a row. Even on a full disk, the file holds only whole rows."""
        rows = _Rows(_FORMS.get(self.target.suffix.lower(), "csv"))
        with closing(GrowingFile(self.draft, overwrite=True, ending=rows.ending.encode())) as file:
            yield lambda row: file.append(rows.encode(row).encode(errors="backslashreplace"))

    def commit(self) -> None:
        if self.draft != self.target:
            with naming_failures(self.target):
                move_into_place(self.draft, self.target)
