"""Plain samples, read from front to back: raw PCM, and WAV that comes through a pipe or was written to one.

libsndfile decodes the samples, but does not read them. It would stop at a header's placeholder length, three hours
into a night at 48 kHz, and on Windows it takes the end of a pipe for an error.
"""

import io
import math
import os
import re
from collections.abc import Iterator
from typing import Literal

import soundfile

from streamndr.audio import recorded_gain
from streamndr.audio.blocks import Samples
from streamndr.audio.raw_formats import RAW_FORMATS, Raw
from streamndr.audio.sound import Origin, Sound

_SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_LONGEST_HEADER = 1 << 24
_MOST_CHUNKS = 100
_CHUNK_OR_TAG = re.compile(rb"\0?([ -~]{4}...\0|ID3|TAG|APETAG)", re.DOTALL)


def is_placeholder(size: int) -> bool:
    """A program that cannot go back to its header declares 0 bytes, or 2 or 4 GiB, or a little less."""
    return -size % (1 << 31) < 1 << 25


def open_raw(origin: Origin, raw: Raw) -> Sound:
    return _open(origin, raw.rate, raw.channels, *RAW_FORMATS[raw.format])


def open_streamed_wav(origin: Origin, file_size: int | None) -> Sound | None:
    """Return None for a file that libsndfile reads whole, and for a WAV that holds a codec such as ADPCM."""
    order: Literal["big", "little"] = "big" if origin.peek(4) == b"RIFX" else "little"

    def size_before(offset: int) -> int:
        return int.from_bytes(origin.peek(offset)[offset - 4 :], order)

    if file_size is not None and (file_size == 8 + size_before(8) or origin.peek(4) == b"RF64"):
        return None
    start = 20  # of a chunk's content, which follows its name and its size
    for _ in range(_MOST_CHUNKS):
        if start > _LONGEST_HEADER or len(origin.peek(start)) < start:
            return None
        if origin.peek(start)[-8:-4] == b"data":
            break
        start += 8 + size_before(start) + size_before(start) % 2
    else:
        return None
    is_endless = is_placeholder(size_before(start)) or _has_audio_after(origin, size_before(start))
    with soundfile.SoundFile(io.BytesIO(origin.peek(start))) as header:
        if header.subtype not in _SAMPLE_BYTES or not (is_endless or origin.is_pipe):
            return None
        size = math.inf if is_endless else size_before(start)
        origin.seen = origin.seen[start:]
        gain_db = recorded_gain.from_comment(header.comment)
        return _open(origin, header.samplerate, header.channels, header.subtype, order.upper(), size, gain_db)


def _has_audio_after(origin: Origin, size: int) -> bool:
    """A recorder that was killed leaves an earlier length in the header, and past 4 GiB a length wraps round."""
    if origin.is_pipe:
        return False
    start = origin.file.tell()
    origin.file.seek(size, os.SEEK_CUR)
    following = origin.file.read(9)
    origin.file.seek(start)
    return len(following) == 9 and not _CHUNK_OR_TAG.match(following)


def _open(
    origin: Origin,
    rate: int,
    channels: int,
    subtype: str,
    endian: str,
    size: float = math.inf,
    gain_db: float | None = None,
) -> Sound:
    frame_bytes = channels * _SAMPLE_BYTES[subtype]
    layout = {"samplerate": rate, "channels": channels, "subtype": subtype, "endian": endian, "format": "RAW"}

    def blocks(frames: int) -> Iterator[Samples]:
        done = 0
        while len(data := origin.peek(int(min(frames * frame_bytes, size - done)))) >= frame_bytes:
            origin.read(len(data))
            done += len(data)
            yield soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True, **layout)[0]
        if size < math.inf:
            origin.check_length(done / frame_bytes / rate, size / frame_bytes / rate)

    return Sound(origin.name, rate, channels, blocks, gain_db=gain_db)
