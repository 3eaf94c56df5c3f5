"""Whether drop-out depends on risk and, if it does, the weights that correct for it.

The report, `recommend`, `evaluate`, `cross_validate` and the simulations all follow this procedure,
by way of `times_and_weights` in `horizons.py`:

1. Test whether the scores predict who drops out before the last time that is scored.
2. If they do, take Kaplan-Meier weights within groups of risk, in place of the usual ones.
3. If a sizeable part of the cohort is not followed for that long, only an earlier time will do.

The test and the groups are within strata. Strata that differ in follow-up keep their own curves
even if the test passes, where the usual weights at a horizon would pool them.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri
from scipy.stats import rankdata

from concord._estimators import censoring, cox_fit, cox_tests, risk_groups
from concord._estimators.harrell import HARRELL
from concord._estimators.kaplan_meier import SMALLEST_STABLE_G
from concord._estimators.outcome import MANY_SMALL_STRATA, Outcome, Tau
from concord._estimators.scoring import Prediction, Scoring
from concord._kernels.arrays import Flags, Floats, Integers
from concord._models import design
from concord._models.checks import LEVEL, Check, bonferroni
from concord._models.cohort import Cohort
from concord._models.cohort_model import Fits
from concord._models.collinearity import independent_columns
from concord._models.terms import Term, as_list, parse_steps

# The neighbouring groups of risk can stand in for up to this share of the subjects and the events.
SIZEABLE = 0.1
_DROPOUTS_IN_A_CLASS = 400  # of strata that share their groups of risk; enough for seven groups


@dataclass(frozen=True, eq=False)
class Weighting:
    """One decision for all the steps or scores, so that their differences stay paired."""

    outcome: Outcome  # the one to score with
    check: Check
    until: float  # the last time that is scored
    strata_differ: bool = False  # in their follow-up
    strata_in_classes: bool = False  # which share their groups of risk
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
        """Whether the weights are within groups of risk, so that results are given both ways."""
        return self.groups > 1

    @property
    def is_uncorrected(self) -> bool:
        """Whether the check failed, but there are no groups: by choice, or for want of data."""
        return self.check.status == "failed" and self.weights == "kaplan_meier"

    @property
    def pools_unlike_strata(self) -> bool:
        """As the usual weights do at a horizon, if the user asks for them."""
        return self.strata_differ and self.outcome.has_usual_weights

    @property
    def groups(self) -> int:
        """The most in any stratum."""
        return int(risk_groups.groups_of(self.outcome).max()) + 1


@dataclass(frozen=True, eq=False)
class ScoredCohort:
    """One cohort's outcome, and the scores that its drop-out is checked against.

    `censoring_by` is the design of the user's Cox model of drop-out. With no columns, it asks for
    the usual weights.
    """

    outcome: Outcome
    scores: Callable[[float | None], Sequence[Floats]]  # given tau, on which a ranking may depend
    censoring_by: Floats | None = None
    earlier_steps: Sequence[Floats] = ()  # not tested, but the groups must serve their C too
    latest_risk: float = np.inf  # a fitted model has no risks past its shortest stratum's follow-up
    predictors: Mapping[Hashable, pd.Series] = field(default_factory=dict)  # that a stop may name
    explaining: Callable[[], AbstractContextManager[None]] = nullcontext  # adds to any error

    @classmethod
    def of_fits(cls, steps: Sequence[Fits], censoring_by: Floats | None = None) -> "ScoredCohort":
        """For nested models on their own data. The last has all the predictors, and is tested."""
        outcome = steps[-1][0].outcome
        scores = [fit.linear_predictor for fit in steps[-1]]
        earlier = [fits[0].linear_predictor for fits in steps[:-1]]
        ends = outcome.timeline.time[outcome.bounds[1:] - 1]
        return cls(outcome, lambda tau: scores, censoring_by, earlier, float(ends.min()))

    @classmethod
    def of_scores(
        cls, outcome: Outcome, predictions: Sequence[Prediction], censoring_by: Floats | None = None
    ) -> "ScoredCohort":
        """For existing scores or predicted risks."""
        return cls(outcome, lambda tau: [each.ranking for each in predictions], censoring_by)

    def weighting(self, until: float, tau: float | None = None) -> Weighting:
        """The first two steps of the procedure."""
        outcome = self.outcome
        leaving = censoring.of_dropout(outcome, until)
        tested = self.scores(tau)
        scores = _standardised(tested)
        weighting = Weighting(outcome, _check(leaving, scores), until, _strata_differ(leaving))
        if self.keeps_usual_weights:
            return weighting
        if weighting.check.status == "failed":
            if self.earlier_steps:
                scores = _standardised([*tested, *self.earlier_steps])
            weighting = _within_groups(weighting, leaving, scores)
        elif weighting.strata_differ:
            one_group = np.zeros(len(outcome.time), int)
            weighting = _with_reach(weighting, one_group, leaving.strata)
            own_curves = risk_groups.in_groups(outcome, one_group, leaving.strata)
            weighting = replace(weighting, outcome=own_curves)
        if self.censoring_by is None:
            return weighting
        return replace(weighting, outcome=_with_cox_weights(outcome, self.censoring_by, until))

    def take(self, rows: Flags) -> "ScoredCohort":
        """Some of the subjects with the scores that they have, and no model of drop-out."""
        return ScoredCohort(
            self.outcome.take(rows),
            lambda tau: [score[rows] for score in self.scores(tau)],
            earlier_steps=[score[rows] for score in self.earlier_steps],
        )

    @property
    def keeps_usual_weights(self) -> bool:
        return self.censoring_by is not None and not self.censoring_by.shape[1]

    @property
    def without_model(self) -> "ScoredCohort":
        """Without any Cox model of drop-out, which has no say in the times."""
        if self.censoring_by is None or self.keeps_usual_weights:
            return self
        return replace(self, censoring_by=None)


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
    return cox_tests.any_effect(censoring.of_dropout(outcome, until), scores).test.p_value


def _by_stratum(leaving: Outcome) -> Iterator[tuple[Integers, Outcome]]:
    """Each stratum's rows, and their outcome."""
    if leaving.strata is None:
        yield np.arange(len(leaving.time)), leaving
        return
    whole = replace(leaving, strata=None)
    for rows in np.split(leaving.strata.argsort(kind="stable"), leaving.bounds[1:-1]):
        if not len(rows):
            continue
        stratum = whole.take(rows)
        if whole.cluster is not None:  # the other clusters count too, each with a score of zero
            codes = whole.cluster[rows]
            stratum = replace(stratum, cluster=codes + whole.cluster.max() - codes.max())
        yield rows, stratum


def _observed_and_expected(leaving: Outcome, strata: Integers) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's drop-outs, and the number to expect if all had the same follow-up."""
    moment = np.unique(leaving.time, return_inverse=True)[1]
    at_risk = np.bincount(moment)[::-1].cumsum()[::-1]
    hazard = np.cumsum(np.bincount(moment, leaving.event) / at_risk)
    return np.bincount(strata, leaving.event), np.bincount(strata, hazard[moment])


def _strata_differ(leaving: Outcome) -> bool:
    """The log-rank test of drop-out, in its form Σ (O - E)² / E, which takes any number of them."""
    if leaving.strata is None or leaving.entry is not None:
        return False
    observed, expected = _observed_and_expected(leaving, leaving.strata)
    terms = (observed - expected)[expected > 0] ** 2 / expected[expected > 0]
    return len(terms) > 1 and bool(chdtrc(len(terms) - 1, terms.sum()) < LEVEL)


def _classes(leaving: Outcome, strata: Integers) -> Integers:
    """Many strata would each have too few groups, so those with like rates of drop-out join."""
    observed, expected = _observed_and_expected(leaving, strata)
    # Strata of one rate stay together, so that their order does not matter.
    rate = np.unique((observed / expected.clip(1e-9)).round(9), return_inverse=True)[1]
    dropouts = np.bincount(rate, observed)
    classes = (dropouts.cumsum() - dropouts / 2) / dropouts.sum()
    count = max(dropouts.sum() // _DROPOUTS_IN_A_CLASS, 1)
    return np.unique(np.floor(classes * count), return_inverse=True)[1][rate][strata]


def _check(leaving: Outcome, scores: Floats) -> Check:
    if not leaving.event.any():
        return Check("censoring", "passed")
    if not scores.size or leaving.entry is not None:
        return Check("censoring", "untested")
    tests = [cox_tests.any_effect(leaving, scores).test]
    if len(leaving.bounds) > 2:  # the scores may matter in only one stratum, or in opposite ways
        each = [cox_tests.any_effect(one, scores[rows]).test for rows, one in _by_stratum(leaving)]
        statistics = np.array([test.statistic for test in each])
        df = np.isfinite(statistics).sum() * scores.shape[1]
        tests.append(cox_tests.Test(np.nansum(statistics, axis=0), df))
    p_value = float(bonferroni(test.p_value for test in tests)[0])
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
    if leaving.strata is not None and leaving.strata.max() + 1 >= MANY_SMALL_STRATA:
        leaving = replace(leaving, strata=_classes(leaving, leaving.strata))
        usual = replace(usual, strata_in_classes=True)
    leaves_sooner = np.zeros(len(scores))
    groups, joined = np.zeros((2, len(scores)), int)
    for rows, stratum in _by_stratum(leaving):
        direction = cox_tests.any_effect(stratum, scores[rows]).direction[0]
        leaves_sooner[rows] = np.sum(scores[rows] * direction, axis=1)
        members = outcome.take(rows)
        stays_longer = -leaves_sooner[rows]
        groups[rows] = risk_groups.equal_groups(members, stays_longer, until)
        finer = risk_groups.finer_where_events_are(members, stays_longer, groups[rows], until)
        joined[rows] = risk_groups.joined_until_followed(members, finer, until)

    # A score may run either way, so the events say which end of it has the high risk.
    scoring = Scoring(outcome.with_small_strata_pooled(), Prediction(leaves_sooner))
    c = scoring.estimates(HARRELL, until, with_se=False).estimate[0]
    weighting = replace(
        _with_reach(usual, groups, leaving.strata), high_risk_leave_sooner=bool(c > 0.5)
    )
    if not joined.any() and not usual.strata_differ:  # one group's curve is the usual one
        return weighting
    return replace(weighting, outcome=risk_groups.in_groups(outcome, joined, leaving.strata))


def _with_reach(weighting: Weighting, groups: Integers, strata: Integers | None) -> Weighting:
    """With the times at which a sizeable part of the cohort is in groups that thin out, or end."""
    until = weighting.until

    def first_sizeable(times: Floats, shares: Floats) -> float:
        return float(times.min(where=(shares > SIZEABLE) & (times < until), initial=np.inf))

    curves = risk_groups.Curves(replace(weighting.outcome, strata=strata), groups)
    thin = risk_groups.beyond_reach(curves, SMALLEST_STABLE_G - 1e-12, until)
    gone = risk_groups.beyond_reach(curves, 0, until)
    followed_until = first_sizeable(gone.times, np.maximum(gone.subjects, gone.events))
    stable_until = min(first_sizeable(thin.times, thin.subjects), followed_until)
    return replace(weighting, followed_until=followed_until, stable_until=stable_until)


def _with_cox_weights(outcome: Outcome, predictors: Floats, until: float) -> Outcome:
    if outcome.entry is not None:
        raise ValueError("`censoring_by` does not go with delayed entry, which takes no weights.")
    weights = censoring.CoxWeights(predictors, until)
    outcome = replace(outcome, censoring=weights)
    censoring.require_model(outcome, weights)
    if not np.any(weights.of_pairs(outcome, until).event):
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
