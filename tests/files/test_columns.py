import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from concord._columns.columns import find_column, follow_up, numbers, predictor
from concord._columns.events import read_events
from concord._columns.missing import mark_missing
from tests.files.event_flags import events


def table(values, dtype=None):
    """Every row has the same label, as can happen in a bootstrap sample."""
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)}).set_axis([7] * len(values))


def test_find_column():
    data = pd.DataFrame(columns=["Age", "age", " Serum  Bili ", 3])
    assert [find_column(data, name) for name in ["age", "serum bili", "3"]] == [
        "age",
        " Serum  Bili ",
        3,
    ]
    for name, message in [("AGE", "2 columns"), ("aeg", "Did you mean"), ("zzz", "columns are")]:
        with pytest.raises(ValueError, match=message):
            find_column(data, name)


@pytest.mark.parametrize("read", [numbers, predictor])
@pytest.mark.parametrize(
    "values, dtype",
    [
        ([1, 0, None], "Int64"),
        ([1, 0, None], "float32"),
        ([True, False, None], "boolean"),
        ([True, False, None], object),
        ([Decimal(1), Decimal(0), None], object),
        ([" 1 ", "0", "NA"], "string"),
        (["1,0", "0", "."], object),
        (["TRUE", "false", ""], object),
    ],
)
def test_numbers_of_any_type(read, values, dtype):
    data = table(values, dtype)
    pd.testing.assert_series_equal(read(data, "X"), table([1, 0, np.nan])["x"])
    pd.testing.assert_frame_equal(data, table(values, dtype))


@pytest.mark.parametrize(
    "values, message",
    [
        (["1.5", "<0.5", "<0.5"], r"'x', row 2 .*1 more.*'<0.5' is not a number"),
        ([1.5, "unknown"], "'unknown' is not a number"),
        ([1.5, np.inf], "row 2 .* inf is not a finite"),
        (["1.5", "2.5", "3,5"], "'3,5' is not a number"),
        (["12", "1,234"], "'1,234' could have a decimal comma"),
        ([f"{dose} mg" for dose in range(20)], "'0 mg' is not a number"),
        (["31/01/2020", "01/02/2020"], "is a date"),
        (pd.to_datetime(["2020-01-31"]), "is a date"),
    ],
)
def test_what_never_becomes_categories(values, message):
    with pytest.raises(ValueError, match=message):
        predictor(table(values), "x")


def test_categories():
    merged = predictor(table(["Male", "male ", "Male", "None", "NA", "Female"]), "x")
    assert merged.value_counts(sort=False).to_dict() == {"Female": 1, "Male": 3, "None": 1}
    assert predictor(table(["<=20", "20-50", ">50"]), "x").nunique() == 3
    ordered = predictor(table(pd.Categorical([1, 3], [3, 2, 1])), "x")
    assert ordered.cat.categories.tolist() == ["3", "1"]


def days(start, end, order=None):
    data = pd.DataFrame({"start": start, "end": end}, index=[7] * len(start))
    return follow_up(data, "end", "start", order).tolist()


@pytest.mark.parametrize(
    "start, end",
    [
        ("2020-02-01", "2020-03-31"),
        ("2020/2/1", "2020/3/31"),
        ("01/02/2020", "31/03/2020"),
        ("2/1/2020", "3/31/2020"),
        ("01.02.2020", "31.03.2020"),
        ("1 Feb 2020", "March 31, 2020"),
        ("01FEB2020:00:00:00", "31-Mar-20"),
        ("2/1/2020 1:30 PM", "3/31/2020 13:30"),
        ("2020-02-01T01:00:00+01:00", "2020-03-31T00:00:00Z"),
        ("2020-02-01", "2020-03-31T00:00:00+02:00"),
        (dt.date(2020, 2, 1), pd.Timestamp("2020-03-31", tz="America/Lima")),
        (20200201, 20200331),
        (dt.date(2020, 2, 1), pd.Timestamp("2020-03-31")),
    ],
)
def test_dates(start, end):
    np.testing.assert_array_equal(days([start, start], [end, None]), [59, np.nan])


@pytest.mark.parametrize("year", ["2020", "20"])
def test_a_stated_date_order(year):
    start, end = [f"01/02/{year}"], [f"01/03/{year}"]
    assert (days(start, end, "dmy"), days(start, end, "mdy")) == ([29], [1])
    with pytest.raises(ValueError, match="'start', row 1.*date_order='dmy'.*date_order='mdy'"):
        days(start, end)


@pytest.mark.parametrize(
    "start, end, message",
    [
        (["31/01/2020"], ["03/31/2020"], "is not a date"),
        (["2020-13-01"], ["2021-01-01"], "'2020-13-01' is not a date"),
        (["Jan 2020"], ["2021-01-01"], "'Jan 2020' is not a date"),
        ([43831], [43900], "serial numbers"),
        (["2020-02-01"], ["1900-01-01"], "is before 'start'.*missing="),
        (["2020-02-01"], ["9999-12-31"], "is not a date.*missing="),
        ([dt.datetime(2020, 1, 2), "13/02/2020"], ["2021-01-01"] * 2, "text among real dates"),
    ],
)
def test_dates_that_are_refused(start, end, message):
    with pytest.raises(ValueError, match=message):
        days(start, end)


def test_durations():
    assert follow_up(table([0, 2.5]), "x").tolist() == [0, 2.5]
    assert follow_up(table(pd.to_timedelta(["36h"])), "x").tolist() == [1.5]
    with pytest.raises(ValueError, match="row 2 .* -3 is negative"):
        follow_up(table([1, -3]), "x")
    with pytest.raises(ValueError, match="not a duration.*start="):
        follow_up(table(["2020-01-31"]), "x")


@pytest.mark.parametrize(
    "values, event_value",
    [
        ([1, 0, 1, None], None),
        (["1", "0", "1.0", ""], None),
        ([True, False, True, None], None),
        (["TRUE", "false", "True", "NA"], "true"),
        (pd.Categorical([1, 0, 1, None]), None),
        ([0, 1, 0, None], 0),
        ([2, 1, 2, None], "2"),
        ([2, 0, 1, None], (1, "2")),
        (["Dead", "alive", " dead", None], "DEAD"),
    ],
)
def test_events(values, event_value):
    expected = table([True, False, True, None], "boolean")["x"]
    pd.testing.assert_series_equal(events(table(values), "x", event_value), expected)


@pytest.mark.parametrize(
    "values, event_value, message",
    [
        ([1, 2, 2], None, r"holds 1 \(1 row\), 2 \(2 rows\).*event_value=1.*event_value=2"),
        (["yes", "no"], [], r"'no' \(1 row\), 'yes'"),
        ([0, 1], [1, 2], "'2' never occurs"),
        (["1", "2", "?"], 2, r"'\?' is not a number"),
    ],
)
def test_events_that_are_refused(values, event_value, message):
    with pytest.raises(ValueError, match=message):
        events(table(values), "x", event_value)


def test_a_competing_value():
    data = table([2, 1, 0, None])
    decoded = read_events(data, "x", competing_value=2)
    assert decoded.competing.tolist() == [True, False, False, False]
    assert decoded.event.tolist() == [False, True, False, False]
    assert read_events(data, "x", 2).competing is None
    with pytest.raises(ValueError, match="competing value '3' never occurs.*competing_value="):
        read_events(data, "x", competing_value=3)
    with pytest.raises(ValueError, match="both the event and the competing event"):
        read_events(data, "x", 2, 2)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_nullable_and_arrow_columns_read_like_plain_ones(backend):
    data = pd.DataFrame(
        {
            "whole": [3, -99, None],
            "fraction": [0.5, None, 2],
            "flag": [True, False, None],
            "text": ["Dead", "alive ", None],
            "digits": ["1.5", "NA", "-99"],
            "wait": pd.to_timedelta(["36h", None, "1D"]),
            "from": pd.to_datetime(["2020-01-01"] * 3),
            "to": pd.to_datetime(["2020-01-03", None, "2020-02-01"]),
        }
    )
    other = data.convert_dtypes(dtype_backend=backend)
    for read in [
        *(lambda d, name=name: predictor(d, name) for name in data.columns[:6]),
        *(lambda d, name=name: predictor(mark_missing(d, -99), name) for name in data.columns[:6]),
        lambda d: events(d, "flag"),
        lambda d: events(d, "text", "dead"),
        lambda d: follow_up(d, "wait"),
        lambda d: follow_up(d, "to", "from"),
    ]:
        pd.testing.assert_series_equal(read(other), read(data))


def test_missing_codes_leave_the_users_table_alone():
    columns = {"a": [1, -99], "b": ["x", "Unknown "], "c": pd.Categorical([2, -99])}
    data = pd.DataFrame(columns | {"d": pd.to_datetime(["2020-01-31", "1900-01-01"])}, index=[7, 7])
    before = data.copy()
    marked = mark_missing(data, ["-99", "unknown", "1900-01-01"])
    assert marked.isna().to_numpy().tolist() == [[False] * 4, [True] * 4]
    pd.testing.assert_frame_equal(data, before)


def test_messages_never_echo_a_huge_name_or_cell():
    huge = "x" * 100_000
    data = pd.DataFrame({huge: ["1", huge], "y": [huge, "a"]}, index=[0, huge])
    for read in [
        lambda: predictor(data, huge),
        lambda: find_column(data, huge + "z"),
        lambda: find_column(data, "z"),
        lambda: events(data, "y"),
        lambda: events(data, "y", huge + "z"),
        lambda: follow_up(data, huge, "y"),
    ]:
        with pytest.raises(ValueError) as error:
            read()
        assert len(str(error.value)) < 600
