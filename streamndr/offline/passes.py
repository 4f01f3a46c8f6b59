"""One pass of an engine over a pair of signals."""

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

Thinning = Callable[[NDArray[np.void]], NDArray[np.void]]

_NOTHING = np.zeros(0, np.float32)


class Pass:
    """Feeds each stream only as far as the next hop needs, so the state stays small whatever the delay."""

    def __init__(
        self, blueprint: Blueprint[Engine], dtype: np.dtype[np.void] | None = None, thin: Thinning | None = None
    ) -> None:
        self.blueprint, self.state, self._dtype, self._thin = blueprint, blueprint.build(), dtype, thin
        self.engine = blueprint.view_root(self.state)
        self.timeline = self.engine.frame.timeline
        self.readings: list[NDArray[np.void]] = []
        self._streams = self.timeline.clean, self.timeline.processed
        self._sources: Sequence[Iterator[AnySamples]] = ()
        self._pending, self._lengths = [_NOTHING, _NOTHING], [0, 0]

    def view(self, part: Any) -> Any:
        return self.blueprint.view(self.state, part)

    def run(self, sources: Sequence[Iterator[AnySamples]], after_push: Callable[[], None] | None = None) -> None:
        """Score the part that both sources cover."""
        self._sources = sources
        while self._refill():
            out = None
            if self._dtype:
                out = np.empty(entry.hops_due(self.state, *self._pending), self._dtype)
            self._collect(entry.push(self.state, *self._pending, out, False), out)
            for side, stream in enumerate(self._streams):
                left = self._lengths[side] - stream.written
                self._pending[side] = self._pending[side][-left:] if left else _NOTHING
            if after_push:
                after_push()
        out = np.empty(1, self._dtype) if self._dtype else _NOTHING
        self._collect(entry.finish(self.state, out), out)

    def read_to_the_end(self, pair: SignalPair) -> tuple[float, float]:
        """Refuse bad samples, even in a part that was not scored. Return each stream's length in seconds."""
        for side, (signal, stream) in enumerate(zip(pair, self._streams, strict=True)):
            if stream.bad_samples:
                raise _bad_sample(signal.name, stream.first_bad / signal.rate)
            block: AnySamples | None = self._pending[side]
            while block is not None:
                if len(block) and not (good := np.abs(block) <= LARGEST_SAMPLE).all():
                    position = self._lengths[side] - len(block) + int(good.argmin())
                    raise _bad_sample(signal.name, position / signal.rate)
                block = self._next(side)
        return self._lengths[0] / pair[0].rate, self._lengths[1] / pair[1].rate

    def _refill(self) -> bool:
        """Fetch a block for each stream that has used up its last. Return whether there was any."""
        fetched = False
        for side in 0, 1:
            if not len(self._pending[side]) and (block := self._next(side)) is not None:
                self._pending[side], fetched = block, True
        return fetched

    def _next(self, side: int) -> AnySamples | None:
        block = next(self._sources[side], None)
        self._lengths[side] += 0 if block is None else len(block)
        return block

    def _collect(self, count: int, out: Any) -> None:
        assert count >= 0, count
        if self._dtype:
            self.readings.append(self._thin(out[:count]).copy() if self._thin else out[:count])


def _bad_sample(name: str, seconds: float) -> ValueError:
    return ValueError(
        f"{name} has a sample that is NaN, infinite or past {LARGEST_SAMPLE:g} at {seconds:.3f} s. "
        "Fix whatever wrote it."
    )
