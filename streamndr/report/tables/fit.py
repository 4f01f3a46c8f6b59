"""Fitted models, as the paper's tables and as records."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from streamndr.model import Model
from streamndr.report.text import columns, figure, for_terminal
from streamndr.study.fitting import Fit


def label(measures: Sequence[str]) -> str:
    return " + ".join(measures)


def objects(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """Return an object for each model. With a breakdown each has its `group`, None for the whole table."""
    is_broken_down = any(fit.group is not None for fit in fits)
    return [({"group": fit.group} if is_broken_down else {}) | asdict(fit.model) for fit in fits]


def rows(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """Return `objects` with nothing nested, for CSV."""
    flat = objects(fits)
    for row in flat:
        row["measures"] = ",".join(row["measures"])
        row |= {f"b{index}": value for index, value in enumerate(row.pop("coefficients"))}
    return flat


def table(fits: Sequence[Fit], bases: Sequence[tuple[str, ...]], partners: Sequence[str], breakdown: str | None) -> str:
    """Return a table for all treatments and one for each group: a row per base, and columns per partner."""
    sections = []
    for group in dict.fromkeys(fit.group for fit in fits):
        members = {frozenset(fit.model.measures): fit for fit in fits if fit.group == group}
        count = next(iter(members.values())).model.treatments
        title = f"{count} treatments, each predicted by a fit to the others"
        if group is not None:
            title = for_terminal(f"{breakdown} = {group}: {count} treatments")
        body = _side_by_side(members, bases, partners) if partners else _with_coefficients(list(members.values()))
        sections.append(f"{title}\n{body}")
    return "\n\n".join(sections)


def _side_by_side(fits: dict[frozenset[str], Fit], bases: Sequence[tuple[str, ...]], partners: Sequence[str]) -> str:
    lines = [
        ["", "alone", *(f"with {name}" for name in partners)],
        ["measure", *[_pair("r", "sigma_e")] * (len(partners) + 1)],
    ]
    for base in bases:
        cells = ["" if name in base else _figures(fits[frozenset({*base, name})]) for name in partners]
        lines.append([label(base), _figures(fits[frozenset(base)]), *cells])
    return columns(lines)


def _with_coefficients(fits: Sequence[Fit]) -> str:
    lines = [[label(fit.model.measures), _figures(fit), _equation(fit.model)] for fit in fits]
    return columns([["measures", _pair("r", "sigma_e"), "words correct"], *lines], "<><")


def _equation(model: Model) -> str:
    constant, *weights = model.coefficients
    terms = (f" {'-' if b < 0 else '+'} {abs(b):.3f} {name}" for b, name in zip(weights, model.measures, strict=True))
    return f"1 / (1 + exp({constant:.3f}{''.join(terms)}))"


def _figures(fit: Fit) -> str:
    return _pair(figure(fit.regression.r), figure(fit.regression.sigma_e))


def _pair(r: str, sigma_e: str) -> str:
    return f"{r:>6} {sigma_e:>7}"
