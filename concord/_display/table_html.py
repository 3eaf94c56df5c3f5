"""A data frame as the HTML of one of the book's tables."""

import re
from collections.abc import Mapping
from html import escape
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd

from concord._display.typography import formatted, true_minus

_CELL_WITH_LONG_WORD = re.compile(r"(<t[dh]\b[^>]*)(?=>[^<]*?[^\s<]{16})")
_BLANK_FIRST_CELL = re.compile(r"(<tr[^>]*>\s*<t[dh])>(?=</)")
_INTERVAL = re.compile(r"\([^\s()<>]+\xa0to\xa0[^\s()<>]+\)")
_PHONE_LETTERS = 54  # about as many as fit across a phone
_DEFAULT_FORMAT = "{:.3f}"


class _AsByHand(Formatter):
    def format_field(self, value: Any, style: str) -> str:
        return formatted(value, style)


def table_html(
    table: pd.DataFrame, caption: str, formats: str | Mapping[str, str] = _DEFAULT_FORMAT
) -> str:
    """The arguments are as in `Page.table`."""
    text = table.astype(object)
    for position, heading in enumerate(table.columns):
        text.iloc[:, position] = [
            _cell(value, heading, formats) for value in text.iloc[:, position]
        ]
    if any(table.index.names):
        text = _index_as_columns(text)
    body = text.rename_axis(columns=[None] * text.columns.nlevels).to_html(index=False, border=0)
    body = body.replace(">", f"><caption>{escape(caption)}</caption>", 1)
    # Copied as plain text, a row loses an empty first cell, and so would slip one column.
    body = _BLANK_FIRST_CELL.sub('\\1 class="blank">\xa0', body)
    return _framed(body, text, _label_columns(table.index))


def _cell(value: object, heading: Any, formats: str | Mapping[str, str]) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return "–"
    return true_minus(_AsByHand().format(_format_of(value, heading, formats), value))


def _format_of(value: object, heading: Any, formats: str | Mapping[str, str]) -> str:
    """The heading's own format, looked up from its lowest level, or else the one for decimals."""
    if not isinstance(formats, str):
        levels = reversed(heading) if isinstance(heading, tuple) else [heading]
        for level in levels:
            if level in formats:
                return formats[level]
    if not isinstance(value, float):
        return "{}"
    return formats if isinstance(formats, str) else _DEFAULT_FORMAT


def _label_columns(index: pd.Index) -> int:
    """How many of a table's first columns it takes to tell its rows apart."""
    if not any(index.names):
        return 1
    labels = index.to_frame(index=False)
    for count in range(1, index.nlevels):
        if not labels.iloc[:, :count].duplicated().any():
            return count
    return int(index.nlevels)


def _framed(body: str, text: pd.DataFrame, labels: int) -> str:
    """A table's HTML, with what the styles need in order to fit it to a phone or to paper."""
    widths = [_narrowest(heading, cells) for heading, cells in text.items()]
    body = _CELL_WITH_LONG_WORD.sub(r'\1 class="long"', body)
    if sum(widths[labels:]) > _PHONE_LETTERS:  # then even an interval may have to take two lines
        body = _INTERVAL.sub(r'<span class="interval">\g<0></span>', body)
        body = body.replace("\xa0to\xa0", "\xa0to\xa0<wbr>")
    figures = text.shape[1] - labels
    classes = "concord-table mathjax_ignore"
    if figures and sum(widths) > _PHONE_LETTERS:
        classes += " wide"
    return (
        f'<div class="{classes}" tabindex="0" data-labels="{labels}" '
        f'style="--figures: {figures}">{body}</div>'
    )


def _narrowest(heading: Any, cells: pd.Series) -> int:
    """A column's width in letters once it wraps: its longest word, and the gap beside it."""
    text = " ".join(map(str, [*np.ravel(heading), *cells]))
    return 2 + max(map(len, re.split("[ -]", text)))


def _index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Move the index into the first columns, leaving a repeated outer label blank."""
    labels = table.index.to_frame(index=False).astype(str)
    repeated = labels.eq(labels.shift()).cummin(axis="columns")
    labels = labels.mask(repeated, "")
    if table.columns.nlevels > 1:
        blanks = ("",) * (table.columns.nlevels - 1)
        labels.columns = pd.MultiIndex.from_tuples([(*blanks, name) for name in labels.columns])
    return pd.concat([labels, table.reset_index(drop=True)], axis="columns")
