"""Running products and sums over time: Kaplan-Meier, cumulative hazards and incidence."""

import numpy as np

from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.compiled import kernel

_BLOCK = 512  # subjects, few enough to stay in the processor's cache


@kernel()
def censoring_curve(
    bounds: Integers, time: Floats, ended: Flags, weight: Floats, before: bool
) -> Floats:
    """The Kaplan-Meier curve of censoring at (or just `before`) each row's time.

    Each segment is sorted by time and has its own curve. A row is censored unless it `ended`.
    """
    curve = np.empty(len(time))
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        # First `curve` holds the weight after each row, summed from the end to keep the tail exact.
        later = 0.0
        for i in range(stop - 1, start - 1, -1):
            curve[i] = later
            later += weight[i]
        survival = 1.0
        first = start
        while first < stop:
            last = first
            censored = 0.0
            while last < stop and time[last] == time[first]:
                censored += weight[last] * (not ended[last])
                last += 1
            still_followed = curve[last - 1]
            at_risk = still_followed + censored  # events at this time have already left
            after = survival * (still_followed / at_risk) if at_risk > 0 else survival
            for i in range(first, last):
                curve[i] = survival if before else after
            survival = after
            first = last
    return curve


@kernel()
def influence_through_g(time: Floats, known: Flags, weight: Floats, direct: Floats) -> Floats:
    """Each row's influence on a weighted estimate by way of the curve of censoring, in time order.

    A censored subject passes its weight on to those followed for longer, and with it the mean of
    their `direct` influences. The result is what each passed on, less what it was expected to.
    """
    rows = len(time)
    weight_after = np.zeros(rows)
    direct_after = np.zeros(rows)
    for i in range(rows - 2, -1, -1):
        weight_after[i] = weight_after[i + 1] + weight[i + 1]
        direct_after[i] = direct_after[i + 1] + direct[i + 1]
    influence = np.empty(rows)
    expected = 0.0
    first = 0
    while first < rows:
        last = first
        lost = 0.0
        while last < rows and time[last] == time[first]:
            lost += weight[last] * (not known[last])
            last += 1
        left = weight_after[last - 1]
        passed_on = direct_after[last - 1] / left if left > 0 else 0.0
        step = passed_on * lost / (left + lost) if left > 0 else 0.0
        for i in range(first, last):  # events at this time have already left
            influence[i] = weight[i] * ((passed_on - step) * (not known[i]) - expected)
        expected += step
        first = last
    return influence


@kernel()
def sum_before(bounds: Integers, time: Floats, steps: Floats, at: Floats) -> Floats:
    """For each row i, the sum of its segment's `steps` at times before `at[i]`, also in order."""
    sums = np.empty(len(time))
    for segment in range(len(bounds) - 1):
        passed, stop = bounds[segment], bounds[segment + 1]
        total = 0.0
        for i in range(passed, stop):
            while passed < stop and time[passed] < at[i]:
                total += steps[passed]
                passed += 1
            sums[i] = total
    return sums


@kernel()
def largest_from(bounds: Integers, time: Floats, values: Floats) -> Floats:
    """For each row, the largest of its segment's `values` at that time or later, or else zero."""
    largest = np.empty(len(time))
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        so_far = 0.0
        for i in range(stop - 1, start - 1, -1):
            so_far = max(so_far, values[i])
            largest[i] = so_far
        for i in range(start + 1, stop):
            if time[i] == time[i - 1]:
                largest[i] = largest[i - 1]
    return largest


@kernel()
def cumulative_incidence(
    step_bounds: Integers,
    steps: Floats,
    competing_steps: Floats,
    bounds: Integers,
    ratio: Floats,
    competing_ratio: Floats,
    coarse: Flags,
) -> Floats:
    """Each subject's risk of the event, from the baseline `steps` and hazard ratios of two causes.

    Each segment of the subjects has a segment of the steps.
    It is the product limit, as in riskRegression::CSC. That overshoots in a large step of the
    hazard, so with `coarse` times each step is spread over its interval, as in R's survfit.
    """
    risks = np.zeros(len(ratio))
    event_free = np.ones(len(ratio))
    for segment in range(len(bounds) - 1):
        is_coarse = coarse[segment]
        for start in range(bounds[segment], bounds[segment + 1], _BLOCK):
            block = slice(start, min(start + _BLOCK, bounds[segment + 1]))
            risk, free = risks[block], event_free[block]
            ratios, competing_ratios = ratio[block], competing_ratio[block]
            for k in range(step_bounds[segment], step_bounds[segment + 1]):
                step, competing_step = steps[k], competing_steps[k]
                for i in range(len(risk)):
                    hazard = step * ratios[i]
                    all_causes = hazard + competing_step * competing_ratios[i]
                    if is_coarse:
                        exposed = -free[i] * np.expm1(-all_causes) / max(all_causes, 1e-300)
                    else:  # no more leave than are left
                        exposed = free[i] / (all_causes if all_causes > 1.0 else 1.0)
                    risk[i] += exposed * hazard
                    free[i] -= exposed * all_causes
    return risks
