"""Cross-validation of any survival models, on splits that they share."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from concord._adapters.library import outcome_columns
from concord._columns.cells import shown
from concord._columns.frames import as_frame
from concord._estimators import inputs
from concord._estimators.scoring import Prediction, warn
from concord._kernels.arrays import Integers
from concord._models.cohort import Columns, complete_cases
from concord._validation import fold_notes, learners
from concord._validation.dropout import (
    ScoredCohort,
    censoring_design,
    censoring_terms,
    ranks_within_folds,
)
from concord._validation.folds import FoldAssessment, assess_scored_folds
from concord._validation.horizons import weighting_up_to
from concord._validation.learners import FunctionLearner, Learner, LibraryLearner, Task
from concord._validation.out_of_fold import predict_out_of_fold
from concord._validation.splits import draw_splits
from concord._validation.weights_note import weights_note

_AT_TAU = ("auc", "brier", "observed", "predicted", "observed_expected")
_MOST_FOLDS = 1000
_MOST_REPEATS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """What `cross_validate` returns. Intervals are 95%, and allow for refitting.

    Attributes
    ----------
    estimates
        A row for each `model` and `measure`, with `estimate`, `se`, `lower` and `upper`. The
        measures are `harrell` and `uno` up to tau, and `auc` and `brier` at tau.
    differences
        A row for each two models, `first` and `second`, and each `measure` that both have. The
        `estimate` is second minus first, with `se`, `lower`, `upper` and `p_value`. The p-values
        are not corrected for the number of comparisons.
    predictions
        Each `model`'s out-of-fold `risk` for each `row` (its label in the data), with the `repeat`
        and the `fold`, both counted from 1.
    note
        Which censoring weights were used, what was left out and why, and any other caution.
    """

    estimates: pd.DataFrame
    differences: pd.DataFrame
    predictions: pd.DataFrame
    note: str = ""

    def __repr__(self) -> str:
        tables = [table for table in (self.estimates, self.differences) if not table.empty]
        texts = [table.to_string(index=False, float_format="{:.3f}".format) for table in tables]
        return "\n\n".join([*texts, self.note]).strip()


def cross_validate(
    models: Mapping[Any, Any],
    data: pd.DataFrame,
    *,
    time: str,
    event: str,
    tau: float,
    folds: int = 5,
    repeats: int = 4,
    seed: int = 0,
    n_jobs: int = 1,
    event_value: object = None,
    competing_value: object = None,
    cluster: str | None = None,
    censoring_by: str | Iterable[str] | None = None,
) -> CrossValidation:
    """Estimate and compare how well models predict the event by `tau` in subjects they never saw.

    All the models share the same splits, which are balanced on the event. Each is judged by its
    risk of the event by `tau` or, if it gives none, by its risk score. Two subjects are compared
    only within a fold, since each fold's model has a scale of its own.

    The intervals are for the average performance, in new subjects, of models fitted in this way to
    training sets of this size: with five folds, 80% of the rows. A model fitted to all the rows
    tends to do a little better. Any tuning or choice of predictors must be part of the model.

    Parameters
    ----------
    models
        The models by name. Each is one of these:

        - A list of terms for a Cox model, as in `fit_cox`.
        - An unfitted model from scikit-survival (also in a pipeline or a search) or lifelines. It
          takes every column but the outcome's and the cluster's, and only copies of it are fitted.
          It sees competing events as censoring, so with them it gets no Brier score.
        - A `function(train, test)` of two pandas frames, which returns a risk for each row of
          `test`. A higher risk means an earlier event. `test` lacks the time and event columns. A
          Series is matched to `test` by its labels. If the labels of `data` repeat, the function
          gets row numbers in their place.

        A function's risks get a Brier score if they can be probabilities of the event by `tau`:
        all lie from 0 to 1, their mean is not clearly far from the observed risk, and they do not
        rank the subjects backwards. The note says how they were taken.

        A rare predictor or category can leave a training set with no finite fit. A list of terms is
        then fitted as far as it goes, as in R's `coxph`. If any other model fails in a fold, though
        it can be fitted to all the rows, that fold is left out for all the models. The note names
        the folds.
    data
        A pandas or polars frame. Rows that lack the outcome, the cluster or a Cox model's
        predictor are left out for all the models, with a warning.
    time, event, event_value, competing_value
        As in `fit_cox`.
    tau
        The horizon: C counts the events before it, and the AUC and Brier score are at it.
    folds, repeats
        The rows are split into `folds` parts, and this is done `repeats` times afresh.
    seed
        Fixes the splits. It also seeds NumPy's and Python's global generators for each fit, so a
        model that draws from those gives the same results on any number of workers. Make and seed
        any other generator, such as PyTorch's or a `default_rng`, inside the function.
    n_jobs
        How many worker processes fit the models. -1 uses every core.
    cluster
        A column whose groups of rows are not independent. Each stays whole within one fold, and
        intervals and tests use Student's t. If a few clusters allow fewer different splits than
        `repeats`, each split is used once.
    censoring_by
        As in `evaluate`. The check of drop-out uses all the models' out-of-fold risks together, and
        one set of weights serves every model and repeat. The note says which.

    Returns
    -------
    CrossValidation

    References
    ----------
    Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52.
    Bates, Hastie and Tibshirani (2024). Cross-validation: what does it estimate and how well does
    it do it? Journal of the American Statistical Association, 1434-1445.

    Examples
    --------
    >>> from concord import cross_validate, load_pbc
    >>> models = {"age": ["age"], "with bilirubin": ["age", "log(bili)"]}
    >>> result = cross_validate(models, load_pbc(), time="time", event="death", tau=1826)
    >>> result.differences[["measure", "estimate", "lower", "upper"]].round(2)
       measure  estimate  lower  upper
    0  harrell      0.21   0.13   0.28
    1      uno      0.22   0.14   0.29
    2      auc      0.25   0.16   0.34
    3    brier     -0.08  -0.11  -0.05
    """
    data = as_frame(data)
    tau = inputs.positive(tau, "tau")
    folds = inputs.number(folds, "folds", 2, _MOST_FOLDS, whole=True)
    repeats = inputs.number(repeats, "repeats", 1, _MOST_REPEATS, whole=True)
    seed = inputs.number(seed, "seed", 0, 2**63, whole=True)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"`n_jobs` must be a number of workers, or -1 for all, not {n_jobs!r}.")
    columns = Columns(
        time=time,
        event=event,
        event_value=event_value,
        competing_value=competing_value,
        cluster=cluster,
    )
    by_name = _as_learners(models, data, columns)
    terms = [term for learner in by_name.values() for term in learner.terms]
    dropout_terms = censoring_terms(data, censoring_by)
    cohort = complete_cases(data, columns, [*terms, *(dropout_terms or [])])
    chosen = censoring_design(dropout_terms, cohort)
    rows = data[cohort.kept]
    labels_tell_rows_apart = rows.index.is_unique and rows.index.to_frame().notna().all(axis=None)
    task = Task(rows if labels_tell_rows_apart else rows.reset_index(drop=True), cohort, tau)
    if any(isinstance(learner, LibraryLearner) for learner in by_name.values()):
        learners.refuse_copies_of_outcome(task)

    names = list(by_name)
    splits = draw_splits(cohort.outcome, tau, folds, repeats, seed)
    predictions, troubles = predict_out_of_fold(by_name, task, splits, seed, n_jobs)
    fold_notes.require_two_folds(troubles, names, folds)
    scores = _mean_ranks(predictions, splits)
    weighting = weighting_up_to(ScoredCohort.of_scores(cohort.outcome, scores, chosen), tau)
    assessment = FoldAssessment.average(
        [
            assess_scored_folds(weighting.outcome, of_repeat, labels, tau, _AT_TAU)
            for of_repeat, labels in zip(predictions, splits, strict=True)
        ]
    )

    notes = fold_notes.on_rows(cohort) + fold_notes.on_troubles(troubles, names)
    for step, (name, learner) in enumerate(by_name.items()):
        if (step, "brier") not in assessment.results:
            notes.append(fold_notes.on_no_probabilities(name))
        if not isinstance(learner, FunctionLearner):
            continue
        # Nothing but its numbers says what a function returns.
        doubt = fold_notes.doubt_about_function(name, step, assessment)
        if doubt:
            assessment = _without_brier(assessment, step)
            notes.append(doubt)
        elif (step, "brier") in assessment.results:
            notes.append(fold_notes.on_probabilities(name, step, assessment))
    notes += fold_notes.on_design(assessment, len(splits), repeats)
    notes.append(fold_notes.Note(weights_note(weighting)))

    warn(assessment.caution)
    for note in notes:
        if note.warns:
            warnings.warn(note.text, stacklevel=2)
    return CrossValidation(
        estimates=_estimates(assessment, names),
        differences=_differences(assessment, names),
        predictions=_risks(predictions, splits, names, rows.index),
        note=" ".join(note.text for note in notes),
    )


def _as_learners(models: Any, data: pd.DataFrame, columns: Columns) -> dict[Hashable, Learner]:
    if not isinstance(models, Mapping) or not models:
        raise ValueError('`models` must be a dict of models by name, such as {"Cox": ["age"]}.')
    outcome_names = outcome_columns(data, columns)
    by_name = {}
    for name, model in models.items():
        try:
            by_name[name] = learners.as_learner(model, data)
        except ValueError as error:
            raise ValueError(f"The model {shown(name)} cannot be used. {error}") from None
        for term in by_name[name].terms:
            if any(factor.column in outcome_names for factor in term.factors):
                raise ValueError(
                    f"The model {shown(name)} predicts from {shown(term.label)}, which is part of "
                    "the outcome."
                )
    return by_name


def _mean_ranks(predictions: list[list[Prediction]], splits: list[Integers]) -> list[Prediction]:
    """One score for each model: a subject's rank within its fold, averaged over the repeats."""
    ranks = [
        ranks_within_folds([prediction.ranking for prediction in of_repeat], labels)
        for of_repeat, labels in zip(predictions, splits, strict=True)
    ]
    filled = np.nan_to_num(ranks, nan=0.5)  # a fold with no risks says nothing either way
    return [Prediction(score) for score in filled.mean(axis=0)]


def _without_brier(assessment: FoldAssessment, step: int) -> FoldAssessment:
    results = {key: result for key, result in assessment.results.items() if key != (step, "brier")}
    return replace(assessment, results=results)


def _estimates(assessment: FoldAssessment, names: list[Hashable]) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": names[step], "measure": measure, **result.summary(measure)}
        for (step, measure), result in assessment.results.items()
    )


def _differences(assessment: FoldAssessment, names: list[Hashable]) -> pd.DataFrame:
    measures = dict.fromkeys(measure for _, measure in assessment.results)
    table = assessment.differences(combinations(range(len(names)), 2), measures)
    table = table.rename(columns={"from_step": "first", "step": "second", "estimator": "measure"})
    for column in ("first", "second"):
        table[column] = [names[step] for step in table[column]]
    return table


def _risks(
    predictions: list[list[Prediction]],
    splits: list[Integers],
    names: list[Hashable],
    rows: pd.Index,
) -> pd.DataFrame:
    tables = []
    for step, name in enumerate(names):
        for repeat, labels in enumerate(splits):
            prediction = predictions[repeat][step]
            risk = prediction.ranking if prediction.probability is None else prediction.probability
            columns = {"repeat": repeat + 1, "fold": labels, "row": rows.to_flat_index()}
            tables.append(pd.DataFrame({"model": [name] * len(rows), **columns, "risk": risk}))
    return pd.concat(tables, ignore_index=True)
