"""The one reader of files and pipes: all of the audio, or a refusal."""

import io
import os
import struct
import threading
import uuid
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile

from streamndr.audio import recorded_gain
from streamndr.audio.files import open_sound
from streamndr.audio.raw_formats import RAW_FORMATS, Raw
from tests import processes, signals

RATE = 16_000
SPEECH = (np.round(signals.speech(6) * 2**15) / 2**15).astype(np.float32)
CODECS = {"mp3": "libmp3lame", "ogg": "libopus", "ipod": "aac", "adts": "aac", "webm": "libopus"}
LOSSLESS = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "FLAC"]


def lossless(form="WAV", subtype="PCM_16", endian="FILE", samples=SPEECH, comment=None):
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", RATE, samples.ndim, subtype, endian, form) as file:
        if comment:
            file.comment = comment
        file.write(samples)
    return buffer.getvalue()


def lossy(path, form, samples=SPEECH, rate=RATE, **options):
    if form == "ipod":
        options["movflags"] = "faststart"  # The index comes first, so a part of the file can be read.
    with av.open(str(path), "w", format=form, options=options) as container:
        stream = container.add_stream(CODECS[form], rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path.read_bytes()


def declaring(content, size):
    """Return a WAV with another length in its header."""
    content = bytearray(content)
    struct.pack_into("<I", content, 4, min(size + 36, 2**32 - 1))
    struct.pack_into("<I", content, content.index(b"data") + 4, size)
    return bytes(content)


def read(path, *raw, **options):
    with open_sound(path, *raw, **options) as sound:
        blocks = list(sound.blocks(4000))
    assert all(block.dtype == np.float32 and 0 < len(block) <= 4000 for block in blocks)
    return np.concatenate(blocks).squeeze(), sound.rate


def seconds(path, **options):
    samples, rate = read(path, **options)
    return len(samples) / rate


@pytest.fixture
def file(tmp_path):
    def holding(content):
        (tmp_path / "sound").write_bytes(content)
        return tmp_path / "sound"

    return holding


@pytest.fixture
def pipe(tmp_path):
    """A FIFO, or on Windows a named pipe."""

    def holding(content):
        if os.name == "nt":
            import _winapi
            import msvcrt

            path = rf"\\.\pipe\{uuid.uuid4()}"
            handle = _winapi.CreateNamedPipe(path, _winapi.PIPE_ACCESS_DUPLEX, 0, 1, 4096, 4096, 0, 0)
        else:
            os.mkfifo(path := tmp_path / str(uuid.uuid4()))

        def write():
            if os.name == "nt":
                with suppress(OSError):  # The reader came first.
                    _winapi.ConnectNamedPipe(handle)
            target = msvcrt.open_osfhandle(handle, 0) if os.name == "nt" else path
            with suppress(OSError), open(target, "wb") as stream:  # noqa: PTH123
                stream.write(content)

        threading.Thread(target=write, daemon=True).start()
        return path

    return holding


@pytest.fixture(params=["file", "pipe"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("form", LOSSLESS)
def test_a_lossless_format_gives_its_samples_whatever_raw_says(either, form):
    for raw in None, Raw("u8", 48_000, 2):
        samples, rate = read(either(lossless(form)), raw)
        np.testing.assert_array_equal(samples, SPEECH)
        assert rate == RATE


@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "ULAW", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_a_piped_wav_is_what_libsndfile_reads_from_the_file(pipe, subtype, endian):
    content = lossless("WAV", subtype, endian, np.column_stack([SPEECH, -SPEECH / 2]))
    expected = soundfile.read(io.BytesIO(content), dtype="float32")[0]
    np.testing.assert_array_equal(read(pipe(content + b"LIST\4\0\0\0INFO"))[0], expected)


def test_a_wav_may_hold_a_codec(either):
    assert seconds(either(lossless("WAV", "IMA_ADPCM"))) == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("form", RAW_FORMATS)
def test_raw_pcm_is_read_as_described(either, form):
    subtype, endian = RAW_FORMATS[form]
    # These bytes could begin an MP3 frame.
    content = b"\xff\xfb" * 12 + lossless("RAW", subtype, endian)
    layout = {"samplerate": RATE, "channels": 1, "format": "RAW", "subtype": subtype, "endian": endian}
    expected = soundfile.read(io.BytesIO(content), dtype="float32", **layout)[0]
    np.testing.assert_array_equal(read(either(content), Raw(form, RATE, 1))[0], expected)


@pytest.mark.parametrize("form", CODECS)
def test_a_lossy_format_is_read_whole(either, tmp_path, form):
    samples, rate = read(either(lossy(tmp_path / "made", form)))
    assert len(samples) / rate == pytest.approx(6, abs=0.1)
    assert samples.std() == pytest.approx(SPEECH.std(), rel=0.1)


@pytest.mark.parametrize(
    ("form", "options"), [("mp3", {}), ("mp3", {"write_xing": "0"}), ("mp3", {"id3v2_version": "0"}), ("ogg", {})]
)
def test_files_that_were_joined_are_read_whole(either, tmp_path, form, options):
    parts = [lossy(tmp_path / "made", form, part, **options) for part in (SPEECH, SPEECH[:64_000])]
    assert seconds(either(b"".join(parts))) == pytest.approx(10, abs=0.3)


def test_a_tag_may_be_in_any_encoding(file, tmp_path):
    id3v1 = b"TAG" + "café".encode("latin-1").ljust(125, b"\0")
    assert seconds(file(lossy(tmp_path / "made", "mp3", id3v2_version="0") + id3v1)) == pytest.approx(6, abs=0.1)


def test_a_rate_that_changes_on_the_way_is_refused(file, tmp_path):
    parts = [lossy(tmp_path / "made", "mp3", rate=rate) for rate in (RATE, 24_000)]
    with pytest.raises(ValueError, match="rate or its channels change"):
        read(file(b"".join(parts)))


@pytest.mark.parametrize("form", [*LOSSLESS[:-1], "mp3", "ipod", "webm"])
def test_a_file_that_is_cut_short_is_refused_unless_trimmed(file, tmp_path, form):
    content = lossy(tmp_path / "made", form) if form in CODECS else lossless(form)
    path = file(content[: len(content) // 2])
    with pytest.raises(ValueError, match=r"sound is cut short: it holds [23]\.\d s of the 6\.\d s"):
        read(path)
    assert seconds(path, trim=True) == pytest.approx(3, abs=0.3)


def test_a_piped_wav_that_is_cut_short_is_refused_unless_trimmed(pipe):
    content = lossless()[:64_045]
    with pytest.raises(ValueError, match=r"cut short: it holds 2\.0 s of the 6\.0 s"):
        read(pipe(content))
    assert seconds(pipe(content), trim=True) == 2


@pytest.mark.parametrize("size", [0, 0x7FFF_0000, 0x7FFF_F000, 0x8000_0000, 0xFFFF_FFFF, 2 * len(SPEECH) + 44])
def test_a_placeholder_or_a_slight_error_in_the_length_is_no_promise(either, size):
    np.testing.assert_array_equal(read(either(declaring(lossless(), size)))[0], SPEECH)


@pytest.mark.posix  # Elsewhere the hole would be written out.
def test_a_wav_is_read_past_its_placeholder_length(file):
    path = file(declaring(lossless("WAV", "DOUBLE", samples=SPEECH[:0]), 0x7FFF_F000))
    with path.open("r+b") as stream:
        stream.seek(2**31, os.SEEK_END)
        stream.write(struct.pack("<d", 0.5))
    count = 0
    with open_sound(path) as sound:
        for block in sound.blocks(1 << 16):
            count += len(block)
    assert (count, block[-1, 0]) == (2**28 + 1, 0.5)


def test_a_wav_is_read_past_a_length_that_is_out_of_date(file):
    np.testing.assert_array_equal(read(file(declaring(lossless(), 4096)))[0], SPEECH)


@pytest.mark.parametrize(
    "tag", [b"ID3\4\0" + bytes(100), b"TAG" + bytes(125), b"LIST\4\0\0\0INFO"], ids=lambda tag: tag[:3]
)
def test_a_tag_after_a_wav_is_not_audio(file, tag):
    np.testing.assert_array_equal(read(file(lossless() + tag))[0], SPEECH)


def test_a_header_that_never_comes_to_its_audio_is_given_up(either):
    with pytest.raises(ValueError, match="Cannot read"):
        read(either(b"RIFF\0\0\0\0WAVE" + bytes(1 << 24)))


@pytest.mark.parametrize("tag", [b"", b"ID3\4\0\0\0\0\0\0"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, tag, playlist):
    monkeypatch.chdir(tmp_path)
    lossy(tmp_path / "other.mp3", "mp3")
    (tmp_path / "list.m3u8").write_bytes(tag + playlist.encode())
    with pytest.raises(ValueError, match=r"Cannot read list\.m3u8"):
        read("list.m3u8")


@pytest.mark.parametrize("content", [b"", b"RIFF\0\0\0\0WAVE", b"OggS" * 50, b"\0\0\0\0ftyp", b"not audio\n" * 100])
def test_what_is_not_audio_is_refused_with_a_remedy(either, content):
    with pytest.raises(ValueError, match=r"(?s)Cannot read .* as audio.*ffmpeg"):
        read(either(content))


def test_a_recording_tells_its_gain(either):
    for comment, expected in (recorded_gain.as_comment(-3.5), -3.5), ("my own words", None):
        with open_sound(either(lossless(comment=comment))) as sound:
            assert sound.gain_db == expected


def test_pyav_is_loaded_only_for_a_lossy_file(file):
    script = "import sys, streamndr.audio.files as f; f.open_sound(sys.argv[1]).__enter__(); print('av' in sys.modules)"
    assert processes.python("-c", script, file(lossless()))[0].strip() == "False"
