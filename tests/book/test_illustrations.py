"""The pages on Tables 1 and 2, against R and the paper."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import concord
from concord import tables

pytestmark = pytest.mark.slow
FROM_R = pd.read_csv(Path(__file__).parents[1] / "reference" / "illustrations_r.csv")
FULL_FILE = os.environ.get("CONCORD_PROSTATE_FILE")


def results(folder, name):
    return pd.read_csv(folder / "results" / f"{name}.csv")


def assert_agrees_with_r(ours, dataset):
    expected = FROM_R[FROM_R["dataset"] == dataset]
    keys = ["outcome", "step", "added", "n", "events"]
    assert len(ours) == 24
    for estimator, rows in ours.groupby("estimator"):
        assert rows[keys].to_numpy().tolist() == expected[keys].to_numpy().tolist()
        np.testing.assert_allclose(rows["estimate"], expected[estimator], rtol=0, atol=1e-4)
        # clinfun smooths Gönen and Heller's statistic before it takes the standard error.
        rtol = 0.02 if estimator == "gonen_heller" else 1e-3
        np.testing.assert_allclose(rows["se"], expected[f"{estimator}_se"], rtol=rtol)


@pytest.mark.parametrize("name", ["pbc", "prostate"])
def test_direct_estimates_agree_with_r(built_book, name):
    assert_agrees_with_r(results(built_book, name), name)


@pytest.mark.parametrize("name, number", [("pbc", 1), ("prostate", 2)])
def test_the_adjustment_gives_the_published_table(built_book, name, number):
    ours, paper = results(built_book, f"{name}_published"), tables.published(number)
    np.testing.assert_allclose(ours["adjusted"], paper["estimate"], rtol=0, atol=0.0015)
    np.testing.assert_allclose(ours["adjusted_change"], paper["relative_change"], atol=0.0015)
    last = ours["step"].eq(3) & ours["estimator"].ne("gonen_heller")
    assert (ours["direct"] - paper["estimate"])[last].min() > 0.015


@pytest.mark.parametrize(
    ("name", "outcome", "last"),
    [
        ("pbc", "death", "Added: log(prothrombin time)"),
        ("prostate", "prostate_cancer", "Added: index of stage and grade"),
    ],
)
def test_the_first_table_has_rs_estimates_in_the_papers_layout(built_book, name, outcome, last):
    html = (built_book / "html" / f"{name}.html").read_text("utf-8")
    table = BeautifulSoup(html, "html.parser").article.table
    assert "direct estimates" in table.caption.text
    rows = [[cell.text for cell in row.select("td")] for row in table.select("tbody tr")]
    assert rows[0][0].startswith("Base model") and rows[-1][0] == last
    expected = FROM_R.query("dataset == @name and outcome == @outcome")
    expected = expected[["harrell", "uno", "gonen_heller"]].to_numpy()
    shown = np.array([[float(cell) for cell in row[1::2]] for row in rows])
    np.testing.assert_allclose(shown, expected, rtol=0, atol=6e-4)
    changes = [[float(cell.rstrip("%")) for cell in row[2::2]] for row in rows[1:]]
    np.testing.assert_allclose(changes, 100 * (expected[1:] / expected[0] - 1), rtol=0, atol=0.06)
    assert rows[0][2::2] == ["–"] * 3


def test_only_four_nested_models_go_beside_a_published_table():
    stored = tables.stored_prostate()
    with pytest.raises(ValueError, match="three added terms"):
        tables.beside_published(stored.head(6), 2)
    with pytest.raises(ValueError, match="Tables 1 and 2"):
        tables.beside_published(stored, 3)


def test_stored_estimates_are_marked(built_book):
    marks = results(built_book, "prostate").groupby("outcome")["source"].agg(set)
    assert marks.to_dict() == {"all_cause": {"computed"}, "prostate_cancer": {"stored"}}
    page = (built_book / "html" / "prostate.html").read_text("utf-8")
    assert "Death from prostate cancer (stored)" in page
    assert tables.stored_prostate()["file_sha256"][0] in page


@pytest.mark.parametrize("change", [{"tau": 36}, {"add": ["sz", "hg", "sg"]}, {"base": ["age"]}])
def test_stored_estimates_never_answer_changed_parameters(rerun, change):
    run = rerun("prostate", **change)
    assert set(run.results()["outcome"]) == {"all_cause"}
    assert "Death from prostate cancer (" not in run.text
    assert "Apparent C for death from any cause" in run.text
    assert "The outcome here is death from any cause" in run.text


def test_a_given_file_replaces_the_stored_estimates_and_the_claims(rerun, tmp_path):
    """Here every death is put down to the cancer, so the two outcomes must agree."""
    trial = concord.load_prostate()
    trial["status"] = trial.pop("death").map({0: "alive", 1: "dead - prostatic ca"})
    trial.to_csv(file := tmp_path / "full.csv", index=False)
    run = rerun("prostate", prostate_file=str(file), tau=36)
    estimates = run.results().groupby("outcome")["estimate"].agg(list)
    assert estimates["all_cause"] == estimates["prostate_cancer"]
    assert set(run.results()["source"]) == {"computed"}
    assert "(stored)" not in run.text
    assert hashlib.sha256(file.read_bytes()).hexdigest() in run.text
    assert {"reproduces", "outcome_matters"} <= run.failed
    for claim in ("can be reproduced", "gives the published", "are obtained", "much more"):
        assert claim not in run.text
    assert "can be reproduced" not in run.page("reproduction")


def test_table_1_follows_the_parameters_and_its_comparison_does_not(rerun):
    run = rerun("pbc", base=["sex"], add=["log(chol)", "stage"], tau=1000)
    assert not run.failed
    assert set(run.results()["added"]) == {"sex", "log(chol)", "stage"}
    first = run.text.partition("## The patients")[0]
    harrell = run.results().query("outcome == 'death' and step == 1").iloc[0]
    assert f"Added: log(serum cholesterol) {harrell['estimate']:.3f}" in first
    assert "Base model: sex" in first and "Added: histological stage" in first
    assert "312, 284, 284 patients" in first and "before day 1000" in first
    ours, paper = run.results("published"), tables.published(1)
    np.testing.assert_allclose(ours["adjusted"], paper["estimate"], rtol=0, atol=0.0015)


@pytest.mark.skipif(not FULL_FILE, reason="CONCORD_PROSTATE_FILE does not name the full file")
def test_the_full_file_gives_the_stored_estimates(rerun):
    run = rerun("prostate", prostate_file=str(Path(FULL_FILE).resolve()))
    assert not run.failed
    assert_agrees_with_r(run.results(), "prostate")
    # Another copy of the trial may differ in its format, and in the last digits of haemoglobin.
    fresh, stored = run.results("cancer_estimates"), tables.stored_prostate()
    same_file = fresh.pop("file_sha256").equals(stored.pop("file_sha256"))
    pd.testing.assert_frame_equal(fresh, stored, rtol=0, atol=1e-7 if same_file else 1e-3)


def test_the_stored_rules_for_ties_fit_the_sizes_of_the_stages():
    stage = tables.stored_prostate().set_index(["step", "estimator"]).loc[0, "gonen_heller"]
    untied = 289 * 213 / (502 * 501 / 2)
    assert stage["ties_zero"] == pytest.approx(untied * stage["ties_drop"])
    assert stage["estimate"] == pytest.approx(stage["ties_zero"] + (1 - untied) / 2)
