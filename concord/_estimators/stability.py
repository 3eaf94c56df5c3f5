"""Whether a few large weights make Uno's C unstable, and a horizon that would leave them out."""

import numpy as np

from concord._estimators.kaplan_meier import SMALLEST_STABLE_G, round_down
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.pair_weights import ExponentialWeights, GroupWeights, PairWeights
from concord._estimators.pairs import Pairs, PairSums
from concord._kernels.arrays import Floats
from concord._kernels.curves import largest_from
from concord._kernels.products import dot

_HEAVY = SMALLEST_STABLE_G**-2
# Weights are unstable when they cut the effective number of events to less than this share.
# In simulations, that is about where the SD of Uno's C passes 1.5 times that of Harrell's.
_SMALLEST_STABLE_EFFICIENCY = 0.75


def caution_about_weights(pairs: Pairs, tau: Tau, weights: PairWeights, sums: PairSums) -> str:
    """A sentence if the weights do much harm, and otherwise nothing. A stack gets none."""
    outcome = pairs.outcome
    if outcome.samples > 1:
        return ""
    if isinstance(weights.survivor, ExponentialWeights) and not weights.survivor.usable.all():
        return (
            "The Cox model of censoring gives some subjects almost no chance of being followed. "
            "Use an earlier tau, or transform the predictors in `censoring_by`."
        )
    case = outcome.cases(tau)
    heaviest = _heaviest_pair(outcome, weights) * (case > 0)
    if heaviest.max(initial=0) <= _HEAVY:
        return ""

    if isinstance(weights.survivor, ExponentialWeights):  # a partner can be heavy too
        who = "subjects"
        weighted = sums.by_row.weight
        unweighted = pairs.sums(tau).by_row.weight
    else:
        who = "events"
        assert sums.unweighted is not None
        unweighted = sums.unweighted
        weighted = unweighted * heaviest
    efficiency = _effective_number(weighted) / _effective_number(unweighted)
    if not efficiency < _SMALLEST_STABLE_EFFICIENCY:
        return ""

    caution = (
        f"A few {who} dominate Uno's weights (the largest is {heaviest.max():,.0f}), which cuts "
        f"their effective number by {1 - efficiency:.0%}."
    )
    line = outcome.timeline
    by_rule = outcome.horizon_by_rule or np.inf
    # G may differ between subjects, so a weight can be heavy before the rule's horizon.
    suggested = min(by_rule, round_down(line.time[heaviest > _HEAVY].min()))
    if case[line.time < suggested].any():
        caution += f" Consider tau={suggested:.12g}."
    return caution


def _heaviest_pair(outcome: Outcome, weights: PairWeights) -> Floats:
    """For each event, the largest weight among its pairs."""
    if isinstance(weights.survivor, GroupWeights):  # whole groups share a G, so take the average
        return weights.event * outcome.inverse_g
    if not isinstance(weights.survivor, ExponentialWeights):
        return np.multiply(weights.event, weights.survivor)
    partner = weights.survivor.largest
    if outcome.competing is not None:
        line = outcome.timeline
        competing = (line.ended & ~line.event & (line.weight > 0)) * weights.competing
        # Run backwards, to find the largest up to each time.
        bounds = len(line.time) - line.bounds[::-1]
        earlier = largest_from(bounds, line.time[::-1].copy(), competing[::-1].copy())[::-1]
        partner = np.maximum(partner, earlier)
    return weights.event * partner


def _effective_number(totals: Floats) -> float:
    """Kish's: how many subjects with equal shares of the pairs would be as precise."""
    squares = dot(totals, totals)
    return totals.sum() ** 2 / squares if squares else np.nan
