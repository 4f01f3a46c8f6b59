"""`--clips`: both streams around each alarm, one small stereo file each."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from streamndr.audio import recorded_gain
from streamndr.audio.blocks import Samples
from streamndr.audio.recent import RecentAudio
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.live.alarms import Alarm
from streamndr.live.outputs.output import Ending
from streamndr.live.patient import LONGEST_QUEUE
from streamndr.live.updates import RunSetup, Update
from streamndr.saving import replacing

PATTERN = "alarm-*.wav"
MOST_CLIPS = 500
SECONDS_BEFORE = SECONDS_AFTER = 3.0
HIGHEST_CLIP_RATE = 16_000
"""No measure looks above 8 kHz."""
REMEMBERED_SECONDS = 15.0
"""After a longer hold, a clip begins this long before its alarm was raised. The limit was broken there too."""


class Clip(NamedTuple):
    path: Path
    time: float
    """Where it begins, as a time of the readings."""
    delay: float
    channel: int


class ClipWriter:
    """Writes a clip as soon as the audio after its alarm has come. Processed is moved back by the delay."""

    def __init__(self, folder: Path, setup: RunSetup) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._rate = folder, min(*setup.rates, HIGHEST_CLIP_RATE)
        self._streams = {channel: [RecentAudio(rate) for rate in setup.rates] for channel in setup.channels}
        self._clips: dict[object, Clip] = {}
        self._unwritten: list[Clip] = []
        self._gains: dict[int, float] = {}
        self._delays = dict.fromkeys(setup.channels, 0.0)
        self._oldest = 0.0

    def of(self, alarm: Alarm) -> Clip | None:
        """Return the clip of an alarm that was followed, unless it came past the cap."""
        return self._clips.get(_identity(alarm))

    def follow(self, update: Update) -> None:
        self._gains = dict(update.gains)
        for channel, block in update.channels.items():
            for stream, samples in zip(self._streams[channel], (block.clean, block.processed), strict=True):
                stream.add(samples)
                # Even if no reading ever comes, memory has a bound.
                stream.forget_before(stream.seconds - LONGEST_QUEUE - REMEMBERED_SECONDS)
        for event in update.events:
            if event.kind == "alarm" and event.alarm and len(self._clips) < MOST_CLIPS:
                self._plan(event.alarm, update)
        for clip in list(filter(self._has_come, self._unwritten)):
            self._write(clip)
        if len(update.readings):
            self._forget(update)

    def close(self, ending: Ending) -> None:
        for clip in self._unwritten.copy():
            self._write(clip)

    def _plan(self, alarm: Alarm, update: Update) -> None:
        channel = next(iter(self._streams)) if alarm.channel is None else alarm.channel
        readings, delay = update.channel_readings.get(channel, update.readings[:0]), self._delays[channel]
        if len(readings):
            delay = float(readings["delay"][np.abs(readings["time"] - alarm.began).argmin()])
        minutes, seconds = divmod(int(alarm.began), 60)
        when = f"{minutes // 60:02}h{minutes % 60:02}m{seconds:02}s"
        path = self._folder / PATTERN.replace("*", f"{len(self._clips) + 1:03}-{alarm.limit.name}-{when}")
        clip = Clip(path, round(max(alarm.began - SECONDS_BEFORE, self._oldest), 3), delay, channel)
        self._clips[_identity(alarm)] = clip
        self._unwritten.append(clip)

    def _has_come(self, clip: Clip) -> bool:
        clean, processed = self._streams[clip.channel]
        return min(clean.seconds, processed.seconds - clip.delay) >= clip.time + SECONDS_BEFORE + SECONDS_AFTER

    def _forget(self, update: Update) -> None:
        self._oldest = max(float(update.readings["time"][-1]) - REMEMBERED_SECONDS, 0)
        for channel, readings in update.channel_readings.items():
            if len(readings):
                self._delays[channel] = float(readings["delay"][-1])
        for channel, (clean, processed) in self._streams.items():
            waiting = [(clip.time, clip.delay) for clip in self._unwritten]
            needed = [(self._oldest, self._delays[channel]), *waiting]
            clean.forget_before(min(time for time, _ in needed))
            processed.forget_before(min(time + delay for time, delay in needed))

    def _write(self, clip: Clip) -> None:
        self._unwritten.remove(clip)
        clean, processed = self._streams[clip.channel]
        seconds = min(SECONDS_BEFORE + SECONDS_AFTER, max(clean.seconds - clip.time, HOP_SECONDS))
        both = [self._cut(clean, clip.time, seconds), self._cut(processed, clip.time + clip.delay, seconds)]
        frames = np.column_stack(both)
        # Floats may pass full scale. Turning both streams down alike changes no score.
        frames /= np.abs(frames).max(initial=1)
        encoded = io.BytesIO()
        with soundfile.SoundFile(encoded, "w", self._rate, 2, "PCM_16", format="WAV") as sound:
            sound.comment = recorded_gain.as_comment(self._gains[clip.channel])
            sound.write(frames)
        with replacing(clip.path) as draft:
            draft.write_bytes(encoded.getvalue())

    def _cut(self, stream: RecentAudio, time: float, seconds: float) -> Samples:
        """Return a stretch at the clips' rate."""
        stretch = np.nan_to_num(stream.cut(time, seconds), posinf=0, neginf=0)
        if stream.rate == self._rate:
            return stretch
        # SciPy's resampler takes a second to load, and would hold up the run at its first alarm.
        spectrum = np.fft.rfft(stretch, norm="forward")
        return np.fft.irfft(spectrum, round(seconds * self._rate), norm="forward").astype(np.float32)


def _identity(alarm: Alarm) -> object:
    """What an alarm's beginning and its end have in common."""
    return alarm.limit, alarm.channel, alarm.began
