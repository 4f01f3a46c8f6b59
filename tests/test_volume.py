"""`gain_db="auto"` undoes a volume setting, and never a suppressor's work."""

import csv

import numpy as np
import pytest
import scipy.signal
import soundfile

import streamndr
from tests import signals, streams

RATE = 16_000
CLEAN = signals.speech(12)
TIME = np.arange(len(CLEAN)) / RATE


def both(clean, processed, rate=RATE, **options):
    """Return the summaries of whole signals and of a monitor."""
    monitor = streamndr.Monitor(rate, **options)
    streams.run(monitor, clean, processed)
    return streamndr.score(clean, processed, rate, **options), monitor.summary()


@pytest.mark.parametrize("delay", [0, "auto"])
@pytest.mark.parametrize("volume_db", [-39, -20, -3, 3, 15])
def test_a_volume_setting_is_undone_from_the_first_frame(volume_db, delay):
    plain = streamndr.score(CLEAN, CLEAN, RATE, measures="ndr,snr,lost,noise_db")
    for scores in both(CLEAN, CLEAN * 10 ** (volume_db / 20), delay=delay, measures=list(plain)):
        assert dict(scores) == pytest.approx(dict(plain) | {"noise_db": scores["noise_db"]}, abs=1e-3)
        assert scores["noise_db"] == pytest.approx(plain["noise_db"], abs=0.01)
        assert (scores.gain_db, scores.level_db) == pytest.approx((-volume_db, volume_db), abs=1e-3)


def test_a_boost_hides_no_loss():
    dull = scipy.signal.sosfilt(scipy.signal.butter(4, 1500, fs=RATE, output="sos"), CLEAN)
    expected = streamndr.score(CLEAN, dull, RATE, gain_db=0)["ndr"]
    assert [scores["ndr"] for scores in both(CLEAN, 2.5 * dull)] == pytest.approx([expected] * 2, abs=0.01)


NO_VOLUME = {
    "a mute": lambda: 0 * CLEAN,
    "hiss": lambda: signals.noise(len(CLEAN), level_db=-50),
    "loud noise": lambda: signals.mix(CLEAN, -15),
    "crosstalk": lambda: CLEAN / 1000,
    "a harsh filter": lambda: signals.suppress(signals.mix(CLEAN, 0), RATE, 400),
    "an early fall": lambda: np.where(TIME > 2.6, 0.1, 1) * CLEAN,
    "a late fall": lambda: np.where(TIME > 8, 0.1, 1) * CLEAN,
    "a burst of noise": lambda: CLEAN + signals.noise(len(CLEAN), level_db=-6) * (abs(TIME - 6) < 3),
}


@pytest.mark.parametrize("kind", NO_VOLUME)
def test_it_is_no_volume_setting_if_it_is(kind):
    processed = NO_VOLUME[kind]()
    expected = streamndr.score(CLEAN, processed, RATE, delay=0, gain_db=0)["ndr"]
    for scores in both(CLEAN, processed, delay=0):
        assert (scores.gain_db, scores["ndr"]) == (0, expected)


def test_a_quiet_start_buys_no_gain_for_later():
    processed = np.where(TIME < 4, 0.1, 1) * CLEAN * np.where(TIME > 9, 0.1, 1)
    for scores in both(CLEAN, processed):
        assert scores.gain_db == 0 and scores["ndr"] < 0.9


def test_other_authors_measures_take_the_signals_as_they_are():
    found, given = (streamndr.score(CLEAN, CLEAN / 10, RATE, measures="ndr,segsnr", gain_db=g) for g in ("auto", 0))
    assert found["segsnr"] == given["segsnr"] < 1
    assert streamndr.score(CLEAN, CLEAN / 10, RATE, measures="segsnr", gain_db=20)["segsnr"] == pytest.approx(35)


def test_thinning_sees_each_row_once_and_with_the_gain_undone():
    seen = []
    readings = streamndr.trace(CLEAN, CLEAN / 10, RATE, thin=lambda rows: seen.append(len(rows)) or rows)
    assert sum(seen) == len(readings) and readings["ndr"].min() == 1


@pytest.mark.parametrize("name", ["rnnoise", "webrtc", "speex", "afftdn", "mp3", "cmgan", "noisy", "mpsenet"])
def test_real_enhancers_keep_their_ndr_at_any_volume(shared, name):
    folder = shared / "audio" / "pairs"
    (clean, rate), (processed, _) = (soundfile.read(folder / f"{name}_{side}.flac") for side in ("clean", "processed"))
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        (expected,) = (float(row["ndr"]) for row in csv.DictReader(file) if row["pair"] == name)
    assert [scores.gain_db for scores in both(clean, processed, rate)] == [0, 0]
    for volume_db in -30, -12, 6, 15:
        for scores in both(clean, processed * 10 ** (volume_db / 20), rate):
            assert scores["ndr"] == pytest.approx(expected, abs=0.02), volume_db
