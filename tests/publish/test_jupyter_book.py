"""`jupyter-book build .` is `concord build`, and a book says where to install concord from."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup

from concord import __version__
from concord._publish import installing, sources

CHECKOUT = Path(__file__).parents[2]


def snapshot(folder):
    kept_for_later = {".concord", ".jupyter_cache"}
    files = (p for p in folder.rglob("*") if p.is_file() and kept_for_later.isdisjoint(p.parts))
    return {path.relative_to(folder): path.read_bytes() for path in files}


def jupyter_book(*arguments, cwd, **environment):
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", *arguments]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def built(concord, tmp_path_factory):
    out = tmp_path_factory.mktemp("built")
    assert concord("build", "--out", out).returncode == 0
    return out


@pytest.fixture
def clone(tiny_root, built, tmp_path):
    """The tiny book's sources, away from the module, with a book already in `_build`."""
    folder = shutil.copytree(tiny_root, tmp_path / "clone")
    shutil.copytree(built, folder / "_build")
    (folder / "_build" / "html" / "notes.txt").write_text("mine")
    return folder


def test_it_writes_what_concord_build_wrote_and_keeps_other_files(clone):
    before = snapshot(clone)
    (clone / "_build" / "html" / "study.html").unlink()
    done = jupyter_book("build", ".", "-W", "--all", cwd=clone)
    assert done.returncode == 0, done.stderr
    assert done.stderr.endswith(f"{clone}\nRunning 2 notebooks\nCompiling the pages\n")
    after = snapshot(clone)
    assert set(after) == set(before)
    assert [name for name in after if after[name] != before[name]] == []


def test_a_failed_build_leaves_the_book_as_it_was(clone):
    notebook = clone / "notebooks" / "study.ipynb"
    notebook.write_text(notebook.read_text().replace("6 * 7", "6 / 0"))
    before = snapshot(clone)
    done = jupyter_book("build", clone, cwd=clone.parent)
    assert done.returncode == 1
    assert done.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert snapshot(clone) == before


def test_a_book_does_not_lose_its_pdf(clone):
    (clone / "_build" / "html" / "concord.pdf").write_text("printed")
    done = jupyter_book("build", ".", cwd=clone, CONCORD_BROWSER="no-such-browser")
    assert "The PDF needs a browser" in done.stderr
    assert (clone / "_build" / "html" / "concord.pdf").read_text() == "printed"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([".", "--builder", "pdfhtml"], "concord build --pdf"),
        (["notebooks/study.ipynb"], "concord run NOTEBOOK"),
        ([".", "--toc", "other.yml"], "no other --toc"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_way_to_do_it(clone, arguments, advice):
    shutil.copy(clone / "_toc.yml", clone / "other.yml")
    before = snapshot(clone)
    done = jupyter_book("build", *arguments, cwd=clone)
    assert done.returncode == 1
    assert advice in done.stderr
    assert snapshot(clone) == before


def install_lines(out):
    """The command as the front page shows it, and the opening of a download."""
    front = BeautifulSoup((out / "html" / "index.html").read_text("utf-8"), "html.parser")
    download = nbformat.read(out / "html" / "_sources" / "study.ipynb", 4)
    return front.select("article pre")[0].text.strip(), download.cells[1].source


@pytest.mark.skipif(sys.platform != "linux", reason="the workflow runs on Linux")
def test_the_workflow_gives_readers_the_repositorys_address(clone, tmp_path):
    workflow = CHECKOUT / ".github" / "workflows" / "book.yml"
    if not workflow.exists():
        pytest.skip("a source distribution has no workflow")
    steps = yaml.safe_load(workflow.read_bytes())["jobs"]["publish"]["steps"]
    [fill_in] = [step["run"] for step in steps if "_config.yml" in step.get("run", "")]
    github = {"GITHUB_SERVER_URL": "https://example.org", "GITHUB_REPOSITORY": "a/b"}
    subprocess.run(["bash", "-c", fill_in], cwd=clone, env=os.environ | github, check=True)
    done = jupyter_book("build", ".", "--path-output", tmp_path / "new", cwd=clone)
    assert done.returncode == 0, done.stderr
    line, opening = install_lines(tmp_path / "new" / "_build")
    assert line == "pip install git+https://example.org/a/b jupyterlab"
    assert line in opening


def buttons(out, page):
    html = BeautifulSoup((out / "html" / f"{page}.html").read_text("utf-8"), "html.parser")
    return [a["href"] for a in html.select(".article-header-buttons a[href*='://']")]


def test_each_page_leads_to_its_source_and_each_notebook_to_binder(clone, built):
    config = clone / "_config.yml"
    config.write_text(config.read_text().replace('url: ""', "url: https://github.com/a/b.git"))
    done = jupyter_book("build", ".", "-W", cwd=clone)
    assert done.returncode == 0, done.stderr
    assert buttons(clone / "_build", "study") == [
        "https://mybinder.org/v2/gh/a/b/HEAD?urlpath=lab/tree/notebooks/study.ipynb",
        "https://github.com/a/b/blob/HEAD/notebooks/study.ipynb?plain=1",
    ]
    assert buttons(clone / "_build", "index") == [
        "https://github.com/a/b/blob/HEAD/book/index.md?plain=1"
    ]
    assert buttons(built, "study") == []


def test_with_no_address_none_is_invented(built):
    line, opening = install_lines(built)
    assert line == f"pip install concord_survival-{__version__}-py3-none-any.whl jupyterlab"
    assert line in opening
    assert "://" not in opening


def test_a_branch_is_installed_if_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    (tmp_path / "_config.yml").write_text("repository: {url: 'https://example.org/b/', branch: v2}")
    assert "git+https://example.org/b@v2 " in installing.instruction()


@pytest.mark.parametrize("page", ["teaching", "manual/commands"])
def test_the_pages_on_installing_have_a_place_for_the_line(page):
    assert installing.MARKER in (sources.ROOT / "book" / f"{page}.md").read_text("utf-8")
