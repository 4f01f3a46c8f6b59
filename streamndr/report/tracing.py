"""Follows a pair that was scored, for the plot and the page to show how its scores came about."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from streamndr import catalogue
from streamndr.audio.samples import as_samples
from streamndr.offline.scoring import trace
from streamndr.offline.signals import Signal, SignalPair, open_pair
from streamndr.options import Options, resolve
from streamndr.readings import Readings
from streamndr.report.timeline import BinnedTimeline, TimelineBuilder, as_fields

ScoreArguments = Mapping[str, Any]
"""The keyword arguments with which `score` was called."""

# The first word is the first frame that comes within 20 dB of the loudest in the opening seconds.
_OPENING_SECONDS, _FRAME_SECONDS, _UNDER_PEAK = 4.0, 0.05, 10 ** (-20 / 10)


def signals_of(inputs: ScoreArguments) -> SignalPair:
    given = map(inputs.get, ("processed", "sample_rate", "channel"))
    return open_pair(inputs["clean"], *given, raw=inputs.get("raw"), trim=inputs.get("trim", False))


def timeline_of(inputs: ScoreArguments, signals: SignalPair) -> BinnedTimeline:
    """Trace each measure's running form, if it has one, and always the measure whose bands make the map."""
    speech_only = inputs.get("speech_only", False)
    builder = TimelineBuilder(first_word=None if speech_only else first_word(signals[0]))

    def take(readings: Readings) -> Readings:
        builder.add(as_fields(readings))
        return readings[:0]

    options = cast(Options, {name: inputs[name] for name in Options.__annotations__ if name in inputs})
    others = {name: value for name, value in inputs.items() if name not in options and name != "speech_only"}
    trace(**others, **_running(options, speech_only), bands=True, thin=take)
    return builder.finish(signals[0].seconds)


def first_word(clean: Signal) -> float:
    """Return when speech has begun. Until the monitor has heard some, it may take room tone or a breath for speech."""
    [opening], size = excerpts(clean, [(0, _OPENING_SECONDS)]), round(_FRAME_SECONDS * clean.rate)
    powers = np.add.reduceat(np.square(opening, dtype=float), np.arange(0, len(opening), size))
    return _FRAME_SECONDS * (int(np.argmax(powers >= _UNDER_PEAK * powers.max())) + 1)


def excerpts(signal: Signal, spans: Sequence[tuple[float, float]]) -> list[NDArray[np.float32]]:
    """Cut out spans given in seconds, in one pass. What lies outside the signal is silence."""
    bounds = [(round(start * signal.rate), round(stop * signal.rate)) for start, stop in spans]
    cuts = [np.zeros(max(stop - start, 0), np.float32) for start, stop in bounds]
    position = 0
    for block in signal.blocks():
        for cut, (start, stop) in zip(cuts, bounds, strict=True):
            if (first := max(start, position)) < (last := min(stop, position + len(block))):
                cut[first - start : last - start] = as_samples(block[first - position : last - position], signal.name)
        position += len(block)
        if all(stop <= position for _, stop in bounds):
            break
    return cuts


def map_measure(reference: str) -> str:
    """Return the measure that gives each band's Q."""
    return next(m.name for m in catalogue.MEASURES.values() if m.band_field == "q" and m.reference == reference)


def _running(options: Options, speech_only: bool) -> Options:
    settings = resolve(options, streaming=speech_only)
    entries = map(catalogue.describe, (map_measure(settings.reference), *settings.measures))
    running: Options = {
        **options,
        "measures": [entry.live or entry.name for entry in entries if entry.streaming or entry.live],
        "k_frames": settings.k_frames,
        "l_frames": settings.l_frames,
        "snr_u_db": settings.snr_u_db,
    }
    try:
        resolve(running, streaming=True)
    except ValueError:  # The model needs whole signals. Without it, a gain would be found that the scores lack.
        del running["model"]
        running["gain_db"] = settings.gain_db
    return running
