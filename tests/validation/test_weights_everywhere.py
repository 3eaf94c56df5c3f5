"""`evaluate` and `cross_validate` follow the report's procedure for drop-out."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from concord import at_horizon, cross_validate, evaluate, fit_cox, scorer
from concord.report import Report

OUTCOME = {"time": "time", "event": "event"}
TAU = 5


def cohort(n, effect_on_dropout, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    death = rng.exponential(np.exp(-0.8 * x) / 0.06)
    leaves = rng.exponential(np.exp(-effect_on_dropout * x) / 0.15)
    data = pd.DataFrame({"x": x, "time": np.minimum(death, leaves), "event": death < leaves})
    return data, death


DATA, _ = cohort(1500, -0.8)
MODEL = fit_cox(cohort(1000, 0, seed=1)[0], **OUTCOME, predictors="x")
WEIGHTS = [(None, "risk_groups"), ("1", "kaplan_meier"), ("x", "chosen")]


def of_report(data, **options):
    report = Report(data, **OUTCOME, predicted="risk", tau=TAU, horizon=TAU, **options)
    measures = report.tables["measures"].set_index("measure")["estimate"]
    uno = report.tables["estimates"].set_index("estimator")["estimate"]["uno"]
    return [uno, measures["auc"], measures["brier"]]


@pytest.mark.parametrize("censoring_by, weights", WEIGHTS)
def test_evaluate_agrees_with_the_report(censoring_by, weights):
    table = evaluate(MODEL, DATA, **OUTCOME, tau=TAU, horizon=TAU, censoring_by=censoring_by)
    row = table.set_index("estimator").loc["uno"]
    expected = of_report(DATA.assign(risk=MODEL.predict_risk(DATA, TAU)), censoring_by=censoring_by)
    assert [row.estimate, row.auc, row.brier] == pytest.approx(expected)
    assert row.censoring_weights == weights and "censoring weights" in row.note


@pytest.mark.parametrize(
    "censoring_by, words", [(None, "groups of risk"), ("1", "usual ones"), ("x", "Cox model")]
)
def test_cross_validate_agrees_with_the_report(censoring_by, words):
    options = {"tau": TAU, "repeats": 1, "censoring_by": censoring_by}
    result = cross_validate({"m": ["x"]}, DATA, **OUTCOME, **options)
    scored = DATA.join(result.predictions[["risk", "fold"]])
    expected = of_report(scored, fold="fold", censoring_by=censoring_by)
    assert list(result.estimates["estimate"][1:]) == pytest.approx(expected)
    assert words in result.note


@pytest.mark.filterwarnings("ignore:A few events dominate")  # in the overall C, which is not read
@pytest.mark.parametrize("effect_on_dropout", [-0.8, 0.6])
def test_the_auc_is_that_of_the_same_subjects_with_no_drop_out(effect_on_dropout):
    data, death = cohort(40_000, effect_on_dropout)
    risk = MODEL.predict_risk(data, TAU)
    truth = at_horizon(death, np.ones(len(data)), risk, horizon=TAU)["estimate"][0]

    def errors(censoring_by):
        options = OUTCOME | {"censoring_by": censoring_by}
        folds = cross_validate({"m": ["x"]}, data, tau=TAU, repeats=1, **options)
        aucs = (
            evaluate(MODEL, data, horizon=TAU, **options)["auc"][0],
            folds.estimates["estimate"][2],
        )
        return np.abs(np.subtract(aucs, truth))

    assert errors(None).max() < 0.01 < errors("1").min()  # its standard error is about 0.004


def test_a_group_that_is_not_followed_to_tau_stops_both():
    end = np.where(DATA["x"] < 0, 3, np.inf)
    data = DATA.assign(
        time=np.minimum(DATA["time"], end), event=DATA["event"] & (DATA["time"] < end)
    )
    with pytest.raises(ValueError, match="latest time that will do is 3"):
        evaluate(MODEL, data, **OUTCOME, horizon=TAU)
    with pytest.raises(ValueError, match="latest time that will do is 3"):
        cross_validate({"m": ["x"]}, data, **OUTCOME, tau=TAU)


def test_a_model_of_drop_out_keeps_to_the_rows_that_are_scored():
    model = CoxPHFitter().fit(DATA, "time", "event")
    gaps = DATA.assign(x=DATA["x"].mask(DATA.index < 30), z=DATA["x"].mask(DATA.index > 1479))
    options = OUTCOME | {"tau": TAU, "censoring_by": "z"}
    found, complete = (evaluate(model, data, **options) for data in (gaps, gaps.dropna()))
    assert list(found["estimate"]) == pytest.approx(list(complete["estimate"]))
    assert found["rows_lost"][0] == 50


def test_a_scorer_uses_the_usual_weights():
    linear_model = pytest.importorskip("sksurv.linear_model")
    y = DATA[["event", "time"]].to_records(index=False)
    model = linear_model.CoxPHSurvivalAnalysis().fit(DATA[["x"]], y)
    usual = evaluate(model, DATA, **OUTCOME, horizon=TAU, censoring_by="1")["auc"][0]
    assert scorer("auc", tau=TAU)(model, DATA[["x"]], y) == pytest.approx(usual)


def centres(seed, *, censored):
    """The centre with the higher risk also loses its patients ten times as fast."""
    rng = np.random.default_rng(seed)
    centre = rng.integers(2, size=10_000)
    x = rng.normal(size=10_000)
    hazard = 0.035 * np.exp(0.6 * x + 1.2 * centre)
    death = rng.exponential(1 / hazard)
    leaves = rng.exponential(1 / np.where(centre, 0.3, 0.03)).clip(max=8) if censored else 8
    columns = {"centre": centre, "x": x, "risk": 1 - np.exp(-TAU * hazard)}
    return pd.DataFrame({"time": np.minimum(death, leaves), "event": death < leaves, **columns})


@pytest.mark.parametrize("judged", ["risks", "model", "validation", "evaluate"])
def test_drop_out_that_differs_between_strata_biases_nothing(judged):
    def results(data):
        times = {**OUTCOME, "strata": "centre", "tau": TAU, "horizon": TAU}
        if judged == "evaluate":
            model = fit_cox(centres(1, censored=False), **OUTCOME, predictors="x", strata="centre")
            row = evaluate(model, data, **times).set_index("estimator").loc["uno"]
            return [row.estimate, row.auc, row.observed]
        if judged == "risks":
            report = Report(data, **times, predicted="risk")
        elif judged == "model":
            report = Report(data, **times, base="x", resamples=0)
        else:
            first = centres(1, censored=False)
            report = Report(first, **times, base="x", resamples=0, validation=data)
        c = report.tables["validation" if judged == "validation" else "estimates"]
        measures = report.tables["measures"].groupby("measure")["estimate"].last()
        return [c.set_index("estimator")["estimate"]["uno"], measures["auc"], measures["observed"]]

    # One curve for everyone is out by about 0.04, and the standard errors are under 0.008.
    expected = results(centres(0, censored=False))
    assert results(centres(0, censored=True)) == pytest.approx(expected, abs=0.015)


def carriers(share, hazard_ratio):
    """Nobody who carries a risk factor is followed past 2."""
    rng = np.random.default_rng(2)
    carrier = np.arange(4000) < share * 4000
    hazard = 0.005 * hazard_ratio**carrier
    death = rng.exponential(1 / hazard)
    leaves = np.where(carrier, rng.uniform(1, 2, 4000), rng.uniform(4, 12, 4000))
    risk = 1 - np.exp(-TAU * hazard)
    return pd.DataFrame({"time": np.minimum(death, leaves), "event": death < leaves, "risk": risk})


def test_a_small_group_with_many_of_the_events_must_be_followed_too():
    with pytest.raises(ValueError, match=r"will do is 1\.99.*predicted risks for that time"):
        of_report(carriers(0.08, 15))
    assert Report(carriers(0.08, 15), **OUTCOME, risk="risk").tables["answer"]["tau"][0] < 2


def test_if_the_groups_cannot_be_kept_apart_the_weights_are_called_the_usual_ones():
    report = Report(carriers(0.02, 2), **OUTCOME, predicted="risk", horizon=TAU)
    assert set(report.tables["estimates"]["censoring_weights"]) == {"kaplan_meier"}
    assert "not followed for long enough" in " ".join(report._words.paragraphs("answer"))


def test_a_horizon_past_all_follow_up_gets_a_question_about_its_unit():
    data = DATA.assign(risk=MODEL.predict_risk(DATA, TAU))
    with pytest.raises(ValueError, match="unit"):
        Report(data, **OUTCOME, predicted="risk", horizon=1826)


def test_default_times_do_not_stop_while_an_earlier_one_will_do():
    # In whole years. Nearly all of the low-risk half leave in the first, and the rest by the third.
    rng = np.random.default_rng(3)
    high = np.arange(1000) % 2
    death = np.ceil(rng.exponential(1 / np.where(high, 0.2, 0.05)))
    leaves = np.where(high, 8, rng.choice([1, 3], 1000, p=[0.9, 0.1]))
    data = pd.DataFrame({"time": np.minimum(death, leaves), "event": death <= leaves, "x": high})
    assert Report(data, **OUTCOME, risk="x").tables["answer"]["tau"][0] == 3
