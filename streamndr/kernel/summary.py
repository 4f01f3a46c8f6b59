"""Reads an engine's totals as `Scores`."""

import math
from collections.abc import Iterable

from streamndr.catalogue import MEASURES
from streamndr.dsp.frame import FRAME, HOP, RATE
from streamndr.kernel.engine import Engine
from streamndr.measures.results import SLOTS
from streamndr.model import Model
from streamndr.scores import Scores


def summaries(engine: Engine, names: Iterable[str], *, speech_only: bool = False) -> dict[str, float]:
    """Return the summary so far of each name. Without any clean signal, all are undefined."""
    results = engine.results
    if engine.needs_spectra and not results.scored.clean_energy:
        return dict.fromkeys(names, math.nan)
    in_speech = (name for name in names if speech_only and not MEASURES[name].in_pauses)
    return {name: results.summary(SLOTS[name]) for name in names} | {
        name: results.speech.mean(SLOTS[name]) for name in in_speech
    }


def describe(engine: Engine, values: dict[str, float], model: Model | None, *, speech_only: bool) -> Scores:
    """Return `values` with a model's prediction from them, and the attributes of what an engine has scored."""
    if model:
        values = values | {"predicted": model.predict(values)}
    results, timeline = engine.results, engine.frame.timeline
    tally = results.speech if speech_only else results.scored
    frames, clean, processed = tally.frames, tally.clean_energy, tally.processed_energy
    return Scores(
        values,
        delay=timeline.delay,
        locked=timeline.locked,
        level_db=math.nan if not clean else 10 * math.log10(processed / clean) if processed else -math.inf,
        seconds=(HOP * frames + (FRAME - HOP if frames and not speech_only else 0)) / RATE,
        speech=results.active_frames / results.scored.frames if results.scored.frames else math.nan,
        bad_samples=timeline.clean.bad_samples + timeline.processed.bad_samples,
        skipped=timeline.passed_over,
        gain_db=engine.frame.gain_db(),
        floor_db=engine.activity.floor_db(),
    )
