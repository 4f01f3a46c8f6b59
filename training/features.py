"""What the network is shown, in NumPy. The tests hold streamndr/measures/estimate_features.py to this."""

import numpy as np
import scipy.fft

from streamndr.dsp.frame import FILTERS, FRAME, HOP, WINDOW

STEP = 2 * HOP
FINE_BINS = 64


def spectra(signal):
    """Return the paper's spectra of every other frame of an 8 kHz signal."""
    frames = np.lib.stride_tricks.sliding_window_view(signal, FRAME)[::STEP]
    return scipy.fft.rfft(frames * WINDOW.astype(signal.dtype))[:, :-1]


def bands(magnitudes):
    return magnitudes @ FILTERS.T.astype(magnitudes.dtype)


def features(magnitudes):
    """Return, for spectra of shape (time, ..., bins), ratios that do not depend on the signal's overall level.

    They are each band over its own floor and over the recent peak, and each bin up to 2 kHz over its recent mean.
    """
    logs, fine = np.log10(bands(magnitudes) + 1e-15), np.log10(magnitudes[..., :FINE_BINS] + 1e-15)
    smooth, floor, fine_mean, peak, rows = 0, np.inf, 0, -np.inf, []
    for step in range(len(logs)):
        smooth = smooth + (logs[step] - smooth) / min(step + 1, 4)
        floor = np.minimum(smooth, floor + (smooth - floor) / 96) if step else smooth
        peak = np.maximum(smooth.mean(-1, keepdims=True), peak - 0.002)
        fine_mean = fine_mean + (fine[step] - fine_mean) / min(step + 1, 64)
        rows.append(np.concatenate([logs[step] - floor - 0.3, logs[step] - peak + 0.3, fine[step] - fine_mean], -1))
    return np.clip(rows, -2, 2)
