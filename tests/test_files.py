"""Scoring files: every format that users bring, and plain errors for the rest."""

import os
import shutil
import threading

import numpy as np
import pytest
import soundfile

import streamndr
from streamndr.audio.files import open_sound
from tests import signals, streams

RATE = 16_000
LOSSLESS = [
    *("lj-sox-16bit.wav", "lj-sox-24bit-extensible.wav", "lj-sox-float.wav", "lj-sox-rifx.wav"),
    *("lj-sox-sphere-timit-style.WAV", "lj-sox.aiff", "lj-sox.flac", "lj-sox-piped.wav"),
    *("lj-ffmpeg-piped.wav", "lj-ffmpeg-rf64.wav"),
]
LOSSY = [
    *("lj-sox-8bit.wav", "lj-sox-alaw.wav", "lj-sox-mulaw.wav"),
    *("lj-ffmpeg.ogg", "lj-ffmpeg.opus", "lj-ffmpeg.mp3", "lj-ffmpeg.m4a", "lj-ffmpeg.webm"),
]
OTHER_RECORDINGS = [
    *("audiomentations-stereo_24bit.WAV", "commonvoice.mp3"),
    *("lhotse-mono_c0.opus", "lhotse-stereo.mp3", "lhotse-stereo.sph"),
]
# `soundfile.read` fails on this one, whose header has no length.
PIPED_FLAC = "lj-ffmpeg-piped.flac"


@pytest.fixture
def formats(shared):
    return shared / "audio" / "formats"


@pytest.fixture(scope="module")
def pair():
    return [samples.astype(np.float32) for samples in signals.pair(3)]


@pytest.fixture
def paths(pair, tmp_path):
    return signals.write(tmp_path / "clean.wav", pair[0]), signals.write(tmp_path / "out.wav", pair[1])


def decoded(path):
    with open_sound(path) as sound:
        return np.concatenate(list(sound.blocks(800))), sound.rate


def test_every_sample_file_is_tested(formats):
    tested = {*LOSSLESS, *LOSSY, *OTHER_RECORDINGS, PIPED_FLAC}
    assert {path.name for path in formats.iterdir()} == tested


@pytest.mark.parametrize("name", [*LOSSLESS, *LOSSY, PIPED_FLAC])
def test_a_clip_saved_in_any_format_matches_its_original(formats, name):
    original = formats / "lj-sox-16bit.wav"
    for order in (original, formats / name), (formats / name, original):
        scores = streamndr.score(*order, measures="ndr,c_short,stoi")
        assert min(scores.values()) > (0.9 if name in LOSSY else 0.9999)
        assert scores.level_db == pytest.approx(0, abs=0.5)
        assert scores.seconds == pytest.approx(soundfile.info(original).duration, abs=0.04)


@pytest.mark.parametrize("name", LOSSLESS + LOSSY + OTHER_RECORDINGS)
def test_a_file_scores_as_its_decoded_samples(formats, name, tmp_path):
    samples, rate = decoded(formats / name)
    mono = samples[:, 0]
    noisy = signals.write(tmp_path / "noisy.wav", signals.mix(mono) / 5, rate)
    expected = streamndr.trace(mono, soundfile.read(noisy)[0], rate, delay=0)
    streams.assert_close(streamndr.trace(formats / name, noisy, delay=0, channel=0), expected, ["ndr", "c_short"])


@pytest.mark.parametrize("delay", [0, "auto"])
def test_long_files_score_as_their_arrays(tmp_path, delay):
    clean = signals.speech(70).astype(np.float32)
    processed = signals.mix(clean).astype(np.float32) / 4
    paths = signals.write(tmp_path / "a.wav", clean), signals.write(tmp_path / "b.wav", processed)
    expected = streamndr.score(clean, processed, RATE, measures="all", delay=delay)
    streams.assert_same_scores(streamndr.score(*paths, measures="all", delay=delay), expected)


@pytest.mark.parametrize(
    "name", [name for name in LOSSY + OTHER_RECORDINGS if name[-4:] not in ("opus", ".m4a", "webm")]
)
def test_a_file_read_in_blocks_is_what_libsndfile_gives_at_once(formats, name):
    whole, _ = soundfile.read(formats / name, dtype="float32", always_2d=True)
    np.testing.assert_allclose(decoded(formats / name)[0], whole, rtol=0, atol=1e-4)


def test_paths_may_be_strings_with_any_suffix_or_none(paths, tmp_path):
    renamed = [shutil.copy(path, tmp_path / name) for path, name in zip(paths, ["é [1].mp3", "b"], strict=True)]
    streams.assert_same_scores(streamndr.score(*map(str, renamed)), streamndr.score(*paths))


def test_files_may_have_different_rates(paths, tmp_path):
    clean = signals.write(tmp_path / "48k.wav", signals.speech(3, 48_000), 48_000)
    assert dict(streamndr.score(clean, paths[1])) == pytest.approx(dict(streamndr.score(*paths)), abs=1e-3)


def test_one_stereo_file_is_clean_on_the_left_and_processed_on_the_right(pair, paths, tmp_path):
    stereo = signals.write(tmp_path / "both.wav", np.stack(pair, axis=1))
    streams.assert_same_scores(streamndr.score(stereo, measures="all"), streamndr.score(*paths, measures="all"))
    with pytest.raises(ValueError, match=r"clean\.wav"):
        streamndr.score(paths[0])


def test_a_channel_can_be_chosen(pair, paths, tmp_path):
    clean = signals.write(tmp_path / "a.wav", np.stack([pair[0], pair[0]], axis=1))
    processed = signals.write(tmp_path / "b.wav", np.stack([0 * pair[1], 2 * pair[1]], axis=1))
    assert streamndr.score(clean, processed, channel=0)["ndr"] == pytest.approx(0, abs=1e-9)
    expected = streamndr.score(pair[0], 2 * pair[1], RATE)
    streams.assert_same_scores(streamndr.score(clean, processed, channel=1), expected)
    for channel in 2, -1:
        with pytest.raises(ValueError, match="channel"):
            streamndr.score(clean, processed, channel=channel)


def test_a_missing_file_is_named(paths, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.wav"):
        streamndr.score(paths[0], tmp_path / "absent.wav")


@pytest.mark.parametrize("content", [b"", b"RIFF", b"not audio\n" * 100])
def test_a_file_that_is_not_audio_is_named(paths, content):
    paths[1].write_bytes(content)
    with pytest.raises(ValueError, match=r"out\.wav"):
        streamndr.score(*paths)


def test_a_folder_is_named(paths, tmp_path):
    with pytest.raises(ValueError, match=tmp_path.name):
        streamndr.score(paths[0], tmp_path)


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_a_file_cut_short_by_a_crash_is_refused(pair, paths, suffix):
    crashed = signals.write(paths[1].with_suffix(suffix), pair[1], subtype="PCM_16")
    crashed.write_bytes(crashed.read_bytes()[: crashed.stat().st_size // 3])
    with pytest.raises(ValueError, match=r"trim|out\.flac"):
        streamndr.score(paths[0], crashed)


def test_a_bad_sample_in_a_file_is_refused_with_its_time(pair, paths):
    signals.write(paths[1], np.where(np.arange(len(pair[1])) == 40_000, np.nan, pair[1]))
    with pytest.raises(ValueError, match=r"2\.50* s"):
        streamndr.score(*paths)


def test_a_rate_that_contradicts_the_files_is_refused(paths):
    with pytest.raises((TypeError, ValueError), match="rate"):
        streamndr.score(*paths, 8000)


@pytest.mark.posix
def test_two_fifos_that_one_writer_feeds_score_as_their_files_do(tmp_path):
    files = [signals.write(tmp_path / f"{side}.wav", samples) for side, samples in enumerate(signals.pair(4))]
    fifos = [file.with_suffix(".fifo") for file in files]
    for fifo in fifos:
        os.mkfifo(fifo)

    def feed_processed_first():
        with fifos[0].open("wb") as clean, fifos[1].open("wb") as processed:
            processed.write(files[1].read_bytes())
            clean.write(files[0].read_bytes())

    threading.Thread(target=feed_processed_first, daemon=True).start()
    assert streamndr.score(*fifos).as_dict() == streamndr.score(*files).as_dict()
