"""A tiny book with the real configuration, and a `concord` command that builds it."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from concord._publish import sources
from concord._publish.installing import MARKER

STUDY_PARAMETERS = """\
sizes: list[int] = [50, 100]  # subjects
rates: list[float] = [0.2]  # fractions censored
replicates: int = 1000
seed: int = 1
tau: float | None = 5.0
label: str = "a # b"  # any text
terms: list[str] = ["age"]
strict: bool = False
data_file: str = None
behaviour: str = "work"
n_jobs: int = 1
scheduler: str = None"""

STUDY = """\
import json, os, pathlib, subprocess, sys, time, warnings
from IPython.display import display
if behaviour == "refuse":
    raise ValueError("No pair\\ncan be compared.")
if behaviour == "crash":
    {}["absent"]
if behaviour == "warn":
    warnings.warn("Weights are unstable.")
if behaviour == "hang":
    work = f"from concord._processes import *; end_with_parent({os.getpid()}); time.sleep(600)"
    worker = subprocess.Popen([sys.executable, "-c", work])
    pathlib.Path(label).touch()
    time.sleep(600)
print("\\rResampling:  50%|#####     | 5/10 [00:01<00:01]", file=sys.stderr)
pathlib.Path("results").mkdir(exist_ok=True)
used = dict(sizes=sizes, label=label, replicates=replicates, n_jobs=n_jobs, python=sys.executable)
pathlib.Path("results/study.csv").write_text(json.dumps(used))
prefix = "application/papermill.record/"
record = {"scrapbook": {"name": "third", "mime_prefix": prefix}}
display({prefix + "text/plain": repr(replicates / 3)}, raw=True, metadata=record)"""

# The real ones, since `concord report` sets them all.
REPORT_PARAMETERS = sources.tagged(sources.read_notebook("report"), "parameters")[0].source

REPORT = """\
import pathlib
pathlib.Path("results").mkdir()
pathlib.Path("results/report_cautions.csv").write_text("text")
from html import escape
from IPython.display import HTML
if time == "absent":
    raise ValueError("There is no column 'absent'.")
HTML(f"<p>{escape(repr([time, base, add, risk, by, horizon, resamples]))}</p>")"""


def code(source, *tags):
    return new_code_cell(source, metadata={"tags": list(tags)})


@pytest.fixture(scope="session")
def tiny_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sources")
    shutil.copytree(sources.ROOT / "book" / "_static", root / "book" / "_static")
    config = (sources.ROOT / "_config.yml").read_text("utf-8")
    # A book that is being published has been given its repository's address.
    (root / "_config.yml").write_text(re.sub(r"(?m)^  url: .*", '  url: ""', config), "utf-8")
    shutil.copy(sources.ROOT / "book" / "references.bib", root / "book")
    pages = {
        "index": "# Front\n\nA third is {glue:text}`study.ipynb::third:.1f`.\n\n" + MARKER,
        "references": "# References\n\n```{bibliography}\n```\n",
    }
    for name, text in pages.items():
        (root / "book" / f"{name}.md").write_text(text)
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters: [file: study, file: report, file: references]\n"
    )
    opening = (
        "A third is {glue:text}`third:.2f`, with $x^2$, after "
        '<cite data-cite-t="gonen2005">Gönen and Heller (2005)</cite>. '
        "See [the front page](../book/index.md) and [the report](report.ipynb#notes). "
        "[Our notes](#notes) follow."
    )
    settings = {
        "study": {
            "quick": {"replicates": 30},
            "limits": {"rates": [0, 0.95], "seed": [0, None]},
            "one_or_more": ["behaviour"],
        },
        "report": {},
    }
    notebooks = {
        "study": [
            new_markdown_cell("# A study"),
            code(f'Page.prose(r"""\n{opening}\n""")', "hide-input"),
            new_markdown_cell("## Notes"),
            code(STUDY_PARAMETERS, "parameters"),
            code(STUDY, "remove-input"),
            code("6 * 7", "solution"),
        ],
        "report": [
            new_markdown_cell(
                '# A report\n\nAfter <cite data-cite-p="uno2011">(Uno et al., 2011)</cite>; '
                "see [more](index.md).\n\n## Notes"
            ),
            new_markdown_cell("An exercise.", metadata={"tags": ["book-only"]}),
            code(REPORT_PARAMETERS, "parameters"),
            code(REPORT),
        ],
    }
    (root / "notebooks").mkdir()
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    for name, cells in notebooks.items():
        metadata = {"kernelspec": kernel, "concord": settings[name]}
        notebook = new_notebook(cells=cells, metadata=metadata)
        nbformat.write(notebook, root / "notebooks" / f"{name}.ipynb")
    return root


@pytest.fixture(scope="session")
def command(tiny_root):
    program = (
        "import pathlib; from concord import cli; from concord._publish import sources; "
        f"sources.ROOT = pathlib.Path({str(tiny_root)!r}); cli.main()"
    )
    return [sys.executable, "-c", program]


@pytest.fixture(scope="session")
def concord(command, tmp_path_factory):
    def run(*arguments, **options):
        options.setdefault("cwd", tmp_path_factory.getbasetemp())  # away from the real book
        return subprocess.run([*command, *arguments], capture_output=True, text=True, **options)

    return run


@pytest.fixture
def survivors():
    """Those of some processes that do not end soon. They are then ended."""

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    def wait_for(processes):
        deadline = time.monotonic() + 30
        while (alive := list(filter(is_alive, processes))) and time.monotonic() < deadline:
            time.sleep(0.1)
        for process in alive:
            process.kill()
        return alive

    return wait_for
