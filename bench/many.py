"""Time `score_many` against batch-pystoi, on a validation batch.

pip install batch-pystoi
python bench/many.py [SPEECH_FILE...]
"""

from common import heading, in_both_builds, pair, quickest, row  # isort: skip

import batch_pystoi
import numpy as np

import streamndr

CLIPS, SECONDS = 32, 4


def against_batch_pystoi(rate=16_000):
    clean, processed = (signal.reshape(CLIPS, -1) for signal in pair(CLIPS * SECONDS, rate))

    def ours():
        return streamndr.score_many(clean, processed, rate, measures="stoi", delay=0)["stoi"]

    def theirs():
        return batch_pystoi.stoi(clean, processed, rate)

    assert np.abs(ours() - theirs()).max() < 1e-4
    our_time, their_time = quickest(ours, theirs, budget=2)
    heading("STOI on every core", "`score_many`, ms", "batch-pystoi, ms", "Speed-up")
    row(f"{CLIPS} clips of {SECONDS} s at {rate / 1000:g} kHz", 1e3 * our_time, 1e3 * their_time, their_time / our_time)


if __name__ == "__main__":
    in_both_builds(against_batch_pystoi)
