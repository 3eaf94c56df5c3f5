import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from concord import (
    Scenario,
    fit_cox,
    gonen_heller,
    harrell,
    load_pbc,
    plots,
    simulate,
    summarize,
    tables,
    uno,
)

MEASURES = ["intervals", "checks", "fitted_truth", "last_predictor"]


def rows(simulated, name):
    return simulated[simulated["estimator"] == name].reset_index(drop=True)


def test_a_copy_of_a_built_in_estimator_gives_every_measure_that_it_gives():
    copy = {"copy": uno}
    simulated = simulate(Scenario(tau=0.7), replicates=20, measures=MEASURES, estimators=copy)
    assert_frame_equal(rows(simulated, "copy").assign(estimator="uno"), rows(simulated, "uno"))
    summary = summarize(simulated)
    assert_frame_equal(rows(summary, "copy").assign(estimator="uno"), rows(summary, "uno"))


def test_a_bare_number_has_no_interval():
    bare = {"bare": lambda *sample: harrell(*sample, tau=0.7).estimate, "one": lambda *sample: 1}
    simulated = simulate(Scenario(tau=0.7), replicates=20, measures=MEASURES, estimators=bare)
    shared = ["estimate", "estimand", "change", "new_change", "lr_p_value"]
    assert_frame_equal(rows(simulated, "bare")[shared], rows(simulated, "harrell")[shared])
    for name in bare:
        assert rows(simulated, name)[["se", "lower", "upper", "change_se"]].isna().all(axis=None)
        assert rows(summarize(simulated), name)[["coverage", "mean_se"]].isna().all(axis=None)


def test_a_result_is_judged_up_to_its_own_horizon():
    scenario = Scenario(tau=2)
    functions = {
        "early": lambda *sample: uno(*sample, tau=0.2),
        "overall": lambda time, event, risk: gonen_heller(risk),
        "chosen": lambda time, event, risk: uno(time, event, risk, tau=np.median(time)),
        "median": lambda time, event, risk: np.median(time),
    }
    simulated = simulate(scenario, replicates=60, estimators=functions)
    assert (rows(simulated, "early")["estimand"] == scenario.true_concordance(0.2)).all()
    assert (rows(simulated, "overall")["estimand"] == scenario.true_concordance()).all()
    expected = rows(simulated, "median")["estimate"][:8].map(scenario.true_concordance)
    assert np.allclose(rows(simulated, "chosen")["estimand"][:8], expected, rtol=0, atol=1e-4)


def test_an_estimate_with_its_standard_error_gets_an_interval_and_a_coverage():
    def pair(time, event, risk):
        result = uno(time, event, risk, tau=0.7)
        return result.estimate, result.se

    functions = {"pair": pair, "overconfident": lambda *sample: (pair(*sample)[0], 0.002)}
    simulated = simulate(
        Scenario(tau=0.7), replicates=40, measures="intervals", estimators=functions
    )
    assert_frame_equal(rows(simulated, "pair").assign(estimator="uno"), rows(simulated, "uno"))
    summary = summarize(simulated)
    coverage = summary.set_index("estimator")["coverage"]
    assert coverage["pair"] == coverage["uno"] > 0.8 and coverage["overconfident"] < 0.4
    table = tables.by_estimator(summary, {"n": "{n}"}, "{coverage:.1%}")
    assert table["pair"].tolist() == [f"{coverage['uno']:.1%}"]


def test_an_estimate_past_one_gets_a_normal_interval():
    functions = {"mine": lambda *sample: (1.1, 0.1)}
    simulated = simulate(Scenario(n=30), replicates=1, measures="intervals", estimators=functions)
    limits = rows(simulated, "mine").loc[0, ["lower", "upper"]].tolist()
    assert limits == pytest.approx([1.1 - 0.196, 1.1 + 0.196], abs=1e-4)


def test_a_function_that_asks_gets_the_models_predictors_in_the_order_of_the_times():
    seen = []

    def record(time, event, risk, *, predictors):
        seen.append((time, predictors.copy()))
        predictors[:] = 0
        return 0.5

    scenario = Scenario(n=40, predictors=[stats.norm()] * 3, coefficients=[1, 1, 1], fitted=2)
    simulate(scenario, replicates=1, seed=3, estimators={"first": record, "second": record})
    sample = scenario.sample(3).sort_values("time")
    assert len(seen) == 2
    for time, predictors in seen:
        np.testing.assert_array_equal(time, sample["time"])
        np.testing.assert_array_equal(predictors, sample[["x1", "x2"]])


def test_a_function_that_fits_its_own_model_gets_the_change_from_the_last_predictor():
    def refitted(time, event, risk, predictors):
        data = pd.DataFrame(predictors).add_prefix("x")
        terms = list(data)
        data = data.assign(time=time, event=event)
        return gonen_heller(fit_cox(data, time="time", event="event", predictors=terms))

    simulated = simulate(
        Scenario(), replicates=3, measures="last_predictor", estimators={"mine": refitted}
    )
    mine, built_in = rows(simulated, "mine"), rows(simulated, "gonen_heller")
    np.testing.assert_allclose(mine["change"], built_in["change"], atol=1e-6)


NONSENSE = [np.nan, np.inf, None, "0.7", True, 1j, [0.7], np.ones(2)]
BAD_PAIRS = [(0.7, -0.1), (0.7, np.nan), (np.nan, 0.1), (0.7, None), (0.7, 0.6, 0.8)]


@pytest.mark.parametrize("result", NONSENSE + BAD_PAIRS, ids=repr)
def test_nonsense_is_a_failure_with_its_reason(result):
    with pytest.raises((TypeError, ValueError), match="(?s)it returned.*'mine' failed in every"):
        simulate(Scenario(n=30), replicates=4, estimators={"mine": lambda *sample: result})


def test_an_estimator_that_always_fails_raises_its_own_error_from_its_own_line():
    def misspelt(time, event, risk):
        return {"risk": risk}["riks"]

    with pytest.raises(KeyError, match="riks") as caught:
        simulate(Scenario(n=30), replicates=4, estimators={"fine": harrell, "mine": misspelt})
    assert caught.traceback[-1].name == "misspelt"


def test_a_scenario_in_which_it_always_fails_is_named():
    scenarios = {"early": Scenario(n=30, tau=1), "overall": Scenario(n=30)}
    halved = {"halved": lambda time, event, risk, tau: uno(time, event, risk, tau=tau / 2)}
    with pytest.warns(UserWarning, match="every sample of overall. TypeError"):
        simulated = simulate(scenarios, replicates=4, estimators=halved)
    assert rows(summarize(simulated), "halved")["failures"].tolist() == [0, 4]


@pytest.mark.parametrize(
    ("tau", "expected"), [(0.7, [0.7, 0.7, 0.7, 0.2]), (None, [None, None, 0.4, 0.2])]
)
def test_a_function_that_asks_gets_the_scenarios_horizon(tau, expected):
    seen = []

    def needs(time, event, risk, tau):
        seen.append(tau)
        return 0.5

    functions = {
        "positional": needs,
        "keyword": lambda *sample, predictors, tau: needs(*sample, tau),
        "default": lambda *sample, tau=0.4: needs(*sample, tau),
        "fixed": partial(needs, tau=0.2),
    }
    simulate(Scenario(n=30, tau=tau), replicates=1, measures="last_predictor", estimators=functions)
    assert seen == expected * 4  # two models, in two samples


def test_only_the_samples_that_raise_are_failures():
    def fussy(time, event, risk):
        return 0.5 / (int(event.sum()) % 2)

    simulated = simulate(Scenario(n=30), replicates=50, estimators={"fussy": fussy})
    own = rows(simulated, "fussy")
    even = own["events"] % 2 == 0
    assert own["error"].str.startswith("ZeroDivisionError").equals(even)
    assert rows(summarize(simulated), "fussy").loc[0, ["failures", "mean"]].tolist() == [
        even.sum(),
        0.5,
    ]


def test_a_function_cannot_change_what_the_others_see():
    def vandal(time, event, risk):
        time[:], event[:], risk[:] = 1, True, 0
        return 0.5

    study = {"scenarios": Scenario(), "replicates": 10, "measures": MEASURES}
    simulated = simulate(**study, estimators={"vandal": vandal, "after": harrell})
    built_in = simulated.query("estimator not in ['vandal', 'after']").drop(columns="error")
    assert_frame_equal(built_in.reset_index(drop=True), simulate(**study), check_exact=True)
    assert np.allclose(rows(simulated, "after")["estimate"], rows(simulated, "harrell")["estimate"])


@pytest.mark.slow
def test_workers_give_the_same_results_whatever_the_warning_filters():
    def noisy(time, event, risk):
        warnings.warn("unstable", stacklevel=1)
        return harrell(time, event, risk)

    scenario = Scenario(n=50)
    study = {"scenarios": [scenario, replace(scenario, n=60)], "replicates": 260}
    study["estimators"] = {"noisy": noisy, "lambda": lambda time, event, risk: risk.std()}
    here = simulate(**study)
    assert here["estimate"].notna().all()
    assert_frame_equal(simulate(**study, n_jobs=2), here, check_exact=True)


def test_plots_and_tables_take_them_in():
    summary = summarize(simulate(Scenario(), replicates=5, estimators={"Mine": harrell}))
    figure = plots.by_estimator(summary, x="n", y="bias", xlabel="n", ylabel="Bias")
    assert "Mine" in [text.get_text() for text in figure.legends[0].texts]
    assert "Mine" in tables.by_estimator(summary, {"n": "{n}"}, "{bias:.3f}")


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        ({"uno": uno}, "'uno' is a built-in"),
        ({"Harrell": uno}, "'Harrell' is a built-in"),
        ({"mine": 0.7}, "function"),
        ({1: uno}, "function"),
        ([uno], "function"),
        (uno, "function"),
    ],
)
def test_bad_estimators_are_refused(estimators, message):
    with pytest.raises(ValueError, match=message):
        simulate(Scenario(), estimators=estimators)


def test_in_a_cohort_a_result_with_no_horizon_is_judged_within_follow_up():
    data = load_pbc().eval("death = death * (time <= 1000)")
    data["time"] = data["time"].clip(0, 1000)
    model = fit_cox(data, time="time", event="death", predictors=["age", "log(bili)"])
    simulated = simulate(Scenario.like(model), replicates=20, estimators={"mine": harrell})
    truth = summarize(simulated).set_index("estimator")["truth"]
    assert truth["mine"] == pytest.approx(truth["harrell"]) != truth["gonen_heller"]
