"""Delays that are counted in audio, and so are the same on every machine."""

import copy
import math
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from streamndr.audio.enhancer import Enhancer
from streamndr.catalogue import describe
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.latency.material import Material, lagging_monitor
from streamndr.offline.scoring import score
from streamndr.options import Options

THRESHOLD = 0.7
"""A loss of speech shows when a reading is under this, on a scale from the measure's worst at 0 to its best at 1."""
LOSSES = 8
SECONDS_BETWEEN_LOSSES = 2.3


def look_ahead(material: Material, **options: Unpack[Options]) -> float:
    """The most audio that must follow a frame's last sample before its reading comes out, in seconds."""
    monitor, lead_in = lagging_monitor(material.rate, **options)
    return max(
        float(lead_in + count / material.rate - frame_end)
        for count, blocks in enumerate(material.blocks(1, material.rate // 4), start=1)
        for frame_end in monitor.push(*blocks)["time"]
    )


def reactions(material: Material, **options: Unpack[Options]) -> dict[str, dict[str, float]]:
    """For each measure, the median and worst time from muting perfect output to a reading that shows it.

    A measure that averages over everything so far may never show it, and its time is then infinite.
    """
    options["gain_db"] = 0.0
    monitor, lead_in = lagging_monitor(material.rate, **options)
    window = HOP_SECONDS * max(monitor.settings.k_frames, monitor.settings.l_frames)
    step = round(SECONDS_BETWEEN_LOSSES * material.rate)
    warm_up = watched = math.ceil((window + 2) / SECONDS_BETWEEN_LOSSES)
    speech = [clean for clean, _ in material.blocks(step, warm_up + LOSSES + watched)]

    # Muting does a measure of the pauses no harm.
    times: dict[str, list[float]] = {name: [] for name in monitor.names if not describe(name).in_pauses}
    for index, clean in enumerate(speech[: warm_up + LOSSES]):
        if index >= warm_up:
            lost = np.concatenate(speech[index : index + watched])
            readings = copy.copy(monitor).push(lost, np.zeros_like(lost))
            since = readings["time"] - lead_in - index * step / material.rate
            for measure in map(describe, times):
                merit = 1 - measure.badness(readings[measure.name])
                times[measure.name].append(since[merit < THRESHOLD].min(initial=math.inf))
        monitor.push(clean, clean)
    return {name: {"median": float(np.median(t)), "worst": float(max(t))} for name, t in times.items()}


@dataclass(frozen=True)
class EnhancerDelay:
    """How late an enhancer's output is, in seconds. A listener waits for the sum of the two."""

    delay: float
    """How far the speech in its output lags the input. NaN if no speech was found there."""
    buffering: float
    """The most input that it held back at the end of a call."""


def enhancer_delay(enhancer: Enhancer, material: Material, block: int) -> EnhancerDelay:
    """Run some eight seconds of noisy speech through an enhancer, and align its output."""
    clean, noisy = zip(*material.blocks(block, math.ceil(8 * material.rate / block)), strict=True)
    # An enhancer may return the same buffer every time.
    output = [enhancer(samples).copy() for samples in noisy]
    held = np.cumsum([block - len(samples) for samples in output])
    if abs(held[-1]) > 2 * material.rate:
        raise ValueError(
            f"The enhancer {enhancer.name} returned {sum(map(len, output)):,} samples for "
            f"{len(output) * block:,}. It must keep up with its input, at the same rate."
        )
    scores = score(np.concatenate(clean), np.concatenate(output), material.rate, trim=True)
    return EnhancerDelay(scores.delay if scores.locked else math.nan, max(0, int(held.max())) / material.rate)
