"""The drop-out procedure: its check, its weights, and the coverage of the two together."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test

from concord import fit_cox, recommend, uno
from concord._advice.choice import advise
from concord._estimators.outcome import Outcome
from concord._estimators.risk_groups import groups_of
from concord._estimators.scoring import Prediction
from concord._estimators.status import Status
from concord._models.assess import assess
from concord._validation.dropout import ScoredCohort
from concord._validation.horizons import weighting_up_to
from tests.estimators import oracles

TAU = 0.5


def study(log_hazard_ratio, n=1000, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.normal(size=n)
    time = rng.exponential(size=n) / np.exp(score)
    leaves = rng.exponential(size=n) / np.exp(log_hazard_ratio * score)
    return Outcome(np.minimum(time, leaves), time <= leaves), score


def decide(outcome, *scores, **options):
    predictions = [Prediction(score, is_log_hazard=True) for score in scores]
    return ScoredCohort.of_scores(outcome, predictions, **options).weighting(TAU)


def advised(dropout, score):
    return assess(dropout.outcome, [Prediction(score)], TAU, estimators=["uno"]).results[0, "uno"]


def test_for_two_groups_the_check_is_the_log_rank_test_up_to_the_horizon():
    outcome, score = study(0.1)
    high = score > 0
    left = ~outcome.event & (outcome.time < TAU)
    expected = logrank_test(outcome.time[high], outcome.time[~high], left[high], left[~high])
    assert decide(outcome, high * 1.0).check.p_value == pytest.approx(expected.p_value)


def test_after_a_failed_check_each_fifth_has_its_own_kaplan_meier_weights():
    outcome, score = study(-0.5, n=400)
    dropout = decide(outcome, score)
    assert (dropout.check.status, dropout.weights) == ("failed", "risk_groups")
    rows = outcome.time.tolist(), outcome.event.tolist(), score.tolist()
    fifths = pd.qcut(score, 5, labels=False).tolist()
    expected, _ = oracles.concordance(*rows, uno=True, tau=TAU, risk_groups=fifths)
    assert advised(dropout, score).estimate == pytest.approx(expected)


@pytest.mark.parametrize("log_hazard_ratio", [0, 0.5])
@pytest.mark.parametrize("chosen", [False, True])
def test_what_follows_the_horizon_changes_nothing(log_hazard_ratio, chosen):
    outcome, score = study(log_hazard_ratio)
    discharged = (outcome.time > TAU + 0.01) & (score < 0)
    other = Outcome(np.where(discharged, TAU + 0.01, outcome.time), outcome.event & ~discharged)
    results = []
    for cohort in (outcome, other):
        dropout = decide(cohort, score, censoring_by=score[:, None] if chosen else None)
        risk = Status(dropout.outcome, TAU).risk.estimate
        results.append([dropout.check.p_value, advised(dropout, score).estimate, risk])
    assert results[0] == pytest.approx(results[1])


def test_several_scores_share_one_grouping_whatever_their_order():
    outcome, score = study(-0.7)
    noise = np.random.default_rng(5).normal(size=len(score))
    groups = groups_of(decide(outcome, noise, score).outcome)
    assert (groups == groups_of(decide(outcome, score, noise).outcome)).all()
    assert np.corrcoef(groups, score)[0, 1] > 0.9


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("log_hazard_ratio", [-0.5, 0.5])
def test_the_events_say_whether_those_who_leave_have_a_high_risk(log_hazard_ratio, sign):
    outcome, score = study(log_hazard_ratio)
    assert decide(outcome, sign * score).high_risk_leave_sooner == (log_hazard_ratio > 0)


def cut_short(share):
    """The lowest-risk `share` of the subjects are followed only to between 0.2 and 0.35."""
    rng = np.random.default_rng(6)
    score = rng.normal(size=3000)
    time = rng.exponential(size=3000) / np.exp(score)
    short = score < np.quantile(score, share)
    leaves = np.where(short, rng.uniform(0.2, 0.35, 3000), rng.uniform(0.3, 2, 3000))
    return Outcome(np.minimum(time, leaves), time <= leaves), score, np.mean(time <= TAU)


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_horizon_that_half_do_not_reach_is_refused_with_one_that_will_do(is_binary):
    outcome, score, _ = cut_short(0.5)
    if is_binary:
        score = (score > np.median(score)) * 1.0
    cohort = ScoredCohort.of_scores(outcome, [Prediction(score)])
    with pytest.raises(ValueError, match="nobody is followed to 0.5") as stop:
        weighting_up_to(cohort, TAU)
    latest = float(re.search(r"will do is (.+)\.$", str(stop.value))[1])
    assert 0.33 < latest < 0.35
    assert weighting_up_to(cohort, latest).weights == "risk_groups"


def test_neighbours_stand_in_for_a_small_group_that_does_not_reach_the_horizon():
    outcome, score, true_risk = cut_short(0.1)
    dropout = weighting_up_to(ScoredCohort.of_scores(outcome, [Prediction(score)]), TAU)
    status = Status(dropout.outcome, TAU)
    known = outcome.event | (outcome.time > TAU)
    assert status.inverse_g[known].sum() == pytest.approx(len(score))  # nobody is lost
    assert status.risk.estimate == pytest.approx(true_risk, abs=status.risk.se)


@pytest.mark.parametrize("log_hazard_ratio", [-1, -0.3, 0, 0.3, 1])
def test_the_whole_procedure_covers(log_hazard_ratio):
    uncensored = np.random.default_rng(1).normal(size=400_000)
    time = np.random.default_rng(2).exponential(size=400_000) / np.exp(uncensored)
    truth = uno(time, np.ones(len(time)), uncensored, tau=TAU).estimate
    covered = []
    for seed in range(150):
        outcome, score = study(log_hazard_ratio, n=500, seed=seed)
        lower, upper = advised(decide(outcome, score), score).confidence_interval()
        covered.append(lower <= truth <= upper)
    assert np.mean(covered) >= 0.9


def test_a_score_counts_only_by_its_order():
    outcome, score = study(-1)
    scales = [score, np.exp(3 * score), np.where(score == score.max(), 1e300, score)]
    decisions = [decide(outcome, s) for s in scales]
    estimates = {advised(dropout, score).estimate for dropout in decisions}
    assert len(estimates) == 1


def test_scores_that_repeat_each_other_or_are_constant_do_no_harm():
    outcome, score = study(-1)
    several = decide(outcome, np.ones(len(score)), score, 1 - 2 * score)
    assert several.check.p_value == pytest.approx(decide(outcome, score).check.p_value)
    assert decide(outcome, np.ones(len(score))).check.status == "untested"


def test_the_end_of_a_study_is_not_drop_out_and_does_not_hide_it():
    outcome, score = study(-1)
    closed = Outcome(np.minimum(outcome.time, 0.6), outcome.event & (outcome.time < 0.6))
    assert np.log(decide(closed, score).check.hazard_ratio) == pytest.approx(-1, abs=0.15)
    only_closed = replace(closed, event=closed.time < 0.6)
    dropout = decide(only_closed, score)
    assert (dropout.check.status, dropout.weights) == ("passed", "kaplan_meier")


def test_a_model_with_no_terms_keeps_the_usual_weights():
    outcome, score = study(-1)
    dropout = decide(outcome, score, censoring_by=np.empty((len(score), 0)))
    assert dropout.is_uncorrected
    expected = uno(outcome.time, outcome.event, score, tau=TAU)
    assert advised(dropout, score).estimate == expected.estimate


def test_a_competing_event_is_not_drop_out():
    outcome, score = study(1)
    assert decide(replace(outcome, competing=~outcome.event), score).check.status == "passed"


def test_copies_within_clusters_add_no_evidence():
    outcome, score = study(0.1)
    rows = np.arange(len(score)).repeat(4)
    copied = decide(replace(outcome.take(rows), cluster=rows), score[rows])
    assert np.log(copied.check.p_value) == pytest.approx(
        np.log(decide(outcome, score).check.p_value), rel=0.2
    )


def test_the_check_needs_no_finite_fit_but_a_chosen_model_does():
    time = np.arange(1.0, 101) / 100
    outcome = Outcome(time, time > 0.1)
    dropout = decide(outcome, -time)  # the highest scores all leave, in order
    assert (dropout.check.status, dropout.weights) == ("failed", "risk_groups")
    with pytest.raises(ValueError, match="no finite fit"):
        decide(outcome, time, censoring_by=-time[:, None])


def test_chosen_terms_are_used_whatever_the_check_says():
    outcome, score = study(0)
    dropout = decide(outcome, score, censoring_by=score[:, None] ** 2)
    assert dropout.weights == "chosen"
    scored = np.minimum(outcome.time, TAU), outcome.event & (outcome.time < TAU)
    expected = uno(*scored, score, tau=TAU, censoring_by=score**2)
    assert advised(dropout, score).estimate == pytest.approx(expected.estimate)


@pytest.mark.parametrize("log_hazard_ratio", [0, -1])
def test_recommend_agrees_with_the_decision_for_nested_models(log_hazard_ratio):
    outcome, score = study(log_hazard_ratio)
    part = np.random.default_rng(4).normal(size=len(score))
    data = pd.DataFrame(
        {"time": outcome.time, "event": outcome.event, "a": part, "b": score - part}
    )
    models = [fit_cox(data, time="time", event="event", predictors=p) for p in ("a", ["a", "b"])]
    dropout = ScoredCohort.of_fits([model.fits for model in models]).weighting(TAU)
    assert dropout.weights == ("risk_groups" if log_hazard_ratio else "kaplan_meier")
    assert advise(models[-1], TAU).dropout.check == dropout.check
    conclusion = recommend(models[-1], tau=TAU).reasons[-1]
    assert ("groups of risk" in conclusion) == (dropout.weights == "risk_groups")
