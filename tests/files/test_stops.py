"""The run stops where a careful reader would stop it, and nowhere else."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import concord
from concord import added_value, evaluate, fit_cox, harrell, read_table
from concord._columns.columns import groups
from concord._columns.event_words import heading_suggests_censoring, labels_are_reversed
from concord._columns.identifiers import looks_like_identifier, repeated_subjects
from concord._columns.missing import likely_codes, likely_placeholders, mark_missing
from concord._columns.option_spelling import as_flags, as_parameters, option
from concord._models.cohort import Columns, complete_cases
from concord._models.terms import parse_steps
from concord._report.command import report
from concord._report.stops import stop_if_misread

FILES = Path(__file__).with_name("samples")


def why_stopped(data, terms="age", ids=(), **columns):
    """The message as `concord report` prints it, or "" if there is no stop."""
    if isinstance(data, str):
        data = read_table(FILES / data)
    (parsed,) = parse_steps(data, [terms])
    try:
        named = Columns(**{"time": "months", "event": "died"} | columns)
        stop_if_misread(data, complete_cases(data, named, parsed), ids)
    except ValueError as error:
        return as_flags(str(error))
    return ""


@pytest.mark.parametrize(
    "file, columns, says, answer",
    [
        (
            "censoring_flag.csv",
            {"time": "AVAL", "event": "CNSR"},
            ["79 rows", "41 rows", "--event-value 0", "--event-value 1"],
            {"event_value": 0},
        ),
        ("censor_means_death.csv", {"event": "Censor"}, ["--event-value 1"], {"event_value": 1}),
        (
            "paired_eyes.csv",
            {"time": "time", "event": "death", "terms": "x0"},
            ["40 subjects in 80 rows", "--cluster patient", "--id"],
            {"cluster": "patient"},
        ),
        ("family_ids.csv", {"cluster": "coded"}, ["60", "--missing unknown"], {"cluster": "long"}),
        (
            "deaths_without_time.csv",
            {"time": "last_contact"},
            ["8 of the 79", "--time days_to_death --time last_contact", "--as-is"],
            {"time": ["days_to_death", "last_contact"]},
        ),
    ],
)
def test_a_stop_gives_the_counts_and_an_answer_that_ends_it(file, columns, says, answer):
    message = why_stopped(file, **columns)
    assert [part for part in says if part not in message] == []
    assert not why_stopped(file, **columns | answer)


def test_the_first_time_that_is_present_gives_the_clean_answer():
    data = read_table(FILES / "deaths_without_time.csv")
    times = ["days_to_death", "last_contact"]
    model = fit_cox(data, time=times, event="died", predictors="age + marker")
    assert np.array_equal(model.time, data["days_to_death"].fillna(data["last_contact"]))
    assert round(harrell(model.time, model.event, model.linear_predictor).estimate, 4) == 0.7260
    assert "--time days_to_death --time OTHER" in why_stopped(data, time="days_to_death")


def test_a_few_events_with_no_time_are_only_left_out():
    data = read_table(FILES / "clean.csv")
    data.loc[data.index[data["died"] == 1][:3], "months"] = np.nan
    assert not why_stopped(data)


def test_every_function_that_takes_a_name_asks_about_a_censoring_flag():
    data = read_table(FILES / "censoring_flag.csv")
    outcome = {"time": "AVAL", "event": "CNSR"}
    clean = fit_cox(read_table(FILES / "clean.csv"), time="months", event="died", predictors="age")
    for call in [
        lambda: fit_cox(data, predictors="age", **outcome),
        lambda: added_value(data, base="age", add="marker", **outcome),
        lambda: evaluate(clean, data, **outcome),
    ]:
        with pytest.raises(ValueError, match="event_value=0.*event_value=1"):
            call()
    model = fit_cox(data, predictors="age", event_value=0, **outcome)
    assert evaluate(model, data, **outcome)["events"][0] == 79


@pytest.mark.parametrize(
    "name",
    [
        *("CNSR", "OSCNSR", "pfs_cens", "censored", "Censor", "death_censored"),
        *("censflag", "cen", "csr", "0 if died"),
        *("alive", "isAlive", "Survived", "no_relapse", "event_free", "Alive at 5 years (0 = no)"),
    ],
)
def test_names_that_suggest_censoring(name):
    assert heading_suggests_censoring(name)


@pytest.mark.parametrize(
    "name",
    [
        *("died", "status", "event", "OS", "survival_status", "Relapse Free Status"),
        *("uncensored", "not_censored", "dead_or_alive", "non_survivor", "non_cancer_death"),
        *("nonfatal_event", "non_relapse_mortality", "event_free_survival", "census_death"),
        "Death-censored graft loss",
        "Died before censoring",
        "Stroke, censored at 10 years",
        "Graft loss (1=yes, 0=no or died)",
        "Recurrence (1 = alive with disease, 0 = disease free)",
    ],
)
def test_names_that_do_not(name):
    assert not heading_suggests_censoring(name)


@pytest.mark.parametrize(
    "form",
    [
        "Status (censored={0}, dead={1})",
        "Death ({1}) or censored ({0})",
        "Status ({0} = right censored, {1} = died)",
        "censor: {0} alive {1} dead",
        "vital ({0}=alive)",
        "Event: {1}, Censored: {0}",
    ],
)
def test_a_legend_in_the_name_says_which_code_is_the_event(form):
    assert not heading_suggests_censoring(form.format(0, 1))
    assert heading_suggests_censoring(form.format(1, 0))


@pytest.mark.parametrize(
    "event, censored",
    [
        ("Died", "Survived"),
        ("Relapse", "No relapse"),
        ("Event", "No event"),
        ("Stroke", "No stroke"),
        ("Readmitted", "Not readmitted"),
        ("Present", "Absent"),
        ("1:DECEASED", "0:LIVING"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("Non-survivor", "Survivor"),
        ("Uncensored", "Censored"),
        ("Dead, no relapse", "Alive"),
        ("Alive with relapse", "Alive without relapse"),
        ("Dead", "Discharged"),
        ("Yes", "No"),
    ],
)
def test_value_labels_that_are_reversed(event, censored):
    assert not labels_are_reversed("outcome", one=event, zero=censored)
    assert labels_are_reversed("outcome", one=censored, zero=event)


AGES = list(range(40, 86))


@pytest.mark.parametrize(
    "values, codes",
    [
        ([*AGES, -99], [-99]),
        ([*AGES, -1], [-1]),
        ([*AGES, -9, -8], [-9, -8]),
        ([*AGES, 998, 999], [998, 999]),
        ([*AGES, *[99] * 6], [99]),
        ([*map(str, AGES), "999"], ["999"]),
        ([*np.linspace(-3, 3), -9999], [-9999]),
        ([*np.linspace(-3, 3), -99], [-99]),
        ([*np.linspace(18, 35), 99.9], [99.9]),
        ([*np.linspace(0, 35), -1, -1, -1], [-1]),
        ([0, 1, 9], [9]),
        ([*range(6), 9, 9, 9], [9]),
        ([0, 1] * 10 + [-1], [-1]),
        ([0, 1] * 10 + [-1, -3], [-3, -1]),
        ([0, 1, -3] * 5, [-3]),
        ([0, 1] * 10 + [-2, -1], [-2, -1]),
        ([0, 1] * 10 + [-818, -10, -1, 8], [-818, -10, -1, 8]),
        ([0, 1, 2, -3] * 3, [-3]),
        ([*np.linspace(0, 35), -3, -1, -1, -1], [-3, -1]),
        ([-2, -1, 0, 1] * 5, []),
        ([-2, 0, 2] * 5, []),
        ([-10, 0, 10, 20] * 5, []),
        ([1, 2, 3, 88, 88], [88]),
        ([1, 2, 3, 88], [88]),
        ([1, 2, 7, 9], [7, 9]),
        ([0, 1, 8], [8]),
        ([*AGES * 3, *[99] * 4], [99]),
        ([*range(30), *[0] * 20, -1, -1, -1], [-1]),
        (["Leeds", "York", "999", "-1"], ["-1", "999"]),
        (["8a", "8b", "9"], []),
        ([*range(50, 75), 99], []),
        ([*range(-1, 20)] * 4, []),
        (["G1", "-", "UNK Stage"], ["-", "UNK Stage"]),
        (["Low", "High", "Unknown", "Not stated"], ["Not stated", "Unknown"]),
        (["+", "-", "Dead (unknown cause)", "Unknown primary", "ND", "None", "Other"], []),
        ([*AGES, 88, 99], []),
        ([*range(30), 97], []),
        ([95, 96, 97, *[98] * 20, *[99] * 30], []),
        (range(1200), []),
        (range(-10, 10), []),
        ([0, 1, 2, 3, 5, 9], []),
        ([1, 3, 9] * 5, []),
        ([-1, 0, 1], []),
        ([-1, 0, 1, 2, 3] * 5, []),
        ([6, 7, 8, 9] * 3, []),
        ([-1, 1], []),
        ([-5, -3, -1, *range(20)], []),
    ],
)
def test_likely_missing_codes(values, codes):
    column = pd.Series(values)
    assert likely_codes(column.astype("category")) == codes
    if column.dtype != object:
        assert likely_codes(column.astype(float)) == codes


@pytest.mark.parametrize("role", ["terms", "strata", "cluster", "by", "fold", "time"])
def test_a_code_in_any_column_that_is_used(role):
    data = read_table(FILES / "clean.csv").assign(x=[999] * 6 + [*range(1, 39)] * 3)
    assert not why_stopped(data)
    assert "'x' is " in why_stopped(data, **{role: "x"})
    assert "--missing 999." in why_stopped(data, **{role: "x"})
    assert not why_stopped(mark_missing(data, 999), **{role: "x"})


def test_negative_codes_beside_yes_and_no():
    data = read_table(FILES / "biobank_codes.csv")
    outcome = {"time": "years", "event": "dead"}
    assert "--missing -3 --missing -1." in why_stopped(data, "diabetes", **outcome)
    known = mark_missing(data, [-3, -1])
    assert not why_stopped(known, "diabetes", **outcome)
    model = fit_cox(known, predictors=["age", "diabetes"], **outcome)
    assert round(model.summary().loc["diabetes", "hazard_ratio"], 2) == 2.40


DATED = {"terms": "x0", "start": "entry", "time": "exit", "event": "death"}


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%m/%d/%Y", "%d%b%Y", "%Y%m%d", "stored as dates"])
@pytest.mark.parametrize(
    "column, placeholder, rows",
    [
        ("entry", "1900-01-01", 24),
        ("entry", "1899-12-30", 1),
        ("entry", "1970-01-01", 1),
        ("exit", "2099-06-15", 3),
        ("exit", "2050-12-31", 200),
    ],
)
def test_a_placeholder_among_dates(tmp_path, form, column, placeholder, rows):
    data = pd.read_csv(FILES / "placeholder_dates.csv", parse_dates=["entry", "exit"])
    data = data[data["entry"] > "2000"].reset_index(drop=True)
    data.loc[: rows - 1, column] = pd.Timestamp(placeholder)
    if "%" in form:
        data.to_csv(tmp_path / "a.csv", index=False, date_format=form)
        data = read_table(tmp_path / "a.csv")
    message = why_stopped(data, **DATED)
    assert re.search(f"'{column}' is .*{placeholder[:4]}.* in {rows} row", message)
    (declared,) = re.findall(r"--missing (\S+)\.", message)
    known = mark_missing(data, declared)
    assert known[column].isna().sum() == rows
    assert "a code" not in why_stopped(known, **DATED)


@pytest.mark.parametrize(
    "dates",
    [
        ["2000-01-01"] * 5,
        [f"{year}-01-01" for year in range(1895, 1990, 5)],
        ["1921-03-14", "1950-05-06", "1952-07-08", "1999-04-17"],
        ["2010-03-04", "2011-05-06", *["2019-12-31"] * 20],
    ],
)
def test_real_dates_that_are_round_or_far_apart(dates):
    assert not likely_placeholders(pd.Series(dates))


def test_events_that_lose_their_start_date_are_counted_under_its_name():
    data = mark_missing(read_table(FILES / "placeholder_dates.csv"), "1900-01-01")
    assert "24 of the 249 events have no time in 'entry', 'exit'" in why_stopped(data, **DATED)


def test_a_placeholder_in_a_column_that_the_row_does_not_take():
    data = read_table(FILES / "placeholder_dates.csv").query("entry > '2000'").copy()
    data["other"] = data["exit"].mask(data.index < 5, "2099-12-31")
    assert not why_stopped(data, **DATED | {"time": ["exit", "other"]})
    assert "'other' is '2099-12-31'" in why_stopped(data, **DATED | {"time": ["other", "exit"]})


def test_a_code_in_the_event_column_unless_it_is_named_as_an_event():
    data = read_table(FILES / "clean.csv")
    data.loc[:5, "died"] = 9
    assert "--missing died=9" in why_stopped(data, event_value=1)
    assert not why_stopped(data, event_value=1, competing_value=9)


def test_a_study_that_ends_at_month_99_is_not_a_code():
    data = pd.DataFrame({"months": [*range(1, 99), *[99] * 40], "age": [50, 60] * 69})
    assert not why_stopped(data.assign(died=data["months"] < 99))
    assert "--missing 99" in why_stopped(data.assign(died=[0, 1] * 69))


def test_a_code_that_is_a_real_value_elsewhere_is_declared_for_its_column():
    data = pd.DataFrame({"months": range(1, 13), "died": 1, "stage": [9, 9, 9, *[1, 2, 3] * 3]})
    assert "--missing stage=9." in why_stopped(data, "factor(stage)")
    assert mark_missing(data, "Stage=9").isna().sum().tolist() == [0, 0, 3]
    assert mark_missing(data, 9).isna().sum().tolist() == [1, 0, 3]


@pytest.mark.parametrize(
    "name",
    [
        *("USUBJID", "SUBJID", "bcr_patient_barcode", "PATIENT_ID", "PatientID", "MRN", "subject"),
        *("Patient Identifier", "case_submitter_id", "record_id", "PTID", "_PATIENT", "id"),
        *("id_patient", "idno", "Subject #", "eid", "sample_id", "recipient_id"),
    ],
)
def test_repeated_subjects(name):
    data = pd.DataFrame({"STUDYID": "A", "site_id": [1, 2] * 20, name: [*range(20)] * 2})
    for table in (data, data.set_index(name)):
        subjects = repeated_subjects(table, np.ones(40, bool))
        assert (subjects.columns, subjects.codes.tolist()) == ([name], data[name].tolist())
    assert repeated_subjects(data, np.arange(40) < 20) is None


@pytest.mark.parametrize(
    "columns, repeats",
    [
        ({"id": range(40), "patient_id": [*range(20)] * 2}, True),
        ({"id": [*range(20)] * 2, "time_on_study": range(40)}, True),
        ({"id": [*range(39), 0]}, True),
        ({"USUBJID": range(40), "SUBJID": [*range(20)] * 2}, False),
        ({"patno": [*range(20)] * 2, "centre": [1] * 20 + [2] * 20}, False),
        ({"family_id": [*range(20)] * 2}, False),
        ({"patient": [0, 1] * 20}, False),
        ({"study_id": [*range(10)] * 40}, False),
        ({"id": [*map(str, range(37)), "unknown", "unknown", None]}, False),
    ],
)
def test_only_the_column_that_names_subjects_counts(columns, repeats):
    data = pd.DataFrame(columns)
    assert (repeated_subjects(data, np.ones(len(data), bool)) is not None) == repeats


def test_a_table_that_is_there_twice_needs_no_identifier():
    data = read_table(FILES / "clean.csv")
    assert "at least 2 times" in why_stopped(pd.concat([data, data]))
    second_visit = data.assign(age=data["age"] + 1)
    assert "at least 2 times" in why_stopped(pd.concat([data, second_visit]))


def test_part_of_a_table_that_is_there_twice():
    data = read_table(FILES / "clean.csv").assign(notes=[["a list"]] * 120)
    copies = data["died"].head(40).sum()
    message = why_stopped(pd.concat([data, data.head(40)]))
    assert f"{copies} of the {79 + copies} events repeat" in message


@pytest.mark.parametrize("rows, ages", [(200, 3), (300, 40), (5000, 40), (5000, 600)])
def test_rows_that_are_alike_by_coincidence(rows, ages):
    rng = np.random.default_rng(rows)
    age = rng.integers(ages, size=rows)
    months = np.ceil(rng.exponential(6 * np.exp(-2 * age / ages))).clip(max=5)
    data = pd.DataFrame({"months": months, "died": months < 5, "age": age + 0.5})
    data["sex"] = rng.integers(2, size=rows)
    assert data.duplicated().sum() > 20
    assert not why_stopped(data)


def test_none_is_a_category_but_not_a_family():
    data = read_table(FILES / "clean.csv").assign(x=["None"] * 6 + [*"abcdef"] * 19)
    assert "--missing None" in why_stopped(data, cluster="x")
    assert not why_stopped(data, "x")


def test_names_that_are_not_identifiers():
    assert not any(map(looks_like_identifier, ["lipid", "opioid", "pt", "patient_age", "thyroid"]))


def libraries_data(library):
    module = concord if library == "concord" else pytest.importorskip(f"{library}.datasets")
    for name in dir(module):
        if name.startswith("load_") and "arff" not in name:
            data = getattr(module, name)()
            if isinstance(data, tuple):
                features, outcome = data
                data = features.join(pd.DataFrame(outcome))
            yield name.removeprefix("load_"), data


@pytest.mark.parametrize(
    "library, with_repeats, with_flags",
    [
        ("concord", set(), set()),
        ("sksurv", set(), {"censor", "cens"}),
        (
            "lifelines",
            {"dfcv", "holly_molly_polly", "panel_test", "recur", "stanford_heart_transplants"},
            {"cens", "censrec", "censdead", "Censor", "Censored", "CENSOR"},
        ),
    ],
)
def test_no_false_stop_in_published_data(library, with_repeats, with_flags):
    repeats, flags, codes = set(), set(), set()
    for name, data in libraries_data(library):
        if repeated_subjects(data, np.ones(len(data), bool)):
            repeats.add(name)
        finite = data.replace(np.inf, np.nan)
        for column in data:
            values = groups(finite, column)
            codes.update((name, column, code) for code in likely_codes(values))
            if values.nunique() == 2 and heading_suggests_censoring(column):
                flags.add(column)
    assert (repeats, flags, codes) == (with_repeats, with_flags, set())


@pytest.mark.parametrize(
    "name, value, in_python, flags, parameter",
    [
        ("event_value", 0.0, "event_value=0", "--event-value 0", "-p event_value 0"),
        ("as_is", True, "as_is=True", "--as-is", "-p as_is true"),
        ("sheet", None, "sheet=", "--sheet", "-p sheet"),
        ("missing", [-99], "missing=-99", "--missing -99", "-p missing -99"),
        (
            "missing",
            [9.9, "Not stated"],
            "missing=[9.9, 'Not stated']",
            '--missing 9.9 --missing "Not stated"',
            '-p missing "[9.9, Not stated]"',
        ),
    ],
)
def test_an_option_is_spelt_as_its_caller_has_it(name, value, in_python, flags, parameter):
    text = option(name, value)
    assert (text, as_flags(text), as_parameters(text, [name])) == (
        f"`{in_python}`",
        flags,
        parameter,
    )


@pytest.mark.parametrize("label", ["$(date)", "it's `x`", 'say "no"', "a\\b", "a; b"])
def test_a_label_stays_text_in_a_command(label):
    command = as_flags(option("missing", label))
    assert shlex.split(command) == ["--missing", label]
    assert '"$' not in command


def test_a_notebook_is_not_told_of_an_option_that_it_lacks():
    message = f"Rows repeat. Give {option('cluster')}. Or give {option('as_is', value=True)}."
    assert as_parameters(message, ["as_is"]) == "Rows repeat. Or give -p as_is true."


def test_a_threshold_typed_as_a_percentage_gets_the_hint():
    flags = ["--time", "months", "--event", "died", "--base", "age", "--threshold", "20"]
    result = CliRunner().invoke(report, [str(FILES / "clean.csv"), *flags])
    assert result.exit_code == 2
    assert "For 20%, give 0.2." in result.output
