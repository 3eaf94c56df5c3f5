"""Every page reads whole in both of its states: with all its findings, and with none."""

import re

import nbformat
import pytest

from concord._publish import claims, prose, sources
from tests.book.wholeness import PAGES, QUOTING, faults, template


def in_state(values, *, with_findings):
    designs = [key for key in values if key.endswith(claims.DEFAULT_DESIGN)]
    return values | dict.fromkeys(designs, repr(with_findings))


@pytest.mark.parametrize(
    ("markdown", "fault"),
    [
        ("## A\n\n## B\n\nText.", "empty section"),
        ("## A\n\nText.\n\n### B\n", "empty section"),
        ("We find:\n\n## B\n\nText.", "nothing after a colon"),
        ("- A.\n- **Label.**\n- B.", "empty item"),
        (":::{note}\n:class: wide\n\n:::", "empty box"),
        ("It is nan here.", "no number"),
        ("It is  here.", "stray space"),
        ("It ranges from 0.76 to 0.76.", "equal ends"),
    ],
)
def test_a_page_that_is_not_whole_is_noticed(markdown, fault):
    assert list(faults(markdown)) == [fault]
    assert faults("# A\n\n## B\n\nThus:\n\n- **Label.**\n  Text.") == {}


@pytest.mark.parametrize("with_findings", [True, False])
@pytest.mark.parametrize("page", PAGES)
def test_the_prose_is_whole_whatever_the_numbers(page, with_findings):
    text = re.sub(r"\{glue:text\}`[^`]+`", "1", template(page))
    conditions = dict.fromkeys(claims.names(text), "True")
    assert faults(claims.fill(text, in_state(conditions, with_findings=with_findings))) == {}


@pytest.fixture(scope="module")
def glued(built_book):
    return {
        name: prose.glued(nbformat.read(built_book / "notebooks" / f"{name}.ipynb", as_version=4))
        for name in sources.notebook_names()
    }


@pytest.mark.parametrize("page", PAGES)
def test_the_built_book_has_every_finding_and_is_whole_without_them(glued, page):
    text = template(page)
    values = dict(glued.get(page, {}))
    for name in glued:
        values |= {f"{name}.ipynb::{key}": literal for key, literal in glued[name].items()}
    values |= {key: "1" for key in claims.names(text) if ".json::" in key}
    assert claims.names(text) <= set(values)
    assert "False" not in values.values()
    for with_findings in (True, False):
        assert faults(claims.fill(text, in_state(values, with_findings=with_findings))) == {}


@pytest.mark.parametrize(
    ("name", "changes", "kept"),
    [
        ("pbc", {"tau": 1826}, ["values are adjusted", "No. Both improve the fit."]),
        ("prostate", {"tau": 36}, ["can be reproduced", "It gives the published value."]),
        ("beyond_c", {"horizon": 3}, ["C prefers the wrong one."]),
    ],
)
def test_a_rerun_keeps_what_its_parameters_cannot_change(rerun, name, changes, kept):
    text = rerun(name, **changes).text
    assert [words for words in kept if words not in text] == []


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        (
            "classifier",
            {"predictors": ["chol", "platelet"], "threshold": 0.8, "screening_prevalence": 0.6},
        ),
        (
            "classifier",
            {"predictors": ["bili", "albumin"], "threshold": 0.375, "screening_prevalence": 0.3},
        ),
        ("beyond_c", {"understatement": 1}),
        (
            "censoring",
            {"censoring_rates": [0.05, 0.3], "coefficients": [0.4, 0.2], "replicates": 5},
        ),
        ("other_models", {"censoring_rates": [0.4, 0.85], "replicates": 2}),
    ],
)
def test_a_new_design_has_no_finding_on_any_page(rerun, name, changes):
    run = rerun(name, **changes)
    assert run.glued[claims.DEFAULT_DESIGN] == "False"
    assert run.findings == []
    for text in (run.text, *map(run.page, QUOTING)):
        assert faults(text) == {}
