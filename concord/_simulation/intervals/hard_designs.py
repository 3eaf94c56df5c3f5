"""Designs that strain the censoring weights, in which the risks need not be the true ones.

Each takes standard normal predictors, the score's coefficients and one more standard normal draw.
Times are in years.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr

from concord._kernels.arrays import Floats, Integers


class Course(NamedTuple):
    """What becomes of the subjects."""

    x: Floats
    log_hazard_ratio: Floats  # the true one
    leaves: Floats  # the time of censoring
    strata: Integers | None = None


class HardDesign(NamedTuple):
    hazard: float  # of the event, at a log hazard ratio of zero
    course: Callable[[Floats, Floats, Floats], Course]


def _centres(x: Floats, coefficients: Floats, draw: Floats, *, count: int) -> Course:
    """From the first to the last, subjects are sicker, the score weaker and follow-up shorter."""
    centre = np.arange(len(x)) % count
    place = centre / (count - 1)
    direction = coefficients / np.linalg.norm(coefficients)
    log_hazard_ratio = place * np.log(2.5) + (0.9 - 0.5 * place) * (x @ direction)
    leaves = 4 - 3.5 * place + (8 - 2 * place) * ndtr(draw)
    return Course(x + np.outer(place, direction), log_hazard_ratio, leaves, centre)


def _rare_outcome(x: Floats, coefficients: Floats, draw: Floats) -> Course:
    score = x @ coefficients
    dropout = 0.1 * np.exp(0.6 * score / np.linalg.norm(coefficients))
    return Course(x, score, -log_ndtr(draw) / dropout)


def _useless_predictor(x: Floats, coefficients: Floats, draw: Floats) -> Course:
    """The second predictor is in the score and drives drop-out, but has no effect on the event."""
    leaves = -log_ndtr(draw) / (0.1 * np.exp(0.8 * x[:, 1]))
    return Course(x, x @ coefficients - x[:, 1] * coefficients[1], np.minimum(leaves, 10))


def _useless_date(x: Floats, coefficients: Floats, draw: Floats) -> Course:
    """The same, but that predictor is the date of entry, which leaves 10 years to 1."""
    return _useless_predictor(x, coefficients, draw)._replace(leaves=10 - 9 * ndtr(x[:, 1]))


def _calendar_year(x: Floats, coefficients: Floats, draw: Floats) -> Course:
    """The second predictor is the date of entry, from 14 years before follow-up closes to 2."""
    return Course(x, x @ coefficients, 14 - 12 * ndtr(x[:, 1]))


HARD_DESIGNS = {
    "2 centres": HardDesign(0.04, partial(_centres, count=2)),
    "5 centres": HardDesign(0.04, partial(_centres, count=5)),
    "20 centres": HardDesign(0.04, partial(_centres, count=20)),
    "rare outcome": HardDesign(0.0015, _rare_outcome),
    "useless predictor": HardDesign(0.06, _useless_predictor),
    "useless date": HardDesign(0.06, _useless_date),
    "calendar year": HardDesign(0.06, _calendar_year),
}
