"""Opens any file or pipe of audio. Its first bytes decide the format, and its name never does."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from streamndr.audio import pcm, recorded_gain
from streamndr.audio.blocks import Samples
from streamndr.audio.paths import STANDARD_INPUT, is_pipe
from streamndr.audio.raw_formats import Raw
from streamndr.audio.sound import Origin, Sound
from streamndr.options import HIGHEST_RATE, LOWEST_RATE
from streamndr.saving import FilePath

_WAV = re.compile(rb"(RIFF|RIFX|RF64)....WAVE", re.DOTALL)
_LOSSLESS = re.compile(rb"fLaC|FORM....AIF|NIST_1A|riff\.\x91|caff|\.snd", re.DOTALL)
_LOSSY = re.compile(rb"ID3[\2-\4]\0|\xff.{12,35}(Xing|Info)|OggS|....ftyp|\x1aE\xdf\xa3", re.DOTALL)
# MP3 and AAC need no header. Raw PCM can begin with the same two bytes as their frames do.
_MPEG_FRAME = re.compile(rb"\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]")
_SIGNATURE_BYTES = 40

# libsndfile shortens a length that runs past the end of the file, and says so only in its log.
_SHORTENED = re.compile(r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_LENGTH = 1 << 60  # It reports more than this for a FLAC that was written to a pipe.


@contextmanager
def open_sound(path: FilePath, raw: Raw | None = None, *, trim: bool = False) -> Iterator[Sound]:
    """Open a file, a pipe, or "-" for standard input. `raw` describes it only if it has no header.

    Audio that ends before its header says it will is a ValueError, here or after its last block, unless `trim`.
    """
    waits = is_pipe(path)
    if not waits and path != STANDARD_INPUT and Path(path).is_dir():
        raise ValueError(f"{os.fspath(path)} is a folder. Name an audio file.")
    with open(os.dup(0) if path == STANDARD_INPUT else path, "rb") as file, ExitStack() as resources:  # noqa: PTH123
        origin = Origin(path, file, waits, trim)
        with _plain_errors(origin):
            sound = _recognise(origin, raw, resources)
        if not LOWEST_RATE <= sound.rate <= HIGHEST_RATE:
            raise ValueError(
                f"{sound.name} is at {sound.rate} Hz. Resample it to between {LOWEST_RATE} and {HIGHEST_RATE} Hz."
            )
        yield sound


def _recognise(origin: Origin, raw: Raw | None, resources: ExitStack) -> Sound:
    start = origin.peek(_SIGNATURE_BYTES)
    has_header = any(signature.match(start) for signature in (_WAV, _LOSSLESS, _LOSSY))
    if raw and not has_header:
        return pcm.open_raw(origin, raw)
    size = None if origin.is_pipe else os.fstat(origin.file.fileno()).st_size
    if _WAV.match(start) and (sound := pcm.open_streamed_wav(origin, size)):
        return sound
    if not origin.is_pipe:
        origin.rewind()
    if _LOSSY.match(start) or _MPEG_FRAME.match(start) or (origin.is_pipe and has_header):
        from streamndr.audio.lossy import open_lossy

        return open_lossy(origin, resources)
    if origin.is_pipe:
        raise origin.unreadable("no WAV header came")
    return _open_lossless(origin, resources)


def _open_lossless(origin: Origin, resources: ExitStack) -> Sound:
    # libsndfile closes a descriptor that it cannot read, whatever it is told, so it gets one of its own.
    file = resources.enter_context(_ForwardFile(os.dup(origin.file.fileno())))
    frames = file.frames if file.frames < _UNKNOWN_LENGTH else None
    seconds = (frames or 0) / file.samplerate
    for declared, found in _SHORTENED.findall(file.extra_info):
        if not pcm.is_placeholder(int(declared)):
            origin.check_length(seconds, seconds * int(declared) / max(int(found), 1))

    def blocks(count: int) -> Iterator[Samples]:
        done = 0
        with _plain_errors(origin):
            while done != frames and len(block := _read(file, min(count, (frames or _UNKNOWN_LENGTH) - done))):
                done += len(block)
                yield block
        origin.check_length(done / file.samplerate, seconds)

    return Sound(origin.name, file.samplerate, file.channels, blocks, frames, recorded_gain.from_comment(file.comment))


def _read(file: soundfile.SoundFile, count: int) -> Samples:
    is_16_bit = file.subtype == "PCM_16"
    block: Samples = file.read(count, "int16" if is_16_bit else "float32", always_2d=True)
    if is_16_bit:  # NumPy converts them faster than libsndfile does.
        block = block.astype(np.float32)
        block *= np.float32(2**-15)
    return block


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read of a seekable file, which fails in a FLAC of unknown length."""

    def seekable(self) -> bool:
        return False


@contextmanager
def _plain_errors(origin: Origin) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise origin.unreadable(error.error_string) from None
