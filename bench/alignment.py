"""Count how often the delay is found, and how often one is invented.

python bench/alignment.py SPEECH_FILE...

Give it a dozen or more recordings, each of another sentence. The babble is a mix of all the others.
"""

from common import heading, read, row, speech_files  # isort: skip

import itertools

import numpy as np

import streamndr

RATE, MARGIN = 16_000, 4_000


def babble(others, length, random):
    return sum(np.resize(np.roll(other, random.integers(len(other))), length) / other.std() for other in others)


def clips(recordings, length):
    """Yield the recording and start of each clip, leaving out those that are mostly silence."""
    for index, speech in enumerate(recordings):
        for start in range(MARGIN, len(speech) - length - MARGIN, RATE // 2):
            if speech[start : start + length].std() > speech.std() / 3:
                yield index, start


def finding(recordings, random):
    heading("Speech in babble", "Clips", "Right to 1/8 ms, %", "No lock, %", "Wrong, %")
    for seconds, snr_db in (1.5, 5), (1.5, -5), (1.5, -10), (0.6, 0), (3, -5), (3, -10):
        length, outcomes = round(seconds * RATE), []
        for index, start in clips(recordings, length):
            speech, delay = recordings[index], random.integers(-1_600, 3_200)
            clean, late = speech[start : start + length], speech[start - delay : start - delay + length]
            noise = babble(recordings[:index] + recordings[index + 1 :], length, random)
            scores = streamndr.score(clean, late + noise * late.std() / noise.std() / 10 ** (snr_db / 20), RATE)
            outcomes.append(1 if not scores.locked else 0 if abs(scores.delay * RATE - delay) <= 2 else 2)
        row(f"{seconds} s at {snr_db} dB", len(outcomes), *100 * np.bincount(outcomes, minlength=3) / len(outcomes))


def inventing(recordings):
    minutes = whole = live = 0
    for clean, other in itertools.permutations(recordings, 2):
        length, monitor = min(len(clean), len(other)), streamndr.Monitor(RATE)
        minutes += length / RATE / 60
        whole += streamndr.score(clean, other, RATE, trim=True).locked
        live += monitor.push(clean[:length], other[:length])["locked"].any()
    heading("Unrelated speech, minutes", "False locks of `score`", "False locks of a monitor")
    row(round(minutes), whole, live)


if __name__ == "__main__":
    speech = [read(path, RATE) for path in speech_files()]
    if len(speech) < 2:
        raise SystemExit(__doc__)
    finding(speech, np.random.default_rng(0))
    inventing(speech)
