"""Puts the stages together for some settings, and lays them out in memory."""

import math
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from streamndr import catalogue
from streamndr.dsp.alignment.aligner import Aligner, reach_in_hops
from streamndr.dsp.alignment.probe import LOOK_BACK
from streamndr.dsp.alignment.walk import LONGEST_PERIOD
from streamndr.dsp.bands import BANDS
from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, RATE, Frame
from streamndr.dsp.polyphase import TO_10_KHZ
from streamndr.dsp.ring import Ring
from streamndr.dsp.stream import READ_AHEAD, Stream
from streamndr.dsp.timeline import Timeline
from streamndr.dsp.volume import Volume
from streamndr.kernel.engine import Engine, longest_window
from streamndr.kernel.readings import FLAGS, Rows
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import R2, SLOTS, Q
from streamndr.measures.whole import find
from streamndr.native.memory import Blueprint, cumulative_bytes
from streamndr.native.structs import WORD
from streamndr.options import Settings

_LOG_ROWS = 2048  # More than the longest block of a whole signal can fill.


@cache
def reading_dtype(names: tuple[str, ...], *, bands: bool = False) -> np.dtype[np.void]:
    fields: list[tuple[object, ...]] = [(name, float) for name in ("time", *names, "delay")]
    if bands:
        fields += [("q", float, BANDS), ("r2", float, BANDS)]
    return np.dtype(fields + [(flag, bool) for flag in FLAGS], align=True)


def assemble(
    rates: tuple[int, int],
    settings: Settings,
    dtype: np.dtype[np.void] | None,
    *,
    longest_wait: float = 0.0,
    whole_seconds: float = 0.0,
    needs_spectra: bool = True,
    extend: Callable[[Engine], None] | None = None,
) -> Engine:
    """Return an engine with its measures, and with what finds the delay and the gain where they are "auto".

    `dtype` is that of its rows, if it writes any. `longest_wait` and `needs_spectra` are as in `Engine`, and
    `whole_seconds` is as in `Setup`. `extend` may add measures.
    """
    is_live, reach = longest_wait > 0, reach_in_hops(settings.max_delay) if settings.delay is None else 0
    mends = reach or (is_live and settings.finds_gain)
    history = reach + longest_window(settings) + LOOK_BACK if mends else 0  # In hops.
    held = max(longest_wait + (history - reach) * HOP_SECONDS / 2, history * HOP_SECONDS)
    gains = 1.0, 10 ** (settings.gain_db / 20)
    timeline = Timeline(*(_stream(rate, held, gain) for rate, gain in zip(rates, gains, strict=True)))
    frame = Frame(timeline, HOP * (reach + LOOK_BACK) if reach else 0)
    engine = Engine(frame, settings, Rows(_slots(dtype)), longest_wait, history)
    engine.needs_spectra = needs_spectra
    setup = Setup(frame, engine.activity, engine.results, settings, whole_seconds)
    measures = [family(setup) for family in families(settings.measures)]
    engine.measures += [*setup.shared_stages(), *measures]
    if extend:
        extend(engine)
    if reach:
        engine.steering.append(Aligner(engine.walk, engine.activity, settings.max_delay, 1 if is_live else _LOG_ROWS))
    if settings.finds_gain and any(isinstance(family, Family) and family.judges_level for family in engine.measures):
        engine.steering.append(Volume(engine.walk, engine.activity, is_live=is_live))
    return engine


def lay_out(engine: Engine) -> Blueprint[Engine]:
    engine.checkpoints.make_room(cumulative_bytes(engine) // WORD)
    blueprint = Blueprint(engine, cumulative=engine.checkpoints.current)
    blueprint.preset().size = blueprint.size
    return blueprint


def families(measures: Iterable[str]) -> list[type[Family]]:
    paths = dict.fromkeys(filter(None, (catalogue.MEASURES[name].family for name in measures)))
    return [find(path) for path in paths]


def _stream(rate: int, waiting: float, gain: float) -> Stream:
    margin = TO_10_KHZ.reach(rate)  # The longest filter.
    return Stream(
        rate, Ring(math.ceil((waiting + FRAME / RATE + LONGEST_PERIOD) * rate) + 2 * margin + READ_AHEAD, margin), gain
    )


def _slots(dtype: np.dtype[np.void] | None) -> list[int]:
    slots: list[int] = []
    for name in dtype.names or () if dtype else ():
        if name in ("q", "r2"):
            slots += [(Q if name == "q" else R2) + band for band in range(BANDS)]
        elif name not in FLAGS:
            slots.append(SLOTS[name])
    return slots
