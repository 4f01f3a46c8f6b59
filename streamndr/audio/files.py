"""Opens and reads audio files through soundfile, with errors that name the file and the fix."""

import os
import select
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read of a seekable file, which makes an MP3 decoder lose its bit reservoir."""

    def seekable(self) -> bool:
        return False


def open_audio(source: str | os.PathLike[str] | int, name: str | None = None) -> soundfile.SoundFile:
    """Open a path, or a descriptor that stays the caller's to close. The content decides the format."""
    name = name or str(source)
    try:
        if isinstance(source, int):
            return _ForwardFile(source, closefd=False)
        if Path(source).is_dir():
            raise ValueError(f"{name} is a folder. Name an audio file.")
        # By descriptor, soundfile ignores the suffix, and a missing file raises FileNotFoundError.
        descriptor = os.open(source, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        if Path(source).is_fifo():  # soundfile would wait for the header with a lock that all files share.
            select.select([descriptor], [], [])
        return _ForwardFile(descriptor, closefd=True)
    except soundfile.LibsndfileError as error:
        raise _unreadable(name, error) from None


def read_blocks(file: soundfile.SoundFile, frames: int, name: str) -> Iterator[NDArray[np.float32]]:
    """Yield blocks of shape (frames, channels) until none come back, since a header's length can be false."""
    try:
        while len(block := file.read(frames, dtype="float32", always_2d=True)):
            yield block
    except soundfile.LibsndfileError as error:
        raise _unreadable(name, error) from None


def _unreadable(name: str, error: soundfile.LibsndfileError) -> ValueError:
    path = shlex.quote(f"./{name}" if name.startswith("-") else name)
    return ValueError(
        f"Cannot read {name} as audio ({error.error_string.rstrip('.')}).\n"
        f"If it is audio, convert it: ffmpeg -i {path} converted.wav"
    )
