"""Small corpora and listening tests, made from the bundled speech."""

import csv

import numpy as np

from tests import signals

NAMES = ("a", "b", "talker/c")


def write_folders(root):
    """Write clean/, noisy/ and harsh/, with three sentences each."""
    for index, name in enumerate(NAMES):
        clean = signals.speech(2.0, start=2.0 * index)
        noisy = signals.mix(clean, 5.0, seed=index)
        for folder, samples in {
            "clean": clean,
            "noisy": noisy,
            "harsh": signals.suppress(noisy, 16_000, 30),
        }.items():
            (root / folder / name).parent.mkdir(parents=True, exist_ok=True)
            signals.write(root / folder / f"{name}.wav", samples)
    return root


def write_listening_test(root):
    """Write a manifest of 8 treatments by 2 sentences, with invented scores, and return its path."""
    rows = []
    for sentence in range(2):
        clean = signals.speech(2.5, 8000, start=3.0 * sentence)
        signals.write(root / f"clean{sentence}.wav", clean, 8000)
        for snr in (-5, 5):
            for strength in (1, 8, 30, 100):
                name = f"{snr}dB_{strength}"
                processed = signals.suppress(signals.mix(clean, snr, sentence), 8000, strength)
                signals.write(root / f"x{name}_{sentence}.wav", processed, 8000)
                words = round(65 + 3 * snr - 0.3 * strength + sentence)
                rows.append(
                    {
                        "clean": f"clean{sentence}.wav",
                        "processed": f"x{name}_{sentence}.wav",
                        "treatment": name,
                        "words": words,
                    }
                )
    return write_table(root / "manifest.csv", rows)


def treatments(count=24, seed=0):
    """Rows whose `words` follow Eq. 26 on c_short and ndr, with some scatter."""
    random = np.random.default_rng(seed)
    c_short, ndr, csii = random.uniform(0.3, 1.0, (3, count))
    words = np.clip(1 / (1 + np.exp(5 - 5 * c_short - 3 * ndr)) + random.normal(0, 0.03, count), 0.02, 1)
    values = np.column_stack([ndr, c_short, csii, words]).round(4).tolist()
    return [
        {"treatment": f"t{index}", "noise": ("car", "babble")[index % 2]}
        | dict(zip(("ndr", "c_short", "csii", "words"), row, strict=True))
        for index, row in enumerate(values)
    ]


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
