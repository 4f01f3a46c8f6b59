"""What users bring as arrays and options, through each of the Python interfaces."""

import sys
from functools import partial

import numpy as np
import pytest

import streamndr
from tests import signals, streams

RATE = 16_000


def monitored(clean, processed, rate=RATE, **options):
    monitor = streamndr.Monitor(rate, **options)
    return np.concatenate([monitor.push(clean, processed), monitor.finish()])


INTERFACES = {
    "score": lambda x, y, rate=RATE, **options: list(streamndr.score(x, y, rate, **options).values()),
    "trace": lambda x, y, rate=RATE, **options: streamndr.trace(x, y, rate, **options)["ndr"],
    "monitor": lambda x, y, rate=RATE, **options: monitored(x, y, rate, **options)["ndr"],
    "stoi": lambda x, y, rate=RATE: streamndr.stoi(x, y, rate),
}
OFFLINE = ["score", "trace", "stoi"]


def read_only(samples):
    return np.frombuffer(samples.astype(np.float32).tobytes(), np.float32)


def unaligned(samples):
    return np.frombuffer(b"\0" + samples.astype(np.float32).tobytes(), np.float32, offset=1)


FORMS = {
    "int16": lambda s: (s * 2**15).astype(np.int16),
    "big-endian int16": lambda s: (s * 2**15).astype(">i2"),
    "int32": lambda s: (s * 2**31).astype(np.int32),
    "uint8": lambda s: (s * 128 + 128).astype(np.uint8),
    "float16": lambda s: s.astype(np.float16),
    "float32": lambda s: s.astype(np.float32),
    "big-endian float32": lambda s: s.astype(">f4"),
    "list": lambda s: s.tolist(),
    "strided": lambda s: np.repeat(s.astype(np.float32), 2)[::2],
    "a packed field": lambda s: np.rec.fromarrays([s, 0 * s], "f4,i2")["f0"].view(np.ndarray),
    "reversed": lambda s: s[::-1].astype(np.float32)[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "one column": lambda s: s[:, None],
    "two channels": lambda s: np.stack([s, s], axis=1),
    "int16 channels": lambda s: (np.stack([s, s], axis=1) * 2**15).astype(np.int16),
}


@pytest.fixture(params=INTERFACES)
def measure(request):
    return INTERFACES[request.param]


@pytest.fixture(scope="module")
def pair():
    """Rounded to 8 bits, so that every sample format holds it exactly."""
    return [np.round(samples * 128) / 128 for samples in signals.pair(1.5)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_samples_scores_the_same(measure, pair, form):
    clean, processed = (FORMS[form](samples) for samples in pair)
    expected = measure(*pair)
    for given in (clean, processed), (clean, pair[1]), (pair[0], processed):
        np.testing.assert_allclose(measure(*given), expected, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(clean, FORMS[form](pair[0]))
    np.testing.assert_array_equal(processed, FORMS[form](pair[1]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.uint32, np.int64, bool, complex, str])
def test_samples_of_unknown_scale_are_refused(measure, pair, dtype):
    with pytest.raises((TypeError, ValueError), match=r"(?i)processed"):
        measure(pair[0], pair[1].astype(dtype))


@pytest.mark.parametrize("channels", [1, 2])
def test_channels_first_is_refused(measure, pair, channels):
    with pytest.raises(ValueError, match="first axis"):
        measure(*(np.tile(samples, (channels, 1)) for samples in pair))


@pytest.mark.parametrize("junk", [0.5, {}, [[0.1], [0.1, 0.2]], np.zeros((24_000, 1, 1)), np.zeros((24_000, 0))])
def test_what_is_not_a_signal_is_refused(measure, pair, junk):
    with pytest.raises((TypeError, ValueError)):
        measure(junk, pair[1])


@pytest.mark.parametrize("rate", [16_000.0, np.int32(16_000), np.float32(16_000)])
def test_a_whole_rate_may_have_any_numeric_type(measure, pair, rate):
    np.testing.assert_array_equal(measure(*pair, rate), measure(*pair))


@pytest.mark.parametrize("rate", [7999, 384_001, 16_000.5, 16, 0, -16_000, np.nan, np.inf, None, "fast", (8000,)])
def test_other_rates_are_refused(measure, pair, rate):
    with pytest.raises((TypeError, ValueError), match="rate"):
        measure(*pair, rate)


@pytest.mark.parametrize("interface", ["score", "trace", "monitor"])
@pytest.mark.parametrize(
    ("option", "values", "message"),
    [
        ("k_frames", [0, -1, 4097, 10**12], "4,?096"),
        ("l_frames", [0, 4097], "4,?096"),
        ("k_frames", [1.5, "many", np.nan], "k_frames"),
        ("max_delay", [-1, 60.1, np.inf, np.nan], "60"),
        ("delay", ["soon", np.nan, np.inf, 1e9], "delay"),
        ("snr_u_db", [0, -4, np.nan, np.inf], "snr_u_db"),
        ("gain_db", [np.nan, np.inf, 1e4, "loud"], "gain_db"),
        ("measures", ["sii", ["ndr", "sii"], [], ""], "c_short"),
        ("k_frame", [48], "k_frame"),
    ],
)
def test_bad_options_are_refused_with_what_is_allowed(pair, interface, option, values, message):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=message):
            INTERFACES[interface](*pair, **{option: value})


@pytest.mark.parametrize("change", ["late", "early", "inverted", "longer"])
def test_processed_is_aligned_and_the_common_part_scored(change):
    clean, processed = signals.pair(5)
    changed = {
        "late": signals.delayed(processed, 1234),
        "early": signals.delayed(processed, -100),
        "inverted": -processed,
        "longer": np.concatenate([processed, signals.noise(5 * RATE)]),
    }[change]
    expected = streamndr.score(clean, processed, RATE, delay=0)
    assert dict(streamndr.score(clean, changed, RATE)) == pytest.approx(dict(expected), abs=0.005)


@pytest.mark.parametrize("function", [streamndr.score, streamndr.trace])
@pytest.mark.parametrize("delay", [0.5, "auto"])
def test_output_that_ends_early_is_refused_unless_trimmed(function, delay):
    clean, processed = signals.pair(5)
    late = signals.delayed(processed, RATE // 2)
    function(clean, late[: -int(1.4 * RATE)], RATE, delay=delay)  # The delay explains half a second of it.
    with pytest.raises(ValueError, match="trim"):
        function(clean, late[: -int(1.6 * RATE)], RATE, delay=delay)


def test_trim_scores_the_common_part():
    clean, processed = signals.pair(5)
    trimmed = streamndr.score(clean, processed[:32_000], RATE, delay=0, trim=True)
    expected = streamndr.score(clean[:32_000], processed[:32_000], RATE, delay=0)
    assert dict(trimmed) == pytest.approx(dict(expected), abs=1e-4)


@pytest.mark.parametrize("count", [0, 1, 3999])
def test_score_refuses_under_a_quarter_of_a_second(pair, count):
    with pytest.raises(ValueError, match=r"0\.25 s"):
        streamndr.score(pair[0][:count], pair[1][:count], RATE)


def test_a_quarter_of_a_second_is_enough(pair):
    assert 0 < streamndr.score(pair[0][8000:12_000], pair[1][8000:12_000], RATE)["c_short"] < 1


@pytest.mark.parametrize("interface", OFFLINE)
def test_silent_clean_is_refused(pair, interface):
    with pytest.raises(ValueError, match=r"(?i)clean"):
        INTERFACES[interface](0 * pair[0], pair[1])


def test_a_monitors_summary_of_silent_clean_is_undefined(pair):
    monitor = streamndr.Monitor(RATE, measures="all")
    assert not streams.run(monitor, 0 * pair[0], pair[1])["active"].any()
    assert np.isnan(list(monitor.summary().values())).all()


@pytest.mark.parametrize("earlier_gain", [0, 1e7])
def test_windowed_measures_forget_silence_and_a_passage_140_db_louder(earlier_gain):
    clean, processed = (samples * 1e-6 for samples in signals.pair(5))
    gain = np.where(np.arange(len(clean)) < RATE, earlier_gain, 1)
    after = monitored(clean * gain, processed * gain, delay=0, gain_db=0, measures="all")
    never = monitored(clean, processed, delay=0, gain_db=0, measures="all")
    one_window_later = 125 + 192 + 1
    for names, start in [
        (["ndr", "c_short", "esc", "snr", "msc", "csii_live"], one_window_later),
        (["c_short_lp", "ncm"], one_window_later + 63),
    ]:
        streams.assert_close(after[start:], never[start:], names, tolerance=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 2e10, -1e300])
@pytest.mark.parametrize("stream", ["clean", "processed"])
class TestBadSamples:
    @staticmethod
    def spoiled(pair, stream, value):
        both = {"clean": pair[0].copy(), "processed": pair[1].copy()}
        both[stream][20_000:20_003] = value
        return both.values()

    @pytest.mark.parametrize("interface", OFFLINE)
    def test_are_refused_offline_with_the_stream_and_time(self, pair, interface, stream, bad):
        with pytest.raises(ValueError, match=rf"(?i){stream}.* 1\.250* s"):
            INTERFACES[interface](*self.spoiled(pair, stream, bad))

    def test_count_as_zero_in_a_monitor(self, pair, stream, bad):
        monitor = streamndr.Monitor(RATE, measures="all")
        expected = monitored(*self.spoiled(pair, stream, 0), measures="all")
        streams.assert_same_bits(streams.run(monitor, *self.spoiled(pair, stream, bad)), expected)
        assert monitor.summary().bad_samples == 3


def test_unrelated_signals_score_low_and_do_not_lock():
    scores = streamndr.score(signals.speech(6), signals.speech(6, start=17), RATE, measures="c_short,stoi")
    assert not scores.locked
    assert max(scores.values()) < 0.3


def test_pesq_refuses_over_30_s():
    pytest.importorskip("pesq")
    clean = signals.speech(31, 8000)
    with pytest.raises(ValueError, match="30 s"):
        streamndr.score(clean, clean, 8000, measures="pesq")


def test_pesq_says_how_to_install_it_when_it_is_missing(pair, monkeypatch):
    monkeypatch.setitem(sys.modules, "pesq", None)
    with pytest.raises(ImportError, match=r"pip install .*pesq"):
        streamndr.score(*pair, RATE, measures="pesq")
    assert "pesq" not in streamndr.score(*pair, RATE, measures="all")


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview])
def test_bare_bytes_are_refused_and_not_guessed_at(wrap):
    pcm = wrap((signals.speech(1) * 2**15).astype(np.int16).tobytes())
    whole = (partial(streamndr.score, sample_rate=16_000), partial(streamndr.stoi, fs_sig=16_000))
    for call in streamndr.Monitor(16_000).push, *whole:
        with pytest.raises(TypeError, match="frombuffer"):
            call(pcm, pcm)
