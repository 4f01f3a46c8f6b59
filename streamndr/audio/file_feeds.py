"""Feeds from files, FIFOs and standard input."""

import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from streamndr.audio.blocks import TICK, Feed, Piece, SampleQueue, Samples
from streamndr.audio.files import open_sound
from streamndr.audio.paths import STANDARD_INPUT, is_pipe, name_of
from streamndr.audio.raw_formats import Raw
from streamndr.audio.sound import Sound
from streamndr.saving import FilePath

FILE_FRAMES = 1 << 16
PIPE_SECONDS = 60
"""How far a pipe is read ahead. One writer of two FIFOs may fill either first."""


class FileFeed:
    """Blocks that are there whenever they are wanted."""

    has_ended = True

    def __init__(
        self, name: str, rate: int, channels: int, blocks: Iterator[Samples], gain_db: float | None = None
    ) -> None:
        self.name, self.rate, self.channels, self.gain_db = name, rate, channels, gain_db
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

    def __init__(self, path: FilePath, raw: Raw | None, *, trim: bool = False) -> None:
        self.name = name_of(path)
        self._header: Future[Sound] = Future()
        self._arrivals: queue.Queue[Samples | Exception | None] = queue.Queue(round(PIPE_SECONDS / TICK))
        self._closed = self.has_ended = False
        self._error: Exception | None = None
        threading.Thread(target=self._read, args=(path, raw, trim), daemon=True).start()

    def has_opened(self) -> bool:
        """Wait a TICK for the header, and raise if it cannot be read."""
        try:
            sound = self._header.result(TICK)
        except TimeoutError:
            return False
        self.rate, self.channels, self.gain_db = sound.rate, sound.channels, sound.gain_db
        self._waiting = SampleQueue(self.channels)
        return True

    def ready(self, wanted: int) -> int | None:
        with suppress(queue.Empty):
            while len(self._waiting) < wanted and not self.has_ended:
                arrival = self._arrivals.get(block=not self._waiting, timeout=TICK)
                if arrival is None or isinstance(arrival, Exception):
                    self.has_ended, self._error = True, arrival
                else:
                    self._waiting.put(arrival)
        if self._waiting or not self.has_ended:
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

    def _read(self, path: FilePath, raw: Raw | None, trim: bool) -> None:
        try:
            with open_sound(path, raw, trim=trim) as sound:
                self._header.set_result(sound)
                for block in sound.blocks(round(TICK * sound.rate)):
                    if self._closed:
                        return
                    self._arrivals.put(block)
            self._arrivals.put(None)
        except Exception as error:
            (self._arrivals.put if self._header.done() else self._header.set_exception)(error)


def open_feeds(paths: list[FilePath], raw: Raw | None, resources: ExitStack, *, trim: bool = False) -> list[Feed]:
    """Open files and pipes together, and wait until each has told its rate."""
    if paths.count(STANDARD_INPUT) > 1:
        raise ValueError("Standard input can be read only once. Give one - for stereo, or use two FIFOs.")
    feeds: list[Feed] = []
    unopened = []
    for path in paths:
        if is_pipe(path):
            pipe = PipeFeed(path, raw, trim=trim)
            resources.callback(pipe.close)
            unopened.append(pipe)
            feeds.append(pipe)
        else:
            sound = resources.enter_context(open_sound(path, raw, trim=trim))
            feeds.append(FileFeed(sound.name, sound.rate, sound.channels, sound.blocks(FILE_FRAMES), sound.gain_db))
    while unopened:
        unopened = [pipe for pipe in unopened if not pipe.has_opened()]
    return feeds
