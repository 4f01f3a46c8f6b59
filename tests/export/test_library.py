"""The exported library reads what a Monitor reads, and keeps the promises of its header."""

import ctypes
import os
import platform
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from ctypes import c_int64, c_void_p

import numpy as np
import pytest

import streamndr
from streamndr.export.sources import CODES
from streamndr.native.memory import aligned_zeros
from tests import processes, signals
from tests.export.building import HERE, assert_same, export, hosted, monitored, need, output, program, stereo

pytestmark = [pytest.mark.posix, pytest.mark.skipif(sys.platform != "linux", reason="uses the tools of Linux")]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
PORTABLE = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""} if platform.machine() == "x86_64" else {}
FUNCTIONS = {f"streamndr_{name}" for name in ("size", "init", "push", "mark_gap", "finish", "latest", "summary")}


@pytest.fixture(scope="module")
def host(library):
    return program(HERE / "host.c", library, "-std=c99")


def test_c_reads_the_bits_of_a_monitor_on_the_same_processor_with_every_measure(host):
    script = (
        "from tests.export.building import *\nfor rate in 16000, 48000: print(monitored(rate, measures='all').hex())"
    )
    for rate, expected in zip((16_000, 48_000), processes.python("-c", script, **PORTABLE)[0].split(), strict=True):
        assert_same(hosted(host, rate=rate), bytes.fromhex(expected))


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--model stoi-ieee --delay 0.02 --gain-db 3", {"model": "stoi-ieee", "delay": 0.02, "gain_db": 3}),
        ("--reference noisy --k-frames 99 --delay 0", {"reference": "noisy", "k_frames": 99, "delay": 0}),
    ],
)
def test_cpp_reads_the_bits_of_this_machines_monitor_with_options(tmp_path, words, options):
    library = export(tmp_path, "--rate", "8000,16000,44100,48000", "--cpu", "native", *words.split())
    host = program(HERE / "host.c", library, "-x", "c++", compiler="c++")
    assert_same(hosted(host, rate=44_100), monitored(44_100, **options))
    assert (library / "libstreamndr.so").stat().st_size < 1e6


def test_valgrind_finds_nothing(host):
    need("valgrind")
    assert hosted("valgrind", "--error-exitcode=1", "--leak-check=full", host, rate=16_000, seconds=6)


@on_x86
def test_a_processor_that_cannot_run_it_is_refused(host):
    need("qemu-x86_64-static")
    assert hosted("qemu-x86_64-static", "-cpu", "Nehalem", host, rate=16_000, seconds=1, status=3) == b""
    assert hosted("qemu-x86_64-static", "-cpu", "Haswell,-fma", host, rate=16_000, seconds=1, status=3) == b""
    assert hosted("qemu-x86_64-static", "-cpu", "Haswell", host, rate=16_000, seconds=1)


def test_it_is_small_and_self_contained(library):
    path = library / "libstreamndr.so"
    assert path.stat().st_size < 1e6
    symbols = [line.split()[-2:] for line in output("nm", "-D", path).decode().splitlines()]
    assert {name for kind, name in symbols if kind not in "Uw"} == FUNCTIONS
    harmless = (
        r"madvise|mem(cpy|set|move|cmp)|(exp|exp2|exp10|log|log2|log10|pow|sqrt|sin|cos|tanh|floor|ceil|rint|round)f?"
    )
    assert [name for kind, name in symbols if kind == "U" and not re.match(f"({harmless})@", name)] == []
    dynamic = output("readelf", "-d", path).decode()
    assert set(re.findall(r"NEEDED.*\[(\w+)", dynamic)) <= {"libc", "libm"}
    assert "TEXTREL" not in dynamic


def test_the_header_names_every_error(library):
    header = (library / "streamndr.h").read_text(encoding="utf-8")
    assert {name: int(code) for name, code in re.findall(r"STREAMNDR_(\w+) = (-\d+)", header)} == CODES


@pytest.fixture(scope="module")
def call(library):
    loaded = ctypes.CDLL(str(library / "libstreamndr.so"))

    def call(name, *arguments):
        function = getattr(loaded, f"streamndr_{name}")
        function.restype = c_int64
        return function(*(c_void_p(a.ctypes.data) if hasattr(a, "ctypes") else c_int64(a) for a in arguments))

    return call


@pytest.mark.parametrize("ahead", [0, 1])
def test_the_header_says_how_much_room_finishing_needs(library, call, ahead):
    most = int(re.search(r"MAX_LAST_READINGS (\d+)", (library / "streamndr.h").read_text(encoding="utf-8"))[1])
    monitor, size = streamndr.Monitor(16_000, measures="all"), call("size", 16_000)
    state, out, block = aligned_zeros(size), np.zeros(most, monitor.dtype), stereo(16_000)[:1600, 0].copy()
    call("init", state, size, 16_000)
    lengths = (0, 1600) if ahead else (1600, 0)
    while call("push", state, size, block, lengths[0], block, lengths[1], out, out.nbytes) >= 0:
        monitor.push(block[: lengths[0]], block[: lengths[1]])
    assert call("finish", state, size, out, out.nbytes // 2) == CODES["NO_ROOM"]
    assert call("finish", state, size, out, out.nbytes) == len(monitor.finish())


def test_every_bad_argument_gets_its_code_and_changes_nothing(call):
    size, block, out = call("size", 16_000), np.ones(4096, np.float32), np.zeros(20_000, np.uint8)
    state = aligned_zeros(size + 64)
    assert (size % 64, call("size", 8000), call("init", state, size, 8000)) == (0, *[CODES["BAD_RATE"]] * 2)
    for memory in (0, size), (state, size - 1), (state[8:], size):
        assert call("init", *memory, 16_000) == CODES["BAD_STATE"]
    calls = {
        "push": (block, 4096, block, 4096, out, out.nbytes),
        "latest": (out, out.nbytes),
        "summary": (0, out, out.nbytes),
        "finish": (out, out.nbytes),
        "mark_gap": (),
    }
    assert {call(name, state, size, *rest) for name, rest in calls.items()} == {CODES["BAD_STATE"]}
    assert not state.any()

    assert (call("init", state, size + 64, 16_000), call("latest", state, size, out, out.nbytes)) == (0, 0)
    before = state.copy()
    for name, rest in calls.items():
        assert {call(name, *memory, *rest) for memory in ((0, size), (state, size - 64))} == {CODES["BAD_STATE"]}
        if rest:
            assert call(name, state, size, *rest[:-2], 0, out.nbytes) == CODES["BAD_OUT"]
            assert call(name, state, size, *rest[:-1], 8) == CODES["NO_ROOM"]
    assert call("push", state, size, block, -1, block, 0, out, out.nbytes) == CODES["BAD_BLOCK"]
    assert call("push", state, size, np.ones(10**6, np.float32), 10**6, 0, 0, out, 0) == CODES["TOO_FAR_AHEAD"]
    np.testing.assert_array_equal(state, before)
    assert call("push", state, size + 64, *calls["push"]) > 0
    assert call("finish", state, size, out, out.nbytes) >= 0
    assert call("push", state, size, *calls["push"]) == CODES["FINISHED"]


def test_the_example_prints_a_monitors_summary(library):
    example, audio = program(library / "streamndr_example.c", library, "-std=c99", "-Wextra"), stereo(48_000)
    monitor = streamndr.Monitor(48_000)
    monitor.push(*audio.T), monitor.finish()
    *readings, summary = output(example, 48_000, input=audio.tobytes()).decode().splitlines()
    assert len(readings) > 2
    assert "ndr {ndr:.3f}  c_short {c_short:.3f}".format(**monitor.summary()) in summary


def test_the_jack_client_follows_a_chain_on_the_dummy_driver(library, tmp_path):
    need("jackd")
    source = processes.CHECKOUT / "examples" / "jack_monitor.c"
    client, player = (program(path, library, packages=["jack"]) for path in (source, HERE / "player.c"))
    clean = signals.speech(8, 48_000)
    np.column_stack([clean, np.roll(clean, 960)]).astype(np.float32).tofile(tmp_path / "audio")
    name = f"streamndr-test-{os.getpid()}"
    variables = os.environ | {"JACK_DEFAULT_SERVER": name, "JACK_NO_AUDIO_RESERVATION": "1"}
    with ExitStack() as running:

        def start(*command, **options):
            process = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True, **options)
            running.enter_context(process)
            running.callback(process.terminate)
            return process

        start("jackd", "--name", name, "--no-realtime", "--sync", "-d", "dummy", "-r", "48000", "-p", "2048")
        playing = start(player, stdin=running.enter_context((tmp_path / "audio").open()))
        assert playing.stdout.readline() == "playing\n"
        monitor = start(client, "player:left", "player:right")
        lines = (monitor.stdout.readline() for _ in range(100))
        assert any("ndr 1.000  c_short 1.000" in line for line in lines)
        monitor.send_signal(signal.SIGINT)
        assert re.search(r"Summary .* delay 0\.0200 s", monitor.communicate(timeout=60)[0])
        assert monitor.returncode == 0


@on_x86
def test_a_cross_compiler_builds_for_arm(tmp_path, monkeypatch):
    compiler = "aarch64-linux-gnu-gcc"
    need(compiler, "qemu-aarch64-static")
    monkeypatch.setenv("CC", compiler)
    host = program(HERE / "host.c", export(tmp_path, "--rate", 16_000), compiler=compiler)
    found = hosted("qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu", host, rate=16_000)
    np.testing.assert_allclose(np.frombuffer(found), np.frombuffer(monitored(16_000)), atol=1e-4)
