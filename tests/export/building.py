"""Exporting a library, building programs against it, and what a Monitor reads in their place."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import streamndr
from tests import commands, signals

HERE = Path(__file__).parent
STRICT = ["-Wall", "-Werror", "-pedantic"]


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def export(folder, *words):
    need("cc")
    result = commands.run("export", folder, *words)
    assert result.status == 0, result.err
    return folder


def output(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=300, check=False, **options)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout


def program(source, library, *flags, compiler="cc", packages=()):
    """Build as the docs say to."""
    need(compiler, "pkg-config")
    variables = os.environ | {"PKG_CONFIG_PATH": str(library)}
    found = output("pkg-config", "--cflags", "--libs", "streamndr", *packages, env=variables).decode().split()
    path = library / f"{source.stem}-{compiler}"
    output(compiler, *STRICT, *flags, source, "-o", path, *found, "-pthread", f"-Wl,-rpath,{library}")
    return path


def stereo(rate, seconds=8):
    """Return speech beside a noisy copy, whose delay steps from 20 to 70 ms."""
    clean = signals.speech(seconds, rate)
    noisy, step = signals.mix(clean) / 2, len(clean) * 5 // 8
    processed = np.concatenate([np.roll(noisy, rate // 50)[:step], np.roll(noisy, rate * 7 // 100)[step:]])
    return np.column_stack([clean, processed]).astype(np.float32)


def hosted(*command, rate, seconds=8, status=0):
    audio = stereo(rate, seconds)
    return output(*command, rate, len(audio), input=audio.tobytes(), status=status)


def monitored(rate, seconds=8, **options):
    """Return what host.c should write."""
    monitor, (first, second) = streamndr.Monitor(rate, **options), np.split(stereo(rate, seconds), 2)
    rows = [monitor.push(*first.T)]
    monitor.mark_gap()
    rows += [monitor.push(*second.T), monitor.finish()]
    assert rows[1]["ready"].any()
    summaries = [list(monitor.summary(speech_only=only).as_dict().values()) for only in (False, True)]
    return b"".join(part.tobytes() for part in rows) + np.array(summaries, float).tobytes()


def assert_same(found, expected):
    """The same bits, but for the sign of a NaN."""
    found, expected = np.frombuffer(found), np.frombuffer(expected)
    np.testing.assert_array_equal(found, expected)
