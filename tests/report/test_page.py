"""What the page prints, in the cases where its words or digits could mislead."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from concord import added_value, fit_cox, load_pbc
from concord._display.table_html import table_html
from concord._report.digits import number, style_for
from concord.report import Report
from tests.report.cohorts import OUTCOME, cohort, with_dropout

PBC = {"time": "time", "event": "death", "resamples": 0}


def test_the_table_of_apparent_c_has_the_relative_changes_of_table_1(shown):
    steps = {"base": "age", "add": ["log(bili)", "log(albumin)"], "tau": 3000}
    report = Report(load_pbc(), censoring_by="1", **steps, **PBC | {"resamples": 20})
    table = shown(report, "concordance").tables[1]
    expected = added_value(load_pbc(), time="time", event="death", **steps)
    c = expected.pivot(index="step", columns="estimator", values="estimate")
    c = c[["harrell", "uno", "gonen_heller"]]
    assert table.iloc[:, ::2].to_numpy().tolist() == c.map("{:.3f}".format).to_numpy().tolist()
    changes = (c / c.iloc[0] - 1).map("{:.1%}".format).to_numpy().tolist()
    assert table["Relative change"].to_numpy().tolist() == [[""] * 3, *changes[1:]]


def test_the_decision_curve_is_worked_out_as_far_as_the_users_threshold():
    data = cohort(1, 5000, a=1).assign(risk=lambda rows: 1 - np.exp(-0.012 * np.exp(rows["a"])))
    report = Report(data, predicted="risk", horizon=0.012, thresholds=0.2, **OUTCOME)
    thresholds = report.tables["decision_curve"]["threshold"]
    assert thresholds.max() == 0.2
    assert thresholds.diff().min() > 0 and thresholds.diff().max() < 0.01


def test_an_interaction_with_the_year_has_its_hazard_ratio_for_one_year(read):
    data = load_pbc().assign(
        male=lambda rows: rows["sex"] == "m", year=1974 + load_pbc()["id"] // 30
    )
    terms = ["male", "year", "male:year"]
    text = read(Report(data, base=terms, **PBC), "advice")
    expected = fit_cox(data, time="time", event="death", predictors=terms).summary().iloc[-1]
    printed = re.search(r"male:year \S+ (\S+) \((\S+) to (\S+)\) \d", text).groups()
    limits = expected[["hazard_ratio", "lower", "upper"]].tolist()
    assert list(map(float, printed)) == pytest.approx(limits, abs=0.005)


@pytest.mark.parametrize("horizon", [0.3, 0.5, 0.8, 1.3])
def test_a_constant_risk_ranks_neither_way_and_keeps_its_brier_comparison(read, horizon):
    data = cohort(1, 800, a=1).assign(flat=0.4)
    data["exact"] = 1 - np.exp(-horizon * np.exp(data["a"]))
    text = read(Report(data, predicted=["flat", "exact"], horizon=horizon, **OUTCOME))
    assert "from exact are the most accurate" in text
    assert "chances of survival" not in text and "below 0.5" not in text
    alone = read(Report(data, predicted="flat", horizon=horizon, **OUTCOME), "answer")
    assert "does not rank clearly better than guessing" in alone


def test_no_row_starts_with_an_empty_cell_which_a_browser_would_not_copy():
    index = pd.MultiIndex.from_product([["A", "B"], ["C", "AUC"]], names=["Cohort", "Measure"])
    html = table_html(pd.DataFrame({"Model": range(4)}, index), "")
    assert re.findall(r"<tr>\s*<td[^>]*>([^<]*)", html) == ["A", "\xa0", "B", "\xa0"]


def test_a_gain_that_is_not_confirmed_is_named(read):
    first, second = cohort(1, a=1, b=1), cohort(2, a=1, b=0.45)[:60]
    report = Report(first, validation=second, base="a", add="b", resamples=0, **OUTCOME)
    assert "does not confirm a gain in C from b." in read(report, "answer")


@pytest.mark.parametrize("judged", [{"risk": ["a", "b"]}, {"base": "a", "add": "b"}])
def test_a_switch_of_weights_in_both_cohorts_is_explained_once(read, judged):
    first, second = with_dropout(1, 1500), with_dropout(2, 1500)
    text = read(Report(first, validation=second, resamples=0, **judged, **OUTCOME), "answer")
    for phrase in ("appear to leave sooner", "the weights are taken", "With the usual weights"):
        (sentence,) = (part for part in text.split(". ") if phrase in part)
        assert "in the validation cohort" in sentence


@pytest.mark.parametrize(
    ("lower", "printed"), [(0.0004, "+0.0004"), (-0.00002, "−0.00002"), (0.0006, "+0.001")]
)
def test_a_limit_shows_on_which_side_of_zero_it_lies(lower, printed):
    row = SimpleNamespace(estimate=0.02, lower=lower, upper=0.04)
    assert number(lower, style_for("+.3f", row)) == printed


def test_days_between_dates_are_not_listed_as_if_they_were_the_end_date(read):
    entry = pd.Timestamp("1974-01-01")
    dated = load_pbc().assign(entry=entry, left=entry + pd.to_timedelta(load_pbc()["time"], "D"))
    report = Report(dated, start="entry", time="left", event="death", risk="age")
    assert "Days from entry to left 41 to 4,556" in read(report, "subjects")
