"""Results for programs. An undefined value is null in JSON and empty in CSV."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence

from streamndr.report.text import for_spreadsheet


def to_json(value: object, *, indent: int | None = None) -> str:
    """Encode Python values, without a final newline. From NumPy, call `tolist()` first."""
    return json.dumps(_defined(value), indent=indent, allow_nan=False)


def csv_line(cells: Iterable[object]) -> str:
    """Encode one row of Python values, with its newline."""
    line = io.StringIO()
    # The writer's own line ending makes it quote a cell with either kind of line break.
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def to_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """Encode rows under a header of all their keys."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    return csv_line(header) + "".join(csv_line(map(row.get, header)) for row in rows)


def _defined(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: _defined(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_defined(item) for item in value]
    return value


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return for_spreadsheet(value) if isinstance(value, str) else _defined(value)
