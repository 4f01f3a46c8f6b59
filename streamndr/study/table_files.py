"""The cells of a table's file: delimited text, JSON, JSON lines or a workbook."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
JSON = (".json", ".jsonl", ".ndjson")
DELIMITERS = ",;\t|"
_GUARDED_FORMULA = re.compile(r"^'(?=\s*[-=+@])")


class Row(NamedTuple):
    number: int
    """Its line in the file, or else its position from 1."""
    cells: tuple[str, ...]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as UTF-8, or from a spreadsheet as "CSV UTF-8".') from None


def delimited_rows(text: str, delimiter: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        yield Row(reader.line_num, tuple(map(_unguarded, cells)))


def sheets(path: Path) -> dict[str, list[Row]]:
    """Return the rows of each sheet that is not hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            return {name: _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in shown}
    except CalamineError as error:
        raise ValueError(f"Cannot read {path} as a workbook ({error}). Save it as .xlsx or as CSV.") from None


def json_objects(text: str, name: str) -> dict[int, Mapping[str, Any]]:
    """Return the objects of a list by their position, or those of JSON lines by their line."""
    is_list = text.lstrip().startswith("[")
    objects: dict[int, Any] = {}
    for number, piece in enumerate([text] if is_list else text.split("\n"), 1):
        try:
            if piece.strip():
                objects[number] = json.loads(piece)
        except (ValueError, RecursionError) as error:
            line = number + getattr(error, "lineno", 1) - 1
            raise ValueError(f"{name}, line {line}: this is neither a JSON list nor JSON lines.") from None
    objects = dict(enumerate(objects[1], 1)) if is_list else objects
    if not all(isinstance(value, Mapping) for value in objects.values()):
        raise ValueError(f'{name} must hold an object for each row, such as {{"clean": "a.wav", ...}}.')
    return objects


def cells_as_text(values: Sequence[Any]) -> tuple[str, ...]:
    """None and NaN, and pandas's NA, are empty cells."""
    return tuple(
        ""
        if value is None or (isinstance(value, float) and math.isnan(value)) or str(value) == "<NA>"
        else str(value).strip()
        for value in values
    )


def _sheet_rows(sheet: Any) -> list[Row]:
    rows = sheet.to_python(skip_empty_area=False)
    # A label that is merged down several rows is stored in the first alone.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return [Row(number, tuple(map(_sheet_cell, row))) for number, row in enumerate(rows, 1)]


def _sheet_cell(value: Any) -> str:
    """A workbook keeps every number as a float, and shows a whole one without its point."""
    return _unguarded(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def _unguarded(cell: str) -> str:
    """Drop the apostrophe that `batch` writes to keep a spreadsheet from running a name."""
    return _GUARDED_FORMULA.sub("", cell.strip())
