"""The chapter on coverage: the results that the book's advice and the report rest on."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def results(built_book):
    return lambda name: pd.read_csv(built_book / "results" / f"{name}.csv")


def test_the_advice_covers_its_target_in_every_case_and_no_rival_does(results):
    table = results("coverage_advice")
    assert len(table) == 4 * 7 * 4 and not table["failures"].any()
    lowest = table.groupby("estimator")["coverage"].min()
    assert lowest.pop("Our advice") >= 0.9 and (lowest < 0.5).all()


def test_on_the_overall_c_a_right_models_gonen_heller_beats_our_advice(results):
    table = results("coverage_targets").query("fault == 'No fault' and censoring == 0.8")
    overall = table.query("target == 'The overall C'").pivot(
        index="n", columns="estimator", values="coverage"
    )
    assert (overall["gonen_heller"] >= 0.9).all() and (overall["uno"] < 0.9).all()
    assert (overall["uno"] > overall["harrell"]).all()


def test_intervals_cover_their_own_targets_from_fifty_events(results):
    enough = results("coverage").query("events >= 49.5")
    exception = enough.eval("estimator == 'uno' & censoring == 0.8 & horizon == 'No horizon'")
    assert enough.loc[~exception, "coverage"].between(0.93, 0.97).all()


def test_every_interval_in_the_report_covers_and_is_not_too_wide(results):
    table = results("coverage_intervals")
    intervals = table.groupby(["models", "measure", "quantity"])
    assert intervals.ngroups == 15 + 19
    assert (intervals["coverage"].mean() >= 0.9).all()
    assert (table["coverage"] >= 0.9 - 2 * np.sqrt(0.9 * 0.1 / table["samples"])).all()
    assert (intervals["width_over_needed"].mean() <= 1.5).all()


def test_the_main_intervals_cover_under_ordinary_follow_up_in_small_studies_and_large(results):
    main = ["uno", "auc", "brier", "observed_expected", "net_benefit"]
    table = results("coverage_intervals").query("quantity == 'value'")
    table = table[table["design"].str.contains("n = ") & table["measure"].isin(main)]
    assert len(table) == 5 * 2 * len(main)
    assert (table.groupby("design")["coverage"].mean() >= 0.9).all()
    assert (table.groupby("measure")["coverage"].mean() >= 0.92).all()


def test_the_weights_hold_in_strata_and_for_a_rare_outcome(results):
    table = results("coverage_harder").set_index("design")
    mended = table.drop(["useless predictor", "useless date", "calendar year"])
    assert len(mended) == 5 and not mended["refused"].any()
    main = mended[["uno", "auc", "brier", "observed_expected", "calibration_slope"]]
    assert (main >= 0.9).all(axis=None)
    # The shortfalls that the chapter states, and the value that the report gives beside them.
    for _, misled in table.loc[["useless predictor", "useless date"]].iterrows():
        assert misled["observed_expected"] < 0.9 <= misled["observed_expected_usual_weights"]


def test_tiny_studies_rerun_with_no_findings(rerun):
    tiny = {"advice_sizes": [10], "sample_sizes": [10], "event_counts": [5]}
    run = rerun("coverage", censoring_rates=[0.8], predictor_counts=[2], replicates=20, **tiny)
    assert not run.findings and "nan" not in run.text.split()
