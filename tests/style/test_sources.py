"""The notebooks show how each result is made, and the book's sources give a diff that reads."""

import ast
import re

import pytest
from pybtex.database import parse_file
from pybtex.richtext import Text

from concord._publish import claims, parameters, prose, sources

BOOK = sources.ROOT / "book"
REFERENCES = parse_file(BOOK / "references.bib", encoding="utf-8").entries
FITS_OR_SIMULATES = re.compile(
    r"fit(_\w+)?|simulat\w+|bootstrap|cross_val\w+|added_value|evaluate|Report|default_rng|sample"
)
SECOND_SENTENCE = re.compile(
    r"(?<!\bal)(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<![ .][A-Z])[.?](\{end\})? (\{finding [^{}]+\})?[A-Z]"
)


@pytest.fixture(params=sources.notebook_names())
def notebook(request):
    return sources.read_notebook(request.param)


def called(cell):
    calls = [node.func for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Call)]
    return {ast.unparse(function).rpartition(".")[-1] for function in calls}


def test_a_folded_cell_is_short_and_neither_fits_nor_simulates(notebook):
    for cell in sources.tagged(notebook, "hide-input") + sources.tagged(notebook, "remove-input"):
        if "parameters" not in cell.metadata.tags and prose.template(cell) is None:
            assert len(cell.source.splitlines()) <= 30, cell.source
            assert not list(filter(FITS_OR_SIMULATES.fullmatch, called(cell))), cell.source


def test_a_judgement_is_a_finding_and_a_parameter_goes_by_its_name(notebook):
    for cell in sources.code_cells(notebook):
        assert not called(cell) & {"claim", "globals", "locals"}, cell.source


def test_the_page_reads_the_parameters_before_any_other_cell_can_change_them(notebook):
    cells = sources.code_cells(notebook)
    [assigned] = sources.tagged(notebook, "parameters")
    assert "Page" in called(cells[cells.index(assigned) + 1])
    assert set(sources.settings(notebook)) <= {
        "limits",
        "quick",
        "one_or_more",
        "or_matrix",
        "secret",
        "written_for",
    }


def test_a_notebook_opens_with_its_title_and_stores_no_output(notebook):
    assert notebook.cells[0].source.startswith("# ")
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_a_notebook_records_the_design_that_its_text_was_written_for(notebook):
    defaults = parameters.defaults(notebook)
    design = set(defaults) - {*parameters.EXECUTION, *parameters.PRECISION}
    assert sources.settings(notebook)["written_for"] == {key: defaults[key] for key in design}


def test_no_markdown_cell_shows_markup_and_what_the_book_folds_is_folded(notebook):
    for cell in sources.markdown_cells(notebook):
        assert not claims.is_computed(cell.source), cell.source
    for cell in sources.markdown_cells(prose.as_markdown(notebook)):
        assert not re.search(r"\{(cite|ref|doc|term)\b|^(:::|```\{)", cell.source, re.M), (
            cell.source
        )
        for page in re.findall(r"\]\(([\w./]+\.(?:md|ipynb))", cell.source):
            assert (sources.ROOT / "notebooks" / page).is_file()
    for cell in sources.code_cells(notebook):
        tags = set(cell.metadata.get("tags", []))
        if prose.template(cell) or tags & {"hide-input", "solution"} and "parameters" not in tags:
            assert cell.metadata.jupyter.source_hidden, cell.source


def test_a_solution_folds_itself_and_ends_in_no_bare_value(notebook):
    for solution in sources.tagged(notebook, "solution"):
        assert solution.source.startswith("with Page.solution():\n")
        [block] = ast.parse(solution.source).body
        if isinstance(block.body[-1], ast.Expr):
            assert re.match(r"page\.|print\(|display\(|.+\.show\(", ast.unparse(block.body[-1]))


def cited(key, style):
    entry = REFERENCES[key.strip()]
    people = entry.persons.get("author") or entry.persons["editor"]
    names = [str(Text.from_latex(" ".join(p.prelast_names + p.last_names))) for p in people]
    authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
    year = entry.fields.get("year", "n.d.")
    return f"{authors} ({year})" if style == "t" else f"{authors}, {year}"


def test_a_citation_reads_as_its_reference(notebook):
    for cell in notebook.cells:
        for style, keys, text in prose.CITATION.findall(cell.source):
            works = [cited(key, style) for key in keys.split(",")]
            assert text == (", ".join(works) if style == "t" else f"({'; '.join(works)})")


def lines_with_two_sentences(markdown):
    """Tables, headings, HTML, code and a directive's options cannot be broken into lines."""
    text = re.sub(r"(?ms)^ *```(\w*|\{eval-rst\})$.*?^ *```$", "", markdown)
    lines = [re.sub(r"^ *\d+\. |`[^`]*`|\"[^\"]*\"", "", line) for line in text.splitlines()]
    prose = [line for line in lines if not re.match(r" *([|#<]|:\w+:|\{finding [^{}]+\}\|)", line)]
    return list(filter(SECOND_SENTENCE.search, prose))


def test_a_notebook_has_a_sentence_to_a_line(notebook):
    for cell in sources.markdown_cells(prose.as_markdown(notebook)):
        assert lines_with_two_sentences(cell.source) == []


@pytest.mark.parametrize("path", sorted(BOOK.rglob("*.md")), ids=lambda path: path.stem)
def test_a_page_has_a_sentence_to_a_line(path):
    assert lines_with_two_sentences(path.read_text("utf-8")) == []


def test_two_sentences_on_a_line_are_noticed():
    assert lines_with_two_sentences("It is 0.5. So it guesses.\nSee Uno et al. Then stop.") == [
        "It is 0.5. So it guesses."
    ]
