"""The fitted model as text: enough to read each effect, and to work out a subject's risk."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from concord._display.typography import p_value
from concord._estimators.results import normal_quantile
from concord._models.cox import CoxModel
from concord._models.factors import Factor
from concord._models.terms import Term, factors_of
from concord._report.digits import exact
from concord._report.effects import has_groups

_HEADINGS = ["Term", "Coefficient", "Hazard ratio (95% CI)", "p", "Proportional hazards, p"]


class _Row(NamedTuple):
    term: str
    coefficient: str
    hazard_ratio: str = ""
    p: str = ""
    hazards_p: str = ""


def coefficient_table(model: CoxModel, coefficients: pd.DataFrame) -> pd.DataFrame:
    """A row for each coefficient, from the saved table of them."""
    rows = [row for term in model.terms for row in _rows(model, term, coefficients)]
    return pd.DataFrame(rows, columns=_HEADINGS)


def baseline_table(baseline: pd.DataFrame) -> pd.DataFrame:
    """A row for each stratum, with numbered strata in numerical order."""
    numbers = pd.to_numeric(baseline["stratum"], errors="coerce")
    baseline = baseline.assign(number=numbers).sort_values(["number", "stratum"])
    hazards = baseline["centred_cumulative_hazard"]
    return pd.DataFrame(
        {
            "Stratum": baseline["stratum"].astype(str),
            "Cumulative hazard, H₀": hazards.map(exact),
            "Survival, S₀": list(map(exact, baseline["centred_survival"], hazards)),
        }
    )


def _rows(model: CoxModel, term: Term, coefficients: pd.DataFrame) -> Iterator[_Row]:
    columns = np.flatnonzero([owner == term.label for owner in model.owners])
    rows = coefficients.iloc[columns]
    # Large values, such as calendar years, magnify the rounding of their coefficient.
    scales = 1 / model.design.iloc[:, columns].abs().max()
    rows = rows.assign(printed=list(map(exact, rows["coefficient"], scales)))
    hazards_p = p_value(rows["proportional_hazards_p"].iloc[0])
    splined = {factor.column for factor in factors_of(model.terms) if factor.spline}

    if any(factor.spline for factor in term.factors):
        # A spline's coefficients mean nothing apart, so they get one test and no hazard ratios.
        beta = rows["coefficient"].to_numpy()
        covariance = model.covariance.to_numpy()[np.ix_(columns, columns)]
        wald = beta @ np.linalg.pinv(covariance) @ beta
        is_drawn = all(factor.spline or has_groups(model, factor) for factor in term.factors)
        ratio = "see the curve" if is_drawn else "varies"
        first, *others = rows.itertuples()
        p = p_value(chdtrc(len(columns), wald))
        yield _Row(first.term, first.printed, ratio, p, hazards_p)
        for row in others:
            yield _Row(row.term, row.printed)
    elif len(term.factors) == 1 and term.factors[0].column in splined:
        for row in rows.itertuples():
            yield _Row(row.term, row.printed, "see the curve", "", hazards_p)
    else:
        # An interaction's own values mix its factors' scales: sex by year is 0 or about 2,000.
        unit = prod(_unit(model, factor) for factor in term.factors)
        for row in rows.itertuples():
            ratio = _hazard_ratio(row.coefficient, row.se, unit)
            yield _Row(row.term, row.printed, ratio, p_value(row.p_value), hazards_p)


def _unit(model: CoxModel, factor: Factor) -> float:
    """One, unless the values are so close together or so far apart that a power of ten suits."""
    if factor.levels:
        return 1
    values = factor.transform(model.cohort.values[factor.label])
    spread = values.std(ddof=1)
    if 0 < np.ptp(values) < 0.5 or spread > 1000:
        return float(f"1e{np.floor(np.log10(spread)):.0f}")
    return 1


def _hazard_ratio(coefficient: float, se: float, unit: float) -> str:
    """To three digits, or as many as a narrow interval needs."""
    logs = unit * (coefficient + normal_quantile(0.95) * se * np.array([0, -1, 1]))
    if np.abs(logs).max() > 50:
        return "too uncertain to give"
    digits = int(np.clip(2 - np.floor(np.log10(4 * unit * se)), 3, 10))
    ratio, lower, upper = (f"{value:#.{digits}g}".rstrip(".") for value in np.exp(logs))
    text = f"{ratio} ({lower}\xa0to\xa0{upper})"
    return text if unit == 1 else f"{text} per\xa0{unit:,.10g}"
