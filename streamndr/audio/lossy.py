"""MP3, Ogg, M4A and WebM, through PyAV. libsndfile reads only the start of some of these, and none of others."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace
from typing import Any

import av
import numpy as np

from streamndr.audio.blocks import Samples
from streamndr.audio.sound import Origin, Sound

# FFmpeg also knows playlists and scripts, which would have it open other files and URLs. The formats from flac on
# come here only through a pipe.
_ONLY_THIS_FILE = {
    "format_whitelist": "mp3,aac,ogg,mov,matroska,flac,wav,w64,aiff,au,caf,nistsphere",
    "protocol_whitelist": "none",
}
# Before version 19, which needs Python 3.12, PyAV has to be told to put up with a tag that is not UTF-8.
_ANY_TAGS: Any = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_lossy(origin: Origin, resources: ExitStack) -> Sound:
    # Without a name, only the content can decide the format.
    file: Any = SimpleNamespace(read=origin.read)
    if not origin.is_pipe:
        file.seek, file.tell = origin.file.seek, origin.file.tell
    with _plain_errors(origin):
        opened = av.open(file, "r", container_options=_ONLY_THIS_FILE, **_ANY_TAGS)
        decoded = _decode(origin, resources.enter_context(opened))
        first = next(decoded, None)
    if first is None:
        raise origin.unreadable("it has no sound")
    rate, channels = first.sample_rate, first.layout.nb_channels

    def blocks(frames: int) -> Iterator[Samples]:
        converter = av.AudioResampler("flt", frame_size=frames)
        with _plain_errors(origin):
            for frame in itertools.chain([first], decoded, [None]):
                if frame and (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
                    raise origin.unreadable("its rate or its channels change on the way")
                for block in converter.resample(frame):
                    yield np.asarray(block.to_ndarray(), np.float32).reshape(-1, channels)

    return Sound(origin.name, rate, channels, blocks)


def _decode(origin: Origin, container: Any) -> Iterator[Any]:
    if not container.streams.audio:
        return
    stream, end = container.streams.audio[0], 0.0
    for packet in container.demux(stream):
        # A tag between two MP3 files that were joined is such a packet. Players pass over it too.
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                end = (frame.time or end) + frame.samples / frame.sample_rate
                yield frame
    origin.check_length(end, _declared_seconds(container, stream))


def _declared_seconds(container: Any, stream: Any) -> float:
    """Return the length that a header states, or 0 where FFmpeg can only guess it from the size of the file."""
    seconds = float((stream.duration or 0) * stream.time_base)
    match container.format.name.split(",")[0]:
        case "mov":
            return seconds
        case "mp3" if seconds * (stream.codec_context.bit_rate or 0) / 8 > (container.size or 0) + 1000:
            return seconds
        case "matroska" if len(container.streams) == 1:  # Its one length may be a video's.
            return float((container.duration or 0) / av.time_base)
    return 0.0


@contextmanager
def _plain_errors(origin: Origin) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise origin.unreadable(error.strerror or "its decoder failed") from None
