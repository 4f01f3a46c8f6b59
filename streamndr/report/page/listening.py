"""Excerpts of both signals, as audio and pictures that live inside the page."""

import io
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import soundfile
from numpy.typing import NDArray

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.offline.scoring import trace
from streamndr.offline.signals import Signal, SignalPair
from streamndr.offline.threads import thread_pool
from streamndr.report.timeline import TimelineBuilder, as_fields
from streamndr.report.tracing import excerpts, map_measure

Span = tuple[float, float]

MOST_EXCERPTS = 100
LONGEST_EXCERPT = 8.0

_MOST_LOSSLESS_BYTES = 8_000_000
_HIGHEST_RATE = 48_000
_OUTLINE_POINTS = 200
_MAP_FRAMES = 48


@dataclass(frozen=True)
class Excerpt:
    """The same stretch of speech, clean and then processed."""

    sides: tuple[NDArray[np.float32], NDArray[np.float32]]
    rates: tuple[int, int]
    gain_db: float
    reference: str

    @property
    def seconds(self) -> list[float]:
        return [len(samples) / rate for samples, rate in zip(self.sides, self.rates, strict=True)]


@dataclass(frozen=True)
class Side:
    name: str
    audio: str
    """A data URI."""
    outline: str
    """The waveform, as the points of a polygon in a box of 1000 by 200."""
    share: float
    """Of the longer side's length. Where audio was dropped or inserted, the two differ."""


@dataclass(frozen=True)
class Player:
    sides: Sequence[Side]
    removed: str | None
    """The map of removed speech, as a data URI."""
    is_lossless: bool


def cut(
    signals: SignalPair,
    spans: Sequence[Span],
    delays: Sequence[Sequence[float]],
    gain_db: float,
    reference: str,
) -> list[Excerpt]:
    """Cut spans out of clean, and what answers to them out of processed, given the delay at both ends of each."""
    later = [
        (start + first, min(stop + last, start + first + 2 * LONGEST_EXCERPT))
        for (start, stop), (first, last) in zip(spans, delays, strict=True)
    ]
    clean, processed = signals
    rates = min(clean.rate, _HIGHEST_RATE), min(processed.rate, _HIGHEST_RATE)
    pairs = zip(_playable(clean, spans), _playable(processed, later), strict=True)
    return [Excerpt(sides, rates, gain_db, reference) for sides in pairs]


def _playable(signal: Signal, spans: Sequence[Span]) -> list[NDArray[np.float32]]:
    # A span that was dropped whole leaves nothing, and a browser takes an empty file for a broken one.
    cuts = excerpts(signal, [(start, max(stop, start + 0.05)) for start, stop in spans])
    if signal.rate <= _HIGHEST_RATE:
        return cuts
    from scipy.signal import resample_poly

    return [resample_poly(samples, _HIGHEST_RATE, signal.rate) for samples in cuts]


def players(chosen: Sequence[Excerpt]) -> list[Player]:
    """Encode without loss if that leaves a page small enough to send, and as Vorbis otherwise."""
    with thread_pool() as pool:
        audio = list(pool.map(partial(_encode, form="flac"), chosen))
        is_lossless = sum(len(data) for sides in audio for data in sides) <= _MOST_LOSSLESS_BYTES
        if not is_lossless:
            audio = list(pool.map(partial(_encode, form="ogg"), chosen))
    kind = "audio/flac" if is_lossless else "audio/ogg"
    made = []
    for excerpt, encoded in zip(chosen, audio, strict=True):
        names = "Clean" if excerpt.reference == "clean" else "Input", "Processed"
        sides = [
            Side(name, _data_uri(kind, data), _outline(samples / _peak(excerpt)), seconds / max(excerpt.seconds))
            for name, data, samples, seconds in zip(names, encoded, excerpt.sides, excerpt.seconds, strict=True)
        ]
        made.append(Player(sides, _map(excerpt), is_lossless))
    return made


def _peak(excerpt: Excerpt) -> float:
    return max(float(np.abs(samples).max()) for samples in excerpt.sides) or 1.0


def _encode(excerpt: Excerpt, form: str) -> list[bytes]:
    """Both keep their level, unless one would clip. Then both are turned down alike."""
    encoded = []
    for samples, rate in zip(excerpt.sides, excerpt.rates, strict=True):
        file = io.BytesIO()
        soundfile.write(file, samples / max(_peak(excerpt), 1), rate, format=form)
        encoded.append(file.getvalue())
    return encoded


def _outline(samples: NDArray[np.float32]) -> str:
    starts = np.linspace(0, len(samples), _OUTLINE_POINTS, endpoint=False).astype(int)
    heights = np.rint(99 * np.maximum.reduceat(np.abs(samples), starts)).astype(int) + 1
    across = np.linspace(0, 1000, _OUTLINE_POINTS).astype(int)
    points = zip(np.append(across, across[::-1]), np.append(100 - heights, 100 + heights[::-1]), strict=True)
    return " ".join(f"{x},{y}" for x, y in points)


def _map(excerpt: Excerpt) -> str | None:
    """Draw 1 - Q over a short window, so that it lines up with the words."""
    from matplotlib.image import imsave

    try:
        readings = trace(
            *excerpt.sides,
            excerpt.rates,
            measures=map_measure(excerpt.reference),
            reference="clean" if excerpt.reference == "clean" else "noisy",
            gain_db=excerpt.gain_db,
            k_frames=_MAP_FRAMES,
            l_frames=_MAP_FRAMES,
            bands=True,
            trim=True,
        )
    except ValueError:  # It is too short, or clean is silent.
        return None
    builder = TimelineBuilder(_OUTLINE_POINTS)
    builder.add(as_fields(readings))
    seconds = excerpt.seconds[0]
    timeline = builder.finish(seconds)
    # A reading describes the window that ends at it, so each pixel takes the one half a window later.
    times = np.linspace(0, seconds, _OUTLINE_POINTS) + _MAP_FRAMES / 2 * HOP_SECONDS
    columns = np.searchsorted(timeline.times, times, side="right") - 1
    picture = io.BytesIO()
    imsave(picture, np.asarray(timeline.removed).T[::-1, columns], vmin=0, vmax=1, cmap="OrRd", format="png")
    return _data_uri("image/png", picture.getvalue())


def _data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"
