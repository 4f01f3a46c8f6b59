import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest

import streamndr
from tests import commands, corpora, signals

GATE = ("-m", "ndr", "--baseline", "earlier.csv", "--max-drop", "ndr=0.01")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return corpora.write_folders(tmp_path_factory.mktemp("baseline"))


@pytest.fixture(autouse=True)
def earlier(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))
    assert commands.run("batch", "clean", "noisy", "-o", "earlier.csv").status == 0


def rows():
    with Path("earlier.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_same_audio_passes_with_no_drop_allowed_wherever_it_now_is(made):
    for form in ("earlier.csv", "earlier.json", "earlier.jsonl"):
        commands.run("batch", "clean", "noisy", "-o", form)
        for folders in (("./clean/", "noisy"), (made / "clean", made / "noisy")):
            result = commands.run("batch", *folders, "-m", "ndr", "--baseline", form, "--max-drop", "c_short=0")
            assert result.status == 0
            assert result.out.splitlines()[-1].split() == ["noisy", "c_short", "ok", "+0.0000", "±", "0.0000", "0", "3"]


def test_a_regression_fails_by_the_mean_of_the_paired_changes():
    before, after = (streamndr.batch("clean", folder) for folder in ("noisy", "harsh"))
    drop = sum(old["ndr"] - new["ndr"] for old, new in zip(before, after, strict=True)) / 3
    result = commands.run("batch", "clean", "harsh", *GATE[:-1], f"ndr={drop - 1e-4}")
    assert result.status == 1
    assert f"harsh: ndr is {drop:.4g} worse" in result.err
    assert min(after, key=lambda row: row["ndr"])["processed"] in result.err
    assert commands.run("batch", "clean", "harsh", *GATE[:-1], f"ndr={drop + 1e-4}").status == 0


def test_where_lower_is_better_a_rise_is_the_drop():
    assert commands.run("batch", "clean", "harsh", *GATE[:-1], "lost=0.01").status == 1
    assert commands.run("batch", "clean", "harsh", *GATE[:-1], "noise_db=0").status == 0


def test_a_missing_or_failed_file_never_passes():
    Path("noisy/a.wav").write_text("not audio", encoding="utf-8")
    assert commands.run("batch", "clean", "noisy", *GATE).status == 2
    Path("noisy/a.wav").unlink()
    assert commands.run("batch", "clean", "noisy", *GATE).status == 2
    Path("clean/a.wav").unlink()
    result = commands.run("batch", "clean", "noisy", *GATE)
    assert result.status == 1
    assert f"1 pair that the baseline scored got no score in this run: {Path('noisy/a.wav')}." in result.err


def test_a_value_that_has_become_undefined_never_passes():
    for folder in ("clean", "noisy"):
        signals.write(Path(folder, "a.wav"), signals.noise(32_000))
    assert commands.run("batch", "clean", "noisy", *GATE[:-1], "lost=1").status == 1


def test_a_system_that_is_gone_fails_and_a_new_one_is_named_as_unchecked():
    result = commands.run("batch", "clean", "noisy", "harsh", *GATE)
    assert result.status == 0
    assert "3 pairs that the baseline did not score went unchecked" in result.err
    commands.run("batch", "clean", "noisy", "harsh", "-o", "earlier.csv")
    assert commands.run("batch", "clean", "noisy", *GATE).status == 1


def test_a_tuning_run_is_paired_by_noise_and_snr_too():
    commands.run("batch", "clean", "--snr", "0,10", "--noise", "pink", "--noise", "none", "-o", "earlier.csv")
    pd.read_csv("earlier.csv")[::-1].to_csv("earlier.csv", sep=";", decimal=",")
    gate = (*GATE[:-1], "c_short=1e-6", "--noise", "none", "--noise", "pink")
    assert commands.run("batch", "clean", "--snr", "10,0", *gate).status == 0
    assert commands.run("batch", "clean", "--snr", "10,20", *gate).status == 1


def test_a_baseline_from_windows_or_macos_pairs_up():
    for folder in ("clean", "noisy"):
        Path(folder, "a.wav").rename(Path(folder, "caf\u00e9.wav"))
    respelt = [row | {"clean": row["clean"].replace("/", "\\").replace("a.wav", "cafe\u0301.wav")} for row in rows()]
    corpora.write_table(Path("earlier.csv"), respelt)
    assert commands.run("batch", "clean", "noisy", *GATE).status == 0


def test_a_gain_in_one_group_hides_no_loss_in_another():
    def manifest(*folders):
        pairs = [{"clean": f"clean/{n}.wav", "processed": f"{f}/{n}.wav", "system": "x", "n": n} for f, n in folders]
        return corpora.write_table(Path("m.csv"), pairs)

    commands.run("batch", manifest(("harsh", "a"), ("noisy", "b")), "-o", "earlier.csv")
    words = ("batch", manifest(("clean", "a"), ("harsh", "b")), *GATE[:-1], "ndr=0.05")
    assert (commands.run(*words).status, commands.run(*words, "--breakdown", "n").status) == (0, 1)


def test_the_last_releases_rows_are_a_baseline():
    old = "system,clean,processed,ndr,c_short,delay,locked,level_db,seconds,speech,bad_samples,error"
    corpora.write_table(Path("earlier.csv"), [{title: row[title] for title in old.split(",")} for row in rows()])
    assert [commands.run("batch", "clean", folder, *GATE).status for folder in ("noisy", "harsh")] == [0, 1]


def test_a_baseline_that_cannot_judge_this_run_is_refused():
    words = ("batch", "clean", "noisy")
    assert "no column stoi" in commands.refusal(*words, *GATE[:-1], "stoi=0.01")
    assert "--k-frames 192" in commands.refusal(*words, *GATE, "--k-frames", 48)
    assert "go together" in commands.refusal(*words, *GATE[:-2])
    assert "0 or more" in commands.refusal(*words, *GATE[:-1], "ndr=-1")
    assert "one of the inputs" in commands.refusal(*words, *GATE, "-o", "earlier.csv")
    corpora.write_table(Path("earlier.csv"), [row | {"ndr": ""} for row in rows()])
    assert "nothing to compare" in commands.refusal(*words, *GATE)
