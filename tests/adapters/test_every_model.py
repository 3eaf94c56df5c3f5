"""Every regression model of lifelines and scikit-survival, fitted and not, at each entry point."""

# ruff: noqa: E402
from copy import deepcopy

import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines.fitters import RegressionFitter
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from concord import cross_validate, evaluate, harrell, scorer

pytest.importorskip("sksurv")

from sksurv import ensemble, linear_model, meta, svm, tree
from sksurv.util import Surv

OUTCOME = {"time": "time", "event": "event"}
FEATURES = ["a", "b"]
TAU = 1.0


def sample(n=120):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, n))
    death, dropout = rng.exponential([np.exp(-a), np.full(n, 4)])
    return pd.DataFrame(
        {"time": np.minimum(death, dropout), "event": death < dropout, "a": a, "b": b}
    )


DATA = sample()


def outcome(data):
    return Surv.from_arrays(data["event"], data["time"])


def fitted(model, data=DATA):
    if isinstance(model, lifelines.CRCSplineFitter):
        regressors = {"beta_": "a + b - 1", "gamma0_": "1", "gamma1_": "1"}
        return deepcopy(model).fit(data, "time", "event", regressors=regressors)
    if isinstance(model, RegressionFitter):
        return deepcopy(model).fit(data, "time", "event")
    return clone(model).fit(data[FEATURES], outcome(data))


def score(model, X, y, **_):
    return model.score(X, y)


def members(kind):
    return [(f"m{alpha}", kind(alpha=alpha)) for alpha in (1, 2)]


LIFELINES = [
    lifelines.CoxPHFitter(),
    lifelines.CoxPHFitter("spline", n_baseline_knots=2, penalizer=0.01),  # or lifelines diverges
    lifelines.CoxPHFitter("piecewise", breakpoints=[0.5]),
    lifelines.AalenAdditiveFitter(),
    lifelines.WeibullAFTFitter(),
    lifelines.WeibullAFTFitter(model_ancillary=True),
    lifelines.LogNormalAFTFitter(),
    lifelines.LogLogisticAFTFitter(),
    lifelines.PiecewiseExponentialRegressionFitter([0.5]),
    lifelines.GeneralizedGammaRegressionFitter(penalizer=0.01),
    lifelines.CRCSplineFitter(n_baseline_knots=2, penalizer=0.01),
]
FOREST = ensemble.RandomSurvivalForest(5, min_samples_leaf=8, random_state=0)
SCIKIT = [
    linear_model.CoxPHSurvivalAnalysis(),
    linear_model.CoxnetSurvivalAnalysis(n_alphas=5),
    linear_model.CoxnetSurvivalAnalysis(n_alphas=5, fit_baseline_model=True),
    linear_model.IPCRidge(),
    FOREST,
    ensemble.ExtraSurvivalTrees(10, min_samples_leaf=5, max_features=None, random_state=0),
    ensemble.GradientBoostingSurvivalAnalysis(n_estimators=10, random_state=0),
    ensemble.ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=10),
    ensemble.ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=10, loss="squared"),
    tree.SurvivalTree(min_samples_leaf=10, random_state=0),
    tree.ExtraSurvivalTree(min_samples_leaf=5, random_state=0),
    svm.FastSurvivalSVM(random_state=0),
    svm.FastKernelSurvivalSVM(random_state=0),
    svm.HingeLossSurvivalSVM(pairs="nearest"),
    svm.MinlipSurvivalAnalysis(),
    svm.NaiveSurvivalSVM(random_state=0),
    meta.Stacking(FOREST, members(linear_model.CoxPHSurvivalAnalysis), probabilities=False),
    meta.EnsembleSelection(
        members(linear_model.CoxPHSurvivalAnalysis), scorer=score, n_estimators=2, cv=2
    ),
    meta.EnsembleSelectionRegressor(
        members(linear_model.IPCRidge), scorer=score, n_estimators=2, cv=2
    ),
]


def name(model):
    return type(model).__name__


def test_no_model_is_missing_from_the_lists():
    offered = {
        kind.__name__
        for kind in vars(lifelines).values()
        if isinstance(kind, type) and issubclass(kind, RegressionFitter)
    }
    for module in (ensemble, linear_model, meta, svm, tree):
        offered |= {key for key, kind in vars(module).items() if hasattr(kind, "predict")}
    untested = offered - set(map(name, LIFELINES + SCIKIT))
    assert untested == {"CoxTimeVaryingFitter", "MeanEstimator"}  # a stack's part, and one below


@pytest.mark.parametrize("model", LIFELINES + SCIKIT, ids=name)
@pytest.mark.filterwarnings("ignore:Approximating using `predict_survival_function`")  # lifelines
@pytest.mark.filterwarnings("ignore:Optimization did not converge")  # the kernel SVM
def test_one_model_gets_one_ranking(model):
    result = cross_validate({"m": model}, DATA, **OUTCOME, tau=TAU, folds=2, repeats=1)
    assert result.estimates["estimate"][0] > 0.58 and "failed" not in result.note
    rows = result.predictions.set_index("row")
    test = DATA[rows["fold"] == 1]
    fit = fitted(model, DATA[rows["fold"] == 2])
    expected = harrell(test.time, test.event, rows["risk"][test.index], tau=TAU).estimate
    table = evaluate(fit, test, **OUTCOME, tau=TAU, horizon=TAU)
    assert table["estimate"][0] == pytest.approx(expected)
    assert ("brier" in table) == ("brier" in set(result.estimates["measure"]))
    if isinstance(model, RegressionFitter):
        with pytest.raises(ValueError, match="already fitted"):
            cross_validate({"m": fit}, DATA, **OUTCOME, tau=TAU)
    else:
        assert scorer(tau=TAU)(fit, test[FEATURES], outcome(test)) == pytest.approx(expected)
        again = cross_validate({"m": fit}, DATA, **OUTCOME, tau=TAU, folds=2, repeats=1)
        assert_allclose(again.estimates["estimate"], result.estimates["estimate"])
    with pytest.raises(ValueError, match="has not been fitted"):
        evaluate(model, DATA, **OUTCOME)


def test_a_time_varying_model_is_not_cross_validated():
    with pytest.raises(ValueError, match="intervals of follow-up"):
        cross_validate({"m": lifelines.CoxTimeVaryingFitter()}, DATA, **OUTCOME, tau=TAU)
    with pytest.raises(ValueError, match="has not been fitted"):
        evaluate(lifelines.CoxTimeVaryingFitter(), DATA, **OUTCOME)


def test_a_forest_is_ranked_by_its_risk_by_tau_and_otherwise_by_its_score():
    fit, X, y = fitted(FOREST), DATA[FEATURES], outcome(DATA)
    risk = [1 - curve(TAU) for curve in fit.predict_survival_function(X)]
    by_risk, by_score = (harrell(DATA.time, DATA.event, r, tau=TAU) for r in (risk, fit.predict(X)))
    assert scorer(tau=TAU)(fit, X, y) == pytest.approx(by_risk.estimate) != by_score.estimate
    assert scorer()(fit, X, y) == pytest.approx(fit.score(X, y))


# The innermost search fits to a handful of rows, on which scikit-survival's Cox model diverges.
@pytest.mark.filterwarnings("ignore:Optimization did not converge")
@pytest.mark.filterwarnings("ignore:::sksurv.linear_model.coxph")
@pytest.mark.parametrize("model", [linear_model.CoxPHSurvivalAnalysis(), FOREST], ids=name)
def test_a_search_inside_a_pipeline_keeps_its_curves(model):
    def search(inner):
        return GridSearchCV(inner, {}, cv=2)

    models = {
        "plain": make_pipeline(StandardScaler(), model),
        "inside": make_pipeline(StandardScaler(), "passthrough", search(model)),
        "nested": search(make_pipeline(search(make_pipeline(StandardScaler(), search(model))))),
    }
    data = DATA.eval("a = 50 + 10 * a")
    result = cross_validate(models, data, **OUTCOME, tau=TAU, folds=2, repeats=1)
    assert (result.differences["measure"] == "brier").sum() == 3
    assert_allclose(result.differences["estimate"], 0, atol=1e-12)
    briers = [
        scorer("brier", tau=TAU)(fitted(each, data), data[FEATURES], outcome(data))
        for each in models.values()
    ]
    assert_allclose(briers, briers[0])


@pytest.mark.parametrize("strata", [None, "group"])
def test_a_cox_models_risks_stay_level_between_coarse_times(strata):
    years = DATA.assign(time=np.ceil(DATA["time"] * 2), group=np.sign(DATA["b"]))
    model = lifelines.CoxPHFitter(strata=strata)
    fit = fitted(model, years)
    at_two = 1 - fit.predict_survival_function(years, times=[2]).iloc[0].mean()
    assert evaluate(fit, years, **OUTCOME, horizon=2.9)["predicted"][0] == pytest.approx(at_two)
    earlier = years.assign(time=years["time"] / 4)
    assert evaluate(fit, earlier, **OUTCOME, horizon=0.9)["predicted"][0] == 0
    risks = [
        cross_validate({"m": model}, years, **OUTCOME, tau=tau, folds=2, repeats=1).predictions
        for tau in (2.01, 2.9)
    ]
    assert_allclose(risks[0]["risk"], risks[1]["risk"])
