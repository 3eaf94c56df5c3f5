# ruff: noqa: E402
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from concord import antolini, scorer
from concord._estimators.calibration import calibration_groups
from concord._estimators.outcome import Outcome
from concord._estimators.registry import ESTIMATORS
from tests.validation.test_evaluation import DATA, FEATURES, MODEL, TEST, TRAIN, run

pytest.importorskip("sksurv")

from sksurv import metrics
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis, IPCRidge
from sksurv.meta import EnsembleSelection, MeanEstimator, Stacking
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv


def outcome(data):
    return Surv.from_arrays(data["death"], data["time"])


def test_cox_model_matches_scikit_survival():
    other = CoxPHSurvivalAnalysis(ties="efron").fit(TRAIN[FEATURES], outcome(TRAIN))
    risk, y = other.predict(TEST[FEATURES]), outcome(TEST)
    survival = [curve(2000) for curve in other.predict_survival_function(TEST[FEATURES])]
    table = run(MODEL, tau=3000, horizon=2000)
    assert_allclose(
        table.loc["uno", "estimate"], metrics.concordance_index_ipcw(y, y, risk, 3000)[0]
    )
    assert_allclose(table["auc"], metrics.cumulative_dynamic_auc(y, y, risk, 2000)[0][0])
    assert_allclose(table["brier"], metrics.brier_score(y, y, survival, 2000)[1][0], rtol=1e-6)
    assert_allclose(table["predicted"], 1 - np.mean(survival), rtol=1e-6)
    times, curve = kaplan_meier_estimator(y["event"], y["time"])
    assert_allclose(table["observed"], 1 - curve[times <= 2000][-1])
    assert_allclose(run(other, tau=3000).loc[table.index, "estimate"], table["estimate"], rtol=1e-6)


def test_calibration_groups_match_scikit_survival():
    time, event = DATA["time"].to_numpy(float), DATA["death"].to_numpy(bool)
    chance = DATA["edema"].to_numpy() / 2
    groups = calibration_groups(Outcome(time, event), chance, 1500)
    times, survival, limits = kaplan_meier_estimator(
        event[chance == 0], time[chance == 0], conf_type="log-log"
    )
    expected = 1 - np.vstack([survival, limits[::-1]])[:, times <= 1500][:, -1]
    assert_allclose(groups.loc[0, ["observed", "lower", "upper"]], expected)
    assert (groups["n"][0], groups["n"].sum()) == ((chance == 0).sum(), len(DATA))


@pytest.mark.parametrize(
    "estimator",
    [
        IPCRidge(),
        RandomSurvivalForest(10, random_state=0),
        GradientBoostingSurvivalAnalysis(loss="ipcwls", n_estimators=10, random_state=0),
        make_pipeline(
            StandardScaler(), FastSurvivalSVM(rank_ratio=0, fit_intercept=True, random_state=0)
        ),
        make_pipeline(StandardScaler(), FastSurvivalSVM(random_state=0)),
        GridSearchCV(
            make_pipeline(StandardScaler(), IPCRidge()), {"ipcridge__alpha": [1, 2]}, cv=2
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_survival_models_point_the_right_way(estimator):
    estimator.fit(TRAIN[FEATURES], outcome(TRAIN))
    expected = estimator.score(TEST[FEATURES], outcome(TEST))
    table = run(estimator)
    assert expected > 0.6
    has_curves = isinstance(estimator, RandomSurvivalForest)
    assert table.index.tolist() == ["harrell", "uno"] + ["antolini"] * has_curves
    assert table.loc["harrell", "estimate"] == pytest.approx(expected)
    assert scorer()(estimator, TEST[FEATURES], outcome(TEST)) == pytest.approx(expected)


def test_a_stack_points_the_way_of_its_last_model():
    stack = Stacking(IPCRidge(), [("cox", CoxPHSurvivalAnalysis())], probabilities=False)
    stack.fit(TRAIN[FEATURES], outcome(TRAIN))
    assert run(stack)["estimate"].iloc[0] == pytest.approx(run(MODEL)["estimate"].iloc[0], abs=1e-3)


def mean_of(*models):
    return Stacking(MeanEstimator(), [(f"model{k}", model) for k, model in enumerate(models)])


def selection_of(*models):
    def score(model, X, y, **_):
        return model.score(X, y)

    return EnsembleSelection(mean_of(*models).base_estimators, scorer=score, n_estimators=2, cv=2)


def nested_mean_of(*models):
    return mean_of(mean_of(*models))


@pytest.mark.parametrize("average", [mean_of, selection_of, nested_mean_of])
@pytest.mark.parametrize(("kind", "sign"), [(CoxPHSurvivalAnalysis, 1), (IPCRidge, -1)])
def test_an_average_points_the_way_of_its_members(average, kind, sign):
    model = average(kind(alpha=1), make_pipeline(StandardScaler(), kind(alpha=2)))
    model.fit(TRAIN[FEATURES], outcome(TRAIN))
    risk = sign * model.predict(TEST[FEATURES])
    expected = metrics.concordance_index_censored(TEST["death"] == 1, TEST["time"], risk)[0]
    assert expected > 0.6
    assert run(model).loc["harrell", "estimate"] == pytest.approx(expected)
    assert scorer()(model, TEST[FEATURES], outcome(TEST)) == pytest.approx(expected)


@pytest.mark.parametrize("average", [mean_of, selection_of])
def test_an_average_of_risks_and_times_is_refused(average):
    model = average(CoxPHSurvivalAnalysis(), IPCRidge()).fit(TRAIN[FEATURES], outcome(TRAIN))
    with pytest.raises(ValueError, match="averages risks with survival times"):
        run(model)
    with pytest.raises(ValueError, match="averages risks with survival times"):
        scorer()(model, TEST[FEATURES], outcome(TEST))


def test_incomplete_rows_are_left_out_unless_the_model_can_score_them():
    gaps = TEST.assign(age=TEST["age"].to_numpy() * np.where(TEST["id"] < 20, np.nan, 1))
    plain = CoxPHSurvivalAnalysis().fit(TRAIN[FEATURES], outcome(TRAIN))
    imputing = make_pipeline(SimpleImputer(), CoxPHSurvivalAnalysis())
    imputing.fit(TRAIN[FEATURES], outcome(TRAIN))
    assert run(plain, gaps)["rows_lost"].iloc[0] == gaps["age"].isna().sum() > 0
    assert_allclose(
        run(plain, gaps)["estimate"].drop("antolini"), run(MODEL, gaps)["estimate"], rtol=1e-6
    )
    assert run(imputing, gaps)["rows_lost"].iloc[0] == 0


def test_scorer_in_cross_validation():
    X, y = DATA[FEATURES], outcome(DATA)
    ours = pickle.loads(pickle.dumps(scorer("uno", tau=2000)))

    def theirs(model, X, y):
        return metrics.concordance_index_ipcw(y, y, model.predict(X), 2000)[0]

    scores = [
        cross_val_score(CoxPHSurvivalAnalysis(), X, y, cv=2, scoring=s) for s in (ours, theirs)
    ]
    assert_allclose(*scores)
    with pytest.raises(ValueError, match="never looks at outcomes"):
        scorer("gonen_heller")


def test_unnamed_columns_must_be_given_alone():
    with pytest.raises(ValueError, match="3 unnamed columns"):
        run(IPCRidge().fit(TRAIN[FEATURES].to_numpy(), outcome(TRAIN)))


@pytest.mark.parametrize(
    "wrap",
    [
        metrics.as_concordance_index_ipcw_scorer,
        lambda model: metrics.as_integrated_brier_score_scorer(model, times=[500, 1000]),
        lambda model: GridSearchCV(metrics.as_concordance_index_ipcw_scorer(model, 2000), {}, cv=2),
    ],
)
def test_wrappers_with_extra_and_nullable_columns(wrap):
    wrapped = wrap(make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()))
    table = run(wrapped.fit(TRAIN[FEATURES], outcome(TRAIN)), TEST.convert_dtypes(), horizon=2000)
    ours, columns = run(MODEL, horizon=2000), ["estimate", "auc", "brier"]
    assert_allclose(table.loc[ours.index, columns], ours[columns], rtol=1e-6)
    with pytest.raises(ValueError, match="past the end of follow-up"):
        run(wrapped, TEST.assign(time=TEST["time"] * 2), horizon=5000)


@pytest.mark.parametrize("search", [False, True])
@pytest.mark.parametrize(
    "inner",
    [
        GradientBoostingSurvivalAnalysis(n_estimators=10, random_state=0),
        CoxnetSurvivalAnalysis(alphas=[0.01], fit_baseline_model=True),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_selection_of_columns_is_the_model_of_those_columns(inner, search):
    getter = "auto" if hasattr(inner, "n_estimators") else lambda model: model.coef_[:, -1]
    selection = RFE(inner, n_features_to_select=2, importance_getter=getter)
    model = GridSearchCV(selection, {}, cv=2) if search else selection
    model.fit(TRAIN[FEATURES], outcome(TRAIN))
    chosen = getattr(model, "best_estimator_", model).get_feature_names_out()
    alone = clone(inner).fit(TRAIN[chosen], outcome(TRAIN))
    columns = ["estimate", "auc", "brier"]
    assert_allclose(run(model, horizon=2000)[columns], run(alone, horizon=2000)[columns])


def test_a_forest_gets_antolinis_c_of_its_own_curves():
    forest = RandomSurvivalForest(10, random_state=0).fit(TRAIN[FEATURES], outcome(TRAIN))
    curves = forest.predict_survival_function(TEST[FEATURES], return_array=True)
    expected = antolini(TEST["time"], TEST["death"], curves, forest.unique_times_)
    row = run(forest).loc["antolini"]
    assert (row.estimate, row.se) == pytest.approx((expected.estimate, expected.se))


@pytest.mark.parametrize("baseline", [False, True])
def test_a_model_with_no_curves_gets_only_the_auc(baseline):
    lasso = CoxnetSurvivalAnalysis(fit_baseline_model=baseline).fit(TRAIN[FEATURES], outcome(TRAIN))
    table = run(lasso, horizon=2000)
    assert table["auc"].min() > 0.8
    assert ("brier" in table) == ("antolini" in table.index) == baseline


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()),
        RandomSurvivalForest(10, random_state=0),
        GridSearchCV(CoxnetSurvivalAnalysis(fit_baseline_model=True), {}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("as_given", [lambda frame: frame, lambda frame: frame.to_numpy()])
def test_the_auc_and_brier_scorers_match_scikit_survival(estimator, as_given):
    estimator.fit(as_given(TRAIN[FEATURES]), outcome(TRAIN))
    X, y = as_given(TEST[FEATURES]), outcome(TEST)
    curves = getattr(estimator, "best_estimator_", estimator).predict_survival_function(X)
    survival = np.array([curve(2000) for curve in curves])
    _, (brier,) = metrics.brier_score(y, y, survival, 2000)
    (auc,), _ = metrics.cumulative_dynamic_auc(y, y, 1 - survival, 2000)
    assert scorer("brier", tau=2000)(estimator, X, y) == pytest.approx(-brier)
    assert scorer("auc", tau=2000)(estimator, X, y) == pytest.approx(auc)


def test_without_curves_there_is_an_auc_scorer_but_no_brier_scorer():
    model = IPCRidge().fit(TRAIN[FEATURES], outcome(TRAIN))
    X, y = TEST[FEATURES], outcome(TEST)
    (auc,), _ = metrics.cumulative_dynamic_auc(y, y, -model.predict(X), 2000)
    assert scorer("auc", tau=2000)(model, X, y) == pytest.approx(auc)
    with pytest.raises(ValueError, match="predicts no survival curves"):
        scorer("brier", tau=2000)(model, X, y)
    with pytest.raises(ValueError, match="`tau`"):
        scorer("auc")


@pytest.mark.parametrize("name", ["uno", "brier"])
@pytest.mark.parametrize(
    "model", [CoxPHSurvivalAnalysis(), RandomSurvivalForest(3, random_state=0)]
)
def test_scorers_take_polars(name, model):
    polars = pytest.importorskip("polars")
    frames = DATA[FEATURES], polars.DataFrame(DATA[FEATURES].to_dict("list"))
    options = {"cv": 2, "scoring": scorer(name, tau=2000), "error_score": "raise"}
    pipeline = make_pipeline(StandardScaler(), model)
    assert_allclose(*(cross_val_score(pipeline, X, outcome(DATA), **options) for X in frames))


def test_a_new_estimator_is_a_scorer(monkeypatch):
    monkeypatch.setitem(ESTIMATORS, "mine", replace(ESTIMATORS["uno"], name="mine"))
    model = CoxPHSurvivalAnalysis().fit(TRAIN[FEATURES], outcome(TRAIN))
    X, y = TEST[FEATURES], outcome(TEST)
    expected, *_ = metrics.concordance_index_ipcw(y, y, model.predict(X), 2000)
    assert scorer("mine", tau=2000)(model, X, y) == pytest.approx(expected)
    assert run(model, tau=2000).loc["mine", "estimate"] == pytest.approx(expected)
