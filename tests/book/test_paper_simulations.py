"""Table 3 and Figures 1-3 against the paper and separate code, and rerun the other way."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from concord import Scenario, simulate, tables
from concord.scenarios import Fading

pytestmark = pytest.mark.slow

# From 10,000 replicates of separate code that visits every pair. reference/table3.R checks them.
REFERENCE = pd.read_csv(Path(__file__).parents[1] / "reference" / "table3_both_mechanisms.csv")
CELL = ["n", "censoring", "estimator"]
NAMES = {"harrell": "Harrell", "uno": "Uno", "gonen_heller": "Gönen-Heller"}
NO_VALUE = re.compile(r"\bnan\b|no value in this run")
GRIDS = {"binary_grid": [0, 1, 2], "continuous_grid": [0, 0.5, 1], "count_grid": [0, 0.3]}


@pytest.fixture(scope="module")
def results(built_book):
    return lambda name: pd.read_csv(built_book / "results" / f"{name}.csv")


def test_the_shared_draw_gives_the_published_table_3(results):
    shared = results("censoring").query("mechanism == 'shared'")
    both = shared.merge(tables.published(3), on=CELL, suffixes=("", "_published"))
    assert len(both) == 48
    np.testing.assert_allclose(both["mean"], both["mean_published"], rtol=0, atol=0.006)


def test_both_mechanisms_agree_with_separate_code(results):
    both = results("censoring").merge(REFERENCE, on=["mechanism", *CELL], suffixes=("", "_other"))
    assert len(both) == 96 and (both["replicates"] == 1000).all()
    # Four Monte Carlo errors: Bonferroni's bound over 96 cells is then below 1%.
    error = np.hypot(both["mc_se"], both["sd_other"] / 100)
    assert ((both["mean"] - both["mean_other"]).abs() < 4 * error).all()
    assert ((both["sd"] - both["sd_other"]).abs() < 4 * both["sd_mc_se"] * 1.1**0.5).all()


def test_the_published_bias_is_the_published_mean_against_the_published_truth():
    paper = tables.published(3)
    np.testing.assert_allclose(paper["relative_bias"], paper["mean"] / 0.791 - 1, atol=6e-6)


def shown(built_book, name, caption):
    """The text of a table with two rows of headings, as a browser gets it."""
    html = (built_book / "html" / f"{name}.html").read_text("utf-8")
    tables = BeautifulSoup(html, "html.parser").select(".concord-table table")
    (table,) = (table for table in tables if table.caption.text.startswith(caption))
    upper, lower, *rows = (
        [cell.text for cell in row.select("th, td") for _ in range(int(cell.get("colspan", 1)))]
        for row in table.select("tr")
    )
    return pd.DataFrame(rows, columns=[upper, lower])


def test_table_3_leads_with_the_three_estimators_side_by_side(built_book, results):
    html = (built_book / "html" / "censoring.html").read_text("utf-8")
    assert BeautifulSoup(html, "html.parser").caption.text.startswith("One shared draw")
    first = shown(built_book, "censoring", "One shared draw")
    shared = results("censoring").query("mechanism == 'shared'")
    for estimator, name in NAMES.items():
        ours = shared[shared["estimator"] == estimator]
        assert first[name, "C"].tolist() == ours["mean"].map("{:.3f}".format).tolist()
        assert first[name, "SD"].tolist() == ours["sd"].map("{:.3f}".format).tolist()
        bias = first[name, "Rel. bias"].str.replace("−", "-").str.rstrip("%").astype(float)
        np.testing.assert_allclose(bias, 100 * ours["relative_bias"], atol=0.05)


def test_table_3_labels_the_papers_rows_as_published(built_book):
    last = shown(built_book, "censoring", "Our results with one shared draw").iloc[-1]
    assert last["", "Value"] == "Published"
    assert last["Uno"].tolist() == ["0.959", "0.009", "+21.2%"]


@pytest.mark.parametrize("name", NAMES.values())
def test_the_table_beneath_the_sampling_explorer_has_the_figures_of_table_3(built_book, name):
    beneath = shown(built_book, "estimators", "The explorer's figures")
    readings = {
        "Informative (shared draw)": "One shared draw",
        "Random drop-out": "Independent draws",
    }
    for ours, theirs in readings.items():
        table_3 = shown(built_book, "censoring", theirs)
        assert len(table_3) == 16 and beneath[""].values.tolist() == table_3[""].values.tolist()
        cells = table_3[name, "C"] + " (" + table_3[name, "SD"] + ")"
        assert beneath[ours, name].tolist() == cells.tolist()


def test_a_setting_that_the_paper_lacks_is_not_compared_with_it(rerun):
    weak = {"censoring_rates": [0.05, 0.5], "coefficients": [0.4, 0.2]}
    run = rerun("censoring", replicates=20, sample_sizes=[50], **weak)
    assert {"has_published", "reproduces"} <= run.failed
    assert not re.search("Published|As published|match|compared below", run.text)
    pages = [run.page(name) for name in ("index", "guidance", "reproduction")]
    assert not NO_VALUE.search(" ".join([run.text, *pages]))


def test_only_the_rows_that_the_paper_has_are_compared(rerun):
    run = rerun("censoring", replicates=20, sample_sizes=[100], censoring_rates=[0.5, 0.9])
    ours = run.results().query("mechanism == 'shared' and censoring == 0.5")["mean"].to_numpy()
    published = tables.published(3).query("n == 100 and censoring == 0.5")["mean"].to_numpy()
    assert run.glued["compared"] == "3"
    assert float(run.glued["largest_gap"]) == pytest.approx(np.abs(ours - published).max())
    assert run.text.count("Published") == 1 and "match" not in run.text


def test_the_command_in_the_exercise_gives_the_figures_in_its_solution(rerun, results):
    run = rerun("censoring", replicates=20, seed=1, sample_sizes=[50], censoring_rates=[0])
    solution = run.variables["by_shape"].query("scenario == '3'")
    table = results("censoring").query("n == 200 & censoring == 0.5 & mechanism == 'independent'")
    np.testing.assert_allclose(solution["mean"], table["mean"], atol=1e-6)
    assert {"draw_matters", "harrell_high", "bias_remains"} <= run.failed  # nobody is censored


def test_figures_1_to_3_come_before_all_the_code_that_is_shown(built_book):
    page = BeautifulSoup(
        (built_book / "html" / "sensitivity.html").read_text("utf-8"), "html.parser"
    )
    code = page.select_one(".cell > .cell_input")
    captions = [caption.text[:22] for caption in code.find_all_previous("figcaption")]
    assert captions == [f"The design of Figure {number}" for number in (3, 2, 1)]
    assert "draws this figure" not in page.article.text


def test_each_change_and_lead_is_of_the_right_step_and_estimator(rerun):
    run = rerun("sensitivity", replicates=20, n=60, **GRIDS)
    ours = run.results().query("design == 'independent' and predictor == 'continuous'")
    ours = ours.set_index(["mechanism", "censoring", "coefficient", "estimator"]).sort_index()
    steps = {
        b: Scenario(n=60, censoring=0.3, mechanism="shared", coefficients=[b, 0.75])
        for b in (0.5, 1)
    }
    means = simulate(steps, replicates=20).pivot_table("estimate", "scenario", "estimator")
    change, last = means.loc[1] - means.loc[0.5], ours.loc["shared", 0.3, 1]
    np.testing.assert_allclose(last["change"], change, atol=1e-9)
    np.testing.assert_allclose(last["lead"], change - change["gonen_heller"], atol=1e-9)
    # With only the binary predictor left, the shared draw cannot censor 30%.
    usable = ours.loc["shared", 0.3].groupby("coefficient")["step_reachable"].agg(set)
    assert usable.to_dict() == {0: {False}, 0.5: {False}, 1: {True}}

    overview = run.variables["overview"].set_index(["setting", "estimator"]).sort_index()
    random = run.results().query("mechanism == 'independent' and censoring == 0.3")
    change = random.pivot_table("change", ["design", "predictor", "coefficient"], "estimator")
    largest = change.idxmax(axis="columns").value_counts(normalize=True)
    shares = overview.loc["30%, independent", "is_largest"]
    assert shares[shares > 0].to_dict() == pytest.approx(largest.to_dict())


def test_sensitivity_and_its_text_follow_the_time_model(rerun):
    run = rerun("sensitivity", replicates=20, n=60, censoring_rates=[0], times="fading", **GRIDS)
    ours = run.results().query("design == 'independent' and predictor == 'continuous'")
    truth = Scenario(coefficients=[1, 0.75], times=Fading()).true_concordance()
    assert ours["truth"].iloc[-1] == pytest.approx(truth)
    assert "Weibull" not in run.text and "Hazards are not proportional" in run.text
    assert not NO_VALUE.search(run.text + run.page("reproduction"))


def test_a_study_with_hardly_any_events_gets_dashes_or_the_reason(rerun):
    tiny = {"replicates": 2, "censoring_rates": [0.99]}
    assert not re.search(r"\bnan\b", rerun("censoring", sample_sizes=[5], **tiny).text)
    with pytest.raises(ValueError, match="no step with an estimate"):
        rerun("sensitivity", n=10, **tiny, **dict.fromkeys(GRIDS, (0, 1)))
