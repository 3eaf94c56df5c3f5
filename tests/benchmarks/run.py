"""Run the benchmark on one core, and store its figures in book/manual/benchmark.json.

Usage: python tests/benchmarks/run.py [PART]... The manual's page on speed says what it needs.
"""

import os

for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "R_DATATABLE"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import json
import platform
import re
import subprocess
import sys
import tempfile
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np
import pandas as pd
import peers
import reading
from cross_validation import cross_validation
from timing import once, timed
from waits import waits

import concord

STORED = Path(__file__).parents[2] / "book" / "manual" / "benchmark.json"
warnings.filterwarnings("ignore", "A few .* dominate")


def peak_mb():
    return getrusage(RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def alone(function, *arguments):
    """In a process of its own, which then has its own peak of memory."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def one_size(name, n):
    rng = np.random.default_rng(peers.SEED)
    risk = rng.normal(size=n)
    time, event = rng.exponential(np.exp(-risk)), rng.random(n) < 0.5
    if name in ("wolbers", "cox_weights", "at_horizon"):
        data = peers.competing_sample(n)
        scored, other = (data.time, data.cause == 1, data.risk), data.cause == 2
    curves = peers.curves(n) if name == "antolini" else None
    work = {
        "harrell": lambda: concord.harrell(time, event, risk),
        "uno": lambda: concord.uno(time, event, risk),
        "gonen_heller": lambda: concord.gonen_heller(risk),
        "wolbers": lambda: concord.uno(*scored, tau=peers.TAU, competing=other),
        "cox_weights": lambda: concord.uno(
            *scored, tau=peers.TAU, competing=other, censoring_by=data[["x1", "x2"]]
        ),
        "at_horizon": lambda: concord.at_horizon(*scored, horizon=peers.TAU, competing=other),
        "antolini": lambda: concord.antolini(*curves),
    }[name]
    repeat = max(2, 500_000 // n)
    seconds = timed(work, repeat)[0]
    return {"seconds": seconds, "sorts": seconds / timed(risk.argsort, repeat)[0], "mb": peak_mb()}


def scaling():
    cases = [(name, k) for name in ("harrell", "uno", "gonen_heller") for k in (4, 5, 6, 7)]
    cases += [("wolbers", 6), ("cox_weights", 6), ("at_horizon", 6), ("antolini", 5)]
    found = {}
    for name, power in cases:
        figures = alone(one_size, name, 10**power)
        found |= {f"{name}_1e{power}_{key}": value for key, value in figures.items()}
    return found


def start():
    def seconds(*arguments, **environment):
        options = {"env": os.environ | environment, "check": True, "capture_output": True}
        return timeit.timeit(
            lambda: subprocess.run([sys.executable, *arguments], **options), number=1
        )

    found = {"help_seconds": seconds("-m", "concord", "--help")}
    for call in ("harrell([1, 2], [1, 1], [2, 1])", "simulate(Scenario())"):
        name = call.partition("(")[0]
        program = f"from concord import {name}, Scenario; {call}"
        with tempfile.TemporaryDirectory() as cache:
            for when in ("first", "later"):
                found[f"{name}_{when}_seconds"] = seconds("-c", program, NUMBA_CACHE_DIR=cache)
    return found


def one_report(n):
    from concord.report import Report

    data = peers.sample(n)
    data[["x3", "x4", "x5"]] = np.random.default_rng(peers.SEED).normal(size=(n, 3))
    options = {"time": "time", "event": "event", "base": ["x1", "x2"], "add": ["x3", "x4", "x5"]}
    Report(data[:500], **options, resamples=20)  # which loads the compiled code
    return {"seconds": once(lambda: Report(data, **options, by="x2"))[0], "mb": peak_mb()}


def report():
    return {
        f"report_1e{power}_{key}": value
        for power in (3, 4, 5)
        for key, value in alone(one_report, 10**power).items()
    }


def wide_report():
    """With 100 predictors and no bootstrap, against one fit of the full model."""
    from concord.report import Report

    data = peers.sample(10_000)[["time", "event", "x1", "x2"]]
    noise = np.random.default_rng(peers.SEED).normal(size=(len(data), 98))
    data = data.join(pd.DataFrame(noise).add_prefix("z"))
    outcome = {"time": "time", "event": "event"}
    marker, *base = data.columns.drop(list(outcome))
    fit = timed(lambda: concord.fit_cox(data, predictors=[*base, marker], **outcome), 3)[0]
    whole = timed(lambda: Report(data, base=base, add=marker, resamples=0, **outcome), 2)[0]
    return {"wide_report_seconds": whole, "wide_report_fits": whole / fit}


def files():
    return {
        f"{part.__name__}_{shape.replace(' ', '_')}_{key}": value
        for part in (reading.speed, reading.memory)
        for shape, figures in part().items()
        for key, value in figures.items()
    }


def machine():
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.search(r"model name\s*: (.+)", described)
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "pandas"))
    processor, python = named[1] if named else platform.machine(), platform.python_version()
    return {
        "machine": f"{platform.system()} with {os.cpu_count()} {processor} cores",
        "versions": f"concord {concord.__version__}, Python {python}, {packages}",
    }


if __name__ == "__main__":
    every = waits, scaling, report, wide_report, start, files, cross_validation, *peers.RACES
    parts = {part.__name__: part for part in every}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {unknown.pop()!r}. Choose from {', '.join(parts)}.")
    stored = json.loads(STORED.read_bytes()) if STORED.exists() else {}
    # Figures from two machines must not stand side by side.
    stored = stored if machine().items() <= stored.items() else machine()
    for name in sys.argv[1:] or parts:
        for key, value in parts[name]().items():
            stored[key] = float(f"{value:.3g}") if isinstance(value, float) else value
            print(key, stored[key], flush=True)
        STORED.write_text(json.dumps(stored, indent=2) + "\n")
