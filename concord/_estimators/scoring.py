"""The one way in which a prediction is scored against an outcome."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from concord._estimators import cox_fit, inputs
from concord._estimators.censoring import UnstableWeightsWarning
from concord._estimators.cox_fit import CoxFit
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.pairs import Pairs, Ranks
from concord._estimators.results import Concordance, Estimates, NoComparablePairsError
from concord._kernels.arrays import Floats
from concord._kernels.ordering import Sorted, sort


@dataclass(frozen=True, eq=False)
class Estimator:
    """One row of the registry: all that the rest of the module knows about an estimator."""

    name: str  # in a table's `estimator` column
    label: str  # in a legend or a heading
    title: str  # in a sentence
    function: Callable[["Scoring", Tau, bool], Estimates]  # of the scoring, tau and with_se
    # Keys of `NEEDS`, each with the reason that is given when it is not met.
    needs: dict[str, str] = field(default_factory=dict)
    has_horizon: bool = True
    # The pairs whose C it estimates, if that is known.
    target: Literal["all pairs", "comparable pairs"] | None = None

    def result(self, estimates: Estimates, **facts: Any) -> Concordance:
        """From the estimates for one sample, with the rest of a `Concordance`'s fields."""
        assert estimates.se is not None and estimates.influence is not None
        return Concordance(
            estimator=self.name,
            title=self.title,
            estimate=float(estimates.estimate[0]),
            se=float(estimates.se[0]),
            influence=estimates.influence[0],
            caution=estimates.caution,
            **estimates.counts._asdict(),
            **facts,
        )


NEEDS: dict[str, Callable[["Scoring"], bool]] = {
    "log hazards": lambda scoring: scoring.prediction.is_log_hazard,
    "curves": lambda scoring: scoring.prediction.curves is not None,
    "one event": lambda scoring: scoring.outcome.competing is None,
    "no entry": lambda scoring: scoring.outcome.entry is None,
    "no weights": lambda scoring: scoring.outcome.weights is None,
    "no strata": lambda scoring: scoring.outcome.strata is None,
}


class Convention(NamedTuple):
    """The details in which packages differ. The defaults are concord's own."""

    risk_tolerance: float = 0.0  # risks that differ by no more than this are tied
    g_before_event: bool = True  # Uno's weights use G(t-), not G(t)
    includes_tau: bool = False  # an event at the horizon itself counts
    pools_small_strata: bool = True  # they share one G
    cluster_pairs_once: bool = True  # in the standard error, where strata follow clusters


CONVENTIONS = {
    "concord": Convention(),
    "r-survival": Convention(includes_tau=True, pools_small_strata=False, cluster_pairs_once=False),
    "scikit-survival": Convention(risk_tolerance=1e-8, g_before_event=False),
}


class Curves(NamedTuple):
    """Predicted survival, with a row for each subject and a column for each of the times."""

    survival: Floats
    times: Floats


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model says about the rows of an outcome. A higher `ranking` means an earlier event."""

    ranking: Floats
    is_log_hazard: bool = False
    fit: CoxFit | None = None  # the Cox fit behind it, if that was made on these very rows
    probability: Floats | None = None  # of the event, by the horizon
    curves: Curves | None = None

    @classmethod
    def of(cls, fit: CoxFit) -> "Prediction":
        return cls(fit.linear_predictor, is_log_hazard=True, fit=fit)

    def take(self, rows: Any) -> "Prediction":
        """For some of the rows, on which no fit was made."""
        probability = None if self.probability is None else self.probability[rows]
        curves = None
        if self.curves is not None:
            survival, times = self.curves
            curves = Curves(survival[rows], times)
        return Prediction(self.ranking[rows], self.is_log_hazard, None, probability, curves)


@dataclass(frozen=True, eq=False)
class Scoring:
    """One prediction beside one outcome, with the work that the estimators can share."""

    outcome: Outcome
    prediction: Prediction
    convention: str = "concord"
    rough_slope: float | None = None  # a close guess at the slope, if no errors will be asked for
    drawn_from: "Scoring | None" = None

    def estimates(
        self, estimator: Estimator, tau: Tau = np.inf, *, with_se: bool = True
    ) -> Estimates:
        """For each sample, with no checks: simulations and resamples stop here."""
        return estimator.function(self, self._counted_before(tau), with_se)

    def result(self, estimator: Estimator, tau: float = np.inf) -> Concordance:
        """For one sample. The estimate is NaN if there is none."""
        outcome = self.outcome
        return estimator.result(
            self.estimates(estimator, tau),
            n=outcome.subjects,
            events=int(np.count_nonzero(outcome.event)),
            events_before_tau=outcome.events_before(self._counted_before(tau)),
            tau=tau if estimator.has_horizon and tau < np.inf else None,
            convention=self.convention if estimator.has_horizon else "half",
            note=outcome.cluster_caution,
            labels=outcome.labels,
            checksum=outcome.checksum,
        )

    def why_not(self, estimator: Estimator) -> str:
        """The reason that an estimator has no valid version here, or nothing."""
        for need, reason in estimator.needs.items():
            if not NEEDS[need](self):
                return reason
        return ""

    def resampled(self, outcome: Outcome, fit: CoxFit) -> "Scoring":
        """The same ranking, in the resample that `fit` was made on.

        `outcome` is from `Outcome.resampled`. It has the same rows, so nothing is sorted again.
        """
        return Scoring(outcome, replace(self.prediction, fit=fit), drawn_from=self)

    @property
    def rules(self) -> Convention:
        return CONVENTIONS[self.convention]

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.outcome, self.ranks, cluster_pairs_once=self.rules.cluster_pairs_once)

    @cached_property
    def ranks(self) -> Ranks:
        """Rank the risk scores within each stratum."""
        if self.drawn_from is not None:
            return self.drawn_from.ranks
        # The sort is large, so it is kept only where Gönen-Heller may want it too.
        ordered = self.sorted_ranking if self.prediction.is_log_hazard else self._sort()
        ranking = self.prediction.ranking
        return Ranks.of(ranking, self.outcome.bounds, ordered, self.rules.risk_tolerance)

    @cached_property
    def sorted_ranking(self) -> Sorted:
        return self._sort() if self.drawn_from is None else self.drawn_from.sorted_ranking

    @cached_property
    def slope(self) -> CoxFit:
        """A Cox model with the ranking as its one predictor."""
        design = self.prediction.ranking[:, None]
        start = np.full(1, self.rough_slope or 1)
        precision = cox_fit.FULL if self.rough_slope is None else cox_fit.NO_ERRORS
        return cox_fit.fit(self.outcome, design, start, precision=precision)

    def _sort(self) -> Sorted:
        return sort(self.prediction.ranking, self.outcome.strata, self.outcome.samples)

    def _counted_before(self, tau: Any) -> Any:
        return np.nextafter(tau, np.inf) if self.rules.includes_tau else tau


def scoring_of(outcome: Outcome, risk: ArrayLike, convention: str) -> Scoring:
    """From a caller's `risk` and `convention`."""
    inputs.one_of(convention, "convention", tuple(CONVENTIONS))
    return Scoring(outcome, Prediction(inputs.ranking(risk, "risk", len(outcome.time))), convention)


def checked_result(scoring: Scoring, estimator: Estimator, tau: float | None) -> Concordance:
    """The result as a caller gets it: an error in place of NaN, and a warning for a caution."""
    result = scoring.result(estimator, inputs.horizon(tau))
    refuse_no_pairs(result, scoring.outcome)
    warn(result.caution, stacklevel=4)
    return result


def warn(caution: str, stacklevel: int = 3) -> None:
    """Only on the way out of the module does a caution become a warning."""
    if caution:
        warnings.warn(caution, UnstableWeightsWarning, stacklevel=stacklevel)


def refuse_no_pairs(result: Concordance, outcome: Outcome) -> None:
    """Raise an error that says why, if the result has no estimate."""
    if not np.isnan(result.estimate):
        return
    if result.caution:
        raise ValueError(result.caution)
    if not outcome.event.any():
        reason = "there are no events"
    elif result.tau is not None and not outcome.events_before(result.tau):
        reason = f"there is no event before tau = {result.tau:g}"
    elif outcome.strata is None:
        reason = "nobody is known to outlive an event"
    else:
        reason = "nobody is known to outlive an event in its stratum"
    raise NoComparablePairsError(f"No comparable pairs: {reason}.")
