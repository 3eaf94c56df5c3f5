from dataclasses import replace
from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from concord import at_horizon, net_benefit, plots, tables
from concord._display.typography import true_minus
from concord._estimators.registry import ESTIMATORS
from concord.page import Page
from concord.plots._html import PRINT_DPI, render
from concord.plots._phone import for_phone
from concord.plots._risks import decision_curves, over_time
from concord.plots._style import use_style
from tests.estimators.horizon_samples import study

NAMES = ["mine", "uno", "antolini", "Uno, weights from a Cox model", "_private", "harrell"]
TITLES = ["Harrell", "Uno", "Antolini", "mine", "Uno, weights from a Cox model", "_private"]
AXES = {"x": "rate", "y": "estimate", "xlabel": "Censored", "ylabel": "C"}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def results(names, rates=(0.2, 0.5)):
    rows = [(name, rate, 0.6 + i / 100) for rate in rates for i, name in enumerate(names)]
    table = pd.DataFrame(rows, columns=["estimator", "rate", "estimate"])
    return table.assign(lower=0.5, upper=0.8, truth=0.75, se=0.01)


@pytest.mark.parametrize(
    "draw", [lambda t: plots.by_estimator(t, **AXES), lambda t: plots.forest(t, label="rate")]
)
def test_any_estimator_has_its_own_title_colour_and_marker(draw):
    figure = draw(results(NAMES))
    legend = figure.legends[0]
    assert [text.get_text() for text in legend.get_texts()] == TITLES
    lines = figure.axes[0].lines
    assert len({line.get_color() for line in lines}) == len(NAMES)
    assert len({line.get_marker() for line in lines}) == len(NAMES)
    assert lines[1].get_color() == plots.COLOURS["uno"]
    assert 0.6 in lines[3].get_xydata()[0]
    many = draw(results([f"rule {i}" for i in range(12)])).axes[0].lines
    assert len({line.get_color() for line in many}) == 12


def test_a_new_row_of_the_registry_is_drawn_under_its_label(monkeypatch):
    monkeypatch.setitem(ESTIMATORS, "mine", replace(ESTIMATORS["uno"], name="mine", label="Mine"))
    table = results(["mine", "uno"])
    legends = (
        plots.by_estimator(table, **AXES).legends[0],
        plots.forest(table, label="rate").legends[0],
    )
    for legend in legends:
        assert [text.get_text() for text in legend.get_texts()] == ["Uno", "Mine"]


@pytest.mark.parametrize("scale", [1, 0.2, 0.01])
def test_each_tick_is_labelled_with_its_own_percentage(scale):
    data = study(np.random.default_rng(0), 300)
    data["probability"] *= scale
    thresholds = np.linspace(0, 0.2, 5) * scale
    benefits = net_benefit(**data, horizon=1, thresholds=thresholds)
    decision = decision_curves(benefits.assign(model="A", net_benefit=benefits["estimate"]))
    calibration = plots.smooth_calibration(
        data["time"], data["event"], {"A": data["probability"]}, horizon=scale**0.5
    )
    for axis in (decision.axes[0].xaxis, calibration.axes[0].xaxis, calibration.axes[0].yaxis):
        labels = [text.get_text().replace("−", "-") for text in axis.get_ticklabels()]
        shown = [float(label.removesuffix("%")) / 100 for label in labels]
        assert shown == pytest.approx(axis.get_ticklocs())


def test_the_calibration_curve_that_is_drawn_is_the_one_behind_the_ici():
    data = study(np.random.default_rng(1), 2000)
    risk = data.pop("probability") ** 2
    risks = {"_squared $": risk, "two groups": np.where(risk > 0.1, 0.4, 0)}
    smooth, grouped = plots.smooth_calibration(**data, probabilities=risks, horizon=1).axes
    observed = np.interp(risk, *smooth.lines[1].get_data())
    ici = (
        at_horizon(**data, probability=risk, horizon=1).set_index("measure").loc["ici", "estimate"]
    )
    assert np.abs(observed - risk).mean() == pytest.approx(ici, abs=0.003)
    assert smooth.get_title() == "_squared $"
    assert list(grouped.lines[2].get_xdata()) == [0, 0.4]


def test_risks_with_no_curve_are_refused():
    time = np.arange(1, 21)
    with pytest.raises(ValueError, match="'perfect' has no finite fit"):
        plots.smooth_calibration(time, time < 9, {"perfect": 1 / (time + 1)}, horizon=10)


def test_the_measures_over_time_are_drawn_for_each_model():
    data = study(np.random.default_rng(2), 200)
    data["probability"] = np.outer(data["probability"], [0.5, 1])
    table = at_horizon(**data, horizon=[0.5, 1])
    figure = over_time(pd.concat([table.assign(model="_a"), table.assign(model="b")]))
    for axes, measure in zip(figure.axes, ["auc", "brier"], strict=True):
        assert list(axes.lines[1].get_ydata()) == list(
            table["estimate"][table["measure"] == measure]
        )
    names = [text.get_text() for text in for_phone(figure).legends[0].get_texts()]
    assert names == ["_a", "b", "No predictors"]


def test_a_figure_can_be_rendered_for_print():
    image = Image.open(BytesIO(render(plt.subplots(figsize=(4, 2))[0], "png", dpi=PRINT_DPI)))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_table_takes_any_estimator_and_merges_none():
    table = tables.by_estimator(results(NAMES), {"Rate": "{rate}"}, "{estimate:.2f}")
    assert sorted(table) == sorted(TITLES)
    assert table["mine"].tolist() == ["0.60", "0.60"]
    alike = tables.by_estimator(results(["uno", "Uno"]), {"Rate": "{rate}"}, "{estimate:.2f}")
    assert alike.iloc[0].to_dict() == {"uno": "0.60", "Uno": "0.61"}


def test_one_censoring_rate_still_shows_its_reference():
    figure = plots.by_estimator(results(["uno"], [0.5]), reference="truth", error="se", **AXES)
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[::-1, :, :3]
    row = round(figure.axes[0].transData.transform((0.5, 0.75))[1])
    assert (pixels[row - 1 : row + 2].max(axis=2) < 120).any(axis=0).mean() > 0.4


def test_long_names_are_shown_whole():
    names = [f"{'serum_biomarker_concentration_' * 2}{end}" for end in ("wk01", "wk12")]
    steps = results(["uno"]).assign(step=[1, 2], added=names)
    shown = [text.get_text() for text in plots.forest(steps).axes[0].get_yticklabels()]
    assert ["".join(text.split()) for text in shown] == [f"+{name}" for name in names]


def test_figure_files_have_the_same_bytes_each_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Page("study")
    for part in "ab":
        page.figure(plots.by_estimator(results(NAMES), **AXES), part, caption="", alt="")
    for kind, start in {"png": b"\x89PNG", "svg": b"<?xml"}.items():
        first, second = (path.read_bytes() for path in tmp_path.glob(f"figures/*.{kind}"))
        assert first == second
        assert first.startswith(start)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("-0.032 (-0.100 to +0.000)", "−0.032 (−0.100 to 0.000)"),
        ("-0.0%, -0, -0.05, -inf", "0.0%, 0, −0.05, −inf"),
        ("-1e-05, 0.6-0.7, 5%-9%, IL-6", "−1e-05, 0.6-0.7, 5%-9%, IL-6"),
    ],
)
def test_minus_signs(text, shown):
    assert true_minus(text) == shown


def test_a_phones_copy_stacks_the_panels_and_leaves_the_original_alone():
    data = pd.concat(results(NAMES[:3]).assign(n=n, kind=kind) for n in "123" for kind in "ab")
    figure = plots.by_estimator(data, row="kind", col="n", **AXES)
    before = render(plots.by_estimator(data, row="kind", col="n", **AXES), "png")
    narrow = for_phone(figure)
    narrow.draw_without_rendering()
    assert narrow.get_figwidth() < 4.2
    reading_order = sorted(narrow.axes, key=lambda a: (-a.bbox.y0.round(), a.bbox.x0))
    assert [a.get_title() for a in reading_order] == [f"{k}\n{n}" for n in "123" for k in "ab"]
    assert {axes.get_xlabel() for axes in narrow.axes} == {"Censored"}
    assert len(narrow.legends[0].get_texts()) == 3
    assert render(figure, "png") == before


def test_a_phones_copy_of_axes_of_categories():
    figure, axes = plt.subplots(figsize=(9, 3))
    axes.plot(["low", "high"], ["men", "women"])
    (narrow,) = for_phone(figure).axes
    assert [label.get_text() for label in narrow.get_xticklabels()] == ["low", "high"]
    assert [label.get_text() for label in narrow.get_yticklabels()] == ["men", "women"]


def test_a_readers_unusual_figures_are_still_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Page("own")
    figures = [plt.figure(figsize=(9, 3)) for _ in range(7)]
    figures[0].colorbar(figures[0].subplots().imshow([[1, 2]]))
    figures[1].add_axes((0.1, 0.1, 0.8, 0.8)).plot([1, 2])
    figures[2].add_subplot(projection="3d").plot([1, 2], [1, 2], [1, 2])
    figures[3].subplots(1, 2)[1].twinx().plot([1, 2])
    figures[4].subplot_mosaic("AB;CC")["C"].bar(["a long name"] * 2, [1, 2])
    axes = figures[5].subplots()
    axes.legend([(axes.bar(1, 1), *axes.plot([1]))], ["both"])
    for number, figure in enumerate(figures):
        page.figure(figure, str(number), caption="", alt="")
    assert len(list(tmp_path.glob("figures/*"))) == 14


def _every_public_figure(names):
    data = study(np.random.default_rng(3), 300)
    time, event = data["time"], data["event"]
    other = ~event.astype(bool) & (np.arange(300) % 2 == 0)
    estimates = pd.concat(results(names).assign(n=n, kind=names[0]) for n in names[:3])
    groups = pd.DataFrame({"model": names[:2], "predicted": 0.3, "observed": 0.4})
    labels = AXES | {"xlabel": names[0], "ylabel": names[1]}
    curves = {name: (time[start:], event[start:]) for start, name in enumerate(names)}
    return {
        "by_estimator": [
            plots.by_estimator(results(names), reference="truth", **labels),
            plots.by_estimator(estimates, row="kind", col="n", **labels),
            plots.by_estimator(estimates, col="n", wrap=2, **labels),
        ],
        "forest": [plots.forest(results(names, rates=names[:2]), label="rate")],
        "calibration": [plots.calibration(groups.assign(lower=0.2, upper=0.6))],
        "smooth_calibration": [
            plots.smooth_calibration(
                time, event, dict.fromkeys(names[:3], data["probability"]), horizon=1
            )
        ],
        "kaplan_meier": [plots.kaplan_meier(curves, time_label=names[0])],
        "cumulative_incidence": [
            plots.cumulative_incidence(dict.fromkeys(names, (time, event, other)))
        ],
    }


@pytest.mark.parametrize("styled", [False, True])
@pytest.mark.parametrize("name", ["Uno", "Uno's C, with weights from a Cox model of drop-out"])
def test_every_public_figure_lies_within_the_page_that_savefig_writes(name, styled):
    with plt.rc_context():
        if styled:
            use_style()
        figures = _every_public_figure([f"{name} {number}" for number in range(5)])
        assert set(figures) == {name for name in plots.__all__ if name.islower()}
        for function, drawn in figures.items():
            for figure in drawn:
                figure.savefig(BytesIO())
                page = figure.bbox_inches.padded(0.01)
                ink = figure.get_tightbbox()
                assert page.contains(*ink.min) and page.contains(*ink.max), function


@pytest.mark.parametrize(
    "show",
    [
        lambda t: tables.by_estimator(t, {"Rate": "{rate}"}, "{estimate:.1f}"),
        lambda t: plots.by_estimator(t, **AXES),
        lambda t: plots.forest(t, label="rate"),
    ],
)
def test_results_that_fall_together_are_refused_and_the_design_is_named_first(show):
    small = results(NAMES).assign(n=100, note=np.nan)
    large = small.assign(n=400, estimate=small["estimate"] + 0.001)
    with pytest.raises(ValueError, match=r"2 results .* differ in `n` \(100 and 400\), `estimate`"):
        show(pd.concat([small, large]))
    show(pd.concat([small, small]))  # one result given twice is still one result


def test_lines_run_from_left_to_right_and_no_reference_is_lost():
    table = results(["uno", "gonen_heller"], rates=[0.5, 0.2, 0.8])
    table["truth"] = table["estimator"].map({"uno": 0.81, "gonen_heller": 0.79})
    lines = plots.by_estimator(table, reference="truth", **AXES).axes[0].lines
    assert {tuple(line.get_xdata()) for line in lines} == {(0.2, 0.5, 0.8)}
    dashed = {line.get_color(): line.get_ydata()[0] for line in lines[2:]}
    assert dashed == {plots.COLOURS["uno"]: 0.81, plots.COLOURS["gonen_heller"]: 0.79}
