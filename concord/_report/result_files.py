"""The long table, split into the tables that a report saves. The manual lists their columns."""

import numpy as np
import pandas as pd

from concord._estimators.censoring_weights import with_usual_weights
from concord._estimators.registry import ESTIMATORS
from concord._report.analysis import CALIBRATION, COMPARED_AT_HORIZON, OVER_TIME
from concord._report.results import SPREAD, Results
from concord._report.verdict import Verdict

_LEVEL = ["step", "added", "n", "events", "estimator", *SPREAD]
_DIFFERENCE = [*SPREAD, "p_value"]
_CORRECTED = ["corrected", "corrected_lower", "corrected_upper"]
_HOW = ["tau", "censoring_weights"]
_COUNTS = ["from_step", "n", "events", "events_counted"]
_IN_A_ROW = ["auc", "brier", "null_brier", "predicted", "observed"]


def result_tables(results: Results, verdict: Verdict) -> dict[str, pd.DataFrame]:
    """By name, leaving out those that have no rows."""
    study = results.study
    weights = {name: dropout.weights for name, dropout in results.dropout.items()}
    long = results.table.assign(
        added=lambda rows: rows["step"].map(dict(enumerate(study.names))),
        censoring_weights=lambda rows: rows["cohort"].map(weights),
    )
    of_c = long[long["measure"].isin(list(ESTIMATORS))].rename(columns={"measure": "estimator"})
    is_advised = of_c["tau"].notna() & (study.options.tau is None)

    tables = {"answer": _answer(results, verdict), **_about_c(results, of_c[~is_advised])}
    if is_advised.any():
        for name, table in _about_c(results, of_c[is_advised]).items():
            tables["advised" if name == "estimates" else f"advised_{name}"] = table
    is_usual = long["measure"].isin([*map(with_usual_weights, ["uno", *CALIBRATION])])
    tables["usual_weights"] = _usual_weights(results, long[is_usual])
    tables |= _about_risks(results, long[~is_usual].rename(columns={"tau": "horizon"}))
    tables |= results.details
    return {name: _tidy(table) for name, table in tables.items() if len(table)}


def _usual_weights(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each step: Uno's C, and then the calibration of any risks at the horizon."""
    keys = ["cohort", "step"]
    corrected = _CORRECTED if results.study.models else []
    of_c = rows[rows["measure"] == with_usual_weights("uno")]
    table = of_c[[*keys, "added", "tau", *SPREAD, *corrected]]
    for name in CALIBRATION:
        columns = {"estimate": name, "lower": f"{name}_lower", "upper": f"{name}_upper"}
        measure = rows.loc[rows["measure"] == with_usual_weights(name), [*keys, *columns]]
        if len(measure):
            table = table.merge(measure.rename(columns=columns), "left", keys)
    return table


def _answer(results: Results, verdict: Verdict) -> pd.DataFrame:
    """What the top of the page quotes for the first cohort."""
    study = results.study
    sample = study.samples[0]
    rows = []
    for step, added in enumerate(study.names):
        c = results.c(sample, step)
        row = {"step": step, "added": added, "estimator": study.estimator, "tau": c.tau}
        row |= {"estimate": c.estimate, "lower": c.lower, "upper": c.upper}
        change = results.change(sample, step - 1, step, study.estimator)
        row["change"] = change.estimate if change else np.nan
        row["change_lower"] = change.lower if change else np.nan
        row["change_upper"] = change.upper if change else np.nan
        rows.append(row | {"improves": step in verdict.improving_steps})
    return pd.DataFrame(rows)


def _about_c(results: Results, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """From the rows for C at one tau."""
    study = results.study
    lost = {sample.name: sample.cohort.rows_lost for sample in study.samples}
    rows = rows.assign(rows_lost=rows["cohort"].map(lost))
    subgroups = rows[rows["group"].notna()]
    differences = rows[rows["from_step"].notna()]
    levels = rows[rows["group"].isna() & rows["from_step"].isna()]
    is_fitted = differences["cohort"] == "Development"

    first = levels[levels["cohort"] == study.samples[0].name]
    if study.models:
        estimates = _with_changes(results, first, differences[is_fitted])
    else:
        estimates = first[[*_LEVEL, "rows_lost", *_HOW]]
    second = levels[levels["cohort"] == "Validation"]
    second = _with_slopes(results, second[["cohort", *_LEVEL]]).join(second[["rows_lost", *_HOW]])
    corrected = _CORRECTED if study.models else []
    comparisons = differences[~is_fitted]
    return {
        "estimates": estimates,
        "validation": second,
        "comparisons": comparisons[
            ["cohort", "from_step", "step", "estimator", *_DIFFERENCE, *_HOW]
        ],
        "subgroups": subgroups[["cohort", "group", *_LEVEL, "events_counted", *_HOW, *corrected]],
    }


def _with_changes(results: Results, levels: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    """A row for each model and estimator, with its changes and the test of its step."""
    keys = ["step", "estimator"]
    is_base = (levels["step"] == 0).to_numpy()

    def beside_levels(rows: pd.DataFrame) -> pd.DataFrame:
        return levels[keys].merge(rows, "left", keys).set_axis(levels.index)

    from_base = beside_levels(changes[changes["from_step"] == 0])
    from_base.loc[is_base, "estimate"] = 0.0
    from_base.loc[is_base & results.is_corrected, _CORRECTED] = 0.0
    from_before = beside_levels(changes[changes["from_step"] == changes["step"] - 1])
    tests = _rows_of(results.table, "step_test")
    tests = tests[tests["from_step"] == tests["step"] - 1].set_index("step")

    return levels[_LEVEL].assign(
        change=from_base["estimate"],
        relative_change=from_base["estimate"] / (levels["estimate"] - from_base["estimate"]),
        rows_lost=levels["rows_lost"],
        lr_statistic=levels["step"].map(tests["estimate"]),
        lr_df=levels["step"].map(tests["df"]),
        lr_p_value=levels["step"].map(tests["p_value"]),
        step_change=from_before["estimate"],
        change_lower=from_base["corrected_lower"],
        change_upper=from_base["corrected_upper"],
        step_change_lower=from_before["corrected_lower"],
        step_change_upper=from_before["corrected_upper"],
        optimism=levels["optimism"],
        corrected=levels["corrected"],
        usable_resamples=results.usable_resamples,
        corrected_lower=levels["corrected_lower"],
        corrected_upper=levels["corrected_upper"],
        tau=levels["tau"],
        corrected_change=from_base["corrected"],
        corrected_step_change=from_before["corrected"],
        censoring_weights=levels["censoring_weights"],
    )


def _with_slopes(results: Results, levels: pd.DataFrame) -> pd.DataFrame:
    """Gönen-Heller's rows gain the slope that was refitted, and the value without that."""
    slopes = _rows_of(results.table, "cox_slope").set_index("step")
    if slopes.empty:
        return levels
    case_mix = _rows_of(results.table, "case_mix_c").set_index("step")
    steps = levels["step"].where(levels["estimator"] == "gonen_heller")
    return levels.assign(
        calibration_slope=steps.map(slopes["estimate"]),
        calibration_slope_se=steps.map(slopes["se"]),
        case_mix_c=steps.map(case_mix["estimate"]),
    )


def _about_risks(results: Results, long: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The measures that are taken at a `horizon`."""
    study = results.study
    rows = long[long["horizon"].notna() & ~long["measure"].isin(list(ESTIMATORS))]
    if rows.empty:
        return {}
    corrected = _CORRECTED if study.models else []
    levels = rows[rows["from_step"].isna()]
    measures = levels[(levels["horizon"] == study.horizon) & levels["threshold"].isna()]
    keys = ["cohort", "step", "added", "horizon"]
    in_a_row = measures.pivot(index=keys, columns="measure", values="estimate").filter(_IN_A_ROW)

    # A change in a model's own data has one interval, which is centred on the corrected change.
    differences = rows[rows["from_step"].notna()]
    differences = differences.assign(
        lower=differences["lower"].fillna(differences["corrected_lower"]),
        upper=differences["upper"].fillna(differences["corrected_upper"]),
    )
    pair = ["cohort", "from_step", "step"]
    compared = differences[differences["measure"].isin(COMPARED_AT_HORIZON)]

    treat_all = _rows_of(levels, "treat_all")[["cohort", "step", "threshold", "estimate"]]
    curves = _rows_of(levels, "net_benefit").rename(columns={"estimate": "net_benefit"})
    curves = curves.merge(treat_all.rename(columns={"estimate": "treat_all"}), "left")
    curve_columns = [
        "cohort",
        "step",
        "threshold",
        "net_benefit",
        "treat_all",
        "se",
        "lower",
        "upper",
    ]

    over_time = levels[levels["measure"].isin(OVER_TIME) & levels["step"].isin(study.main_steps)]
    has_curve = over_time.groupby(["cohort", "step", "measure"])["horizon"].transform("size") > 1
    over_time = over_time[has_curve].sort_values(["cohort", "step", "horizon"], kind="stable")
    return {
        "horizon": in_a_row.rename_axis(columns=None).reset_index(),
        "measures": measures[
            ["cohort", "step", "added", "measure", *SPREAD, "horizon", *corrected]
        ],
        "measure_comparisons": compared[[*pair, "measure", *_DIFFERENCE, *corrected]],
        "decision_curve": curves[curve_columns],
        "net_benefit_comparisons": differences.dropna(subset="threshold")[
            [*pair, "threshold", *_DIFFERENCE]
        ],
        "over_time": over_time[[*keys, "measure", *SPREAD]],
    }


def _rows_of(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    return table[table["measure"] == measure]


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    """Counts are whole numbers again once no row leaves them empty."""
    table = table.reset_index(drop=True)
    for name in table.columns.intersection(_COUNTS):
        table[name] = table[name].astype(int)
    return table
