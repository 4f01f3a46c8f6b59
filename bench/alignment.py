"""Count how often the delay is found and followed, and how often one is invented.

python bench/alignment.py SPEECH_FILE...

Give it a dozen or more recordings, each of another sentence. The babble is a mix of all the others.
"""

from common import heading, read, row, speech_files  # isort: skip

import itertools
import sys
from pathlib import Path

import numpy as np
import scipy.signal

import streamndr

sys.path.append(str(Path(__file__).parents[1]))
from tests import chains

RATE, MARGIN = 16_000, 4_000


def in_babble(speech, index, snr_db, random):
    others = (other for at, other in enumerate(RECORDINGS) if at != index)
    noise = sum(np.resize(np.roll(one, random.integers(len(one))), len(speech)) / one.std() for one in others)
    return speech + noise * speech.std() / noise.std() * 10 ** (-snr_db / 20)


def monitored(clean, processed):
    monitor = streamndr.Monitor(RATE)
    return np.concatenate([monitor.push(clean, processed), monitor.finish()])


def short_clips():
    heading("Speech in babble", "Clips", "Right to 1/8 ms", "No lock", "Wrong")
    for seconds, snr_db in (1.5, 5), (1.5, -5), (1.5, -10), (0.6, 0), (3, -10):
        random, length, errors = np.random.default_rng(0), round(seconds * RATE), []
        for index, speech in enumerate(RECORDINGS):
            for start in range(MARGIN, len(speech) - length - MARGIN, RATE):
                clean, delay = speech[start : start + length], random.integers(-1_600, 3_200)
                if clean.std() > speech.std() / 2:
                    late = in_babble(speech[start - delay : start - delay + length], index, snr_db, random)
                    scores = streamndr.score(clean, late, RATE)
                    errors.append(abs(scores.delay * RATE - delay) if scores.locked else np.nan)
        shares = (np.mean(kind) for kind in (np.less_equal(errors, 2), np.isnan(errors), np.greater(errors, 2)))
        row(f"{seconds} s at {snr_db} dB", len(errors), *(f"{share:.1%}" for share in shares))


def share_right(readings, clean, delays):
    """Of the speech that processed kept, the share at which the latest reading had the delay within 8 ms."""
    centres = np.arange(RATE // 62, len(clean) - RATE // 62, RATE // 125)
    level = np.sqrt(scipy.signal.fftconvolve(clean**2, np.hamming(RATE // 31), "same").clip(0))[centres]
    centres = centres[(level > np.percentile(level, 95) / 10) & ~np.isnan(delays[centres])]
    latest = np.searchsorted(readings["time"] - 0.016, centres / RATE + 1e-3) - 1
    return abs(readings["delay"][latest.clip(0)] - delays[centres]) <= 0.008


def steps():
    heading("Steps of 10 to 200 ms, at 5 dB", "Right in `trace`", "Right live", "`ready` live, after 2 s")
    for noise, every in itertools.product(("babble", "white"), (2, 0.7)):
        random, whole, live, ready = np.random.default_rng(0), [], [], []
        for index, clean in enumerate(RECORDINGS):
            white = clean + random.standard_normal(len(clean)) * clean.std() * 10 ** (-5 / 20)
            noisy = white if noise == "white" else in_babble(clean, index, 5, random)
            processed, delays = chains.edited(noisy, RATE, chains.jitter(len(clean) / RATE, every, random))
            readings = monitored(clean, processed)
            whole += [*share_right(streamndr.trace(clean, processed, RATE), clean, delays)]
            live += [*share_right(readings, clean, delays)]
            ready += [*readings["ready"][readings["time"] > 2]]
        row(f"Every {every} s, {noise} noise", *(f"{np.mean(share):.1%}" for share in (whole, live, ready)))


def stretching():
    heading("Undamaged speech", "Cshort-time: mean", "worst", "Live readings: mean", "worst")
    for name, factor in itertools.product(("Pitch periods", "Resampled"), (0.98, 0.99, 1.01, 1.02)):
        whole, live = [], []
        for clean in RECORDINGS:
            resampled = scipy.signal.resample_poly(clean, round(100 * factor), 100)
            processed = resampled if name == "Resampled" else chains.stretched(clean, RATE, factor)
            readings = monitored(clean, processed)
            whole.append(streamndr.score(clean, processed, RATE)["c_short"])
            live.append(readings["c_short"][readings["ready"] & readings["active"]].mean())
        row(f"{name}, {factor - 1:+.0%}", np.mean(whole), min(whole), np.mean(live), min(live))


def vocoders():
    heading("A noise vocoder, 0.2 s late", "Right to 15 ms in `score`", "Live")
    for bands in 4, 8, 16:
        right = []
        for seed, clean in enumerate(RECORDINGS):
            processed = np.pad(chains.vocoded(clean, RATE, bands, np.random.default_rng(seed)), (RATE // 5, 0))
            found = streamndr.score(clean, processed, RATE).as_dict(), monitored(clean, processed)[-1]
            right.append(
                [one["locked"] and abs(one["delay"] - 0.208) < 0.015 for one in found]
            )  # Its filters add 8 ms.
        row(f"{bands} bands", *(f"{share:.0%}" for share in np.mean(right, axis=0)))


def flattery():
    heading("Aligned pairs", "Within 0.005 of `delay=0`", "Largest difference", "Locked")
    cases = {f"Babble at {snr} dB": (in_babble, snr) for snr in (-5, -10, -15, -20)}
    cases |= {f"T60 {t60} s, direct sound {db:+} dB": (None, (t60, db)) for t60 in (0.3, 0.8) for db in (0, -6, -10)}
    for name, (mix, how) in cases.items():
        random, differences, locks = np.random.default_rng(0), [], []
        for index, clean in enumerate(RECORDINGS):
            processed = mix(clean, index, how, random) if mix else chains.in_a_room(clean, RATE, *how, random)
            found, given = (
                streamndr.score(clean, processed, RATE, delay=d, measures="ndr,c_short,stoi") for d in ("auto", 0)
            )
            differences.append(max(abs(found[measure] - given[measure]) for measure in found))
            locks.append(found.locked)
        row(name, f"{np.mean(np.less(differences, 0.005)):.0%}", max(differences), f"{np.mean(locks):.0%}")


def false_locks():
    pairs = [*itertools.combinations(RECORDINGS, 2), *(np.array_split(speech, 2) for speech in RECORDINGS)]
    pairs = [(a[: len(b)], b[: len(a)]) for a, b in pairs]
    whole = sum(streamndr.score(*pair, RATE, trim=True).locked for pair in pairs)
    live = sum(monitored(*pair)["locked"].any() for pair in pairs)
    minutes = sum(len(clean) for clean, _ in pairs) / RATE / 60
    print(f"\nUnrelated speech, {minutes:.0f} min: {whole} false locks in score, and {live} in a monitor.")


RECORDINGS = [read(path, RATE) for path in speech_files()]

if __name__ == "__main__":
    for part in short_clips, steps, stretching, vocoders, flattery, false_locks:
        part()
