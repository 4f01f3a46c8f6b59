"""Text for people. Whatever users named their files and columns stays text, and is never obeyed."""

import math
import re
import sys
from collections.abc import Sequence
from datetime import datetime, timedelta
from unicodedata import combining, east_asian_width

# Controls, line separators, overrides of the writing direction, and bytes that were not valid in a file name.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?")


def for_terminal(text: object) -> str:
    """Spell out control characters. Give the result to rich as `Text`, which reads no markup."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def for_plot(text: object) -> str:
    """Keep matplotlib from reading dollar signs as mathematics."""
    return for_terminal(text).replace("$", r"\$")


def for_spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _SIGNED_NUMBER.fullmatch(text.strip())
    return f"'{text}" if is_formula else text


def say(line: str) -> None:
    """Write one line of progress, remark or error to standard error."""
    print(for_terminal(line), file=sys.stderr, flush=True)


def figure(value: float, form: str = ".3f") -> str:
    """Format a number, or a dash where it is undefined."""
    sign = "+" if form.startswith("+") else ""
    # The z keeps a value that rounds to zero from showing as -0.
    return "-" if math.isnan(value) else format(value, f"{sign}z{form.removeprefix('+')}")


def plural(count: int, noun: str) -> str:
    """Return "1 pair" or "2 pairs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(seconds: float, started: datetime | None = None) -> str:
    """Format a time in the run as 1:02.5 or 3:01:02.5, and on the day too if it is known when the run `started`."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    on_the_day = f" ({(started + timedelta(seconds=seconds)).astimezone():%Y-%m-%d %H:%M:%S})" if started else ""
    return f"{whole}:{tenths / 10:04.1f}{on_the_day}"


def indented(text: str) -> list[str]:
    """Return the lines of `text`, set in under a heading."""
    return [f"  {line}" for line in text.split("\n")]


def columns(rows: Sequence[Sequence[str]], align: str = "<") -> str:
    """Lay rows out as a table. `align` has "<" or ">" for each column, and any further ones are ">"."""
    cells = [[for_terminal(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    sides = align.ljust(len(widths), ">")
    return "\n".join("  ".join(map(_pad, row, widths, sides)).rstrip() for row in cells)


def _pad(cell: str, width: int, side: str) -> str:
    space = " " * (width - _width(cell))
    return cell + space if side == "<" else space + cell


def _width(cell: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in cell if not combining(letter))
