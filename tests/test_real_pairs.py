"""Real enhancers' outputs, against scores from a separate implementation, pystoi and pesq."""

import csv

import pytest
import soundfile

import streamndr
from tests import reference

PAIRS = [
    *("rnnoise", "webrtc", "webrtc_agc", "speex", "noisereduce", "afftdn"),
    *("mp3", "codec2", "cmgan", "noisy", "mpsenet"),
]


class RealPair:
    def __init__(self, folder, name):
        with (folder / "expected.csv").open() as table:
            (row,) = (row for row in csv.DictReader(table) if row.pop("pair") == name)
        self.name, self.gain_db = name, 0 if name == "webrtc_agc" else "auto"  # Only an AGC's level is undone.
        self.rate, self.lag = int(row.pop("rate")), int(row.pop("delay_samples"))
        self.pesq = float(row.pop("pesq"))
        self.expected = {measure: float(value) for measure, value in row.items()}
        self.paths = folder / f"{name}_clean.flac", folder / f"{name}_processed.flac"
        self.as_written = clean, processed = [soundfile.read(path)[0] for path in self.paths]
        common = min(len(clean), len(processed) - self.lag)
        self.aligned = clean[:common], processed[self.lag : self.lag + common]

    def check(self, scores):
        for name in self.expected.keys() & scores.keys():
            tolerance = 0.01 if name == "fwsnrseg" else 1e-4
            assert scores[name] == pytest.approx(self.expected[name], abs=tolerance), name


@pytest.fixture(scope="module", params=PAIRS)
def pair(request, shared):
    return RealPair(shared / "audio" / "pairs", request.param)


def test_the_reference_gives_the_expected_scores(pair):
    slow = reference.Pair(*pair.aligned, pair.rate)
    scores = {name: slow.summary(name) for name in pair.expected}
    assert scores == pytest.approx(pair.expected, abs=1e-6, rel=1e-6)


def test_aligned_arrays_give_the_expected_scores(pair):
    scores = streamndr.score(*pair.aligned, pair.rate, delay=0, gain_db=pair.gain_db, measures="all")
    assert scores.keys() >= pair.expected.keys()
    pair.check(scores)


def test_files_with_their_true_delay_give_the_expected_scores(pair):
    pair.check(streamndr.score(*pair.paths, delay=pair.lag / pair.rate, gain_db=pair.gain_db, measures="all"))


def test_a_monitor_gives_the_expected_scores(pair):
    monitor = streamndr.Monitor(pair.rate, delay=pair.lag / pair.rate, gain_db=pair.gain_db, measures="all")
    clean, processed = pair.as_written
    for start in range(0, max(len(clean), len(processed)), 1000):
        monitor.push(clean[start : start + 1000], processed[start : start + 1000])
    monitor.finish()
    pair.check(monitor.summary())


@pytest.mark.parametrize("names", ["si_sdr,segsnr,llr,wss", "pesq_wb,csig,cbak,covl"])
def test_the_quality_measures_give_the_expected_scores(pair, shared, names):
    if "pesq" in names:
        pytest.importorskip("pesq")
    with (shared / "tables" / "quality.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["pair"] == pair.name]
    assert len(rows) == (pair.rate == 16_000)
    for row in rows:
        expected = {name: float(row[name]) for name in names.split(",")}
        scores = streamndr.score(*pair.paths, measures=names)
        assert dict(scores) == pytest.approx(expected, rel=1e-4, abs=2e-4)


def test_pesq_gives_the_expected_score(pair):
    pytest.importorskip("pesq")
    scores = streamndr.score(*pair.aligned, pair.rate, delay=0, measures="pesq")
    assert scores["pesq"] == pytest.approx(pair.pesq, abs=0.01)
