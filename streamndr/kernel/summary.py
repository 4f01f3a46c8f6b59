"""Reads an engine's totals as `Scores`. What is compiled here also runs as plain Python."""

import math
from collections.abc import Iterable

from streamndr.catalogue import MEASURES
from streamndr.dsp.frame import FRAME, HOP, RATE
from streamndr.kernel.engine import Engine
from streamndr.measures.results import SLOTS, Results
from streamndr.model import Model
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Ints
from streamndr.scores import COLUMNS, Scores

_IN_PAUSES = sum(1 << SLOTS[name] for name, measure in MEASURES.items() if measure.in_pauses)


def summaries(engine: Engine, names: Iterable[str], *, speech_only: bool = False) -> dict[str, float]:
    """Return the summary so far of each name."""
    results, is_heard = engine.results, _is_heard(engine)
    return {name: float(_summary(results, SLOTS[name], speech_only)) if is_heard else math.nan for name in names}


def describe(engine: Engine, values: dict[str, float], model: Model | None, *, speech_only: bool) -> Scores:
    """Return `values` with a model's prediction from them, and the attributes of what an engine has scored."""
    if model:
        values = values | {"predicted": model.predict(values)}
    delay, locked, level_db, seconds, speech, bad_samples, *others = _facts(engine, speech_only)
    facts = delay, bool(locked), level_db, seconds, speech, int(bad_samples), *others
    return Scores(values, **dict(zip(COLUMNS, facts, strict=True)), floor_db=engine.activity.floor_db())  # type: ignore[arg-type]


@compiled
def summarise(engine: Engine, slots: Ints, speech_only: bool, out: Doubles) -> None:
    """Write the summary of each slot, and then each of COLUMNS."""
    values = engine.summaries
    for slot in slots:
        values[slot] = _summary(engine.results, slot, speech_only) if _is_heard(engine) else math.nan
    engine.predictor.step(values)
    for index in range(len(slots)):
        out[index] = values[slots[index]]
    for index, fact in enumerate(_facts(engine, speech_only)):
        out[len(slots) + index] = fact


@compiled
def _is_heard(engine: Engine) -> bool:
    """Without any clean signal, every summary is undefined."""
    return not engine.needs_spectra or engine.results.scored.clean_energy > 0


@compiled
def _summary(results: Results, slot: int, speech_only: bool) -> float:
    is_over_speech = (speech_only or results.needs_trust) and not _IN_PAUSES >> slot & 1
    return results.speech.mean(slot) if is_over_speech else results.summary(slot)


@compiled
def _facts(engine: Engine, speech_only: bool) -> tuple[float, ...]:
    """Return COLUMNS."""
    results, walk, frame = engine.results, engine.walk, engine.frame
    timeline, coverage, scored = frame.timeline, results.coverage, results.scored
    tally = results.speech if speech_only else scored
    frames, clean, processed, all_frames = tally.frames, tally.clean_energy, tally.processed_energy, scored.frames
    speech = coverage.speech_frames
    covered = coverage.in_speech_summary if speech_only or results.needs_trust else coverage.in_summary
    return (
        timeline.delay,
        1.0 if timeline.locked else 0.0,
        math.nan if not clean else 10 * math.log10(processed / clean) if processed else -math.inf,
        (HOP * frames + (FRAME - HOP if frames and not speech_only else 0)) / RATE,
        coverage.active_frames / all_frames if all_frames else math.nan,
        float(timeline.clean.bad_samples + timeline.processed.bad_samples),
        walk.dropped + walk.dropped_at_end,
        walk.inserted,
        covered / speech if speech else math.nan,
        frame.gain_db(),
    )
