"""Whole signals: `score`, `trace` and `stoi`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamndr.audio.samples import as_signal
from streamndr.kernel.assembly import reading_dtype
from streamndr.kernel.engine import Engine
from streamndr.kernel.summary import describe
from streamndr.measures.family import Setup
from streamndr.measures.ndr import Ndr
from streamndr.measures.results import SLOTS, Results
from streamndr.offline.channels import ChannelToScore, split, split_with_settings, trace_channels
from streamndr.offline.pair_scorer import PairScorer
from streamndr.offline.passes import Thinning
from streamndr.offline.signals import SignalLike, SignalPair, open_pair
from streamndr.options import Options, Settings, checked_number, resolve
from streamndr.readings import Readings, joined
from streamndr.scores import Scores, mean_of_channels

Rate = float | tuple[float, float]

_STOI, _ESTOI = (resolve({"measures": name, "delay": 0, "gain_db": 0}, streaming=False) for name in ("stoi", "estoi"))


def score(
    clean: SignalLike,
    processed: SignalLike | None = None,
    sample_rate: Rate | None = None,
    *,
    channel: int | None = None,
    trim: bool = False,
    raw: str | None = None,
    speech_only: bool = False,
    **options: Unpack[Options],
) -> Scores:
    """Score two files, two arrays at `sample_rate`, or one stereo file with clean on the left.

    The result is the mean of the channels' scores, unless `channel`, counted from 0, picks one. `trim` accepts a
    processed signal that ends early. `speech_only` gives each measure's mean running value over the ready, active
    hops. A file with no header is in the `raw` format, such as "s16le". The other options are a monitor's.
    """
    settings = resolve(options, streaming=speech_only)
    pair = open_pair(clean, processed, sample_rate, channel, raw=raw, trim=trim)
    return score_pair(pair, as_recorded(settings, options, pair), trim=trim, speech_only=speech_only)


def score_pair(pair: SignalPair, settings: Settings, *, trim: bool, speech_only: bool) -> Scores:
    channels = {}
    for number, (one, its_settings) in split_with_settings(pair, settings).items():
        scorer = PairScorer(one, its_settings, trim=trim)
        values = scorer.summaries(speech_only=speech_only)
        channels[number] = describe(scorer.main.engine, values, settings.model, speech_only=speech_only)
    speaking = {number: scores for number, scores in channels.items() if not math.isnan(scores.judged)}
    return mean_of_channels(speaking or channels)


def trace(
    clean: SignalLike,
    processed: SignalLike | None = None,
    sample_rate: Rate | None = None,
    *,
    channel: int | None = None,
    trim: bool = False,
    raw: str | None = None,
    bands: bool = False,
    thin: Thinning | None = None,
    **options: Unpack[Options],
) -> NDArray[np.void]:
    """Return every reading of a whole pair, given as for `score`.

    `bands` adds each band's `q` and `r2`. `thin` is given the readings some seconds at a time, and returns the rows
    to keep, so that hours of them need not fit in memory.
    """
    settings = resolve(options, streaming=True)
    dtype = reading_dtype(settings.names, bands=bands)
    pair = open_pair(clean, processed, sample_rate, channel, raw=raw, trim=trim)
    settings = as_recorded(settings, options, pair)

    def follow(channel: ChannelToScore, thin: Thinning | None) -> Readings:
        return joined(PairScorer(*channel, trim=trim, dtype=dtype, thin=thin).main.readings)

    return trace_channels(list(split_with_settings(pair, settings).values()), follow, thin)


def stoi(x: ArrayLike, y: ArrayLike, fs_sig: float, extended: bool = False) -> float:
    """Return STOI, or ESTOI if `extended`, of processed `y` against clean `x`, as `pystoi.stoi` does.

    The two must be equally long and already aligned.
    """
    pair = open_pair(as_signal(x, "clean"), as_signal(y, "processed"), fs_sig, None)
    if pair[0].seconds != pair[1].seconds:
        raise ValueError(
            f"x and y must have the same length, not {np.shape(x)} and {np.shape(y)}. streamndr.score aligns and trims."
        )
    (value,) = stoi_alone(pair, _ESTOI if extended else _STOI, trim=False).values()
    return value


def stoi_alone(pair: SignalPair, settings: Settings, *, trim: bool) -> dict[str, float]:
    """Return STOI, ESTOI or both without the paper's front end, which would add half as much time again."""
    channels = [PairScorer(one, settings, trim=trim, needs_spectra=False).summaries() for one in split(pair).values()]
    return {name: fmean([values[name] for values in channels]) for name in settings.measures}


def score_with_ndr_grid(
    clean: SignalLike,
    processed: SignalLike | None,
    k_grid: Sequence[int],
    snr_u_grid: Sequence[float],
    sample_rate: Rate | None = None,
    *,
    channel: int | None = None,
    trim: bool = False,
    **options: Unpack[Options],
) -> tuple[Scores, NDArray[np.float64]]:
    """Return `score`, and from the same spectra NDR for each K (down) and SNR_U (across)."""
    settings = resolve(options, streaming=False)
    grid = _NdrGrid(tuple(k_grid), tuple(snr_u_grid))
    pair, channels, values = open_pair(clean, processed, sample_rate, channel, trim=trim), {}, []
    settings = as_recorded(settings, options, pair)
    for number, channel_of_pair in split_with_settings(pair, settings).items():
        scorer = PairScorer(*channel_of_pair, trim=trim, extend=grid)
        points = scorer.main.blueprint.root.measures[-len(k_grid) * len(snr_u_grid) :]
        values.append([scorer.main.view(point).results.summary(SLOTS["ndr"]) for point in points])
        channels[number] = describe(scorer.main.engine, scorer.summaries(), settings.model, speech_only=False)
    return mean_of_channels(channels), np.mean(values, axis=0).reshape(len(k_grid), len(snr_u_grid))


def as_recorded(settings: Settings, options: Options, pair: SignalPair) -> Settings:
    """Replay a recording with the gain of its run, unless a gain was given."""
    if pair[1].gain_db is None or options.get("gain_db") not in (None, "auto"):
        return settings
    return replace(
        settings, gain_db=checked_number("A recorded gain", pair[1].gain_db, -100, 100, "dB"), finds_gain=False
    )


@dataclass(frozen=True)
class _NdrGrid:
    """Adds an NDR with results of its own to an engine, for each point."""

    k_grid: tuple[int, ...]
    snr_u_grid: tuple[float, ...]

    def __call__(self, engine: Engine) -> None:
        for k_frames in self.k_grid:
            for snr_u_db in self.snr_u_grid:
                settings = resolve({"k_frames": k_frames, "snr_u_db": snr_u_db}, streaming=True)
                engine.measures.append(Ndr(Setup(engine.frame, engine.activity, Results(), settings)))
