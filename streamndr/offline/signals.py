"""Arrays and files as one thing: a signal that can be read in blocks, more than once."""

import math
import operator
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from streamndr.audio.files import open_sound
from streamndr.audio.paths import STANDARD_INPUT, is_pipe
from streamndr.audio.raw_formats import describe_raw
from streamndr.audio.samples import AnySamples, as_signal, mono
from streamndr.audio.sound import Sound
from streamndr.options import resolve_rates

SignalLike = ArrayLike | os.PathLike[str]

_BLOCK = 1 << 18
_LONGEST_KEPT = 1 << 23  # A file with fewer samples is decoded once, and a longer one once for each pass.


class Signal(NamedTuple):
    name: str
    rate: int
    channels: int
    seconds: float
    """For a long file this is its header's word, so only memory is planned from it."""
    read: Callable[[], Iterator[AnySamples]]
    channel: int | None = None
    gain_db: float | None = None
    """The gain of the run that recorded it."""

    def blocks(self) -> Iterator[AnySamples]:
        return (mono(block, self.channel, self.name) for block in self.read())


SignalPair = tuple[Signal, Signal]


class _Reading(NamedTuple):
    raw: str | None
    raw_channels: int
    trim: bool


def open_pair(
    clean: SignalLike,
    processed: SignalLike | None,
    sample_rate: Any,
    channel: int | None,
    *,
    raw: str | None = None,
    trim: bool = False,
) -> SignalPair:
    """Check what the user gave: two paths, two arrays, one of each, or one stereo file.

    A file with no header is in the `raw` format, at `sample_rate`. `trim` accepts a file that is cut short.
    """
    how = _Reading(raw, 2 if processed is None else 1, trim)
    rates = (None, None) if sample_rate is None else resolve_rates(sample_rate)
    if channel is not None and operator.index(channel) < 0:
        raise ValueError(f"channel must be 0 or more, not {channel}.")
    if processed is not None:
        if all(isinstance(source, str) and source == STANDARD_INPUT for source in (clean, processed)):
            raise ValueError("Standard input can be read only once. Give one - for stereo, or use two FIFOs.")
        open_processed: Callable[[], Signal] = partial(_open, processed, "processed", rates[1], channel, how)
        if _is_pipe(clean) and _is_pipe(processed):  # One program may feed both, so neither can wait its turn.
            open_processed = _begin(open_processed).result
        return _open(clean, "clean", rates[0], channel, how), open_processed()
    both = _open(clean, "the input", rates[0], None, how)
    if both.channels != 2 or channel is not None:
        problem = f"{both.name} has {both.channels} channel(s)" if channel is None else "a channel was chosen"
        raise ValueError(
            f"One input must be stereo, with clean on the left and processed on the right, but {problem}. "
            "Give the clean and the processed signal."
        )
    return (
        both._replace(name=f"clean, the left of {both.name},", channel=0),
        both._replace(name=f"processed, the right of {both.name},", channel=1),
    )


def _open(source: SignalLike, role: str, rate: int | None, channel: int | None, how: _Reading) -> Signal:
    if isinstance(source, str | os.PathLike):
        return _open_file(os.fspath(source), role, rate, channel, how)
    if hasattr(source, "read"):
        raise TypeError(f"{role} is an open file. Give its path, or its samples as an array.")
    if rate is None:
        raise TypeError(f"{role} is an array, so give its sample_rate.")
    signal = as_signal(source, role)
    channels = signal.shape[1] if signal.ndim == 2 else 1
    return Signal(role, rate, channels, len(signal) / rate, partial(_slices, signal), channel)


def _is_pipe(source: SignalLike) -> bool:
    return isinstance(source, str | os.PathLike) and is_pipe(source)


def _begin(opening: Callable[[], Signal]) -> Future[Signal]:
    """Run on a thread that cannot keep the process alive, as an executor's would if no writer ever came."""
    opened: Future[Signal] = Future()

    def run() -> None:
        try:
            opened.set_result(opening())
        except Exception as error:
            opened.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return opened


def _slices(signal: AnySamples) -> Iterator[AnySamples]:
    return (signal[start : start + _BLOCK] for start in range(0, len(signal), _BLOCK))


def _open_file(path: str, role: str, stated_rate: int | None, channel: int | None, how: _Reading) -> Signal:
    opening = partial(open_sound, path, describe_raw(how.raw, stated_rate, how.raw_channels), trim=how.trim)
    with opening() as sound:
        if stated_rate not in (None, sound.rate) and not how.raw:
            raise ValueError(
                f"{sound.name} is at {sound.rate} Hz, but the sample rate was given as {stated_rate}. Leave it out."
            )
        is_read_once = path == STANDARD_INPUT or is_pipe(path)
        longest_kept = math.inf if is_read_once else _LONGEST_KEPT / sound.channels
        frames, kept = sound.frames or 0, []
        if frames < longest_kept:
            frames = 0
            for block in sound.blocks(_BLOCK):
                frames += len(block)
                if frames < longest_kept:
                    kept.append(block)
    read = kept.__iter__ if frames < longest_kept else partial(_decode, opening)
    name = f"{role} ({sound.name})"
    return Signal(name, sound.rate, sound.channels, frames / sound.rate, read, channel, sound.gain_db)


def _decode(opening: Callable[[], AbstractContextManager[Sound]]) -> Iterator[AnySamples]:
    """Decode a block ahead on another thread, since decoding a long file costs more than scoring it."""
    with opening() as sound, ThreadPoolExecutor(1) as decoder:
        blocks = sound.blocks(_BLOCK)
        coming = decoder.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = decoder.submit(next, blocks, None)
            yield block
