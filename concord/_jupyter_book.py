"""The Sphinx extension through which `jupyter-book build .` runs `concord build`.

Jupyter Book cannot read the sources as they stand: papermill must first run the notebooks, and
their results must be written into the prose. `concord build` does that in a folder of its own, and
calls Jupyter Book there, without this extension. So this one hands over, and ends the process
before Sphinx has written anything in the output folder.
"""

import os
import sys
from pathlib import Path
from typing import Any

import click
from sphinx.application import Sphinx

from concord import cli
from concord._publish.pipeline import PDF


def setup(app: Sphinx) -> None:
    asked = _refuse_other_builds()
    os.chdir(app.srcdir)  # whose book the command then uses
    out = Path(app.outdir).parent
    arguments = ["build", "--out", str(out)]
    if asked["warningiserror"]:
        arguments.append("--strict")
    if asked["freshenv"]:
        arguments.append("--all")
    if (out / "html" / PDF).is_file():  # the command has no option with which to ask for it again
        arguments.append("--pdf")
    cli.main(arguments, prog_name="concord")  # which exits


def _refuse_other_builds() -> dict[str, Any]:
    """Sphinx does not tell an extension what was asked for, but Jupyter Book's command does."""
    command = click.get_current_context(silent=True)
    if command is None:
        sys.exit("Error: Build this book with `jupyter-book build .` or `concord build`.")
    asked = command.params
    if Path(asked["path_source"]).is_file():
        sys.exit("Error: To build one chapter, use `concord run NOTEBOOK`.")
    if asked["builder"] != "html":
        sys.exit("Error: This book has only the html builder. For a PDF: `concord build --pdf`.")
    for option in ("toc", "config"):
        own = Path(asked["path_source"], f"_{option}.yml")
        if asked[option] and Path(asked[option]).resolve() != own.resolve():
            sys.exit(f"Error: This book takes no other --{option}. Edit {own}.")
    return asked
