"""Timing a call, and the figures that are drawn from the times."""

import time

import numpy as np
import pytest

import streamndr
from streamndr.audio.enhancer import load_enhancer
from streamndr.latency import calls
from streamndr.latency.material import Material, lagging_monitor
from streamndr.latency.timing import Timing


@pytest.fixture(scope="module")
def material():
    return Material(8000)


def test_the_figures_of_known_times():
    durations = np.random.default_rng(0).permutation(np.arange(10_001)) / 1e6
    figures = Timing("compiled", True, 0.008, durations).as_dict()
    assert (figures.pop("caller"), figures.pop("paced"), figures.pop("calls")) == ("compiled", True, 10_001)
    assert figures == pytest.approx(
        {"median": 0.005, "p99": 0.0099, "p99_9": 0.00999, "worst": 0.01}
        | {"budget_share": 0.00999 / 0.008, "missed": 2000, "streams_per_core": 1.6},
        rel=2e-4,
    )


def test_a_short_run_never_understates_the_tail():
    assert Timing("compiled", True, 1, np.array([1.0] * 999 + [9.0])).percentile(99.9) == 9


def test_a_paced_call_never_comes_before_its_block_is_due(material):
    start, moments = time.perf_counter(), []
    Timing.measure("compiled", lambda *_: moments.append(time.perf_counter()) or 1, material, 80, 0.2, paced=True)
    assert 1 <= len(moments) <= 20
    assert (np.array(moments) - start >= 0.01 * np.arange(1, len(moments) + 1)).all()


def test_a_slow_call_misses_its_deadlines_and_does_not_prolong_the_run(material):
    slow = calls.enhancer_call(load_enhancer(lambda block: time.sleep(0.03) or block, 8000))
    figures = Timing.measure("enhancer", slow, material, 80, 0.1, paced=False).as_dict()
    assert 1 <= figures["missed"] == figures["calls"] <= 4
    assert figures["streams_per_core"] <= 1 / 3


def test_the_compiled_clock_counts_nanoseconds_of_a_real_push(material):
    monitor = streamndr.Monitor(8000, delay=0)
    call = calls.compiled_push(monitor, len(material.clean))
    start = time.perf_counter_ns()
    measured = call(material.clean, material.noisy)
    # No processor scores 3,000 hops in 10 microseconds.
    assert 10_000 < measured <= time.perf_counter_ns() - start
    assert monitor.latest()["time"] > 24


@pytest.mark.parametrize(("options", "delay"), [({}, 0.02), ({"delay": 5}, 5), ({"delay": -0.5}, -0.5)])
def test_the_timed_monitor_does_real_work(material, options, delay):
    monitor, _ = lagging_monitor(8000, **options)
    for blocks in material.blocks(8000, 30):
        readings = monitor.push(*blocks)
    assert len(readings) == 125
    assert readings["ready"].all()
    assert readings["delay"] == pytest.approx(delay)
    assert monitor.summary()["c_short"] > 0.6
