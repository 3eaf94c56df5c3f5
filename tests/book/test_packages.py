"""The page on why packages disagree."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from concord._publish import prose, sources

FROM_R = pd.read_csv(Path(__file__).parents[1] / "reference" / "packages_r.csv", index_col="name")
FROM_R = FROM_R["estimate"]
CELLS = prose.as_markdown(sources.read_notebook("packages")).cells


@pytest.fixture(scope="module", params=[5, 4.5])
def run(request, rerun):
    return rerun("packages", tau=request.param)


@pytest.mark.slow
def test_the_eleven_patients_get_each_package_s_own_value(run):
    metrics = pytest.importorskip("sksurv.metrics")
    util = pytest.importorskip("sksurv.util")
    time, event, risk, tau = (run.variables[name] for name in ("time", "event", "risk", "tau"))
    outcome = util.Surv.from_arrays(event, time)
    theirs = [metrics.concordance_index_ipcw(outcome, outcome, risk, end)[0] for end in (None, tau)]
    from_r = {5: 0.734894, 4.5: 0.835238}[tau]  # worked_examples.R

    ours = run.results().groupby("convention")["estimate"].agg(list)
    assert ours["scikit-survival"] == pytest.approx([11 / 14, *theirs])
    assert ours["r-survival"] == pytest.approx([11 / 14, 0.769462, from_r], abs=1e-6)
    by_hand = run.results("by_hand")["estimate"]
    assert by_hand.tolist() == pytest.approx([truncated for _, _, truncated in ours])


@pytest.mark.slow
def test_the_rules_give_the_values_of_pec_and_pycox(run):
    assert run.results("other_rules").set_index("rule")["estimate"].to_dict() == pytest.approx(
        {
            "pec": FROM_R[f"pec_eleven_{run.variables['tau']}"],
            "antolini": 11 / 14,
            "pycox_antolini": 0.7714285714,  # these two are from packages_pycox.py
            "pycox_default": 0.7439024390,
        },
        abs=1e-9,
    )


@pytest.mark.slow
def test_the_findings_hold_at_the_default_and_the_rules_of_r_matter_only_at_an_event(run):
    assert run.failed == (set() if run.variables["tau"] == 5 else {"misranked"})


def test_the_first_example_runs_as_copied():
    code = (cell for cell in CELLS if cell.cell_type == "code")
    first = next(cell for cell in code if not cell.metadata.get("tags"))
    *setup, last = first.source.splitlines()
    variables = {}
    exec("\n".join(setup), variables)
    assert eval(last, variables).estimate == pytest.approx(0.734894, abs=1e-6)  # from R


def run_printed_block(containing):
    text = "\n".join(cell.source for cell in CELLS)
    (block,) = (b for b in re.findall(r"(?s)```python\n(.*?)```", text) if containing in b)
    variables = {}
    exec(block, variables)
    return variables


def test_the_translations_equal_the_r_blocks():
    ours = run_printed_block("gonen_heller") | run_printed_block("wolbers")
    for name, expected in FROM_R.filter(regex="^(?!pec_)").items():
        result = ours[name.removesuffix("_se")]
        value = result.se if name.endswith("_se") else result.estimate
        assert value == pytest.approx(expected, abs=1e-7), name


@pytest.mark.parametrize("package", ["lifelines", "sksurv"])
def test_each_pair_of_python_calls_gives_one_value(package, capsys):
    pytest.importorskip(package)
    run_printed_block(f"from {package}")
    theirs, ours = np.array(capsys.readouterr().out.split(), float).reshape(2, 2).T
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)
