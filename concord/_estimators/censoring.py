"""A Cox model of drop-out, which gives each subject a G of its own.

With a baseline cumulative hazard H and a hazard ratio r, a subject's G(t) is exp(-H(t) r).
Each stratum has its own H, but small ones share one. H is Efron's, because Breslow's leaves G far
too high where many are censored together.
"""

from dataclasses import dataclass, replace

import numpy as np

from concord._estimators import cox_fit
from concord._estimators.censoring_weights import CensoringWeights
from concord._estimators.cox_fit import CoxFit
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.pair_weights import ExponentialWeights, PairWeights
from concord._estimators.status import Status
from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.curves import sum_before

_LARGEST_LOG = 300  # the product of two such weights is still a number
_FEW_TERMS = 50  # of the series in `ExponentialWeights`


class UnstableWeightsWarning(UserWarning):
    """A few subjects carry much of the weight in Uno's C."""


@dataclass(frozen=True, eq=False)
class CensoringModel:
    """The fitted model. All its values are in the order of the outcome's rows."""

    fit: CoxFit  # to `of_dropout(outcome)`, with every drop-out
    steps: Floats  # that each row's drop-out adds to H
    ratio: Floats
    converged: Flags  # for each sample; true if nobody dropped out, as there is nothing to fit

    def hazard_before(self, time: Floats) -> Floats:
        """H just before a time for each subject. Those times keep the order of their own."""
        line = self.fit.outcome.timeline
        steps = self.steps.take(line.subject)
        return line.unsorted(sum_before(line.bounds, line.time, steps, time.take(line.subject)))

    def inverse_g(self, hazard: Floats) -> Floats:
        """1/G, given H for each subject."""
        return np.exp(np.minimum(hazard * self.ratio, _LARGEST_LOG))


@dataclass(frozen=True, eq=False)
class CoxWeights(CensoringWeights):
    """They assume that the model is right. A subgroup or a resample has it fitted afresh."""

    name = "chosen"

    predictors: Floats  # a column for each
    until: float = np.inf  # the model is fitted to those who leave before this time

    def model(self, outcome: Outcome) -> CensoringModel:
        """It is fitted once for each outcome, however many scores and horizons use it."""
        return outcome.cached(_fit, self)

    def of_pairs(self, outcome: Outcome, tau: Tau) -> PairWeights:
        """Unless they are extreme, those for all follow-up serve every tau, with one count."""
        over_all = outcome.cached(_pair_weights, self, np.inf)
        series = over_all.survivor
        assert isinstance(series, ExponentialWeights)
        if series.usable.all() and series.terms.max() <= _FEW_TERMS:
            return over_all
        return _pair_weights(outcome, self, tau)

    def of_statuses(self, status: Status) -> Floats:
        outcome = status.outcome
        model = self.model(outcome)
        known_at = np.minimum(outcome.time, outcome.per_row(status.horizon))
        return model.inverse_g(model.hazard_before(known_at))

    def take(self, rows: Integers | Flags) -> "CoxWeights":
        return replace(self, predictors=self.predictors[rows])

    @property
    def basis(self) -> dict[str, np.ndarray]:
        return {"predictors": self.predictors}


def require_model(outcome: Outcome, weights: CoxWeights) -> None:
    """Refuse predictors of drop-out that have no finite fit, which is likely to be a mistake.

    A subgroup or a resample is not checked. There a predictor may well be constant, or mark a
    group in which nobody drops out, and the weights still have a proper limit.
    """
    if not weights.model(outcome).converged.all():
        raise ValueError(
            "The Cox model of censoring has no finite fit: a predictor in `censoring_by` is "
            "constant, repeats others, or separates the censored from the rest."
        )


def of_dropout(outcome: Outcome, until: Tau = np.inf) -> Outcome:
    """The outcome with censoring before `until` as the event.

    At one time, the real events leave the risk set first.
    """
    return replace(
        outcome.with_usual_weights().with_small_strata_pooled(),
        time=np.where(outcome.ended, np.nextafter(outcome.time, -np.inf), outcome.time),
        event=~outcome.ended & (outcome.time < outcome.per_row(until)),
        competing=None,
    )


def end_of_study(outcome: Outcome, tau: float) -> float:
    """The first time at which several are censored together with no event left to score.

    That is how a study or a planned discharge ends, whatever the predictors. To count it as
    drop-out would shrink the coefficients towards zero, and with them the correction.
    """
    last_scored = outcome.time.max(where=outcome.event & (outcome.time < tau), initial=0)
    later = outcome.time[~outcome.ended & (outcome.time >= last_scored)]
    times, counts = np.unique(later, return_counts=True)
    return float(times.min(where=counts > 1, initial=np.inf))


def _pair_weights(outcome: Outcome, weights: CoxWeights, tau: Tau) -> PairWeights:
    """The two subjects of a pair differ in G.

    A partner who outlives the event is weighed at the time of that event. One who had a competing
    event before it is weighed at their own time.
    """
    model = weights.model(outcome)
    hazard = model.hazard_before(outcome.time)
    in_order = outcome.timeline.subject
    inverse_g = model.inverse_g(hazard).take(in_order)
    survivor = ExponentialWeights.of(
        outcome,
        counted=outcome.cases(tau) > 0,
        hazard=hazard.take(in_order),
        ratio=model.ratio.take(in_order),
    )
    # Weights too large to work out become 0, and `caution_about_weights` then says why.
    return PairWeights(inverse_g * survivor.usable, survivor, competing=inverse_g)


def _fit(outcome: Outcome, weights: CoxWeights) -> CensoringModel:
    leaving = of_dropout(outcome, weights.until)
    fit = cox_fit.fit(leaving, weights.predictors, precision=cox_fit.FULL)
    any_dropout = leaving.event.reshape(outcome.samples, -1).any(axis=1)
    # The baseline runs on, for a C over all follow-up. That leaves its earlier steps as they are.
    fit = replace(fit, outcome=of_dropout(outcome))
    steps = fit.baseline(fit.centre, efron=True)
    ratio = fit.hazard_ratios(weights.predictors)
    return CensoringModel(fit, steps, ratio, fit.converged | ~any_dropout)
