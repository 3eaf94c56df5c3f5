"""`rerun`: a notebook with other parameters, run in this process and with no site compiled."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from nbformat.v4 import new_output

from concord._publish import claims, parameters, prose, sources
from concord.page import Page
from concord.plots._html import render


@dataclass
class Run:
    name: str
    folder: Path
    text: str  # all that a reader sees: prose, captions, alt text, tables and solutions
    glued: dict  # as Python literals
    variables: dict
    findings: list  # those that `page.finding` let through

    @property
    def failed(self):
        """The conditions that do not hold."""
        false = {key for key, literal in self.glued.items() if literal == "False"}
        return false - {claims.DEFAULT_DESIGN, "default_parameters", "as_written"}

    def results(self, part=None):
        file = f"{self.name}_{part}.csv" if part else f"{self.name}.csv"
        return pd.read_csv(self.folder / "results" / file)

    def page(self, name):
        """A Markdown page of the book, with "…" for what it quotes from other notebooks."""
        text = (sources.ROOT / "book" / f"{name}.md").read_text("utf-8")
        own = f"{self.name}.ipynb::"
        values = {own + key: literal for key, literal in self.glued.items()}
        assert {key for key in claims.names(text) if key.startswith(own)} <= set(values)
        return claims.fill(text, values, unknown="…")


def _words(html):
    soup = BeautifulSoup(html, "html.parser")
    for unseen in soup.select("script, style"):
        unseen.extract()
    return " ".join([*(image["alt"] for image in soup.select("img")), *soup.stripped_strings])


def _without_pixels(figure, kind, **options):
    """Each figure is still drawn, as an SVG."""
    return render(figure, kind, **options) if kind == "svg" else b""


def _execute(notebook, name):
    """Run the cells as a kernel would, keeping their outputs, and return the variables."""
    shell = InteractiveShell.instance()  # `Page` reads the parameters from its variables
    try:
        for cell in prose.computing_cells(notebook):
            with capture_output() as captured:
                exec(compile(cell.source, f"<{name}>", "exec"), shell.user_ns)
            cell.outputs = [
                new_output("display_data", shown.data, metadata=shown.metadata)
                for shown in captured.outputs
            ]
        return dict(shell.user_ns)
    finally:
        shell.cleanup()
        InteractiveShell.clear_instance()


def _text(notebook):
    parts = []
    values = prose.glued(notebook)
    for cell in prose.as_markdown(notebook).cells:
        if cell.cell_type == "markdown":
            assert claims.names(cell.source) <= set(values)
            text = prose.CITATION.sub(r"\g<text>", prose.unlink(cell.source))
            parts.append(claims.fill(text, values))
        elif {"hide-input", "remove-cell"}.isdisjoint(cell.metadata.get("tags", [])):
            parts.append("(code)")
        parts += [_words(out.data.get("text/html", "")) for out in cell.get("outputs", [])]
    return "\n\n".join(parts)


@pytest.fixture(scope="session")
def rerun(tmp_path_factory):
    def run(name, /, **values):
        notebook = sources.read_notebook(name)
        folder = tmp_path_factory.mktemp(name)
        defaults = parameters.defaults(notebook)
        assert set(values) <= set(defaults)
        parameters.assign(notebook, defaults | values)

        findings = []
        finding = Page.finding

        def recorded_finding(page, holds, text):
            shown = finding(page, holds, text)
            if shown:
                findings.append(shown)
            return shown

        with pytest.MonkeyPatch.context() as patch, plt.rc_context():
            patch.chdir(folder)
            patch.setenv(sources.BEING_BUILT, str(sources.ROOT))
            patch.setattr("concord.page.render", _without_pixels)
            patch.setattr(Page, "finding", recorded_finding)
            variables = _execute(notebook, name)
        return Run(name, folder, _text(notebook), prose.glued(notebook), variables, findings)

    return run
