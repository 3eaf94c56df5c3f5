"""A text file's separator and its way of quoting, as the csv module makes them out."""

import csv
import io
import re
from typing import Any

SEPARATORS = "\t;|,"  # if several fit, the first: a comma may be a decimal mark
_NOT_SEPARATORS = bytes(set(range(256)) - set(SEPARATORS.encode()))
_SAMPLE_LINES = 200


def separator_of(sample: str) -> str:
    """The mark that splits the lines alike. Spaces are the last resort."""
    lines = [line for line in re.sub('"[^"]*"', "x", sample).split("\n") if line.strip()]
    lines = ([line for line in lines if not line.startswith("#")] or lines)[:_SAMPLE_LINES]
    # The sniffer sees the marks alone, since it would take an apostrophe for a quotation mark.
    marks = [line.encode().translate(None, _NOT_SEPARATORS).decode() for line in lines]
    marks = [line for line in marks if line]
    if len(marks) < len(lines) / 2 and all(" " in line.strip() for line in lines):
        return " "
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    while marks:
        try:
            return sniffer.sniff("\n".join(marks), SEPARATORS).delimiter
        except csv.Error:  # titles and notes are unlike the rows between them
            marks = marks[1:-1] or marks[1:]
    return ","


def requoted(line: str, separator: str) -> str:
    """A line as valid CSV, if it has R's escaped quotes, or text after a closing quote.

    Any other line comes back as it is, to be read or refused with the rest.
    """
    if '"' not in line or _cells(line, separator, strict=True):
        return line
    if '\\"' in line:
        only_quotes_escaped = re.sub(r'\\(?!")', r"\\\\", line)
        cells = _cells(only_quotes_escaped, separator, strict=True, escapechar="\\")
        # R escapes only within quotes. Anywhere else the backslash was typed, and would be lost.
        as_r_writes = ['"' + cell.replace('"', '\\"') + '"' for cell in cells if '"' in cell]
        is_sound = all(cell in line for cell in as_r_writes)
    else:
        cells = _cells(line, separator, strict=False)
        is_sound = not any("\n" in cell for cell in cells)  # or else a quote was left open
    if not (cells and is_sound):
        return line
    valid = io.StringIO()
    csv.writer(valid, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return valid.getvalue()


def _cells(line: str, separator: str, **rules: Any) -> list[str]:
    """No cells, if the line breaks these rules."""
    try:
        return next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True, **rules))
    except csv.Error:
        return []
