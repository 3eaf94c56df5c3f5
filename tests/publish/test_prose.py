import re

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from concord._publish import pages, prose, sources
from concord._publish.claims import fill

VALUES = {"bias": "-0.0321", "none": "nan", "a.ipynb::word": "'-*so*'", "count": "1234.6"}
VALUES |= {"nine_sixteenths": "0.5625", "series": "a 1\ndtype: int64"}
VALUES |= {"yes": "True", "no": "False", "marker": "'{end}'"}
VALUES |= {"default_design": "True", "a.ipynb::default_design": "False", "a.ipynb::yes": "True"}


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("bias:+.3f", "−0.032"),
        ("none:.0%", "(no value in this run)"),
        ("count:,d", "1,235"),
        ("a.ipynb::word", "-&#42;so&#42;"),
        ("marker", "&#123;end&#125;"),
        ("later:.1f", "…"),
        ("nine_sixteenths:.3f", "0.563"),
        ("nine_sixteenths", "0.5625"),
    ],
)
def test_a_glued_value_is_written_as_a_reader_expects(content, shown):
    assert fill(f"It is {{glue:text}}`{content}`.", VALUES, "…") == f"It is {shown}."


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("{if yes}It is {glue:text}`count:d`{end}.", "It is 1235."),
        ("| {if no}Up.{end} | $x^{2}$ |", "| | $x^{2}$ |"),
        ("{if no}One.{end} {if no}Two.{end}", ""),
        (r"$\text{if x} \text{else}$ {if yes}a{end}", r"$\text{if x} \text{else}$ a"),
        ("{if no}only {else}{end}half", "half"),
        ("{if yes and no}a{else}b{end}", "b"),
        ("{if yes}a\n\n{if no}b{else}c{end}{else}d{end}", "a\n\nc"),
    ],
)
def test_a_claim_stands_only_where_it_holds(text, shown):
    assert fill(text, VALUES) == shown


@pytest.mark.parametrize("condition", ["no", "later", "a.ipynb::yes"])
@pytest.mark.parametrize(
    ("text", "without"),
    [
        ("A. <F.> B.", "A. B."),
        ("A. <F.> <G.>", "A."),
        ("A.< F.> B.", "A. B."),
        ("<F.> A.", "A."),
        ("A.\n<F.>\n<G.>\nB.", "A.\nB."),
        ("A.\n<F.>\n\nB.", "A.\n\nB."),
        ("A.\n\n<F.\n\nG.>\n\n<H.>\n\nB.", "A.\n\nB."),
        ("A.\n\n**<F.>** B.", "A.\n\nB."),
        ("- A.\n- <F.>\n- B.", "- A.\n- B."),
        ("- A.\n<- F.>\n- B.", "- A.\n- B."),
        ("1. <F.>\n   <G.>\n2. B.", "2. B."),
        ("- <F.>\n  <G.>\n  A.\n- B.", "- A.\n- B."),
        ("- A.\n  <F.>\n- B.", "- A.\n- B."),
        ("<F.>\n**A.**", "**A.**"),
        ("A.\n\n- <F.>\n- <G.>\n\n## B", "A.\n\n## B"),
        ("| a |\n<| f |>\n| b |", "| a |\n| b |"),
    ],
)
def test_a_finding_is_shown_whole_or_leaves_no_trace(condition, text, without):
    def marked(name):
        return text.replace("<", f"{{finding {name}}}").replace(">", "{end}")

    assert fill(marked("yes"), VALUES) == text.replace("<", "").replace(">", "")
    assert fill(marked(condition), VALUES) == without


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("A. <no>F.> B. <yes>So G.>", "A. B."),
        ("A.\n<yes>F.>\n<no>But G.>\nB.", "A.\nB."),
        ("<yes>F.>\n\n<no>G.>\n\n<yes>H.>", "F.\n\nH."),
        ("- <no>F.>\n  <yes>So G.>\n- <yes>H.>", "- H."),
        ("<no>1. F.>\n<yes>2. G.>", "2. G."),
        ("| <no>F.> |\n| <yes>G.> |", "| |\n| G. |"),
        ("<yes>F.> {if no}G.{end}", "F."),
    ],
)
def test_the_findings_of_a_paragraph_stand_or_fall_together(text, shown):
    marked = re.sub(r"<(\w+)>(.*?)>", r"{finding \1}\2{end}", text)
    assert fill(marked, VALUES) == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("They run from 0.764 to 0.764.", "They stay at 0.764."),
        ("It runs from {glue:text}`bias:.2f` to −0.03, so", "It stays at −0.03, so"),
        ("It goes from 95% to 95%", "It stays at 95%"),
        ("It goes from 0.7 to 0.75.", "It goes from 0.7 to 0.75."),
        ("It runs from 1 to 1,000.", "It runs from 1 to 1,000."),
    ],
)
def test_a_range_never_has_equal_ends(text, shown):
    assert fill(text, VALUES) == shown


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{if bias}a{end}", "True or False"),
        ("{if yes}a", "unmatched {if yes}"),
        ("{finding yes}a{else}b{end}", "cannot have an {else}"),
        ("{finding yes}a {finding yes}b{end}{end}", "unmatched {finding yes}"),
        ("{glue:text}`series`", "a number or words"),
        ("a{end}", "unmatched {end}"),
    ],
)
def test_a_faulty_claim_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        fill(text, VALUES)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("A.\nIt is <>.\nB.", "A.\nB."),
        ("A.\n{if absent}F.{else}G.{end}\nB.", "A.\nB."),
        ("Term\n: It is <>.\n  B.", "Term\n: B."),
        ("A.\n\nTerm\n: It is <>.\n  So <>.\n\nB.", "A.\n\nB."),
        ("- It is <>.\n- B.", "- B."),
        (":::{table} T.\n| a |\n|-|\n| <> |\n:::\n:::{note}\nB.\n:::", "\n:::{note}\nB.\n:::"),
    ],
)
def test_what_needs_a_value_that_is_not_there_is_left_out(text, shown):
    assert fill(text.replace("<>", "{glue:text}`absent`"), VALUES) == shown


def study(**glued):
    records = [
        new_output(
            "display_data",
            {"r/text/plain": repr(value)},
            metadata={"scrapbook": {"name": name, "mime_prefix": "r/"}},
        )
        for name, value in glued.items()
    ]
    defaults = "rates: list[float] = [0, 0.5]\ncoefficients: list[float] = [1, 2]\nn: int = 5"
    cells = [
        new_markdown_cell("# Study"),
        new_code_cell(defaults, metadata={"tags": ["parameters"]}),
        new_code_cell("work()", outputs=records),
    ]
    return new_notebook(cells=cells)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def front(tiny_root, warnings, monkeypatch):
    """The front page, written beside a run of the study."""
    monkeypatch.setattr(sources, "ROOT", tiny_root)

    def write(run, text="{finding study.ipynb::rises}It rises.{end}", is_current=True, **changed):
        chapters = {"study": pages.Chapter(run, changed, [], is_current)}
        writer = pages.Writer(chapters, ["index", "study"], [], warnings)
        return writer.markdown("index", f"# Front\n\n{text}")

    return write


def test_a_finding_that_fails_is_left_out_and_warned_of_at_the_defaults_alone(front, warnings):
    assert "It rises" in front(study(rises=True, unused=False, default_design=True))
    assert "It rises" not in front(study(rises=False, default_design=True), seed=6)
    assert "It rises" not in front(study(rises=True, default_design=False), n=6)
    assert warnings == []
    assert "It rises" not in front(study(rises=False, default_design=True))
    [warning] = warnings
    assert warning.startswith("In index.md") and warning.endswith("“It rises.”")


def test_only_a_stored_notebook_may_lack_what_a_page_asks(front, warnings):
    assert "It rises" not in front(study(rises=True), is_current=False)
    assert "An earlier release stored the results of study" in front(study(), is_current=False)
    recent = study(rises=True, default_design=True)
    assert "An earlier release" not in front(recent, is_current=False)
    assert warnings == []
    assert "It is" not in front(recent, "It is {glue:text}`study.ipynb::size`.")
    [warning] = warnings
    assert "no `page.glue` gives study.ipynb::size" in warning


def test_a_notice_names_the_changes_on_the_pages_that_quote_the_notebook(front):
    run = study(rises=True, default_design=True)
    assert "changed parameters" not in front(run)
    assert "changed parameters" not in front(run, "![](figures/other_plot.png)", n=6)
    assert "study (n = 6)." in front(run, n=6)


def test_a_notice_says_what_was_left_out_and_whether_any_number_is_the_reruns(front):
    finding = "{finding study.ipynb::rises}It rises to {glue:text}`study.ipynb::size`.{end}"
    result = "It is {glue:text}`study.ipynb::size`."

    other_design = study(rises=True, size=3, default_design=False)
    page = front(other_design, f"{finding}\n\n## A\n\nText.\n\n## B\n\n{finding}", n=6)
    assert "left out of the opening and “B”, because they were written for the defaults" in page
    assert "No number on this page comes from the rerun" in page
    page = front(other_design, result, n=6)
    assert "left out" not in page
    assert "The results that it quotes from that chapter are the rerun's" in page

    page = front(study(rises=False, size=3, default_design=True), finding, seed=6)
    assert "left out of the opening, because the new results do not bear them out" in page
    page = front(study(rises=True, size=3, default_design=True), finding, seed=6)
    assert "left out" not in page
    assert "are the rerun's" in page


def test_neighbouring_folded_cells_become_one():
    def cell(source, *tags):
        shown = new_output("stream", text=source)
        return new_code_cell(source, metadata={"tags": list(tags)}, outputs=[shown])

    notebook = new_notebook(
        cells=[
            cell("a", "hide-input"),
            cell("unseen", "remove-cell"),
            cell("b", "hide-input"),
            cell("c"),
            cell("d", "hide-input"),
            new_markdown_cell("e"),
            cell("f", "hide-input"),
        ]
    )
    pages.join_folded(notebook)
    assert [cell.source for cell in notebook.cells] == ["a\n\nb", "c", "d", "e", "f"]
    assert [output.text for output in notebook.cells[0].outputs] == ["a", "b"]


def test_a_citation_is_made_unless_it_is_shown_as_code():
    cite = '<cite data-cite-t="cox1972">Cox (1972)</cite>'
    assert prose.as_myst(f"{cite} is `{cite}`.") == f"{{cite:t}}`cox1972` is `{cite}`."
