"""Stata, SPSS, SAS and Parquet files, whose columns already have types, labels and formats."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concord._columns.cells import (
    EXACT_BELOW,
    as_numbers,
    clean_cells,
    meaning,
    remember_rows,
    tidy,
)
from concord._columns.metadata import described_name, value_label
from concord._columns.missing import codes_for, says_unknown, without_codes
from concord._files import limits
from concord._files.formats import OpenFile
from concord._files.settings import Settings, optional_library


class _TimeFormat(NamedTuple):
    pattern: str  # of the file's kind and the column's display format
    seconds: float  # in its unit
    origin: str | None  # its day 0, or None for a duration


_DAY = 86_400
_SAS = "(xport|sas7bdat)"
_TIME_FORMATS = [
    _TimeFormat(r"dta %-?t[cC][hH][HhMmSs:._]*", 0.001, None),
    _TimeFormat(r"dta %-?t[cC].*", 0.001, "1960"),
    _TimeFormat(r"dta %-?t?d.*", _DAY, "1960"),
    _TimeFormat(r"sav [DM]?TIME", 1, None),
    _TimeFormat(r"sav ([AEJS]?DATE|DATETIME|QYR|MOYR|WKYR|YMDHMS)", 1, "1582-10-14"),
    _TimeFormat(rf"{_SAS} (TIME|HHMM|HOUR|MMSS|(E|B|IS)8601TM)", 1, None),
    _TimeFormat(rf"{_SAS} (DATETIME|DATEAMPM|NLDATM|DTDATE|MDYAMPM|EURDFDT)", 1, "1960"),
    _TimeFormat(rf"{_SAS} (E|B|IS)8601D[TNZX]", 1, "1960"),
    _TimeFormat(rf"{_SAS} (DATE|NLDATE[A-Z]*|(WORD|WEEK)DAT[EX]|JULIAN|...DF..)", _DAY, "1960"),
    _TimeFormat(rf"{_SAS} (E|B|IS)8601DA", _DAY, "1960"),
    _TimeFormat(rf"{_SAS} (DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?", _DAY, "1960"),
    _TimeFormat(rf"{_SAS} (MONYY|YYMON|YEAR)[BCDNPS]?", _DAY, "1960"),
]
_STATA_PERIODS = {"w": 52, "m": 12, "q": 4, "h": 2}  # in a year
_MOST_NUMBERED_CATEGORIES = 12


def read_statistical(file: OpenFile, settings: Settings, *, kind: str) -> pd.DataFrame:
    """`kind` is pyreadstat's name for the format."""
    reader = getattr(optional_library("pyreadstat"), f"read_{kind}")
    encoding = settings.encoding and _as_iconv_spells(settings.encoding)
    read = partial(reader, encoding=encoding, disable_datetime_conversion=True)
    _, meta = read(file.from_start(), metadataonly=True)
    limits.check_cells((meta.number_rows or 0) * meta.number_columns)
    stored, _ = read(file.from_start())
    columns = []
    for name in stored:
        column = stored[name].infer_objects()
        if meta.readstat_variable_types[name] == "float":
            column = column.astype("float32")
        labels = meta.variable_value_labels.get(name, {})
        column = with_labels(column, labels, meta.column_names_to_labels.get(name) or "")
        if column.dtype.kind in "iuf":
            column = _as_time(column, meta.original_variable_types[name] or "", kind)
        columns.append(column)
    return assemble(columns, settings)


def _as_iconv_spells(encoding: str) -> str:
    """pyreadstat decodes with iconv, to which Python's euc_kr is euc-kr."""
    return "macintosh" if encoding == "mac-roman" else encoding.replace("_", "-")


def read_parquet(file: OpenFile, settings: Settings) -> pd.DataFrame:
    parquet = optional_library("pyarrow.parquet")
    meta = parquet.read_metadata(file.stream)
    limits.check_cells(meta.num_rows * meta.num_columns)
    groups = map(meta.row_group, range(meta.num_row_groups))
    limits.check_unpacked_bytes(sum(group.total_byte_size for group in groups))
    data = pd.read_parquet(file.stream)
    # Beside a missing value, pandas makes floats of whole numbers, and so rounds the long ones.
    floats = data.select_dtypes("float64")
    if rounded := floats.columns[(floats.abs() >= EXACT_BELOW).any()].tolist():
        data[rounded] = pd.read_parquet(
            file.stream, columns=rounded, dtype_backend="numpy_nullable"
        )
    data = data.reset_index(drop=not any(data.index.names), allow_duplicates=True)
    return assemble([column for _, column in data.items()], settings)


def assemble(columns: list[pd.Series], settings: Settings) -> pd.DataFrame:
    """A table of these named columns, without the user's codes for a missing value."""
    if not columns:
        raise ValueError("it has no columns.")
    cleaned = [without_codes(_retyped(c), codes_for(c.name, settings.missing)) for c in columns]
    data = pd.concat(cleaned, axis="columns")
    remember_rows(data, np.arange(len(data)) + 1)
    return data


def with_labels(column: pd.Series, given: Mapping[Any, str], description: str) -> pd.Series:
    """The column with its value labels and its description. If all have labels, categories."""
    column = column.rename(described_name(str(column.name), description))
    if not given:
        return column
    labels = {code: _label(given[code], code) for code in column.dropna().unique() if code in given}
    unlabelled = column[column.notna() & ~column.isin(labels)]
    if unlabelled.empty:
        in_order = dict.fromkeys(labels[code] for code in sorted(labels))
        return column.map(labels).astype(pd.CategoricalDtype(list(in_order)))
    if column.dtype == object:
        return column
    # The codes stay numbers, so the labels of 0 and 1 can only be kept as a legend.
    legend = ", ".join(f"{code} = {labels[code]}" for code in (0, 1) if code in labels)
    column = column.rename(described_name(column.name, f"{description} {legend}".strip()))
    # 999 for "unknown" becomes its label: as text it is refused, where as a number it is used.
    low, high = unlabelled.min() - 1, unlabelled.max() + 1
    odd = {k: label for k, label in labels.items() if says_unknown(label) or not low <= k <= high}
    if not odd:
        return column
    return column.astype(object).where(~column.isin(odd), column.map(odd))


def _label(text: str, code: Any) -> str:
    """A label that is a number or a truth value outranks its code: R's FALSE has the code 1."""
    is_words = isinstance(meaning(text), str)
    return value_label(tidy(text), meaning(code)) if is_words else tidy(text)


def _retyped(column: pd.Series) -> pd.Series:
    if str(column.dtype).lower() == "float32":
        return clean_cells(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        # R makes categories of 1.5, 2.25 and "<0.5" unasked. As text they are refused.
        values = as_numbers(column.cat.categories.to_series(), ".")
        is_measured = values.count() > _MOST_NUMBERED_CATEGORIES or (values % 1 > 0).any()
        if values.hasnans and is_measured:
            return column.astype(object)
    return column


def _as_time(column: pd.Series, display: str, kind: str) -> pd.Series:
    """Dates or durations, if the display format says so. pyreadstat knows only a few formats."""
    if period := re.match("%-?t([wmqh])", display):
        years, part = np.divmod(column.to_numpy(float), _STATA_PERIODS[period[1]])
        if period[1] == "w":
            into_year = (part * 7).astype("m8[D]")
        else:
            into_year = (part * 12 / _STATA_PERIODS[period[1]]).astype("m8[M]")
        dates = np.datetime64("1960") + years.astype("m8[Y]") + into_year
        return pd.Series(dates.astype("M8[ms]"), name=column.name)
    for form in _TIME_FORMATS:
        if re.fullmatch(rf"{form.pattern}[\d.]*", f"{kind} {display}"):
            return from_seconds(column.to_numpy(float) * form.seconds, form.origin).rename(
                column.name
            )
    return column


def from_seconds(seconds: np.ndarray, origin: str | None) -> pd.Series:
    """Dates, counted from `origin`, or durations if there is none."""
    elapsed = (seconds * 1000).round().astype("m8[ms]")
    return pd.Series(elapsed if origin is None else np.datetime64(origin) + elapsed)
