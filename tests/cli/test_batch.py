import csv
import json
import os
import signal
import sys
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import streamndr
from tests import commands, corpora, signals


@pytest.fixture
def folders(tmp_path):
    corpora.write_folders(tmp_path)
    return tmp_path / "clean", tmp_path / "noisy", tmp_path / "harsh"


def endless_manifest(folders):
    rows = [{"clean": "clean/a.wav", "processed": "noisy/a.wav"}] * 20_000
    return corpora.write_table(folders[0].parent / "long.csv", rows)


def test_rows_are_the_same_in_every_format_and_for_any_workers(folders, tmp_path):
    expected, words = streamndr.batch(*folders), ("batch", *folders, "-m", "ndr,c_short")
    assert commands.run(*words, "--format", "json", "-j", 1).json() == expected
    result = commands.run(*words, "--format", "csv", "-j", 3, "-o", tmp_path / "rows.json")
    assert result.status == 0
    assert result.out.startswith(
        "system,clean,processed,ndr,c_short,delay,locked,level_db,seconds,speech,bad_samples,"
        "skipped,inserted,judged,gain_db,error\n"
    )
    assert [float(row["ndr"]) for row in result.csv()] == [row["ndr"] for row in expected]
    assert json.loads((tmp_path / "rows.json").read_text(encoding="utf-8")) == expected


def test_the_table_gives_means_differences_and_worst_files(folders, tmp_path):
    rows = streamndr.batch(*folders)
    noisy, harsh = (fmean(row["ndr"] for row in part) for part in (rows[:3], rows[3:]))
    means, changes, worst = commands.run("batch", *folders, "--plot", tmp_path / "a.svg").out.split("\n\n")
    assert f"{harsh:.3f}" in means.splitlines()[2]
    assert f"{harsh - noisy:+.3f}" in changes
    assert min(rows[3:], key=lambda row: row["ndr"])["processed"] in worst
    assert "harsh" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_broken_and_unpaired_files_get_rows_and_the_rest_are_scored(folders):
    (folders[1] / "a.wav").write_text("not audio")
    (folders[2] / "b.wav").unlink()
    result = commands.run("batch", *folders, "--format", "csv", "--min", "ndr=1.1")
    assert result.status == 2
    assert [bool(row["error"]) for row in result.csv()] == [True, False, False, False, True, False]
    assert all(bool(row["ndr"]) != bool(row["error"]) for row in result.csv())
    assert "2 of 6 pairs could not be scored" in result.err


def test_each_pair_is_held_to_the_limits(folders):
    assert commands.run("batch", *folders[:2], "--min", "ndr=0.99").status == 0
    result = commands.run("batch", *folders, "--min", "ndr=0.99")
    assert result.status == 1
    assert "3 of 6 pairs broke a limit" in result.err


def test_a_manifests_columns_are_carried_as_text_and_never_clash(folders, tmp_path):
    rows = [{"clean": "clean/a.wav", "processed": "noisy/a.wav", "system": "=cmd()", "snr": -5, "words": "73%"}]
    manifest = corpora.write_table(tmp_path / "m.csv", rows)
    [row] = commands.run("batch", manifest, "-m", "snr", "--k-frames", 48, "--format", "csv").csv()
    assert (row["system"], row["manifest_snr"], row["words"], row["k_frames"]) == ("'=cmd()", "-5", "73%", "48")
    assert 0 < float(row["snr"]) < 1
    assert "one of the inputs" in commands.refusal("batch", manifest, "-o", manifest)
    assert "one of the inputs" in commands.refusal("batch", manifest, "-o", folders[1] / "a.wav")


def test_only_a_run_that_scores_every_pair_replaces_an_earlier_result(folders, tmp_path):
    output = tmp_path / "scores.csv"
    output.write_text("earlier")
    (folders[1] / "stray.wav").touch()
    result = commands.run("batch", *folders, "-o", output)
    assert (result.status, output.read_text(encoding="utf-8")) == (2, "earlier")
    assert result.err.endswith(f"The rows are in {tmp_path / 'scores.partial.csv'}.\n")
    assert len((tmp_path / "scores.partial.csv").read_text(encoding="utf-8").splitlines()) == 8
    (folders[1] / "stray.wav").unlink()
    assert commands.run("batch", *folders, "-o", output).status == 0
    assert len(output.read_text(encoding="utf-8").splitlines()) == 7
    assert not (tmp_path / "scores.partial.csv").exists()


@pytest.mark.posix
def test_a_fifo_in_a_folder_is_an_error_row(folders):
    (folders[1] / "a.wav").unlink()
    os.mkfifo(folders[1] / "a.wav")
    rows = commands.run("batch", *folders[:2], "--format", "json").json()
    assert ["is a pipe" in (row["error"] or "") for row in rows] == [True, False, False]


@pytest.mark.posix
def test_rows_sent_to_standard_output_are_added_to_a_log(folders, tmp_path):
    log = tmp_path / "ci.log"
    log.write_text("earlier\n")
    with log.open("a") as appending:
        commands.start("batch", *folders[:2], "-o", "/dev/stdout", stdout=appending).communicate()
    lines = log.read_text(encoding="utf-8").splitlines()
    assert [line.split(",")[0].split()[0] for line in lines[:7]] == [
        "earlier",
        "system",
        *["noisy"] * 3,
        "system",
        "noisy",
    ]


def test_rows_with_an_accent_are_utf_8_whatever_the_locale_and_read_back(folders, tmp_path):
    accented = folders[1].rename(tmp_path / "d\u00e9bruit\u00e9")
    with (tmp_path / "rows.csv").open("wb") as file:
        legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
        commands.start("batch", folders[0], accented, "--format", "csv", stdout=file, env=legacy).communicate()
    assert streamndr.compare(tmp_path / "rows.csv")[0]["system"] == accented.name


def test_limits_hold_for_each_channel_and_for_the_facts(folders):
    speech = signals.speech(2.0)
    signals.write(folders[0] / "a.wav", np.column_stack([speech, speech]))
    signals.write(folders[1] / "a.wav", np.column_stack([speech, 0 * speech]))
    result = commands.run("batch", *folders[:2], "--min", "ndr=0.4", "--format", "json")
    assert (result.status, result.json()[0]["ndr"]) == (1, pytest.approx(0.5, abs=0.01))
    assert "In channel 2, ndr is 0" in result.err
    signals.write(folders[2] / "b.wav", signals.delayed(signals.speech(2.0, start=2.0), 3200))
    result = commands.run("batch", folders[0], folders[2], "--max", "delay=0.1")
    assert (result.status, "b.wav: delay is 0.2" in result.err) == (1, True)


def test_rows_are_not_written_under_another_formats_name(folders, tmp_path):
    assert ".csv, .json or .jsonl" in commands.refusal("batch", *folders, "-o", tmp_path / "scores.xlsx")


@pytest.mark.posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_keeps_its_rows_and_the_earlier_result(folders, tmp_path, name):
    stop = getattr(signal, name)
    (tmp_path / "scores.csv").write_text("earlier")
    process = commands.start(
        "batch", endless_manifest(folders), "--format", "csv", "-o", tmp_path / "scores.csv", start_new_session=True
    )
    for _ in range(3):
        process.stdout.readline()
    # A terminal sends Ctrl-C to the workers too.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    _, err = process.communicate(timeout=60)  # A worker that lived on would hold the pipes open.
    with (tmp_path / "scores.partial.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert 2 <= len(rows) < 20_000
    assert all(row["ndr"] and row["error"] == "" for row in rows)
    assert (tmp_path / "scores.csv").read_text(encoding="utf-8") == "earlier"
    if stop != signal.SIGKILL:
        assert process.returncode == 130
        assert err.splitlines()[-1].endswith("scores.partial.csv.")
        assert "Traceback" not in err


@pytest.mark.skipif(sys.platform != "linux", reason="workers are processes on Linux only")
def test_a_killed_worker_ends_the_run_with_one_line(folders):
    process = commands.start("batch", endless_manifest(folders), "--format", "csv")
    process.stdout.readline()
    workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text(encoding="utf-8").split()
    os.kill(int(workers[0]), signal.SIGKILL)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 2
    assert err.splitlines()[-1].startswith("streamndr: A worker was killed")
    assert "Traceback" not in err


def test_a_failed_write_names_the_file_and_keeps_the_earlier_result(folders, tmp_path):
    resource = pytest.importorskip("resource")
    streamndr.batch(*folders)  # The kernel is then cached, so the limit meets only the rows.
    (tmp_path / "scores.csv").write_text("earlier")
    process = commands.start(
        "batch",
        *folders,
        "-o",
        tmp_path / "scores.csv",
        python_options=["-B"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert process.communicate()[1].endswith("scores.partial.csv: File too large.\n")
    assert (process.returncode, (tmp_path / "scores.csv").read_text(encoding="utf-8")) == (2, "earlier")


def test_wrong_sources_are_named(folders):
    clean, noisy, _ = folders
    assert "processed folders after it" in commands.refusal("batch", clean)
    assert "no folder" in commands.refusal("batch", clean, noisy / "missing")
    assert "streamndr score" in commands.refusal("batch", clean / "a.wav", noisy / "a.wav")
    assert "twice" in commands.refusal("batch", clean, noisy, noisy)
