from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from concord import at_horizon
from concord._estimators.censoring import CoxWeights
from concord._estimators.horizon import MEASURES, measures, quick_estimates
from concord._estimators.kaplan_meier import stable_horizon
from concord._estimators.outcome import Outcome
from concord._estimators.scoring import Prediction
from concord._estimators.status import Status
from tests.estimators.horizon_samples import awkward, copied, study

ERRORS = ["ici", "e50", "e90"]


def table_of(**arguments):
    return at_horizon(**{"horizon": 1} | arguments).set_index("measure")


def outcome_of(data, censoring_by=None, **options):
    outcome = Outcome.checked(data["time"], data["event"], competing=data["competing"], **options)
    if censoring_by is None:
        return outcome
    return replace(outcome, censoring=CoxWeights(np.reshape(censoring_by, (-1, 1))))


def inside(outcome, risk, names=MEASURES):
    return measures(outcome, Prediction(risk, probability=risk), 1, names)


def test_each_standard_error_is_the_jackknife_of_its_estimate():
    """With ties, weights and clusters, by nudging each cluster's weights."""
    rng = np.random.default_rng(0)
    data = study(rng, 120)
    data["time"] = np.ceil(data["time"] * 4) / 4
    data["probability"] = np.outer(data["probability"], [0.5, 0.8, 1])
    data["horizon"] = [0.5, 0.75, 1.5]
    weights = rng.random(120)
    cluster = np.arange(120) % 8
    nudged = [
        [table_of(**data, weights=weights * (1 + h * (cluster == k)))["estimate"] for k in range(8)]
        for h in (1e-3, -1e-3)
    ]
    table = table_of(**data, weights=weights, cluster=cluster)
    table["expected"] = np.linalg.norm(np.subtract(*nudged) / 2e-3, axis=0)
    assert table.loc[ERRORS, ["se", "lower", "upper"]].isna().all(axis=None)
    assert_allclose(table.drop(ERRORS)["se"], table.drop(ERRORS)["expected"], rtol=1e-4)


@pytest.mark.slow
def test_the_intervals_cover():
    def table(n, **options):
        data = study(rng, n, **options)
        risks = np.outer(data["probability"], [0.6, 1])
        both = table_of(**data | {"probability": risks, "horizon": [0.5, 1]})
        return both[both["horizon"] != 0.5].drop(ERRORS)

    rng = np.random.default_rng(1)
    truth = table(200_000, censoring=1e-9)["estimate"]
    assert truth[["observed_expected", "calibration_slope"]].tolist() == pytest.approx([1, 1], 0.02)
    tables = (table(400) for _ in range(300))
    covered = np.mean([truth.between(t["lower"], t["upper"]) for t in tables], axis=0)
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 300))


@pytest.mark.parametrize("seed", range(25))
def test_weights_agree_with_copies_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    data = awkward(rng)
    counts = rng.choice([0, 1, 2, 7], len(data["time"]))
    subject = np.arange(len(counts))
    weighted = table_of(**data, weights=counts * rng.choice([1, 0.1, 1e6]))
    # The copies of one row are one cluster, so even the intervals must agree.
    copies = table_of(**copied(data | {"cluster": subject}, counts))
    assert_allclose(weighted, copies[weighted.columns], atol=1e-7)


def test_weights_decide_whether_most_follow_up_ends_at_the_horizon():
    rows = [1, 2, 2, 2, 3, 3], [1, 1, 0, 0, 0, 0], [0.6, 0.4, 0.7, 0.5, 0.2, 0.3]
    table = at_horizon(*rows, horizon=2, weights=[1, 1, 5, 5, 1, 1]).set_index("measure")
    assert table.loc["auc", "estimate"] == pytest.approx(0.375)


def test_rows_that_weigh_nothing_do_not_make_a_horizon_usable():
    with pytest.raises(ValueError, match=r"end of follow-up \(2\)"):
        at_horizon([1, 2, 5], [1, 0, 0], [0.5, 0.2, 0.1], horizon=3, weights=[1, 1, 0])


@pytest.mark.parametrize("modelled", [False, True])
def test_quick_estimates_of_a_stack_of_resamples_are_those_of_each(modelled):
    rng = np.random.default_rng(5)
    samples = [study(rng, 90) for _ in range(4)]
    for data in samples:
        data["time"] = np.ceil(data["time"] * 8) / 8
        data["probability"] = data["probability"].round(1)
        data["weights"] = rng.poisson(1, 90).astype(float)
        data["censoring_by"] = rng.normal(size=(90, 1))
    samples[3]["weights"] *= ~samples[3]["event"]
    options = ["weights", "censoring_by"] if modelled else ["weights"]
    whole = {name: np.concatenate([data[name] for data in samples]) for name in samples[0]}
    stack = replace(outcome_of(whole, **{name: whole[name] for name in options}), samples=4)
    quick = pd.DataFrame(quick_estimates(Status(stack, 1), whole["probability"])._asdict())
    for position, data in enumerate(samples[:3]):
        outcome = outcome_of(data, **{name: data[name] for name in options})
        full = inside(outcome, data["probability"], quick.columns)
        assert quick.loc[position].to_dict() == pytest.approx({k: full[k].estimate for k in full})
    assert quick.loc[3].isna().all()


def test_only_the_measures_asked_for_are_given_and_strata_change_none():
    data = study(np.random.default_rng(6), 200)
    everything = inside(outcome_of(data), data["probability"])
    assert tuple(everything) == MEASURES
    for name in MEASURES:
        alone = inside(outcome_of(data, strata=np.arange(200) % 3), data["probability"], [name])
        assert list(alone) == [name]
        assert alone[name].estimate == pytest.approx(everything[name].estimate)


@pytest.mark.parametrize("other_rate", [0, 0.5])
def test_a_model_of_drop_out_recovers_every_measure(other_rate):
    """Drop-out depends on a predictor that the risks leave out, which misleads Kaplan-Meier."""
    rng = np.random.default_rng(7)
    data = study(rng, 40_000, censoring=1e-9, other_rate=other_rate)
    driver = np.log(data["probability"] / (1 - data["probability"])).clip(-3, 1)
    risk = 1 / (1 + np.exp(-(driver + rng.normal(size=40_000)) / 2))
    truth = inside(outcome_of(data), risk)
    leaves = rng.exponential(np.exp(-0.8 * driver))
    stays = data["time"] < leaves
    seen = {name: data[name] & stays for name in ("event", "competing")}
    seen["time"] = np.minimum(data["time"], leaves)
    modelled = inside(outcome_of(seen, censoring_by=driver), risk)
    for name, measure in modelled.items():
        # The errors have no SE, but are about as precise as the observed risk, or half as.
        se = 2 * modelled["observed"].se if name in ERRORS else measure.se
        assert measure.estimate == pytest.approx(truth[name].estimate, abs=3 * se), name
    misled = inside(outcome_of(seen), risk)["observed"]
    assert misled.estimate < truth["observed"].estimate - 5 * misled.se


def test_several_horizons_are_each_horizon_and_the_integral():
    metrics = pytest.importorskip("sksurv.metrics")
    data = study(np.random.default_rng(8), 300, other_rate=0)
    horizons = [0.2, 0.5, 1.5]
    risks = pd.DataFrame({t: 1 - (1 - data["probability"]) ** t for t in horizons})
    table = at_horizon(**data | {"probability": risks}, horizon=horizons)
    for horizon in horizons:
        alone = at_horizon(**data | {"probability": risks[horizon]}, horizon=horizon)
        part = table[table["horizon"] == horizon].drop(columns="horizon").reset_index(drop=True)
        pd.testing.assert_frame_equal(part, alone)
    outcome = np.rec.fromarrays([data["event"], data["time"]])
    expected = metrics.integrated_brier_score(outcome, outcome, 1 - risks, horizons)
    assert table.iloc[-1]["measure"] == "integrated_brier"
    assert table.iloc[-1]["estimate"] == pytest.approx(expected)


def test_four_byte_times_and_horizons_are_their_decimals():
    data = study(np.random.default_rng(9), 200)
    data["time"] = (np.ceil(data["time"] * 10) / 10).round(1)
    data["probability"] = np.outer(data["probability"], [0.5, 1])
    narrow = data | {"time": data["time"].astype("float32")}
    pd.testing.assert_frame_equal(
        at_horizon(**narrow, horizon=np.float32([0.7, 1.2])), at_horizon(**data, horizon=[0.7, 1.2])
    )


def test_risks_that_are_too_extreme_have_a_slope_below_one():
    data = study(np.random.default_rng(2), 20_000)
    doubled = -np.expm1(-(np.log1p(-data["probability"]) ** 2))
    slope = table_of(**data | {"probability": doubled}).loc["calibration_slope"]
    assert slope["lower"] < 0.5 < slope["upper"]


@pytest.mark.parametrize("risk", [0.3, 0, 1, "perfect"])
def test_a_slope_that_has_no_estimate_is_missing(risk):
    data = study(np.random.default_rng(3), 100)
    case = data["event"] & (data["time"] <= 1)
    table = table_of(
        **data | {"probability": 0.1 + 0.5 * case if risk == "perfect" else [risk] * 100}
    )
    assert table.loc["calibration_slope"].isna().all()
    assert table.loc["auc", "estimate"] == pytest.approx(1 if risk == "perfect" else 0.5)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"probability": np.linspace(1, 80, 100)}, "percentages, divide by 100"),
        ({"probability": np.linspace(-0.1, 1, 100)}, "from 0 to 1"),
        ({"horizon": "5"}, "`horizon` must be a positive number"),
        ({"horizon": 0}, "`horizon` must be a positive number"),
        ({"horizon": 100}, "end of follow-up"),
        ({"horizon": 1e-9}, "from the first event"),
        ({"competing": np.ones(100)}, "marked as both"),
        ({"horizon": [1, 0.5]}, "increasing order"),
        ({"horizon": [1, 1]}, "none repeated"),
        ({"horizon": [0, 1]}, "positive times"),
        ({"horizon": []}, "`horizon` is empty"),
        ({"horizon": [0.5, 1]}, "a column for each of the 2"),
        ({"horizon": [0.5, 1], "probability": [[0.6, 0.4]] * 100}, "cannot fall with time"),
        ({"horizon": [0.5, 1], "probability": [[20, 40]] * 100}, "divide by 100"),
        ({"horizon": [0.5, 100], "probability": [[0.2, 0.4]] * 100}, "end of follow-up"),
        ({"probability": [[0.2, 0.4]] * 100}, "one value for each subject"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        table_of(**study(np.random.default_rng(4), 100) | change)


def test_the_rule_for_a_horizon_is_where_g_falls_below_a_fifth():
    time = np.arange(11.0)
    assert stable_horizon(time, time == 0) == 9  # G is just 0.2 after the eighth of ten censorings
    assert stable_horizon(time, time >= 0) is None


def test_a_study_can_be_judged_on_the_day_that_it_ends():
    time, risk = np.array([1, 2, 3, 5, 5, 5, 5]), np.array([0.9, 0.2, 0.6, 0.7, 0.3, 0.1, 0.4])
    event = np.arange(7) < 4
    table = at_horizon(time, event, risk, horizon=5).set_index("measure")["estimate"]
    expected = [10 / 12, np.mean((event - risk) ** 2), 4 / 7]
    assert table[["auc", "brier", "observed"]].tolist() == pytest.approx(expected)


def test_one_straggler_does_not_stand_in_for_all_who_reach_the_end():
    rng = np.random.default_rng(0)
    risk = rng.uniform(size=400)
    event = rng.uniform(size=400) < risk
    time = np.where(event, rng.uniform(size=400), 1.0)
    ended = at_horizon(time, event, risk, horizon=1)
    time[np.argmin(event)] = 1.1
    pd.testing.assert_frame_equal(at_horizon(time, event, risk, horizon=1), ended, rtol=1e-10)
