"""The definitions, pair by pair: slow, obvious, and sharing no code with concord."""

import math
from collections import Counter
from functools import cache
from itertools import combinations


def censoring_curve(time, event, weight, at, before):
    g = 1.0
    for t in sorted(set(time)):
        if t > at or (before and t == at):
            break
        rows = list(zip(time, event, weight, strict=True))
        censored = sum(w for u, e, w in rows if u == t and not e)
        at_risk = censored + sum(w for u, _, w in rows if u > t)
        g *= 1 - censored / at_risk if censored else 1
    return g


def censoring_hazard(time, ended, weight, ratio, at):
    """Efron's cumulative hazard of censoring just before `at`. Untied, it is Breslow's."""
    rows = list(zip(time, ended, weight, ratio, strict=True))
    hazard = 0.0
    for t in {t for t in time if t < at}:
        staying = sum(w * r for u, _, w, r in rows if u > t)
        leaving = [(w, r) for u, e, w, r in rows if u == t and not e and w]
        for gone in range(len(leaving)):
            still_there = (1 - gone / len(leaving)) * sum(w * r for w, r in leaving)
            hazard += sum(w for w, _ in leaving) / len(leaving) / (staying + still_there)
    return hazard


def censoring_groups(strata):
    """Each subject's stratum, unless it is one of ten or more that have under 20 rows."""
    small = {stratum for stratum, size in Counter(strata).items() if size < 20}
    return ["pool" if stratum in small and len(small) >= 10 else stratum for stratum in strata]


def strata_follow_clusters(strata, cluster):
    pairs = [(i, j) for i, j in combinations(range(len(strata)), 2) if strata[i] == strata[j]]
    return 5 * sum(cluster[i] == cluster[j] for i, j in pairs) > len(pairs)


def concordance(
    time,
    event,
    risk,
    *,
    uno=False,
    tau=None,
    strata=None,
    weights=None,
    entry=None,
    censoring=None,
    convention="concord",
    competing=None,
    cluster=None,
    censoring_ratio=None,
    risk_groups=None,
):
    """The estimate and its jackknife standard error, or None if no pair is comparable.

    `risk` is a list or, for Antolini's C, a function of the subject and the time.
    """
    n = len(time)
    as_in_r = convention == "r-survival"
    once = strata and cluster and not as_in_r and strata_follow_clusters(strata, cluster)
    strata = strata or [0] * n
    weights = weights or [1] * n
    competing = competing or [False] * n
    cluster = cluster or range(n)
    ended = [bool(a or b) for a, b in zip(event, competing, strict=True)]
    groups = strata if as_in_r and not censoring_ratio else censoring_groups(strata)
    if risk_groups:
        groups = list(zip(groups, risk_groups, strict=True))
    tolerance = 1e-8 if convention == "scikit-survival" else 0

    @cache
    def group_g(group, at):
        peers = [j for j in range(n) if groups[j] == group]
        source = [[column[j] for j in peers] for column in (time, ended, weights)]
        if censoring_ratio:
            return math.exp(-censoring_hazard(*source, [censoring_ratio[j] for j in peers], at))
        if censoring:
            source = [*censoring, [1] * len(censoring[0])]
        return censoring_curve(*source, at, convention != "scikit-survival") if uno else 1

    def g(subject, at):
        return group_g(groups[subject], at) ** (censoring_ratio[subject] if censoring_ratio else 1)

    pairs = []
    for i in range(n):
        late = tau is not None and (time[i] > tau if as_in_r else time[i] >= tau)
        if not event[i] or late or not weights[i]:
            continue
        for j in (j for j in range(n) if strata[j] == strata[i] and weights[j]):
            outlives = time[j] > time[i] or (time[j] == time[i] and not event[j])
            if (outlives or competing[j]) and (entry is None or entry[j] < time[i]):
                gap = risk(i, time[i]) - risk(j, time[i]) if callable(risk) else risk[i] - risk[j]
                score = 0.5 if abs(gap) <= tolerance else float(gap > 0)
                seen = g(i, time[i]) * g(j, min(time[i], time[j]))
                pairs.append((i, j, weights[i] * weights[j] / seen, score))
    total = sum(weight for _, _, weight, _ in pairs)
    if not total:
        return None
    estimate = sum(weight * score for _, _, weight, score in pairs) / total
    influence = dict.fromkeys(cluster, 0.0)
    for i, j, weight, score in pairs:
        units = [cluster[i], cluster[j]]
        for unit in set(units) if once else units:
            influence[unit] += weight * (score - estimate) / total
    return estimate, math.hypot(*influence.values())


def gonen_heller(predictor, ties="half"):
    pairs = [(a, b) for a, b in combinations(predictor, 2) if ties == "half" or a != b]
    return math.fsum(1 / (1 + math.exp(-abs(a - b))) for a, b in pairs) / len(pairs)
