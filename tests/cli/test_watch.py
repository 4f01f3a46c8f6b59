"""`streamndr watch` and `streamndr demo`, without sound devices."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from streamndr import catalogue
from streamndr.cli import main
from tests import signals
from tests.launching import MAIN, PATIENCE, ending, launched, parsed, wait_for_log

SPEECH = signals.SPEECH_FILE
CLEAN = signals.speech(14)
BOTH = np.column_stack([CLEAN, signals.mute(signals.mix(CLEAN, 10), 16_000, 4, 8)]).astype(np.float32)
RAW = ("-", "--raw", "f32le", "--rate", 16_000)
NO_PORTAUDIO = f"import ctypes.util; ctypes.util.find_library = lambda name: None; {MAIN}"


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    signals.write("both.wav", BOTH)

    def run(*words):
        status = main(list(map(str, words)))
        return status, *capfd.readouterr()

    return run


def test_piped_output_is_a_json_line_per_hop_and_the_summary_is_apart(run):
    status, output, messages = run("watch", "both.wav")
    rows = parsed(output)
    assert status == 0
    reading = ["time", *catalogue.COMMAND_MEASURES["clean"], "delay", "locked", "ready", "active"]
    assert list(rows[0]) == [*reading, "level_db", "gain_db", "events", "run"]
    assert len(rows) == (14 * 8000 - 256) // 64 + 1
    mean = np.mean([row["ndr"] for row in rows if row["ready"] and row["active"]])
    assert re.search(rf"Summary over the speech in 0:14.0:\n  ndr +{mean:.3f}", messages)


def test_logs_hold_what_was_printed_for_every_measure(run, tmp_path):
    options = ("watch", "both.wav", "-m", "all", "--model", "stoi-ieee", "--every", 1)
    output = run(*options, "--log", "run.jsonl")[1]
    assert (tmp_path / "run.jsonl").read_text() == output
    assert run(*options, "--log", "run.CSV", "--format", "csv")[1] == (tmp_path / "run.CSV").read_text()
    table, rows = list(csv.DictReader((tmp_path / "run.CSV").read_text().splitlines())), parsed(output)
    assert [int(row["time"]) for row in rows] == list(range(15))
    assert [float(row["predicted"]) if row["predicted"] else None for row in table] == [r["predicted"] for r in rows]
    assert rows[0].keys() == table[0].keys() >= set(catalogue.select("all", streaming=True))


def test_every_streaming_measure_can_raise_an_alarm(run):
    windowed = "ndr c_short c_short_lp esc ncm msc csii_live stoi_live estoi_live predicted"
    limits = {**dict.fromkeys(windowed.split(), 0.1), "c_time": 0.6, "c_time_lp": 0.6, "snr": 0.51}
    words = [word for name, bound in limits.items() for word in ("--min", f"{name}={bound}")]
    status, _, messages = run("watch", "both.wav", "--model", "stoi-ieee", "--every", 99, *words)
    assert status == 1
    assert set(re.findall(r"Alarm began at \S+ (\w+) under", messages)) == set(limits)


def test_an_alarm_is_reported_twice_and_sets_the_status(run):
    status, _, messages = run("watch", "both.wav", "--min", "ndr=0.7")
    assert status == 1
    assert re.search(r"began at 0:0[45]\.\d.*\n.*ended at 0:08\.\d.*worst 0\.000, in the bands at", messages)
    assert run("watch", "both.wav", "--min", "ndr=0.7", "--hold", 6)[0] == 0


def test_a_recording_replays_to_the_same_readings(run):
    output = run("watch", SPEECH, "--enhancer", "tests.enhancers:chatty", "--duration", 4, "--record", "run.wav")[1]
    replayed = parsed(run("watch", "run.wav")[1])
    assert [{name: row[name] for name in replayed[0]} for row in parsed(output)] == replayed


def test_two_rates_are_recorded_at_the_higher(run):
    run("watch", SPEECH, signals.write("fast.wav", signals.speech(3, 48_000), 48_000), "--trim", "--record", "run.wav")
    recorded, rate = soundfile.read("run.wav")
    assert rate == 48_000
    np.testing.assert_allclose(recorded[:140_000, 0], recorded[:140_000, 1], atol=1e-5)


@pytest.mark.parametrize("option", ["--log", "--record"])
def test_an_existing_file_is_replaced_only_when_asked_and_by_a_run_that_starts(run, tmp_path, option):
    old = tmp_path / "old.wav"
    old.write_text("precious")
    status, _, messages = run("watch", "both.wav", option, old)
    assert (status, "--overwrite" in messages) == (2, True)
    assert run("watch", "absent.wav", option, old, "--overwrite")[0] == 2
    assert run("watch", SPEECH, "--enhancer", "tests.enhancers:broken", option, old, "--overwrite")[0] == 2
    assert old.read_text() == "precious"
    assert run("watch", "both.wav", option, old, "--overwrite")[0] == 0
    assert old.stat().st_size > 1000
    assert "one of the inputs" in run("watch", "both.wav", option, "./both.wav", "--overwrite")[2]


def test_an_enhancer_that_raises_ends_the_run_with_its_log_a_summary_and_one_line(run, tmp_path):
    status, output, messages = run("watch", SPEECH, "--enhancer", "tests.enhancers:BreaksLater", "--log", "log")
    assert status == 2
    assert "Summary over the speech" in messages
    assert re.search(r"\nstreamndr: The enhancer \S+ raised IndexError: .* \(enhancers.py, line \d+\)\n$", messages)
    assert parsed(output)[-1]["time"] > 2.7
    assert (tmp_path / "log").read_text() == output


@pytest.mark.parametrize(
    ("samples", "status", "remark"),
    [
        (BOTH[:0], 2, "before the first reading"),
        (BOTH[:100], 2, "before the first reading"),
        (0 * BOTH, 0, "No speech"),
        (BOTH * [1, 0], 0, "output muted"),
        (np.column_stack([CLEAN, CLEAN / 8]), 0, "a gain of +18.1 dB"),
        (np.column_stack([CLEAN, signals.noise(len(CLEAN))]), 0, "No alignment was found"),
    ],
    ids=["empty", "short", "silent", "muted", "quiet", "unrelated"],
)
def test_odd_input_gets_a_remark(run, samples, status, remark):
    result = run("watch", signals.write("odd.wav", samples))
    assert result[0] == status
    assert remark in result[2]


@pytest.mark.parametrize(
    "command", ["ffmpeg -v error -i both.wav -c:a pcm_f32le -f wav -", "sox -V1 both.wav -t wav -"]
)
def test_standard_input_takes_wav_from_other_programs(run, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    piped = subprocess.run(command.split(), capture_output=True, check=True).stdout
    with launched("watch", "-", "--delay", 0) as process:
        status, rows, _ = ending(process, piped)
    expected = parsed(run("watch", "both.wav", "--delay", 0)[1])
    assert status == 0
    np.testing.assert_allclose([row["ndr"] for row in rows], [row["ndr"] for row in expected], atol=1e-4)


@pytest.mark.parametrize(("number", "limit", "status"), [(signal.SIGINT, 0, 0), (signal.SIGTERM, 0.7, 1)])
@pytest.mark.posix
def test_a_signal_ends_a_run_whose_input_and_output_are_both_stuck(tmp_path, number, limit, status):
    with launched("watch", *RAW, "--log", tmp_path / "log", "--min", f"ndr={limit}") as process:
        process.stdin.write(BOTH.tobytes())
        process.stdin.flush()
        wait_for_log(process, tmp_path / "log", 13.5)
        process.send_signal(number)
        assert process.wait(PATIENCE) == status
        assert b"Summary over the speech" in process.stderr.read()


@pytest.mark.posix
def test_a_second_signal_gets_out_of_an_enhancer_that_hangs():
    with launched("watch", SPEECH, "--enhancer", "tests.enhancers:Hanging", "--every", 1) as process:
        assert b"hanging\n" in iter(process.stderr.readline, b"")
        # A signal within a second of the first counts as the same one, and one too many would hit Python as it exits.
        for seconds in 1.5, 20, 20:
            process.send_signal(signal.SIGINT)  # It does nothing once the process has ended.
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
        status, _, messages = ending(process)
    assert (status, "Summary over the speech" in messages) == (130, True)


def test_a_killed_run_leaves_files_that_open_and_lack_under_a_second(tmp_path):
    with launched("watch", *RAW, "--log", tmp_path / "log", "--record", tmp_path / "run.wav") as process:
        process.stdin.write(BOTH.tobytes())
        process.stdin.flush()
        wait_for_log(process, tmp_path / "log", 13.5)
    recorded = soundfile.read(tmp_path / "run.wav", dtype="float32")[0]
    assert min(len(recorded) / 16_000, parsed((tmp_path / "log").read_text())[-1]["time"]) > 13
    np.testing.assert_array_equal(recorded, BOTH[: len(recorded)])


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("length", [("--duration", 0.25), ("--loop",)])
def test_a_closed_pipe_ends_a_run_with_a_plain_message(length, unbuffered):
    words = ("watch", SPEECH, "--enhancer", "tests.enhancers:unchanged", "-m", "all", *length)
    with launched(*words, variables={"PYTHONUNBUFFERED": unbuffered}) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE) == 2
        assert process.stderr.read().rstrip().endswith(b"closed the pipe.")


@pytest.mark.parametrize(("option", "name"), [("--log", "log"), ("--record", "run.wav")])
@pytest.mark.posix
def test_a_full_disk_is_named_and_leaves_a_file_that_opens(run, tmp_path, option, name):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    words = ("watch", SPEECH, "--enhancer", "tests.enhancers:unchanged", "-m", "ndr", option, name)
    script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_001, {limits[1]})); {MAIN}"
    run("watch", "both.wav", "--duration", 1)  # The kernel is cached before the limit applies.
    with launched(*words, script=script) as process:
        status, _, messages = ending(process)
    assert (status, messages.splitlines()[-1]) == (2, f"streamndr: {name}: File too large.")
    assert len(parsed((tmp_path / name).read_text()) if option == "--log" else soundfile.read(name)[0]) > 100


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere sounddevice brings its own PortAudio")
def test_without_portaudio_the_demo_runs_and_devices_say_what_to_install():
    with launched("demo", script=NO_PORTAUDIO) as demo, launched("devices", script=NO_PORTAUDIO) as devices:
        status, rows, messages = ending(demo)
        assert (status, len(rows)) == (0, 50)
        assert "Too aggressive" in messages
        status, _, messages = ending(devices)
        assert (status, "libportaudio2" in messages) == (2, True)


def test_the_demo_shows_ndr_falling_while_the_untreated_mixture_keeps_its_own(run):
    rows = [row for row in parsed(run("demo", "--every", 0)[1]) if row["ready"] and row["active"]]
    gentle, aggressive = ([row["ndr"] for row in rows if start < row["time"] < start + 6] for start in (2, 18))
    assert np.mean(gentle) > 0.9
    assert np.mean(aggressive) < 0.6
    assert min(row["untreated_ndr"] for row in rows) > 0.99


def test_the_demo_shows_the_estimate_beside_the_truth(run):
    table = run("demo", "--reference", "noisy")[2].split("strength:")[1]
    assert table.split()[:2] == ["ndr_estimate", "true_ndr"]
    estimates, truths = np.array(re.findall(r"(\d\.\d+) +(\d\.\d+)\n", table), float).T
    assert truths[0] > 0.95 > 0.5 > truths[2]
    np.testing.assert_allclose(estimates, truths, atol=0.1)


def test_limits_that_judged_no_speech_fail_the_run_and_the_log_says_so(run):
    status, output, messages = run("watch", signals.write("silent.wav", 0 * BOTH), "--min", "ndr=0.7", "--every", 5)
    verdict = parsed(output)[-1]["run"]
    assert (status, verdict["status"], verdict["ended"]) == (1, 1, 14)
    assert "No speech was judged" in verdict["reasons"][0] in messages


def test_the_demo_shows_noise_falling_and_then_speech_going(run):
    table = run("demo")[2].split("strength:")[1]
    lost, noise_db = np.array(re.findall(r"(\S+) +(-\d+\.\d+)\n", table), float).T
    assert len(lost) == 4
    assert np.all(np.diff(noise_db) < -5)
    assert lost[1] < 0.02 < 0.2 < lost[2] < 0.6 < lost[3]


@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1", "PYTHONIOENCODING": "ascii"}])
@pytest.mark.posix
def test_a_terminal_gets_the_meter_through_a_resize_and_is_left_as_it_was(variables):
    import pty
    import termios

    terminal, inside = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    settings = {"TERM": "xterm-256color", "NO_COLOR": "", "COLUMNS": "", "LINES": ""} | variables
    shown = b""
    with launched("demo", stdout=inside, variables=settings) as process:
        while b"speech  " not in shown:
            shown += os.read(terminal, 1 << 16)
        termios.tcsetwinsize(terminal, (40, 120))
        while b"\x1b[40;1H" not in shown:
            shown += os.read(terminal, 1 << 16)
        process.send_signal(signal.SIGINT)
        while b"\x1b[?1049l\x1b[?25h" not in shown:
            shown += os.read(terminal, 1 << 16)
        status, _, messages = ending(process)
    os.close(terminal)
    os.close(inside)
    assert status == 0
    assert re.search(r"Summary over the speech in 0:[01]", messages), "a file plays at its real speed"
    assert b"per band" in shown
    assert shown.isascii() == bool(variables)
    assert bool(re.search(rb"\x1b\[[\d;]*3\dm", shown)) != bool(variables)
