"""From a report's options to what it is about: the cohorts, the models or scores, and the times."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, combinations, pairwise
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from concord._advice.choice import choose
from concord._columns.cells import short
from concord._columns.frames import as_frame
from concord._columns.identifiers import named_subjects
from concord._columns.missing import mark_missing
from concord._columns.option_spelling import option
from concord._estimators import inputs
from concord._estimators.outcome import Outcome
from concord._estimators.scoring import Prediction
from concord._files.reading import read_file
from concord._kernels.arrays import Floats, Integers
from concord._models import design
from concord._models.added_value import additions
from concord._models.cohort import Cohort, Columns, complete_cases
from concord._models.cox import CoxModel, fit_cohort
from concord._models.terms import Term, as_list, factors_of, parse_steps, parse_term
from concord._report.option_checks import checked
from concord._report.options import Data, Options
from concord._report.overlap import shared_rows
from concord._report.stops import stop_if_misread
from concord._validation.dropout import (
    ScoredCohort,
    Weighting,
    censoring_design,
    censoring_terms,
    ranks_within_folds,
)
from concord._validation.horizons import NotFollowedError, Times, times_and_weights

_BEYOND_ANY_SCORE = 1e300


@dataclass(frozen=True, eq=False)
class Sample:
    """One cohort, and the table that it was read from."""

    name: str  # "Development" if models are fitted to it, or else "Main"; then "Validation"
    file: str | None
    frame: pd.DataFrame
    cohort: Cohort
    censoring_by: Floats | None  # the design of the user's model of drop-out; "1" has no columns
    ids: Sequence[str] = ()  # the columns that name a subject, if the user gave them

    @property
    def outcome(self) -> Outcome:
        return self.cohort.outcome

    @cached_property
    def subjects(self) -> Integers:
        """A number for each row's subject."""
        named = named_subjects(self.frame, self.cohort.kept, self.ids)
        return np.arange(len(self.outcome.time)) if named is None else named.codes

    @property
    def is_fitted(self) -> bool:
        """Whether the predictions have seen these outcomes, and so flatter themselves."""
        return self.name == "Development"

    @property
    def has_fixed_predictions(self) -> bool:
        """Whether none of these outcomes went into the predictions, even through other folds."""
        return not self.is_fitted and self.cohort.folds is None


@dataclass(frozen=True, eq=False)
class Study:
    """A step is one of the nested `models` or, if there are none, one existing score or risk."""

    options: Options
    terms: Sequence[Term]
    models: Sequence[CoxModel]
    samples: Sequence[Sample]
    tau: float | None = None  # the C that the answer quotes counts the events before this
    horizon: float | None = None  # when risks are judged
    is_shortened: bool = False  # whether drop-out in some groups of risk made those times earlier
    weightings: Mapping[str, Weighting] = field(default_factory=dict)  # by a sample's name

    def predictions(self, sample: Sample, horizon: float | None) -> list[Prediction]:
        """For each step. A model's risks are by `horizon`."""
        if not self.models:
            return [self._score(sample, step, horizon) for step in range(len(self.terms))]
        ranked_at = self.models[-1].ranking_time(self.tau)
        if sample.is_fitted:
            return [model.predict_training(ranked_at, horizon) for model in self.models]
        return [model.predict_cohort(sample.cohort, ranked_at, horizon) for model in self.models]

    def _score(self, sample: Sample, step: int, horizon: float | None) -> Prediction:
        factor = self.terms[step].factors[0]
        values = factor.transform(sample.cohort.values[factor.label])
        if step not in self.risk_steps or horizon != self.horizon:
            return Prediction(values)
        return Prediction(values, probability=inputs.probabilities(values, short(factor.label)))

    @cached_property
    def names(self) -> list[str]:
        """What each step adds."""
        return additions(self.models) if self.models else [term.label for term in self.terms]

    @property
    def last_step(self) -> int:
        return len(self.names) - 1

    @property
    def main_steps(self) -> list[int]:
        """The first and last models, or every score."""
        return sorted({0, self.last_step}) if self.models else list(range(len(self.names)))

    @property
    def risk_steps(self) -> list[int]:
        """The main steps that predict a risk by the horizon, and do not merely rank."""
        if self.horizon is None:
            return []
        return self.main_steps[len(as_list(self.options.risk)) :]

    @property
    def shows_calibration(self) -> bool:
        """Not for a model in its own matched sets, where the risks mostly repeat the outcomes."""
        drawn = self.samples[-1]
        return bool(self.risk_steps) and not (drawn.is_fitted and drawn.outcome.has_small_strata)

    @property
    def shows_net_benefit(self) -> bool:
        """On a model's own data it is optimistic, so there the page gives it only on request."""
        is_wanted = bool(self.options.thresholds) or not self.samples[-1].is_fitted
        return is_wanted and bool(self.risk_steps)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """To compare: every two scores, or each model with the one before and with the base."""
        steps = range(len(self.names))
        if not self.models:
            return sorted(combinations(steps, 2), key=lambda pair: pair[1])
        return [*pairwise(steps), *((0, step) for step in steps[2:])]

    @cached_property
    def estimator(self) -> str:
        """The one to quote. With nobody censored, Uno's C is Harrell's."""
        nobody_censored = all(sample.outcome.ended.all() for sample in self.samples)
        if nobody_censored and self.tau == self.options.tau:
            return choose(self.samples[0].outcome).estimator
        return "uno"

    @cached_property
    def shared_rows(self) -> int:
        """How many rows of the second cohort are also in the first."""
        if len(self.samples) == 1:
            return 0
        cohorts = [sample.cohort for sample in self.samples]
        return shared_rows(cohorts, [sample.frame for sample in self.samples])

    @property
    def validation(self) -> Sample | None:
        """The second cohort, if there is one that is at least nine tenths new."""
        if len(self.samples) == 1 or 10 * self.shared_rows >= len(self.samples[1].outcome.time):
            return None
        return self.samples[1]


def prepare(given: Options) -> Study:
    """Read the cohorts and fit the models. Whatever stops a run comes before the first fit."""
    options = checked(given)
    frame = _read(options.data, options.sheet, options)
    if options.base:
        steps = list(accumulate(parse_steps(frame, [options.base, *as_list(options.add)])))
        first = _sample("Development", options.data, frame, _columns(options), steps[-1], options)
        terms = list(design.learn(steps[-1], first.cohort.values))
    else:
        steps = []
        terms = _scores(frame, options)
        first = _sample("Main", options.data, frame, _columns(options), terms, options)

    samples = [first]
    if options.validation is not None:
        with blaming("Validation"):
            frame = _read(options.validation, _validation_sheet(options), options)
            columns = first.cohort.columns
            samples.append(
                _sample("Validation", options.validation, frame, columns, terms, options)
            )
    for sample in samples:
        with blaming(sample.name):
            _require_follow_up(sample.outcome, options.tau)

    models = [fit_cohort(first.cohort, step) for step in steps]
    study = _with_times_and_weights(Study(options, terms, models, samples))
    if study.horizon is None and options.thresholds:
        raise ValueError(
            "A threshold needs a time at which to judge risks, and these data have "
            "none with both an earlier event and later follow-up."
        )
    return study


def _with_times_and_weights(study: Study) -> Study:
    cohorts = [_scored(study, sample) for sample in study.samples]
    decision = times_and_weights(cohorts, Times(study.options.tau, study.options.horizon))
    names = [sample.name for sample in study.samples]
    return replace(
        study,
        **decision.times._asdict(),
        is_shortened=decision.is_shortened,
        weightings=dict(zip(names, decision.weightings, strict=True)),
    )


def _scored(study: Study, sample: Sample) -> ScoredCohort:
    def scores(tau: float | None) -> list[Floats]:
        rankings = [each.ranking for each in replace(study, tau=tau).predictions(sample, None)]
        folds = sample.cohort.folds  # each has its own model, and so its own scale
        return rankings if folds is None else ranks_within_folds(rankings, folds)

    if sample.is_fitted:
        cohort = ScoredCohort.of_fits([model.fits for model in study.models], sample.censoring_by)
    else:
        cohort = ScoredCohort(sample.outcome, scores, sample.censoring_by)
    factors = factors_of(study.terms)
    predictors = {factor.column: sample.cohort.values[factor.label] for factor in factors}
    return replace(cohort, predictors=predictors, explaining=partial(_explaining, study, sample))


@contextmanager
def _explaining(study: Study, sample: Sample) -> Iterator[None]:
    with blaming(sample.name):
        try:
            yield
        except NotFollowedError as stop:
            if not study.options.predicted:
                raise
            raise NotFollowedError(
                f"{stop} An earlier {option('horizon')} needs the predicted risks for that time. "
                f"Without them, give the columns as {option('risk')}, to judge only their order."
            ) from None


@contextmanager
def blaming(sample: str) -> Iterator[None]:
    """Say which of two files an error is about."""
    try:
        yield
    except ValueError as error:
        if sample != "Validation":
            raise
        raise ValueError(f"In the validation data: {error}") from error


def _columns(options: Options) -> Columns:
    return Columns(
        time=options.time,
        event=options.event,
        event_value=options.event_value,
        competing_value=options.competing_value,
        start=options.start,
        date_order=options.date_order,
        strata=options.strata,
        cluster=options.cluster,
        by=options.by,
        fold=options.fold,
    )


def _read(source: Data, sheet: str | None, options: Options) -> pd.DataFrame:
    if not isinstance(source, str | PathLike):
        return mark_missing(as_frame(source), options.missing)
    several = [*as_list(options.id), *as_list(options.strata)]
    return read_file(
        source,
        sheet=sheet,
        encoding=options.encoding,
        decimal=options.decimal,
        missing=options.missing,
        identifiers=[*several, options.cluster, options.by, options.fold],
    )


def _validation_sheet(options: Options) -> str | None:
    """Its own, or else the first cohort's if it too is in a workbook."""
    if options.validation_sheet is not None:
        return options.validation_sheet
    source = options.validation
    is_workbook = isinstance(source, str | PathLike) and ".xls" in Path(source).suffix.lower()
    return options.sheet if is_workbook else None


def _sample(
    name: str,
    source: Data,
    frame: pd.DataFrame,
    columns: Columns,
    terms: Sequence[Term],
    options: Options,
) -> Sample:
    frame = _rankable(frame, terms, options)
    dropout_terms = censoring_terms(frame, options.censoring_by)
    cohort = complete_cases(frame, columns, [*(dropout_terms or []), *terms])
    ids = as_list(options.id)
    stop_if_misread(frame, cohort, ids, as_is=options.as_is)
    file = Path(source).name if isinstance(source, str | PathLike) else None
    return Sample(name, file, frame, cohort, censoring_design(dropout_terms, cohort), ids)


def _scores(frame: pd.DataFrame, options: Options) -> list[Term]:
    """A term for each existing score, and then for each column of predicted risks."""
    terms = [parse_term(frame, text) for text in as_list(options.risk) + as_list(options.predicted)]
    labels = [term.label for term in terms]
    for term in terms:
        if len(term.factors) > 1:
            raise ValueError(f"A score must be one column, and {short(term.label)!r} is not.")
        if labels.count(term.label) > 1:
            raise ValueError(f"The score {short(term.label)!r} is given twice.")
    frame = _rankable(frame, terms, options)
    return [Term((term.factors[0].as_score(frame),)) for term in terms]


def _rankable(frame: pd.DataFrame, terms: Sequence[Term], options: Options) -> pd.DataFrame:
    """An infinite score is no fault: it ranks beyond every other."""
    scores = factors_of(terms[: len(as_list(options.risk))])
    if not scores:
        return frame
    finite = {np.inf: _BEYOND_ANY_SCORE, -np.inf: -_BEYOND_ANY_SCORE}
    return frame.replace({score.column: finite for score in scores})


def _require_follow_up(outcome: Outcome, tau: float | None) -> None:
    end = outcome.time.max()
    if tau is not None and tau > end:
        raise ValueError(
            f"{option('tau')} is {tau:,.10g}, but follow-up ends at {end:,.10g}. "
            "Choose an earlier time, in the units of the data."
        )
