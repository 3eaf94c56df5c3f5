"""The notebook that a page offers: its source, its outputs, and how to install concord."""

from textwrap import indent

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from concord._publish import prose, runs, sources
from concord._publish.pages import Chapter

_TO_RUN = """\
**To run this notebook.**
{install}

Open the notebook in `jupyter lab`, change the parameters below, and choose *Run All Cells*.
The tables, the figures and the numbers in the text follow.
If you edit any other code, the text still describes the book's analysis, so check it against yours.
(The `concord` on PyPI is something else.)
"""


def download(name: str, chapter: Chapter, install: str) -> NotebookNode:
    """A copy that stands alone, so it has no links to the book's other pages."""
    notebook = chapter.notebook
    if runs.is_ordinary(notebook):
        return notebook
    if not chapter.is_current and name in sources.notebooks():
        notebook = sources.read_notebook(name)  # the stored code may no longer run
    notebook = prose.without_records(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = prose.unlink(cell.source)
        elif prose.template(cell) is not None:
            cell.source = prose.unlink(cell.source)
            for output in cell.outputs:
                output.data["text/markdown"] = prose.unlink(output.data["text/markdown"])
    to_run = _TO_RUN.format(install=install)
    notebook.cells.insert(1, new_markdown_cell(indent(to_run, "> ", predicate=bool)))
    return notebook
