"""Splits a pair of signals into the channels that are scored apart, and averages their readings."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from tempfile import TemporaryFile

import numpy as np

from streamndr.audio.balance import faint_channels
from streamndr.audio.samples import SILENT_CHANNEL, channel_pairs, mono
from streamndr.offline.passes import Thinning
from streamndr.offline.signals import Signal, SignalPair
from streamndr.options import Settings
from streamndr.readings import Readings, joined, mean_by_hop, nearest_hops

ChannelToScore = tuple[SignalPair, Settings]
Follow = Callable[[ChannelToScore, Thinning | None], Readings]

_HOPS_AT_ONCE = 2048


def split(pair: SignalPair) -> dict[int, SignalPair]:
    """Return a pair for each channel, by its number. Those whose clean is silent are left out, unless all are."""
    return _split_and_weigh(pair)[0]


def split_with_settings(pair: SignalPair, settings: Settings) -> dict[int, ChannelToScore]:
    """Return `split`, and how to score each channel."""
    (pairs, inputs), faint = _split_and_weigh(pair), set()
    if len(pairs) > 1 and settings.finds_gain:
        outputs = _energies(pair[1], pairs)
        faint = faint_channels({number: (inputs[number], outputs[number]) for number in pairs})
    return {n: (one, replace(settings, finds_gain=False) if n in faint else settings) for n, one in pairs.items()}


def trace_channels(pairs: Sequence[ChannelToScore], follow: Follow, thin: Thinning | None) -> Readings:
    """Return the mean of the readings that `follow` gives for each pair."""
    if len(pairs) == 1:
        return follow(pairs[0], thin)
    channels = [_kept_on_disk(follow, pair) if thin else follow(pair, None) for pair in pairs]
    hops = [nearest_hops(rows) for rows in channels]
    edges = np.arange(0, max(some[-1] for some in hops) + _HOPS_AT_ONCE + 1, _HOPS_AT_ONCE)
    stretches = zip(*(pairwise(np.searchsorted(some, edges)) for some in hops), strict=True)
    parts = (joined([rows[slice(*span)] for rows, span in zip(channels, spans, strict=True)]) for spans in stretches)
    means = (mean_by_hop(part) for part in parts if len(part))
    return joined([thin(mean).copy() if thin else mean for mean in means])


def _pick(signal: Signal, channel: int | None) -> Signal:
    if channel is None:
        return signal
    return signal._replace(name=f"channel {channel + 1} of {signal.channels} of {signal.name}", channel=channel)


def _split_and_weigh(pair: SignalPair) -> tuple[dict[int, SignalPair], dict[int, float]]:
    """Return `split`, and the energy of each channel's clean, which is 1 where they all have the same clean."""
    clean, processed = pair
    if processed.channel is not None or processed.channels == 1:
        return {processed.channel or 0: pair}, {processed.channel or 0: 1.0}
    columns = channel_pairs(clean.channels, processed.channels)
    energies = _energies(clean, columns) if clean.channels == processed.channels else dict.fromkeys(columns, 1.0)
    least = SILENT_CHANNEL * max(energies.values())
    pairs = {
        number: (_pick(clean, of_clean), _pick(processed, of_processed))
        for number, (of_clean, of_processed) in columns.items()
        if not energies[number] < least < math.inf
    }
    return pairs, energies


def _energies(signal: Signal, channels: Iterable[int]) -> dict[int, float]:
    energies = dict.fromkeys(channels, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):  # Bad samples are refused when their channel is scored.
        for block in signal.read():
            for channel in energies:
                energies[channel] += float(np.square(mono(block, channel, signal.name), dtype=float).sum())
    return energies


def _kept_on_disk(follow: Follow, pair: ChannelToScore) -> Readings:
    """Only the mean can be thinned, and until then hours of each channel's readings must wait somewhere."""
    with TemporaryFile() as file:

        def write(rows: Readings) -> Readings:
            file.write(rows.tobytes())
            return rows[:0]

        dtype = follow(pair, write).dtype
        file.flush()
        return np.memmap(file, dtype, "r")
