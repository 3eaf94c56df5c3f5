"""No output names a group that may be a person or a family, or gives its outcome."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from concord import fit_cox
from concord.report import Report
from tests.report.cohorts import OUTCOME, cohort

MODEL = {"base": "a", "add": "b", "resamples": 0, **OUTCOME}


def in_groups(sizes, seed=1):
    """Groups of under ten rows are called "secret". Some rows spell the name in capitals."""
    names = [f"{'secret' if size < 10 else 'open'}{k:03}" for k, size in enumerate(sizes)]
    group = pd.Series(np.repeat(names, sizes))
    data = cohort(seed, len(group), a=1)
    return data.assign(group=group.mask(group.index % 3 == 0, group.str.upper()))


def everything(read, report):
    """The page and the result files, as text in lower case."""
    return " ".join([read(report), *(table.to_csv() for table in report.tables.values())]).lower()


@pytest.mark.parametrize("sizes", [[4] * 10, [2] * 40, [100, 10, 9, 3], [30] * 8 + [5] * 8])
@pytest.mark.parametrize("role", ["strata", "cluster", "by"])
def test_small_groups_are_never_named_and_large_ones_are(read, role, sizes):
    data = in_groups(sizes)
    report = Report(data, validation=in_groups(sizes, seed=2), **{role: "group"}, **MODEL)
    text = everything(read, report)
    assert "secret" not in text
    large = {name for name in data["group"].str.lower() if "open" in name}
    assert {name for name in large if name in text} == (set() if role == "cluster" else large)
    assert report.tables["subjects"]["n"].tolist() == [len(data)] * 2
    if role == "by":
        assert "with under 10 subjects have no c of their own" in text


def test_a_small_fold_is_not_named(read):
    data = in_groups([100, 100, 9])
    assert "secret" not in everything(read, Report(data, risk="a", fold="group", **OUTCOME))


def test_each_large_stratum_keeps_its_own_baseline_however_many_there_are(read):
    data = in_groups([3, *[20] * 55, 2]).assign(group=lambda rows: rows["group"].str.lower())
    report = Report(data, strata="group", **MODEL)
    baseline = report.tables["baseline"].set_index("stratum")
    assert len(baseline) == 55 and "under 10 subjects are left out" in read(report, "advice")
    model = fit_cox(data, predictors=["a", "b"], strata="group", **OUTCOME)
    at_zero = pd.DataFrame({"a": 0, "b": 0, "group": baseline.index})
    risks = model.predict_risk(at_zero, baseline["horizon"].iloc[0])
    np.testing.assert_allclose(1 - baseline["survival"], risks)


def test_a_stratum_is_a_combination_of_its_columns():
    data = cohort(1, 200, a=1).assign(site=[0] * 100 + [1] * 100, sex=[0] * 97 + [1] * 103)
    report = Report(data, strata=["site", "sex"], **MODEL)
    assert report.tables["baseline"]["stratum"].tolist() == ["0, 0", "1, 1"]


def test_the_many_teeth_of_one_patient_are_one_subject(read):
    data = cohort(1, 28 * 12, a=1).assign(
        patient=np.repeat([*map("secret{}".format, range(12))], 28)
    )
    report = Report(data, strata="patient", cluster="patient", by="patient", **MODEL)
    assert "secret" not in everything(read, report)
    centres = data.rename(columns={"patient": "centre"})
    assert len(Report(centres, strata="centre", cluster="centre", **MODEL).tables["baseline"]) == 12
    named = Report(centres, id="centre", strata="centre", cluster="centre", **MODEL)
    assert "secret" not in everything(read, named)


def test_a_predictors_rare_category_keeps_its_name_but_is_no_subgroup(read):
    data = cohort(1, a=1).assign(stage=["IV"] * 4 + ["I", "II", "III"] * 132)
    report = Report(data, by="stage", **MODEL | {"add": "stage"})
    assert "IV (4)" in read(report, "subjects") and "stage = IV" in read(report, "advice")
    assert set(report.tables["subgroups"]["group"]) == {"I", "II", "III"}


def test_families_cannot_be_the_categories_of_a_predictor():
    data = in_groups([4] * 20).assign(event=True)
    with pytest.raises(ValueError, match="Each group of 'group' has under 10 subjects"):
        Report(data, cluster="group", **MODEL | {"add": "group"})


@pytest.mark.parametrize("others", [[0.2, 0.4] * 199, np.linspace(0.1, 0.6, 398)])
def test_the_few_who_share_a_risk_have_no_observed_risk(read, others):
    report = Report(cohort(1).assign(risk=[*others, 1, 1]), predicted="risk", horizon=1, **OUTCOME)
    assert report.tables["calibration"]["n"].min() >= 10
    assert report.tables["calibration_curve"]["predicted"].max() < 1
    read(report)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"horizon": 2}, "past the end of follow-up in the stratum of 2 of these rows"),
        ({"validation": in_groups([2] * 41)}, "stratum of 2 of these rows is new"),
    ],
)
def test_a_stop_does_not_name_a_small_stratum(options, says):
    with pytest.raises(ValueError, match=says):
        Report(in_groups([2] * 40), strata="group", **options, **MODEL)


@pytest.mark.slow
def test_no_file_that_the_command_writes_names_a_patient(tmp_path):
    eyes = cohort(1, 80, a=1).assign(patient=[f"secret{row // 2:03}" for row in range(80)])
    eyes.to_csv(tmp_path / "eyes.csv", index=False)
    command = [sys.executable, "-m", "concord", "report", "eyes.csv", "--out", "out"]
    command += ["--time", "time", "--event", "event", "--base", "a", "--resamples", "0"]
    command += ["--strata", "patient", "--cluster", "patient", "--by", "patient"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    files = [file.read_bytes() for file in (tmp_path / "out").rglob("*.*")]
    assert len(files) > 10
    assert not any(b"secret0" in content.lower() for content in [done.stdout, done.stderr, *files])
