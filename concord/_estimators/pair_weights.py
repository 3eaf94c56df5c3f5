"""What each comparable pair weighs. This is all that sets Uno's C apart from Harrell's."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import gammaincinv

from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.curves import largest_from

if TYPE_CHECKING:
    from concord._estimators.outcome import Outcome

_MOST_TERMS = 150
_SERIES_ERROR = 1e-11  # relative
# The largest x for which so many terms of exp(x) will do. The rest is the tail of a Poisson law.
_REACH = gammaincinv(np.arange(_MOST_TERMS + 1) + 1, _SERIES_ERROR)
_LARGEST_LOG = 600  # of a power that cannot overflow


class ExponentialWeights(NamedTuple):
    """A weight of exp(hazard[i] * ratio[j]) for the pair of an event i and a partner j.

    A sweep can only weigh a pair by a factor for i times a factor for j. But each term of the
    series exp(h r) = 1 + h r + h² r²/2 + ... is such a product.
    """

    hazard: Floats
    ratio: Floats
    terms: Integers  # that each event needs, after the first
    largest: Floats  # among each event's pairs
    usable: Flags  # false throughout a sample whose weights are too large to work out

    @classmethod
    def of(
        cls, outcome: "Outcome", counted: Flags, hazard: Floats, ratio: Floats
    ) -> "ExponentialWeights":
        """For the `counted` events. All are arrays along the outcome's timeline."""
        line = outcome.timeline
        by_sample = outcome.samples, -1
        hazard = hazard * counted
        ratio = ratio * (line.weight > 0)
        exponent = hazard * largest_from(line.bounds, line.time, ratio)
        terms = np.searchsorted(_REACH, exponent).reshape(by_sample)

        # With no hazard above 1, only the powers of the ratios could overflow.
        unit = hazard.reshape(by_sample).max(axis=1, keepdims=True)
        hazard = hazard.reshape(by_sample) / np.where(unit > 0, unit, 1)
        ratio = ratio.reshape(by_sample) * unit
        usable = terms.max(axis=1, keepdims=True) <= _MOST_TERMS
        most = terms.max(where=usable, initial=0)
        usable &= most * np.log(ratio.max(axis=1, keepdims=True, initial=1)) <= _LARGEST_LOG
        usable = np.broadcast_to(usable, ratio.shape).ravel()
        largest = np.exp(exponent * usable)
        return cls(hazard.ravel(), ratio.ravel() * usable, terms.ravel() * usable, largest, usable)

    def series(self) -> Iterator[tuple[Floats, Floats]]:
        """For each term after the first: the event's factor, and the partner's."""
        for_event = for_partner = np.ones(len(self.hazard))
        for k in range(1, self.terms.max() + 1):
            for_event = for_event * self.hazard
            for_partner = for_partner * (self.ratio / k)
            yield for_event, for_partner


class GroupWeights(NamedTuple):
    """A weight of inverse_g[group[j], i] for the pair of an event i and a partner j.

    It too is a sum of products: 1, and then what each group's 1/G adds for the partners in it.
    """

    group: Integers
    inverse_g: Floats  # a row for each group

    def series(self) -> Iterator[tuple[Floats, Flags]]:
        """For each term after the first: the event's factor, and the partner's."""
        for group, inverse_g in enumerate(self.inverse_g):
            yield inverse_g - 1, self.group == group


PartnerWeights = ExponentialWeights | GroupWeights  # those in which partners differ


class PairWeights(NamedTuple):
    """Factors that multiply the case weights. Each is a number, or an array along the timeline.

    The pair of an event i and a partner j weighs

        event[i] * survivor[i]     if j outlives i
        event[i] * competing[j]    if j had a competing event, no later than i's event
    """

    event: Floats | float = 1.0
    survivor: Floats | float | PartnerWeights = 1.0
    competing: Floats | float = 1.0
