"""The tables of `cross_validate` draw and tabulate in one call."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

from concord import cross_validate, load_pbc, plots, tables
from concord.plots._phone import for_phone

MODELS = {"score": lambda _, test: test["bili"], "{age}": ["age"], ("Cox", 2): ["age", "log(bili)"]}
RESULT = cross_validate(MODELS, load_pbc(), time="time", event="death", tau=1826, repeats=1)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def drawn(axes, linestyle):
    return [x for line in axes.lines if line.get_linestyle() == linestyle for x in line.get_xdata()]


@pytest.mark.parametrize(
    "table, references, labels",
    [
        (RESULT.estimates, [{0.5}, set()], ["score", "{age}", "('Cox', 2)"]),
        (
            RESULT.differences,
            [{0}, {0}],
            ["{age} minus score", "('Cox', 2) minus score", "('Cox', 2) minus {age}"],
        ),
    ],
)
def test_the_brier_score_has_its_own_axis_and_each_axis_its_reference(table, references, labels):
    figure = plots.forest(table)
    is_brier = table["measure"] == "brier"
    for axes, rows, reference in zip(figure.axes, (~is_brier, is_brier), references, strict=True):
        assert_allclose(sorted(drawn(axes, "None")), sorted(table["estimate"][rows]))
        assert set(drawn(axes, "--")) == reference
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == labels
    assert figure.axes[1].lines[0].get_ydata()[-1] == 2  # in its own model's row
    assert for_phone(figure) is not None
    assert len(plots.forest(table[~is_brier]).axes) == len(plots.forest(table[is_brier]).axes) == 1


def test_a_row_for_each_model_or_pair():
    table = tables.by_estimator(RESULT.estimates)
    assert list(table) == ["Harrell", "Uno", "AUC", "Brier score"]
    estimate, lower, upper = RESULT.estimates.iloc[-1][["estimate", "lower", "upper"]]
    assert table.iloc[-1, -1].split() == f"{estimate:.3f} ({lower:.3f} to {upper:.3f})".split()
    assert table.iloc[0, -1] == "–"
    differences = tables.by_estimator(RESULT.differences)
    assert differences.iloc[-1, 0].startswith("+0.2") and differences.iloc[-1, -1].startswith(
        "−0.0"
    )
    chosen = tables.by_estimator(RESULT.differences, {"A": "{first}", "B": "{second}"}, "{se:.3f}")
    assert chosen.index.names == ["A", "B"]
    assert chosen.iloc[0, 0] == f"{RESULT.differences['se'][0]:.3f}"


def test_a_narrow_interval_gets_more_decimals():
    rare = RESULT.differences.tail(1).assign(estimate=-0.00024, lower=-0.00039, upper=-0.00008)
    assert tables.by_estimator(rare).iloc[0, 0].split() == [
        "−0.00024",
        "(−0.00039",
        "to",
        "−0.00008)",
    ]


@pytest.mark.parametrize("show", [plots.forest, tables.by_estimator])
def test_one_model_has_no_differences(show):
    with pytest.raises(ValueError, match="at least two models"):
        show(RESULT.differences[:0])


def test_the_manuals_example(tmp_path, monkeypatch):
    pytest.importorskip("sksurv")
    manual = Path(__file__).parents[2] / "book" / "manual" / "api.md"
    (example,) = re.findall(r"```python\n(.*?)```", manual.read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    variables = {}
    exec(example, variables)
    result = variables["result"]
    assert len(result.predictions) == 2 * 4 * len(load_pbc())  # no row is lost
    assert list(result.differences["measure"]) == ["harrell", "uno", "auc", "brier"]
    assert len(list(tmp_path.iterdir())) == 4
