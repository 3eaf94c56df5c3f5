"""What happened to the subjects: checked once, and then passed whole, so no option is dropped."""

import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from concord._estimators import inputs
from concord._estimators.censoring_weights import USUAL_WEIGHTS, CensoringWeights, MarginalWeights
from concord._estimators.kaplan_meier import inverse, stable_horizon
from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.cox_solver import RiskSets, lay_out
from concord._kernels.curves import censoring_curve
from concord._kernels.ordering import sort

_FEW_CLUSTERS = 30
# A stratum of m subjects has a G that leaves a bias of order 1/m in Uno's C. That does not shrink
# as strata are added, so many small strata share one G. With only a few, it is lost in the noise.
SMALL_STRATUM = 20  # fewer rows than this
MANY_SMALL_STRATA = 10  # at least this many
_MANY_PAIRS_IN_CLUSTERS = 0.2  # as a share of the pairs of rows in one stratum

_OPTIONS = {
    "competing": inputs.flags,
    "entry": inputs.non_negative,
    "weights": inputs.non_negative,
    "strata": inputs.group_codes,
    "cluster": inputs.group_codes,
}
_COLUMNS = "time", "event", *_OPTIONS, "stratum_copies"

Value = TypeVar("Value")
Tau = float | Floats  # a horizon, or one for each sample of a stack; infinity for none


class Timeline(NamedTuple):
    """The rows in order of time, within segments: the strata, or the samples of a stack."""

    bounds: Integers  # segment s is bounds[s]:bounds[s + 1]
    subject: Integers  # the row of the outcome
    time: Floats
    event: Flags
    ended: Flags  # by an event of either kind
    weight: Floats

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """From this order back to the outcome's. Not for delayed entry, which doubles the rows."""
        by_subject = np.empty_like(values)
        by_subject[self.subject] = values
        return by_subject


@dataclass(frozen=True, eq=False)
class Outcome:
    """A value for each row, or None for an option that is not in use.

    A simulation stacks several `samples` of one size end to end, and each is scored by itself.
    Any codes of strata and clusters then run on from one sample to the next.
    """

    time: Floats
    event: Flags
    competing: Flags | None = None
    entry: Floats | None = None
    weights: Floats | None = None
    strata: Integers | None = None
    cluster: Integers | None = None
    censoring: CensoringWeights = USUAL_WEIGHTS
    stratum_copies: Floats | None = None  # in a resample: see `resampled`
    labels: pd.Index | None = None
    samples: int = 1

    @classmethod
    def checked(cls, time: Any, event: Any, **given: Any) -> "Outcome":
        """From a caller's arguments. Any that are not options only have their labels checked."""
        labels = inputs.shared_labels(time=time, event=event, **given)
        time = inputs.non_negative(time, "time")
        event = inputs.flags(event, "event", len(time))
        options: dict[str, Any] = {
            name: check(given[name], name, len(time))
            for name, check in _OPTIONS.items()
            if given.get(name) is not None
        }
        outcome = cls(time, event, labels=labels, **options)
        _refuse_contradictions(outcome)
        return outcome

    @classmethod
    def stack(cls, time: Floats, event: Flags) -> "Outcome":
        """From arrays whose first axis is the sample."""
        return cls(time.ravel(), event.ravel(), samples=len(time))

    def take(self, rows: Integers | Flags) -> "Outcome":
        """A subset, or a resample with repeated rows. Strata and clusters keep their codes."""
        columns = {name: column[rows] for name, column in self._columns().items()}
        return replace(self, labels=None, censoring=self.censoring.take(rows), **columns)

    def resampled(self, counts: Floats | Integers) -> "Outcome":
        """A resample, as the same rows weighted by the number of times that each was drawn.

        A stratum that lies within one cluster is drawn whole. Its k copies are k strata, so its
        pairs count k times, and not k² times as the product of two weights would have it.
        """
        drawn = np.asarray(counts, dtype=float)
        copies = None
        if self._in_whole_stratum is not None:
            copies = np.where(self._in_whole_stratum, np.maximum(drawn, 1), 1)
        weights = drawn if self.weights is None else drawn * self.weights
        resample = replace(self, weights=weights, stratum_copies=copies)
        # The order is the original's, so fill the cache and spare the sort.
        line = self.timeline
        vars(resample)["timeline"] = line._replace(weight=line.weight * drawn.take(line.subject))
        return resample

    @property
    def has_usual_weights(self) -> bool:
        """Whether G is the marginal one, and so the same at every level of risk."""
        return isinstance(self.censoring, MarginalWeights)

    def with_usual_weights(self) -> "Outcome":
        return replace(self, censoring=USUAL_WEIGHTS)

    def per_row(self, time: Tau) -> Tau:
        """A time for each sample of a stack becomes one for each row."""
        if isinstance(time, np.ndarray):
            return np.repeat(time, len(self.time) // time.size)
        return time

    def cached(self, compute: Callable[..., Value], *arguments: Hashable) -> Value:
        """`compute(outcome, *arguments)`, worked out once for all the predictions scored on it."""
        key = compute, arguments
        if key not in self._cache:
            self._cache[key] = compute(self, *arguments)
        return self._cache[key]

    @property
    def ended(self) -> Flags:
        """By an event of either kind."""
        return self.event if self.competing is None else self.event | self.competing

    @cached_property
    def subjects(self) -> int:
        """The rows, unless each cluster is one subject's run of intervals that never overlap."""
        if self.entry is None or self.cluster is None:
            return len(self.time)
        order, end = sort(self.time, self.cluster)
        same_cluster = np.diff(self.cluster[order]) == 0
        overlaps = self.entry[order][1:] < end[:-1]
        if (same_cluster & overlaps).any():
            return len(self.time)
        return self.clusters

    @cached_property
    def clusters(self) -> int:
        """The number of independent units."""
        return len(self.time if self.cluster is None else np.unique(self.cluster))

    @property
    def cluster_caution(self) -> str:
        if self.cluster is None or self.clusters >= _FEW_CLUSTERS:
            return ""
        return (
            f"With only {self.clusters} clusters, intervals may be too narrow, and a test of a "
            "step or a shape can miss even a large effect."
        )

    @cached_property
    def strata_follow_clusters(self) -> bool:
        """Whether the strata leave many pairs inside one cluster, as when both are the centre."""
        if self.strata is None or self.cluster is None:
            return False
        if self.subjects < len(self.time):  # one subject's intervals are never compared
            return False
        both = self.strata.astype(np.int64) * (int(self.cluster.max()) + 1) + self.cluster
        return _pairs_within(both) > _MANY_PAIRS_IN_CLUSTERS * _pairs_within(self.strata)

    def events_before(self, tau: float | None) -> int:
        """Those that a C up to this time rests on."""
        return int(np.count_nonzero(self.event & (self.time < (tau or np.inf))))

    @property
    def last_event(self) -> float:
        """Its time, or 0 if there is none."""
        return float(self.time.max(where=self.event, initial=0))

    @cached_property
    def horizon_by_rule(self) -> float | None:
        """The book's horizon for these subjects as a whole, if they have one."""
        return stable_horizon(self.time, self.ended, self.weights, self.event)

    def by_cluster(self, influence: Any) -> Floats:
        """From each row's influence on an estimate to that of each independent unit."""
        summed: Any = influence if self.cluster is None else np.bincount(self.cluster, influence)
        return summed

    @cached_property
    def checksum(self) -> int:
        return checksum(**self._columns(), **self.censoring.basis)

    @cached_property
    def bounds(self) -> Integers:
        """Where each segment starts, and the last ends, once rows are sorted within segments."""
        if self.strata is None:
            return np.arange(0, len(self.time) + 1, max(len(self.time) // self.samples, 1))
        return np.append(0, np.bincount(self.strata).cumsum())

    @cached_property
    def timeline(self) -> Timeline:
        if self.entry is not None:
            return self._timeline_with_entry(self.entry)
        subject, time = sort(self.time, self.strata, self.samples)
        event = self.event.take(subject)
        ended = event if self.competing is None else self.ended.take(subject)
        weight = np.ones(len(time)) if self.weights is None else self.weights.take(subject)
        return Timeline(self.bounds, subject, time, event, ended, weight)

    def cases(self, tau: Tau) -> Floats:
        """In the timeline, the weight of each event that a C up to `tau` is about, or else zero."""
        if isinstance(tau, np.ndarray):
            return _cases(self, np.repeat(tau, len(self.timeline.time) // tau.size))
        return self.cached(_cases, tau)

    @cached_property
    def in_small_stratum(self) -> Flags | None:
        """The rows of strata that share one G, as matched pairs do. None if there are none."""
        if self.strata is None:
            return None
        sizes = np.bincount(self.strata)
        small = (sizes > 0) & (sizes < SMALL_STRATUM)
        if small.sum() < MANY_SMALL_STRATA * self.samples:
            return None
        return small.take(self.strata)

    @property
    def has_small_strata(self) -> bool:
        """Whether most rows are in such strata."""
        return self.in_small_stratum is not None and bool(self.in_small_stratum.mean() > 0.5)

    def with_small_strata_pooled(self) -> "Outcome":
        """With the strata within which censoring is estimated."""
        if self.strata is None or self.in_small_stratum is None:
            return self
        sample = np.arange(self.samples).repeat(len(self.time) // self.samples)
        merged = np.where(self.in_small_stratum, -1 - sample, self.strata)  # a pool for each sample
        return replace(self, strata=inputs.group_codes(merged, "strata", len(merged)))

    def censoring_survival(self, *, before: bool, pool_small_strata: bool = True) -> Floats:
        """G, the Kaplan-Meier curve of censoring, at (or just before) each time in the timeline."""
        source = self.with_small_strata_pooled() if pool_small_strata else self
        line = source.timeline
        g = censoring_curve(line.bounds, line.time, line.ended, line.weight, before)
        return g if source is self else line.unsorted(g).take(self.timeline.subject)

    @cached_property
    def inverse_g(self) -> Floats:
        """Kaplan-Meier's 1/G just before each time in the timeline. These are the usual weights."""
        return inverse(self.censoring_survival(before=True))

    @cached_property
    def risk_sets(self) -> RiskSets:
        """For Cox fits, which here take no delayed entry."""
        assert self.entry is None
        line = self.timeline
        return RiskSets(*lay_out(line.bounds, line.time, line.event, line.weight, self.samples))

    @cached_property
    def _cache(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def _in_whole_stratum(self) -> Flags | None:
        """The rows whose stratum lies within one cluster. None if there are none."""
        if self.strata is None or self.cluster is None:
            return None
        clusters = pd.Series(self.cluster).groupby(self.strata).transform("nunique").to_numpy()
        return clusters == 1 if (clusters == 1).any() else None

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS if getattr(self, name) is not None}

    def _timeline_with_entry(self, entry: Floats) -> Timeline:
        """Two rows for each subject.

        The pairs that delayed entry forbids are just those that the subject would form if censored
        at entry. So a second row, censored at entry with the weight negated, takes them away again.
        """
        strata = None if self.strata is None else np.tile(self.strata, 2)
        subject, time = sort(np.concatenate([self.time, entry]), strata)
        is_exit = subject < len(entry)
        subject %= len(entry)
        weight = np.where(is_exit, 1.0, -1.0)
        if self.weights is not None:
            weight *= self.weights[subject]
        event = self.event[subject] & is_exit
        return Timeline(2 * self.bounds, subject, time, event, event, weight)


def checksum(**arrays: np.ndarray) -> int:
    """A number that tells whether two results are from the same data."""
    total = 0
    for name, array in arrays.items():
        total = zlib.crc32(np.ascontiguousarray(array).data, zlib.crc32(name.encode(), total))
    return total


def _cases(outcome: Outcome, tau: Tau) -> Floats:
    line = outcome.timeline
    cases = line.weight * (line.event & (line.time < tau))
    if outcome.stratum_copies is not None:
        cases /= outcome.stratum_copies.take(line.subject)
    return cases


def _pairs_within(groups: Integers) -> int:
    _, sizes = np.unique(groups, return_counts=True)
    return int((sizes * (sizes - 1) // 2).sum())


def _refuse_contradictions(outcome: Outcome) -> None:
    if outcome.competing is not None:
        both = np.count_nonzero(outcome.event & outcome.competing)
        if both:
            raise ValueError(f"{both:,} row(s) are marked as both an `event` and `competing`.")
    if outcome.entry is not None:
        late = np.count_nonzero(outcome.entry >= outcome.time)
        if late:
            raise ValueError(f"`entry` must be before `time`, but is not in {late:,} row(s).")
        if outcome.competing is not None:
            raise ValueError(
                "`competing` does not go with `entry`: Wolbers' pairs include those who had a "
                "competing event earlier, and delayed entry hides some of them."
            )
    if outcome.cluster is not None and not outcome.cluster.any():
        raise ValueError("`cluster` has only one value. A standard error needs several.")
