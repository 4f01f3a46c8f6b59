"""Count the alarms of `watch --max lost=0.2`: for mutes, which should raise one, and for real enhancers.

python bench/dropouts.py --noise STREET_FILE [--babble FILE] [--minutes 60] SPEECH_FILE...
"""

from common import BUNDLED_SPEECH, heading, read, row  # isort: skip

import argparse
import tempfile
from pathlib import Path

import enhancers
import numpy as np
import scipy.signal
import soundfile

import streamndr
from streamndr.readings import in_speech, joined

RATE, SNR_DB = 16_000, 10
MUTE, BETWEEN_MUTES = RATE // 2, 10 * RATE
RANDOM = np.random.default_rng(0)


def shuffled(paths, minutes):
    """Play the files at one level, again and again in a new order."""
    clips, length = (
        [0.04 * clip / clip.std() for clip in (read(path, RATE) for path in paths)],
        round(minutes * 60 * RATE),
    )
    rounds = 1 + length // sum(map(len, clips))
    return np.concatenate([clips[i] for _ in range(rounds) for i in RANDOM.permutation(len(clips))])[:length]


def with_noise(clean, path):
    noise = np.resize(read(path, RATE), len(clean))
    return clean + noise * clean.std() / noise.std() * 10 ** (-SNR_DB / 20)


def watch(clean, processed):
    """Return the readings and the alarms."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "both.wav")
        soundfile.write(path, np.stack([clean, processed], axis=1, dtype=np.float32), RATE, "FLOAT")
        with streamndr.watch(path, max={"lost": 0.2}, measures="ndr,c_short,lost,noise_db") as session:
            return joined([update.readings for update in session.updates()]), session.alarms


def mutes(clean):
    """A mute is in speech if four fifths of its 20 ms pieces are within 20 dB of clean's mean power."""
    starts = np.arange(BETWEEN_MUTES, len(clean) - BETWEEN_MUTES, BETWEEN_MUTES)
    starts += RANDOM.integers(2 * RATE, size=len(starts))
    spans, muted = starts[:, None] + np.arange(MUTE), clean.copy()
    muted[spans] = 0
    began = np.array([alarm.began for alarm in watch(clean, muted)[1]])
    caught = np.array([np.any((start < began) & (began < start + 2)) for start in starts / RATE])
    spoken = np.mean(
        np.mean(clean[spans].reshape(len(starts), -1, RATE // 50) ** 2, axis=2) > clean.var() / 100, axis=1
    )
    heading("Mutes of 0.5 s", "Number", "With an alarm, %")
    for name, chosen in ("In speech", spoken >= 0.8), ("Over a third of it speech", spoken > 1 / 3):
        row(name, chosen.sum(), 100 * caught[chosen].mean())


def chains(clean, street, babble):
    heading("Chain", "Alarms", "Seconds in alarm", "Median `lost`", "Highest", "Median `noise_db`", "Highest")
    for noise, path in ("street noise", street), ("babble", babble):
        if path:
            noisy = with_noise(clean, path)
            for name, enhance in {
                "RNNoise": enhancers.rnnoise,
                "WebRTC 2": enhancers.webrtc,
                "Opus": enhancers.opus,
            }.items():
                report(f"{name} in {noise}", clean, enhance(noisy, RATE))
    telephone = scipy.signal.butter(8, (300, 3400), "bandpass", fs=RATE, output="sos")
    report("300 to 3,400 Hz", clean, scipy.signal.sosfilt(telephone, clean))
    report("A copy", clean, clean)


def report(name, clean, processed):
    readings, alarms = watch(clean, processed)
    lost, noise = readings["lost"][in_speech(readings)], readings["noise_db"][readings["ready"]]
    seconds = round(sum(alarm.ended - alarm.began for alarm in alarms))
    row(name, len(alarms), seconds, *np.nanquantile(lost, [0.5, 1]), *np.nanquantile(noise, [0.5, 1]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("speech", nargs="*", default=[BUNDLED_SPEECH])
    parser.add_argument("--noise")
    parser.add_argument("--babble")
    parser.add_argument("--minutes", type=float, default=3)
    arguments = parser.parse_args()
    speech = shuffled(arguments.speech, arguments.minutes)
    mutes(speech)
    chains(speech, arguments.noise, arguments.babble)
