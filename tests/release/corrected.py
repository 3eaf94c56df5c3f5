"""The results that a later release changed on purpose. CHANGELOG.md tells users of each."""

from typing import NamedTuple


class Corrected(NamedTuple):
    releases: tuple
    tables: str  # a pattern for "PROGRAM-TABLE"
    columns: list
    rows: str | None = None  # a query, if only some rows changed


CORRECTED = [
    # A limit has enough decimals to show on which side of zero it lies.
    Corrected(("3.0.0",), "validated_report-performance", ["Difference"], "index == 2"),
    # The check of drop-out, and the groups of risk, are within each stratum.
    Corrected(
        ("3.0.0",),
        "dropout_weights-automatic_strata_estimates",
        ["estimate", "se", "lower", "upper"],
        "estimator == 'uno'",
    ),
    Corrected(
        ("3.0.0",),
        "dropout_weights-automatic_strata_measures",
        ["estimate", "se", "lower", "upper"],
        "measure != 'predicted'",
    ),
]
