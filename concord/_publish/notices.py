"""The notice at the top of a page that says how its results depart from the book's."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from concord._publish import claims, parameters

Changes = Mapping[str, Mapping[str, Any]]  # notebook, then parameter

HEADING = "Run with changed parameters"


def about_rerun(name: str, changes: Mapping[str, Any], *, outdated: bool = False) -> str:
    """For a chapter: what changed and what became of its findings, or "" if nothing changed.

    An `outdated` notebook was run by a release that did not mark its findings.
    """
    if not changes:
        return ""
    source = f"This page is a rerun: {_runs({name: changes})}."
    if outdated:
        return f"{source} An earlier release wrote its text for the defaults, so that may not hold."
    if parameters.is_default_design(changes):
        return f"{source} The design is the book's, so its conclusions stay where this run agrees."
    return f"{source} Any conclusions that were written for the defaults are left out."


def about_quoted_reruns(markdown: str, values: claims.Values, changes: Changes) -> str:
    """For a page that quotes notebooks: what their reruns changed in it, or "" with no rerun."""
    changes = {name: assigned for name, assigned in changes.items() if assigned}
    if not changes:
        return ""

    def rest_on_a_rerun(keys: Collection[str]) -> bool:
        return any(key.partition(".ipynb::")[0] in changes for key in keys)

    chapter = "that chapter" if len(changes) == 1 else "those chapters"
    sentences = [f"This page draws on a rerun: {_runs(changes)}."]

    places = [
        place
        for place, section in _sections(markdown).items()
        if any(map(rest_on_a_rerun, claims.left_out(section, values)))
    ]
    if places:
        if all(map(parameters.is_default_design, changes.values())):
            why = "the new results do not bear them out"
        else:
            why = "they were written for the defaults"
        sentences.append(
            f"Conclusions that rest on {chapter} are left out of {_listed(places)}, because {why}. "
            "So is any other conclusion in the same paragraph."
        )

    has_figure = any(f"figures/{name}_" in markdown for name in changes)
    if has_figure or rest_on_a_rerun(claims.quoted(markdown, values)):
        sentences.append(f"The results that it quotes from {chapter} are the rerun's.")
    else:
        sentences.append("No number on this page comes from the rerun.")
    return " ".join(sentences)


def about_outdated(names: Collection[str]) -> str:
    """Why a page lacks the findings of these notebooks, or "" if there are none."""
    if not names:
        return ""
    return (
        f"An earlier release stored the results of {', '.join(sorted(names))}. "
        "The conclusions that rest on them are left out until you run concord build."
    )


def _sections(markdown: str) -> dict[str, str]:
    """A page's text, by the name that a sentence would give to each part."""
    opening, *sections = re.split(r"(?m)^## ", markdown)
    return {"the opening": opening} | {f"“{text.splitlines()[0]}”": text for text in sections}


def _listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _runs(changes: Changes) -> str:
    return "; ".join(f"{name} ({_assignments(values)})" for name, values in changes.items())


def _assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value!r}" for key, value in values.items())
