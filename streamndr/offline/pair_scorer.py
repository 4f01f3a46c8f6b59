"""Scores a pair of signals: the survey, the main pass, and a second for the measures that need one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamndr.catalogue import MEASURES, in_kernel
from streamndr.dsp.alignment.replay import Replay, Segment
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.volume import Volume
from streamndr.kernel.assembly import assemble, families, lay_out
from streamndr.kernel.engine import Engine
from streamndr.kernel.summary import summaries
from streamndr.measures.family import Family, seconds_to_keep
from streamndr.measures.whole import WholePair
from streamndr.native.memory import Blueprint
from streamndr.offline.passes import Pass, Thinning
from streamndr.offline.signals import Signal, SignalPair
from streamndr.offline.survey import survey
from streamndr.options import LONGEST_MISSING, Settings, resolve

SHORTEST = 0.25
_OPENING = 2.0  # Seconds.
_NO_MEASURES = replace(resolve({"delay": 0, "gain_db": 0}, streaming=True), measures=())


class Layout(NamedTuple):
    """What decides an offline engine's blueprint."""

    rates: tuple[int, int]
    settings: Settings
    dtype: np.dtype[np.void] | None = None
    whole_seconds: float = 0.0
    needs_spectra: bool = True
    course: tuple[Segment, ...] = ()
    extend: Callable[[Engine], None] | None = None


class PairScorer:
    """Making one runs the main pass, and refuses signals that must not be scored."""

    def __init__(
        self,
        pair: SignalPair,
        settings: Settings,
        *,
        trim: bool,
        dtype: np.dtype[np.void] | None = None,
        thin: Thinning | None = None,
        needs_spectra: bool = True,
        extend: Callable[[Engine], None] | None = None,
    ) -> None:
        self._pair, self._settings = pair, settings
        shortest = min(signal.seconds for signal in pair)
        _check_length(settings.measures, shortest)
        self._course = (
            survey(pair, settings.max_delay, settings.reference)
            if settings.delay is None
            else [Segment(0.0, settings.delay)]
        )
        self._first_delay = self._course[0].delay if self._course else 0.0
        is_constant = len(self._course) < 2 and not any(segment.drift for segment in self._course)
        self._layout = Layout(
            rates=(pair[0].rate, pair[1].rate),
            settings=_for_the_kernel(settings, dtype is not None),
            dtype=dtype,
            whole_seconds=seconds_to_keep(shortest),
            needs_spectra=needs_spectra or self._first_delay < 0 or pair[1].seconds < pair[0].seconds,
            course=() if is_constant else tuple(self._course),
            extend=extend,
        )
        self._trim, self._gain = trim, 1.0
        self._opening_peak = (
            _opening_peak(pair[0], -self._first_delay) if self._first_delay < -HOP_SECONDS and not trim else 0.0
        )
        self.main = self._run_and_undo_volume(thin)
        clean_seconds, processed_seconds = self._seconds = self.main.read_to_the_end(pair)
        self._check(clean_seconds, processed_seconds, trim)
        if trim:
            delay = self.main.timeline.delay
            self._seconds = min(clean_seconds, processed_seconds - delay), min(processed_seconds, clean_seconds + delay)

    def summaries(self, *, speech_only: bool = False) -> dict[str, float]:
        main, wanted = self.main, self._settings.measures
        values = summaries(main.engine, self._layout.settings.measures, speech_only=speech_only)
        states = {type(one): main.view(one) for one in main.blueprint.root.measures if isinstance(one, Family)}
        if unfinished := {kind: state for kind, state in states.items() if state.needs_second_pass}:
            values |= self._second_pass(unfinished)
        whole: Mapping[str, float] | WholePair = values
        if any(MEASURES[name].function for name in wanted):
            finished = {name: value for name, value in values.items() if not MEASURES[name].function}
            whole = WholePair(self._pair, self._seconds, states, finished, self._steady_delay())
        for name in wanted:
            if math.isnan(whole[name]) and (least := MEASURES[name].least_speech):
                raise ValueError(f"{self._pair[0].name} has too little speech for {name}, which needs {least}.")
        return {name: whole[name] for name in wanted}

    def _steady_delay(self) -> float | None:
        """Return the delay if it never moved, and processed lacks none of the speech."""
        walk = self.main.engine.walk
        is_whole = walk.dropped - walk.left_out * HOP_SECONDS < 3 * HOP_SECONDS and not walk.dropped_at_end
        return self.main.timeline.delay if is_whole and not self._layout.course else None

    def _run(self, layout: Layout, thin: Thinning | None = None) -> Pass:
        this = self._begin(layout, thin)
        this.run([signal.blocks() for signal in self._pair])
        return this

    def _run_and_undo_volume(self, thin: Thinning | None) -> Pass:
        """Most pairs have no volume to undo, and are scored by the pass that looks for it."""
        layout = self._layout
        if not layout.settings.finds_gain:
            return self._run(layout, thin)
        first = self._run(layout._replace(dtype=None) if thin else layout)  # `thin` sees each row only once.
        first.finish()
        for volume in first.blueprint.root.steering:
            if isinstance(volume, Volume):
                self._gain = 10 ** (first.view(volume).gain_db / 20)
        return self._run(layout, thin) if thin or self._gain != 1 else first

    def _begin(self, layout: Layout, thin: Thinning | None = None) -> Pass:
        this = Pass(_blueprint(layout), layout.dtype, thin)
        delay = self._first_delay if self._course else None
        this.engine.begin_with_hindsight(delay, self._gain, self._opening_peak, trim=self._trim)
        return this

    def _second_pass(self, unfinished: dict[type[Family], Family]) -> dict[str, float]:
        whole = (name for name in self._layout.settings.measures if not MEASURES[name].streaming)
        names = tuple(name for name in whole if families([name])[0] in unfinished)
        settings = replace(self._layout.settings, measures=names)
        again = self._begin(self._layout._replace(settings=settings, whole_seconds=0.0, extend=None))
        for family in again.blueprint.root.measures:
            if isinstance(family, Family):
                again.view(family).begin_second_pass(unfinished[type(family)])
        again.run([signal.blocks() for signal in self._pair])
        return summaries(again.engine, names)

    def _check(self, clean_seconds: float, processed_seconds: float, trim: bool) -> None:
        (clean, processed), engine = self._pair, self.main.engine
        aligned_end = processed_seconds - self.main.timeline.delay
        unexplained = clean_seconds - aligned_end - max(self.main.timeline.delay, 0)
        delay = self._settings.delay or 0.0  # One that was found took enough common speech to find it.
        common = min(clean_seconds + min(delay, 0), processed_seconds - max(delay, 0))
        if common < SHORTEST - 1e-9:
            raise ValueError(
                f"{clean.name} and {processed.name} have {math.floor(max(common, 0) * 1000) / 1000} s in common. "
                f"Scoring needs at least {SHORTEST} s."
            )
        if unexplained > LONGEST_MISSING + 1e-9 and not trim:
            raise ValueError(
                f"{processed.name} ends {clean_seconds - aligned_end:.2f} s before {clean.name} does. "
                "To score only the common part, use trim=True or --trim."
            )
        if engine.needs_spectra and not engine.results.scored.clean_energy:
            raise ValueError(f"{clean.name} is silent: all of it that was scored is zero. Check the input.")


@lru_cache(maxsize=32)
def _for_the_kernel(settings: Settings, has_rows: bool) -> Settings:
    return replace(
        settings, measures=in_kernel(settings.measures), delay=0.0, model=settings.model if has_rows else None
    )


@lru_cache(maxsize=32)
def _blueprint(layout: Layout) -> Blueprint[Engine]:
    engine = assemble(
        layout.rates,
        layout.settings,
        layout.dtype,
        whole_seconds=layout.whole_seconds,
        needs_spectra=layout.needs_spectra,
        extend=layout.extend,
    )
    if layout.course:
        engine.steering.append(Replay(engine.walk, layout.course))
    return lay_out(engine)


def _opening_peak(clean: Signal, seconds: float) -> float:
    """Return the level of the loudest speech just after so many seconds. It tells a pause before them from speech."""
    length, parts = round((seconds + _OPENING) * clean.rate), []
    for block in clean.blocks():
        parts.append(block[:length])
        if not (length := length - len(parts[-1])):
            break
    this = Pass(_blueprint(Layout((clean.rate, clean.rate), _NO_MEASURES)))
    this.run([iter(parts), iter(parts)])
    return float(this.engine.activity.for_peak.levels.max())


def _check_length(names: tuple[str, ...], seconds: float) -> None:
    for name in names:
        if seconds > (longest := MEASURES[name].longest):
            raise ValueError(f"{name} takes at most {longest:g} s, and this is {seconds:.1f} s. Score shorter clips.")
