import lifelines
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from concord import added_value, evaluate, fit_cox, harrell, load_pbc, recommend
from concord._advice.choice import advise

OUTCOME = {"time": "time", "event": "death"}
FEATURES = ["age", "bili", "albumin"]
# scikit-survival weights an event that is tied with a censoring differently, so there are none.
DATA = load_pbc().drop_duplicates("time").assign(bili=lambda d: np.log(d.bili))
TRAIN, TEST = DATA[::2], DATA[1::2].set_axis([0] * len(DATA[1::2]))
MODEL = fit_cox(TRAIN, predictors=FEATURES, **OUTCOME)


def run(model, data=TEST, **options):
    return evaluate(model, data, **OUTCOME, **options).set_index("estimator")


@pytest.mark.parametrize("sign", [1, -1])
def test_gonen_heller_on_new_data_has_its_slope_refitted(sign):
    data = TEST.assign(**{name: sign * TEST[name] for name in FEATURES}).reset_index()
    risk = MODEL.predict(data).to_numpy()
    refit = lifelines.CoxPHFitter().fit(data[["time", "death"]].assign(risk=risk), "time", "death")
    gaps = np.abs(np.subtract.outer(risk, risk))[np.triu_indices(len(risk), 1)]
    row, slope = run(MODEL, data).loc["gonen_heller"], refit.params_["risk"]
    assert row["calibration_slope"] == pytest.approx(slope, rel=1e-4)
    assert row["estimate"] == pytest.approx(expit(slope * gaps).mean(), abs=1e-5)
    assert row["lower"] < row["estimate"] < row["upper"]
    assert row["case_mix_c"] == pytest.approx(expit(gaps).mean())


def test_a_constant_prediction_has_no_slope():
    table = run(MODEL, TEST.assign(age=50, bili=1, albumin=3))
    assert_allclose(table["estimate"], [0.5, 0.5, np.nan])


@pytest.mark.parametrize(
    "fitter",
    [
        lifelines.CoxPHFitter(),
        lifelines.WeibullAFTFitter(),
        lifelines.LogNormalAFTFitter(),
        lifelines.PiecewiseExponentialRegressionFitter(breakpoints=[3000]),
        lifelines.AalenAdditiveFitter(),
    ],
    ids=lambda fitter: type(fitter).__name__,
)
@pytest.mark.filterwarnings("ignore:Approximating using `predict_survival_function`")  # lifelines
def test_lifelines_models_point_the_right_way(fitter):
    fitter.fit(TRAIN[["time", "death", "bili"]], "time", "death")
    table = run(fitter)
    expected = harrell(TEST["time"], TEST["death"], TEST["bili"]).estimate
    assert table.loc["harrell", "estimate"] == pytest.approx(expected, abs=1e-3)
    assert ("gonen_heller" in table.index) == isinstance(fitter, lifelines.CoxPHFitter)


def test_lifelines_formula_strata_and_missing_values():
    columns = ["time", "death", "chol", "sex"]
    fitter = lifelines.CoxPHFitter().fit(
        TRAIN[columns].dropna(), "time", "death", strata="sex", formula="chol"
    )
    known = TEST.dropna(subset="chol")
    expected = harrell(known["time"], known["death"], known["chol"], strata=known["sex"])
    table = run(fitter)
    assert table["rows_lost"].to_dict() == dict.fromkeys(
        ["harrell", "uno", "antolini"], TEST["chol"].isna().sum()
    )
    assert table.loc["harrell", "estimate"] == pytest.approx(expected.estimate)
    with pytest.raises(ValueError, match="chol"):
        run(fitter, TEST.drop(columns="chol"))


@pytest.mark.parametrize(
    "model, options, message",
    [
        (LinearRegression(), {}, "which way"),
        (lifelines.CoxPHFitter(), {}, "not been fitted"),
        (MODEL, {"horizon": 1e6}, "end of follow-up"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(ValueError, match=message):
        run(model, **options)


def test_lifelines_formula_with_a_transform_and_an_unseen_category():
    fitter = lifelines.CoxPHFitter().fit(TRAIN, "time", "death", formula="np.log(age) + sex")
    ours = fit_cox(TRAIN, predictors=["log(age)", "sex"], **OUTCOME)
    assert_allclose(run(fitter)["estimate"].drop("antolini"), run(ours)["estimate"], atol=1e-3)
    with pytest.raises(ValueError, match="category is new"):
        run(fitter, TEST.assign(sex="other"))


def test_a_model_keeps_its_event_value_in_a_column_of_the_same_name():
    data = load_pbc().eval("alive = 1 - death")
    model = fit_cox(data, time="time", event="alive", event_value=0, predictors="bili")
    for event in ("alive", "death"):
        assert set(evaluate(model, data, time="time", event=event)["events"]) == {125}
    model = fit_cox(data, time="time", event="status", event_value=2, predictors="bili")
    recoded = data.assign(status=data["death"])
    assert set(evaluate(model, recoded, time="time", event="status")["events"]) == {125}


def test_a_subgroup_may_lack_the_competing_event():
    data, columns = load_pbc(), {"time": "time", "event": "status"}
    model = fit_cox(data, **columns, event_value=2, competing_value=1, predictors="bili")
    older = data.query("age > 58")
    expected = harrell(older.time, older.death, model.predict_risk(older, 1826), tau=1826)
    assert evaluate(model, older, **columns, tau=1826)["estimate"][0] == expected.estimate


def test_risks_are_right_when_times_are_whole_years():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    years = np.ceil(rng.exponential(np.exp(-0.5 * x) / 0.3))
    data = pd.DataFrame({"x": x, "time": years.clip(0, 7), "status": (years <= 6) * 1})
    new, columns = pd.DataFrame({"x": [-1, 0, 1]}), {"time": "time", "event": "status"}
    alone = fit_cox(data, **columns, predictors="x").predict_risk(new, 2)
    assert_allclose(alone, -np.expm1(-0.6 * np.exp(0.5 * new["x"])), atol=0.02)
    data.loc[data.query("status == 0").index[:10], "status"] = 2  # long after the horizon
    both = fit_cox(data, **columns, competing_value=2, predictors="x").predict_risk(new, 2)
    assert_allclose(both, alone, rtol=1e-9)


def test_a_test_that_too_few_clusters_could_never_pass_is_not_run():
    data = load_pbc().eval("centre = id % 5")
    options = {**OUTCOME, "cluster": "centre"}
    table = added_value(data, base="age", add=["log(albumin)", "spline(bili)"], **options)
    assert table.groupby("step")["lr_p_value"].first().isna().tolist() == [True, False, True]
    model = fit_cox(data, predictors=["age", "bili"], **options)
    for text in (table["note"][0], repr(model), " ".join(recommend(model).reasons)):
        assert model.outcome.cluster_caution and model.outcome.cluster_caution in text
    assert advise(model).checks["shape"].status == "untested"


def test_the_advised_time_for_ranking_is_one_that_every_stratum_reaches():
    causes = {"event": "status", "event_value": 2, "competing_value": 1}
    model = fit_cox(load_pbc(), time="time", **causes, predictors="age", strata="edema")
    end = load_pbc().groupby("edema")["time"].max().min()
    assert f"`predict_risk` at {end}." in recommend(model).reasons[-1]


def test_a_column_that_is_coded_otherwise_is_not_read_by_the_models_values():
    data, columns = load_pbc(), {"time": "time", "event": "status"}
    binary = data.assign(status=data["death"])
    with pytest.raises(ValueError, match="Say which means an event"):
        evaluate(fit_cox(binary, **columns, event_value=1, predictors="bili"), data, **columns)
    causes = data.assign(status=data["status"].map({0: 0, 1: 2, 2: 1}))
    model = fit_cox(causes, **columns, event_value=1, competing_value=2, predictors="bili")
    for event in ("status", "death"):  # the transplants have been counted as censored
        with pytest.raises(ValueError, match="competing value '2' never occurs"):
            evaluate(model, binary, time="time", event=event)


def test_censoring_at_the_end_of_a_study_in_whole_years_does_not_depend_on_risk():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    years = np.ceil(rng.exponential(5 * np.exp(-x)))
    data = pd.DataFrame({"x": x, "time": years.clip(0, 5), "death": years <= 5})
    assert advise(fit_cox(data, **OUTCOME, predictors="x")).checks["censoring"].status == "passed"


def test_before_the_models_first_event_the_auc_is_that_of_its_ranking():
    early = TEST.assign(time=TEST["time"] / 1000)
    assert run(MODEL, early, horizon=1.8)["auc"].equals(run(MODEL, horizon=1800)["auc"])


def test_weights_agree_with_copies():
    copies = np.arange(len(TEST)) % 3 + 1
    columns = ["estimate", "auc", "brier", "observed"]
    weighted = run(MODEL, TEST.assign(w=copies), weights="w", horizon=1826)
    copied = run(MODEL, TEST.iloc[np.repeat(np.arange(len(TEST)), copies)], horizon=1826)
    assert_allclose(weighted[columns], copied.loc[weighted.index, columns])


def test_polars():
    polars = pytest.importorskip("polars")
    data = TRAIN[["time", "death", *FEATURES]]
    for model in (MODEL, lifelines.CoxPHFitter().fit(data, "time", "death")):
        assert run(model, polars.DataFrame(data.to_dict("list"))).equals(run(model, data))
