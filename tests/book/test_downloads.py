"""A notebook has one form, which reads whole under plain papermill. A download is that form."""

import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from concord._publish import prose, sources


def papermill(notebook, folder, *options):
    command = [sys.executable, "-m", "papermill", notebook, "again.ipynb", *options]
    subprocess.run(command, cwd=folder, check=True)
    return nbformat.read(folder / "again.ipynb", as_version=4)


def shown(notebook):
    """The prose that a reader sees, cell by cell."""
    outputs = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    return [data["text/markdown"] for data in outputs if "text/markdown" in data]


@pytest.mark.parametrize("name", sources.notebook_names())
def test_each_page_offers_its_source_with_outputs_and_the_line_that_installs(built_book, name):
    link = f"_sources/{name}.ipynb"
    assert f'href="{link}"' in (built_book / "html" / f"{name}.html").read_text("utf-8")
    download = nbformat.read(built_book / "html" / link, as_version=4)
    nbformat.validate(download)
    assert "jupyterlab" in download.cells.pop(1).source
    expected = [prose.unlink(cell.source) for cell in sources.read_notebook(name).cells]
    assert [cell.source for cell in download.cells] == expected
    assert not re.search(r"\]\([\w./]+\.(ipynb|md)|\{glue|\{end", "".join(shown(download)))
    assert (built_book / "results" / f"{name}.csv").is_file()


# One of each kind: explorers, real data, a simulation and a bootstrap.
@pytest.mark.parametrize("name", ["classifier", "pbc", "censoring", "report"])
def test_plain_papermill_gives_the_books_results_and_text(built_book, tmp_path, name):
    again = papermill(sources.notebooks()[name], tmp_path)
    assert shown(again) == shown(nbformat.read(built_book / "notebooks" / f"{name}.ipynb", 4))
    assert "papermill.record" not in nbformat.writes(again)  # which VS Code cannot draw
    results = list((tmp_path / "results").iterdir())
    assert results
    for result in results:
        assert result.read_bytes() == (built_book / "results" / result.name).read_bytes()


def test_a_download_follows_its_parameters_and_keeps_its_solutions_folded(built_book, tmp_path):
    download = built_book / "html" / "_sources" / "classifier.ipynb"
    again = papermill(download, tmp_path, "-p", "threshold", "0.2")
    notice, lead, *rest = shown(again)
    row = pd.read_csv(built_book / "results" / "classifier.csv").set_index("threshold").loc[0.2]
    assert f"{row['accuracy']:.0%} of patients, and it finds {row['recall']:.0%}" in lead
    assert f"| {row['specificity']:.3f} |" in "".join(rest)
    assert "…" not in "".join([lead, *rest])
    assert "threshold = 0.2" in notice
    opening = sources.read_notebook("classifier").cells[2].source
    [finding] = re.findall(r"\{finding \w+\}(.*)\{end\}", opening)
    assert download.read_text("utf-8").count(finding) == 2  # in the template, and in its output
    assert finding not in lead
    for solution in sources.tagged(again, "solution"):
        [answer] = solution.outputs
        assert answer.data["text/html"].startswith("<details><summary>")
        assert solution.metadata.jupyter.source_hidden


@pytest.mark.slow
def test_a_trial_that_is_saved_over_the_defaults_still_counts_as_a_change(tmp_path):
    notebook = sources.read_notebook("classifier")
    [cell] = sources.tagged(notebook, "parameters")
    cell.source = re.sub(r"(threshold: float = )\S+", r"\g<1>0.45", cell.source)
    saved = tmp_path / "notebooks" / "classifier.ipynb"
    saved.parent.mkdir()
    # As in a clone, where the module reads the defaults from the very file that was saved.
    point = f"import concord._publish.sources as s, pathlib; s.ROOT = pathlib.Path('{tmp_path}')"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(point))
    nbformat.write(notebook, saved)
    notice, *_ = shown(papermill(saved, tmp_path))
    assert "threshold = 0.45" in notice


@pytest.mark.slow
def test_a_notebook_refuses_a_parameter_beyond_its_limits(tmp_path):
    command = [sys.executable, "-m", "papermill", sources.notebooks()["classifier"], "again.ipynb"]
    command += ["-p", "screening_prevalence", "5"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "screening_prevalence must be from 0.001 to 0.999, not 5." in done.stderr
    assert not (tmp_path / "results").exists()
