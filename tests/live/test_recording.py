import numpy as np
import scipy.io.wavfile
import scipy.signal
import soundfile

from streamndr.audio.blocks import Block
from streamndr.live.outputs.recorder import FRAME_BYTES, Recorder, wav_header
from streamndr.report.growing_file import GrowingFile
from tests import signals

SPEECH = signals.speech(0.25, start=1).astype(np.float32)


def test_a_recording_is_whole_after_every_block(tmp_path):
    path = tmp_path / "run.wav"
    recording = Recorder(GrowingFile(path, overwrite=False), (16_000, 16_000))
    for stop in (1000, 2000):
        recording.add(Block(SPEECH[stop - 1000 : stop], -SPEECH[stop - 1000 : stop]))
        expected = np.column_stack([SPEECH, -SPEECH])[:stop]
        np.testing.assert_array_equal(soundfile.read(path, dtype="float32")[0], expected)
        np.testing.assert_array_equal(scipy.io.wavfile.read(path)[1], expected)
    recording.close()


def test_a_recording_past_4_gib_opens_at_its_full_length(tmp_path):
    frames = 5 * 3600 * 48_000
    with (tmp_path / "night.wav").open("wb") as file:
        file.write(wav_header(48_000, frames))
        file.truncate(file.tell() + frames * FRAME_BYTES)
    info = soundfile.info(tmp_path / "night.wav")
    (tmp_path / "night.wav").unlink()
    assert (info.format, info.frames, info.channels) == ("RF64", frames, 2)
    assert len(wav_header(48_000, frames)) == len(wav_header(48_000, 0))
