"""The fingerprints and the best path, against plain NumPy."""

import numpy as np
import pytest
import scipy.ndimage

import streamndr
from streamndr.dsp.alignment.path import CHANCE, STEP_COST
from tests import chains, signals

ABOVE_HUM = np.arange(256) % 128 >= 4


def fingerprints(samples):
    """Return each frame's bits, and which of them are strong."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 256)[::64] * np.hamming(256)
    now = abs(np.fft.rfft(frames))[:, :128]
    before, around = np.pad(now, ((4, 0), (0, 0)))[:-4], scipy.ndimage.uniform_filter1d(now, 7, mode="constant")
    least = 0.5 * np.sqrt((now[:, 4:] ** 2).sum(1, keepdims=True) / 128)
    return np.hstack([now > around, now > before]), (np.hstack([around, np.maximum(now, before)]) > least) & ABOVE_HUM


def slow_path(rewards, oldest, first, last, reach, staying):
    """Return each lag's best total, and the frame after which it leapt. `rewards` is NaN where nothing can match."""
    totals, leaps = {0: -np.inf}, {0: first - 1}
    for now in range(first, last + 1):
        before, leaps_before, covered = dict(totals), dict(leaps), min(now - oldest, reach)
        for lag in range(-covered, covered + 1):
            if np.isnan(earned := rewards[now - max(lag, 0), now + min(lag, 0)]):
                continue
            ways = [(before.get(lag, -np.inf), leaps_before.get(lag))]
            ways.append((staying.get(now - 1 - abs(lag), 0) - STEP_COST * bool(lag), now - 1 if lag else first - 1))
            ways += [(before[k] - STEP_COST, leaps_before[k]) for k in (lag - 1, lag + 1) if lag and k and k in before]
            total, leaps[lag] = max(ways, key=lambda way: way[0])
            totals[lag] = total + earned
        staying[now] = max(staying.get(now - 1, 0), totals[0])
    return totals, leaps


def bits(words, frames):
    return np.unpackbits(words.view(np.uint8), bitorder="little").reshape(-1, 256)[:frames].astype(bool)


@pytest.mark.parametrize("step", [-0.2, 0.03, 0.25])
def test_the_search_is_its_slow_twin(step):
    clean = signals.speech(3.2, 8_000)
    # Backwards from the step on, so that the search goes on and is not ended by a find.
    processed = chains.edited(signals.mix(clean, 10), 8_000, [(2, step)])[0][: len(clean)]
    processed[16_400:] = processed[16_400:][::-1].copy()
    clean = clean[: len(processed)]
    monitor = streamndr.Monitor(8_000, max_delay=0.5, gain_db=0)
    count = len(monitor.push(clean, processed))
    search = monitor._blueprint.view(monitor.state, monitor._blueprint.root.steering[0]).search
    prints, path = search.prints, search.path

    x, strong, y = (bits(words, count) for words in (prints.clean, prints.strong, prints.processed))
    seen = slice(search.oldest + 4, count)
    for fast, slow in zip((x, strong, y), (*fingerprints(clean), fingerprints(processed)[0]), strict=True):
        assert np.mean((fast[seen] != slow[seen])[:, ABOVE_HUM]) < 1e-4

    match = (strong * (2.0 * x - 1)) @ (2.0 * y - 1).T / np.maximum(strong.sum(1, keepdims=True), 32)
    audible = prints.processed_energy[:count] > 1e-3 * prints.gain * prints.clean_energy[:count, None]
    rewards = np.where(audible & (prints.content[:count, None] > 0), match * (match.clip(0) + 0.3) - CHANCE, np.nan)
    assert count - path.first > 100
    staying = dict(enumerate(path.stayed[1 : path.first + 1]))
    totals, leaps = slow_path(rewards, path.oldest, path.first, count - 1, path.reach, staying)
    for lag in range(-2, 3):  # The others are searched only once the doubt is serious.
        frames = np.arange(max(path.first, path.oldest + abs(lag)), count)
        pairs = frames - max(lag, 0), frames + min(lag, 0)
        votes = match[pairs][~np.isnan(rewards[pairs])]
        expected = votes @ (1 - 1 / 1024) ** np.arange(len(votes))[::-1]
        assert path.votes.sums[path.votes.zero + lag] == pytest.approx(expected, abs=1e-4)
    at = np.array(list(totals)) + path.zero
    np.testing.assert_allclose(path.totals[at], list(totals.values()), atol=1e-4)
    np.testing.assert_allclose(path.leaps[at], list(leaps.values()), atol=1)  # Rounding may settle a tie the other way.
