"""Decides when the delay is locked or has stepped. The path proposes, and the waveforms check and refine."""

import math

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.echoes import NEAREST_ECHO, Echoes
from streamndr.dsp.alignment.fingerprints import LEAK
from streamndr.dsp.alignment.legs import Legs, is_from_waveforms
from streamndr.dsp.alignment.path import reward
from streamndr.dsp.alignment.probe import LOOK_BACK, Probe
from streamndr.dsp.alignment.search import MOST_DOUBT, Search
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.alignment.waveforms import MANY_FRAMES, NO_SIGHTING, Sighting, WaveformSearch
from streamndr.dsp.frame import HOP_SECONDS, Frame
from streamndr.dsp.timeline import STEP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.plugins import Plugin

PATIENCE = round(3 / HOP_SECONDS)
"""The hops of speech after which output that matches nowhere is taken for what it is."""

# Frames of speech before a first lock. What is faint may be crosstalk that came ahead of the real output.
_SPEECH_TO_LOCK, _SPEECH_TO_LOCK_FAINT = 8, 64
# Frames of speech in doubt before the votes are counted, so that the waveforms go first, and until each next count.
_SPEECH_TO_COUNT, _FRAMES_PER_COUNT = 160, 16
_WINNING_MARGIN, _LAST_MARGIN = 2.0, 1.5  # A last count is only one chance to be wrong, where a stream has thousands.
# The path is probed each time its lead has grown by so much. With a long lead it can do without the waveforms.
_LEAD_TO_PROBE, _GROWTH_TO_PROBE, _LONG_LEAD = 0.15, 1.1, 6.0
# Beyond so many hops there are so many lags that one may match by chance, and it takes more frames to be sure.
_NEAR, _NEAR_FRAMES, _FAR_FRAMES, _CAUTION = 40, 40, 96, 0.08
# How far the path alone may be off, in seconds: as a vocoder smears the envelope, and as a room holds it back.
_PATH_ERROR, _ROOM_ERROR = 1.5 * HOP_SECONDS, 3.5 * HOP_SECONDS
_FAR_PROBE = 8  # Over fewer frames, any plosive or click matches any other.
_FRAMES_PER_LOOK = 32
_LOOKS_FOR_DIRECT_SOUND = 3, 8
_MOST_TRUST = 16
_LAST_TRIES = 8


def reach_in_hops(max_delay: float) -> int:
    return math.ceil(max_delay / HOP_SECONDS) + 1


class Aligner(Plugin):
    frame: Frame
    activity: Activity
    search: Search
    probe: Probe
    echoes: Echoes
    legs: Legs
    waveforms: WaveformSearch
    watched_since: int
    """They watch the delay in use, from this frame on."""
    trust: int
    """The looks for which the waveform counts as surviving. At 0, as through a vocoder, only the path is left."""
    probed_lead: float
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
        self.echoes = Echoes(self.search, self.probe, self.legs)
        self.trust = self.watched_since = self.looked_at = self.unmatched = 0
        self.probed_lead, self.stray_time, self.stray_delay = 0.0, math.nan, math.nan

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
            self.probed_lead, self.unmatched = 0.0, 0
        elif search.speech_frames >= (_SPEECH_TO_LOCK if search.prints.gain > LEAK else _SPEECH_TO_LOCK_FAINT):
            self._consult_path()
        waited = self.unmatched if legs.has_begun else search.speech_frames
        if self.activity.speech and waited >= _SPEECH_TO_COUNT and waited % _FRAMES_PER_COUNT == 0:
            self._count_votes(frame.index, _WINNING_MARGIN)
        if legs.has_begun and self.activity.speech and not legs.has_stepped:
            self._watch()
        legs.follow_drift()
        frame.timeline.searching = search.doubt > 0 and frame.index - search.last_speech < search.path.reach

    @compiled
    def finish(self) -> None:
        """With nothing more to wait for, use all the speech that is still in memory."""
        legs, last = self.legs, self.frame.index - 1
        if not legs.has_begun:
            self._try_the_best_lags(last)
        elif not legs.has_stepped and (not self.trust or legs.speech_frames < 3 * _FRAMES_PER_LOOK):
            self._look_for_direct_sound(last)

    @compiled
    def _consult_path(self) -> None:
        search, legs, now = self.search, self.legs, self.frame.index
        lag, leap, lead = search.path.best(now)
        has_grown = lead > _GROWTH_TO_PROBE * self.probed_lead + _LEAD_TO_PROBE
        self.probed_lead = lead if has_grown else min(self.probed_lead, lead)
        if not has_grown or (legs.has_begun and lag == 0 and lead < _LONG_LEAD):
            return
        sighting = self._check(lag, leap, lead)
        if not math.isnan(sighting.delay):
            self._act_on(sighting, lag, leap, now)

    @outlined
    def _act_on(self, sighting: Sighting, lag: int, leap: int, now: int) -> None:
        """Lock, step or confirm, given the delay that a lag has stood for since the frame `leap`."""
        search, legs = self.search, self.legs
        change, seen_until = sighting.delay - self.frame.timeline.delay, now - max(lag, 0)
        path_error = _ROOM_ERROR if self.trust else _PATH_ERROR
        if not legs.has_begun:
            search.usual_reward = reward(search.mean_match(lag, leap)[0])
            self._begin_leg(sighting, 0, seen_until)
        elif abs(change) > (STEP if is_from_waveforms(sighting) else path_error):
            # A frame takes a new delay for its last quarter, so the step falls in the middle of the next one.
            self._step(sighting, search.first_frame_at(round(change / HOP_SECONDS) or lag, now) - 1, seen_until)
        else:
            self._confirm(leap)
            if not (self.trust or is_from_waveforms(sighting)):
                self._follow_path(sighting)

    @outlined
    def _count_votes(self, now: int, least_margin: float) -> None:
        path = self.search.path
        lag, margin = path.votes.winner(path.covered)
        if margin > least_margin:
            self._act_on(self.search.sight(lag, path.first), lag, path.first, now)

    @compiled
    def _check(self, lag: int, leap: int, lead: float) -> Sighting:
        """Return the delay that a lag stands for, if the waveforms bear it out or it has long stood out by itself."""
        search, now = self.search, self.frame.index
        is_near = self.legs.has_begun and abs(lag) <= _NEAR
        caution = 0.0 if self.trust else 2 * _CAUTION if now - leap < 2 * MANY_FRAMES else _CAUTION
        if is_near and self.trust and now - search.path.first < abs(lag) + _NEAR:
            # Just after the delay in use has failed, such a lag is very likely right. That is worth least in a room,
            # where chance peaks are common, and in a clear chain, where the true one is tall anyway.
            caution = -min(lead / 8, 0.28, search.usual_reward / 2, 1.1 - search.usual_reward)
        sighting = self.probe.sight(lag, leap, now, 2 * MANY_FRAMES, caution)
        if math.isnan(sighting.delay) and is_near and now - leap > _NEAR_FRAMES:  # It may have stepped again since.
            sighting = self.probe.sight(lag, now - _NEAR_FRAMES // 2, now, MANY_FRAMES, max(caution, 0.0))
        could_be_chance = self.legs.has_begun and not self.trust and abs(lag) * HOP_SECONDS < _ROOM_ERROR
        if not (math.isnan(sighting.delay) or could_be_chance) and (
            is_near or self.probe.waveforms.frames >= _FAR_PROBE
        ):
            return sighting
        if lead >= _LONG_LEAD and search.stands_out(lag, leap, _NEAR_FRAMES if is_near else _FAR_FRAMES):
            return search.sight(lag, leap)
        return NO_SIGHTING

    @compiled
    def _watch(self) -> None:
        """Measure the delay in use, as often as the speech allows."""
        frame, search, legs, waveforms = self.frame, self.search, self.legs, self.waveforms
        if not search.prints.can_match(frame.index, frame.index):
            return
        legs.speech_frames += 1
        self.unmatched += search.doubt > 0
        if self.unmatched == PATIENCE:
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
        has_just_stepped = legs.start > 0 and legs.speech_frames < 2 * _FRAMES_PER_LOOK
        frames, fewest = waveforms.frames, 4 if self.trust and (has_just_stepped or search.is_in_earnest()) else 16
        if frames >= fewest and not frames & (frames - 1):  # At each doubling.
            sighting = waveforms.sight(self.trust > 0, 0.0 if self.trust else _CAUTION)
            if frames >= 4 * MANY_FRAMES or not math.isnan(sighting.delay):
                waveforms.clear()
            if not math.isnan(sighting.delay):
                self._consider(sighting)

    @compiled
    def _consider(self, sighting: Sighting) -> None:
        """Take a sighting as one more point of the track, as a small step or as a stray."""
        frame, legs = self.frame, self.legs
        is_step, last_time = abs(sighting.delay - frame.timeline.delay) > STEP, legs.tracker.time
        if self.trust and legs.extend(sighting):
            self.trust, self.stray_delay = min(self.trust + _MOST_TRUST // 4, _MOST_TRUST), math.nan
            if self.watched_since >= self.search.path.first or not self.search.doubt:
                self._confirm(self.watched_since)
            return
        is_seen_twice = abs(sighting.delay - self.stray_delay) < STEP / 4 + 2 * sighting.error
        if not (is_seen_twice or (self.waveforms.is_sure and self.trust and is_step)):
            self.stray_time, self.stray_delay = sighting.time, sighting.delay
        elif not self.trust:  # The same leg, better measured.
            self._begin_leg(sighting, legs.remeasured_from(), frame.index)
        elif is_step:
            since = (last_time + (self.stray_time if is_seen_twice else sighting.time)) / 2
            self._step(sighting, legs.frame_at(since), frame.index)
        else:
            legs.bend(sighting)

    @outlined
    def _step(self, sighting: Sighting, first: int, seen_until: int) -> None:
        """Begin a leg at a frame, unless the new delay was there before it too. Then the later one is an echo."""
        search, legs = self.search, self.legs
        has_failed = search.doubt >= MOST_DOUBT and self.probed_lead > 2 * _LONG_LEAD
        if search.was_on_a_leak():
            self._begin_leg(sighting, 0, seen_until)
        elif has_failed or not self.echoes.was_there_before(sighting.delay, first):
            self._begin_leg(sighting, legs.hop_of(first), seen_until)
        elif self.echoes.leg_is_an_echo_of(sighting.delay, first):
            self._begin_leg(sighting, legs.start, seen_until)

    @compiled
    def _look_without_waveform(self) -> None:
        search, legs, now = self.search, self.legs, self.frame.index
        had_trust, self.trust = self.trust > 0, max(self.trust - 1, 0)
        is_due = legs.speech_frames // _FRAMES_PER_LOOK in _LOOKS_FOR_DIRECT_SOUND
        if is_due or (had_trust and not self.trust):
            self._look_for_direct_sound(now)
        if self.trust:
            return
        if not had_trust:
            self._follow_path(search.sight(0, self.looked_at))
        elif legs.tracker.sightings == 1:  # A vocoder can match the waveform for a syllable, but not again.
            self._begin_leg(search.sight(0, search.oldest), legs.start, now)
        else:
            self.trust = 1  # Noise hides the waveform for now. The path would only add its bias.

    @outlined
    def _look_for_direct_sound(self, until: int) -> None:
        if self.trust and self.echoes.is_dry(until):
            return
        sighting = self.echoes.direct_sound(until)
        if not math.isnan(sighting.delay):
            if not self.trust or sighting.delay < self.frame.timeline.delay - NEAREST_ECHO:
                self._begin_leg(sighting, self.legs.remeasured_from(), until)
            self.trust = _MOST_TRUST

    @compiled
    def _try_the_best_lags(self, last: int) -> None:
        search, found = self.search, NO_SIGHTING
        if not search.speech_frames:
            return
        search.prints.take_all_as_speech()  # A short clip may be all speech, with no pause to tell it by.
        for _ in range(_LAST_TRIES):
            lag = search.path.take_best_lag()
            until = min(last, search.last_speech + max(lag, 0) + 8)
            sighting = self.probe.sight(lag, abs(lag) - 1, until, LOOK_BACK, _CAUTION)
            if abs(sighting.delay - found.delay) > STEP:
                return  # A signal that repeats itself fits at several delays.
            if math.isnan(found.delay):
                found = sighting
        if not math.isnan(found.delay):
            self._begin_leg(found, 0, last)
        elif search.speech_frames >= _NEAR_FRAMES:
            self._count_votes(last, _LAST_MARGIN)

    @outlined
    def _begin_leg(self, sighting: Sighting, hop: int, seen_until: int) -> None:
        self.legs.begin(sighting, hop, seen_until)
        self.trust = min(self.trust + 2, _MOST_TRUST) if is_from_waveforms(sighting) else 0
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
