import csv
import json
import os
import signal
import sys
from pathlib import Path
from statistics import fmean

import pytest

import streamndr
from tests import commands, corpora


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
    assert json.loads((tmp_path / "rows.json").read_text()) == expected


def test_the_table_gives_means_differences_and_worst_files(folders, tmp_path):
    rows = streamndr.batch(*folders)
    noisy, harsh = (fmean(row["ndr"] for row in part) for part in (rows[:3], rows[3:]))
    means, changes, worst = commands.run("batch", *folders, "--plot", tmp_path / "a.svg").out.split("\n\n")
    assert f"{harsh:.3f}" in means.splitlines()[2]
    assert f"{harsh - noisy:+.3f}" in changes
    assert min(rows[3:], key=lambda row: row["ndr"])["processed"] in worst
    assert "harsh" in (tmp_path / "a.svg").read_text()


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


def test_only_a_run_that_scores_replaces_an_earlier_result(folders, tmp_path):
    output = tmp_path / "scores.csv"
    output.write_text("earlier")
    (tmp_path / "empty").mkdir()
    assert commands.run("batch", folders[0], tmp_path / "empty", "-o", output).status == 2
    assert output.read_text() == "earlier"
    assert commands.run("batch", *folders, "-o", output).status == 0
    assert len(output.read_text().splitlines()) == 7
    assert not (tmp_path / "scores.partial.csv").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_rows_and_the_earlier_result(folders, tmp_path, stop):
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
    assert (tmp_path / "scores.csv").read_text() == "earlier"
    if stop != signal.SIGKILL:
        assert process.returncode == 130
        assert err.splitlines()[-1].endswith("scores.partial.csv.")
        assert "Traceback" not in err


@pytest.mark.skipif(sys.platform != "linux", reason="workers are processes on Linux only")
def test_a_killed_worker_ends_the_run_with_one_line(folders):
    process = commands.start("batch", endless_manifest(folders), "--format", "csv")
    process.stdout.readline()
    workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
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
    assert (process.returncode, (tmp_path / "scores.csv").read_text()) == (2, "earlier")


def test_wrong_sources_are_named(folders):
    clean, noisy, _ = folders
    assert "processed folders after it" in commands.refusal("batch", clean)
    assert "no folder" in commands.refusal("batch", clean, noisy / "missing")
    assert "streamndr score" in commands.refusal("batch", clean / "a.wav", noisy / "a.wav")
    assert "twice" in commands.refusal("batch", clean, noisy, noisy)
