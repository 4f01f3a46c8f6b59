"""Turns the arrays that users bring into mono blocks that the kernel can read."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

AnySamples = NDArray[Any]

SILENT_CHANNEL = 1e-6
"""A channel of clean with less than this share of the loudest's energy is unused. Few such hold exact zeros."""

_FULL_SCALE = {("i", 2): 2.0**15, ("i", 4): 2.0**31, ("u", 1): 2.0**7}
_READABLE = tuple(map(np.dtype, (np.float32, np.float64, np.int16)))
_BATCH = "For a batch of clips, use streamndr.score_many."


def channel_pairs(clean: int, processed: int, channel: int | None = None) -> dict[int, tuple[int | None, int]]:
    """Given how many channels each signal has, return what `mono` takes from each for every channel that is scored.

    A channel is scored against its own clean channel, or against clean's average where the counts differ.
    """
    if channel is not None:
        return {channel: (channel, channel)}
    return {number: (number if clean == processed else None, number) for number in range(processed)}


def as_array(values: Any) -> AnySamples:
    """Return `np.asarray`, which alone refuses a PyTorch tensor that has gradients, is on a GPU or is bfloat16."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
    return np.asarray(values)


def as_signal(signal: ArrayLike, name: str) -> AnySamples:
    """Check a signal's type and shape, without copying it."""
    if isinstance(signal, bytes | bytearray) or (isinstance(signal, memoryview) and signal.format == "B"):
        raise TypeError(f"{name} is bare bytes. Say what they hold, as in numpy.frombuffer(data, numpy.int16).")
    try:
        array = as_array(signal)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array of samples.") from None
    if array.dtype.kind != "f" and (array.dtype.kind, array.itemsize) not in _FULL_SCALE:
        raise TypeError(
            f"{name} must hold floats, or int16, int32 or uint8 samples, not {array.dtype}. "
            "Convert it to floats from -1 to 1."
        )
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"{name} must have the shape (samples,) or (samples, channels), not {array.shape}. {_BATCH}")
    # A very short block can really have more channels than samples, but hardly more than 8.
    if array.ndim == 2 and len(array) and array.shape[1] > max(len(array), 8):
        raise ValueError(f"{name} has the shape {array.shape}, but time must be the first axis. Transpose it. {_BATCH}")
    return array


def mono(signal: AnySamples, channel: int | None, name: str) -> AnySamples:
    """Return one channel, or else the average of all, as a block that the kernel can read."""
    channels = signal.shape[1] if signal.ndim == 2 else 1
    if channel is not None and channel >= channels > 1:
        raise ValueError(f"{name} has only {channels} channels. Choose one of them.")
    if signal.ndim == 2 and (channel is not None or channels == 1):
        signal = signal[:, min(channel or 0, channels - 1)]
    if signal.ndim == 1 and signal.dtype in _READABLE:
        return np.ascontiguousarray(signal)
    return _as_float32(signal)


def as_samples(signal: ArrayLike, name: str) -> NDArray[np.float32]:
    """Return any signal as contiguous mono float32, with integers scaled to [-1, 1]."""
    return _as_float32(as_signal(signal, name))


def _as_float32(signal: AnySamples) -> NDArray[np.float32]:
    columns = list(signal.T) if signal.ndim == 2 else [signal]
    with np.errstate(over="ignore", invalid="ignore"):  # The kernel counts what is not finite.
        samples = columns[0].astype(np.float32)
        for column in columns[1:]:  # Ten times as fast as a mean along the short axis.
            samples += column
        samples *= np.float32(1 / len(columns) / _FULL_SCALE.get((signal.dtype.kind, signal.itemsize), 1))
    return samples - 1 if signal.dtype.kind == "u" else samples
