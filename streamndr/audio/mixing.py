"""The test signal of a rig or a tuning run: clean speech, and noise at a given SNR."""

import math
import zlib
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from streamndr.audio.blocks import SampleQueue, Samples
from streamndr.audio.mono_files import Level, MonoFile, level_of
from streamndr.audio.paths import name_of
from streamndr.saving import FilePath

NOISE_SLOPES = {"pink": -1.0, "white": 0.0}
"""The power of frequency that each built-in noise's spectrum follows."""
NOISE_FRAMES = 1 << 19
LOWEST_NOISE_HZ = 50
KEPT_SECONDS = 120
"""So much of a noise file stays in memory, for one speech file after another. The rest is read when it is due."""


class NoiseSource:
    """Endless noise: "pink", "white", "none" or a file, to be mixed `snr_db` under speech."""

    def __init__(self, kind: FilePath, snr_db: float, rate: int) -> None:
        self.snr_db, self._file = snr_db, None
        if kind == "none":
            self.name, self._start = "no noise", np.zeros(NOISE_FRAMES, np.float32)
        elif isinstance(kind, str) and kind in NOISE_SLOPES:
            self.name, self._start = f"{kind} noise", _coloured_noise(NOISE_SLOPES[kind], rate)
        elif not Path(kind).exists():
            raise FileNotFoundError(f"The noise {kind} is not pink, white, none or a file that exists.")
        else:
            self.name, self._file = Path(kind).name, MonoFile(Path(kind).absolute(), rate)
            self._start = _start_of(self._file, Path(kind).stat().st_mtime_ns)
        self.is_none = kind == "none"
        self.description = self.name if self.is_none else f"{self.name} at {snr_db:g} dB SNR"

    def under(self, speech: Level | None) -> tuple[Iterator[Samples], Level]:
        """Return the noise for this speech, and the level of as much of it as the speech will cover."""
        if self.is_none:
            return self._repeated(0), Level(1.0, 0.0)
        if not speech or not speech.frames:
            return self._repeated(0), level_of(self._once(), self.name)
        # The speech itself is the seed. So a corpus hears all of the noise, and each file always the same part.
        seed = zlib.crc32(f"{speech.frames} {speech.rms:.3g} {speech.peak:.3g}".encode())
        offset = seed % max(1, len(self._start) - speech.frames)
        excerpt = _first(speech.frames, self._repeated(offset))
        return self._repeated(offset), level_of(excerpt, f"The part of {self.name} that this speech covers")

    def _repeated(self, offset: int) -> Iterator[Samples]:
        yield from self._once(offset)
        while True:
            yield from self._once()

    def _once(self, offset: int = 0) -> Iterator[Samples]:
        yield self._start[offset:]
        if self._file and len(self._start) == KEPT_SECONDS * self._file.rate:
            to_skip = len(self._start)
            for block in self._file.blocks():
                yield block[to_skip:]
                to_skip = max(0, to_skip - len(block))


class Mixer:
    """Adds noise to speech. Without the speech's `level`, as from a microphone, it follows the talker's."""

    def __init__(self, noise: NoiseSource, rate: int, level: Level | None) -> None:
        self.noise = noise
        self.snr_db = None if noise.is_none else noise.snr_db
        """It may be changed between blocks."""
        self._noise_blocks, self._noise_level = noise.under(level)
        self._waiting = SampleQueue()
        self._rms = level.rms if level else 0.0
        self._talker = None if level else TalkerLevel(rate)
        # Turning both down changes no measure, and clipping would.
        noise_peak = self._noise_gain() * self._noise_level.peak
        self.scale = min(1.0, 1 / (level.peak + level.rms * noise_peak)) if level else 1.0

    def mix(self, speech: Samples) -> tuple[Samples, Samples]:
        """Return the clean speech and the mixture, which is within [-1, 1]."""
        clean = speech * np.float32(self.scale)
        audible = np.clip(np.nan_to_num(clean), -1, 1)
        rms = self._talker.follow(audible) if self._talker else self._rms * self.scale
        while len(self._waiting) < len(speech):
            self._waiting.put(next(self._noise_blocks))
        noisy = np.clip(audible + np.float32(rms * self._noise_gain()) * self._waiting.take(len(speech)), -1, 1)
        return clean, noisy

    def _noise_gain(self) -> float:
        """The gain for speech with an RMS of 1."""
        return 0.0 if self.snr_db is None else 10 ** (-self.snr_db / 20) / self._noise_level.rms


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


def _first(count: int, blocks: Iterator[Samples]) -> Iterator[Samples]:
    while count > 0 and (block := next(blocks, None)) is not None:
        yield block[:count]
        count -= len(block)


@lru_cache(maxsize=16)
def _start_of(file: MonoFile, _modified: int) -> Samples:
    samples = np.concatenate(list(_first(KEPT_SECONDS * file.rate, file.reread())))
    level_of([samples], name_of(file.path))  # Refuses a file that is of no use.
    return samples


@lru_cache(maxsize=4)
def _coloured_noise(slope: float, rate: int) -> Samples:
    """One period with an RMS of 1. It is made as a spectrum, so that it repeats without a click."""
    hertz = np.fft.rfftfreq(NOISE_FRAMES, 1 / rate)
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, len(hertz))
    magnitudes = (hertz >= LOWEST_NOISE_HZ) * np.maximum(hertz, LOWEST_NOISE_HZ) ** (slope / 2)
    noise = np.fft.irfft(magnitudes * np.exp(1j * phases))
    return np.asarray(noise / noise.std(), np.float32)
