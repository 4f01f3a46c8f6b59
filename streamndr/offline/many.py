"""`score_many`: a batch of clips, as a validation loop has them."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamndr.audio.samples import as_array
from streamndr.offline.scoring import Rate, as_recorded, score_pair, stoi_alone
from streamndr.offline.signals import SignalLike, open_pair
from streamndr.offline.threads import map_on_cores
from streamndr.options import Options, resolve, resolve_rates
from streamndr.scores import COLUMNS, Scores

Clips = ArrayLike | Iterable[SignalLike]
_ValuesOrError = dict[str, float] | str

_ATTRIBUTES: dict[str, Any] = {field.name: field.type for field in fields(Scores) if field.name in COLUMNS}
_MOST_CHANNELS = 8
_FEWEST_SAMPLES = 2000  # Nothing shorter can be scored at any rate.


def score_many(
    clean: Clips,
    processed: Clips,
    sample_rate: Rate,
    lengths: ArrayLike | None = None,
    *,
    channel: int | None = None,
    trim: bool = False,
    speech_only: bool = False,
    **options: Unpack[Options],
) -> NDArray[np.void]:
    """Score each pair of clips as `score` does, on every core, and return a structured array with a row for each.

    Give (batch, time) arrays or tensors, or lists of clips. `lengths` has the samples of each clean clip before its
    padding. A pair that cannot be scored has NaN for its values, and the reason in `error`. Rows have the
    attributes of `Scores` too, unless only STOI or ESTOI is asked for at a given delay, which is then faster.
    """
    settings, rates = resolve(options, streaming=speech_only), resolve_rates(sample_rate)
    cleans, processeds = _clips(clean, "clean"), _clips(processed, "processed")
    if len(cleans) != len(processeds):
        raise ValueError(f"clean has {len(cleans)} clips, but processed has {len(processeds)}.")
    if lengths is not None:
        if any(isinstance(clip, str | os.PathLike) for clip in cleans + processeds):
            raise TypeError("lengths cuts the padding off arrays, and files have none. Leave it out.")
        counts = _checked_lengths(lengths, cleans)
        cleans = [clip[:count] for clip, count in zip(cleans, counts, strict=True)]
        counts = [round(count * rates[1] / rates[0]) for count in counts]
        processeds = [clip[:count] for clip, count in zip(processeds, counts, strict=True)]

    is_stoi_alone = settings.delay is not None and set(settings.names) <= {"stoi", "estoi"}

    def attempt(one_clean: SignalLike, one_processed: SignalLike) -> _ValuesOrError:
        try:
            pair = open_pair(one_clean, one_processed, rates, channel, trim=trim)
            its_settings = as_recorded(settings, options, pair)
            if is_stoi_alone:
                return stoi_alone(pair, its_settings, trim=trim)
            return score_pair(pair, its_settings, trim=trim, speech_only=speech_only).as_dict()
        except (OSError, ValueError) as error:
            return str(error).replace("\n", " ")

    outcomes = map_on_cores(attempt, list(zip(cleans, processeds, strict=True)))
    return _table(outcomes, dict.fromkeys(settings.names, float) | ({} if is_stoi_alone else _ATTRIBUTES))


def _clips(clips: Any, name: str) -> list[Any]:
    if isinstance(clips, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a batch of clips. For one pair use streamndr.score, and for folders batch.")
    if not hasattr(clips, "shape"):
        listed = list(clips)
        if any(clip is None or isinstance(clip, int | float) for clip in listed):
            raise TypeError(f"{name} must be a list of clips, each an array or a path.")
        return listed
    batch = as_array(clips)
    if batch.ndim == 3 and batch.shape[1] <= _MOST_CHANNELS:  # As PyTorch has it: (batch, channels, time).
        batch = batch.transpose(0, 2, 1)
    if batch.ndim not in (2, 3) or batch.shape[1] < min(len(batch), _FEWEST_SAMPLES):
        raise ValueError(
            f"{name} must have the shape (batch, time) or (batch, channels, time), not {tuple(clips.shape)}. "
            "For one pair, use streamndr.score."
        )
    return list(batch)


def _checked_lengths(lengths: ArrayLike, clips: list[Any]) -> list[int]:
    counts = as_array(lengths)
    if counts.shape != (len(clips),) or (len(clips) and counts.dtype.kind not in "iu"):
        raise ValueError(f"lengths must be {len(clips)} integers, one for each clip, that count its samples.")
    for index, (count, clip) in enumerate(zip(counts, clips, strict=True)):
        if not 0 <= count <= len(clip):
            raise ValueError(f"lengths[{index}] is {count}, but that clip has {len(clip)} samples.")
    return list(map(int, counts))


def _table(outcomes: Sequence[_ValuesOrError], kinds: dict[str, Any]) -> NDArray[np.void]:
    failed = tuple(math.nan if kind is float else 0 for kind in kinds.values())
    rows: list[tuple[Any, ...]] = [
        (*failed, one) if isinstance(one, str) else (*map(one.get, kinds), "") for one in outcomes
    ]
    return np.array(rows, [*kinds.items(), ("error", str, max([1, *(len(row[-1]) for row in rows)]))])
