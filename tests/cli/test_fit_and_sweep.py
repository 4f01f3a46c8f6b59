import pytest

import streamndr
from tests import commands, corpora, signals

ROWS = corpora.treatments()


@pytest.fixture
def fit(tmp_path):
    def run(*words, rows=ROWS):
        return commands.run("fit", corpora.write_table(tmp_path / "t.csv", rows), "--target", "words", *words)

    return run


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return corpora.write_listening_test(tmp_path_factory.mktemp("listening"))


@pytest.mark.parametrize(
    ("words", "models"),
    [
        ("", "ndr c_short c_short,ndr csii csii,ndr"),
        ("-m csii,c_short,ndr", "csii,c_short,ndr"),
        ("-m c_short -m csii --with ndr,csii", "c_short c_short,ndr c_short,csii csii csii,ndr"),
    ],
)
def test_options_choose_the_models(fit, words, models):
    objects = fit(*words.split(), "--format", "json").json()
    assert [",".join(found["measures"]) for found in objects] == models.split()
    table, rows = fit(*words.split()).out, fit(*words.split(), "--format", "csv").csv()
    for found, row in zip(objects, rows, strict=True):
        model = streamndr.fit(ROWS, found["measures"], "words")
        assert (found["coefficients"], found["r"], found["sigma_e"]) == (
            list(model.coefficients),
            model.r,
            model.sigma_e,
        )
        assert f"{model.r:.3f}   {model.sigma_e:.3f}" in table
        assert float(row["b1"]) == model.coefficients[1]


def test_a_breakdown_fits_each_group_apart(fit, tmp_path):
    objects = fit("-m", "c_short", "--breakdown", "Noise", "--format", "json", "--plot", tmp_path / "a.svg").json()
    assert [found["group"] for found in objects] == [None, "car", "babble"]
    assert objects[2]["r"] == pytest.approx(streamndr.fit(ROWS[1::2], "c_short", "words").r)
    assert "babble" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "where treatment is t0: too few" in fit("--breakdown", "treatment").err


@pytest.mark.parametrize("ratios", [(0, 5), (0, 0), ("0 dB", "5 dB")])
def test_a_column_of_mixing_ratios_is_not_taken_for_the_measure_snr(fit, ratios):
    rows = [row | {"SNR": ratios[index % 2]} for index, row in enumerate(ROWS)]
    assert fit(rows=rows) == fit()


def test_the_best_model_is_saved_and_a_failed_fit_leaves_it(fit, tmp_path):
    path = tmp_path / "model.json"
    assert "c_short + ndr" in fit("--save", path).err
    assert fit("--save", path, rows=ROWS[:2]).status == 2
    assert streamndr.load_model(path) == streamndr.fit(ROWS, "c_short,ndr", "words")
    assert "csii_live" in fit("-m", "csii", "--save", path).err
    assert "one of the inputs" in fit("--save", tmp_path / "t.csv").err


def test_ndr_is_tested_against_a_measure_of_the_users(fit, tmp_path):
    rows = [row | {"$own$": 40 * row["c_short"]} for row in ROWS]
    result = fit("-m", "$own$", "--with", "ndr", "--save", tmp_path / "m.json", "--plot", tmp_path / "a.svg", rows=rows)
    assert result.out.split()[-4:] == fit("-m", "c_short", "--with", "ndr").out.split()[-4:]
    assert "for Model.predict alone" in result.err
    assert "$own$ + NDR" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "$own$" in commands.refusal("score", "a.wav", "b.wav", "--model", tmp_path / "m.json")


def test_from_audio_and_listeners_to_a_live_prediction(manifest, tmp_path):
    scores, saved = tmp_path / "scores.csv", tmp_path / "model.json"
    assert commands.run("batch", manifest, "--k-frames", 48, "-o", scores).status == 0
    assert (
        commands.run(
            "fit", scores, "--target", "words", "--by", "treatment", "-m", "c_short,ndr", "--save", saved
        ).status
        == 0
    )
    monitor = streamndr.Monitor(16_000, model=saved, delay=0)
    reading = monitor.push(*signals.pair())[-1]
    assert monitor.settings.k_frames == 48
    assert reading["predicted"] == pytest.approx(streamndr.load_model(saved).predict(reading))
    assert "48" in commands.refusal("score", "a.wav", "b.wav", "--model", saved, "--k-frames", 96)


def test_each_point_of_a_sweep_is_a_batch_and_a_fit_with_those_options(manifest, tmp_path):
    words = ["sweep", manifest, "--target", "words", "--by", "treatment", "-m", "c_short,stoi", "--l-frames", 96]
    points = commands.run(*words, "--format", "json").json()
    found = {(point["partner"], point["k_frames"], point["snr_u_db"]): point["r"] for point in points}
    for partner, k_frames, snr_u_db in [("c_short", 192, 4), ("c_short", 1, 0.25), ("stoi", 256, 15)]:
        rows = streamndr.batch(manifest, measures=[partner, "ndr"], k_frames=k_frames, l_frames=96, snr_u_db=snr_u_db)
        model = streamndr.fit(rows, [partner, "ndr"], "words", by="treatment")
        assert found[partner, k_frames, snr_u_db] == pytest.approx(model.r, abs=1e-4)
    table = commands.run(*words, "--plot", tmp_path / "a.svg").out
    assert f"r = {found['stoi', 192, 4]:.3f}  --k-frames 192 --snr-u-db 4" in table
    assert "STOI + NDR" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_a_sweep_stops_at_a_broken_pair(manifest):
    broken = manifest.with_name("broken.csv")
    broken.write_text(manifest.read_text(encoding="utf-8").replace("x-5dB_8_0", "gone"))
    message = commands.refusal("sweep", broken, "--target", "words")
    assert "line 3" in message
    assert "gone.wav" in message
