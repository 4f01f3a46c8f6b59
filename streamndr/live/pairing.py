"""Blocks of clean and processed audio, from two channels of one feed or from two feeds."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from streamndr.audio.blocks import TICK, Block, Feed, Piece, total_loss
from streamndr.audio.file_feeds import FileFeed
from streamndr.live.patient import LONGEST_LEAD
from streamndr.live.source import Lead
from streamndr.options import LONGEST_MISSING

if TYPE_CHECKING:
    from streamndr.audio.devices.streams import DeviceFeed

LONGEST_STALL = 10.0
"""Seconds for which a pipe may give nothing while the other stream waits for it."""
LONGEST_START = 60.0
"""The same before its first sample, when an enhancer may be loading its model."""


def pieces(feed: Feed, seconds: float) -> Iterator[Piece]:
    """Yield up to `seconds` of a feed at a time, until it ends."""
    while (count := feed.ready(round(seconds * feed.rate))) is not None:
        yield feed.take(count)


def from_channels(feed: Feed, channels: tuple[int, int], seconds: float, _: Lead) -> Iterator[Block]:
    """Split a feed that holds both streams."""
    for frames, lost in pieces(feed, seconds):
        clean, processed = (np.ascontiguousarray(frames[:, channel]) for channel in channels)
        yield Block(clean, processed, lost=lost)


def from_devices(feeds: "tuple[DeviceFeed, DeviceFeed]", seconds: float, _: Lead) -> Iterator[Block]:
    """Take what each device has. Their clocks differ, so with equal times the faster would pile up over the hours."""
    for feed in reversed(feeds):  # Processed starts first, so that it cannot miss the first word.
        feed.start()
    while None not in (ready := _ready(feeds, seconds)):
        yield _take(feeds, [count or 0 for count in ready])
    yield from _rest_of_processed(feeds[1], _Patience())


def from_feeds(feeds: tuple[Feed, Feed], seconds: float, lead: Lead) -> Iterator[Block]:
    """Take equal times from two files or pipes, but more of one that lags, and then the rest of the longer one."""
    rates = [feed.rate for feed in feeds]
    taken, patience = [0, 0], _Patience()
    while None not in (ready := _ready(feeds, seconds)):
        available = [count or 0 for count in ready]
        counts = _to_the_same_time(taken, available, rates)
        if abs(waiting := lead()) > LONGEST_LEAD:
            behind = int(waiting > 0)
            extra = min(available[behind], round(abs(waiting) * rates[behind]))
            if isinstance(feeds[1 - behind], FileFeed) and extra:  # A pipe must be read, or its writer may block.
                yield _take(feeds, [0, extra] if behind else [extra, 0])
                patience.renew()
                continue
            counts[behind] = max(counts[behind], extra)
        taken = [before + count for before, count in zip(taken, counts, strict=True)]
        if any(counts):
            patience.renew()
        else:
            _check_stall(feeds, available, patience)
        yield _take(feeds, counts)

    if ready[0] is None:
        yield from _rest_of_processed(feeds[1], patience)
    else:
        yield from (Block(clean=frames, lost=lost, is_tail=True) for frames, lost in pieces(feeds[0], TICK))


class _Patience:
    """Counts only the time spent waiting for a feed, so that a slow reader of the run is not taken for a stall."""

    def __init__(self) -> None:
        self.limit = LONGEST_START
        self._waited, self._last = 0.0, time.monotonic()

    def renew(self) -> None:
        self.limit, self._waited = LONGEST_STALL, 0.0

    def has_run_out(self) -> bool:
        before, self._last = self._last, time.monotonic()
        self._waited += min(self._last - before, 4 * TICK)
        return self._waited > self.limit


def _check_stall(feeds: tuple[Feed, Feed], available: list[int], patience: _Patience) -> None:
    """One writer may pause both pipes for as long as it likes, with a little more in one than in the other."""
    stalled, other = feeds[::-1] if available[0] else feeds
    enough = round(LONGEST_MISSING * other.rate)
    if any(available) and (other.ready(enough) == enough or other.has_ended) and patience.has_run_out():
        raise OSError(
            f"{stalled.name} has given nothing for {patience.limit:g} s, while {other.name} went on. "
            "Check the program that writes it."
        )


def _rest_of_processed(feed: Feed, patience: _Patience) -> Iterator[Block]:
    """A writer that holds its pipe open and gives no more has ended, as far as anyone can tell."""
    for frames, lost in pieces(feed, TICK):
        if len(frames):
            patience.renew()
        elif patience.has_run_out():
            return
        yield Block(processed=frames, lost=lost, is_tail=True)


def _ready(feeds: tuple[Feed, Feed], seconds: float) -> list[int | None]:
    return [feed.ready(round(seconds * feed.rate)) for feed in feeds]


def _take(feeds: tuple[Feed, Feed], counts: list[int]) -> Block:
    clean, processed = (feed.take(count) for feed, count in zip(feeds, counts, strict=True))
    return Block(clean.frames, processed.frames, lost=total_loss(clean.lost, processed.lost))


def _to_the_same_time(taken: list[int], ready: list[int], rates: list[int]) -> list[int]:
    until = min((before + count) / rate for before, count, rate in zip(taken, ready, rates, strict=True))
    return [max(round(until * rate) - before, 0) for before, rate in zip(taken, rates, strict=True)]
