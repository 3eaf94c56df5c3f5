"""The book's decision chart, applied to a fitted model. These are facts; `reasons` words them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from concord._estimators.kaplan_meier import SMALLEST_STABLE_G, censoring_survival
from concord._estimators.outcome import Outcome
from concord._estimators.registry import ESTIMATORS
from concord._estimators.scoring import Prediction, Scoring
from concord._models.checks import Check, model_checks
from concord._models.cohort_model import Fits
from concord._models.cox import CoxModel
from concord._validation.dropout import ScoredCohort, Weighting
from concord._validation.horizons import Times, times_and_weights

FEW_EVENTS = 50
# Times are coarse if more than this share of the pairs of events are tied. Leaving out so many
# of the closest pairs raises C by about 0.01.
_COARSE_SHARE = 0.05


class Choice(NamedTuple):
    """The C to report."""

    estimator: str
    tau: float | None


@dataclass(frozen=True, eq=False)
class Advice:
    """Which C to report for a model on its own data, and the facts that bear on it."""

    model: CoxModel
    estimator: str
    tau: float | None
    tau_is_given: bool
    checks: dict[str, Check]  # of the model and, if anyone is censored, of "censoring"
    dropout: Weighting
    why_not_gonen_heller: str  # the reason that it has no version for this model, or nothing
    is_score_only: bool  # whether the model stands for a foreign one, whose terms are not known

    @property
    def with_gonen_heller(self) -> bool:
        """Whether Gönen-Heller may stand beside the estimator: only if the model looks right."""
        of_model = [check for check in self.checks.values() if check.name != "censoring"]
        passes = all(check.status == "passed" for check in of_model)
        return passes and not self.why_not_gonen_heller and not self.model.outcome.cluster_caution


def advise(
    model: CoxModel,
    tau: float | None = None,
    dropout: Weighting | None = None,
    *,
    is_score_only: bool = False,
) -> Advice:
    """Choose the C, and run the checks. Give `dropout` if that has been decided already."""
    outcome = model.outcome
    if dropout is None:
        choice, dropout = choose_with_weights(model.fits, tau)
    else:
        choice = choose(outcome, tau)
    tests = model.tests
    if is_score_only:  # then its one term is the score, which the test of shape covers
        tests = [of_cause._replace(linearity={}) for of_cause in tests]
    checks = model_checks(tests)
    if not outcome.ended.all():
        checks["censoring"] = dropout.check
    scoring = Scoring(outcome, Prediction.of(model.fits[0]))
    return Advice(
        model=model,
        estimator=choice.estimator,
        tau=choice.tau,
        tau_is_given=tau is not None,
        checks=checks,
        dropout=dropout,
        why_not_gonen_heller=scoring.why_not(ESTIMATORS["gonen_heller"]),
        is_score_only=is_score_only,
    )


def choose(outcome: Outcome, tau: float | None = None) -> Choice:
    """The estimator and its horizon. The choice never looks at a model or a score."""
    if tau is None:
        tau = outcome.horizon_by_rule
    elif not outcome.events_before(tau):
        raise ValueError(f"There is no event before tau = {tau:g}, so no C up to then.")
    return Choice("harrell" if outcome.ended.all() else "uno", tau)


def choose_with_weights(fits: Fits, tau: float | None = None) -> tuple[Choice, Weighting]:
    """The same choice, followed by the drop-out procedure, which may shorten a default horizon."""
    choice = choose(fits[0].outcome, tau)
    only_c = replace(ScoredCohort.of_fits([fits]), latest_risk=0)  # no risks, so no time for them
    times, (weighting,), _ = times_and_weights([only_c], Times(tau))
    return choice._replace(tau=times.tau), weighting


def few_are_followed(outcome: Outcome, time: float) -> bool:
    """Whether a horizon is later than the rule would allow."""
    followed = censoring_survival(outcome.time, outcome.ended, np.array([time]))[0]
    return bool(followed < SMALLEST_STABLE_G - 1e-12)


def has_coarse_times(outcome: Outcome) -> bool:
    """Whether so many events share a time that C differs from that of the exact times."""
    _, counts = np.unique(outcome.time[outcome.event], return_counts=True)
    events = counts.sum()
    return bool((counts * (counts - 1)).sum() > _COARSE_SHARE * events * (events - 1))
