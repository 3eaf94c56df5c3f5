"""lifelines' models are scored as they were fitted."""

from pathlib import Path

import lifelines
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, CoxTimeVaryingFitter, WeibullAFTFitter
from numpy.testing import assert_allclose

from concord import (
    antolini,
    at_horizon,
    binary_c,
    evaluate,
    fit_cox,
    gonen_heller,
    harrell,
    load_pbc,
    recommend,
    uno,
)
from concord._adapters import lifelines as adapter

FILES = Path(__file__).parents[1] / "files" / "samples"
PBC = load_pbc()[["time", "death", "age", "stage", "sex", "bili", "id"]]
OUTCOME = {"time": "time", "event": "death"}


def run(model, data=PBC, **options):
    return evaluate(model, data, **OUTCOME | options).set_index("estimator")


@pytest.mark.parametrize("kind", [CoxPHFitter, WeibullAFTFitter])
@pytest.mark.parametrize(
    "option, column, expected", [("entry", "entry", 0.6105), ("weights", "w", 0.6967)]
)
def test_delayed_entry_and_weights(kind, option, column, expected):
    data = pd.read_csv(FILES / "entry_and_weights.csv").set_axis(
        ["time", "death", "age", "marker", "entry", "w"], axis="columns"
    )
    model = kind().fit(data, "time", "death", formula="marker", **{f"{option}_col": column})
    table = run(model, data, horizon=30)
    assert table.loc["harrell", "estimate"] == pytest.approx(expected, abs=5e-5)
    assert table.loc["antolini", "se"] == pytest.approx(table.loc["harrell", "se"])
    assert "Gönen-Heller C is left out" in table["note"].iloc[0]
    if option == "entry":
        assert "uno" not in table.index and "auc" not in table
        assert "Uno's C is left out" in table["note"].iloc[0]
    else:
        direct = uno(data.time, data.death, data.marker, weights=data.w)
        assert table.loc["uno", "estimate"] == pytest.approx(direct.estimate)
        risk = 1 - model.predict_survival_function(data, times=[30]).iloc[0]
        brier = at_horizon(data.time, data.death, risk, horizon=30, weights=data.w)["estimate"][1]
        assert_allclose(table["brier"], brier)


def test_a_cohort_needs_the_models_entry_but_not_its_weights():
    data = pd.read_csv(FILES / "entry_and_weights.csv").set_axis(
        ["time", "death", "age", "marker", "entry", "w"], axis="columns"
    )
    late = CoxPHFitter().fit(data, "time", "death", formula="marker", entry_col="entry")
    with pytest.raises(ValueError, match="'entry' as its entry.*the data lack"):
        run(late, data.drop(columns="entry"))
    weighted = CoxPHFitter().fit(data, "time", "death", formula="marker", weights_col="w")
    table = run(weighted, data.drop(columns="w"))
    assert table.loc["uno", "estimate"] == uno(data.time, data.death, data.marker).estimate
    assert "'w'" in table["note"].iloc[0]
    other = uno(data.time, data.death, data.marker, weights=data.age)
    assert run(weighted, data, weights="age").loc["uno", "estimate"] == other.estimate


@pytest.mark.parametrize("strata", [None, "sex"])
def test_what_the_adapter_reads_from_lifelines_private_attributes(strata):
    data = PBC.sample(frac=1, random_state=0)
    model = CoxPHFitter().fit(data, "time", "death", formula="age", strata=strata, cluster_col="id")
    rows = adapter._training_rows(model)
    expected = data.set_index("id").loc[adapter._training_clusters(model)]
    assert_allclose(rows["T"], expected["time"])
    assert_allclose(rows["E"], expected["death"])
    assert_allclose(rows["P"], model.predict_partial_hazard(expected).loc[expected.index])
    if strata:
        assert list(rows.index.get_level_values(strata)) == list(expected[strata])


def test_a_time_varying_model_counts_subjects():
    data = pd.read_csv(FILES / "time_varying.csv")
    model = CoxTimeVaryingFitter().fit(data, "died", "start", "stop", id_col="id")
    table = run(model, data, time="stop", event="died")
    assert table.index.tolist() == ["harrell"]
    direct = harrell(data.stop, data.died, data.marker, entry=data.start, cluster=data.id)
    for found in (table.iloc[0], direct):
        assert (found.estimate, found.se, found.n) == pytest.approx((0.6403, 0.0383, 120), abs=5e-5)
    unlinked = CoxTimeVaryingFitter().fit(data.drop(columns="id"), "died", "start", "stop")
    assert "Each interval counts" in run(unlinked, data, time="stop", event="died")["note"].iloc[0]
    assert run(unlinked, data, time="stop", event="died", cluster="id").equals(table)
    centres = harrell(data.stop, data.died, data.marker, entry=data.start, cluster=data.id % 9)
    assert centres.n == len(data)  # these clusters' rows overlap, so they are not one subject's


def test_clusters_and_strata_that_are_new():
    twice = pd.concat([PBC, PBC], ignore_index=True)
    model = CoxPHFitter().fit(twice, "time", "death", formula="bili", cluster_col="id")
    assert run(model, twice).loc["uno", "se"] == pytest.approx(
        uno(PBC.time, PBC.death, PBC.bili).se
    )
    model = CoxPHFitter().fit(PBC, "time", "death", formula="bili", strata="sex")
    assert run(model, PBC.assign(sex=PBC.sex + "!")).equals(run(model))
    risk = 1 - model.predict_survival_function(PBC).loc[:1826].iloc[-1]
    assert_allclose(run(model, horizon=1826)["predicted"], risk.mean())


def test_the_horizon_judges_the_risk_at_that_time():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    data = pd.DataFrame({"time": rng.weibull(np.exp(0.8 * x)), "death": 1, "x": x})
    model = WeibullAFTFitter().fit(data, "time", "death", ancillary=True)
    for horizon in (0.3, 2):
        risk = 1 - model.predict_survival_function(data, times=[horizon]).iloc[0]
        case = data.time <= horizon
        expected = (
            np.subtract.outer(*(risk[rows].to_numpy() for rows in (case, ~case))) > 0
        ).mean()
        assert run(model, data, horizon=horizon)["auc"].iloc[0] == pytest.approx(expected)
    assert binary_c(data.time <= 2, -model.predict_median(data)).estimate < 0.5  # curves cross
    times = np.sort(data.time)
    curves = model.predict_survival_function(data, times=times).T
    expected = antolini(data.time, data.death, curves, times).estimate
    assert run(model, data).loc["antolini", "estimate"] == pytest.approx(expected)


def test_a_horizon_past_the_fitted_follow_up_is_refused_unless_the_model_is_parametric():
    early = PBC.assign(time=PBC.time.clip(upper=1000), death=PBC.death * (PBC.time < 1000))
    early = early[["time", "death", "bili"]]
    ours = fit_cox(early, **OUTCOME, predictors="bili")
    for model in (ours, CoxPHFitter(), lifelines.AalenAdditiveFitter()):
        with pytest.raises(ValueError, match=r"past the end of follow-up \(1000\)"):
            run(model if model is ours else model.fit(early, "time", "death"), horizon=3000)
    assert (
        run(WeibullAFTFitter().fit(early, "time", "death"), horizon=3000)["predicted"].min() > 0.3
    )


@pytest.mark.parametrize("formula", ["age + stage", "age + C(stage)"])
@pytest.mark.parametrize("kind", ["int64", "float64", "Int64", "str", "category"])
def test_categories_given_in_another_form(formula, kind):
    fitted = PBC.assign(stage=pd.Categorical(PBC.stage, [4, 3, 2, 1]))
    model = CoxPHFitter().fit(fitted, "time", "death", formula=formula)
    found = run(model, PBC.astype({"stage": kind}))["estimate"]["harrell"]
    assert found == pytest.approx(model.concordance_index_) == pytest.approx(0.732, abs=5e-4)
    with pytest.raises(ValueError, match="category is new"):
        run(model, PBC.assign(stage=5))


def test_numbers_given_as_categories_and_nullable_columns():
    model = CoxPHFitter().fit(PBC, "time", "death", formula="np.log(age) + stage + sex")
    forms = [PBC.convert_dtypes(dtype_backend=kind) for kind in ("numpy_nullable", "pyarrow")]
    for data in (*forms, PBC.astype({"stage": "category", "sex": "category"})):
        pd.testing.assert_frame_equal(run(model, data), run(model))
    gaps = forms[1].assign(sex=forms[1].sex.mask(PBC.id <= 5))
    assert run(model, gaps)["rows_lost"].iloc[0] == 5


@pytest.mark.parametrize(
    "baseline",
    [
        {"baseline_estimation_method": "spline", "n_baseline_knots": 3},
        {"baseline_estimation_method": "piecewise", "breakpoints": [2000]},
    ],
)
def test_cox_models_with_a_smooth_baseline_get_gonen_heller(baseline):
    model = CoxPHFitter(**baseline).fit(PBC, "time", "death", formula="age + bili")
    ours = run(fit_cox(PBC, **OUTCOME, predictors=["age", "bili"]))
    columns = ["estimate", "case_mix_c"]
    assert_allclose(run(model).loc[ours.index, columns], ours[columns], atol=0.01)
    for function in (gonen_heller, recommend):
        with pytest.raises(ValueError, match=r"call `evaluate\(model, data"):
            function(model)


def test_gonen_heller_and_recommend_take_a_plain_cox_model():
    model = CoxPHFitter().fit(PBC, "time", "death", formula="age + np.log(bili)")
    ours = fit_cox(PBC, **OUTCOME, predictors=["age", "log(bili)"])
    assert gonen_heller(model).estimate == pytest.approx(gonen_heller(ours).estimate, abs=1e-5)
    assert gonen_heller(model).se == pytest.approx(gonen_heller(ours).se, rel=0.05)
    assert recommend(model).tau == recommend(ours).tau
    penalised = CoxPHFitter(penalizer=1).fit(PBC, "time", "death", formula="age + np.log(bili)")
    expected = gonen_heller(penalised.predict_log_partial_hazard(PBC)).estimate
    assert gonen_heller(penalised).estimate == pytest.approx(expected)
    with pytest.raises(ValueError, match="each stratum has its own"):
        gonen_heller(CoxPHFitter().fit(PBC, "time", "death", formula="age", strata="sex"))


@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
def test_an_infinite_median_is_ranked():
    data = PBC[["time", "death", "bili"]]
    model = WeibullAFTFitter().fit(data, "time", "death")
    extreme = data.assign(bili=data.bili.mask(PBC.id == 2, -1e9))
    assert np.isinf(model.predict_median(extreme)).sum() == 1
    expected = harrell(data.time, data.death, extreme.bili).estimate
    assert run(model, extreme)["estimate"]["harrell"] == pytest.approx(expected)


def test_a_horizon_leaves_the_c_up_to_tau_as_it_is():
    model = lifelines.AalenAdditiveFitter().fit(PBC, "time", "death", formula="age + bili")
    alone, beside = (run(model, tau=400, horizon=horizon) for horizon in (None, 3000))
    assert alone["estimate"].equals(beside["estimate"])


def test_only_the_strata_in_the_data_limit_the_horizon():
    data = load_pbc()
    model = CoxPHFitter().fit(data, "time", "death", formula="age", strata="edema")
    plain = data.query("edema == 0")
    risk = 1 - model.predict_survival_function(plain, times=[3652]).iloc[0]
    assert run(model, plain, horizon=3652)["predicted"].iloc[0] == pytest.approx(risk.mean())
    with pytest.raises(ValueError, match="follow-up in the stratum 1 "):
        run(model, data, horizon=3652)
    with pytest.raises(ValueError, match="stratum 2 is new to the model"):
        run(model, data.replace({"edema": {1: 2}}), horizon=1000)


@pytest.mark.parametrize("term", ["`alk.phos`", "Q('alk.phos')", "np.log(`alk.phos`)"])
def test_a_name_with_a_dot(term):
    data = load_pbc()
    model = CoxPHFitter().fit(data, "time", "death", formula=f"age + {term}")
    assert run(model, data).loc["harrell", "estimate"] == pytest.approx(model.concordance_index_)


def test_a_value_that_the_formula_cannot_take_is_a_clear_error():
    model = CoxPHFitter().fit(PBC, "time", "death", formula="bs(age, df=4)")
    with pytest.raises(ValueError, match="outside what its terms allow"):
        run(model, PBC.eval("age = age + 20"))
