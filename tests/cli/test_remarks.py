"""Remarks that `score`, `batch` and `watch` all make."""

import re

import numpy as np
import pytest

from tests import commands, signals

RATE = 16_000


@pytest.mark.parametrize("command", ["score", "batch", "watch"])
@pytest.mark.parametrize(("cuts", "is_told"), [([6], False), ([6, 12], True)])
def test_over_a_second_of_dropped_speech_is_told(tmp_path, command, cuts, is_told):
    clean = signals.speech(20, RATE)
    dropped = np.concatenate([np.arange(round(0.75 * RATE)) + second * RATE for second in cuts])
    paths = []
    for name, samples in {"clean": clean, "cut": np.delete(clean, dropped)}.items():
        (tmp_path / name).mkdir()
        signals.write(tmp_path / name / "a.wav", samples, RATE)
        paths.append(tmp_path / name if command == "batch" else tmp_path / name / "a.wav")
    result = commands.run(command, *paths, "--max-delay", 2)
    assert result.status == 0
    assert bool(re.search(r"(1\.5|Over 1) s of .* missing from processed.* not scored", result.err)) == is_told
