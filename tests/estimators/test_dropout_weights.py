"""Weights that depend on risk: from a Cox model of drop-out, or within groups of risk."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from concord import at_horizon, harrell, uno
from concord._estimators import cox_fit
from concord._estimators.censoring import CoxWeights
from concord._estimators.outcome import Outcome
from concord._estimators.risk_groups import groups_of, in_groups
from concord._estimators.scoring import Prediction, Scoring
from concord._estimators.status import Status
from concord._estimators.uno import UNO
from tests.estimators import oracles

pytestmark = pytest.mark.filterwarnings("ignore:A few .* dominate")


def study(seed, n=60):
    """Those likely to drop out also have the competing event early, with a large weight."""
    rng = np.random.default_rng(seed)
    risk, z = rng.normal(size=(2, n))
    times = rng.exponential(np.exp([-risk, -1.5 * z, -z]))
    cause = times.argmin(axis=0)
    return Outcome(
        times.min(axis=0), cause == 0, cause == 1, censoring=CoxWeights(z[:, None])
    ), risk


def uno_of(outcome, risk, tau=0.8, **options):
    return Scoring(outcome, Prediction(risk)).estimates(UNO, tau, **options)


def test_it_is_pecs_value_with_competing_events():
    data = pd.read_csv(Path(__file__).parents[1] / "reference" / "competing_with_dropout.csv")
    other = data.status == 2
    result = uno(data.time, data.status == 1, data.r, competing=other, censoring_by=data.z, tau=0.6)
    assert result.estimate == pytest.approx(0.5265392, abs=1e-7)


@pytest.mark.filterwarnings("ignore:It appears your weights are not integers")  # lifelines
@pytest.mark.parametrize("strata", [1, 2, 15], ids=["no strata", "large strata", "small strata"])
def test_every_mix_of_options_is_the_pair_by_pair_count(strata):
    lifelines = pytest.importorskip("lifelines")
    for seed, (weighted, clustered) in enumerate(product([False, True], repeat=2)):
        outcome, risk = study(seed)
        row = np.arange(len(risk))
        z = outcome.censoring.predictors[:, 0]
        options = {"competing": outcome.competing.tolist(), "strata": (row % strata).tolist()}
        options["weights"] = (0.5 + weighted * (row % 4)).tolist()
        if clustered:
            options["cluster"] = (row % 30).tolist() if strata == 1 else options["strata"]
        frame = pd.DataFrame({"t": outcome.time, "lost": ~outcome.ended, "z": z})
        frame = frame.assign(s=oracles.censoring_groups(options["strata"]), w=options["weights"])
        tight = {"precision": 1e-13, "r_precision": 1e-16}
        peer = lifelines.CoxPHFitter()
        peer.fit(frame, "t", "lost", strata="s", weights_col="w", fit_options=tight)
        ratio = np.exp(peer.params_["z"] * z).tolist()
        scored = outcome.time.tolist(), outcome.event.tolist(), risk.tolist()
        for tau in (0.5, None):
            result = uno(*scored, censoring_by=z, tau=tau, **options)
            expected = oracles.concordance(*scored, censoring_ratio=ratio, tau=tau, **options)
            assert (result.estimate, result.se) == pytest.approx(expected, abs=1e-7), (seed, tau)


def test_each_subjects_inverse_g_is_from_the_baseline_hazard():
    outcome, _ = study(0)
    at = np.minimum(outcome.time, 0.4)
    beta = outcome.censoring.model(outcome).fit.coefficients[0]
    ratio = np.exp(outcome.censoring.predictors @ beta)
    ones = np.ones(len(at))
    hazard = [oracles.censoring_hazard(outcome.time, outcome.ended, ones, ratio, t) for t in at]
    assert Status(outcome, 0.4).inverse_g == pytest.approx(np.exp(hazard * ratio))


@pytest.mark.parametrize("seed", range(5))
def test_counts_as_weights_agree_with_copies(seed):
    outcome, risk = study(seed, n=200)
    counts = np.random.default_rng(seed).integers(0, 4, len(risk))
    # Copies of a drop-out would tie, and Efron's method, like R's, tells ties from weights.
    counts[~outcome.ended] = np.minimum(counts[~outcome.ended], 1)
    rows = np.arange(len(risk)).repeat(counts)
    copies = uno_of(outcome.take(rows), risk[rows]).estimate
    for with_se in (False, True):
        weighted = uno_of(outcome.resampled(counts), risk, with_se=with_se).estimate
        assert weighted == pytest.approx(copies, abs=1e-8)


@pytest.mark.parametrize("modelled", [False, True])
def test_a_stack_is_scored_sample_by_sample_each_to_its_own_horizon(modelled):
    outcomes, risks = zip(*(study(seed) for seed in range(4)), strict=True)
    names = ["time", "event", "competing"]
    columns = {name: np.concatenate([getattr(one, name) for one in outcomes]) for name in names}
    predictors = np.concatenate([one.censoring.predictors for one in outcomes])
    stack = Outcome(**columns, censoring=CoxWeights(predictors), samples=len(outcomes))
    if not modelled:
        stack, *outcomes = (one.with_usual_weights() for one in (stack, *outcomes))
    taus = np.array([0.3, 0.5, 0.8, np.inf])
    together = uno_of(stack, np.concatenate(risks), taus)
    for sample, arguments in enumerate(zip(outcomes, risks, taus, strict=True)):
        alone = uno_of(*arguments)
        assert together.estimate[sample] == pytest.approx(alone.estimate[0], abs=1e-10)
        assert together.influence[sample] == pytest.approx(alone.influence[0], abs=1e-10)


def test_scores_and_horizons_share_one_fit(monkeypatch):
    fits = []
    fit = cox_fit.fit
    monkeypatch.setattr(cox_fit, "fit", lambda *args, **kw: fits.append(1) or fit(*args, **kw))
    outcome, risk = study(0)
    for ranking, tau in product([risk, -risk], [0.5, 0.8]):
        uno_of(outcome, ranking, tau)
    assert len(fits) == 1


def test_a_predictor_that_is_constant_in_a_subgroup_is_harmless():
    outcome, risk = study(0)
    padded = replace(
        outcome, censoring=CoxWeights(np.column_stack([np.ones(60), outcome.censoring.predictors]))
    )
    assert uno_of(padded, risk).estimate == pytest.approx(uno_of(outcome, risk).estimate)


def test_weights_too_large_to_work_out_give_no_estimate():
    outcome, risk = study(0, n=20_000)
    outcome.time[:2] = outcome.time.max() + [1, 2]  # an event, outlived by a certain drop-out
    outcome.event[:2] = True, False
    outcome.competing[:2] = False
    outcome.censoring.predictors[1] = 6
    assert np.isnan(uno_of(outcome, risk, np.inf, with_se=False).estimate)
    with pytest.raises(ValueError, match="earlier tau"):
        uno(outcome.time, outcome.event, risk, censoring_by=outcome.censoring.predictors)


@pytest.mark.parametrize("follow_up", ["end of study", "straggler", "whole years", "two waves"])
def test_a_cox_model_is_right_when_many_are_censored_together(follow_up):
    rng = np.random.default_rng(3)
    risk = rng.normal(size=40_000)
    event_time = rng.exponential(np.exp(-risk))
    leaves = rng.exponential(2 * np.exp(risk / 2))
    if follow_up == "whole years":
        event_time, leaves = np.ceil(4 * event_time) / 4, np.ceil(4 * leaves) / 4
    if follow_up == "two waves":
        leaves = np.where(rng.logistic(size=len(risk)) < 0.4 + 0.3 * risk, 0.3, 2)
    if follow_up in ("end of study", "straggler"):
        leaves = np.minimum(leaves, 1)
    if follow_up == "straggler":
        leaves[event_time.argmax()] = 1.01
    time = np.minimum(event_time, leaves)
    result = uno(time, event_time <= leaves, risk, tau=1, censoring_by=risk)
    uncensored = harrell(event_time, np.ones(len(risk)), risk, tau=1)
    assert result.estimate == pytest.approx(uncensored.estimate, abs=2 * result.se)
    outcome = Outcome(time, event_time <= leaves, censoring=CoxWeights(risk[:, None], until=1))
    observed = Status(outcome, 1.0).risk
    assert observed.estimate == pytest.approx(np.mean(event_time <= 1), abs=2 * observed.se)


def grouped_study(seed, **options):
    outcome, risk = study(seed)
    groups = np.digitize(outcome.censoring.predictors[:, 0], [-0.4, 0.4])
    tied = np.ceil(outcome.time * 20) / 20
    return in_groups(replace(outcome, time=tied, **options), groups, options.get("strata")), risk


@pytest.mark.parametrize("seed", range(8))
def test_weights_within_groups_give_the_pair_by_pair_count(seed):
    row = np.arange(60)
    options = {"weights": 0.5 + row % 3, "strata": row % 2, "cluster": row % 30}
    options = {name: options[name] for k, name in enumerate(options) if seed >> k & 1}
    outcome, risk = grouped_study(seed, **options)
    risk = risk.round(1)
    lists = {name: getattr(outcome, name).tolist() for name in (*options, "competing")}
    for tau in (0.5, np.inf):
        expected = oracles.concordance(
            outcome.time.tolist(),
            outcome.event.tolist(),
            risk.tolist(),
            uno=True,
            tau=tau,
            risk_groups=groups_of(outcome).tolist(),
            **lists,
        )
        result = uno_of(outcome, risk, tau)
        assert (result.estimate[0], result.se[0]) == pytest.approx(expected, abs=1e-10)
        assert uno_of(outcome, risk, tau, with_se=False).estimate[0] == pytest.approx(expected[0])


def test_the_observed_risk_is_the_mean_of_the_groups_own_curves():
    outcome, _ = grouped_study(1)
    risks = []
    for group in groups_of(outcome):
        rows = outcome.take(groups_of(outcome) == group)
        arguments = rows.time, rows.event, np.full(len(rows.time), 0.5)
        table = at_horizon(*arguments, horizon=0.22, competing=rows.competing)
        risks.append(table.set_index("measure").loc["observed", "estimate"])
    assert Status(outcome, 0.22).risk.estimate == pytest.approx(np.mean(risks))


def test_a_subset_and_a_resample_keep_the_whole_cohorts_curves():
    outcome, risk = grouped_study(2)
    counts = np.random.default_rng(0).integers(3, size=60)
    rows = np.arange(60).repeat(counts)
    whole = Status(outcome, 0.3).inverse_g
    assert Status(outcome.take(rows).take(rows > 9), 0.3).inverse_g == pytest.approx(
        whole[rows[rows > 9]]
    )
    resampled = uno_of(outcome.resampled(counts), risk, with_se=False).estimate
    assert resampled == pytest.approx(uno_of(outcome.take(rows), risk[rows]).estimate)
