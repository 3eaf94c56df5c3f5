"""The README repeats the book's headline figures, so they must be the built book's."""

import re

import pandas as pd
import pytest

from concord import tables
from concord._publish import sources

README = " ".join((sources.ROOT / "README.md").read_text("utf-8").split())
CELL = ["n", "censoring", "estimator"]


@pytest.fixture
def results(built_book):
    return lambda name: pd.read_csv(built_book / "results" / f"{name}.csv")


def test_the_coverage_of_the_advice(results):
    advised = results("coverage_advice").query("estimator == 'Our advice'")
    assert f"in at least {advised['coverage'].min():.0%} of samples" in README
    uno = results("coverage").query("estimator == 'uno' and horizon == 'With a horizon'")
    small = uno.query("n == 50")["coverage"].min()
    assert f"with 50 subjects and heavy censoring, it was {small:.0%}" in README


def test_the_readings_of_the_overall_c_are_the_front_pages(built_book):
    front = " ".join((built_book / "html" / "index.html").read_text("utf-8").split())
    sentence = re.search(r"an overall C of \S+ reads as \S+ by Harrell.s C, and as \S+", front)[0]
    assert sentence.replace("’", "'") in README


def test_the_bias_under_a_wrong_model(results):
    model_based = results("misspecification").query("estimator == 'gonen_heller'")
    assert f"was off by up to {model_based['bias'].abs().max():.2f}" in README
    hidden = model_based.query("fault != 'No fault' and recommend_warns < 0.5")
    assert f"left it off by up to {hidden['bias'].abs().max():.2f}" in README


def test_the_rows_of_table_3(results):
    ours = results("censoring").query("n == 500")
    tables_by_source = {
        "Published": tables.published(3).query("n == 500"),
        "Ours, one shared draw": ours.query("mechanism == 'shared'"),
        "Ours, independent draws": ours.query("mechanism == 'independent'"),
    }
    rows = re.findall(r"\| (\d+)% \| ([^|]+) \| (\S+) \| (\S+) \| (\S+) \|", README)
    assert len(rows) == 6
    for percent, source, *shown in rows:
        means = tables_by_source[source].set_index(["censoring", "estimator"])["mean"]
        row = means[int(percent) / 100][["harrell", "uno", "gonen_heller"]]
        assert shown == [f"{mean:.3f}" for mean in row]
    assert f"the true C is {ours['truth'].iloc[0]:.3f}" in README


def test_the_gap_to_the_published_tables(results):
    ours = results("censoring").query("mechanism == 'shared'").set_index(CELL)["mean"]
    gaps = [ours - tables.published(3).set_index(CELL)["mean"]]
    gaps += [
        results(f"{name}_published").eval("adjusted - published") for name in ("pbc", "prostate")
    ]
    assert max(gap.abs().max() for gap in gaps) <= 0.003
    assert "to within 0.003" in README
