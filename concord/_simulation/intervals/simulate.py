"""Every interval that a report prints, in simulated studies, beside its true value."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from concord._estimators import inputs
from concord._simulation.intervals.designs import GROUPS, StudyDesign
from concord._simulation.intervals.existing import of_existing_models
from concord._simulation.intervals.fitted import of_fitted_models
from concord._simulation.intervals.follow_up import FOLLOW_UP
from concord._simulation.intervals.hard_designs import HARD_DESIGNS
from concord._simulation.intervals.replication import COLUMNS, Replication
from concord._simulation.streams import checked_seed
from concord._validation.optimism import FEWEST_RESAMPLES


def simulate_intervals(
    *,
    n: int,
    base: Sequence[float],
    added: Sequence[float],
    censoring: float | None = None,
    follow_up: str | None = None,
    groups: str | None = None,
    competing: bool = False,
    dropout: float = 0.0,
    fitted: bool = True,
    replicates: int = 250,
    resamples: int = 40,
    seed: int = 2024,
) -> pd.DataFrame:
    """Simulate studies, and compute the intervals of a `Report` in each, with their true values.

    The predictors are normal and the times exponential. Each study goes through the report's own
    functions, which check drop-out and choose the horizons. Existing risks need a horizon that
    is set beforehand, so they take the one that a report would choose in a very large study, as
    both `tau` and `horizon`.

    Parameters
    ----------
    n, censoring
        The number of subjects, and the share who are censored.
    base, added
        The log hazard ratios of the base model's predictors, and of those that one step adds.
    follow_up
        In place of `censoring` and `dropout`: "discharge", "waves", "whole years", "straggler" or
        "drift", which the chapter on coverage describes. The horizon is then five years. Or one of
        its harder designs: "2 centres", "5 centres", "20 centres", "rare outcome", "useless
        predictor", "useless date" or "calendar year". For existing models, those give only the
        larger one's main intervals, and "observed_expected_usual_weights".
    groups
        "clusters" of ten, who share a frailty and their first predictor; four "strata"; "centres"
        of twenty, which are both strata and clusters; or matched "pairs", as strata.
    competing
        Whether there is a competing event.
    dropout
        The log hazard ratio of drop-out, per SD of the true score.
    fitted
        If true, both models are fitted to each study, and corrected by a bootstrap with
        `resamples`. If false, each study validates two existing models, whose coefficients are
        the true ones.

    Returns
    -------
    pandas.DataFrame
        A row for each `replicate`, `measure` and `quantity`, which is the larger model's "value" or
        its "difference" from the base. It has the `estimate`, its 95% interval `lower` to `upper`,
        and the `truth`: the value of that study's own models in new subjects. A study that cannot
        be analysed has no rows. The subgroup is the half with a high first predictor. A spline of
        the last predictor is read near one SD, and the other curves at an average subject's risk.

    Examples
    --------
    >>> from concord import simulate_intervals
    >>> rows = simulate_intervals(n=200, base=[1], added=[0], censoring=0.5, replicates=20)
    >>> gains = rows.query("measure == 'uno' and quantity == 'difference'")
    >>> float(gains["truth"].between(gains["lower"], gains["upper"]).mean()) > 0.8
    True
    """
    if groups is not None:
        inputs.one_of(groups, "groups", GROUPS)
    if follow_up is None:
        censoring = inputs.number(censoring, "censoring", 0, 0.98)
    elif censoring is not None or dropout:
        raise ValueError("`follow_up` says who is censored. Give no `censoring` or `dropout`.")
    else:
        inputs.one_of(follow_up, "follow_up", (*FOLLOW_UP, *HARD_DESIGNS))
    if follow_up in HARD_DESIGNS and (groups or competing):
        raise ValueError(f"The design {follow_up!r} takes no `groups` or `competing` events.")
    design = StudyDesign(
        n=inputs.number(n, "n", 40, 100_000, whole=True),
        coefficients=np.append(inputs.numbers(base, "base"), inputs.numbers(added, "added")),
        groups=groups,
        competing=competing,
        dropout=inputs.number(dropout, "dropout", -3, 3),
        follow_up=follow_up,
    )
    replicates = inputs.number(replicates, "replicates", 1, 10**6, whole=True)
    resamples = inputs.number(resamples, "resamples", FEWEST_RESAMPLES, 10_000, whole=True)
    study = Replication.of(design, len(base), censoring, checked_seed(seed))
    with np.errstate(all="ignore"):  # what goes wrong in a replicate shows in its rows
        parts = list(
            of_fitted_models(study, replicates, resamples)
            if fitted
            else of_existing_models(study, replicates)
        )
    table = pd.concat(parts) if parts else pd.DataFrame(columns=COLUMNS)
    return table.sort_values("replicate", kind="stable", ignore_index=True)
