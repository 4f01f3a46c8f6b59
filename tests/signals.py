"""Test signals: the bundled speech, noise and simple damage. Each is a fresh float64 array."""

from functools import cache
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

SPEECH_FILE = Path(__file__).parents[1] / "streamndr" / "data" / "speech.flac"


@cache
def _recording(rate):
    samples, native_rate = soundfile.read(SPEECH_FILE)
    return scipy.signal.resample_poly(samples, rate, native_rate)


def speech(seconds=3.0, rate=16_000, start=0.0):
    """The bundled reading from `start` seconds on, repeated if it is too short."""
    return _recording(rate).take(round(start * rate) + np.arange(round(seconds * rate)), mode="wrap")


def noise(count, seed=0, level_db=-26.0):
    """`count` samples of white noise with an RMS of `level_db` dBFS."""
    return np.random.default_rng(seed).standard_normal(count) * 10 ** (level_db / 20)


def mix(clean, snr_db=5.0, seed=0):
    """`clean` plus white noise."""
    return clean + noise(len(clean), seed, level_db=10 * np.log10(np.mean(clean**2)) - snr_db)


def filtered(samples, rate, gain):
    """Scale a short-time spectrum by `gain(frequencies, power)`, which adds no delay."""
    size = 4 * round(0.008 * rate)
    transform = scipy.signal.ShortTimeFFT(scipy.signal.get_window("hann", size), size // 4, rate)
    spectrum = transform.stft(samples)
    return transform.istft(spectrum * gain(transform.f[:, None], np.abs(spectrum) ** 2), k1=len(samples))


def suppress(noisy, rate, strength=8.0):
    """A Wiener filter that overestimates the noise `strength` times, and so removes speech too."""

    def gain(_, power):
        return power / (power + strength * np.median(power) + 1e-30)

    return filtered(noisy, rate, gain)


def scale_band(samples, rate, low, high, gain=0.0):
    """Scale what lies between `low` and `high` Hz. By default, remove it."""
    return filtered(samples, rate, lambda hertz, _: np.where((low <= hertz) & (hertz <= high), gain, 1.0))


def mute(samples, rate, start, stop=None):
    """Digital silence from `start` to `stop` seconds, or to the end."""
    muted = samples.copy()
    muted[round(start * rate) : None if stop is None else round(stop * rate)] = 0
    return muted


def delayed(samples, count):
    """Later by `count` samples, or earlier if it is negative."""
    return np.concatenate([np.zeros(count), samples]) if count >= 0 else samples[-count:].copy()


def pair(seconds=3.0, rate=16_000, seed=0, start=0.0):
    """Clean speech and an aligned, over-suppressed noisy copy, on which no measure is at its limit."""
    clean = speech(seconds, rate, start)
    return clean, 0.4 * suppress(mix(clean, 5.0, seed), rate)


def write(path, samples, rate=16_000, subtype="FLOAT"):
    """Save a sound file and return its path."""
    soundfile.write(path, samples, rate, subtype=subtype)
    return path
