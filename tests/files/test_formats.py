"""Compressed files, R's files and polars frames are read. Other formats are refused by name."""

import bz2
import gzip
import lzma
import pickle
import struct
import sys
import tarfile
import tempfile
import time
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from concord import added_value, evaluate, fit_cox, harrell, load_pbc, read_table
from concord._columns.columns import follow_up, numbers
from concord._columns.frames import as_frame
from concord._files import limits
from concord._files.archives import unpacked
from concord._files.formats import OpenFile
from tests.files.event_flags import events

FILES = Path(__file__).with_name("samples")
TEXT = (FILES / "clean.csv").read_bytes()
CLEAN = pd.read_csv(FILES / "clean.csv")


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize(
    "name, module", [("a.csv.gz", gzip), ("a.csv", gzip), ("a.bz2", bz2), ("a.tsv.XZ", lzma)]
)
def test_compressed_text(tmp_path, name, module):
    (tmp_path / name).write_bytes(module.compress(TEXT))
    pd.testing.assert_frame_equal(read_table(tmp_path / name), CLEAN)


def test_a_zip_file_of_one_table(tmp_path):
    clutter = {"data/": "", "__MACOSX/._a.csv": "x", "data/.DS_Store": "x", "README.txt": "x"}
    file = zipped(tmp_path / "a.zip", {**clutter, "../data/a.csv": TEXT})
    pd.testing.assert_frame_equal(read_table(file), CLEAN)
    assert list(tmp_path.iterdir()) == [file]
    with pytest.raises(ValueError, match="2 files: 'a.csv', 'b.csv'"):
        read_table(zipped(file, {"a.csv": TEXT, "b.csv": TEXT}))
    with pytest.raises(ValueError, match="holds no table"):
        read_table(zipped(file, {}))


@pytest.mark.parametrize("name", ["labelled_true_false.dta", "sas_transport.xpt", "clean.rds"])
def test_any_format_can_be_packed(tmp_path, name):
    pytest.importorskip("pyreadstat")
    pytest.importorskip("rdata")
    data = (FILES / name).read_bytes()
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(data))
    for file in (tmp_path / f"{name}.gz", zipped(tmp_path / "a.zip", {name: data})):
        pd.testing.assert_frame_equal(read_table(file), read_table(FILES / name))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows names it, but removes it on any exit")
def test_an_unpacked_copy_has_no_name_that_could_outlive_a_killed_run(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    zipped(tmp_path / "a.zip", {"a.csv.gz": gzip.compress(TEXT)})
    with (tmp_path / "a.zip").open("rb") as stream, unpacked(OpenFile("a.zip", stream)) as table:
        assert table.from_start().read() == TEXT
        assert not list(temporary.iterdir())


def test_a_cut_off_archive_is_never_half_read(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT)[:-30])
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "a.csv.gz")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.rds", "a.RData", "a.zip", "nested.zip"])
def test_the_limit_is_met_before_memory_is_spent(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 20_000_000)
    large = b"1,0\n" * 6_000_000
    if name == "a.zip":
        zipped(tmp_path / name, {"a.csv": large})
    elif name == "nested.zip":
        zipped(tmp_path / name, {"a.rds": gzip.compress(large, 1)})
    else:
        (tmp_path / name).write_bytes(gzip.compress(large, 1))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="limit of 20 million bytes unpacked"):
            read_table(tmp_path / name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000


def test_archives_within_archives_are_refused(tmp_path):
    (tmp_path / "a.rds").write_bytes(gzip.compress(gzip.compress(gzip.compress(TEXT))))
    with pytest.raises(ValueError, match="within archives"):
        read_table(tmp_path / "a.rds")


def test_r_files():
    pytest.importorskip("rdata")
    pd.testing.assert_frame_equal(read_table(FILES / "clean.rds"), CLEAN, check_dtype=False)
    data = read_table(FILES / "r_classes.RData", sheet="trial")
    with_gaps = ["days", "city", "size", "entered", "seen", "wait"]
    assert data.loc[1, with_gaps].isna().all()
    assert data.loc[0, with_gaps].tolist() == [
        *(5, "Zürich", "large"),
        *(pd.Timestamp("2020-07-01"), pd.Timestamp("2020-07-01 12:00"), pd.Timedelta(days=7)),
    ]
    assert data["size"].cat.categories.tolist() == ["small", "large"]
    assert events(data, "died").tolist() == [True, False, pd.NA]
    assert events(data, "status").tolist() == [False, True, True]
    assert data["scaled"].tolist() == [-1, 0, 1]
    assert follow_up(data, "outcome.time").tolist() == [5, 6, 7]
    assert data["long"][0] == 2**56 + 1
    with pytest.raises(ValueError, match="Its label, 'Censoring flag'"):
        events(data, "flag")
    with pytest.raises(ValueError, match="2 columns are called 'x'"):
        follow_up(read_table(FILES / "r_classes.RData", sheet="twice"), "x")


@pytest.mark.parametrize(
    "name, sheet, message",
    [
        ("r_classes.RData", None, "'trial', 'other', 'twice', with `sheet=`"),
        ("r_vector.rds", None, "no data frame"),
        ("list_of_frames.rda", None, "holds a list of data frames"),
        ("r_long_sequence.rds", None, "over the limit"),
    ],
)
def test_r_files_that_are_refused(name, sheet, message):
    pytest.importorskip("rdata")
    with pytest.raises(ValueError, match=message):
        read_table(FILES / name, sheet=sheet)


UNREAD = {
    "ARFF": b"% a trial\n\n@RELATION trial\n@attribute days numeric\n@data\n5,1\n",
    "JSON": CLEAN.to_json(orient="records", indent=1).encode(),
    "HTML": CLEAN.to_html().encode(),
    "XML": b'<?xml version="1.0"?>\n<rows/>',
    "PDF": b"%PDF-1.7\n1 0 obj",
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(50),
    "Feather": b"ARROW1\0\0" + bytes(50),
    "pickle": pickle.dumps(CLEAN),
    "SQLite": b"SQLite format 3\0" + bytes(50),
    "binary": np.random.default_rng(1).bytes(2000),
}


@pytest.mark.parametrize("name", ["a.csv", "a.gz"])
@pytest.mark.parametrize("kind", UNREAD)
def test_a_format_that_is_not_read_is_named(tmp_path, kind, name):
    data = UNREAD[kind]
    (tmp_path / name).write_bytes(gzip.compress(data) if name == "a.gz" else data)
    with pytest.raises(ValueError, match=f"{kind}.*does not read") as error:
        read_table(tmp_path / name)
    assert "encoding" not in str(error.value)


def test_formats_that_are_archives_inside(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(FILES / "clean.csv", "clean.csv")
    zipped(tmp_path / "a.ods", {"mimetype": "x", "content.xml": "x"})
    zipped(tmp_path / "a.docx", {"[Content_Types].xml": "x", "word/document.xml": "x"})
    for name, kind in [("a.tar.gz", "tar"), ("a.ods", "OpenDocument"), ("a.docx", "Word")]:
        with pytest.raises(ValueError, match=f"{kind}.*does not read"):
            read_table(tmp_path / name)


@pytest.mark.parametrize("header", ["[days],[died]", "{days},died", "%,died", "<5 mm,died"])
def test_a_header_is_not_taken_for_another_format(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n5,1\n7,0\n")
    assert read_table(tmp_path / "a.csv").shape == (2, 2)


def test_polars_frames_give_what_pandas_frames_give():
    polars = pytest.importorskip("polars")
    pbc = load_pbc()
    frame = polars.DataFrame({name: pbc[name].tolist() for name in pbc}).fill_nan(None)
    outcome = {"time": "time", "event": "death", "strata": "edema"}
    terms = ["age", "sex", "log(chol)"]
    expected = fit_cox(pbc, predictors=terms, **outcome)
    for data in (frame, frame.lazy()):
        model = fit_cox(data, predictors=terms, **outcome)
        pd.testing.assert_frame_equal(model.summary(), expected.summary())
        pd.testing.assert_series_equal(model.predict(data), expected.predict(pbc))
    pd.testing.assert_frame_equal(*(evaluate(expected, d, **outcome) for d in (frame, pbc)))
    steps = [added_value(d, base="age", add="sex", **outcome) for d in (frame, pbc)]
    pd.testing.assert_frame_equal(*steps)


def test_polars_columns_keep_their_digits_and_their_order():
    polars = pytest.importorskip("polars")
    size = polars.Series(["large", None], dtype=polars.Enum(["small", "large"]))
    frame = polars.DataFrame({"id": [2**60 + 1, None], "size": size, "visits": [[1], [2, 3]]})
    data = as_frame(frame)
    assert data["id"][0] == 2**60 + 1
    assert data["size"].cat.categories.tolist() == ["small", "large"]
    with pytest.raises(ValueError, match="pandas or polars DataFrame, not dict"):
        as_frame({"id": [1]})


def test_date_times_from_r_keep_their_local_clock():
    pytest.importorskip("rdata")
    assert follow_up(read_table(FILES / "local_time.rds"), "end", "entry").tolist() == [0, 6, 30]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the computer's time zone cannot be set")
def test_date_times_are_as_r_prints_them(monkeypatch):
    pytest.importorskip("rdata")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        data = read_table(FILES / "r_time_zones.rds")
    time.tzset()
    typed = pd.to_datetime(["2020-07-01 00:00", None, "1950-01-15 23:30"]).as_unit("ms")
    for zone in ("tokyo", "own", "unknown"):
        pd.testing.assert_index_equal(pd.Index(data[zone]), typed, check_names=False)


def test_a_descending_sequence_from_r():
    pytest.importorskip("rdata")
    assert read_table(FILES / "descending.rds")["r"].tolist() == [5, 4, 3, 2, 1]


def test_a_range_that_r_declares_missing():
    pytest.importorskip("rdata")
    data = read_table(FILES / "missing_range.rds")
    assert data["by_range"].count() == 443
    assert data["by_range"].equals(data["by_values"])


def test_a_short_column_from_r_is_never_padded(tmp_path):
    pytest.importorskip("rdata")
    stored = gzip.decompress((FILES / "descending.rds").read_bytes())
    from_5, from_4 = (struct.pack(">3d", n, n, -1) for n in (5, 4))  # length, start and step
    (tmp_path / "a.rds").write_bytes(stored.replace(from_5, from_4))
    with pytest.raises(ValueError, match="columns differ in length"):
        read_table(tmp_path / "a.rds")


@pytest.mark.parametrize(
    "limit, most, message",
    [("MAX_R_BYTES", 5_000_000, "bytes unpacked"), ("MAX_R_TEXTS", 500_000, "cells of text")],
)
def test_a_large_r_file_is_refused_before_it_is_parsed(tmp_path, monkeypatch, limit, most, message):
    pytest.importorskip("rdata")
    monkeypatch.setattr(limits, limit, most)
    cells = 1_000_000
    header = b"X\n" + struct.pack(">5i", 2, 0x40000, 0x20300, 16, cells)
    (tmp_path / "a.rds").write_bytes(gzip.compress(header + b"\0\4\0\t\0\0\0\1a" * cells, 1))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"{message}, for an R file"):
            read_table(tmp_path / "a.rds")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000


def test_a_column_that_is_there_twice_is_one_column():
    data = read_table(FILES / "same_column_twice.csv")
    assert data.columns.tolist() == ["patient_id", "age", "days", "died", "score"]
    assert round(harrell(data["days"], data["died"], data["score"]).estimate, 4) == 0.7314

    outcome = {"time": "days", "event": "died", "predictors": "score"}
    expected = fit_cox(data, **outcome)
    joined = pd.concat([data, data.astype(float)], axis="columns")
    pd.testing.assert_frame_equal(fit_cox(joined, **outcome).summary(), expected.summary())
    pd.testing.assert_series_equal(expected.predict(joined), expected.predict(data))
    with pytest.raises(ValueError, match="2 columns are called 'score'"):
        fit_cox(pd.concat([joined, data["score"] + 1], axis="columns"), **outcome)


@pytest.mark.parametrize("cell", ["52%", "52 %", "5,2%"])
def test_a_percentage_among_risks_gets_the_hint(cell):
    with pytest.raises(ValueError, match="is not a number. If they are percentages.*divide by 100"):
        numbers(pd.DataFrame({"risk": ["0.3", cell, "0.1"]}), "risk")
