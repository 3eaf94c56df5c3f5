"""A Cox model fitted to a cohort, in the module's own terms. `CoxModel` adds data frames."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from concord._columns.cells import listed, shown
from concord._estimators.cox_fit import CoxFit
from concord._estimators.incidence import incidence
from concord._estimators.inputs import FEWEST_TO_NAME
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.scoring import Prediction
from concord._kernels.arrays import Floats, Integers
from concord._models import design
from concord._models.cohort import Cohort, match_strata
from concord._models.terms import Term

Fits = tuple[CoxFit, ...]  # of one model: for the event, and then for any competing event
_STEPS_FOR_A_RANKING = 50  # of a baseline that serves only to put a small stratum in order


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CohortModel:
    """The subjects, the terms, and a Cox fit for each cause."""

    cohort: Cohort
    terms: tuple[Term, ...]
    owners: tuple[str, ...]  # the label of the term behind each column of the design
    fits: Fits

    @property
    def outcome(self) -> Outcome:
        return self.cohort.outcome

    def predict_training(
        self, tau: float | None = None, horizon: float | None = None
    ) -> Prediction:
        """The prediction for the rows that the model was fitted to."""
        fit = self.fits[0]
        return replace(self._predict(fit.design, self.outcome.strata, tau, horizon), fit=fit)

    def predict_cohort(
        self, cohort: Cohort, tau: float | None = None, horizon: float | None = None
    ) -> Prediction:
        """The prediction for new rows."""
        needs_baseline = horizon is not None or len(self.fits) > 1
        strata = self.stratum_codes(cohort.strata) if needs_baseline else None
        return self._predict(self.encode(cohort.values), strata, tau, horizon)

    def encode(self, values: Mapping[str, pd.Series]) -> Floats:
        """The design matrix of new values, with the model's own categories and knots."""
        return design.encode(self.terms, values).matrix.to_numpy()

    def ranking_time(self, tau: float | None, horizon: float | None = None) -> float:
        """The time whose risks rank the subjects. With competing events, the order varies."""
        return tau or horizon or self.outcome.horizon_by_rule or self.outcome.time.max()

    def risk(self, x: Floats, strata: Integers | None, horizon: float) -> Floats:
        """The chance of the event by `horizon`, which follow-up must have reached."""
        end, where = shortest(self.follow_up, strata)
        if horizon > end:
            raise past_follow_up(horizon, end, where)
        return incidence(self.fits, x, strata, horizon)

    @cached_property
    def follow_up(self) -> pd.Series:
        """When follow-up ends: in each stratum, in the order of their codes, or for everyone."""
        if self.outcome.strata is None:
            return pd.Series([self.outcome.time.max()])
        ends = pd.Series(self.outcome.time).groupby(self.outcome.strata).max()
        return ends.set_axis(pd.MultiIndex.from_frame(self.cohort.strata).unique())

    def stratum_codes(self, labels: pd.DataFrame) -> Integers | None:
        """The model's own code for each new row's stratum."""
        if self.outcome.strata is None:
            return None
        return stratum_codes(self.follow_up, labels[self.cohort.strata.columns])

    def _predict(
        self, x: Floats, strata: Integers | None, tau: float | None, horizon: float | None
    ) -> Prediction:
        time = self.ranking_time(tau, horizon) if len(self.fits) > 1 else np.inf
        probability = None if horizon is None else self.risk(x, strata, horizon)
        return replace(ranked(self.fits, x, strata, time), probability=probability)


def by_cause(outcome: Outcome) -> list[Outcome]:
    """The outcome that each cause's Cox model is fitted to."""
    if outcome.competing is None:
        return [outcome]
    return [outcome, replace(outcome, event=outcome.competing, competing=outcome.event)]


def ranked(fits: Fits, x: Floats, strata: Integers | None, time: Tau) -> Prediction:
    """A ranking by the linear predictor or, with competing events, by the risk at `time`."""
    if len(fits) == 1:
        return Prediction(fits[0].predict(x), is_log_hazard=True)
    outcome = fits[0].outcome
    if outcome.in_small_stratum is None:
        return Prediction(incidence(fits, x, strata, time))
    # A matched set's own baselines merely repeat its outcomes, so the small strata share theirs.
    pooled = tuple(
        replace(fit, outcome=fit.outcome.cached(Outcome.with_small_strata_pooled)) for fit in fits
    )
    shared = pooled[0].outcome.strata
    assert shared is not None and strata is not None
    # A stratum that a resample lacks is small too.
    size = max(len(outcome.bounds), strata.max(initial=0) + 1)
    codes = np.full(size, shared[outcome.in_small_stratum][0])
    codes[outcome.strata] = shared
    return Prediction(incidence(pooled, x, codes[strata], time, _STEPS_FOR_A_RANKING))


def stratum_codes(follow_up: pd.Series, labels: pd.DataFrame) -> Integers:
    """Each row's position among the strata that `follow_up` is indexed by."""
    codes = match_strata(labels, follow_up.index)
    if (codes < 0).any():
        new = labels[codes < 0].value_counts()
        raise ValueError(
            f"The stratum {stratum_name(new.index[0], new.iloc[0])} is new to the model, which has "
            "no baseline hazard for it, and so no risks."
        )
    return codes


class FollowUpEnd(NamedTuple):
    time: float
    where: str  # words that name the stratum, if there are strata


def shortest(follow_up: pd.Series, strata: Integers | None) -> FollowUpEnd:
    """When follow-up first ends among these strata."""
    if strata is None:
        return FollowUpEnd(follow_up.min(), "")
    codes, rows = np.unique(strata, return_counts=True)
    ends = follow_up.iloc[codes]
    name = stratum_name(ends.idxmin(), rows[ends.argmin()])
    return FollowUpEnd(ends.min(), f" in the stratum {name}")


def past_follow_up(horizon: float, end: float, where: str) -> ValueError:
    return ValueError(
        f"The horizon, {horizon:g}, is past the end of follow-up{where} ({end:g}) in the data that "
        "the model was fitted on, so it has no risks for that time."
    )


def stratum_name(stratum: tuple[object, ...], rows: int) -> str:
    """Its labels, unless it may be a person: a notebook that stops keeps the message."""
    if rows < FEWEST_TO_NAME:
        return f"of {rows} of these rows"
    return listed([*map(shown, stratum)])
