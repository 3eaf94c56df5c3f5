"""Strata of unlike follow-up, a rare outcome, a misleading score, and a calendar year."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

from concord import uno
from concord._estimators.outcome import Outcome
from concord._estimators.risk_groups import groups_of, in_groups
from concord._estimators.scoring import Prediction
from concord._estimators.status import Status
from concord._models.assess import assess
from concord._validation.dropout import ScoredCohort
from concord._validation.horizons import weighting_up_to
from concord.report import Report

OUTCOME = {"time": "time", "event": "event"}
MEASURES = ["auc", "brier", "observed_expected", "calibration_slope"]
REGISTRY = pd.read_csv(Path(__file__).with_name("registry.csv"))


def seen(time, leaves, **columns):
    return pd.DataFrame({"time": np.minimum(time, leaves), "event": time <= leaves, **columns})


def centres(n, seed, dependence=(0, 0), censored=True):
    """The second centre has sicker subjects, a weaker effect of x and shorter follow-up."""
    rng = np.random.default_rng(seed)
    b = np.arange(n) % 2
    x = rng.normal(size=n)
    time = rng.exponential(size=n) / np.where(b, 0.1 * np.exp(0.4 * x), 0.04 * np.exp(0.9 * x))
    leaves = np.where(b, rng.uniform(0.5, 6.5, n), rng.uniform(4, 12, n))
    if any(dependence):
        leaves = np.minimum(leaves, rng.exponential(15 / np.exp(np.take(dependence, b) * x)))
    risk = -np.expm1(-0.2 * np.exp(0.7 * (x + b)))
    return seen(time, leaves if censored else np.inf, centre=b, risk=risk)


def validated(data):
    """The procedure's weighting, and each measure's estimate and limits at five years."""
    outcome = Outcome.checked(data["time"], data["event"], strata=data.get("centre"))
    risk = data["risk"].to_numpy()
    predictions = [Prediction(risk, probability=risk)]
    weighting = weighting_up_to(ScoredCohort.of_scores(outcome, predictions), 5)
    scored = assess(weighting.outcome, predictions, 5, 5, ["uno"], MEASURES)
    table = pd.concat([scored.table.assign(measure="uno"), scored.at_horizon])
    return weighting, table.set_index("measure")[["estimate", "lower", "upper"]]


def errors_in_ses(tables, truth):
    """The mean over the samples. At 0.65, a 95% interval would cover 90%."""
    errors = [(t["estimate"] - truth) / (t["upper"] - t["lower"]) * 2 * 1.96 for t in tables]
    return pd.concat(errors, axis=1).mean(axis=1).dropna()


def test_strata_of_unlike_follow_up_keep_their_own_curves():
    data = centres(2000, seed=0)
    weighting, table = validated(data)
    assert (weighting.check.status, weighting.weights) == ("passed", "kaplan_meier")
    usual = uno(data["time"], data["event"], data["risk"], tau=5, strata=data["centre"])
    assert table.loc["uno", "estimate"] == pytest.approx(usual.estimate)
    own = [KaplanMeierFitter().fit(c["time"], c["event"]) for _, c in data.groupby("centre")]
    observed = 1 - np.mean([curve.predict(5) for curve in own])
    assert Status(weighting.outcome, 5).risk.estimate == pytest.approx(observed)


def test_strata_of_like_follow_up_keep_the_usual_weights():
    data = centres(2000, seed=0, censored=False)
    leaves = np.random.default_rng(1).uniform(1, 10, 2000)
    weighting, _ = validated(seen(data["time"], leaves, centre=data["centre"], risk=data["risk"]))
    assert weighting.outcome.has_usual_weights


@pytest.mark.parametrize("dependence", [(0, 0), (0.6, 0.6), (0.6, -0.6)])
def test_every_measure_is_unbiased_in_strata_of_unlike_follow_up(dependence):
    truth = validated(centres(400_000, seed=1000, censored=False))[1]["estimate"]
    studies = [validated(centres(5000, seed, dependence)) for seed in range(30)]
    switched = np.mean([weighting.is_switched for weighting, _ in studies])
    assert switched > 0.9 if any(dependence) else switched < 0.15
    assert (errors_in_ses([table for _, table in studies], truth).abs() < 0.65).all()


def test_many_strata_share_their_groups_with_those_of_like_follow_up():
    """With two groups in each stratum of 25, the slope was a whole SE too steep."""

    def study(seed):
        rng = np.random.default_rng(seed)
        centre = np.arange(1000) % 40
        x = rng.normal(size=1000)
        rate = 0.06 * np.exp(0.8 * x)
        leaves = rng.exponential(8 / np.exp(0.5 * x + centre / 40))
        return seen(rng.exponential(1 / rate), leaves, centre=centre, risk=-np.expm1(-5 * rate))

    truth = pd.Series({"observed_expected": 1, "calibration_slope": 1})
    assert (errors_in_ses([validated(study(s))[1] for s in range(30)], truth).abs() < 0.65).all()


def test_the_others_stand_in_for_a_stratum_whose_follow_up_ends_early():
    # The third stratum's last subject stands for three, shared among the four who outlast it.
    time = np.array([1.0, 4, 6, 6, 7, 0.5, 2, 3])
    event = np.array([1, 1, 0, 0, 0, 0, 0, 0], bool)
    outcome = Outcome(time, event, strata=np.array([0, 0, 0, 1, 1, 2, 2, 2]))
    status = Status(in_groups(outcome, np.zeros(8, int), outcome.strata), 5)
    assert 8 * status.weight == pytest.approx([1, 1.75, 1.75, 1.75, 1.75, 0, 0, 0])


def test_a_sizeable_stratum_that_ends_early_moves_a_default_horizon_and_refuses_a_given_one():
    data = centres(1000, seed=2)
    short = (data["centre"] == 1) & (data["time"] > 3)
    data.loc[short, ["time", "event"]] = 3.0, False
    assert Report(data, **OUTCOME, risk="risk", strata="centre")._results.study.tau <= 3
    with pytest.raises(ValueError, match=r"differs between the strata.*will do is 3\.$"):
        Report(data, **OUTCOME, risk="risk", strata="centre", horizon=5)


def test_the_usual_weights_on_request_warn_of_unlike_strata():
    options = {"predicted": "risk", "horizon": 5, "strata": "centre", **OUTCOME}
    for censoring_by in (None, "1"):
        report = Report(centres(1000, seed=0), censoring_by=censoring_by, **options)
        answer = " ".join(report._words.paragraphs("answer"))
        assert ("Follow-up differs between the strata" in answer) == (censoring_by == "1")


def exact_risks(n, seed, hazard, effect):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    rate = hazard * np.exp(effect * x)
    leaves = rng.exponential(10 / np.exp(0.6 * x))
    return seen(rng.exponential(1 / rate), leaves, risk=-np.expm1(-5 * rate))


def test_only_a_large_cohorts_group_with_many_of_the_events_is_cut_again():
    sizes = np.bincount(groups_of(validated(exact_risks(40_000, 0, 0.0015, 1.3))[0].outcome))
    assert sizes[0] < 500 and (sizes[-15:] == 2000).all()  # the high-risk, who leave soonest
    sizes = np.bincount(groups_of(validated(exact_risks(2000, 0, 0.01, 1.3))[0].outcome))
    assert np.ptp(sizes) <= 1


@pytest.mark.slow
def test_a_rare_outcome_in_a_large_cohort_is_found_to_be_calibrated():
    tables = [validated(exact_risks(40_000, seed, 0.0015, 1.3))[1] for seed in range(40)]
    truth = pd.Series({"observed_expected": 1, "calibration_slope": 1})
    assert (errors_in_ses(tables, truth).abs() < 0.65).all()


@pytest.mark.parametrize(("factor", "rests"), [(0.78, True), (0.6, False)])
def test_observed_over_expected_is_given_both_ways_and_a_fault_says_what_it_rests_on(factor, rests):
    data = exact_risks(4000, 0, 0.06, 0.8)
    data["risk"] *= factor
    report = Report(data, **OUTCOME, predicted="risk", horizon=5)
    kaplan_meier = KaplanMeierFitter().fit(data["time"], data["event"])
    usual = (1 - kaplan_meier.predict(5)) / data["risk"].mean()
    assert report.tables["usual_weights"]["observed_expected"].item() == pytest.approx(usual)
    bold, *rest = report._words.paragraphs("answer")
    assert f"Observed/expected would be {usual:.2f}" in " ".join(rest)
    assert "underestimated" in bold
    assert (f"with the usual weights, observed/expected is {usual:.2f}" in bold) == rests


@pytest.mark.parametrize(
    ("added", "kept"),
    [("year", "at most 2016"), ("since", "at least 6"), ("era", "one of 'early'")],
)
def test_the_stop_names_the_predictor_and_both_ways_on_work(added, kept):
    early = REGISTRY["year"] <= 2016
    data = REGISTRY.assign(since=2022 - REGISTRY["year"], era=np.where(early, "early", "late"))
    options = {"time": "years", "event": "died", "base": ["age", "stage"], "resamples": 0}
    with pytest.raises(
        ValueError, match=f"cause is '{added}'.* is {kept} .*earlier horizon"
    ) as stop:
        Report(data, add=added, horizon=5, **options)
    Report(data, add=added, horizon=float(str(stop.value).split()[-1].rstrip(".")), **options)
    Report(data[early], add="year", horizon=5, **options)


def test_the_stop_blames_no_predictor_that_does_not_explain_it():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 3000))
    leaves = np.where(a + b < 0, rng.uniform(2, 3.5, 3000), rng.uniform(3, 20, 3000))
    data = seen(rng.exponential(15 / np.exp(0.5 * (a + b))), leaves, a=a, b=b)
    with pytest.raises(ValueError, match="entered the study early enough") as stop:
        Report(data, **OUTCOME, base=["a", "b"], horizon=5, resamples=0)
    assert "The cause" not in str(stop.value)
