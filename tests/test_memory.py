"""Memory does not grow with the length of the audio."""

import tracemalloc

import numpy as np
import pytest
import soundfile

import streamndr
from tests import signals

RATE = 48_000


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Stereo files of 3 and 12 minutes."""
    clean = signals.speech(20, RATE)
    third_of_a_minute = (np.stack([clean, signals.mix(clean)], axis=1) * 16_000).astype(np.int16)
    folder = tmp_path_factory.mktemp("long")
    paths = {minutes: folder / f"{minutes}.wav" for minutes in (3, 12)}
    for minutes, path in paths.items():
        with soundfile.SoundFile(path, "w", RATE, channels=2) as file:
            for _ in range(3 * minutes):
                file.write(third_of_a_minute)
    yield paths
    for path in paths.values():
        path.unlink()


def test_scoring_a_long_file_takes_no_more_memory_than_a_shorter_one(recordings):
    streamndr.score(*signals.pair(1), 16_000, measures="all")
    short, long = (peak_bytes(lambda p=p: streamndr.score(p, measures="all")) for p in recordings.values())
    assert long < 1.1 * short
    assert long < recordings[12].stat().st_size / 2


def test_a_monitor_neither_grows_nor_drifts_in_an_hour():
    clean, processed = (samples.astype(np.float32) for samples in signals.pair(8, 8000))
    monitor = streamndr.Monitor(8000, delay=0, measures="ndr,c_short,c_short_lp,esc,snr,ncm")
    monitor.push(clean, processed)
    early, state_bytes = monitor.push(clean, processed), monitor.state.nbytes

    def an_hour():
        for _ in range(450):
            monitor.push(clean, processed)

    assert peak_bytes(an_hour) < 3 * early.nbytes
    assert monitor.state.nbytes == state_bytes
    late = monitor.push(clean, processed)
    for name in monitor.names:
        np.testing.assert_allclose(late[name], early[name], rtol=0, atol=1e-9)
    np.testing.assert_allclose(late["time"], early["time"] + 451 * 8, rtol=0, atol=1e-9)
