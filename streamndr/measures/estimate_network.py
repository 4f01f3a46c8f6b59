"""The network that finds the speech in noisy bands: a dense layer, an LSTM and another dense layer."""

from functools import cache
from pathlib import Path
from typing import Final

import numpy as np

from streamndr.dsp.bands import BAND_LANES, BANDS
from streamndr.measures.estimate_features import FEATURES, IS_FEATURE
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, floats, load, maximum, minimum, multiply_add, store

WEIGHTS = Path(__file__).parents[1] / "data" / "estimate.npz"
_WIDTH = 2 * BAND_LANES


class Layer(Struct):
    """A matrix, in blocks of as many columns as there are registers for. A block's last row is its biases."""

    inputs: Final[int]
    blocks: Floats

    def __init__(self, matrix: Floats) -> None:
        self.inputs, self.blocks = len(matrix) - 1, np.ravel(np.hsplit(matrix, matrix.shape[1] // _WIDTH))

    @compiled
    def apply(self, values: Floats, block: int) -> Vector:
        start = block * (self.inputs + 1) * _WIDTH
        sums = load(self.blocks, start + self.inputs * _WIDTH, _WIDTH)
        for row in range(self.inputs):
            sums = multiply_add(load(self.blocks, start + row * _WIDTH, _WIDTH), values[row], sums)
        return sums


class Memory(Cumulative):
    hidden: Floats
    """The first layer's outputs, then the LSTM's."""
    cells: Floats
    outputs: Floats
    """The share of speech in each band, then the chance of speech."""

    def __init__(self) -> None:
        self.hidden, self.cells, self.outputs = (np.zeros(size * _WIDTH, np.float32) for size in (2, 1, 1))


class Network(Struct):
    first: Layer
    gates: Layer
    last: Layer
    shown: Floats
    memory: Memory

    def __init__(self) -> None:
        self.first, self.gates, self.last = _layers()
        self.shown, self.memory = np.zeros(FEATURES, np.float32), Memory()

    @compiled
    def forget(self) -> None:
        memory, zeros = self.memory, floats(0.0, _WIDTH)
        store(memory.hidden, _WIDTH, zeros)
        store(memory.cells, 0, zeros)
        store(memory.outputs, 0, zeros)

    @compiled
    def step(self, features: Vector) -> None:
        memory, hidden = self.memory, self.memory.hidden
        store(self.shown, 0, features)
        store(hidden, 0, maximum(self.first.apply(self.shown, 0), 0))
        taken, kept = _sigmoid(self.gates.apply(hidden, 0)), _sigmoid(self.gates.apply(hidden, 1))
        cells = kept * load(memory.cells, 0, _WIDTH) + taken * _tanh(self.gates.apply(hidden, 2))
        store(memory.cells, 0, cells)
        store(hidden, _WIDTH, _sigmoid(self.gates.apply(hidden, 3)) * _tanh(cells))
        store(memory.outputs, 0, _sigmoid(self.last.apply(hidden, 0)))

    @compiled
    def speech_shares(self) -> Vector:
        """Return how much of each band's value is speech."""
        return load(self.memory.outputs, 0, BAND_LANES)

    @compiled
    def chance_of_speech(self) -> float:
        chance: float = self.memory.outputs[BAND_LANES]
        return chance


@cache
def _layers() -> tuple[Layer, Layer, Layer]:
    """Read the weights, and spread them over the lanes in which bands travel."""
    with np.load(WEIGHTS) as stored:
        first, last = np.zeros((FEATURES + 1, _WIDTH), np.float32), np.zeros((2 * _WIDTH + 1, _WIDTH), np.float32)
        first[np.r_[IS_FEATURE, True]] = stored["first"]
        last[:, [*range(BANDS), BAND_LANES]] = stored["last"]
        return Layer(first), Layer(stored["gates"].astype(np.float32)), Layer(last)


@unrolled
def _tanh(values: Vector) -> Vector:
    """Lambert's continued fraction gives tanh(x / 2) as odd / even, and the double-angle formula does the rest."""
    half = minimum(maximum(0.5 * values, -4), 4)
    square = half * half
    odd = half * (135135 + square * (17325 + square * (378 + square)))
    even = 135135 + square * (62370 + square * (3150 + square * 28))
    result: Vector = 2 * odd * even / (odd * odd + even * even)
    return result


@unrolled
def _sigmoid(values: Vector) -> Vector:
    result: Vector = 0.5 + 0.5 * _tanh(0.5 * values)
    return result
