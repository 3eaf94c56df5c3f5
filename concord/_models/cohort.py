"""The rows of a data frame that an analysis can use, and an account of how they were read."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from concord._columns.categories import match_levels, merged_spellings, spelling
from concord._columns.cells import short, shown
from concord._columns.columns import categories, find_column, follow_up, groups, numbers
from concord._columns.events import Events, read_events
from concord._columns.frames import as_frame
from concord._columns.option_spelling import option
from concord._estimators.outcome import Outcome
from concord._models.terms import Term, as_list, factors_of

Role = Literal["time", "event", "term", "strata", "cluster", "entry", "weights", "by", "fold"]


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Where a data frame keeps each part of the outcome, and the groups that its rows are in."""

    time: Any  # one column, or several, of which each row takes the first that is present
    event: str
    event_value: Any = None
    competing_value: Any = None
    start: str | None = None
    date_order: str | None = None
    strata: Any = None  # one column, or several
    cluster: str | None = None
    entry: str | None = None
    weights: str | None = None
    by: str | None = None  # subgroups; a row with none is still used
    fold: str | None = None
    known: Mapping[Any, float] | None = None  # each event value's share in the first cohort

    @property
    def times(self) -> list[Any]:
        return as_list(self.time)


class EventCoding(NamedTuple):
    """For each kind of outcome, the values that counted as it, with their numbers of rows."""

    event: dict[str, int]
    competing: dict[str, int]
    censored: dict[str, int]


@dataclass(frozen=True, eq=False)
class UsedColumn:
    """A column as an analysis read it: numbers or categories, before any transformation."""

    name: str
    role: Role
    values: pd.Series
    merged: dict[str, list[str]] = field(default_factory=dict)  # each label's other spellings

    @property
    def range(self) -> tuple[float, float] | None:
        if self._has_levels:
            return None
        return float(self.values.min()), float(self.values.max())

    @cached_property
    def levels(self) -> dict[str, int] | None:
        """The rows in each category."""
        return _count(self.values) if self._has_levels else None

    def levels_in(self, rows: np.ndarray) -> dict[str, int]:
        """The same, among these rows alone."""
        return _count(self.values[rows])

    @property
    def distinct(self) -> int:
        return self.values.nunique()

    @property
    def _has_levels(self) -> bool:
        return self.role == "event" or isinstance(self.values.dtype, pd.CategoricalDtype)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Complete cases, in the order given. `kept` marks them among all the rows."""

    columns: Columns
    outcome: Outcome
    values: dict[str, pd.Series]  # by the label of each factor
    strata: pd.DataFrame  # the labels behind the outcome's codes
    kept: np.ndarray
    missing: dict[str, int]  # how many rows lack each column
    used: list[UsedColumn]  # in the complete rows
    events_lost: int  # in the other rows
    all_times: np.ndarray  # of every row, whether or not it is kept
    all_events: Events  # the same
    complete_but_for_time: np.ndarray  # the rows that are kept, or would be if they had a time

    @property
    def rows_lost(self) -> int:
        return len(self.kept) - len(self.outcome.time)

    @cached_property
    def coding(self) -> EventCoding:
        (values,) = (column.values for column in self.used if column.role == "event")
        event = self.outcome.event
        competing = self.outcome.competing
        if competing is None:
            competing = np.zeros_like(event)
        return EventCoding(
            event=_count(values[event]),
            competing=_count(values[competing]),
            censored=_count(values[~event & ~competing]),
        )

    @property
    def subgroups(self) -> pd.Series | None:
        """Each row's category of `by`, which may be missing."""
        return next((column.values for column in self.used if column.role == "by"), None)

    @property
    def folds(self) -> np.ndarray | None:
        """Each row's label of `fold`."""
        labels = (column.values for column in self.used if column.role == "fold")
        return next((values.to_numpy() for values in labels), None)


def complete_cases(data: Any, columns: Columns, terms: Sequence[Term] = ()) -> Cohort:
    """Read each column that the analysis uses, and keep the rows that have them all."""
    data = as_frame(data)
    time, decoded = _read_outcome(data, columns)
    factors = factors_of(terms)
    values = {factor.label: factor.read(data) for factor in factors}
    strata = {name: groups(data, name) for name in as_list(columns.strata)}
    others = _read_others(data, columns)
    read = [
        UsedColumn(" or ".join(map(str, columns.times)), "time", time),
        UsedColumn(str(columns.event), "event", decoded.values),
        *(UsedColumn(str(name), "strata", labels) for name, labels in strata.items()),
        *(UsedColumn(str(factor.column), "term", values[factor.label]) for factor in factors),
        *others,
    ]

    absent = {c.name: c.values.isna().to_numpy() for c in read if c.role != "by"}
    kept = ~np.any(list(absent.values()), axis=0)
    missing = {name: int(rows.sum()) for name, rows in absent.items() if rows.any()}
    event = decoded.event.to_numpy()
    if not kept.any():
        counts = "".join(f" {shown(name)} is missing in {n:,}." for name, n in missing.items())
        raise ValueError(f"None of the {len(data):,} rows is complete.{counts}")
    if not event[kept].any():
        raise ValueError(
            f"{shown(columns.event)} has no events in the {kept.sum():,} complete rows."
            + _advise_more_times(columns, is_needed=bool(time[event].isna().any()))
        )

    strata_labels = _labels_frame(strata, len(data))[kept].reset_index(drop=True)
    used = {(column.name, column.role): _in_rows(column, data, kept) for column in read}
    return Cohort(
        columns=replace(columns, known=columns.known or decoded.shares),
        outcome=_outcome(time, decoded, others, strata_labels, kept),
        values={label: column[kept].reset_index(drop=True) for label, column in values.items()},
        strata=strata_labels,
        kept=kept,
        missing=missing,
        used=list(used.values()),
        events_lost=int(event[~kept].sum()),
        all_times=time.to_numpy(),
        all_events=decoded,
        complete_but_for_time=~np.any(list(absent.values())[1:], axis=0),  # the time is first
    )


def read_strata(data: pd.DataFrame, names: Any) -> pd.DataFrame:
    return _labels_frame({name: groups(data, name) for name in as_list(names)}, len(data))


def match_strata(labels: pd.DataFrame, known: pd.MultiIndex) -> np.ndarray:
    """Each row's position among the `known` strata, or -1 if its stratum is new."""
    codes = []
    for position, levels in enumerate(known.levels):
        rows, distinct = pd.factorize(labels.iloc[:, position])
        codes.append(match_levels(distinct, levels)[rows])
    return pd.MultiIndex.from_arrays(known.codes).get_indexer(pd.MultiIndex.from_arrays(codes))


def _read_outcome(data: pd.DataFrame, columns: Columns) -> tuple[pd.Series, Events]:
    if not columns.times:
        raise ValueError(f"Name the column of follow-up times, with {option('time')}.")
    if find_column(data, columns.event) in [find_column(data, name) for name in columns.times]:
        raise ValueError(f"{shown(columns.event)} cannot be both the time and the event.")
    time = follow_up(data, columns.times, columns.start, columns.date_order)
    decoded = read_events(
        data, columns.event, columns.event_value, columns.competing_value, columns.known
    )
    censored = decoded.censored
    if censored.any() and time[censored].isna().all():
        raise ValueError(
            f"{shown(time.name)} is empty for every censored subject."
            + _advise_more_times(columns, is_needed=True)
        )
    return time, decoded


def _advise_more_times(columns: Columns, *, is_needed: bool) -> str:
    if not is_needed:
        return ""
    both = option("time", [*columns.times, "OTHER"])
    return f" If their times are in another column, give both, as in {both}."


def _read_others(data: pd.DataFrame, columns: Columns) -> list[UsedColumn]:
    read = []
    if columns.cluster is not None:
        clusters = groups(data, columns.cluster, are_identifiers=True)
        read.append(UsedColumn(str(columns.cluster), "cluster", clusters))
    if columns.entry is not None:
        read.append(UsedColumn(str(columns.entry), "entry", numbers(data, columns.entry)))
    if columns.weights is not None:
        read.append(UsedColumn(str(columns.weights), "weights", numbers(data, columns.weights)))
    if columns.by is not None:
        read.append(UsedColumn(str(columns.by), "by", categories(data, columns.by)))
    if columns.fold is not None:
        read.append(UsedColumn(str(columns.fold), "fold", categories(data, columns.fold)))
    return read


def _outcome(
    time: pd.Series,
    decoded: Events,
    others: list[UsedColumn],
    strata: pd.DataFrame,
    kept: np.ndarray,
) -> Outcome:
    arrays: dict[str, Any] = {}
    for column in others:
        if column.role == "cluster":
            arrays["cluster"] = column.values.cat.codes.to_numpy()[kept]
        elif column.role in ("entry", "weights"):
            arrays[column.role] = column.values.to_numpy()[kept]
    if decoded.competing is not None:
        arrays["competing"] = decoded.competing.to_numpy()[kept]
    if strata.size:
        arrays["strata"] = pd.MultiIndex.from_frame(strata).factorize()[0]
    return Outcome.checked(time.to_numpy()[kept], decoded.event.to_numpy()[kept], **arrays)


def _labels_frame(strata: Mapping[Hashable, pd.Series], rows: int) -> pd.DataFrame:
    labels = {name: column.astype(object).array for name, column in strata.items()}
    return pd.DataFrame(labels, range(rows))


def _in_rows(column: UsedColumn, data: pd.DataFrame, kept: np.ndarray) -> UsedColumn:
    values = column.values[kept]
    merged = {}
    if isinstance(values.dtype, pd.CategoricalDtype):
        as_given = data[values.name][kept]
        if as_given.dtype.kind not in "biuf":
            merged = merged_spellings(as_given, values)
    return replace(column, values=values.reset_index(drop=True), merged=merged)


def _count(values: pd.Series) -> dict[str, int]:
    counts = values.value_counts().sort_index()
    return {short(spelling(label)): int(count) for label, count in counts.items() if count}
