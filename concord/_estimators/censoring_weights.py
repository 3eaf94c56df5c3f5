"""Inverse probability of censoring weights (IPCW): their one interface, and the usual kind.

G(t) is a subject's chance of being still uncensored at t. Whoever is still followed then weighs
1/G, and so stands in for those who are not. The three kinds differ in where G comes from:

    MarginalWeights   here             the Kaplan-Meier curve of censoring
    GroupedWeights    risk_groups.py   such a curve in each stratum and group of risk
    CoxWeights        censoring.py     a Cox model of drop-out

An `Outcome` holds one as its `censoring`. `_validation/dropout.py` decides which.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from concord._estimators.kaplan_meier import censoring_survival, inverse
from concord._estimators.pair_weights import PairWeights
from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.curves import censoring_curve, influence_through_g

if TYPE_CHECKING:
    from concord._estimators.outcome import Outcome, Tau
    from concord._estimators.status import Status


class CensoringWeights(ABC):
    """What the estimators ask of any kind of weights."""

    @property
    @abstractmethod
    def name(self) -> str:
        """In a table's `censoring_weights` column."""

    @abstractmethod
    def of_pairs(self, outcome: Outcome, tau: Tau) -> PairWeights:
        """For Uno's C: 1/G for the event of each pair, and 1/G for its partner."""

    @abstractmethod
    def of_statuses(self, status: Status) -> Floats:
        """For the measures at a horizon: 1/G just before each subject's status became known."""

    def take(self, rows: Integers | Flags) -> CensoringWeights:
        """The weights for a subset of the outcome's rows."""
        return self

    def event_free(self, status: Status, past: Flags, censored_then: Flags) -> Flags:
        """Who counts as free of the event, of those followed past the horizon or just up to it."""
        return past | censored_then

    def influence(self, status: Status, direct: Floats) -> Floats:
        """Each row's influence on a weighted estimate, given that with G held fixed.

        To go on holding G fixed errs on the side of wide intervals.
        """
        return direct

    @property
    def basis(self) -> dict[str, np.ndarray]:
        """Any data that G rests on, besides the outcome's own."""
        return {}


@dataclass(frozen=True, eq=False)
class MarginalWeights(CensoringWeights):
    """They assume that censoring is unrelated to risk. The options are for Uno's C alone."""

    name = "kaplan_meier"

    before_event: bool = True  # G(t-), not G(t)
    pools_small_strata: bool = True
    sample: Outcome | None = None  # other subjects, to estimate G from

    def of_pairs(self, outcome: Outcome, tau: Tau) -> PairWeights:
        """Each stratum has its own curve."""
        if self.sample is not None:
            inverse_g = self._borrowed(outcome, self.sample, tau)
        elif self.before_event and self.pools_small_strata:
            inverse_g = outcome.inverse_g  # kept on the outcome, for other scores and horizons
        else:
            inverse_g = self._by_convention(outcome, tau)
        return PairWeights(event=inverse_g, survivor=inverse_g, competing=inverse_g)

    def of_statuses(self, status: Status) -> Floats:
        """One curve serves all strata. It is level from the horizon on."""
        line = status.timeline
        known = status.known.take(line.subject)
        g = censoring_curve(line.bounds, line.time, known, line.weight, before=True)
        return line.unsorted(inverse(g))

    def event_free(self, status: Status, past: Flags, censored_then: Flags) -> Flags:
        # As in riskRegression, only those followed past the horizon are known to be event-free.
        # But if most follow-up ends just then, a straggler would stand in for them all.
        ending = status.totals(status.share * censored_then)
        most_end_then = ending > status.totals(status.share * past) * (1 + 1e-9)
        return past | (censored_then & most_end_then.repeat(len(past) // len(ending)))

    def influence(self, status: Status, direct: Floats) -> Floats:
        """A subject also moves the curve, and so the weights of those followed for longer."""
        line = status.timeline
        known = status.known.take(line.subject)
        through_g = influence_through_g(line.time, known, line.weight, direct.take(line.subject))
        return direct + line.unsorted(through_g)

    @property
    def basis(self) -> dict[str, np.ndarray]:
        if self.sample is None:
            return {}
        return {"sample_time": self.sample.time, "sample_ended": self.sample.ended}

    def _by_convention(self, outcome: Outcome, tau: Tau) -> Floats:
        g = outcome.censoring_survival(
            before=self.before_event, pool_small_strata=self.pools_small_strata
        )
        unweighable = (outcome.cases(tau) > 0) & (g == 0)
        if unweighable.any():
            raise ValueError(
                "Under this convention G is 0 at the last event. "
                f"The largest usable tau is {outcome.timeline.time[unweighable].min():.15g}."
            )
        return inverse(g)

    def _borrowed(self, outcome: Outcome, sample: Outcome, tau: Tau) -> Floats:
        time = outcome.timeline.time
        g = censoring_survival(sample.time, sample.ended, time, before=self.before_event)
        end = sample.time.max()
        unknown = (time > end) | (g == 0)
        if outcome.cases(tau)[unknown].any():
            raise ValueError(
                "Follow-up outlasts the `censoring` sample, so G is not known for the last "
                f"events. The largest usable tau is {end:.15g}."
            )
        return inverse(g)


USUAL_WEIGHTS = MarginalWeights()


def with_usual_weights(measure: str) -> str:
    """The name of the row that gives a measure with the usual weights, beside the chosen ones."""
    return f"{measure}_usual_weights"
