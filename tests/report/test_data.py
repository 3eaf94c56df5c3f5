"""What the report says about files as people really save them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from concord import harrell, load_pbc
from concord._report.model_table import coefficient_table
from concord.report import Report

FILES = Path(__file__).parents[1] / "files" / "samples"
USUAL = {"time": "months", "event": "died", "base": ["age", "marker"], "resamples": 0}
CLEAN = 120, 79, 0.7260  # subjects, events and Harrell's C, from R
FLAG = {"time": "AVAL", "event": "CNSR"}
PORTAL = {"time": "OS_MONTHS", "event": "OS_STATUS", "event_value": "1:DECEASED"}
CASES = [
    ("clean.csv", {}, CLEAN, []),
    ("labelled_true_false.dta", {}, CLEAN, []),
    ("labelled_reversed.sav", {"event": "outcome", "event_value": "Died"}, CLEAN, []),
    ("censoring_flag.csv", FLAG | {"event_value": 0}, CLEAN, []),
    ("missing_in_category.csv", {"base": ["age", "grade"]}, (87, 55, 0.6542), ["many_lost"]),
    (
        "missing_in_status.csv",
        {"event": "vital", "event_value": "Dead"},
        (105, 70, 0.7233),
        ["many_lost"],
    ),
    ("missing_code.csv", {"as_is": True}, (120, 79, 0.679), []),
    ("missing_code.csv", {"missing": ["-99"]}, (114, 76, 0.7235), []),
    ("stata_dates.dta", {"start": "entered", "time": "left"}, CLEAN, []),
    ("deaths_without_time.csv", {"time": ["days_to_death", "last_contact"]}, CLEAN, []),
    (
        "deaths_without_time.csv",
        {"time": "last_contact", "as_is": True},
        (112, 71, 0.716),
        ["events_lost"],
    ),
    ("comment_lines.txt", PORTAL, CLEAN, []),
    ("missing_in_numbers.csv", {}, (114, 76, 0.7235), []),
    ("sas_transport.xpt", {}, CLEAN, []),
]


@pytest.mark.parametrize(("file", "options", "expected", "kinds"), CASES)
def test_a_file_gets_its_right_answer_and_no_false_caution(
    read, cautions, file, options, expected, kinds
):
    report = Report(FILES / file, **USUAL | options)
    row = report.tables["estimates"].set_index("estimator").loc["harrell"]
    assert (row["n"], row["events"], row["estimate"]) == pytest.approx(expected, abs=6e-4)
    assert cautions(report) == kinds
    assert len(report.tables["cautions"]) == 1 + len(kinds)
    assert f"({expected[1]} rows)" in read(report, "answer")


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("labelled_reversed.sav", {"event": "outcome"}, "event_value="),
        ("censoring_flag.csv", FLAG, "event_value="),
        ("missing_code.csv", {}, "missing=.*as_is="),
        ("subjects_twice.csv", {}, "Keep one row.*id="),
        ("deaths_without_time.csv", {"time": "last_contact"}, "time="),
        ("stata_dates.dta", {"time": "left"}, "start="),
        ("unsaved_formulas.xlsx", {}, "Every follow-up time"),
    ],
)
def test_a_file_that_would_mislead_stops_the_run(file, options, message):
    with pytest.raises(ValueError, match=f"(?s){message}"):
        Report(FILES / file, **USUAL | options)


@pytest.mark.parametrize("file", ["missing_code.csv", "subjects_twice.csv"])
def test_the_second_cohort_stops_the_run_too(file):
    with pytest.raises(ValueError, match="(?s)In the validation data: .*(as_is|id)="):
        Report(FILES / "clean.csv", validation=FILES / file, **USUAL)


@pytest.mark.slow
def test_the_command_stops_in_its_own_words_and_runs_once_answered(tmp_path):
    data = pd.read_csv(FILES / "deaths_without_time.csv").eval("CNSR = 1 - died")
    data.to_csv(tmp_path / "trial.csv", index=False)
    command = [sys.executable, "-m", "concord", "report", "trial.csv", "--event", "CNSR"]
    command += ["--time", "days_to_death", "--time", "last_contact", "--base", "age + marker"]
    command += ["--resamples", "0", "--threshold", "0.3", "--censoring-by", "age", "--as-is"]
    stopped = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert stopped.returncode and "--event-value 0" in stopped.stderr
    assert not (tmp_path / "_build/report/html").exists()

    command += ["--event-value", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "“CNSR” = 0 (79 rows)" in done.stdout.splitlines()[0]
    results = tmp_path / "_build/report/results"
    first = pd.read_csv(results / "report.csv").iloc[0]
    assert (first["n"], first["events"], first["estimate"]) == pytest.approx(CLEAN, abs=6e-4)
    assert first["censoring_weights"] == "chosen"
    assert 0.3 in pd.read_csv(results / "report_decision_curve.csv")["threshold"].tolist()


def test_repeated_subjects_are_taken_as_they_stand_once_confirmed(cautions):
    report = Report(FILES / "subjects_twice.csv", as_is=True, **USUAL)
    assert (report.tables["subjects"]["n"].item(), cautions(report)) == (240, [])


def test_repeated_subjects_count_once_as_clusters():
    clustered = Report(FILES / "subjects_twice.csv", cluster="USUBJID", as_is=True, **USUAL)
    once = Report(FILES / "clean.csv", **USUAL)
    errors = [report.tables["estimates"]["se"][0] for report in (clustered, once)]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)


def test_the_page_shows_each_columns_values_and_what_was_merged(read):
    pbc = load_pbc().assign(family=lambda rows: "family-" + (rows["id"] // 2).astype(str))
    pbc["sex"] = pbc["sex"].astype(str).replace({"m": "Male", "f": "Female"})
    pbc.loc[pbc.index[pbc["sex"] == "Male"][:5], "sex"] = "male"
    options = {"base": ["age", "sex"], "cluster": "family", "resamples": 0}
    report = Report(pbc, time="time", event="death", **options)
    assert "“male” was merged with “Male”" in read(report, "cautions")
    text = read(report, "subjects")
    assert f"age {pbc['age'].min():.4g} to {pbc['age'].max():.4g}" in text
    assert "Female (276), Male (36)" in text and "157 clusters" in text
    assert "family-" not in read(report)


def test_polars_frames_give_the_same_tables():
    polars = pytest.importorskip("polars")
    file = FILES / "clean.csv"
    tables = Report(polars.read_csv(file), validation=polars.read_csv(file), **USUAL).tables
    for name, table in Report(file, validation=file, **USUAL).tables.items():
        pd.testing.assert_frame_equal(tables[name], table)


def test_missing_codes_apply_to_data_frames_and_both_cohorts():
    data = pd.read_csv(FILES / "missing_code.csv")
    report = Report(data, validation=data, missing=-99, **USUAL)
    assert report.tables["subjects"]["n"].tolist() == [114, 114]


def test_each_cohort_can_name_its_sheet(cautions, tmp_path):
    pbc, book = load_pbc(), tmp_path / "cohorts.xlsx"
    with pd.ExcelWriter(book) as writer:
        pbc[:200].to_excel(writer, sheet_name="Mayo", index=False)
        pbc[200:].to_excel(writer, sheet_name="Later", index=False)
    options = {
        "time": "time",
        "event": "death",
        "risk": "bili",
        "validation": book,
        "sheet": "Mayo",
    }
    assert "same_rows" in cautions(Report(book, **options))
    report = Report(book, validation_sheet="Later", **options)
    assert report.tables["subjects"]["n"].tolist() == [200, 112]
    assert "same_rows" not in cautions(report)


def test_infinite_scores_are_ranked(read):
    pbc = load_pbc()
    pbc["score"] = pbc["bili"].mask(pbc["bili"] > 20, np.inf).mask(pbc["bili"] < 0.5, -np.inf)
    report = Report(pbc[::2], validation=pbc[1::2], time="time", event="death", risk="score")
    expected = harrell(pbc["time"][::2], pbc["death"][::2], pbc["bili"].clip(0.49, 20.01)[::2])
    assert report.tables["estimates"]["estimate"][0] == expected.estimate
    read(report)
    with pytest.raises(ValueError, match="not a finite number"):
        Report(pbc, time="time", event="death", base="score")


@pytest.mark.parametrize(("scale", "unit"), [(1e-6, "1e-06"), (1e9, "1,000,000,000")])
def test_a_hazard_ratio_is_for_a_unit_that_suits_the_values(scale, unit):
    def ratio(data):
        report = Report(data, time="time", event="death", base="bili", resamples=0)
        table = coefficient_table(report._results.study.models[0], report.tables["coefficients"])
        return table["Hazard ratio (95% CI)"].item()

    scaled = ratio(load_pbc().eval(f"bili = bili * {scale}"))
    assert scaled == f"{ratio(load_pbc())} per\xa0{unit}"
