from functools import partial

import numpy as np
import pytest

from streamndr.audio.enhancer import load_enhancer
from tests import enhancers

BLOCK = np.ones(160, np.float32)


@pytest.mark.parametrize(
    ("enhancer", "first", "second"),
    [
        ("tests.enhancers:scaled()", 1, 1),
        ("tests.enhancers:scaled(-0.5)", -0.5, -0.5),
        ("tests.enhancers:scaled (label='a:b(c)', gain=2)", 2, 2),
        (f"{enhancers.__file__}:scaled(gain=2, label={{'a': [None]}})", 2, 2),
        ("tests.enhancers:Muting(0.01)", 1, 0),
        (partial(enhancers.Muting, seconds=0.01), 1, 0),
    ],
)
def test_arguments_create_a_class_and_follow_a_functions_block(enhancer, first, second):
    ready = load_enhancer(enhancer, 16_000)
    assert (ready(BLOCK)[0], ready(BLOCK)[0]) == (first, second)


@pytest.mark.parametrize(
    "arguments",
    ["(gain=abs(1))", "(soft)", "(gain=1", "(1)(2)", "(1) + 1", "(**{'gain': 1})", "(*[1])", "(gain=1, gain=2)"],
)
def test_only_literals_are_taken(arguments):
    with pytest.raises(ValueError, match="must be literals"):
        load_enhancer(f"tests.enhancers:scaled{arguments}", 16_000)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("scaled(gian=1)", r"'gian'.*It takes \(block, gain"), ("Muting(1, sample_rate=8000)", "use --rate")],
)
def test_wrong_arguments_are_refused_before_any_audio(spec, message):
    with pytest.raises(ValueError, match=message):
        load_enhancer(f"tests.enhancers:{spec}", 16_000)


def test_two_files_of_one_name_are_two_enhancers(tmp_path):
    for gain in (2, 3):
        (tmp_path / f"v{gain}").mkdir()
        (tmp_path / f"v{gain}" / "denoise.py").write_text(f"def run(block): return {gain} * block", encoding="utf-8")
    assert [load_enhancer(f"{tmp_path}/v{gain}/denoise.py:run", 8000)(BLOCK)[0] for gain in (2, 3)] == [2, 3]


def test_a_whole_signal_is_flushed_out_of_an_enhancer_that_buffers():
    signal = np.linspace(-0.5, 0.5, 12_345, dtype=np.float32)
    output = load_enhancer(enhancers.Buffering, 16_000).whole(signal, 16_000)
    assert output[320:][: len(signal)] == pytest.approx(signal, abs=1e-4)
    with pytest.raises(ValueError, match="must keep up"):
        load_enhancer(lambda block: block[:0], 16_000).whole(signal, 16_000)
