"""The five patterns of follow-up, in years, on which the procedure for drop-out was chosen.

Each takes the true score in SDs and a standard normal draw, and gives the time of censoring.
"""

import numpy as np
from scipy.special import expit, log_ndtr, ndtr

from concord._kernels.arrays import Floats

YEARLY_HAZARD = 0.06  # of the event, for an average subject
HORIZON = 5.0


def _discharge(score: Floats, draw: Floats) -> Floats:
    """Uniform from 1 to 12, but the lower-risk half are discharged soon after the horizon."""
    time = 1 + 11 * ndtr(draw)
    discharged = (score < 0) & (time > 5.5)
    return np.where(discharged, 5.5 + 0.5 * (time - 5.5) / 6.5, time)


def _waves(score: Floats, draw: Floats) -> Floats:
    """At 2 or at 8. Those with a higher risk are more often in the later wave of recruitment."""
    return np.where(ndtr(draw) < expit(0.4 + 0.3 * score), 2.0, 8.0)


def _whole_years(score: Floats, draw: Floats) -> Floats:
    return np.ceil(-log_ndtr(draw) / (0.2 * np.exp(0.3 * score)))


def _straggler(score: Floats, draw: Floats) -> Floats:
    """Drop-out, until the study ends at 6. The most faithful subject is seen a few days later."""
    leaves = -log_ndtr(draw) / (0.1 * np.exp(0.6 * score))
    return np.minimum(leaves, np.where(leaves == leaves.max(), 6.01, 6.0))


def _drift(score: Floats, draw: Floats) -> Floats:
    """Uniform from 1 to 8, and correlated with risk, as when the case mix changes over time."""
    correlation = 0.4
    return 1 + 7 * ndtr(correlation * score + np.sqrt(1 - correlation**2) * draw)


FOLLOW_UP = {
    "discharge": _discharge,
    "waves": _waves,
    "whole years": _whole_years,
    "straggler": _straggler,
    "drift": _drift,
}
