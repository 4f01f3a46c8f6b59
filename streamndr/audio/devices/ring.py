"""The memory that PortAudio's thread shares with Python, and the compiled callback that works on it.

The callback needs no GIL, so a busy or blocked interpreter costs no audio until the ring has gone round.
"""

from typing import Any

import numpy as np
from numba import types

from streamndr.audio.blocks import Samples
from streamndr.native.atomics import fence
from streamndr.native.entries import load_c_function, load_python_function
from streamndr.native.foreign import floats_at, ints_at

RING_SECONDS = 30

# The header's int64 slots. Positions count frames since the stream started, and never wrap.
DONE = 0  # captured or played, as the callback publishes it
SUPPLIED = 1  # there to be played, as Python publishes it
CAPACITY = 2
IS_OUTPUT = 3
DEVICE_CHANNELS = 4
FIRST_CHANNEL = 5
SECOND_CHANNEL = 6
HEADER_SLOTS = 8

# A frame is two samples and a mark of trouble. An output plays SECOND, and FIRST is what to score it against.
FIRST, SECOND, FAULT = range(3)
FRAME_WIDTH = 3

PA_CONTINUE = 0
PA_LOSS_FLAGS = 0b0111  # input underflow, input overflow, output underflow

# PaStreamCallback: input, output, frame count, times, status flags, user data.
_FLOATS = types.CPointer(types.float32)
_SIGNATURE = types.intc(_FLOATS, _FLOATS, types.ulong, types.intp, types.ulong, types.intp)


def _callback(captured: Any, to_play: Any, count: int, times: int, flags: int, address: int) -> int:
    header = ints_at(address, HEADER_SLOTS)
    capacity, channels = header[CAPACITY], header[DEVICE_CHANNELS]
    frames = floats_at(address + 8 * HEADER_SLOTS, FRAME_WIDTH * capacity)
    done, supplied = header[DONE], header[SUPPLIED]
    fence()
    for index in range(np.int64(count)):
        frame = FRAME_WIDTH * ((done + index) % capacity)
        starved = header[IS_OUTPUT] != 0 and done + index >= supplied
        frames[frame + FAULT] = starved or (index == 0 and flags & PA_LOSS_FLAGS != 0)
        if starved:
            frames[frame + FIRST] = frames[frame + SECOND] = 0
        if header[IS_OUTPUT]:
            for channel in range(channels):
                to_play[index * channels + channel] = frames[frame + SECOND]
        else:
            frames[frame + FIRST] = captured[index * channels + header[FIRST_CHANNEL]]
            frames[frame + SECOND] = captured[index * channels + header[SECOND_CHANNEL]]
    fence()
    header[DONE] = done + np.int64(count)
    return PA_CONTINUE


def _fence() -> None:
    fence()


def callback_address() -> int:
    return int(load_c_function(_callback, _SIGNATURE))


class DeviceRing:
    """Python's side of the ring. It must outlive the stream that was given its address."""

    def __init__(self, capacity: int, device_channels: int, picked: tuple[int, int] | None) -> None:
        """`picked` are the two channels to capture, or None for an output."""
        self.capacity = capacity
        # Without it an ARM core may see a position move before it sees the frames. Python has none of its own.
        self._fence = load_python_function(_fence, types.void())
        # Filled, not merely reserved, so that the callback never waits for a fresh page.
        memory = np.full(2 * HEADER_SLOTS + FRAME_WIDTH * capacity, 0, np.float32)
        self.address = memory.ctypes.data
        self._header = memory[: 2 * HEADER_SLOTS].view(np.int64)
        self._frames = memory[2 * HEADER_SLOTS :].reshape(capacity, FRAME_WIDTH)
        self._header[[CAPACITY, IS_OUTPUT, DEVICE_CHANNELS]] = capacity, picked is None, device_channels
        self._header[[FIRST_CHANNEL, SECOND_CHANNEL]] = picked or (0, 0)

    @property
    def done(self) -> int:
        return int(self._header[DONE])

    @property
    def supplied(self) -> int:
        return int(self._header[SUPPLIED])

    def read(self, start: int, count: int) -> Samples:
        """Copy frames out. They are stale if the callback has since come round to them again."""
        offset = start % self.capacity
        head = self._frames[offset : offset + count]
        self._fence()  # The copy comes after `done` said that they are there, and before it says if they are stale.
        frames = np.concatenate([head, self._frames[: count - len(head)]])
        self._fence()
        return frames

    def supply(self, reference: Samples, audible: Samples) -> None:
        """Queue samples to play next, each with the sample that it is to be scored against."""
        start = max(self.supplied, self.done)
        rows = np.arange(start, start + len(audible)) % self.capacity
        self._frames[rows, FIRST], self._frames[rows, SECOND] = reference, audible
        self._fence()
        self._header[SUPPLIED] = start + len(audible)

    def replace_audible(self, start: int, audible: Samples) -> None:
        """Change samples that are queued. The callback plays the old or the new of each, so it needs no fence."""
        self._frames[np.arange(start, start + len(audible)) % self.capacity, SECOND] = audible
