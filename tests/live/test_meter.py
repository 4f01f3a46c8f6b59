"""What the meter shows, at every size."""

import re

import numpy as np
import pytest
from rich.cells import cell_len

import streamndr
from streamndr import catalogue
from streamndr.live.meter.history import History
from streamndr.live.meter.layout import Meter
from tests import enhancers, signals


def meter_after(*paths, title="run", **arguments):
    session = streamndr.watch(*paths, **arguments)
    meter = Meter(session.setup, title)
    for update in session.updates(0.25):
        if update.sounding or not any(event.alarm for event in update.events):  # The end of a run ends its alarms.
            meter.follow(update)
    return meter, session


def screen(meter, width=79, height=24):
    return ["".join(segment.text for segment in line) for line in meter.lines(width, height)]


def stereo(folder, clean, processed):
    return signals.write(folder / "both.wav", np.column_stack([clean, processed[: len(clean)]]))


@pytest.mark.parametrize("rig", [{"processed": signals.SPEECH_FILE}, {"enhancer": enhancers.Buffering}])
def test_every_measure_and_the_bands_fit_80_by_24(rig):
    meter, session = meter_after(signals.SPEECH_FILE, measures="all", model="stoi-ieee", duration=6, **rig)
    lines, latest = screen(meter), session.monitor.latest()
    assert len(lines) == 24
    assert max(map(cell_len, lines)) <= 79
    for name in session.monitor.names:
        [line] = [line for line in lines if re.match(rf"{re.escape(catalogue.describe(name).label)}(, dB)?  ", line)]
        assert f"{latest[name]:z.{1 if catalogue.describe(name).unit else 2}f}" in line
    assert any("NDR per band" in line for line in lines)


@pytest.mark.parametrize("measures", ["ndr", "esc", "ndr,c_short", "c_short,msc,esc,snr", "all"])
def test_any_size_gets_its_number_of_lines_and_shows_every_measure_if_there_is_room(measures):
    meter, session = meter_after(signals.SPEECH_FILE, enhancer=abs, measures=measures, duration=3)
    for width in (1, 10, 39, 69, 79, 300):
        for height in (*range(1, 40), 90):
            lines = screen(meter, width, height)
            assert len(lines) == height
            if width >= 79 and height >= len(session.monitor.names) + 6:
                for name in session.monitor.names:
                    assert any(line.startswith(catalogue.describe(name).label) for line in lines)


def test_the_state_line_has_the_delay_and_the_level(tmp_path):
    clean = signals.speech(6)
    meter, _ = meter_after(stereo(tmp_path, clean, signals.delayed(clean, 320) / 2))
    assert re.fullmatch(r"● speech +delay 20.0 ms locked +level -6.[01] dB +lost audio none", screen(meter)[1])


@pytest.mark.parametrize(("seconds", "state"), [(1.2, "warm-up"), (5, "speech"), (12, "pause")])
def test_the_state_is_a_word_and_not_only_a_colour(tmp_path, seconds, state):
    clean = np.concatenate([signals.speech(6), signals.noise(96_000, level_db=-60)])
    meter, _ = meter_after(stereo(tmp_path, clean, clean), duration=seconds)
    assert state in screen(meter)[1]


def test_removed_bands_have_short_bars_and_an_alarm_is_named(tmp_path):
    clean = signals.speech(6)
    path = stereo(tmp_path, clean, signals.scale_band(clean, 16_000, 900, 4000))
    lines = screen(meter_after(path, min={"ndr": 0.7})[0])
    top = lines[1 + next(row for row, line in enumerate(lines) if "per band" in line)]
    assert top[5:35] == "▇▇ " * 10
    assert top[44:].isspace()
    assert "ALARM  ndr under 0.7 since 0:0" in lines[-2]


def test_the_inputs_line_has_each_peak_clipping_and_the_gain(tmp_path):
    clean = signals.speech(8)
    clean /= np.abs(clean).max()
    path = stereo(tmp_path, clean, np.clip(np.where(np.arange(len(clean)) < 48_000, 5, 0) * clean, -1, 1))
    early, late = (screen(meter_after(path, gain_db=-3, duration=seconds)[0])[2] for seconds in (3, 8))
    assert re.fullmatch(r"clean \S+ +-?\d+ dBFS +processed \S+ +0 dBFS CLIP gain -3.0 dB", early)
    assert re.search(r"dBFS +processed \S+ +-60 dBFS clip", late), "a normalised file does not clip"


def test_a_measure_that_is_best_when_low_is_graded_and_scaled_by_its_own_range():
    meter, _ = meter_after(
        signals.SPEECH_FILE, enhancer=lambda block: block / 100, measures="lost,noise_db", duration=6
    )
    changes = [line for line in meter.lines(79, 24) if line and line[0].text.startswith("change")]
    figures = [next(part for part in line if part.text.strip()[:1] in ("+", "-")) for line in changes]
    assert [(part.text.strip()[:2], part.style.color.name) for part in figures] == [("+0", "red"), ("-4", "green")]
    assert any(" -60 " in line for line in screen(meter))


def test_a_pause_holds_the_picture_but_not_the_alarms(tmp_path):
    clean = signals.speech(8)
    session = streamndr.watch(stereo(tmp_path, clean, signals.mute(clean, 16_000, 4)), min={"ndr": 0.7})
    meter, updates = Meter(session.setup, "run"), session.updates(3)
    meter.follow(next(updates))
    meter.toggle_pause()
    paused = screen(meter)
    meter.follow(next(updates))
    meter.follow(next(updates))
    assert screen(meter)[:-2] == paused[:-2]
    assert "ALARM" in screen(meter)[-2]
    meter.toggle_pause()
    assert screen(meter)[0].endswith("0:08.0")


def test_a_title_stays_text():
    meter, _ = meter_after(signals.SPEECH_FILE, signals.SPEECH_FILE, duration=1, title="[red]\x1b[2J" + "語" * 99)
    title = screen(meter)[0]
    assert r"[red]\x1b[2J" in title
    assert cell_len(title) == 79


def test_the_history_is_the_last_half_minute_with_pauses_left_out():
    times = np.arange(0.004, 100, 0.008)
    fields = [("time", float), ("ndr", float), ("ready", bool), ("active", bool)]
    readings = np.array([(time, time // 10, True, not 80 < time < 90) for time in times], fields)
    for blocks in (1, 7, 2000):
        history = History(["ndr"])
        for block in np.array_split(readings, blocks):
            history.add(block)
        np.testing.assert_array_equal(history.columns(3), [[7, np.nan, 9]])
