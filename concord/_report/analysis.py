"""From a study to its results. Each function gives some rows of the one long table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from concord._advice.choice import advise
from concord._estimators.censoring_weights import with_usual_weights
from concord._estimators.horizon import measures_of
from concord._estimators.net_benefit import decision_curve, net_benefit_differences
from concord._estimators.outcome import Outcome
from concord._estimators.registry import ESTIMATORS, for_cox, for_rankings
from concord._estimators.scoring import Prediction
from concord._estimators.status import Status, can_judge_at, checked_status
from concord._kernels.arrays import Flags, Floats
from concord._models.assess import Assessment, assess, refitted_slopes
from concord._models.factors import levels_of
from concord._models.step_tests import step_evidence, step_test
from concord._models.terms import as_list
from concord._report import details
from concord._report.disclosure import in_large_group, refuse_people_as_categories
from concord._report.results import COLUMNS, CORRECTION, FEWEST_FOR_AN_INTERVAL, KEYS, Results
from concord._report.study import Sample, Study, blaming
from concord._validation.bootstrap import bootstrap
from concord._validation.dropout import Weighting
from concord._validation.folds import FoldAssessment, assess_folds, within_folds
from concord._validation.optimism import cluster_df, subgroup_c

COMPARED_AT_HORIZON = "auc", "brier", "scaled_brier"
CALIBRATION = "observed_expected", "calibration_slope"  # given both ways after a switch of weights
OVER_TIME = "auc", "brier", "null_brier"
_KINDS = {"cohort": object, "group": object, "measure": object, "step": int}  # the rest are floats
_TIMES_DRAWN = 8
_THRESHOLDS_DRAWN = 25


@dataclass(frozen=True, eq=False)
class _Scored:
    """One cohort beside its predictions."""

    study: Study
    sample: Sample
    predictions: Sequence[Prediction]
    dropout: Weighting
    assessments: dict[float | None, Assessment | FoldAssessment]  # by tau
    status: Status | None  # at the horizon

    @property
    def outcome(self) -> Outcome:
        """With the censoring weights that were decided on."""
        return self.dropout.outcome

    @property
    def risks(self) -> dict[int, Floats]:
        """By the horizon, for each main step that predicts them."""
        risks = {step: self.predictions[step].probability for step in self.study.risk_steps}
        return {step: risk for step, risk in risks.items() if risk is not None}


def analyse(study: Study) -> Results:
    """The bootstrap is slow, so whatever can fail comes before it."""
    refuse_people_as_categories(study.samples[0])
    cohorts = []
    parts = []
    for sample in study.samples:
        with blaming(sample.name):
            scored = _score(study, sample)
            parts += [rows.assign(cohort=sample.name) for rows in _rows(scored)]
        cohorts.append(scored)
    table = _stacked(parts)
    tables = _details_of_cohorts(cohorts)

    first = cohorts[0]
    advice = None
    if study.models:
        tables |= details.of_model(study.models[-1], first.sample, study.horizon)
        advice = advise(study.models[-1], study.tau, first.dropout)
        table = _with_bootstrap(table, first)
    return Results(
        study=study,
        table=table,
        details=tables,
        dropout={scored.sample.name: scored.dropout for scored in cohorts},
        unstable_weights={s.sample.name: bool(s.assessments[study.tau].caution) for s in cohorts},
        left_out=list(first.assessments[study.tau].left_out.values()),
        tied_steps=[k for k, prediction in enumerate(first.predictions) if _has_ties(prediction)],
        evidence=step_evidence(study.models) if study.models else [],
        advice=advice,
    )


def _score(study: Study, sample: Sample) -> _Scored:
    predictions = study.predictions(sample, study.horizon)
    dropout = study.weightings[sample.name]
    outcome = dropout.outcome
    folds = sample.cohort.folds
    assessments: dict[float | None, Assessment | FoldAssessment] = {}
    for tau in _taus(study):
        horizon = study.horizon if tau == study.tau else None
        if folds is None:
            assessments[tau] = assess(outcome, predictions, tau, horizon).with_pairs()
        else:
            assessments[tau] = assess_folds(outcome, predictions, folds, tau, horizon)
    status = None if study.horizon is None else checked_status(outcome, study.horizon)
    return _Scored(study, sample, predictions, dropout, assessments, status)


def _details_of_cohorts(cohorts: Sequence[_Scored]) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for scored in cohorts:
        parts["subjects"].append(details.subjects(scored.sample))
        if scored.status is not None and scored.risks:
            calibration = details.calibration(scored.sample, scored.status, scored.risks)
            for name, table in calibration.items():
                parts[name].append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _taus(study: Study) -> list[float | None]:
    """The user's, which may be none, and then the answer's if that is another."""
    return list(dict.fromkeys([study.options.tau, study.tau]))


def _estimators(study: Study, tau: float | None, names: Sequence[str]) -> list[str]:
    """A tau that the report chose is only for the C that it quotes."""
    return list(names) if tau == study.options.tau else [study.estimator]


def _rows(scored: _Scored) -> Iterator[pd.DataFrame]:
    study = scored.study
    for tau in _taus(study):
        yield from _concordance(scored, tau)
        if study.options.by is not None:
            yield from _subgroups(scored, tau)
    if scored.dropout.is_switched:
        yield _with_usual_weights(scored)
    if scored.sample.is_fitted:
        yield _step_tests(study)
    if scored.status is None:
        return
    assessment = scored.assessments[study.tau]
    yield assessment.at_horizon.assign(tau=study.horizon)
    yield _differences(scored, assessment, COMPARED_AT_HORIZON).assign(tau=study.horizon)
    if scored.risks:
        yield _net_benefit(scored, scored.status)
    if scored.sample.has_fixed_predictions:
        yield _earlier_horizons(scored, scored.status.horizon)


def _concordance(scored: _Scored, tau: float | None) -> Iterator[pd.DataFrame]:
    assessment = scored.assessments[tau]
    names = _estimators(scored.study, tau, for_cox())
    levels = assessment.table.rename(columns={"estimator": "measure"})
    levels = levels[levels["measure"].isin(names)]
    # In new data Gönen-Heller has its slope refitted, which a paired difference would leave out.
    compared = [name for name in names if scored.sample.is_fitted or name in for_rankings()]
    taus = {name: tau if ESTIMATORS[name].has_horizon else None for name in names}
    for rows in (levels, _differences(scored, assessment, compared)):
        yield rows.assign(tau=rows["measure"].map(taus))
    if "case_mix_c" in levels:
        yield pd.DataFrame(refitted_slopes(levels.to_dict("records"))).assign(measure="cox_slope")
        case_mix = levels.dropna(subset="case_mix_c")
        yield case_mix[["step"]].assign(measure="case_mix_c", estimate=case_mix["case_mix_c"])


def _with_usual_weights(scored: _Scored) -> pd.DataFrame:
    """Uno's C and calibration, as they would have been without the switch of weights."""
    study = scored.study
    outcome = scored.outcome.with_usual_weights()
    folds = scored.sample.cohort.folds
    predictions = scored.predictions
    usual: Assessment | FoldAssessment
    if folds is None:
        usual = assess(outcome, predictions, study.tau, study.horizon, ["uno"], CALIBRATION)
    else:
        usual = assess_folds(outcome, predictions, folds, study.tau, study.horizon, CALIBRATION)
    of_c = usual.table[usual.table["estimator"] == "uno"].assign(measure="uno", tau=study.tau)
    rows = _stacked([of_c, usual.at_horizon.assign(tau=study.horizon)])
    return rows.assign(measure=rows["measure"].map(with_usual_weights))


def _differences(
    scored: _Scored, assessment: Assessment | FoldAssessment, names: Sequence[str]
) -> pd.DataFrame:
    rows = assessment.differences(scored.study.pairs, names)
    rows = rows.rename(columns={"estimator": "measure"})
    if scored.sample.is_fitted:
        # On its own data a larger model wins even by noise. Only the bootstrap gives an interval.
        return rows.assign(lower=np.nan, upper=np.nan, p_value=np.nan)
    return rows


def _subgroups(scored: _Scored, tau: float | None) -> Iterator[pd.DataFrame]:
    by = scored.study.options.by
    groups = scored.sample.cohort.subgroups
    assert groups is not None
    members = {level: (groups == level).to_numpy() for level in levels_of(groups, by)}
    if groups.isna().any():
        members["(missing)"] = groups.isna().to_numpy() | members.get("(missing)", False)
    is_large = in_large_group(scored.sample, groups)
    for group, rows in members.items():
        if not is_large[rows].any():
            continue
        table = _in_subgroup(scored, rows, tau).rename(columns={"estimator": "measure"})
        table = table[table["measure"].isin(_estimators(scored.study, tau, for_rankings()))]
        table = table.assign(group=group, tau=tau, df=cluster_df(scored.outcome.take(rows)))
        c = subgroup_c(*table[["estimate", "se", "df"]].to_numpy(float).T)
        yield table.assign(lower=c.lower, upper=c.upper)


def _in_subgroup(scored: _Scored, rows: Flags, tau: float | None) -> pd.DataFrame:
    outcome = scored.outcome.take(rows)
    predictions = [prediction.take(rows) for prediction in scored.predictions]
    events = outcome.events_before(tau)
    has_interval = min(events, outcome.clusters) >= FEWEST_FOR_AN_INTERVAL
    if scored.sample.cohort.folds is not None:
        folds = np.asarray(scored.sample.cohort.folds)[rows]
        if has_interval:
            with suppress(ValueError):  # some fold has too few of this group's events
                table = assess_folds(outcome, predictions, folds, tau).table
                return table.assign(events_counted=events)
        outcome = within_folds(outcome, folds)
        has_interval = False
    table = assess(outcome, predictions, tau, None, for_rankings()).table
    table.loc[(table["se"] < 1e-12) | (not has_interval), "se"] = np.nan
    return table.assign(events_counted=events)


def _step_tests(study: Study) -> pd.DataFrame:
    """The likelihood-ratio test or, with clusters, the robust score test."""
    pairs = list(pairwise(range(len(study.models))))
    if study.last_step > 1:
        pairs.append((0, study.last_step))
    rows = []
    for first, second in pairs:
        test = step_test(study.models[first], study.models[second])
        rows.append((first, second, "step_test", test.statistic[0], test.df, test.p_value[0]))
    return pd.DataFrame(rows, columns=["from_step", "step", "measure", "estimate", "df", "p_value"])


def _net_benefit(scored: _Scored, status: Status) -> pd.DataFrame:
    """The points of the decision curve, and paired differences at the user's thresholds."""
    study = scored.study
    chosen = as_list(study.options.thresholds)
    highest = max(2 * status.risk.estimate, np.quantile(list(scored.risks.values()), 0.9))
    drawn = _thresholds_up_to(min(highest, 0.9))
    further = _thresholds_up_to(max(chosen, default=0))
    thresholds = np.union1d(drawn, [*further[further > drawn[-1]][:-1], *chosen])

    parts = []
    for step, risk in scored.risks.items():
        curve = decision_curve(status, risk, thresholds).assign(step=step)
        everyone = curve[["step", "threshold"]].assign(estimate=curve["treat_all"])
        parts += [curve.assign(measure="net_benefit"), everyone.assign(measure="treat_all")]

    for first, second in combinations(scored.risks, 2):
        changes = net_benefit_differences(status, scored.risks[first], scored.risks[second], chosen)
        keys = {"from_step": first, "step": second, "measure": "net_benefit", "threshold": chosen}
        parts.append(pd.DataFrame(changes).assign(**keys))

    table = pd.concat([part for part in parts if len(part)]).assign(tau=study.horizon)
    if not scored.sample.has_fixed_predictions:
        # These intervals take the risks as fixed, and so leave out the fitting.
        return table.assign(se=np.nan, lower=np.nan, upper=np.nan, p_value=np.nan)
    return table


def _thresholds_up_to(highest: float) -> Floats:
    return np.linspace(0, highest, _THRESHOLDS_DRAWN + 1)[1:].round(12)


def _earlier_horizons(scored: _Scored, horizon: float) -> pd.DataFrame:
    """The AUC over time, and the Brier score where there are risks for those times."""
    rows = []
    for time in horizon * np.arange(1, _TIMES_DRAWN) / _TIMES_DRAWN:
        has_events = scored.outcome.events_before(time) >= FEWEST_FOR_AN_INTERVAL
        if not (has_events and can_judge_at(scored.outcome, time)):
            continue
        status = Status(scored.outcome, time)
        predictions = scored.study.predictions(scored.sample, time)
        for step in scored.study.main_steps:
            for name, measure in measures_of(status, predictions[step], OVER_TIME).items():
                rows.append({"step": step, "measure": name, "tau": time, **measure.row()})
    return pd.DataFrame(rows)


def _with_bootstrap(table: pd.DataFrame, scored: _Scored) -> pd.DataFrame:
    """The long table, with the development cohort's values corrected for optimism."""
    study = scored.study
    if not study.options.resamples:
        return table
    rows = bootstrap(
        study.models,
        scored.outcome,
        taus=_taus(study),
        horizons=[] if study.horizon is None else [study.horizon],
        resamples=study.options.resamples,
        seed=study.options.seed,
        both_ways=scored.dropout.is_switched,
    ).table()
    timeless = [name for name, estimator in ESTIMATORS.items() if not estimator.has_horizon]
    rows["tau"] = rows["tau"].mask(rows["measure"].isin(timeless))
    subgroups = _corrected_subgroups(table, rows[rows["from_step"].isna()])
    corrections = _stacked([rows, subgroups]).assign(cohort=scored.sample.name)
    corrections = corrections.drop_duplicates(KEYS)[KEYS + CORRECTION]
    return table.drop(columns=CORRECTION).merge(corrections, "left", KEYS)


def _corrected_subgroups(table: pd.DataFrame, by_step: pd.DataFrame) -> pd.DataFrame:
    """Each subgroup takes the whole cohort's optimism."""
    rows = table[table["group"].notna() & (table["cohort"] == "Development")]
    whole = by_step[["step", "measure", "tau", "optimism", "usable_resamples"]]
    rows = rows.drop(columns=CORRECTION).merge(whole.astype({"tau": float, "measure": object}))
    corrected = subgroup_c(*rows[["estimate", "se", "df", "optimism"]].to_numpy(float).T)
    return rows.assign(
        corrected=corrected.estimate,
        corrected_lower=corrected.lower,
        corrected_upper=corrected.upper,
    )


def _stacked(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Rows with any of the long table's columns, as one table with them all."""
    columns: dict[str, np.ndarray] = {}
    for name in COLUMNS:
        values = [part[name] if name in part else np.full(len(part), np.nan) for part in parts]
        columns[name] = np.concatenate(values, dtype=_KINDS.get(name, float), casting="unsafe")
    return pd.DataFrame(columns)


def _has_ties(prediction: Prediction) -> bool:
    """Whether tied scores are enough of the pairs to move a C that is given as so many in 100."""
    sizes = np.unique(prediction.ranking, return_counts=True)[1].astype(float)
    return bool((sizes * (sizes - 1)).sum() > 0.02 * sizes.sum() ** 2)
