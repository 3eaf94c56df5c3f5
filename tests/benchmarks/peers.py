"""concord beside other packages, on the same data. Each race checks that the answers agree."""

import importlib.util
import runpy
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from timing import in_r, once, timed

import concord
from concord._simulation.scenario import process_of
from concord._simulation.simulate import chunk_sizes
from concord._simulation.streams import Streams
from concord._validation import bootstrap as resampling
from concord._validation.dropout import ScoredCohort

SEED, TAU = 1, 1.0


def race(name, ours, theirs, tolerance):
    try:
        their_seconds, their_answers, their_version = theirs()
    except ImportError as error:
        print(f"{name}: the peer is missing ({error})")
        return {}
    seconds, answers = ours()
    gaps = np.abs(np.array(answers[: len(their_answers)]) / their_answers - 1)
    if not (gaps <= tolerance).all():
        sys.exit(f"{name}: concord gives {answers}, but the peer gives {their_answers}.")
    figures = {"seconds": seconds, "peer_seconds": their_seconds, "ratio": their_seconds / seconds}
    return {f"{name}_{k}": v for k, v in (figures | {"peer_version": their_version}).items()}


def sample(n):
    data = concord.Scenario(n=n).sample(SEED).rename(columns={"linear_predictor": "risk"})
    return data[["time", "event", "x1", "x2", "risk"]]


def competing_sample(n):
    """`cause` is 0 for censored, 1 for the event and 2 for a competing one."""
    rng = np.random.default_rng(SEED)
    x1, x2 = rng.normal(size=(2, n))
    times = rng.exponential(np.exp([0.5 - 0.3 * x1, -x1, 0.5 - 0.3 * x2]))
    columns = {"time": times.min(axis=0), "cause": times.argmin(axis=0), "x1": x1, "x2": x2}
    return pd.DataFrame(columns).assign(risk=1 / (1 + np.exp(-x1)))


def with_se(estimator, data, repeat=5, **options):
    def work():
        result = estimator(data["time"], data["event"], data["risk"], **options)
        return [result.estimate, result.se]

    return lambda: timed(work, repeat)


def pairs():
    data, small, found = sample(1_000_000), sample(10_000), {}
    for name in ("harrell", "uno"):
        ours = with_se(getattr(concord, name), data)
        found |= race(name, ours, lambda name=name: in_r(name, "survival", data), 1e-8)

    def lifelines():
        from lifelines.utils import concordance_index

        seconds, answer = once(lambda: concordance_index(data.time, -data.risk, data.event))
        return seconds, [answer], version("lifelines")

    def scikit_survival():
        from sksurv.metrics import concordance_index_censored as index

        seconds, answers = once(lambda: index(small.event == 1, small.time, small.risk))
        return seconds, answers[:1], version("scikit-survival")

    found |= race("lifelines", with_se(concord.harrell, data), lifelines, 1e-12)
    return found | race("sksurv", with_se(concord.harrell, small, 50), scikit_survival, 1e-7)


def fast_peers():
    """The two fastest Python packages, on arrays. Only the Rust one gives a standard error."""
    figures = {}
    for n, size, repeat in ((1_000_000, "1e6", 3), (200, "200", 2000)):
        data = sample(n)
        arrays = {name: data[name].to_numpy() for name in ("time", "event", "risk")}
        ours = with_se(concord.harrell, arrays, repeat)
        figures |= race(f"rust_{size}", ours, partial(rust, repeat, **arrays), 1e-8)
        figures |= race(f"fast_cindex_{size}", ours, partial(fast_cindex, repeat, **arrays), 1e-8)
    for key in [key for key in figures if "_200_" in key and key.endswith("_seconds")]:
        figures[key.replace("_seconds", "_microseconds")] = 1e6 * figures.pop(key)
    return figures


def rust(repeat, time, event, risk):
    from survival import core

    def work():
        outcome = core.SurvivalData(time, event)
        scores = core.CovariateMatrix(risk, len(risk), 1)
        fit = core.concordancefit(outcome, scores, reverse=True, timefix=False)
        return [fit.concordance[0], fit.var[0][0] ** 0.5]

    return *timed(work, repeat), version("survival")


def fast_cindex(repeat, time, event, risk):
    from fast_cindex import cindex

    return *timed(lambda: [cindex(time, -risk, event)], repeat), version("fast-cindex")


def gonen_heller():
    data = sample(10_000)
    model = concord.fit_cox(data, time="time", event="event", predictors=["x1", "x2"])

    def ours():
        result = concord.gonen_heller(model)
        return [result.estimate, result.se]

    theirs = lambda: in_r("gonen_heller", "clinfun", data)  # noqa: E731
    return race("gonen_heller", lambda: timed(ours, 50), theirs, [1e-5, 0.02])


def table3():
    rates = 0, 0.2, 0.5, 0.8
    grid = [concord.Scenario(n=n, censoring=rate) for n in (50, 100, 200, 500) for rate in rates]
    parts, done = [], 0
    for scenario in grid:  # what `simulate` draws, so only concord's time includes the drawing
        for chunk, size in enumerate(chunk_sizes(scenario.n, 1000)):
            drawn = process_of(scenario).draw(Streams(SEED, chunk), size, scenario.n)
            key = np.arange(done, done + size).repeat(scenario.n)
            done += size
            parts.append([c.ravel() for c in (drawn.time, drawn.event, *drawn.predictors, key)])
    data = pd.DataFrame(np.hstack(parts).T, columns=["time", "event", "x1", "x2", "key"])

    def ours():
        simulated = concord.simulate(grid, seed=SEED)
        return simulated.groupby("estimator", sort=False)["estimate"].mean().tolist()

    return race("table3", lambda: timed(ours, 3), lambda: in_r("table3", "clinfun", data), 1e-4)


def bootstrap():
    """As the report runs it: three estimators at two taus, the AUC and the Brier score."""
    data = sample(10_000)
    data[["x3", "x4"]] = np.random.default_rng(SEED).normal(size=(len(data), 2))
    terms, outcome = ["x1", "x2", "x3", "x4"], {"time": "time", "event": "event"}
    models = [concord.fit_cox(data, predictors=terms[:k], **outcome) for k in range(1, 5)]
    taus = [None, concord.recommend(models[-1]).tau]

    def ours():
        plan = {"taus": taus, "horizons": [TAU], "resamples": 500, "seed": SEED}
        table = resampling.bootstrap(models, models[-1].outcome, **plan).table()
        return table.query("measure == 'harrell' and tau.isna() and from_step.isna()")[
            "corrected"
        ].tolist()

    theirs = lambda: in_r("bootstrap", "rms", data)  # noqa: E731
    return race("bootstrap", lambda: timed(ours, 2), theirs, 1e-3)  # other resamples, so not equal


def bootstrap_cliffs():
    """The bootstrap where its work could multiply, as a multiple of its time in the plain case."""

    def seconds(data, terms, tau, censoring_by="1", **outcome):
        fits = [
            concord.fit_cox(data, predictors=terms[: k + 1], **outcome) for k in range(len(terms))
        ]
        if censoring_by is not None:
            censoring_by = data[[] if censoring_by == "1" else censoring_by].to_numpy(float)
        weighting = ScoredCohort.of_fits([m.fits for m in fits], censoring_by).weighting(tau)
        plan = {"taus": [None, tau], "horizons": [tau], "resamples": 100, "seed": SEED}
        plan["both_ways"] = weighting.is_switched
        return timed(partial(resampling.bootstrap, fits, weighting.outcome, **plan), 3)[0]

    data = concord.Scenario(n=10_000, mechanism="covariate").sample(SEED)
    data[["x3", "x4"]] = np.random.default_rng(SEED).normal(size=(len(data), 2))
    terms, outcome = ["x1", "x2", "x3", "x4"], {"time": "time", "event": "event"}
    tau = concord.recommend(concord.fit_cox(data, predictors=terms, **outcome)).tau
    usual = seconds(data, terms, tau, **outcome)
    in_groups = seconds(data, terms, tau, None, **outcome)
    modelled = seconds(data, terms, tau, terms, **outcome)
    centres = {"data": data.assign(centre=np.arange(len(data)) % 5), "strata": "centre", **outcome}
    usual_in_strata = seconds(terms=terms, tau=tau, **centres)
    groups_in_strata = seconds(terms=terms, tau=tau, censoring_by=None, **centres)

    data = competing_sample(2000).assign(pair=np.arange(2000) // 2)
    study = {"data": data, "terms": ["x1", "x2"], "tau": TAU, "time": "time", "event": "cause"}
    both = seconds(**study, event_value=1, competing_value=2, strata="pair")
    unmatched = seconds(**study, event_value=1, competing_value=2)
    one_event = seconds(**study, event_value=[1, 2], strata="pair")
    return {
        "bootstrap_groups_times_usual": in_groups / usual,
        "bootstrap_cox_times_usual": modelled / usual,
        "bootstrap_groups_in_strata_times_usual": groups_in_strata / usual_in_strata,
        "bootstrap_pairs_times_unmatched": both / unmatched,
        "bootstrap_pairs_times_one_event": both / one_event,
    }


def competing():
    found = {}
    for name, n, by in (("wolbers", 10_000, None), ("cox_weights", 5_000, ["x1", "x2"])):
        data = competing_sample(n)
        options = {"competing": data.cause == 2, "censoring_by": by and data[by], "tau": TAU}
        ours = with_se(concord.uno, data.assign(event=data.cause == 1), 20, **options)
        found |= race(name, ours, lambda name=name, data=data: in_r(name, "pec", data), 1e-7)
    data = competing_sample(100_000)

    def measures():
        arguments = data.time, data.cause == 1, data.risk
        table = concord.at_horizon(*arguments, horizon=TAU, competing=data.cause == 2)
        return table.set_index("measure").loc[["auc", "brier"], ["estimate", "se"]].stack().tolist()

    theirs = lambda: in_r("at_horizon", "riskRegression", data)  # noqa: E731
    # Score's SE of the AUC equals ours at 20,000 rows, but is several times too small by 60,000.
    return found | race("at_horizon", lambda: timed(measures), theirs, [1e-8, np.inf, 1e-8, 0.05])


def curves(n):
    """Crossing Weibull curves at 100 times."""
    rng, times = np.random.default_rng(SEED), np.linspace(0.01, 3, 100)
    shape = np.exp(0.3 * rng.normal(size=n))
    time, event = 0.01 + rng.weibull(shape), rng.random(n) < 0.6
    return np.minimum(time, 3), event & (time < 3), np.exp(-(times ** shape[:, None])), times


def antolini():
    time, event, survival, times = arguments = curves(20_000)

    def pycox():
        if not (package := importlib.util.find_spec("pycox")):
            raise ImportError("pip install --no-deps pycox")
        # This one file needs only Numba, where the package needs PyTorch.
        code = runpy.run_path(Path(package.origin).parent / "evaluation" / "concordance.py")
        columns, by_time = np.searchsorted(times, time, "right") - 1, survival.T.copy()
        work = lambda: [code["concordance_td"](time, event * 1, by_time, columns, "antolini")]  # noqa: E731
        return *timed(work, 1), version("pycox")

    ours = lambda: timed(lambda: [concord.antolini(*arguments).estimate])  # noqa: E731
    return race("antolini", ours, pycox, 1e-6)


RACES = [pairs, fast_peers, gonen_heller, table3, bootstrap, bootstrap_cliffs, competing, antolini]
