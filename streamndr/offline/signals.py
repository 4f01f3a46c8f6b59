"""Arrays and files as one thing: a signal that can be read in blocks, more than once."""

import operator
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from streamndr.audio.files import open_audio, read_blocks
from streamndr.audio.recorded_gain import from_comment
from streamndr.audio.samples import AnySamples, as_signal, mono
from streamndr.options import resolve_rates

SignalLike = ArrayLike | os.PathLike[str]

_BLOCK = 1 << 18
_UNKNOWN_LENGTH = 1 << 60  # What libsndfile reports for a FLAC that was written to a pipe.
_LONGEST_KEPT = 1 << 23  # A file with fewer samples is decoded once, and a longer one once for each pass.


class Signal(NamedTuple):
    name: str
    rate: int
    channels: int
    seconds: float
    """Roughly. A file's header can be wrong, so only memory is planned from this."""
    read: Callable[[], Iterator[AnySamples]]
    channel: int | None = None
    gain_db: float | None = None
    """The gain of the run that recorded it."""

    def blocks(self) -> Iterator[AnySamples]:
        return (mono(block, self.channel, self.name) for block in self.read())


SignalPair = tuple[Signal, Signal]


def open_pair(clean: SignalLike, processed: SignalLike | None, sample_rate: Any, channel: int | None) -> SignalPair:
    """Check what the user gave: two paths, two arrays, one of each, or one stereo file."""
    rates = (None, None) if sample_rate is None else resolve_rates(sample_rate)
    if channel is not None and operator.index(channel) < 0:
        raise ValueError(f"channel must be 0 or more, not {channel}.")
    if processed is not None:
        open_processed: Callable[[], Signal] = partial(_open, processed, "processed", rates[1], channel)
        if _is_pipe(clean) and _is_pipe(processed):  # One program may feed both, so neither can wait its turn.
            open_processed = _begin(open_processed).result
        return _open(clean, "clean", rates[0], channel), open_processed()
    both = _open(clean, "the input", rates[0], None)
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


def _open(source: SignalLike, role: str, rate: int | None, channel: int | None) -> Signal:
    if isinstance(source, str | os.PathLike):
        return _open_file(os.fspath(source), role, rate, channel)
    if hasattr(source, "read"):
        raise TypeError(f"{role} is an open file. Give its path, or its samples as an array.")
    if rate is None:
        raise TypeError(f"{role} is an array, so give its sample_rate.")
    signal = as_signal(source, role)
    channels = signal.shape[1] if signal.ndim == 2 else 1
    return Signal(role, rate, channels, len(signal) / rate, partial(_slices, signal), channel)


def _is_pipe(source: SignalLike) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).is_fifo()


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


def _open_file(path: str, role: str, stated_rate: int | None, channel: int | None) -> Signal:
    with open_audio(path) as file:
        try:
            rate, channels, frames = resolve_rates(file.samplerate)[0], file.channels, file.frames
        except ValueError as error:
            raise ValueError(f"Cannot use {path}: {error}") from None
        if stated_rate not in (None, rate):
            raise ValueError(f"{path} is at {rate} Hz, but sample_rate says {stated_rate}. Leave it out.")
        gain_db = from_comment(file.comment)
        read: Callable[[], Iterator[AnySamples]] = partial(_decode, path)
        if frames * channels < _LONGEST_KEPT or _is_pipe(path):  # A pipe can be read only once.
            kept = list(read_blocks(file, _BLOCK, path))
            read, frames = kept.__iter__, sum(map(len, kept))
        elif frames > _UNKNOWN_LENGTH:
            frames = sum(map(len, read_blocks(file, _BLOCK, path)))
    return Signal(f"{role} ({path})", rate, channels, frames / rate, read, channel, gain_db)


def _decode(path: str) -> Iterator[AnySamples]:
    """Decode a block ahead on another thread, since decoding a long file costs more than scoring it."""
    with open_audio(path) as file, ThreadPoolExecutor(1) as decoder:
        blocks = read_blocks(file, _BLOCK, path)
        coming = decoder.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = decoder.submit(next, blocks, None)
            yield block
