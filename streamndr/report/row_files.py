"""Rows written as they come, so that an interrupted run keeps them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from streamndr.report.encoding import csv_line, to_json
from streamndr.saving import move_into_place, naming_failures

WriteRow = Callable[[Mapping[str, object]], None]


@contextmanager
def writing_rows(stream: TextIO, form: str) -> Iterator[WriteRow]:
    """Yield a function that writes a row of CSV or of a JSON list, which is closed however the run ends."""
    started = False

    def write(row: Mapping[str, object]) -> None:
        nonlocal started
        if form == "json":
            text = (",\n" if started else "[\n") + to_json(row)
        else:
            text = ("" if started else csv_line(row)) + csv_line(row.values())
        started = True
        stream.write(text)
        stream.flush()

    try:
        yield write
    finally:
        if started and form == "json":
            stream.write("\n]\n")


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
        form = "json" if self.target.suffix.lower() == ".json" else "csv"
        with (
            naming_failures(self.draft),
            self.draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
            writing_rows(file, form) as write,
        ):
            yield write

    def commit(self) -> None:
        if self.draft != self.target:
            with naming_failures(self.target):
                move_into_place(self.draft, self.target)
