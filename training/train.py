"""Train the network that estimates clean bands from noisy speech, and write its weights.

pip install torch
python -m training.train SPEECH_FOLDER streamndr/data/estimate.npz
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import torch
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits

from streamndr.dsp.bands import BANDS
from streamndr.dsp.frame import RATE
from training.features import FINE_BINS, bands, features
from training.mixtures import STEPS, Mixer

FEATURES, WIDTH = 2 * BANDS + FINE_BINS, 64
BATCH, LENGTH = 32, 192


class Network(torch.nn.Module):
    """Gives logits for the share of speech in each band, and for the chance that someone is speaking."""

    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(FEATURES, WIDTH)
        self.memory = torch.nn.LSTM(WIDTH, WIDTH)
        self.last = torch.nn.Linear(2 * WIDTH, BANDS + 1)

    def forward(self, shown):
        present = torch.relu(self.first(shown))
        return self.last(torch.cat([present, self.memory(present)[0]], -1))

    def matrices(self):
        """Return each layer as one matrix with a row for each input, and then a row of biases."""
        memory = self.memory
        layers = {
            "first": (self.first.weight, self.first.bias),
            "gates": (torch.cat([memory.weight_ih_l0, memory.weight_hh_l0], 1), memory.bias_ih_l0 + memory.bias_hh_l0),
            "last": (self.last.weight, self.last.bias),
        }
        return {name: torch.vstack([w.T, b]).detach().half().numpy() for name, (w, b) in layers.items()}


def read_clips(folder):
    paths = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in (".flac", ".wav")]
    if not paths:
        raise SystemExit(f"{folder} has no FLAC or WAV files.")
    recordings = (soundfile.read(path, always_2d=True) for path in paths)
    return [scipy.signal.resample_poly(samples.mean(1), RATE, rate) for samples, rate in recordings]


def examples(mixer, count):
    """Return (time, example, column): features, the mixture's bands, the speech's, and whether there is speech."""
    mixtures = [mixer.example() for _ in range(count)]
    noisy, speech, is_speech = (np.stack(part, 1) for part in zip(*mixtures, strict=True))
    columns = [features(noisy), bands(noisy) + 1e-5, speech, is_speech]
    return torch.from_numpy(np.concatenate(columns, -1, dtype=np.float32)).half()


def loss(network, batch):
    shown, noisy, speech, is_speech = batch.float().split([FEATURES, BANDS, BANDS, 1], -1)
    shares, chance = network(shown).split([BANDS, 1], -1)
    total = 0.8 * binary_cross_entropy_with_logits(shares, (speech / noisy).clamp(max=1))
    total += 0.15 * binary_cross_entropy_with_logits(chance, is_speech)
    # NDR compares sums over time as ratios, so those are what must come out right, in weak bands too.
    both = torch.stack([torch.sigmoid(shares) * noisy, speech]) + 0.02 * noisy
    sums = both.unflatten(1, (-1, 16)).sum(2).flatten(2).mT
    for steps in 32, 96:
        estimate, truth = avg_pool1d(sums, steps // 16, 1).log()
        total += 0.4 * (estimate - truth).abs().mean()
    return total


def train(data, steps, rng):
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.05, anneal_strategy="linear")
    recent = []
    for step in range(1, steps + 1):
        start = rng.integers(STEPS - LENGTH + 1) if rng.random() < 0.8 else 0
        error = loss(network, data[start : start + LENGTH, rng.integers(data.shape[1], size=BATCH)])
        optimiser.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        recent.append(error.item())
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {np.mean(recent[-500:]):.4f}", flush=True)
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path, help="a folder of clean FLAC or WAV files, with one talker in each")
    parser.add_argument("weights", type=Path, help="the .npz file to write")
    parser.add_argument("--mixtures", type=int, default=16_000, help="each takes 0.2 MB")
    parser.add_argument("--steps", type=int, default=11_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # More threads would change the order of sums, and so the result.
    torch.set_flush_denormal(True)
    mixer = Mixer(read_clips(args.speech), rng)
    data = torch.empty(STEPS, args.mixtures, FEATURES + 2 * BANDS + 1, dtype=torch.half)
    for part in data.split(100, dim=1):
        part[:] = examples(mixer, part.shape[1])
    np.savez(args.weights, **train(data, args.steps, rng).matrices())


if __name__ == "__main__":
    main()
