"""A text file, from bytes to columns. csv checks the rows, and pandas parses the numbers."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from concord._columns.cells import MISSING, clean
from concord._files import limits
from concord._files.column_types import RawColumn, marks_shown, may_merge_identifiers, typed_table
from concord._files.dialect import SEPARATORS, requoted, separator_of
from concord._files.formats import OpenFile
from concord._files.layout import Layout, Rows, survey
from concord._files.row_names import has_row_names
from concord._files.settings import Settings

_CHUNK_CELLS = 1_000_000
_TOP_ROWS = 6_000
_NO_MARK = "\x1a"  # a decimal mark that no cell holds. NUL would join one cell to the next


class _QuoteError(Exception):
    """The text is not valid CSV."""


def read_text(file: OpenFile, settings: Settings) -> pd.DataFrame:
    if file.size() > limits.MAX_BYTES:  # as it can be once it has been unpacked
        limits.check_cells(_count_cells(file))
    text = _Text(*_normalised(_decode(file.from_start().read(), settings.encoding).encode()))
    limits.check_cells(text.cells)
    limits.check_columns(text.cells // text.lines)
    try:
        layout = text.layout()
    except _QuoteError:
        lines = (requoted(line, text.separator) for line in text.data.decode().split("\n"))
        text = _Text("\n".join(lines).encode(), text.separator)
        try:
            layout = text.layout()
        except _QuoteError as error:
            raise ValueError(str(error)) from None

    between_commas = text.separator == ","
    marks = set(settings.decimal or marks_shown(layout.sample))
    decimal = None
    if len(marks) == 1:
        (decimal,) = marks
    elif between_commas and not marks:
        decimal = "."
    columns = text.columns(layout, decimal, settings)
    del text  # to free its memory
    return typed_table(columns, layout, settings, marks=marks, between_commas=between_commas)


class _Text:
    """Delimited text in UTF-8, with one kind of line end."""

    def __init__(self, data: bytes, separator: str) -> None:
        self.data = data
        self.separator = separator
        # The separators, line ends and quotation marks alone show the file's shape.
        others = set(range(256)) - set(f'{separator}\n"'.encode())
        self.shape = data.translate(None, bytes(others)).replace(b'""', b"")
        if not data.endswith(b"\n"):
            self.shape += b"\n"
        self.lines = self.shape.count(b"\n")
        self.cells = self.shape.count(separator.encode()) + self.lines

    def layout(self) -> Layout:
        """A long file whose lines are all alike is known from its top, which is much quicker."""
        if self.lines > _TOP_ROWS and not self._may_have_notes_or_gaps():
            top = survey(islice(self._rows(), _TOP_ROWS))
            rows = np.arange(top.rows[0], self.lines + 1)
            width = int(top.lengths[0])
            if self._ends_in_lines_alike(len(rows), width):
                return top._replace(rows=rows, lengths=np.full(len(rows), width))
        return survey(self._rows())

    def columns(self, layout: Layout, decimal: str | None, settings: Settings) -> list[RawColumn]:
        """With no `decimal` mark, fractions are left as text. So are possible identifiers."""
        if (layout.lengths != layout.lengths[0]).any():
            raise self._uneven_row(layout)
        columns = self._parse(layout, decimal)
        names = self._names(layout, columns)
        identifiers = [
            position
            for position, (name, cells) in enumerate(zip(names, columns, strict=False))
            if cells.dtype.kind in "iuf" and may_merge_identifiers(name, cells, settings)
        ]
        self._parse_again_as_text(layout, columns, identifiers)
        return [RawColumn(name, cells) for name, cells in zip(names, columns, strict=False)]

    def _may_have_notes_or_gaps(self) -> bool:
        mark = self.separator.encode()
        last_line = self.data[self.data.rfind(b"\n", 0, -1) :]
        filled = [cell for cell in last_line.split(mark) if clean(cell.decode().strip('" \n'))]
        empty_line = rb'\n[ "%b]*+\n' % re.escape(mark)
        return len(filled) < 2 or bool(re.search(empty_line, self.data))

    def _ends_in_lines_alike(self, count: int, width: int) -> bool:
        if count * width > self.cells:
            return False
        outside_quotes = re.sub(b'"[^"]*"', b"", self.shape)
        line = self.separator.encode() * (width - 1) + b"\n"
        no_cell_spans_lines = outside_quotes.count(b"\n") == self.lines
        return no_cell_spans_lines and outside_quotes.endswith(b"\n" + line * count)

    def _names(self, layout: Layout, columns: list[np.ndarray]) -> list[str]:
        """A name for each column to keep. The header may lack, or alone have, a last separator."""
        header = layout.header
        named = len(header)
        surplus_is_blank = bool(
            not any(header[len(columns) :])
            and not any("".join(cells[named:]).strip() for cells in layout.sample)
            and pd.isna(columns[named:]).all()
        )
        if len(columns) == named + 1 and has_row_names(
            self.data, self.separator, header[0], columns, ends_blank=surplus_is_blank
        ):
            return ["", *header]
        if not surplus_is_blank:
            raise self._uneven_row(layout)
        return header[: len(columns)]

    def _uneven_row(self, layout: Layout) -> ValueError:
        named = len(layout.header)
        wrong = np.argmax(layout.lengths != named)
        cause = "it was cut short"
        if layout.lengths[wrong] > named:
            cause = (
                f"a value has a {self.separator!r} outside quotes, or the first column has no name"
            )
        counts = f"{layout.lengths[wrong]} fields and the header has {named}"
        return ValueError(f"row {layout.rows[wrong]} has {counts}. Perhaps {cause}.")

    def _parse(self, layout: Layout, decimal: str | None) -> list[np.ndarray]:
        columns = []
        mixed = []
        for position, parts in enumerate(
            self._chunks_by_column(layout, decimal=decimal or _NO_MARK)
        ):
            # The code 01 would be text in a chunk with letters, and 1 in a chunk with none.
            if len({part.dtype.kind in "iuf" for part in parts}) > 1:
                mixed.append(position)
                columns.append(np.empty(0))
            else:
                columns.append(np.concatenate(parts))
        self._parse_again_as_text(layout, columns, mixed)
        return columns

    def _parse_again_as_text(
        self, layout: Layout, columns: list[np.ndarray], positions: list[int]
    ) -> None:
        if positions:
            again = self._chunks_by_column(layout, usecols=positions, dtype=object)
            for position, parts in zip(positions, again, strict=True):
                columns[position] = np.concatenate(parts)

    def _chunks_by_column(self, layout: Layout, **options: Any) -> Iterator[tuple[np.ndarray, ...]]:
        chunks = pd.read_csv(
            self._body(layout.rows),
            sep=self.separator,
            header=None,
            nrows=len(layout.rows),
            na_values=[*MISSING, *map(str.lower, MISSING)],
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            chunksize=max(_CHUNK_CELLS // int(layout.lengths[0]), 200),
            **options,
        )
        by_chunk = [[_shared(column.to_numpy()) for _, column in chunk.items()] for chunk in chunks]
        return zip(*by_chunk, strict=True)

    def _rows(self) -> Rows:
        row = 0
        try:
            for row, cells in enumerate(self._records(self._open()), 1):
                if any(map(str.strip, cells)):
                    yield row, cells
        except csv.Error as error:
            cause = "a quotation mark out of place, or an enormous cell"
            raise _QuoteError(f"row {row + 1} has {cause} ({error}).") from None

    def _body(self, rows: np.ndarray) -> io.TextIOWrapper:
        """A stream that starts with these rows, with no empty row between them."""
        stream = self._open()
        records = self._records(stream)
        are_consecutive = rows[-1] - rows[0] < len(rows)
        if are_consecutive:
            for _ in range(rows[0] - 1):
                next(records)
            return stream
        packed = io.TextIOWrapper(io.BytesIO(), "utf-8")
        is_wanted = np.bincount(rows)[1:]
        writer = csv.writer(packed, delimiter=self.separator, quoting=csv.QUOTE_ALL)
        writer.writerows(compress(records, is_wanted))
        packed.seek(0)
        return packed

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8")

    def _records(self, stream: io.TextIOWrapper) -> Iterator[list[str]]:
        return csv.reader(stream, delimiter=self.separator, skipinitialspace=True, strict=True)


def _decode(data: bytes, encoding: str | None) -> str:
    if encoding:
        return data.decode(encoding)
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _normalised(data: bytes) -> tuple[bytes, str]:
    """The text without what csv cannot take, and its separator."""
    data = data.removeprefix("\ufeff".encode())
    for old, new in [(b"\0", b""), (b"\x1a", b""), (b"\r\n", b"\n"), (b"\r", b"\n")]:
        if old[0] in data:  # looking for one byte is far quicker than replacing nothing
            data = data.replace(old, new)
    if stated := re.match(rb'"?sep=([\t -~])"?', data):  # Excel's own first line
        separator = stated[1].decode()
        data = data[stated.end() :]
    else:
        separator = separator_of(data[:500_000].decode(errors="ignore"))
    if separator == " ":
        data = re.sub(rb"(?m)^ | $", b"", re.sub(b"  +", b" ", data))
    elif b" " in data:  # csv allows no space after a closing quotation mark
        data = re.sub(rb'(?m)" +(?=%b|$)' % re.escape(separator.encode()), b'"', data)
    return data, separator


def _count_cells(file: OpenFile) -> int:
    """Roughly, by the commonest separator, without loading the file."""
    counts: Counter[str] = Counter()
    stream = file.from_start()
    while block := stream.read(2**20):
        counts.update({mark: block.count(mark.encode()) for mark in f"{SEPARATORS}\n"})
    return counts.pop("\n") + max(counts.values())


def _shared(cells: np.ndarray) -> np.ndarray:
    """Equal texts as one object, across chunks and columns, or a large file's would fill memory."""
    if cells.dtype != object:
        return cells
    positions, distinct = pd.factorize(cells)
    if len(distinct) > 0.9 * len(cells):  # with so few repeats, the table of texts would cost more
        return cells
    interned = [sys.intern(cell) if type(cell) is str else cell for cell in distinct]
    return np.array([*interned, np.nan], dtype=object)[positions]
