"""Stratified Kaplan-Meier weights: a curve of censoring, G, in each group of each stratum.

They assume only that censoring is unrelated to risk within a group. So tied times, waves of
recruitment and the end of the study need no special case, and what follows a time cannot change the
weights before it. A subgroup, a fold or a resample keeps the whole cohort's curves, since its own
share of a group may be too thin to reach the horizon.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from concord._estimators.censoring_weights import CensoringWeights
from concord._estimators.kaplan_meier import inverse
from concord._estimators.outcome import Outcome, Tau, Timeline
from concord._estimators.pair_weights import GroupWeights, PairWeights
from concord._estimators.status import Status
from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.curves import censoring_curve

_MOST_GROUPS = 20  # of equal size; each costs Uno's C one more count of the pairs
_FEW_GROUPS = 10  # a cohort with no more is too small for the bias within one to show
_FEWEST_EVENTS = 10  # for each part of a group that is cut again


@dataclass(frozen=True, eq=False)
class Curves:
    """G in each group of a whole cohort, or of each sample in a stack."""

    outcome: Outcome  # with the strata within which censoring is estimated
    groups: Integers  # from 0 in every stratum of every sample

    @cached_property
    def timeline(self) -> Timeline:
        """The rows in order of time, with a segment for each group of each stratum."""
        line = self.outcome.timeline
        stratum = line.unsorted(np.arange(len(line.bounds) - 1).repeat(np.diff(line.bounds)))
        return replace(
            self.outcome, strata=stratum * (self.groups.max() + 1) + self.groups
        ).timeline

    @cached_property
    def of_every_group(self) -> Floats:
        """For each group, its 1/G just before the time of each row, in that row's stratum."""
        line = self.outcome.timeline
        groups = self.groups.take(line.subject)
        curves = []
        for group in range(groups.max() + 1):
            weight = line.weight * (groups == group)
            g = censoring_curve(line.bounds, line.time, line.ended, weight, before=True)
            curves.append(line.unsorted(inverse(g)))
        return np.array(curves)

    def until_known(self, horizon: Tau) -> Floats:
        """Each row's 1/G just before its status at the horizon became known."""
        outcome = self.outcome
        known = outcome.ended | (outcome.time >= outcome.per_row(horizon))
        line = self.timeline
        curve = line.bounds, line.time, known.take(line.subject), line.weight
        inverse_g = line.unsorted(inverse(censoring_curve(*curve, before=True)))
        is_last = line.unsorted(censoring_curve(*curve, before=False)) == 0
        if not is_last.any():
            return inverse_g

        # A stratum's follow-up ends early. Its last subjects hand on their weight to all who are
        # still followed, as in a Kaplan-Meier curve of the whole cohort.
        line = replace(outcome, strata=None).timeline
        weight = line.weight * (inverse_g * (known | is_last)).take(line.subject)
        g = censoring_curve(line.bounds, line.time, known.take(line.subject), weight, before=True)
        return inverse_g * line.unsorted(inverse(g))


@dataclass(frozen=True, eq=False)
class GroupedWeights(CensoringWeights):
    """The whole cohort's curves, and where the rows that are scored lie in that cohort."""

    curves: Curves
    rows: Integers

    @property
    def name(self) -> str:
        """With one group in each stratum, each has just its own Kaplan-Meier curve."""
        return "risk_groups" if self.curves.groups.any() else "kaplan_meier"

    def of_pairs(self, outcome: Outcome, tau: Tau) -> PairWeights:
        """Each subject of a pair has its own group's G."""
        return outcome.cached(_pair_weights, self)

    def of_statuses(self, status: Status) -> Floats:
        return self.curves.until_known(status.horizon).take(self.rows)

    def take(self, rows: Integers | Flags) -> "GroupedWeights":
        return replace(self, rows=self.rows[rows])


def in_groups(outcome: Outcome, groups: Integers, strata: Integers | None = None) -> Outcome:
    """The outcome, weighted within these groups of these strata, which may join its own."""
    curves = Curves(replace(outcome, strata=strata), groups)
    return replace(outcome, censoring=GroupedWeights(curves, np.arange(len(groups))))


def groups_of(outcome: Outcome) -> Integers:
    """Each row's group. Weights of any other kind have only one."""
    if isinstance(outcome.censoring, GroupedWeights):
        return outcome.censoring.curves.groups.take(outcome.censoring.rows)
    return np.zeros(len(outcome.time), int)


def equal_groups(outcome: Outcome, score: Floats, until: float) -> Integers:
    """Groups of one size, from the lowest score to the highest. Equal scores stay together.

    Finer groups leave less bias but need more data. Their number is the cube root of the number of
    drop-outs: five for 125, and ten for 1,000.
    """
    dropouts = np.count_nonzero(~outcome.ended & (outcome.time < until))
    count = np.clip(round(np.cbrt(dropouts)), 2, _MOST_GROUPS)
    shares = (rankdata(score) - 0.5) / len(score)
    return np.unique(np.floor(shares * count), return_inverse=True)[1]


def finer_where_events_are(
    outcome: Outcome, score: Floats, groups: Integers, until: float
) -> Integers:
    """A group with k times the mean number of events is cut into k parts with equal events.

    A rare event is mostly in the top group, so the bias left within that group would decide all.
    """
    if groups.max() < _FEW_GROUPS:
        return groups
    is_case = outcome.event & (outcome.time <= until)
    events = np.bincount(groups, is_case)
    parts = events // max(events.mean(), _FEWEST_EVENTS)
    finer = groups.astype(float)
    for group in np.flatnonzero(parts > 1):
        members = groups == group
        shares = np.arange(1, parts[group]) / parts[group]
        cuts = np.quantile(score[members & is_case], shares)
        finer[members] += np.searchsorted(cuts, score[members]) / parts[group]
    return np.unique(finer, return_inverse=True)[1]


def joined_until_followed(outcome: Outcome, groups: Integers, until: float) -> Integers:
    """A group whose G falls to zero before `until` joins the next, whose subjects stand in for it.

    The groups must run from those who leave soonest to those who stay longest.
    """
    joined = np.zeros(len(groups), int)
    code = 0
    members = np.zeros(len(groups), bool)
    for group in range(groups.max() + 1):
        members |= groups == group
        end = outcome.time[members].max()
        if end >= until or outcome.ended[members & (outcome.time == end)].all():
            joined[members] = code
            members[:] = False
            code += 1
    joined[members] = max(code - 1, 0)  # the last has no next
    return joined


class BeyondReach(NamedTuple):
    """Running shares of the cohort, as one group after another is lost."""

    times: Floats
    subjects: Floats  # who are free of any event when their group is lost
    events: Floats  # that those subjects would go on to have, at their group's rate so far


def beyond_reach(curves: Curves, level: float, until: float) -> BeyondReach:
    """A group is lost when its G falls to `level`.

    A small group at high risk has few of the subjects, but may have many of the events.
    """
    line = curves.timeline
    g = censoring_curve(line.bounds, line.time, line.ended, line.weight, before=False)
    g_before = censoring_curve(line.bounds, line.time, line.ended, line.weight, before=True)
    stands_for = line.weight * inverse(g_before)
    times, left, seen, unseen = np.zeros((4, len(line.bounds) - 1))
    for group, rows in enumerate(map(slice, line.bounds[:-1], line.bounds[1:])):
        times[group] = line.time[rows][g[rows] <= level].min(initial=np.inf)
        end = min(times[group], until)
        counted = stands_for[rows] * (line.time[rows] <= end)
        size = line.weight[rows].sum()
        left[group] = max(size - counted[line.ended[rows]].sum(), 0)
        seen[group] = counted[line.event[rows]].sum()
        if seen[group] and end:
            goes_on_to_end = 1 - (left[group] / size) ** (until / end - 1)
            unseen[group] = left[group] * goes_on_to_end * seen[group] / (size - left[group])
    order = np.argsort(times)
    events = unseen[order].cumsum() / ((seen + unseen).sum() or 1)
    return BeyondReach(times[order], left[order].cumsum() / line.weight.sum(), events)


def _pair_weights(outcome: Outcome, weights: GroupedWeights) -> PairWeights:
    rows = weights.rows.take(outcome.timeline.subject)
    group = weights.curves.groups.take(rows)
    of_every_group = weights.curves.of_every_group.take(rows, axis=1)
    inverse_g = of_every_group[group, np.arange(len(group))]
    return PairWeights(inverse_g, GroupWeights(group, of_every_group), competing=inverse_g)
