"""Logs to make pages of, and what a page holds."""

import io
import json
import re
from base64 import b64decode
from html import unescape

import numpy as np
import pytest
import soundfile

from tests import commands, signals

RATE = 16_000
HOSTILE = '</script><img src=x onerror=alert(1)><a href="http://localhost/">{{7*7}}</a>'


def require_extra():
    for package in "plotly", "jinja2", "polars":
        pytest.importorskip(package)


def muted_pair(folder, mutes=((5, 7.5), (15, 16.8)), delay=0.0):
    clean = processed = signals.speech(22)
    for start, stop in mutes:
        processed = signals.mute(processed, RATE, start, stop)
    processed = signals.delayed(processed, round(delay * RATE))
    return signals.write(folder / "clean.wav", clean), signals.write(folder / "processed.wav", processed)


def write_log(path, times, news=None, **fields):
    """Write JSON lines. A field may be a function of the time, and `news` adds to lines by their number."""
    usual = {"ndr": 1.0, "delay": 0.02, "locked": True, "ready": True, "active": True} | fields
    with path.open("w", encoding="utf-8") as file:
        for number, time in enumerate(map(float, times)):
            line = {"time": time} | {name: value(time) if callable(value) else value for name, value in usual.items()}
            print(json.dumps(line | (news or {}).get(number, {})), file=file)
    return path


def report(log):
    result = commands.run("report", log)
    assert result.status == 0, result.err
    return Page(log.with_suffix(".html"))


class Page:
    def __init__(self, path):
        self.path = path
        self.html = path.read_text(encoding="utf-8").split("<main>")[1].split("</main>")[0]
        self.tone, self.headline = re.search(r'class="verdict (\w+)">\s*<h1>(.*?)</h1>', self.html).groups()
        self.figures = [json.loads(text) for text in re.findall(r'application/json">(.*?)</script>', self.html)]
        self.text = unescape(re.sub(r"<script.*?</script>|<[^>]*>", "", self.html))

    def sounds(self):
        """Return each moment's clean and processed samples."""
        sides = [decode(uri) for uri in re.findall(r'<audio[^>]* src="([^"]*)"', self.html)]
        return list(zip(sides[::2], sides[1::2], strict=True))

    def spans(self):
        return [tuple(map(float, span.split())) for span in re.findall(r'data-span="(.*?)"', self.html)]

    def line(self, name):
        """Return the x and y of one of the timeline's traces."""
        [trace] = [trace for trace in self.figures[0]["data"] if trace.get("name") == name]
        return [np.frombuffer(b64decode(trace[axis]["bdata"]), trace[axis]["dtype"]) for axis in "xy"]


def decode(uri):
    return soundfile.read(io.BytesIO(b64decode(uri.partition(",")[2])))[0]
