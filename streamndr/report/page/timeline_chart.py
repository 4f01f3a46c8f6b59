"""The timeline as a figure for plotly.js."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.readings import bare
from streamndr.report.fields import is_beside
from streamndr.report.limits import Limit
from streamndr.report.page.charts import COLOURS, GREY, RED, Json, label, numbers
from streamndr.report.page.clock import Clock
from streamndr.report.page.document import Chart, Moment
from streamndr.report.scales import axis_range, panels, scale_title
from streamndr.report.timeline import MAP_BANDS, BinnedTimeline

_PAUSE, _UNJUDGED, _ALARM = ("#f0f2f4", "#f0f2f4"), ("#ddd3f2", "#a78fd8"), ("#fde4e1", "#f1aaa4")
"""A fill, and an outline that keeps a second visible among hours."""
_MAP_COLOURS = ("#fff7ec", "#fdd49e", "#fc8d59", "#d7301f", "#7f0000")
_GAP, _STRIP = 30, 34  # Pixels.
_FEW_COLUMNS = 500
_DELAY_MOVES = 0.002
_LOWEST_LEVEL_DB = -60


@dataclass(frozen=True)
class Mark:
    """Something that happened, as a symbol over the panels."""

    time: float
    text: str


def timeline_chart(
    timeline: BinnedTimeline,
    limits: Sequence[Limit],
    clock: Clock,
    moments: Sequence[Moment],
    *,
    events: Sequence[Mark] = (),
    alarms: Sequence[tuple[float, float]] = (),
) -> Chart:
    """Return panels on one time axis: the moments and events, the measures, the map, the level and the delay."""
    stack = _Stack(timeline)
    styles = dict(zip(dict.fromkeys(map(bare, timeline.worst)), cycle(product(("solid", "dashdot"), COLOURS))))
    stack.shade(timeline.spans(timeline.is_pause), _PAUSE, "pause")
    stack.shade(np.reshape(alarms, (-1, 2)), _ALARM, "alarm")
    stack.shade(timeline.spans(timeline.unjudged + timeline.missing > 0), _UNJUDGED, "not judged, or no readings")
    stack.strip(moments, events)
    for position, group in enumerate(panels(timeline.worst)):
        names = [measure.name for measure in group]
        bounds = [limit.bound for limit in limits if limit.name in names]
        labels = [measure.label for measure in group if not is_beside(measure.name)]
        title = ", ".join(labels) if 0 < len(labels) < 3 else "Measures"
        scale = axis_range(group[0], [np.array(bounds), *(timeline.worst[name] for name in names)])
        stack.panel(scale_title(title, group[0]), 80 if position else 150, range=scale)
        for measure in group:
            dash, colour = styles[bare(measure.name)]
            dash = "dot" if is_beside(measure.name) else dash
            stack.line(timeline.worst[measure.name], measure.label, colour, dash)
            stack.key.append(("line" if dash == "solid" else "dashes", colour, measure.label))
            for limit in limits:
                if limit.name == measure.name:
                    stack.limit(limit.bound, colour)
    if timeline.removed is not None:
        stack.map(timeline.removed)
    if timeline.level_db is not None:
        levels = timeline.level_db.clip(_LOWEST_LEVEL_DB)
        stack.panel("Level against clean (dB)", 55, autorangeoptions={"include": [-12, 3]}, nticks=3)
        stack.line(levels, "Level", GREY)
    if np.fmax.reduce(timeline.delay) - np.fmin.reduce(timeline.delay) > _DELAY_MOVES:
        stack.panel("Delay (ms)", 55, nticks=3)
        stack.line(1000 * timeline.delay, "Delay", GREY)
    return Chart(stack.figure() | {"clock": clock.anchors}, key=stack.key)


class _Stack:
    """Panels from the top down. What is drawn goes into the latest one, and shading lies behind them all."""

    def __init__(self, timeline: BinnedTimeline) -> None:
        self._timeline = timeline
        self._traces: list[Json] = []
        self._shapes: list[Json] = []
        self._panels: list[tuple[str, int, Json]] = []
        self.key: list[tuple[str, str, str]] = []

    def panel(self, title: str, pixels: int, **axis: Any) -> None:
        self._panels.append((title, pixels, axis))

    @property
    def _axis(self) -> str:
        return f"y{len(self._panels) + 1}" if self._panels else "y"

    def _draw(self, **trace: Any) -> None:
        self._traces.append({"yaxis": self._axis, **trace})

    def shade(self, spans: NDArray[np.float64], colours: tuple[str, str], meaning: str) -> None:
        colour, outline = colours
        if len(spans):
            x, y = numbers(spans.repeat(2), "f8"), numbers(np.tile([-1, 2, 2, -1], len(spans)), "i1")
            line = {"width": int(outline != colour), "color": outline, "simplify": False}
            self._draw(
                x=x, y=y, name=meaning, mode="lines", fill="toself", fillcolor=colour, line=line, hoverinfo="skip"
            )
            self.key.append(("area", colour, meaning))

    def strip(self, moments: Sequence[Moment], events: Sequence[Mark]) -> None:
        self.panel("", _STRIP, range=[-0.7, 1.7], visible=False)
        placed = [Mark(one.time, f"{one.title}: {one.text}") for one in moments if one.span]
        for name, marks, height, marker in (
            ("moment", placed, 1, {"symbol": "triangle-down", "size": 12, "color": RED}),
            ("event", events, 0, {"symbol": "diamond", "size": 8, "color": GREY}),
        ):
            if marks:
                times, texts = [mark.time for mark in marks], [label(mark.text) for mark in marks]
                y = [height] * len(marks)
                self._draw(x=times, y=y, text=texts, name=name, mode="markers", marker=marker, hoverinfo="text")
                self.key.append((name, str(marker["color"]), name))

    def line(self, values: NDArray[np.float64], name: str, colour: str, dash: str = "solid") -> None:
        times, heights = self._timeline.line(values)
        shape = "hv" if len(times) < _FEW_COLUMNS else "linear"  # A wide column's value holds all across it.
        line = {"color": colour, "width": 1.5, "dash": dash, "shape": shape}
        hover = f"%{{text}}<br>{name} %{{y:.3~f}}<extra></extra>"
        self._draw(x=numbers(times, "f8"), y=numbers(heights), name=name, mode="lines", line=line, hovertemplate=hover)

    def limit(self, bound: float, colour: str) -> None:
        line = {"color": colour, "width": 1, "dash": "dash"}
        self._shapes.append(
            {
                "type": "line",
                "xref": "paper",
                "x0": 0,
                "x1": 1,
                "yref": self._axis,
                "y0": bound,
                "y1": bound,
                "line": line,
            }
        )
        if (entry := ("dashes", GREY, "limit")) not in self.key:
            self.key.append(entry)

    def map(self, removed: NDArray[np.float64]) -> None:
        ticks = list(range(3, len(MAP_BANDS), 6))
        hertz = [f"{MAP_BANDS[band]:.0f}" for band in ticks]
        self.panel("Speech removed in each band (Hz)", 130, tickvals=ticks, ticktext=hertz, showgrid=False)
        self._draw(
            type="heatmap",
            x=numbers(self._timeline.edges, "f8"),
            z=numbers(removed.T),
            zmin=0,
            zmax=1,
            colorscale=list(zip(np.linspace(0, 1, len(_MAP_COLOURS)).tolist(), _MAP_COLOURS, strict=True)),
            showscale=False,
            hoverinfo="skip",
        )
        self.key.append(("ramp", _MAP_COLOURS[-1], "none to all removed"))

    def figure(self) -> Json:
        height = sum(pixels + _GAP * bool(title) for title, pixels, _ in self._panels)
        whole = self._timeline.edges[[0, -1]].tolist()
        layout: Json = {
            "height": height + 66,
            "margin": {"l": 44, "r": 20, "t": 30, "b": 36},
            "xaxis": {"range": whole, "minallowed": whole[0], "maxallowed": whole[1], "anchor": self._axis},
            "yaxis": {"range": [0, 1], "visible": False, "fixedrange": True},
            "shapes": [*self._shapes],
            "annotations": [],
        }
        layout["xaxis"] |= {"showgrid": False, "zeroline": False, "ticks": "outside", "tickangle": 0}
        top = height
        for number, (title, pixels, axis) in enumerate(self._panels, 2):
            top -= _GAP * bool(title)
            domain = [(top - pixels) / height, top / height]
            layout[f"yaxis{number}"] = {"domain": domain, "fixedrange": True, "zeroline": False, "nticks": 5, **axis}
            place = {"xref": "paper", "yref": "paper", "x": 0, "y": domain[1], "xanchor": "left", "yanchor": "bottom"}
            if title:  # It stands on a white band, which parts the panels' shading.
                band = {"x0": 0, "x1": 1, "y0": domain[1], "y1": domain[1] + _GAP / height, "line": {"width": 0}}
                layout["shapes"].append(
                    {"type": "rect", "xref": "paper", "yref": "paper", "fillcolor": "white", **band}
                )
                layout["annotations"].append({"text": title, "showarrow": False, **place})
            top -= pixels
        return {"data": self._traces, "layout": layout}
