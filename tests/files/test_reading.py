"""A file as people save it gives the clean result, or a message that names the cause."""

import csv
import datetime as dt
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from concord import load_rotterdam, read_table
from concord._columns.columns import follow_up, numbers, predictor
from concord._files import limits
from tests.files.event_flags import events

CLEAN = """id,time,died,bili,centre
1,400,1,14.5,Zürich
2,4500,0,1.125,None
3,1012,1,,Málaga
4,1925,1,0.8,Zürich
5,1504,0,3.4,Besançon
6,2503,1,1.25,None
"""
EXPECTED = pd.DataFrame(
    {
        "id": [1, 2, 3, 4, 5, 6],
        "time": [400, 4500, 1012, 1925, 1504, 2503],
        "died": [1, 0, 1, 1, 0, 1],
        "bili": [14.5, 1.125, np.nan, 0.8, 3.4, 1.25],
        "centre": ["Zürich", "None", "Málaga", "Zürich", "Besançon", "None"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, saved_as="utf-8", **options):
        (tmp_path / "trial.csv").write_bytes(text.encode(saved_as))
        return read_table(tmp_path / "trial.csv", **options)

    return write_and_read


MISSING = ["NA", ".", "n/a", " ", ".a", "[Not Available]", "[UNKNOWN]", "'--", "Blank(s)"]
SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "  "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("4500", "4.500"),
    "thousands spaces": EUROPEAN.replace("4500", "4\xa0500"),
    "thousands commas": CLEAN.replace("4500", '"4,500"'),
    "sep line": "sep=;\r\n" + EUROPEAN,
    "titles": "Liver trial, final data\nExported,2024-01-31\n,,,,\n" + CLEAN,
    "titles and semicolons": "Liver trial, final\n\n" + EUROPEAN,
    "group headings": ",Outcome,,Baseline,\n" + CLEAN,
    "notes": CLEAN + "\nSource: the trial office\n(6 rows)\n",
    "empty rows": CLEAN.replace("\n3", "\n\n  \n,,,,\n3") + ",,,,\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after data only": CLEAN.replace("\n", ",\n").replace("centre,", "centre"),
    "stray spaces": CLEAN.replace(",", " , ").replace("Málaga", '"Málaga" '),
    "comments": "# made by A, B, C, D, E, F, G\n#1,1,1,1,1\n" + CLEAN + "#end\n",
    "many comments": "## key=a;b;c\n" * 300 + CLEAN,
    "units": CLEAN.replace("\n1", "\n,days,0/1,mg/dl,\n1", 1),
    "more names": CLEAN.replace("\n1", "\nno,fu,dead,bil,site\nID:,ID:1,ID:2,ID:,ID:\n1", 1),
    "double spacing": CLEAN.replace("\n", "\r\r\n"),
    "spaces and empty rows": CLEAN.replace(",,", ',"",').replace(",", " ").replace("\n", " \n\n "),
    "end-of-file mark": CLEAN + "\x1a",
    "accents apart": CLEAN.replace("ü", "u\u0308"),
    **{f"missing as {mark}": CLEAN.replace(",,", f",{mark},") for mark in MISSING},
}


@pytest.mark.parametrize("form", SAME)
def test_text_as_people_save_it(read, form):
    pd.testing.assert_frame_equal(read(SAME[form]), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [CLEAN, "sep=;\n" + EUROPEAN], ids=["commas", "semicolons"])
def test_encodings(read, text, encoding):
    pd.testing.assert_frame_equal(read(text, encoding), EXPECTED)


@pytest.mark.parametrize("word", ["Москва", "北京", "µg/m²", "Łódź", "é", "≥ 5 °C", "👍"])
def test_utf8_is_never_taken_for_a_code_page(read, word):
    assert read(f"time,{word}\n1,{word}\n")[word].tolist() == [word]


@pytest.mark.parametrize("label", ["≤20 mm", "37 °C", "−1 SD"])
def test_one_sign_in_a_long_utf8_file(tmp_path, label):
    load_rotterdam().replace({"size": {"<=20": label}}).to_csv(tmp_path / "a.csv")
    assert label in set(read_table(tmp_path / "a.csv")["size"])


def test_a_stated_encoding(read):
    for saved_as in ["utf-8", "utf-8-sig"]:
        for encoding in ["utf-8", "utf-8-sig"]:
            pd.testing.assert_frame_equal(read(CLEAN, saved_as, encoding=encoding), EXPECTED)
    with pytest.raises(ValueError, match="no encoding 'utf-9'"):
        read(CLEAN, encoding="utf-9")
    assert read("время,город\n1,Москва\n", "cp1251", encoding="cp1251")["город"][0] == "Москва"
    with pytest.raises(ValueError, match="not in utf-8"):
        read(CLEAN, "cp1252", encoding="utf-8")


def test_a_workbook_under_another_name(tmp_path):
    EXPECTED.to_excel(tmp_path / "a.xlsx", index=False)
    renamed = (tmp_path / "a.xlsx").rename(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read_table(renamed), EXPECTED)


@pytest.mark.parametrize("separator", "\t,; ")
@pytest.mark.parametrize("quote, days", [('"', 400), ("", 0.5)])
def test_row_names_from_r(read, separator, quote, days):
    text = f"'time','died','x'\n'1',{days},1,NA\n'2',30,0,NA\n"
    data = read(text.replace("'", quote).replace(",", separator))
    assert data[["time", "died"]].to_numpy().tolist() == [[days, 1], [30, 0]]


def test_a_header_that_starts_like_a_comment(read):
    assert read("#" + CLEAN).columns.tolist() == ["#id", *EXPECTED.columns[1:]]


@pytest.mark.parametrize("first", ["unknown,Dead", ">60,Lost", "NA,Lost"])
def test_a_first_subject_with_no_number_is_not_a_heading(read, first):
    assert len(read(f"time,status\n{first}\n3,Dead\n4,Alive\n")) == 3


def test_declared_missing_codes(read):
    text = EUROPEAN.replace(";;", ";Unknown;").replace("4500", "-99,0").replace("Málaga", "?")
    expected = EXPECTED.replace({4500: np.nan, "Málaga": None})
    pd.testing.assert_frame_equal(read(text, missing=[-99, "unknown", "?"]), expected)


def long_text(last, separator=",", rows=300):
    lines = ["time,code,x", *(f"{i},0{i % 3},{i % 7}" for i in range(rows)), last]
    return "\n".join(lines).replace(",", separator)


def test_what_comes_long_after_the_header(read, monkeypatch):
    monkeypatch.setattr("concord._files.text._CHUNK_CELLS", 1)
    monkeypatch.setattr("concord._files.text._TOP_ROWS", 150)
    for last, rows in [("5,1,1", 301), ('5,"a,b",1\n', 301), (",,\n5,1,1", 301), ("A note,,", 300)]:
        assert read(long_text(last))["time"].iloc[:300].tolist() == [*range(300)]
        assert read("Title\n" + long_text(last)).shape == (rows, 3)
    with pytest.raises(ValueError, match="row 302 has a quotation mark"):
        read(long_text('5,1,"a\n6,1,b'))
    data = read(long_text('\n"","",\n5,"1a",0.5\nSource: a registry'))
    assert data.shape == (301, 3) and data["x"].iloc[-1] == 0.5
    assert set(data["code"]) == {"00", "01", "02", "1a"}
    assert read(long_text('5,"a,\nb",1'))["code"].iloc[-1] == "a, b"
    assert read(long_text("1.234,1,0", ";") + ",5").iloc[-1].tolist() == [1234, 1, 0.5]
    for last, message in [("5;1", "2 fields"), ("5;1;2;3", "4 fields"), ("1.234;1;1", "thousands")]:
        with pytest.raises(ValueError, match=f"row 302.*{message}"):
            read(long_text(last, ";"))


def test_chance_sums_among_many_columns_are_not_totals(read):
    genes = pd.DataFrame(np.random.default_rng(1).integers(-3, 4, (30, 500))).add_prefix("gene")
    pd.testing.assert_frame_equal(read(genes.to_csv(index=False)), genes)


def test_total_as_a_category_and_na_as_a_name(read):
    data = read("surgery,Na\nTotal,140\nPartial,135\nTotal,138\n")
    assert data["Na"].tolist() == [140, 135, 138]


REFUSED = {
    "": "empty",
    "time,died\n": "no rows below",
    "1,2\n3,4\n": "no row of column names",
    "id,bili\n1,14,5\n2,0,8\n": "row 2 has 3 fields",
    "x," * 100_001: "limit of 100,000 columns",
    CLEAN[:-11]: "row 7 has 3 fields and the header has 5",
    CLEAN.replace("14.5", "14,5"): "row 2 has 6 fields",
    "time,bili,note\n1,2.5,\n2,3,5,\n": "row 3 has 4 fields",
    CLEAN.replace("Málaga", '"Málaga'): "row 4 has a quotation mark",
    CLEAN + "Mean,1974,0.67,4.2,\n": "row 8 looks like a total",
    CLEAN + ",11844,4,,\n": "row 8 looks like a total",
    "time;died\n400;1\n1.234;0\n": "'time', row 3: '1.234' could have a decimal or a thousands",
    'time,died\n400,1\n"1,234",0\n': "'time', row 3: '1,234' .*decimal=",
    'codes,bili\n"1,2",1.234\n': "'bili', row 2: '1.234'",
    "time,note\n1," + "x" * 200_000: "row 2 has .* an enormous cell",
}


@pytest.fixture
def usual_cell_limit():
    """Python's default, which SciPy lifts for the whole process when it reads an ARFF file."""
    before = csv.field_size_limit(131_072)
    yield
    csv.field_size_limit(before)


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_refusals_name_the_cause(read, text, usual_cell_limit):
    with pytest.raises(ValueError, match=f"Cannot read 'trial.csv': .*{REFUSED[text]}"):
        read(text)


def test_a_stated_decimal_mark(read):
    text = "time;died\n400;1\n1.234;0\n"
    assert read(text, decimal=",")["time"].tolist() == [400, 1234]
    assert read(text, decimal=".")["time"].tolist() == [400, 1.234]
    assert read(text.replace(";", ","))["time"].tolist() == [400, 1.234]


def test_errors_give_the_row_of_the_file(read):
    data = read("Title\n\n" + EUROPEAN.replace("\n3", "\n\n3").replace("0,8", "<0,5"))
    with pytest.raises(ValueError, match="'bili', row 8: '<0,5' is not a number"):
        predictor(data, "bili")


def test_repeated_names_are_refused_only_when_used(read):
    data = read("time,x,x\n1,2,3\n")
    assert numbers(data, "time").tolist() == [1]
    with pytest.raises(ValueError, match="2 columns are called 'x'"):
        numbers(data, "x")


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            style = xlwt.easyxf(
                num_format_str="D-MMM-YY" if isinstance(cell, dt.date) else "General"
            )
            sheet.write(i, j, cell, style)
    book.save(path)


def write_xlsx(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save(path)


@pytest.mark.parametrize("write, name", [(write_xls, "a.xls"), (write_xlsx, "a.XLSX")])
def test_workbooks(tmp_path, write, name):
    rows = EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy().tolist()
    rows[0][3] = "14,5"  # text among numbers must not turn 1.125 into 1125
    write(tmp_path / name, [["Title"], [], list(EXPECTED), *rows])
    pd.testing.assert_frame_equal(read_table(tmp_path / name), EXPECTED)
    write(tmp_path / name, [["from", "to"], [dt.date(2020, 2, 1), dt.date(2020, 3, 1)]])
    assert follow_up(read_table(tmp_path / name, sheet="data"), "to", "from").tolist() == [29]


def test_several_tables_need_a_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        EXPECTED.assign(time=1).to_excel(book, sheet_name="Old", index=False)
        EXPECTED.to_excel(book, sheet_name="New", index=False)
    for sheet in (None, "Newest"):
        with pytest.raises(ValueError, match="'Old', 'New', with `sheet="):
            read_table(tmp_path / "a.xlsx", sheet=sheet)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.xlsx", sheet="New"), EXPECTED)


WRITERS = {"a.dta": pyreadstat.write_dta, "a.sav": pyreadstat.write_sav}


@pytest.mark.parametrize("name", [*WRITERS, "a.parquet"])
def test_statistical_formats(tmp_path, name):
    if name in WRITERS:
        WRITERS[name](EXPECTED, str(tmp_path / name))
    else:
        EXPECTED.set_index("id").to_parquet(tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), EXPECTED, check_dtype=False)


@pytest.mark.parametrize("name", WRITERS)
def test_value_labels(tmp_path, name):
    columns = {
        "died": ([0, 1, 1], {0: "Alive", 1: "Dead"}),
        "alive": ([1, 0, 0], {0: "Dead", 1: "Alive"}),
        "status": ([1, 2, 2], {1: "Alive", 2: "Dead"}),
        "encoded": ([1, 2, 2], {1: "0", 2: "1"}),
        "grade": ([3, 1, 2], {1: "Low", 2: "Medium", 3: "High"}),
        "pain": ([1, 2, 3], {1: "None"}),
        "age": ([50, 999, 61], {999: "Unknown"}),
    }
    frame = pd.DataFrame({column: values for column, (values, _) in columns.items()})
    labels = {column: labels for column, (_, labels) in columns.items()}
    WRITERS[name](frame, str(tmp_path / name), variable_value_labels=labels)
    data = read_table(tmp_path / name)
    for column, value in [("died", None), ("encoded", None), ("status", "2"), ("status", "dead")]:
        assert events(data, column, value).tolist() == [False, True, True]
    for column in ("status", "alive"):
        with pytest.raises(ValueError, match="event_value="):
            events(data, column)
    assert predictor(data, "grade").cat.categories.tolist() == ["Low", "Medium", "High"]
    assert predictor(data, "pain").tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="row 2: 'Unknown' is not a number"):
        predictor(data, "age")


@pytest.mark.parametrize("name, write", [("a.parquet", "to_parquet"), ("a.dta", "to_stata")])
def test_measurements_saved_as_categories(tmp_path, name, write):
    frame = pd.DataFrame({"crp": ["1.5", "<0.5", "2"], "nodes": ["0", "1", ">1"]}, dtype="category")
    getattr(frame, write)(tmp_path / name)
    data = read_table(tmp_path / name)
    with pytest.raises(ValueError, match="'crp', row 2: '<0.5' is not a number"):
        predictor(data, "crp")
    assert predictor(data, "nodes").tolist() == ["0", "1", ">1"]


def test_blanks_are_not_taken_for_lost_rows_when_they_may_mean_censored(read):
    with pytest.raises(ValueError, match="'died', row 3 .* every other row is an event"):
        events(read(CLEAN.replace(",0,", ",,")), "died")


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "dta", "sav", "xpt", "sas7bdat", "parquet"])
def test_damaged_files(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("time,died\n1,0\n")
    with pytest.raises(ValueError, match=f"not really a .{suffix} file"):
        read_table(tmp_path / f"a.{suffix}")


def test_no_such_file(tmp_path):
    with pytest.raises(ValueError, match="there is no file"):
        read_table(tmp_path / "a.csv")


def test_a_missing_reader_is_named(tmp_path, monkeypatch):
    (tmp_path / "a.sav").write_text("x")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ValueError, match="pip install pyreadstat"):
        read_table(tmp_path / "a.sav")


def test_limits(tmp_path, monkeypatch):
    with open(tmp_path / "big.csv", "wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 100_000)
    EXPECTED.to_parquet(tmp_path / "a.parquet")
    EXPECTED.to_csv(tmp_path / "a.csv")
    pyreadstat.write_sav(EXPECTED, str(tmp_path / "a.zsav"), compress=True)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 50_000)
    monkeypatch.setattr(limits, "MAX_CELLS", 20)
    for name in ["big.csv", "a.xlsx", "a.parquet", "a.csv", "a.zsav"]:
        with pytest.raises(ValueError, match="over the limit"):
            read_table(tmp_path / name)


def test_exponents_in_a_file_that_shows_no_decimal_mark(read):
    assert read("count\ttime\n3\t30\n1e5\t4\n7\t1\n")["count"].tolist() == [3, 100_000, 7]


@pytest.mark.parametrize(
    "text",
    [
        '"days" "died" "note"\n"1" 5 1 "said \\"no\\""\n"2" 7 0 "x"\n',
        '"days","died","note"\n"1",5,1,\n"2",7,0,\n',
        "id,days,died\n1,5,1,\n9,7,0,\n",
        '# exported, "ABC" trial\ndays,died\n5,1\n7,0\n',
        'days\tdied\tnote\n5\t1\t"triple negative" per path\n7\t0\tx\n',
        "days,died,Na\nd,yes/no,mmol/L\n5,1,140\n7,0,138\n",
        ",Follow-up,Outcome\nid,days,died\n1,5,1\n2,7,0\n",
        '"id","days","died"\n"1001",5,1,\n"1002",7,0,\n"1003",7,0,\n',
        "days,died\nd,0 alive 1 dead\n5,1\n7,0\n",
    ],
)
def test_layouts_that_could_shift_or_lose_a_column(read, text):
    assert read(text)[["days", "died"]].to_numpy().tolist()[:2] == [[5, 1], [7, 0]]


@pytest.mark.parametrize(
    "written, cell", [(r'"said \"no\", twice"', 'said "no", twice'), ('"no" twice', "no twice")]
)
@pytest.mark.parametrize("other", [r"C:\"x", r"C:\data", '5" tall', '"a ""b""\nc"'])
def test_a_repair_of_quotes_leaves_other_cells_as_typed(read, written, cell, other):
    as_typed = 'a "b" c' if other.startswith('"') else other
    assert read(f"days,note\n5,{written}\n7,{other}\n")["note"].tolist() == [cell, as_typed]
    in_one_row = f"days,note,more\n5,{written},{other}\n"
    if other == r"C:\data":
        assert read(in_one_row).iloc[0].tolist() == [5, cell, other]
    elif other == r"C:\"x":
        with pytest.raises(ValueError, match="row 2 has a quotation mark"):
            read(in_one_row)


@pytest.mark.parametrize("cell", ["A|B", "A;B", "'tis the patients' choice"])
def test_a_mark_in_every_row_is_not_the_separator(read, cell):
    assert read("A title\ndays,note\n" + f"5,{cell}\n" * 40)["note"].tolist() == [cell] * 40


def test_an_extra_field_that_could_be_at_either_end_is_refused(read):
    with pytest.raises(ValueError, match="one field more than the header"):
        read("days,died,note\n" + "".join(f"{row},5,1,\n" for row in range(1, 60, 2)))
    numbered = read("No,days,died\n" + "".join(f"{row},5,1,\n" for row in range(1, 60)))
    assert set(numbered["days"]) == {5}


def test_a_row_of_units_can_show_that_the_event_is_reversed(read):
    data = read('days,status\nd,"1=alive, 0=dead"\n5,1\n7,0\n')
    with pytest.raises(ValueError, match="1=alive, 0=dead.*event_value=0"):
        events(data, "status")


@pytest.mark.parametrize("names", [range(1, 31), range(30, 0, -1), range(7, 217, 7)])
@pytest.mark.parametrize("first", ["days", "id"])
def test_row_names_with_no_quotes_in_a_file_of_whole_numbers(read, names, first):
    rows = "".join(f"{name},{100 + i},1\n" for i, name in enumerate(names))
    assert read(f"{first},died\n{rows}")[first].tolist() == [*range(100, 130)]


def test_a_decimal_comma_in_every_row_is_not_taken_for_row_names(read):
    rows = "".join(f"{i},{i * 7 % 5},5\n" for i in range(1, 31))
    with pytest.raises(ValueError, match="row 2 has 3 fields"):
        read(f"id,bili\n{rows}")
