"""One pass of an engine over a pair of signals."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.samples import AnySamples
from streamndr.dsp.stream import LARGEST_SAMPLE
from streamndr.kernel import entry
from streamndr.kernel.engine import Engine
from streamndr.native.memory import Blueprint
from streamndr.offline.signals import SignalPair
from streamndr.options import LONGEST_MISSING

Thinning = Callable[[NDArray[np.void]], NDArray[np.void]]

_NOTHING = np.zeros(0, np.float32)


class _Reader:
    """One signal's blocks, read ahead of the kernel so that it learns in time where the signal ends."""

    def __init__(self, blocks: Iterator[AnySamples], stream: Any) -> None:
        self._blocks, self.stream = blocks, stream
        self.waiting: deque[AnySamples] = deque()
        self.length = self._taken = 0
        self.has_ended = False

    def read_ahead(self, samples: float) -> AnySamples:
        """Return the next block, once over `samples` more are waiting behind it, or all there are."""
        while not self.has_ended and (not self.waiting or self.length - self._taken - len(self.waiting[0]) <= samples):
            if (block := next(self._blocks, None)) is None:
                self.has_ended, self.stream.length = True, self.length
            elif len(block):
                self.waiting.append(block)
                self.length += len(block)
        return self.waiting[0] if self.waiting else _NOTHING

    def drop_taken(self) -> bool:
        """Let go of what the kernel has taken, and return whether there was any."""
        if not (count := min(self.stream.written, self.length) - self._taken):
            return False
        self._taken += count
        if len(rest := self.waiting.popleft()[count:]):
            self.waiting.appendleft(rest)
        return True

    def rest(self) -> Iterator[tuple[int, AnySamples]]:
        """Yield each block that the kernel has not taken, with its position."""
        while len(block := self.read_ahead(-1)):
            yield self._taken, block
            self._taken += len(self.waiting.popleft())


class Pass:
    """Feeds each stream only as far as the next hop needs, so the state stays small whatever the delay."""

    def __init__(
        self, blueprint: Blueprint[Engine], dtype: np.dtype[np.void] | None = None, thin: Thinning | None = None
    ) -> None:
        self.blueprint, self.state, self._dtype, self._thin = blueprint, blueprint.build(), dtype, thin
        self.engine = blueprint.view_root(self.state)
        self.timeline = self.engine.frame.timeline
        self.readings: list[NDArray[np.void]] = []
        self._readers: list[_Reader] = []

    def view(self, part: Any) -> Any:
        return self.blueprint.view(self.state, part)

    def run(self, sources: Sequence[Iterator[AnySamples]], after_push: Callable[[], None] | None = None) -> None:
        clean, processed = self._readers = list(map(_Reader, sources, (self.timeline.clean, self.timeline.processed)))
        while True:
            processed_block, ahead = processed.read_ahead(0), 0.0
            if processed.has_ended and not clean.has_ended:  # How much it lacks depends on where clean ends.
                ahead = (max(self.timeline.delay, 0) + 2 * LONGEST_MISSING) * clean.stream.rate
            blocks = clean.read_ahead(ahead), processed_block
            out = np.empty(entry.hops_due(self.state, *blocks) + 1, self._dtype) if self._dtype else None
            count = self._collect(entry.push(self.state, *blocks, out, 0, False), out)
            if after_push:
                after_push()
            if not (clean.drop_taken() | processed.drop_taken() or (self._dtype and count)):
                return
            if clean.has_ended and not clean.waiting and self.timeline.ended and not self.timeline.searching:
                return

    def finish(self) -> None:
        """Give the steering its last try."""
        entry.finish(self.state, _NOTHING)

    def read_to_the_end(self, pair: SignalPair) -> tuple[float, float]:
        """Refuse bad samples, even in a part that was not scored. Return each stream's length in seconds."""
        for signal, reader in zip(pair, self._readers, strict=True):
            if reader.stream.bad_samples:
                raise _bad_sample(signal.name, reader.stream.first_bad / signal.rate)
            for position, block in reader.rest():
                if not (good := np.abs(block) <= LARGEST_SAMPLE).all():
                    raise _bad_sample(signal.name, (position + int(good.argmin())) / signal.rate)
        return self._readers[0].length / pair[0].rate, self._readers[1].length / pair[1].rate

    def _collect(self, count: int, out: Any) -> int:
        assert count >= 0, count
        if self._dtype:
            self.readings.append(self._thin(out[:count]).copy() if self._thin else out[:count])
        return count


def _bad_sample(name: str, seconds: float) -> ValueError:
    return ValueError(
        f"{name} has a sample that is NaN, infinite or past {LARGEST_SAMPLE:g} at {seconds:.3f} s. "
        "Fix whatever wrote it."
    )
