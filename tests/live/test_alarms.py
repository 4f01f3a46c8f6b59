"""When alarms begin and end."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import numpy.lib.recfunctions
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamndr
from streamndr.live.alarms import Alarms
from streamndr.report.limits import Limit
from streamndr.report.text import moment
from tests import signals

LIMIT = Limit("ndr", 0.7, is_minimum=True)
FIELDS = [("time", float), ("ndr", float), ("ready", bool), ("active", bool)]
BANDS = {"q": np.array([1, 0.2, 0.1, *[1] * 22])}
PAUSE = None


def readings(*stretches):
    """From (seconds, NDR) pairs. A pause reads 0, as when it is gated."""
    values = [value for seconds, value in stretches for _ in range(round(seconds * 125))]
    return np.array([(hop / 125, value or 0, True, value is not PAUSE) for hop, value in enumerate(values)], FIELDS)


def news(rows, cuts=(), limit=LIMIT):
    alarms = Alarms([limit], 0.7)
    for row in rows[::60]:
        alarms.note_bands(row, lambda: BANDS)
    return [alarm for part in np.split(rows, cuts) for alarm in alarms.check(part)] + alarms.finish(99)


def test_an_alarm_tells_its_times_its_worst_value_and_its_worst_bands():
    began, ended = news(readings((2, 0.9), (1, 0.5), (1, 0.3), (5, 0.9)))
    assert began.describe().startswith("Alarm began at 0:02.0: ndr under 0.7")
    assert ended.describe() == (
        "Alarm ended at 0:04.0: ndr under 0.7 from 0:02.0, worst 0.300, in the bands at 190, 120 Hz."
    )


def test_a_maximum_has_its_worst_value_above_it():
    ended = news(readings((1, 0.8), (1, 0.95), (1, 0.8)), limit=Limit("ndr", 0.7, is_minimum=False))[-1]
    assert (ended.worst, ended.worst_bands, ended.ended, ended.cut_short) == (0.95, (), 99, True)


def test_dips_shorter_than_the_hold_raise_nothing_even_on_both_sides_of_a_pause():
    assert news(readings((1, 0.9), (0.6, 0.1), (5, PAUSE), (0.6, 0.1), (0.6, 0.9), (0.6, 0.1), (1, 0.9))) == []


def test_a_blip_of_pause_between_phrases_does_not_restart_the_hold():
    began, _ = news(readings((1, 0.9), (0.4, 0.1), (0.2, PAUSE), (0.4, 0.1)))
    assert began.began == 1


def test_a_value_that_hovers_at_the_limit_or_a_pause_does_not_split_an_alarm():
    _, ended = news(readings(*[(1, 0.69), (1, 0.71)] * 10, (60, PAUSE), (1, 0.6), (3, 0.9)))
    assert (ended.began, ended.ended) == (0, 81)


def test_undefined_values_neither_raise_nor_interrupt_an_alarm():
    assert news(readings((5, np.nan))) == []
    assert len(news(readings(*[(0.2, 0.1), (0.2, np.nan)] * 5))) == 2


@given(
    st.lists(st.tuples(st.floats(0.1, 3), st.sampled_from([0.2, 0.6, 0.9, np.nan, PAUSE])), min_size=1, max_size=12),
    st.lists(st.integers(0, 3000)).map(sorted),
)
def test_alarms_do_not_depend_on_the_blocks(stretches, cuts):
    rows = readings(*stretches)
    whole, cut = ([(a.began, a.ended, a.ended and a.worst) for a in news(rows, at)] for at in ((), cuts))
    assert whole == cut


def sounded(clean, processed):
    """Each alarm's news, with the time at which it came."""
    with TemporaryDirectory() as folder:
        both = signals.write(Path(folder) / "both.wav", np.column_stack([clean, processed]))
        updates = list(streamndr.watch(both, min={"ndr": 0.7}).updates(0.05))
    return [(update.seconds, event.alarm) for update in updates for event in update.events if event.kind == "alarm"]


@pytest.mark.parametrize("start", [4, 5.5, 8, 11, 13, 16.5, 19])
def test_muted_speech_raises_an_alarm_within_two_and_a_half_seconds(start):
    clean = signals.speech(start + 4)
    [(when, _)] = sounded(clean, signals.mute(signals.mix(clean, 10), 16_000, start))
    assert start < when <= start + 2.5


def test_minutes_of_gated_room_noise_raise_nothing_even_at_the_start():
    room, speech = signals.noise(60 * 16_000, level_db=-60), signals.speech(7)
    assert (
        sounded(np.concatenate([room, speech] * 2 + [room]), np.concatenate([0 * room, speech] * 2 + [0 * room])) == []
    )


def test_the_worst_bands_are_those_that_were_removed():
    clean = signals.speech(8)
    [(_, alarm)] = sounded(clean, signals.scale_band(clean, 16_000, 800, 4000))
    assert len(alarm.worst_bands) == 3
    assert min(alarm.worst_bands) > 800


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (59.96, "1:00.0"), (10_862.5, "3:01:02.5")])
def test_times_read_as_on_a_player(seconds, text):
    assert moment(seconds) == text


def test_a_limit_that_is_broken_most_of_the_time_raises_an_alarm_however_short_each_breach():
    began, _ = news(readings((1, 0.9), *[(0.4, 0.1), (0.1, 0.9)] * 4, (3, 0.9)))
    assert began.began == 1


@pytest.mark.parametrize(("ending", "count"), [([(0.2, 0.1)], 0), ([(0.3, 0.1)], 2), ([(0.6, 0.1), (0.1, 0.9)], 0)])
def test_a_third_of_the_hold_is_enough_if_the_run_ends_with_the_limit_broken(ending, count):
    assert len(news(readings((1, 0.9), *ending))) == count


def test_readings_that_are_checked_again_raise_no_alarm_twice():
    rows = readings((1, 0.1), (3, 0.9))
    rows = numpy.lib.recfunctions.append_fields(rows, "q", rows["ndr"], usemask=False)
    alarms = Alarms([LIMIT], 0.7)
    assert len(alarms.check(rows[:150])) == 1
    assert alarms.check_again(rows[:150]) == []
    assert len(alarms.check(rows[150:])) == 1
    assert alarms.check_again(rows) == []
