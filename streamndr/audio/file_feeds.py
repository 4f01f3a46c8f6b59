"""Feeds from files, FIFOs and standard input."""

import os
import queue
import select
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import soundfile

from streamndr.audio.blocks import TICK, Feed, Piece, SampleQueue, Samples
from streamndr.audio.files import open_audio, read_blocks
from streamndr.audio.paths import STANDARD_INPUT, is_pipe, name_of
from streamndr.audio.raw_formats import RAW_FORMATS
from streamndr.options import HIGHEST_RATE, LOWEST_RATE
from streamndr.saving import FilePath

FILE_FRAMES = 1 << 16
PIPE_SECONDS = 60
"""How far a pipe is read ahead. One writer of two FIFOs may fill either first."""
ENDLESS_BYTES = 0x7FF0_0000
"""sox and arecord declare about 2 GiB for a WAV of unknown length, and ffmpeg 4 GiB."""


class Raw(NamedTuple):
    """What a header would have said."""

    format: str
    rate: int
    channels: int


class FileFeed:
    """Blocks that are there whenever they are wanted."""

    def __init__(self, name: str, rate: int, channels: int, blocks: Iterator[Samples]) -> None:
        self.name, self.rate, self.channels = name, rate, channels
        self._blocks = blocks
        self._waiting = SampleQueue(channels)

    def ready(self, wanted: int) -> int | None:
        while len(self._waiting) < wanted and (block := next(self._blocks, None)) is not None:
            self._waiting.put(block)
        return min(wanted, len(self._waiting)) or None

    def take(self, count: int) -> Piece:
        return Piece(self._waiting.take(count))


class PipeFeed:
    """A pipe with a thread of its own, since two FIFOs deadlock if they are opened or read in turn."""

    def __init__(self, path: FilePath, raw: Raw | None) -> None:
        self.name = name_of(path)
        self._header: Future[tuple[int, int]] = Future()
        self._arrivals: queue.Queue[Samples | Exception | None] = queue.Queue(round(PIPE_SECONDS / TICK))
        self._closed = self._ended = False
        self._error: Exception | None = None
        threading.Thread(target=self._read, args=(path, raw), daemon=True).start()

    def has_opened(self) -> bool:
        """Wait a TICK for the header, and raise if it cannot be read."""
        try:
            self.rate, self.channels = self._header.result(TICK)
        except TimeoutError:
            return False
        self._waiting = SampleQueue(self.channels)
        return True

    def ready(self, wanted: int) -> int | None:
        with suppress(queue.Empty):
            while len(self._waiting) < wanted and not self._ended:
                arrival = self._arrivals.get(block=not self._waiting, timeout=TICK)
                if arrival is None or isinstance(arrival, Exception):
                    self._ended, self._error = True, arrival
                else:
                    self._waiting.put(arrival)
        if self._waiting or not self._ended:
            return min(wanted, len(self._waiting))
        if self._error:
            raise self._error
        return None

    def take(self, count: int) -> Piece:
        return Piece(self._waiting.take(count))

    def close(self) -> None:
        """Have the thread let go of the pipe, as soon as its read returns."""
        self._closed = True
        with suppress(queue.Empty):
            while True:
                self._arrivals.get_nowait()

    def _read(self, path: FilePath, raw: Raw | None) -> None:
        try:
            with ExitStack() as resources:
                sound = _open_pipe(path, raw, resources)
                self._header.set_result((checked_rate(sound, self.name), sound.channels))
                for block in read_blocks(sound, round(TICK * sound.samplerate), self.name):
                    if self._closed:
                        return
                    self._arrivals.put(block)
            self._arrivals.put(None)
        except Exception as error:
            (self._arrivals.put if self._header.done() else self._header.set_exception)(error)


def open_feeds(paths: list[FilePath], raw: Raw | None, resources: ExitStack) -> list[Feed]:
    """Open files and pipes together, and wait until each has told its rate."""
    if paths.count(STANDARD_INPUT) > 1:
        raise ValueError("Standard input can be read only once. Give one - for stereo, or use two FIFOs.")
    feeds: list[Feed] = []
    unopened = []
    for path in paths:
        if is_pipe(path):
            pipe = PipeFeed(path, raw)
            resources.callback(pipe.close)
            unopened.append(pipe)
            feeds.append(pipe)
        else:
            name = name_of(path)
            sound = _open_sound(0 if path == STANDARD_INPUT else path, name, raw, resources)
            feeds.append(
                FileFeed(name, checked_rate(sound, name), sound.channels, read_blocks(sound, FILE_FRAMES, name))
            )
    while unopened:
        unopened = [pipe for pipe in unopened if not pipe.has_opened()]
    return feeds


def checked_rate(sound: Any, name: str) -> int:
    if not LOWEST_RATE <= sound.samplerate <= HIGHEST_RATE:
        raise ValueError(
            f"{name} is at {sound.samplerate} Hz. Resample it to between {LOWEST_RATE} and {HIGHEST_RATE} Hz."
        )
    return int(sound.samplerate)


def _open_sound(file: FilePath | int, name: str, raw: Raw | None, resources: ExitStack) -> Any:
    if raw is None:
        return resources.enter_context(open_audio(file, name))
    if not isinstance(file, int):
        file = resources.enter_context(Path(file).open("rb", buffering=0)).fileno()  # noqa: SIM115
    return resources.enter_context(_open_headless(file, raw.rate, raw.channels, *RAW_FORMATS[raw.format]))


def _open_headless(descriptor: int, rate: int, channels: int, subtype: str, endian: str) -> Any:
    return soundfile.SoundFile(descriptor, "r", rate, channels, subtype, endian, "RAW", closefd=False)


def _open_pipe(path: FilePath, raw: Raw | None, resources: ExitStack) -> Any:
    descriptor = 0
    if path != STANDARD_INPUT:
        descriptor = os.open(path, os.O_RDONLY)
        resources.callback(os.close, descriptor)
    if os.name == "posix":
        # soundfile holds one lock for all files while it waits for a header.
        select.select([descriptor], [], [])
    try:
        sound = _open_sound(descriptor, name_of(path), raw, resources)
    except ValueError as error:
        raise ValueError(
            f"No WAV header came through {name_of(path)}.\n"
            "Have the other program write WAV (ffmpeg: -f wav), or describe raw PCM with --raw and --rate."
        ) from error
    if not _is_endless_wav(sound):
        return sound
    # libsndfile would stop at the declared length, three hours into a night at 48 kHz.
    endian = "BIG" if sound.endian == "BIG" else "LITTLE"
    headless = _open_headless(descriptor, sound.samplerate, sound.channels, sound.subtype, endian)
    return resources.enter_context(headless)


def _is_endless_wav(sound: Any) -> bool:
    widths = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
    if sound.format not in ("WAV", "WAVEX") or sound.subtype not in widths:
        return False
    return not 0 < sound.frames * sound.channels * widths[sound.subtype] < ENDLESS_BYTES
