"""Studies with clusters, strata, competing events or informative drop-out, to test a report on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri
from scipy.stats import qmc

from concord._estimators.outcome import Outcome
from concord._estimators.risk_groups import GroupedWeights, in_groups
from concord._kernels.arrays import Floats
from concord._simulation.intervals.follow_up import FOLLOW_UP, YEARLY_HAZARD
from concord._simulation.intervals.hard_designs import HARD_DESIGNS

GROUPS = ("clusters", "strata", "centres", "pairs")
_OTHER_DRAWS = 4  # besides the predictors: three times, and a group's effect
_CLUSTER_SIZE = 10
_STRATA = 4
_CENTRE_SIZE = 20
_GROUP_SD = 0.5  # of the log hazard ratios between groups
_COMPETING_RATE = 0.5  # as a share of the event's


class Uncensored(NamedTuple):
    """Subjects before anyone is censored."""

    outcome: Outcome
    design: Floats
    dropout_time: Floats  # if drop-out had a baseline rate of 1

    def censored(self, rate: float) -> Outcome:
        """What is seen of them when drop-out has this baseline rate."""
        outcome = self.outcome
        with np.errstate(divide="ignore"):
            leaves = self.dropout_time / rate
        seen = outcome.time <= leaves
        return replace(
            outcome,
            time=np.minimum(outcome.time, leaves),
            event=outcome.event & seen,
            competing=None if outcome.competing is None else outcome.competing & seen,
        )


@dataclass(frozen=True)
class StudyDesign:
    """Normal predictors with these log hazard ratios, and exponential times."""

    n: int
    coefficients: Floats
    groups: str | None
    competing: bool
    dropout: float
    follow_up: str | None = None  # a pattern, in place of drop-out at a constant rate

    @property
    def hazard(self) -> float:
        """Of the event, for an average subject."""
        if self.follow_up in HARD_DESIGNS:
            return HARD_DESIGNS[self.follow_up].hazard
        return 1.0 if self.follow_up is None else YEARLY_HAZARD

    def draw(self, rng: np.random.Generator) -> Uncensored:
        """The subjects of one study."""
        normals = rng.standard_normal((self.n, len(self.coefficients) + _OTHER_DRAWS))
        return self._subjects(normals, _CLUSTER_SIZE)

    def draw_population(self, size: int, rng: np.random.Generator) -> Uncensored:
        """At least `size` subjects from the same strata and centres, to find true values in.

        Error in a true value lowers the coverage that is measured against it. Sobol points are
        spread evenly, which gives true values several times as precise as random subjects do.
        """
        sobol = qmc.Sobol(len(self.coefficients) + _OTHER_DRAWS, seed=rng)
        points = sobol.random_base2(int(np.ceil(np.log2(size)))) + 2.0**-31  # never zero
        return self._subjects(ndtri(rng.permutation(points)), cluster_size=1)

    def _subjects(self, normals: Floats, cluster_size: int) -> Uncensored:
        size = len(normals)
        event_draw, dropout_draw, competing_draw = -log_ndtr(normals[:, :3].T)  # exponential
        group_draw = normals[:, 3]
        x = normals[:, _OTHER_DRAWS:]
        if self.follow_up in HARD_DESIGNS:
            course = HARD_DESIGNS[self.follow_up].course(x, self.coefficients, normals[:, 1])
            time = event_draw / (self.hazard * np.exp(course.log_hazard_ratio))
            outcome = Outcome(time, np.ones(size, bool), strata=course.strata)
            return Uncensored(outcome, course.x, course.leaves)

        groups = self._group_count(size, cluster_size)
        group = np.arange(size) % groups
        if self.groups in ("clusters", "pairs"):
            effect = _GROUP_SD * group_draw[group]
        else:  # the same strata or centres in every study
            effect = _GROUP_SD * ndtri((group + 0.5) / groups)
        if self.groups == "clusters":  # the first predictor describes the cluster, not the subject
            x[:, 0] = x[group, 0]

        score = x @ self.coefficients
        time = event_draw / (self.hazard * np.exp(score + effect))
        standard = score / (np.linalg.norm(self.coefficients) or 1)
        dropout_time = dropout_draw / np.exp(self.dropout * standard)
        if self.follow_up is not None:
            dropout_time = FOLLOW_UP[self.follow_up](standard, normals[:, 1])
        outcome = Outcome(
            time,
            np.ones(size, bool),
            strata=group if self.groups in ("strata", "centres", "pairs") else None,
            cluster=group if self.groups in ("clusters", "centres") else None,
        )
        if self.competing:
            other = competing_draw / (_COMPETING_RATE * self.hazard * np.exp(x[:, 0] / 2))
            first = np.minimum(time, other)
            outcome = replace(outcome, time=first, event=time <= other, competing=other < time)
        if self.follow_up == "whole years":
            outcome = replace(outcome, time=np.ceil(outcome.time))
        return Uncensored(outcome, x, dropout_time)

    def _group_count(self, size: int, cluster_size: int) -> int:
        counts = {
            None: 1,
            "clusters": size // cluster_size,
            "strata": _STRATA,
            "centres": self.n // _CENTRE_SIZE,
            "pairs": size // 2,
        }
        return counts[self.groups]


def stacked(outcomes: Sequence[Outcome]) -> Outcome:
    """Samples of one design and kind of weights, end to end. None share a stratum or cluster."""
    columns: dict[str, Any] = {}
    for name in ("time", "event", "competing", "strata", "cluster"):
        parts = [getattr(outcome, name) for outcome in outcomes]
        if parts[0] is None:
            continue
        if name in ("strata", "cluster"):
            parts = [codes + k * (codes.max() + 1) for k, codes in enumerate(parts)]
        columns[name] = np.concatenate(parts)
    stack = Outcome(**columns, samples=len(outcomes))
    kinds = [outcome.censoring for outcome in outcomes]
    curves = [kind.curves for kind in kinds if isinstance(kind, GroupedWeights)]
    if not curves:
        return stack
    strata = stacked([each.outcome.with_usual_weights() for each in curves]).strata
    return in_groups(stack, np.concatenate([each.groups for each in curves]), strata)
