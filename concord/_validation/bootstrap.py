"""The bootstrap: refit nested Cox models to resamples, and measure the optimism of every measure.

References
----------
Harrell, Lee and Mark (1996). Multivariable prognostic models. Statistics in Medicine 15, 361-387.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concord._estimators import cox_fit
from concord._estimators.censoring_weights import USUAL_WEIGHTS, with_usual_weights
from concord._estimators.cox_fit import FULL, NO_ERRORS, CoxFit
from concord._estimators.horizon import quick_estimates
from concord._estimators.incidence import incidence
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.registry import ESTIMATORS, for_cox
from concord._estimators.scoring import Prediction, Scoring
from concord._estimators.status import Status, dense_ranks
from concord._kernels.arrays import Floats
from concord._models.cohort_model import CohortModel, Fits, by_cause, ranked
from concord._progress import progress
from concord._validation.optimism import Bootstrap, Resampled
from concord._validation.row_order import in_canonical_order

AT_HORIZON = ("auc", "brier", "scaled_brier")


@dataclass(frozen=True, eq=False)
class Plan:
    """What is measured: each estimator up to each tau, and the risks at each horizon.

    In a stack, each of those times may differ between the samples.
    """

    estimators: Sequence[str] = ()
    taus: Sequence[Tau | None] = ()  # None for all follow-up
    horizons: Sequence[Tau] = ()
    ranking_time: Tau = np.inf  # with competing events, the time whose risks are ranked
    both_ways: bool = False  # whether Uno's C is measured with the usual weights too

    @cached_property
    def rows(self) -> list[tuple[str, Any]]:
        """Each measure with its time, in the order in which they are estimated."""
        names = [*self.estimators, with_usual_weights("uno")] if self.both_ways else self.estimators
        of_c = [(name, tau) for name in names for tau in self.taus]
        return of_c + [(name, horizon) for horizon in self.horizons for name in AT_HORIZON]


def bootstrap(
    models: Sequence[CohortModel],
    outcome: Outcome,
    *,
    taus: Sequence[float | None],
    horizons: Sequence[float] = (),
    resamples: int,
    seed: Any,
    both_ways: bool = False,
) -> Bootstrap:
    """Every measure of these nested models, which are fitted to the same rows.

    `outcome` is the one to score with, with its censoring weights. With competing events,
    C ranks the risks at the last of `taus`. The results do not depend on the order of the rows.
    """
    largest = models[-1]
    estimators = estimators_for(largest.fits, outcome)
    plan = Plan(estimators, taus, horizons, largest.ranking_time(taus[-1]), both_ways)
    outcome, design = in_canonical_order(outcome, largest.fits[0].design)
    causes = by_cause(outcome.with_usual_weights())
    # Fitted again in that order, so that not even their rounding errors depend on the user's.
    steps = [
        tuple(
            cox_fit.fit(cause, design[:, : len(model.owners)], precision=FULL) for cause in causes
        )
        for model in models
    ]
    return bootstrap_fits(steps, outcome, plan, resamples, np.random.default_rng(seed))


def bootstrap_fits(
    steps: Sequence[Fits], outcome: Outcome, plan: Plan, resamples: int, rng: np.random.Generator
) -> Bootstrap:
    """The bootstrap of a sample, or of each sample in a stack, with its rows as they stand."""
    if outcome.cluster is None and outcome.has_small_strata:
        outcome = replace(outcome, cluster=outcome.strata)  # matched sets are drawn whole
    if not (plan.horizons and draws_whole_strata(outcome)):
        return Bootstrap(_resample(steps, outcome, plan, resamples, rng))

    # A stratum that is drawn whole keeps its baseline hazard, or has none, so the optimism of the
    # risks shows only when subjects are drawn. In small strata even that cannot measure it.
    of_c = _resample(steps, outcome, replace(plan, horizons=()), resamples, rng)
    by_subject = replace(outcome, cluster=None)
    risk_resamples = 0 if outcome.has_small_strata else resamples
    of_risks = _resample(steps, by_subject, replace(plan, taus=()), risk_resamples, rng)
    return Bootstrap(of_c + of_risks)


def estimators_for(fits: Fits, outcome: Outcome) -> list[str]:
    """The estimators in the registry that apply to this model."""
    scoring = Scoring(outcome, Prediction(fits[0].linear_predictor, is_log_hazard=len(fits) == 1))
    return [name for name in for_cox() if not scoring.why_not(ESTIMATORS[name])]


def in_new_subjects(fits: Fits, design: Floats, outcome: Outcome, plan: Plan) -> Floats:
    """What the bootstrap tries to estimate, by the plan's rows and by sample."""
    return _Model(fits, design, outcome, plan, slope=1.0).in_new_data(_Observed(outcome, plan))


def _resample(
    steps: Sequence[Fits], outcome: Outcome, plan: Plan, resamples: int, rng: np.random.Generator
) -> list[Resampled]:
    """All the steps share each resample, so that their differences are paired.

    A resample in which any of their fits fails is NaN for all of them.
    """
    original = _Observed(outcome, plan)
    refitters = [_Refitter(fits) for fits in steps]
    apparent = [
        _Model(fits, fits[0].design, outcome, plan).in_training_data(original) for fits in steps
    ]

    shape = resamples, len(steps), len(plan.rows), outcome.samples
    in_resample = np.full(shape, np.nan)
    in_original = np.full(shape, np.nan)
    draws = _draws(steps[-1][0].design, outcome, resamples, rng)
    whole_strata = draws_whole_strata(outcome)
    for b, draw in enumerate(progress(draws, "Bootstrap", resamples)):
        refits = [refitter.refit(draw) for refitter in refitters]
        converged = np.all([fit.converged for fits in refits for fit in fits], axis=0)
        if not converged.any():
            continue
        resampled = _Observed(draw.weighted, plan)
        for step, (refitter, fits) in enumerate(zip(refitters, refits, strict=True)):
            slope = refitter.rough_slope(fits[0])
            ranking = refitter.with_every_baseline(fits) if whole_strata else fits
            model = _Model(ranking, refitter.design, outcome, plan, slope)
            in_resample[b, step] = np.where(converged, model.in_training_data(resampled), np.nan)
            in_original[b, step] = model.in_new_data(original)
    return [
        Resampled(
            measure=measure,
            tau=np.nan if tau is None else tau,
            apparent=np.array([of_step[row] for of_step in apparent]),
            in_resample=in_resample[:, :, row],
            in_original=in_original[:, :, row],
            clusters=np.inf if outcome.cluster is None else outcome.clusters // outcome.samples,
        )
        for row, (measure, tau) in enumerate(plan.rows)
    ]


class _Draw(NamedTuple):
    """One resample."""

    weighted: Outcome  # the original rows, with how often each was drawn as its weight
    causes: list[Outcome]  # what each cause's model is refitted to
    design: Floats  # of the largest model, for those same rows


def _draws(
    design: Floats, outcome: Outcome, resamples: int, rng: np.random.Generator
) -> Iterator[_Draw]:
    """Subjects or, if there are clusters, whole clusters are drawn with replacement."""
    rows = np.arange(len(outcome.time))
    unit = rows if outcome.cluster is None else pd.factorize(outcome.cluster)[0]
    units = (unit.max() + 1) // outcome.samples
    first_unit = units * np.arange(outcome.samples)[:, None]
    to_fit = outcome.with_usual_weights()
    whole_strata = draws_whole_strata(outcome)
    columns = np.ascontiguousarray(design.T)
    for _ in range(resamples):
        drawn = first_unit + rng.integers(units, size=(outcome.samples, units))
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).take(unit)
        weighted = outcome.resampled(counts)
        if whole_strata:  # as weights, a stratum's copies stay out of each other's risk sets
            yield _Draw(weighted, by_cause(weighted), design)
        else:
            copies = rows.repeat(counts)
            yield _Draw(weighted, by_cause(to_fit.take(copies)), columns.take(copies, axis=1).T)


def draws_whole_strata(outcome: Outcome) -> bool:
    """Whether most subjects are in a stratum that lies within one cluster."""
    if outcome.strata is None or outcome.cluster is None:
        return False
    clusters = pd.Series(outcome.cluster).groupby(outcome.strata).transform("nunique")
    return bool((clusters == 1).mean() > 0.5)


class _Refitter:
    """Refits one model, from a first-order answer that mostly needs only one Newton step."""

    def __init__(self, fits: Fits) -> None:
        self.fits = fits
        self.design = fits[0].design

    def refit(self, draw: _Draw) -> Fits:
        design = draw.design[:, : self.design.shape[1]]  # each model's columns start the next's
        return tuple(
            cox_fit.fit(outcome, design, self._start(cause, draw), precision=NO_ERRORS)
            for cause, outcome in enumerate(draw.causes)
        )

    def with_every_baseline(self, refits: Fits) -> Fits:
        """From the original rows, since a stratum that was not drawn would have only tied risks."""
        causes = zip(refits, self.fits, strict=True)
        return tuple(replace(refit, outcome=fit.outcome) for refit, fit in causes)

    def rough_slope(self, refit: CoxFit) -> float:
        """The calibration slope that a refitted model will have in the original subjects."""
        if refit.outcome.samples > 1:
            return 1.0
        direction = self._information @ refit.coefficients[0]
        length = direction @ refit.coefficients[0]
        return float(direction @ self.fits[0].coefficients[0] / length) if length else 0.0

    @cached_property
    def _information(self) -> Floats:
        return self.fits[0].derivatives(self.design).information[0]

    @cached_property
    def _dfbetas(self) -> list[Floats]:
        """For each cause, by sample, coefficient and subject."""
        dfbetas = []
        for fit in self.fits:
            residuals = fit.derivatives(self.design).score_residuals
            residuals = residuals.reshape(fit.outcome.samples, -1, self.design.shape[1])
            dfbetas.append(np.einsum("sip,spq->sqi", residuals, fit.covariance, order="C"))
        return dfbetas

    def _start(self, cause: int, draw: _Draw) -> Floats:
        counts = np.asarray(draw.weighted.weights).reshape(draw.weighted.samples, -1)
        return self.fits[cause].coefficients + np.einsum("spi,si->sp", self._dfbetas[cause], counts)


class _Observed:
    """The original subjects or a resample of them, with what all the steps can share."""

    def __init__(self, outcome: Outcome, plan: Plan) -> None:
        self.outcome = outcome
        self.statuses = [Status(outcome, horizon) for horizon in plan.horizons]


class _Model:
    """A fitted model's predictions for the original rows, which a resample only reweights."""

    def __init__(
        self, fits: Fits, design: Floats, outcome: Outcome, plan: Plan, slope: float | None = None
    ) -> None:
        self.fit = fits[0]
        self.plan = plan
        prediction = ranked(fits, design, outcome.strata, plan.ranking_time)
        self.scoring = Scoring(outcome, prediction, rough_slope=slope)
        self.risks = [incidence(fits, design, outcome.strata, time) for time in plan.horizons]
        if prediction.is_log_hazard and outcome.strata is None:
            # Then the risks are in the order of the linear predictor, which is ranked already.
            self.ranks = [self.scoring.ranks.rank for _ in self.risks]
        else:
            self.ranks = [dense_ranks(risk, outcome.samples) for risk in self.risks]

    def in_training_data(self, subjects: _Observed) -> Floats:
        return self._estimates(self.scoring.resampled(subjects.outcome, self.fit), subjects)

    def in_new_data(self, subjects: _Observed) -> Floats:
        return self._estimates(self.scoring, subjects)

    def _estimates(self, scoring: Scoring, subjects: _Observed) -> Floats:
        """By the plan's rows, and by sample."""
        taus = [np.inf if tau is None else tau for tau in self.plan.taus]
        estimates: list[Floats] = []
        for name in self.plan.estimators:
            estimator = ESTIMATORS[name]
            for position, tau in enumerate(taus):
                if position == 0 or estimator.has_horizon:
                    estimate = scoring.estimates(estimator, tau, with_se=False).estimate
                estimates.append(estimate)
        if self.plan.both_ways:
            for tau in taus:
                usual = USUAL_WEIGHTS.of_pairs(scoring.outcome, tau)
                estimates.append(scoring.pairs.concordance(tau, usual, with_se=False).estimate)
        for status, risk, ranks in zip(subjects.statuses, self.risks, self.ranks, strict=True):
            at_horizon = quick_estimates(status, risk, ranks)
            estimates += [getattr(at_horizon, name) for name in AT_HORIZON]
        return np.array(estimates)
