"""A full disk leaves files that open, with all that fitted in them."""

import json
import os
from contextlib import closing, contextmanager

import numpy as np
import pytest
import soundfile

from streamndr.audio.blocks import Block
from streamndr.live.outputs.recorder import SAMPLE_BYTES, Recorder
from streamndr.report.encoding import to_csv
from streamndr.report.growing_file import GrowingFile
from streamndr.report.row_files import RowFile
from tests import signals
from tests.live import steps

pytestmark = pytest.mark.posix
ROWS = [{"pair": f"p{number}", "ndr": number / 7} for number in range(50)]


@contextmanager
def running_out_after(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def write_rows(path, rows):
    with RowFile(path).writing() as write:
        for row in rows:
            write(row)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_rows_are_whole_wherever_the_room_ends(tmp_path, suffix):
    for size in range(200, 260):
        path = tmp_path / f"{size}.{suffix}"
        with running_out_after(size):
            write_rows(path, ROWS)
        text = path.read_text()
        assert size - 50 < len(text) <= size
        if suffix == "json":
            assert json.loads(text) == ROWS[: text.count("{")]
        else:
            assert text == to_csv(ROWS[: text.count("\n") - 1])


def test_a_pipe_gets_the_same_json_as_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.json")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_rows(pipe, ROWS[:3])
        write_rows(tmp_path / "file.json", ROWS[:3])
        assert reader.read() == (tmp_path / "file.json").read_text()


def test_a_log_keeps_the_lines_that_fit(tmp_path):
    with running_out_after(47), closing(GrowingFile(tmp_path / "log", overwrite=False)) as log:
        log.append_lines(b"line\n" * 100)
    assert (tmp_path / "log").read_bytes() == b"line\n" * 9


@pytest.mark.parametrize("seconds", [0.1, 2.4])
def test_a_recording_lacks_under_a_second_of_what_fitted(tmp_path, seconds):
    rate, path = 16_000, tmp_path / "run.wav"
    speech = signals.speech(8, rate).astype(np.float32)
    recording = Recorder(file := GrowingFile(path, overwrite=False), steps.setup())
    with running_out_after(round(seconds * rate * 2 * SAMPLE_BYTES)), closing(file):
        recording.follow(steps.update(block=Block(speech, speech)))
    kept, _ = soundfile.read(path, dtype="float32")
    assert len(kept) > (seconds - 1) * rate
    np.testing.assert_array_equal(kept[:, 0], speech[: len(kept)])
