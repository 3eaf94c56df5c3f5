"""The pages as Jupyter Book gets them: results in the prose, notices on top, solutions folded."""

import json
import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from concord._publish import claims, installing, notices, prose, runs, sources

_SOLUTION = (
    '<div class="cell tag_solution docutils container">'
    '<details class="admonition hide above-input"><summary>'
    '<p class="collapsed admonition-title">Show solution</p>'
    '<p class="expanded admonition-title">Hide solution</p></summary>'
)
_QUOTED_FIGURE = re.compile(r"\{figure\} (?:\.\./)*(figures/\S+)")


@dataclass(frozen=True)
class Chapter:
    """An executed notebook, the parameters that were not its defaults, and its warnings."""

    notebook: NotebookNode
    changes: Mapping[str, Any]
    warnings: list[str]
    is_current: bool = True  # and not one that other code stored, and that cannot be run again


@dataclass
class Writer:
    """Writes each page of one book, and collects what its editor should be told."""

    chapters: Mapping[str, Chapter]
    listed: Collection[str]  # every page of this book
    figures: Collection[str]  # the files that pages can show
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._notebooks = set(sources.notebooks())
        self._dropped = set(sources.pages()) - set(self.listed)
        # The benchmark's figures are measured outside the build, and stored beside the manual.
        self._values = {
            f"{file.name}::{key}": repr(value)
            for file in sources.ROOT.glob("book/manual/*.json")
            for key, value in json.loads(file.read_bytes()).items()
        }
        for name, chapter in self.chapters.items():
            self._values |= prose.glued(chapter.notebook, prefix=f"{name}.ipynb::")

    def markdown(self, name: str, text: str) -> str:
        """A Markdown page, without what would have come from chapters that the book lacks."""
        if installing.MARKER in text:
            text = text.replace(installing.MARKER, installing.instruction())
        text = self._linked(name, text)
        if not re.search(r"\.(ipynb|json)::|figures/", text):
            return text
        for figure in set(_QUOTED_FIGURE.findall(text)) - set(self.figures):
            if any(_quotes(figure, absent) for absent in self._notebooks - self._current()):
                text = claims.without_directives(text, that_hold=figure)
        changes = {key: it.changes for key, it in self.chapters.items() if _quotes(text, key)}
        lacking = {_chapter_of(key) for key in claims.names(text) - set(self._values)}
        stored = (lacking & set(self.listed)) - self._current()
        with prose.errors_in(f"{name}.md"):
            self._check(f"{name}.md", text, self._values)
            filled = claims.fill(text, self._values)
        filled = _with_notice(filled, "Stored results", notices.about_outdated(stored))
        changed = notices.about_quoted_reruns(text, self._values, changes)
        return _with_notice(filled, notices.HEADING, changed)

    def notebook(self, name: str) -> NotebookNode:
        chapter = self.chapters[name]
        self.warnings += [f"In the notebook {name}: {warning}" for warning in chapter.warnings]
        notebook = prose.as_markdown(chapter.notebook)
        values = prose.glued(notebook)
        for cell in sources.markdown_cells(notebook):
            cell.source = self._linked(name, cell.source)
        if not runs.is_ordinary(notebook):
            notebook = prose.without_records(notebook)
            self._fill(name, notebook, values)
            _fold(notebook)
        outdated = not chapter.is_current and claims.DEFAULT_DESIGN not in values
        changed = notices.about_rerun(name, chapter.changes, outdated=outdated)
        for first in sources.markdown_cells(notebook)[:1]:
            first.source = _with_notice(first.source, "Warnings from this run", *chapter.warnings)
            first.source = _with_notice(first.source, notices.HEADING, changed)
        return notebook

    def _fill(self, name: str, notebook: NotebookNode, values: claims.Values) -> None:
        place = f"the notebook {name}"
        for cell in sources.markdown_cells(notebook):
            with prose.errors_in(place):
                self._check(place, cell.source, values, own=name)
                cell.source = claims.fill(cell.source, values)
        if name in self._current() and not self.chapters[name].changes:
            # `Page.finding` glues the text that it left out.
            self._refute(place, [key.strip('"') for key in values if key.startswith('"')])

    def _check(self, place: str, text: str, values: claims.Values, own: str = "") -> None:
        """Warn of what is left out although its chapter ran, from today's code, at its defaults."""
        at_defaults = {name for name in self._current() if not self.chapters[name].changes}
        expected = {key for key in claims.names(text) if (own or _chapter_of(key)) in at_defaults}
        self._refute(place, claims.refuted(text, {k: values[k] for k in expected & set(values)}))
        excused = self._notebooks - self._current()
        for key in sorted(claims.names(text) - set(values)):
            if (own or _chapter_of(key)) not in excused:
                self.warnings.append(
                    f"In {place}: no `page.glue` gives {key}, so its sentence is left out."
                )

    def _refute(self, place: str, findings: list[str]) -> None:
        for finding in findings:
            self.warnings.append(
                f"In {place}: the results do not bear out a finding, so it is left out: “{finding}”"
            )

    def _current(self) -> set[str]:
        return {name for name, chapter in self.chapters.items() if chapter.is_current}

    def _linked(self, name: str, markdown: str) -> str:
        folder = posixpath.dirname(name)
        return prose.unlink(prose.as_myst(markdown), folder, self._dropped.__contains__)


def _chapter_of(key: str) -> str:
    return key.partition(".ipynb::")[0]


def _quotes(markdown: str, name: str) -> bool:
    """Whether a Markdown page shows a result or a figure of this notebook."""
    return bool(re.search(rf"\b{re.escape(name)}\.ipynb::|figures/{re.escape(name)}_", markdown))


def _fold(notebook: NotebookNode) -> None:
    """Give neighbouring folded cells one label, and fold each solution's code inside its answer."""
    join_folded(notebook)
    for cell in sources.tagged(notebook, "parameters"):
        cell.metadata.mystnb = {
            "code_prompt_show": "Show parameters and set-up",
            "code_prompt_hide": "Hide parameters and set-up",
        }
    for cell in sources.tagged(notebook, "solution"):
        code = dedent(cell.source.removeprefix("with Page.solution():\n"))
        for shown in (output.data for output in cell.outputs if "data" in output):
            if shown.get("text/html", "").startswith(prose.FOLD):  # the page has a fold of its own
                shown["text/html"] = shown["text/html"][len(prose.FOLD) : -len("</details>")]
        place = notebook.cells.index(cell)
        notebook.cells[place : place + 1] = [
            new_markdown_cell(_SOLUTION),
            new_code_cell(code, outputs=cell.outputs, metadata={"tags": ["remove-input"]}),
            new_code_cell(code, metadata={"tags": ["hide-input"]}),
            new_markdown_cell("</details></div>"),
        ]


def join_folded(notebook: NotebookNode) -> None:
    """Make one cell of each run of folded cells, so that a page has one line to unfold them."""
    cells: list[NotebookNode] = []
    folded = None  # the cell that starts the present run
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "remove-cell" in tags:
            continue
        if "hide-input" in tags and folded is not None:
            folded.source += f"\n\n{cell.source}"
            folded.outputs += cell.outputs
        else:
            cells.append(cell)
            folded = cell if "hide-input" in tags else None
    notebook.cells = cells


def _with_notice(markdown: str, heading: str, *paragraphs: str) -> str:
    """The page with a notice straight under its title, unless there is nothing to say."""
    body = "".join(f"<p>{claims.escape(paragraph)}</p>" for paragraph in paragraphs if paragraph)
    if not body:
        return markdown
    notice = (
        '<div class="admonition warning mathjax_ignore">'
        f'<p class="admonition-title">{heading}</p>{body}</div>'
    )
    return re.sub(r"(?m)^# .*", lambda title: f"{title[0]}\n\n{notice}\n", markdown, count=1)
