"""Numbers as they are printed."""

import math
import re

_STARTS_NUMBER = r"(?<![\w.%)])"  # so not the hyphen of 1e-05, 10-20 or COVID-19
_EQUAL_ENDS = re.compile(r"\b(runs?|goes|go) from ([−+]?[\d,.]*\d%?) to \2(?![,.]?\d)")


def formatted(value: float, style: str) -> str:
    """As `format`, but decimals round as by hand: 0.5625 is 0.563, where Python gives 0.562."""
    if style.endswith("f") and value % 1:
        value *= 1 + 1e-14
    return format(value, style)


def true_minus(text: str) -> str:
    """Formatted numbers with a minus sign in place of a hyphen, and no sign on a zero."""
    unsigned_zeros = re.sub(rf"{_STARTS_NUMBER}[-+](?=0(\.0+)?(?!\.?\d))", "", text)
    return re.sub(rf"{_STARTS_NUMBER}-(?=\d|inf)", "−", unsigned_zeros)


def without_equal_ends(text: str) -> str:
    """Where rounding closes a range, "runs from 0.76 to 0.76" becomes "stays at 0.76"."""

    def closed(span: re.Match[str]) -> str:
        verb, number = span.groups()
        return f"stays at {number}" if verb.endswith("s") else f"stay at {number}"

    return _EQUAL_ENDS.sub(closed, text)


def p_value(p: float) -> str:
    """For a table's cell."""
    if math.isnan(p):
        return "–"
    if p < 0.001:
        return "<\xa00.001"
    if p > 0.99:
        return ">\xa00.99"
    return f"{p:.3f}"


def p_is(p: float) -> str:
    """For a sentence."""
    if math.isnan(p):
        return "no p-value"
    text = p_value(p)
    return f"p\xa0{text}" if text[0] in "<>" else f"p\xa0=\xa0{text}"
