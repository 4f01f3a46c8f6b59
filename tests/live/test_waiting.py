"""Streams that are far apart, and pipes that stall."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamndr
from streamndr.live import flow, pairing, patient
from tests import signals
from tests.live.watching import assert_same, finished, through_fifos, watched

RATE = 16_000
CLEAN = signals.speech(24).astype(np.float32)
OPTIONS = {"max_delay": 1}  # So a Monitor holds 3 s.
RAW = {"raw": "f32le", "rate": RATE}


def stepped(seconds):
    """Silence is put in, or speech cut out, every 3 s, which adds up to more than a Monitor holds."""
    count = round(abs(seconds) * RATE)
    parts = np.split(CLEAN, 8)
    parts[1:] = [np.pad(part, (count, 0)) if seconds > 0 else part[count:] for part in parts[1:]]
    return np.concatenate(parts)


def on_demand(processed, clean=CLEAN, trim=False):
    """The readings of a Monitor that is always given a little of the stream that it waits for."""
    monitor, parts = streamndr.Monitor(RATE, **OPTIONS), []
    while len(clean) if (lead := monitor.lead()) <= 0 else len(processed):
        counts = 500 * (lead <= 0), 500 * (lead > 0)
        parts.append(monitor.push(clean[: counts[0]], processed[: counts[1]]))
        clean, processed = clean[counts[0] :], processed[counts[1] :]
    return np.concatenate([*parts, monitor.push(clean[:RATE], processed[:RATE]), monitor.finish(trim=trim)])


@pytest.mark.parametrize("seconds", [0.75, -0.6])
@pytest.mark.parametrize("source", ["files", "stereo", pytest.param("fifos", marks=pytest.mark.posix)])
def test_the_delay_may_grow_past_what_a_monitor_holds(write, tmp_path, seconds, source):
    processed = stepped(seconds)
    expected = on_demand(processed)
    if source == "files":
        readings = watched(write("a.wav", CLEAN), write("b.wav", processed), **OPTIONS)
    elif source == "fifos":
        paths = through_fifos(tmp_path, CLEAN.tobytes(), processed.tobytes(), chunk=9000)
        readings = watched(*paths, **RAW, **OPTIONS)
    else:
        both = [np.pad(stream, (0, max(len(CLEAN), len(processed)) - len(stream))) for stream in (CLEAN, processed)]
        expected = expected[:-10]
        readings = watched(write("both.wav", np.column_stack(both)), **OPTIONS)[: len(expected)]
    assert_same(readings, expected)
    assert (readings["time"][-1], readings["delay"][-1]) == pytest.approx((24, 7 * seconds), abs=0.1)
    assert readings["ready"][-1]


@settings(max_examples=10)
@given(st.sampled_from([0.75, -0.6]), st.lists(st.tuples(st.integers(0, 99_000), st.integers(0, 99_000)), max_size=6))
def test_readings_do_not_depend_on_what_is_held_back(seconds, counts):
    monitor, parts = patient.PatientMonitor((RATE, RATE), OPTIONS), []
    clean, processed = CLEAN, stepped(seconds)
    for of_clean, of_processed in [*counts, (len(clean), len(processed))]:
        parts += monitor.push(clean[:of_clean], processed[:of_processed])
        clean, processed = clean[of_clean:], processed[of_processed:]
    assert_same(np.concatenate([*parts, *monitor.finish(trim=False)]), on_demand(stepped(seconds)))


def test_a_full_queue_is_an_error_and_two_files_need_none(write, monkeypatch):
    monkeypatch.setattr(patient, "LONGEST_QUEUE", 1.5)
    processed = stepped(0.75)
    with pytest.raises(ValueError, match=r"The processed audio has fallen over 1\.5 s behind"):
        finished(write("both.wav", np.column_stack([CLEAN, processed[: len(CLEAN)]])), step=0.25, **OPTIONS)
    assert finished(write("a.wav", CLEAN), write("b.wav", processed), step=0.25, **OPTIONS)[1]["time"][-1] > 23.9


@pytest.mark.parametrize("seconds", [0.75, -0.6])
@pytest.mark.parametrize("step", [None, 0.3])
def test_a_duration_cuts_both_streams_however_far_apart_they_were_read(write, seconds, step):
    processed = stepped(seconds)
    session, readings, _ = finished(write("a.wav", CLEAN), write("b.wav", processed), duration=19, step=step, **OPTIONS)
    assert_same(readings, on_demand(processed[: 19 * RATE], CLEAN[: 19 * RATE], trim=True))
    assert session.seconds <= 19


def test_lost_audio_spoils_the_readings_that_it_reaches_when_it_was_held_back():
    monitor = patient.PatientMonitor((RATE, RATE), {"delay": 0})
    for start, stop, is_suspect in (0, 8, False), (8, 9, True), (9, 14, False):
        list(monitor.push(CLEAN[start * RATE : stop * RATE], CLEAN[:0], is_suspect=is_suspect))
    readings = np.concatenate(list(monitor.push(CLEAN[:0], CLEAN[: 14 * RATE])))
    spoiled = readings["time"][~readings["ready"]]
    assert spoiled.max() == pytest.approx(9 + 1.5, abs=0.1)
    assert readings["ready"][readings["time"] < 5].any()


def test_large_steps_in_the_delay_are_events(write):
    for seconds, kind in (0.75, "inserted"), (-0.6, "skipped"):
        events = finished(write("a.wav", CLEAN), write("b.wav", stepped(seconds)), **OPTIONS)[2]
        assert {event.kind for event in events} == {kind}
        assert sum(event.amount for event in events) == pytest.approx(7 * abs(seconds), abs=0.1)


@pytest.fixture
def held_open(monkeypatch):
    monkeypatch.setattr(pairing, "LONGEST_STALL", 0.3)
    monkeypatch.setattr(flow, "NOTABLE_STALL", 0.2)
    yield (closing := threading.Event())
    closing.set()


@pytest.mark.posix
@pytest.mark.parametrize(("clean_is_a_file", "seconds"), [(False, 6), (True, 6), (True, 3.5)])
def test_a_pipe_that_stalls_for_good_is_an_error_after_its_readings(tmp_path, held_open, clean_is_a_file, seconds):
    clean, processed = CLEAN[: round(seconds * RATE)].tobytes(), CLEAN[: 3 * RATE].tobytes()
    (tmp_path / "clean").write_bytes(clean)
    contents = [processed] if clean_is_a_file else [clean, processed]
    paths = [tmp_path / "clean", *through_fifos(tmp_path, *contents, closing=held_open)][-2:]
    updates = []
    with pytest.raises(OSError, match=r"fifo\d has given nothing for 0.3 s"):
        updates.extend(streamndr.watch(*paths, duration=5, **RAW).updates())
    assert np.concatenate([update.readings for update in updates])["time"][-1] == pytest.approx(3, abs=0.1)
    assert [event.kind for event in updates[-1].events] == ["stall"]


@pytest.mark.posix
def test_a_pipe_that_is_held_open_after_clean_has_ended_is_not_waited_for(tmp_path, held_open):
    (tmp_path / "clean").write_bytes(content := CLEAN[: 3 * RATE].tobytes())
    [pipe] = through_fifos(tmp_path, content, closing=held_open)
    assert watched(tmp_path / "clean", pipe, **RAW)["time"][-1] == pytest.approx(3, abs=0.1)


@pytest.mark.posix
def test_clean_that_is_held_open_does_not_hide_that_processed_has_ended(tmp_path, held_open):
    (tmp_path / "processed").write_bytes(CLEAN[: 3 * RATE].tobytes())
    [pipe] = through_fifos(tmp_path, CLEAN[: 5 * RATE].tobytes(), closing=held_open)
    with pytest.raises(ValueError, match=r"ended at 3\.0 s"):
        watched(pipe, tmp_path / "processed", **RAW)


@pytest.mark.posix
def test_a_writer_may_pause_both_pipes(tmp_path, held_open):
    paths = through_fifos(tmp_path, CLEAN[: 3 * RATE].tobytes(), CLEAN[: 3 * RATE - 4000].tobytes(), closing=held_open)
    with streamndr.watch(*paths, **RAW) as session:
        idle = (update for update in session.updates() if session.seconds > 2.5 and not len(update.readings))
        assert len([next(idle) for _ in range(12)]) == 12


@pytest.mark.posix
def test_a_pipe_has_longer_for_its_first_sample(write, tmp_path, held_open, monkeypatch):
    monkeypatch.setattr(pairing, "LONGEST_START", 0.6)
    content = (clean := write("a.wav", CLEAN)).read_bytes()
    with pytest.raises(OSError, match=r"has given nothing for 0\.6 s"):
        watched(clean, *through_fifos(tmp_path, content[: content.index(b"data") + 8], closing=held_open))
