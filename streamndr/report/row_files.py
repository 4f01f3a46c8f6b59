"""Rows written as they come, so that an interrupted run keeps them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from streamndr.report.encoding import csv_line, to_json
from streamndr.report.growing_file import GrowingFile
from streamndr.saving import move_into_place, naming_failures

WriteRow = Callable[[Mapping[str, object]], None]


class _Rows:
    """Encodes one row after another, as CSV or as a JSON list that lacks only its ending."""

    def __init__(self, form: str) -> None:
        self._form = form
        self.ending = "\n]\n" if form == "json" else ""
        self.has_begun = False

    def encode(self, row: Mapping[str, object]) -> str:
        is_first, self.has_begun = not self.has_begun, True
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
    """A file of rows: JSON if its name says so, and otherwise CSV.

    Where there is an earlier result, rows go to NAME.partial.SUFFIX, and replace it only at `commit`.
    """

    def __init__(self, path: str) -> None:
        self.target = Path(path).resolve() if Path(path).is_file() and Path(path).is_symlink() else Path(path)
        replaces = self.target.is_file()
        self.draft = self.target.with_stem(f"{self.target.stem}.partial") if replaces else self.target

    @contextmanager
    def writing(self) -> Iterator[WriteRow]:
        """Yield a function that writes a row. Even on a full disk, the file holds only whole rows."""
        rows = _Rows("json" if self.target.suffix.lower() == ".json" else "csv")
        with closing(GrowingFile(self.draft, overwrite=True, ending=rows.ending.encode())) as file:
            yield lambda row: file.append(rows.encode(row).encode(errors="backslashreplace"))

    def commit(self) -> None:
        if self.draft != self.target:
            with naming_failures(self.target):
                move_into_place(self.draft, self.target)
