"""Made-up steps of a run, for outputs that are tested without one."""

import numpy as np

from streamndr.audio.blocks import Block
from streamndr.live.outputs.output import Ending
from streamndr.live.updates import RunSetup, Update
from streamndr.options import resolve
from streamndr.scores import Scores

NAMES = ("ndr", "lost", "noise_db")
DTYPE = np.dtype(
    [(name, float) for name in ("time", *NAMES, "delay")] + [(name, bool) for name in ("locked", "ready", "active")]
)
PASSED = Ending(None, [], Scores({"ndr": 1.0}, 0.0, True, 0.0, 1.0, 1.0, 0), 1.0)


def setup(rates=(16_000, 16_000), *, is_live=False, has_own_clocks=False, limits=(), **options):
    settings = resolve({"measures": NAMES, **options}, streaming=True)
    return RunSetup("run", rates, is_live, has_own_clocks, False, (0,), DTYPE, settings, limits, 0.7)


def readings(first_hop, count, **columns):
    rows = np.zeros(count, DTYPE)
    rows["time"] = (64 * (first_hop + np.arange(count)) + 256) / 8000
    for name, values in ({"ndr": 1, "locked": True, "ready": True, "active": True} | columns).items():
        rows[name] = values
    return rows


def update(rows=None, block=None, events=(), **changes):
    rows, block = readings(0, 0) if rows is None else rows, block or Block()
    usual = dict.fromkeys(Update._fields, 0) | {"started": None, "sounding": (), "snr_db": None, "gains": {0: 0.0}}
    news = {"block": block, "channels": {0: block}, "readings": rows, "channel_readings": {0: rows}, "events": events}
    return Update(**usual | news | changes)
