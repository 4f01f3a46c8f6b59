"""Decides when the delay is locked or has stepped. The path proposes, and the waveforms check and refine."""

import math

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.legs import ENVELOPE_ERROR, Legs, is_from_waveforms
from streamndr.dsp.alignment.path import reward
from streamndr.dsp.alignment.probe import LOOK_BACK, Probe
from streamndr.dsp.alignment.search import LEAK, MOST_DOUBT, Search
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.alignment.waveforms import MANY_FRAMES, NOTHING, Sighting, WaveformSearch
from streamndr.dsp.frame import HOP_SECONDS, Frame
from streamndr.dsp.timeline import JUMP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.plugins import Plugin

_SPEECH_TO_LOCK, _SPEECH_TO_LOCK_FAINT = 8, 64  # Frames. What is faint may be crosstalk, ahead of the real output.
_GAIN_TO_PROBE, _GAIN_TO_TRUST = 0.15, 6.0  # What the path must earn, with the waveforms' word and without.
_NEAR, _CAUTION = 40, 0.08  # Past so many hops there are so many lags that one may match by chance.
_ROOM_HOPS = 3  # How far reverberation can hold the path back.
_NEAREST_ECHO = 2.5e-3  # Seconds.
_ECHOLESS = 0.9  # No chain with a strong echo earns this much a frame.
_ALONE = 0.4  # The caution with which a peak that is still found has no room around it.
_FARTHEST_ECHO = 9  # Hops.
_FRAMES_PER_LOOK = 32
_MOST_TRUST = 16
_PATIENCE = round(3 / HOP_SECONDS)
_LAST_TRIES = 8


def reach_in_hops(max_delay: float) -> int:
    return math.ceil(max_delay / HOP_SECONDS) + 1


class Aligner(Plugin):
    frame: Frame
    activity: Activity
    search: Search
    probe: Probe
    waveforms: WaveformSearch
    """Watches the delay in use."""
    watched_since: int
    legs: Legs
    trust: int
    """How well the waveform has survived of late. At 0, as through a vocoder, only the path is left to go by."""
    probed_gain: float
    """What the path had earned when it was last probed."""
    looked_at: int
    """The frame at which the path last measured the delay in use."""
    unmatched: int
    """Hops of speech in which processed had sound that matched nowhere."""
    stray_time: float
    stray_delay: float
    """The last sighting, if it did not fit the track."""

    def __init__(self, walk: Walk, activity: Activity, max_delay: float, log_rows: int) -> None:
        super().__init__()
        self.frame, self.activity, self.legs = walk.frame, activity, Legs(walk, log_rows)
        self.search = Search(walk.frame, reach_in_hops(max_delay))
        self.probe, self.waveforms = Probe(walk.frame, self.search.prints), WaveformSearch()
        self.trust = self.watched_since = self.looked_at = self.unmatched = 0
        self.probed_gain, self.stray_time, self.stray_delay = 0.0, math.nan, math.nan

    @compiled
    def step(self) -> None:
        frame, search, legs = self.frame, self.search, self.legs
        if not legs.is_news():
            return
        if legs.has_stepped:
            legs.has_stepped, self.looked_at = False, frame.index
            search.begin_again()
        search.step(self.activity, legs.has_begun)
        if not search.doubt:
            self.probed_gain, self.unmatched = 0.0, 0
        elif search.speech_frames >= (_SPEECH_TO_LOCK if search.prints.gain > LEAK else _SPEECH_TO_LOCK_FAINT):
            self._consult_path()
        if legs.has_begun and self.activity.speech and not legs.has_stepped:
            self._watch()
        legs.follow_drift()
        frame.timeline.searching = search.doubt > 0 and frame.index - search.last_speech < search.path.reach

    @compiled
    def finish(self) -> None:
        """With nothing more to wait for, use all the speech that is still in memory."""
        if not self.legs.has_begun:
            self._try_the_best_lags()
        elif not self.legs.has_stepped and (not self.trust or self.legs.speech_frames < 3 * _FRAMES_PER_LOOK):
            self._look_for_direct_sound(self.frame.index - 1)

    @compiled
    def _consult_path(self) -> None:
        search, legs, now = self.search, self.legs, self.frame.index
        lag, leap, gain = search.path.best(now)
        has_grown = gain > 1.1 * self.probed_gain + _GAIN_TO_PROBE
        self.probed_gain = gain if has_grown else min(self.probed_gain, gain)
        if not has_grown or (legs.has_begun and lag == 0 and gain < _GAIN_TO_TRUST):
            return
        sighting = self._check(lag, leap, gain)
        if math.isnan(sighting.delay):
            return
        hops = (sighting.delay - self.frame.timeline.delay) / HOP_SECONDS
        if not legs.has_begun:
            search.usual_reward = reward(search.mean_match(lag, leap)[0])
            self._begin_leg(sighting, 0, now - max(lag, 0))
        elif abs(hops) > (
            JUMP / HOP_SECONDS if is_from_waveforms(sighting) else _ROOM_HOPS + 0.5 if self.trust else 1.5
        ):
            first = search.first_frame_at(round(hops) or lag, now)
            # A frame takes a new delay for its last quarter, so the step falls in the middle of the next one.
            self._step(sighting, first - 1, now - max(lag, 0))
        else:
            self._confirm(leap)
            if not (self.trust or is_from_waveforms(sighting)):
                self._follow_path(sighting)

    @compiled
    def _check(self, lag: int, leap: int, gain: float) -> Sighting:
        """Return the delay that a lag stands for, if the waveforms bear it out or it has long stood out by itself."""
        search, now = self.search, self.frame.index
        is_near = self.legs.has_begun and abs(lag) <= _NEAR
        # Just after the delay in use has failed, a near lag that earns well is very likely the new one.
        is_prompt = is_near and self.trust > 0 and now - search.path.first < abs(lag) + _NEAR
        caution = -min(gain, 4.0) / 20 if is_prompt else 0.0 if self.trust else _CAUTION
        sighting = self.probe.sight(lag, leap, now, 2 * MANY_FRAMES, caution)
        could_be_chance = self.legs.has_begun and not self.trust and abs(lag) <= _ROOM_HOPS
        if not (math.isnan(sighting.delay) or could_be_chance) and (is_near or self.probe.waveforms.frames >= 8):
            return sighting
        if gain >= _GAIN_TO_TRUST and search.stands_out(lag, leap, 40 if is_near else 96):
            return self._by_path(lag, leap)
        return NOTHING

    @compiled
    def _watch(self) -> None:
        """Measure the delay in use, as often as the speech allows."""
        frame, search, legs, waveforms = self.frame, self.search, self.legs, self.waveforms
        if not search.prints.can_match(frame.index, frame.index):
            return
        legs.speech_frames += 1
        self.unmatched += search.doubt > 0
        if self.unmatched == _PATIENCE:
            legs.lose_lock()
        if legs.speech_frames % _FRAMES_PER_LOOK == 0 and search.doubt < MOST_DOUBT / 2:
            self._look_without_waveform()
        if frame.index % 2 == 0 or legs.has_stepped:
            return
        if not waveforms.frames or (search.doubt > 1 and self.watched_since < search.path.first):
            waveforms.clear()  # Frames from before a step would go on confirming the old delay.
            self.watched_since = frame.index
        waveforms.add(frame.fft.spectra, frame.centre(frame.index), frame.timeline.delay + frame.timeline.residue)
        # Steps come in crowds, as from time-stretching, so after one the next is looked for sooner.
        is_unsettled = self.trust > 0 and (search.is_in_earnest() or (legs.start > 0 and legs.speech_frames < 64))
        frames = waveforms.frames
        if frames >= (4 if is_unsettled else 16) and not frames & (frames - 1):
            sighting = waveforms.sight(self.trust > 0, 0.0 if self.trust else _CAUTION)
            if frames >= 4 * MANY_FRAMES or not math.isnan(sighting.delay):
                waveforms.clear()
            if not math.isnan(sighting.delay):
                self._consider(sighting)

    @compiled
    def _consider(self, sighting: Sighting) -> None:
        """Take a sighting as one more point of the track, as a small step or as a stray."""
        frame, legs, waveforms = self.frame, self.legs, self.waveforms
        change, last_time = sighting.delay - frame.timeline.delay, legs.tracker.time
        if self.trust and legs.extend(sighting):
            self.trust, self.stray_delay = min(self.trust + 4, _MOST_TRUST), math.nan
            if self.watched_since >= self.search.path.first or not self.search.doubt:
                self._confirm(self.watched_since)
            return
        is_seen_twice = abs(sighting.delay - self.stray_delay) < JUMP / 4 + 2 * sighting.error
        if not (is_seen_twice or (waveforms.is_sure and self.trust and abs(change) > JUMP)):
            self.stray_time, self.stray_delay = sighting.time, sighting.delay
        elif not self.trust:  # The same leg, better measured.
            self._begin_leg(sighting, legs.start, frame.index)
        elif abs(change) > JUMP:
            since = (last_time + (self.stray_time if is_seen_twice else sighting.time)) / 2
            self._step(sighting, legs.frame_at(since), frame.index)
        else:
            legs.bend(sighting)

    @outlined
    def _step(self, sighting: Sighting, first: int, seen_until: int) -> None:
        """Begin a leg at a frame, unless the new delay was there before it too: then one of the two is an echo."""
        search, legs, change = self.search, self.legs, sighting.delay - self.frame.timeline.delay
        is_sure = search.doubt >= MOST_DOUBT and self.probed_gain > 2 * _GAIN_TO_TRUST
        could_echo = (
            _NEAREST_ECHO < abs(change) < _NEAR * HOP_SECONDS and not is_sure and search.usual_reward < _ECHOLESS
        )
        is_young = first - legs.first_frame() < LOOK_BACK
        if search.was_on_a_leak():
            self._begin_leg(sighting, 0, seen_until)
        elif not (could_echo and self.probe.finds(sighting.delay, legs.first_frame(), first - 4)):
            self._begin_leg(sighting, legs.hop_of(first), seen_until)
        elif change < 0 and (
            legs.tracker.sightings == 1 or (is_young and self._holds_throughout(sighting.delay, first))
        ):
            self._begin_leg(sighting, legs.start, seen_until)

    @compiled
    def _look_without_waveform(self) -> None:
        legs, now = self.legs, self.frame.index
        had_trust, self.trust = self.trust > 0, max(self.trust - 1, 0)
        is_due = legs.speech_frames // _FRAMES_PER_LOOK in (3, 8)
        if ((is_due or (had_trust and not self.trust)) and self._look_for_direct_sound(now)) or self.trust:
            return
        if had_trust and legs.tracker.sightings == 1:  # A vocoder can match the waveform for a syllable, but not again.
            self._begin_leg(self._by_path(0, self.search.oldest), legs.start, now)
        elif had_trust:
            self.trust = 1  # Noise hides the waveform for now. The path would only add its bias.
        else:
            self._follow_path(self._by_path(0, self.looked_at))

    @outlined
    def _look_for_direct_sound(self, until: int) -> bool:
        """In a room the path comes out late, and the direct sound shows only over much speech."""
        if self.trust:
            if self.search.usual_reward > _ECHOLESS:
                return False
            if not math.isnan(self.probe.sight(0, self.legs.first_frame() - 1, until, 2 * MANY_FRAMES, _ALONE).delay):
                self.trust = _MOST_TRUST
                return True
        for early in _FARTHEST_ECHO, 6, 3, 2, 1, 0:
            sighting = self.probe.sight(-early, self.legs.first_frame() + early - 1, until, 4 * MANY_FRAMES, 0.0)
            if self.probe.waveforms.frames >= MANY_FRAMES and self._holds_throughout(sighting.delay, until):
                if not self.trust or sighting.delay < self.frame.timeline.delay - _NEAREST_ECHO:
                    self._begin_leg(sighting, self.legs.start, until)
                self.trust = _MOST_TRUST
                return True
        return False

    @compiled
    def _holds_throughout(self, delay: float, until: int) -> bool:
        """A vocoder matches the waveform by chance now and then, but not at one delay both early and late."""
        if math.isnan(delay):
            return False
        oldest = max(self.legs.first_frame(), until - LOOK_BACK)
        middle = self.search.middle_of_speech(oldest, until)
        return self.probe.finds(delay, oldest, middle) and self.probe.finds(delay, middle, until)

    @compiled
    def _try_the_best_lags(self) -> None:
        search, now, found = self.search, self.frame.index - 1, NOTHING
        if not search.speech_frames:
            return
        search.prints.take_all_as_speech()  # A short clip may be all speech, with no pause to tell it by.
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
    def _begin_leg(self, sighting: Sighting, hop: int, seen_until: int) -> None:
        self.legs.begin(sighting, hop, seen_until)
        self.trust = max(self.trust, 2) if is_from_waveforms(sighting) else 0
        self.stray_delay, self.unmatched = math.nan, 0
        self.search.accept_gain()
        self.waveforms.clear()

    @outlined
    def _confirm(self, since: int) -> None:
        self.search.confirm(since)
        self.frame.timeline.locked, self.unmatched = True, 0

    @compiled
    def _follow_path(self, sighting: Sighting) -> None:
        self.looked_at = self.frame.index
        self.legs.extend_loosely(sighting)

    @outlined
    def _by_path(self, lag: int, after: int) -> Sighting:
        frame = self.frame
        middle = (max(after, frame.index - 128) + frame.index) // 2 - max(lag, 0)
        delay = frame.timeline.delay + self.search.refine(lag, after) * HOP_SECONDS
        return Sighting(frame.centre(middle), delay, ENVELOPE_ERROR)
