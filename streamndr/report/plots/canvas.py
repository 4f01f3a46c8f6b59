"""What every plot shares: matplotlib as an extra, one style, and a file that is replaced only when drawn."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamndr.report.text import for_plot
from streamndr.saving import FilePath, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGEST_NAME = 32
_SUFFIXES = (".png", ".svg", ".pdf")
_STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "savefig.dpi": 130,
}


def check_plot(path: FilePath | None) -> None:
    """Before any work, refuse a plot that could not be drawn at the end of it."""
    if path is None:
        return
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise ValueError(f"Cannot tell what to draw {path} as. End its name with {', '.join(_SUFFIXES)}.")
    _check_matplotlib()


def _check_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise ImportError('Plots need matplotlib. In the streamndr folder, run: pip install ".[plot]"')


@contextmanager
def drawing(path: FilePath | None, width: float, height: float) -> Iterator["Figure"]:
    """Yield a figure of this size in inches, and save it to `path` if there is one. It needs no display."""
    _check_matplotlib()
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        if path is not None:
            with replacing(path) as draft:
                figure.savefig(draft, format=Path(path).suffix[1:].lower())


@contextmanager
def drawing_panels(
    path: str, count: int, width: float, height: float, *, across: int, sharey: bool = False
) -> Iterator[list["Axes"]]:
    """Yield `count` axes of this size each, at most `across` to a row, and save them as `drawing` does."""
    rows = math.ceil(count / across)
    across = math.ceil(count / rows)
    # Shared axes are labelled once, on the left, which takes room of its own.
    with drawing(path, width * across + 1.2 * sharey, height * rows) as figure:
        panels = list(figure.subplots(rows, across, squeeze=False, sharey=sharey).flat)
        for spare in panels[count:]:
            spare.remove()
        yield panels[:count]


def name_label(name: str) -> str:
    """Make a user's name fit for an axis or a legend. A long one keeps its end, where paths differ."""
    return for_plot(name if len(name) <= _LONGEST_NAME else f"...{name[3 - _LONGEST_NAME :]}")
