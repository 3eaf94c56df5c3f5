"""Dates as people write them, with no guess between day first and month first."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import partial

import numpy as np
import pandas as pd

from concord._columns.cells import convert, refuse, shown
from concord._columns.option_spelling import option

_ORDERS = {"dmy": "%d %m", "mdy": "%m %d"}
_UNAMBIGUOUS = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y"]
_EITHER_ORDER = f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}"
IF_MISSING = f"If it stands for a missing date, name it with {option('missing')}."
_EIGHT_DIGITS = re.compile(r"^((?:18|19|20)\d\d)(\d\d)(\d\d)(\.0)?$")
_BEFORE_CLOCK = re.compile(r"[ T:](?=\d\d?:\d\d)")
_DURATION = re.compile(r"[\d.]+ days?|(\d+ days?,? )?\d+:\d\d:\d\d(\.\d+)?")


def days_between(
    data: pd.DataFrame, start: pd.Series, end: pd.Series, order: str | None
) -> pd.Series:
    """Days from one column of clean cells to another."""
    first, last = dates_in_both(data, start, end, order)
    return pd.Series((last - first) / np.timedelta64(1, "D"), data.index, name=end.name)


def dates_in_both(
    data: pd.DataFrame, start: pd.Series, end: pd.Series, order: str | None
) -> list[np.ndarray]:
    """The dates in two columns of clean cells, which are read in the same order."""
    if order not in (None, *_ORDERS):
        raise ValueError(f"The date order must be 'dmy' or 'mdy', not {shown(order)}.")
    both = pd.concat([start.astype(object), end.astype(object)], ignore_index=True)

    def refuse_in_either(wrong: pd.Series, problem: str) -> None:
        refuse(data, start, wrong[: len(start)], problem)
        refuse(data, end, wrong[len(start) :], problem)

    if order:
        # 01/02/03 may even start with its year, so a short year is read only in a stated order.
        readings = [_dates(both, _formats(order, years=["%Y", "%y"]))]
        hint = f"The order given is {order}."
    else:
        readings = [_dates(both, _formats(name, years=["%Y"])) for name in _ORDERS]
        hint = f"A two-digit year needs {_EITHER_ORDER}."
    dates = max(readings, key=pd.Series.count)
    advice = "Write all dates alike, as in 2024-01-31, and not as serial numbers."
    refuse_in_either(both.notna() & dates.isna(), f"is not a date. {advice} {hint} {IF_MISSING}")
    for rival in readings:
        if rival.count() == dates.count():
            ambiguous = f"could have the day or the month first. Give {_EITHER_ORDER}."
            refuse_in_either(dates.notna() & (dates != rival), ambiguous)
    _refuse_half_converted(data, start)
    _refuse_half_converted(data, end)
    return np.split(dates.to_numpy(), 2)


def as_days(cell: object) -> object:
    """A duration as a number of days, and any other cell as it is."""
    if isinstance(cell, timedelta | np.timedelta64):
        return pd.Timedelta(cell) / pd.Timedelta(days=1)
    if isinstance(cell, str | time) and _DURATION.fullmatch(str(cell)):
        with suppress(ValueError):
            return as_days(pd.Timedelta(str(cell)))
    return cell


def is_date(cell: object) -> bool:
    return date_in_either_order(cell) is not None


def date_in_either_order(cell: object) -> date | None:
    """Its year is right, but its day and month may be swapped."""
    readings = (_date(cell, _formats(order, years=["%Y", "%y"])) for order in _ORDERS)
    return next(filter(None, readings), None)


def _formats(order: str, years: list[str]) -> list[str]:
    return [*_UNAMBIGUOUS, *(f"{_ORDERS[order]} {year}" for year in years)]


def _refuse_half_converted(data: pd.DataFrame, cells: pd.Series) -> None:
    """A spreadsheet set to the other order swaps what it can, and leaves the rest as text."""
    if convert(cells, lambda cell: isinstance(cell, date)).any():
        is_text = cells.notna() & _dates(cells, _UNAMBIGUOUS).isna()
        problem = "is text among real dates, whose days and months a spreadsheet may have swapped."
        refuse(data, cells, is_text, f"{problem} Check them, and store all as dates.")


def _dates(cells: pd.Series, formats: list[str]) -> pd.Series:
    dates = convert(cells, partial(_date, formats=formats))
    has_zone = convert(dates, lambda moment: getattr(moment, "tzinfo", None) is not None).dropna()
    if has_zone.any() and not has_zone.all():  # beside a plain date, the local clock counts
        dates = convert(dates, lambda moment: pd.Timestamp(moment).tz_localize(None))
    return pd.to_datetime(dates, utc=True, errors="coerce").dt.tz_localize(None)


def _date(cell: object, formats: list[str]) -> date | None:
    if isinstance(cell, date):
        return cell
    text = _EIGHT_DIGITS.sub(r"\1-\2-\3", str(cell))
    day, *clock = _BEFORE_CLOCK.split(text, maxsplit=1)
    words = " ".join(re.findall(r"\d+|[^\d\s,./-]+", day))
    for form in formats:
        with suppress(ValueError):
            midnight = datetime.strptime(words, form)
            return pd.Timestamp(f"{midnight:%Y-%m-%d} {clock[0]}") if clock else midnight
    return None
