"""Which groups a report may name, or give the outcome of: none that may be a person or a family."""

import numpy as np
import pandas as pd

from concord._columns.cells import shown
from concord._estimators.inputs import FEWEST_TO_NAME
from concord._kernels.arrays import Flags
from concord._models.cohort import UsedColumn
from concord._report.study import Sample


def in_large_group(sample: Sample, groups: pd.Series | np.ndarray) -> Flags:
    """The rows whose group has enough subjects. All the teeth of one patient are one subject."""
    codes = pd.factorize(groups, use_na_sentinel=False)[0]
    subjects = pd.Series(sample.subjects).groupby(codes).transform("nunique")
    return (subjects >= FEWEST_TO_NAME).to_numpy()


def levels_to_name(sample: Sample, column: UsedColumn) -> dict[str, int]:
    """The rows in each category that may be named. A predictor's all keep their names."""
    if column.role == "cluster":  # of any size, since a reader has no use for them
        return {}
    if column.role == "event" or _as_predictor(sample, column) is not None:
        return column.levels or {}
    return column.levels_in(in_large_group(sample, column.values))


def refuse_people_as_categories(sample: Sample) -> None:
    """A coefficient for each patient or family would name it, and give away its outcome."""
    for column in sample.cohort.used:
        predictor = _as_predictor(sample, column)
        if column.role not in ("strata", "cluster") or predictor is None or not predictor.levels:
            continue
        if not in_large_group(sample, column.values).any():
            raise ValueError(
                f"Each group of {shown(column.name)} has under {FEWEST_TO_NAME} subjects, so a "
                "coefficient for each would give away their outcomes. Leave it out of the terms."
            )


def _as_predictor(sample: Sample, column: UsedColumn) -> UsedColumn | None:
    """The same column as a term reads it, if any does."""
    predictors = (used for used in sample.cohort.used if used.role == "term")
    return next((used for used in predictors if used.values.name == column.values.name), None)
