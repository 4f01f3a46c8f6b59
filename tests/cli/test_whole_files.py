"""No command passes a file on the strength of its beginning."""

import numpy as np
import pytest

from tests import commands, signals
from tests.audio.test_reading import RATE, lossless, lossy

CLEAN = signals.speech(12).astype(np.float32)
LIMIT = ("--min", "ndr=0.85")
pytestmark = pytest.mark.parametrize("command", ["score", "watch"])


@pytest.fixture
def late_mute(tmp_path):
    return signals.write(tmp_path / "late-mute.wav", np.where(np.arange(len(CLEAN)) < 8 * RATE, CLEAN, 0))


@pytest.mark.parametrize(("form", "options"), [("mp3", {"write_xing": "0"}), ("ogg", {})])
def test_a_mute_is_found_in_the_second_of_two_joined_files(command, tmp_path, late_mute, form, options):
    path = tmp_path / "joined"
    path.write_bytes(b"".join(lossy(path, form, half, **options) for half in np.split(CLEAN, 2)))
    assert commands.run(command, path, late_mute, *LIMIT).status == 1
    assert commands.run(command, path, signals.write(tmp_path / "whole.wav", CLEAN), *LIMIT).status == 0


def test_clean_that_is_cut_short_is_refused_unless_trimmed(command, tmp_path, late_mute):
    (path := tmp_path / "cut.wav").write_bytes(lossless(samples=CLEAN)[: 44 + 2 * 6 * RATE])
    assert "cut.wav is cut short" in commands.refusal(command, path, late_mute, *LIMIT)
    assert commands.run(command, path, late_mute, *LIMIT, "--trim").status == 0


def test_raw_describes_only_the_file_that_has_no_header(command, tmp_path):
    clean = signals.write(tmp_path / "clean.wav", CLEAN)
    (raw := tmp_path / "48k.pcm").write_bytes(signals.speech(12, 48_000).astype("<f4").tobytes())
    words = (command, clean, raw, "--raw", "f32le", "--min", "ndr=0.99", "--min", "c_short=0.99")
    assert commands.run(*words, "--rate", 48_000).status == 0
    assert "--rate" in commands.refusal(*words)
