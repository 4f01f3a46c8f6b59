import numpy as np
import pytest
import scipy.optimize
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import streamndr
from streamndr.study.logistic import regress
from tests import corpora


def predict(coefficients, scores):
    return scipy.special.expit(-coefficients[0] - scores @ coefficients[1:])


def least_squares(scores, observed):
    start = np.zeros(scores.shape[1] + 1)
    return scipy.optimize.least_squares(lambda b: predict(b, scores) - observed, start, xtol=1e-14, ftol=1e-14).x


@given(seed=st.integers(0, 1000), count=st.integers(8, 20), measures=st.integers(1, 3))
def test_all_folds_at_once_equal_scipy_on_each(seed, count, measures):
    random = np.random.default_rng(seed)
    scores = random.uniform(0, 1, (count, measures)) * [1, 30, 0.01][:measures]
    observed = np.clip(predict(np.array([2, -4]), scores[:, :1]) + random.normal(0, 0.08, count), 0, 1)
    held_out = [
        predict(least_squares(np.delete(scores, i, 0), np.delete(observed, i)), scores[i]) for i in range(count)
    ]
    result = regress(scores, observed)
    assert result.coefficients == pytest.approx(least_squares(scores, observed), rel=1e-3, abs=1e-4)
    assert result.held_out == pytest.approx(held_out, abs=1e-4)


def test_a_treatments_own_score_never_reaches_its_prediction():
    # Only the last treatment moves the second measure, so the others say nothing about its weight.
    scores = np.column_stack([np.linspace(0, 1, 8), [1] * 7 + [0.5]])
    observed = np.linspace(0.1, 0.9, 8)
    changed = np.append(observed[:-1], 0.2)
    assert regress(scores, changed).held_out[-1] == pytest.approx(regress(scores, observed).held_out[-1], abs=1e-6)


def test_a_step_from_none_to_all_correct_still_gives_a_model():
    result = regress(np.linspace(0, 1, 10)[:, None], np.repeat([0.0, 1.0], 5))
    assert np.isfinite(result.coefficients).all()
    assert result.r > 0.8


@pytest.mark.parametrize(
    ("measures", "coefficients", "r", "sigma_e"),
    [
        ("c_short", (4.268, -6.433), 0.8743, 0.0763),
        ("c_short,ndr", (4.498, -6.236, -0.367), 0.8741, 0.0764),
        ("stoi", (7.127, -9.617), 0.9279, 0.0586),
        ("stoi,ndr", (6.980, -10.031, 0.458), 0.9288, 0.0583),
        ("csii", (4.344, -6.960), 0.8493, 0.0830),
        ("csii,ndr", (4.514, -6.798, -0.275), 0.8480, 0.0834),
    ],
)
def test_the_reference_table(shared, measures, coefficients, r, sigma_e):
    model = streamndr.fit(shared / "tables" / "treatments.csv", measures, "words_correct")
    assert model.coefficients == pytest.approx(coefficients, abs=6e-4)
    assert (model.r, model.sigma_e, model.treatments) == pytest.approx((r, sigma_e, 72), abs=6e-5)


def test_files_rows_columns_and_arrays_give_one_model(tmp_path):
    rows = corpora.treatments()
    by_column = {title: np.array([row[title] for row in rows]) for title in rows[0]}
    array = np.rec.fromarrays(list(by_column.values()), names=list(by_column))
    tables = [rows, by_column, array, corpora.write_table(tmp_path / "t.csv", rows)]
    [model] = {streamndr.fit(table, ["c_short", "ndr"], "words") for table in tables}
    assert model.coefficients == pytest.approx((5, -5, -3), abs=0.5)


def test_rows_of_one_treatment_are_averaged():
    rows = corpora.treatments()
    scattered = [row | {"c_short": row["c_short"] + offset} for offset in (-0.05, 0.05) for row in rows]
    averaged = streamndr.fit(scattered, "c_short", "words", by="treatment")
    assert averaged.treatments == len(rows)
    assert averaged.coefficients == pytest.approx(streamndr.fit(rows, "c_short", "words").coefficients)


def test_a_model_records_how_its_table_was_scored():
    rows = [row | {"k_frames": 48} for row in corpora.treatments()]
    model = streamndr.fit(rows, "ndr", "words", snr_u_db=6)
    assert (model.k_frames, model.l_frames, model.snr_u_db) == (48, 192, 6)
    with pytest.raises(ValueError, match="k_frames is both 48 and 96"):
        streamndr.fit(rows, "ndr", "words", k_frames=96)


def test_any_numeric_column_is_a_predictor():
    rows = [row | {"My HASPI": 5000 * row["c_short"] - 70} for row in corpora.treatments()]
    own, ours = streamndr.fit(rows, ["My HASPI", "NDR"], "words"), streamndr.fit(rows, "c_short,ndr", "words")
    assert own.measures == ("My HASPI", "ndr")
    assert (own.r, own.predict(rows[0])) == pytest.approx((ours.r, ours.predict(rows[0])))
    with pytest.raises(ValueError, match="noise is 'car', which is not a number"):
        streamndr.fit(rows, "noise", "words")


@pytest.mark.parametrize(
    ("last", "others", "given", "finds_gain"),
    [
        ({"judged": 1, "gain_db": 20}, {"judged": 1, "gain_db": 0}, None, True),
        ({"judged": 1, "gain_db": 0}, {"judged": 1, "gain_db": 0}, None, False),
        ({"gain_db": 20}, {"gain_db": 10}, None, False),  # A condition, carried through the last release's rows.
        ({}, {}, None, False),
        ({}, {}, "auto", True),
    ],
)
def test_a_model_records_whether_a_gain_was_undone(last, others, given, finds_gain):
    *rows, final = corpora.treatments()
    table = [*(row | others for row in rows), final | last]
    assert streamndr.fit(table, "ndr", "words", gain_db=given).finds_gain is finds_gain


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (corpora.treatments(4), "too few treatments.*at least 5, and there are 4"),
        (corpora.treatments(2001), "2,001 treatments.*--by"),
        ([row | {"ndr": 1} for row in corpora.treatments()], "ndr is constant at 1"),
        ([row | {"words": 0.5} for row in corpora.treatments()], "words is constant at 0.5"),
        ([row | {"ndr": row["c_short"] / 2} for row in corpora.treatments()], "repeat one another"),
        ([*corpora.treatments(), {"ndr": np.nan, "c_short": 1, "words": 1}], "row 25: ndr is missing"),
    ],
)
def test_a_table_that_cannot_be_fitted_says_why(rows, message):
    with pytest.raises(ValueError, match=message):
        streamndr.fit(rows, "c_short,ndr", "words")
