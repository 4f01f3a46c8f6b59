"""`streamndr.watch` on files, pipes and enhancers."""

import numpy as np
import pytest
import soundfile

import streamndr
from streamndr.audio.raw_formats import RAW_FORMATS
from tests import enhancers, signals
from tests.live.watching import assert_same, finished, monitored, through_fifos, watched

CLEAN, PROCESSED = (samples.astype(np.float32) for samples in signals.pair(5))
LATE = signals.delayed(PROCESSED, 4000).astype(np.float32)


@pytest.mark.parametrize("options", [{}, {"delay": 0.25, "measures": "all", "model": "stoi-ieee"}])
def test_two_files_read_as_a_monitor_does(write, options):
    readings = watched(write("a.wav", CLEAN), write("b.wav", LATE), **options)
    assert_same(readings, monitored(CLEAN, LATE, **options))


def test_files_may_have_two_rates(write):
    fast = signals.speech(5, 44_100).astype(np.float32)
    readings = watched(write("a.wav", CLEAN), write("b.wav", fast, 44_100), delay=0)
    assert_same(readings, monitored(CLEAN, fast, (16_000, 44_100), delay=0))


def test_one_file_holds_both_streams_on_the_chosen_channels(write):
    expected = monitored(CLEAN, PROCESSED)
    assert_same(watched(write("two.wav", np.column_stack([CLEAN, PROCESSED]))), expected)
    three = write("three.wav", np.column_stack([PROCESSED, 0 * CLEAN, CLEAN]))
    assert_same(watched(three, channels=(2, 0)), expected)
    with pytest.raises(ValueError, match="Say which are clean and processed"):
        watched(three)


@pytest.mark.posix
@pytest.mark.parametrize("chunk", [999, 200_000, 1 << 30])
def test_two_fifos_with_one_writer_read_as_files_do(write, tmp_path, chunk):
    contents = [write(name, samples).read_bytes() for name, samples in [("a.wav", CLEAN), ("b.wav", LATE)]]
    assert_same(watched(*through_fifos(tmp_path, *contents, chunk=chunk)), monitored(CLEAN, LATE))


@pytest.mark.posix
@pytest.mark.parametrize("form", RAW_FORMATS)
def test_raw_pcm_reads_as_the_same_samples_with_a_header(tmp_path, form):
    subtype, endian = RAW_FORMATS[form]
    both, raw = np.column_stack([CLEAN, PROCESSED]), tmp_path / "both.raw"
    soundfile.write(raw, both, 16_000, subtype, endian)
    expected = watched(signals.write(tmp_path / "both.wav", both, subtype=subtype))
    assert_same(watched(raw, raw=form, rate=16_000), expected)
    assert_same(watched(*through_fifos(tmp_path, raw.read_bytes()), raw=form, rate=16_000.0), expected)


def test_processed_that_ends_early_is_an_error_after_its_readings_unless_trimmed(write):
    paths = write("a.wav", CLEAN), write("b.wav", PROCESSED[:48_000])
    readings = []
    with pytest.raises(ValueError, match=r"ended at 3\.0 s"):
        readings.extend(streamndr.watch(*paths))
    assert readings[-1]["time"] == pytest.approx(3, abs=0.01)
    assert len(watched(*paths, trim=True)) == len(readings)


def test_a_duration_does_not_excuse_processed_that_ended_long_before_it(write):
    with pytest.raises(ValueError, match=r"ended at 2\.0 s"):
        watched(write("a.wav", CLEAN), write("b.wav", PROCESSED[:32_000]), duration=4)


@pytest.mark.parametrize(("missing", "trim", "skipped"), [(0.3, False, 0), (0.85, False, 0.5), (0.85, True, 0)])
def test_the_end_is_excused_for_the_delay_and_a_tenth_of_a_second(write, missing, trim, skipped):
    session = finished(write("a.wav", CLEAN), write("b.wav", LATE[: -round(missing * 16_000)]), trim=trim)[0]
    assert session.summary().skipped == pytest.approx(skipped, abs=0.03)


def test_processed_may_go_on_long_after_clean(write):
    readings = watched(write("a.wav", CLEAN), write("b.wav", np.tile(LATE, 4)), delay=0.25)
    assert readings["time"][-1] == pytest.approx(5, abs=0.01)


def test_the_duration_cuts_at_the_sample(write):
    readings = watched(write("a.wav", CLEAN), write("b.wav", PROCESSED), duration=2.5)
    assert_same(readings, monitored(CLEAN[:40_000], PROCESSED[:40_000]))


def test_bad_samples_are_counted_and_the_run_goes_on(write):
    spoiled = PROCESSED.copy()
    spoiled[[100, 40_000]] = np.nan, np.inf
    with streamndr.watch(write("a.wav", CLEAN), write("b.wav", spoiled)) as session:
        assert np.isfinite(list(session)[-1]["ndr"])
        assert session.summary().bad_samples == 2


def rig_streams(path, **arguments):
    blocks = [update.block for update in streamndr.watch(path, **arguments).updates()]
    return [np.concatenate(stream) for stream in list(zip(*blocks, strict=True))[:3]]


@pytest.mark.parametrize("snr_db", [-20, 0, 12.5])
@pytest.mark.parametrize("noise", ["pink", "white", "file"])
def test_a_rig_mixes_at_the_snr_given_and_never_clips(write, noise, snr_db):
    if noise == "file":
        noise = write("hiss.wav", signals.noise(30_000), 44_100)
    clean, _, noisy = rig_streams(write("a.wav", CLEAN), enhancer=enhancers.unchanged, noise=noise, snr_db=snr_db)
    assert 10 * np.log10(np.sum(clean**2) / np.sum((noisy - clean) ** 2)) == pytest.approx(snr_db, abs=0.2)
    assert np.abs(noisy).max() < 1
    assert len(clean) == len(CLEAN)


@pytest.mark.parametrize("seconds", [4, 10])
def test_an_enhancer_that_does_nothing_gains_and_loses_nothing(seconds):
    options = {"measures": "ndr,c_short", "model": "stoi-ieee", "duration": seconds}
    with streamndr.watch(signals.SPEECH_FILE, enhancer=enhancers.unchanged, **options) as session:
        list(session.updates())
        assert dict(session.untreated_summary()) == pytest.approx(dict(session.summary()), abs=1e-6)


def test_the_untreated_mixture_is_monitored_beside_an_enhancer_that_works_in_place(write):
    path, arguments = write("a.wav", CLEAN), {"enhancer": "tests.enhancers:quartered_in_place", "block_size": 333}
    clean, processed, noisy = rig_streams(path, **arguments)
    np.testing.assert_array_equal(processed, noisy / 4)
    readings = watched(path, delay=0, **arguments)
    assert_same(readings, monitored(clean, processed, delay=0, gain_db=0))
    np.testing.assert_array_equal(readings["untreated_ndr"], monitored(clean, noisy, delay=0)["ndr"])


def test_an_enhancer_may_buffer_lag_and_return_integers(write):
    last = watched(write("a.wav", CLEAN), enhancer=enhancers.Buffering)[-1]
    assert last["delay"] == pytest.approx(0.02, abs=1e-4)
    assert last["c_short"] == pytest.approx(last["untreated_c_short"], abs=0.01)


def test_an_enhancer_that_buffers_for_seconds_is_heard_to_the_end(write):
    held = []

    def slow(block):
        held.append(block)
        return held.pop(0) if len(held) > 200 else block[:0]

    _, processed, noisy = rig_streams(write("a.wav", CLEAN), enhancer=slow)
    np.testing.assert_array_equal(processed, noisy)
    assert len(processed) == len(CLEAN)


def test_an_enhancer_takes_literal_arguments(write):
    _, processed, noisy = rig_streams(write("a.wav", CLEAN), enhancer="numpy:multiply(0.5)")
    np.testing.assert_array_equal(processed, noisy / 2)


def test_a_file_is_looped_and_resampled_for_an_enhancer(write):
    arguments = {"enhancer": enhancers.unchanged, "noise": "none", "rate": 48_000, "loop": True, "duration": 12}
    clean, processed, _ = rig_streams(write("a.wav", CLEAN), **arguments)
    assert len(clean) == 12 * 48_000
    np.testing.assert_array_equal(processed[: 2 * 48_000], clean[10 * 48_000 :])


@pytest.mark.posix
def test_an_enhancer_takes_speech_from_a_pipe(write, tmp_path):
    paths = through_fifos(tmp_path, write("a.wav", CLEAN).read_bytes())
    assert 0.2 < watched(*paths, enhancer=enhancers.unchanged)[-1]["c_short"] < 0.9


@pytest.mark.parametrize(
    ("enhancer", "message"),
    [
        ("tests.enhancers", "as module:name"),
        ("absent:run", "No module named 'absent'$"),
        ("tests.enhancers:absent", "has no attribute 'absent'"),
        ("tests.enhancers:NOT_CALLABLE", "must be a function or a class"),
        ("tests.enhancers:forgetful", "returned None"),
        ("tests.enhancers:halved_rate", "must keep up with its input"),
        (f"{enhancers.__file__}:broken", r"raised RuntimeError: no weights were loaded \(enhancers.py, line \d+\)"),
    ],
)
def test_a_faulty_enhancer_is_named_with_its_fault(enhancer, message):
    with pytest.raises(ValueError, match=message):
        watched(signals.SPEECH_FILE, enhancer=enhancer)


@pytest.mark.parametrize(
    ("count", "arguments", "message"),
    [
        (0, {}, "Nothing to watch"),
        (1, {}, "is mono"),
        (2, {"snr_db": 0}, "--snr-db does not apply to two files"),
        (2, {"enhancer": abs}, "name one file"),
        (2, {"rate": 16_000}, "gives its own rate"),
        (2, {"raw": "s16le"}, "Give --rate"),
        (2, {"raw": "s16le", "rate": 4000}, "from 8000 to 384000"),
        (2, {"measures": "stoi"}, "stoi_live"),
        (2, {"duration": 0}, "more than 0"),
        (1, {"channels": (1, 1)}, "two different channels"),
        (1, {"enhancer": abs, "snr_db": float("nan")}, "SNR must be"),
    ],
)
def test_arguments_that_make_no_sense_are_refused(count, arguments, message):
    with pytest.raises(ValueError, match=message):
        streamndr.watch(*[signals.SPEECH_FILE] * count, **arguments)


def test_every_ordinary_format_reads_as_score_does_or_is_refused_alike(shared):
    for path in sorted((shared / "audio" / "formats").iterdir()):
        try:
            expected = streamndr.trace(path, path, delay=0, gain_db=-12)
        except ValueError as error:
            with pytest.raises(ValueError, match="ffmpeg") as refusal:
                watched(path, path)
            assert str(refusal.value) == str(error)
        else:
            assert_same(watched(path, path, delay=0, gain_db=-12), expected)
            assert len(watched(path, enhancer=enhancers.unchanged, duration=0.5)) > 50


def test_a_rate_out_of_range_or_an_unknown_noise_is_refused_by_name(write):
    slow, speech = write("slow.wav", CLEAN, 100), signals.SPEECH_FILE
    for paths, rig in [((speech, slow), {}), ((speech,), {"enhancer": abs, "noise": slow})]:
        with pytest.raises(ValueError, match=r"slow\.wav is at 100 Hz"):
            streamndr.watch(*paths, **rig)
    with pytest.raises(FileNotFoundError, match="brown is not pink, white, none or a file"):
        streamndr.watch(speech, enhancer=abs, noise="brown")
