"""The report's options, which are both `Report`'s arguments and the command's flags.

`concord --help` reads this file, so it imports nothing slow.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, MISSING, dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "pd.DataFrame | str | PathLike[str]"
Names: TypeAlias = str | Iterable[str] | None


def _flag(metavar: str, help: str, default: Any = None, name: str | None = None) -> Any:
    """An option, with its entry in `concord report --help`.

    A `metavar` that ends with dots can be given several times, and an empty one is a switch.
    `name` is the flag, where that is not the option's own name.
    """
    return field(default=default, metadata={"metavar": metavar, "help": help, "name": name})


@dataclass(eq=False, repr=False)
class Options:
    data: Data
    _: KW_ONLY
    time: str | Iterable[str] = _flag(
        "COL...", "Follow-up time, or the end date. Of several, the first that is present.", MISSING
    )
    event: str = _flag("COL", "Whether the event happened.", MISSING)
    id: Names = _flag("COL...", "A column that names the subject, to check for repeated rows.")
    event_value: object = _flag("V...", "A value that means the event.")
    competing_value: object = _flag("V...", "A value that means a competing event.")
    start: str | None = _flag("COL", "The start date; --time is then the end date.")
    base: Names = _flag("TERM...", "A term of the base model.")
    add: Iterable[Names] | None = _flag("TERM...", 'A term to add, or "a + b" as one step.')
    risk: Names = _flag("COL...", "An existing score; higher is worse.")
    predicted: Names = _flag("COL...", "A predicted risk of the event by --horizon, from 0 to 1.")
    fold: str | None = _flag("COL", "Each row's fold, for out-of-fold scores or risks.")
    strata: Names = _flag("COL...", "Groups with their own baseline hazard; C is within them.")
    cluster: str | None = _flag("COL", "Groups of rows that are not independent.")
    validation: Data | None = _flag("FILE", "A second cohort to score.")
    by: str | None = _flag("COL", "Also give C within these subgroups.")
    tau: float | None = _flag("TIME", "Count only the events before this time.")
    horizon: float | None = _flag("TIME", "When to judge predicted risks.")
    thresholds: float | Iterable[float] | None = _flag(
        "P...", "A risk at which you would treat, for net benefit.", name="threshold"
    )
    censoring_by: Names = _flag("TERM...", "A predictor of drop-out; 1 for the usual weights.")
    resamples: int = _flag("N", "Bootstrap resamples; 0 for none.", 500)
    seed: int = _flag("N", "The bootstrap's seed.", 2024)
    missing: object = _flag(
        "CODE...", "A code for a missing value: -99, or stage=9 for one column."
    )
    as_is: bool = _flag("", "Turn off every check that guesses at a misread file.", default=False)
    sheet: str | None = _flag("NAME", "The sheet of an Excel file.")
    validation_sheet: str | None = _flag("NAME", "The second cohort's sheet, if it differs.")
    encoding: str | None = _flag("NAME", "The encoding of a text file, such as cp1252.")
    decimal: str | None = _flag("[.|,]", "The decimal mark.")
    date_order: str | None = _flag("[dmy|mdy]", "Day or month first.")
