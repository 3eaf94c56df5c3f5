"""Columns that name subjects: those that the user gives, or else as far as their names show it."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from concord._columns.cells import clean, convert, shown
from concord._columns.columns import groups
from concord._columns.missing import says_unknown
from concord._columns.option_spelling import option

_NUMBER = r"[\W_]*(id|identifier|no|nr|num|number|code|barcode|uuid|#)\.?"
_PERSON = (
    r"(subj|subject|pat|patient|participant|person|individual|animal|mouse"
    r"|recipient|respondent|volunteer|customer)"
)
_RECORD = r"(record|case|case_submitter|submitter|study|sample|id|nhs)"
# From the surest to the least sure. CDISC's SUBJID may start again at each site, USUBJID never.
_NAMES_OF_SUBJECTS = [
    re.compile("usubjid|unique subject identifier", re.I),
    re.compile(rf"(.*[\W_])?({_PERSON}|pt){_NUMBER}|(id)?[\W_]?{_PERSON}|pid|eid|mrn|seqn", re.I),
    re.compile(rf"_?(id|identifier)|{_RECORD}{_NUMBER}", re.I),
]
_NAME_OF_IDENTIFIER = re.compile(
    r"(.*[\W_])?(id|pid|mrn|identifier|barcode|uuid|seqn)|_?(record|case|study)|"
    + "|".join(pattern.pattern for pattern in _NAMES_OF_SUBJECTS),
    re.I,
)
_NAME_OF_SITE = re.compile(
    rf"(site|cent(re|er)|hospital|clinic|inst(itution)?|study|trial|cohort)({_NUMBER})?", re.I
)
_FEWEST_SUBJECTS = 10  # a column with fewer values, each in many rows, names groups
MOST_ROWS_EACH = 8


class Subjects(NamedTuple):
    columns: list[Hashable]  # that name them together
    codes: np.ndarray  # 0, 1, 2, ... for the subject of each row that is used

    @property
    def distinct(self) -> int:
        return len(np.unique(self.codes))


def looks_like_identifier(name: Hashable) -> bool:
    return bool(_NAME_OF_IDENTIFIER.fullmatch(str(name).strip()))


def repeated_subjects(data: pd.DataFrame, kept: np.ndarray) -> Subjects | None:
    """By the column that most surely names the subjects, if it repeats in the `kept` rows."""
    data = with_index_as_columns(data)
    names = [str(name).strip() for name in data.columns]
    sites = [position for position, name in enumerate(names) if _NAME_OF_SITE.fullmatch(name)]
    for pattern in _NAMES_OF_SUBJECTS:
        candidates = []
        for position in (i for i, name in enumerate(names) if pattern.fullmatch(name)):
            labels = _labels(data.iloc[kept, position])
            if _could_name_subjects(labels, is_study="study" in names[position].casefold()):
                candidates.append((position, labels))
        if not candidates:
            continue
        for position, labels in candidates:
            within = [data.iloc[kept, site] for site in sites if site != position]
            if _is_unique(labels, within):
                return None
        position, labels = candidates[0]
        codes = pd.factorize(labels)[0]
        # A row with no label is a subject of its own.
        codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))
        return Subjects([data.columns[position]], codes)
    return None


def named_subjects(
    data: pd.DataFrame, kept: np.ndarray, ids: Sequence[Hashable]
) -> Subjects | None:
    """By the columns that the user gives as `ids`, or with none by a guess from the names."""
    if not ids:
        return repeated_subjects(data, kept)
    data = with_index_as_columns(data)
    labels = [groups(data, name, are_identifiers=True)[kept] for name in ids]
    for column in labels:
        if blank := column.isna().sum():
            raise ValueError(
                f"Column {shown(column.name)} is missing in {blank:,} of the {len(column):,} rows "
                f"that would be used. With {option('id')}, every row must name its subject."
            )
    codes = pd.MultiIndex.from_arrays([column.cat.codes for column in labels]).factorize()[0]
    return Subjects([column.name for column in labels], codes)


def with_index_as_columns(data: pd.DataFrame) -> pd.DataFrame:
    """After set_index("patient"), the subjects are named there."""
    names = [name for name in data.index.names if name is not None and name not in data.columns]
    return data.reset_index(names) if names else data


def _labels(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":
        return column
    return convert(column, lambda cell: None if says_unknown(str(cell)) else clean(cell))


def _could_name_subjects(labels: pd.Series, *, is_study: bool) -> bool:
    """`patient` may be yes or no, and `study_id` may number the studies of a meta-analysis."""
    distinct = labels.nunique()
    has_few_rows_each = distinct > max(2, labels.count() / MOST_ROWS_EACH)
    return has_few_rows_each or (distinct >= _FEWEST_SUBJECTS and not is_study)


def _is_unique(labels: pd.Series, sites: list[pd.Series]) -> bool:
    """Overall, or within the sites of some column, since each site may number its own subjects."""
    is_known = labels.notna().to_numpy()
    known = labels.array[is_known]
    return pd.Index(known).is_unique or any(
        pd.MultiIndex.from_arrays([known, site.array[is_known]]).is_unique for site in sites
    )
