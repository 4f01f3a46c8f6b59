"""Feeding monitors, and comparing their readings."""

from itertools import cycle

import numpy as np

from streamndr import catalogue

STREAMING = catalogue.select("all", streaming=True)
WHOLE_SIGNAL = tuple(name for name, measure in catalogue.MEASURES.items() if not measure.streaming)


def push(monitor, clean, processed, clean_sizes=(4096,), processed_sizes=None):
    """Push both signals in blocks whose sizes repeat, and return the readings.

    A stream that is over a second ahead waits for the other, so that no push is refused.
    """
    readings = [monitor.push(clean[:0], processed[:0])]
    clean_rate, processed_rate = monitor.sample_rates
    sizes = zip(cycle(clean_sizes), cycle(processed_sizes or clean_sizes))
    i = j = 0
    while i < len(clean) or j < len(processed):
        clean_size, processed_size = next(sizes)
        lead = i / clean_rate - j / processed_rate
        clean_block = clean[i : i + (0 if lead > 1 and j < len(processed) else clean_size)]
        processed_block = processed[j : j + (0 if lead < -1 and i < len(clean) else processed_size)]
        readings.append(monitor.push(clean_block, processed_block))
        i, j = i + len(clean_block), j + len(processed_block)
    return np.concatenate(readings)


def run(monitor, clean, processed, *sizes):
    """Push both signals to their end, and return every reading."""
    return np.concatenate([push(monitor, clean, processed, *sizes), monitor.finish()])


def assert_same_bits(readings, expected):
    assert readings.dtype.names == expected.dtype.names
    assert readings.shape == expected.shape
    for name in expected.dtype.names:
        np.testing.assert_array_equal(readings[name], expected[name], err_msg=name)


def assert_same_scores(scores, expected):
    np.testing.assert_equal(scores.as_dict(), expected.as_dict())


def assert_close(readings, expected, names, tolerance=1e-4):
    """Undefined values must be undefined in both."""
    for name in names:
        np.testing.assert_allclose(readings[name], expected[name], rtol=0, atol=tolerance, err_msg=name)
