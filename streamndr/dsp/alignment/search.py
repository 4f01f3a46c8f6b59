"""Runs the path while the delay in use explains the audio badly, and reads off it where the delay stepped."""

import math

from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.fingerprints import LEAK, NOTHING, ROOM_TONE, SPEECH, Fingerprints
from streamndr.dsp.alignment.path import LagPath, frames_at, reward
from streamndr.dsp.alignment.peaks import vertex
from streamndr.dsp.alignment.probe import LOOK_BACK
from streamndr.dsp.alignment.waveforms import ENVELOPE_ERROR, Sighting
from streamndr.dsp.frame import HOP_SECONDS, Frame
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Struct

MOST_DOUBT = 8.0
"""Doubt is counted in rewards, of which a perfect match earns about 1."""

_BEYOND_CHANCE = 4.0  # Unrelated speech hardly earns this much in a row.
_TRANSPARENT = 0.6  # A chain that usually earns more lets the room tone through too.
_LEAST_EXPECTED = 0.02
_WEAK = 2.0  # A frame with this many times less energy than usual begins to count for less.
_ABOVE_NOISE = 1.5
_SERIOUS, _FEW_LAGS = 1.5, 2  # Until the doubt is so many usual rewards, only so many lags are searched.
_MEMORY, _RECENT = 64, 192  # Frames: of the running means, and those that a mean match looks at.
_GOOD_MATCH, _CONTRAST = 0.4, 2.5  # Without the waveforms, a lag that matches so well must beat others so many times.


class Search(Struct):
    frame: Frame
    prints: Fingerprints
    path: LagPath
    oldest: int
    """The first frame at the delay in use."""
    explained: int
    """The latest frame at which the delay in use was surely right. No step is looked for before it."""
    candidate: int
    backing: float
    """The frame that will take its place, once the reward since then is beyond chance, and that reward."""
    speech_frames: int
    last_speech: int
    clean_energy: float
    processed_energy: float
    usual_reward: float
    """Running means over speech."""
    noise_energy: float
    """Processed's, in clean's pauses."""
    loudest_gain: float
    doubt: float
    """How far the rewards have fallen short of half the usual."""

    def __init__(self, frame: Frame, reach: int) -> None:
        self.frame, self.prints = frame, Fingerprints(reach + LOOK_BACK)
        self.path = LagPath(self.prints, reach)
        self.oldest = self.explained = self.candidate = self.speech_frames = self.last_speech = 0
        self.backing = self.noise_energy = self.loudest_gain = self.clean_energy = self.processed_energy = 0.0
        self.usual_reward, self.doubt = 0.3, MOST_DOUBT

    @compiled
    def step(self, activity: Activity, has_locked: bool) -> None:
        frame, prints, now = self.frame, self.prints, self.frame.index
        # Where the room tone comes through the chain, the delay can be followed in pauses too.
        expected = prints.gain * frame.clean_energy
        has_room_tone = self.usual_reward > _TRANSPARENT and expected / 4 < frame.processed_energy < 4 * expected
        prints.add(frame, SPEECH if activity.may_be_speech else ROOM_TONE if has_room_tone else NOTHING)
        if activity.may_be_speech:
            self.last_speech = now
        if activity.speech:
            self.speech_frames += 1
            if not has_locked and now < _RECENT:
                prints.forget_room_tone(now)
            self.clean_energy += (frame.clean_energy - self.clean_energy) / _MEMORY
            self.processed_energy += (frame.processed_energy + 1e-60 - self.processed_energy) / _MEMORY
        earned = 0.0
        if not has_locked:
            prints.gain = self._recent_gain()
        elif activity.speech or has_room_tone:
            earned = self._weigh(activity.speech)
        has_sound = activity.may_be_speech or has_room_tone
        if not has_sound:  # Speech that comes late stands out from the noise in clean's pause.
            has_sound = frame.processed_energy > _ABOVE_NOISE * self.noise_energy
            self.noise_energy += (frame.processed_energy - self.noise_energy) / (4 * _MEMORY if has_sound else 8)
        # Noise raises a little doubt all the time, which must not cost a search of every lag.
        if self.doubt and (has_sound or (self.is_in_earnest() and now - self.last_speech < _MEMORY // 2)):
            self.path.step(now, self.path.reach if self.is_in_earnest() else _FEW_LAGS)
        else:
            self.path.stay(now, earned)

    @compiled
    def _weigh(self, is_speech: bool) -> float:
        """Add this frame to the doubt, and return its reward."""
        prints, now = self.prints, self.frame.index
        earned, expected = 0.0, max(self.usual_reward / 2, _LEAST_EXPECTED)
        if prints.can_match(now, now):
            earned = reward(prints.match(now, now))
            # A slow slide lowers the usual reward along with the present one, but it favours a neighbour.
            expected = max(expected, reward(max(prints.match(now - 2, now), prints.match(now, now - 2))))
        if not self.doubt:
            self.path.begin(max(self.explained, self.oldest), now)
        # Weak sounds are the first to be lost in noise, so their failing to match says less.
        weight = min(_WEAK * self.frame.clean_energy / self.clean_energy + earned + self.usual_reward**2, 1.0)
        self.doubt = min(max(self.doubt + weight * expected - earned, 0.0), MOST_DOUBT)
        if self.doubt < 2 and is_speech:
            self.usual_reward += (earned - self.usual_reward) / _MEMORY
        self.backing = max(self.backing + earned * is_speech, 0.0)  # Hum in a pause matches at any lag.
        if not self.doubt and self.backing > _BEYOND_CHANCE:
            self.explained, self.candidate, self.backing = self.candidate, now, 0.0
        return earned

    @compiled
    def is_in_earnest(self) -> bool:
        return self.doubt > _SERIOUS * self.usual_reward

    @compiled
    def confirm(self, since: int) -> None:
        """Take the delay in use as right at a frame, and expect less of it if it was in doubt."""
        self.accept_gain()
        if self.doubt > 1:
            self.usual_reward *= 0.7
        since = min(since, self.last_speech)
        self.explained, self.candidate, self.doubt = max(self.explained, since), max(self.candidate, since), 0.0

    @compiled
    def accept_gain(self) -> None:
        self.prints.gain = self._recent_gain()
        self.loudest_gain = max(self.loudest_gain, self.prints.gain)

    @compiled
    def _recent_gain(self) -> float:
        return self.processed_energy / (self.clean_energy + 1e-60)

    @compiled
    def was_on_a_leak(self) -> bool:
        """Tell whether all that was followed so far was far fainter than what has now come, as crosstalk is."""
        return LEAK * self.processed_energy > self.loudest_gain * self.clean_energy

    @compiled
    def begin_again(self) -> None:
        self.oldest = self.explained = self.candidate = self.frame.index
        self.doubt = self.backing = 0.0

    @outlined
    def mean_match(self, lag: int, after: int) -> tuple[float, int]:
        """Return how well a lag matches over the recent speech since a frame, and over how many frames that is."""
        prints, newest = self.prints, self.frame.index
        matches, frames = 0.0, 0
        for now in range(max(after + 1, self.oldest + abs(lag), newest - _RECENT), newest + 1):
            clean, processed = frames_at(lag, now)
            if prints.content[prints.slot(clean)] == SPEECH and prints.can_match(clean, processed):
                matches, frames = matches + prints.match(clean, processed), frames + 1
        return matches / max(frames, 1), frames

    @compiled
    def middle_of_speech(self, first: int, last: int) -> int:
        """Return the frame between two others that has as much speech before it as after."""
        prints, balance = self.prints, 0
        while first < last:
            if balance <= 0:
                balance, first = balance + (prints.content[prints.slot(first)] == SPEECH), first + 1
            else:
                balance, last = balance - (prints.content[prints.slot(last)] == SPEECH), last - 1
        return first

    @outlined
    def sight(self, lag: int, after: int) -> Sighting:
        """Measure the delay without the waveforms, as the top of a parabola through a lag and its neighbours."""
        frame, earlier, later = self.frame, self.mean_match(lag - 1, after)[0], self.mean_match(lag + 1, after)[0]
        hops = lag + vertex(earlier, self.mean_match(lag, after)[0], later)
        first = min(max(after, self.oldest + abs(lag), frame.index - _RECENT), frame.index)
        middle = self.middle_of_speech(frames_at(lag, first)[0], frames_at(lag, frame.index)[0])
        delay = self.prints.delays[self.prints.slot(middle + lag)]  # It may have drifted since.
        return Sighting(frame.centre(middle), delay + hops * HOP_SECONDS, ENVELOPE_ERROR)

    @compiled
    def stands_out(self, lag: int, after: int, fewest_frames: int) -> bool:
        """Tell whether a lag has long beaten those around it. A held vowel or a tone matches about as well at any."""
        match, frames = self.mean_match(lag, after)
        if frames < fewest_frames or match < _GOOD_MATCH:
            return False
        earlier = later = 0.0
        for away in range(6, 48, 2):
            earlier = max(earlier, self.mean_match(lag - away, after)[0])
            later = max(later, self.mean_match(lag + away, after)[0])
        return match > _CONTRAST * min(earlier, later)

    @outlined
    def first_frame_at(self, lag: int, until: int) -> int:
        """Return the first frame that a step to `lag` affects, given that the lag holds at the frame `until`."""
        prints = self.prints
        floor = 1e-4 * prints.gain * self.clean_energy + 1e-30
        newest = best = until - abs(lag)
        advantage, best_advantage = 0.0, -math.inf
        for now in range(newest, max(self.path.oldest, newest - LOOK_BACK) - 1, -1):
            advantage += prints.likeness(now - min(lag, 0), now + max(lag, 0), floor)
            advantage -= prints.likeness(now, now, floor)
            if advantage > best_advantage:
                best, best_advantage = now, advantage
        return best
