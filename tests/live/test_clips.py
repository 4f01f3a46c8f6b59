"""`--clips`: the audio around each alarm."""

import weakref

import numpy as np
import pytest
import soundfile

from streamndr.audio import recorded_gain
from streamndr.audio.blocks import Block
from streamndr.live.outputs import clips
from tests import commands, signals
from tests.launching import parsed
from tests.live import steps

CLEAN = signals.speech(24)
MUTED = signals.mute(CLEAN, 16_000, 13, 16)


@pytest.fixture
def watch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def watch(clean, processed, *words, rate=16_000):
        paths = signals.write("clean.wav", clean, rate), signals.write("processed.wav", processed, rate)
        result = commands.run("watch", *paths, "--min", "ndr=0.7", "--clips", "night/clips", "--every", 1, *words)
        assert result.status == 1, result.err
        return [event for line in parsed(result.out) for event in line["events"] if event["kind"] == "alarm"]

    return watch


@pytest.mark.parametrize("delay", [0, 5])
def test_a_clip_holds_both_streams_in_step_around_its_alarm(watch, delay):
    [alarm] = watch(CLEAN, signals.delayed(MUTED, delay * 16_000), "--delay", delay)
    frames, rate = soundfile.read(alarm["clip"])
    assert alarm["clip_time"] == pytest.approx(alarm["time"] - 3)
    expected = np.column_stack([CLEAN, MUTED])[round(rate * alarm["clip_time"]) :][: 6 * rate]
    np.testing.assert_allclose(frames, expected, atol=1e-4)
    assert commands.run("score", alarm["clip"], "--min", "ndr=0.8").status == 1


def test_a_clip_is_small_and_carries_the_gain_and_the_log_names_it_from_its_own_folder(watch, tmp_path):
    (tmp_path / "night").mkdir()
    clean = 8 * signals.speech(12, 48_000)
    quiet = signals.mute(clean, 48_000, 6, 9) / 10
    [alarm] = watch(clean, quiet, "--gain-db", 20, "--log", "night/log.jsonl", rate=48_000)
    path = tmp_path / "night" / alarm["clip"]
    assert path.stat().st_size < 390_000
    with soundfile.SoundFile(path) as clip:
        assert recorded_gain.from_comment(clip.comment) == 20
        before = clip.read(16_000)
    np.testing.assert_allclose(before[:, 0], 10 * before[:, 1], atol=1e-3, err_msg="past full scale, and not clipped")


def test_an_alarm_at_the_very_end_has_its_clip(watch):
    [alarm] = watch(CLEAN[:255_000], MUTED[:255_000])
    assert soundfile.info(alarm["clip"]).duration == pytest.approx(255 / 16 - alarm["clip_time"], abs=0.001)


def test_after_a_long_hold_the_clip_still_has_the_fault(watch):
    clean = np.tile(signals.speech(5, start=1), 12)
    [alarm] = watch(clean, signals.mute(clean, 16_000, 5), "--hold", 35)
    assert (soundfile.read(alarm["clip"])[0].std(axis=0) > 0.01).tolist() == [True, False]


def test_a_clip_holds_the_channel_that_raised_it(watch):
    [alarm] = watch(np.column_stack([CLEAN, CLEAN]), np.column_stack([CLEAN, MUTED]))
    assert alarm["channel"] == 2
    assert not soundfile.read(alarm["clip"])[0][48_000:56_000, 1].any()


def test_past_the_cap_alarms_go_on_without_clips(watch, monkeypatch, tmp_path):
    monkeypatch.setattr(clips, "MOST_CLIPS", 1)
    assert ["clip" in alarm for alarm in watch(CLEAN, signals.mute(MUTED, 16_000, 4, 7))] == [True, False]
    assert len(list((tmp_path / "night" / "clips").iterdir())) == 1


def test_earlier_clips_and_inputs_are_safe(watch):
    [alarm] = watch(CLEAN, MUTED)
    pair, limit = ("watch", "clean.wav", "processed.wav"), ("--min", "ndr=0.7")
    assert "--overwrite" in commands.refusal(*pair, *limit, "--clips", "night/clips")
    assert "inputs" in commands.refusal("watch", alarm["clip"], *limit, "--clips", "night/clips", "--overwrite")
    assert "not a folder" in commands.refusal(*pair, *limit, "--clips", "clean.wav")
    assert "need a limit" in commands.refusal(*pair, "--clips", "other")
    assert watch(CLEAN, MUTED, "--overwrite") == [alarm]


@pytest.mark.parametrize(("readings_come", "most_seconds"), [(True, 20), (False, 620)])
def test_the_audio_that_is_held_has_a_bound(tmp_path, readings_come, most_seconds):
    output, alive = clips.ClipWriter(tmp_path, steps.setup((8000, 8000))), []
    for second in range(700):
        samples = np.zeros(8000, np.float32)
        alive.append(weakref.ref(samples))
        output.follow(steps.update(steps.readings(125 * second, 100 * readings_come), Block(samples, samples)))
    assert sum(reference() is not None for reference in alive) <= most_seconds
