"""The meter's pieces of text: labels, gauges and bar charts, as rich segments."""

import itertools
import math
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

Line = list[Segment]

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def text(words: str, style: str = "") -> Segment:
    return Segment(words, Style.parse(style) if style else None)


def fit(line: Line, width: int) -> Line:
    """Pad or cut a line to exactly `width` cells."""
    return Segment.adjust_line_length(line, max(width, 0))


def spread(left: Line, right: Line, width: int) -> Line:
    """Put one part at each edge, and cut the left one if they meet."""
    return fit(left, width - Segment.get_line_length(right)) + right


def shortened(words: str, width: int) -> str:
    return words if cell_len(words) <= width else set_cell_size(words, max(width - 1, 0)) + "…"


def gauge(share: float, width: int, style: str) -> Line:
    """A horizontal bar that is filled to `share`, from 0 to 1."""
    halves = 0 if math.isnan(share) else round(2 * width * min(max(share, 0), 1))
    filled = "━" * (halves // 2) + "╸" * (halves % 2)
    return [text(filled, style), text("─" * (width - len(filled)), "dim")]


def bars(shares: Sequence[float], styles: Sequence[str], height: int, bar_width: int = 1) -> list[Line]:
    """A bar chart of `shares`, from 0 to 1. A 0 is still a sliver, and a NaN is a dot."""
    top = 8 * height - 1  # A full bar must not merge with the chart above it.
    eighths = [0 if math.isnan(share) else max(round(top * min(share, 1)), 1) for share in shares]
    solid = max(bar_width - 1, 1)
    cells = [(glyph * solid).ljust(bar_width) for glyph in _EIGHTHS]
    bottom_cells = ["·".ljust(bar_width), *cells[1:]]
    runs = [
        (style, [level for level, _ in run])
        for style, run in itertools.groupby(zip(eighths, styles, strict=True), lambda bar: bar[1])
    ]
    lines = []
    for floor in range(8 * (height - 1), -1, -8):
        by_level = [cells[0]] * floor + (cells if floor else bottom_cells) + [cells[8]] * (8 * height)
        lines.append([text("".join([by_level[level] for level in run]), style) for style, run in runs])
    return lines
