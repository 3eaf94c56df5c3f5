"""The `concord` command. Each command imports what it needs, so that `--help` is immediate."""

import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from concord import __version__
from concord._report.command import report

__all__ = ["main"]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Commands(click.Group):
    """Ends every failure with one line, and treats SIGTERM as Ctrl-C."""

    def invoke(self, context: click.Context) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, _interrupt)
        try:
            super().invoke(context)
        except click.UsageError as error:
            raise click.UsageError(_one_line(error.format_message())) from None
        except (ValueError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise click.ClickException(_one_line(str(error))) from None
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            sys.exit(130)


def _one_line(message: str) -> str:
    """A message, without the middle of anything huge that it quotes. A real path is shorter."""
    line = re.sub(r"\S{260,}", lambda word: f"{word[0][:40]}…{word[0][-40:]}", message)
    line = " ".join(line.split())
    return line if len(line) <= 1000 else f"{line[:200]} … {line[-200:]}"


def _interrupt(*_: object) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # a second Ctrl-C must not cut the clean-up short
        signal.signal(stop, lambda *_: None)
    raise KeyboardInterrupt


def _out(default: str) -> Callable[[Any], Any]:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", type=folder, metavar="DIR", help=f"Output folder [{default}].")


def _study_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--scheduler", metavar="ADDRESS", help="Simulate on this Dask cluster."),
        click.option(
            "--jobs", type=int, metavar="N", help="Workers per simulation; -1: all cores."
        ),
        click.option("--quick", is_flag=True, help="Use few replicates, for a first look."),
        click.option(
            "--params", type=_FILE, metavar="FILE.yml", help="Read parameters from a file."
        ),
    ):
        command = option(command)
    return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="concord")
def main() -> None:
    """Concordance statistics for survival models: build the book, or analyse your own data."""


@main.command()
@_out("_build")
@_study_options
@click.option("--pdf", is_flag=True, help="Also print DIR/concord.pdf, with Chromium.")
@click.option("--strict", is_flag=True, help="Treat every warning as an error.")
@click.option("--all", "afresh", is_flag=True, help="Run every notebook, changed or not.")
def build(out: Path | None, pdf: bool, strict: bool, afresh: bool, **options: Any) -> None:
    """Run the notebooks that have changed, and compile the book."""
    from concord._publish.sources import notebook_names

    _use_this_folder()
    values = _values(notebook_names(), {}, **options)
    _publish("build", values, out or Path("_build"), pdf=pdf, strict=strict, afresh=afresh)


@main.command()
@click.argument("notebook")
@click.option("-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="Set a parameter.")
@_out("_build/run-NOTEBOOK")
@_study_options
def run(notebook: str, pairs: list[tuple[str, str]], out: Path | None, **options: Any) -> None:
    """Run one notebook, with new parameters, into a page.

    \b
    concord run censoring -p censoring_rates 0.1,0.9 -p replicates 200
    """
    from concord._publish.sources import find_notebook

    _use_this_folder()
    name = find_notebook(notebook)
    typed = {}
    for key, text in pairs:
        if key in typed:
            raise ValueError(f"-p {key} is given twice. For a list, separate values by commas.")
        typed[key] = text
    _publish("run", _values([name], typed, **options), out or Path("_build", f"run-{name}"))


@main.command()
@click.argument("names", nargs=-1, metavar="[NOTEBOOK]...")
def notebooks(names: tuple[str, ...]) -> None:
    """List the notebooks and their parameters."""
    from concord._publish import parameters, sources

    _use_this_folder()
    for name in [sources.find_notebook(name) for name in names] or sources.notebook_names():
        notebook = sources.read_notebook(name)
        click.echo(f"{click.style(name, bold=True)}: {sources.title(notebook)}")
        for parameter in parameters.declared(notebook).values():
            click.echo(f"  {parameter.name}: {parameter.annotation} = {parameter.default!r}")
            notes = [note for note in (parameter.help, parameter.range) if note]
            if notes:
                click.echo(f"      {'; '.join(notes)}")
        click.echo()


main.add_command(report)


def _use_this_folder() -> None:
    """Prefer a book in the working folder to the installed one. `report` never calls this."""
    from concord._publish import sources

    if sources.is_book(Path.cwd()):
        sources.ROOT = Path.cwd().resolve()
        click.echo(f"Using the book in this folder, {sources.ROOT}", err=True)


def _values(
    names: list[str],
    typed: dict[str, str],
    *,
    params: Path | None,
    quick: bool,
    jobs: int | None,
    scheduler: str | None,
) -> dict[str, dict[str, Any]]:
    """Each notebook's checked values: --quick, then the file, then the command line."""
    from concord._publish import parameters, sources
    from concord._publish.parameter_file import read_parameter_file

    if jobs == 0:
        raise ValueError("--jobs must be 1 or more, or -1 for all cores.")
    from_file = read_parameter_file(params, names) if params else {}
    execution = {"n_jobs": jobs, "scheduler": scheduler}
    values = {}
    for name in names:
        notebook = sources.read_notebook(name)
        declared = parameters.declared(notebook)
        chosen: dict[str, Any] = {}
        if quick:
            chosen |= sources.settings(notebook).get("quick", {})
        chosen |= from_file.get(name, {})
        chosen |= {key: value for key, value in execution.items() if value and key in declared}
        chosen |= parameters.parse(name, notebook, typed)
        values[name] = chosen
    return values


def _publish(command: str, values: dict[str, dict[str, Any]], out: Path, **flags: bool) -> None:
    from concord._columns.option_spelling import as_parameters
    from concord._publish import parameters, sources
    from concord._publish.pipeline import PDF, publish
    from concord._publish.runs import NotebookError

    out = out.expanduser()
    try:
        page = publish(command, values, out, **flags)
    except NotebookError as error:
        # The message names Python's arguments, and this reader has only the notebook's parameters.
        names = parameters.declared(sources.read_notebook(error.notebook))
        raise ValueError(f"{error.place}: {as_parameters(error.reason, names)}") from None
    message = f"Open {page}"
    if flags.get("pdf"):
        message += f" or {out / PDF}"
    click.echo(message)
