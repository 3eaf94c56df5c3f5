"""The simulation of a report's intervals: that it is the report's, and that they cover."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from scipy.stats import norm

from concord import Scenario, harrell, simulate_intervals
from concord._estimators import cox_fit
from concord._estimators.risk_groups import in_groups
from concord._models.cohort_model import by_cause
from concord._simulation.intervals.designs import StudyDesign, stacked
from concord._simulation.intervals.existing import _existing_models
from concord._simulation.intervals.fitted import _SPLINE_POINT
from concord._simulation.intervals.follow_up import FOLLOW_UP
from concord._simulation.intervals.replication import Replication
from concord._validation.bootstrap import Plan, bootstrap_fits, estimators_for
from concord.report import Report
from concord.scenarios import Normal


class Replay:
    """Gives one sample the draws that a stack's generator gives to the sample at `position`."""

    def __init__(self, position, samples):
        self.rng, self.position, self.samples = np.random.default_rng(1), position, samples

    def integers(self, units, size):
        return self.rng.integers(units, size=(self.samples, size[1]))[[self.position]]


@pytest.mark.parametrize(
    ("groups", "competing"),
    [(None, False), ("clusters", True), ("strata", False), ("centres", False), ("pairs", False)],
)
def test_a_stack_is_bootstrapped_as_each_of_its_samples_would_be(groups, competing):
    design = StudyDesign(120, np.array([0.6, 0.4]), groups, competing, dropout=-0.5)
    rng = np.random.default_rng(0)
    drawn = [design.draw(rng) for _ in range(2)]
    outcomes = [
        in_groups(s.censored(0.5), (s.design[:, 0] > 0) * 1, s.outcome.strata) for s in drawn
    ]

    def optimisms(outcome, x, rng):
        causes = by_cause(outcome.with_usual_weights())
        steps = [tuple(cox_fit.fit(cause, x[:, :width]) for cause in causes) for width in (1, 2)]
        plan = Plan(estimators_for(steps[-1], outcome), [1.0], [0.4] * (groups != "pairs"), 1.0)
        return np.array(
            [m.optimisms for m in bootstrap_fits(steps, outcome, plan, 3, rng).measures]
        )

    x = np.concatenate([subjects.design for subjects in drawn])
    together = optimisms(stacked(outcomes), x, np.random.default_rng(1))
    assert np.isfinite(together).all()
    for k, subjects in enumerate(drawn):
        alone = optimisms(outcomes[k], subjects.design, Replay(k, samples=2))
        assert_allclose(together[..., k], alone[..., 0], atol=1e-4)


LIMITS = ["estimate", "lower", "upper"]
OUTCOME = {"time": "time", "event": "event"}


def one_study(fitted, dropout):
    """The rows that the simulation gives for its first study, and that study as a user has it."""
    options = {"n": 300, "base": [0.6], "added": [0.5], "censoring": 0.5, "dropout": dropout}
    rows = simulate_intervals(**options, fitted=fitted, replicates=1, resamples=20, seed=3)
    study = Replication.of(StudyDesign(300, np.array([0.6, 0.5]), None, False, dropout), 1, 0.5, 3)
    outcome, x = study.draw()
    data = pd.DataFrame({"time": outcome.time, "event": outcome.event, "a": x[:, 0], "b": x[:, 1]})
    data["high"] = np.where(data["a"] > 0, "yes", "no")
    data["first"], data["second"] = (p.probability for p in _existing_models(study, x))
    return rows.set_index(["measure", "quantity"])[LIMITS].sort_index(), data, study.horizon


def quoted(report):
    """The page's limits for the larger model, under the simulation's names."""
    rows = report._results.quoted.query("step == 1 and group != 'no'")
    rows = rows[rows["threshold"].isna() | rows["threshold"].isin(report.thresholds or [])]
    measure = rows["measure"].mask(rows["group"].notna(), "subgroup_" + rows["measure"])
    quantity = np.where(rows["from_step"].isna(), "value", "difference")
    return rows.set_index([measure, quantity])[LIMITS].sort_index()


@pytest.mark.parametrize("dropout", [0, -1])
def test_a_report_on_fitted_models_has_the_simulations_limits(dropout):
    simulated, data, _ = one_study(fitted=True, dropout=dropout)
    report = Report(data, base="a", add="b", by="high", resamples=20, seed=3, **OUTCOME)
    assert report._results.study.is_shortened == bool(dropout)
    curved = Report(data, base=["a", "spline(b)"], resamples=0, **OUTCOME)
    ratios = ["hazard_ratio", "lower", "upper"]
    printed = quoted(report)
    for measure, row in {
        "log_hazard_ratio": report.tables["coefficients"].iloc[-1],
        "spline": curved.tables["splines"].iloc[_SPLINE_POINT],
    }.items():
        assert_allclose(np.log(row[ratios].to_numpy(float)), simulated.loc[measure, "value"], 1e-4)
        simulated = simulated.drop(measure, level="measure")
    assert len(simulated) == 13
    assert_allclose(printed.loc[simulated.index], simulated, atol=2e-4)


@pytest.mark.parametrize("dropout", [0, -1])
def test_a_report_on_existing_risks_has_the_simulations_limits(dropout):
    simulated, data, horizon = one_study(fitted=False, dropout=dropout)
    risk = -np.expm1(-horizon)
    options = {"tau": horizon, "horizon": horizon, "thresholds": [risk], "by": "high", **OUTCOME}
    report = Report(data, predicted=["first", "second"], **options)
    printed = quoted(report)
    curve = report.tables["calibration_curve"].query("step == 1")
    band = [np.interp(risk, curve["predicted"], curve[c]) for c in ("observed", "lower", "upper")]
    assert_allclose(band, simulated.loc["calibration_curve", "value"])
    only_of_cox_models = ["gonen_heller", "cox_slope"]
    simulated = simulated.drop(["calibration_curve", *only_of_cox_models], level="measure")
    assert len(simulated) == 16
    assert_allclose(printed.loc[simulated.index], simulated, atol=1e-9)


def test_the_slope_and_spline_limits_are_those_of_lifelines():
    simulated, data, _ = one_study(fitted=False, dropout=0)
    data["score"] = 0.6 * data["a"] + 0.5 * data["b"]

    def wald(rows, formula):
        return CoxPHFitter().fit(rows, "time", "event", formula=formula)

    columns = ["coef", "coef lower 95%", "coef upper 95%"]
    slope = wald(data, "score").summary.iloc[0][columns].to_numpy(float)
    assert_allclose(simulated.loc["cox_slope", "value"], slope, atol=1e-4)
    # A model of the score alone only rescales it.
    report = Report(data[:100], base="score", validation=data[100:], resamples=0, **OUTCOME)
    slope = wald(data[100:], "score").summary.iloc[0][columns].to_numpy(float)
    printed = report._results.table.query("measure == 'cox_slope'")[LIMITS].iloc[0]
    assert_allclose(printed * report.tables["coefficients"]["coefficient"][0], slope, atol=1e-4)

    # Natural cubic splines with the same knots span the same curves.
    curve = Report(data, base="spline(b)", resamples=0, **OUTCOME).tables["splines"]
    low, *inner, high = np.percentile(data["b"], [5, 35, 65, 95]).tolist()

    def basis(b):
        cubes = np.maximum(np.subtract.outer(np.asarray(b), [low, *inner, high]), 0) ** 3
        slopes = (cubes[:, :3] - cubes[:, 3:]) / (high - np.array([low, *inner]))
        return np.column_stack([b, slopes[:, :2] - slopes[:, 2:]])

    data[["s1", "s2", "s3"]] = basis(data["b"])
    peer = wald(data, "s1 + s2 + s3")
    contrast = basis(curve["value"]) - basis([data["b"].median()])
    se = np.sqrt(np.diag(contrast @ peer.variance_matrix_.to_numpy() @ contrast.T))
    assert_allclose(np.log(curve["upper"]), contrast @ peer.params_ + 1.96 * se, atol=1e-3)
    assert_allclose(np.log(curve["lower"]), contrast @ peer.params_ - 1.96 * se, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("follow_up", FOLLOW_UP)
def test_ordinary_follow_up_leaves_a_large_validation_unbiased(follow_up):
    options = {"base": [0.69], "added": [0.4], "fitted": False, "replicates": 40}
    rows = simulate_intervals(n=4000, follow_up=follow_up, **options).query(
        "quantity == 'value' and measure in "
        "['uno', 'auc', 'brier', 'observed_expected', 'net_benefit']"
    )
    assert rows["replicate"].nunique() == 40
    # A bias of 0.65 SEs would bring a 95% interval down to 90%.
    errors = (rows["estimate"] - rows["truth"]) / (rows["upper"] - rows["lower"]) * 2 * 1.96
    assert (errors.groupby(rows["measure"]).mean().abs() < 0.65).all()


def share_with_event(time):
    return norm(scale=np.hypot(1, 0.5)).expect(lambda s: -np.expm1(-time * np.exp(s)), lb=-9, ub=9)


def test_the_true_values_are_those_of_numerical_integration():
    options = {"n": 200, "base": [1], "added": [0.5], "censoring": 0, "replicates": 2}
    scenario = Scenario(predictors=[Normal()] * 2, coefficients=[1, 0.5])
    horizon = Replication.of(
        StudyDesign(200, np.array([1, 0.5]), None, False, 0), 1, 0, 2024
    ).horizon
    up_to_horizon = scenario.true_concordance(scenario.time_by(share_with_event(horizon)))
    existing = simulate_intervals(**options, fitted=False).set_index(["quantity", "measure"])
    for estimator in ("harrell", "uno", "gonen_heller"):
        exact = scenario.true_concordance() if estimator == "gonen_heller" else up_to_horizon
        truth = existing.sort_index().loc[("value", estimator), "truth"]
        assert_allclose(truth, exact, atol=0.002)
    # With one predictor, every fitted base model ranks as the true one does.
    uno = simulate_intervals(**options).query("measure == 'uno'")
    truths = uno.pivot(index="replicate", columns="quantity", values="truth")
    base = np.mean(truths["value"] - truths["difference"])
    one = Scenario(predictors=[Normal()] * 2, coefficients=[1, 0.5], fitted=1)
    new = replace(one, n=200_000, censoring=0).sample(1)
    assert base == pytest.approx(harrell(new["time"], new["event"], new["x1"]).estimate, abs=0.006)


@pytest.mark.slow
@pytest.mark.parametrize("added", [[0] * 10, [0.6]], ids=["useless", "marker"])
def test_corrected_values_and_changes_cover_and_are_not_too_wide(added):
    rows = simulate_intervals(
        n=160, base=[0.4] * 3, added=added, censoring=0.4, replicates=150, resamples=25
    )
    rows["covers"] = rows["truth"].between(rows["lower"], rows["upper"])
    rows["width"] = rows["upper"] - rows["lower"]
    rows["error"] = (rows["estimate"] - rows["truth"]).abs()
    intervals = rows.groupby(["measure", "quantity"])
    assert intervals.ngroups == 15 and rows["covers"].mean() > 0.92
    assert (intervals["covers"].mean() > 0.9 - 2 * np.sqrt(0.9 * 0.1 / 150)).all()
    assert (intervals["width"].mean() / (2 * intervals["error"].quantile(0.95))).median() < 1.5
    if not any(added):
        gains = rows.query("quantity == 'difference' and measure != 'brier'")
        assert (gains["lower"] > 0).mean() < 0.025


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"groups": "wards"}, "groups"),
        ({"n": 5}, "`n`"),
        ({"added": []}, "added"),
        ({"follow_up": "waves"}, "Give no `censoring`"),
        ({"censoring": None}, "censoring"),
        ({"censoring": None, "follow_up": "2 centres", "groups": "pairs"}, "takes no `groups`"),
    ],
)
def test_refusals(bad, message):
    with pytest.raises(ValueError, match=message):
        simulate_intervals(**{"n": 100, "base": [1], "added": [0], "censoring": 0.5} | bad)
