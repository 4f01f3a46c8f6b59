"""What real chains do to the timing of audio: jitter buffers, time-stretching and rooms."""

import itertools

import numpy as np
import scipy.signal


def edited(samples, rate, edits):
    """At each time in `samples`, put in so many seconds of silence, or cut them out if negative.

    Return the result, and for each of `samples` its delay in seconds, which is NaN where it was cut out.
    """
    parts, delays, at, delay = [], np.full(len(samples), np.nan), 0, 0
    for time, seconds in [*edits, (len(samples) / rate, 0)]:
        stop, size = min(max(round(time * rate), at), len(samples)), round(seconds * rate)
        parts += [samples[at:stop], np.zeros(max(size, 0))]
        delays[at:stop] = delay / rate
        at, delay = stop - min(size, 0), delay + size
    return np.concatenate(parts), delays


def jitter(seconds, every, random, sizes=(0.01, 0.2)):
    """Return edits of either sign about `every` so many seconds, which keep the delay within a second of 0."""
    edits, time, delay = [], 0.0, 0.0
    while (time := time + every * random.uniform(0.5, 1.5)) < seconds - 0.5:
        size = np.exp(random.uniform(*np.log(sizes))) * (
            random.choice([-1, 1]) if abs(delay) < 0.8 else -np.sign(delay)
        )
        edits.append((time, size))
        time, delay = time - min(size, 0), delay + size
    return edits


def stretched(samples, rate, factor):
    """Make speech `factor` times as long at the same pitch, by repeating or dropping single pitch periods."""
    shortest, longest, parts, at, owed = rate // 400, rate // 70, [], 0, 0.0
    while at + 2 * longest < len(samples):
        if abs(owed) < longest / 2:
            parts.append(samples[at : at + shortest])
            at, owed = at + shortest, owed + (factor - 1) * shortest
            continue
        here = samples[at : at + longest]
        later = np.lib.stride_tricks.sliding_window_view(samples[at + shortest : at + 2 * longest], longest)
        period = shortest + int(np.argmax(later @ here / (np.linalg.norm(later, axis=1) + 1e-12)))
        first, second, fade = (
            samples[at : at + period],
            samples[at + period : at + 2 * period],
            np.linspace(0, 1, period),
        )
        if owed > 0:
            parts += [first, second + fade * (first - second)]
            at, owed = at + period, owed - period + (factor - 1) * period
        else:
            parts.append(first + fade * (second - first))
            at, owed = at + 2 * period, owed + period + (factor - 1) * 2 * period
    return np.concatenate([*parts, samples[at:]])


def in_a_room(samples, rate, t60, direct_db, random):
    """Add a diffuse tail and two early reflections. `direct_db` is the direct sound's energy over the tail's."""
    time = np.arange(round(t60 * rate)) / rate
    tail = random.standard_normal(len(time)) * 10 ** (-3 * time / t60) * (time > 0.003)
    response = tail / np.linalg.norm(tail) * 10 ** (-direct_db / 20)
    response[0] = 1
    response[random.integers(rate // 250, rate // 50, 2)] += random.uniform(0.4, 0.8, 2)
    return scipy.signal.fftconvolve(samples, response / np.linalg.norm(response))[: len(samples)]


def vocoded(samples, rate, bands, random):
    """Keep only the envelopes of so many bands, on noise, as in a simulation of a cochlear implant."""
    output = 0
    for band in itertools.pairwise(np.geomspace(100, 0.44 * rate, bands + 1)):
        passband = scipy.signal.butter(3, band, "bandpass", fs=rate, output="sos")
        inside, carrier = scipy.signal.sosfilt(passband, [samples, random.standard_normal(len(samples))])
        envelope = scipy.signal.sosfilt(scipy.signal.butter(2, 50, fs=rate, output="sos"), abs(inside))
        output += envelope * carrier / carrier.std()
    return output
