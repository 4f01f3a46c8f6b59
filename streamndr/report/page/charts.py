"""What every figure for plotly.js shares: its colours, and the encoding of its numbers and its text."""

import html
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamndr.report.text import for_terminal

Json = dict[str, Any]

COLOURS = ("#1f6fb2", "#d97a16", "#16897a", "#8a5a2b", "#b8468c", "#5b6b1c", "#2aa3c7", "#4a4f9e")
RED, GREY = "#c62f2f", "#59636e"


def numbers(values: ArrayLike, kind: str = "f4") -> Json:
    """Pack an array as plotly.js reads it. That is a third of the size of JSON, and has NaN."""
    array = np.asarray(values, f"<{kind}")
    shape = {"shape": ",".join(map(str, array.shape))} if array.ndim > 1 else {}
    return {"dtype": kind, "bdata": b64encode(array.tobytes()).decode(), **shape}


def label(text: str) -> str:
    """plotly.js obeys some HTML in its labels, links included."""
    return html.escape(for_terminal(text), quote=False)
