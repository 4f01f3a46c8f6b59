"""No bad chain passes, and no good one fails."""

import tracemalloc

import numpy as np
import pytest

import streamndr
from streamndr.cli import main
from streamndr.live.summary import closing_lines
from tests import signals
from tests.live.watching import finished

RATE = 16_000
CLEAN = signals.speech(12)
GOOD = signals.delayed(signals.mix(CLEAN, 20), 800)
LIMITS = {"min": {"ndr": 0.7}, "max": {"lost": 0.2}}


@pytest.fixture
def run(write):
    def run(processed, clean=CLEAN, **arguments):
        return finished(write("a.wav", clean), write("b.wav", processed), **(arguments or LIMITS))[0]

    return run


@pytest.mark.parametrize(
    "processed",
    [GOOD, GOOD / 10, GOOD[: len(CLEAN)], GOOD[8000:], *(signals.delayed(GOOD, n * RATE) for n in (2, 9, -4))],
    ids=["late", "quiet", "cut to clean's length", "begun late", "2 s late", "9 s late", "4 s early"],
)
def test_a_good_chain_passes(run, processed):
    session = run(processed, min={"ndr": 0.85, "c_short": 0.6}, max={"lost": 0.2})
    assert (session.failures(), session.alarms, session.passed) == ([], [], True)


@pytest.mark.parametrize("clean", [0 * CLEAN, signals.noise(len(CLEAN)), CLEAN[:RATE]], ids=["silent", "noise", "1 s"])
def test_a_run_that_judged_no_speech_fails_only_if_it_has_limits(run, clean):
    session = run(clean, clean)
    assert session.failures() == ["No speech was judged, so the limits were not met."]
    assert "0.0 s of speech" in "".join(closing_lines(session))
    assert run(clean, clean, hold=1).passed


@pytest.mark.parametrize("seconds", [2, 3, 4, 7])
@pytest.mark.parametrize("step", [None, 0.1])
def test_a_mute_that_keeps_the_monitor_from_locking_raises_an_alarm(run, seconds, step):
    [alarm] = run(signals.mute(GOOD, RATE, 0, seconds), max={"lost": 0.2}, step=step).alarms
    assert alarm.began < seconds + 0.5


@pytest.mark.parametrize(("seconds", "max_delay", "announced"), [(6, 10, 6), (16, 10, 11.5), (16, 1, 4.3)])
def test_dead_output_is_announced_once_no_delay_can_explain_it(write, seconds, max_delay, announced):
    clean = signals.speech(seconds)
    session = streamndr.watch(write("a.wav", clean), write("b.wav", 0 * clean), min={"ndr": 0.7}, max_delay=max_delay)
    [when] = [update.seconds for update in session.updates(0.25) for event in update.events if event.kind == "alarm"]
    assert (session.alarms[0].began, when) == pytest.approx((3.3, announced), abs=0.4)
    assert session.alarms[0].worst_bands


def test_a_muted_opening_is_found_after_a_long_silence_and_among_bad_samples(run):
    clean, processed = (np.pad(stream, (60 * RATE, 0)) for stream in (CLEAN, signals.mute(GOOD, RATE, 0, 2)))
    processed[59 * RATE] = np.nan
    [alarm] = run(processed, clean, min={"ndr": 0.7}).alarms
    assert 60 < alarm.began < 62


def test_audio_that_a_device_lost_before_the_lock_is_not_held_against_the_chain(write):
    session = streamndr.watch(write("a.wav", CLEAN), write("b.wav", signals.mute(GOOD, RATE, 0, 3)), **LIMITS)
    blocks = session.source.blocks

    def lossy(*arguments):
        return (block._replace(lost=0.25 if index < 12 else None) for index, block in enumerate(blocks(*arguments)))

    object.__setattr__(session.source, "blocks", lossy)
    list(session.updates(0.25))
    assert (session.lost_seconds, session.failures()) == (3, [])


def test_a_mute_too_near_the_end_for_the_hold_raises_an_alarm(run):
    [alarm] = run(signals.mute(GOOD, RATE, 11.2), max={"lost": 0.2}).alarms
    assert alarm.cut_short
    assert 11.3 < alarm.began < 11.8


def test_damage_that_never_outlasts_the_hold_fails_by_its_summary(run):
    session = run(signals.mute(GOOD, RATE, 3, 9), min={"ndr": 0.7}, hold=60)
    [reason] = session.failures()
    assert not session.alarms
    assert reason.endswith("which breaks --min ndr=0.7.")
    assert closing_lines(session)[-1] == reason


@pytest.mark.parametrize("step", [None, 0.1])
@pytest.mark.parametrize("gain", [1, 0.1])
def test_speech_that_was_cut_out_raises_the_alarm_that_a_mute_does(run, step, gain):
    [muted] = run(gain * signals.mute(GOOD, RATE, 5, 8), min={"ndr": 0.7}).alarms
    [cut] = run(gain * np.delete(GOOD, slice(5 * RATE, 8 * RATE)), min={"ndr": 0.7}, step=step).alarms
    assert (cut.began, cut.ended, cut.worst) == pytest.approx((muted.began, muted.ended, muted.worst), abs=0.1)


def test_a_cut_just_before_the_end_raises_an_alarm(run):
    [alarm] = run(np.delete(GOOD, slice(8 * RATE, 11 * RATE)), min={"ndr": 0.7}).alarms
    assert 8 < alarm.began < 10


def test_a_cut_is_judged_when_the_delay_has_grown_past_the_search(run):
    clean = signals.speech(24)
    processed = np.concatenate([np.pad(part, (0, 2 * RATE)) for part in np.split(clean, [48_000, 96_000, 144_000])])
    session = run(np.delete(processed, slice(26 * RATE, 28 * RATE + 8000)), clean, min={"ndr": 0.7}, max_delay=3)
    assert 20 < session.alarms[-1].began < 22.5


def test_pauses_that_were_cut_out_raise_nothing(run):
    room = signals.noise(3 * RATE, level_db=-65)
    clean = np.concatenate([CLEAN[: 7 * RATE], room, CLEAN[7 * RATE :]])
    session = run(np.delete(clean, slice(7 * RATE + 4000, 10 * RATE - 4000)), clean)
    assert (session.passed, session.summary().skipped) == (True, pytest.approx(2.5, abs=0.05))


def test_hindsight_keeps_no_more_audio_in_a_long_run():
    tracemalloc.start()
    with streamndr.watch(signals.SPEECH_FILE, enhancer=abs, block_size=4000, loop=True, duration=120, **LIMITS) as rig:
        sizes = [tracemalloc.get_traced_memory()[0] for update in rig.updates() if update.seconds in (40, 120)]
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 3e6


def test_a_limit_on_noise_applies_in_a_pause(run):
    clean = np.concatenate([CLEAN[: 5 * RATE], signals.noise(8 * RATE, level_db=-70)])
    howl = np.pad(0.1 * np.sin(np.arange(3 * RATE)), (8 * RATE, 2 * RATE))
    [alarm] = run(clean + howl, clean, max={"noise_db": -15}).alarms
    assert 8 < alarm.began < 9


@pytest.mark.parametrize(
    ("flag", "limit", "status"),
    [
        *[("--max", "delay=0.04", 1), ("--max", "delay=0.06", 0), ("--min", "delay=0.04", 0)],
        *[("--min", "level_db=-3", 1), ("--min", "level_db=-9", 0)],
        *[
            ("--min", "judged=1.01", 1),
            ("--min", "judged=0.7", 0),
            ("--max", "skipped=0", 0),
            ("--min", "inserted=1", 1),
        ],
    ],
)
def test_the_facts_of_a_run_take_limits(write, capfd, flag, limit, status):
    paths = write("a.wav", CLEAN), write("b.wav", GOOD / 2)
    assert main(["watch", *map(str, paths), "--every", "99", flag, limit]) == status
    assert ("Alarm began" in capfd.readouterr().err) == (limit == "delay=0.04" and flag == "--max")


def test_python_measures_what_has_a_limit_and_hears_of_alarms_as_they_happen(write):
    paths = write("a.wav", CLEAN), write("b.wav", signals.mute(GOOD, RATE, 4, 6))
    session, readings, events = finished(*paths, max={"lost": 0.2})
    assert readings.dtype.names[:4] == ("time", "ndr", "c_short", "lost")
    assert [event.kind for event in events] == ["alarm", "alarm_end"]
    assert session.alarms == [events[-1].alarm]
    assert not session.passed


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"min": 0.7}, TypeError, "must map measures to limits"),
        ({"min": {"ndr": "high"}}, TypeError, "must be a number"),
        ({"min": {"ndr": np.nan}}, ValueError, "The limit on ndr"),
        ({"max": {"nrd": 1}}, ValueError, "Unknown measure 'nrd'"),
        ({"min": {"stoi": 1}}, ValueError, "stoi_live"),
        ({"min": {"predicted": 0.5}}, ValueError, "needs a model"),
        ({"hold": -1}, ValueError, "hold must be"),
    ],
)
def test_limits_that_make_no_sense_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        streamndr.watch(signals.SPEECH_FILE, signals.SPEECH_FILE, **arguments)
