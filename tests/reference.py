"""Every measure in plain, slow float64 NumPy, from its definition and with no code of the package.

Equation numbers are those of Gómez, Schwerin and Paliwal (2012). Arrays have time as their first axis.
"""

from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

# fmt: off
CENTRES = np.array([
    50, 120, 190, 260, 330, 400, 470, 540, 617.372, 703.378, 798.717, 904.128, 1020.38, 1148.30, 1288.72,
    1442.54, 1610.70, 1794.16, 1993.93, 2211.08, 2446.71, 2701.97, 2978.04, 3276.17, 3597.63,
])
WIDTHS = np.array([
    70, 70, 70, 70, 70, 70, 70, 77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823,
    168.154, 183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136,
])
IMPORTANCE = np.array([
    .0064, .0154, .0240, .0373, .0803, .0978, .0982, .0809, .0690, .0608, .0529, .0473, .0440, .0440, .0470,
    .0489, .0486, .0491, .0492, .0500, .0538, .0551, .0545, .0508, .0449,
])
ANSI_EDGES = np.array([
    100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700, 3150, 3700, 4400, 5300, 6400,
    7700, 8000,
])
ANSI_IMPORTANCE = np.array([.0103, .0261, .0419] + [.0577] * 14 + [.0460, .0343, .0226, .0110])
# fmt: on
EPS = np.finfo(float).eps


def mean(values, weights=1.0):
    """The mean along the last axis, leaving out undefined values and their weights."""
    weights = np.where(np.isnan(values), 0.0, weights)
    with np.errstate(invalid="ignore"):
        return np.sum(np.nan_to_num(values) * weights, axis=-1) / np.sum(weights, axis=-1)


def earlier(function, length, values, first):
    """`function` of the `length` values before each one."""
    return np.r_[first, sliding(function, length, values)[:-1]]


def mapped(numerator, denominator):
    """A power ratio, clipped to [-15, 15] dB and scaled to [0, 1]."""
    with np.errstate(divide="ignore", invalid="ignore"):
        decibels = 10 * np.log10(numerator / np.maximum(denominator, 0))
    return np.where(numerator == 0, 0.0, (np.clip(decibels, -15, 15) + 15) / 30)


def squared_correlation(x, y):
    """Eq. 10, 12 and 16, along the first axis."""
    dx, dy = x - x.mean(0), y - y.mean(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        r2 = (dx * dy).sum(0) ** 2 / ((dx**2).sum(0) * (dy**2).sum(0))
    return np.where(is_flat(x), np.nan, np.where(is_flat(y), 0.0, r2))


def is_flat(series):
    return ((series - series.mean(0)) ** 2).sum(0) <= 1e-10 * (series**2).sum(0) + 1e-20


def band_quality(x, y, snr_u_db):
    """Eq. 6 to 9: each band's Q."""
    sx, sy = x.sum(0), y.sum(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(sy >= sx, 1.0, np.minimum(20 * np.log10(sx / (sx - sy)), snr_u_db) / snr_u_db)


def ncm(x, y):
    """Eq. 14 and 15."""
    r2 = squared_correlation(x, y)
    return mean(mapped(r2, 1 - r2), IMPORTANCE)


def coherence(x, y):
    """Eq. 19, from complex spectra."""
    if not x.any():
        return np.full(x.shape[1], np.nan)
    power = (np.abs(x) ** 2).sum(0) * (np.abs(y) ** 2).sum(0)
    return np.abs((x * y.conj()).sum(0)) ** 2 / np.where(power > 0, power, np.inf)


def msc(x, y):
    """Eq. 20 and 21."""
    return np.mean(coherence(x, y) @ FILTERS / FILTERS.sum(0))


def csii(gamma, y):
    """Eq. 22 to 24, for each frame of the spectra `y`."""
    power = np.abs(y) ** 2
    return mean(mapped((gamma * power) @ FILTERS, ((1 - gamma) * power) @ FILTERS), IMPORTANCE)


def filterbank(size):
    """Loizou's 25 filters on the bins of a DFT, one to a column."""
    spacing = 8000 / size
    bins = np.arange(size // 2)[:, None]
    gains = 70 / WIDTHS * np.exp(-11 * ((bins - np.floor(CENTRES / spacing)) * spacing / WIDTHS) ** 2)
    return np.where(gains > np.exp(-30 / 4.606), gains, 0.0)


FILTERS = filterbank(256)


def frames(samples, size, hop):
    return sliding_window_view(samples, size)[::hop] if len(samples) >= size else np.empty((0, size))


def hann(size):
    return np.hanning(size + 2)[1:-1]


def low_passed(bands):
    b, a = scipy.signal.butter(2, 12.5, fs=125)
    return scipy.signal.lfilter(b, a, bands, axis=0, zi=np.outer(scipy.signal.lfilter_zi(b, a), bands[0]))[0]


def sliding(function, length, *series):
    """`function` of the window that ends at each frame."""
    ends = range(1, len(series[0]) + 1)
    return np.array([function(*(s[max(0, end - length) : end] for s in series)) for end in ends])


def mean_of_full_frames(running, length):
    return mean(running[min(length, len(running)) - 1 :])


class Pair:
    """Two aligned signals of the same duration, at one rate or at a (clean, processed) pair of rates."""

    def __init__(self, clean, processed, rate, k_frames=192, l_frames=192, snr_u_db=4.0):
        self.signals = np.asarray(clean, float), np.asarray(processed, float)
        self.rates = rate if isinstance(rate, tuple) else (rate, rate)
        self.k, self.l, self.snr_u_db = k_frames, l_frames, snr_u_db
        self.narrow = self._resampled(lambda samples, rate: scipy.signal.resample_poly(samples, 8000, rate))
        self.spectra = [np.fft.rfft(frames(s, 256, 64) * np.hamming(256))[:, :128] for s in self.narrow]
        self.bands = [np.abs(spectrum) @ FILTERS for spectrum in self.spectra]
        self.smooth = [low_passed(bands) for bands in self.bands]
        self.heard = self.spectra[0].any(axis=1)
        self.hops = len(self.heard)
        self.time = (64 * np.arange(self.hops) + 256) / 8000

    def running(self, name):
        """A measure's value at each hop."""
        match name:
            case "ndr":
                return mean(self.q)
            case "c_short":
                return mean(self.r2)
            case "c_short_lp":
                return mean(sliding(squared_correlation, self.l, *self.smooth))
            case "c_time":
                return mean(sliding(squared_correlation, self.hops, *self.bands))
            case "c_time_lp":
                return mean(sliding(squared_correlation, self.hops, *self.smooth))
            case "esc" | "snr":
                return sliding(mean, self.l, self._framewise(name))
            case "ncm":
                return sliding(ncm, self.l, *self.smooth)
            case "msc":
                return sliding(msc, self.l, *self.spectra)
            case "csii_live":
                newest = sliding(lambda x, y: csii(coherence(x, y), y[-1]), self.l, *self.spectra)
                return np.where(self.heard, newest, np.nan)
            case "stoi_live" | "estoi_live":
                values, ends = self._live_segments(extended=name == "estoi_live")
                return np.array([mean(values[(m - self.l < ends) & (ends <= m)]) for m in range(self.hops)])
            case "lost":
                return self._lost[0]
            case "noise_db":
                return self._noise_db[0]
        raise ValueError(f"{name} has no running value")

    def summary(self, name):
        """A measure's score for the whole pair."""
        match name:
            case "ndr":
                return mean_of_full_frames(self.running(name), self.k)
            case "c_short" | "c_short_lp" | "csii_live":
                return mean_of_full_frames(self.running(name), self.l)
            case "c_time":
                return mean(squared_correlation(*self.bands))
            case "c_time_lp":
                return mean(squared_correlation(*self.smooth))
            case "esc" | "snr":
                return mean(self._framewise(name))
            case "ncm":
                return ncm(*self.smooth)
            case "msc":
                return msc(*self.spectra)
            case "csii":
                return mean(csii(coherence(*self.spectra), self.spectra[1][self.heard]))
            case "fwsnrseg":
                return fwsnrseg(*self.narrow)
            case "snrloss":
                return snrloss(*self.narrow)
            case "stoi" | "estoi":
                x, y = self._stoi_frames
                energy = (x**2).sum(1)
                kept = energy > 1e-4 * energy.max()
                return mean(stoi_segments(x[kept], y[kept], extended=name == "estoi"))
            case "stoi_live" | "estoi_live":
                return mean(self._live_segments(extended=name == "estoi_live")[0])
            case "lost":
                return self._lost[1]
            case "noise_db":
                return self._noise_db[1]
            case "si_sdr":
                lower = min(self.rates)
                return si_sdr(*self._resampled(lambda samples, rate: scipy.signal.resample_poly(samples, lower, rate)))
            case "segsnr" | "llr" | "wss":
                return {"segsnr": segsnr, "llr": llr, "wss": wss}[name](*self.quality_frames)
        raise ValueError(f"{name} is not a measure")

    @cached_property
    def q(self):
        return sliding(lambda x, y: band_quality(x, y, self.snr_u_db), self.k, *self.bands)

    @cached_property
    def r2(self):
        return sliding(squared_correlation, self.l, *self.bands)

    @cached_property
    def speech(self):
        """Whether each frame is speech."""
        energy = self.bands[0][:, 2:].sum(1)
        # Digital silence, and the frames that overlap it, say nothing about the room's noise.
        near_silence = sliding(np.any, 4, energy == 0)
        floor = earlier(np.min, 192, np.where(near_silence, np.inf, energy), np.inf)
        peak = earlier(np.max, 384, energy, 0)
        is_voiced = self.bands[0][:, 2:][:, CENTRES[2:] < 1000].sum(1) > energy / 1.5
        is_soft = (energy > 16 * floor) & (energy > peak / 100) & (energy > earlier(np.max, 64, energy, np.inf) / 10)
        return np.where(energy > peak / 10, energy > 4 * floor, is_soft & is_voiced)

    @cached_property
    def active(self):
        """Whether a fifth of each hop's window is speech."""
        energy, length = self.bands[0][:, 2:].sum(1), min(self.k, self.l)
        peak, dip = earlier(np.max, 384, energy, 0), earlier(np.min, 64, energy, np.inf)
        enough = 5 * sliding(np.sum, length, self.speech) >= np.minimum(np.arange(self.hops) + 1, length)
        return enough & (np.maximum(peak, energy) > 4 * dip)

    @cached_property
    def wide(self):
        return self._resampled(lambda samples, rate: scipy.signal.resample_poly(samples, 16_000, rate))

    @cached_property
    def quality_frames(self):
        return loizou_frames(*self.wide, 480) if min(self.rates) >= 16_000 else loizou_frames(*self.narrow, 240)

    @cached_property
    def _ansi_bands(self):
        """Both signals' power in each band that the rates reach into. The frames are 2 ms before the paper's."""
        hertz = np.arange(257)[:, None] * 16_000 / 512
        inside = (ANSI_EDGES[:-1] <= hertz) & (hertz < ANSI_EDGES[1:]) & (ANSI_EDGES[:-1] < min(self.rates) / 2)
        windowed = (frames(np.r_[np.zeros(32), s], 512, 128)[: self.hops] * hann(512) for s in self.wide)
        return [np.abs(np.fft.rfft(s)) ** 2 @ inside for s in windowed]

    @cached_property
    def _lost(self):
        """The running values and the summary."""
        x, y = self._ansi_bands
        peaks = recent_peaks(x * self.speech[:, None], self.speech)
        audible = self.speech[:, None] & (x > peaks / 1e3) & (x > peaks.max(1, keepdims=True) / 1e6)
        weights = audible * ANSI_IMPORTANCE * (ANSI_EDGES[1:] <= min(self.rates) / 2)
        removed, first = 1.0 * (y < x / 10**1.5), first_words(x.sum(1), self.speech)

        def share(start, stop):
            return mean(removed[start:stop].ravel(), weights[start:stop].ravel())

        running = [share(max(first[m], m + 1 - self.l), m + 1) for m in range(self.hops)]
        return np.array(running), share(first[-1], self.hops)

    @cached_property
    def _noise_db(self):
        """The running values and the summary."""
        x, y = (bands.sum(1) for bands in self._ansi_bands)
        first, levels = first_words(x, self.speech), np.full(self.hops, np.nan)
        for m in range(self.hops):
            spoken, levels[m] = x[first[m] : m + 1][self.speech[first[m] : m + 1]], levels[m - 1]
            if self.speech[m]:
                levels[m] = mean(spoken) if len(spoken) <= 1250 else levels[m] + (x[m] - levels[m]) / 1250
        limits, running = np.minimum(recent_peaks(x, self.speech) / 1000, np.nan_to_num(levels) / 10**1.5), []
        for pauses, level in zip(pause_powers(x, y, limits), levels, strict=True):
            running.append(np.mean(pauses[-64:]) / level)
        return [10 * np.log10(np.maximum(ratio, 1e-10)) for ratio in (running, np.mean(pauses) / mean(spoken))]

    def _resampled(self, resample):
        both = [resample(samples, rate) for samples, rate in zip(self.signals, self.rates, strict=True)]
        return [samples[: min(map(len, both))] for samples in both]

    def _framewise(self, name):
        x, y = self.bands
        if name == "esc":
            return squared_correlation(x.T, y.T)
        return np.where(self.heard, mean(mapped(x**2, (y - x) ** 2)), np.nan)

    @cached_property
    def _stoi_frames(self):
        return [frames(s[:-1], 256, 128) * hann(256) for s in self._resampled(resample_for_stoi)]

    def _live_segments(self, extended):
        """Each segment's value, and the hop that completes it."""
        x, y = self._stoi_frames
        energy, index = (x**2).sum(1), np.arange(len(x))
        # Hop m has the 10 kHz samples before 80m + 272, and a frame needs one sample past its end.
        hops = np.searchsorted(80 * np.arange(self.hops) + 272, 128 * index + 257)
        # The loudest frame is remembered in blocks of 78 frames: the current one and 29 before it.
        loudest = np.array([energy[max(0, i // 78 - 29) * 78 : i + 1].max() for i in index])
        kept = (energy > 1e-4 * loudest) & (hops < self.hops)
        return stoi_segments(x[kept], y[kept], extended), hops[kept][30:]


def recent_peaks(powers, speech):
    """The highest power so far, less 3 dB for each second of speech since."""
    decay = 10 ** (-0.3 * 0.008 * np.cumsum(speech))
    return (np.maximum.accumulate(powers.T / decay, axis=-1) * decay).T


def first_words(power, speech):
    """At each frame, where the speech is taken to begin. Under a second of it gives way to a frame 20 dB louder."""
    first, found = 0, []
    for m in range(len(power)):
        before = power[first:m][speech[first:m]]
        if speech[m] and len(before) < 125 and not power[m] <= 100 * np.exp(mean(np.log(before + 1e-30))):
            first = m
        found.append(first)
    return found


def quietest(levels, powers):
    """The level of the quietest frames, and their mean power once for each. They give way to one 3 dB quieter."""
    first = 0
    for m, level in enumerate(levels):
        first = m if level < levels[first] / 2 else first
    chosen = powers[first:][levels[first:] <= 2 * levels[first]]
    return levels[first], [chosen.mean()] * len(chosen)


def pause_powers(x, y, limits):
    """At each frame, processed's power in each frame of pause so far, or else in those that stand in."""
    levels, pauses, since = sliding(np.max, 13, x), [], 0
    for m in range(len(x)):
        stand_ins, start = quietest(x[since : m + 1], y[since : m + 1])[1], max(since, 6)
        if m >= 6:
            level, undecided = quietest(levels[start : m + 1], y[start - 6 : m - 5])
            if levels[m] <= limits[m]:
                pauses, since = [*pauses, y[m - 6]], m + 1
            elif level <= limits[m]:
                pauses, since = pauses + undecided, m + 1
            elif m + 1 - start == 1000:
                pauses, since = pauses + stand_ins, m + 1
        yield pauses or stand_ins


def loizou_frames(clean, processed, size):
    """The heard frames. Loizou's code stops one frame early."""
    x, y = (frames(s, size, size // 4)[:-1] * hann(size) for s in (clean, processed))
    return x[x.any(axis=1)], y[x.any(axis=1)]


def _loizou_spectra(clean, processed, size):
    return [np.abs(np.fft.rfft(s, 512))[:, :256] for s in loizou_frames(clean, processed, size)]


def fwsnrseg(clean, processed):
    spectra = _loizou_spectra(clean, processed, 240)
    x, y = (s / np.where(s.any(axis=1), s.sum(1), 1)[:, None] @ filterbank(512) for s in spectra)
    return mean(np.clip(mean(10 * np.log10(x**2 / np.maximum((x - y) ** 2, 2.2e-16)), x**0.2), -10, 35))


def snrloss(clean, processed):
    x, y = (s**2 @ filterbank(512) for s in _loizou_spectra(clean, processed, 160))
    with np.errstate(divide="ignore", invalid="ignore"):
        return mean(mean(np.minimum(np.abs(10 * np.log10(x / y)), 3) / 3, IMPORTANCE))


def si_sdr(x, y):
    target = x * (x @ y) / (x @ x)
    with np.errstate(divide="ignore"):
        return np.clip(10 * np.log10(np.sum(target**2) / np.sum((y - target) ** 2)), -100, 100) if y.any() else -100


def segsnr(x, y):
    with np.errstate(divide="ignore"):
        return np.mean(np.clip(10 * np.log10((x**2).sum(1) / ((x - y) ** 2).sum(1)), -10, 35))


def mean_of_lowest(values):
    return np.mean(np.sort(values)[: round(0.95 * len(values))])


def llr(x, y, cap=2):
    order, values = {480: 16, 240: 10}[x.shape[1]], []
    for pair in zip(x, y, strict=True):
        correlations = [np.correlate(np.pad(frame, (0, order)), frame) for frame in pair]
        own, other = (
            np.r_[1, -scipy.linalg.solve_toeplitz(r[:-1], r[1:])] if r[0] else np.eye(order + 1)[0]
            for r in correlations
        )
        matrix = scipy.linalg.toeplitz(correlations[0])
        values.append(min(np.log(other @ matrix @ other / (own @ matrix @ own)), cap))
    return mean_of_lowest(values)


def nearest_peak(levels, band):
    """Walk along the slope. Loizou's code stops one band short on the way up."""
    rising = np.diff(levels) > 0
    if rising[band]:
        while band < 24 and rising[band]:
            band += 1
        return levels[band - 1]
    while band >= 0 and not rising[band]:
        band -= 1
    return levels[band + 1]


def wss(x, y):
    size, slopes, weights = {480: 1024, 240: 512}[x.shape[1]], [], []
    for signal in x, y:
        levels = 10 * np.log10(np.maximum(np.abs(np.fft.rfft(signal, size)[:, :256]) ** 2 @ filterbank(512), 1e-10))
        peaks = np.array([[nearest_peak(frame, band) for band in range(24)] for frame in levels])
        slopes.append(np.diff(levels))
        weights.append(20 / (20 + levels.max(1, keepdims=True) - levels[:, :24]) / (1 + peaks - levels[:, :24]))
    return mean_of_lowest(mean((slopes[0] - slopes[1]) ** 2, np.mean(weights, axis=0)))


def resample_for_stoi(samples, rate):
    """To 10 kHz with Octave's filter: a Kaiser window for 60 dB, and a transition of a tenth of the band."""
    if rate == 10_000:
        return samples
    cutoff = np.gcd(rate, 10_000) / max(rate, 10_000)
    half = int(np.ceil((60 - 8) / (28.714 * cutoff / 20)))
    taps = scipy.signal.firwin(2 * half + 1, cutoff, window=("kaiser", scipy.signal.kaiser_beta(60)))
    return scipy.signal.resample_poly(samples, 10_000, rate, window=taps)


def third_octaves(kept):
    """Join the frames that were kept, frame them again, and return the 15 bands' envelopes."""
    joined = np.zeros(128 * len(kept) + 128)
    for i, frame in enumerate(kept):
        joined[128 * i : 128 * i + 256] += frame
    power = np.abs(np.fft.rfft(frames(joined[:-1], 256, 128) * hann(256), 512)) ** 2
    edges = np.round(150 * 2 ** ((np.arange(16) - 0.5) / 3) * 512 / 10_000).astype(int)
    return np.sqrt(np.stack([power[:, edges[j] : edges[j + 1]].sum(1) for j in range(15)], axis=1))


def standardised(values, axis):
    """Zero mean and unit length. What is flat becomes 0, where pystoi would magnify its rounding error."""
    series = np.moveaxis(values, axis, 0)
    centred = series - series.mean(0)
    return np.moveaxis(centred / np.where(is_flat(series), np.inf, np.linalg.norm(centred, axis=0)), 0, axis)


def stoi_segments(clean_frames, processed_frames, extended):
    """The value of each run of 30 frames (Taal et al. 2011; Jensen and Taal 2016)."""
    clean, processed = third_octaves(clean_frames), third_octaves(processed_frames)
    values = []
    for end in range(30, len(clean) + 1):
        x, y = clean[end - 30 : end], processed[end - 30 : end]
        if extended:
            x, y = (standardised(standardised(s, axis=0), axis=1) for s in (x, y))
            values.append(np.sum(x * y) / 30)
        else:
            y = y * np.linalg.norm(x, axis=0) / (np.linalg.norm(y, axis=0) + EPS)
            y = np.minimum(y, x * (1 + 10 ** (15 / 20)))
            values.append(np.sum(standardised(x, axis=0) * standardised(y, axis=0)) / 15)
    return np.array(values)
