"""Tables of results, and the figures that Alauddin and Rahman (2024) published."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from concord._datasets.bundled import read_bundled
from concord._display.compared_models import by_label, is_cross_validated
from concord._display.one_result_each import require_one_each
from concord._display.typography import formatted, true_minus
from concord._estimators.registry import titles

__all__ = ["beside_published", "by_estimator", "published", "rounded", "stored_prostate"]


def rounded(value: float) -> str:
    """A number to three decimals, rounded as by hand. Python itself would print 0.562 here.

    >>> from concord.tables import rounded
    >>> rounded(9 / 16)
    '0.563'
    """
    return formatted(float(value), ".3f")


def published(number: int | str) -> pd.DataFrame:
    """The paper's Table 1, 2 or 3, with one row for each estimate. Rates are fractions.

    Tables 1 and 2 have the columns `step, added, estimator, estimate, relative_change`. Table 3
    has `n, censoring, estimator, mean, sd, relative_bias`, where `sd` is the paper's "SE", and the
    bias is relative to its true C of 0.791.

    In place of a number, "mclernon2023" gives the figures of McLernon et al. (2023) that the case
    study reproduces, with the columns `measure, model, published`.

    >>> from concord.tables import published
    >>> published(1)["estimate"].head(3).tolist()
    [0.625, 0.598, 0.615]
    """
    if number == "mclernon2023":
        return read_bundled("published_mclernon")
    if number not in (1, 2, 3):
        raise ValueError(f"The paper has Tables 1, 2 and 3, not {number!r}.")
    return read_bundled(f"published_table{int(number)}")


def beside_published(estimates: pd.DataFrame, number: int) -> pd.DataFrame:
    """Table 1 or 2 as `published`, beside `estimates` of its four models from `added_value`.

    `direct` is the estimate itself. `adjusted` is Gönen and Heller's C for the same model plus a
    constant: the estimator's difference from Gönen-Heller in the base model. Each has a `_change`
    column, relative to the base model.
    """
    if number not in (1, 2):
        raise ValueError(f"Only Tables 1 and 2 hold nested models, not {number!r}.")
    table = published(number).rename(
        columns={"estimate": "published", "relative_change": "published_change"}
    )
    keys = ["step", "estimator"]
    if not estimates[keys].reset_index(drop=True).equals(table[keys]):
        raise ValueError("`estimates` must be one `added_value` table with three added terms.")
    direct = estimates.set_index(keys)["estimate"]
    base = table["estimator"].map(direct.loc[0])
    gonen_heller = table["step"].map(direct.xs("gonen_heller", level="estimator"))
    base_gonen_heller = direct.loc[0, "gonen_heller"]
    table["added"] = estimates["added"].to_numpy()
    table["direct"] = direct.to_numpy()
    table["adjusted"] = gonen_heller + base - base_gonen_heller
    for name in ("direct", "adjusted"):
        table[f"{name}_change"] = (table[name] / base - 1).where(table["step"] > 0)
    return table


def stored_prostate(*, competing: bool = False) -> pd.DataFrame:
    """The estimates for death from prostate cancer that the `prostate` notebook stored.

    They come from the trial's full file, and are for the paper's four models with no tau.
    `file_sha256` identifies the file. With `competing`, they are the `competing` notebook's: risks
    and C up to month 60, with other deaths `treated_as` censored or as competing.
    """
    if competing:
        return read_bundled("competing_prostate_estimates")
    return read_bundled("prostate_cancer_estimates")


def by_estimator(
    results: pd.DataFrame,
    rows: Mapping[str, str] | None = None,
    cells: str | Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """A table of text, with a column or a group of columns for each estimator.

    `rows` and `cells` map headings to templates that name columns of `results`, such as
    `{"Mean (SD)": "{mean:.3f} ({sd:.3f})"}`. One template in place of `cells` needs no heading.
    An estimator of your own goes by its name, and a value that it lacks shows as a dash.
    Results that `rows` does not tell apart are refused.

    The `estimates` or the `differences` of `cross_validate` need neither `rows` nor `cells`. Each
    model, or pair of models, then has a row, and each measure a column with its 95% interval.

    >>> from concord.tables import by_estimator, published
    >>> table = by_estimator(published(1), {"Step": "{step}"}, "{estimate:.3f}")
    >>> table["Uno"].iloc[0]
    '0.598'
    """
    if is_cross_validated(results):
        results = by_label(results)
        rows = rows or {"Difference" if "second" in results else "Model": "{label}"}
        if cells is None:
            results["interval"] = _with_intervals(results, sign="+" if "second" in results else "")
            cells = "{interval}"
    if rows is None or cells is None:
        raise ValueError("Give `rows` and `cells`. Only the tables of cross_validate need neither.")
    templates = {"": cells} if isinstance(cells, str) else cells
    title = titles(results["estimator"])
    records = results.to_dict("records")
    labels = [tuple(label.format(**record) for label in rows.values()) for record in records]
    require_one_each(
        results,
        list(zip(labels, results["estimator"], strict=True)),
        place="cell",
        remedy="Tell them apart in `rows`, or select one.",
    )
    cells_by_row: dict[tuple[str, ...], dict[tuple[str, str], str]] = {}
    for record, row_labels in zip(records, labels, strict=True):
        row = cells_by_row.setdefault(row_labels, {})
        for heading, template in templates.items():
            row[title[record["estimator"]], heading] = _with_dashes(template.format(**record))
    index = pd.MultiIndex.from_tuples(cells_by_row, names=list(rows))
    table = pd.DataFrame(cells_by_row.values(), index)
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    table = table.fillna("–")
    if isinstance(cells, str):
        return table.droplevel(1, axis="columns")
    return table


def _with_intervals(results: pd.DataFrame, sign: str) -> list[str]:
    """Each measure has three decimals, or as many as show its narrowest interval to two figures."""
    widths = results["upper"] - results["lower"]
    narrowest = widths.where(widths > 1e-9, 1).groupby(results["estimator"].to_numpy()).min()
    cells = []
    for row in results.to_dict("records"):
        decimals = max(3, 1 - math.floor(math.log10(narrowest[row["estimator"]])))
        estimate, lower, upper = (
            f"{row[column]:{sign}.{decimals}f}" for column in ("estimate", "lower", "upper")
        )
        cells.append(f"{estimate} ({lower}\xa0to\xa0{upper})")
    return cells


def _with_dashes(cell: str) -> str:
    """A dash for a missing value, and a true minus sign for a negative one."""
    if re.match(r"\+?nan", cell):
        return "–"
    return true_minus(re.sub(r"\(\+?nan%?\)", "(–)", cell))
