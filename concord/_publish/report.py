"""A notebook as one self-contained page, with no code."""

from html import escape
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt
from nbformat import NotebookNode

from concord._publish import claims, prose, sources


def write_report(executed: NotebookNode, folder: Path) -> None:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    notebook = prose.as_markdown(executed)
    values = prose.glued(executed)
    parts = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            text = prose.CITATION.sub(r"\g<text>", prose.unlink(cell.source))
            parts.append(markdown.render(claims.fill(text, values)))
        parts += [out.get("data", {}).get("text/html", "") for out in cell.get("outputs", [])]
    page = Template(Path(__file__).with_name("report.html").read_text("utf-8")).substitute(
        title=escape(sources.title(notebook)),
        style=(sources.ROOT / "book" / "_static" / "outputs.css").read_text("utf-8"),
        body="\n".join(parts),
    )
    folder.mkdir()
    (folder / "index.html").write_text(page, "utf-8")
