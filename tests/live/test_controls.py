"""What the meter's keys do to a session, and the gain that each source uses."""

import numpy as np
import pytest
import soundfile

import streamndr
from streamndr.audio import recorded_gain
from streamndr.cli import main
from tests import enhancers, signals
from tests.live.watching import finished

SPEECH = signals.SPEECH_FILE
CLEAN = signals.speech(12)


def controlled(session, actions):
    """Call each action when its time has come, and return the updates."""
    updates = []
    for update in session.updates(0.25):
        updates.append(update)
        actions.pop(update.seconds, lambda: None)()
    return updates


def events_of(updates):
    return [event.describe() for update in updates for event in update.events if not event.alarm]


def test_a_reset_begins_the_summary_again_and_keeps_the_time_and_the_alarms(write):
    late = signals.delayed(signals.mute(CLEAN, 16_000, 3, 6), 800)
    session = streamndr.watch(write("a.wav", CLEAN), write("b.wav", late), min={"ndr": 0.7})
    updates = controlled(session, {2: session.mark, 6: session.reset, 8: session.mark})
    times = np.concatenate([update.readings["time"] for update in updates])
    assert events_of(updates) == ["Mark 1 at 0:02.0.", "Reset at 0:06.0.", "Mark 2 at 0:08.0."]
    assert np.all(np.diff(times) > 0)
    assert times[-1] == pytest.approx(12, abs=0.02)
    assert (session.summary()["ndr"], session.summary().delay) == pytest.approx((1, 0.05), abs=0.002)
    assert session.failures() == ["1 alarm was raised."]


def test_a_reset_while_a_file_is_held_back_finds_the_same_delay(write):
    session = streamndr.watch(write("a.wav", CLEAN), write("b.wav", signals.delayed(CLEAN, 48_000)), delay=3)
    controlled(session, {6: session.reset})
    assert session.summary()["c_short"] > 0.999


def test_the_snr_of_a_rig_can_be_changed():
    session = streamndr.watch(SPEECH, enhancer=enhancers.unchanged, noise="white", snr_db=10, duration=4)
    updates = controlled(session, {2: lambda: session.change_snr(6)})
    noise = np.concatenate([update.block.untreated - update.block.clean for update in updates])
    before, after = (20 * np.log10(half.std()) for half in np.split(noise, 2))
    assert before - after == pytest.approx(6, abs=0.2)
    assert (updates[0].snr_db, updates[-1].snr_db) == (10, 16)
    assert events_of(updates) == ["The SNR is 16 dB from 0:02.0."]


def test_an_enhancer_can_be_bypassed():
    session = streamndr.watch(SPEECH, enhancer=enhancers.quartered_in_place, duration=3)
    updates = controlled(session, {1: session.toggle_bypass, 2: session.toggle_bypass})
    assert [update.is_bypassed for update in updates[:12]] == [False] * 4 + [True] * 4 + [False] * 4
    for update in updates:
        np.testing.assert_array_equal(update.block.processed, update.block.untreated / (1 if update.is_bypassed else 4))
    assert events_of(updates) == ["The enhancer is bypassed from 0:01.0.", "The enhancer is back from 0:02.0."]


def test_controls_that_do_not_apply_are_refused():
    with streamndr.watch(SPEECH, SPEECH) as files, pytest.raises(ValueError, match="Only an enhancer"):
        files.toggle_bypass()
    with streamndr.watch(SPEECH, enhancer=abs, noise="none") as rig, pytest.raises(ValueError, match="adds noise"):
        rig.change_snr(1)


@pytest.mark.parametrize(("given", "used"), [(None, 0), ("auto", 0), (12, 12)])
def test_an_enhancer_that_turns_the_speech_down_is_not_turned_up_again(given, used):
    session = finished(SPEECH, enhancer=enhancers.quartered_in_place, noise="none", duration=5, gain_db=given)[0]
    assert session.summary().gain_db == pytest.approx(used)
    assert (session.summary()["ndr"] > 0.99) == bool(used)


@pytest.mark.parametrize(("given", "used"), [(None, 3.5), ("auto", 3.5), (0, 0)])
def test_a_recording_replays_with_its_gain_unless_another_is_given(tmp_path, given, used):
    with soundfile.SoundFile(tmp_path / "run.wav", "w", 16_000, 2, "FLOAT") as file:
        file.comment = recorded_gain.as_comment(3.5)
        file.write(np.column_stack([CLEAN, CLEAN / 10])[:80_000])
    assert finished(tmp_path / "run.wav", gain_db=given)[0].summary().gain_db == pytest.approx(used)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([SPEECH, "--enhancer", "a:b", "--enhancer", "c:d"], "watch takes only one"),
        ([SPEECH, "--enhancer", "a:b", "--noise", "pink", "--noise", "white"], "watch takes only one"),
        (["--device", "a", "--device", "b", "--device", "c"], "or two with one each, not 3"),
        (["--device", "a", "--device", "b", "--enhancer", "a:b"], "A rig takes one --device"),
    ],
)
def test_an_option_given_once_too_often_is_refused(capsys, words, message):
    assert main(["watch", *map(str, words)]) == 2
    assert message in capsys.readouterr().err


def test_with_a_noisy_reference_a_rig_shows_the_truth_beside_the_estimate():
    rig = {"enhancer": enhancers.Buffering, "duration": 6}
    with streamndr.watch(SPEECH, reference="noisy", **rig) as session:
        updates = list(session.updates())
    readings, truth = np.concatenate([update.readings for update in updates]), finished(SPEECH, **rig)[1]
    for update in updates:
        np.testing.assert_array_equal(update.block.clean, update.block.untreated)
    np.testing.assert_allclose(readings["true_ndr"][-300:], truth["ndr"][-300:], atol=1e-3)
    assert readings["ndr_estimate"][-1] == pytest.approx(truth["ndr"][-1], abs=0.1)
