import dataclasses
import json
import math

import pytest

from streamndr import Model, load_model

# As the first release wrote it. Every later one must read this.
VERSION_1 = {
    "format": "streamndr-model",
    "version": 1,
    "measures": ["c_short", "ndr"],
    "coefficients": [5.0, -5.0, -3.0],
    "k_frames": 96,
    "l_frames": 192,
    "snr_u_db": 4.0,
    "r": 0.9,
    "sigma_e": 0.07,
    "treatments": 72,
}
MODEL = Model(("c_short", "ndr"), (5, -5, -3), 96, 192, 4.0, 0.9, 0.07, 72)


def test_prediction_is_equation_26():
    assert MODEL.predict({"ndr": 0.9, "c_short": 0.6}) == pytest.approx(1 / (1 + math.exp(5 - 3 - 2.7)))
    assert math.isnan(MODEL.predict({"ndr": math.nan, "c_short": 0.6}))
    assert Model(("ndr",), (0, 1e6)).predict({"ndr": 1}) == 0
    with pytest.raises(ValueError, match="needs c_short"):
        MODEL.predict({"ndr": 1})


@pytest.mark.parametrize(("name", "b0", "b1"), [("stoi-ieee", 9.6921, -17.4906), ("stoi-dantale", 7.0792, -14.5435)])
def test_published_mappings_are_built_in_and_run_live(name, b0, b1):
    expected = pytest.approx(1 / (1 + math.exp(b0 + b1 * 0.6)))
    assert load_model(name).predict({"stoi": 0.6}) == expected
    assert load_model(name).for_streaming().predict({"stoi_live": 0.6}) == expected


@pytest.mark.parametrize(
    ("measure", "fix"), [("csii", "on csii_live"), ("stoi", "on stoi_live"), ("pesq", "without it")]
)
def test_a_fitted_model_on_whole_signals_does_not_run_live(measure, fix):
    with pytest.raises(ValueError, match=fix):
        Model((measure,), (1, -2)).for_streaming()


def test_the_file_is_version_1(tmp_path):
    MODEL.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text()) == VERSION_1
    assert {load_model(tmp_path / "model.json")} == {MODEL}


@pytest.mark.parametrize("change", [{"finds_gain": True}, {"measures": ("My HASPI", "ndr")}])
def test_what_version_1_cannot_say_is_saved_as_version_2(tmp_path, change):
    model = dataclasses.replace(MODEL, **change)
    model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    assert load_model(tmp_path / "model.json") == model


def test_a_version_1_model_never_finds_a_gain(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(VERSION_1 | {"finds_gain": True}))
    assert not load_model(tmp_path / "model.json").finds_gain


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "Upgrade"),
        ({"format": "other"}, "not a model file"),
        ({"measures": None}, "no list of measures"),
        ({"measures": ["ndr", "loudness"]}, "Unknown measure"),
        ({"coefficients": [1, 2]}, "3 finite coefficients"),
        ({"coefficients": [1, 2, math.nan]}, "3 finite coefficients"),
        ({"version": 2, "finds_gain": "no"}, "true or false"),
        ({"k_frames": "many"}, "must be a number"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, change, message):
    (tmp_path / "bad.json").write_text(json.dumps(VERSION_1 | change))
    with pytest.raises(ValueError, match=f"bad.json.*{message}"):
        load_model(tmp_path / "bad.json")


def test_an_unknown_name_lists_the_built_in_ones():
    with pytest.raises(FileNotFoundError, match="stoi-ieee or stoi-dantale"):
        load_model("stoi")
