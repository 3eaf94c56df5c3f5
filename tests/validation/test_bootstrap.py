"""The bootstrap against slow twins, its invariances, and the coverage of its intervals."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose
from scipy.special import expit

from concord import added_value, at_horizon, fit_cox, harrell, load_pbc, uno
from concord._estimators.pairs import PairWeights
from concord._estimators.registry import ESTIMATORS
from concord._estimators.scoring import Estimator
from concord._validation.bootstrap import bootstrap
from concord._validation.dropout import ScoredCohort

OUTCOME = {"time": "time", "event": "death"}
PBC = load_pbc().drop_duplicates("time").sort_values("time", ignore_index=True)
PBC["centre"] = PBC["id"] // 26
HORIZON = 1000


def nested(data, *steps, **options):
    terms = [[term for step in steps[: k + 1] for term in step] for k in range(len(steps))]
    return [fit_cox(data, predictors=model, **OUTCOME | options) for model in terms]


def run(models, outcome=None, **settings):
    settings = {"taus": [None], "horizons": [HORIZON], "resamples": 20, "seed": 5} | settings
    return bootstrap(models, outcome or models[-1].outcome, **settings)


def split(table):
    """The rows for the values and those for the changes, each in order of step."""
    table = table.sort_values("step", kind="stable")
    return table[table["from_step"].isna()], table[table["from_step"].notna()]


def slow_fit(data, columns):
    return CoxPHFitter().fit(data[["time", "death", *columns]], "time", "death")


def slow_scores(data, fitter, model, slope):
    risk = (data[fitter.params_.index] * fitter.params_).sum(axis=1).to_numpy()
    if slope is None:
        (slope,) = slow_fit(data.assign(risk=risk), ["risk"]).params_
    gaps = np.abs(np.subtract.outer(risk, risk))[np.triu_indices(len(risk), 1)]
    probability = model.predict_risk(data, HORIZON)
    table = at_horizon(data["time"], data["death"], probability, horizon=HORIZON)
    return [
        concordance_index(data["time"], -risk, data["death"]),
        uno(data["time"], data["death"], risk).estimate,
        expit(slope * gaps).mean(),
        *table.set_index("measure").loc[["auc", "brier", "scaled_brier"], "estimate"],
    ]


@pytest.mark.slow
def test_every_measure_matches_a_slow_twin():
    data = PBC[::2].reset_index(drop=True)
    rng = np.random.default_rng(5)
    optimisms = np.empty((20, 2, 6))
    for b in range(20):
        sample = data.iloc[rng.integers(len(data), size=len(data))].reset_index(drop=True)
        for step, columns in enumerate([["albumin"], ["albumin", "age"]]):
            fitter = slow_fit(sample, columns)
            (model,) = nested(sample, columns)
            in_resample = slow_scores(sample, fitter, model, slope=1)
            optimisms[b, step] = np.subtract(
                in_resample, slow_scores(data, fitter, model, slope=None)
            )
    table = run(nested(data.sample(frac=1, random_state=0), ["albumin"], ["age"])).table()
    values, changes = split(table)
    assert_allclose(values["optimism"], optimisms.mean(axis=0).ravel(), atol=5e-5)
    assert_allclose(table["corrected"], table["apparent"] - table["optimism"])
    paired = (optimisms[:, 1] - optimisms[:, 0]).mean(axis=0)
    assert_allclose(changes["optimism"], paired, atol=5e-5)


def test_the_apparent_values_are_those_of_the_public_functions():
    models = nested(PBC, ["age"], ["log(bili)"], ["albumin"])
    table = run(models, taus=[2000], resamples=0).table()
    expected = added_value(PBC, **OUTCOME, base="age", add=["log(bili)", "albumin"], tau=2000)
    values, changes = split(table[table["measure"].isin(ESTIMATORS)])
    assert_allclose(values["apparent"], expected["estimate"], atol=1e-9)
    from_base = changes.query("from_step == 0")["apparent"]
    assert_allclose(from_base, expected.query("step > 0")["change"], atol=1e-9)
    risk = models[-1].predict_risk(PBC, HORIZON)
    measures = at_horizon(PBC.time, PBC.death, risk, horizon=HORIZON).set_index("measure")
    last = split(table)[0].query("step == 2 and tau == @HORIZON").set_index("measure")
    assert_allclose(last["apparent"], measures.loc[last.index, "estimate"])
    assert table["corrected"].isna().all() and not table["usable_resamples"].any()


def test_the_changes_from_step_to_step_add_up_to_the_change_from_the_base():
    table = run(nested(PBC, ["age"], ["log(bili)"], ["albumin"])).table()
    values, changes = split(table)
    value = values.set_index(["step", "measure"])["corrected"]
    change = changes.set_index(["from_step", "step", "measure"]).sort_index()["corrected"]
    assert_allclose(change[0, 1] + change[1, 2], change[0, 2])
    assert_allclose((value[2] - value[0]).sort_index(), change[0, 2], atol=1e-12)
    assert table["corrected"].between(table["corrected_lower"], table["corrected_upper"]).all()


@pytest.mark.parametrize(
    "options",
    [
        {"strata": "sex"},
        {"cluster": "centre"},
        {"event": "status", "event_value": 2, "competing_value": 1},
        {
            "event": "status",
            "event_value": 2,
            "competing_value": 1,
            "strata": "hepato",
            "cluster": "centre",
        },
        {"strata": "centre", "cluster": "centre"},
    ],
    ids=lambda options: "+".join(options),
)
def test_a_resample_is_a_refit_to_whole_clusters(options):
    terms = ["age", "log(bili)"]
    units = pd.factorize(PBC[options.get("cluster", "id")])[0]
    drawn = np.random.default_rng(3).integers(units.max() + 1, size=units.max() + 1)
    # Each copy of a centre is a centre of its own.
    copies = [PBC[units == unit].assign(centre=k) for k, unit in enumerate(drawn)]
    sample = pd.concat(copies, ignore_index=True)
    (refit,) = nested(sample, terms, **options)

    def score(data):
        competing = data["status"] == 1 if "competing_value" in options else None
        risk = refit.predict(data) if competing is None else refit.predict_risk(data, 2000)
        strata = data.get(options.get("strata"))
        return uno(
            data.time, data.death, risk, tau=2000, competing=competing, strata=strata
        ).estimate

    result = run(nested(PBC, terms, **options), taus=[2000], horizons=[], resamples=1, seed=3)
    (resampled,) = (measure for measure in result.measures if measure.measure == "uno")
    assert resampled.in_resample.item() == pytest.approx(score(sample), abs=1e-7)
    assert resampled.in_original.item() == pytest.approx(score(PBC), abs=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strata": "stratum"},
        {"cluster": "family"},
        {"strata": "stratum", "cluster": "family"},
        {"strata": "centre", "cluster": "centre"},
        {"strata": "family"},
        {"competing_value": 2, "cluster": "family"},
    ],
    ids=lambda options: "+".join(options.values() if "competing_value" not in options else options),
)
def test_no_result_depends_on_the_order_of_rows_or_the_names_of_groups(options):
    # So few different values that many rows differ only in their stratum or cluster.
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(360, 2)), columns=["a", "b"])
    data["time"] = np.ceil(rng.exponential(3 - data["a"] - data["b"] / 2)).clip(max=5)
    data["death"] = rng.integers(3 if "competing_value" in options else 2, size=360)
    groups = {"stratum": 3, "centre": 12, "family": 120}
    for name, count in groups.items():
        data[name] = rng.permutation(360) % count
    shuffled = data.sample(frac=1, random_state=1)
    for name, count in groups.items():
        shuffled[name] = rng.permutation(count)[shuffled[name]]

    tables = []
    for rows in (data, shuffled):
        models = nested(rows, ["a"], ["b"], event_value=1, **options)
        cohort = ScoredCohort.of_fits([m.fits for m in models], rows[["a"]].to_numpy(float))
        outcome = cohort.weighting(3).outcome
        tables.append(run(models, outcome, taus=[3], horizons=[1]).table())
    assert tables[0].query("measure == 'uno'")["corrected"].notna().all()
    pd.testing.assert_frame_equal(*tables, atol=1e-8)


def test_a_new_row_of_the_registry_is_bootstrapped(monkeypatch):
    def plain(scoring, tau, with_se):
        weights = PairWeights(event=np.full(len(scoring.outcome.time), 2.0))
        return scoring.pairs.concordance(tau, weights, with_se=with_se)

    monkeypatch.setitem(ESTIMATORS, "mine", Estimator("mine", "Mine", "My C", plain))
    table = run(nested(PBC, ["age"], ["log(bili)"]), taus=[None, 2000]).table().set_index("measure")
    assert_allclose(table.loc["mine"], table.loc["harrell"], atol=1e-12)
    apparent = added_value(PBC, **OUTCOME, base="age", add="log(bili)").set_index("estimator")
    assert apparent.loc["mine", "estimate"].iloc[0] == pytest.approx(
        harrell(PBC.time, PBC.death, PBC.age).estimate
    )


def test_failed_resamples_are_counted():
    data = load_pbc()
    # One event in mid follow-up. A resample misses this subject about 37% of the time.
    data["rare"] = data.index == data.query("death == 1 and time > 1000").index[0]
    table = run(nested(data, ["age"], ["rare"]), horizons=[], resamples=200).table()
    assert abs(table["usable_resamples"][0] - 200 * 0.633) < 4 * np.sqrt(200 * 0.633 * 0.367)
    assert table["corrected"].notna().all()


@pytest.mark.parametrize("size", [2, 5, 100])
def test_competing_events_in_strata_that_are_drawn_whole_bring_no_false_optimism(size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    times = rng.exponential(size=(3, 4000)) / [0.1 + 0 * x, 0.1 * np.exp(0.8 * x), 0.06 + 0 * x]
    data = pd.DataFrame({"time": times.min(axis=0), "death": times.argmin(axis=0), "x": x})
    data["set"] = np.arange(4000) // size
    coding = {"event_value": 1, "competing_value": 2, "strata": "set", "cluster": "set"}
    table = run(nested(data, ["x"], **coding), taus=[5], horizons=[]).table()
    row = table.set_index("measure").loc["harrell"]

    # The model has one predictor, and so can only rank the subjects as that does.
    arrays = {"strata": data["set"], "competing": data["death"] == 2}
    of_x = harrell(data["time"], data["death"] == 1, x, tau=5, **arrays)
    assert row.corrected == pytest.approx(of_x.estimate, abs=0.01)
