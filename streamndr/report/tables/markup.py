"""Tables for a README or a paper. Whatever users named their systems stays text."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from streamndr.report.text import columns, for_terminal

# An underscore inside a word, as in snr_db, means nothing to Markdown. The last two would start a link.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = {
    **{mark: "\\" + mark for mark in "{}$&#_%"},
    **{mark: "{" + mark + "}" for mark in "[]*"},  # After the \\ that ends a row, these would be its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
}


class Section(NamedTuple):
    """One table. Its first row is the header."""

    title: str
    rows: list[list[str]]
    align: str
    """As for `text.columns`: a "<" for each column of text, and the rest are numbers."""
    best: Collection[tuple[int, int]] = ()
    """The row and column of each cell to set in bold."""


def plain(section: Section) -> str:
    return "\n".join(filter(None, [for_terminal(section.title), columns(section.rows, section.align)]))


def markdown(section: Section) -> str:
    header, *body = _cells(section, _for_markdown, _for_markdown, "**{}**".format)
    rule = ["---" if side == "<" else "---:" for side in _sides(section)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return f"{_for_markdown(section.title)}\n\n{table}" if section.title else table


def latex(section: Section) -> str:
    """Return a tabular with the rules of the booktabs package."""
    rows = _cells(section, _for_latex, _latex_number, r"\textbf{{{}}}".format)
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    sides = _sides(section).replace("<", "l").replace(">", "r")
    title = [f"% {for_terminal(section.title)}"] if section.title else []
    lines = [
        rf"\begin{{tabular}}{{{sides}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(title + lines)


FORMS: dict[str, Callable[[Section], str]] = {"table": plain, "markdown": markdown, "latex": latex}


def _sides(section: Section) -> str:
    return section.align.ljust(len(section.rows[0]), ">")


def _cells(section: Section, *styles: Callable[[str], str]) -> Sequence[list[str]]:
    text, number, bold = styles
    rows = [
        [(number if position and side == ">" else text)(cell) for cell, side in zip(row, _sides(section), strict=True)]
        for position, row in enumerate(section.rows)
    ]
    for row, column in section.best:
        rows[row][column] = bold(rows[row][column])
    return rows


def _for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", for_terminal(text))


def _for_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in for_terminal(text))
    return re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would join into a dash.


def _latex_number(text: str) -> str:
    return re.sub(r"-(?=\d)", "$-$", _for_latex(text))
