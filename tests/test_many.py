"""`score_many`, and tensors in every Python call."""

import numpy as np
import pytest

import streamndr
from tests import signals

RATE = 16_000


class Tensor:
    """Stands in for a PyTorch tensor, which NumPy cannot read while it has gradients or is bfloat16."""

    def __init__(self, values, *, requires_grad=True, bfloat16=True):
        self.values, self.shape, self.requires_grad, self.bfloat16 = values, values.shape, requires_grad, bfloat16

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad or self.bfloat16:
            raise RuntimeError("Can't call numpy() on this tensor.")
        return self.values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, index):
        return Tensor(self.values[index], requires_grad=self.requires_grad, bfloat16=self.bfloat16)

    def detach(self):
        return Tensor(self.values, requires_grad=False, bfloat16=self.bfloat16)

    def cpu(self):
        return self

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def element_size(self):
        return 2 if self.bfloat16 else self.values.itemsize

    def float(self):
        return Tensor(self.values, requires_grad=self.requires_grad, bfloat16=False)


@pytest.fixture(scope="module")
def batch():
    pairs = [signals.pair(2, seed=seed, start=3 * seed) for seed in range(4)]
    return [np.array(side, np.float32) for side in zip(*pairs, strict=True)]


def assert_rows(rows, pairs, rate=RATE, **options):
    for row, pair in zip(rows, pairs, strict=True):
        expected = streamndr.score(*pair, rate, **options).as_dict() | {"error": ""}
        np.testing.assert_equal(dict(zip(rows.dtype.names, row.item(), strict=True)), expected)


@pytest.mark.parametrize("form", [np.asarray, list, iter, Tensor, lambda clips: clips[:, None], lambda c: c[..., None]])
def test_each_row_is_what_score_gives(batch, form):
    rows = streamndr.score_many(*map(form, batch), RATE, measures="ndr,stoi")
    assert_rows(rows, zip(*batch, strict=True), measures="ndr,stoi")


def test_stoi_alone_at_a_given_delay_has_the_same_values_and_no_attributes(batch):
    rows = streamndr.score_many([0 * batch[0][0], *batch[0][1:]], batch[1], RATE, measures="stoi", delay=0)
    assert rows.dtype.names == ("stoi", "error")
    assert "too little speech" in rows["error"][0]
    expected = [streamndr.score(*pair, RATE, measures="stoi", delay=0)["stoi"] for pair in zip(*batch, strict=True)]
    np.testing.assert_array_equal(rows["stoi"], [np.nan, *expected[1:]])


def test_lengths_cut_off_the_padding_at_each_rate(batch):
    lengths = np.array([32_000, 20_000, 16_000, 24_000])
    clean, processed = batch[0], batch[1][:, ::2]
    rows = streamndr.score_many(clean, processed, (RATE, 8000), Tensor(lengths, bfloat16=False), delay=0)
    pairs = [(x[:count], y[: count // 2]) for x, y, count in zip(clean, processed, lengths, strict=True)]
    assert_rows(rows, pairs, (RATE, 8000), delay=0)


def test_a_clip_that_cannot_be_scored_gives_nan_and_its_reason(batch, tmp_path):
    clean, processed = (list(side) for side in batch)
    clean[0], processed[1], processed[2] = 0 * clean[0], np.nan * processed[1], tmp_path / "lost.wav"
    rows = streamndr.score_many(clean, processed, RATE)
    assert np.isnan(rows["ndr"][:3]).all()
    for reason, word in zip(rows["error"], ["silent", "NaN", "lost.wav"], strict=False):
        assert word in reason
    assert_rows(rows[3:], [(clean[3], processed[3])])


def test_an_empty_batch_has_no_rows():
    assert streamndr.score_many([], [], RATE, [])["ndr"].shape == (0,)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x, y: (x[0], y[0]), "shape"),
        (lambda x, y: (x.T, y.T), "shape"),
        (lambda x, y: (x, y[:3]), "4 clips"),
        (lambda x, y: ("clean.wav", "out.wav"), "batch of clips"),
        (lambda x, y: (x[0].tolist(), y[0].tolist()), "list of clips"),
        (lambda x, y: (x, [None] * 4), "list of clips"),
        (lambda x, y: (x.astype(np.int64), y), "int64"),
    ],
)
def test_a_mistake_in_the_whole_batch_raises(batch, spoil, message):
    with pytest.raises((TypeError, ValueError), match=message):
        streamndr.score_many(*spoil(*batch), RATE)


@pytest.mark.parametrize("lengths", [[1.0, 0.9, 0.8, 0.5], [16_000], [0, 0, 0, -1], [0, 0, 0, 32_001]])
def test_lengths_must_count_samples(batch, lengths):
    with pytest.raises(ValueError, match="lengths"):
        streamndr.score_many(*batch, RATE, lengths)


def test_files_take_no_lengths(batch):
    with pytest.raises(TypeError, match="files"):
        streamndr.score_many(batch[0][:1], ["out.wav"], RATE, [16_000])


@pytest.mark.parametrize("shape", [(4, 32_000), (4, 1, 32_000)])
def test_an_error_about_shape_names_score_many(batch, shape):
    with pytest.raises(ValueError, match="score_many"):
        streamndr.score(*(side.reshape(shape) for side in batch), RATE)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: streamndr.score(x, y, RATE)["ndr"],
        lambda x, y: streamndr.trace(x, y, RATE)["ndr"],
        lambda x, y: streamndr.stoi(x, y, RATE),
        lambda x, y: streamndr.Monitor(RATE).push(x, y)["ndr"],
    ],
)
def test_tensors_score_as_their_arrays_do(batch, call):
    clean, processed = batch[0][0], batch[1][0]
    np.testing.assert_array_equal(call(Tensor(clean), Tensor(processed)), call(clean, processed))
