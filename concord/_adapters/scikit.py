"""scikit-survival's estimators, alone or inside a pipeline, search, stack or wrapper."""

from typing import Any

import numpy as np
import pandas as pd

from concord._adapters.library import LibraryAdapter, plain_columns
from concord._estimators import inputs
from concord._kernels.arrays import Floats
from concord._models.cohort_model import past_follow_up

_BLOCK = 1000  # subjects at a time: each one's curve has a point for every training time
# scikit-survival marks a model of survival times only by this private flag, which is then false.
_PREDICTS_RISK = "_predict_risk_score"


class ScikitAdapter(LibraryAdapter):
    def __init__(self, model: Any) -> None:
        self.model = model
        self.layers = _layers(model)
        self.estimator = self.layers[-1]
        self.is_cox = type(self.estimator).__name__.startswith(("CoxPH", "Coxnet"))
        # A search passes on no curves, so they come from the estimator itself, or from its stack.
        stacks = (layer for layer in self.layers if hasattr(layer, "final_estimator_"))
        self.curve_layer = next(stacks, self.estimator)
        offers_curves = hasattr(self.curve_layer, "predict_survival_function")
        self.has_curves = offers_curves and _has_fitted_curves(self.estimator)

    def features(self, candidates: pd.DataFrame) -> pd.DataFrame:
        reader = _input_layer(self.layers)
        names = getattr(reader, "feature_names_in_", candidates.columns)
        needed = getattr(reader, "n_features_in_", len(names))
        if needed != len(names):
            raise ValueError(
                f"The model was fitted on {needed} unnamed columns, and the data have "
                f"{len(names)} besides the outcome. Pass only those columns, in order."
            )
        features = plain_columns(candidates, names)
        is_incomplete = features.isna().any(axis="columns")
        if is_incomplete.any():
            try:  # some models, and pipelines that impute, can score incomplete rows
                self.model.predict(features[is_incomplete])
            except ValueError:
                return features[~is_incomplete]
        return features

    def score(self, features: Any, time: float | None) -> Floats:
        """The model's predictions, negated if they are survival times."""
        prediction = inputs.array(self.model.predict(features), "risk").astype(float)
        return prediction if _predicts_risk(self.model) else -prediction

    def survival(self, features: Any, times: Floats) -> Floats:
        if hasattr(self.estimator, "baseline_survival_"):  # a Cox model: no need for whole curves
            baseline = _read_curves([self.estimator.baseline_survival_], times)
            return baseline ** np.exp(self.model.predict(features))[:, None]
        rows = getattr(features, "iloc", features)
        wrappers = self.layers[: self.layers.index(self.curve_layer)]
        blocks = []
        for start in range(0, features.shape[0], _BLOCK):
            block = _transformed(wrappers, rows[start : start + _BLOCK])
            curves = self.curve_layer.predict_survival_function(block)
            blocks.append(_read_curves(curves, times))
        return np.concatenate(blocks)

    def require_follow_up(self, features: Any, horizon: float) -> None:
        end = self.estimator.unique_times_[-1]
        if horizon > end:
            raise past_follow_up(horizon, end, "")


def is_fitted(model: Any) -> bool:
    """By scikit-learn's convention, but the support vector machines start with some set to None."""
    attributes = (item for layer in _layers(model) for item in vars(layer).items())
    return any(name.endswith("_") and value is not None for name, value in attributes)


def is_survival_model(model: Any) -> bool:
    """Whether a fitted model's predictions come from scikit-survival."""
    return _is_from_scikit_survival(_layers(model)[-1])


def holds_survival_model(model: Any) -> bool:
    """The same for an unfitted model, whose layers show only in its parameters."""
    if not hasattr(model, "get_params"):
        return False
    return any(map(_is_from_scikit_survival, [model, *model.get_params(deep=True).values()]))


def _is_from_scikit_survival(estimator: Any) -> bool:
    return any(base.__module__.startswith("sksurv") for base in type(estimator).__mro__)


def _read_curves(curves: Any, times: Floats) -> Floats:
    """Step functions that share their steps, at `times`. Before the first step, survival is 1."""
    steps = curves[0].x
    last_step = np.searchsorted(steps, times, "right") - 1
    step_times = steps[np.maximum(last_step, 0)]
    survival = np.array([np.atleast_1d(curve(step_times)) for curve in curves])
    return np.where(last_step < 0, 1.0, survival)


def _predicts_risk(model: Any) -> bool:
    """Whether a higher prediction means an earlier event."""
    *wrappers, estimator = _layers(model)
    ensembles = [layer for layer in wrappers if hasattr(layer, "final_estimator_")]
    is_average = type(estimator).__name__ in ("MeanEstimator", "MeanRankEstimator")
    if not (ensembles and is_average):
        return bool(getattr(estimator, _PREDICTS_RISK, True))
    # An average learns nothing from the outcome, so it points the way of its members.
    ensemble = ensembles[-1]
    if hasattr(ensemble, "fitted_models_"):  # a selection keeps each member's fit in every fold
        members = [folds.base_estimators[0] for folds in ensemble.fitted_models_]
    else:
        members = ensemble.estimators_
    directions = {_predicts_risk(member) for member in members}
    if len(directions) > 1:
        raise ValueError(
            "The model averages risks with survival times, which point opposite ways. Average "
            "models of one kind, or stack them under a survival model."
        )
    return directions.pop()


def _layers(model: Any) -> list[Any]:
    """From the model itself to the estimator that makes its predictions."""
    inner = _wrapped_by(model)
    return [model] if inner is None else [model, *_layers(inner)]


def _wrapped_by(model: Any) -> Any:
    """The model that a pipeline, search, stack or wrapper hands on to, or else None."""
    if hasattr(model, "steps"):
        _, last_step = model.steps[-1]
        return last_step
    if hasattr(model, _PREDICTS_RISK):  # it says for itself which way it points
        return None
    for name in ("best_estimator_", "final_estimator_"):
        if hasattr(model, name):
            return getattr(model, name)
    if hasattr(model, "estimators_"):  # a forest, whose `estimator_` is only a template
        return None
    return getattr(model, "estimator_", None)


def _input_layer(layers: list[Any]) -> Any:
    """The outermost layer that reads the columns, and does not just pass them on."""
    for layer in layers:
        if hasattr(layer, "n_features_in_") or _transforms_features(layer):
            return layer
    return None


def _transformed(layers: list[Any], features: Any) -> Any:
    """The columns after all the pipelines and selections, such as RFE, among these layers."""
    for layer in layers:
        if hasattr(layer, "get_support"):
            features = layer.transform(features)
        for _, step in getattr(layer, "steps", [])[:-1]:
            if hasattr(step, "transform"):  # and so is not "passthrough"
                features = step.transform(features)
    return features


def _transforms_features(layer: Any) -> bool:
    return hasattr(layer, "steps") or hasattr(layer, "final_estimator_")


def _has_fitted_curves(estimator: Any) -> bool:
    """Coxnet, boosting and forests have curves only with some of their settings."""
    return (
        getattr(estimator, "fit_baseline_model", True)
        and getattr(estimator, "loss", "coxph") == "coxph"
        and not getattr(estimator, "low_memory", False)
        and hasattr(estimator, "unique_times_")
    )
