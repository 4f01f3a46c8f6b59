"""Puts the stages together for some settings, and lays them out in memory."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from streamndr import catalogue
from streamndr.dsp.alignment.aligner import Aligner, history_in_hops
from streamndr.dsp.bands import BANDS
from streamndr.dsp.frame import FRAME, HOP, RATE, Frame
from streamndr.dsp.polyphase import TO_10_KHZ
from streamndr.dsp.ring import Ring
from streamndr.dsp.stream import READ_AHEAD, Stream
from streamndr.dsp.timeline import Timeline
from streamndr.kernel.engine import Engine
from streamndr.kernel.readings import FLAGS, Rows
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import R2, SLOTS, Q
from streamndr.measures.whole import find
from streamndr.native.memory import Blueprint
from streamndr.options import Settings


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
    history: int = 0,
    whole_seconds: float = 0.0,
    needs_spectra: bool = True,
) -> Engine:
    """Return an engine with its measures, and with an aligner if the delay is "auto".

    `dtype` is that of its rows, if it writes any. `longest_wait` and `needs_spectra` are as in `Engine`, `history` is
    the 8 kHz samples to look back on, and `whole_seconds` is as in `Setup`.
    """
    slack = settings.max_delay if longest_wait and settings.delay is None else 0.0
    gains = 1.0, 10 ** (settings.gain_db / 20)
    timeline = Timeline(*(_stream(rate, longest_wait + slack, gain) for rate, gain in zip(rates, gains, strict=True)))
    if settings.delay is None:
        history = max(history, HOP * history_in_hops(settings.max_delay))
    engine = Engine(Frame(timeline, history), settings, Rows(_slots(dtype)), longest_wait, slack)
    engine.needs_spectra = needs_spectra
    setup = Setup(engine.frame, engine.activity, engine.results, settings, whole_seconds)
    engine.measures += [family(setup) for family in families(settings.measures)]
    if settings.delay is None:
        engine.steering.append(Aligner(engine.frame, engine.activity, settings.max_delay))
    return engine


def lay_out(engine: Engine) -> Blueprint[Engine]:
    blueprint = Blueprint(engine)
    blueprint.preset().size = blueprint.size
    return blueprint


def families(measures: Iterable[str]) -> list[type[Family]]:
    paths = dict.fromkeys(filter(None, (catalogue.MEASURES[name].family for name in measures)))
    return [find(path) for path in paths]


def _stream(rate: int, waiting: float, gain: float) -> Stream:
    margin = TO_10_KHZ.reach(rate)  # The longest filter.
    return Stream(rate, Ring(math.ceil((waiting + FRAME / RATE) * rate) + 2 * margin + READ_AHEAD, margin), gain)


def _slots(dtype: np.dtype[np.void] | None) -> list[int]:
    slots: list[int] = []
    for name in dtype.names or () if dtype else ():
        if name in ("q", "r2"):
            slots += [(Q if name == "q" else R2) + band for band in range(BANDS)]
        elif name not in FLAGS:
            slots.append(SLOTS[name])
    return slots
