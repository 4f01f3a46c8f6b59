"""Channels are scored apart, and a limit applies to each."""

import numpy as np
import pytest

import streamndr
from streamndr.live.summary import closing_lines
from tests import signals
from tests.live.watching import assert_same, finished, monitored, watched

CLEAN, DAMAGED = (samples.astype(np.float32) for samples in signals.pair(7))
OTHER = signals.speech(7, start=9).astype(np.float32)


def columns(*channels):
    return np.column_stack([channel[: len(CLEAN)] for channel in channels])


@pytest.mark.parametrize("clean", [CLEAN, columns(CLEAN, CLEAN)], ids=["mono", "stereo"])
def test_a_dead_ear_halves_the_scores_and_is_named(write, clean):
    paths = write("a.wav", clean), write("b.wav", columns(CLEAN, 0 * CLEAN))
    session, readings, _ = finished(*paths, min={"ndr": 0.4})
    assert (session.summary()["ndr"], readings["ndr"][-1]) == pytest.approx((0.5, 0.5), abs=0.01)
    [alarm] = session.alarms
    assert "ndr under 0.4 in channel 2" in alarm.describe()
    assert any(line.split()[:2] == ["2", "0.000"] for line in closing_lines(session))


def test_each_channel_has_its_own_reference_and_delay_whatever_the_steps(write):
    late = signals.delayed(-OTHER, 3333).astype(np.float32)
    paths = write("a.wav", columns(CLEAN, OTHER)), write("b.wav", columns(DAMAGED, late))
    session, readings, _ = finished(*paths)
    apart = [finished(*paths, channel=channel)[0].summary() for channel in (0, 1)]
    np.testing.assert_equal([part.as_dict() for part in session.summary().channels.values()], [*map(dict_of, apart)])
    assert apart[1]["c_short"] > 0.99
    assert np.all(np.diff(readings["time"]) > 0)
    assert_same(finished(*paths, step=0.11)[1], readings)


def dict_of(scores):
    return scores.as_dict()


def test_the_readings_are_those_of_trace(write):
    paths = write("a.wav", columns(CLEAN, OTHER)), write("b.wav", columns(DAMAGED, OTHER))
    options = {"delay": 0, "gain_db": 0}
    assert_same(watched(*paths, **options)[300:], streamndr.trace(*paths, **options)[300:])


def test_a_mono_output_is_scored_against_the_average(write):
    readings = watched(write("a.wav", columns(CLEAN, OTHER)), write("b.wav", DAMAGED))
    assert_same(readings, monitored((CLEAN + OTHER) / 2, DAMAGED))


@pytest.mark.parametrize("unused", [0 * CLEAN, OTHER / 10_000, signals.noise(len(CLEAN), level_db=-60)])
def test_a_channel_whose_clean_is_silent_is_left_out(write, unused):
    paths = write("a.wav", columns(unused, CLEAN)), write("b.wav", columns(0 * CLEAN, CLEAN))
    session, readings, _ = finished(*paths, min={"ndr": 0.9})
    assert session.passed
    assert readings["ndr"][300:].min() > 0.99


def test_a_channel_that_a_file_lacks_is_refused_by_name(write):
    with pytest.raises(ValueError, match=r"b\.wav has only 2 channels"):
        streamndr.watch(write("a.wav", CLEAN), write("b.wav", columns(CLEAN, CLEAN)), channel=2)
