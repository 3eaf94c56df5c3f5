"""`concord report`. Its flags come from `Options`, and the work is done by the report notebook."""

import csv
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Any

import click

from concord._columns.option_spelling import as_flags
from concord._report.options import Options


def _threshold(text: str) -> float:
    from concord._estimators.net_benefit import checked_thresholds

    try:
        return float(checked_thresholds(float(text))[0])
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_OUT = Path("_build", "report")
_TYPES: dict[str, Any] = {
    "FILE": click.Path(exists=True, dir_okay=False, path_type=Path),
    "TIME": click.FloatRange(min=0, min_open=True, max=float("inf"), max_open=True),
    "P": _threshold,
    "N": int,
    "[.|,]": click.Choice([".", ","]),
    "[dmy|mdy]": click.Choice(["dmy", "mdy"]),
}


def _flag(option: Field[Any]) -> click.Option:
    """The flag for one option. Its value goes to the notebook's parameter of the same name."""
    flag = "--" + (option.metadata["name"] or option.name).replace("_", "-")
    help_text = option.metadata["help"]
    metavar = option.metadata["metavar"].removesuffix("...")
    if not metavar:
        return click.Option([flag, option.name], is_flag=True, help=help_text)
    is_repeatable = option.metadata["metavar"].endswith("...")
    return click.Option(
        [flag, f"{option.name}_file" if metavar == "FILE" else option.name],
        type=_TYPES.get(metavar),
        required=option.default is MISSING,
        multiple=is_repeatable,
        metavar=metavar,
        help=f"{help_text} Repeatable." if is_repeatable else help_text,
    )


_FILE = click.Argument(["data_file"], type=_TYPES["FILE"], metavar="FILE")


@click.command(params=[_FILE, *(_flag(option) for option in fields(Options) if option.kw_only)])
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=_OUT,
    metavar="DIR",
    help=f"Output folder [{_OUT.as_posix()}].",
)
def report(out: Path, **options: Any) -> None:
    """Analyse your own data, in one page to send to a co-author.

    FILE is CSV, TSV, Excel, Stata, SPSS, SAS, R or Parquet.

    \b
    concord report trial.csv --time days --event died --base age --add "log(bili)"
    """
    from concord._publish.pipeline import publish_report
    from concord._publish.runs import NotebookError

    if not any(options[name] for name in ("base", "add", "risk", "predicted")):
        raise ValueError(
            "Name the predictors with --base and --add, a score with --risk, or a risk with "
            "--predicted."
        )
    out = out.expanduser()
    try:
        publish_report(_parameters(options), out)
    except NotebookError as error:
        raise ValueError(as_flags(error.reason)) from None
    with open(out / "results" / "report_cautions.csv", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            # A label in the user's file must not be able to send codes to the terminal.
            click.echo("".join(filter(str.isprintable, " ".join(row["text"].split()))))
    click.echo(f"Open {out / 'html' / 'index.html'}")


def _parameters(options: dict[str, Any]) -> dict[str, Any]:
    """The notebook's parameters, from the values of the flags."""
    from concord._publish import parameters, sources

    values = {}
    to_check = {}
    for name, value in options.items():
        if isinstance(value, tuple):
            values[name] = list(value)
        elif isinstance(value, int | float | Path):  # but not text: a column may be called "none"
            to_check[name] = str(value)
        elif value is not None or name not in ("resamples", "seed"):
            # Only for those two does the default of the book's example suit a user's data.
            values[name] = value
    if len(values["time"]) == 1:
        values["time"] = options["time"][0]
    return values | parameters.parse("report", sources.read_notebook("report"), to_check)
