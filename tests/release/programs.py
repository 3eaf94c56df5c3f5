"""Small programs written against the releases. Each returns its tables by name."""

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, WeibullAFTFitter

import concord
from concord import Scenario, scenarios, tables
from concord.report import Report

PBC = {"time": "time", "event": "death"}
BREAST = {"time": "rfstime", "event": "rfs"}
TERMS = ["age", "size_group", "log(nodes + 1)"]
SCENARIOS = {
    "independent": Scenario(n=80),
    "shared": Scenario(n=80, censoring=0.3, mechanism="shared"),
    "administrative": Scenario(n=80, mechanism="administrative", times=scenarios.LogNormal()),
    "covariate": Scenario(n=80, mechanism="covariate", times=scenarios.Fading()),
    "tau": Scenario(n=80, tau=0.8, mechanism=scenarios.Dropout(-0.3)),
    "predictors": Scenario(
        n=80,
        predictors=[scenarios.Skewed(), scenarios.Poisson(), scenarios.Curved()],
        coefficients=[0.5, 0.2, 0.7],
        correlation=0.3,
        times=scenarios.LogLogistic(),
        fitted=2,
    ),
}


def estimators():
    pbc = concord.load_pbc()
    scored = pbc["time"], pbc["death"], pbc["bili"]
    model = concord.fit_cox(pbc, predictors=["age", "sex", "log(bili)"], **PBC)
    results = {
        "harrell": concord.harrell(*scored),
        "harrell, strata": concord.harrell(*scored, tau=2000, strata=pbc["sex"]),
        "harrell, weights": concord.harrell(*scored, weights=pbc["stage"]),
        "harrell, entry": concord.harrell(*scored, entry=pbc["time"] / 3),
        "uno": concord.uno(*scored, tau=3000),
        "uno, censoring": concord.uno(*scored, tau=3000, censoring=(pbc["time"], pbc["ascites"])),
        "binary": concord.binary_c(pbc["death"], pbc["bili"]),
        "gonen_heller": concord.gonen_heller(model),
        "gonen_heller, fixed": concord.gonen_heller(model.linear_predictor, ties="drop"),
    }
    counts = ["n", "events", "concordant", "discordant", "tied_risk", "tied_time", "tau"]
    rows = [
        {"call": call, **_attributes(result, ["estimator", "convention", *counts])}
        for call, result in results.items()
    ]
    gain = concord.compare(concord.harrell(*scored[:2], pbc["age"]), results["harrell"])
    return {"each": pd.DataFrame(rows), "compare": pd.DataFrame([_attributes(gain, ["p_value"])])}


def _attributes(result, names):
    lower, upper = result.confidence_interval(0.9)
    values = {name: getattr(result, name) for name in ["estimate", "se", *names]}
    return values | {"lower": lower, "upper": upper}


def fit_cox():
    pbc = concord.load_pbc()
    terms = ["age", "sex", "factor(stage)", "log(bili)", "sqrt(copper)", "albumin^2"]
    model = concord.fit_cox(pbc, time="time", event="status", event_value=[1, 2], predictors=terms)
    rows = model.design.head(8).reset_index(drop=True)
    rows = rows.assign(time=model.time[:8], event=model.event[:8], lp=model.linear_predictor[:8])
    return {
        "summary": model.summary().assign(beta=model.coefficients).reset_index(names="term"),
        "covariance": model.covariance.reset_index(names="term"),
        "rows": rows,
        "predict": model.predict(pbc.iloc[120:130]).reset_index(),
        "fit": pd.DataFrame([{"likelihood": model.log_likelihood, "lost": model.rows_lost}]),
    }


def added_value():
    study = {"data": concord.load_pbc(), "base": "age", **PBC}
    paper = concord.added_value(add=["log(bili)", "log(albumin)", "log(protime)"], **study)
    return {
        "paper": paper,
        "published": tables.beside_published(paper, 1),
        "common": concord.added_value(add=["sex", "log(chol)"], tau=1826, **study),
        "each": concord.added_value(add=["sex", "log(chol)"], complete_cases="each", **study),
    }


def evaluate():
    model = concord.fit_cox(concord.load_rotterdam(), predictors=TERMS, **BREAST)
    pbc = concord.load_pbc()[["time", "death", "age", "albumin", "edema"]]
    old, new = pbc.iloc[::2], pbc.iloc[1::2]
    theirs = {
        "cox": CoxPHFitter().fit(old, "time", "death"),
        "strata": CoxPHFitter().fit(old, "time", "death", strata="edema"),
        "weibull": WeibullAFTFitter().fit(old, "time", "death"),
    }
    return {
        "ours": concord.evaluate(model, concord.load_gbsg(), tau=1826, horizon=1500, **BREAST),
        **{name: concord.evaluate(fit, new, tau=3000, **PBC) for name, fit in theirs.items()},
    }


def report():
    options = {"base": "age", "add": ["log(bili)", "log(protime)"], "by": "sex"}
    return Report(concord.load_pbc(), resamples=40, seed=7, **options, **PBC).tables


def validated_report():
    cohorts = {"data": concord.load_rotterdam().iloc[::4], "validation": concord.load_gbsg()}
    options = {"base": TERMS, "add": "log(pgr + 1)", "tau": 1826, "horizon": 1500}
    return Report(resamples=20, **cohorts, **options, **BREAST).tables


def advised_report():
    sample = Scenario(n=300, censoring=0.8).sample(1)  # one whose weights were unstable
    report = Report(sample, time="time", event="event", base="x1", add="x2", resamples=20)
    return {name: report.tables[name] for name in ("estimates", "advised")}


def report_on_scores():
    return Report(concord.load_pbc(), risk=["age", "bili"], tau=2500, **PBC).tables


def scenario():
    truths = [
        (name, s.true_concordance(), s.true_concordance(0.5), s.harrell_limit(), s.time_by(0.4))
        for name, s in SCENARIOS.items()
    ]
    samples = [s.sample(11).head(5).assign(scenario=name) for name, s in SCENARIOS.items()]
    return {
        "truths": pd.DataFrame(truths, columns=["scenario", "c", "c_tau", "limit", "time_by"]),
        "samples": pd.concat(samples),
    }


def simulate():
    measures = ["intervals", "checks", "fitted_truth", "last_predictor"]
    return {m: concord.simulate(SCENARIOS, replicates=2, seed=5, measures=m) for m in measures}


def summarize():
    plain = concord.simulate(Scenario(n=60), replicates=300)  # more than one chunk
    full = concord.simulate(SCENARIOS, replicates=20, seed=5, measures="intervals")
    return {
        "default": concord.summarize(plain),
        "truth": concord.summarize(full, against="truth"),
        "target": concord.summarize(full, against="target"),
        "value": concord.summarize(full, value="se", against=None),
    }


def bundled():
    loaders = [concord.load_pbc, concord.load_prostate, concord.load_rotterdam, concord.load_gbsg]
    return {load.__name__: load().head(3) for load in loaders}


def options():
    pbc = concord.load_pbc()
    scored = pbc["time"], pbc["death"], pbc["bili"]
    transplant = pbc["status"] == 1
    years = np.array([500.0, 1500.0, 3000.0])
    curves = np.exp(-np.outer(pbc["bili"], years) / 20_000)
    results = {
        "competing": concord.uno(*scored, tau=3000, competing=transplant),
        "cluster": concord.harrell(*scored, cluster=pbc["id"] // 3),
        "censoring_by": concord.uno(*scored, tau=3000, censoring_by=pbc[["age", "albumin"]]),
        "antolini": concord.antolini(*scored[:2], curves, years),
    }
    rows = [{"call": call, **_attributes(result, ["n"])} for call, result in results.items()]
    risks = 1 - curves[:, 1]
    return {
        "each": pd.DataFrame(rows),
        "at_horizon": concord.at_horizon(*scored[:2], risks, horizon=1500, competing=transplant),
    }


def models_with_options():
    pbc = concord.load_pbc()
    outcome = {"time": "time", "event": "status", "event_value": 2, "competing_value": 1}
    terms = ["spline(age)", "log(bili)", "sex", "sex:log(bili)"]
    model = concord.fit_cox(pbc, predictors=terms, **outcome)
    stratified = concord.fit_cox(pbc, predictors=["age", "log(bili)"], strata="sex", **PBC)
    advice = concord.recommend(stratified)
    return {
        "summary": model.summary().reset_index(names="term"),
        "checks": model.checks(),
        "risks": pd.DataFrame({"risk": model.predict_risk(pbc.head(10), 1826)}),
        "evaluate": concord.evaluate(model, pbc, tau=3000, horizon=1826, **outcome),
        "added_value": concord.added_value(pbc, base="age", add="albumin", tau=3000, **outcome),
        "advice": pd.DataFrame([{"estimator": advice.estimator, "tau": advice.tau}]),
    }


def report_on_risks():
    pbc = concord.load_pbc()
    for name, terms in {"short": ["age"], "long": ["age", "log(bili)"]}.items():
        pbc[name] = concord.fit_cox(pbc, predictors=terms, **PBC).predict_risk(pbc, 1826)
    return Report(pbc, predicted=["short", "long"], horizon=1826, **PBC).tables


def simulate_advice():
    model = concord.fit_cox(concord.load_pbc(), predictors=["age", "log(bili)"], **PBC)
    studies = {"plain": Scenario(n=150, censoring=0.6), "like": Scenario.like(model, n=150)}
    return {m: concord.simulate(studies, replicates=2, measures=m) for m in ("advice", "optimism")}


def cross_validate():
    models = {"age": ["age"], "with bilirubin": ["age", "log(bili)"]}
    result = concord.cross_validate(models, concord.load_pbc(), tau=1826, repeats=2, **PBC)
    return {
        "estimates": result.estimates,
        "differences": result.differences,
        "predictions": result.predictions.iloc[::40],
    }


def decisions():
    pbc = concord.load_pbc()
    model = concord.fit_cox(pbc, predictors=["age", "log(bili)"], **PBC)
    scored = pbc["time"], pbc["death"]
    pbc["risk"] = model.predict_risk(pbc, 1826)
    pbc["fold"] = pbc["id"] % 3
    risks = np.column_stack([model.predict_risk(pbc, 1000), pbc["risk"]])
    options = {"predicted": "risk", "horizon": 1826, **PBC}
    return {
        "net_benefit": concord.net_benefit(*scored, pbc["risk"], horizon=1826, thresholds=[0.2]),
        "over_time": concord.at_horizon(*scored, risks, horizon=[1000, 1826]),
        "thresholds": Report(pbc, thresholds=[0.2], **options).tables["measures"],
        "folds": Report(pbc, fold="fold", **options).tables["measures"],
        "chosen": Report(pbc, censoring_by=["age", "albumin"], **options).tables["measures"],
    }


def simulate_intervals():
    design = {"n": 120, "base": [0.7], "added": [0.3], "censoring": 0.4, "replicates": 1}
    return {
        "fitted": concord.simulate_intervals(resamples=20, **design),
        "existing": concord.simulate_intervals(fitted=False, **design),
    }


def dropout_weights():
    """Each kind of censoring weights, by each way in."""
    sample = Scenario(n=500, censoring=0.6, mechanism=scenarios.Dropout(0.8)).sample(3)
    sample["centre"] = sample.index % 3
    sample["status"] = sample["event"].astype(int) * np.where(sample.index % 4, 1, 2)
    outcome = {"time": "time", "event": "event"}
    tau = float(sample["time"].quantile(0.4))
    model = concord.fit_cox(sample, predictors=["x1", "x2"], **outcome)
    sample["risk"] = model.predict_risk(sample, tau)
    competing = {"event": "status", "event_value": 1, "competing_value": 2}
    found = {}
    for kind, by in {"automatic": None, "usual": "1", "cox": ["x1", "x2"]}.items():
        options = {"tau": tau, "censoring_by": by, **outcome}
        found[f"{kind}_evaluate"] = concord.evaluate(model, sample, horizon=tau, **options)
        folded = concord.cross_validate({"x1": ["x1"]}, sample, repeats=1, **options)
        found[f"{kind}_cross_validate"] = folded.estimates
        reports = {
            "fitted": {"base": "x1", "add": "x2", "resamples": 20},
            "risks": {"predicted": "risk", "thresholds": [0.2]},
            "strata": {"predicted": "risk", "strata": "centre"},
            "competing": {"predicted": "risk", **competing},
        }
        for name, given in reports.items():
            report = Report(sample, horizon=tau, **options | given)
            for table in ("estimates", "measures"):
                found[f"{kind}_{name}_{table}"] = report.tables[table]
    advice = concord.recommend(model)
    found["advice"] = pd.DataFrame([{"estimator": advice.estimator, "tau": advice.tau}])
    return found


PROGRAMS = {
    "3.0.0": [
        estimators,
        fit_cox,
        added_value,
        evaluate,
        report,
        validated_report,
        advised_report,
        report_on_scores,
        scenario,
        simulate,
        summarize,
        bundled,
        options,
        models_with_options,
        report_on_risks,
        simulate_advice,
        cross_validate,
        decisions,
        simulate_intervals,
        dropout_weights,
    ],
}
