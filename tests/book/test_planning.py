"""The planning chapter: its sizes against fresh studies, and what it makes of other data."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from concord import Scenario, load_pbc, simulate
from concord._columns.option_spelling import as_parameters
from concord._publish import parameters, sources
from concord.scenarios import Normal

pytestmark = pytest.mark.slow

FILES = Path(__file__).parents[1] / "files" / "samples"
QUICK = {"replicates": 40, "sample_sizes": [50, 200]}
SIMULATED = {"event": "event", "base": ["x1"], "add": ["x2"]}
CLEAN = {"time": "months", "event": "died"}


@pytest.fixture(scope="module")
def pbc(rerun):
    return rerun("planning", sample_sizes=[100, 200, 400, 800, 1600])


@pytest.fixture
def on_file(rerun, tmp_path):
    def run(data, **values):
        file = FILES / data if isinstance(data, str) else tmp_path / "cohort.csv"
        if not isinstance(data, str):
            data.to_csv(file, index=False)
        result = rerun("planning", data_file=str(file), **QUICK | values)
        assert not re.search(r"\b(nan|inf)\b|no value in this run|--[a-z]", result.text)
        return result

    return run


def sizes_of(run):
    return run.results("sizes").set_index("goal")["n"]


def test_fresh_studies_of_the_stated_sizes_reach_their_goals(pbc):
    assert not pbc.failed
    sizes = sizes_of(pbc)
    scenario = pbc.variables["scenario"]
    wide = simulate(replace(scenario, n=sizes["width_uno"]), seed=1, measures="intervals")
    mean_width = wide.query("estimator == 'uno'").eval("upper - lower").mean()
    assert mean_width == pytest.approx(0.05, rel=0.02)
    tests = simulate(replace(scenario, n=sizes["power"]), seed=1, measures="last_predictor")
    error = np.sqrt(0.8 * 0.2 * (1 / 500 + 1 / 1000))
    assert (tests["lr_p_value"] < 0.05).mean() == pytest.approx(0.8, abs=3 * error)


def test_the_formula_is_near_at_a_moderate_c_and_asks_for_more_as_c_rises(pbc):
    def over_the_true_size(effect):
        scenario = Scenario(n=1000, predictors=[Normal()], coefficients=[effect], censoring=0.4)
        rows = simulate(scenario, replicates=30, measures="intervals")
        width = rows.query("estimator == 'harrell'").eval("upper - lower").mean()
        return pbc.variables["jinks_size"](scenario.harrell_limit(), 0.6, width) / 1000

    low, moderate, high = map(over_the_true_size, (0.4, 0.8, 1.4))
    assert moderate == pytest.approx(1, abs=0.1)
    assert low < moderate < high


def test_a_useless_marker_and_a_width_that_is_not_reached(on_file):
    run = on_file(Scenario(n=1000, coefficients=[1, 0]).sample(1), **SIMULATED, width=0.01)
    assert run.glued["for_power"] == run.glued["for_width"] == "'more than 200'"
    assert sizes_of(run)[["width_uno", "power"]].isna().all()
    opening = run.text.partition("Aims")[0]
    assert re.search(r"from end to end, takes about [\d,]+ subjects.\s+That is projected", opening)


def test_the_id_is_checked(on_file):
    with pytest.raises(ValueError, match="'id_paciente' names 200 subjects in 400 rows"):
        on_file(
            "two_endpoints_spanish.csv",
            time="dias",
            event="evento",
            base=["edad"],
            id=["id_paciente"],
        )


def test_goals_that_the_smallest_size_meets(on_file):
    data = Scenario(n=300, censoring=0.2, coefficients=[1, 3]).sample(1)
    run = on_file(data, **SIMULATED, width=0.4)
    assert run.glued["for_power"] == run.glued["for_width"] == "'at most 50'"


def test_the_coverage_of_a_narrow_interval_that_misses_the_truth_is_given(on_file):
    scenario = Scenario(n=1000, predictors=[Normal()] * 10, coefficients=[0.1] * 10)
    terms = {"base": [f"x{i}" for i in range(1, 10)], "add": ["x10"]}
    run = on_file(scenario.sample(1), **SIMULATED | terms, width=0.25)
    assert float(run.glued["coverage"]) < 0.9


def test_few_events(on_file):
    data = Scenario(n=400, censoring=0.97, coefficients=[1, 0.3]).sample(1)
    run = on_file(data, **SIMULATED, width=0.2)
    assert "enough_events" in run.failed
    assert run.glued["for_width"] == "'more than 200'"


def test_a_model_that_fits_badly_is_not_called_close(rerun):
    with pytest.warns(UserWarning, match="unlike it"):
        assert "alike" in rerun("planning", add=["bili"], **QUICK).failed


def test_sizes_too_far_apart_give_a_range_and_no_number(rerun):
    run = rerun("planning", replicates=40, sample_sizes=[50, 3000])
    assert run.glued["for_power"] == "'between 50 and 3,000'"
    assert np.isnan(sizes_of(run)["power"])


def test_a_file_with_dates_and_words_gives_what_the_clean_data_give(rerun, on_file):
    data = load_pbc()
    entered = pd.Timestamp("1980-03-01") + pd.to_timedelta(data["id"], "D")
    typed = data[["age", "bili", "chol"]].fillna(-99)
    typed["entered"] = entered.dt.strftime("%d/%m/%Y")
    left = (entered + pd.to_timedelta(data["time"], "D")).dt.strftime("%d/%m/%Y")
    typed["died on"] = left.where(data["death"] == 1)
    typed["last seen"] = left.where(data["death"] == 0)
    typed["outcome"] = data["status"].map({0: "alive", 1: "transplant", 2: "dead"})
    names = {"time": ["died on", "last seen"], "start": "entered", "date_order": "dmy"}
    names |= {"event": "outcome", "event_value": ["dead"], "missing": ["-99"]}
    run = on_file(typed, base=["age + log(bili)"], add=["chol"], tau=4000.0, **names)
    clean = rerun("planning", add=["log(bili)", "chol"], tau=4000.0, **QUICK)
    for part in (None, "match", "width", "power", "sizes"):
        pd.testing.assert_frame_equal(run.results(part), clean.results(part))


def test_a_file_is_not_asked_for_the_examples_markers(on_file):
    run = on_file("subjects_twice.csv", **CLEAN, base=["age", "marker"], as_is=True)
    assert "has_marker" in run.failed
    assert run.variables["scenario"].n == 240
    assert np.isnan(sizes_of(run)["power"])


@pytest.mark.parametrize(
    "file, values, advised",
    [
        ("clean.csv", {}, {"time", "event"}),
        ("clean.csv", CLEAN | {"add": ["marker + age:marker"]}, {"add"}),
        ("censoring_flag.csv", {"time": "AVAL", "event": "CNSR"}, {"event_value"}),
        ("missing_code.csv", CLEAN | {"base": ["log(age)"]}, {"missing", "as_is"}),
        ("subjects_twice.csv", CLEAN, {"id"}),
        ("deaths_without_time.csv", CLEAN | {"time": "last_contact"}, {"time", "as_is"}),
    ],
)
def test_a_stop_names_only_the_chapters_own_parameters(on_file, file, values, advised):
    with pytest.raises(ValueError) as error:
        on_file(file, **values)
    declared = parameters.declared(sources.read_notebook("planning"))
    message = as_parameters(str(error.value), declared)
    assert set(re.findall(r"-p (\w+)", message)) == advised
    assert not re.search("--[a-z]|cluster", message)
