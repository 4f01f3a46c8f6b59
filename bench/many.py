"""Time `score_many` against batch-pystoi, on a validation batch.

pip install batch-pystoi
python bench/many.py [SPEECH_FILE...]
"""

from common import heading, pair, quickest, row  # isort: skip

import batch_pystoi
import numpy as np

import streamndr
from streamndr.offline.threads import core_count

CLIPS, SECONDS = 32, 4


def against_batch_pystoi(rate):
    clean, processed = (signal.reshape(CLIPS, -1) for signal in pair(CLIPS * SECONDS, rate))

    def ours():
        return streamndr.score_many(clean, processed, rate, measures="stoi", delay=0)["stoi"]

    def theirs():
        return batch_pystoi.stoi(clean, processed, rate)

    difference = np.abs(ours() - theirs()).max()
    our_time, their_time = quickest(ours, theirs, budget=5)
    row(f"{rate / 1000:g} kHz", 1e3 * our_time, 1e3 * their_time, their_time / our_time, difference)


if __name__ == "__main__":
    batch = f"{CLIPS} clips of {SECONDS} s, {core_count()} cores"
    heading(batch, "`score_many`, ms", "batch-pystoi, ms", "Speed-up", "Largest difference")
    against_batch_pystoi(16_000)
