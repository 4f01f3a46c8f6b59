"""Decides when the delay is locked, has jumped or drifts, with a bounded amount of work per hop."""

import math

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.envelopes import EnvelopeSearch
from streamndr.dsp.alignment.faintness import Faintness
from streamndr.dsp.alignment.probe import PROBE_HISTORY, Probe
from streamndr.dsp.alignment.tracker import Tracker, zero_if_within_error
from streamndr.dsp.alignment.waveforms import NOTHING, STRONG, Sighting, WaveformSearch
from streamndr.dsp.frame import HOP_SECONDS, RATE, Frame
from streamndr.dsp.timeline import JUMP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles

ENVELOPE_ERROR = 3e-3
"""The error of a sighting that has no waveform to go by, in seconds."""
LOG_ROWS, LOG_COLUMNS = 1024, 4

_SEARCH_EVERY = 8  # Hops.
_SPEECH_TO_PROBE, _CONTRAST_TO_PROBE = 48, 1.5
_CONTRAST_TO_TRUST, _HOPS_TO_TRUST = 2.5, 40  # For a peak that the waveforms do not confirm.
_FRAMES_PER_SIGHTING, _FRAMES_TO_GIVE_UP = 16, 64
_GAIN_TO_JUMP = 4.0  # Perfect matches.
_PROBE_FRAMES_PER_HOP = 4
_LAST_TRIES = 8
_RECENT_FRAMES = 250
_LARGEST_OFFSET = 2 / RATE


@compiled
def is_from_waveforms(sighting: Sighting) -> bool:
    return sighting.error < ENVELOPE_ERROR


def reach_in_hops(max_delay: float) -> int:
    return math.ceil(max_delay / HOP_SECONDS) + 1


def history_in_hops(max_delay: float) -> int:
    """Return how far the aligner looks back on the 8 kHz signals."""
    return reach_in_hops(max_delay) + PROBE_HISTORY


class Aligner(Plugin):
    frame: Frame
    activity: Activity
    faintness: Faintness
    envelopes: EnvelopeSearch
    probe: Probe
    """Checks the envelopes' best lag against the waveforms."""
    held: int
    """Speech hops for which that lag has stood out."""
    waveforms: WaveformSearch
    """Watches the delay in use."""
    has_waveform: bool
    """The delay was measured on the waveforms, and not only on the envelopes."""
    tracker: Tracker
    drifting: bool
    """The delay in use follows the tracker's. Until then it holds still."""
    offset: float
    """A constant error that is left in the phase while it does."""
    stray_time: float
    stray_delay: float
    """The last sighting, if the tracker did not believe it."""
    log: Doubles
    """A ring of sightings, each with the time at which it began a new delay, or NaN."""
    logged: int

    def __init__(self, frame: Frame, activity: Activity, max_delay: float) -> None:
        super().__init__()
        self.frame, self.activity, self.faintness = frame, activity, Faintness()
        self.envelopes = EnvelopeSearch(reach_in_hops(max_delay))
        self.probe, self.held = Probe(frame, self.envelopes), 0
        self.waveforms, self.has_waveform, self.tracker = WaveformSearch(), False, Tracker()
        self.drifting, self.offset = False, 0.0
        self.stray_time = self.stray_delay = math.nan
        self.log, self.logged = np.zeros(LOG_ROWS * LOG_COLUMNS), 0

    @compiled
    def step(self) -> None:
        frame, timeline = self.frame, self.frame.timeline
        self.faintness.step(frame, self.activity.speech)
        self.envelopes.step(frame, self.activity, self.faintness.now)
        self.probe.advance(_PROBE_FRAMES_PER_HOP)
        sighting = NOTHING
        searches = frame.index % _SEARCH_EVERY == 0 and self.envelopes.speech_hops >= _SPEECH_TO_PROBE
        if searches:
            sighting = self._search()
        elif timeline.locked and self.activity.speech and frame.index % 2:
            sighting = self._watch()
        if not math.isnan(sighting.delay):
            self._consider(sighting, searches)
        if self.drifting and not timeline.jumped:
            timeline.follow(self.tracker.delay_at(frame.centre(frame.index + 1)), self.offset)

    @compiled
    def finish(self) -> None:
        """With nothing more to wait for, try the best few lags on all that is left in memory."""
        envelopes, probe, found = self.envelopes, self.probe, NOTHING
        if self.frame.timeline.locked or not envelopes.speech_hops:
            return
        lag = envelopes.best_lag()
        is_clear = envelopes.speech_hops >= _SPEECH_TO_PROBE and envelopes.contrasts(lag)[0] >= _CONTRAST_TO_TRUST
        by_envelope = self._by_envelope(lag) if is_clear else NOTHING
        for _ in range(_LAST_TRIES):
            probe.begin(lag, PROBE_HISTORY)
            probe.advance(PROBE_HISTORY)
            sighting = probe.sight()
            if abs(sighting.delay - found.delay) > JUMP:
                return  # A signal that repeats itself fits at several delays.
            if math.isnan(found.delay):
                found = sighting
            envelopes.rule_out(lag)
            lag = envelopes.best_lag()
        if math.isnan(found.delay):
            found = by_envelope
        if not math.isnan(found.delay):
            self._record(found, 0.0)

    @compiled
    def _search(self) -> Sighting:
        """Look at every lag. While `_watch` keeps confirming the delay, there is never enough speech for this."""
        envelopes, probe = self.envelopes, self.probe
        lag = envelopes.best_lag()
        contrast, one_sided_contrast = envelopes.contrasts(lag)
        # An echo is a rival on one side only. It must not prevent a lock, but nor must it cause a jump.
        if (contrast if self.frame.timeline.locked else one_sided_contrast) < _CONTRAST_TO_PROBE:
            probe.running = False
            return NOTHING
        if not probe.is_near(lag):
            probe.begin(lag, 2 * _SPEECH_TO_PROBE)
            self.held = 0
        if contrast < _CONTRAST_TO_TRUST:
            self.held = 0
        elif envelopes.was_speech(self.frame.index - max(lag, 0)):
            self.held += _SEARCH_EVERY
        sighting = probe.sight()
        return self._by_envelope(lag) if math.isnan(sighting.delay) and self.held >= _HOPS_TO_TRUST else sighting

    @compiled
    def _watch(self) -> Sighting:
        """Measure the delay in use, as often as the speech allows."""
        frame, waveforms, timeline = self.frame, self.waveforms, self.frame.timeline
        waveforms.add(frame.fft.spectra, frame.centre(frame.index), timeline.delay + timeline.residue)
        if waveforms.frames % _FRAMES_PER_SIGHTING:
            return NOTHING
        sighting = waveforms.sight(STRONG, self.has_waveform)
        if waveforms.frames >= _FRAMES_TO_GIVE_UP or not math.isnan(sighting.delay):
            waveforms.clear()
        return sighting

    @compiled
    def _consider(self, sighting: Sighting, from_search: bool) -> None:
        """Take a sighting as the first lock, a jump, one more point of the track, or a stray."""
        frame, tracker = self.frame, self.tracker
        is_waveform, change = is_from_waveforms(sighting), abs(sighting.delay - frame.timeline.delay)
        if not frame.timeline.locked:
            self._lock(sighting, 0.0)
        elif change > JUMP and self.faintness.in_speech:
            self.probe.running = False
        elif from_search and change > (HOP_SECONDS if is_waveform and self.has_waveform else 3 * HOP_SECONDS):
            self._consider_jump(sighting)
        elif is_waveform == self.has_waveform and tracker.update(sighting):
            if tracker.has_moved():
                self._begin_following()
            self._record(sighting, math.nan)
        elif self.has_waveform and not is_waveform:
            if tracker.sightings > 1:  # Noise hides the waveform for now. Envelopes would only add their bias.
                self._begin_search()
            else:  # A vocoder can match the waveform for a syllable, but not again.
                self.has_waveform = False
                tracker.begin(Sighting(tracker.time, tracker.delay, ENVELOPE_ERROR))
                self._record(sighting, math.nan)
        else:
            self._consider_stray(sighting, change)

    @compiled
    def _consider_jump(self, sighting: Sighting) -> None:
        """Jump, unless what matches over there matched here too, as in a recording that is looped."""
        hop, gain = self.envelopes.change_point(self.frame, self.probe.lag)
        if gain > _GAIN_TO_JUMP:
            self._lock(sighting, self.frame.centre(hop))
        else:
            self.probe.running = False

    @compiled
    def _consider_stray(self, sighting: Sighting, change: float) -> None:
        """Believe what does not fit only when it is seen twice running."""
        if not abs(sighting.delay - self.stray_delay) < JUMP / 4 + 2 * sighting.error:
            self.stray_time, self.stray_delay = sighting.time, sighting.delay
            self._begin_search()
        elif is_from_waveforms(sighting) and not self.has_waveform:
            self.drifting = False
            self._lock(sighting, math.nan)
        elif change > JUMP:
            self._lock(sighting, (self.tracker.time + self.stray_time) / 2)
        else:
            self._begin_following()
            self.tracker.begin(sighting)
            self._record(sighting, math.nan)

    @compiled
    def _begin_following(self) -> None:
        """Coherence minds a change of phase, not its value. So go on from the error that recent frames had."""
        frame = self.frame
        if not self.drifting:
            recently = frame.centre(frame.index - min(frame.age, _RECENT_FRAMES) // 2)
            error = self.tracker.delay + self.tracker.drift * (recently - self.tracker.time) - frame.timeline.delay
            self.drifting, self.offset = True, min(max(error, -_LARGEST_OFFSET), _LARGEST_OFFSET)

    @outlined
    def _lock(self, sighting: Sighting, since: float) -> None:
        timeline = self.frame.timeline
        self.tracker.jump(sighting)
        self.has_waveform = is_from_waveforms(sighting)
        self._record(sighting, since)
        timeline.set_delay(zero_if_within_error(sighting.delay, sighting.error))
        timeline.jumped |= timeline.delay != 0 and not timeline.locked
        timeline.locked = True
        self.waveforms.clear()

    @compiled
    def _by_envelope(self, lag: int) -> Sighting:
        frame, envelopes = self.frame, self.envelopes
        delay = frame.timeline.delay + envelopes.refine(lag) * HOP_SECONDS
        return Sighting(frame.centre(frame.index - envelopes.speech_hops // 2), delay, ENVELOPE_ERROR)

    @outlined
    def _record(self, sighting: Sighting, since: float) -> None:
        at = self.logged % LOG_ROWS * LOG_COLUMNS
        self.log[at], self.log[at + 1], self.log[at + 2] = sighting
        self.log[at + 3] = since
        self.logged += 1
        self.faintness.accept()
        self.stray_delay = math.nan
        self._begin_search()

    @compiled
    def _begin_search(self) -> None:
        self.envelopes.begin(self.frame.index)
        self.probe.running = False
