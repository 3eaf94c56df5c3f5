"""The comparable pairs, and the weighted share of them that a ranking puts in order.

A pair is an event i before the horizon and a partner j from the same stratum, who either outlives
i or had a competing event first. It scores s = 1 if i has the higher risk, ½ for a tie, and else 0.
For pair weights w,

    C = Σ w s / Σ w

A subject's influence on C is Σ w (s - C) over its own pairs, divided by Σ w over all pairs. The
squares of these sum to the variance: the infinitesimal jackknife. So all that is needed is Σ w s
and Σ w for each subject, which the kernel finds without listing the pairs.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from concord._estimators.outcome import Outcome, Tau, Timeline
from concord._estimators.pair_weights import (
    GroupWeights,
    PairWeights,
    PartnerWeights,
)
from concord._estimators.results import Estimates, PairCounts, standard_error
from concord._kernels.arrays import Floats, Integers
from concord._kernels.counting import (
    pair_with_earlier,
    pair_with_later,
    pair_with_later_by_group,
    pair_with_later_by_series,
    rank_risks,
)
from concord._kernels.ordering import Sorted, sort
from concord._kernels.products import dot_by_sample

EQUAL_WEIGHTS = PairWeights()


class Ranks(NamedTuple):
    """Risk scores, and their ranks within each segment. Scores within `tolerance` are tied."""

    risk: Floats
    tolerance: float
    rank: Integers
    window: Integers  # the range of ranks that tie with each row's; empty with no tolerance

    @classmethod
    def of(cls, risk: Floats, bounds: Integers, ordered: Sorted, tolerance: float = 0.0) -> "Ranks":
        """From the risks, and the same sorted within the segments."""
        return cls(risk, tolerance, *rank_risks(bounds, ordered.order, ordered.values, tolerance))


class Sums(NamedTuple):
    """Σ w s and Σ w, over the pairs of each row or of each sample."""

    score: Floats
    weight: Floats

    @classmethod
    def zeros(cls, length: int) -> "Sums":
        return cls(np.zeros(length), np.zeros(length))


class PairSums(NamedTuple):
    """All that C and its standard error are made of."""

    total: Sums  # by sample
    by_row: Sums  # each pair is credited to both its subjects, but see `Pairs` on clusters
    subject: Integers  # the outcome's row for each of those
    counts: Floats  # the four of `PairCounts`
    unweighted: Floats | None = None  # if pairs have weights: how many outlive each event

    def estimates(self, outcome: Outcome) -> Estimates:
        estimate, total_weight = _share(outcome, self.total)
        by_sample = outcome.samples, -1
        influence = self.by_row.weight.reshape(by_sample) * -estimate[:, None]
        influence += self.by_row.score.reshape(by_sample)
        influence /= total_weight[:, None]
        by_subject = np.bincount(self.subject, influence.ravel(), len(outcome.time))
        influence = outcome.by_cluster(by_subject).reshape(by_sample)
        kind = int if outcome.weights is None else float
        counts = PairCounts(*(kind(max(count, 0)) for count in self.counts.tolist()))
        return Estimates(estimate, standard_error(influence), influence, counts)


class Pairs:
    """The pairs of one outcome under one ranking.

    A cluster's influence is the sum of its subjects', so a pair inside one cluster is in it twice.
    As a rule such pairs are few, and that is kept: it is what R does, and it offsets some of the
    narrowness of an interval from few clusters. But where the strata follow the clusters it would
    up to double the standard error, so there such a pair counts once, if `cluster_pairs_once`.
    """

    def __init__(self, outcome: Outcome, ranks: Ranks, *, cluster_pairs_once: bool = True) -> None:
        self.outcome = outcome
        self.ranks = ranks
        self.cluster_pairs_once = cluster_pairs_once
        self._sweep = _Sweep(outcome.timeline, ranks, outcome.timeline.subject)
        self._swept: dict[tuple[str, int], tuple[Any, Sums]] = {}

    def concordance(
        self, tau: Tau, weights: PairWeights = EQUAL_WEIGHTS, *, with_se: bool
    ) -> Estimates:
        """C over the pairs whose event is before `tau`."""
        if with_se:
            return self.sums(tau, weights).estimates(self.outcome)
        estimate, _ = _share(self.outcome, self._total(tau, weights))
        return Estimates(estimate)

    def sums(self, tau: Tau, weights: PairWeights = EQUAL_WEIGHTS) -> PairSums:
        """Credit every pair to its event, which gives the totals, and then to its partner."""
        line = self.outcome.timeline
        case = self.outcome.cases(tau)
        by_row = Sums.zeros(len(case))

        # The counts leave out the pair weights, so the main sweep does too, and is scaled after.
        main = _Product(case, line.weight)
        counts = np.array(self._sweep.credit_events(main, by_row))
        if self.outcome.competing is not None:
            with_competing = _Product(case, line.weight, competing=True)
            counts += self._sweep.credit_events(with_competing, Sums.zeros(len(case)))
        unweighted = None
        if weights is not EQUAL_WEIGHTS:
            factor = _main_factor(weights)
            main = _Product(case * factor, line.weight)
            unweighted = by_row.weight
            by_row = Sums(by_row.score * factor, by_row.weight * factor)
        for product in self._further_products(case, weights):
            self._sweep.credit_events(product, by_row)
        total = self._by_sample(by_row)

        self._sweep.credit_partners(main, by_row)
        for product in self._further_products(case, weights):
            self._sweep.credit_partners(product, by_row)
        if self.cluster_pairs_once and self.outcome.strata_follow_clusters:
            products = chain([main], self._further_products(case, weights))
            self._uncredit_within_clusters(products, by_row)
        return PairSums(total, by_row, line.subject, counts, unweighted)

    def _total(self, tau: Tau, weights: PairWeights) -> Sums:
        samples = self.outcome.samples
        case = self.outcome.cases(tau)
        total = Sums.zeros(samples)
        for by_event, factor in self._parts(weights):
            scale = case * factor
            total.score[:] += dot_by_sample(by_event.score, scale, samples)
            total.weight[:] += dot_by_sample(by_event.weight, scale, samples)
        return total

    def _parts(self, weights: PairWeights) -> Iterator[tuple[Sums, Floats | float]]:
        """Each event's sums over some of its partners, and the factor that the event gives them."""
        survivor = weights.survivor
        if isinstance(survivor, PartnerWeights):
            yield self._kept(self._with_unlike_partners, survivor), weights.event
        else:
            yield self._kept(self._by_event, 1.0), _main_factor(weights)
        if self.outcome.competing is not None:
            yield self._kept(self._with_competing, weights.competing), weights.event

    def _kept(self, sweep: Callable[[Any], Sums], partners: Any) -> Sums:
        """A sweep serves every horizon and estimator that weighs the partners in the same way."""
        key = sweep.__name__, id(partners)
        if key not in self._swept:
            self._swept[key] = partners, sweep(partners)  # while it is held, its id is not reused
        return self._swept[key][1]

    def _by_event(self, partners: Floats | float, *, competing: bool = False) -> Sums:
        """Each event's sums, with its own weight 1, over those who outlive it or the competing."""
        line = self.outcome.timeline
        sums = Sums.zeros(len(line.time))
        product = _Product(line.event.astype(float), line.weight * partners, competing)
        self._sweep.credit_events(product, sums)
        return sums

    def _with_competing(self, partners: Floats | float) -> Sums:
        return self._by_event(partners, competing=True)

    def _with_unlike_partners(self, partners: PartnerWeights) -> Sums:
        """One sweep gives what the terms of their series would, at one sweep each."""
        line = self.outcome.timeline
        rows = line.bounds, line.time, self._sweep.rank, line.ended, line.weight
        if isinstance(partners, GroupWeights):
            return Sums(*pair_with_later_by_group(*rows, partners.group, partners.inverse_g))
        series = partners.hazard, partners.ratio, partners.terms
        return Sums(*pair_with_later_by_series(*rows, *series))

    def _by_sample(self, by_row: Sums) -> Sums:
        by_sample = self.outcome.samples, -1
        return Sums(by_row.score.reshape(by_sample).sum(1), by_row.weight.reshape(by_sample).sum(1))

    def _further_products(self, case: Floats, weights: PairWeights) -> Iterator["_Product"]:
        """What `_main_factor` leaves out: the weights that depend on the partner."""
        partner = self.outcome.timeline.weight
        if isinstance(weights.survivor, PartnerWeights):
            event = case * weights.event
            for for_event, for_partner in weights.survivor.series():
                yield _Product(event * for_event, partner * for_partner)
        if self.outcome.competing is not None:
            yield _Product(case * weights.event, partner * weights.competing, competing=True)

    def _uncredit_within_clusters(self, products: Iterable["_Product"], by_row: Sums) -> None:
        """Take back one of the two credits for each pair whose subjects share a cluster.

        The kernel finds those pairs if each cluster of each stratum is made a segment.
        """
        line = self.outcome.timeline
        assert self.outcome.cluster is not None
        cluster = self.outcome.cluster.take(line.subject)
        order = cluster.argsort(kind="stable")  # by cluster, then by stratum and time as before
        stratum = np.arange(len(line.bounds) - 1).repeat(np.diff(line.bounds))
        changes = (np.diff(cluster.take(order)) != 0) | (np.diff(stratum.take(order)) != 0)
        bounds = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(order)]])
        regrouped = Timeline(
            bounds,
            subject=line.subject.take(order),
            time=line.time.take(order),
            event=line.event.take(order),
            ended=line.ended.take(order),
            weight=line.weight.take(order),
        )

        risk = self.ranks.risk.take(regrouped.subject)
        segment = np.append(0, changes.cumsum()).astype(np.min_scalar_type(len(bounds)))
        ranks = Ranks.of(risk, bounds, sort(risk, segment), self.ranks.tolerance)
        sweep = _Sweep(regrouped, ranks, np.arange(len(order)))
        within = Sums.zeros(len(order))
        for product in products:
            sweep.credit_events(product.take(order), within)
        by_row.score[order] -= within.score
        by_row.weight[order] -= within.weight


class _Product(NamedTuple):
    """Weights that the kernel can take: event[i] * partner[j], for one kind of partner."""

    event: Floats
    partner: Floats
    competing: bool = False  # those with an earlier competing event, not those who outlive i

    def take(self, rows: Integers) -> "_Product":
        return _Product(self.event.take(rows), self.partner.take(rows), self.competing)


class _Sweep:
    """The kernel, on one timeline. Its methods add to `sums`, and return the four counts."""

    def __init__(self, line: Timeline, ranks: Ranks, rows: Integers) -> None:
        self.line = line
        self.rank = ranks.rank.take(rows)
        self.window = ranks.window[rows] if ranks.tolerance else ranks.window

    def credit_events(self, product: _Product, sums: Sums) -> tuple[float, ...]:
        """Credit each pair to its event, which wins if it has the higher risk."""
        kernel = pair_with_earlier if product.competing else pair_with_later
        return kernel(
            *self._rows(product),
            row_weight=product.event,
            partner_weight=product.partner,
            wins_if_higher=True,
            score=sums.score,
            weight=sums.weight,
        )

    def credit_partners(self, product: _Product, sums: Sums) -> tuple[float, ...]:
        """Credit each pair to its partner, which wins if it has the lower risk."""
        kernel = pair_with_later if product.competing else pair_with_earlier
        return kernel(
            *self._rows(product),
            row_weight=product.partner,
            partner_weight=product.event,
            wins_if_higher=False,
            score=sums.score,
            weight=sums.weight,
        )

    def _rows(self, product: _Product) -> tuple[np.ndarray, ...]:
        line = self.line
        leaves_first = line.ended & ~line.event if product.competing else line.ended
        return line.bounds, line.time, self.rank, self.window, leaves_first


def _main_factor(weights: PairWeights) -> Floats | float:
    """The part of the weight that an event shares with all who outlive it."""
    if isinstance(weights.survivor, PartnerWeights):
        return weights.event  # the first term of the series is 1
    return weights.event * weights.survivor


def _share(outcome: Outcome, total: Sums) -> tuple[Floats, Floats]:
    """C and the total weight. Both are NaN for a sample with no pairs."""
    nothing = 0.0
    if outcome.entry is not None:  # it subtracts weights, which can leave rounding error for zero
        nothing = 1e-12 * outcome.timeline.weight.max() ** 2
    weight = np.where(total.weight > nothing, total.weight, np.nan)
    return np.minimum(np.maximum(total.score / weight, 0), 1), weight
