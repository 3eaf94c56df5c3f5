"""The notebook for a simulation of the reader's own design."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from concord import Scenario, simulate, summarize
from concord._publish import parameters, prose, sources
from concord.scenarios import Bernoulli, LogNormal, Normal, Poisson

pytestmark = pytest.mark.slow


def test_every_parameter_reaches_the_results_and_the_table(rerun):
    shared = {"coefficients": [1, 0.5, 0.2], "correlation": 0.3, "tau": 0.2}
    shared["mechanism"] = "administrative"
    run = rerun(
        "study",
        predictors=["normal", "binary", "count"],
        times="lognormal",
        sample_sizes=[100],
        censoring_rates=[0.7, 0.2],
        replicates=30,
        seed=3,
        **shared,
    )
    parts = {"predictors": [Normal(), Bernoulli(), Poisson()], "times": LogNormal()}
    scenarios = [Scenario(n=100, censoring=rate, **parts, **shared) for rate in (0.2, 0.7)]
    expected = summarize(simulate(scenarios, replicates=30, seed=3, measures="intervals"))
    saved = run.results()
    assert saved["scenario"].equals(expected["scenario"])
    assert saved.drop(columns=list(expected)).drop_duplicates().to_dict("records") == [
        {
            "predictors": "normal, binary, count",
            "coefficients": "[1.0, 0.5, 0.2]",
            "correlation": 0.3,
            "times": "lognormal",
            "tau": 0.2,
            "seed": 3,
        }
    ]
    figures = list(expected.select_dtypes(float))
    np.testing.assert_allclose(saved[figures], expected[figures], rtol=1e-9)
    last = expected.iloc[-1]
    censored = f"{last['achieved_censoring']:.1%} (70%)"
    shown = run.variables["table"].loc[("100", censored, "Gönen-Heller")]
    assert "count (0.2). Correlation: 0.3. Times: LogNormal(scale=1.0). Censoring: adm" in run.text
    assert shown["SD"] == f"{last['sd']:.3f} ({last['sd_mc_se']:.4f})"
    assert shown["Coverage"] == f"{last['coverage']:.1%} ({last['coverage_mc_se']:.1%})"


def test_the_table_compiles_in_latex(rerun):
    run = rerun("study", predictors=["skewed"], coefficients=[1], replicates=20)  # biased low
    latex = (run.folder / "results/study.tex").read_text("utf-8")
    assert "$-$0." in latex and not re.search(r"−|[^\\]%", latex)
    caption = re.search(r"\\caption\{(.*)\}", latex)[1]
    assert caption.startswith("From 20 samples") and caption in run.text
    if not shutil.which("pdflatex"):
        pytest.skip("compiling needs pdflatex")
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (run.folder / "a.tex").write_text(preamble + r"\input{results/study.tex}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=run.folder, check=True)
    assert "Overfull" not in (run.folder / "a.log").read_text("latin-1")


def test_the_manuals_sweep_gathers_one_table(tmp_path):
    manual = (sources.ROOT / "book" / "manual" / "commands.md").read_text("utf-8")
    code = re.search(r"(?s)# A sweep\n.*?```python\n(.*?)```", manual)[1]
    (tmp_path / "notebooks").mkdir()
    shutil.copy(sources.notebooks()["study"], tmp_path / "notebooks")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    gathered = pd.read_csv(tmp_path / "sweep" / "study.csv")
    assert len(gathered) == 18
    assert gathered.groupby(["coefficients", "times"])["truth"].mean().to_dict() == pytest.approx(
        {
            ("[0.5, 0.25]", "weibull"): Scenario(coefficients=[0.5, 0.25]).true_concordance(),
            ("[1.5, 0.75]", "lognormal"): Scenario(times=LogNormal()).true_concordance(),
        }
    )


def test_the_edits_that_the_page_invites_work(rerun, monkeypatch):
    notebook = sources.read_notebook("study")
    gompertz = re.search("```python\n(.*)```", notebook.cells[-1].source, re.S)[1]
    drawing = next(cell for cell in notebook.cells if cell.source.startswith('y = "bias"'))
    drawing.source += "\n" + drawing.source.replace('y = "bias"', 'y = "se"', 1)
    for cell in sources.code_cells(notebook):
        cell.source = cell.source.replace("TIMES = {", gompertz + 'TIMES = {"mine": Gompertz(),')
    monkeypatch.setattr(sources, "read_notebook", lambda name: notebook)
    matrix = [[1, -0.5], [-0.5, 1]]
    run = rerun("study", times="mine", correlation=matrix, sample_sizes=[50], replicates=5)
    exact = Scenario(correlation=-0.5).true_concordance()  # as hazards are proportional
    assert run.results()["truth"].tolist() == pytest.approx([exact] * 9, abs=0.001)
    assert set(run.results()["correlation"]) == {str(matrix)}
    assert "Bias, with" in run.text and "Mean standard error, with" in run.text
    assert {path.stem for path in run.folder.glob("figures/*")} == {"study_bias", "study_se"}


@pytest.mark.parametrize("given", ["[[1, 0.3], [0.3,1]]", [["1", "0.3"], ["0.3", "1"]]])
def test_a_command_or_a_file_can_give_a_correlation_matrix(given):
    notebook = sources.read_notebook("study")
    parsed = parameters.parse("study", notebook, {"correlation": given})
    assert parsed == {"correlation": [[1, 0.3], [0.3, 1]]}
    for wrong in ("[0.3, 0.2]", "[[1, a], [0, 1]]", "[[1, 0], [0, 1]"):
        with pytest.raises(ValueError, match="a number, or a matrix"):
            parameters.parse("study", notebook, {"correlation": wrong})


def test_a_study_with_hardly_any_events_gets_dashes(rerun):
    run = rerun("study", sample_sizes=[5], censoring_rates=[0.99], replicates=2)
    assert run.results()["failures"].all()
    assert not re.search(r"\bnan\b", run.text)


def test_the_rows_that_hold_diverged_fits_are_named(rerun):
    run = rerun("study", sample_sizes=[20, 400], censoring_rates=[0.8], replicates=20)
    small, large = run.results().query("estimator == 'harrell'")["diverged"]
    assert small > 0 and large == 0
    assert f"diverged: {small} with n = 20 and 80% censored." in run.text


def test_a_rate_that_cannot_be_reached_is_named_with_the_one_used(rerun):
    binary = {"predictors": ["binary"], "coefficients": [1], "mechanism": "shared"}
    run = rerun("study", sample_sizes=[400], censoring_rates=[0.3], replicates=20, **binary)
    achieved = run.results()["achieved_censoring"][0]
    assert achieved == pytest.approx(0.5, abs=0.03)
    assert f"{achieved:.0%} was used" in run.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predictors": ["normal", "binary", "count"]}, "3 predictor.*`coefficients`, not 2"),
        ({"predictors": ["normal", "gaussian"]}, "`predictors` takes normal, .*'gaussian'"),
        ({"times": "gompertz"}, "`times` takes weibull, .*'gompertz'"),
        ({"mechanism": "random"}, "`mechanism` must be one of 'independent'"),
        ({"tau": -1}, "`tau` must be a positive number"),
    ],
)
def test_a_mistake_is_named_with_the_choices(rerun, change, message):
    with pytest.raises(ValueError, match=message):
        rerun("study", **change)


def test_all_of_it_is_visible_and_it_draws_no_conclusion():
    for cell in prose.as_markdown(sources.read_notebook("study")).cells[2:]:
        assert not any(tag.startswith(("hide", "remove")) for tag in cell.metadata.get("tags", []))
        assert "finding" not in cell.source
