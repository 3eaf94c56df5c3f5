"""Checks at the boundary: whatever the caller passes becomes a clean array, or a clear error."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from concord._kernels.arrays import Flags, Floats, Integers
from concord._kernels.decimals import widen

MOST_CATEGORIES = 50
FEWEST_TO_NAME = 10  # subjects in a group: a smaller one may be a person or a family
_NUMERIC_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_PANDAS = pd.Series, pd.DataFrame


def shared_labels(**arguments: object) -> pd.Index | None:
    """The row labels of the pandas arguments. Rows pair by position, so these must agree."""
    indexes = {name: v.index for name, v in arguments.items() if isinstance(v, _PANDAS)}
    if not indexes:
        return None
    first, labels = next(iter(indexes.items()))
    for name, index in indexes.items():
        if len(index) == len(labels) and not index.equals(labels):
            raise ValueError(
                f"The indexes of `{first}` and `{name}` differ, so their rows may be "
                "different subjects. Align them, or pass arrays to pair rows by position."
            )
    return labels


def array(values: Any, name: str) -> NDArray[Any]:
    """Of any shape, with 4-byte and 2-byte floats as the same decimals in 8 bytes."""
    return widen(unwidened(values, name))


def unwidened(values: Any, name: str) -> NDArray[Any]:
    """As `array`, but quicker, for values that are only put in order."""
    try:
        return np.asarray(values)
    except ValueError:
        raise ValueError(f"`{name}` must have one value for each subject.") from None
    except (TypeError, RuntimeError) as error:  # a tensor with a gradient, or on a GPU
        raise ValueError(
            f"NumPy cannot read `{name}`. If it is a PyTorch tensor, call "
            f"`.detach().cpu().numpy()` on it first. The error was: {error}"
        ) from None


def numbers(
    values: ArrayLike, name: str, length: int | None = None, *, finite: bool = True
) -> Floats:
    """Floats. The result may be the caller's own array, so never write to it."""
    floats = _floats(widen(_column(values, name, length)), name)
    if finite and np.count_nonzero(np.isinf(floats)):
        raise ValueError(f"`{name}` has {np.isinf(floats).sum():,} infinite value(s).")
    return floats


def ranking(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """Scores of which only the order matters, so they may be infinite."""
    return _floats(_column(values, name, length), name)


def non_negative(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    floats = numbers(values, name, length)
    if np.count_nonzero(floats < 0):
        raise ValueError(f"`{name}` has {(floats < 0).sum():,} negative value(s).")
    return floats


def probabilities(
    values: ArrayLike, name: str, rounding: float = 0.0, length: int | None = None
) -> Floats:
    floats = numbers(values, name, length)
    low = floats.min()
    high = floats.max()
    if low < -rounding or high > 1 + rounding:
        hint = " If they are percentages, divide by 100." if low >= 0 and high <= 100 else ""
        raise ValueError(
            f"`{name}` must hold probabilities from 0 to 1, but runs from {low:.12g} to "
            f"{high:.12g}.{hint}"
        )
    return floats


def matrix(values: ArrayLike, name: str, length: int) -> Floats:
    """A row for each subject. In a data frame, text and categories become indicators."""
    frame = _frame(values)
    table = array(values if frame is None else _with_indicators(frame, name), name)
    if table.ndim not in (1, 2) or len(table) != length:
        raise ValueError(
            f"`{name}` must have a row for each of the {length:,} subjects, but has shape "
            f"{table.shape}."
        )
    return numbers(table.ravel(), name).reshape(length, -1)


def flags(values: ArrayLike, name: str, length: int | None = None) -> Flags:
    """From 0/1 or true/false."""
    column = _column(values, name, length)
    if column.dtype == bool:
        return np.ascontiguousarray(column)
    floats = _floats(column, name)
    is_one = floats == 1
    if np.count_nonzero(is_one) == np.count_nonzero(floats):
        return is_one
    codes, counts = np.unique(floats, return_counts=True)
    if len(codes) > 6:
        raise ValueError(
            f"`{name}` must be 0/1 or true/false, but holds {len(codes):,} different values. "
            "Are the arguments in the right order?"
        )
    listed = ", ".join(f"{code:g} ({n:,} rows)" for code, n in zip(codes, counts, strict=True))
    raise ValueError(
        f"`{name}` must be 0/1 or true/false, but holds {listed}. Say which value is the "
        f"event, as in `{name} == {codes[-1]:g}`."
    )


def group_codes(values: ArrayLike, name: str, length: int) -> Integers:
    """0, 1, 2, ... in order of first appearance."""
    if isinstance(values, list | tuple):  # keep 1 and "1" apart, and NaN among texts missing
        values = np.array(values, dtype=object)
    codes, groups = pd.factorize(_column(values, name, length))
    return codes.astype(np.min_scalar_type(len(groups)))


def number(value: Any, name: str, low: float, high: float, *, whole: bool = False) -> Any:
    """`value` as a plain int or float, so that equal settings look and hash alike."""
    value = _scalar(value, name)
    usable = _is_number(value) and low <= value <= high
    if not usable or (whole and value != int(value)):
        kind = "a whole number" if whole else "a number"
        percentage = _is_number(value) and high <= 1 < value < 100
        hint = f" For {value:g}%, give {value / 100:g}." if percentage else ""
        raise ValueError(f"`{name}` must be {kind} from {low:,} to {high:,}, not {value!r}.{hint}")
    return int(value) if whole else float(value)


def positive(value: Any, name: str) -> float:
    value = _scalar(value, name)
    if not (_is_number(value) and value > 0):
        raise ValueError(f"`{name}` must be a positive number, not {value!r}.")
    return float(value)


def horizon(time: Any, name: str = "tau") -> float:
    """A positive time, or infinity for None."""
    return np.inf if time is None else positive(time, name)


def one_of(value: object, name: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"`{name}` must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _scalar(value: Any, name: str) -> Any:
    """A NumPy or PyTorch scalar as Python's own, and anything else as it is."""
    return array(value, name).item() if getattr(value, "ndim", None) == 0 else value


def _column(values: ArrayLike, name: str, length: int | None) -> NDArray[Any]:
    """One value for each subject, with none missing."""
    column = unwidened(values, name)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        fault = f"has shape {column.shape}" if column.ndim else f"is a {type(values).__name__}"
        raise ValueError(f"`{name}` must have one value for each subject, but {fault}.")
    if length is not None and len(column) != length:
        raise ValueError(f"`{name}` has length {len(column):,}, but there are {length:,} subjects.")
    if len(column) == 0:
        raise ValueError(f"`{name}` is empty.")
    missing = np.isnan(column) if column.dtype.kind in "biuf" else pd.isna(column)
    if isinstance(values, np.ma.MaskedArray):
        missing |= np.ma.getmaskarray(values).ravel()
    if np.count_nonzero(missing):
        raise ValueError(
            f"`{name}` has {missing.sum():,} missing value(s) (NaN), "
            f"the first at position {missing.argmax():,}."
        )
    return column


def _floats(column: NDArray[Any], name: str) -> Floats:
    kind = pd.api.types.infer_dtype(column) if column.dtype == object else column.dtype.kind
    if kind in {"m", "timedelta"}:
        raise ValueError(f"`{name}` must hold numbers, not durations. Use `.dt.days`, for example.")
    numeric = kind in {"b", "i", "u", "f"} or kind in _NUMERIC_KINDS
    if not numeric and not (kind.startswith("mixed") and all(isinstance(v, Real) for v in column)):
        example = next((v for v in column[:1000].tolist() if not isinstance(v, Real)), column[0])
        raise ValueError(f"`{name}` must hold numbers, but holds values such as {example!r}.")
    floats = np.ascontiguousarray(column, dtype=np.float64)
    if kind in {"i", "u", "integer"} and np.abs(floats).max() >= 2**53:
        raise ValueError(f"`{name}` has whole numbers too large to rank exactly; subtract a base.")
    return floats


def _frame(values: Any) -> pd.DataFrame | None:
    """A series or a data frame, from pandas or polars, as a pandas frame. Otherwise None."""
    if isinstance(values, _PANDAS):
        return pd.DataFrame(values)
    if type(values).__module__.partition(".")[0] != "polars":
        return None
    if hasattr(values, "to_frame"):
        values = values.to_frame()
    if not hasattr(values, "get_columns"):  # a lazy frame or an expression
        return None
    return pd.DataFrame({column.name: column.to_numpy() for column in values.get_columns()})


def _with_indicators(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    incomplete = frame.isna().any(axis="columns").sum()
    if incomplete:
        raise ValueError(f"`{name}` has missing values in {incomplete:,} row(s).")
    text = frame.select_dtypes(["object", "string", "category"])
    if not text.size:
        return frame
    if (text.nunique() > MOST_CATEGORIES).any():
        raise ValueError(f"`{name}` has text with over {MOST_CATEGORIES} different values.")
    frame = frame.astype(dict.fromkeys(text, object))  # a category may be unused
    return pd.get_dummies(frame, drop_first=True, dtype=float)
