"""What flows through a live run: each feed gives pieces of one input, and a source pairs them into blocks."""

from collections import deque
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
NO_SAMPLES: Samples = np.empty(0, np.float32)

TICK = 0.05
"""The longest that a feed waits for audio, in seconds, so that a run can always redraw and stop."""


class Piece(NamedTuple):
    """The next frames of one input."""

    frames: Samples
    lost: float | None = None
    """None if nothing was lost. Otherwise the seconds that silence stands in for, or 0 if that is unknown."""


class Feed(Protocol):
    """One input: a file, a pipe or a sound device."""

    name: str
    rate: int
    channels: int
    gain_db: float | None
    """The gain of the run that recorded it."""
    has_ended: bool
    """All that it will ever give can be taken at once."""

    def ready(self, wanted: int) -> int | None:
        """Return how many of `wanted` frames can be taken, within a TICK, or None after the last."""

    def take(self, count: int) -> Piece:
        """Return `count` frames that are ready, with shape (count, channels)."""


class Block(NamedTuple):
    """The next samples of both streams. It is empty while the source waits."""

    clean: Samples = NO_SAMPLES
    """The reference, which may be the noisy input of an enhancer."""
    processed: Samples = NO_SAMPLES
    untreated: Samples = NO_SAMPLES
    """What an enhancer was given, in step with `clean`."""
    speech: Samples = NO_SAMPLES
    """An enhancer rig's speech before the noise was added, in step with `clean`."""
    lost: float | None = None
    """As in a Piece."""
    is_tail: bool = False
    """One stream has ended, and this is more of the other."""


class SampleQueue:
    """Arrays go in, and come out cut to other lengths."""

    def __init__(self, *channels: int) -> None:
        self._empty = np.empty((0, *channels), np.float32)
        self._arrays: deque[Samples] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def put(self, samples: Samples) -> None:
        if len(samples):
            self._arrays.append(samples)
            self._count += len(samples)

    def take(self, count: int) -> Samples:
        """Return the oldest `count` samples, which must be there."""
        self._count -= count
        parts = []
        while count:
            oldest = self._arrays.popleft()
            if len(oldest) > count:
                self._arrays.appendleft(oldest[count:])
            parts.append(oldest[:count])
            count -= len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate([self._empty, *parts])


def total_loss(*losses: float | None) -> float | None:
    """Combine the losses of streams that run side by side."""
    return max((loss for loss in losses if loss is not None), default=None)
