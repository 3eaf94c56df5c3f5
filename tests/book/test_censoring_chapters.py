"""The chapter on kinds of censoring and the horizon."""

import re

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import concord

pytestmark = pytest.mark.slow

NEGLIGIBLE = 0.005  # a bias that cannot show in a C given to two decimals
NO_VALUE = re.compile(r"\bnan\b|no value in this run")


@pytest.fixture(scope="module")
def results(built_book):
    return lambda name: pd.read_csv(built_book / "results" / f"{name}.csv")


def wide(table, value, *rows):
    return table.pivot(index=list(rows), columns="estimator", values=value)


def test_kinds_of_censoring(results):
    overall = results("horizon").query("share == 1 and censoring > 0")
    bias, rmse = (wide(overall, value, "kind", "censoring") for value in ("bias", "rmse"))
    assert len(bias) == 15 and (rmse.idxmin(axis="columns") == "gonen_heller").all()
    np.testing.assert_allclose(*bias.loc["The study ends", ["harrell", "uno"]].to_numpy().T)
    harrell = overall.query("estimator == 'harrell'")
    np.testing.assert_allclose(harrell["mean"], harrell["harrell_limit"], rtol=0, atol=NEGLIGIBLE)


def test_the_best_horizon_is_neither_the_first_nor_the_last(results):
    uno = results("horizon").query("kind == 'At random' & censoring == 0.8 & estimator == 'uno'")
    error = uno.sort_values("share")["truncated_rmse"].to_numpy()
    assert 0 < error.argmin() < len(error) - 1


def test_the_rule_s_horizon_is_where_g_falls_to_a_fifth(results):
    tau = results("horizon_rule").groupby("kind")["tau"].first()
    other = concord.Scenario(n=100_000, censoring=0.8).sample(1)
    g = KaplanMeierFitter().fit(other["time"], 1 - other["event"]).predict(tau["At random"])
    assert g == pytest.approx(0.2, abs=0.02)  # four standard errors, in 10,000 subjects
    end = concord.Scenario().time_by(0.2)
    assert tau["The study ends"] == pytest.approx(end)


def test_the_right_model_of_censoring_is_unbiased(results):
    right = results("horizon_weights").query("weights == 'The right model'")
    assert len(right) == 3 and not right["failures"].any()
    assert (right["bias"].abs() < 4 * right["mc_se"]).all()


def test_remedies_are_not_praised_where_they_do_nothing(rerun):
    run = rerun("horizon", n=200, replicates=30, horizon_shares=[0.5], censoring_rates=[0])
    assert {"uno_helps", "horizon_helps", "weights_repair", "has_rule"} <= run.failed
    assert np.isinf(run.results("rule")["tau"]).all()
    drawn = (run.folder / "figures" / "horizon_tau.svg").read_text("utf-8")
    assert all(axis in drawn for axis in ("Mean C", "SD of C", "RMSE of C"))
    assert not NO_VALUE.search(run.text)


def test_the_smallest_study_still_gives_a_page(rerun):
    run = rerun("horizon", n=10, replicates=30, censoring_rates=[0.8], horizon_shares=[0.5])
    assert not NO_VALUE.search(run.text)
    assert f"{run.results('weights')['failures'].sum()} of 54 estimates" in run.text
