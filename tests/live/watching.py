"""Helpers for tests of `streamndr.watch`."""

import os
import threading

import numpy as np

import streamndr


def watched(*paths, **arguments):
    return finished(*paths, **arguments)[1]


def finished(*paths, step=None, **arguments):
    """Return a session that has run, its readings and its events."""
    with streamndr.watch(*paths, **arguments) as session:
        updates = list(session.updates(step))
    events = [event for update in updates for event in update.events]
    return session, np.concatenate([update.readings for update in updates]), events


def monitored(clean, processed, rate=16_000, trim=False, **options):
    monitor = streamndr.Monitor(rate, **options)
    return np.concatenate([monitor.push(clean, processed), monitor.finish(trim=trim)])


def assert_same(readings, expected):
    assert len(expected)
    for field in expected.dtype.names:
        np.testing.assert_array_equal(readings[field], expected[field], field)


def through_fifos(folder, *contents, chunk=1 << 30, closing=None):
    """One writer for all the FIFOs, as ffmpeg is, which opens the last first. It may wait for a `closing` event."""
    paths = [folder / f"fifo{index}" for index in range(len(contents))]
    for path in paths:
        os.mkfifo(path)

    def feed():
        files = [path.open("wb", buffering=0) for path in reversed(paths)][::-1]
        for start in range(0, max(map(len, contents)), chunk):
            for file, content in zip(files, contents, strict=True):
                file.write(content[start : start + chunk])
        if closing:
            closing.wait()
        for file in files:
            file.close()

    threading.Thread(target=feed, daemon=True).start()
    return paths
