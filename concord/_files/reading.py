"""Reading a user's file: unpack it, find its format, and hand it to that format's reader."""

import codecs
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from concord._columns.cells import as_values, short, shown, tidy
from concord._columns.frames import without_copied_columns
from concord._columns.option_spelling import option
from concord._files import limits
from concord._files.archives import unpacked
from concord._files.formats import OpenFile, format_of
from concord._files.r_data import read_r_data
from concord._files.settings import Settings
from concord._files.statistical import read_parquet, read_statistical
from concord._files.text import read_text
from concord._files.workbooks import read_xls, read_xlsx

_READERS: dict[str, Callable[[OpenFile, Settings], pd.DataFrame]] = {
    "text": read_text,
    "xlsx": read_xlsx,
    "xls": read_xls,
    "parquet": read_parquet,
    "r": read_r_data,
    **{kind: partial(read_statistical, kind=kind) for kind in ("dta", "sav", "xport", "sas7bdat")},
}
_WITH_SEVERAL_TABLES = ("xlsx", "xls", "r")


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Any = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Stata, SPSS, SAS, R or Parquet file with one row for each subject.

    The file may be compressed, or alone in a zip file. Comments, titles, empty rows and stray
    spaces are dropped. Blanks, `NA`, `[Not Available]` and the like are missing. What could be read
    in two ways raises a ValueError that says where. The limits are 250 MB (1 GB unpacked) and 50
    million cells. An R file can have 410 MB unpacked, and 10 million cells of text.

    Parameters
    ----------
    sheet
        A workbook's sheet, or a data frame in an .RData file, if several hold tables.
    encoding
        For text that is not UTF-8, UTF-16 or Western Windows.
    decimal
        "." or ",", for a file that does not show whether 1,234 is above a thousand.
    missing
        Further codes for a missing value: such as `[-99, "unknown"]` in any column, or such as
        `"stage=9"` in one.
    """
    return read_file(path, sheet=sheet, encoding=encoding, decimal=decimal, missing=missing)


def read_file(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Any = None,
    identifiers: Iterable[Hashable | None] = (),
) -> pd.DataFrame:
    """`read_table`, told which columns only name things: in those, 01 is not 1, nor 1.10 1.1."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {shown(decimal)}.")
    settings = Settings(
        sheet=sheet,
        encoding=_standard_name(encoding),
        decimal=decimal,
        missing=as_values(missing),
        identifiers=as_values(list(identifiers)),
    )
    file = Path(path).expanduser()
    try:
        return _read(file, settings)
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = _reason(error, file, settings)
        raise ValueError(f"Cannot read {shown(file.name)}: {reason}") from error


def _standard_name(encoding: str | None) -> str | None:
    if not encoding:
        return None
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise ValueError(f"There is no encoding {shown(encoding)}. Try utf-8 or cp1252.") from None


def _read(file: Path, settings: Settings) -> pd.DataFrame:
    if not file.exists():
        raise ValueError(f"there is no file {short(file, 300)!r}.")
    if not file.is_file():
        raise ValueError("it is not a file.")
    limits.check_bytes(file.stat().st_size)
    with file.open("rb") as stream, unpacked(OpenFile(file.name, stream)) as table:
        if not table.size():
            raise ValueError("it is empty.")
        kind = format_of(table, settings.encoding)
        if settings.sheet is not None and kind not in _WITH_SEVERAL_TABLES:
            raise ValueError("only an Excel workbook has sheets.")
        return without_copied_columns(_READERS[kind](table, settings))


def _reason(error: Exception, file: Path, settings: Settings) -> str:
    if isinstance(error, UnicodeError) or "requested encoding" in str(error):  # pyreadstat's words
        return (
            f"its text is not in {settings.encoding or 'a usual encoding'}. "
            f"Name the right one with {option('encoding')}."
        )
    if "unsupported character set" in str(error):  # the same
        return (
            f"its format cannot be read in {settings.encoding or 'its encoding'}. Save it as CSV."
        )
    if type(error) is ValueError:
        return str(error)
    suffix = short(file.suffix.lower())
    return f"it is locked, damaged or not really a {suffix} file ({short(tidy(error), 200)})."
