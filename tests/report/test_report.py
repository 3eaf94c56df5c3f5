import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import concord
from concord import compare, evaluate, fit_cox, harrell, load_gbsg, load_pbc, load_rotterdam
from concord._advice import reasons
from concord.report import Report

OUTCOME = {"time": "time", "event": "death"}


def test_an_advised_tau_is_used_as_if_it_had_been_given(read):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 1000))
    death, end = rng.exponential(np.exp(-np.abs(x + 1))), rng.exponential(0.1, 1000)
    data = pd.DataFrame({"time": np.minimum(death, end), "death": death < end, "x": x, "z": z})
    options = {"base": "z", "add": "x", "resamples": 20, **OUTCOME}
    report = Report(data, **options)
    advised = report.tables["advised"]
    given = Report(data, tau=advised["tau"].iloc[0], **options)
    expected = given.tables["estimates"].query("estimator == 'uno'")
    pd.testing.assert_frame_equal(advised, expected.reset_index(drop=True))
    assert report.tables["estimates"]["tau"].isna().all()
    assert read(report, "answer") == read(given, "answer")


def test_a_sound_model_gets_uno_up_to_the_advised_horizon():
    data = concord.Scenario(n=1000, censoring=0.8).sample(seed=1)
    outcome = {"time": "time", "event": "event"}
    model = fit_cox(data, predictors=["x1", "x2"], **outcome)
    advice = concord.recommend(model)
    assert advice.estimator == "uno" and advice.tau is not None
    steps = concord.added_value(data, base="x1", add="x2", tau=advice.tau, **outcome)
    answer = Report(data, base="x1", add="x2", resamples=0, **outcome).tables["answer"]
    assert_allclose(answer["estimate"], steps.query("estimator == 'uno'")["estimate"])
    assert (answer["tau"] == advice.tau).all()


@pytest.mark.parametrize("censoring", [0.2, 0.8])
def test_a_score_follows_the_rule_for_a_models_horizon(read, censoring):
    data = concord.Scenario(n=1000, censoring=censoring).sample(seed=1)
    outcome = {"time": "time", "event": "event"}
    tau = concord.recommend(fit_cox(data, predictors="x2", **outcome)).tau
    expected = concord.uno(data["time"], data["event"], data["x1"], tau=tau)
    report = Report(data, risk="x1", **outcome)
    assert f"Uno's C up to time {tau:g} is {expected:.3f}" in read(report, "answer")
    assert "censoring fell below 0.2" in read(report, "methods")


@pytest.mark.parametrize("option", ["tau", "horizon"])
def test_a_clinical_horizon_comes_first(read, option):
    pbc = load_pbc()
    report = Report(pbc, risk="bili", **{option: 1826}, censoring_by="1", **OUTCOME)
    expected = concord.uno(pbc["time"], pbc["death"], pbc["bili"], tau=1826)
    assert f"Uno's C up to time 1,826 is {expected:.3f}" in read(report, "answer")
    assert "censoring fell below" not in read(report, "methods")


def test_the_horizon_is_one_that_both_cohorts_reach(read):
    first, second = load_pbc()[::2], load_pbc()[1::2]
    second = second.assign(death=second["death"] * (second["time"] < 1500))
    second = second.assign(time=second["time"].clip(upper=1500))
    report = Report(first, validation=second, risk="bili", **OUTCOME)
    for cohort, name in [(first, "advised"), (second, "advised_validation")]:
        expected = concord.uno(cohort["time"], cohort["death"], cohort["bili"], tau=1500)
        assert report.tables[name][["estimate", "tau"]].values.tolist() == [
            [expected.estimate, 1500]
        ]


def test_with_nobody_censored_harrells_c_is_quoted(read):
    report = Report(load_pbc().assign(death=1), risk="bili", **OUTCOME)
    assert "Harrell's C is" in read(report, "answer") and "advised" not in report.tables


def test_an_early_tau_is_judged_by_the_events_before_it(read, cautions):
    pbc = load_pbc().assign(time=lambda rows: np.ceil(rows["time"] / 365.25))
    first, second = (pbc.loc[pbc["time"] == year, "death"].sum() for year in (1, 2))
    report = Report(pbc, risk="bili", tau=2, **OUTCOME)
    text = read(report, "answer", "subjects")
    assert cautions(report) == ["few_events"] and f"only {first} events" in text
    assert reasons.COARSE_TIMES in text
    assert f"leaves out the {second} at exactly that time" in text
    with pytest.raises(ValueError, match="`tau=` is 1,826, but follow-up ends at 13"):
        Report(pbc, risk="bili", tau=1826, **OUTCOME)


def test_changed_units_are_pointed_out_but_an_older_cohort_is_not(read, cautions):
    first, second = load_pbc()[::2], load_pbc()[1::2]
    options = {"base": ["age", "bili"], "resamples": 0, **OUTCOME}
    assert cautions(Report(first, validation=second.eval("age = age + 25"), **options)) == []
    micromolar = Report(first, validation=second.eval("bili = 17.1 * bili"), **options)
    assert cautions(micromolar) == ["units"] and "“bili”" in read(micromolar, "cautions")


def test_the_coding_of_the_event_is_spelt_out(read):
    report = Report(load_pbc(), time="time", event="status", event_value=2, risk="age")
    for section in ("answer", "cautions"):
        text = read(report, section)
        assert "The event is “status” = 2 (125 rows); 0 or 1 (187 rows) counts as censored" in text
        assert "--competing-value" in text
    assert "--competing-value" not in read(Report(load_pbc(), risk="age", **OUTCOME))


def test_dates_give_the_same_results_as_durations():
    pbc = load_pbc()
    entry = pd.Timestamp("1974-01-01") + pd.to_timedelta(pbc["id"] * 11, "D")
    dated = pbc.assign(entry=entry, time=entry + pd.to_timedelta(pbc["time"], "D"))
    tables = Report(dated, start="entry", risk="age", **OUTCOME).tables
    for name, table in Report(pbc, risk="age", **OUTCOME).tables.items():
        if name != "performance":  # whose labels say "day"
            pd.testing.assert_frame_equal(tables[name], table)


def test_cohorts_in_different_units_of_time_get_a_caution(cautions):
    weeks = load_pbc().eval("time = time / 7")
    for second, warned in [(weeks, True), (load_pbc(), False)]:
        report = Report(load_pbc(), validation=second, risk="age", **OUTCOME)
        assert ("units_of_time" in cautions(report)) == warned


def test_a_subgroup_with_one_event_gets_no_interval(read):
    text = read(Report(load_pbc(), risk="bili", by="stage", **OUTCOME), "concordance")
    assert "1 (16; 1) bili 1.000 2 (" in text


def test_validation_scores_the_fixed_models(read):
    outcome, gbsg = {"time": "rfstime", "event": "rfs"}, load_gbsg()
    development = load_rotterdam()[::5]
    options = {"base": "size_group", "add": "log(pgr + 1)", "by": "meno", "tau": 1826}
    options["censoring_by"] = "1"  # two models would share a grouping that one alone lacks
    report = Report(development, validation=gbsg, resamples=0, **options, **outcome)
    model = fit_cox(development, predictors=["size_group", "log(pgr + 1)"], **outcome)
    expected = evaluate(model, gbsg, tau=1826, horizon=1826, censoring_by="1", **outcome)
    assert_allclose(report.tables["validation"]["estimate"][3:], expected["estimate"])
    assert report.tables["horizon"]["brier"].iloc[-1] == pytest.approx(expected["brier"][0])
    older = gbsg.query("meno == 1")
    within = harrell(older["rfstime"], older["rfs"], model.predict(older), tau=1826)
    assert report.tables["subgroups"]["estimate"].iloc[-2] == pytest.approx(within.estimate)
    text = read(report)
    assert f"{expected['estimate'][1]:.3f} in validation" in text
    assert "bootstrap" not in read(report, "methods")


def test_existing_scores_are_compared_and_never_flipped(read):
    pbc = load_pbc()
    report = Report(pbc, risk=["bili", "albumin"], **OUTCOME)
    bili, albumin = (harrell(pbc["time"], pbc["death"], pbc[name]) for name in ("bili", "albumin"))
    assert report.tables["estimates"]["estimator"].tolist() == ["harrell", "uno"] * 2
    assert report.tables["estimates"]["estimate"][2] == albumin.estimate < 0.4
    assert report.tables["comparisons"]["se"][0] == compare(bili, albumin).se
    text = read(report)
    assert "well below 0.5 for albumin" in text and "well below 0.5 for bili" not in text
    assert "Gönen-Heller C is left out" in text
    assert "lower than for bili" not in text


def test_missing_values_and_empty_subgroups_are_accounted_for(read):
    pbc = load_pbc()
    pbc["site"] = np.where(
        pbc.eval("time > 3900 and death == 0"), "late", pbc["sex"].mask(pbc["id"] % 9 == 0)
    )
    report = Report(pbc, risk="chol", by="site", **OUTCOME)
    groups = report.tables["subgroups"].query("estimator == 'harrell'").set_index("group")
    assert groups["estimate"].isna().to_dict() == {"f": 0, "late": 1, "m": 0, "(missing)": 0}
    assert groups["n"].sum() == 284
    text = read(report, "subjects", "concordance")
    assert "left out 28 rows for a missing “chol”." in text and "no comparable pair" in text


@pytest.mark.parametrize(
    "options, message",
    [
        ({"add": "age"}, "base="),
        ({"base": "age", "risk": "bili"}, "not both"),
        ({"risk": "sex"}, "not a number"),
        ({"risk": "id"}, "identifier"),
        ({"base": "age", "by": "id"}, "identifier"),
        ({"base": "age", "resamples": 3}, "resamples="),
        ({"base": "age", "horizon": 9999}, "end of follow-up"),
        ({"base": "age", "tau": 1}, "no event before tau"),
        ({"base": "sex", "validation": load_pbc().assign(sex="x")}, "validation data: 'sex' has"),
        ({"base": "age", "validation": load_pbc().drop(columns="age")}, "validation data: There"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        Report(load_pbc(), **OUTCOME, **options)


@pytest.mark.slow
def test_the_command_keeps_hostile_names_as_text(tmp_path):
    names = {
        "time": "Días $\\frac{a$",
        "age": "=1+1",
        "bili": "<script>alert(1)</script>",
        "sex": "{glue}`x` \"'; exit() #",
    }
    data = load_pbc().replace({"sex": {"m": "@SUM(1)<img src=x>"}}).assign(id="secret-name")
    data.rename(columns=names).to_csv(tmp_path / "trial.csv", index=False, sep=";", decimal=",")
    command = [sys.executable, "-m", "concord", "report", "trial.csv", "--out", "out"]
    command += ["--time", names["time"], "--event", "status", "--event-value", "2"]
    command += ["--base", names["age"], "--add", f"log({names['bili']})", "--add", names["sex"]]
    command += ["--by", names["sex"], "--resamples", "20"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "The event is “status” = 2 (125 rows)" in done.stdout

    results = pd.read_csv(tmp_path / "out/results/report.csv")
    from_r = [0.625395, 0.59777, 0.614815, 0.819658, 0.790777, 0.750728]
    assert_allclose(results["estimate"][:6], from_r, atol=1e-5)
    page = (tmp_path / "out/html/index.html").read_text("utf-8")
    assert "<script" not in page and "<img src=x" not in page
    assert all(names[column] in unescape(page) for column in ("age", "bili", "sex"))
    for file in (path for path in (tmp_path / "out").rglob("*.*")):
        assert b"secret-name" not in file.read_bytes()
    for file in (tmp_path / "out/results").iterdir():
        table = pd.read_csv(file)
        assert len(table) <= 50 or file.name == "report_calibration_curve.csv"  # a grid of risks
        assert not any(str(cell)[0] in "=+@" for cell in table.to_numpy().ravel())
