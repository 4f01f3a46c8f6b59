"""A full-screen display that costs little: it redraws only the lines that changed."""

import os
import sys

from rich.console import COLOR_SYSTEMS, Console
from rich.control import Control
from rich.segment import Segment

from streamndr.live.meter.charts import Line
from streamndr.live.outputs.stdout import BackgroundStdout

FRAMES_PER_REPAINT = 10
"""A message from a driver or an enhancer may have spoiled lines that did not change."""
_IN_ASCII = str.maketrans("▁▂▃▄▅▆▇█━╸─·●…", "__..==##=--.*~")


class Screen:
    """The terminal's alternate screen, from the first `show` until `close`."""

    def __init__(self, stdout: BackgroundStdout) -> None:
        # An empty NO_COLOR asks for nothing, which rich knows only from version 14.
        self._console = Console(file=sys.stdout, no_color=bool(os.environ.get("NO_COLOR")))
        self._stdout = stdout
        self._colours = COLOR_SYSTEMS.get(self._console.color_system or "")
        self._frames = 0
        self._shown: list[Line] = []
        self._shown_size: tuple[int, int] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows. The last column is left free, since writing there makes some terminals scroll."""
        width, height = self._console.size
        return max(width - 1, 1), height

    def show(self, lines: list[Line], size: tuple[int, int]) -> None:
        """Draw lines that were laid out for `size`, unless the terminal is still busy with the last ones."""
        if not self._stdout.is_idle:
            return
        codes = [] if self._shown_size else [Control.alt_screen(True), Control.show_cursor(False)]
        if size != self._shown_size:
            codes.append(Control.clear())
            self._shown, self._shown_size = [], size
        self._frames += 1
        if self._frames % FRAMES_PER_REPAINT == 0:
            self._shown = []
        changes = [
            f"{Control.move_to(0, row)}{self._render(line, size[0], pad=True)}"
            for row, line in enumerate(lines)
            if self._shown[row : row + 1] != [line]
        ]
        self._shown = lines
        self._stdout.write("".join([*map(str, codes), *changes]))

    def close(self, last_lines: list[Line]) -> None:
        """Give the terminal back, and leave `last_lines` in it."""
        if self._shown_size:
            kept = "".join(f"{self._render(line, self.size[0], pad=False)}\n" for line in last_lines)
            self._stdout.write(f"{Control.alt_screen(False)}{Control.show_cursor(True)}{kept}")

    def _render(self, line: Line, width: int, *, pad: bool) -> str:
        parts = []
        for text, style, _ in Segment.adjust_line_length(line, width, pad=pad):
            shown = style.without_color if style and self._console.no_color else style
            parts.append(shown.render(text, color_system=self._colours) if shown else text)
        rendered = "".join(parts)
        return rendered if self._stdout.encoding.lower().startswith("utf") else rendered.translate(_IN_ASCII)
