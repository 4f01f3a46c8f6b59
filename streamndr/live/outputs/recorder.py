"""Both streams as one WAV file, which is whole after every write.

libsndfile completes a header only when it closes the file, which a killed process never does.
"""

import math
import struct

import numpy as np

from streamndr.audio import recorded_gain
from streamndr.audio.blocks import SampleQueue, Samples
from streamndr.audio.resampling import RateConverter
from streamndr.live.outputs.output import Ending
from streamndr.live.updates import RunSetup, Update
from streamndr.report.growing_file import GrowingFile

SAMPLE_BYTES = 4
LARGEST_RIFF = 0xFFFF_FFFF
LONGEST_CLOCK_GAP = 0.5
"""Seconds that one device waits for another, before silence makes up the difference between their clocks."""
LONGEST_WRITE = 0.5
"""Seconds. A full disk loses the whole of the write that did not fit."""


class Recorder:
    """A pair of channels, clean and then processed, for each that is scored, as floats at the higher rate."""

    def __init__(self, file: GrowingFile, setup: RunSetup) -> None:
        self._file, self._rate, self._channels = file, max(setup.rates), setup.channels
        self._resamplers = [RateConverter(rate, self._rate) for _ in setup.channels for rate in setup.rates]
        self._waiting = [SampleQueue() for _ in self._resamplers]
        # A resampler holds back up to two periods in which both rates have whole numbers of samples.
        self._longest_wait = LONGEST_CLOCK_GAP + 2 / math.gcd(*setup.rates) if setup.has_own_clocks else math.inf
        # A gain that the run had to find is not noted. The replay finds it too, and at the same moment.
        self._comment = "" if setup.settings.finds_gain else recorded_gain.as_comment(setup.settings.gain_db)
        self._frames = 0

    def follow(self, update: Update) -> None:
        blocks = [update.channels[channel] for channel in self._channels]
        streams = [samples for block in blocks for samples in (block.clean, block.processed)]
        self._write(list(map(RateConverter.push, self._resamplers, streams)), self._longest_wait)

    def close(self, ending: Ending) -> None:
        try:
            self._write([resampler.finish() for resampler in self._resamplers], 0)
        finally:
            self._file.close()

    def _write(self, streams: list[Samples], longest_wait: float) -> None:
        for waiting, samples in zip(self._waiting, streams, strict=True):
            waiting.put(samples)
        count, longest = min(map(len, self._waiting)), max(map(len, self._waiting))
        if longest - count > longest_wait * self._rate:
            count = longest
            for waiting in self._waiting:
                waiting.put(np.zeros(longest - len(waiting), np.float32))
        step = round(LONGEST_WRITE * self._rate)
        for start in range(0, count, step):
            columns = [waiting.take(min(step, count - start)) for waiting in self._waiting]
            self._append(np.stack(columns, axis=1, dtype="<f4"))

    def _append(self, frames: Samples) -> None:
        if not self._file.size:
            self._file.append(self._header())
        self._file.append(frames.tobytes())
        self._frames += len(frames)
        self._file.rewrite_start(self._header())

    def _header(self) -> bytes:
        return wav_header(self._rate, len(self._waiting), self._frames, self._comment)


def wav_header(rate: int, channels: int, frames: int, comment: str) -> bytes:
    """Past 4 GiB the header becomes RF64 (EBU Tech 3306), for which a JUNK chunk has kept room."""
    frame_size = channels * SAMPLE_BYTES
    data_size = frames * frame_size
    chunks = struct.pack("<4sIHHIIHHH", b"fmt ", 18, 3, channels, rate, rate * frame_size, frame_size, 32, 0)
    if comment:
        size = len(comment) // 2 * 2 + 2  # It ends in a zero, and a chunk's size is even.
        chunks += struct.pack(f"<4sI4s4sI{size}s", b"LIST", 12 + size, b"INFO", b"ICMT", size, comment.encode())
    riff_size = 4 + 36 + len(chunks) + 8 + data_size
    if riff_size <= LARGEST_RIFF:
        opening = struct.pack("<4sI4s4sI28x", b"RIFF", riff_size, b"WAVE", b"JUNK", 28)
    else:
        sizes = struct.pack("<4sIQQQI", b"ds64", 28, riff_size, data_size, frames, 0)
        opening, data_size = struct.pack("<4sI4s", b"RF64", LARGEST_RIFF, b"WAVE") + sizes, LARGEST_RIFF
    return opening + chunks + struct.pack("<4sI", b"data", data_size)
