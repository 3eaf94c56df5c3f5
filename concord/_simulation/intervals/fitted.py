"""The intervals of a report that fits two models, and corrects them by the bootstrap."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from concord._estimators import cox_fit
from concord._estimators.cox_fit import CoxFit
from concord._estimators.outcome import Outcome
from concord._kernels.arrays import Floats
from concord._models.cohort_model import Fits
from concord._models.hazard_ratios import log_hazard_ratios, spline_points
from concord._models.splines import USUAL_KNOTS, bends, knots_of
from concord._progress import progress
from concord._simulation.intervals.designs import Uncensored, stacked
from concord._simulation.intervals.replication import (
    COLUMNS,
    DEPEND_ON_CENSORING,
    Interval,
    Replication,
    in_subgroup,
    is_in_subgroup,
)
from concord._validation.bootstrap import Plan, bootstrap_fits, estimators_for, in_new_subjects
from concord._validation.dropout import ScoredCohort
from concord._validation.horizons import NotFollowedError, Times, times_and_weights
from concord._validation.optimism import Corrected, subgroup_c

_STACKED_ROWS = 10_000  # the samples that are resampled together hold about this many subjects
_SPLINE_POINT = 29  # of those that the report draws, the nearest to one SD
_NEW_SUBJECTS = 10  # for each subject of the study, to find a fitted model's true values


class _Sample(NamedTuple):
    replicate: int
    outcome: Outcome  # the one to score with
    fit: CoxFit  # of the larger model
    times: Times


def of_fitted_models(study: Replication, replicates: int, resamples: int) -> Iterator[pd.DataFrame]:
    """Samples are resampled in stacks. A stack's samples must all have the same kind of weights."""
    waiting: dict[bool, list[_Sample]] = defaultdict(list)
    for replicate in progress(range(replicates), "Simulating"):
        steps = study.fit(*study.draw())
        if not all(fit.converged[0] for fits in steps for fit in fits):
            continue
        try:
            times, (weighting,), _ = times_and_weights([ScoredCohort.of_fits(steps)], study.given)
        except NotFollowedError:
            continue
        kind = weighting.outcome.has_usual_weights
        waiting[kind].append(_Sample(replicate, weighting.outcome, steps[-1][0], times))
        if len(waiting[kind]) * study.design.n >= _STACKED_ROWS:
            yield from _corrected(study, waiting.pop(kind), resamples)
    for samples in waiting.values():
        yield from _corrected(study, samples, resamples)


def _corrected(
    study: Replication, samples: list[_Sample], resamples: int
) -> Iterator[pd.DataFrame]:
    """The intervals of a report on fitted models."""

    def rows(measure: str, quantity: str, corrected: Corrected, truth: Floats) -> pd.DataFrame:
        interval = Interval(
            measure, quantity, corrected.estimate[-1], corrected.lower[-1], corrected.upper[-1]
        )
        replicates = [sample.replicate for sample in samples]
        return pd.DataFrame({"replicate": replicates, **interval._asdict(), "truth": truth})

    outcome = stacked([sample.outcome for sample in samples])
    steps = study.fit(outcome, np.concatenate([sample.fit.design for sample in samples]))
    tau = np.array([sample.times.tau or np.inf for sample in samples])
    horizon = np.array([sample.times.horizon or np.inf for sample in samples])
    horizons = [] if outcome.has_small_strata else [horizon]
    # The page gives Harrell's C over all follow-up, and Uno's up to tau.
    plan = Plan(estimators_for(steps[-1], outcome), [None, tau], horizons, ranking_time=tau)
    new = study.design.draw_population(_NEW_SUBJECTS * study.design.n, study.rng)
    truths = _true_values(study, steps, plan, new)
    for resampled in bootstrap_fits(steps, outcome, plan, resamples, study.resampling).measures:
        spans_follow_up = not isinstance(resampled.tau, np.ndarray)
        if spans_follow_up != (resampled.measure in DEPEND_ON_CENSORING):
            continue
        base, larger = truths[resampled.measure]
        value = resampled.value()
        yield rows(resampled.measure, "value", value, larger)
        yield rows(resampled.measure, "difference", resampled.change([0, 0]), larger - base)
        if resampled.measure == "uno" and outcome.competing is None:
            apparent = [
                in_subgroup(s.outcome, s.fit.linear_predictor, s.fit.design, s.times.tau)
                for s in samples
            ]
            members = np.flatnonzero(is_in_subgroup(new.design))
            of_uno = replace(plan, estimators=["uno"], taus=[tau], horizons=())
            (truth,) = _measured(steps[-1], new.outcome.take(members), new.design[members], of_uno)
            estimates, errors, df = np.transpose(apparent)
            corrected = subgroup_c(estimates, errors, df, value.optimism)
            yield rows("subgroup_uno", "value", corrected, truth)
    yield _hazard_ratios(study, samples)


def _hazard_ratios(study: Replication, samples: list[_Sample]) -> pd.DataFrame:
    """For the last predictor, on the log scale: per unit, and by a spline against its median."""
    rows = []
    for sample in samples:
        fit = sample.fit
        last = fit.design[:, -1]
        per_unit = _contrast("log_hazard_ratio", fit, [1.0])
        rows.append((sample.replicate, *per_unit, study.last_coefficient))

        knots = knots_of(last, USUAL_KNOTS)
        curves = bends(last, knots)
        start = np.append(fit.coefficients, np.zeros(len(curves)))
        spline = cox_fit.fit(fit.outcome, np.column_stack([fit.design, *curves]), start)
        compared = np.array([np.median(last), spline_points(last)[_SPLINE_POINT]])
        differences = [at - reference for reference, at in (compared, *bends(compared, knots))]
        on_curve = _contrast("spline", spline, differences)
        rows.append((sample.replicate, *on_curve, study.last_coefficient * differences[0]))
    return pd.DataFrame(rows, columns=COLUMNS)


def _contrast(measure: str, fit: CoxFit, differences: list[float]) -> Interval:
    """Between two subjects who differ by these amounts in the last columns of the design."""
    contrast = np.pad(differences, (fit.design.shape[1] - len(differences), 0))
    logs = log_hazard_ratios(contrast[None], fit.coefficients[0], fit.robust_covariance())
    return Interval(measure, "value", logs.estimate[0], logs.lower[0], logs.upper[0])


def _true_values(
    study: Replication, steps: list[Fits], plan: Plan, new: Uncensored
) -> dict[str, list[Floats]]:
    """Each measure in these new subjects, by step and sample."""
    censored = [name for name in plan.estimators if name in DEPEND_ON_CENSORING]
    others = [name for name in plan.estimators if name not in censored]
    parts = [
        (new.outcome, replace(plan, estimators=others, taus=plan.taus[-1:])),
        (
            new.censored(study.dropout_rate),
            replace(plan, estimators=censored, taus=[None], horizons=()),
        ),
    ]
    truths = defaultdict(list)
    for outcome, part in parts:
        for fits, width in zip(steps, study.widths, strict=True):
            values = _measured(fits, outcome, new.design[:, :width], part)
            for (measure, _), value in zip(part.rows, values, strict=True):
                truths[measure].append(value)
    return truths


def _measured(fits: Fits, outcome: Outcome, x: Floats, plan: Plan) -> Floats:
    """Every model in a stack on the same new subjects, by the plan's rows and by sample."""
    samples = fits[0].outcome.samples
    order = outcome.time.argsort()
    copies = stacked([outcome.take(order)] * samples)
    return in_new_subjects(fits, np.tile(x[order].T, samples).T, copies, plan)
