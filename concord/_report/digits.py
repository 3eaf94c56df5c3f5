"""How many digits a report prints. They follow the precision of a number, whatever its scale."""

from math import ceil, floor, log10
from typing import Any

import pandas as pd

from concord._display.typography import true_minus

ROUNDING_ERROR = 1e-12  # in a measure that runs from 0 to 1


def number(value: float, style: str = ".3f") -> str:
    return "–" if pd.isna(value) else true_minus(format(value, style))


def style_for(usual: str, *rows: Any) -> str:
    """The `usual` format, with more decimals if these rows of the long table need them.

    Each interval's width gets two significant digits. So does an estimate with no interval. A limit
    gets enough to show on which side of zero it lies.
    """
    sizes = [size for row in rows if row is not None for size in _sizes(row)]
    smallest = min((size for size in sizes if size > ROUNDING_ERROR), default=1)
    sign, _, decimals_and_type = usual.partition(".")
    decimals, kind = int(decimals_and_type[:-1]), decimals_and_type[-1]
    if kind == "%":
        smallest *= 100
    return f"{sign}.{max(decimals, 1 - floor(log10(smallest)))}{kind}"


def shown(row: Any, usual: str = ".3f", *beside: Any) -> str:
    """A row's estimate, with the decimals that it and the rows `beside` it need."""
    return number(row.estimate, style_for(usual, row, *beside))


def percent(share: float, decimals: int = 0) -> str:
    """With enough decimals that only none is 0%, and only all is 100%."""
    if 0 < share < 1:
        decimals = max(decimals, -floor(log10(100 * min(share, 1 - share))))
    return number(share, f".{decimals}%")


def exact(value: float, scale: float = float("inf")) -> str:
    """To enough digits that a risk worked out from the page is the model's own.

    That is six, and more if the value is large beside the `scale` on which it matters.
    """
    further = ceil(log10(abs(value) / scale)) if abs(value) > scale > 0 else 0
    return number(value, f".{min(6 + further, 17)}g")


def _sizes(row: Any) -> list[float]:
    """What must have two significant digits."""
    if not row.lower < row.upper:
        return [abs(row.estimate)]
    # A limit need only round to something other than zero, as 0.0005 does to 0.001.
    return [row.upper - row.lower, 20 * abs(row.lower), 20 * abs(row.upper)]
