"""One column of a user's table as numbers, categories, groups or follow-up.

Each result has the table's own index and row order. The table is never changed.
"""

import re
from collections.abc import Hashable
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from concord._columns.categories import as_categories, spelling
from concord._columns.cells import (
    EXACT_BELOW,
    TRUTH,
    as_numbers,
    clean_cells,
    convert,
    key,
    listed,
    meaning,
    refuse,
    short,
    shown,
)
from concord._columns.dates import IF_MISSING, as_days, days_between, is_date
from concord._columns.option_spelling import option

_MANY = 12  # different texts, which are enough to tell what kind of column they are from
_CORRECT = f"Correct it or, if it means missing, name it with {option('missing')}."
_MEASUREMENT = re.compile(r"[<>≤≥=~$€£+−\- ]*[.,]?\d")


def find_column(data: pd.DataFrame, name: Hashable) -> Hashable:
    """The label that `name` means: itself, or else one that differs only in case and spaces."""
    wanted = key(name)
    matches = [label for label in data.columns if label == name]
    if not matches:
        matches = [label for label in data.columns if key(label) == wanted]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(
            f"{len(matches)} columns are called {shown(name)}. Give each its own name."
        )
    labels = {key(label): shown(label) for label in data.columns}
    nearest = get_close_matches(short(wanted), labels, 1)
    nearest += [label for label in labels if wanted in label]
    if nearest:
        raise ValueError(f"There is no column {shown(name)}. Did you mean {labels[nearest[0]]}?")
    raise ValueError(
        f"There is no column {shown(name)}. The columns are {listed([*labels.values()])}."
    )


def cells_of(data: pd.DataFrame, name: Hashable) -> pd.Series:
    """Floats if the column's type is numeric, or else clean cells."""
    return clean_cells(data[find_column(data, name)])


def numbers(data: pd.DataFrame, name: Hashable) -> pd.Series:
    """Finite floats, with NaN where a value is missing. True is 1 and false is 0."""
    return _numbers(data, cells_of(data, name))


def predictor(data: pd.DataFrame, name: Hashable) -> pd.Series:
    """Floats, or categories labelled with text. Only a pandas categorical may mix the two."""
    column = data[find_column(data, name)]
    cells = clean_cells(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return as_categories(cells, column.dtype.categories)
    if cells.dtype != object:
        return _numbers(data, cells)
    distinct = pd.Series(cells.dropna().unique(), dtype=object)
    if all(key(cell) in TRUTH for cell in distinct):
        return _numbers(data, cells)
    has_numbers = any(as_numbers(distinct, mark).count() for mark in ".,")
    if not has_numbers and distinct[:_MANY].map(is_date).mean() > 0.5:
        refuse(data, cells, cells.notna(), "is a date. Turn it into a number, such as an age.")
    # Many values such as "12 mg" or "45%" are measurements too.
    if has_numbers or sum(bool(_MEASUREMENT.match(str(cell))) for cell in distinct) > _MANY:
        return _numbers(data, cells, f"{_CORRECT} To model categories, use factor({short(name)}).")
    return as_categories(cells)


def groups(data: pd.DataFrame, name: Hashable, *, are_identifiers: bool = False) -> pd.Series:
    """A column whose values only name groups, as categories. Numbers keep every digit."""
    column = data[find_column(data, name)]
    if column.dtype.kind in "iu":
        return column.astype("category")
    cells = clean_cells(column)
    if cells.dtype == object:
        is_ordered = isinstance(column.dtype, pd.CategoricalDtype)
        order = column.cat.categories if is_ordered else None
        return as_categories(cells, order, are_identifiers=are_identifiers)
    too_long = "has too many digits for a floating-point number to keep. Store the column as text."
    refuse(data, cells, _numbers(data, cells).abs() >= EXACT_BELOW, too_long)
    return cells.astype("category")


def categories(data: pd.DataFrame, name: Hashable) -> pd.Series:
    """Any column as categories with text labels, so that the codes 2, 2.0 and "2" are one."""
    values = groups(data, name)
    labels = [spelling(level) for level in values.cat.categories]
    return values.map(dict(zip(values.cat.categories, labels, strict=True))).astype(
        pd.CategoricalDtype(list(dict.fromkeys(labels)))
    )


def follow_up(
    data: pd.DataFrame, time: Any, start: Hashable | None = None, date_order: str | None = None
) -> pd.Series:
    """The durations in `time`, or the days from the dates in `start` to the dates in `time`.

    If `time` is a list of columns, each row takes the first that is present.
    """
    names = time if isinstance(time, list) else [time]
    times = np.full(len(data), np.nan)
    for name in names:
        cells = cells_of(data, name).where(np.isnan(times))
        if start is None:
            durations = _durations(data, cells)
        else:
            durations = days_between(data, cells_of(data, start), cells, date_order)
            too_early = f"is before {shown(start)}, which gives a negative time. {IF_MISSING}"
            refuse(data, cells, durations < 0, too_early)
        times = np.where(np.isnan(times), durations, times)
    result = pd.Series(times, data.index, name=find_column(data, names[0]))
    if result.max() == 0:
        raise ValueError(
            f"Every follow-up time in {shown(result.name)} is 0. If they are a workbook's "
            "formulas, recalculate them in a spreadsheet program and save the file."
        )
    return result


def _durations(data: pd.DataFrame, cells: pd.Series) -> pd.Series:
    is_text = cells.dtype == object
    could_be_dates = is_text or 19e6 < cells.min() < cells.max() < 21e6  # such as 20240131
    if could_be_dates and any(map(is_date, cells.dropna().iloc[:1])):
        fix = f"Name the column of start dates too, with {option('start')}."
        refuse(data, cells, cells.notna(), f"is a date, not a duration. {fix}")
    times = _numbers(data, convert(cells, as_days) if is_text else cells)
    refuse(data, times, times < 0, f"is negative, which follow-up cannot be. {_CORRECT}")
    return times


def _numbers(data: pd.DataFrame, cells: pd.Series, fix: str = _CORRECT) -> pd.Series:
    values = _numbers_from_text(data, cells, fix) if cells.dtype == object else cells
    refuse(data, cells, np.isinf(values), f"is not a finite number. {fix}")
    return values


def _numbers_from_text(data: pd.DataFrame, cells: pd.Series, fix: str) -> pd.Series:
    """With the decimal mark that reads the most cells."""
    truth_as_numbers = convert(cells, lambda cell: TRUTH.get(key(cell), cell))
    with_point = as_numbers(truth_as_numbers, ".")
    with_comma = as_numbers(truth_as_numbers, ",")
    values = with_comma if with_comma.count() > with_point.count() else with_point
    unread = cells.notna() & values.isna()
    if unread.sum() == 1 and unread.iloc[0]:
        fix += " If that row holds units or other names, delete it."
    if unread.any() and str(cells[unread].iloc[0]).endswith("%"):
        fix = "If they are percentages, remove the % signs and, for a risk, divide by 100."
    refuse(data, cells, unread, f"is not a number. {fix}")
    if with_comma.count() == with_point.count():
        unclear = "could have a decimal comma or a thousands comma. Store it as a number."
        refuse(data, cells, with_point.abs() > with_comma.abs(), unclear)
    return values


def shares_in(data: pd.DataFrame, name: Hashable) -> dict[Any, float]:
    """The share of the rows that hold each value, by its `meaning`."""
    return convert(cells_of(data, name), meaning).value_counts(normalize=True).to_dict()
