"""From parameters to a finished output folder, running only the notebooks that need it."""

import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from concord._publish import (
    book,
    output,
    parameters,
    prose,
    quizzes,
    running,
    runs,
    site,
    sources,
    staging,
    stored,
    updating,
)
from concord._publish.output import Manifest
from concord._publish.pages import Chapter
from concord._publish.pdf import find_browser, print_book
from concord._publish.runs import Finished, Plan, Record
from concord._writing import writing

PDF = "concord.pdf"


def publish(
    command: str,
    given: Mapping[str, Mapping[str, Any]],
    out: Path,
    *,
    pdf: bool = False,
    strict: bool = False,
    afresh: bool = False,
) -> Path:
    """Write the pages of the notebooks in `given` to `out`, and return the one to open.

    `run` adds to what `out` holds: there, the other notebooks keep their parameters, and a whole
    book stays a whole book.
    """
    with _workplace(command, out) as (earlier, finished):
        plans = {name: runs.plan(name, sources.read_notebook(name), given[name]) for name in given}
        must_run = list(given) if afresh or command == "run" else []
        kept: dict[str, Record] = {}
        if command == "run" and earlier["notebooks"]:
            command = earlier["command"]
            pdf = PDF in earlier["files"]
            others, kept = updating.the_others(given, earlier, out)
            plans |= others

        # What can fail without running a notebook fails first.
        browser = find_browser() if pdf else None
        output.check_free(out, _expected(plans, pdf=pdf))
        for record in kept.values():
            updating.carry_over(record, earlier, out, finished)
        if "quiz" not in kept:
            quizzes.keep_unmarked(earlier, out)

        done = _obtain(plans, must_run, earlier, out, finished.parent)
        _refuse_clashes(done)
        fingerprint = {"sources": sources.fingerprint()}
        records = {n: _gather(plans[n], done[n], finished) | fingerprint for n in plans} | kept
        listed = list(records)
        if command == "build":
            records = dict(sorted(records.items()))
            listed = sources.notebook_names()
        shown = [name for name in records if name in listed or name in given]
        chapters = {name: _chapter(name, records[name], finished) for name in shown}
        if afresh:
            shutil.rmtree(out / book.STAGE, ignore_errors=True)
        _compile(chapters, out, finished, whole=command == "build", strict=strict)

        print_error = _add_pdf(browser, finished, out) if browser else None
        manifest = {"command": command, "versions": output.versions(), "notebooks": records}
        output.install(finished, out, manifest | {"packages": runs.packages()})
    if print_error:
        raise ValueError(f"The book is in {out / 'html'}, but with no PDF: {print_error}")
    unlisted = [name for name in given if name not in listed]  # no menu leads to it
    return out / "html" / f"{unlisted[0] if unlisted else 'index'}.html"


def publish_report(values: Mapping[str, Any], out: Path) -> None:
    """Run the report, without its lesson, and write it to `out` as one page. It keeps no cache."""
    from concord._publish.report import write_report

    with _workplace("report", out) as (_, finished):
        source = sources.read_notebook("report")
        book_only = sources.tagged(source, "book-only")
        source.cells = [cell for cell in source.cells if cell not in book_only]
        plan = runs.plan("report", source, values)
        output.check_free(out, _expected(["report"], pdf=False))
        done: list[Finished] = []
        running.run_all([plan], finished.parent, lambda _, run: done.append(run))
        record = _gather(plan, done[0], finished) | {"sources": sources.fingerprint()}
        for warning in record["warnings"]:
            print(f"In the notebook report: {warning}", file=sys.stderr)
        write_report(_chapter("report", record, finished).notebook, finished / "html")
        manifest = {"command": "report", "versions": output.versions()}
        output.install(finished, out, manifest | {"notebooks": {"report": record}})


@contextmanager
def _workplace(command: str, out: Path) -> Iterator[tuple[Manifest, Path]]:
    """What `out` holds, and a temporary folder in which to gather what will replace it."""
    with (
        output.reserved(out),
        TemporaryDirectory(prefix="concord-", ignore_cleanup_errors=True) as temporary,
        writing(Path(temporary).resolve()) as work,
    ):
        earlier = output.read_manifest(out)
        holds_report = earlier["command"] == "report"
        if earlier["command"] and holds_report != (command == "report"):
            held = "a report" if holds_report else "a book"
            raise ValueError(f"{out} holds {held}, which this would replace. Choose another --out.")
        (work / "finished").mkdir()
        yield earlier, work / "finished"


def _expected(names: Collection[str], *, pdf: bool) -> list[str]:
    files = ["html/index.html", PDF] if pdf else ["html/index.html"]
    for name in names:
        files += [f"notebooks/{name}.ipynb", f"results/{name}.csv"]
    return files


def _obtain(
    plans: Mapping[str, Plan], must_run: Collection[str], earlier: Manifest, out: Path, work: Path
) -> dict[str, Finished]:
    """A finished run for each plan: a stored one that is still good, or else a new one."""
    done = {}
    for name, plan in plans.items():
        if name not in must_run:
            found = runs.from_cache(out, plan) or runs.from_output(out, earlier, plan)
            if found:
                done[name] = found

    def keep(plan: Plan, run: Finished) -> None:
        quizzes.keep(run.folder, out)
        runs.to_cache(out, plan, run)
        done[plan.name] = run

    running.run_all([plan for name, plan in plans.items() if name not in done], work, keep)
    return done


def _refuse_clashes(done: Mapping[str, Finished]) -> None:
    writers: dict[str, str] = {}
    for name, run in sorted(done.items()):
        for file in run.record["files"]:
            first = writers.setdefault(file, name)
            if first != name:
                raise ValueError(
                    f"The notebooks {first} and {name} both write {file}. "
                    "Give each `Page` the name of its own notebook."
                )


def _gather(plan: Plan, run: Finished, finished: Path) -> Record:
    """Put a run's files in `finished`, with today's prose, and return its record."""
    runs.copy(run, finished)
    path = finished / "notebooks" / f"{plan.name}.ipynb"
    stored.write(running.as_executed(plan, stored.read(path)), path)
    record = plan.record | {key: run.record[key] for key in ("warnings", "files")}
    return record | {"outputs": runs.outputs_digest(Finished(finished, record))}


def _chapter(name: str, record: Record, finished: Path) -> Chapter:
    """A stored run, with nothing that is secret or belongs to this machine."""
    notebook = prose.with_templates(stored.read(finished / "notebooks" / f"{name}.ipynb"))
    notebook.metadata.pop("papermill", None)
    values = parameters.shareable(record["parameters"])
    withheld = dict.fromkeys(["scheduler", *parameters.secret(notebook)])
    parameters.assign(notebook, values | withheld)
    changes = {key: values[key] for key in record["changed"]}
    return Chapter(notebook, changes, record["warnings"], is_current="recipe" in record)


def _compile(
    chapters: Mapping[str, Chapter], out: Path, finished: Path, *, whole: bool, strict: bool
) -> None:
    print("Compiling the pages", file=sys.stderr)
    stage = staging.stage(chapters, finished, whole=whole)
    folder = out.resolve() / book.STAGE
    compiled, from_sphinx = book.compile_site(stage.files, folder)
    warnings = [*(f"Warning: {warning}" for warning in stage.warnings), *from_sphinx]
    for warning in warnings:
        print(warning, file=sys.stderr)
    if strict and warnings:
        raise ValueError("With --strict, warnings are errors. The pages are as they were.")

    html = finished / "html"
    site.finish(compiled, html, chapters)
    if not whole:  # the page itself, in place of a redirection to it
        first = next(iter(chapters))
        if "/" not in first:
            shutil.copyfile(html / f"{first}.html", html / "index.html")


def _add_pdf(browser: str, finished: Path, out: Path) -> Exception | None:
    """Print the book and link to the PDF, or return what went wrong."""
    print("Printing the PDF", file=sys.stderr)
    try:
        content = print_book(browser, finished / "html", out)
    except (ValueError, OSError) as error:
        return error
    for folder in (finished, finished / "html"):  # the pages may be published on their own
        (folder / PDF).write_bytes(content)
    site.link_pdf(finished / "html", PDF)
    return None
