"""Sound devices, through real PortAudio and a private PulseAudio server."""

import re
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

import streamndr
from tests import loopback, signals
from tests.launching import MAIN, PATIENCE, ending, launched, parsed, wait_for_log

pytestmark = pytest.mark.skipif(not loopback.is_available(), reason="PulseAudio or PortAudio is not installed")

CAPTURE = ("watch", "--device", "one", "--rate", loopback.RATE)
PLAYED = np.column_stack(signals.pair(12, loopback.RATE)).astype(np.float32)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with loopback.running() as server:
        yield server


@contextmanager
def helper(server, script, *arguments):
    with launched(*arguments, script=script, variables=server.variables) as process:
        assert process.stdout.readline(), process.stderr.read().decode()
        yield


@pytest.fixture
def playing(server):
    with helper(server, loopback.PLAYER, signals.write("played.wav", PLAYED, loopback.RATE)):
        yield server


def run(server, *words):
    with launched(*words, variables=server.variables) as process:
        return ending(process)


def assert_replays_alike(rows, recording, **options):
    replayed = np.array(list(streamndr.watch(recording, **options)))
    assert len(replayed) >= len(rows) > 250
    for field in replayed.dtype.names:
        np.testing.assert_array_equal(np.array([row[field] for row in rows], float), replayed[field][: len(rows)])


def test_devices_are_listed_and_wrong_choices_get_a_plain_message(server):
    status, [devices], _ = run(server, "devices", "--format", "json")
    assert (status, [device["name"] for device in devices]) == (0, [*loopback.CABLES, "default"])
    for words, message in [
        (["--device", "usb"], "No input device matches 'usb'. `streamndr devices` lists them."),
        (["--device", "CABLE"], "Give the number of one: 0 (cable_one), 1 (cable_two)."),
        (["--device", "one", "--device", "0"], "Both devices are cable_one."),
        (["--device", "1", "--channels", "1,200"], "cable_two has too few input channels"),
    ]:
        status, _, messages = run(server, "watch", *words)
        assert status == 2
        assert message in messages


def test_no_audio_is_lost_to_a_held_gil_and_a_blocked_output(playing, tmp_path):
    script = f"from tests.enhancers import hog_the_gil; hog_the_gil(); {MAIN}"
    words = (*CAPTURE, "-m", "all", "--channels", "2,1", "--duration", 7.5, "--record", "run.wav", "--log", "log")
    with launched(*words, script=script, variables=playing.variables) as process:
        # Nothing reads standard output until now, and its pipe filled within 2 s.
        wait_for_log(process, tmp_path / "log", 7)
        status, rows, messages = ending(process)
    assert status == 0
    assert "audio lost" not in messages
    assert rows == parsed((tmp_path / "log").read_text())
    assert_replays_alike(rows, "run.wav", measures="all")
    recorded = soundfile.read("run.wav", dtype="float32")[0][:, ::-1]
    [start] = np.flatnonzero((recorded[0] == PLAYED).all(axis=1))
    np.testing.assert_array_equal(recorded, PLAYED.take(start + np.arange(360_000), axis=0, mode="wrap"))


def test_an_overrun_is_counted_keeps_time_and_is_not_ready_for_a_window(playing):
    # A ring of 2 s, one of them spare, and an enhancer that stops for 2 s.
    script = f"from streamndr.audio.devices import ring; ring.RING_SECONDS = 2; {MAIN}"
    words = (*CAPTURE, "--enhancer", "tests.enhancers:Stalling", "--delay", 0, "--duration", 6, "--record", "run.wav")
    with launched(*words, script=script, variables=playing.variables) as process:
        status, rows, messages = ending(process)
    assert status == 0
    assert "Audio was lost at 0:0" in messages
    recorded = soundfile.read("run.wav", dtype="float32")[0][:, 0]
    lost = np.flatnonzero(recorded == 0) / loopback.RATE
    assert float(re.search(r"(\S+) s of audio lost in 1 gap", messages)[1]) == pytest.approx(
        len(lost) / loopback.RATE, abs=0.01
    )
    assert not any(row["ready"] for row in rows if lost[0] < row["time"] < lost[-1] + 1.5)
    assert any(row["ready"] for row in rows if row["time"] < lost[0])
    assert rows[-1]["ready"]
    [start] = np.flatnonzero((PLAYED[:-1, 0] == recorded[0]) & (PLAYED[1:, 0] == recorded[1]))
    np.testing.assert_array_equal(recorded[-100:], PLAYED[:, 0].take(start + np.arange(287_900, 288_000), mode="wrap"))


def test_a_suspended_black_box_run_reports_the_time_that_it_did_not_play(server, tmp_path):
    words = (*CAPTURE, signals.SPEECH_FILE, "--play", "one", "--gain-db", 0, "--duration", 4, "--log", "log")
    with launched(*words, variables=server.variables) as process:
        wait_for_log(process, tmp_path / "log", 1.5)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        status, _, messages = ending(process)
    assert status == 0
    assert 0.6 < float(re.search(r"(\S+) s of audio lost", messages)[1]) < 2


@pytest.mark.parametrize(
    ("name", "rig"),
    [
        pytest.param("SIGKILL", (), id="unplugged"),
        pytest.param("SIGSTOP", (), id="frozen"),
        pytest.param("SIGSTOP", (signals.SPEECH_FILE, "--play", "one", "--gain-db", 0), id="frozen box"),
    ],
)
def test_a_device_that_stops_ends_the_run_within_five_seconds(server, tmp_path, name, rig):
    with launched(*CAPTURE, *rig, "--log", "log", variables=server.variables) as process:
        wait_for_log(process, tmp_path / "log", 0.3)
        server.process.send_signal(getattr(signal, name))
        stopped = time.monotonic()
        process.wait(PATIENCE)
        assert time.monotonic() - stopped < 5  # Although nothing reads its standard output.
        messages = process.stderr.read().decode()
    assert process.returncode == 2
    assert messages.splitlines()[-1].startswith("streamndr: The device cable_one has stopped.")
    logged = parsed((tmp_path / "log").read_text())
    assert logged[-1]["time"] == pytest.approx(float(re.search(r"speech in 0:(\S+):", messages)[1]), abs=0.3)


def test_webrtc_is_monitored_on_a_microphone(playing):
    pytest.importorskip("webrtc_noise_gain")
    words = ("--rate", 16_000, "--enhancer", "tests.enhancers:WebRtc", "--duration", 5, "--record", "run.wav")
    status, rows, _ = run(playing, "watch", "--device", "one", *words)
    assert status == 0
    assert rows[-1]["delay"] == pytest.approx(0.006, abs=0.001)
    assert rows[-1]["ndr"] < 0.99 < rows[-1]["untreated_ndr"]
    assert_replays_alike(rows, "run.wav")


def test_a_black_box_has_its_gain_measured_and_its_delay_found(server):
    speech = signals.write("speech.wav", signals.speech(5))
    words = ("--play", "one", "--device", "two", "--rate", loopback.RATE, "--snr", 20, "--max-delay", 3)
    with helper(server, loopback.ATTENUATOR):
        status, rows, messages = run(server, "watch", speech, *words, "--record", "run.wav")
    assert status == 0
    gain_db = float(re.search(r"Using --gain-db (\S+)\.", messages)[1])
    assert gain_db == pytest.approx(18.06, abs=0.3)
    assert rows[-1]["time"] == pytest.approx(5, abs=0.2)
    assert rows[-1]["locked"]
    assert rows[-1]["ndr"] > 0.99
    assert 0.8 < rows[-1]["c_short"] < 0.999
    assert_replays_alike(rows[:-10], "run.wav", gain_db=gain_db, max_delay=3)


def test_two_devices_hold_a_stream_each(playing):
    script = (
        "import streamndr, json; session = streamndr.watch(device=('one', 'two'), duration=5, min={'c_short': 0.9});"
        "last = list(session)[-1]; print(json.dumps([session.passed, last['c_short'], last['delay']]))"
    )
    words = ("watch", "--device", "one", "--device", "two", "--rate", loopback.RATE, "--duration", 5)
    with helper(playing, loopback.ATTENUATOR), launched(script=script, variables=playing.variables) as python:
        # The damaged speech reads from 0.80 to 0.94, depending on where the loop has got to.
        status, rows, _ = run(playing, *words, "--channels", "2,1", "--min", "c_short=0.97")
        _, [[passed, c_short, delay]], _ = ending(python)
    assert (passed, c_short) == (True, pytest.approx(1, abs=0.005))
    assert rows[-1]["locked"]
    assert rows[-1]["delay"] == pytest.approx(delay, abs=0.3)
    assert status == 1, "the second channel is the damaged speech, and no reference for the first"


def test_the_snr_of_a_black_box_changes_at_once(server):
    script = f"""
import numpy as np, streamndr
speech = {str(signals.SPEECH_FILE)!r}
with streamndr.watch(speech, play="one", device="one", snr_db=60, gain_db=0, duration=2) as session:
    updates = session.updates()
    next(updates), session.change_snr(-80)
    blocks = [update.block for update in updates if update.seconds > 1.5]
print(np.concatenate([block.processed for block in blocks]).std() / np.concatenate([b.clean for b in blocks]).std())
"""
    with launched(script=script, variables=server.variables) as process:
        assert ending(process)[1][0] > 3


def test_a_black_box_that_returns_nothing_is_refused(server):
    status, _, messages = run(
        server, "watch", signals.SPEECH_FILE, "--play", "one", "--device", "two", "--max-delay", 1
    )
    assert status == 2
    assert "did not come back on channel 1 of cable_two" in messages
