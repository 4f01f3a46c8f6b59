"""An open file or pipe of audio, whatever decodes it, and the two ways in which reading it can fail."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BufferedReader

from streamndr.audio.blocks import Samples
from streamndr.audio.paths import STANDARD_INPUT, name_of
from streamndr.saving import FilePath
from streamndr.shell import quoted

SLACK_SECONDS = 0.25
"""A header may overstate its audio by this much. Some count a codec's padding, or their own bytes."""


@dataclass(frozen=True)
class Sound:
    name: str
    rate: int
    channels: int
    blocks: Callable[[int], Iterator[Samples]]
    """Yields all the audio, once, as float32 of shape (up to this many frames, channels)."""
    frames: int | None = None
    """None if only reading to the end can tell, as with a pipe or a lossy format."""
    gain_db: float | None = None
    """The gain of the run that recorded it."""


@dataclass
class Origin:
    """The bytes that a decoder reads."""

    path: FilePath
    file: BufferedReader
    is_pipe: bool
    trim: bool
    seen: bytes = b""
    """Taken from `file` to tell the format, and still to be read. A pipe cannot go back for them."""

    @property
    def name(self) -> str:
        return name_of(self.path)

    def peek(self, count: int) -> bytes:
        self.seen += self.file.read(max(count - len(self.seen), 0))
        return self.seen[:count]

    def read(self, count: int) -> bytes:
        """Return up to `count` bytes as soon as any have come, and none at the end."""
        data, self.seen = self.seen[:count], self.seen[count:]
        return data or self.file.read1(count)

    def rewind(self) -> None:
        """Give back what was seen, for a decoder that reads the file by itself."""
        start = self.file.tell() - len(self.seen)
        self.file.seek(0, os.SEEK_END)  # This empties the buffer, so that the next seek moves the descriptor.
        self.file.seek(start)
        self.seen = b""

    def check_length(self, seconds: float, declared_seconds: float) -> None:
        if declared_seconds - seconds > SLACK_SECONDS and not self.trim:
            raise ValueError(
                f"{self.name} is cut short: it holds {seconds:.1f} s of the {declared_seconds:.1f} s that its header "
                "declares.\nTo use only what is there, give trim=True or --trim."
            )

    def unreadable(self, reason: str) -> ValueError:
        if self.is_pipe or self.path == STANDARD_INPUT:
            remedy = "Have the other program write WAV (ffmpeg: -f wav), or describe raw PCM with --raw and --rate."
        else:
            remedy = f"If it is audio, convert it: ffmpeg -i {quoted(self.path)} converted.wav"
        return ValueError(f"Cannot read {self.name} as audio ({reason.rstrip('.')}).\n{remedy}")
