"""A corpus's figures for plotly.js."""

from collections.abc import Sequence

from streamndr import catalogue
from streamndr.report.limits import Limit
from streamndr.report.page.charts import COLOURS, RED, Json, label, numbers
from streamndr.report.page.document import Chart
from streamndr.report.scales import scale_title
from streamndr.study.comparison import Point, System

_SYMBOLS = ("circle", "square", "diamond")
_MOST_DOTS = 300
_LONGEST_NAME = 22


def trade_off_chart(points: Sequence[Point], order: Sequence[str]) -> Chart:
    data, key = [], []
    for point in points:
        turn, place = divmod(order.index(point.system), len(COLOURS))
        symbol = _SYMBOLS[turn % len(_SYMBOLS)]
        text = f"{label(point.system)}<br>{point.noise_removed_db:z.1f} dB removed, {point.lost:.3f} lost"
        marker = {"color": COLOURS[place], "size": 13, "symbol": symbol}
        where = {"x": [point.noise_removed_db], "y": [point.lost], "cliponaxis": False}
        data.append({"mode": "markers", "marker": marker, "text": [text], "hoverinfo": "text", **where})
        key.append((symbol, COLOURS[place], point.system))
    layout = {
        "height": 320,
        "margin": {"l": 60, "r": 12, "t": 12, "b": 44},
        "xaxis": {"title": {"text": f"Noise removed, against {_short(points[0].system)} (dB)"}, "zeroline": False},
        "yaxis": {"title": {"text": "Share of speech lost"}, "range": [0, max(0.02, *(1.1 * p.lost for p in points))]},
    }
    return Chart(
        {"data": data, "layout": layout}, "Noise removed against speech lost: lower right is best", key, is_wide=True
    )


def spread_chart(systems: Sequence[System], name: str, limits: Sequence[Limit]) -> Chart:
    """Draw a box for each system, and a dot for each of its pairs unless there are very many."""
    data = []
    for position, system in enumerate(systems):
        box: Json = {"type": "box", "orientation": "h", "y0": position, "width": 0.6, "hoveron": "points"}
        box |= {"marker": {"color": COLOURS[position % len(COLOURS)], "size": 5, "opacity": 0.6}, "line": {"width": 1}}
        if len(system.scored) > _MOST_DOTS:
            box |= {"x": numbers(system.values(name)), "boxpoints": False}
        else:
            box |= {
                "x": numbers([scores[name] for _, scores in system.scored]),
                "text": [label(pair.file) for pair, _ in system.scored],
                "hovertemplate": "%{text}<br>%{x:.3~f}<extra></extra>",
            }
            box |= {"boxpoints": "all", "pointpos": 0, "jitter": 0.8}
        data.append(box)
    bounds = [limit.bound for limit in limits if limit.name == name]
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": RED, "width": 1, "dash": "dash"}}
    rows = {"tickvals": list(range(len(systems))), "ticktext": [_short(system.name) for system in systems]}
    layout = {
        "height": 50 + 34 * len(systems),
        "margin": {"l": 12, "r": 12, "t": 8, "b": 28},
        "xaxis": {"zeroline": False},
        "yaxis": {
            "range": [len(systems) - 0.5, -0.5],
            "automargin": True,
            "zeroline": False,
            "showgrid": False,
            **rows,
        },
        "shapes": [line | {"x0": bound, "x1": bound} for bound in bounds],
    }
    measure = catalogue.describe(name)
    return Chart({"data": data, "layout": layout}, scale_title(measure.label, measure))


def _short(name: str) -> str:
    """A long name keeps its end, where paths and settings differ."""
    return label(name if len(name) <= _LONGEST_NAME else f"...{name[3 - _LONGEST_NAME :]}")
