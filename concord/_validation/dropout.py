"""Whether drop-out depends on risk and, if it does, the weights that correct for it.

The report, `recommend`, `evaluate`, `cross_validate` and the simulations all follow this procedure,
by way of `times_and_weights` in `horizons.py`:

1. Test whether the scores predict who drops out before the last time that is scored.
2. If they do, take Kaplan-Meier weights within groups of risk, in place of the usual ones.
3. If a sizeable part of the cohort is not followed for that long, only an earlier time will do.

It looks across any strata, because the measures at a horizon do.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from concord._estimators import censoring, cox_fit, cox_tests, risk_groups
from concord._estimators.harrell import HARRELL
from concord._estimators.kaplan_meier import SMALLEST_STABLE_G
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.scoring import Prediction, Scoring
from concord._estimators.uno import UNO
from concord._kernels.arrays import Floats
from concord._models import design
from concord._models.checks import LEVEL, Check
from concord._models.cohort import Cohort
from concord._models.cohort_model import Fits
from concord._models.collinearity import independent_columns
from concord._models.terms import Term, as_list, parse_steps

# The neighbouring groups of risk can stand in for up to this share of the subjects and the events.
SIZEABLE = 0.1


@dataclass(frozen=True, eq=False)
class Weighting:
    """One decision for all the steps or scores, so that their differences stay paired."""

    outcome: Outcome  # the one to score with
    check: Check
    until: float  # the last time that is scored
    high_risk_leave_sooner: bool = False
    # If a sizeable part of the cohort is not followed to `until`: when its follow-up ends.
    followed_until: float = np.inf
    # If its G falls below the book's limit for a horizon before `until`: when it does.
    stable_until: float = np.inf

    @property
    def weights(self) -> str:
        """Their kind: "kaplan_meier", "risk_groups", or "chosen" for the user's Cox model."""
        return self.outcome.censoring.name

    @property
    def is_switched(self) -> bool:
        """Whether the check replaced the usual weights, so that results are given both ways."""
        return self.groups > 1

    @property
    def is_uncorrected(self) -> bool:
        """Whether the check failed, but the usual weights stay: by choice, or for want of data."""
        return self.check.status == "failed" and self.outcome.has_usual_weights

    @property
    def groups(self) -> int:
        return int(risk_groups.groups_of(self.outcome).max()) + 1


class Scores(NamedTuple):
    tested: Sequence[Floats]  # the check is of these together
    others: Sequence[Floats] = ()  # the groups use these too, since their C must be unbiased too


@dataclass(frozen=True, eq=False)
class ScoredCohort:
    """One cohort's outcome, and the scores that its drop-out is checked against.

    `censoring_by` is the design of the user's Cox model of drop-out. With no columns, it asks for
    the usual weights.
    """

    outcome: Outcome
    scores: Callable[[float | None, float], Scores]  # given tau, on which a ranking may depend
    censoring_by: Floats | None = None
    latest_risk: float = np.inf  # a fitted model has no risks past its shortest stratum's follow-up
    explaining: Callable[[], AbstractContextManager[None]] = nullcontext  # adds to any error

    @classmethod
    def of_fits(cls, steps: Sequence[Fits], censoring_by: Floats | None = None) -> "ScoredCohort":
        """For nested models on their own data. The last has all the predictors, and is tested."""
        outcome = steps[-1][0].outcome

        def scores(tau: float | None, until: float) -> Scores:
            fits = steps[-1], [of_step[0] for of_step in steps[:-1]]
            return Scores(
                *([_across_strata(f.outcome, f.linear_predictor, until) for f in of] for of in fits)
            )

        line = outcome.timeline
        return cls(outcome, scores, censoring_by, float(line.time[line.bounds[1:] - 1].min()))

    @classmethod
    def of_scores(
        cls, outcome: Outcome, predictions: Sequence[Prediction], censoring_by: Floats | None = None
    ) -> "ScoredCohort":
        """For existing scores or predicted risks."""
        return cls(outcome, lambda tau, until: scores_of(outcome, predictions, until), censoring_by)

    def weighting(self, until: float, tau: float | None = None) -> Weighting:
        """The first two steps of the procedure."""
        outcome = self.outcome
        leaving = _leaving(outcome, until)
        tested, others = self.scores(tau, until)
        scores = _standardised(tested)
        weighting = Weighting(outcome, _check(leaving, scores), until)
        if self.keeps_usual_weights:
            return weighting
        if weighting.check.status == "failed":
            if others:
                scores = _standardised([*tested, *others])
            weighting = _within_groups(weighting, leaving, scores)
        if self.censoring_by is None:
            return weighting
        return replace(weighting, outcome=_with_cox_weights(outcome, self.censoring_by, until))

    @property
    def keeps_usual_weights(self) -> bool:
        return self.censoring_by is not None and not self.censoring_by.shape[1]

    @property
    def without_model(self) -> "ScoredCohort":
        """Without any Cox model of drop-out, which has no say in the times."""
        if self.censoring_by is None or self.keeps_usual_weights:
            return self
        return replace(self, censoring_by=None)


def scores_of(
    outcome: Outcome, predictions: Sequence[Prediction], until: float, folds: Any = None
) -> Scores:
    """Out-of-fold scores count by their ranks within the `folds`, since each has its own scale."""
    scores = [
        _across_strata(outcome, prediction.ranking, until)
        if prediction.is_log_hazard
        else prediction.ranking
        for prediction in predictions
    ]
    return Scores(scores if folds is None else ranks_within_folds(scores, folds))


def ranks_within_folds(scores: Sequence[Floats], folds: Any) -> list[Floats]:
    """Each score's ranks, as shares of its fold."""
    by_fold = pd.DataFrame(np.column_stack(scores)).groupby(np.asarray(folds))
    shares = (by_fold.rank() - 0.5) / by_fold.transform("count")
    return list(shares.to_numpy().T)


def censoring_terms(data: pd.DataFrame, censoring_by: Any) -> list[Term] | None:
    """From a user's `censoring_by`. As in R's formulas, "1" is the model with no terms."""
    given = as_list(censoring_by)
    if not given:
        return None
    texts = [text for text in given if str(text).strip() != "1"]
    return parse_steps(data, [texts])[0] if texts else []


def censoring_design(terms: Sequence[Term] | None, cohort: Cohort) -> Floats | None:
    """A `ScoredCohort`'s `censoring_by`. The cohort must have been read with these terms."""
    if terms is None:
        return None
    if not terms:
        return np.empty((len(cohort.outcome.time), 0))
    return design.encode(design.learn(terms, cohort.values), cohort.values).matrix.to_numpy()


def dropout_p_values(outcome: Outcome, score: Floats, until: Tau) -> Floats:
    """The check of one score, in each sample of a stack."""
    scores = _normal_scores(score, outcome.samples)[:, None]
    return cox_tests.any_effect(_leaving(outcome, until), scores).test.p_value


def _leaving(outcome: Outcome, until: Tau) -> Outcome:
    return censoring.of_dropout(replace(outcome, strata=None), until)


def _across_strata(outcome: Outcome, log_hazard: Floats, until: float) -> Floats:
    """A stratified model's linear predictor leaves out the part of the risk that the strata hold.

    So add each stratum's log of observed over expected events, given one baseline hazard for all.
    """
    strata = outcome.with_small_strata_pooled().strata
    if strata is None:
        return log_hazard
    weight = np.ones(len(strata)) if outcome.weights is None else outcome.weights
    events = weight * (outcome.event & (outcome.time <= until))
    ratio = weight * np.exp(log_hazard - log_hazard.max())
    moment = np.unique(outcome.time, return_inverse=True)[1]
    at_risk = np.bincount(moment, ratio)[::-1].cumsum()[::-1]
    breslow = np.cumsum(np.bincount(moment, events) / at_risk.clip(1e-200))
    observed = np.bincount(strata, events) + 0.5  # so that a stratum with no events has a log
    expected = np.bincount(strata, ratio * breslow[moment]) + 0.5
    return log_hazard + np.log(observed / expected)[strata]


def _check(leaving: Outcome, scores: Floats) -> Check:
    if not leaving.event.any():
        return Check("censoring", "passed")
    if not scores.size or leaving.entry is not None:
        return Check("censoring", "untested")
    p_value = float(cox_tests.any_effect(leaving, scores).test.p_value[0])
    if np.isnan(p_value):
        return Check("censoring", "untested")
    hazard_ratio = np.nan
    if scores.shape[1] == 1 and (fit := cox_fit.fit(leaving, scores)).converged[0]:
        hazard_ratio = float(np.exp(fit.coefficients[0, 0]))
    status: Literal["passed", "failed"] = "failed" if p_value < LEVEL else "passed"
    return Check("censoring", status, p_value, hazard_ratio=hazard_ratio)


def _within_groups(usual: Weighting, leaving: Outcome, scores: Floats) -> Weighting:
    """One grouping serves all the scores: that by the sum of them that best predicts drop-out."""
    outcome = usual.outcome
    until = usual.until
    direction = cox_tests.any_effect(leaving, scores).direction[0]
    leaves_sooner = np.sum(scores * direction, axis=1)
    groups = risk_groups.equal_groups(outcome, -leaves_sooner, until)
    curves = risk_groups.Curves(outcome, groups)

    def first_sizeable(times: Floats, shares: Floats) -> float:
        return float(times.min(where=(shares > SIZEABLE) & (times < until), initial=np.inf))

    thin = risk_groups.beyond_reach(curves, SMALLEST_STABLE_G - 1e-12, until)
    gone = risk_groups.beyond_reach(curves, 0, until)
    followed_until = first_sizeable(gone.times, np.maximum(gone.subjects, gone.events))

    # A score may run either way, so the events say which end of it has the high risk.
    c = Scoring(outcome, Prediction(leaves_sooner)).estimates(HARRELL, until, with_se=False)
    weighting = replace(
        usual,
        high_risk_leave_sooner=bool(c.estimate[0] > 0.5),
        followed_until=followed_until,
        stable_until=min(first_sizeable(thin.times, thin.subjects), followed_until),
    )
    joined = risk_groups.joined_until_followed(outcome, groups, until)
    if not joined.any():  # one group's curve is the usual one
        return weighting
    return replace(weighting, outcome=risk_groups.in_groups(outcome, joined))


def _with_cox_weights(outcome: Outcome, predictors: Floats, until: float) -> Outcome:
    if outcome.entry is not None:
        raise ValueError("`censoring_by` does not go with delayed entry, which takes no weights.")
    weights = censoring.CoxWeights(predictors, until)
    outcome = replace(outcome, censoring=weights)
    censoring.require_model(outcome, weights)
    # The weights do not depend on the ranking, so any ranking shows whether they exist.
    scoring = Scoring(outcome, Prediction(outcome.time))
    if np.isnan(scoring.estimates(UNO, until, with_se=False).estimate[0]):
        raise ValueError(
            "The model of drop-out gives some subjects almost no chance of being followed. "
            "Use an earlier horizon, or transform its predictors."
        )
    return outcome


def _normal_scores(score: Floats, samples: int = 1) -> Floats:
    """Of the ranks, so that the procedure depends only on the order of the scores, as C does."""
    ranks = rankdata(score.reshape(samples, -1), axis=1)
    return ndtri((ranks - 0.5) / ranks.shape[1]).ravel()


def _standardised(scores: Sequence[Floats]) -> Floats:
    """Normal scores with an SD of one, leaving out any that repeat the others."""
    columns = np.column_stack([_normal_scores(score) for score in scores])
    columns = columns[:, independent_columns(columns)]
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)
