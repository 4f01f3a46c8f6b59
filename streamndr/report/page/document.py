"""The parts of a page, and how they become a file. Every string in them is text, and never markup."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from streamndr.catalogue import Measure
from streamndr.report.limits import Limit
from streamndr.report.page.listening import Player
from streamndr.report.scales import direction
from streamndr.report.tables.markup import Section
from streamndr.report.text import figure, for_terminal
from streamndr.saving import FilePath, replacing

Tone = Literal["good", "bad", "doubtful", "plain"]


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    reasons: Sequence[str]


def verdict(limits: Sequence[Limit | str], broken: Sequence[str], doubts: Sequence[str]) -> Verdict:
    """Judge a finished run. `doubts` tell of what was not judged, which keeps a pass from looking like one."""
    if broken:
        return Verdict("bad", "Failed", [*broken, *doubts])
    if not limits:
        reason = "There is no pass or fail without them. --min and --max set limits."
        return Verdict("doubtful" if doubts else "plain", "No limits were set", [reason, *doubts])
    kept = f"Within {', '.join(map(str, limits))}."
    if doubts:
        return Verdict("doubtful", "Passed, but not all was judged", [kept, *doubts])
    return Verdict("good", "Passed", [kept])


@dataclass(frozen=True)
class Tile:
    """One measure's summary, in large type."""

    label: str
    value: str
    details: Sequence[str]
    tone: Tone


def tile(measure: Measure, value: float, limits: Sequence[Limit], *, is_broken: bool, worst: float = math.nan) -> Tile:
    own = [limit for limit in limits if limit.name == measure.name]
    details = [direction(measure)]
    details += [f"at worst {reading(measure, worst)}"] * (not math.isnan(worst))
    details += [f"limit: {'at least' if limit.is_minimum else 'at most'} {limit.bound:g}" for limit in own]
    return Tile(measure.label, reading(measure, value), details, "bad" if is_broken else "plain")


def reading(measure: Measure, value: float) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{figure(value, '.1f')} {measure.unit}" if measure.unit else figure(value)


@dataclass(frozen=True)
class Chart:
    figure: Mapping[str, Any]
    """As plotly.js takes it."""
    title: str = ""
    key: Sequence[tuple[str, str, str]] = ()
    """The legend: each entry's shape, colour and meaning."""
    is_wide: bool = False


@dataclass(frozen=True)
class Moment:
    """A stretch of a run, or a file of a corpus, that is worth a listen."""

    title: str
    text: str
    time: float = 0.0
    span: tuple[float, float] | None = None
    """Its stretch of the timeline, which holds `time`."""
    player: Player | None = None
    note: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    verdict: Verdict
    tiles: Sequence[Tile] = ()
    facts: Sequence[str] = ()
    remarks: Sequence[str] = ()
    tables: Sequence[Section] = ()
    charts: Sequence[Chart] = ()
    timeline: Chart | None = None
    moments: Sequence[Moment] = ()
    moments_title: str = "Worst moments"
    appendix: Sequence[Section] = ()


def write_page(path: FilePath, page: Page) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else for_terminal(value),
    )
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    html = environment.get_template("page.html").render(page=page, plotly=Markup(plotly))
    with replacing(path) as draft:
        draft.write_text(html, encoding="utf-8")
