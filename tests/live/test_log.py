"""The log: what a line holds, and that no event or bad moment falls between two lines."""

import csv
import json
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamndr.audio.blocks import Block
from streamndr.live.outputs import log as log_module
from streamndr.live.outputs.levels import LevelDifference
from streamndr.live.outputs.log import Destination, Log
from streamndr.live.outputs.recorder import Recorder
from streamndr.live.updates import Event
from tests import commands, signals
from tests.launching import parsed
from tests.live import steps

cuts = st.lists(st.integers(0, 300), max_size=8).map(sorted)


def opened(every, **setup):
    written = []
    log = Log(steps.setup(**setup), every, [Destination("json", written.append)], None, Path())
    return log, lambda: parsed("".join(written))


def plain(values, summarise):
    return pytest.approx(summarise(values[~np.isnan(values)])) if np.any(~np.isnan(values)) else None


@given(st.integers(0, 99), st.sampled_from([0.008, 0.05, 0.2, 1, 10]), cuts)
def test_a_line_is_its_periods_first_reading_with_the_worst_and_mean_of_all_that_were_judged(seed, every, cuts):
    random = np.random.default_rng(seed)
    values = np.where(random.random((3, 300)) < 0.1, np.nan, random.random((3, 300)))
    flags = {name: np.repeat(random.random(10) < 0.7, 30) for name in ("ready", "active")}
    rows = steps.readings(0, 300, **dict(zip(steps.NAMES, values, strict=True)), **flags)
    log, lines = opened(every)
    for part in np.split(rows, cuts):
        log.follow(steps.update(part))
    log.close(steps.PASSED)

    periods = np.round(rows["time"] * 1000).astype(int) // round(every * 1000)
    for line, period in zip(lines(), np.unique(periods), strict=True):
        part = rows[periods == period]
        speech, ready = part[part["ready"] & part["active"]], part[part["ready"]]
        assert line["time"] == part["time"][0]
        assert line["speech"] == part["active"].mean()
        assert line["judged"] == (len(speech) / part["active"].sum() if line["speech"] else None)
        for name, judged, worst in [("ndr", speech, min), ("lost", speech, max), ("noise_db", ready, max)]:
            assert line[f"{name}_worst"] == plain(judged[name], worst)
            assert line[f"{name}_mean"] == plain(judged[name], np.mean)


@given(st.sampled_from([0, 0.2, 10]), cuts, st.lists(st.tuples(st.integers(0, 9), st.floats(0, 5))))
def test_every_event_is_written_once_and_adds_no_line(every, cuts, marks):
    log, lines = opened(every)
    parts = [*np.split(steps.readings(0, 300), cuts), *[steps.readings(0, 0)] * 10]
    for step, part in enumerate(parts):
        log.follow(steps.update(part, events=[Event("mark", at) for when, at in marks if when == step]))
    log.close(steps.PASSED)
    assert sorted(event["time"] for line in lines() for event in line["events"]) == sorted(
        round(at, 3) for _, at in marks
    )
    assert len(lines()) == {0: 300, 0.2: 13, 10: 1}[every]


@pytest.mark.parametrize("every", [0, 600])
def test_news_of_live_audio_is_written_soon_even_if_no_reading_follows(every, monkeypatch):
    monkeypatch.setattr(log_module, "LONGEST_WAIT", -1)
    log, lines = opened(every, is_live=True)
    log.follow(steps.update(steps.readings(0, 5)))
    for number in (1, 2):
        log.follow(steps.update(events=[Event("mark", 9.0, number)]))
        assert lines()[-1]["events"][0]["text"] == f"Mark {number} at 0:09.0."
    assert (lines()[-1]["time"], lines()[-1].get("ndr_mean")) == (0.064, None), "a repeat sums up nothing"


def test_a_period_is_written_when_live_audio_stops_coming(monkeypatch):
    monkeypatch.setattr(log_module, "LONGEST_WAIT", 0.2)
    log, lines = opened(600, is_live=True)
    log.follow(steps.update(steps.readings(0, 5, ndr=[1, 1, 0.2, 1, 1])))
    time.sleep(0.25)
    log.follow(steps.update())
    assert [line["ndr_worst"] for line in lines()] == [0.2]


def test_an_event_before_any_reading_is_kept_and_a_run_with_neither_writes_nothing():
    for events in ([Event("stall", 0.0, 3.0)], []):
        log, lines = opened(0)
        log.follow(steps.update(events=events))
        log.close(steps.PASSED)
        assert [(line["ndr"], line["ready"], line["events"][0]["seconds"]) for line in lines()] == len(events) * [
            (None, False, 3)
        ]


def test_the_time_of_day_rises_evenly_and_follows_a_stall():
    log, lines = opened(0, is_live=True)
    for hop, late in enumerate([0, 0.04, -0.03, 60, None]):
        started = None if late is None else datetime.fromtimestamp(1e9 + late, UTC)
        log.follow(steps.update(steps.readings(hop, 1), started=started))
    log.close(steps.PASSED)
    *clocks, unknown = (line["time_of_day"] for line in lines())
    seconds = [datetime.fromisoformat(clock).timestamp() - 1e9 for clock in clocks]
    assert (seconds, unknown) == (pytest.approx([0.032, 0.040, 0.048, 60.056], abs=0.0011), None)


@given(st.lists(st.integers(0, 200_000), max_size=5).map(sorted))
def test_the_level_allows_for_the_delay_and_the_rates_however_the_audio_is_cut(cuts):
    clean = np.repeat([0.1, 0.4, 0.0], 2 * 22_050).astype(np.float32)
    processed = np.repeat([0, 0.05, 0.2, 0.1], 2 * 8000).astype(np.float32)
    level = LevelDifference((22_050, 8000), given_gain_db=1)
    for parts in zip(np.split(clean, cuts), np.split(processed, cuts), strict=True):
        level.add({0: Block(*parts)})
    rows = steps.readings(0, 4, time=[1, 2.6, 3.9, 5.9], delay=2)
    np.testing.assert_allclose(level.at(rows), [-5.02, -5.02, -5.02, np.nan], atol=0.1)


@pytest.mark.parametrize(("right", "level_db"), [(-1, 0), (0, -3)], ids=["inverted", "dead"])
def test_the_level_of_several_channels_is_that_of_their_power(tmp_path, right, level_db):
    clean = signals.speech(4)
    processed = signals.write(tmp_path / "b.wav", np.column_stack([clean, right * clean]))
    result = commands.run("watch", signals.write(tmp_path / "a.wav", clean), processed, "--format", "json")
    assert parsed(result.out)[-1]["level_db"] == pytest.approx(level_db, abs=0.1)


@pytest.fixture
def muted(tmp_path):
    clean = signals.speech(24)
    return signals.write(tmp_path / "both.wav", np.column_stack([clean, signals.mute(clean, 16_000, 13, 16)]))


def test_a_short_mute_shows_between_thin_lines_with_its_alarm_and_the_verdict(muted, tmp_path):
    result = commands.run("watch", muted, "--every", 10, "--min", "ndr=0.7", "--log", tmp_path / "log.csv")
    first, middle, last = lines = parsed(result.out)
    assert min(middle["ndr"], first["ndr_worst"], last["ndr_worst"]) > 0.99
    assert middle["ndr_worst"] < 0.05 < middle["ndr_mean"] < 0.9
    began, ended = middle["events"]
    assert (began["kind"], ended["kind"], ended["limit"]) == ("alarm", "alarm_end", "--min ndr=0.7")
    assert 13 < began["time"] == ended["began"] < ended["time"] < 17.5
    assert first["run"]["limits"] == [{"name": "ndr", "bound": 0.7, "is_minimum": True}]
    assert (last["run"]["status"], last["run"]["reasons"]) == (result.status, ["1 alarm was raised."])
    cells = list(csv.DictReader((tmp_path / "log.csv").read_text(encoding="utf-8").splitlines()))
    assert [json.loads(row["events"] or "[]") for row in cells] == [line["events"] for line in lines]


def test_the_worst_is_that_of_the_worst_channel(tmp_path):
    clean = signals.speech(6)
    both = signals.write(tmp_path / "clean.wav", np.column_stack([clean, clean]))
    dead = signals.write(tmp_path / "dead.wav", np.column_stack([clean, 0 * clean]))
    last = parsed(commands.run("watch", both, dead, "--every", 3, "--delay", 0).out)[1]
    assert (last["ndr_worst"], last["ndr_mean"]) == pytest.approx((0, 0.5), abs=0.01)


def test_a_log_says_when_the_run_failed():
    result = commands.run("watch", signals.SPEECH_FILE, "--enhancer", "tests.enhancers:BreaksLater", "--every", 1)
    run = parsed(result.out)[-1]["run"]
    assert (run["status"], result.status) == (2, 2)
    assert "raised IndexError" in run["reasons"][0]


def test_an_output_that_fails_costs_the_log_no_reading_and_no_alarm(muted, tmp_path, monkeypatch):
    def fail_in_the_mute(_, update):
        if update.seconds > 15:
            raise OSError("The disk is full.")

    monkeypatch.setattr(Recorder, "follow", fail_in_the_mute)
    lines = parsed(commands.run("watch", muted, "--min", "ndr=0.7", "--record", tmp_path / "run.wav").out)
    assert [event["kind"] for line in lines for event in line["events"]] == ["alarm", "alarm_end"]
    assert lines[-1]["time"] > 15.9
    assert (lines[-1]["run"]["status"], lines[-1]["run"]["reasons"][0]) == (2, "The disk is full.")
