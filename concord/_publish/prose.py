"""A notebook's prose, which stands in Markdown cells and in `Page.prose` cells, and is not code."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output

from concord._publish import claims, sources, stored

# nbconvert's form for a citation, which reads as its text in any notebook program. Not as `code`.
CITATION = re.compile(
    r'(?<!`)<cite data-cite-(?P<style>[tp])="(?P<keys>[^"]+)">(?P<text>.*?)</cite>'
)
FOLD = "<details><summary>Show solution</summary>"  # how `Page.solution` starts its output
_LINK = re.compile(
    r"(?<!!)\[(?P<text>[^\[\]]*)\]\((?:(?P<page>[\w/.-]+)\.(?:md|ipynb)|(?=#))(?:#[^)]*)?\)"
)
_HTML_LINK = re.compile(r'<a href="(?P<page>[\w/.-]+)\.html(?:#[^"]*)?">(?P<text>.*?)</a>')
_INTO_FOLDER = re.compile(rf"(\]\((?:\.\./)*)\.\./(?:{'|'.join(sources.FOLDERS)})/")


def template(cell: NotebookNode) -> str | None:
    """The Markdown in a cell that holds one call of `Page.prose` and nothing else."""
    if cell.cell_type != "code" or ".prose(" not in cell.source:
        return None
    with suppress(SyntaxError):  # running the cell will say what is wrong
        match ast.parse(cell.source).body:
            case [ast.Expr(ast.Call(ast.Attribute(attr="prose"), [ast.Constant(str(markdown))]))]:
                return markdown.strip("\n")
    return None


def computing_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in sources.code_cells(notebook) if template(cell) is None]


def as_markdown(notebook: NotebookNode) -> NotebookNode:
    """A copy with a Markdown cell in place of each `Page.prose` cell."""
    notebook = stored.copy(notebook)
    for place, cell in enumerate(notebook.cells):
        markdown = template(cell)
        if markdown is not None:
            tags = [tag for tag in cell.metadata.get("tags", []) if tag != "hide-input"]
            notebook.cells[place] = new_markdown_cell(markdown, metadata={"tags": tags})
    return notebook


def with_outputs(source: NotebookNode, run: NotebookNode) -> NotebookNode:
    """`source` as if it had been run, from a `run` of the same code with any prose."""
    notebook = stored.copy(source)
    for key in ("language_info", "widgets"):
        if key in run.metadata:
            notebook.metadata[key] = run.metadata[key]
    for cell, executed in zip(computing_cells(notebook), computing_cells(run), strict=True):
        cell.outputs = executed.outputs
    values = glued(run)
    for count, cell in enumerate(sources.code_cells(notebook), start=1):
        cell.execution_count = count
        markdown = template(cell)
        if markdown is not None:
            shown = {"text/markdown": claims.fill(markdown, values)}
            cell.outputs = [new_output("display_data", shown)]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return notebook


def with_templates(executed: NotebookNode) -> NotebookNode:
    """Release 3.0.0 stored its Markdown filled in, with the markup in each cell's metadata."""
    notebook = stored.copy(executed)
    for cell in sources.markdown_cells(notebook):
        cell.source = cell.metadata.pop("concord_template", cell.source)
    return notebook


def as_myst(markdown: str) -> str:
    """The prose for Jupyter Book, which makes the citations and has both folders in one."""
    return _INTO_FOLDER.sub(r"\1", CITATION.sub(r"{cite:\g<style>}`\g<keys>`", markdown))


def unlink(markdown: str, folder: str = "", is_absent: Callable[[str], bool] | None = None) -> str:
    """Leave only the text of each link within the book, or of those to pages that are absent."""

    def replace(link: re.Match[str]) -> str:
        page = posixpath.normpath(posixpath.join(folder, link["page"] or ""))
        if is_absent and not is_absent(page):
            return link.group()
        return link["text"] or page

    return _HTML_LINK.sub(replace, _LINK.sub(replace, markdown))


def without_records(executed: NotebookNode) -> NotebookNode:
    """A copy without the outputs that only carry the values of `Page.glue`."""
    notebook = stored.copy(executed)
    for cell in sources.code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if _record(output) is None]
    return notebook


def glued(executed: NotebookNode, prefix: str = "") -> dict[str, str]:
    """The values that a notebook offers to the prose, as Python literals."""
    values = {}
    for cell in sources.code_cells(executed):
        for output in cell.outputs:
            record = _record(output)
            if record is not None:
                values[prefix + record.name] = output.data[f"{record.mime_prefix}text/plain"]
    return values


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Say in which page the prose is at fault."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {place}: {error}") from None


def _record(output: NotebookNode) -> NotebookNode | None:
    """The label that `Page.glue` puts on an output, if it has one."""
    return output.get("metadata", {}).get("scrapbook")
