"""The intervals of a report that validates two existing models."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from concord._estimators.calibration_curve import calibration_curve
from concord._estimators.censoring_weights import with_usual_weights
from concord._estimators.horizon import measures
from concord._estimators.net_benefit import net_benefit_differences, net_benefits
from concord._estimators.outcome import Outcome
from concord._estimators.registry import ESTIMATORS
from concord._estimators.scoring import Prediction
from concord._estimators.status import Status, can_judge_at
from concord._kernels.arrays import Floats
from concord._models.assess import Assessment, assess, refitted_slopes
from concord._progress import progress
from concord._simulation.intervals.hard_designs import HARD_DESIGNS
from concord._simulation.intervals.replication import (
    COLUMNS,
    DEPEND_ON_CENSORING,
    Interval,
    Replication,
    in_subgroup,
)
from concord._validation.dropout import ScoredCohort
from concord._validation.horizons import NotFollowedError, weighting_up_to
from concord._validation.optimism import subgroup_c

_AT_HORIZON = (
    "auc",
    "brier",
    "scaled_brier",
    "observed",
    "observed_expected",
    "calibration_slope",
)
_MAIN = ("auc", "brier", "observed_expected", "calibration_slope")
_COMPARED = ("harrell", "uno", "auc", "brier", "scaled_brier")


def of_existing_models(study: Replication, replicates: int) -> Iterator[pd.DataFrame]:
    """Each study validates the same two models, so they share their true values."""
    population = study.population
    predictions = _existing_models(study, population.design)
    intervals = _main if study.design.follow_up in HARD_DESIGNS else _validated
    true = list(intervals(study, population.outcome, predictions, population.design))
    if intervals is _validated:  # these replace the values in uncensored subjects
        seen = population.censored(study.dropout_rate)
        of_seen = [name for name in DEPEND_ON_CENSORING if name in ESTIMATORS]
        true += _of_larger_model(assess(seen, predictions, study.horizon, None, of_seen))
    truths = {(interval.measure, interval.quantity): interval.estimate for interval in true}
    rows = []
    for replicate in progress(range(replicates), "Simulating"):
        outcome, x = study.draw()
        if not can_judge_at(outcome, study.horizon):
            continue
        predictions = _existing_models(study, x)
        try:
            outcome = weighting_up_to(
                ScoredCohort.of_scores(outcome, predictions), study.horizon
            ).outcome
        except NotFollowedError:
            continue
        for interval in intervals(study, outcome, predictions, x):
            truth = truths.get((interval.measure, interval.quantity), np.nan)
            rows.append((replicate, *interval, truth))
    yield pd.DataFrame(rows, columns=COLUMNS)


def _existing_models(study: Replication, x: Floats) -> list[Prediction]:
    """Their risks ignore any groups and competing events, so they need not be calibrated."""
    scores = [x[:, :width] @ study.design.coefficients[:width] for width in study.widths]
    return [
        Prediction(score, is_log_hazard=True, probability=_risk(study, score)) for score in scores
    ]


def _risk(study: Replication, score: Floats) -> Floats:
    return -np.expm1(-study.design.hazard * study.horizon * np.exp(score))


def _main(
    study: Replication, outcome: Outcome, predictions: list[Prediction], x: Floats
) -> Iterator[Interval]:
    """Those of the larger model that the censoring weights bear on most."""
    larger = predictions[1]
    assessment = assess(outcome, [larger], study.horizon, study.horizon, ["uno"], _MAIN)
    uno = assessment.results[0, "uno"]
    yield Interval("uno", "value", uno.estimate, *uno.confidence_interval())
    found = {name: measure for (_, name), measure in assessment.measures.items()}
    ratio = "observed_expected"
    usual = measures(outcome.with_usual_weights(), larger, study.horizon, [ratio])
    found[with_usual_weights(ratio)] = usual[ratio]
    for name, measure in found.items():
        yield Interval(name, "value", measure.estimate, measure.lower, measure.upper)


def _validated(
    study: Replication, outcome: Outcome, predictions: list[Prediction], x: Floats
) -> Iterator[Interval]:
    """The intervals of a report on existing models."""
    # With strata, the true values at a horizon would depend on which strata there are.
    horizon = study.horizon if outcome.strata is None else None
    assessment = assess(outcome, predictions, study.horizon, horizon, measures=_AT_HORIZON)
    yield from _of_larger_model(assessment)
    uno = subgroup_c(*np.array(in_subgroup(outcome, predictions[1].ranking, x, study.horizon)))
    yield Interval("subgroup_uno", "value", uno.estimate, float(uno.lower), float(uno.upper))
    if horizon is not None:
        base_risk, larger_risk = (np.asarray(prediction.probability) for prediction in predictions)
        yield from _at_risk(
            Status(outcome, horizon), base_risk, larger_risk, _risk(study, np.zeros(1)).item()
        )


def _of_larger_model(assessment: Assessment) -> Iterator[Interval]:
    """Its values, and their differences from the base model's."""
    larger = [row for row in assessment.table.to_dict("records") if row["step"] == 1]
    for row in larger:
        yield Interval(row["estimator"], "value", row["estimate"], row["lower"], row["upper"])
    for row in refitted_slopes(larger):
        yield Interval("cox_slope", "value", row["estimate"], row["lower"], row["upper"])
    for (step, name), measure in assessment.measures.items():
        if step == 1:
            yield Interval(name, "value", measure.estimate, measure.lower, measure.upper)
    for row in assessment.differences([(0, 1)], _COMPARED).to_dict("records"):
        yield Interval(row["estimator"], "difference", row["estimate"], row["lower"], row["upper"])


def _at_risk(status: Status, base: Floats, larger: Floats, risk: float) -> Iterator[Interval]:
    """The decision curve and the calibration curve, at one risk."""
    (benefit,) = net_benefits(status, larger, [risk])
    yield Interval("net_benefit", "value", benefit.estimate, benefit.lower, benefit.upper)
    (gain,) = net_benefit_differences(status, base, larger, [risk])
    yield Interval("net_benefit", "difference", gain.estimate, gain.lower, gain.upper)
    curve = calibration_curve(status, larger)
    smooth = curve["smooth"].to_numpy()
    if smooth.any():
        columns = "predicted", "observed", "lower", "upper"
        predicted, *band = (curve[name].to_numpy()[smooth] for name in columns)
        limits = (np.interp(risk, predicted, values) for values in band)
        yield Interval("calibration_curve", "value", *limits)
