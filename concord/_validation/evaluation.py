"""Score a fixed model, ours or another library's, on new data."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from concord._adapters import adapt
from concord._adapters.library import FittedWith
from concord._adapters.scikit import ScikitAdapter
from concord._columns.cells import as_values, key, meaning, shown
from concord._columns.columns import shares_in
from concord._columns.frames import as_frame
from concord._estimators import inputs
from concord._estimators.horizon import measures
from concord._estimators.outcome import Outcome
from concord._estimators.registry import for_rankings
from concord._estimators.scoring import Prediction, warn
from concord._models.assess import assess, for_caller
from concord._models.cohort import Columns, complete_cases
from concord._models.terms import as_list
from concord._validation.dropout import ScoredCohort, censoring_design, censoring_terms
from concord._validation.horizons import weighting_up_to
from concord._validation.weights_note import weights_note

_AT_HORIZON = ("auc", "brier", "null_brier", "predicted", "observed", "scaled_brier")
_SCORED_AT_TAU = ("auc", "brier")


def evaluate(
    model: Any,
    data: pd.DataFrame,
    *,
    time: str,
    event: str,
    event_value: object = None,
    tau: float | None = None,
    horizon: float | None = None,
    competing_value: object = None,
    strata: str | Iterable[str] | None = None,
    cluster: str | None = None,
    weights: str | None = None,
    start: str | None = None,
    date_order: str | None = None,
    censoring_by: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Estimate C for a model that is already fitted, on the rows of `data`.

    A model is scored as it was fitted: with its strata and clusters, and a lifelines model with its
    delayed entry and weights. `data` must have those columns, except the weights: a cohort that
    lacks them is scored unweighted, with a note. For a time-varying model, `time` is the end of
    each interval.

    With `tau`, C ranks subjects by their risk of the event by then, as in `cross_validate` and
    `scorer`. Without it, or if the model predicts no survival curves, C ranks them by its score.

    Parameters
    ----------
    model
        A `CoxModel`, a lifelines regression model, or a scikit-survival estimator, alone or in a
        pipeline or a search. Predicted times are turned into risks.
    data
        A pandas or polars frame.
    time, event, event_value, tau, start, date_order
        As in `added_value`. An event column with the name that `fit_cox` was given keeps its
        `event_value`. Rows with no outcome or no prediction are left out.
    competing_value, cluster
        In place of the model's own. `competing_value=[]` says that these data have no such event.
    weights
        A column of sampling weights for these rows, in place of the model's own.
    strata
        Further groups to compare subjects within.
    horizon
        Adds `auc`, the time-dependent AUC of the risks at this time. If the model predicts risks,
        it also adds `brier`, `null_brier`, `scaled_brier`, `predicted` and `observed`, as in
        `at_horizon`, which gives their intervals.
    censoring_by
        How Uno's C and the measures at a horizon make up for drop-out, as in the report. By
        default, if the model's ranking predicts who drops out before `tau` or `horizon`, the
        censoring weights come from Kaplan-Meier curves within groups of risk, in each stratum. If a
        sizeable group or stratum is not followed that long, the error gives the latest time that
        will do. Give terms for a Cox model of drop-out, or "1" for the usual weights.

    Returns
    -------
    pandas.DataFrame
        A row for each `estimator`, with `n`, `events`, `estimate`, `se`, `lower`, `upper` and
        `rows_lost`. `censoring_weights` is "kaplan_meier" (the usual ones), "risk_groups" or
        "chosen". There is a `note` if drop-out depends on risk, or if an estimator has no valid
        version here. Another library's model that predicts curves has a row for Antolini's C; for
        a Cox model that equals Harrell's.
        Gönen-Heller never looks at outcomes, so the linear predictor is first multiplied by its
        `calibration_slope` in these data (1 is ideal). `case_mix_c` is the value without that
        step: what C would be here if the coefficients were right.

    Examples
    --------
    >>> from concord import evaluate, fit_cox, load_gbsg, load_rotterdam
    >>> outcome = {"time": "rfstime", "event": "rfs"}
    >>> model = fit_cox(load_rotterdam(), predictors=["size_group", "log(nodes + 1)"], **outcome)
    >>> evaluate(model, load_gbsg(), tau=1826, **outcome)[["estimator", "estimate"]].round(3)
          estimator  estimate
    0       harrell     0.649
    1           uno     0.634
    2  gonen_heller     0.630
    """
    data = as_frame(data)
    tau = None if tau is None else inputs.positive(tau, "tau")
    horizon = None if horizon is None else inputs.positive(horizon, "horizon")
    adapter = adapt(model)
    fitted_with = adapter.fitted_with
    given = Columns(
        time=time,
        event=event,
        event_value=event_value,
        competing_value=competing_value,
        strata=strata,
        cluster=cluster,
        weights=weights,
        start=start,
        date_order=date_order,
    )
    columns = _with_models_columns(data, given, fitted_with)
    if fitted_with.event_coding is not None:
        columns = _with_models_coding(data, columns, fitted_with.event_coding)
    dropout_terms = censoring_terms(data, censoring_by)
    cohort = complete_cases(data, columns, [*adapter.terms, *(dropout_terms or [])])

    # With delayed entry there are no measures at a horizon, so no risks are needed.
    risks_at = horizon if cohort.outcome.entry is None else None
    predicted = adapter.predict(data, cohort, tau, risks_at)
    outcome = cohort.outcome if predicted.rows.all() else cohort.outcome.take(predicted.rows)
    chosen = censoring_design(dropout_terms, cohort)
    if chosen is not None:
        chosen = chosen[predicted.rows]
    scored = ScoredCohort.of_scores(outcome, [predicted.prediction], chosen)
    if until := max(tau or 0, risks_at or 0):
        weighting = weighting_up_to(scored, until)
    else:  # a C over all follow-up asks for no time, so none is refused
        weighting = scored.weighting(outcome.horizon_by_rule or outcome.last_event)
    assessment = assess(weighting.outcome, [predicted.prediction], tau, horizon).with_pairs()
    warn(assessment.caution)

    table = assessment.table.drop(columns="step")
    table["rows_lost"] = len(data) - predicted.rows.sum()
    for name in _AT_HORIZON:
        if (0, name) in assessment.measures:
            table[name] = assessment.measures[0, name].estimate
    table["censoring_weights"] = weighting.weights
    is_notable = weighting.check.status == "failed" or (risks_at and weighting.strata_differ)
    notes = [weights_note(weighting)] if is_notable else []
    if adapter.rows_are_intervals and fitted_with.cluster in data:
        table["n"] = data[fitted_with.cluster][cohort.kept][predicted.rows].nunique()
    elif adapter.rows_are_intervals and outcome.subjects == len(outcome.time):
        notes.append("Each interval counts as a subject. Name the subjects' column as `cluster`.")
    if fitted_with.weights is not None and columns.weights is None:
        notes.append(
            f"The model was fitted with the weights {shown(fitted_with.weights)}, which these data "
            "lack, so every row counts once. If they have weights, name the column as `weights`."
        )
    return for_caller(table, assessment, " ".join(notes))


def scorer(estimator: str = "harrell", *, tau: float | None = None) -> Callable[..., float]:
    """A `scoring=` argument for scikit-learn's model selection. Higher is always better.

    `y` is scikit-survival's structured array of event and time. With `tau`, a model that predicts
    survival curves is ranked by its risk of the event by then, as in `evaluate` and
    `cross_validate`. Otherwise it is ranked by `predict`, which is negated for scikit-survival's
    models of time.

    A scorer always uses the usual censoring weights, from one Kaplan-Meier curve of the rows being
    scored, so that every candidate in a search is judged with the same weights. It agrees with
    `evaluate(censoring_by="1")`. If drop-out depends on risk, report the tuned model's performance
    from `cross_validate` or `evaluate`, which correct for that.

    Parameters
    ----------
    estimator
        "harrell" or "uno" for C, "auc" for the time-dependent AUC, or "brier" for minus the Brier
        score, which needs a model that predicts survival curves.
    tau
        The horizon: C counts the events before it. The AUC and the Brier score are at this time,
        and cannot do without it.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sksurv.linear_model import CoxPHSurvivalAnalysis  # pip install scikit-survival
    >>> from sksurv.util import Surv
    >>> from concord import load_pbc, scorer
    >>> pbc = load_pbc()
    >>> X, y = pbc[["age", "bili"]], Surv.from_arrays(pbc["death"], pbc["time"])
    >>> five_years = scorer("uno", tau=1826)
    >>> cross_val_score(CoxPHSurvivalAnalysis(), X, y, cv=3, scoring=five_years).round(2)
    array([0.81, 0.81, 0.85])
    """
    choices = [*for_rankings(), *_SCORED_AT_TAU]
    if estimator not in choices:
        message = f"A scorer is one of {', '.join(map(repr, choices))}, not {estimator!r}."
        if estimator == "gonen_heller":
            message += " Gönen-Heller never looks at outcomes, so it would reward overfitting."
        raise ValueError(message)
    if tau is not None:
        tau = inputs.positive(tau, "tau")
    elif estimator in _SCORED_AT_TAU:
        raise ValueError(f"scorer({estimator!r}) judges the risk by one time. Give it as `tau`.")
    return partial(_score, estimator=estimator, tau=tau)


def _score(model: Any, features: Any, y: Any, *, estimator: str, tau: float | None) -> float:
    if not hasattr(model, "predict"):
        raise ValueError("A scorer is for models with a `predict` method. For others, `evaluate`.")
    outcome = _outcome_of(y)
    adapter = ScikitAdapter(model)
    ranking = inputs.numbers(adapter.ranking(features, tau), "risk", len(y), finite=False)
    if tau is None or estimator not in _SCORED_AT_TAU:
        assessment = assess(outcome, [Prediction(ranking)], tau, None, {"harrell", estimator})
        warn(assessment.with_pairs().caution)
        return assessment.results[0, estimator].estimate
    if estimator == "brier" and not adapter.has_curves:
        raise ValueError(
            f"The Brier score needs risks, and this {type(adapter.estimator).__name__} predicts no "
            "survival curves. Score it by 'auc', or fit it with a setting that gives curves."
        )
    prediction = Prediction(ranking, probability=adapter.probability(features, tau))
    estimate = measures(outcome, prediction, tau, [estimator])[estimator].estimate
    return -estimate if estimator == "brier" else estimate


def _outcome_of(y: Any) -> Outcome:
    """From scikit-survival's structured array, in which the event is the true-or-false field."""
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    if len(fields) != 2:
        raise ValueError(
            "y must be a structured array of event and time, as from sksurv.util.Surv."
        )
    event, time = sorted((y[name] for name in fields), key=lambda column: column.dtype != bool)
    return Outcome.checked(time, event)


def _with_models_columns(data: pd.DataFrame, given: Columns, fitted_with: FittedWith) -> Columns:
    """The caller's columns, with the model's own for whatever the caller did not name."""
    models_strata = as_list(fitted_with.strata)
    for name in models_strata:
        _require_column(data, name, "strata")
    if fitted_with.entry is not None:
        _require_column(data, fitted_with.entry, "entry")
    cluster = given.cluster
    if cluster is None and fitted_with.cluster is not None:
        _require_column(data, fitted_with.cluster, "cluster")
        cluster = fitted_with.cluster
    # Weights describe how a cohort was sampled, not the model, so another cohort may have none.
    weights = given.weights
    if weights is None and _has_column(data, fitted_with.weights):
        weights = fitted_with.weights
    strata = list(dict.fromkeys([*models_strata, *as_list(given.strata)]))
    return replace(given, strata=strata, entry=fitted_with.entry, cluster=cluster, weights=weights)


def _with_models_coding(data: pd.DataFrame, given: Columns, coding: Columns) -> Columns:
    """With the values that meant an event to `fit_cox`, where they can mean the same here."""
    present = shares_in(data, given.event).keys()
    is_same_column = (
        key(coding.event) == key(given.event) and present <= (coding.known or {}).keys()
    )
    event_values = {meaning(value) for value in as_values(coding.event_value)}
    is_coded_alike = is_same_column and not present.isdisjoint(event_values)
    # Competing events are never dropped unasked: if they are coded otherwise, reading them fails.
    inherits_competing = given.competing_value is None and bool(as_values(coding.competing_value))

    columns = given
    if inherits_competing:
        columns = replace(columns, competing_value=coding.competing_value)
    if given.event_value is None and (is_coded_alike or inherits_competing):
        columns = replace(columns, event_value=coding.event_value)
    if is_coded_alike and given.event_value is None and given.competing_value is None:
        columns = replace(columns, known=coding.known)  # a subgroup may lack one of the values
    return columns


def _require_column(data: pd.DataFrame, name: str, role: str) -> None:
    if not _has_column(data, name):
        raise ValueError(
            f"The model was fitted with the column {shown(name)} as its {role}, and is scored in "
            "the same way, but the data lack that column."
        )


def _has_column(data: pd.DataFrame, name: str | None) -> bool:
    return name is not None and any(key(label) == key(name) for label in data.columns)
