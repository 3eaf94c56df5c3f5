"""The last release's tables keep their rows, columns and numbers, and its notebooks still run."""

from fnmatch import fnmatch
from io import StringIO

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from concord._publish import sources
from tests.release.corrected import CORRECTED
from tests.release.programs import PROGRAMS
from tests.release.releases import FROZEN, LATEST, every_entry, frozen, unpacked

LABELS = ["call", "scenario", "replicate", "cohort", "group", "from_step", "step", "estimator"]
LABELS += ["measure"]


def without_corrected(table, release, name):
    """The table with a blank wherever a result has been changed on purpose."""
    table = table.copy()
    for entry in CORRECTED:
        columns = table.columns.intersection(entry.columns)
        if release in entry.releases and fnmatch(name, entry.tables) and len(columns):
            rows = table.query(entry.rows, engine="python").index if entry.rows else table.index
            table.loc[rows, columns] = float("nan")
    return table


@pytest.mark.parametrize(("release", "program"), [(LATEST, p) for p in PROGRAMS[LATEST]])
def test_a_program_gets_the_same_numbers(release, program):
    tables = program()
    files = sorted(FROZEN.glob(f"{release}/results/{program.__name__}-*.csv"))
    assert files
    for file in files:
        name = file.stem.partition("-")[2]
        old, new = pd.read_csv(file), pd.read_csv(StringIO(tables[name].to_csv(index=False)))
        assert not set(old) - set(new), file.name
        if name == "cautions":  # sentences, which may be reworded
            continue
        if labels := [label for label in LABELS if label in old]:  # new rows may be added
            new = new.merge(old[labels].drop_duplicates())
        new = without_corrected(new[list(old)], release, file.stem)
        old = without_corrected(old, release, file.stem)
        pd.testing.assert_frame_equal(
            new, old, check_dtype=False, rtol=1e-6, atol=1e-6, obj=file.name
        )


def assert_has_results(folder, release, notebook):
    for file, header in frozen(release, "columns.json")[notebook].items():
        old, new = pd.read_csv(StringIO(header)), pd.read_csv(folder / file)
        assert not set(old) - set(new), file
        assert len(new), file


@pytest.mark.parametrize(("release", "notebook"), every_entry("columns.json"))
def test_the_book_writes_every_result_file_and_column(built_book, release, notebook):
    assert_has_results(built_book, release, notebook)


@pytest.mark.slow
@pytest.mark.parametrize(("release", "notebook"), every_entry("columns.json"))
def test_a_downloaded_notebook_still_runs(release, notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CONCORD_PROSTATE_FILE", raising=False)
    monkeypatch.setattr("concord._publish.live._shown", {})  # as in a kernel of its own
    # Drawing the pixels is most of the time, and is Matplotlib's work.
    monkeypatch.setattr(plt.Figure, "draw", lambda *_: None)
    code = unpacked(release, "downloads")[f"{notebook}.py"].decode()
    quick = sources.settings(sources.read_notebook(notebook)).get("quick", {})
    few = {name: min(quick.get(name, 20), 20) for name in ("replicates", "resamples")}
    variables = {}
    with plt.rc_context({"backend": "agg"}):
        for number, cell in enumerate(code.split("# %%\n")):
            exec(compile(cell, f"{notebook}, cell {number}", "exec"), variables)
            variables |= few
    plt.close("all")
    assert_has_results(tmp_path, release, notebook)
