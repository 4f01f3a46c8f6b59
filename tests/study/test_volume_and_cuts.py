"""What the aligner and the automatic gain find reaches the rows, the models and the sweep."""

import csv

import pytest
import soundfile

import streamndr
from tests import commands, corpora, signals


@pytest.fixture(scope="module")
def turned_down(tmp_path_factory):
    """A listening test whose gentlest treatments were saved 20 dB down."""
    manifest = corpora.write_listening_test(tmp_path_factory.mktemp("listening"))
    with manifest.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["treatment"] == "5dB_1":
                path = manifest.with_name(row["processed"])
                signals.write(path, 0.1 * soundfile.read(path)[0], 8000)
    return manifest


@pytest.mark.parametrize("gain_db", ["auto", 0])
def test_a_model_sees_each_pair_as_its_fit_did(turned_down, tmp_path, gain_db):
    rows = streamndr.batch(turned_down, gain_db=gain_db)
    assert any(row["gain_db"] for row in rows) is (gain_db == "auto")
    model = streamndr.fit(rows, "c_short,ndr", "words", by="treatment")
    model.save(tmp_path / "model.json")
    again = streamndr.batch(turned_down, model=tmp_path / "model.json")
    assert [row["predicted"] for row in again] == pytest.approx([model.predict(row) for row in rows])


def test_a_sweep_undoes_the_gains_that_batch_does(turned_down):
    points = commands.run("sweep", turned_down, "--target", "words", "--by", "treatment", "--format", "json").json()
    [r] = [point["r"] for point in points if (point["k_frames"], point["snr_u_db"]) == (192, 4)]
    undone, kept = (
        streamndr.fit(streamndr.batch(turned_down, gain_db=gain_db), "c_short,ndr", "words", by="treatment").r
        for gain_db in ("auto", 0)
    )
    assert r == pytest.approx(undone, abs=1e-4) != kept


def test_a_system_that_cuts_off_both_ends_loses(tmp_path):
    clean = signals.speech(4, start=1)
    noisy = signals.mix(clean, 10)
    for folder, samples in {"clean": clean, "whole": noisy, "chopped": noisy[9600:-9600]}.items():
        (tmp_path / folder).mkdir()
        signals.write(tmp_path / folder / "a.wav", samples)
    folders = [tmp_path / folder for folder in ("clean", "whole", "chopped")]
    whole, chopped = streamndr.batch(*folders, measures="stoi")
    assert chopped["stoi"] < whole["stoi"] - 0.05
    result = commands.run("batch", *folders, "-m", "stoi", "--max", "skipped=0.5")
    assert (result.status, "skipped s" in result.out, "1 of 2 pairs broke" in result.err) == (1, True, True)
