"""How a notebook shows and stores its results, alike in the book and in JupyterLab."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from html import escape
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, DisplayHandle, display
from matplotlib.figure import Figure

from concord._display.table_html import table_html
from concord._display.typography import without_equal_ends
from concord._publish import claims, live, notices, parameters
from concord._writing import writing
from concord.explorers._embedding import Explorer
from concord.plots._html import PRINT_DPI, figure_html, render
from concord.plots._phone import for_phone
from concord.plots._style import use_style

__all__ = ["Page"]

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")


class Page:
    """The outputs of the notebook called `name`.

    Files go to `results/` and `figures/` in the working folder. Every caption, cell and paragraph
    is shown as plain text, so it is safe to pass a user's column names and values.

    For one of the book's notebooks, make the page straight after the parameters cell. It checks
    the parameters against their limits, and notes which are not the defaults.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._reserved: dict[str, DisplayHandle] = {}
        live.restart()
        changes, from_text = live.changed_parameters(name)
        self._is_default_design = parameters.is_default_design(changes)
        self.glue(**{claims.DEFAULT_DESIGN: self._is_default_design})
        self.glue(as_written=parameters.is_default_design(from_text))
        self.glue(default_parameters=not changes, notice=notices.about_rerun(name, changes))
        use_style()

    def save(self, results: pd.DataFrame, part: str | None = None) -> None:
        """Write `results/NAME.csv`, or `results/NAME_part.csv`."""
        inert = results.rename(columns=_inert).astype(object).map(_inert).infer_objects()
        csv = inert.to_csv(index=False, float_format="%.12g", lineterminator="\n")
        self._write("results", part, "csv", csv.encode())

    def figure(self, figure: Figure, part: str, *, caption: str, alt: str) -> None:
        """Show a figure, and write it to `figures/NAME_part.png` and `.svg`.

        A phone gets a narrow copy of a wide figure, with its panels stacked.
        """
        self._save_figure(figure, part)
        narrow = for_phone(figure)
        html = figure_html(
            render(figure, "png"),
            caption=_tidy(caption),
            alt=_tidy(alt),
            phone=render(narrow, "svg") if narrow else b"",
            name=f"{self._name}_{part}",
        )
        if part in self._reserved:
            self._reserved[part].update(HTML(html))
        else:
            _show(html)

    def reserve(self, part: str) -> None:
        """Keep this place for the figure `part`, which `figure` draws in a later cell."""
        self._reserved[part] = DisplayHandle()
        self._reserved[part].display(HTML("<p>A cell further down draws this figure.</p>"))

    def explorer(self, explorer: Explorer, part: str) -> None:
        """Show one of `concord.explorers`, and write its still figure as `figure` does."""
        self._save_figure(explorer.still, part)
        display(explorer)

    def table(
        self, table: pd.DataFrame, caption: str, formats: str | Mapping[str, str] = "{:.3f}"
    ) -> None:
        """Show a table, with its index if that is named.

        `formats` is one format for all decimals, or formats by heading. In a table with two rows
        of headings, a heading is looked up in the lower row, then the upper.
        """
        _show(table_html(table, _tidy(caption), formats))

    def text(self, *paragraphs: str) -> None:
        """Show computed prose. An empty paragraph is skipped."""
        texts = [_tidy(paragraph) for paragraph in paragraphs]
        body = "".join(f"<p>{escape(text)}</p>" for text in texts if text)
        if body:
            _show(f'<div class="concord-text mathjax_ignore">{body}</div>')

    def glue(self, **values: float | str | bool) -> None:
        """Offer results to the prose, which quotes them with MyST's `glue:text` role.

        True or False is a condition, for a finding or for a choice between two wordings.
        """
        literals = {key: _literal(value) for key, value in values.items()}
        live.update(literals)
        if not live.needs_records():  # VS Code would show each as an output that it cannot draw
            return
        for key, literal in literals.items():
            # myst_nb.glue writes this same record, but importing it costs each notebook a second.
            prefix = "application/papermill.record/"
            record = {"scrapbook": {"name": key, "mime_prefix": prefix}}
            display({f"{prefix}text/plain": literal}, raw=True, metadata=record)

    def finding(self, holds: object, text: str) -> str:
        """A judgement of the default run, for a caption, alt text or solution.

        It is `text` if the design is the default one and the condition holds, and otherwise "".
        """
        return self.claim(holds, text) if self._is_default_design else ""

    def claim(self, holds: object, text: str, otherwise: str = "") -> str:
        """`text` if its condition holds, as it should at the defaults, and else `otherwise`.

        Unlike a finding, it is judged afresh for any parameters.
        """
        if holds:
            return text
        self.glue(**{f'"{text}"': False})  # so that a build at the defaults warns, and quotes it
        return otherwise

    @staticmethod
    def prose(markdown: str) -> None:
        """Show Markdown that quotes results, and keep it up to date with `glue`.

        Give it a cell of its own. The book then treats that cell as Markdown.
        """
        live.show(markdown.strip("\n"))

    @staticmethod
    def solution() -> AbstractContextManager[None]:
        """Fold what a `with` block shows, as the answer to an exercise."""
        return live.folded()

    def _save_figure(self, figure: Figure, part: str) -> None:
        plt.close(figure)
        self._write("figures", part, "png", render(figure, "png", dpi=PRINT_DPI))
        self._write("figures", part, "svg", render(figure, "svg"))

    def _write(self, folder: str, part: str | None, suffix: str, content: bytes) -> None:
        stem = f"{self._name}_{part}" if part else self._name
        with writing(Path(folder, f"{stem}.{suffix}")) as path:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)


def _show(html: str) -> None:
    display(HTML(html))


def _literal(value: object) -> str:
    """The value as Python would write it, without NumPy's type."""
    return repr(value.item() if isinstance(value, np.generic) else value)


def _tidy(text: str) -> str:
    """Close up the spaces around a finding that was left out, and a range with equal ends."""
    return without_equal_ends(re.sub(" +", " ", text).strip(" "))


def _inert(value: object) -> object:
    """Stop a spreadsheet from reading text as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value
