"""A lecturer's edits: only what changed runs again, and the result is a build from nothing."""

import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from concord._publish import runs, sources

pytestmark = pytest.mark.slow

ROW = "Jane Doe,1961-04-02"
# No `Page`, no typed parameters, no kernel's name, and a file beside it.
ORDINARY = [
    new_markdown_cell("# Mine\n\nIt is 1 $\\text{if x}$. ![A dot](dot.svg)"),
    new_code_cell("n = 3", metadata={"tags": ["parameters"]}),
    new_code_cell("%xmode Minimal\n1 / 0", metadata={"tags": ["raises-exception"]}),
    new_code_cell("print(len(open('patients.csv').readlines()) * n, 'in all')"),
    new_code_cell("open('written.txt', 'w').write('by the notebook');"),
]


def concord(clone, *arguments, **environment):
    command = [sys.executable, "-m", "concord", *arguments]
    return subprocess.run(
        command, cwd=clone, env=os.environ | environment, capture_output=True, text=True
    )


def build(clone, *options):
    """What a build that succeeds says that it runs, and the rest of what it says."""
    done = concord(clone, "build", *options)
    assert done.returncode == 0, done.stderr
    return "".join(re.findall("Running (.*)", done.stderr)), done.stderr


def published(out):
    names = json.loads((out / "manifest.json").read_bytes())["files"]
    return {name: (out / name).read_bytes() for name in [*names, "manifest.json"]}


def page(clone, name):
    return (clone / "_build" / "html" / f"{name}.html").read_text("utf-8")


def replace(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def assert_equals_a_build_from_nothing(clone):
    shutil.rmtree(clone / "afresh", ignore_errors=True)
    build(clone, "--out", "afresh")
    rebuilt, afresh = published(clone / "_build"), published(clone / "afresh")
    assert set(rebuilt) == set(afresh)
    assert [name for name in afresh if rebuilt[name] != afresh[name]] == []


@pytest.fixture(scope="module")
def built_clone(tiny_root, tmp_path_factory):
    folder = shutil.copytree(tiny_root, tmp_path_factory.mktemp("built") / "clone")
    nbformat.write(new_notebook(cells=ORDINARY), folder / "notebooks" / "mine.ipynb")
    (folder / "notebooks" / "patients.csv").write_text(f"{ROW}\n")
    (folder / "notebooks" / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (folder / "notebooks" / "Untitled.ipynb").touch()
    replace(folder / "_toc.yml", "file: report,", "file: report, file: notebooks/mine.ipynb,")
    ran, said = build(folder, "--strict")
    assert ran == "3 notebooks"
    assert said.startswith(f"Using the book in this folder, {folder}\n")
    return folder


@pytest.fixture
def clone(built_clone, tmp_path):
    return shutil.copytree(built_clone, tmp_path / "clone")


def test_each_kind_of_edit_does_only_what_it_must_and_leaves_nothing_stale(clone):
    study = clone / "notebooks" / "study.ipynb"
    assert "3 in all" in page(clone, "mine")
    assert r"\text{if x}" in page(clone, "mine")
    assert build(clone)[0] == ""  # in its new place
    untouched = clone / "_build" / ".concord" / "_build" / "html" / "mine.html"
    written = untouched.stat().st_mtime_ns
    replace(study, "A third is", "One third is")  # in a `Page.prose` cell
    assert build(clone)[0] == ""
    assert untouched.stat().st_mtime_ns == written
    assert "One third is 333.33" in page(clone, "study")

    replace(study, "replicates / 3", "replicates / 4")
    (clone / "notebooks" / "patients.csv").write_text(f"{ROW}\n" * 2)
    assert build(clone)[0] == "2 notebooks"  # and not the third
    assert "A third is 250.0" in page(clone, "index")
    assert "6 in all" in page(clone, "mine")
    assert_equals_a_build_from_nothing(clone)

    # These show on other pages than the one that is edited.
    replace(clone / "notebooks" / "report.ipynb", "uno2011", "harrell1982")
    assert build(clone)[0] == ""
    assert "Harrell" in page(clone, "references")
    replace(study, "# A study", "# A new title")
    replace(clone / "notebooks" / "mine.ipynb", "![A dot](dot.svg)", "[A dot](dot.svg)")
    assert build(clone)[0] == ""
    assert "A new title" in page(clone, "report")
    assert_equals_a_build_from_nothing(clone)


def test_a_run_brings_the_rest_of_the_book_up_to_date(clone):
    replace(clone / "notebooks" / "report.ipynb", "After", "Following")
    replace(clone / "notebooks" / "mine.ipynb", "n = 3", "n = 4")
    done = concord(clone, "run", "study", "--out", "_build")
    assert "Running 2 notebooks" in done.stderr
    assert_equals_a_build_from_nothing(clone)


def test_a_parameter_or_its_file_runs_a_notebook_and_no_cache_holds_what_it_read(clone):
    shows_rows = "print(open(data_file).read() if data_file else '')"
    replace(clone / "notebooks" / "study.ipynb", "6 * 7", shows_rows)
    (clone / "trial.csv").write_text(ROW)
    (clone / "mine.yml").write_text("study: {data_file: trial.csv}")
    assert build(clone, "--params", "mine.yml")[0] == "study"
    assert build(clone, "--params", "mine.yml")[0] == ""
    (clone / "trial.csv").write_text(f"{ROW},died")
    assert build(clone, "--params", "mine.yml")[0] == "study"
    for path in (clone / "_build" / ".jupyter_cache").rglob("*.*"):
        assert ROW.encode() not in path.read_bytes()

    done = concord(clone, "run", "report", "--out", "_build")
    assert "Running report" in done.stderr
    assert f"{ROW},died" in page(clone, "study")  # though its folder is on no record
    assert build(clone)[0] == "study"
    for path in (clone / "_build").rglob("*"):
        assert path.is_dir() or ROW.encode() not in path.read_bytes(), path


@pytest.mark.parametrize("change", [None, "module", "package", "result"])
def test_a_stored_run_needs_its_module_its_packages_and_its_files(clone, monkeypatch, change):
    out = clone / "_build"
    manifest = json.loads((out / "manifest.json").read_bytes())
    monkeypatch.setattr(sources, "ROOT", clone)
    now = runs.packages() | {"installed-since": "1.0"}
    if change == "module":
        monkeypatch.setattr(runs, "module", lambda: "another")
    if change == "package":
        now["numpy"] = "1.0"
    if change == "result":
        for folder in (out, out / runs.CACHE / "study"):
            (folder / "results" / "study.csv").write_text("edited")
    monkeypatch.setattr(runs, "packages", lambda: now)
    plan = runs.plan("study", sources.read_notebook("study"), {})
    found = [runs.from_output(out, manifest, plan), runs.from_cache(out, plan)]
    assert [run is None for run in found] == [change is not None] * 2


def test_a_failed_build_keeps_its_finished_notebooks_and_the_old_pages(clone):
    before = published(clone / "_build")
    replace(clone / "notebooks" / "study.ipynb", "6 * 7", "6 * 8")
    stored = clone / "_build" / runs.CACHE / "study"
    shutil.rmtree(stored)
    # The report fails only once the study's new run is stored.
    wait = f"import os, time\\nwhile not os.path.exists('{stored}/record.json'): time.sleep(0.1)"
    wait += "\\n1 / 0; "
    replace(clone / "notebooks" / "report.ipynb", "import pathlib", f"{wait}import pathlib")
    assert "ZeroDivisionError" in concord(clone, "build").stderr
    assert published(clone / "_build") == before
    replace(clone / "notebooks" / "report.ipynb", wait, "")
    assert build(clone)[0] == ""
    assert ">48" in page(clone, "study")


def test_a_dropped_chapter_leaves_plain_text_and_can_still_be_run(clone):
    with (clone / "book" / "index.md").open("a") as front:
        front.write('\n\nRead [the study](study.ipynb#notes) <a href="study.html">now</a>.\n')
    replace(clone / "_toc.yml", "file: study, ", "")
    assert build(clone, "--strict")[0] == ""
    assert "<p>Read the study now.</p>" in page(clone, "index")
    assert "A third" not in page(clone, "index")
    assert not list((clone / "_build").glob("[!.]*/study*"))
    assert_equals_a_build_from_nothing(clone)
    done = concord(clone, "run", "study", "--out", "_build")
    assert done.stdout.endswith("study.html\n")
    assert "A third is 333.33" in page(clone, "study")


def test_a_broken_link_is_a_warning_each_time_and_an_error_if_strict(clone):
    build(clone)
    before = published(clone / "_build")
    replace(clone / "notebooks" / "report.ipynb", "## Notes", "## Remarks")  # the study links to it
    with (clone / "book" / "index.md").open("a") as front:
        front.write("\n\n```{figure} figures/typo.png\n```\n")
    strict = concord(clone, "build", "--strict")
    assert strict.returncode == 1
    assert published(clone / "_build") == before
    for said in (strict.stderr, build(clone)[1]):
        assert re.search(r"study.ipynb.*WARNING.*notes", said)
        assert re.search(r"index.md.*WARNING.*typo.png", said)


def test_a_copied_chapter_cannot_replace_the_results_of_its_original(clone):
    shutil.copy(clone / "notebooks" / "study.ipynb", clone / "notebooks" / "copy.ipynb")
    replace(clone / "_toc.yml", "file: study,", "file: study, file: copy,")
    assert "copy and study both write results/study.csv" in concord(clone, "build").stderr


def test_the_files_that_a_notebook_may_read_are_its_inputs(clone, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", clone)
    monkeypatch.setenv("HOME", str(tmp_path))
    files = [tmp_path / "a.csv", tmp_path / "data" / "b.csv", clone / "sites" / "site_1.csv"]
    helper = clone / "notebooks" / "helpers" / "calc.py"
    for path in (*files, helper):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    code = f"open('~/a.csv'); Path('{tmp_path}/data') / 'b.csv'; f'../sites/site_{{n}}.csv'"
    chapter = new_notebook(cells=[new_code_cell(f"import concord.page; {code}")])
    assert runs.plan("study", chapter, {}).inputs == sorted(files)
    assert helper in runs.plan("mine", sources.read_notebook("mine"), {}).inputs


def test_a_table_of_contents_with_lines_deleted(clone, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", clone)
    parts = "parts:\n- caption: A\n  chapters:\n- caption: B\n  chapters:\n  - file: study\n"
    (clone / "_toc.yml").write_text(f"root: index\n{parts}    sections:\n")
    assert sources.contents()[0]["parts"] == [{"caption": "B", "chapters": [{"file": "study"}]}]
    (clone / "_toc.yml").write_text(f"root: index\n{parts}    sections: []\n    sections: []\n")
    with pytest.raises(ValueError, match="'sections' is given twice"):
        sources.contents()


def test_a_kernel_that_dies_as_it_starts_gets_a_plain_message(clone):
    (clone / "broken" / "ipykernel_launcher.py").parent.mkdir()
    (clone / "broken" / "ipykernel_launcher.py").write_text("raise SystemExit(1)")
    path = os.pathsep.join([str(clone / "broken"), os.environ.get("PYTHONPATH", "")])
    done = concord(clone, "run", "study", PYTHONPATH=path)
    assert "Traceback" not in done.stderr
    assert "kernel did not start" in done.stderr.splitlines()[-1]


def test_the_report_never_runs_a_notebook_of_this_folder(clone):
    (clone / "trial.csv").write_text("a,b\n1,2\n")
    done = concord(clone, "report", "trial.csv", "--time", "t", "--event", "b", "--risk", "a")
    assert done.returncode == 1  # the tiny book's report would succeed
    assert "'t'" in done.stderr


def test_a_key_that_an_earlier_release_left_among_the_results_is_kept(clone):
    out = clone / "_build"
    manifest = json.loads((out / "manifest.json").read_bytes())
    manifest["notebooks"]["quiz"] = {"changed": ["students"], "files": ["results/quiz_key.html"]}
    manifest["files"].append("results/quiz_key.html")
    (out / "manifest.json").write_text(json.dumps(manifest))
    (out / "results" / "quiz_key.html").write_text("the only key")
    build(clone)
    assert [path.read_text() for path in (clone / "quizzes").iterdir()] == ["the only key"]
