"""Signs that a table has been misread, strong enough that a report should stop and ask."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from concord._columns.categories import spelling
from concord._columns.cells import listed, meaning, short, shown
from concord._columns.columns import cells_of
from concord._columns.missing import likely_codes, likely_placeholders
from concord._columns.option_spelling import option
from concord._models.cohort import Cohort, UsedColumn
from concord._report.repeats import SIZEABLE_SHARE, find_repeats

_AS_IS = option("as_is", value=True)
_LIKE_EYES = "Or, if each row has an outcome of its own, as two eyes do,"
_MOST_CODES_NAMED = 6
_FEWEST_ROWS = 3


def stop_if_misread(
    data: pd.DataFrame, cohort: Cohort, ids: Sequence[Hashable] = (), *, as_is: bool = False
) -> None:
    """Raise a ValueError that names every sign. `as_is` answers for all but the check of `ids`."""
    questions = []
    if not as_is:
        signs = [
            _events_without_time(data, cohort),
            _others_without_follow_up(cohort),
            _times_passed_over(data, cohort),
            _missing_codes(data, cohort),
        ]
        if any(signs):
            questions += [*signs, f"If the data are meant as they stand, give {_AS_IS}."]
    if ids or not as_is:
        questions.append(_repeats(data, cohort, ids))
    if any(questions):
        raise ValueError(" ".join(filter(None, questions)))


def _outcomes(cohort: Cohort) -> list[np.ndarray]:
    """Who had the event, who had either kind, and who was censored.

    A row that lacks something besides its time is none of these, since no time would bring it back.
    """
    events = cohort.all_events
    kinds = events.event, events.ended, events.censored
    return [rows.to_numpy() & cohort.complete_but_for_time for rows in kinds]


def _is_sizeable(rows: np.ndarray, among: np.ndarray) -> bool:
    return rows.sum() >= max(_FEWEST_ROWS, SIZEABLE_SHARE * among.sum())


def _events_without_time(data: pd.DataFrame, cohort: Cohort) -> str | None:
    event, ended, _ = _outcomes(cohort)
    times = cohort.columns.times
    for kind, rows, among, bias in [
        ("events", event, event, "low"),
        ("competing events", ended & ~event, ended, "high"),
    ]:
        lost = rows & np.isnan(cohort.all_times)
        if _is_sizeable(lost, among):
            both = [_likely_times_of(lost, data, cohort) or "OTHER", *times]
            if cohort.columns.start is not None:  # the date that is missing may be the first
                times = [cohort.columns.start, *times]
            return (
                f"{lost.sum():,} of the {rows.sum():,} {kind} have no time in "
                f"{listed([*map(shown, times)])}, and leaving them out would make the risks too "
                f"{bias}. If their times are in another column, give both, as in "
                f"{option('time', both)}."
            )
    return None


def _likely_times_of(lost: np.ndarray, data: pd.DataFrame, cohort: Cohort) -> Hashable | None:
    """The one column that most of the lost events have, and hardly any censored subject."""
    has_for_lost = data[lost].notna().mean() > 0.5
    has_for_censored = data[cohort.all_events.censored.to_numpy()].notna().mean() > 0.1
    is_like_time = np.array([dtype.kind in "iufmM" for dtype in data.dtypes])
    names = data.columns[has_for_lost.to_numpy() & ~has_for_censored.to_numpy() & is_like_time]
    return names[0] if len(names) == 1 else None


def _others_without_follow_up(cohort: Cohort) -> str | None:
    """As when the time of an event is filled with 0, or left blank, for those who had none."""
    event, ended, censored = _outcomes(cohort)
    is_followed = cohort.all_times > 0
    is_zero = cohort.all_times == 0
    times = cohort.columns.times
    # Competing events that are blank have been counted already.
    for kind, rows in [
        ("censored subjects", censored),
        ("competing events", ended & ~event & ~np.isnan(cohort.all_times)),
    ]:
        # Beside the events, since in whole years a time of 0 can be common for everyone.
        if rows.sum() < _FEWEST_ROWS or is_followed[rows].mean() >= is_followed[event].mean() / 2:
            continue
        advice = []
        if len(times) == 1 or not is_zero[rows].any():
            both = option("time", [*times, "OTHER"])
            advice.append(f"If their times are in another column, give both, as in {both}.")
        if is_zero[rows].any():
            blank = option("missing", f"{short(times[0])}=0")
            advice.append(f"If 0 stands for a blank, give {blank}.")
        return (
            f"{(rows & ~is_followed).sum():,} of the {rows.sum():,} {kind} have a follow-up of 0, "
            f"or none, in {listed([*map(shown, times)])}, which would make the risks too high. "
            + " ".join(advice)
        )
    return None


def _times_passed_over(data: pd.DataFrame, cohort: Cohort) -> str | None:
    """As when the last visit, which everyone has, is named before the time of death."""
    times = cohort.columns.times
    event, ended, censored = _outcomes(cohort)
    if len(times) == 1 or not censored.any():
        return None
    cells = {name: cells_of(data, name) for name in times}
    present = {name: (column.notna() & (column != 0)).to_numpy() for name, column in cells.items()}
    for first, later in combinations(times, 2):
        # A relapse rightly comes before a death, but then the censored have no time for either.
        if present[first][censored].mean() <= 0.5:
            continue
        takes_first = cells[first].notna().to_numpy()
        for earlier in times[: times.index(first)]:
            takes_first = takes_first & cells[earlier].isna().to_numpy()
        passed = takes_first & present[later] & (cells[first] != cells[later]).to_numpy()
        for kind, rows in [("events", event), ("competing events", ended & ~event)]:
            if not _is_sizeable(passed & rows, rows):
                continue
            if present[later][rows].mean() - present[later][censored].mean() > 0.5:
                order = [name for name in times if name != later]
                order.insert(order.index(first), later)
                advice = f"give {option('time', order)}"
                if rows is not event and (passed & event).any():  # deaths after a relapse
                    advice = "put each subject's time in one column"
                return (
                    f"Each row takes the first time that it has, so {(passed & rows).sum():,} of "
                    f"the {rows.sum():,} {kind} take {shown(first)}, though {shown(later)} seems "
                    f"to hold the times of the {kind}. If it does, {advice}."
                )
    return None


def _missing_codes(data: pd.DataFrame, cohort: Cohort) -> str | None:
    suspects = _placeholder_dates(data, cohort)  # the rows that have each code in each column
    for column in cohort.used:
        for code in _likely_codes_in(column, cohort):
            suspects[column.name, code] = int((column.values == code).sum())
    if not suspects:
        return None

    sightings = []
    declarations: list[Any] = []
    for (name, code), rows in list(suspects.items())[:_MOST_CODES_NAMED]:
        unit = "row" if rows == 1 else "rows"
        sightings.append(f"{shown(name)} is {shown(code)} in {rows:,} {unit}")
        # A bare code applies to every column: 9 for a stage would take a follow-up of 9 days too.
        is_real_elsewhere = any(
            (other.name, value) not in suspects
            for other in cohort.used
            for value in _spellings_of(code, other.values)
        )
        declarations.append(f"{short(name)}={spelling(code)}" if is_real_elsewhere else code)
    declared = option("missing", list(dict.fromkeys(declarations)))
    return (
        f"Column {', and '.join(sightings)}, which looks like a code for a missing value. "
        f"If it is one, give {declared}."
    )


def _placeholder_dates(data: pd.DataFrame, cohort: Cohort) -> dict[tuple[str, Any], int]:
    """The rows that have each, among the dates that follow-up was computed from."""
    if cohort.columns.start is None:
        return {}
    dates = [cells_of(data, cohort.columns.start)[cohort.kept]]
    needs_end = cohort.kept
    for name in cohort.columns.times:
        cells = cells_of(data, name)
        dates.append(cells[needs_end])
        needs_end = needs_end & cells.isna().to_numpy()
    return {
        (str(cells.name), meaning(cell)): int((cells == cell).sum())
        for cells in dates
        for cell in likely_placeholders(cells)
    }


def _likely_codes_in(column: UsedColumn, cohort: Cohort) -> list[Any]:
    """Less those that the user's options or the study's design account for."""
    values = column.values
    ended = cohort.outcome.ended
    if column.role == "event":
        return [code for code in likely_codes(values) if not ended[values == code].any()]
    if column.role == "cluster":  # "none" is a real answer elsewhere, but names no family
        return [*likely_codes(values), *_spellings_of("none", values)]
    if column.role == "time":
        if cohort.columns.start is not None:
            return []  # these are days between dates, which are checked as dates
        at_end = (values == values.max()).to_numpy()
        if not ended[at_end].any():  # a study that ends at month 99 censors many there
            values = pd.concat([values[~at_end], values[at_end].head(1)])
    return likely_codes(values)


def _spellings_of(code: object, values: pd.Series) -> list[Any]:
    """The values in a column that declaring this code would make missing."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return [label for label in values.unique().dropna() if meaning(label) == meaning(code)]
    return values[values.isin([meaning(code)])].unique().tolist()


def _repeats(data: pd.DataFrame, cohort: Cohort, ids: Sequence[Hashable]) -> str | None:
    repeats = find_repeats(data, cohort, ids)
    if repeats is None:
        return None
    message = f"{repeats.evidence}. Keep one row for each subject"
    if repeats.are_visits:
        message += (
            ", with its whole follow-up. These rows look like visits, intervals or copies, and "
            "to count each from time 0 would bias both the risks and C."
        )
    else:
        message += ", since counting a subject twice makes the intervals too narrow."
        if len(repeats.columns) == 1:
            message += f" {_LIKE_EYES} give {option('cluster', *repeats.columns)}."
        elif repeats.columns:
            message += f" {_LIKE_EYES} name the subject in one column, as {option('cluster')}."
    if not ids:
        message += f" If that is a wrong guess, name the subjects' columns with {option('id')}."
    return message
