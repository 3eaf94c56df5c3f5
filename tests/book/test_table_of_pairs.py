"""The table of pairs in "Three estimators of C" is a true answer key for any patients."""

from fractions import Fraction
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest

import concord
from concord._publish import prose, sources
from tests.estimators import oracles

RANDOM = np.random.default_rng(13)
DRAWS = [
    [3, 7, 9, 11, 16, 20, 21],  # as a stored parameter file may hold
    *((1 + RANDOM.choice(312, RANDOM.integers(2, 11), replace=False)).tolist() for _ in range(150)),
]


@pytest.fixture(scope="module")
def chapter(rerun):
    return rerun("estimators", sample_sizes=[20], censoring_rates=[0], replicates=10)


class Answers(dict):
    """Stands in for the page, keeping what is glued."""

    glue = dict.update

    def table(self, *_, **__):
        return ""

    save = figure = finding = table


def test_the_usual_patients_have_one_late_mistake(chapter):
    second, third = (5 / 4) ** 2, (5 / 4 * 3 / 2) ** 2
    by_hand = (5 + 2.5 * second) / (5 + 3 * second + third)
    assert chapter.results().set_index("estimator").loc["uno", "by_hand"] == pytest.approx(by_hand)
    assert chapter.glued["mistake"] == "'E–F'"


def test_with_no_censoring_no_bias_is_blamed_on_it(chapter):
    assert "harrell_high" in chapter.failed


def test_more_patients_narrow_the_spread_around_the_wrong_value(chapter):
    """The solution's study is the printed command's, whatever the page's own parameters."""
    small, large = chapter.variables["small"], chapter.variables["large"]
    assert large["sd"] < small["sd"]
    assert large["bias"] > 2 * large["bias_mc_se"]
    printed = concord.summarize(concord.simulate(concord.Scenario(n=100, censoring=0.8)))
    assert small["bias"] == printed.set_index("estimator").loc["harrell", "bias"]


def cells_between(first, last):
    """The code from the cell that has `first` to the cell that has `last`."""
    cells = [cell.source for cell in prose.computing_cells(sources.read_notebook("estimators"))]
    [start], [end] = ([i for i, cell in enumerate(cells) if text in cell] for text in (first, last))
    return compile("\n".join(cells[start : end + 1]), "<estimators>", "exec")


def test_a_box_of_the_figure_keeps_its_size_among_many_patients(chapter):
    source = cells_between("few = pbc.loc", "draw_boxes(panels[0]")
    for size in (6, 8, 12, 26):
        state = chapter.variables | {"patients": list(range(1, size + 1)), "page": Answers()}
        exec(source, state)
        state["figure"].draw_without_rendering()
        plt.close(state["figure"])
        inches = state["panels"][0].bbox.width / state["figure"].dpi
        assert inches / (size - 1) > 0.22


def test_the_answers_are_those_of_the_definitions(chapter):
    source = cells_between("few = pbc.loc", "why_uno_differs=")
    sides = set()
    for patients in DRAWS:
        said = Answers()
        state = chapter.variables | {"patients": patients, "page": said}
        try:
            exec(source, state)
        except ValueError:
            said = None
        few = state["few"]
        assert len(few) == len(patients)
        time, event, risk = (few[column].tolist() for column in ("years", "death", "risk"))
        if oracles.concordance(time, event, risk) is None:
            assert said is None
            continue
        harrell, uno = (oracles.concordance(time, event, risk, uno=u)[0] for u in (False, True))
        expected = [harrell, uno, oracles.gonen_heller(risk)]
        assert [said["harrell"], said["uno"], said["gonen_heller"]] == pytest.approx(expected)

        def g(at, before, time=time, event=event):
            return oracles.censoring_curve(time, event, [1] * len(time), at, before)

        pairs = state["pairs"].set_index("pair")
        for i, j in combinations(range(len(few)), 2):
            alone = oracles.concordance(*([x[i], x[j]] for x in (time, event, risk)))
            row = pairs.loc[f"{few.index[i]}–{few.index[j]}", ["mark", "weight"]].tolist()
            right = [alone[0], g(min(time[i], time[j]), True) ** -2] if alone else [np.nan] * 2
            assert row == pytest.approx(right, nan_ok=True)

        gap = round(uno, 3) - round(harrell, 3)
        side = "is higher" if gap > 0 else "is lower" if gap < 0 else "equals"
        assert said["why_uno_differs"].startswith(f"It {side}")
        sides.add(side)
        if not all(event):
            first = min(t for t, died in zip(time, event, strict=True) if not died)
            assert Fraction(said["first_fall"].split()[-1].strip(".")) == pytest.approx(
                g(first, False)
            )
    assert len(sides) == 3
