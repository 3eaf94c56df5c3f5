"""How `evaluate` and `cross_validate` say which censoring weights they used."""

from concord._display.typography import p_is
from concord._validation.dropout import Weighting


def weights_note(weighting: Weighting) -> str:
    if weighting.weights == "chosen":
        return "The censoring weights are from your Cox model of drop-out."
    usual = "The censoring weights are the usual ones, from one Kaplan-Meier curve"
    if weighting.pools_unlike_strata:
        usual += " at the horizon, where the strata differ in follow-up"
    elif weighting.strata_differ:
        usual = "The censoring weights are from each stratum's own Kaplan-Meier curve"
    if weighting.check.status != "failed":
        return f"{usual}."
    who = "Higher" if weighting.high_risk_leave_sooner else "Lower"
    p_value = p_is(weighting.check.p_value)
    if weighting.is_uncorrected:
        return f"{usual}, although drop-out appears to depend on risk ({p_value})."
    text = (
        f"{who}-risk subjects appear to drop out sooner ({p_value}), so the censoring weights are "
        'from Kaplan-Meier curves within groups of risk. censoring_by="1" gives the usual weights.'
    )
    if weighting.high_risk_leave_sooner and weighting.outcome.competing is None:
        text += " If some of the censored died of other causes, name that as `competing_value`."
    return text
