"""Remarks and facts that `score`, `batch` and `watch` share."""

import math
from dataclasses import replace

import numpy as np
import pytest

from streamndr.options import resolve
from streamndr.report.facts import channel_lines, facts
from streamndr.report.remarks import remarks
from streamndr.scores import Scores, mean_of_channels
from tests import commands, signals

RATE = 16_000
FINE = Scores({"ndr": 0.98}, delay=0.02, locked=True, level_db=-1.0, seconds=30.0, speech=0.9, bad_samples=0)


def said(options=None, **changes):
    return " ".join(remarks(replace(FINE, **changes), resolve(options or {}, streaming=False)))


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
    assert ("1.5 s of clean is missing from processed" in result.err) == is_told


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"locked": False, "delay": 0.0}, "No alignment was found"),
        ({"locked": False}, "The alignment was lost"),
        ({"locked": False, "level_db": -math.inf}, "Processed is silent."),
        ({"skipped": 0.4, "seconds": 3.0}, "scored as muted"),
        ({"inserted": 4.0}, "4.0 s inserted"),
        ({"judged": 0.499}, "Only 49% of the speech was judged"),
        ({"judged": math.nan, "speech": 0.0}, "none was judged"),
        ({"level_db": -20.0, "gain_db": 20.0}, "a gain of +20.0 dB"),
        ({"level_db": -20.0}, "give --gain-db 20.0"),
        ({"speech": 0.4}, "--speech-only"),
        ({"floor_db": -10.0}, "--reference noisy"),
    ],
)
def test_each_finding_gets_one_remark(changes, words):
    [line] = remarks(replace(FINE, **changes), resolve({}, streaming=False))
    assert words in line


def test_what_is_ordinary_gets_none():
    assert said() == ""
    assert said(seconds=4.0, speech=0.55) == ""
    assert said({"gain_db": 20}, gain_db=20.0) == ""
    assert said(level_db=8.0) == ""
    assert said(floor_db=-10.0, seconds=3.0) == said({"reference": "noisy"}, floor_db=-10.0, speech=0.4) == ""


def test_advice_is_given_only_where_it_would_be_taken():
    assert said({"measures": "stoi"}, speech=0.4) == ""
    assert remarks(replace(FINE, level_db=-9.0), resolve({"gain_db": 0}, streaming=True), ran_enhancer=True) == []
    assert said({"measures": "ndr,stoi"}, speech=0.4).endswith("such as NDR.")
    assert "give --gain-db -3.0" in said({"gain_db": 5}, gain_db=5.0, level_db=8.0)
    assert said({"reference": "noisy"}, level_db=-9.0).endswith("undo it with --gain-db.")


def test_a_channel_that_differs_is_named_and_shown():
    dead = replace(FINE, _values={"ndr": 0.0}, locked=False, level_db=-math.inf)
    one_dead, alike = mean_of_channels({0: FINE, 1: dead}), mean_of_channels({0: FINE, 1: FINE})
    assert remarks(one_dead, resolve({}, streaming=False)) == ["Channel 2: Processed is silent."]
    assert [line.split() for line in channel_lines(one_dead)] == [["channel", "ndr"], ["1", "0.980"], ["2", "0.000"]]
    assert facts(one_dead)[0] == "delay 20.0 ms"
    assert channel_lines(alike) == channel_lines(FINE) == []


def test_the_facts_never_round_up_to_all_judged():
    line = ", ".join(facts(replace(FINE, judged=0.998, skipped=7.2, inserted=0.25)))
    assert line.endswith("30.0 s scored, 90% speech, 99% judged, 7.20 s skipped, 0.25 s inserted")
