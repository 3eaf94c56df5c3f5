"""The estimators that every table, report and simulation offers.

To add one, write a file like `harrell.py`: a function that gives the pairs their weights, and an
`Estimator` that names it. Then add that to `ESTIMATORS`.
"""

from collections.abc import Iterable

from concord._estimators.antolini import ANTOLINI
from concord._estimators.gonen_heller import GONEN_HELLER
from concord._estimators.harrell import HARRELL
from concord._estimators.uno import UNO

ESTIMATORS = {row.name: row for row in (HARRELL, UNO, GONEN_HELLER, ANTOLINI)}


def for_cox() -> list[str]:
    """Those that every Cox model gets, and so those that the simulations compare."""
    return [name for name, row in ESTIMATORS.items() if "curves" not in row.needs]


def for_rankings() -> list[str]:
    """Those that judge any ranking by the outcomes, whatever its scale."""
    return [name for name in for_cox() if "log hazards" not in ESTIMATORS[name].needs]


def titles(estimators: Iterable[str]) -> dict[str, str]:
    """Each estimator's label: the book's own come first, and any other goes by its name."""
    names = dict.fromkeys(estimators)
    labels = {
        name: row.label
        for name, row in ESTIMATORS.items()
        if name in names and row.label not in names  # a reader's estimator may have taken the label
    }
    return labels | {name: str(name) for name in names if name not in labels}
