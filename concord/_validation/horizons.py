"""The times up to which, and at which, a study is scored, and its censoring weights up to then."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from concord._columns.cells import listed, shown
from concord._estimators.kaplan_meier import round_down
from concord._estimators.outcome import Outcome
from concord._estimators.status import can_judge_at
from concord._kernels.arrays import Flags
from concord._validation.dropout import SIZEABLE, ScoredCohort, Weighting

# One cohort's weighting, given the last time that would be scored.
WeightingUntil = Callable[[float], Weighting]


class NotFollowedError(ValueError):
    """A sizeable stratum or group of risk is not followed to the time that is to be scored."""


class Times(NamedTuple):
    tau: float | None = None  # C counts the events before this time
    horizon: float | None = None  # risks are judged at this time

    def last_scored(self, outcome: Outcome) -> float:
        return float(max(self.tau or outcome.last_event, self.horizon or 0))


class Decision(NamedTuple):
    """How a study is to be scored."""

    times: Times
    weightings: list[Weighting]  # for each cohort
    is_shortened: bool  # whether drop-out in some groups of risk made the times earlier


def times_and_weights(cohorts: Sequence[ScoredCohort], given: Times) -> Decision:
    """Fill in the times that the user left open, check drop-out up to then, and weigh.

    If the user gave no time, both are moved to one that every cohort's groups of risk reach.
    A time that the user gave is never moved, but may be refused.
    """
    outcomes = [cohort.outcome for cohort in cohorts]
    latest_risk = min(cohort.latest_risk for cohort in cohorts)
    by_default = Times(
        given.tau or _default_tau(outcomes, given.horizon),
        given.horizon or _default_horizon(outcomes, given.tau, latest_risk),
    )

    @cache
    def weighting(cohort: ScoredCohort, tau: float | None, until: float) -> Weighting:
        return cohort.weighting(until, tau)

    def within_reach(times: Times) -> Times:
        for cohort in cohorts:
            with cohort.explaining():
                weighting_until = partial(weighting, cohort.without_model, times.tau)
                earlier = _within_reach(times, cohort.outcome, weighting_until)
            if earlier != times:
                return within_reach(earlier)
        return times

    times = within_reach(by_default) if given == Times() else by_default
    weightings = []
    for cohort in cohorts:
        with cohort.explaining():
            weighting_until = partial(weighting, cohort, times.tau)
            until = times.last_scored(cohort.outcome)
            if weighting_until(until).followed_until < until:
                raise NotFollowedError(_why_not_followed(cohort, times, weighting_until))
            weightings.append(weighting_until(until))
    return Decision(times, weightings, is_shortened=times != by_default)


def weighting_up_to(cohort: ScoredCohort, time: float) -> Weighting:
    """For one cohort that is scored up to a time that the user gave."""
    return times_and_weights([cohort], Times(time, time)).weightings[0]


def _within_reach(times: Times, outcome: Outcome, weighting_until: WeightingUntil) -> Times:
    """Default times, made earlier if drop-out depends on risk and leaves some groups thin.

    It is the book's rule for a horizon, applied to the groups of risk.
    """
    until = times.last_scored(outcome)
    latest = _latest_within(until, lambda time: weighting_until(time).stable_until)
    if not outcome.events_before(latest):  # then settle for a time that the groups reach at all
        latest = _latest_within(until, lambda time: weighting_until(time).followed_until)
    if latest == until or not outcome.events_before(latest):
        return times
    return Times(min(times.tau or latest, latest), times.horizon and min(times.horizon, latest))


def _why_not_followed(cohort: ScoredCohort, times: Times, weighting_until: WeightingUntil) -> str:
    """The problem, its cause if that is one predictor, and the ways on."""
    outcome = cohort.outcome
    time = times.last_scored(outcome)
    if weighting_until(time).check.status == "failed":
        differs, parts = "depends on risk", "groups of risk"
    else:
        differs, parts = "differs between the strata", "strata"
    problem = (
        f"Follow-up {differs}, and over {SIZEABLE:.0%} of the subjects, or of the events to be "
        f"expected, are in {parts} in which nobody is followed to {time:.10g}. No weights can make "
        "up for them."
    )

    latest = _latest_within(time, lambda time: weighting_until(time).followed_until)
    earlier = f"The latest time that will do is {latest:.10g}."
    if not outcome.events_before(latest):
        earlier = "No earlier time will do, since there is no event before their follow-up ends."
    end = outcome.time.max()
    if time > end:  # as when it is in days, and the data are in years
        return f"{problem} All follow-up ends by {end:.10g}, so check the unit of time. {earlier}"

    kept = "the subjects who entered the study early enough to reach this horizon"
    followed = outcome.time >= time
    subsets = {name: _like_the_followed(x, followed) for name, x in cohort.predictors.items()}
    # The predictor that rules out the most subjects comes first.
    for name, (rows, described) in sorted(subsets.items(), key=lambda item: item[1][0].sum()):
        is_sizeable = rows.mean() < 1 - SIZEABLE
        if is_sizeable and cohort.take(rows).weighting(time, times.tau).followed_until >= time:
            problem += (
                f" The cause is {shown(name)}: only the subjects in whom it is {described} are "
                "followed that long."
            )
            kept = "those subjects"
            break
    return f"{problem} Keep only {kept}, or choose an earlier horizon. {earlier}"


def _like_the_followed(values: pd.Series, followed: Flags) -> tuple[Flags, str]:
    """The subjects in the categories of those who are followed, or on their side of a limit."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = sorted(values[followed].unique())
        return values.isin(levels).to_numpy(), f"one of {listed([*map(shown, levels)])}"
    x = values.to_numpy(float)
    low, high = x[followed].min(), x[followed].max()
    if np.sum(x > high) > np.sum(x < low):
        return x <= high, f"at most {high:.6g}"
    return x >= low, f"at least {low:.6g}"


def _latest_within(time: float, limit_before: Callable[[float], float]) -> float:
    """Each earlier time has its own check and groups, and so may have a limit of its own."""
    while (limit := limit_before(time)) < time:
        time = round_down(limit)
    return time


def _default_tau(outcomes: Sequence[Outcome], horizon: float | None) -> float | None:
    """The user's horizon, or else the book's rule, at a time that every cohort reaches."""
    first_event = _first_event(outcomes)
    if horizon is not None and horizon > first_event:
        return horizon
    by_rule = [outcome.horizon_by_rule for outcome in outcomes if outcome.horizon_by_rule]
    if not by_rule:
        return None
    shortest_follow_up = min(outcome.time.max() for outcome in outcomes)
    tau = min(*by_rule, round_down(shortest_follow_up))
    return tau if tau > first_event else None


def _default_horizon(outcomes: Sequence[Outcome], tau: float | None, latest: float) -> float | None:
    """Tau, or else a round time by which about three quarters of the events have happened."""
    if not latest:
        return None
    late = min(np.quantile(outcome.time[outcome.event], 0.75) for outcome in outcomes)
    candidates = [
        tau,
        float(f"{late:.2g}"),
        float(f"{late:.3g}"),
        round_down(min(late, latest)),
        _first_event(outcomes),
    ]
    for time in candidates:
        if time is None or time > latest:
            continue
        if all(can_judge_at(outcome, time) for outcome in outcomes):
            return float(time)
    return None


def _first_event(outcomes: Sequence[Outcome]) -> float:
    """The time by which every cohort has had an event."""
    return max(float(outcome.time[outcome.event].min()) for outcome in outcomes)
