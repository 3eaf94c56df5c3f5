"""Codes for a missing value: those that the user declares, and those that are very likely."""

import re
from collections import Counter
from collections.abc import Hashable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from concord._columns.cells import EXACT_BELOW, as_values, clean_cells, convert, key, meaning
from concord._columns.dates import date_in_either_order
from concord._columns.metadata import codes_behind_labels

_UNKNOWN = re.compile(
    r"(unknown|unk)( stage|/.*)?|missing( data| value|/.*)?|ukn|n[./]k\.?|\?+|nask|asku|navu"
    r"|refused|don['’]?t know|unstaged|no data|(recode )?\[?not (known|stated|recorded|done"
    r"|assessed|evaluated|specified|available|reported|collected|performed|submitted)\]?"
)
_DASHES = ("-", "–", "—")
_NINES = [10.0**digits - 1 for digits in range(2, 10)]  # 99, 999 and so on
_ALL_NINES = [*_NINES, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_LARGE_CODES = [
    *_ALL_NINES,
    *(nines - less for nines in _NINES for less in (1, 2, 3)),  # 98 is often "don't know"
    *range(990, 996),
    *(nines / 9 * digit for nines in _NINES for digit in (7, 8)),  # 77, 888 and so on
]
_NEGATIVE_CODES = [*range(-10, 0), -121, -313, -818]  # the last three are UK Biobank's
_CODES = np.unique([9, *_NEGATIVE_CODES, *_LARGE_CODES, *np.negative(_LARGE_CODES)])
_SURVEY_CODES = [7, 8, 9]  # for "refused", "don't know" and "not asked", beside yes and no
_TOP_OF_A_SCALE = 5
_YEARS_APART = 10  # a placeholder is further than this from every real date


def mark_missing(data: pd.DataFrame, missing: Any) -> pd.DataFrame:
    """A copy without these codes. One such as "stage=9" is for that column alone."""
    if not as_values(missing) or data.columns.empty:
        return data
    unadorned = pd.DataFrame(data)  # it has no `attrs`, which pandas would copy for each column
    columns = [
        without_codes(column, codes_for(name, missing)) for name, column in unadorned.items()
    ]
    marked = pd.concat(columns, axis="columns").set_axis(data.columns, axis="columns")
    marked.attrs = dict(data.attrs)
    return marked


def codes_for(name: Hashable, missing: Any) -> set[float | str]:
    """The `meaning` of each declared code that applies to this column."""
    codes = set()
    for declared in as_values(missing):
        codes.add(meaning(declared))
        column, _, code = str(declared).rpartition("=")
        if column and key(column) == key(name):
            codes.add(meaning(code))
    return codes


def without_codes(column: pd.Series, codes: set[float | str]) -> pd.Series:
    if not codes:
        return column
    if column.dtype.kind in "iuf":
        numbers = [code for code in codes if isinstance(code, float)]
        is_code = np.isin(clean_cells(column), numbers)
    else:
        labels = {text for text, code in codes_behind_labels(column).items() if code in codes}
        is_code = convert(column, meaning).isin(codes | set(map(meaning, labels))).to_numpy()
    if not is_code.any():
        return column
    if column.dtype.kind in "iu" and column.abs().max() >= EXACT_BELOW:  # a float would lose digits
        return column.convert_dtypes().mask(is_code)
    return column.mask(is_code)


def says_unknown(text: str) -> bool:
    return bool(_UNKNOWN.fullmatch(text.casefold()))


def likely_codes(column: pd.Series) -> list[Any]:
    """The numbers or categories in a column that very probably stand for a missing value."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        has_any = column.isin([*_CODES, *_SURVEY_CODES]).any()  # with none, there is no counting
        return _likely_numbers(column.value_counts()) if has_any else []
    counts = column.cat.remove_unused_categories().value_counts(sort=False)
    if column.cat.categories.dtype.kind in "iuf":
        return _likely_numbers(counts)
    meanings = {label: meaning(label) for label in counts.index}
    words = [label for label in meanings if isinstance(meanings[label], str)]
    dashes = () if any("+" in word for word in words) else _DASHES  # beside +, it means negative
    numeric = counts.drop(words)
    by_number = numeric.groupby([meanings[label] for label in numeric.index]).sum()
    numbers = _likely_numbers(by_number)
    if len(words) > 1 and by_number.index.isin(_CODES).all():  # 999 or -1 among names
        numbers = [number for number in by_number.index if number < 0 or number in _ALL_NINES]
    return [
        *(label for label in numeric.index if meanings[label] in numbers),
        *(word for word in words if says_unknown(word) or word in dashes),
    ]


def likely_placeholders(cells: pd.Series) -> list[Any]:
    """The cells among dates that, like 1900-01-01, look made up and lie far from the rest."""
    rows = Counter(cells.dropna())
    dates = [(date_in_either_order(cell), cell) for cell in rows]
    in_order = sorted(((day, cell) for day, cell in dates if day), key=lambda d: d[0].toordinal())
    eras: list[dict[Any, date]] = []
    previous = -np.inf
    for day, cell in in_order:
        if day.toordinal() - previous > 365.25 * _YEARS_APART:
            eras.append({})
        eras[-1][cell] = day
        previous = day.toordinal()
    # Most rows can share one placeholder, so the study's own era is the one with the most dates.
    eras.sort(key=lambda era: (len(era), sum(rows[cell] for cell in era)))
    return [cell for era in eras[:-1] if all(map(_looks_made_up, era.values())) for cell in era]


def _looks_made_up(day: date) -> bool:
    """Such as 1970-01-01, 1999-09-09 or 2050-12-31, or any day of 1900 or 2099 and beyond."""
    ends_a_year = day.month == 12 and day.day >= 30
    return day.day == day.month or ends_a_year or not 1900 < day.year < 2099


def _likely_numbers(counts: pd.Series) -> list[float]:
    counts = counts.set_axis(counts.index.astype(float)).sort_index()
    is_code = counts.index.isin(_CODES)
    is_survey_code = counts.index.isin(_SURVEY_CODES)
    is_yes_or_no = counts.index[~is_code & ~is_survey_code].tolist() in ([0, 1], [1, 2])
    codes = counts.index[is_code | (is_survey_code & is_yes_or_no)].tolist()
    rest = counts.drop(codes)
    if len(rest) < 2:
        return []
    return [
        code
        for code in codes
        if (is_yes_or_no and code in _SURVEY_CODES)
        or _is_far_out(code, counts, codes)
        or _is_alone_below_zero(code, counts, rest)
        or _is_past_a_scale(code, counts, rest)
        or _is_heaped(code, counts)
    ]


def _is_far_out(code: float, counts: pd.Series, codes: list[float]) -> bool:
    """999 among ages: further from the other values than they are from each other."""
    if abs(code) <= 9 and code != -9:
        return False
    # 998 must not hide 999, but 77 may well be a real age.
    others = counts.index.drop([other for other in codes if abs(other) > 0.85 * abs(code)])
    gap = max(others[0] - code, code - others[-1])
    spread = others[-1] - others[0]
    if counts[code] == 1 and code != -9 and -99 < code <= 99:  # one patient can be 99, or 88
        spread *= 2 if code == 99 else 10
    return bool(gap > max(spread, abs(code) / 5))


def _is_alone_below_zero(code: float, counts: pd.Series, rest: pd.Series) -> bool:
    """-9 or -1 in a column that is otherwise never negative, and is no change in a score."""
    if code > 0 or rest.index[0] < 0:
        return False
    if code < -10:
        return True
    negatives = counts[(counts.index < 0) & (counts.index >= -10)]
    if len(negatives) > 4:
        return False
    steps = np.diff([*negatives.index, *rest.index[:2]])
    continues_the_scale = (steps == steps[0]).all()  # as -1 does 0, 1, 2, and -3 does not
    if rest.index[0] >= 1 or (code <= -7 and not continues_the_scale):
        return True
    if rest.index.tolist() == [0, 1]:  # -1, 0 and 1 can be a real coding, but then -1 is common
        return bool(not continues_the_scale or negatives.max() < counts.sum() / 10)
    if negatives.max() < 3:
        return False
    if rest.index[-1] <= _TOP_OF_A_SCALE:
        return not continues_the_scale
    if continues_the_scale and len(negatives) > 1:
        return False
    return len(rest) > 10 and -1 in negatives and not _runs_through_zero(counts)


def _runs_through_zero(counts: pd.Series) -> bool:
    """As a score in points does. A count piles up at 0, and a code piles up at -1."""
    minus_one, zero, one = counts.reindex([-1, 0, 1], fill_value=0)
    in_whole_numbers = (counts.index % 1 == 0).all()
    return bool(in_whole_numbers and minus_one <= 3 * zero and zero <= 3 * one)


def _is_past_a_scale(code: float, counts: pd.Series, rest: pd.Series) -> bool:
    """9 beside two other values, or several times beside a scale that ends by 5."""
    has_no_gap = np.diff(rest.index).max() <= 1
    if code != 9 or rest.index[-1] > _TOP_OF_A_SCALE or not has_no_gap:
        return False
    return len(rest) == 2 or counts[code] >= 3


def _is_heaped(code: float, counts: pd.Series) -> bool:
    """99 in five times as many rows as any value near it, or in more rows beyond an empty gap."""
    if abs(code) not in _ALL_NINES:
        return False
    others = counts.drop(code)
    nearest = others.iloc[np.argsort(np.abs(others.index - code))[:10]]
    stands_apart = abs(nearest.index[0] - code) > abs(code) / 10
    if stands_apart and counts[code] > max(nearest.max(), 2):
        return True
    return bool(counts[code] >= 5 * nearest.max())
