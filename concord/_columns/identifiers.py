"""Columns that name subjects, as far as their own names show it."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from concord._columns.cells import clean, convert
from concord._columns.missing import says_unknown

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


class Repeats(NamedTuple):
    column: Hashable
    subjects: int
    rows: int
    codes: np.ndarray


def looks_like_identifier(name: Hashable) -> bool:
    return bool(_NAME_OF_IDENTIFIER.fullmatch(str(name).strip()))


def repeated_subjects(data: pd.DataFrame, kept: np.ndarray) -> Repeats | None:
    """How the column that most surely names the subjects repeats in the `kept` rows, if it does."""
    if any(data.index.names):  # as after set_index("patient_id")
        data = data.reset_index(allow_duplicates=True)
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
        return Repeats(
            data.columns[position], labels.nunique(), int(labels.count()), pd.factorize(labels)[0]
        )
    return None


def subject_codes(data: pd.DataFrame, kept: np.ndarray) -> np.ndarray:
    """A number for the subject of each `kept` row."""
    named = repeated_subjects(data, kept)
    return np.arange(kept.sum()) if named is None else named.codes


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
