from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from numpy.testing import assert_allclose
from scipy.special import ndtr

from concord import at_horizon, net_benefit
from concord._estimators.calibration_curve import calibration_curve
from concord._estimators.outcome import Outcome
from concord._estimators.risk_regression import binomial_fit, cox_fit_at_horizon
from concord._estimators.status import Status
from tests.estimators.horizon_samples import awkward, copied, study

VAN_GELOVEN = Path(__file__).parents[3] / "shared/data/public/van_geloven_validation.csv"
ERRORS = ["ici", "e50", "e90"]


def status_of(time, event, probability=None, **options):
    return Status(Outcome.checked(time, event, **options), 1)


def curve_of(**data):
    return calibration_curve(status_of(**data), data["probability"])


def errors_of(**data):
    return at_horizon(**data, horizon=1).set_index("measure").loc[ERRORS, "estimate"]


def test_the_errors_are_those_of_a_cox_model_on_a_spline():
    data = study(np.random.default_rng(0), 2000, other_rate=0)
    risk = data["probability"] ** 1.5
    x = np.log(-np.log1p(-risk))
    low, middle, high = np.quantile(x, [0.1, 0.5, 0.9])
    cubes = {knot: np.maximum(x - knot, 0) ** 3 for knot in (low, middle, high)}
    bend = (cubes[low] - cubes[high]) / (high - low) - (cubes[middle] - cubes[high]) / (
        high - middle
    )
    frame = pd.DataFrame({"time": data["time"].clip(0, 1), "x": x, "bend": bend})
    frame["event"] = data["event"] & (data["time"] <= 1)
    survival = CoxPHFitter().fit(frame, "time", "event").predict_survival_function(frame, [1])
    gaps = np.abs(1 - survival.iloc[0] - risk)
    expected = [gaps.mean(), *gaps.quantile([0.5, 0.9])]
    assert_allclose(errors_of(**data | {"probability": risk}), expected, atol=5e-4)


@pytest.mark.parametrize("other_rate", [0, 0.5])
@pytest.mark.parametrize("steps", [4, 1e9])
def test_the_errors_reach_their_true_values_with_coarse_times_too(other_rate, steps):
    data = study(np.random.default_rng(1), 40_000, censoring=1e-9, other_rate=other_rate)
    data["time"] = np.ceil(data["time"] * steps) / steps
    truth = data["probability"]
    assert errors_of(**data)["ici"] < 0.01
    gaps = np.abs(truth - (1 - np.sqrt(1 - truth)))
    halved = errors_of(**data | {"probability": 1 - np.sqrt(1 - truth)})
    assert_allclose(halved, [gaps.mean(), *np.quantile(gaps, [0.5, 0.9])], atol=0.015)


@pytest.mark.parametrize("regression", [cox_fit_at_horizon, binomial_fit])
def test_the_influences_behind_the_band_are_the_jackknife(regression):
    rng = np.random.default_rng(2)
    data = study(rng, 150, other_rate=0)
    data["time"] = np.ceil(data["time"] * 6) / 6
    cluster = np.arange(150) % 5
    design = np.array([data["probability"], rng.normal(size=150)])

    def fit(weights):
        status = status_of(**data, weights=weights, cluster=cluster)
        return regression(status, np.arange(150), design)

    weights = rng.random(150)
    nudged = [
        [fit(weights * (1 + h * (cluster == k))).coefficients for k in range(5)]
        for h in (1e-3, -1e-3)
    ]
    assert_allclose(fit(weights).influence.T, np.subtract(*nudged) / 2e-3, atol=1e-5)


@pytest.mark.parametrize("seed", range(15))
def test_weights_agree_with_copies(seed):
    rng = np.random.default_rng(seed)
    data = awkward(rng)
    counts = rng.choice([0, 1, 2, 7], len(data["time"]))
    copies = copied(data | {"cluster": np.arange(len(counts))}, counts)
    pd.testing.assert_frame_equal(curve_of(**data, weights=counts), curve_of(**copies), atol=1e-7)


@pytest.mark.parametrize("values", [[0.3], [0, 1], [0.1, 0.4, 0.7], [0, 0.3, 0.1 + 0.2, 1]])
def test_a_few_distinct_risks_are_groups_with_their_own_kaplan_meier(values):
    data = study(np.random.default_rng(3), 400, other_rate=0)
    risk = np.take(values, pd.qcut(data["probability"], len(values), labels=False))
    data["probability"] = risk
    curve = curve_of(**data)
    assert not curve["smooth"].any()
    assert curve["share"].sum() == pytest.approx(1)
    for row in curve.itertuples():
        members = np.isclose(risk, row.predicted)
        fitter = KaplanMeierFitter().fit(data["time"][members], data["event"][members])
        assert row.observed == pytest.approx(1 - fitter.predict(1))
    gaps = (curve["observed"] - curve["predicted"]).abs()
    assert errors_of(**data)["ici"] == pytest.approx(gaps @ curve["share"])


def test_risks_of_0_and_1_count_in_the_errors_and_do_not_bend_the_curve():
    data = study(np.random.default_rng(4), 1000, other_rate=0)
    rest = {name: column[200:] for name, column in data.items()}
    data["probability"][:200] = np.arange(200) % 2
    curve = curve_of(**data)
    assert_allclose(curve.query("smooth")["observed"], curve_of(**rest)["observed"])
    zeros, ones = curve.query("not smooth")["observed"]
    expected = 0.1 * zeros + 0.1 * (1 - ones) + 0.8 * errors_of(**rest)["ici"]
    assert errors_of(**data)["ici"] == pytest.approx(expected)


@pytest.mark.parametrize("other_rate", [0, 0.5])
def test_risks_that_separate_the_events_have_no_curve(other_rate):
    data = study(np.random.default_rng(5), 100, other_rate=other_rate)
    data["probability"] = np.where(data["event"], np.exp(-data["time"] / 10), data["time"] / 100)
    assert curve_of(**data).empty
    assert errors_of(**data).isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("other_rate", [0, 0.5])
def test_the_band_covers(other_rate):
    rng = np.random.default_rng(6)
    curves = (curve_of(**study(rng, 600, other_rate=other_rate)) for _ in range(300))
    covered = [c["predicted"].between(c["lower"], c["upper"]).iloc[[5, 50, 90]] for c in curves]
    assert np.mean(covered, axis=0).min() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 300)


def test_the_band_holds_the_truth_where_the_cox_curve_is_biased():
    """Log-normal times have hazards that are far from proportional."""
    rng = np.random.default_rng(7)
    predictor = rng.normal(size=50_000)
    time = np.exp(rng.normal(size=50_000) - predictor + 1)
    curve = curve_of(time=time, event=time > 0, probability=ndtr(predictor - 1))
    top = curve.iloc[85]
    assert top["observed"] > top["predicted"] + 0.03
    assert top["lower"] < top["predicted"] < top["upper"]


@pytest.mark.skipif(not VAN_GELOVEN.exists(), reason="van Geloven's data are not bundled")
def test_the_validation_of_van_geloven_and_others():
    """Against the values that they published, to the decimals that they gave."""
    data = pd.read_csv(VAN_GELOVEN)
    scored = data["time"], data["status_num"] == 1, data["risk"]
    options = {"horizon": 5, "competing": data["status_num"] == 2}
    table = at_horizon(*scored, **options).set_index("measure")
    estimate = table["estimate"]
    published = {"auc": 0.71, "brier": 0.09, "scaled_brier": 0.06, "observed_expected": 0.81}
    assert_allclose(estimate[list(published)], list(published.values()), atol=0.005)
    assert_allclose(table.loc["observed_expected", ["lower", "upper"]], [0.67, 0.97], atol=0.01)
    benefit = net_benefit(*scored, **options, thresholds=0.2)["estimate"].item()
    assert benefit == pytest.approx(0.014, abs=0.0005)
    # Their Fine-Gray curve is another smoother, so these are near and not equal.
    assert_allclose(estimate[ERRORS], [0.027, 0.031, 0.035], atol=0.005)
    # With our three knots, R's survival::finegray and coxph give these.
    assert_allclose(estimate[ERRORS], [0.0249, 0.0277, 0.0351], atol=0.001)
