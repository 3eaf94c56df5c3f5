"""Excel workbooks, new and old."""

import io
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from functools import lru_cache, partial
from itertools import islice, zip_longest
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from concord._columns.cells import key, listed, shown
from concord._columns.option_spelling import option
from concord._files import limits
from concord._files.column_types import RawColumn, typed_table
from concord._files.formats import OpenFile
from concord._files.layout import Rows, survey
from concord._files.settings import Settings, optional_library

_Sheets = Mapping[str, Callable[[], Iterable[Sequence[Any]]]]  # each gives its rows afresh
_MOST_ROWS_OF_NOTES = 5


def read_xlsx(file: OpenFile, settings: Settings) -> pd.DataFrame:
    openpyxl = optional_library("openpyxl")
    with ZipFile(file.stream) as archive:
        limits.check_unpacked_bytes(sum(part.file_size for part in archive.infolist()))
    with (
        warnings.catch_warnings(action="ignore"),  # about styles, which do not matter here
        closing(openpyxl.load_workbook(file.stream, read_only=True, data_only=True)) as book,
    ):
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            sheets[sheet.title] = partial(sheet.iter_rows, values_only=True)
        return _table(sheets, settings)


def read_xls(file: OpenFile, settings: Settings) -> pd.DataFrame:
    xlrd = optional_library("xlrd")
    book = xlrd.open_workbook(
        file_contents=file.from_start().read(),
        logfile=io.StringIO(),
        ragged_rows=True,
        formatting_info=True,
        encoding_override=settings.encoding,
    )

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            display = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
            if "[h" in display.lower():  # hours that run past a day
                return timedelta(days=cell.value)
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return None if cell.value == "" else cell.value

    def rows(sheet: Any) -> Iterable[Sequence[Any]]:
        return ([*map(value, row)] for row in sheet.get_rows())

    return _table({sheet.name: partial(rows, sheet) for sheet in book.sheets()}, settings)


def _table(sheets: _Sheets, settings: Settings) -> pd.DataFrame:
    rows = dict(_filled_rows(sheets[_choose(sheets, settings.sheet)]()))
    layout = survey(iter(rows.items()))
    columns = deque(
        RawColumn(name or "", np.array(cells, object))
        for name, *cells in zip_longest(layout.header, *map(rows.pop, layout.rows))
    )
    # To save memory, each column of cells is let go as soon as it has a type.
    one_by_one = (columns.popleft() for _ in range(len(columns)))
    return typed_table(one_by_one, layout, settings, marks=set(settings.decimal or ""))


def _choose(sheets: _Sheets, wanted: str | None) -> str:
    """The sheet asked for, or else the only one that holds more than a few notes."""
    if wanted is not None:
        names = [name for name in sheets if key(name) == key(wanted)]
    else:
        widths = {
            name: [len(cells) for _, cells in islice(_filled_rows(rows()), 100)]
            for name, rows in sheets.items()
        }
        filled = [name for name in sheets if widths[name]]
        tables = [n for n in filled if len(widths[n]) > _MOST_ROWS_OF_NOTES and max(widths[n]) > 1]
        names = tables or filled or list(sheets)[:1]
    if len(names) != 1:
        choices = listed([*map(shown, sheets)])
        raise ValueError(f"choose one of its sheets, {choices}, with {option('sheet')}.")
    return names[0]


def _filled_rows(rows: Iterable[Sequence[Any]]) -> Rows:
    """The rows that hold something, each cut after its last value: a style alone makes a cell."""
    count = width = 0
    shared = lru_cache(2**16, typed=True)(lambda cell: cell)  # equal cells then share their memory
    for number, cells in enumerate(rows, 1):
        # Stop at the last value, since thousands of empty cells may follow it.
        ends = (end for end, cell in enumerate(cells, 1) if cell is not None)
        used = cells[: max(islice(ends, len(cells) - cells.count(None)), default=0)]
        if any(cell is not None and str(cell).strip() for cell in used):
            count += 1
            width = max(width, len(used))
            limits.check_cells(count * width)
            yield number, tuple(map(shared, used))
