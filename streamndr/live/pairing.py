"""Blocks of clean and processed audio, from two channels of one feed or from two feeds."""

from collections.abc import Iterator

import numpy as np

from streamndr.audio.blocks import TICK, Block, Feed, Piece, total_loss
from streamndr.audio.samples import mono


def pieces(feed: Feed, seconds: float) -> Iterator[Piece]:
    """Yield up to `seconds` of a feed at a time, until it ends."""
    while (count := feed.ready(round(seconds * feed.rate))) is not None:
        yield feed.take(count)


def from_channels(feed: Feed, channels: tuple[int, int], seconds: float) -> Iterator[Block]:
    """Split a feed that holds both streams."""
    for frames, lost in pieces(feed, seconds):
        clean, processed = (np.ascontiguousarray(frames[:, channel]) for channel in channels)
        yield Block(clean, processed, lost=lost)


def from_feeds(
    feeds: tuple[Feed, Feed], channel: int | None, seconds: float, *, own_clocks: bool = False
) -> Iterator[Block]:
    """Take equal times from a clean and a processed feed, and then the rest of the longer one.

    Devices with `own_clocks` each give what they have, or the faster would pile up over the hours.
    """
    rates = [feed.rate for feed in feeds]
    taken = [0, 0]
    while True:
        ready = [feed.ready(round(seconds * feed.rate)) for feed in feeds]
        if None in ready:
            break
        counts = [count or 0 for count in ready]
        if not all(counts):
            yield Block()
            continue
        if not own_clocks:
            counts = _to_the_same_time(taken, counts, rates)
        taken = [before + count for before, count in zip(taken, counts, strict=True)]
        clean, processed = (_take_mono(feed, count, channel) for feed, count in zip(feeds, counts, strict=True))
        yield Block(clean.frames, processed.frames, lost=total_loss(clean.lost, processed.lost))

    clean_is_longer = ready[0] is not None
    longer = feeds[0 if clean_is_longer else 1]
    for frames, lost in pieces(longer, TICK):
        rest = mono(frames, channel, longer.name)
        yield (Block(clean=rest) if clean_is_longer else Block(processed=rest))._replace(lost=lost, is_tail=True)


def _to_the_same_time(taken: list[int], ready: list[int], rates: list[int]) -> list[int]:
    until = min((before + count) / rate for before, count, rate in zip(taken, ready, rates, strict=True))
    return [max(round(until * rate) - before, 0) for before, rate in zip(taken, rates, strict=True)]


def _take_mono(feed: Feed, count: int, channel: int | None) -> Piece:
    frames, lost = feed.take(count)
    return Piece(mono(frames, channel, feed.name), lost)
