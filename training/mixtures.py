"""Speech in made noise, as the network is trained on it. No recorded noise and no enhancer is used."""

from functools import partial

import numpy as np
import scipy.ndimage
import scipy.signal

from streamndr.dsp.frame import BINS, FRAME, RATE
from training.features import STEP, bands, spectra

STEPS = 512
_LENGTHS = 17, 19, 20, 22, 23, 25  # In 21sts. None shares a factor with 21, which would change the filter.
_BANK = 300  # Noises of each kind.
_SAMPLES = STEP * (STEPS - 1) + FRAME
_TIME = np.arange(_SAMPLES, dtype=np.float32) / RATE
_HERTZ = np.arange(BINS) * RATE / FRAME


class Mixer:
    def __init__(self, clips, rng):
        """`clips` are at 8 kHz, with one talker in each."""
        self.rng = rng
        # Playing a clip faster or slower makes another voice of it. Slowing would empty the top bands, so the
        # filter lets through the mirror image that fills them.
        resample = partial(scipy.signal.resample_poly, down=21, window=scipy.signal.firwin(481, 1 / 21))
        self.voices = [*map(_unit, clips), *(_unit(resample(clip, up)) for clip in clips for up in _LENGTHS)]
        kinds = self._hiss, self._babble, self._engine, self._notes, self._clatter
        self.noises = [[_unit(spectra(_unit(kind()))) for _ in range(_BANK)] for kind in kinds]

    def example(self):
        """Return the magnitudes of a mixture, the bands of its speech, and which steps hold speech."""
        rng = self.rng
        speech = _unit(spectra(self._talker(in_a_room=rng.random() < 0.2)) * self._curve(BINS, 7, 4))
        speech *= self._curve(STEPS, 5, 3)[:, None] * (rng.random() > 0.08)
        for longest in 60, 60, 400:
            start = rng.integers(-longest, STEPS + 100)
            speech[max(start, 0) : max(start + rng.integers(longest), 0)] = 0
        level = bands(abs(speech))[:, 2:].sum(1, keepdims=True)
        is_speech = level > scipy.ndimage.maximum_filter1d(level, 384, axis=0) / 10
        noise = self._noise() + self._noise() * 10 ** rng.uniform(-1.5, 0) + self._noise(kind=0) * 0.03
        snr_db = rng.uniform(-5, 22) if rng.random() < 0.9 else rng.uniform(22, 50)
        noise = _unit(noise) * np.float32(10 ** (-snr_db / 20))
        if rng.random() < 0.15:  # A fan starts, or stops.
            noise[: rng.integers(STEPS)] *= 10 ** rng.uniform(-1.2, 0.4)
        if rng.random() < 0.15:  # The talker moves away, or the microphone is turned down, with the noise.
            end, gain = rng.integers(STEPS // 2), 10 ** rng.uniform(0, 1.3)
            speech[:end] *= gain
            noise[:end] *= gain ** rng.integers(2)
        if rng.random() < 0.1:  # Something knocks against the microphone.
            since = np.arange(STEPS)[:, None] - rng.integers(STEPS)
            noise += self._noise(kind=0) * (since >= 0) * rng.uniform(0.5, 0.9) ** abs(since) * rng.uniform(3, 40)
        microphone = self._microphone()
        return abs(speech + noise) * microphone, bands(abs(speech) * microphone), is_speech

    def _noise(self, kind=None):
        rng = self.rng
        kind = rng.choice(5, p=[0.45, 0.29, 0.1, 0.07, 0.09]) if kind is None else kind
        noise = np.roll(self.noises[kind][rng.integers(_BANK)], rng.integers(STEPS), axis=0)
        colour = self._curve(BINS, rng.integers(4, 16), rng.uniform(2, 7))
        colour *= self._curve(BINS, rng.integers(30, BINS), rng.uniform(0, 5))  # The resonances of a room or a cabin.
        if kind == 0:
            colour *= np.arange(2, BINS + 2, dtype=np.float32) ** -rng.uniform(0, 1.5)
            colour = colour * self._unrest() * self._curve(STEPS, rng.integers(2, 50), rng.uniform(0, 4))[:, None]
        elif kind == 2:
            colour = colour * self._unrest()
        return _unit(noise * colour)

    def _unrest(self):
        """Return gains that wander in time and frequency, as gusts, rattles and passing cars make them."""
        rng = self.rng
        knots = rng.normal(0, rng.uniform(0, 6), (int(2 ** rng.uniform(2, 7.5)), int(2 ** rng.uniform(1, 6))))
        levels = scipy.ndimage.zoom(knots, np.divide((STEPS, BINS), knots.shape), np.float32, order=1, mode="nearest")
        return 10 ** (levels / 20)

    def _microphone(self):
        """Return a response that is flat, or cuts the bass, or is a telephone's."""
        rng = self.rng
        low, high = (10, np.inf) if rng.random() < 0.6 else (rng.uniform(40, 300), rng.uniform(3200, 6000))
        return (1e-3 + 1 / np.hypot(1, (low / (_HERTZ + 8)) ** 3) / np.hypot(1, (_HERTZ / high) ** 30)).astype("f4")

    def _curve(self, length, knots, spread_db):
        """Return gains that wander through random knots."""
        levels = np.interp(np.linspace(0, knots - 1, length), range(knots), self.rng.normal(0, spread_db, knots))
        return (10 ** (levels / 20)).astype(np.float32)

    def _talker(self, in_a_room=False):
        voice = self.voices[self.rng.integers(len(self.voices))]
        voice = np.resize(np.roll(voice, self.rng.integers(len(voice))), _SAMPLES)
        return self._echoed(voice, self.rng.uniform(0.1, 0.7)) if in_a_room else voice

    def _echoed(self, signal, echo):
        response = _unit(self.rng.normal(size=4000) * np.exp(-_TIME[:4000] / self.rng.uniform(0.02, 0.12)))
        response *= echo / np.sqrt(len(response))
        response[0] = 1
        return scipy.signal.fftconvolve(signal, response)[:_SAMPLES]

    def _hiss(self):
        return self.rng.normal(size=_SAMPLES)

    def _babble(self):
        crowd = sum(self._talker() * self.rng.uniform(0.5, 1) for _ in range(self.rng.integers(5, 20)))
        return self._echoed(crowd, self.rng.uniform(0, 3) * (self.rng.random() < 0.6))

    def _engine(self):
        """The harmonics of a pitch that barely moves, and noise that pulses with it."""
        pitch = self.rng.uniform(15, 150) * self._curve(_SAMPLES, 6, self.rng.uniform(0, 0.5))
        cycles = np.cumsum(pitch, dtype=float) / RATE
        firing = np.exp(self.rng.uniform(0, 3) * (np.cos(2 * np.pi * cycles / self.rng.integers(1, 9)) - 1))
        hum = _unit(self._tone(cycles, min(int(3000 / pitch.max()), 40)))
        return hum + firing * self._hiss() * 10 ** self.rng.uniform(-1.5, 0.7)

    def _notes(self):
        music = 0.01 * self._hiss()
        for start in self.rng.integers(_SAMPLES, size=self.rng.integers(8, 50)):
            time, pitch = _TIME[: min(_SAMPLES - start, 12_000)], 90 * 2 ** self.rng.uniform(0, 3.7)
            note = self._tone(pitch * time, min(int(3900 / pitch), 8)) * np.exp(-time / self.rng.uniform(0.08, 0.5))
            music[start : start + len(note)] += note * self.rng.random()
        return music

    def _tone(self, cycles, harmonics):
        phase = (2 * np.pi * (cycles % 1)).astype(np.float32)
        return sum(self.rng.random() ** 2 * np.sin(k * phase + self.rng.uniform(0, 6)) for k in range(1, harmonics + 1))

    def _clatter(self):
        """Knocks and clinks: bursts of noise, each through a resonance of its own."""
        clatter = 10 ** self.rng.uniform(-2.5, -1) * self._hiss()
        for start in self.rng.integers(_SAMPLES, size=self.rng.integers(8, 80)):
            time = _TIME[: min(_SAMPLES - start, 3000)]
            burst = self.rng.normal(size=len(time)) * np.exp(-time / 10 ** self.rng.uniform(-2.5, -1))
            resonance = scipy.signal.iirpeak(80 * 2 ** self.rng.uniform(0, 5.4), 10 ** self.rng.uniform(0, 1.7), RATE)
            clatter[start : start + len(time)] += scipy.signal.lfilter(*resonance, burst) * 6 * self.rng.random()
        return clatter


def _unit(values):
    values = values.astype(np.complex64 if np.iscomplexobj(values) else np.float32)
    return values / np.float32(np.sqrt(np.vdot(values, values).real / values.size) + 1e-12)
