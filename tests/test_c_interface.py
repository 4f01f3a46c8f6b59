"""The kernel's C function pointer, called by C on a thread of its own."""

import ctypes
import platform
import shutil
import subprocess
from ctypes import c_double, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest

import streamndr
from streamndr import realtime
from tests import processes, signals, streams

PUSH = ctypes.CFUNCTYPE(c_int64, *[c_void_p, c_int64] * 4)
RATE, BLOCK = 48_000, 128


def build(source, folder):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    path, flags = folder / "library.so", ["-shared", "-fPIC", "-pthread", "-Wall", "-Werror"]
    subprocess.run(["cc", *flags, "-x", "c", "-", "-o", path], input=source, text=True, check=True)
    return path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(Path(__file__).with_name("callback.c").read_text(), tmp_path_factory.mktemp("c"))


def speech_with_a_delay():
    clean = signals.speech(4, RATE)
    return clean.astype(np.float32), np.roll(signals.mix(clean), 1000).astype(np.float32)


def push_from_c(library, monitor, address=realtime.PUSH_ADDRESS, loader=ctypes.CDLL):
    """Return the readings, and how often the C library's allocator was called for them."""
    clean, processed = speech_with_a_delay()
    out, allocations = monitor.allocate(2 * len(clean)), c_int64()
    run = loader(str(library)).run
    run.restype = c_int64
    count = run(
        *(c_void_p(address), c_void_p(monitor.state.ctypes.data), c_int64(monitor.state.nbytes)),
        *(c_void_p(clean.ctypes.data), c_void_p(processed.ctypes.data), c_int64(len(clean)), c_int64(BLOCK)),
        *(c_void_p(out.ctypes.data), c_int64(out.nbytes), c_int64(out.itemsize), ctypes.byref(allocations)),
    )
    assert count >= 0
    return out[:count], allocations.value


def test_c_gets_the_same_bits_as_python(library):
    readings, _ = push_from_c(library, streamndr.Monitor(RATE, measures="all"))
    streams.assert_same_bits(readings, streamndr.Monitor(RATE, measures="all").push(*speech_with_a_delay()))


def test_the_example_in_the_docs_reads_the_rows(tmp_path):
    page = (processes.CHECKOUT / "docs" / "embedding.md").read_text(encoding="utf-8")
    on_block = ctypes.CDLL(str(build(page.split("```c\n")[-1].split("```")[0], tmp_path))).on_block
    on_block.argtypes = [c_void_p, c_void_p, c_int64, c_void_p, c_void_p, c_int64, c_double]
    on_block.restype = c_double
    monitor, twin = streamndr.Monitor(RATE, gain_db=0), streamndr.Monitor(RATE, gain_db=0)
    state = monitor.state.ctypes.data, monitor.state.nbytes
    clean, processed = speech_with_a_delay()
    for blocks in zip(np.split(clean, 100), np.split(processed / 8, 100), strict=True):
        ndr = on_block(realtime.PUSH_ADDRESS, *state, *(b.ctypes.data for b in blocks), len(blocks[0]), -1)
        newest = twin.push(*blocks)[-1]
        assert ndr == (newest["ndr"] if newest["ready"] else -1)
    assert 0 < ndr < 1


def test_null_pointers_and_negative_sizes_are_errors():
    monitor, block = streamndr.Monitor(RATE), np.ones(4096, np.float32)
    out, before = monitor.allocate(len(block)), monitor.state.copy()
    good = [monitor.state.ctypes.data, monitor.state.nbytes, *[block.ctypes.data, len(block)] * 2]
    good += [out.ctypes.data, out.nbytes]
    for position in range(8):
        arguments = [*good[:position], -1 if position % 2 else None, *good[position + 1 :]]
        assert PUSH(realtime.PUSH_ADDRESS)(*arguments) < 0
    np.testing.assert_array_equal(monitor.state, before)
    assert PUSH(realtime.PUSH_ADDRESS)(*good) > 0


PRELUDE = """
import ctypes, faulthandler, sys, streamndr
from streamndr import realtime
from tests.test_c_interface import PUSH, RATE, push_from_c
library, monitor = sys.argv[1], streamndr.Monitor(RATE, measures="all")
in_python = PUSH(lambda *arguments: len(bytearray(1000)) * 0)
control = ctypes.cast(in_python, ctypes.c_void_p).value
"""


def test_it_never_calls_the_allocator_where_a_python_callback_does(library):
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("allocations are counted through glibc")
    script = PRELUDE + "print(push_from_c(library, monitor)[1], push_from_c(library, monitor, control)[1])"
    kernel, control = map(int, processes.python("-c", script, library, LD_PRELOAD=library)[0].split())
    assert kernel == 0
    assert control > 1000


def test_it_runs_while_python_holds_the_gil_where_a_python_callback_hangs(library):
    # PyDLL keeps the GIL while the call waits for the pushing thread.
    script = PRELUDE + (
        "print(len(push_from_c(library, monitor, loader=ctypes.PyDLL)[0]), flush=True)\n"
        "faulthandler.dump_traceback_later(1, exit=True)\n"
        "push_from_c(library, monitor, control, loader=ctypes.PyDLL)"
    )
    output, messages = processes.python("-c", script, library, status=1)
    assert int(output) > 400
    assert "Timeout" in messages
