import shutil
from pathlib import Path

import numpy as np
import pytest

import streamndr
from tests import commands, signals


@pytest.fixture(scope="module")
def clean():
    return signals.speech(3.0)


@pytest.fixture
def pair(tmp_path, clean):
    """Write clean and a processed signal, by default an over-suppressed one that is 20 ms late."""

    def write(processed=None, original=clean, name="processed.wav"):
        if processed is None:
            processed = signals.delayed(signals.suppress(signals.mix(clean), 16_000), 320)
        return signals.write(tmp_path / "clean.wav", original), signals.write(tmp_path / name, processed)

    return write


def test_every_format_gives_the_scores_of_python(pair):
    files = pair()
    expected = streamndr.score(*files, measures="ndr,c_short,lost,noise_db")
    as_json = commands.run("score", *files, "--format", "json")
    assert (as_json.status, as_json.json()) == (0, expected.as_dict())
    [row] = commands.run("score", *files, "--format", "csv").csv()
    assert (list(row), float(row["ndr"]), row["locked"]) == (list(expected.as_dict()), expected["ndr"], "true")
    table = commands.run("score", *files).out
    assert f"{expected['c_short']:.4f}" in table
    assert "delay 20.0 ms" in table


def test_options_reach_the_score_from_between_the_files(pair):
    clean, processed = pair()
    words = "-m ndr -m esc --delay -0.01 --gain-db -3 --k-frames 48 --l-frames 96 --snr-u-db 6 --speech-only"
    expected = streamndr.score(
        clean,
        processed,
        measures=["ndr", "esc"],
        delay=-0.01,
        gain_db=-3,
        k_frames=48,
        l_frames=96,
        snr_u_db=6,
        speech_only=True,
    )
    assert commands.run("score", clean, *words.split(), processed, "--format=json").json() == expected.as_dict()


def test_stereo_is_a_pair_and_channels_count_from_1(pair, clean):
    mono, stereo = pair(np.column_stack([clean, clean / 4]))
    for words, ndr in (
        ([stereo], 0.6247),
        ([mono, stereo, "--channel", 1], 1),
        ([mono, stereo, "--channel", 2], 0.6247),
    ):
        assert commands.run("score", *words, "--gain-db=0", "--format=json").json()["ndr"] == pytest.approx(
            ndr, abs=1e-4
        )
    assert "2 channels" in commands.refusal("score", mono, stereo, "--channel", 3)


def test_a_limit_sets_the_status_and_brings_its_measure(pair):
    files = pair()
    assert commands.run("score", *files, "--min", "ndr=0.1", "--max", "c_short=0.99").status == 0
    result = commands.run("score", *files, "--min", "stoi=0.99", "--format", "json")
    assert result.status == 1
    assert f"stoi is {result.json()['stoi']:.4f}, which breaks --min stoi=0.99" in result.err


def test_a_model_adds_its_prediction(pair):
    scores = commands.run("score", *pair(), "--model", "stoi-ieee", "--format", "json").json()
    assert scores["predicted"] == pytest.approx(streamndr.load_model("stoi-ieee").predict(scores))


def test_remarks_name_the_option_that_helps(pair, clean):
    assert commands.run("score", *pair(clean)).err == ""
    assert "No alignment was found" in commands.run("score", *pair(signals.noise(len(clean)))).err
    assert "--gain-db 20.0" in commands.run("score", *pair(clean / 10), "--gain-db", 5).err
    paused = np.concatenate([clean, signals.noise(6 * 16_000, level_db=-70)])
    assert "--speech-only" in commands.run("score", *pair(paused, paused)).err
    assert commands.run("score", *pair(paused, paused), "--speech-only").err == ""


def test_bad_audio_is_refused_with_its_cause(pair, clean, tmp_path):
    assert "--trim" in commands.refusal("score", *pair(clean[:16_000]))
    assert commands.run("score", *pair(clean[:16_000]), "--trim").status == 0
    assert "0.25" in commands.refusal("score", *pair(clean[:100], clean[:100]))
    assert "processed" in commands.refusal("score", *pair(np.where(np.arange(len(clean)) == 8000, np.nan, clean)))
    assert r"no\x1b[2J.wav" in commands.refusal("score", tmp_path / "clean.wav", "no\x1b[2J.wav")


def test_every_format_is_scored(shared):
    for path in sorted((shared / "audio" / "formats").iterdir()):
        assert commands.run("score", path, path, "--format", "json").json()["ndr"] == pytest.approx(1)


def test_the_plot_shows_running_forms_and_keeps_a_name_as_text(pair, tmp_path):
    streamndr.Model(("csii",), (4, -7), k_frames=48).save(tmp_path / "model.json")
    files = pair(name="$^^bad{$.wav")
    result = commands.run(
        "score", *files, "-m", "stoi,snrloss", "--model", tmp_path / "model.json", "--plot", tmp_path / "a.svg"
    )
    assert result.status == 0
    drawn = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert all(label in drawn for label in ("NDR", "STOI (live)", "CSII (live)", "Speech removed", "bad{"))


def test_the_plots_title_tells_apart_files_whose_folders_have_one_name(pair, tmp_path):
    files = [tmp_path / system / "test" / "a.wav" for system in ("original", "denoised")]
    for source, file in zip(pair(), files, strict=True):
        file.parent.mkdir(parents=True)
        shutil.copy(source, file)
    assert commands.run("score", *files, "--plot", tmp_path / "a.svg").status == 0
    assert f"{Path('denoised/test/a.wav')} against {Path('original/test/a.wav')}" in (tmp_path / "a.svg").read_text()


def test_raw_pcm_is_scored_and_drawn_beside_a_file_with_a_header(pair, clean, tmp_path):
    (tmp_path / "a.pcm").write_bytes((32767 * signals.speech(3.0, 48_000)).astype("<i2").tobytes())
    words = "--raw", "s16le", "--rate", 48_000, "--format", "json", "--plot", tmp_path / "a.png"
    result = commands.run("score", pair()[0], tmp_path / "a.pcm", *words)
    assert (result.status, result.json()["c_short"]) == (0, pytest.approx(1, abs=0.01))


def test_what_could_not_be_drawn_is_refused_before_scoring(pair, tmp_path):
    clean, processed = pair()
    assert "twice" in commands.refusal("score", clean, "-", "--report", tmp_path / "a.html")
    assert ".html" in commands.refusal("score", clean, "--report", processed)


def test_a_score_loads_only_what_it_needs(pair):
    assert not commands.modules_loaded("score", *pair()) & {
        "scipy.signal",
        "scipy.linalg",
        "rich",
        "matplotlib",
        "jinja2",
        "sounddevice",
    }
