"""The timeline that the plot and the page share, and the plot."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamndr
from streamndr.report.timeline import TimelineBuilder
from streamndr.report.tracing import signals_of, timeline_of
from tests import signals

HOP = 0.008


def readings(count, **fields):
    usual = {"time": HOP * np.arange(count), "delay": 0.0, "locked": True, "ready": True, "active": True}
    return {name: np.broadcast_to(value, count) for name, value in (usual | fields).items()}


def timeline(rows, most=1000, cuts=(), whole_seconds=None):
    builder = TimelineBuilder(most)
    for part in np.split(np.arange(len(rows["time"])), sorted(cuts)):
        builder.add({name: column[part] for name, column in rows.items()})
    return builder.finish(whole_seconds)


def traced(clean, processed, **options):
    inputs = {"clean": clean, "processed": processed, "sample_rate": 16_000, **options}
    return timeline_of(inputs, signals_of(inputs))


@given(st.integers(0, 99), st.integers(2, 200), st.lists(st.integers(0, 600), max_size=4))
def test_each_column_has_the_worst_of_its_speech_however_the_readings_come(seed, most, cuts):
    random = np.random.default_rng(seed)
    steps = np.where(random.random(600) < 0.01, 50, 1)
    flags = {"ready": random.random(600) < 0.9, "active": random.random(600) < 0.6}
    rows = readings(600, time=HOP * np.cumsum(steps), ndr=random.random(600), snrloss=random.random(600), **flags)
    found, judged = timeline(rows, most, cuts), flags["ready"] & flags["active"]
    assert len(found.times) <= most + 1
    columns = np.searchsorted(found.edges, rows["time"] + 1e-9) - 1
    for name, worst in ("ndr", min), ("snrloss", max):
        expected = [worst(rows[name][judged & (columns == at)], default=np.nan) for at in range(len(found.times))]
        np.testing.assert_array_equal(found.worst[name], expected)
        assert found.means[name] == pytest.approx(rows[name][judged].mean())
    assert found.missing.sum() == pytest.approx(HOP * (steps[1:] - 1).sum())
    assert found.unjudged.sum() == pytest.approx(HOP * (flags["active"] & ~judged).sum())


def test_audio_that_has_no_readings_is_a_hole_at_either_end_too():
    time = np.append(np.arange(1, 2, HOP), np.arange(3, 4, HOP))
    found = timeline(readings(len(time), time=time, ndr=1.0), whole_seconds=6)
    np.testing.assert_allclose(found.spans(found.missing > 0), [[0, 1], [2, 3], [4, 6]])
    assert np.isnan(found.worst["ndr"][found.missing > 0]).all()


def test_one_bad_reading_between_pauses_is_a_line_and_not_a_point():
    found = timeline(readings(3, ndr=0.1, active=[False, True, False]))
    times, values = found.line(found.worst["ndr"])
    np.testing.assert_allclose(times[values == 0.1], [HOP, 2 * HOP])


def test_a_short_clip_is_drawn_from_its_first_word_and_room_tone_is_not_lost_speech():
    words = signals.speech(1.5, start=0.3)
    # Room tone that swells, which the monitor takes for speech until it has heard some.
    tone = signals.noise(8_000, level_db=-60) * np.linspace(0.02, 1, 8_000)
    found = traced(np.append(tone, words), np.append(0 * tone, words))
    assert np.nanmax(found.removed) < 0.1
    assert not found.unjudged.any()
    assert not np.isnan(found.worst["ndr"][found.times > 0.75]).any()


def test_the_first_syllable_is_not_the_noisiest_moment():
    clean = signals.speech(4)
    found = traced(clean, signals.mix(clean, 20), measures="noise_db")
    assert found.extreme("noise_db") == pytest.approx(found.worst["noise_db"][-1], abs=4)


def test_plot_returns_a_figure_of_one_array_or_of_many():
    rows = streamndr.trace(*signals.pair(4), 16_000, bands=True)
    for given_rows in rows, np.array_split(rows, 5):
        figure = streamndr.plot(given_rows, title=r"$\bad{$")
        figure.draw_without_rendering()
        drawn = {line.get_label(): np.nanmin(line.get_ydata()) for line in figure.axes[0].lines}
        assert drawn["NDR"] == rows["ndr"][rows["ready"] & rows["active"]].min()
        assert "Not judged" in [text.get_text() for text in figure.legends[0].texts]
        assert figure.axes[1].get_ylabel() == "Band centre (Hz)"
    assert len(streamndr.plot(streamndr.Monitor(16_000).push(*signals.pair(3))).axes) == 1


def test_plot_refuses_what_is_not_readings():
    with pytest.raises(TypeError, match="takes readings"):
        streamndr.plot(np.zeros(5))
    with pytest.raises(ValueError, match="no readings"):
        streamndr.plot([])
