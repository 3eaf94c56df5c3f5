"""`Scenario.like` against the cohorts that it imitates, and against counts of every pair."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from pandas.testing import assert_frame_equal
from scipy import stats

import concord
from concord import Scenario, fit_cox, gonen_heller, harrell, simulate, summarize, uno
from concord._simulation.replicates import MEASURES
from concord.scenarios import Dropout

LIVER = ["age", "log(bili)", "log(albumin)", "log(protime)"]
BREAST = ["age", "size", "log(nodes + 1)", "grade", "log(pgr + 1)"]
PROSTATE = ["age", "hg", "sz", "sg", "hx"]
OUTCOME = {"time": "time", "event": "event"}


def liver(predictors=LIVER, data=None):
    data = concord.load_pbc() if data is None else data
    return fit_cox(data, time="time", event="death", predictors=predictors)


def breast(data):
    return fit_cox(data, time="rfstime", event="rfs", predictors=BREAST)


def prostate(months=1):
    data = concord.load_prostate().eval(f"dtime = dtime // {months}")
    return fit_cox(data, time="dtime", event="death", predictors=PROSTATE)


def made_up(mechanism, seed):
    data = Scenario(n=1000, mechanism=mechanism).sample(seed)
    return fit_cox(data, **OUTCOME, predictors=["x1", "x2"])


COHORTS = {
    "pbc": liver,
    "rotterdam": lambda: breast(concord.load_rotterdam()),
    "gbsg": lambda: breast(concord.load_gbsg()),
    "prostate in months": prostate,
    "prostate in years": lambda: prostate(12),
}


def three(model, tau):
    scored = model.time, model.event, model.linear_predictor
    return [harrell(*scored, tau=tau), uno(*scored, tau=tau), gonen_heller(model)]


@pytest.mark.parametrize("cohort", COHORTS)
def test_simulated_studies_are_like_the_cohort(cohort):
    model = COHORTS[cohort]()
    scenario = Scenario.like(model)
    summary = summarize(simulate(scenario, replicates=200, measures="intervals"))
    assert scenario.n == len(model.time)
    assert summary["achieved_censoring"][0] == pytest.approx(1 - model.event.mean(), abs=0.01)
    for real, simulated in zip(three(model, scenario.tau), summary.itertuples(), strict=True):
        # The cohort must pass for one of the simulated studies.
        assert abs(simulated.mean - real.estimate) < 2 * simulated.sd
        assert simulated.mean_se == pytest.approx(real.se, rel=0.1)
        assert simulated.sd == pytest.approx(real.se, rel=0.2)


@pytest.mark.parametrize("mechanism", ["covariate", Dropout(-0.5), "administrative"], ids=str)
@pytest.mark.slow
def test_other_kinds_of_censoring_are_imitated(mechanism):
    gaps = []  # over several cohorts, since one cohort's standard error is itself off by about 5%
    for seed in range(10):
        model = made_up(mechanism, seed)
        scenario = Scenario.like(model)
        row = summarize(simulate(scenario, replicates=20, seed=seed, measures="intervals")).iloc[0]
        real = three(model, scenario.tau)[0]
        censored = row["achieved_censoring"] - scenario.censoring
        gaps.append([censored, row["mean"] - real.estimate, row["mean_se"] - real.se])
    assert (np.abs(np.mean(gaps, axis=0)) < 4 * stats.sem(gaps)).all()


def test_a_model_that_fits_badly_gets_a_warning():
    with pytest.warns(UserWarning, match=r"0\.79\d in the cohort, but 0\.70\d"):
        Scenario.like(liver(["age", "bili"]))


@pytest.mark.parametrize("cohort", [liver, lambda: made_up("covariate", 1), lambda: prostate(12)])
def test_true_values_match_a_count_of_pairs(cohort):
    scenario = Scenario.like(cohort(), n=1_000_000)
    data = scenario.sample(1)
    one, two = data[::2].reset_index(), data[1::2].reset_index()  # independent pairs
    gap = one["linear_predictor"] - two["linear_predictor"]

    def agrees(comparable, expected):
        scores = (np.sign(gap[comparable]) + 1) / 2
        return abs(scores.mean() - expected) < 4 * scores.sem()

    for tau in (scenario.tau, scenario.time_by(0.4)):
        first = one["true_time"] < two["true_time"].clip(upper=tau)
        assert agrees(first, scenario.true_concordance(tau))
    outlived = (one["time"] < two["time"]) | ((one["time"] == two["time"]) & (two["event"] == 0))
    seen = outlived & (one["event"] == 1) & (one["time"] < scenario.tau)
    assert agrees(seen, scenario.harrell_limit())
    time = scenario.time_by(0.4)
    assert (data["true_time"] < time).mean() - 0.002 < 0.4
    assert (data["true_time"] <= time).mean() + 0.002 > 0.4


def test_each_estimator_is_judged_against_what_it_estimates():
    model = liver()
    scenario = Scenario.like(model, tau=1826)
    simulated = simulate(scenario, replicates=1)
    early = scenario.true_concordance(1826)
    assert scenario.true_concordance() == early
    assert simulated["truth"].tolist() == [early] * 3
    # Unlike the estimator, the population can draw one subject twice.
    overall = 0.5 + (gonen_heller(model).estimate - 0.5) * (1 - 1 / scenario.n)
    assert simulated["estimand"].tolist() == pytest.approx([early, early, overall])


def test_a_replicate_with_ties_and_categories_is_what_the_public_functions_give():
    data = concord.load_prostate()
    model = fit_cox(data, time="dtime", event="death", predictors=["age", "hg", "rx"])
    scenario = Scenario.like(model)
    measures = ["intervals", "checks", "fitted_truth", "last_predictor"]
    row = simulate(scenario, replicates=2, seed=3, measures=measures).query("replicate == 0")
    sample, columns = scenario.sample(3), ["x1", "x2", "x3", "x4", "x5"]
    base, full = (fit_cox(sample, **OUTCOME, predictors=columns[:size]) for size in (2, 5))
    results = three(full, scenario.tau)
    statistic = 2 * (full.log_likelihood - base.log_likelihood)
    before = [result.estimate for result in three(base, scenario.tau)]
    assert sample["time"].nunique() < 80
    assert np.allclose(row["estimate"], [result.estimate for result in results])
    assert np.allclose(row["se"], [result.se for result in results], rtol=1e-4)
    assert np.allclose(row["estimate"] - row["change"], before)
    assert np.allclose(row["lr_p_value"], stats.chi2.sf(statistic, 3), rtol=1e-4)
    assert row.notna().all(axis=None)

    arm = sample.assign(arm=sample.eval("x3 + 2 * x4 + 3 * x5"))
    checks = fit_cox(arm, **OUTCOME, predictors=["x1", "x2", "factor(arm)"]).checks()
    by_term = checks.query("check == 'proportional_hazards'").set_index("term")["p_value"]
    smallest = by_term[["x1", "x2", "factor(arm)"]].min()
    assert np.allclose(row["ph_p_value"], min(3 * smallest, 1), rtol=1e-3)


def test_every_measure_works_with_a_cohort_and_an_own_estimator():
    scenario = Scenario.like(liver(), tau=3000)
    copy = {"copy": lambda *sample: uno(*sample, tau=3000)}
    simulated = simulate(scenario, replicates=3, measures=list(MEASURES), estimators=copy)
    built_in, own = (
        simulated[simulated["estimator"] == name].select_dtypes(float) for name in ("uno", "copy")
    )
    assert np.allclose(built_in, own)


def test_the_last_step_is_the_one_tested_even_after_an_interaction():
    model = liver([["age", "sex", "age:sex"], "spline(albumin)"])
    scenario = Scenario.like(model)
    sample, columns = scenario.sample(3), [f"x{i}" for i in range(1, 7)]
    assert sample["x4"].isin(concord.load_pbc()["albumin"]).all()
    steps = concord.added_value(sample, **OUTCOME, base=columns[:3], add=[columns[3:]])
    simulated = simulate(scenario, replicates=1, seed=3, measures="last_predictor")
    assert np.allclose(np.log(simulated["lr_p_value"]), np.log(steps["lr_p_value"].dropna()))


def test_one_term_of_several_columns_has_no_base_model():
    with pytest.raises(ValueError, match="two or more"):
        simulate(Scenario.like(liver("factor(stage)")), measures="last_predictor")


def test_a_cohort_with_no_censoring_gives_none():
    model = liver(data=concord.load_pbc().query("death == 1"))
    assert Scenario.like(model, n=10_000).sample(1)["event"].all()


def test_a_large_cohort_gives_back_the_scenario_that_it_came_from():
    source = Scenario(n=40_000, tau=1)
    model = fit_cox(source.sample(1), **OUTCOME, predictors=["x1", "x2"])
    scenario = Scenario.like(model, tau=1)
    error = 4 * three(model, 1)[1].se
    assert scenario.true_concordance() == pytest.approx(source.true_concordance(1), abs=error)
    assert scenario.harrell_limit() == pytest.approx(source.harrell_limit(), abs=error)
    assert scenario.sample(2)["event"].mean() == pytest.approx(model.event.mean(), abs=0.01)


def test_results_hold_nobodys_data():
    model = liver()
    scenario = Scenario.like(model, tau=1826)
    simulated = simulate(scenario, replicates=3, measures="intervals")
    shown = repr(scenario) + simulated.to_csv()
    stored = pickle.dumps([simulated, summarize(simulated)])
    for age in model.design["age"][model.design["age"] % 0.25 > 0]:
        assert np.float64(age).tobytes() not in stored
        assert f"{age:.8f}"[:-1] not in shown
    assert not simulated.attrs


def test_the_order_of_the_rows_is_not_kept():
    shuffled = concord.load_pbc().sample(frac=1, random_state=1)
    samples = [Scenario.like(liver(data=data)).sample(1) for data in (None, shuffled)]
    assert_frame_equal(*samples)


def test_the_size_the_horizon_and_the_fitted_columns_can_be_replaced():
    scenario = Scenario.like(liver())
    changed = replace(scenario, n=50, tau=1000)
    assert changed == Scenario.like(liver(), n=50, tau=1000) == pickle.loads(pickle.dumps(changed))
    assert len(changed.sample(1)) == 50
    means = summarize(simulate([scenario, replace(scenario, fitted=1)], replicates=20))["mean"]
    assert (means[:3].to_numpy() > means[3:].to_numpy() + 0.1).all()


@pytest.mark.slow
def test_two_cohorts_of_one_size_stay_apart_and_run_on_workers():
    pbc = concord.load_pbc()
    halves = [Scenario.like(liver("age", pbc[start::2]), tau=2000) for start in (0, 1)]
    simulated = simulate(halves, replicates=300)
    assert simulated["scenario"].nunique() == 2
    assert_frame_equal(simulate(halves, replicates=300, n_jobs=2), simulated, check_exact=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"censoring": 0.2}, "takes `censoring` from its cohort"),
        ({"mechanism": "shared"}, "takes `mechanism`"),
        ({"coefficients": [0, 0, 0, 0]}, "takes `coefficients`"),
        ({"times": Scenario().times}, "takes `times`"),
        ({"tau": None}, "within its follow-up"),
        ({"tau": 5000}, r"follow-up \(4,556\)"),
        ({"tau": 5}, r"first event \(41\)"),
        ({"tau": "5"}, "`tau`"),
        ({"n": 0}, "`n`"),
        ({"fitted": 5}, "`fitted`"),
    ],
)
def test_other_changes_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        replace(Scenario.like(liver()), **change)


def test_nothing_is_said_of_times_past_the_follow_up():
    scenario = Scenario.like(liver())
    with pytest.raises(ValueError, match="within its follow-up"):
        scenario.true_concordance(5000)
    with pytest.raises(ValueError, match="within the follow-up"):
        scenario.time_by(0.9)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"competing_value": 1}, "one kind of event"),
        ({"strata": "sex"}, "one baseline hazard"),
        ({"cluster": "pair"}, "independent subjects"),
    ],
)
def test_what_cannot_be_imitated_is_refused(options, reason):
    data = concord.load_pbc().eval("pair = id // 2")
    model = fit_cox(data, time="time", event="status", event_value=2, predictors="age", **options)
    with pytest.raises(ValueError, match=reason):
        Scenario.like(model)


def test_one_absurd_value_spoils_nothing():
    data = concord.load_pbc()
    data.loc[data["time"].idxmax(), "albumin"] = 3500
    model = liver(["age", "albumin"], data)
    scenario = Scenario.like(model)
    summary = summarize(simulate(scenario, replicates=100))
    real = three(model, scenario.tau)[1]
    assert summary["achieved_censoring"][1] == pytest.approx(scenario.censoring, abs=0.02)
    assert summary["mean"][1] == pytest.approx(real.estimate, abs=2 * real.se)
    assert summary["truth"][1] == pytest.approx(real.estimate, abs=2 * real.se)


@pytest.mark.parametrize("model", [CoxPHFitter(), pd.DataFrame(), None])
def test_other_models_are_refused(model):
    with pytest.raises(ValueError, match="takes a model from `fit_cox`"):
        Scenario.like(model)
