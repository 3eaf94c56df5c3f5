"""Every chapter can be taught from, and the course stays true when it is rerun."""

import re

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test

from concord._publish import sources

COURSE = ["classifier", "auroc", "censored_times", "estimators", "beyond_c"]
PARAMETERS = ["parameters", "hide-input"]


@pytest.fixture
def results(built_book):
    return lambda name: pd.read_csv(built_book / "results" / f"{name}.csv")


def test_the_sampling_explorer_agrees_with_table_3(results):
    keys = ["mechanism", "n", "censoring", "estimator"]
    table = results("censoring").query("mechanism in ['shared', 'independent']")
    both = table.merge(results("estimators_sampling"), "left", keys)
    assert both["mean_y"].tolist() == pytest.approx(both["mean_x"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize("name", COURSE)
def test_the_open_cells_need_no_folded_one_but_the_parameters(name):
    variables = {}
    for cell in sources.read_notebook(name).cells:
        if cell.cell_type == "code" and cell.metadata.get("tags") in (None, [], PARAMETERS):
            exec(cell.source, variables)
            variables["replicates"] = 10
    assert "concord" in variables


def test_a_new_threshold_gets_its_own_numbers_and_explorer(rerun):
    run = rerun("classifier", threshold=0.375, screening_prevalence=0.6, predictors=["albumin"])
    table = run.results().set_index("threshold")
    assert table["recall"].is_monotonic_decreasing
    assert table["specificity"].is_monotonic_increasing
    assert float(run.glued["recall"]) == pytest.approx(table.loc[0.375, "recall"])
    assert "bilirubin" not in run.text.partition("## Exercises")[0]
    assert "Threshold 0.375" in (run.folder / "figures/classifier_threshold.svg").read_text()


def test_no_patient_is_counted_twice_or_left_out_in_silence(rerun):
    with pytest.raises(ValueError, match="different ids"):
        rerun("auroc", patients=[1, 1, 2])
    assert "are left out: 14." in rerun("auroc", marker="chol").text


def test_a_worked_example_rounds_as_by_hand(built_book):
    page = (built_book / "html" / "estimators.html").read_text("utf-8")
    assert "<td>1.563</td>" in page  # 25/16
    assert "<td>1.562</td>" not in page


def test_a_threshold_that_flags_nobody_has_no_ppv(rerun):
    run = rerun("classifier", threshold=0.9, predictors=["age"])
    assert np.isnan(run.results().set_index("threshold").loc[0.9, "ppv"])
    assert not re.search(r"\bnan\b|no value in this run", run.text)


def solution(run, number):
    return run.text.partition(f"**Exercise {number}.**")[-1].partition("**Exercise")[0]


def test_on_a_rerun_the_thresholds_solution_is_what_its_command_gives(rerun):
    printed = rerun("classifier", threshold=0.2).results().set_index("threshold").loc[0.2]
    answer = solution(rerun("classifier", predictors=["chol"], threshold=0.3), 2)
    for measure in ("recall", "specificity", "ppv", "auroc"):
        assert f"{printed[measure]:.3f}" in answer


def test_another_marker_goes_by_its_own_name(rerun):
    run = rerun("auroc", marker="albumin")
    table = run.results().set_index("sample")
    assert table["c"].tolist() == pytest.approx(table["auroc"].tolist())
    assert table.loc["few", "by_hand"] == pytest.approx(table.loc["few", "auroc"])
    assert f"higher albumin about {table.loc['everyone', 'c']:.0%}" in run.text
    assert "bilirubin" not in run.text.partition("## Exercises")[0]
    assert f"C is {table.loc['everyone', 'c']:.3f} because" in solution(run, 3)
    assert table.loc["everyone", "c"] < 0.4

    said = run.variables
    assert said["u"] / said["all_pairs"] == pytest.approx(table.loc["everyone", "c"])
    assert said["d"] == pytest.approx(2 * table.loc["everyone", "c"] - 1)
    assert said["split"].estimate == pytest.approx((said["recall"] + said["specificity"]) / 2)


@pytest.fixture(scope="module")
def small_study(rerun):
    """Nobody among these patients is censored."""
    return rerun("censored_times", study_years=3, patients=[1, 3, 4], n=200, seed=1)


def test_in_a_long_study_the_correct_forecast_wins_as_the_solution_says(rerun, small_study):
    run = rerun("censored_times", study_years=40)
    errors = run.results().pivot(index="target", columns="forecast", values="mae")
    assert set(errors.idxmin(axis="columns")) == {"Correct"}
    assert "gloomy_wins" in run.failed
    said = [small_study.variables[forecast] for forecast in ("correct", "gloomy")]
    assert said == pytest.approx(errors.loc["Censoring taken as death"].tolist())


def test_the_examples_of_pairs_follow_the_patients_and_outlast_any_other_change(rerun, small_study):
    assert "Take " not in small_study.text.partition("### Ties")[0]  # nobody is censored
    run = rerun("censored_times", patients=[5, 1, 2, 8], n=200)
    few = run.results("patients")
    assert few["death"].tolist() == [1, 0, 1, 0]
    assert "Take A and B: we do not know when B died" in run.text
    assert "Take B and C: B might have died" in run.text
    lost_first = rerun("censored_times", patients=[5, 2, 8], n=200)
    assert "Take B and C: we do not know when C died" in lost_first.text


def test_the_early_recruits_skill_is_mostly_follow_up(small_study):
    said = small_study.variables
    assert said["lower"] > 0.5
    assert said["by_time"].estimate - 0.5 < (said["yes_no"].estimate - 0.5) / 2


def test_gehans_statistic_is_the_excess_of_concordant_pairs(small_study):
    said = small_study.variables
    assert said["gehan"] == pytest.approx(said["excess"])
    assert said["counts"].estimate == pytest.approx((said["excess"] / said["comparable"] + 1) / 2)

    # lifelines gives only the chi-squared, which is the statistic squared over its variance.
    pbc, is_high = said["pbc"], said["is_high"]
    variance = 0
    for day, deaths in pbc.query("death == 1")["time"].value_counts().items():
        at_risk = is_high[pbc["time"] >= day]
        n, high = len(at_risk), at_risk.sum()
        variance += deaths * high * (n - high) * (n - deaths) / (n - 1)
    test = multivariate_logrank_test(pbc["time"], is_high, pbc["death"], weightings="wilcoxon")
    assert said["excess"] ** 2 / variance == pytest.approx(test.test_statistic)


def test_the_true_risks_lose_on_c_alone(results):
    """By hand: 4,900 of 11,900 comparable pairs are tied, as are 4,900 of 9,900 case pairs."""
    true = results("beyond_c_proper").set_index("model").loc["True risks"]
    by_hand = [(50 * 60 + 2450) / 11900, (50 * 60 + 2450) / 9900, (0.4 * 0.6 + 0.5 * 0.5) / 2]
    assert true[["c", "auc", "brier"]].tolist() == pytest.approx(by_hand)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("classifier", {"predictors": ["bili", "sex"]}, "'sex'.*Choose from.*albumin"),
        ("classifier", {"predictors": ["edema"]}, "'edema'.*Choose from.*albumin"),
        ("classifier", {"predictors": ["bilirubin"]}, "'bilirubin'.*Choose from.*bili"),
        ("classifier", {"predictors": []}, "one or more"),
        ("classifier", {"screening_prevalence": 5}, "from 0.001 to 0.999, not 5"),
        ("auroc", {"marker": "sex"}, "'sex'.*Choose from.*albumin"),
        ("auroc", {"patients": [1, 4]}, "a case and a non-case"),
        ("censored_times", {"patients": [1, 1, 2]}, "different ids"),
        ("estimators", {"patients": [2, 7, 13]}, "No pair of these patients"),
    ],
)
def test_a_lesson_that_cannot_be_worked_is_refused(rerun, name, values, reason):
    with pytest.raises(ValueError, match=reason):
        rerun(name, **values)
