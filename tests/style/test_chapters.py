"""Each chapter has the same parts, and its findings can be left out cleanly."""

import re

import pytest

from concord._publish import prose, sources
from tests.book.wholeness import PAGES, template


def exercises(name):
    """Each exercise's number, with the cell that follows it."""
    cells = prose.as_markdown(sources.read_notebook(name)).cells
    return [
        (int(number), following)
        for cell, following in zip(cells, [*cells[1:], None], strict=True)
        for number in re.findall(r"\*\*Exercise (\d+)\.\*\*", cell.source)
    ]


# `study` and `quiz` are tools, so they draw no conclusion and fold no solution.
@pytest.mark.parametrize("name", sorted(set(sources.notebook_names()) - {"study", "quiz"}))
def test_a_chapter_has_aims_a_take_away_and_solved_exercises(name):
    cells = prose.as_markdown(sources.read_notebook(name)).cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "**Aims.**" in text.partition("\n## ")[0]
    assert re.findall(r"^## (.*)", text, re.M)[-2:] == ["Take-away", "Exercises"]
    found = exercises(name)
    assert found
    for expected, (number, solution) in enumerate(found, 1):
        assert number == expected
        assert solution.cell_type == "code"
        assert {"solution", "hide-cell"} <= set(solution.metadata.tags)


@pytest.mark.parametrize("page", PAGES)
def test_a_finding_is_whole_sentences(page):
    text = template(page)
    for finding in re.finditer(r"(?s)\{finding [^{}]+\}(.*?)\{end\}", text):
        before = text[: finding.start()]
        assert re.search(r"([.?!|>][)*”\"]*|\{end\}|\n *([-*]|\d+\.)?) *(\*\*)?$", before), finding
        assert re.search(r"([.?!|>][)*”\"]*|```|:::)\s*$", finding[1]), finding[1]


@pytest.mark.parametrize("page", PAGES)
def test_no_paragraph_opens_with_a_finding_that_leans_on_another(page):
    """Only the findings of one paragraph stand or fall together."""
    leaning = r"\{end\}\n(?:\n|[-*] )\{finding [^{}]+\}\**(?:But|So|Yet|That|It|They|Even) .*"
    assert re.findall(leaning, template(page)) == []
