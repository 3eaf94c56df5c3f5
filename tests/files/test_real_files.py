"""Files of the kinds that collections and statistical programs write. The values in them are made
up. Most are clean.csv saved another way, and the expected results are R's."""

import datetime as dt
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from concord import fit_cox, harrell, read_table
from concord._columns.columns import follow_up, numbers, predictor
from tests.files.event_flags import events

FILES = Path(__file__).with_name("samples")
CLEAN = (120, 79, 0.7260)
NO_AGE = (114, 76, 0.7235)


def result(
    file, time="months", event="died", terms=("age", "marker"), value=None, start=None, missing=None
):
    data = read_table(FILES / file, missing=missing)
    outcome = {"t": follow_up(data, time, start), "e": events(data, event, value)}
    used = pd.DataFrame(outcome | {term: predictor(data, term) for term in terms}).dropna()
    model = fit_cox(used, time="t", event="e", predictors=list(terms))
    c = harrell(used["t"], used["e"].astype(bool), model.predict(used)).estimate
    return len(used), used["e"].sum(), round(c, 4)


CASES = {
    "clean.csv": ({}, CLEAN),
    "labelled_true_false.dta": ({}, CLEAN),
    "labelled_reversed.sav": ({"event": "outcome", "value": "Died"}, CLEAN),
    "censoring_flag.csv": ({"time": "AVAL", "event": "CNSR", "value": 0}, CLEAN),
    "missing_in_category.csv": ({"terms": ["age", "grade"]}, (87, 55, 0.6542)),
    "missing_in_status.csv": ({"event": "vital", "value": "Dead"}, (105, 70, 0.7233)),
    "missing_code.csv": ({"missing": "-99"}, NO_AGE),
    "missing_in_numbers.csv": ({}, NO_AGE),
    "dashes_in_numbers.tsv": ({}, NO_AGE),
    "stata_dates.dta": ({"time": "left", "start": "entered"}, CLEAN),
    "comment_lines.txt": (
        {"time": "OS_MONTHS", "event": "OS_STATUS", "value": "1:DECEASED"},
        CLEAN,
    ),
    "sas_transport.xpt": ({}, CLEAN),
    "sas_data.sas7bdat": ({}, CLEAN),
    "r_write_table.csv": ({}, CLEAN),
    "row_names.csv": ({"terms": ["age"]}, (120, 79, 0.6609)),
    "three_header_rows.txt": (
        {"time": "fu_months", "event": "vital", "value": "Dead", "terms": ["age_years"]},
        (120, 79, 0.6609),
    ),
}


@pytest.mark.parametrize("file", CASES)
def test_the_right_value(file):
    options, expected = CASES[file]
    assert result(file, **options) == expected


@pytest.mark.parametrize(
    "file, options, message",
    [
        ("labelled_reversed.sav", {"event": "outcome"}, "'Died' .79 rows.*event_value="),
        ("stata_dates.dta", {"time": "left"}, "is a date, not a duration.*start="),
        ("unsaved_formulas.xlsx", {}, "Every follow-up time in 'months' is 0.*formulas"),
    ],
)
def test_refusals(file, options, message):
    with pytest.raises(ValueError, match=message):
        result(file, **options)


WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}


@pytest.fixture
def saved(tmp_path):
    def write_and_read(suffix, values, missing=None, **options):
        WRITERS[suffix](pd.DataFrame({"x": values}), str(tmp_path / f"a.{suffix}"), **options)
        return read_table(tmp_path / f"a.{suffix}", missing=missing)

    return write_and_read


DAYS = (dt.date(2020, 7, 1) - dt.date(1960, 1, 1)).days
SPSS_SECONDS = (dt.date(2020, 7, 1) - dt.date(1582, 10, 14)).days * 86_400


@pytest.mark.parametrize(
    "suffix, form, value",
    [
        *(("dta", form, DAYS) for form in ["%td", "%tdMonth_dd,_CCYY", "%-tdCY-N-D", "%dD_m_Y"]),
        *(("dta", form, DAYS * 86_400_000) for form in ["%tc", "%tcDDmonCCYY_HH:MM"]),
        ("dta", "%tm", 60 * 12 + 6),
        ("dta", "%tq", 60 * 4 + 2),
        ("dta", "%th", 60 * 2 + 1),
        ("dta", "%tw", 60 * 52 + 26),
        *(("sav", form, SPSS_SECONDS) for form in ["DATE11", "EDATE10", "MOYR8", "DATETIME20"]),
        *(("xpt", form, DAYS) for form in ["DATE9.", "YYMMDD10.", "DDMMYYS10.", "E8601DA10."]),
        *(("xpt", form, DAYS * 86_400) for form in ["DATETIME20.", "E8601DT19."]),
    ],
)
def test_dates_in_any_display_format(saved, suffix, form, value):
    dates = saved(suffix, [float(value), np.nan, float(value)], variable_format={"x": form})["x"]
    assert dates[0] == pd.Timestamp("2020-07-01") and dates[1] is pd.NaT


@pytest.mark.parametrize(
    "suffix, form, value",
    [
        ("sav", "DTIME12", 36 * 3600),
        ("sav", "TIME8", 36 * 3600),
        ("xpt", "TIME8.", 36 * 3600),
        ("dta", "%tcHH:MM:SS", 36 * 3_600_000),
        ("dta", "%ty", 1.5),
        ("xpt", "BEST12.", 1.5),
        ("xpt", "TIMEGRP.", 1.5),  # a user's own format
    ],
)
def test_durations_past_a_day(saved, suffix, form, value):
    data = saved(suffix, [float(value)], variable_format={"x": form})
    assert follow_up(data, "x").tolist() == [1.5]


def test_durations_in_workbooks_and_text(tmp_path):
    frame = pd.DataFrame({"x": pd.to_timedelta(["36h", "77D"]), "y": 1})
    frame.to_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet = old.add_sheet("Data")
    new.active.append(["x"])
    sheet.write(0, 0, "x")
    for row, days in enumerate([1.5, 77], 1):
        new.active.append([dt.timedelta(days)])
        sheet.write(row, 0, days, xlwt.easyxf(num_format_str="[h]:mm"))
    new.save(tmp_path / "a.xlsx")
    old.save(tmp_path / "a.xls")
    for suffix in ["csv", "parquet", "xlsx", "xls"]:
        assert follow_up(read_table(tmp_path / f"a.{suffix}"), "x").tolist() == [1.5, 77]


def test_four_byte_floats_are_the_decimals_that_were_typed(tmp_path):
    typed = [*(np.arange(1, 3000) / 10), *(np.arange(1, 3000) / 100_000), 0, -2.2, 16_777_215]
    frame = pd.DataFrame({"x": typed}, dtype="float32")
    frame.to_stata(tmp_path / "a.dta")
    frame.to_parquet(tmp_path / "a.parquet")
    for name in ["a.dta", "a.parquet"]:
        assert read_table(tmp_path / name)["x"].tolist() == typed
    for dtype in ["float32", "Float32", "float[pyarrow]"]:
        assert numbers(frame.astype(dtype), "x").tolist() == typed


@pytest.mark.parametrize("suffix", ["dta", "sav"])
@pytest.mark.parametrize("label", ["Survived", "No relapse", "No event", "Disease-free", "No"])
def test_reversed_labels_need_an_event_value(saved, suffix, label):
    for labels in [{0: "Relapse", 1: label}, {1: label}]:
        data = saved(suffix, [0, 1, 1], variable_value_labels={"x": labels})
        with pytest.raises(ValueError, match="event_value="):
            events(data, "x")
        assert events(data, "x", 0).tolist() == [True, False, False]


@pytest.mark.parametrize("labels", [("0", "1"), ("0.0", "1.0"), ("FALSE", "TRUE")])
def test_a_number_or_truth_value_outranks_its_code(saved, labels):
    data = saved("dta", [1, 2, 2], variable_value_labels={"x": dict(enumerate(labels, 1))})
    assert events(data, "x").tolist() == events(data, "x", 1).tolist() == [False, True, True]


@pytest.mark.parametrize("missing", [9, "9", "unknown"])
@pytest.mark.parametrize("labels", [{0: "No", 1: "Yes", 9: "Unknown"}, {9: "Unknown"}])
def test_a_missing_code_or_its_label(saved, missing, labels):
    data = saved("sav", [0, 1, 9], missing, variable_value_labels={"x": labels})
    assert events(data, "x").tolist() == [False, True, pd.NA]


@pytest.mark.parametrize(
    "encoding, city",
    [
        ("cp1251", "Москва"),
        ("utf-8-sig", "Москва"),
        ("euc-kr", "서울"),
        ("euc_jp", "東京"),
        ("shift_jis", "東京"),
        ("macroman", "Zürich"),
    ],
)
def test_the_encoding_of_an_old_stata_file(tmp_path, encoding, city):
    stored = city.encode(encoding.removesuffix("-sig")).decode("latin-1")
    pd.DataFrame({"x": [stored]}).to_stata(tmp_path / "a.dta", version=114)
    assert read_table(tmp_path / "a.dta", encoding=encoding)["x"][0] == city
    with pytest.raises(ValueError, match="cannot be read in hz"):
        read_table(tmp_path / "a.dta", encoding="hz")


def test_a_style_far_from_the_data_makes_no_column(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in [["time", "died"], [4, 1], [5, 0]]:
        book.active.append(row)
    book.active["XFD2"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr("concord._files.limits.MAX_CELLS", 6)
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == {"time": [4, 5], "died": [1, 0]}


def test_a_variable_label_can_show_that_the_event_is_reversed(saved):
    for label, is_reversed in [
        ("Censoring flag", True),
        ("Status (1=censored, 0=died)", True),
        ("Death or censoring", False),
        ("Alive (1=no, 0=yes)", False),
        ("Alive (1=yes, 0=no)", True),
        ("Censoring (0=censored, 1=died)", False),
    ]:
        data = saved("dta", [0, 1, 1], column_labels=[label])
        merged = data.assign(k=1).merge(pd.DataFrame({"k": [1], "y": [2]}))
        if is_reversed:
            with pytest.raises(ValueError, match="Its label.*event_value=0.*event_value=1"):
                events(merged, "x")
        else:
            assert events(merged, "x").sum() == 2
        assert events(merged, "x", 1).sum() == 2


def test_a_code_labelled_as_unknown_is_never_a_number(saved):
    labels = {"variable_value_labels": {"x": {5: "Unknown"}}}
    with pytest.raises(ValueError, match="'Unknown' is not a number"):
        numbers(saved("sav", [1, 4, 5], **labels), "x")
    for code in ("unknown", 5):
        assert numbers(saved("sav", [1, 4, 5], missing=code, **labels), "x").sum() == 5


def test_end_dates_written_as_numbers_are_not_follow_up():
    with pytest.raises(ValueError, match="is a date, not a duration"):
        follow_up(pd.DataFrame({"left": [20100314, 20111201]}), "left")
