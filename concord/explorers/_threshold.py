"""A classifier at every threshold."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from concord._display.typography import formatted
from concord._estimators import inputs
from concord._estimators.harrell import binary_c
from concord._kernels.arrays import Flags, Floats
from concord.explorers._embedding import Explorer, embed

_CASE_COLOUR = "#CC79A7"


class _Roc(NamedTuple):
    false_positive_rate: Floats
    recall: Floats
    area: float


def threshold(outcome: ArrayLike, probability: ArrayLike, *, start: float = 0.5) -> Explorer:
    """Move a threshold, and see the confusion matrix, its measures and its point on the ROC curve.

    `outcome` is 1 for a case and 0 otherwise. A patient is flagged when their `probability` is at
    or above the threshold, which begins at exactly `start` and moves in steps of 0.01.
    """
    from sklearn.metrics import roc_curve  # slow to import, and no other explorer needs it

    auroc = binary_c(outcome, probability).estimate
    case = inputs.flags(outcome, "outcome")
    risk = inputs.numbers(probability, "probability")
    if risk.min() < 0 or risk.max() > 1 or not 0 <= start <= 1:
        raise ValueError("`probability` and `start` must lie between 0 and 1.")
    thresholds = sorted({float(start), *(percent / 100 for percent in range(101))})
    steps = [_measures(case, risk, cut) for cut in thresholds]
    opening = thresholds.index(float(start))
    false_positive_rate, recall, _ = roc_curve(case, risk)
    roc = _Roc(false_positive_rate, recall, auroc)
    jitter = np.arange(len(risk), dtype=float) * 0.618 % 1  # even, with no random draw

    still = Figure(figsize=(7, 3), layout="constrained")
    left, right = still.subplots(1, 2, width_ratios=[3, 2])
    _draw_patients(left, case, risk, jitter, start)
    _draw_roc(right, roc, steps[opening])

    data = {
        "patients": np.column_stack([risk, case, jitter.round(2)]).tolist(),
        "roc": np.column_stack([false_positive_rate, recall]).round(4).tolist(),
        "auroc": auroc,
        "steps": steps,
        "start": opening,
    }
    return embed(
        "threshold",
        data,
        still,
        caption="Left: each dot is a patient, and those to the right of the threshold are flagged. "
        "Right: the ROC curve, with a diamond at this threshold.",
        alt="The predicted probabilities of cases and non-cases, beside the ROC curve.",
    )


def _measures(case: Flags, risk: Floats, cut: float) -> dict[str, Any]:
    """The confusion matrix at one threshold, and its ratios. An undefined ratio is None."""
    flagged = risk >= cut
    tp = int(np.sum(case & flagged))
    fn = int(np.sum(case & ~flagged))
    fp = int(np.sum(~case & flagged))
    tn = int(np.sum(~case & ~flagged))
    return {
        "threshold": cut,
        "label": _label(cut),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "accuracy": _ratio(tp + tn, len(case)),
        "recall": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "ppv": _ratio(tp, tp + fp),
        "npv": _ratio(tn, tn + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _label(cut: float) -> str:
    """Two decimals, or more if the threshold has them."""
    return f"{cut:.2f}" if round(cut, 2) == cut else f"{cut:g}"


def _draw_patients(axes: Axes, case: Flags, risk: Floats, jitter: Floats, cut: float) -> None:
    colours = np.where(case, _CASE_COLOUR, "#777777")
    axes.scatter(risk, case + 0.7 * (jitter - 0.5), s=9, c=colours)
    axes.axvline(cut, color="black")
    axes.set(xlim=(0, 1), xlabel="Predicted probability", title=f"Threshold {_label(cut)}")
    axes.set_yticks([0, 1], ["Non-cases", "Cases"])


def _draw_roc(axes: Axes, roc: _Roc, step: dict[str, Any]) -> None:
    axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1)
    axes.plot(roc.false_positive_rate, roc.recall, color="black")
    axes.plot(1 - step["specificity"], step["recall"], "D", color=_CASE_COLOUR)
    axes.set(xlabel="False positive rate", ylabel="Recall", aspect=1)
    axes.set_title(f"AUROC {formatted(roc.area, '.3f')}")
