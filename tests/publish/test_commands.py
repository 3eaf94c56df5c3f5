import html
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from concord._publish import sources
from tests.current_book import is_current

pytestmark = pytest.mark.slow

AWKWARD = 'it\'s "{x}" `y` {{ z }} {cite:t}`q` </div><script>alert(1)</script> $a$ \\n\né'


def snapshot(folder):
    """What a folder publishes, without what it keeps for the next build."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {p: p.read_bytes() for p in files if {".concord", ".jupyter_cache"}.isdisjoint(p.parts)}


def text(path):
    return path.read_text("utf-8")


def manifest(out):
    return json.loads(text(out / "manifest.json"))


def error(done):
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    last = done.stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    return last


@pytest.fixture(scope="module")
def built(concord, tmp_path_factory):
    """The tiny book, built where another `python3` kernel is installed."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "kernels" / "python3").mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (folder / "kernels" / "python3" / "kernel.json").write_text(json.dumps(spec))
    done = concord(
        "build", "--jobs", "2", cwd=folder, env=os.environ | {"JUPYTER_PATH": str(folder)}
    )
    assert done.returncode == 0, done.stderr
    return folder / "_build"


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built, tmp_path / "my {book} é")


def test_build_uses_this_python_and_records_what_it_did(built):
    used = json.loads(text(built / "results" / "study.csv"))
    assert (used["python"], used["n_jobs"]) == (sys.executable, 2)
    record = manifest(built)
    assert record["notebooks"]["study"]["seed"] == 1
    assert record["notebooks"]["study"]["changed"] == []
    assert {"concord", "python", "numpy"} <= set(record["versions"])
    assert {built / name for name in [*record["files"], "manifest.json"]} == set(snapshot(built))


@pytest.mark.parametrize(
    "source", ["_config.yml", "_toc.yml", "book/index.md", "notebooks/study.ipynb", "book/new.md"]
)
def test_a_book_is_current_until_a_source_changes(built, tiny_root, source, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", shutil.copytree(tiny_root, tmp_path / "clone"))
    assert is_current(built)
    with (sources.ROOT / source).open("a") as file:
        file.write("\n")
    assert not is_current(built)


def test_page_folds_solutions_and_leaves_out_progress_bars(built):
    page = text(built / "html" / "study.html")
    solution = page.partition("Show solution")[2]
    assert solution.index(">42") < solution.index("Show code") < solution.index('"mi">7<')
    assert "5/10" not in page
    assert "changed parameters" not in page


def test_download_has_its_numbers_and_citations_filled_in(built):
    cells = nbformat.read(built / "html" / "_sources" / "study.ipynb", 4).cells
    opening = next(cell for cell in cells if cell.get("outputs")).outputs[0].data["text/markdown"]
    assert "A third is 333.33, with $x^2$, after <cite " in opening
    assert "See the front page and the report. Our notes follow." in opening  # with no dead link


def test_run_into_a_book_updates_it_and_says_what_changed(concord, out, tiny_root, monkeypatch):
    (out / "html" / "notes.txt").write_text("mine")
    done = concord("run", "study", "--quick", "--out", out)
    assert done.returncode == 0, done.stderr
    for name in ("study", "index"):
        assert "study (replicates = 30)" in text(out / "html" / f"{name}.html")
    assert "A third is 10.0." in text(out / "html" / "index.html")
    assert "changed parameters" not in text(out / "html" / "report.html")
    assert text(out / "html" / "notes.txt") == "mine"
    monkeypatch.setattr(sources, "ROOT", tiny_root)
    assert not is_current(out)  # so the tests build a book of their own


def test_a_stored_notebook_is_its_source_with_outputs(built, tiny_root):
    stored, source = (nbformat.read(f / "notebooks" / "study.ipynb", 4) for f in (built, tiny_root))
    assert stored.cells[1].source == source.cells[1].source
    assert stored.cells[1].outputs[0].data["text/markdown"].startswith("A third is 333.33, with")


def test_run_into_an_earlier_releases_book_that_lacks_a_chapter_says_how_to_add_it(concord, out):
    record = manifest(out)
    del record["notebooks"]["report"]
    del record["notebooks"]["study"]["release"]
    (out / "manifest.json").write_text(json.dumps(record))
    done = concord("run", "study", "--out", out)
    assert done.returncode == 0, done.stderr
    assert "To add this chapter" in text(out / "html" / "report.html")


def test_run_alone_keeps_text_as_text_and_paths_private(concord, tmp_path):
    (tmp_path / "trial.csv").touch()
    pairs = ["-p", "label", AWKWARD, "-p", "data_file", "trial.csv", "-p", "behaviour", "warn"]
    done = concord("run", "study", *pairs, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "_build" / "run-study"
    assert json.loads(text(out / "results" / "study.csv"))["label"] == AWKWARD
    record = manifest(out)["notebooks"]["study"]
    assert record["parameters"]["label"] == AWKWARD
    assert record["warnings"] == ["UserWarning: Weights are unstable."]
    assert "Weights are unstable." in done.stderr
    page = text(out / "html" / "index.html")
    assert f"label = {AWKWARD!r}" in html.unescape(page)
    assert "Weights are unstable.</p>" in page
    assert "<script>alert" not in page
    assert page.count('<span class="n">sizes</span>') == 1
    assert "See the front page and the report." in page
    assert BeautifulSoup(page, "html.parser").find("a", string="Our notes")["href"] == "#notes"
    assert 'href="references.html#' in page
    assert not any(bytes(tmp_path) in content for content in snapshot(out / "html").values())


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [("refuse", ": No pair can be compared."), ("crash", ": KeyError: 'absent'")],
)
def test_a_failing_cell_is_named_and_earlier_output_is_whole(concord, out, behaviour, reason):
    before = snapshot(out)
    line = error(concord("run", "study", "-p", "behaviour", behaviour, "--out", out))
    assert "study failed in cell 5" in line
    assert line.endswith(reason)
    assert snapshot(out) == before


@pytest.fixture
def hanging(command, out, tmp_path):
    """A run into `out` whose notebook has started a worker, and never ends."""
    pairs = ["-p", "behaviour", "hang", "-p", "label", tmp_path / "started"]
    before = snapshot(out)
    process = psutil.Popen([*command, "run", "study", *pairs, "--out", out], cwd=tmp_path)
    while not (tmp_path / "started").exists():
        assert process.poll() is None
        time.sleep(0.05)
    yield process, before
    if process.poll() is None:
        process.terminate()
    process.wait(60)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_no_process_and_earlier_output_whole(hanging, out, survivors, stop):
    process, before = hanging
    family = process.children(recursive=True)
    assert len(family) >= 2  # a kernel, its worker and, from Python 3.14, a tracker of locks
    process.send_signal(stop)
    assert process.wait(60) == 130
    assert survivors(family) == []
    assert snapshot(out) == before


def test_second_run_is_refused_until_the_first_is_killed(concord, hanging, out, survivors):
    process, _ = hanging
    assert f"Another concord is writing to {out}" in error(concord("run", "report", "--out", out))
    family = process.children(recursive=True)
    process.kill()
    assert survivors(family) == []
    assert concord("run", "report", "--out", out).returncode == 0
    assert {out / name for name in [*manifest(out)["files"], "manifest.json"]} == set(snapshot(out))


@pytest.mark.parametrize("most_bytes", [2000, 200_000])
def test_a_failed_write_names_its_place(concord, out, tmp_path, most_bytes):
    resource, before = pytest.importorskip("resource"), snapshot(out)
    done = concord(
        *("run", "study", "--out", out),
        env=os.environ | {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    assert f"Could not write {tmp_path}" in error(done)
    assert snapshot(out) == before


@pytest.mark.parametrize("huge", ["x" * 50_000, "age + " * 10_000], ids=["word", "words"])
def test_an_error_never_echoes_a_huge_value(concord, huge):
    line = error(concord("run", "study", "-p", huge, "1"))
    assert line.startswith("Error: The notebook study has no parameter")
    assert line.endswith("scheduler.")
    assert len(line) < 500


def test_report_is_one_clean_page(concord, tmp_path):
    (tmp_path / "trial.csv").touch()
    options = ["--time", AWKWARD, "--event", "died", "--add", "a, b", "--by", "none"]
    done = concord("report", "trial.csv", *options, "--out", "sent", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert os.listdir(tmp_path / "sent" / "html") == ["index.html"]
    page = text(tmp_path / "sent" / "html" / "index.html")
    assert html.escape(repr([AWKWARD, [], ["a, b"], [], "none", None, 500])) in page
    assert "After (Uno et al., 2011); see more." in page
    for unwanted in ("<script", "import", "An exercise", "changed parameters"):
        assert unwanted not in page
    assert (
        manifest(tmp_path / "sent")["notebooks"]["report"]["parameters"]["data_file"] == "trial.csv"
    )
    assert not any(bytes(tmp_path) in content for content in snapshot(tmp_path / "sent").values())
    assert done.stderr == "Running report\n"  # and no bar, since this is no terminal


def test_report_gives_the_notebooks_message_alone(concord, tmp_path):
    (tmp_path / "trial.csv").touch()
    options = ["--time", "absent", "--event", "died", "--base", "age"]
    done = concord("report", "trial.csv", *options, cwd=tmp_path)
    assert error(done) == "Error: There is no column 'absent'."
    assert not (tmp_path / "_build").exists()


def test_report_does_not_replace_a_book(concord, out):
    options = ["--time", "t", "--event", "e", "--base", "age", "--out", out]
    assert "holds a book" in error(concord("report", __file__, *options))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run stdy", "Did you mean 'study'?"),
        ("run study -p replicate 5", "Did you mean 'replicates'?"),
        ("run study -p seed 1 -p seed 2", "given twice"),
        ("build --jobs many", "'many' is not a valid integer"),
        ("build --pdf", "no-such-browser was not found"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(concord, tmp_path, arguments, message):
    environment = os.environ | {"CONCORD_BROWSER": "no-such-browser"}
    done = concord(*arguments.split(), cwd=tmp_path, env=environment)
    assert message in error(done)
    assert len(done.stderr.splitlines()) == 1
    assert not os.listdir(tmp_path)


def test_notebooks_lists_parameters_with_help_and_limits(concord):
    listing = concord("notebooks").stdout
    assert "study: A study" in listing
    assert "rates: list[float] = [0.2]\n      fractions censored; from 0 to 0.95" in listing


def test_help_loads_nothing_heavy():
    program = "import sys, concord.cli; print({'numpy', 'nbformat', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_failure_to_print_keeps_the_book(concord, tmp_path):
    done = concord(
        "build", "--pdf", "--out", tmp_path, env=os.environ | {"CONCORD_BROWSER": "false"}
    )
    assert f"The book is in {tmp_path / 'html'}, but with no PDF" in error(done)
    assert "A third is 333.3." in text(tmp_path / "html" / "index.html")
    assert "concord.pdf" not in text(tmp_path / "html" / "index.html")
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "html",
        "manifest.json",
        "notebooks",
        "results",
    ]


@pytest.mark.usefixtures("browser")
def test_pdf_has_page_numbers_and_links_that_land(concord, tmp_path):
    done = concord("build", "--pdf", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert 'href="concord.pdf"' in text(tmp_path / "html" / "study.html")
    content = (tmp_path / "concord.pdf").read_bytes()
    assert content == (tmp_path / "html" / "concord.pdf").read_bytes()
    assert b"MathJax" in content  # its fonts are embedded only if the maths was typeset

    pdf = PdfReader(tmp_path / "concord.pdf")
    pages = [" ".join(page.extract_text().split()) for page in pdf.pages]
    for number, title in enumerate(["Front", "A study", "A report", "References"], start=2):
        assert re.match(rf"{number} [][\d ]*{title}", pages[number - 1])
        assert f"{title} {number}" in pages[0]

    def landings(number):
        places = [
            pdf.named_destinations[link["/Dest"]] for link in pdf.pages[number - 1].annotations
        ]
        return list(dict.fromkeys(pdf.get_destination_page_number(place) + 1 for place in places))

    assert landings(1) == [2, 3, 4, 5]
    assert landings(3) == [5, 2, 4, 3]  # a citation, a page, and a section of each name
    assert landings(4) == [5, 2]
