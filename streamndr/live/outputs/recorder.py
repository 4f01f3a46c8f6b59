"""Both streams as one stereo WAV file, which is whole after every write.

libsndfile completes a header only when it closes the file, which a killed process never does.
"""

import math
import struct

import numpy as np

from streamndr.audio.blocks import Block, SampleQueue, Samples
from streamndr.audio.resampling import RateConverter
from streamndr.report.growing_file import GrowingFile

FRAME_BYTES = 8
LARGEST_RIFF = 0xFFFF_FFFF
LONGEST_WAIT = 0.5
"""Seconds that one stream waits for the other, before silence makes up the difference."""
LONGEST_WRITE = 0.5
"""Seconds. A full disk loses the whole of the write that did not fit."""


class Recorder:
    """Clean on the left and processed on the right, as 32-bit floats at the higher of their rates."""

    def __init__(self, file: GrowingFile, rates: tuple[int, int]) -> None:
        self._file, self._rate = file, max(rates)
        self._resamplers = [RateConverter(rate, self._rate) for rate in rates]
        self._waiting = [SampleQueue(), SampleQueue()]
        # A resampler holds back up to two periods in which both rates have whole numbers of samples.
        self._longest_wait = LONGEST_WAIT + 2 / math.gcd(*rates)
        self._frames = 0

    def add(self, block: Block) -> None:
        streams = zip(self._resamplers, (block.clean, block.processed), strict=True)
        self._write([resampler.push(samples) for resampler, samples in streams], self._longest_wait)

    def close(self) -> None:
        try:
            self._write([resampler.finish() for resampler in self._resamplers], 0)
        finally:
            self._file.close()

    def _write(self, streams: list[Samples], longest_wait: float) -> None:
        for waiting, samples in zip(self._waiting, streams, strict=True):
            waiting.put(samples)
        shorter, longer = sorted(self._waiting, key=len)
        if len(longer) - len(shorter) > longest_wait * self._rate:
            shorter.put(np.zeros(len(longer) - len(shorter), np.float32))
        if count := len(shorter):
            frames = np.stack([waiting.take(count) for waiting in self._waiting], axis=1, dtype="<f4")
            step = round(LONGEST_WRITE * self._rate)
            for start in range(0, count, step):
                self._append(frames[start : start + step])

    def _append(self, frames: Samples) -> None:
        if not self._file.size:
            self._file.append(wav_header(self._rate, 0))
        self._file.append(frames.tobytes())
        self._frames += len(frames)
        self._file.rewrite_start(wav_header(self._rate, self._frames))


def wav_header(rate: int, frames: int) -> bytes:
    """Past 4 GiB the header becomes RF64 (EBU Tech 3306), for which a JUNK chunk has kept room."""
    data_size = frames * FRAME_BYTES
    layout = struct.pack("<4sIHHIIHHH", b"fmt ", 18, 3, 2, rate, rate * FRAME_BYTES, FRAME_BYTES, 32, 0)
    riff_size = 4 + 36 + len(layout) + 8 + data_size
    if riff_size <= LARGEST_RIFF:
        opening = struct.pack("<4sI4s4sI28x", b"RIFF", riff_size, b"WAVE", b"JUNK", 28)
    else:
        sizes = struct.pack("<4sIQQQI", b"ds64", 28, riff_size, data_size, frames, 0)
        opening, data_size = struct.pack("<4sI4s", b"RF64", LARGEST_RIFF, b"WAVE") + sizes, LARGEST_RIFF
    return opening + layout + struct.pack("<4sI", b"data", data_size)
