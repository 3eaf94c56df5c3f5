"""Whether a table has several rows for one subject.

With `id` that is a matter of counting. Without it, the subjects are guessed from a column's name,
or from rows that agree beyond coincidence: they repeat an outcome, repeat a measurement, or follow
one another in time. Rows that do none of these look just like a matched set or a family.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import pdtr, pdtrc
from scipy.stats import kendalltau

from concord._columns.cells import clean_cells, key, shown
from concord._columns.columns import cells_of
from concord._columns.dates import dates_in_both, is_date
from concord._columns.identifiers import (
    MOST_ROWS_EACH,
    Subjects,
    named_subjects,
    with_index_as_columns,
)
from concord._kernels.arrays import Flags, Floats, Integers
from concord._models.cohort import Cohort

SIZEABLE_SHARE = 0.05  # of the events, or of the rows
_COINCIDENCE = 1e-6  # a Poisson probability below this is beyond it
_TIMES_CHANCE = 3  # in a large table a slight excess is significant too, and means nothing
_FEWEST_COPIED_ROWS = 20  # so many different rows never all repeat by chance
_FEWEST_SUBJECTS = 8
_BLANK_BELOW_FIRST_ROWS = 0.4  # with two rows each, half are blank
_MOST_COLUMNS = 50


class Repeats(NamedTuple):
    evidence: str  # a clause
    columns: Sequence[Hashable] = ()  # that name the subjects, if any do
    are_visits: bool = False  # or intervals: a subject's rows then tell of a single follow-up


class _Trait(NamedTuple):
    """A column, in the rows that are used."""

    codes: Integers  # 0, 1, 2, ... for its different values, of which a blank is one
    sizes: Floats  # the values as numbers, or NaN where they have no order

    @property
    def has_decimals(self) -> bool:
        return bool((self.sizes > np.floor(self.sizes)).any())


def find_repeats(data: pd.DataFrame, cohort: Cohort, ids: Sequence[Hashable]) -> Repeats | None:
    """The clearest evidence that subjects repeat, unless they do so as eyes do within clusters."""
    outcome = cohort.outcome
    named = named_subjects(data, cohort.kept, ids)
    if named and named.distinct == len(outcome.time):
        return None
    candidates = [named] if named else list(_subjects_by_their_rows(data, cohort))
    for subjects in candidates:
        are_visits = _are_visits_or_intervals(subjects.codes, data, cohort)
        are_clustered = outcome.cluster is not None and _determines(subjects.codes, outcome.cluster)
        if are_visits or not are_clustered:
            return Repeats(_counted(subjects), subjects.columns, are_visits)
    return None if candidates else _copies(data, cohort)


def _counted(subjects: Subjects) -> str:
    names = " and ".join(map(shown, subjects.columns))
    opening = f"Column {names} names" if len(subjects.columns) == 1 else f"Columns {names} name"
    return f"{opening} {subjects.distinct:,} subjects in {len(subjects.codes):,} rows"


def _are_visits_or_intervals(subject: Integers, data: pd.DataFrame, cohort: Cohort) -> bool:
    """Whether a subject's rows tell of one follow-up, and not of several, as two eyes do."""
    columns = cohort.columns
    stop = cohort.outcome.time
    if columns.start is None:
        starts = _possible_starts(data, cohort)
    else:  # each row's time runs from its own date, so put them all on the calendar
        cells = cells_of(data, columns.start), cells_of(data, columns.times[0])
        dates = dates_in_both(data, *cells, columns.date_order)[0][cohort.kept]
        start = (dates - dates.min()) / np.timedelta64(1, "D")
        starts, stop = [start.round(6)], (start + stop).round(6)
    is_repeated = np.bincount(subject)[subject] > 1
    ended = cohort.outcome.ended
    events = ended & is_repeated
    is_outlasted = stop < pd.Series(stop).groupby(subject).transform("max").to_numpy()
    # One eye can be followed beyond the other's event, and can be spared it.
    ends_at_event = is_outlasted[events].sum() <= SIZEABLE_SHARE * events.sum()
    shares_status = _determines(subject, ended.astype(int)) and not ended[is_repeated].all()
    if ends_at_event or shares_status or _has_joined_intervals(subject, stop, starts, fewest=1):
        return True
    # The time may be each interval's length, and not its end.
    return any(
        _has_joined_intervals(subject, start + cohort.outcome.time, [start], fewest=1)
        for start in starts
    )


def _subjects_by_their_rows(data: pd.DataFrame, cohort: Cohort) -> Iterator[Subjects]:
    """Each column that seems to name subjects with several rows, whatever it is called."""
    time = cohort.outcome.time
    ended = cohort.outcome.ended
    predictors = [_trait(column.values) for column in cohort.used if column.role == "term"]
    starts = _possible_starts(data, cohort)
    for column in _other_columns(data, cohort):
        subject = _as_identifier(column, cohort.kept)
        if subject is not None and (
            _shares_an_outcome(subject, time, ended)
            or _shares_a_measurement(subject, predictors)
            or _leads_up_to_an_event(subject, time, ended)
            or _has_joined_intervals(subject.codes, time, starts, _FEWEST_COPIED_ROWS)
        ):
            yield Subjects([column.name], subject.codes)


def _copies(data: pd.DataFrame, cohort: Cohort) -> Repeats | None:
    """Rows that repeat one another, with no column to say whose they are."""
    outcome = cohort.outcome
    if (copies := _copies_of_each_row(cohort)) > 1:
        return Repeats(f"Every row's time and outcome occur at least {copies:,} times")
    # Both eyes of a patient may fail at one visit, and small clusters may be such patients.
    if outcome.cluster is not None and len(outcome.time) <= MOST_ROWS_EACH * outcome.clusters:
        return None
    ended = outcome.ended
    predictors = [_trait(column.values[ended]) for column in cohort.used if column.role == "term"]
    traits = [_trait(column[cohort.kept][ended]) for column in _other_columns(data, cohort)]
    if copies := _copies_of_events(predictors, traits, outcome.time[ended]):
        return Repeats(
            f"{copies:,} of the {ended.sum():,} events repeat another's time and details, which "
            "is more than chance explains. So subjects seem to have several rows"
        )
    return None


def _other_columns(data: pd.DataFrame, cohort: Cohort) -> Iterator[pd.Series]:
    """Those that the analysis does not use, and its clusters, which may be the subjects."""
    used = [*cohort.columns.times, *(c.name for c in cohort.used if c.role != "time")]
    used_names = set(map(key, used)) - {key(cohort.columns.cluster)}
    for name, column in with_index_as_columns(data).iloc[:, :_MOST_COLUMNS].items():
        # A date in text cannot be put in order, to see whether it merely restates the time.
        is_text_date = column.dtype == object and any(map(is_date, column.dropna().iloc[:1]))
        if key(name) not in used_names and not is_text_date:
            yield column


def _possible_starts(data: pd.DataFrame, cohort: Cohort) -> list[Floats]:
    columns = (column for _, column in data.iloc[:, :_MOST_COLUMNS].items())
    return [clean_cells(c).to_numpy()[cohort.kept] for c in columns if c.dtype.kind in "iufm"]


def _trait(column: pd.Series) -> _Trait:
    if column.dtype == object:  # a cell may be anything, such as a list, which has no hash
        column = column.astype(str).where(column.notna())
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if column.dtype.kind == "M":
        column = column - column.min()
    if column.dtype.kind in "biufm":
        return _Trait(codes, clean_cells(column).to_numpy())
    first_number = values.astype(str).str.extract(r"(\d+\.?\d*)", expand=False)  # "12 months"
    return _Trait(codes, first_number.astype(float).to_numpy()[codes])


def _as_identifier(column: pd.Series, kept: Flags) -> _Trait | None:
    """The column if it could number subjects with several rows, even on their first rows alone."""
    if column.dtype.kind in "bmM" or (column.dtype.kind == "f" and (column % 1 > 0).any()):
        return None
    if column.isna().mean() > _BLANK_BELOW_FIRST_ROWS:
        given = _trait(column.dropna()).codes
        if _distinct(given) < len(given):
            return None
        column = column.iloc[np.maximum.accumulate(np.arange(len(column)) * column.notna().array)]
    subject = _trait(column[kept])
    rows = len(subject.codes)
    is_plausible = _FEWEST_SUBJECTS <= _distinct(subject.codes) <= rows * (1 - SIZEABLE_SHARE)
    return subject if is_plausible else None


def _shares_an_outcome(subject: _Trait, time: Floats, ended: Flags) -> bool:
    """A row for each visit or sample, each with the subject's outcome."""
    moment = np.unique(time, return_inverse=True)[1]
    if not _determines(subject.codes, 2 * moment + ended) or _restates_time(subject, moment):
        return False
    return _copies_in(subject.codes, moment) > 0


def _shares_a_measurement(subject: _Trait, predictors: list[_Trait]) -> bool:
    """Two eyes, or two endpoints. Matched sets share whole years, but no measurement's decimals."""
    subjects = _distinct(subject.codes)
    if len(subject.codes) > MOST_ROWS_EACH * subjects:  # a hospital has measurements too
        return False
    return any(
        trait.has_decimals
        and _distinct(trait.codes) >= _FEWEST_COPIED_ROWS
        and _determines(subject.codes, trait.codes)
        and not _is_curve_of(trait, subject)
        for trait in predictors
    )


def _is_curve_of(trait: _Trait, column: _Trait) -> bool:
    """As a risk is of its points, or a square of a count: near values give near values."""
    curve = pd.Series(trait.sizes).groupby(column.sizes).first().to_numpy()
    return _follows(curve[:-1], curve[1:])


def _leads_up_to_an_event(subject: _Trait, time: Floats, ended: Flags) -> bool:
    """A row for each interval: a subject's times differ, and only the last can be an event."""
    rows_each = np.bincount(subject.codes)
    if len(rows_each) <= ended.sum():  # or nobody would be censored
        return False
    previous, following = _successive_rows(subject.codes, time)
    out_of_place = np.count_nonzero(ended[previous] | (time[following] == time[previous]))
    # Among strangers, an event is the last of its group only if all the others come before it.
    share_before = np.searchsorted(np.sort(time), time[ended]) / len(time)
    expected = np.sum(1 - share_before ** (rows_each[subject.codes[ended]] - 1))
    is_rare = out_of_place < SIZEABLE_SHARE * expected
    return bool(is_rare and pdtr(out_of_place, expected) < _COINCIDENCE)


def _has_joined_intervals(
    subject: Integers, time: Floats, starts: list[Floats], fewest: int
) -> bool:
    """Recurrent events: each row starts when the subject's previous row stops."""
    previous, following = _successive_rows(subject, time)
    if len(following) < fewest or np.mean(time[following] > time[previous]) < 1 - SIZEABLE_SHARE:
        return False
    joins = (np.isclose(start[following], time[previous], 1e-12, 0) for start in starts)
    return any(join.mean() > 1 - SIZEABLE_SHARE for join in joins)


def _successive_rows(subject: Integers, time: Floats) -> tuple[Integers, Integers]:
    """Each pair of a subject's rows that are next to each other in time."""
    order = np.lexsort((time, subject))
    goes_on = np.diff(subject[order]) == 0
    return order[:-1][goes_on], order[1:][goes_on]


def _copies_of_each_row(cohort: Cohort) -> int:
    """More than 1 if every outcome, or else every row as it is used, comes in multiples."""
    _, rows_at_each_time = np.unique(cohort.outcome.time, return_counts=True)
    if np.gcd.reduce(rows_at_each_time) == 1:  # as nearly always, which spares the full count
        return 1
    outcomes = [column for column in cohort.used if column.role in ("time", "event")]
    for columns in (outcomes, cohort.used):
        counts = np.bincount(_combined([_trait(column.values).codes for column in columns]))
        if len(counts) >= _FEWEST_COPIED_ROWS:
            return int(np.gcd.reduce(counts))
    return 1


def _copies_of_events(predictors: list[_Trait], others: list[_Trait], time: Floats) -> int:
    """With no identifier, the subjects may be told apart by one column, or by several together.

    The censored are no evidence here, since those who join together are often censored together.
    """
    moment = np.unique(time, return_inverse=True)[1]
    if len(time) - _distinct(moment) < SIZEABLE_SHARE * len(time):
        return 0
    predictors = [trait for trait in predictors if not _restates_time(trait, moment)]
    row = predictors + [trait for trait in others if not _restates_time(trait, moment)]
    baseline = [trait for trait in row if not trait.has_decimals]  # without laboratory values
    together = [
        traits for traits in (predictors, row, baseline) if traits and not _give_time(traits, time)
    ]
    profiles = [_combined([t.codes for t in traits]) for traits in together if len(traits) > 1]
    profiles += [trait.codes for trait in row]
    # A few groups may share their times too, as trials with different schedules of visits do.
    fine = [profile for profile in profiles if _distinct(profile) >= _FEWEST_COPIED_ROWS]
    return max((_copies_in(profile, moment) for profile in fine), default=0)


def _copies_in(profile: Integers, moment: Integers) -> int:
    """The rows that repeat another's time and profile, or 0 if coincidence could explain them."""
    cells = pd.DataFrame({"moment": moment, "profile": profile}).value_counts(sort=False)
    copies = len(moment) - len(cells)
    if copies < SIZEABLE_SHARE * len(moment) or not moment.any():
        return 0
    # No time counts for more than the usual one, so that a heap of deaths on day 0 proves nothing.
    at_each_time = (cells > 1).groupby(level="moment").sum()
    repeated = at_each_time.clip(upper=max(1, at_each_time.quantile(0.5, "lower"))).sum()
    expected = _matches_by_chance(cells) + 0.5  # none seen is not none possible
    is_beyond = repeated > _TIMES_CHANCE * expected and pdtrc(repeated - 1, expected) < _COINCIDENCE
    return copies if is_beyond else 0


def _matches_by_chance(cells: pd.Series) -> float:
    """At most how many cells of a time and a profile would have a second row, among strangers.

    A profile is no likelier to come again at its own time than to come at another. But it may
    foretell the time, so the neighbouring times are tried, as well as all the others.
    """
    moment, profile = (cells.index.get_level_values(name).to_numpy() for name in cells.index.names)
    at_moment = np.bincount(moment)
    elsewhere = (np.bincount(profile)[profile] - 1) / (len(cells) - at_moment[moment])

    before, after = (pd.MultiIndex.from_arrays([moment + step, profile]) for step in (-1, 1))
    neighbours = np.add(before.isin(cells.index), after.isin(cells.index), dtype=int)
    padded = np.pad(at_moment, 1)
    nearby = neighbours / (padded[moment] + padded[moment + 2])

    is_tied = np.bincount(moment, cells)[moment] > 1
    chances = at_moment[moment] * is_tied
    return float(max(chances @ nearby, chances @ elsewhere))


def _restates_time(trait: _Trait, moment: Integers) -> bool:
    """Rows that tie in days also tie in months, and often in the time to a relapse."""
    cell = _combined([moment, trait.codes])
    is_repeated = np.bincount(cell)[cell] > 1
    return _follows(trait.sizes[is_repeated], moment[is_repeated])


def _give_time(traits: list[_Trait], time: Floats) -> bool:
    """Whether together they nearly fix it, as the ages at entry and at death do."""
    sizes = np.nan_to_num(np.column_stack([trait.sizes for trait in traits]), posinf=0, neginf=0)
    sizes -= sizes.mean(axis=0)
    sizes /= np.maximum(abs(sizes).max(axis=0), 1)
    fitted = sizes @ np.linalg.lstsq(sizes, time - time.mean(), rcond=None)[0]
    return bool(fitted.var() > 0.8 * time.var())


def _follows(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether one rises or falls with the other, by Kendall's tau among their distinct pairs."""
    pairs = pd.DataFrame({"first": first, "second": second}).dropna().drop_duplicates()
    if (pairs.nunique() < 2).any():
        return False
    return bool(abs(kendalltau(pairs["first"], pairs["second"]).statistic) > 0.5)


def _determines(first: Integers, second: Integers) -> bool:
    return _distinct(_combined([first, second])) == _distinct(first)


def _combined(columns: list[Integers]) -> Integers:
    """A code for each different row."""
    combined = columns[0]
    for codes in columns[1:]:
        combined = pd.factorize(combined * (codes.max(initial=0) + 1) + codes)[0]
    return combined


def _distinct(codes: Integers) -> int:
    return int(np.count_nonzero(np.bincount(codes)))
