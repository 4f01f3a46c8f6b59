import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
import soundfile

from streamndr.audio.blocks import Block
from streamndr.live.outputs.recorder import SAMPLE_BYTES, Recorder, wav_header
from streamndr.report.growing_file import GrowingFile
from tests import commands, signals
from tests.launching import parsed
from tests.live import steps

SPEECH = signals.speech(0.25, start=1).astype(np.float32)


def test_a_recording_is_whole_after_every_block(tmp_path):
    path = tmp_path / "run.wav"
    recording = Recorder(GrowingFile(path, overwrite=False), steps.setup())
    for stop in (1000, 2000):
        recording.follow(steps.update(block=Block(SPEECH[stop - 1000 : stop], -SPEECH[stop - 1000 : stop])))
        expected = np.column_stack([SPEECH, -SPEECH])[:stop]
        np.testing.assert_array_equal(soundfile.read(path, dtype="float32")[0], expected)
        np.testing.assert_array_equal(scipy.io.wavfile.read(path)[1], expected)
    recording.close(steps.PASSED)


def test_a_recording_past_4_gib_opens_at_its_full_length(tmp_path):
    frames = 5 * 3600 * 48_000
    with (tmp_path / "night.wav").open("wb") as file:
        file.write(wav_header(48_000, 2, frames, "a comment"))
        file.truncate(file.tell() + frames * 2 * SAMPLE_BYTES)
    info = soundfile.info(tmp_path / "night.wav")
    (tmp_path / "night.wav").unlink()
    assert (info.format, info.frames, info.channels) == ("RF64", frames, 2)
    assert len(wav_header(48_000, 2, frames, "")) == len(wav_header(48_000, 2, 0, ""))


@pytest.mark.parametrize(("has_own_clocks", "resumes_at"), [(False, 4000), (True, 20_000)])
def test_silence_is_put_in_only_between_two_clocks(tmp_path, has_own_clocks, resumes_at):
    recording = Recorder(GrowingFile(tmp_path / "run.wav", overwrite=False), steps.setup(has_own_clocks=has_own_clocks))
    for block in Block(np.tile(SPEECH, 5), SPEECH), Block(processed=SPEECH):
        recording.follow(steps.update(block=block))
    recording.close(steps.PASSED)
    np.testing.assert_array_equal(soundfile.read(tmp_path / "run.wav")[0][resumes_at:, 1][:4000], SPEECH)


@pytest.mark.parametrize("gain", [(), ("--gain-db", 0), ("--gain-db", 12.5)])
def test_a_recording_replays_with_the_gain_of_its_run(tmp_path, gain):
    clean = signals.speech(5)
    pair = signals.write(tmp_path / "clean.wav", clean), signals.write(tmp_path / "quiet.wav", clean / 10)
    lines = parsed(commands.run("watch", *pair, *gain, "--record", tmp_path / "run.wav").out)
    assert parsed(commands.run("watch", tmp_path / "run.wav").out) == lines


def test_each_channel_is_a_pair_and_a_replay_must_say_which(tmp_path):
    clean = np.column_stack([signals.speech(3), signals.speech(3, start=4)])
    pair = signals.write(tmp_path / "clean.wav", clean), signals.write(tmp_path / "dead.wav", clean * [1, 0])
    commands.run("watch", *pair, "--record", path := tmp_path / "run.wav")
    np.testing.assert_allclose(soundfile.read(path)[0], np.repeat(clean, 2, axis=1) * [1, 1, 1, 0], atol=1e-7)
    assert "--channels" in commands.refusal("watch", path)
    assert "must be stereo" in commands.refusal("score", path)
