import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from concord import at_horizon, cross_validate, fit_cox, harrell, load_pbc, uno

OUTCOME = {"time": "time", "event": "event"}
TERMS = ["a", "b"]


def sample(n=150, effect=0.7, seed=0):
    """`status` 2 is a competing event. The labels are not the positions."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    times = rng.exponential([np.full(n, 3), np.exp(-effect * a), np.full(n, 4)])
    columns = {"time": times.min(axis=0), "status": times.argmin(axis=0), "a": a, "b": b}
    return pd.DataFrame(columns, rng.permutation(n) + 1000)


CAUSES = sample()
DATA = CAUSES.assign(event=CAUSES["status"] == 1).drop(columns="status")


def run(models, data=DATA, **options):
    return cross_validate(models, data, **OUTCOME | {"tau": 1, "folds": 3, "repeats": 1} | options)


def by_model(result):
    return result.estimates.pivot(index="measure", columns="model", values="estimate")


def cox_function(train, test):
    return fit_cox(train, **OUTCOME, predictors=TERMS).predict_risk(test, 1)


def test_against_a_loop_by_hand():
    result = run({"cox": TERMS, "a": lambda train, test: test["a"]}, repeats=2, censoring_by="1")
    by_repeat = []
    for _, rows in result.predictions.query("model == 'cox'").groupby("repeat"):
        rows = rows.set_index("row").join(DATA)
        aucs = []
        for fold, test in rows.groupby("fold"):
            assert_allclose(test["risk"], cox_function(rows[rows["fold"] != fold], test))
            aucs.append(at_horizon(test.time, test.event, test.risk, horizon=1)["estimate"][0])
        scored = rows.time, rows.event, rows.risk
        c = [estimator(*scored, tau=1, strata=rows.fold).estimate for estimator in (harrell, uno)]
        by_repeat.append([*c, np.mean(aucs), at_horizon(*scored, horizon=1)["estimate"][1]])
    table = by_model(result).loc[["harrell", "uno", "auc", "brier"]]
    assert_allclose(table["cox"], np.mean(by_repeat, axis=0))
    differences = result.differences.set_index("measure")
    assert_allclose(differences["estimate"], (table["a"] - table["cox"]).drop("brier"))
    assert list(result.estimates) == ["model", "measure", "estimate", "se", "lower", "upper"]
    assert list(result.differences)[:3] == ["first", "second", "measure"]


def test_every_kind_of_cox_model_agrees_and_is_left_unfitted():
    linear_model = pytest.importorskip("sksurv.linear_model")
    fitter = CoxPHFitter()
    pipeline = make_pipeline(StandardScaler(), linear_model.CoxPHSurvivalAnalysis())
    models = {"terms": TERMS, "function": cox_function, "lifelines": fitter, "scikit": pipeline}
    table = by_model(run(models))
    for name in models:
        assert_allclose(table[name], table["terms"], atol=1e-3)
    assert not hasattr(fitter, "params_") and not hasattr(pipeline[-1], "coef_")


def test_a_forest_is_judged_by_its_risk_and_a_model_of_times_is_turned_round():
    ensemble = pytest.importorskip("sksurv.ensemble")
    linear_model = pytest.importorskip("sksurv.linear_model")
    forest = ensemble.RandomSurvivalForest(5, min_samples_leaf=15)
    table = by_model(run({"forest": forest, "times": linear_model.IPCRidge()}))
    assert table.loc["harrell"].min() > 0.55
    assert table.loc["brier"].isna().to_dict() == {"forest": False, "times": True}


def test_a_stratified_model_is_ranked_by_its_risks():
    data = DATA.assign(a=np.sign(DATA["a"]))
    assert by_model(run({"m": CoxPHFitter(strata="a")}, data)).loc["harrell", "m"] > 0.55


def test_splits_are_shared_balanced_and_hide_the_outcome():
    seen = {"one": [], "other": []}

    def spy(name):
        def function(train, test):
            seen[name].append(tuple(test.index))
            assert list(test) == TERMS and list(train) == list(DATA)
            assert sorted([*train.index, *test.index]) == sorted(DATA.index)
            train["a"] = test["a"] = 0  # which must reach neither the data nor the next model
            return test["b"]

        return function

    before = DATA.copy()
    run({name: spy(name) for name in seen}, folds=5, repeats=2)
    assert seen["one"] == seen["other"] and len(set(seen["one"])) == 10
    assert np.ptp([DATA.loc[list(rows), "event"].sum() for rows in seen["one"]]) <= 1
    assert_frame_equal(DATA, before)


def test_clusters_stay_whole_and_widen_the_intervals():
    thrice = pd.concat([DATA.assign(patient=DATA.index)] * 3, ignore_index=True)
    models = {"a": lambda train, test: test["a"]}
    result = run(models, thrice, cluster="patient", repeats=3)
    rows = result.predictions.join(thrice["patient"], on="row")
    assert (rows.groupby(["repeat", "patient"])["fold"].nunique() == 1).all()
    assert rows.groupby("patient")["fold"].nunique().max() > 1
    assert_allclose(result.estimates["se"], run(models, repeats=3).estimates["se"], rtol=0.25)


def test_with_competing_events_only_a_cumulative_incidence_gets_a_brier_score():
    coding = {"event": "status", "event_value": 1, "competing_value": 2}
    result = run({"terms": TERMS, "lifelines": CoxPHFitter()}, CAUSES, **coding, censoring_by="1")
    table = by_model(result)
    assert table.loc["brier"].isna().to_dict() == {"terms": False, "lifelines": True}
    rows = result.predictions.query("model == 'terms'").set_index("row").join(CAUSES)
    model = fit_cox(rows.query("fold != 1"), time="time", **coding, predictors=TERMS)
    test = rows.query("fold == 1")
    assert_allclose(test["risk"], model.predict_risk(test, 1))
    wolbers = uno(
        rows.time, rows.status == 1, rows.risk, tau=1, strata=rows.fold, competing=rows.status == 2
    )
    assert table.loc["uno", "terms"] == pytest.approx(wolbers.estimate)


def test_a_function_gets_a_brier_score_only_if_every_fold_gives_probabilities():
    def one_stray(train, test):
        return np.where(test.index == 1000, 1.5, 0.5)

    table = by_model(run({"stray": one_stray, "level": lambda train, test: [0.7] * len(test)}))
    expected = at_horizon(DATA.time, DATA.event, np.full(len(DATA), 0.7), horizon=1)["estimate"][1]
    assert table.loc["brier", "level"] == pytest.approx(expected)
    assert np.isnan(table.loc["brier", "stray"])


def test_a_series_in_another_order_is_matched_by_its_labels():
    models = {"plain": lambda _, test: test["a"], "sorted": lambda _, test: test["a"].sort_values()}
    differences = run(models).differences
    assert (differences["estimate"] == 0).all() and (differences["p_value"] == 1).all()


def stratified(train, test):
    model = CoxPHFitter().fit(train, "time", "event", strata="group")
    return 1 - model.predict_survival_function(test, times=[1]).iloc[0]


def sorted_in_place(train, test):
    test.sort_values("b", inplace=True)
    return test["a"].to_numpy()


LABELS = {
    "repeated": np.arange(len(DATA)) % 75,
    "all alike": ["x"] * len(DATA),
    "two levels": pd.MultiIndex.from_arrays([DATA.index % 2, DATA.index]),
    "two levels, repeated": pd.MultiIndex.from_arrays([DATA.index % 2, DATA.index % 3]),
    "some missing": np.where(DATA.index % 2, DATA.index, np.nan),
    "one missing": np.where(DATA.index == 1000, np.nan, DATA.index),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize(
    "function",
    [
        lambda _, test: test["a"].sort_values(),
        lambda _, test: test[["a"]].sort_values("a"),
        lambda _, test: test.reset_index(drop=True)["a"].sort_values(),
        lambda _, test: pd.Series(test["a"].to_numpy()),
        lambda _, test: test.set_index("b")["a"],
        sorted_in_place,
    ],
)
def test_risks_reach_their_own_subjects_whatever_the_labels(labels, function):
    data = DATA.set_axis(labels)
    predictions = run({"m": function}, data).predictions
    assert_allclose(predictions["risk"], DATA["a"])
    assert pd.Index(predictions["row"], tupleize_cols=False).equals(data.index.to_flat_index())


def test_a_stratified_model_in_a_function_after_concat():
    data = DATA.assign(group=np.sign(DATA["b"])).set_axis(LABELS["repeated"])
    table = by_model(run({"function": stratified, "model": CoxPHFitter(strata="group")}, data))
    assert_allclose(table["function"], table["model"], atol=0.005)


def test_a_folds_labels_may_be_its_own_positions_shuffled():
    data = DATA.assign(centre=(DATA.index - 1000) // 50).set_axis(DATA.index - 1000)
    result = run({"m": lambda _, test: pd.Series(test["a"].to_numpy())}, data, cluster="centre")
    assert_allclose(result.predictions["risk"], DATA["a"])


def test_a_score_from_0_to_1_gets_no_brier_score():
    models = {"age": lambda _, test: test["age"] / 110, "cox": ["age"]}
    with pytest.warns(UserWarning, match="'age' has no Brier score.*mean is 0.45.*risk is 0.29"):
        result = cross_validate(models, load_pbc(), time="time", event="death", tau=1826)
    table = by_model(result)
    assert np.isnan(table.loc["brier", "age"]) and "brier" not in set(result.differences["measure"])
    assert_allclose(table["age"].drop("brier"), table["cox"].drop("brier"))


def test_the_note_says_when_numbers_were_taken_as_probabilities():
    assert "'f' were taken as probabilities" in run({"f": cox_function}).note
    assert "probabilities" not in run({"terms": TERMS}).note


@pytest.mark.parametrize(
    "function", [lambda train, test: 1 - cox_function(train, test), lambda _, test: -test["a"]]
)
def test_chances_of_survival_and_times_are_called_backwards(function):
    with pytest.warns(UserWarning, match="'m' ranks the subjects backwards.*subtract them from 1"):
        result = run({"m": function})
    assert "backwards" in result.note and "brier" not in set(result.estimates["measure"])


def test_incomplete_rows_are_left_out_for_every_model():
    models = {"a": ["a"], "b": ["b"]}
    gaps = DATA.assign(b=DATA["b"].mask(DATA.index < 1010))
    with pytest.warns(UserWarning, match="for every model: 10 of 150.*'b' in 10"):
        result = run(models, gaps)
    assert_frame_equal(result.estimates, run(models, gaps.dropna()).estimates)
    assert "10 of 150" in result.note


def test_polars():
    polars = pytest.importorskip("polars")
    models = {"terms": TERMS, "function": cox_function}
    frame = polars.DataFrame(DATA.to_dict("list"))
    assert_frame_equal(run(models, frame).estimates, run(models).estimates)


def unseeded_models():
    def unseeded(train, test):
        return test["a"] + np.random.normal(size=len(test)) * random.random()  # noqa: NPY002

    return {"unseeded": unseeded, "cox": TERMS}


def test_the_seed_fixes_an_unseeded_model_and_spares_the_callers_generator():
    state = random.getstate()
    first, again, other = (run(unseeded_models(), seed=seed).predictions for seed in (1, 1, 2))
    assert first.equals(again) and not first["fold"].equals(other["fold"])
    assert random.getstate() == state


@pytest.mark.slow
def test_workers_change_nothing():
    one, two = (run(unseeded_models(), n_jobs=n_jobs) for n_jobs in (1, 2))
    assert_frame_equal(one.predictions, two.predictions)
    assert_frame_equal(one.differences, two.differences)


@pytest.mark.parametrize(
    "model, message",
    [
        (lambda train, test: 1 / 0, "ZeroDivisionError"),
        (lambda train, test: test["time"], "KeyError"),
        (lambda train, test: train["a"], "length 100"),
        (lambda train, test: test["a"] * np.nan, "NaN"),
        (lambda train, test: None, "NoneType"),
    ],
)
def test_a_failure_names_the_model_and_the_fold(model, message):
    with pytest.raises(ValueError, match=f"'bad' failed in fold 1 of repeat 1.*{message}"):
        run({"good": TERMS, "bad": model})


ISLAND = DATA.assign(site=np.where(DATA["b"] > 0, "north", "south"))
ISLANDER = DATA.query("event").sort_values("time").index[30]
ISLAND.loc[ISLANDER, "site"] = "the island"


def test_a_category_that_a_training_set_lacks_counts_as_the_reference():
    result = run({"cox": ["a", "site"]}, ISLAND)
    rows = result.predictions.set_index("row").join(ISLAND)
    fold = rows.loc[ISLANDER, "fold"]
    assert f"'cox' has no ordinary fit in fold {fold} of repeat 1," in result.note
    assert "'the island'" in result.note
    model = fit_cox(rows[rows["fold"] != fold], **OUTCOME, predictors=["a", "site"])
    test = rows[rows["fold"] == fold].replace("the island", "north")
    assert_allclose(test["risk"], model.predict_risk(test, 1), rtol=1e-6)


def test_a_predictor_that_separates_in_one_fold_is_fitted_to_its_limit():
    data = pd.read_csv(Path(__file__).with_name("rare_predictor_cv.csv"))
    result = cross_validate({"m": ["age", "carrier"]}, data, time="days", event="died", tau=40)
    assert by_model(result).loc["harrell", "m"] == pytest.approx(0.76, abs=0.01)
    fold, repeat = map(int, re.search(r"fold (\d) of repeat (\d)", result.note).groups())
    rows = result.predictions[result.predictions["repeat"] == repeat].join(data, on="row")
    # In the limit the carriers, who have no events in training, drop out of every risk set.
    others = rows[(rows["fold"] != fold) & (rows["carrier"] == 0)]
    test = rows[rows["fold"] == fold]
    limit = fit_cox(others, time="days", event="died", predictors="age").predict_risk(test, 40)
    assert_allclose(test["risk"], limit * (1 - test["carrier"]), atol=1e-6)


def test_a_model_that_the_whole_cohort_cannot_fit_is_refused():
    with pytest.raises(ValueError, match="'m' failed.*Separation"):
        run({"m": ["a", "late"]}, DATA.assign(late=~DATA["event"] & (DATA["time"] > 1)))


@pytest.mark.parametrize("cluster", [None, "pair"])
def test_a_fold_that_another_model_fails_in_is_left_out_for_all(cluster):
    def knows_only_its_sites(train, test):
        return fit_cox(train, **OUTCOME, predictors=["a", "site"]).predict(test)

    models = {"sites": knows_only_its_sites, "a": lambda _, test: test["a"]}
    data = ISLAND.assign(pair=np.arange(len(DATA)) // 2)
    with pytest.warns(UserWarning, match=r"'sites' failed in fold \d of repeat 1, fold \d of rep"):
        result = run(models, data, folds=5, repeats=2, cluster=cluster)
    by_repeat = []
    for _, rows in result.predictions.query("model == 'a'").groupby("repeat"):
        rows = rows.set_index("row").join(DATA)
        rows = rows[rows["fold"] != rows.loc[ISLANDER, "fold"]]
        by_repeat.append(harrell(rows.time, rows.event, rows.risk, tau=1, strata=rows.fold))
    row = result.estimates.query("model == 'a' and measure == 'harrell'").iloc[0]
    assert row["estimate"] == pytest.approx(np.mean([c.estimate for c in by_repeat]))
    assert 1 < row["se"] / harrell(DATA.time, DATA.event, DATA.a, tau=1).se < 2
    with pytest.raises(ValueError, match="fewer than two"):
        run(models, data, folds=2)


@pytest.mark.filterwarnings("ignore:'m' failed in fold 3")
@pytest.mark.filterwarnings("ignore::lifelines.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_library_models_finish_with_a_rare_category():
    linear_model = pytest.importorskip("sksurv.linear_model")
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    pipeline = make_pipeline(encode, linear_model.CoxPHSurvivalAnalysis(alpha=0.1))
    dummy = DATA.assign(island=(DATA.index == ISLANDER) * 1.0)
    for model, data in ((pipeline, ISLAND), (CoxPHFitter(), dummy)):
        result = run({"m": model}, data, folds=5)
        rows = result.predictions.set_index("row")
        fold = rows.loc[ISLANDER, "fold"]
        assert f"'m' failed in fold {fold} of repeat 1." in result.note
        assert rows["risk"].isna().equals(rows["fold"] == fold)
        assert result.estimates.notna().all(axis=None)


def partitions(result):
    folds = result.predictions.groupby(["repeat", "fold"])["row"].agg(frozenset)
    return set(folds.groupby("repeat").agg(frozenset))


@pytest.mark.parametrize("centres", [6, 8, 15])
def test_each_repeat_is_a_fresh_split_of_unequal_centres(centres):
    centre = np.searchsorted(np.linspace(0, 1, centres + 1) ** 1.5 * 150, np.arange(150), "right")
    options = {"cluster": "centre", "folds": 5, "repeats": 4}
    assert len(partitions(run({"m": ["a"]}, DATA.assign(centre=centre), **options))) == 4


def test_with_a_fold_for_each_centre_the_one_split_counts_once():
    data = DATA.assign(centre=np.arange(150) % 3)
    once, often = (run({"m": TERMS}, data, cluster="centre", repeats=k) for k in (1, 4))
    assert_frame_equal(once.estimates, often.estimates)
    assert "Only 1 of the 4 repeats" in often.note


@pytest.mark.parametrize(
    "models, options, message",
    [
        ([TERMS], {}, "dict of models"),
        ({"m": LinearRegression()}, {}, "'m' cannot be used.*LinearRegression"),
        ({"m": CoxPHFitter}, {}, "'m' cannot be used.*class"),
        ({"m": CoxPHFitter().fit(DATA, "time", "event")}, {}, "already fitted"),
        ({"m": ["a", "c"]}, {}, "'m' cannot be used.*no column 'c'"),
        ({"m": ["log(time)"]}, {}, "part of the outcome"),
        ({"m": CoxPHFitter()}, {"data": DATA.join(CAUSES["status"])}, "'status' gives away"),
        ({"m": CoxPHFitter()}, {"data": DATA.eval("days = 365 * time")}, "'days' gives away"),
        ({"m": TERMS}, {"tau": 0.02}, r"Fold \d has too few events"),
        ({"m": TERMS}, {"tau": 100}, "Fold 1 has nobody"),
        ({"m": TERMS}, {"tau": None}, "`tau`"),
        ({"m": TERMS}, {"folds": 1}, "`folds`"),
        ({"m": TERMS}, {"folds": 150}, "too few events"),
        ({"m": TERMS}, {"repeats": 0}, "`repeats`"),
        ({"m": TERMS}, {"n_jobs": 0}, "`n_jobs`"),
        ({"m": TERMS}, {"data": DATA.eval("g = b > 0"), "cluster": "g"}, "2 clusters"),
    ],
)
def test_refusals(models, options, message):
    with pytest.raises(ValueError, match=message):
        run(models, **options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* ranks the subjects backwards")  # as noise can, by chance
@pytest.mark.parametrize("centres", [None, 8, 15])
def test_intervals_cover_on_pure_noise(centres):
    """Where refitting matters most. Each model's true C and AUC are 0.5."""

    def sign_of(column):
        def function(train, test):
            early = train["event"] & (train["time"] < 1)
            return np.sign(np.cov(train[column], early)[0, 1]) * test[column].to_numpy()

        return function

    covers = []
    false_winners = []
    for seed in range(150):
        data = sample(effect=0, seed=seed).eval("event = status == 1")
        options = {}
        if centres:  # of unequal sizes
            data["centre"] = (np.linspace(0, 1, len(data), endpoint=False) ** 0.7 * centres) // 1
            options = {"cluster": "centre", "repeats": 4}
        result = run({"a": sign_of("a"), "b": sign_of("b")}, data, folds=5, **options)
        covers += list(result.estimates.eval("lower < 0.5 < upper"))
        false_winners += list(result.differences["p_value"] < 0.05)
    assert np.mean(covers) >= 0.9
    assert np.mean(false_winners) <= 0.07
