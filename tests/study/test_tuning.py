import shlex
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

import streamndr
from tests import commands, corpora, enhancers, processes, signals

HALVED = "tests.enhancers:scaled(gain=0.5)"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return corpora.write_folders(tmp_path_factory.mktemp("tuning"))


def python(code, *words):
    """A command that is the same on every system."""
    return " ".join(f'"{word}"' for word in (sys.executable, "-S", "-c", code, "{in}", "{out}", *words))


COPY = python("import shutil, sys; shutil.copy(*sys.argv[1:3])")


def test_every_combination_is_run_and_the_untreated_mixture_comes_first(root, tmp_path):
    noise = signals.write(tmp_path / "hiss.wav", signals.noise(100_000), 44_100)
    result = commands.run(
        *("batch", root / "clean", "--enhancer", HALVED, "--enhancer", "tests.enhancers:chatty", "--noise", noise),
        *("--noise", "pink", "--snr", "-5,10", "--format", "json", "--plot", tmp_path / "a.svg"),
    )
    rows = result.json()
    assert result.status == 0
    assert [(row["system"], row["noise"], row["snr_db"]) for row in rows[::3]] == [
        (system, noise, snr_db)
        for system in ("untreated", HALVED, "tests.enhancers:chatty")
        for noise in ("hiss.wav", "pink")
        for snr_db in (-5, 10)
    ]
    for untreated, halved in zip(rows[:12], rows[12:24], strict=True):
        assert halved["noise_db"] == pytest.approx(untreated["noise_db"] - 6.02, abs=0.05)
    assert rows[0]["noise_db"] - rows[3]["noise_db"] == pytest.approx(15, abs=1.5)
    assert "Noise removed" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    options = {"noise": [noise, "pink"], "snr_db": [-5, 10], "measures": "ndr,c_short,lost,noise_db"}
    assert streamndr.batch(root / "clean", enhancer=HALVED, **options) == rows[:24]


def test_an_enhancer_hears_what_it_hears_in_a_rig(root):
    heard = {"batch": [], "watch": []}
    how = {"noise": "white", "snr_db": 3, "rate": 8000, "block_size": 100}
    speech = root / "clean" / "b.wav"
    streamndr.batch(speech, enhancer=lambda block: heard["batch"].append(block) or block, **how)
    list(streamndr.watch(speech, enhancer=lambda block: heard["watch"].append(block) or block, **how))
    assert np.array(heard["batch"]) == pytest.approx(np.array(heard["watch"]), abs=1e-6)


def test_turning_everything_down_is_a_loss_and_no_volume_setting(root):
    _, row = streamndr.batch(root / "clean" / "a.wav", enhancer="tests.enhancers:scaled(0.1)", noise="none")
    assert row["gain_db"] == 0
    assert row["ndr"] < 0.4


def test_each_file_gets_a_new_instance_and_a_function_one_file_at_a_time(root):
    rows = streamndr.batch(root / "clean", enhancer="tests.enhancers:Muting(2.5)", noise="none")
    assert [row["ndr"] for row in rows] == pytest.approx([1] * 6)
    callers = []

    def stateful(block):
        callers.append(id(block.base))
        time.sleep(0.0002)
        return block

    streamndr.batch(root / "clean", enhancer=stateful, block_size=1600)
    assert all(len(set(callers[start : start + 20])) == 1 for start in (0, 20, 40))


def test_files_that_are_mixed_already_go_through_as_they_are(root):
    rows = streamndr.batch(root / "clean", root / "noisy", enhancer=enhancers.unchanged)
    expected = [row["c_short"] for row in streamndr.batch(root / "clean", root / "noisy")]
    assert [row["c_short"] for row in rows] == pytest.approx(expected * 2)
    assert [row["system"] for row in rows[::3]] == ["untreated", "unchanged"]


def test_without_clean_speech_the_noisy_input_is_the_reference(root):
    result = commands.run("batch", root / "noisy", root / "harsh", "--reference", "noisy", "--format", "json")
    assert result.json() == streamndr.batch(root / "noisy", root / "harsh", reference="noisy")
    assert all(0 < row["ndr_estimate"] < 1 for row in result.json())
    recorded = streamndr.batch(root / "noisy", enhancer=HALVED, reference="noisy")
    assert {row["noise"] for row in recorded} == {"none"}
    for rows in (recorded, streamndr.batch(root / "clean", enhancer=HALVED, reference="noisy", snr_db=0)):
        assert [row["level_db"] for row in rows] == pytest.approx([0] * 3 + [-6.02] * 3, abs=0.01)


def test_a_command_is_scored_and_never_meets_a_shell(root):
    untreated, copied = streamndr.batch(root / "clean" / "a.wav", command=COPY)
    assert copied["c_short"] == pytest.approx(untreated["c_short"], abs=1e-3)
    seen = streamndr.batch(
        root / "clean" / "a.wav", command=python("import sys; sys.exit(sys.argv[3])", "$HOME %OS% *")
    )
    assert seen[1]["error"] == "The command ended with status 1. It said: $HOME %OS% *"


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ({"command": python("pass")}, "wrote nothing to {out}"),
        ({"command": python("import sys; print(1, file=open(sys.argv[2], 'w'))")}, "cannot be read as audio"),
        ({"command": python("import time; time.sleep(60)"), "timeout": 0.3}, "took over 0.3 s"),
        ({"enhancer": enhancers.broken}, "RuntimeError: no weights were loaded"),
        ({"enhancer": enhancers.wordy}, "must hold floats"),
        ({"enhancer": lambda block: block * np.nan}, "NaN"),
    ],
)
def test_a_system_that_fails_gets_an_error_row(root, system, message):
    untreated, failed = streamndr.batch(root / "clean" / "a.wav", **system)
    assert untreated["error"] is None
    assert failed["ndr"] is None
    assert message in failed["error"]


def test_a_commands_output_may_have_another_rate(root, tmp_path):
    soundfile.write(tmp_path / "out.flac", signals.speech(2.0, 8000), 8000)
    command = python("import shutil, sys; shutil.copy(sys.argv[3], sys.argv[2])", tmp_path / "out.flac")
    assert streamndr.batch(root / "clean" / "a.wav", command=command)[1]["c_short"] > 0.95


def has_ended(pid):
    status = Path(f"/proc/{pid}/stat")
    return not status.exists() or status.read_text(encoding="utf-8").split()[2] == "Z"


def assert_ends(pid):
    deadline = time.monotonic() + 10
    while not has_ended(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert has_ended(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stop", ["timeout", "SIGINT"])
def test_nothing_that_a_command_started_outlives_it(root, tmp_path, stop):
    note = tmp_path / "note"
    command = shlex.join(
        ["/bin/sh", "-c", f"/bin/sleep 60 & echo $! $0 > {note}.new; /bin/mv {note}.new {note}; wait", "{in}", "{out}"]
    )
    if stop == "timeout":
        streamndr.batch(root / "clean" / "a.wav", command=command, timeout=1)
    else:
        process = commands.start("batch", root / "clean" / "a.wav", "--command", command)
        while not note.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    pid, scratch = note.read_text(encoding="utf-8").split()
    assert_ends(pid)
    assert not Path(scratch).parent.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_worker_that_is_stopped_while_it_starts_a_command_ends_it():
    script = """
import os, signal, subprocess, time, numpy
from streamndr.audio.command import run_command
from streamndr.study.executors import _follow_parent

class Interrupted(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        print(self.pid, flush=True)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.2)

subprocess.Popen = Interrupted
_follow_parent()
try:
    run_command("/bin/sh -c '/bin/sleep 20' {in} {out}", numpy.zeros(9), 8000, 60)
finally:
    time.sleep(20)
"""
    assert_ends(int(processes.python("-c", script, status=1)[1]))


def test_an_enhancer_that_crashes_ends_the_run_with_the_rows_so_far(root, tmp_path):
    words = ("--enhancer", "tests.enhancers:crashing", "-j", 1, "-o", tmp_path / "rows.csv")
    assert "Stopped after 3 of 6 pairs. Their rows are in" in commands.refusal("batch", root / "clean", *words)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"enhancer": "tests.enhancers:scaled(gian=1)"}, "gian"),
        ({"enhancer": [HALVED, HALVED]}, "named 2 times"),
        ({"snr_db": [0, 0.0]}, "named 2 times"),
        ({"snr_db": 500}, "from -100 to 100"),
        ({"noise": "brown"}, "not pink, white, none or a file"),
        ({"command": "sox {in} out.wav"}, "must name its input"),
        ({"command": "sox {in} -t wav - > {out}"}, "without a shell"),
        ({"command": "sox '{in} {out}"}, "no closing quotation"),
        ({"command": "no-such-program {in} {out}"}, "no program no-such-program"),
        ({"enhancer": HALVED, "timeout": 5}, "applies only with --command"),
    ],
)
def test_what_no_file_could_pass_is_refused_once(root, options, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        streamndr.batch(root / "clean", **options)


def test_options_that_contradict_the_files_are_refused(root):
    clean, noisy, harsh = root / "clean", root / "noisy", root / "harsh"
    assert "mixed already" in commands.refusal("batch", clean, noisy, "--snr", 0)
    assert "one system's files" in commands.refusal("batch", clean, noisy, harsh, "--enhancer", HALVED)
    assert "one of the inputs" in commands.refusal("batch", clean, "--noise", noisy / "a.wav", "-o", noisy / "a.wav")
