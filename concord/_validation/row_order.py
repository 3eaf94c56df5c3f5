"""An order of the rows that depends only on what they hold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from concord._estimators.outcome import Outcome
from concord._kernels.arrays import Floats, Integers


def in_canonical_order(outcome: Outcome, design: Floats) -> tuple[Outcome, Floats]:
    """The same subjects, sorted and recoded so that a seed draws the same ones from any file."""
    order = canonical_order(outcome, design)
    outcome = outcome.take(order)
    if outcome.strata is not None:
        outcome = replace(outcome, strata=pd.factorize(outcome.strata)[0])
    if outcome.cluster is not None:
        outcome = replace(outcome, cluster=pd.factorize(outcome.cluster)[0])
    return outcome, np.asfortranarray(design[order])


def canonical_order(outcome: Outcome, design: Floats) -> Integers:
    """By time, and then by everything else.

    The codes of strata and clusters follow the order of the rows, so they cannot break ties.
    Each group is known instead by a fingerprint of its members.
    """
    keys = [outcome.time, outcome.event, *design.T[::-1], outcome.ended]
    groupings = [codes for codes in (outcome.strata, outcome.cluster) if codes is not None]
    predictors = outcome.censoring.basis.get("predictors")
    if groupings or predictors is not None:
        fingerprint = _row_fingerprints(keys)
        if predictors is not None:
            # Fitted scores differ in their last digits with the order of the rows.
            fingerprint = _row_fingerprints([fingerprint, *predictors.astype(np.float32).T])
        for codes in groupings * 2:  # twice, so that strata and clusters each inform the other
            totals = np.zeros(codes.max() + 1, np.uint64)
            np.add.at(totals, codes, fingerprint)
            fingerprint = _row_fingerprints([fingerprint, totals[codes]])
        keys += [fingerprint, *groupings]  # groups that are still tied are interchangeable
    return np.lexsort(keys[::-1])


def _row_fingerprints(columns: list[np.ndarray]) -> np.ndarray:
    return pd.util.hash_pandas_object(
        pd.DataFrame(dict(enumerate(columns))), index=False
    ).to_numpy()
