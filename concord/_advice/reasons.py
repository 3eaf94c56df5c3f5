"""The one place where checks and advice become sentences."""

import numpy as np

from concord._advice.choice import FEW_EVENTS, Advice, choose, few_are_followed, has_coarse_times
from concord._display.typography import p_is
from concord._estimators.kaplan_meier import SMALLEST_STABLE_G
from concord._estimators.registry import ESTIMATORS
from concord._models.checks import Check

COARSE_TIMES = (
    "Many events share the same time, as happens with whole years. Events at the same time are "
    "not compared, so C is for the times as recorded. It tends to be higher than with exact times."
)
_FEW_FOLLOWED = f"the chance of still being followed is below {SMALLEST_STABLE_G:.0%}"


def describe(check: Check) -> str:
    """What a check found, and the remedy. It names no option, so any interface can print it."""
    wording = {
        "proportional_hazards": _proportional_hazards,
        "shape": _shape,
        "censoring": _censoring,
    }
    text = wording[check.name](check)
    return f"In the model of the competing event: {text}" if check.is_competing else text


def reasons(advice: Advice) -> list[str]:
    """The reasons that `recommend` gives. The last is the conclusion."""
    sentences = [_sample_size(advice)]
    for check in advice.checks.values():
        if check.status != "passed" or not check.is_competing:
            sentences.append(describe(check))
    if advice.is_score_only:
        sentences.append("lifelines keeps only the risk score. To check each term, use `fit_cox`.")
    if has_coarse_times(advice.model.outcome):
        sentences.append(COARSE_TIMES)
    return [*sentences, _gonen_heller(advice), _horizon(advice), _conclusion(advice)]


def _proportional_hazards(check: Check) -> str:
    if check.status == "untested":
        return (
            "Proportional hazards cannot be tested: the events are too few, or at too few "
            "different times."
        )
    if check.status == "passed":
        return f"The test of proportional hazards does not reject ({_adjusted(check)})."
    finding = (
        f"The effect of {check.term} appears to change with time, so hazards may not be "
        f"proportional ({_adjusted(check)})."
    )
    if check.shape_fails:
        return f"{finding} Correct any non-linearity first, since it can fail this test too."
    return (
        f"{finding} Leaving out a strong predictor can cause this. Otherwise the usual remedy is "
        "to stratify by the predictor at fault, in a few groups."
    )


def _shape(check: Check) -> str:
    if check.status == "untested":
        return "The shape of the risk score cannot be tested in these data."
    if check.status == "passed" and np.isnan(check.p_value):
        return "The risk score takes at most two values, so there is no linearity to test."
    if check.status == "passed":
        return f"The tests of linearity do not reject ({_adjusted(check)})."
    if check.term_fails:
        return (
            f"The log hazard appears non-linear in {check.term} ({_adjusted(check)}). "
            f"Try spline({check.term})."
        )
    finding = f"The log hazard appears non-linear in the risk score ({_adjusted(check)})."
    if check.term is None:
        return f"{finding} A transformation or an interaction may be missing."
    return (
        f"{finding} No one term explains it. Try spline({check.term}) first, then the other "
        "terms, or an interaction."
    )


def _censoring(check: Check) -> str:
    if check.status == "untested":
        return (
            "Whether drop-out depends on risk cannot be tested: the score does not vary among "
            "those who could have left."
        )
    if np.isnan(check.p_value):
        return "Nobody drops out before the last time that is scored."
    figures = p_is(check.p_value)
    if not np.isnan(check.hazard_ratio):
        ratio = f"hazard ratio {check.hazard_ratio:.2f} per SD of the score's normalised ranks"
        figures = f"{ratio}, {figures}"
    if check.status == "passed":
        return f"There is no clear sign that drop-out depends on risk ({figures})."
    return (
        f"Drop-out appears to depend on risk ({figures}). The usual weights do not correct "
        "for that."
    )


def _adjusted(check: Check) -> str:
    return f"adjusted {p_is(check.p_value)}"


def _sample_size(advice: Advice) -> str:
    outcome = advice.model.outcome
    events = outcome.event.sum()
    counted = outcome.events_before(advice.tau)
    text = (
        f"There are {events:,} events in {len(outcome.time):,} subjects: "
        f"{1 - outcome.ended.mean():.0%} are censored."
    )
    if counted < events:
        text += f" Of the events, {counted:,} come before the horizon."
    if counted < FEW_EVENTS:
        text += f" With fewer than {FEW_EVENTS}, intervals may cover too seldom."
    return (
        f"{text} A model's C on its own data is optimistic, so correct it by the bootstrap, as "
        "`Report` does."
    )


def _gonen_heller(advice: Advice) -> str:
    if advice.why_not_gonen_heller:
        return f"Gönen-Heller does not apply: {advice.why_not_gonen_heller}."
    if not advice.with_gonen_heller:
        return "Leave out Gönen-Heller: it is only as good as the model, which is in doubt."
    return (
        "You may add Gönen-Heller, as the C over all time that the model implies. But a test that "
        "does not reject proves nothing, and its interval holds only if the model is right."
    )


def _horizon(advice: Advice) -> str:
    outcome = advice.model.outcome
    if advice.tau is None:
        if few_are_followed(outcome, outcome.time[outcome.event].max()):
            return (
                f"The rule gives no horizon: from the first event on, {_FEW_FOLLOWED}. "
                "So C is a rough guide."
            )
        return "No horizon is needed: enough subjects are followed right up to the last event."
    if not advice.tau_is_given:
        where = "" if advice.tau == choose(outcome).tau else " in a sizeable group of risk"
        return (
            f"The data chose the horizon: from about {advice.tau:g}, {_FEW_FOLLOWED}{where}. So C "
            "is about the events before then, not all time. If another time matters clinically, "
            "give it as `tau`."
        )
    text = f"The horizon, {advice.tau:g}, is yours."
    if few_are_followed(outcome, advice.tau):
        text += f" But by then {_FEW_FOLLOWED}, so the interval may cover too seldom."
    return text


def _conclusion(advice: Advice) -> str:
    model = advice.model
    outcome = model.outcome
    title = ESTIMATORS[advice.estimator].title
    sentences = [f"So report {title}, which judges the ranking by the outcomes."]
    if advice.estimator == "harrell":
        sentences.append("With nobody censored it equals Uno's.")
    if advice.dropout.is_switched:
        sentences.append(
            "Take its weights within groups of risk, as `evaluate` and `Report` do, and give C "
            "with the usual weights beside it."
        )
    if outcome.competing is not None:
        time = min(model.ranking_time(advice.tau), model.follow_up.min())  # a stratum may end first
        sentences.append(
            f"Use Wolbers' form: give `competing=`, and rank by `predict_risk` at {time:.10g}."
        )
    if outcome.strata is not None:
        sentences.append("Give `strata=`, so that subjects are compared only within a stratum.")
    if outcome.cluster is not None:
        sentences.append(
            "Give `cluster=` for its interval. The test of proportional hazards does not allow "
            "for clusters."
        )
    if outcome.cluster_caution:
        sentences.append(outcome.cluster_caution)
    return " ".join(sentences)
