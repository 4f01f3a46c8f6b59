"""Decides when the delay is locked, when it has jumped and how it drifts, with a bounded amount of work per hop."""

import math

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.envelopes import EnvelopeSearch
from streamndr.dsp.alignment.probe import PROBE_HISTORY, Probe
from streamndr.dsp.alignment.tracker import Tracker
from streamndr.dsp.alignment.waveforms import NOTHING, Sighting, WaveformSearch
from streamndr.dsp.frame import HOP_SECONDS, Frame
from streamndr.dsp.timeline import JUMP
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles

ENVELOPE_ERROR = 2e-3
"""The error of a sighting that has no waveform to go by, in seconds."""
LOG_ROWS, LOG_COLUMNS = 1024, 4

_SEARCH_EVERY = 8  # Hops.
_SPEECH_TO_PROBE, _CONTRAST_TO_PROBE = 48, 1.5
_SPEECH_TO_TRUST, _CONTRAST_TO_TRUST, _HOPS_TO_TRUST = 64, 2.5, 32  # Without the waveform's word.
_MARGIN_TO_LEAVE = 1.5
_FRAMES_PER_SIGHTING, _SIGHTINGS_TO_GIVE_UP = 16, 4
_LAST_TRIES = 4


def reach_in_hops(max_delay: float) -> int:
    return math.ceil(max_delay / HOP_SECONDS) + 1


def history_in_hops(max_delay: float) -> int:
    """Return how far the aligner looks back on the 8 kHz signals."""
    return reach_in_hops(max_delay) + PROBE_HISTORY


class Aligner(Plugin):
    frame: Frame
    activity: Activity
    envelopes: EnvelopeSearch
    probe: Probe
    """Checks the envelopes' best lag against the waveforms."""
    held: int
    """Speech hops for which that lag has stood out."""
    waveforms: WaveformSearch
    """Watches the delay in use."""
    has_waveform: bool
    tracker: Tracker
    stray_time: float
    stray_delay: float
    """The last sighting, if the tracker did not believe it."""
    log: Doubles
    """A ring of sightings, each with the time at which it began a new delay, or NaN."""
    logged: int

    def __init__(self, frame: Frame, activity: Activity, max_delay: float) -> None:
        super().__init__()
        self.frame, self.activity = frame, activity
        self.envelopes = EnvelopeSearch(reach_in_hops(max_delay))
        self.probe, self.held = Probe(frame, self.envelopes), 0
        self.waveforms, self.has_waveform, self.tracker = WaveformSearch(), False, Tracker()
        self.stray_time = self.stray_delay = math.nan
        self.log, self.logged = np.zeros(LOG_ROWS * LOG_COLUMNS), 0

    @compiled
    def step(self) -> None:
        frame, timeline = self.frame, self.frame.timeline
        self.envelopes.step(frame, self.activity.speech)
        self.probe.advance(4)
        if frame.index % _SEARCH_EVERY == 0 and self.envelopes.speech_hops >= _SPEECH_TO_PROBE:
            self._search()
        elif timeline.locked and self.activity.speech and frame.index % 2:
            self._watch()
        if self.tracker.drifting and not timeline.moved:
            timeline.follow(self.tracker.delay_at(frame.centre(frame.index + 1)))

    @compiled
    def finish(self) -> None:
        """With nothing more to wait for, try the best few lags on all the speech that is left in memory."""
        envelopes, probe = self.envelopes, self.probe
        lag = envelopes.best_lag()
        sighting = NOTHING
        if self.frame.timeline.locked or not envelopes.speech_hops:
            return
        if envelopes.speech_hops >= _SPEECH_TO_TRUST and envelopes.contrast(lag, False) >= _CONTRAST_TO_TRUST:
            sighting = self._by_envelope(lag)
        for _ in range(_LAST_TRIES):
            probe.begin(lag, PROBE_HISTORY)
            probe.advance(PROBE_HISTORY)
            found = probe.sight()
            if not math.isnan(found.delay):
                sighting = found
                break
            envelopes.rule_out(lag)
            lag = envelopes.best_lag()
        if not math.isnan(sighting.delay):
            self._record(sighting, 0.0)

    @compiled
    def _search(self) -> None:
        """Look for a first lock or a jump."""
        frame, envelopes, probe, locked = self.frame, self.envelopes, self.probe, self.frame.timeline.locked
        lag = envelopes.best_lag()
        is_elsewhere = not locked or envelopes.height(lag, lag) > _MARGIN_TO_LEAVE * envelopes.height(-1, 1)
        contrast = envelopes.contrast(lag, locked) if is_elsewhere else 0.0
        if contrast < _CONTRAST_TO_PROBE:
            probe.running = False
            return
        if not probe.is_near(lag):
            probe.begin(lag, 2 * _SPEECH_TO_PROBE)
            self.held = 0
        if contrast < _CONTRAST_TO_TRUST:
            self.held = 0
        elif envelopes.was_speech(frame.index - max(lag, 0)):
            self.held += _SEARCH_EVERY
        sighting = probe.sight()
        if (
            math.isnan(sighting.delay)
            and self.held > _HOPS_TO_TRUST
            and envelopes.speech_hops >= _SPEECH_TO_TRUST
        ):
            sighting = self._by_envelope(lag)
        if not math.isnan(sighting.delay):
            probe.running = False
            if not locked or abs(sighting.delay - frame.timeline.delay) > max(JUMP, 2 * sighting.error):
                self._lock(sighting, frame.centre(envelopes.change_point(frame, lag)) if locked else 0.0)

    @compiled
    def _watch(self) -> None:
        """Measure the delay in use, as often as the speech allows."""
        frame, waveforms, timeline = self.frame, self.waveforms, self.frame.timeline
        waveforms.add(frame.spectra, frame.centre(frame.index), timeline.delay + timeline.residue)
        if waveforms.frames % _FRAMES_PER_SIGHTING:
            return
        sighting = waveforms.sight(self.has_waveform)
        if math.isnan(sighting.delay):
            if waveforms.frames < _SIGHTINGS_TO_GIVE_UP * _FRAMES_PER_SIGHTING:
                return
            lag = self.envelopes.best_lag()
            if (
                not self.has_waveform
                and abs(lag) < 2
                and self.envelopes.contrast(lag, False) >= _CONTRAST_TO_TRUST
            ):
                sighting = self._by_envelope(lag)
        waveforms.clear()
        if not math.isnan(sighting.delay):
            self._consider(sighting)

    @compiled
    def _consider(self, sighting: Sighting) -> None:
        tracker = self.tracker
        is_first_waveform = sighting.error < ENVELOPE_ERROR and not self.has_waveform
        if is_first_waveform:
            tracker.drifting = False
            self._lock(sighting, math.nan)
        elif tracker.update(sighting):
            self._record(sighting, math.nan)
        elif abs(sighting.delay - self.stray_delay) < JUMP / 2:  # Twice is no accident.
            if abs(sighting.delay - tracker.delay_at(sighting.time)) > JUMP:
                self._lock(sighting, (tracker.time + self.stray_time) / 2)
            else:
                tracker.begin(sighting)
                tracker.drifting = True
                self._record(sighting, math.nan)
        else:
            self.stray_time, self.stray_delay = sighting.time, sighting.delay

    @compiled
    def _lock(self, sighting: Sighting, since: float) -> None:
        timeline = self.frame.timeline
        self.tracker.jump(sighting)
        self.has_waveform = sighting.error < ENVELOPE_ERROR
        self._record(sighting, since)
        timeline.set_delay(sighting.delay)
        timeline.moved |= timeline.delay != 0 and not timeline.locked
        timeline.locked = True
        self.waveforms.clear()
        self.probe.running = False

    @compiled
    def _by_envelope(self, lag: int) -> Sighting:
        delay = self.frame.timeline.delay + self.envelopes.refine(lag) * HOP_SECONDS
        return Sighting(self.frame.centre(self.frame.index) - 1.0, delay, ENVELOPE_ERROR)

    @compiled
    def _record(self, sighting: Sighting, since: float) -> None:
        at = self.logged % LOG_ROWS * LOG_COLUMNS
        self.log[at], self.log[at + 1], self.log[at + 2] = sighting
        self.log[at + 3] = since
        self.logged += 1
        self.stray_delay = math.nan
