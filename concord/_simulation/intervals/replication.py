"""What the simulated studies of one design share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from concord._estimators import cox_fit
from concord._estimators.cox_fit import FULL
from concord._estimators.outcome import Outcome
from concord._estimators.registry import ESTIMATORS
from concord._estimators.scoring import Prediction, Scoring
from concord._kernels.arrays import Flags, Floats
from concord._models.cohort_model import Fits, by_cause
from concord._simulation.intervals.designs import StudyDesign, Uncensored
from concord._simulation.intervals.follow_up import HORIZON
from concord._validation.dropout import ScoredCohort
from concord._validation.horizons import Times, times_and_weights
from concord._validation.optimism import cluster_df
from concord._validation.row_order import canonical_order

_POPULATION = 80  # subjects for each of a study's, to find the true values that they share
_SMALLEST_POPULATION = 12  # the same, for a study that is too large for that
# These depend on the censoring, so their true values are those of censored subjects.
DEPEND_ON_CENSORING = ("harrell", "gonen_heller", "cox_slope")


class Interval(NamedTuple):
    measure: str
    quantity: str  # "value", of the larger model or the better score, or "difference"
    estimate: float | Floats  # an array for a stack of samples
    lower: float | Floats
    upper: float | Floats


COLUMNS = ["replicate", *Interval._fields, "truth"]


@dataclass(frozen=True, eq=False)
class Replication:
    """What all the replicates share."""

    design: StudyDesign
    widths: tuple[int, int]  # the number of predictors in the base model, and in the larger one
    population: Uncensored
    dropout_rate: float
    rng: np.random.Generator  # for the subjects
    resampling: np.random.Generator  # as a report with the same seed has

    @classmethod
    def of(
        cls, design: StudyDesign, base: int, censoring: float | None, seed: int
    ) -> "Replication":
        resampling = np.random.default_rng(seed)
        (rng,) = resampling.spawn(1)
        size = max(min(_POPULATION * design.n, 250_000), _SMALLEST_POPULATION * design.n)
        population = design.draw_population(size, rng)
        if censoring is None:
            rate = 1.0
        else:  # a subject is censored if the rate is above this ratio
            ratios = population.dropout_time / population.outcome.time
            rate = float(np.quantile(ratios, censoring)) if censoring else 0.0
        return cls(design, (base, len(design.coefficients)), population, rate, rng, resampling)

    @property
    def given(self) -> Times:
        """The times that a report on these studies is given."""
        return Times() if self.design.follow_up is None else Times(HORIZON, HORIZON)

    @cached_property
    def horizon(self) -> float:
        """For existing models."""
        if self.given.horizon is not None:
            return self.given.horizon
        seen = replace(self.population.censored(self.dropout_rate), strata=None)
        score = Prediction(self.population.design @ self.design.coefficients)
        times = times_and_weights([ScoredCohort.of_scores(seen, [score])], self.given).times
        assert times.horizon is not None
        return times.horizon

    @cached_property
    def last_coefficient(self) -> float:
        """In the population. A frailty, which the model leaves out, draws it towards zero."""
        outcome = self.population.censored(self.dropout_rate)
        return float(cox_fit.fit(outcome, self.population.design).coefficients[0, -1])

    def draw(self) -> tuple[Outcome, Floats]:
        """Censored subjects and their predictors, in the order in which a report resamples."""
        subjects = self.design.draw(self.rng)
        outcome = subjects.censored(self.dropout_rate)
        order = canonical_order(outcome, subjects.design)
        return outcome.take(order), subjects.design[order]

    def fit(self, outcome: Outcome, x: Floats) -> list[Fits]:
        causes = by_cause(outcome.with_usual_weights())
        return [
            tuple(cox_fit.fit(cause, x[:, :width], precision=FULL) for cause in causes)
            for width in self.widths
        ]


def is_in_subgroup(x: Floats) -> Flags:
    return x[:, 0] > 0


class _Apparent(NamedTuple):
    """A subgroup's C, as `subgroup_c` takes it."""

    estimate: float
    se: float
    df: float


def in_subgroup(outcome: Outcome, score: Floats, x: Floats, tau: float | None) -> _Apparent:
    members = is_in_subgroup(x)
    scoring = Scoring(outcome.take(members), Prediction(score[members]))
    uno = scoring.result(ESTIMATORS["uno"], tau or np.inf)
    return _Apparent(uno.estimate, uno.se, cluster_df(scoring.outcome))
