"""Files of speech or noise as a rig or a tuning run takes them: in mono, at a chosen rate, and with a level."""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamndr.audio.blocks import Samples
from streamndr.audio.file_feeds import FILE_FRAMES
from streamndr.audio.files import open_sound
from streamndr.audio.paths import is_pipe, name_of
from streamndr.audio.resampling import RateConverter
from streamndr.audio.samples import mono
from streamndr.audio.sound import Sound
from streamndr.saving import FilePath


class Level(NamedTuple):
    rms: float
    peak: float
    frames: int = 0
    """The length that it was measured over, or 0 if the signal has no end."""


@dataclass(frozen=True)
class MonoFile:
    """A file as mono blocks at a chosen rate. It is read again for each use, and never held in memory."""

    path: FilePath
    rate: int
    channel: int | None = None
    trim: bool = False

    def blocks(self, *, loop: bool = False) -> Generator[Samples, None, None]:
        while True:
            with open_sound(self.path, trim=self.trim) as sound:
                yield from _converted(sound, self.rate, self.channel)
            if not loop:
                return

    def level(self, *, loop: bool = False) -> Level:
        level = level_of(self.reread(), name_of(self.path))
        return level._replace(frames=0) if loop else level

    def reread(self) -> Generator[Samples, None, None]:
        """Return `blocks`, for a use that is not the only one."""
        if is_pipe(self.path):
            raise ValueError(
                f"{name_of(self.path)} is a pipe, and this is read more than once. Save it as a file first."
            )
        return self.blocks()


def file_rate(path: FilePath) -> int:
    with open_sound(path, trim=True) as sound:
        return sound.rate


def read_mono(
    path: FilePath, rate: int | None = None, channel: int | None = None, *, trim: bool = False
) -> tuple[Samples, int]:
    """Return a whole file as a rig would play it, with its rate, which is the file's own unless one is given."""
    with open_sound(path, trim=trim) as sound:
        rate = rate or sound.rate
        return np.concatenate(list(_converted(sound, rate, channel))), rate


def _converted(sound: Sound, rate: int, channel: int | None) -> Iterator[Samples]:
    resampler = RateConverter(sound.rate, rate)
    for block in sound.blocks(FILE_FRAMES):
        yield resampler.push(mono(block, channel, sound.name))
    yield resampler.finish()


def level_of(blocks: Iterable[Samples], name: str) -> Level:
    energy, peak, count = 0.0, 0.0, 0
    for block in blocks:
        energy += np.square(block, dtype=np.float64).sum()
        peak = max(peak, float(np.abs(block).max(initial=0)))
        count += len(block)
    if not math.isfinite(energy):
        raise ValueError(f"{name} holds NaN or infinite samples, so it has no level to set an SNR by.")
    if not energy:
        raise ValueError(f"{name} is empty or silent, so it has no level to set an SNR by.")
    return Level(math.sqrt(energy / count), peak, count)
