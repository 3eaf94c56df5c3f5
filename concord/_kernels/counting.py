"""The pair-counting kernel behind every C that looks at outcomes, in O(n log n).

It sweeps through time, keeping the weight of the subjects passed so far in a tree over the ranks of
their risks. A node has 16 slots, each holding the weight in the slots to its left. So a look-up
reads one number a level, and an insertion is one vector addition a level, with no branches.
"""

import numpy as np
from numba import uint64

from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.compiled import kernel
from concord._kernels.vector import add_to_the_right, prefetch

_AHEAD = 16  # rows: a large tree outgrows the cache, so each row's nodes are fetched early


@kernel()
def rank_risks(
    bounds: Integers, order: Integers, risk: Floats, tolerance: float
) -> tuple[Integers, Integers]:
    """Each row's dense rank within its segment, from the sorting order and the sorted risks.

    With a tolerance, also each row's window: the half-open range of ranks that tie with it.
    """
    rank = np.empty(len(risk), np.int32)
    window = np.empty((len(risk) if tolerance > 0 else 0, 2), np.int32)
    for segment in range(len(bounds) - 1):
        start, stop = bounds[segment], bounds[segment + 1]
        current = -1
        previous = np.nan
        for i in range(start, stop):
            current += risk[i] != previous
            rank[order[i]] = current
            previous = risk[i]
        if tolerance == 0:
            continue
        low = high = start
        for i in range(start, stop):
            while risk[i] - risk[low] > tolerance:
                low += 1
            while high + 1 < stop and not risk[high + 1] - risk[i] > tolerance:
                high += 1
            window[order[i], 0] = rank[order[low]]
            window[order[i], 1] = rank[order[high]] + 1
    return rank, window


@kernel(inline="always")
def _insert(tree: Floats, levels: Integers, rank: int, weight: float) -> None:
    slot = uint64(rank)  # unsigned, which spares Numba's test for negative indexes
    for level in range(len(levels)):
        node = uint64(levels[level]) + (slot & ~uint64(15))
        add_to_the_right(tree, node, slot & uint64(15), weight)
        slot >>= uint64(4)


@kernel(inline="always")
def _fetch(tree: Floats, levels: Integers, rank: int) -> None:
    for level in range(min(len(levels), 2)):
        node = uint64(levels[level]) + ((uint64(rank) >> uint64(4 * level)) & ~uint64(15))
        prefetch(tree, node)
        prefetch(tree, node + uint64(8))


@kernel(inline="always")
def _weight_below(tree: Floats, levels: Integers, low: int, high: int) -> tuple[float, float]:
    below_low = below_high = 0.0
    for level in range(len(levels)):
        start = uint64(levels[level])
        shift = uint64(4 * level)
        below_low += tree[start + (uint64(low) >> shift)]
        below_high += tree[start + (uint64(high) >> shift)]
    return below_low, below_high


@kernel()
def _empty_tree(rank: Integers) -> tuple[Floats, Integers]:
    """A tree with room for these ranks and one more, and where each of its levels starts."""
    levels = np.empty(8, np.int64)
    ranks = size = depth = 0
    for i in range(len(rank)):
        ranks = max(ranks, rank[i] + 1)
    while ranks > 0:
        ranks >>= 4
        levels[depth] = size
        size += 16 * (ranks + 1)
        depth += 1
    memory = np.zeros(size + 16)
    aligned = -np.int64(memory.ctypes.data) % 128 // 8  # nodes on whole cache lines
    return memory[aligned:], levels[:depth]


@kernel()
def pair_with_later(
    bounds: Integers,
    time: Floats,
    rank: Integers,
    window: Integers,
    ended: Flags,
    row_weight: Floats,
    partner_weight: Floats,
    wins_if_higher: bool,
    score: Floats,
    weight: Floats,
) -> tuple[float, float, float, float]:
    """Pair each row i that `ended` with every j known to outlive it, in segments sorted by time.

    The pair weighs `row_weight[i] * partner_weight[j]`. The total weight of i's pairs is added to
    `weight[i]`, and that of the pairs it wins, with half of the ties, to `score[i]`.

    Returns the weight of the pairs in which i has the higher, the lower and the same risk, and of
    the pairs left out because both rows ended at one time.
    """
    higher = lower = same = tied_times = 0.0
    exact = len(window) == 0
    for segment in range(len(bounds) - 1):
        start, last = bounds[segment], bounds[segment + 1]
        tree, levels = _empty_tree(rank[start:last])
        later = 0.0
        while last > start:
            first = last - 1
            while first > start and time[first - 1] == time[first]:
                first -= 1
            # At one time, the censored outlive the rest. A row that is alone at its time takes the
            # events' path whatever it is, since a branch on it could not be predicted.
            alone = last - first == 1
            for j in range(first, last):
                _fetch(tree, levels, rank[max(j - _AHEAD, start)])
                if not alone and not ended[j]:
                    _insert(tree, levels, rank[j], partner_weight[j])
                    later += partner_weight[j]
            ended_together = 0.0
            for i in range(first, last):
                factor = row_weight[i] * ended[i]
                low, high = (rank[i], rank[i] + 1) if exact else (window[i, 0], window[i, 1])
                below, not_above = _weight_below(tree, levels, low, high)
                outranked = (below + not_above) / 2
                score[i] += factor * (outranked if wins_if_higher else later - outranked)
                weight[i] += factor * later
                higher += factor * below
                lower += factor * (later - not_above)
                same += factor * (not_above - below)
                tied_times += factor * ended_together
                ended_together += factor
            for i in range(first, last):
                if alone or ended[i]:
                    _insert(tree, levels, rank[i], partner_weight[i])
                    later += partner_weight[i]
            last = first
    return higher, lower, same, tied_times


@kernel()
def pair_with_earlier(
    bounds: Integers,
    time: Floats,
    rank: Integers,
    window: Integers,
    ended: Flags,
    row_weight: Floats,
    partner_weight: Floats,
    wins_if_higher: bool,
    score: Floats,
    weight: Floats,
) -> tuple[float, float, float, float]:
    """As `pair_with_later`, but pair each row i with every j that `ended` and that it outlives.

    It does not count tied times.
    """
    higher = lower = same = 0.0
    exact = len(window) == 0
    for segment in range(len(bounds) - 1):
        first, stop = bounds[segment], bounds[segment + 1]
        tree, levels = _empty_tree(rank[first:stop])
        earlier = 0.0
        while first < stop:
            last = first + 1
            while last < stop and time[last] == time[first]:
                last += 1
            # At one time, the rows that ended are paired first. They then become partners of the
            # censored, who outlive them.
            for turn_of_ended in (True, False):
                for i in range(first, last):
                    if ended[i] != turn_of_ended:
                        continue
                    _fetch(tree, levels, rank[min(i + _AHEAD, stop - 1)])
                    low, high = (rank[i], rank[i] + 1) if exact else (window[i, 0], window[i, 1])
                    below, not_above = _weight_below(tree, levels, low, high)
                    outranked = (below + not_above) / 2
                    factor = row_weight[i]
                    score[i] += factor * (outranked if wins_if_higher else earlier - outranked)
                    weight[i] += factor * earlier
                    higher += factor * below
                    lower += factor * (earlier - not_above)
                    same += factor * (not_above - below)
                if turn_of_ended:
                    for j in range(first, last):
                        if ended[j]:
                            _insert(tree, levels, rank[j], partner_weight[j])
                            earlier += partner_weight[j]
            first = last
    return higher, lower, same, 0.0


@kernel()
def pair_with_later_by_group(
    bounds: Integers,
    time: Floats,
    rank: Integers,
    ended: Flags,
    weight: Floats,
    group: Integers,
    factor: Floats,
) -> tuple[Floats, Floats]:
    """As `pair_with_later`, where the pair weighs `factor[group[j], i] * weight[j]`.

    Each group has a tree of its own, so one sweep serves them all. Returns each row's score,
    which it wins by the higher risk, and the weight of its pairs.
    """
    score = np.zeros(len(time))
    total = np.zeros(len(time))
    groups = len(factor)
    for segment in range(len(bounds) - 1):
        start, last = bounds[segment], bounds[segment + 1]
        tree, levels = _empty_tree(rank[start:last])
        trees = np.zeros((groups, len(tree)))
        later = np.zeros(groups)
        while last > start:
            first = last - 1
            while first > start and time[first - 1] == time[first]:
                first -= 1
            # At one time, the censored outlive the rest, and so go into the trees first.
            for turn_of_ended in (False, True):
                for j in range(first, last):
                    if ended[j] == turn_of_ended and weight[j] > 0:
                        _insert(trees[group[j]], levels, rank[j], weight[j])
                        later[group[j]] += weight[j]
                for i in range(first, last):
                    if turn_of_ended or not ended[i] or weight[i] == 0:
                        continue
                    for k in range(groups):
                        below, not_above = _weight_below(trees[k], levels, rank[i], rank[i] + 1)
                        score[i] += factor[k, i] * (below + not_above) / 2
                        total[i] += factor[k, i] * later[k]
            last = first
    return score, total


@kernel(fastmath={"reassoc", "contract"})
def pair_with_later_by_series(
    bounds: Integers,
    time: Floats,
    rank: Integers,
    ended: Flags,
    weight: Floats,
    hazard: Floats,
    ratio: Floats,
    terms: Integers,
) -> tuple[Floats, Floats]:
    """As `pair_with_later_by_group`, where the pair weighs `exp(hazard[i] * ratio[j]) * weight[j]`.

    Event i takes `terms[i]` terms of that series after the first. One sweep serves them all, since
    each node of a binary indexed tree holds its partners' sum for every term.
    """
    score = np.zeros(len(time))
    total = np.zeros(len(time))
    needed = terms + 1  # by the events up to each row, which are those still to come in the sweep
    powers = np.empty(needed.max())
    reciprocals = 1 / np.arange(1, len(powers) + 1)
    for segment in range(len(bounds) - 1):
        start, last = bounds[segment], bounds[segment + 1]
        ranks = 0
        for i in range(start, last):
            needed[i] = max(needed[i], needed[max(i - 1, start)])
            ranks = max(ranks, rank[i] + 1)
        tree = np.zeros((ranks + 1, needed[last - 1]))  # node 0 holds everyone
        while last > start:
            first = last - 1
            while first > start and time[first - 1] == time[first]:
                first -= 1
            used = powers[: needed[last - 1]]
            for turn_of_ended in (False, True):
                for j in range(first, last):
                    if ended[j] == turn_of_ended and weight[j] > 0:
                        _insert_series(tree, used, reciprocals, rank[j], weight[j], ratio[j])
                for i in range(first, last):
                    if not turn_of_ended and ended[i] and weight[i] > 0:
                        score[i], total[i] = _sum_series(tree, used, rank[i], hazard[i])
            last = first
    return score, total


@kernel(inline="always")
def _insert_series(
    tree: Floats, powers: Floats, reciprocals: Floats, rank: int, weight: float, ratio: float
) -> None:
    width = uint64(len(powers))
    for k in range(width):
        powers[k] = weight
        tree[0, k] += weight
        weight *= ratio * reciprocals[k]
    node = rank + 1
    while node < len(tree):
        for k in range(width):
            tree[uint64(node), k] += powers[k]
        node += node & -node


@kernel(inline="always")
def _sum_series(tree: Floats, powers: Floats, rank: int, hazard: float) -> tuple[float, float]:
    """The weight of the partners below this rank with half of those at it, and of them all."""
    width = uint64(len(powers))
    power = 1.0
    score = total = 0.0
    for k in range(width):
        powers[k] = power
        total += tree[0, k] * power
        power *= hazard
    low, high = rank, rank + 1  # the paths of the sums below the rank and up to it soon meet
    while max(low, high) > 0:
        node = max(low, high)
        in_node = 0.0
        for k in range(width):
            in_node += tree[uint64(node), k] * powers[k]
        score += in_node if low == high else in_node / 2
        low = low & (low - 1) if low == node else low
        high = high & (high - 1) if high == node else high
    return score, total
