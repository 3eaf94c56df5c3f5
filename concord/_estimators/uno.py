"""Uno's C: Harrell's pairs, weighted to stand in for the pairs that censoring hides.

        Σ  δᵢ I(Tᵢ < Tⱼ, Tᵢ < τ) I(riskᵢ > riskⱼ) / G(Tᵢ-)²
    C = ───────────────────────────────────────────────────
        Σ  δᵢ I(Tᵢ < Tⱼ, Tᵢ < τ) / G(Tᵢ-)²

G(t-) is the chance of not being censored before t. A pair is seen only if both its subjects are
still followed at the earlier event, so it weighs 1/G for each of them.
"""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from dataclasses import replace

from numpy.typing import ArrayLike

from concord._estimators import inputs
from concord._estimators.censoring import CoxWeights, end_of_study, require_model
from concord._estimators.censoring_weights import MarginalWeights
from concord._estimators.outcome import Outcome, Tau
from concord._estimators.results import Concordance, Estimates
from concord._estimators.scoring import Estimator, Scoring, checked_result, scoring_of
from concord._estimators.stability import caution_about_weights


def estimate(scoring: Scoring, tau: Tau, with_se: bool) -> Estimates:
    """Weigh every pair by 1/G for its event and 1/G for its partner, and then count as Harrell.

    The partner is a `survivor`, who outlives the event, or else had a `competing` event first.
    """
    outcome = scoring.outcome
    weights = outcome.censoring.of_pairs(outcome, tau)
    if not with_se:
        return scoring.pairs.concordance(tau, weights, with_se=False)
    # The same C, by way of each subject's sums, which also show whether a few weights dominate.
    sums = scoring.pairs.sums(tau, weights)
    caution = caution_about_weights(scoring.pairs, tau, weights, sums)
    return sums.estimates(outcome)._replace(caution=caution)


UNO = Estimator(
    "uno",
    "Uno",
    "Uno's C",
    estimate,
    needs={"no entry": "its weights allow for censoring, but not for delayed entry"},
    target="all pairs",
)


def uno(
    time: ArrayLike,
    event: ArrayLike,
    risk: ArrayLike,
    *,
    tau: float | None = None,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    censoring: tuple[ArrayLike, ArrayLike] | None = None,
    convention: str = "concord",
    competing: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    censoring_by: ArrayLike | None = None,
) -> Concordance:
    """Uno's C: Harrell's pairs, each weighted by 1/G(t-)² to stand in for those lost to censoring.

    G is the Kaplan-Meier curve of censoring. The result estimates C truncated at `tau`, if
    censoring is unrelated to risk. When a few subjects dominate the weights, it warns and suggests
    a `tau`.

    Parameters
    ----------
    time, event, risk, tau, weights, convention, competing, cluster
        As in `harrell`. The sampling `weights` are used for G too.
    strata : array-like, optional
        Groups. Subjects are compared only within their own, and each has its own G. But ten or
        more strata of fewer than 20 rows, such as matched pairs, share one G.
    censoring : (time, event), optional
        Another sample to estimate G from. Its `event` marks events of any kind.
    censoring_by : array-like or data frame, optional
        Predictors of drop-out, with a row for each subject. Each subject's G then comes from a Cox
        model of censoring. That removes the bias if the model is right, and adds noise. As in R's
        pec, the model is fitted to follow-up past `tau` too, until several are censored together.

    Returns
    -------
    Concordance
        The estimate, its standard error and the counts of pairs, which leave out Uno's weights.

    Notes
    -----
    The standard error is the infinitesimal jackknife, with the risks and G held fixed. Under heavy
    censoring with no `tau`, or with few events, the interval covers less often than it claims.

    References
    ----------
    Uno, Cai, Pencina, D'Agostino and Wei (2011). On the C-statistics for evaluating overall
    adequacy of risk prediction procedures with censored survival data. Statistics in Medicine 30,
    1105-1117.

    Gerds, Kattan, Schumacher and Yu (2013). Estimating a time-dependent concordance index for
    survival prediction models with covariate dependent censoring. Statistics in Medicine 32,
    2173-2184.

    Examples
    --------
    >>> from concord import uno
    >>> result = uno(time=[2, 3, 5, 8, 9], event=[1, 0, 1, 1, 0], risk=[4, 1, 2, 3, 0], tau=6)
    >>> round(result.estimate, 3)
    0.765
    """
    options = {"strata": strata, "weights": weights, "competing": competing, "cluster": cluster}
    outcome = Outcome.checked(time, event, risk=risk, censoring_by=censoring_by, **options)
    scoring = scoring_of(outcome, risk, convention)
    rules = scoring.rules  # of the convention: concord's, R's or scikit-survival's
    if censoring_by is None:
        sample = None if censoring is None else _checked_sample(censoring)
        marginal = MarginalWeights(rules.g_before_event, rules.pools_small_strata, sample)
        outcome = replace(outcome, censoring=marginal)
    elif censoring is not None or not rules.g_before_event:
        other = "`censoring`" if censoring is not None else f"the {convention} convention"
        raise ValueError(f"`censoring_by` and {other} each say what G is. Use one of them.")
    else:
        predictors = inputs.matrix(censoring_by, "censoring_by", len(outcome.time))
        modelled = CoxWeights(predictors, until=end_of_study(outcome, inputs.horizon(tau)))
        outcome = replace(outcome, censoring=modelled)
        require_model(outcome, modelled)
    return checked_result(replace(scoring, outcome=outcome), UNO, tau)


def _checked_sample(censoring: tuple[ArrayLike, ArrayLike]) -> Outcome:
    if not isinstance(censoring, tuple | list) or len(censoring) != 2:
        raise ValueError("`censoring` must be a (time, event) pair.")
    time, event = censoring
    inputs.shared_labels(**{"censoring[0]": time, "censoring[1]": event})
    time = inputs.non_negative(time, "censoring[0]")
    return Outcome(time, inputs.flags(event, "censoring[1]", len(time)))
