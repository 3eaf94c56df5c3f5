"""The tables of a report that are not estimates of performance: cohorts, curves and the model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter

from concord._estimators.calibration import calibration_groups
from concord._estimators.calibration_curve import calibration_curve
from concord._estimators.inputs import FEWEST_TO_NAME
from concord._estimators.status import Status
from concord._kernels.arrays import Floats
from concord._models.cox import CoxModel
from concord._report.baseline import baseline_survival
from concord._report.disclosure import in_large_group
from concord._report.effects import spline_curves
from concord._report.study import Sample


def subjects(sample: Sample) -> pd.DataFrame:
    """One row of counts, with the median follow-up by reverse Kaplan-Meier."""
    outcome = sample.outcome
    median = KaplanMeierFitter().fit(outcome.time, ~outcome.ended).median_survival_time_
    row = {
        "cohort": sample.name,
        "rows": len(sample.cohort.kept),
        "rows_lost": sample.cohort.rows_lost,
        "n": len(outcome.time),
        "events": outcome.event.sum(),
        "censoring": 1 - outcome.ended.mean(),
        "median_follow_up": median if np.isfinite(median) else np.nan,
    }
    if outcome.competing is not None:
        row["competing"] = outcome.competing.sum()
    if outcome.strata is not None:
        row["strata"] = len(np.unique(outcome.strata))
    if outcome.cluster is not None:
        row["clusters"] = outcome.clusters
    return pd.DataFrame([row])


def calibration(
    sample: Sample, status: Status, risks: Mapping[int, Floats]
) -> dict[str, pd.DataFrame]:
    """For each step's risks, the observed risk in up to ten groups and as a smooth curve."""
    groups = {
        (sample.name, step): calibration_groups(status.outcome, risk, status.horizon)
        for step, risk in risks.items()
    }
    curves = {(sample.name, step): calibration_curve(status, risk) for step, risk in risks.items()}
    curve = _keyed(curves)
    if not sample.has_fixed_predictions:  # the band takes the risks as fixed
        curve = curve.assign(lower=np.nan, upper=np.nan)
    # The observed risk of the few who share a rare predicted risk is their own outcome.
    subjects = (curve["share"] * len(sample.outcome.time)).round()
    grouped = _keyed(groups)
    return {
        "calibration": grouped[grouped["n"] >= FEWEST_TO_NAME],
        "calibration_curve": curve[curve["smooth"] | (subjects >= FEWEST_TO_NAME)],
    }


def _keyed(tables: Mapping[tuple[str, int], pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables, names=["cohort", "step", None])
    return stacked.reset_index(["cohort", "step"]).reset_index(drop=True)


def of_model(model: CoxModel, sample: Sample, horizon: float | None) -> dict[str, pd.DataFrame]:
    """Its checks and coefficients, the curves of its splines, and its baseline at the horizon."""
    checks = model.checks()
    hazards_p = checks[checks["check"] == "proportional_hazards"].set_index("term")["p_value"]
    coefficients = model.summary().rename_axis("term").reset_index()
    coefficients["proportional_hazards_p"] = hazards_p.loc[list(model.owners)].to_numpy()
    tables = {"checks": checks, "coefficients": coefficients}

    curves = list(spline_curves(model))
    if curves:
        tables["splines"] = pd.concat(curves, ignore_index=True)
    # The baseline of a small stratum, such as a matched pair, says whether its subjects had events.
    strata = sample.outcome.strata
    large = [0] if strata is None else np.unique(strata[in_large_group(sample, strata)])
    if horizon is not None and len(large):
        baseline = baseline_survival(model, horizon)
        if baseline is not None:
            tables["baseline"] = baseline.iloc[large].reset_index(drop=True).assign(horizon=horizon)
    return tables
