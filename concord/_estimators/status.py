"""Who has had the event by a horizon, with weights that make up for those censored before it.

A subject whose status is known weighs 1/G, where G is the chance of being followed for long enough
to know it. Every measure at a horizon is then an ordinary weighted one.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from concord._estimators.kaplan_meier import inverse
from concord._estimators.measure import Measure, with_log_log_interval, with_logit_interval
from concord._estimators.outcome import Outcome, Tau, Timeline
from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.counting import rank_risks
from concord._kernels.ordering import sort
from concord._kernels.products import dot


class Status:
    """The status of an outcome's subjects at a horizon, in the outcome's own order of rows.

    Attributes
    ----------
    case
        Had the event by the horizon.
    event_free
        Was followed to the horizon with no event of either kind.
    known
        Is one of those, or had a competing event by then.
    share
        The sampling weight, scaled to add up to 1 in each sample.
    weight
        The share over G, or 0 if the status is unknown. It too adds up to 1 in each sample.

    The attributes hold for a stack of samples, which may each have a horizon. The methods, which
    give influences, are for one sample.
    """

    def __init__(self, outcome: Outcome, horizon: Tau) -> None:
        assert outcome.entry is None
        self.outcome = outcome
        self.horizon: Any = horizon
        horizon = outcome.per_row(horizon)
        self.case = outcome.event & (outcome.time <= horizon)
        self.share = self._scaled(
            np.ones(len(outcome.time)) if outcome.weights is None else outcome.weights
        )

        past = outcome.time > horizon
        censored_then = (outcome.time == horizon) & ~outcome.ended
        self.event_free = outcome.censoring.event_free(self, past, censored_then)
        self.known = outcome.ended | self.event_free

    @cached_property
    def weight(self) -> Floats:
        inverse_g = np.where(self.known & (self.share > 0), self.inverse_g, 0)
        return self._scaled(self.share * inverse_g)

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in order of time. Strata play no part: a risk means the same in each."""
        if self.outcome.strata is None:
            return self.outcome.timeline
        return replace(self.outcome, strata=None).timeline

    @cached_property
    def can_be_judged(self) -> Flags:
        """For each sample, whether someone has the event and someone is followed without it."""
        has_case = self.totals(self.share * self.case) > 0
        return has_case & (self.totals(self.share * self.event_free) > 0)

    def totals(self, values: Floats) -> Floats:
        """The sum over each sample."""
        return values.reshape(self.outcome.samples, -1).sum(axis=1)

    def rows_by_time(self, members: Flags) -> Integers:
        """The positions of these subjects in order of time, leaving out any that weigh nothing."""
        order = self.timeline.subject
        return order[(members & (self.share > 0)).take(order)]

    def mean(self, values: Floats) -> Measure:
        """The mean of values from 0 to 1 that depend on the status."""
        estimate = dot(self.weight, values)
        return with_logit_interval(estimate, self.influence(self.weight * (values - estimate)))

    def plain_mean(self, values: Floats) -> Measure:
        """The mean of values from 0 to 1 that are known for everyone, censored or not."""
        estimate = dot(self.share, values)
        influence = self.outcome.by_cluster(self.share * (values - estimate))
        return with_logit_interval(estimate, influence)

    @cached_property
    def risk(self) -> Measure:
        """The observed risk: Aalen-Johansen's, or with one kind of event 1 - Kaplan-Meier's."""
        mean = self.mean(self.case.astype(float))
        return with_log_log_interval(mean.estimate, mean.influence)

    def risk_among(self, members: Flags) -> Measure:
        """The observed risk in a group, from the group's own curve.

        A curve that ends before the horizon keeps its last value. If the weights depend on risk,
        the group keeps those instead.
        """
        outcome = self.outcome
        influence = np.zeros(len(members))
        rows = self.rows_by_time(members)
        if not self.case[rows].any():
            return with_log_log_interval(0.0, outcome.by_cluster(influence))
        if outcome.has_usual_weights:
            group = replace(outcome, strata=None, cluster=None).take(rows)
            risk = Status(group, min(self.horizon, group.time[-1])).risk
            estimate = risk.estimate
            influence[rows] = risk.influence
        else:
            weight = self.weight[rows] / self.weight[rows].sum()
            estimate = float(weight[self.case[rows]].sum())
            influence[rows] = weight * (self.case[rows] - estimate)
        return with_log_log_interval(estimate, outcome.by_cluster(influence))

    def influence(self, direct: Floats) -> Floats:
        """Each unit's influence on a weighted estimate, from each row's with G held fixed."""
        return self.outcome.by_cluster(self.outcome.censoring.influence(self, direct))

    @cached_property
    def inverse_g(self) -> Floats:
        """1/G just before each subject's status became known."""
        return self.outcome.censoring.of_statuses(self)

    def _scaled(self, weights: Floats) -> Floats:
        by_sample = weights.reshape(self.outcome.samples, -1)
        return (by_sample * inverse(self.totals(weights))[:, None]).ravel()


def can_judge_at(outcome: Outcome, horizon: float) -> bool:
    return bool(Status(outcome, horizon).can_be_judged.all())


def checked_status(outcome: Outcome, horizon: float) -> Status:
    """The status at a horizon, or an error that says where a horizon may lie."""
    status = Status(outcome, horizon)
    if status.can_be_judged.all():
        return status
    counted = status.share > 0
    first = outcome.time.min(where=outcome.event & counted, initial=np.inf)
    last = outcome.time.max(where=counted, initial=0)
    start = f"the first event ({first:g})" if first < np.inf else "an event (there is none)"
    raise ValueError(
        f"The horizon, {horizon:g}, must lie from {start} to the end of follow-up ({last:g}), "
        "with someone still followed and free of the event. It must be in the same unit as the "
        "times, which is days for dates."
    )


def dense_ranks(values: Floats, samples: int = 1) -> Integers:
    """Ranks from 0 within each sample, with equal values sharing a rank and no gaps."""
    bounds = np.arange(samples + 1) * (len(values) // samples)
    ranks, _ = rank_risks(bounds, *sort(values, None, samples), 0.0)
    return ranks
