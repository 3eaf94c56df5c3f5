"""Wolbers' C, clusters, and weights from a Cox model of censoring."""

import os

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from concord import at_horizon, compare, harrell, load_pbc, load_prostate, uno
from concord._estimators.censoring import UnstableWeightsWarning
from tests.estimators import oracles

pytestmark = pytest.mark.filterwarnings("ignore:A few .* dominate")
PBC = load_pbc()
SCORED, TRANSPLANT = (PBC.time, PBC.death, PBC.bili), PBC.status == 1


def tied_sample(seed, n=40):
    """With each option used or not, by the seed's bits."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(0, 3, n)
    options = {
        "competing": (kind == 2).tolist(),
        "strata": rng.integers(0, 2, n).tolist(),
        "weights": rng.choice([0.5, 1, 3], n).tolist(),
        "cluster": rng.integers(0, 9, n).tolist(),
        "tau": 6,
    }
    options = {name: value for bit, (name, value) in enumerate(options.items()) if seed >> bit & 1}
    time, risk = rng.integers(0, 9, n).tolist(), rng.integers(0, 5, n).tolist()
    return (time, (kind == 1).tolist(), risk), options


@pytest.mark.parametrize("estimator", [harrell, uno])
def test_every_mix_of_options_is_the_pair_by_pair_count(estimator):
    for seed in range(64):
        scored, options = tied_sample(seed)
        result = estimator(*scored, **options)
        expected = oracles.concordance(*scored, uno=estimator is uno, **options)
        assert (result.estimate, result.se) == pytest.approx(expected, abs=1e-12), seed


def test_the_counts_include_earlier_competing_events():
    result = uno([1, 2, 2, 2, 3], [0, 1, 1, 0, 0], [1, 2, 0, 2, 3], competing=[1, 0, 0, 1, 0])
    assert (result.concordant, result.discordant, result.tied_risk, result.tied_time) == (
        1,
        4,
        1,
        1,
    )


@pytest.mark.filterwarnings("ignore:It appears your weights are not integers")  # lifelines
@pytest.mark.parametrize("seed", [0, 1, 2, 7, 9, 16, 21, 31])
def test_cox_weights_are_the_pair_by_pair_count(seed):
    (time, event, risk), options = tied_sample(seed)
    x = np.random.default_rng(seed).normal(size=len(time)) - np.array(time) / 4
    ended = np.array(event) | options.get("competing", False)
    # Once the last event is scored, several who leave together mark the end of the study.
    last = max(t for t, e in zip(time, event, strict=True) if e and t < options.get("tau", 99))
    later = [t for t, e in zip(time, ended, strict=True) if not e and t >= last]
    end = min((t for t in later if later.count(t) > 1), default=np.inf)
    lost = ~ended & np.less(time, end)
    frame = pd.DataFrame({"t": np.add(time, 0.5 * ~ended), "lost": lost, "x": x})
    frame = frame.assign(s=options.get("strata", 0), w=options.get("weights", 1))
    tight = {"precision": 1e-13, "r_precision": 1e-16}
    peer = CoxPHFitter().fit(frame, "t", "lost", strata="s", weights_col="w", fit_options=tight)
    ratio = np.exp(peer.params_["x"] * x).tolist()
    result = uno(time, event, risk, censoring_by=x, **options)
    expected = oracles.concordance(time, event, risk, censoring_ratio=ratio, **options)
    assert (result.estimate, result.se) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "tau, weighted, plain", [(1826, 0.8108276482, 0.8113284250), (3652, 0.7480943088, 0.7799381523)]
)
def test_death_against_transplant(tau, weighted, plain):
    estimates = [f(*SCORED, tau=tau, competing=TRANSPLANT).estimate for f in (uno, harrell)]
    assert estimates == pytest.approx([weighted, plain], abs=1e-10)


@pytest.mark.skipif("CONCORD_PROSTATE_FILE" not in os.environ, reason="needs the full file")
def test_cancer_death_against_other_deaths():
    data = load_prostate(os.environ["CONCORD_PROSTATE_FILE"])
    outcome, other = (data.dtime, data.cancer_death), data.death > data.cancer_death
    result = uno(*outcome, data.ap, tau=60, competing=other)
    assert result.estimate == pytest.approx(0.7303220930, abs=1e-10)
    table = at_horizon(*outcome, data.ap.rank(pct=True), horizon=60, competing=other)
    assert table.set_index("measure")["estimate"]["observed"] == pytest.approx(0.250895895)


@pytest.mark.parametrize("estimator", [harrell, uno])
def test_with_no_competing_event_nothing_changes(estimator):
    assert estimator(*SCORED, competing=np.zeros(len(PBC))) == estimator(*SCORED)


def test_copying_each_row_within_its_cluster_changes_no_standard_error():
    twice = pd.concat([PBC, PBC])
    result = uno(twice.time, twice.death, twice.bili, cluster=twice.id)
    assert result.se == pytest.approx(uno(*SCORED).se)
    assert "624 subjects in 312 clusters" in repr(result)


@pytest.mark.parametrize(
    "option", [{"competing": TRANSPLANT}, {"cluster": PBC.id // 2}, {"censoring_by": PBC.age}]
)
def test_compare_needs_the_same_options(option):
    first, second = (uno(PBC.time, PBC.death, PBC[x], **option) for x in ("age", "bili"))
    assert compare(first, second).estimate == second.estimate - first.estimate
    with pytest.raises(ValueError, match="not from the same subjects"):
        compare(first, uno(*SCORED))


def test_text_in_censoring_by_is_categories():
    as_numbers = PBC[["age"]].assign(male=PBC.sex == "m")
    estimates = [uno(*SCORED, censoring_by=by).estimate for by in (PBC[["age", "sex"]], as_numbers)]
    assert estimates[0] == pytest.approx(estimates[1])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"censoring_by": PBC[["age", "chol"]]}, "missing values in 28"),
        ({"censoring_by": np.ones(5)}, "a row for each of the 312"),
        ({"censoring_by": PBC.age[::-1]}, "indexes"),
        ({"censoring_by": PBC.death}, "no finite fit"),
        ({"censoring_by": np.ones(312)}, "constant"),
        ({"censoring_by": PBC.age, "censoring": SCORED[:2]}, "Use one of them"),
        ({"competing": PBC.status > 0}, r"125 row\(s\) are marked as both"),
        ({"competing": PBC.status}, "`competing` must be 0/1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        uno(*SCORED, **options)


def test_delayed_entry_is_refused_with_competing_events():
    with pytest.raises(ValueError, match="does not go with `entry`"):
        harrell(*SCORED, entry=PBC.time / 2, competing=TRANSPLANT)


def study(rng, n, dependence=0.0, censoring=0.5):
    x = rng.normal(size=n)
    own, other = rng.exponential(np.exp(-x)), rng.exponential(np.exp(0.3 * x + 0.5))
    lost = rng.exponential(np.exp(-dependence * x) / censoring) if censoring else np.inf
    time = np.minimum(np.minimum(own, other), lost)
    return (time, time == own, x), time == other


def test_one_heavy_subject_without_the_event_brings_a_warning():
    (time, event, x), competing = study(np.random.default_rng(0), 500, -1.0, 1.0)
    time[0], event[0], competing[0], x[0] = time.max(), False, False, -3
    with pytest.warns(UnstableWeightsWarning, match="A few subjects dominate"):
        uno(time, event, x, tau=1, competing=competing, censoring_by=x)


@pytest.mark.parametrize("dependence", [0, 0.7])
def test_the_interval_covers(dependence):
    rng = np.random.default_rng(1)
    scored, competing = study(rng, 400_000, censoring=0)
    truth, covered = harrell(*scored, tau=1, competing=competing).estimate, []
    for _ in range(400):
        scored, competing = study(rng, 400, dependence)
        by = scored[2] if dependence else None
        lower, upper = uno(
            *scored, tau=1, competing=competing, censoring_by=by
        ).confidence_interval()
        covered.append(lower < truth < upper)
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 400))
