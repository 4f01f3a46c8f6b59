"""Decides when the delay is locked, has stepped or drifts. The path proposes, and the waveforms check and refine."""

import math

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.log import Log
from streamndr.dsp.alignment.path import reward
from streamndr.dsp.alignment.probe import LOOK_BACK, Probe
from streamndr.dsp.alignment.search import Search
from streamndr.dsp.alignment.tracker import Tracker, zero_if_within_error
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.alignment.waveforms import MANY_FRAMES, NOTHING, Sighting, WaveformSearch
from streamndr.dsp.frame import HOP_SECONDS, RATE, Frame
from streamndr.dsp.timeline import JUMP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.plugins import Plugin

ENVELOPE_ERROR = 3e-3
"""The error of a sighting that has no waveform to go by, in seconds."""

_GAIN_TO_PROBE, _GAIN_TO_TRUST = 0.15, 6.0  # What a leg of the path must earn: with the waveforms' word, and without.
_NEAR, _CAUTION = 40, 0.08
_ROOM_HOPS = 3  # How far reverberation can hold the path back.
_SHORTEST_LEG = 10  # Hops.
_FRAMES_PER_LOOK = 32
_PATIENCE = round(3 / HOP_SECONDS)
_LAST_TRIES = 8
_LARGEST_OFFSET = 2 / RATE


@compiled
def is_from_waveforms(sighting: Sighting) -> bool:
    return sighting.error < ENVELOPE_ERROR


def reach_in_hops(max_delay: float) -> int:
    return math.ceil(max_delay / HOP_SECONDS) + 1


class Aligner(Plugin):
    frame: Frame
    walk: Walk
    activity: Activity
    search: Search
    probe: Probe
    waveforms: WaveformSearch
    """Watches the delay in use."""
    tracker: Tracker
    log: Log
    has_locked: bool
    has_waveform: bool
    """The delay was measured on the waveforms, and not only on the path."""
    leg_start: int
    """The hop at which the delay last stepped."""
    next_hop: int
    """Hops before it have been seen, though they may come by again to be mended."""
    has_stepped: bool
    probed_gain: float
    """What the path's last leg had earned when it was last probed."""
    speech_frames: int
    """In this leg."""
    looked_at: int
    unmatched: int
    """Hops of speech in which processed had sound that matched nowhere."""
    drifting: bool
    """The delay in use follows the tracker's. Until then it holds still."""
    offset: float
    stray_time: float
    stray_delay: float
    """The last sighting, if the tracker did not believe it."""

    def __init__(self, walk: Walk, activity: Activity, max_delay: float, log_rows: int) -> None:
        super().__init__()
        self.frame, self.walk, self.activity = walk.frame, walk, activity
        self.search = Search(walk.frame, reach_in_hops(max_delay))
        self.probe, self.waveforms = Probe(walk.frame, self.search.prints), WaveformSearch()
        self.tracker, self.log = Tracker(), Log(log_rows)
        self.has_locked = self.has_waveform = self.has_stepped = self.drifting = False
        self.leg_start = self.next_hop = self.speech_frames = self.looked_at = self.unmatched = 0
        self.probed_gain = self.offset = 0.0
        self.stray_time = self.stray_delay = math.nan

    @compiled
    def step(self) -> None:
        frame, search, walk = self.frame, self.search, self.walk
        if walk.hop < self.next_hop or walk.is_left_out:
            return
        self.next_hop = walk.hop + 1
        if self.has_stepped:
            self.has_stepped, self.looked_at = False, frame.index
            search.begin_again()
        search.step(self.activity, self.has_locked)
        if search.doubt:
            self._consult_path()
        else:
            self.probed_gain, self.unmatched = 0.0, 0
        if self.has_locked and self.activity.speech and not self.has_stepped:
            self._watch()
        if self.drifting and not self.has_stepped:
            walk.course.drift_to(self.tracker.delay_at(frame.centre(frame.index + 1)) - self.offset)
        frame.timeline.searching = search.doubt > 0 and frame.index - search.last_speech < search.path.reach

    @compiled
    def finish(self) -> None:
        """With nothing more to wait for, use all the speech that is still in memory."""
        if self.has_stepped:
            return
        if not self.has_locked:
            self._try_the_best_lags()
        elif not self.has_waveform:
            self._look_for_direct_sound(0, self.search.oldest - 1, self.frame.index - 1)

    @compiled
    def _consult_path(self) -> None:
        search, now = self.search, self.frame.index
        lag, left, gain = search.path.best(now)
        has_grown = gain > self.probed_gain * 1.1 + _GAIN_TO_PROBE
        self.probed_gain = gain if has_grown else min(self.probed_gain, gain)
        if not has_grown or (self.has_locked and lag == 0 and gain < _GAIN_TO_TRUST):
            return
        # The more lags there are to choose from, the likelier it is that one matches by chance.
        is_near = self.has_locked and abs(lag) <= _NEAR
        is_prompt = is_near and now - search.path.first < abs(lag) + _NEAR
        caution = -0.05 * min(gain, 4.0) if is_prompt else 0.0 if is_near else _CAUTION
        sighting = self.probe.sight(lag, left, now, 2 * MANY_FRAMES, caution)
        if not is_near and self.probe.waveforms.frames < 8:
            return
        if math.isnan(sighting.delay):
            if gain >= _GAIN_TO_TRUST and search.stands_out(lag, left, 40 if is_near else 96):
                sighting = self._by_envelope(lag, left)
        if math.isnan(sighting.delay):
            return
        change = abs(sighting.delay - self.frame.timeline.delay)
        if not self.has_locked:
            search.usual_reward = reward(search.mean_match(lag, left)[0])
            self._begin_leg(sighting, 0, now - max(lag, 0))
        elif is_from_waveforms(sighting):
            if change > JUMP:
                self._step(sighting, lag)
            else:
                self._confirm(left)
        elif self.has_waveform and self.tracker.sightings > 1 and change < (_ROOM_HOPS + 0.5) * HOP_SECONDS:
            self._confirm(left)  # Noise or a room hides the waveform for now. The path would only add its bias.
        elif change < 1.5 * HOP_SECONDS:
            self._confirm(left)
            self._follow_envelope(sighting)
        else:
            self._step(sighting, lag)

    @compiled
    def _step(self, sighting: Sighting, lag: int) -> None:
        now = self.frame.index
        hops = round((sighting.delay - self.frame.timeline.delay) / HOP_SECONDS)
        first = self.search.first_frame_at(hops or lag, now)
        # A frame takes a new delay for its last quarter, so the step falls in the middle of the next one.
        self._begin_leg(sighting, self._hop_of(first - 1), now - max(lag, 0))

    @compiled
    def _watch(self) -> None:
        """Measure the delay in use, as often as the speech allows."""
        frame, search, waveforms, timeline = self.frame, self.search, self.waveforms, self.frame.timeline
        self.speech_frames += 1
        if not search.prints.can_match(frame.index, frame.index):
            return
        self.unmatched += search.doubt > 0
        if self.unmatched == _PATIENCE:
            timeline.locked = False
            self.log.add(Sighting(frame.centre(frame.index), math.nan, math.nan), math.nan)
        if not self.has_waveform and self.speech_frames % _FRAMES_PER_LOOK == 0 and search.doubt < 1:
            self._look_without_waveform()
        if frame.index % 2 == 0 or self.has_stepped:
            return
        waveforms.add(frame.fft.spectra, frame.centre(frame.index), timeline.delay + timeline.residue)
        # Steps come in crowds, as from time-stretching, so after one the next is looked for sooner.
        fewest = 4 if search.doubt or (self.leg_start and self.speech_frames < 64) else 16
        if waveforms.frames < fewest or waveforms.frames & (waveforms.frames - 1):
            return
        sighting = waveforms.sight(self.has_waveform, 0.0)
        is_sure, is_echo = waveforms.is_sure, waveforms.shows_zero
        frames = waveforms.frames
        if frames >= 4 * MANY_FRAMES or not math.isnan(sighting.delay):
            waveforms.clear()
        if not math.isnan(sighting.delay):
            self._consider(sighting, is_sure, is_echo)

    @compiled
    def _consider(self, sighting: Sighting, is_sure: bool, is_echo: bool) -> None:
        """Take a sighting as one more point of the track, a small step or a stray."""
        frame, tracker = self.frame, self.tracker
        change = sighting.delay - frame.timeline.delay
        if self.has_waveform and tracker.update(sighting):
            # Its frames may all come from before a step that the path is now following.
            if self._frame_at(sighting.time) >= self.search.path.first or not self.search.doubt:
                self._confirm(self._frame_at(sighting.time))
            self._track(sighting)
            return
        is_seen_twice = abs(sighting.delay - self.stray_delay) < JUMP / 4 + 2 * sighting.error
        since = (tracker.time + (self.stray_time if is_seen_twice else sighting.time)) / 2
        if not (is_seen_twice or (is_sure and self.has_waveform and abs(change) > JUMP)):
            self.stray_time, self.stray_delay = sighting.time, sighting.delay
        elif not self.has_waveform or (is_echo and change < -JUMP):
            self._begin_leg(sighting, self.leg_start, frame.index)  # It is the same delay, better measured.
        elif abs(change) > JUMP:
            self._begin_leg(sighting, self._hop_of(self._frame_at(since)), frame.index)
        else:
            self._begin_drifting()
            tracker.begin(sighting)
            self._track(sighting)

    @compiled
    def _look_without_waveform(self) -> None:
        now, looks = self.frame.index, self.speech_frames // _FRAMES_PER_LOOK
        if looks in (2, 4, 8):
            self._look_for_direct_sound(0, self.search.oldest - 1, now)
        if not self.has_stepped:
            self._follow_envelope(self._by_envelope(0, self.looked_at))

    @outlined
    def _look_for_direct_sound(self, lag: int, after: int, until: int) -> None:
        """In a room the path comes out late, and the direct sound shows only over much speech."""
        for early in range(_ROOM_HOPS, -1, -1):
            sighting = self.probe.sight(lag - early, after + abs(lag - early), until, LOOK_BACK, 0.0)
            if self.probe.waveforms.frames >= MANY_FRAMES and not math.isnan(sighting.delay):
                self._begin_leg(sighting, self.leg_start, until - max(lag, 0))
                self.tracker.sightings += 1
                return

    @outlined
    def _follow_envelope(self, sighting: Sighting) -> None:
        self.has_waveform, self.looked_at = False, self.frame.index
        self.tracker.update_loosely(sighting)
        self._track(sighting)

    @outlined
    def _track(self, sighting: Sighting) -> None:
        if self.tracker.has_moved():
            self._begin_drifting()
        self.stray_delay = math.nan
        self.log.add(sighting, math.nan)

    @compiled
    def _begin_drifting(self) -> None:
        """The coherence measures mind when the phase changes, so the error that recent frames had is kept."""
        if not self.drifting:
            tracker, frame = self.tracker, self.frame
            recently = frame.centre(frame.index - min(self.walk.hop - self.leg_start, 250) // 2)
            error = tracker.delay + tracker.drift * (recently - tracker.time) - frame.timeline.delay
            self.drifting, self.offset = True, min(max(error, -_LARGEST_OFFSET), _LARGEST_OFFSET)

    @outlined
    def _confirm(self, until: int) -> None:
        self.search.confirm(until)
        self.frame.timeline.locked, self.unmatched = True, 0

    @outlined
    def _begin_leg(self, sighting: Sighting, hop: int, seen_until: int) -> None:
        """Take a new delay from a hop on. The frames up to `seen_until` have been searched at it."""
        frame, walk = self.frame, self.walk
        if hop < self.leg_start + _SHORTEST_LEG:  # The last sighting was a pitch period out.
            hop = self.leg_start
        delay = frame.timeline.on_a_sample(zero_if_within_error(sighting.delay, sighting.error))
        self.log.add(sighting, frame.centre(frame.index + hop - walk.hop) if hop else 0.0)
        self.drifting &= hop > self.leg_start
        if hop > self.leg_start:
            self.drifting |= self.tracker.step(sighting)
        else:
            self.tracker.jump(sighting)
        walk.course.change(hop, delay)
        self.leg_start, self.next_hop = hop, max(self._hop_of(seen_until), hop) + 1
        self.has_locked = self.has_stepped = frame.timeline.locked = True
        self.has_waveform, self.stray_delay = is_from_waveforms(sighting), math.nan
        self.speech_frames = self.unmatched = 0
        self.search.accept_gain()
        self.waveforms.clear()

    @compiled
    def _try_the_best_lags(self) -> None:
        search, now, found = self.search, self.frame.index - 1, NOTHING
        search.prints.take_all_as_speech()  # A short clip may be all speech, with no pause to tell it by.
        if not search.speech_frames:
            return
        for _ in range(_LAST_TRIES):
            lag = search.path.take_best_lag()
            until = min(now, search.last_speech + max(lag, 0) + 8)
            sighting = self.probe.sight(lag, abs(lag) - 1, until, LOOK_BACK, _CAUTION)
            if abs(sighting.delay - found.delay) > JUMP:
                return  # A signal that repeats itself fits at several delays.
            if math.isnan(found.delay):
                found = sighting
        if not math.isnan(found.delay):
            self._begin_leg(found, 0, now)

    @outlined
    def _by_envelope(self, lag: int, after: int) -> Sighting:
        frame = self.frame
        delay = frame.timeline.delay + self.search.refine(lag, after) * HOP_SECONDS
        return Sighting(
            frame.centre((max(after, frame.index - 128) + frame.index) // 2 - max(lag, 0)), delay, ENVELOPE_ERROR
        )

    @compiled
    def _hop_of(self, index: int) -> int:
        return index + self.walk.left_out

    @compiled
    def _frame_at(self, time: float) -> int:
        return self.frame.index + round((time - self.frame.centre(self.frame.index)) / HOP_SECONDS)
