"""A report's words, from the macros in `templates/`. Users' text is only ever a value in them."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from concord import __version__
from concord._advice import reasons
from concord._advice.choice import has_coarse_times
from concord._columns.cells import short
from concord._display.typography import p_is
from concord._estimators.calibration_curve import curve_method
from concord._estimators.inputs import FEWEST_TO_NAME
from concord._estimators.registry import ESTIMATORS
from concord._models.terms import factors_of
from concord._report import cautions, digits, disclosure
from concord._report.results import FEWEST_FOR_AN_INTERVAL, Results
from concord._report.verdict import Verdict, direction, is_nil, is_reversed, rests_on_groups
from concord._validation.bootstrap import draws_whole_strata


def _listed(items: Iterable[object], conjunction: str = "and") -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def _one_line(value: object) -> str:
    """Without a template's line breaks and indents. Nor can a user's text start a paragraph."""
    line = re.sub(r"[^\S\xa0]+", " ", str(value))
    return line.strip() if "\n" in str(value) else line


# The result is plain text, which `Page` escapes.
_TEMPLATES = Environment(
    loader=PackageLoader("concord._report"),
    line_statement_prefix="%",
    undefined=StrictUndefined,
    finalize=_one_line,
)
_TEMPLATES.filters |= {
    "number": digits.number,
    "shown": digits.shown,
    "percent": digits.percent,
    "exact": digits.exact,
    "listed": _listed,
    "p_is": p_is,
    "short": short,
    "direction": direction,
    "curve_method": curve_method,
}
_TEMPLATES.tests |= {
    "known": pd.notna,
    "nil": is_nil,
    "reversed": is_reversed,
    "coarse": has_coarse_times,
    "drawn_in_whole_strata": draws_whole_strata,
}
_TEMPLATES.globals |= {
    "estimators": ESTIMATORS,
    "reasons": reasons,
    "fewest": FEWEST_FOR_AN_INTERVAL,
    "fewest_to_name": FEWEST_TO_NAME,
    "disclosure": disclosure,
    "rests_on_groups": rests_on_groups,
    "style_for": digits.style_for,
    "version": __version__,
}


class Wording:
    """The templates, filled with one report's facts."""

    def __init__(self, results: Results, verdict: Verdict) -> None:
        study = results.study
        self._facts = {
            "results": results,
            "verdict": verdict,
            "study": study,
            "options": study.options,
            "models": study.models,
            "samples": study.samples,
            "names": study.names,
            "tau": study.tau,
            "horizon": study.horizon,
            "factors": factors_of(study.terms),
            "competing": study.samples[0].outcome.competing is not None,
            "data_cautions": list(cautions.about_data(study)),
            "result_cautions": list(cautions.about_results(results, verdict)),
        }

    def paragraphs(self, template: str) -> list[str]:
        """A whole template, in which a line that starts with ¶ starts a paragraph."""
        text = _TEMPLATES.get_template(f"{template}.jinja").render(self._facts)
        parts = (_one_line(part).strip() for part in re.split(r"(?m)^ *¶", text))
        return [part for part in parts if part]

    def __call__(self, name: str, *facts: Any) -> str:
        """One caption or note."""
        return _one_line(getattr(self._notes, name)(*facts)).strip()

    @cached_property
    def _notes(self) -> Any:
        return _TEMPLATES.get_template("notes.jinja").make_module(self._facts)
