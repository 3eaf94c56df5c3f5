"""What the estimators return, and the paired difference between two results."""

from dataclasses import dataclass, field
from html import escape
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import erfc

from concord._display.typography import formatted
from concord._kernels.arrays import Floats

_ROUNDING = 1e-14


class NoComparablePairsError(ValueError):
    """No two subjects can be put in order, so C is not defined."""


class PairCounts(NamedTuple):
    """The comparable pairs, and the pairs of events left out for sharing a time."""

    concordant: float | None = None
    discordant: float | None = None
    tied_risk: float | None = None
    tied_time: float | None = None


class Estimates(NamedTuple):
    """What an estimator gives for each sample of a stack. Where it has no estimate, that is NaN.

    All but the estimate are left out unless it was asked for `with_se`.
    """

    estimate: Floats
    se: Floats | None = None
    influence: Floats | None = None  # by sample, and by subject or cluster
    counts: PairCounts = PairCounts()
    caution: str = ""  # why the estimate is unstable, or why there is none


class PairedDifference(NamedTuple):
    """With its 95% normal interval and two-sided test. Numbers, or arrays for a stack."""

    estimate: Any
    se: Any
    lower: Any
    upper: Any
    p_value: Any

    @classmethod
    def from_se(cls, estimate: Any, se: Any, limit: float = 1.0) -> "PairedDifference":
        """The interval is cut at ± `limit`, which is 1 for a difference between two shares."""
        margin = normal_quantile(0.95) * se
        lower = np.maximum(estimate - margin, -limit)
        upper = np.minimum(estimate + margin, limit)
        return cls(estimate, se, lower, upper, two_sided_p(estimate, se))


def paired_difference(first: Any, second: Any, limit: float = 1.0) -> PairedDifference:
    """Second minus first, for two results on the same subjects.

    Each has an `estimate` and its `influence` values. The influence of a subject on the difference
    is the difference of its two influences, which allows for the estimates' correlation.
    """
    se = standard_error(second.influence - first.influence)
    return PairedDifference.from_se(second.estimate - first.estimate, se, limit)


def standard_error(influence: Floats) -> Any:
    """The infinitesimal jackknife: the root of the sum of squares, along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", influence, influence))


def normal_quantile(level: float) -> float:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"`level` must be between 0 and 1, such as 0.95, not {level!r}.")
    return NormalDist().inv_cdf(0.5 + level / 2)


def two_sided_p(difference: Any, se: Any) -> Any:
    """With no spread to judge by, it is 1 for no difference and NaN for any other."""
    size = np.abs(difference)
    with np.errstate(all="ignore"):
        p_value = erfc(size / se / np.sqrt(2))
    without_spread = np.where(size < _ROUNDING, 1.0, np.nan)
    return np.where(se <= _ROUNDING, without_spread, p_value)[()]


def logit_interval(estimate: ArrayLike, se: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """A normal interval on the logit scale, so that it stays inside 0 to 1."""
    c = np.asarray(estimate)
    with np.errstate(all="ignore"):
        stretch = np.exp(normal_quantile(level) * np.asarray(se) / (c * (1 - c)))
        stretch = np.where((c == 0) | (c == 1), 1.0, stretch)
        return c / (c + (1 - c) * stretch), c / (c + (1 - c) / stretch)


class _Result:
    estimate: float

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def __float__(self) -> float:
        return self.estimate

    def __format__(self, spec: str) -> str:
        return formatted(self.estimate, spec) if spec else repr(self)

    def __repr__(self) -> str:
        return "\n  ".join(self._lines())

    def _repr_html_(self) -> str:
        first, *rest = map(escape, self._lines())
        return f'<p class="concord-text"><strong>{first}</strong><br>{"<br>".join(rest)}</p>'


@dataclass(frozen=True, repr=False, kw_only=True)
class Concordance(_Result):
    """An estimate of C. `float(result)` is the estimate.

    `estimator`, `estimate` and `se` are always set, as are `n` and `convention` (for Gönen-Heller,
    the tie rule). `events` counts all the events in the data, and `tau` is the horizon or None.
    `concordant`, `discordant` and `tied_risk` count the comparable pairs, and `tied_time` the pairs
    of events that were left out for sharing a time. Counts carry case weights, but not Uno's
    weights. Gönen-Heller compares no outcomes, so of the counts it has only `tied_risk`. `note`
    says what the standard error leaves out, if anything.
    """

    estimator: str
    estimate: float
    se: float
    n: int
    events: int | None
    concordant: float | None = None
    discordant: float | None = None
    tied_risk: float | None = None
    tied_time: float | None = None
    tau: float | None = None
    convention: str
    note: str = ""
    # The rest are for the module's own use.
    title: str = field(compare=False)
    influence: Floats = field(compare=False)  # of each subject or cluster on the estimate
    caution: str = field(default="", compare=False)  # about unstable weights
    events_before_tau: int = field(default=0, compare=False)
    labels: pd.Index | None = field(default=None, compare=False)  # of the rows
    checksum: int | None = field(default=None, compare=False)  # of the outcome, if there is one

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The interval, worked out on the logit scale so that it stays inside 0 to 1."""
        lower, upper = logit_interval(self.estimate, self.se, level)
        return float(lower), float(upper)

    def _lines(self) -> list[str]:
        lower, upper = self.confidence_interval()
        sample = f"{self.n:,} subjects"
        if len(self.influence) < self.n:
            sample += f" in {len(self.influence):,} clusters"
        if self.events is not None:
            sample += f", {self.events:,} events"
        if self.tau:
            sample += f", {self.events_before_tau:,} counted up to tau = {self.tau:g}"
        rule = "ties" if self.estimator == "gonen_heller" else "convention"
        lines = [
            f"{self.title} = {self.estimate:.3f} "
            f"(95% CI {lower:.3f} to {upper:.3f}, SE {self.se:.3g})",
            f"{sample}; {rule}: {self.convention}",
        ]
        if self.concordant is not None:
            counts = self.concordant, self.discordant or 0, self.tied_risk or 0
            shown = [f"{count:,.0f}" if count >= 1000 else f"{count:.4g}" for count in counts]
            lines.append("pairs: {} concordant, {} discordant, {} tied on risk".format(*shown))
        if self.se == 0:
            lines.append("Every pair scores the same, so the interval understates the uncertainty.")
        if self.note:
            lines.append(self.note)
        return lines


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference(_Result):
    """A paired difference in C: its `estimate`, `se` and two-sided `p_value`."""

    estimator: str
    estimate: float
    se: float
    p_value: float
    n: int
    title: str = field(default="C", compare=False)

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """The normal interval, which excludes zero exactly when `p_value` is below 1 - level."""
        margin = normal_quantile(level) * self.se
        return max(self.estimate - margin, -1.0), min(self.estimate + margin, 1.0)

    def _lines(self) -> list[str]:
        lower, upper = self.confidence_interval()
        p_value = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.2g}"
        return [
            f"Difference in {self.title} = {self.estimate:+.3f} "
            f"(95% CI {lower:+.3f} to {upper:+.3f}, SE {self.se:.3g})",
            f"second minus first; {self.n:,} subjects; {p_value}",
        ]


def compare(first: Concordance, second: Concordance) -> Difference:
    """The paired difference in C, second minus first, for two scores on the same subjects.

    The scores are treated as fixed, so this does not test nested models fitted on the same data:
    there, use the likelihood-ratio test from `added_value`. (Gönen-Heller results from two Cox
    models do allow for their coefficients, but the warning about nested models holds for them too.)
    Results from different subjects, estimators or options are refused.

    >>> from concord import compare, harrell, load_pbc
    >>> pbc = load_pbc()
    >>> compare(harrell(pbc.time, pbc.death, pbc.age), harrell(pbc.time, pbc.death, pbc.bili))
    Difference in Harrell's C = +0.169 (95% CI +0.103 to +0.234, SE 0.0335)
      second minus first; 312 subjects; p < 0.0001
    """
    if not (isinstance(first, Concordance) and isinstance(second, Concordance)):
        raise ValueError("`compare` takes two results, such as those that `harrell` returns.")
    for option in ("estimator", "tau", "convention"):
        if getattr(first, option) != getattr(second, option):
            raise ValueError(
                f"The results differ in {option} ({getattr(first, option)} and "
                f"{getattr(second, option)}), so their difference would not be due to the scores."
            )
    if not _same_subjects(first, second):
        raise ValueError(
            "The results are not from the same subjects: their outcomes, order, row labels, "
            "strata, clusters or weights differ. Score the same rows with both."
        )
    difference = paired_difference(first, second)
    return Difference(
        estimator=first.estimator,
        estimate=float(difference.estimate),
        se=float(difference.se),
        p_value=float(difference.p_value),
        n=first.n,
        title=first.title,
    )


def _same_subjects(first: Concordance, second: Concordance) -> bool:
    if first.n != second.n or first.checksum != second.checksum:
        return False
    return first.labels is None or second.labels is None or first.labels.equals(second.labels)
