"""Bad chains that must not pass, and good ones that must not fail."""

import numpy as np
import pytest
import soundfile

import streamndr
from streamndr.audio.recorded_gain import as_comment
from tests import signals
from tests.commands import run
from tests.live.watching import finished

RATE = 16_000


def watched(folder, clean, processed, **limits):
    paths = signals.write(folder / "clean.wav", clean), signals.write(folder / "processed.wav", processed)
    return finished(*paths, **limits)[0]


def turns(quieter_db):
    """Return speech in which a quieter talker has the last 2 s of every 5, and where that is."""
    clean = signals.speech(13)
    is_quiet = np.arange(len(clean)) / RATE % 5 >= 3
    return np.where(is_quiet, 10 ** (-quieter_db / 20), 1) * clean, is_quiet


def test_a_quieter_talker_who_is_muted_is_lost(tmp_path):
    clean, is_quiet = turns(22)
    lost = streamndr.trace(clean, clean * ~is_quiet, RATE, measures="lost")["lost"]
    assert lost[round(4.9 / 0.008)] > 0.9
    assert len(watched(tmp_path, clean, clean * ~is_quiet, max={"lost": 0.2}).alarms) == 2
    assert watched(tmp_path, clean, clean, max={"lost": 0.2}).passed


def test_a_quieter_talker_who_is_cut_out_is_no_pause():
    clean, is_quiet = turns(16)
    cut, muted = (streamndr.score(clean, y, RATE, measures="lost") for y in (clean[~is_quiet], clean * ~is_quiet))
    assert cut["lost"] == pytest.approx(muted["lost"], abs=0.03)
    assert cut["lost"] > 0.1


def test_the_words_after_a_slam_are_judged(tmp_path):
    clean = signals.speech(9)
    clean[4 * RATE : 4 * RATE + 800] += signals.noise(800, level_db=20 * np.log10(clean.std()) + 28)
    assert not watched(tmp_path, clean, signals.mute(clean, RATE, 4.1, 6.5), max={"lost": 0.2}).passed


def test_a_breath_that_is_removed_is_not_lost():
    speech = signals.speech(3)
    breath = signals.noise(RATE // 2, level_db=20 * np.log10(speech.std()) - 12)
    room = signals.noise(5 * RATE, level_db=-85)
    clean, processed = (room + np.r_[speech, np.zeros(RATE), kept * breath, np.zeros(RATE // 2)] for kept in (1, 0))
    assert streamndr.score(clean, processed, RATE, measures="lost")["lost"] == 0


@pytest.mark.parametrize(("left", "right", "is_good"), [(1, 0.03, False), (0.3, 0.02, False), (0.1, 0.03, True)])
def test_an_ear_that_only_leaks_is_no_volume_setting(tmp_path, left, right, is_good):
    clean = signals.speech(6)
    processed = np.outer(clean, [left, right])
    session = watched(tmp_path, clean, processed, min={"ndr": 0.85})
    assert [alarm.channel for alarm in session.alarms] == ([] if is_good else [1])
    for scores in streamndr.score(clean, processed, RATE), session.summary():
        assert scores.channels[0]["ndr"] == 1
        assert scores.channels[1]["ndr"] == 1 if is_good else scores.channels[1]["ndr"] < 0.3
    assert streamndr.trace(clean, processed, RATE)["ndr"][-1] == pytest.approx(1 if is_good else 0.53, abs=0.03)


def test_an_ear_that_is_only_later_gets_its_gain(tmp_path):
    clean = signals.speech(5)
    processed = 0.1 * np.c_[np.r_[clean, np.zeros(RATE)], signals.delayed(clean, RATE)]
    paths = signals.write(tmp_path / "clean.wav", clean), signals.write(tmp_path / "processed.wav", processed)
    session = finished(*paths, step=0.1, min={"ndr": 0.85})[0]
    assert session.passed
    assert session.summary().channels[1].gain_db == pytest.approx(20, abs=0.2)


def test_an_agc_that_backs_off_for_a_louder_talker_loses_nothing():
    level_db = np.interp(np.arange(20 * RATE) / RATE, [4, 12], [-20, 0])
    speech, monitor = signals.speech(20), streamndr.Monitor(RATE)
    readings = monitor.push(speech * 10 ** (level_db / 20), speech)
    assert readings["ndr"][readings["time"] > 14].min() == 1
    assert monitor.gain_db == pytest.approx(0, abs=6)


def test_a_boosted_chain_that_falls_is_still_a_loss():
    speech, monitor = signals.speech(20), streamndr.Monitor(RATE)
    monitor.push(speech, speech * np.where(np.arange(len(speech)) < 5 * RATE, 10, 1))
    assert monitor.gain_db == pytest.approx(-20, abs=0.1)


def test_a_channel_with_only_room_noise_is_left_out():
    speech = signals.speech(4)
    room = signals.noise(len(speech), level_db=-60)
    scores = streamndr.score(np.c_[room, speech], np.c_[0 * room, speech], RATE, measures="ndr,lost")
    assert (scores["ndr"], scores["lost"], scores.judged) == (1, 0, 1)


def test_limits_are_not_met_without_speech(tmp_path):
    path = signals.write(tmp_path / "noise.wav", signals.noise(3 * RATE))
    for command, given in ("score", path), ("watch", path), ("batch", tmp_path):
        result = run(command, given, given, "--min", "ndr=0.85")
        assert result.status == 1
        assert "No speech was judged" in result.out + result.err


def test_score_many_replays_a_recording_with_its_gain(tmp_path):
    clean = signals.speech(2)
    with soundfile.SoundFile(path := tmp_path / "run.wav", "w", RATE, 1, "FLOAT") as file:
        file.comment = as_comment(7.5)
        file.write(clean)
    assert streamndr.score_many([clean], [path], RATE)["gain_db"] == pytest.approx([7.5])
