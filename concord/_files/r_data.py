"""R's .rds and .RData files, through the rdata package. Nothing in them is run."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from concord._columns.cells import key, listed, shown
from concord._columns.metadata import described_name
from concord._columns.option_spelling import option
from concord._files import limits
from concord._files.formats import OpenFile
from concord._files.settings import Settings, optional_library
from concord._files.statistical import assemble, from_seconds, with_labels

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_CLASSES = ["factor", "Date", "POSIXct", "difftime", "integer64", "haven_labelled"]
# How R begins a cell of text, by its encoding: ASCII, UTF-8, Latin-1, and then a missing one.
_STARTS_OF_TEXT = [b"\0\4\0\t\0", b"\0\0\x80\t\0", b"\0\0\x40\t\0", b"\0\0\0\t\xff\xff"]
_BLOCK = 2**20

_Convert = Callable[[Any], Any]  # from an object as rdata parses it to NumPy's or Python's types


class _Classed(NamedTuple):
    """An R object of one of `_CLASSES`, with its values as they are stored."""

    r_class: str
    values: Any
    attributes: Mapping[str, Any]


def read_r_data(file: OpenFile, settings: Settings) -> pd.DataFrame:
    """`file` has been unpacked already, so that it can be measured before rdata loads it whole."""
    rdata = optional_library("rdata")
    limits.check_r_bytes(file.size())
    expanders = _expanders(rdata.parser.DEFAULT_ALTREP_MAP, texts=_count_texts(file))
    with warnings.catch_warnings(action="ignore"):  # about classes, which may be of any package
        parsed = rdata.parser.parse_file(file.from_start(), altrep_constructor_dict=expanders)
        # Only the chosen table is converted: rdata fails on much else that a workspace can hold.
        convert = rdata.conversion.SimpleConverter(
            {name: partial(_Classed, name) for name in _CLASSES},
            default_encoding=settings.encoding or parsed.extra.encoding or "utf-8",
        ).convert
        frame = _choose(parsed.object, settings.sheet, convert)
        names = _attribute(frame, "names", convert)
        columns: list[pd.Series] = []
        for name, stored in zip(names, frame.value, strict=True):
            description = " ".join(map(str, _attribute(stored, "label", convert)))
            columns += _columns(described_name(name, description), convert(stored))
            limits.check_cells(len(columns) * max(map(len, columns[:1]), default=0))
    if len(set(map(len, columns))) > 1:
        raise ValueError("its columns differ in length. In R, check the table and save it again.")
    return assemble(columns, settings)


def _count_texts(file: OpenFile) -> int:
    """Near enough for the limit, and without keeping any."""
    if file.size() < 8 * limits.MAX_R_TEXTS:  # each takes 8 bytes or more
        return 0
    texts = 0
    stream = file.from_start()
    while block := stream.read(_BLOCK):
        texts += sum(map(block.count, _STARTS_OF_TEXT))
        limits.check_r_texts(texts)
    return texts


def _expanders(defaults: Mapping[bytes, _Convert], texts: int) -> dict[bytes, _Convert]:
    """R stores 1:n as three numbers, so a tiny file can stand for an enormous column."""
    cells = 0

    def sequence(kind: bytes, state: Any) -> Any:
        nonlocal cells
        length, start, step = state.value
        cells += int(length)
        limits.check_cells(cells)
        # rdata drops the last two values of a descending sequence, so it gives only their type.
        info, first = defaults[kind](replace(state, value=[1, start, 1]))
        return info, (start + step * np.arange(length)).astype(first.dtype)

    def numbers_as_text(state: Any) -> Any:
        nonlocal texts
        texts += len(state.value[0].value)
        limits.check_r_texts(texts)
        return defaults[b"deferred_string"](state)

    sequences = {kind: partial(sequence, kind) for kind in (b"compact_intseq", b"compact_realseq")}
    return {**defaults, **sequences, b"deferred_string": numbers_as_text}


def _choose(top: Any, wanted: str | None, convert: _Convert) -> Any:
    """The data frame asked for, or else the only one. A workspace holds objects by name."""
    objects = _named_objects(top, convert) or {wanted or "": top}
    frames = {name: stored for name, stored in objects.items() if _is_frame(stored, convert)}
    if not frames:
        lists = [stored.value for stored in objects.values() if stored.info.type.name == "VEC"]
        if any(_is_frame(item, convert) for items in lists for item in items):
            raise ValueError("it holds a list of data frames. In R, save the one that you need.")
        raise ValueError("it holds no data frame. In R, save as.data.frame() of your table.")
    names = [name for name in frames if wanted is None or key(name) == key(wanted)]
    if len(names) != 1:
        choices = listed([*map(shown, frames)])
        raise ValueError(f"choose one of its data frames, {choices}, with {option('sheet')}.")
    return frames[names[0]]


def _is_frame(stored: Any, convert: _Convert) -> bool:
    return "data.frame" in _attribute(stored, "class", convert)


def _named_objects(pairs: Any, convert: _Convert) -> dict[str, Any]:
    """The contents of R's linked list, in which it keeps both a workspace and attributes."""
    objects = {}
    while pairs is not None and pairs.info.type.name == "LIST":
        first, rest = pairs.value
        objects[convert(pairs.tag)] = first
        pairs = rest
    return objects


def _attribute(stored: Any, name: str, convert: _Convert) -> list[Any]:
    attributes = _named_objects(stored.attributes, convert)
    return np.ravel(convert(attributes[name])).tolist() if name in attributes else []


def _columns(name: str, stored: Any) -> Iterator[pd.Series]:
    """One column, or each of a matrix's, as of a `Surv` object. A column of lists is left out."""
    if isinstance(stored, _Classed):
        yield _from_class(stored, name)
    elif getattr(stored, "ndim", None) == 1 or getattr(stored, "shape", ())[1:] == (1,):
        yield _plain(stored).rename(name)
    elif getattr(stored, "ndim", None) == 2:
        parts = getattr(stored, "coords", {}).get("dim_1", range(1, stored.shape[1] + 1))
        for position, part in enumerate(np.asarray(parts)):
            yield _plain(stored[:, position]).rename(f"{name}.{part}")


def _from_class(stored: _Classed, name: str) -> pd.Series:
    column = _plain(stored.values).rename(name)
    attributes = stored.attributes
    if stored.r_class == "factor":
        levels = dict(enumerate(attributes["levels"].tolist(), 1))
        in_order = [level for level in levels.values() if level is not None]
        return column.map(levels).astype(pd.CategoricalDtype(in_order))
    if stored.r_class == "integer64":  # each is stored in the 8 bytes of a float
        whole = np.array(stored.values, float).view("int64")
        return pd.Series(whole, dtype="Int64", name=name).mask(whole == np.iinfo("int64").min)
    if stored.r_class == "haven_labelled":
        (description,) = attributes.get("label", [""])
        is_missing = column.isin(np.asarray(attributes.get("na_values", [])))
        if "na_range" in attributes:
            is_missing |= column.between(*np.asarray(attributes["na_range"]))
        return with_labels(column.mask(is_missing), _labels(stored), description)
    values = column.to_numpy(float)
    if stored.r_class == "difftime":
        (unit,) = attributes["units"]
        return from_seconds(values * _SECONDS[unit], None).rename(name)
    if stored.r_class == "Date":
        return from_seconds(values * _SECONDS["days"], "1970").rename(name)
    zone, *_ = attributes.get("tzone", [""])
    return _on_local_clock(from_seconds(values, "1970").rename(name), str(zone))


def _on_local_clock(utc: pd.Series, zone: str) -> pd.Series:
    """As R prints a date-time: in its own time zone or, if it names none, in this computer's."""
    if zone and zone not in available_timezones():  # such as CEST, which R too takes for UTC
        return utc
    moments = utc
    if not zone:  # Windows has no local time before 1970
        moments = utc.clip(pd.Timestamp("1970-01-03"), pd.Timestamp("2200"))
    local = moments.dt.tz_localize("UTC").dt.tz_convert(zone or "tzlocal()").dt.tz_localize(None)
    return utc + (local - moments).dt.as_unit("ms")


def _labels(stored: _Classed) -> dict[Any, str]:
    """haven keeps them as a named vector of codes. rdata keeps the names only of numbers."""
    codes: Any = stored.attributes.get("labels")
    if not hasattr(codes, "coords"):
        return {}
    return dict(zip(codes.values.tolist(), codes.coords["dim_0"].values.tolist(), strict=True))


def _plain(values: Any) -> pd.Series:
    """rdata masks a missing whole number or truth value."""
    column = pd.Series(np.asarray(values).ravel())
    is_missing = np.ma.getmaskarray(values).ravel()
    if not is_missing.any():
        return column
    return (column.astype("boolean") if column.dtype == bool else column).mask(is_missing)
