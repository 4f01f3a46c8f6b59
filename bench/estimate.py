"""How well `ndr_estimate` follows the true NDR of made-up calls, and what a push costs.

python bench/estimate.py                              # only the cost
python bench/estimate.py SPEECH_FOLDER NOISE_FOLDER   # the rest, which takes some minutes

Each noise makes two calls of 30 s at each SNR. A call has one talker, who pauses for 1 to 5 s between turns.
"""

from common import BUNDLED_SPEECH, heading, quickest, read, row  # isort: skip

import argparse
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import enhancers
import numpy as np
import scipy.signal
import scipy.stats

import streamndr
from streamndr.audio.wiener import WienerFilter
from streamndr.live.alarms import Alarms
from streamndr.readings import in_speech
from streamndr.report.limits import HOLD_SECONDS, Limit

RATE, SECONDS, SNRS, LIMIT = 16_000, 30, (0, 5, 10, 20), 0.7


def wiener(noisy, rate, strength_db):
    output = WienerFilter(rate, strength_db)(noisy.astype(np.float32))
    return np.pad(output, (0, len(noisy) - len(output)))


REAL = {
    "RNNoise": enhancers.rnnoise,
    **{f"WebRTC {level}": partial(enhancers.webrtc, level=level) for level in (1, 2, 4)},
    "WebRTC 4, twice": lambda noisy, rate: enhancers.webrtc(enhancers.webrtc(noisy, rate, 4), rate, 4),
    **{f"Wiener +{strength} dB": partial(wiener, strength_db=strength) for strength in (0, 10, 20)},
}


def made_outputs(clean, noisy):
    return {
        "Perfect": clean,
        "Bypass": noisy,
        "15 dB down": 0.178 * noisy,
        "Nothing over 800 Hz": scipy.signal.sosfiltfilt(scipy.signal.butter(8, 800, fs=RATE, output="sos"), clean),
        "Muted": 0 * noisy,
    }


def calls(speech_folder, noise_folder, seed):
    """Yield each call's noise, SNR, clean speech and noisy input. The SNR is that of the turns."""
    rng = np.random.default_rng(seed)
    talkers = [read(path, RATE) for path in rng.permutation(sorted(speech_folder.iterdir()))]
    above_rumble = scipy.signal.butter(2, 50, "high", fs=RATE, output="sos")
    noises = {p.stem: scipy.signal.sosfilt(above_rumble, read(p, RATE)) for p in sorted(noise_folder.iterdir())}
    for index, (name, snr_db, _) in enumerate(product(noises, SNRS, range(2))):
        turn = talkers[index % len(talkers)]
        turn = 0.04 * turn / turn.std()
        turns = [np.r_[turn, np.zeros(round(RATE * rng.uniform(1, 5)))] for _ in range(SECONDS)]
        clean = np.concatenate([np.zeros(RATE), *turns])[: SECONDS * RATE]
        noise = np.resize(np.roll(noises[name], rng.integers(len(noises[name]))), len(clean))
        yield name, snr_db, clean, clean + noise / noise.std() * 0.04 * 10 ** (-snr_db / 20)


def live(noisy, output):
    """Return the readings of a monitor with default options, and how many alarms they raise."""
    monitor = streamndr.Monitor(RATE, reference="noisy")
    readings = monitor.push(noisy, output)
    alarms = Alarms([Limit("ndr_estimate", LIMIT, is_minimum=True)], HOLD_SECONDS)
    alarms.check(readings)
    return readings, len(alarms.past) + len(alarms.sounding)


def with_a_dropout(clean, rng):
    """Mute 3 s in which the talker speaks."""
    is_turn = np.convolve(clean[::160] != 0, np.ones(300), "valid") > 270
    start = 160 * rng.choice(500 + np.flatnonzero(is_turn[500:-100]))
    return np.r_[clean[:start], np.zeros(3 * RATE), clean[start + 3 * RATE :]]


def study(speech_folder, noise_folder, seed):
    """Return a record for each call and output, and one for each call."""
    outputs, whole_calls, rng = [], [], np.random.default_rng(seed)
    for noise, snr_db, clean, noisy in calls(speech_folder, noise_folder, seed):
        call = {"noise": noise, "snr_db": snr_db}
        real = {name: enhance(noisy, RATE) for name, enhance in REAL.items()}
        for name, output in (real | made_outputs(clean, noisy)).items():
            true = streamndr.trace(clean, output, RATE, gain_db=0, measures="ndr")
            readings, alarms = live(noisy, output)
            true = true[in_speech(true)]
            naive = streamndr.trace(noisy, output, RATE, gain_db=0, measures="ndr")
            at_truth = partial(np.interp, true["time"])
            errors = {
                "error": np.abs(at_truth(readings["time"], readings["ndr_estimate"]) - true["ndr"]).mean(),
                "naive_error": np.abs(at_truth(naive["time"], naive["ndr"]) - true["ndr"]).mean(),
            }
            scores = streamndr.score(noisy, output, RATE, reference="noisy")
            delays = np.median(true["delay"]), readings["delay"][-1], scores.delay
            outputs.append(
                call | errors | {"name": name, "true": true["ndr"].mean(), "estimate": scores["ndr_estimate"]}
                | {"trusted": at_truth(readings["time"], readings["active"]).mean(), "alarms": alarms}
                | {"aligned": readings["locked"][-1] and scores.locked and np.ptp(delays) < 0.004}
            )  # fmt: skip
        whole_calls.append(call | {"dropout_alarms": live(noisy, with_a_dropout(clean, rng))[1]})
    return outputs, whole_calls


def column(records, key, **wanted):
    return np.array([one[key] for one in records if all(one[name] in values for name, values in wanted.items())], float)


def report(outputs, whole_calls):
    names = list(dict.fromkeys(one["name"] for one in outputs))
    figures = defaultdict(list)
    for snrs in (*((snr,) for snr in SNRS), SNRS):
        get = partial(column, outputs, snr_db=snrs)
        means = {name: [np.nanmean(get(key, name=[name])) for key in ("true", "estimate")] for name in names}
        for title, figure in {
            "Running error, real enhancers": get("error", name=REAL).mean(),
            "Running error, all outputs": get("error").mean(),
            "The same with the input taken as clean": get("naive_error").mean(),
            "Spearman's rho, real enhancers": scipy.stats.spearmanr([means[name] for name in REAL]).statistic,
            "Spearman's rho, all outputs": scipy.stats.spearmanr(list(means.values())).statistic,
            "Share of speech that is `active`": get("trusted", name=["Perfect"]).mean(),
            "Share of real enhancers aligned": get("aligned", name=REAL).mean(),
            "Alarms for a perfect enhancer": int(get("alarms", name=["Perfect"]).sum()),
            "Share of muted calls with an alarm": np.mean(get("alarms", name=["Muted"]) > 0),
            "Share of 3 s dropouts with an alarm": np.mean(column(whole_calls, "dropout_alarms", snr_db=snrs) > 0),
        }.items():
            figures[title].append(figure)
    heading(f"{len(whole_calls) * SECONDS / 60:g} minutes", *(f"{snr} dB" for snr in SNRS), "All")
    for title, cells in figures.items():
        row(title, *cells)
    heading("Output", "True NDR", "Estimate", "Running error")
    for name in names:
        row(name, *(np.nanmean(column(outputs, key, name=[name])) for key in ("true", "estimate", "error")))
    heading("Noise", "Running error", "Share of speech that is `active`")
    for noise in dict.fromkeys(one["noise"] for one in outputs):
        row(noise, *(column(outputs, key, noise=[noise]).mean() for key in ("error", "trusted")))


def cost(rate=48_000):
    clean = read(BUNDLED_SPEECH, rate)[: 12 * rate]
    noisy = clean + np.random.default_rng(0).normal(0, clean.std() / 3, len(clean))
    blocks = list(zip(*(np.float32(signal).reshape(-1, 384) for signal in (noisy, np.roll(clean, 960))), strict=True))
    monitor, frame = streamndr.Monitor(rate, reference="noisy"), np.ones(256)

    def transforms():
        for _ in blocks:
            np.fft.rfft(frame)

    def pushes():
        for block in blocks:
            monitor.push(*block)

    times = quickest(transforms, pushes, budget=3)
    assert monitor.summary().locked
    heading('48 kHz, `reference="noisy"`, one hop', "us per call", "Times one rfft")
    for name, seconds in zip(("`numpy.fft.rfft` of 256 points", "`Monitor.push`"), times, strict=True):
        row(name, 1e6 * seconds / len(blocks), seconds / times[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path, nargs="?", help="a folder of clean recordings, by readers not trained on")
    parser.add_argument("noise", type=Path, nargs="?", help="a folder of recorded noises")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.speech and not args.noise:
        parser.error("give the folder of noises too")
    report(*study(args.speech, args.noise, args.seed)) if args.speech else cost()
