"""The test signal of a rig: clean speech, and noise at a given SNR."""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamndr.audio.blocks import SampleQueue, Samples
from streamndr.audio.file_feeds import FILE_FRAMES, checked_rate
from streamndr.audio.files import open_audio, read_blocks
from streamndr.audio.paths import is_pipe, name_of
from streamndr.audio.resampling import RateConverter
from streamndr.audio.samples import mono
from streamndr.saving import FilePath

NOISE_SLOPES = {"pink": -1.0, "white": 0.0}
"""The power of frequency that each built-in noise's spectrum follows."""
NOISE_FRAMES = 1 << 19
LOWEST_NOISE_HZ = 50


class Level(NamedTuple):
    rms: float
    peak: float


@dataclass(frozen=True)
class MonoFile:
    """A file as mono blocks at a chosen rate. It is read again for each use, and never held in memory."""

    path: FilePath
    rate: int
    channel: int | None = None

    def blocks(self, *, loop: bool = False) -> Generator[Samples, None, None]:
        name = name_of(self.path)
        while True:
            with open_audio(self.path) as sound:
                resampler = RateConverter(checked_rate(sound, name), self.rate)
                for block in read_blocks(sound, FILE_FRAMES, name):
                    yield resampler.push(mono(block, self.channel, name))
                yield resampler.finish()
            if not loop:
                return

    def level(self) -> Level:
        name = name_of(self.path)
        if is_pipe(self.path):
            raise ValueError(f"{name} is a pipe, and this is read more than once. Save it as a file first.")
        energy, peak, count = 0.0, 0.0, 0
        for block in self.blocks():
            energy += np.square(block, dtype=np.float64).sum()
            peak = max(peak, float(np.abs(block).max(initial=0)))
            count += len(block)
        if not math.isfinite(energy):
            raise ValueError(f"{name} holds NaN or infinite samples, so it has no level to set an SNR by.")
        if not energy:
            raise ValueError(f"{name} is empty or silent, so it has no level to set an SNR by.")
        return Level(math.sqrt(energy / count), peak)


class Noise:
    """Endless noise: "pink", "white", "none" or a file, `snr_db` under speech with an RMS of 1."""

    def __init__(self, kind: FilePath, snr_db: float, rate: int) -> None:
        self.description = "no noise"
        self._blocks: Iterator[Samples] = itertools.repeat(np.zeros(FILE_FRAMES, np.float32))
        level = Level(1.0, 0.0)
        if isinstance(kind, str) and kind in NOISE_SLOPES:
            period = _coloured_noise(NOISE_SLOPES[kind], rate)
            self._blocks, level = itertools.repeat(period), Level(1.0, float(np.abs(period).max()))
            self.description = f"{kind} noise at {snr_db:g} dB SNR"
        elif kind != "none":
            if not Path(kind).exists():
                raise FileNotFoundError(f"The noise {kind} is not pink, white, none or a file that exists.")
            file = MonoFile(kind, rate)
            self._blocks, level = file.blocks(loop=True), file.level()
            self.description = f"{Path(kind).name} at {snr_db:g} dB SNR"
        self._gain = 10 ** (-snr_db / 20) / level.rms
        self.peak = self._gain * level.peak
        self._waiting = SampleQueue()

    def take(self, count: int) -> Samples:
        while len(self._waiting) < count:
            self._waiting.put(next(self._blocks))
        return self._waiting.take(count) * np.float32(self._gain)


class Mixer:
    """Adds noise to speech. Without the speech's `level`, as from a microphone, it follows the talker's."""

    def __init__(self, noise: Noise, rate: int, level: Level | None) -> None:
        self.noise = noise
        self._rms = level.rms if level else 0.0
        self._talker = None if level else TalkerLevel(rate)
        # Turning both down changes no measure, and clipping would.
        self.scale = min(1.0, 1 / (level.peak + level.rms * noise.peak)) if level else 1.0

    def mix(self, speech: Samples) -> tuple[Samples, Samples]:
        """Return the clean speech and the mixture, which is within [-1, 1]."""
        clean = speech * np.float32(self.scale)
        audible = np.clip(np.nan_to_num(clean), -1, 1)
        rms = self._talker.follow(audible) if self._talker else self._rms * self.scale
        noisy = np.clip(audible + np.float32(rms) * self.noise.take(len(speech)), -1, 1)
        return clean, noisy


class TalkerLevel:
    """The RMS of the last half minute of speech, which holds through a pause of any length."""

    STRETCH_SECONDS = 0.25
    STRETCHES = 120
    PAUSE = 10 ** (-20 / 10)

    def __init__(self, rate: int) -> None:
        self._stretch = round(self.STRETCH_SECONDS * rate)
        self._waiting = SampleQueue()
        self._powers: deque[float] = deque(maxlen=self.STRETCHES)
        self._power = 0.0

    def follow(self, speech: Samples) -> float:
        self._waiting.put(speech)
        while len(self._waiting) >= self._stretch:
            power = float(np.mean(np.square(self._waiting.take(self._stretch))))
            if power > self.PAUSE * self._power:
                self._powers.append(power)
                # The room tone before the first word turns out to have been a pause too.
                floor = self.PAUSE * np.mean(self._powers)
                self._power = float(np.mean([power for power in self._powers if power > floor]))
        return math.sqrt(self._power)


def _coloured_noise(slope: float, rate: int) -> Samples:
    """One period with an RMS of 1. It is made as a spectrum, so that it repeats without a click."""
    hertz = np.fft.rfftfreq(NOISE_FRAMES, 1 / rate)
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, len(hertz))
    magnitudes = (hertz >= LOWEST_NOISE_HZ) * np.maximum(hertz, LOWEST_NOISE_HZ) ** (slope / 2)
    noise = np.fft.irfft(magnitudes * np.exp(1j * phases))
    return np.asarray(noise / noise.std(), np.float32)
