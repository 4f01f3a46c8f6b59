"""Splits a pair of signals into the channels that are scored apart, and averages their readings."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.samples import channel_pairs, mono
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.kernel.readings import FLAGS
from streamndr.offline.passes import Thinning
from streamndr.offline.signals import Signal, SignalPair
from streamndr.readings import Readings, in_speech

Follow = Callable[[SignalPair, Thinning | None], Readings]

_SILENT = 1e-6  # Of the loudest channel's energy. An unused channel seldom holds exact zeros.
_HOPS_AT_ONCE = 2048


def split(pair: SignalPair) -> dict[int, SignalPair]:
    """Return a pair for each channel, by its number. Those whose clean is silent are left out, unless all are."""
    clean, processed = pair
    if processed.channel is not None or processed.channels == 1:
        return {processed.channel or 0: pair}
    silent = _silent_channels(clean) if clean.channels == processed.channels else ()
    return {
        number: (_pick(clean, of_clean), _pick(processed, of_processed))
        for number, (of_clean, of_processed) in channel_pairs(clean.channels, processed.channels).items()
        if number not in silent
    }


def trace_channels(pairs: Sequence[SignalPair], follow: Follow, thin: Thinning | None) -> Readings:
    """Return the mean of the readings that `follow` gives for each pair."""
    if len(pairs) == 1:
        return follow(pairs[0], thin)
    channels = [_kept_on_disk(follow, pair) if thin else follow(pair, None) for pair in pairs]
    hops = [_nearest_hops(rows) for rows in channels]
    edges = np.arange(0, max(some[-1] for some in hops) + _HOPS_AT_ONCE + 1, _HOPS_AT_ONCE)
    stretches = zip(*(pairwise(np.searchsorted(some, edges)) for some in hops), strict=True)
    parts = (joined([rows[slice(*span)] for rows, span in zip(channels, spans, strict=True)]) for spans in stretches)
    means = (_mean_by_hop(part) for part in parts if len(part))
    return joined([thin(mean).copy() if thin else mean for mean in means])


def joined(parts: Sequence[Readings]) -> Readings:
    # As bytes, because NumPy joins structured arrays field by field and without their padding.
    return np.concatenate([np.ascontiguousarray(rows).view(np.uint8) for rows in parts]).view(parts[0].dtype)


def _pick(signal: Signal, channel: int | None) -> Signal:
    if channel is None:
        return signal
    return signal._replace(name=f"channel {channel + 1} of {signal.channels} of {signal.name}", channel=channel)


def _silent_channels(signal: Signal) -> set[int]:
    energies = np.zeros(signal.channels)
    with np.errstate(over="ignore", invalid="ignore"):  # Bad samples are refused when their channel is scored.
        for block in signal.read():
            for channel in range(signal.channels):
                energies[channel] += np.square(mono(block, channel, signal.name), dtype=float).sum()
    return {channel for channel, energy in enumerate(energies) if energy < _SILENT * energies.max() < math.inf}


def _kept_on_disk(follow: Follow, pair: SignalPair) -> Readings:
    """Only the mean can be thinned, and until then hours of each channel's readings must wait somewhere."""
    with TemporaryFile() as file:

        def write(rows: Readings) -> Readings:
            file.write(rows.tobytes())
            return rows[:0]

        dtype = follow(pair, write).dtype
        file.flush()
        return np.memmap(file, dtype, "r")


def _nearest_hops(rows: Readings) -> NDArray[np.int64]:
    """Each channel has its own delay, so their frames may end at different times, and some may be missing."""
    hops: NDArray[np.int64] = np.floor(rows["time"] / HOP_SECONDS + 0.500001).astype(np.int64)
    return hops


def _mean_by_hop(rows: Readings) -> Readings:
    """Average the channels that are in speech at each hop, or all of them if none is."""
    _, hop = np.unique(_nearest_hops(rows), return_inverse=True)
    speaking = in_speech(rows)
    counted = np.flatnonzero(speaking | (np.bincount(hop, speaking)[hop] == 0))
    counted = counted[np.argsort(hop[counted], kind="stable")]
    starts = np.flatnonzero(np.diff(hop[counted], prepend=-1))
    means = np.zeros(len(starts), rows.dtype)
    for name in rows.dtype.names or ():
        values = rows[name][counted]
        if name in FLAGS:
            means[name] = (np.logical_or if name == "active" else np.logical_and).reduceat(values, starts)
            continue
        known = ~np.isnan(values)
        if name == "delay":  # A dead channel never locks, and its delay means nothing.
            known = rows["locked"][counted] | ~np.isin(hop[counted], hop[counted][rows["locked"][counted]])
        with np.errstate(invalid="ignore"):
            means[name] = np.add.reduceat(np.where(known, values, 0), starts) / np.add.reduceat(known * 1, starts)
    return means
