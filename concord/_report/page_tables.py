"""The page's tables of subjects and of performance, as text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concord._columns.cells import short
from concord._display.typography import p_is
from concord._estimators.registry import for_rankings
from concord._models.cohort import UsedColumn
from concord._models.terms import as_list
from concord._report.digits import number, percent, style_for
from concord._report.disclosure import levels_to_name
from concord._report.results import Results
from concord._report.study import Sample, Study
from concord._report.wording import Wording

_MOST_LEVELS_SHOWN = 12
_SUBJECTS = {
    "n": "Subjects",
    "events": "Events",
    "competing": "Competing events",
    "censoring": "Censored",
    "median_follow_up": "Median follow-up",
}


class _Line(NamedTuple):
    """One row of the performance table."""

    label: str
    measure: str
    style: str = ".3f"
    threshold: float | None = None
    beside: str | None = None  # it has no interval, and takes the decimals of this measure


def step_labels(study: Study) -> list[str]:
    """For a table with a row for every step."""
    if not study.models:
        return study.names
    if study.last_step == 0:
        return ["Model"]
    return ["Base model", *(f"+\xa0{name}" for name in study.names[1:])]


def main_labels(study: Study) -> dict[int, str]:
    """For the main steps."""
    if not study.models:
        return dict(enumerate(study.names))
    if study.last_step == 0:
        return {0: "Model"}
    return {0: "Base model", study.last_step: "Full model"}


def subjects(results: Results) -> pd.DataFrame:
    counts = results.details["subjects"].set_index("cohort").filter(list(_SUBJECTS))
    styles = dict.fromkeys(counts, ",") | {"median_follow_up": ".3g"}
    if counts["median_follow_up"].max() >= 100:
        styles["median_follow_up"] = ",.0f"
    table = pd.DataFrame({_SUBJECTS[k]: counts[k].apply(number, style=styles[k]) for k in counts})
    table["Censored"] = counts["censoring"].apply(percent, decimals=1)
    return table.rename_axis("Cohort" if len(table) > 1 else None)


def used_columns(study: Study) -> pd.DataFrame:
    """Each column's range or levels, in which a reader can see a stray code or the wrong units."""
    columns = {}
    for sample in study.samples:
        heading = sample.name if len(study.samples) > 1 else "Range, or levels (rows)"
        used = [column for column in sample.cohort.used if column.role != "event"]
        columns[heading] = {_name(column, study): _values(sample, column) for column in used}
    return pd.DataFrame(columns).rename_axis("Column")


def _name(column: UsedColumn, study: Study) -> str:
    if column.role == "time" and study.options.start is not None:
        return f"Days from {study.options.start} to {column.name}"
    return column.name


def _values(sample: Sample, column: UsedColumn) -> str:
    if column.range:
        low, high = map(_limit, column.range)
        return f"{low}\xa0to\xa0{high}"
    named = levels_to_name(sample, column)
    if not named or column.distinct > _MOST_LEVELS_SHOWN:
        return f"{column.distinct:,} {'clusters' if column.role == 'cluster' else 'levels'}"
    levels = [f"{short(label)}\xa0({rows:,})" for label, rows in named.items()]
    if unnamed := len(column.levels or ()) - len(named):
        levels.append(f"and {unnamed:,} too small to name")
    return ", ".join(levels)


def _limit(value: float) -> str:
    if abs(value) >= 1e300:  # an infinite score
        return "∞" if value > 0 else "−∞"
    return number(value, ",.0f" if 1000 <= abs(value) < 1e12 else ".4g")


def steps(results: Results, words: Wording, sample: Sample) -> pd.DataFrame:
    """For nested models: the quoted C of each, its change, and the test of that step."""
    study = results.study
    rows = {}
    for step, label in enumerate(step_labels(study)):
        rows[label] = [
            _cell(results.c(sample, step)),
            *_step(results, words, sample, step - 1, step),
        ]
    if study.last_step > 1:
        rows["All together"] = ["", *_step(results, words, sample, 0, study.last_step)]
    headings = [words("c_heading", study.estimator), "Change", words("test_heading", sample)]
    return pd.DataFrame.from_dict(rows, "index", columns=headings).rename_axis("Model")


def _step(results: Results, words: Wording, sample: Sample, first: int, second: int) -> list[str]:
    change = results.change(sample, first, second, results.study.estimator)
    if change is None:
        return ["", ""]
    if sample.is_fitted:
        test = words("test", results.change(sample, first, second, "step_test"))
    else:
        test = _p(change)
    return [_cell(change, "+.3f"), test]


def estimators(results: Results, words: Wording, sample: Sample) -> pd.DataFrame:
    """Every estimator at every step. For nested models this is the paper's Table 1.

    Beside a corrected C, an apparent one has no interval.
    """
    study = results.study
    columns = []
    for name in results.estimators(sample):
        rows = [results.value(sample, step, name) for step in range(len(study.names))]
        style = style_for(".3f", *rows)
        cells = [
            number(row.apparent, style) if results.is_corrected else _cell(row, style)
            for row in rows
        ]
        columns.append(pd.Series(cells, name=words("c_heading", name)))
        if len(study.models) > 1:
            base, *larger = (row.apparent for row in rows)
            changes = [number((c - base) / base if base else np.nan, ".1%") for c in larger]
            columns.append(pd.Series(["", *changes], name="Relative change"))
    labels = pd.Index(step_labels(study), name=_unit(study))
    return pd.concat(columns, axis="columns").set_axis(labels)


def differences(results: Results, words: Wording, sample: Sample) -> pd.DataFrame:
    """Between every two existing scores, in each measure that both have."""
    study = results.study
    lines = [_Line(words("c_heading", name), name) for name in for_rankings()]
    if study.horizon is not None:
        lines += [*_accuracy_lines(words), *_net_benefit_lines(study)]
    rows = {}
    for first, second in study.pairs:
        for line in lines:
            row = results.change(sample, first, second, line.measure, line.threshold)
            if row is not None:
                pair = f"{study.names[second]} minus {study.names[first]}"
                rows[pair, line.label] = [_cell(row, "+.3f"), _p(row)]
    index = pd.MultiIndex.from_tuples(rows, names=["Scores", "Measure"])
    return pd.DataFrame(rows.values(), index, ["Difference", "Test"])


def subgroups(results: Results, words: Wording, sample: Sample) -> pd.DataFrame:
    study = results.study
    labels = main_labels(study)
    rows = results.quoted.dropna(subset="group")
    rows = rows[(rows["cohort"] == sample.name) & rows["step"].isin(study.main_steps)]
    if study.tau != study.options.tau:  # so that one count of events holds for the whole row
        rows = rows[rows["measure"] == study.estimator]
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows.itertuples():
        group = f"{row.group} ({row.n:,.0f}; {row.events_counted:,.0f})"
        cell = "no comparable pair" if pd.isna(row.estimate) else _cell(row)
        cells.setdefault((group, labels[row.step]), {})[words("c_heading", row.measure)] = cell
    index = pd.MultiIndex.from_tuples(cells, names=["Group (subjects; events)", _unit(study)])
    return pd.DataFrame(list(cells.values()), index)


def performance(results: Results, words: Wording) -> pd.DataFrame:
    """The table for a paper: measures in rows, and the main models or the scores in columns."""
    study = results.study
    headings = list(main_labels(study).values())
    has_difference = len(headings) == 2
    if has_difference:
        headings.append("Difference" if "Difference" not in headings else "Second minus first")

    rows = {}
    for sample in study.samples:
        for line in _performance_lines(results, words, sample):
            values = [
                results.value(sample, k, line.measure, line.threshold) for k in study.main_steps
            ]
            if not any(values):
                continue
            like = line.beside or line.measure
            alike = [results.value(sample, k, like, line.threshold) for k in study.main_steps]
            style = style_for(line.style, *alike)
            if line.beside:
                cells = [number(row.estimate, style) if row else "" for row in values]
            else:
                cells = [_cell(row, style) for row in values]
            if has_difference:
                change = results.change(sample, 0, study.last_step, line.measure, line.threshold)
                # With no plus sign, which a spreadsheet would take for the start of a formula.
                cells.append(_cell(change, style))
            rows[sample.name, line.label] = cells
    index = pd.MultiIndex.from_tuples(rows, names=["Cohort", "Measure"])
    table = pd.DataFrame(rows.values(), index, headings)
    return table if len(study.samples) > 1 else table.droplevel("Cohort")


def _performance_lines(results: Results, words: Wording, sample: Sample) -> Iterator[_Line]:
    """Labels carry their time, since a table is often pasted without its caption."""
    study = results.study
    for name in results.quotable_estimators(sample):
        yield _Line(words("c_heading", name), name)
    if study.horizon is None:
        return
    yield from _accuracy_lines(words)
    if not sample.is_fitted:  # in its own data a model is calibrated by construction
        yield from _calibration_lines(words)
    for line in _net_benefit_lines(study):
        yield line._replace(label=f"{line.label}, apparent") if sample.is_fitted else line
        label = f"{line.label}, treating all"
        yield line._replace(label=label, measure="treat_all", beside="net_benefit")


def _accuracy_lines(words: Wording) -> list[_Line]:
    time = words("horizon_label")
    return [
        _Line(f"AUC at {time}", "auc"),
        _Line(f"Brier score at {time}", "brier"),
        _Line("Scaled Brier score", "scaled_brier"),
    ]


def _calibration_lines(words: Wording) -> list[_Line]:
    time = words("horizon_label")
    return [
        _Line(f"Observed risk by {time}", "observed", ".1%"),
        # It describes these subjects. Observed/expected has the interval that compares the two.
        _Line(f"Mean predicted risk by {time}", "predicted", ".1%", beside="observed"),
        _Line("Observed/expected", "observed_expected", ".2f"),
        _Line(f"Calibration slope at {time} (binomial model)", "calibration_slope", ".2f"),
        _Line("Calibration slope over follow-up (Cox model)", "cox_slope", ".2f"),
        _Line("ICI", "ici"),
        _Line("E50", "e50", beside="ici"),
        _Line("E90", "e90", beside="ici"),
    ]


def _net_benefit_lines(study: Study) -> list[_Line]:
    thresholds = as_list(study.options.thresholds)
    return [_Line(f"Net benefit at {100 * p:g}%", "net_benefit", threshold=p) for p in thresholds]


def _unit(study: Study) -> str:
    return "Model" if study.models else "Score"


def _p(row: Any) -> str:
    return "–" if pd.isna(row.p_value) else p_is(row.p_value)


def _cell(row: Any, usual: str = ".3f") -> str:
    """A quoted row's estimate, with its interval if it has one."""
    if row is None:
        return ""
    style = style_for(usual, row)
    text = number(row.estimate, style)
    if row.lower < row.upper:
        text += f" ({number(row.lower, style)}\xa0to\xa0{number(row.upper, style)})"
    return text
