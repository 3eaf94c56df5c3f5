"""The explorers in the built pages, driven as a reader would, against independent numbers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import concord
from concord import explorers
from concord._estimators.pairs import PairWeights
from concord._estimators.registry import ESTIMATORS
from concord._estimators.scoring import Estimator

PAGES = {"threshold": "classifier", "pairs": "censored_times", "sampling": "estimators"}


@pytest.fixture
def visit(tab):
    def visit(path):
        tab.goto(path.as_uri())
        return tab

    return visit


@pytest.fixture
def in_book(built_book, visit):
    return lambda name: visit(built_book / "html" / f"{PAGES[name]}.html").locator(
        f"concord-{name}"
    )


@pytest.fixture
def alone(tmp_path, visit):
    def alone(*shown):
        path = tmp_path / "page.html"
        path.write_text("<meta charset=utf-8>" + "".join(html.data for html in shown), "utf-8")
        return visit(path)

    return alone


def texts(explorer, kind):
    return explorer.locator(f"[data-{kind}]").evaluate_all(
        f"cells => Object.fromEntries(cells.map(cell => [cell.dataset.{kind}, cell.textContent]))"
    )


def number(text):
    return np.nan if text == "–" else float(text.replace("−", "-"))


def rounded(expected):
    return pytest.approx(expected, abs=0.000501, nan_ok=True)


def test_threshold_shows_what_scikit_learn_computes(built_book, in_book):
    patients = pd.read_csv(built_book / "results" / "classifier_patients.csv")
    case, explorer = patients["case"], in_book("threshold")
    slider = explorer.get_by_role("slider")

    def check(cut):
        flagged = patients["probability"] >= cut
        tn, fp, fn, tp = map(str, metrics.confusion_matrix(case, flagged).ravel())
        assert texts(explorer, "count") == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
        expected = {
            "accuracy": metrics.accuracy_score(case, flagged),
            "recall": metrics.recall_score(case, flagged),
            "specificity": metrics.recall_score(~case, ~flagged),
            "ppv": metrics.precision_score(case, flagged, zero_division=np.nan),
            "npv": metrics.precision_score(~case, ~flagged, zero_division=np.nan),
            "f1": metrics.f1_score(case, flagged),
        }
        assert {k: number(v) for k, v in texts(explorer, "measure").items()} == rounded(expected)
        point = [explorer.locator(".point").get_attribute(axis) for axis in ("cx", "cy")]
        corner = [1 - expected["specificity"], 1 - expected["recall"]]
        assert [float(place[:-1]) / 100 for place in point] == rounded(corner)
        assert explorer.locator(".dots circle:not(.hollow)").count() == flagged.sum()

    check(0.5)
    for key, cut in [("ArrowLeft", 0.49), ("PageUp", 0.59), ("End", 1), ("Home", 0)]:
        slider.press(key)
        check(cut)
    slider.click(position={"x": slider.bounding_box()["width"] / 4, "y": 12})
    cut = number(texts(explorer, "show")["threshold"])
    assert 0.2 < cut < 0.3
    check(cut)
    auroc = concord.binary_c(case, patients["probability"])
    assert f"AUROC {auroc:.3f}" in explorer.locator(".square").text_content()


def test_threshold_opens_between_two_steps_if_that_is_where_it_starts(alone):
    explorer = alone(explorers.threshold([0, 1, 1], [0.372, 0.377, 0.9], start=0.375))
    for key, label, tp, fp in [("Shift", "0.375", 2, 0), ("ArrowRight", "0.38", 1, 0)]:
        explorer.get_by_role("slider").press(key)
        assert texts(explorer, "show")["threshold"] == label
        assert (texts(explorer, "count")["tp"], texts(explorer, "count")["fp"]) == (
            str(tp),
            str(fp),
        )


def check_pairs(explorer, time, event, risk):
    counts = {name: int(text) for name, text in texts(explorer, "count").items()}
    assert sum(counts.values()) == len(time) * (len(time) - 1) / 2
    try:
        result = concord.harrell(time, event, risk)
    except concord.NoComparablePairsError:
        assert "no C" in explorer.locator(".result").inner_text()
    else:
        shown = [counts[name] for name in ("concordant", "discordant", "tied")]
        assert shown == [result.concordant, result.discordant, result.tied_risk]
        assert number(explorer.locator(".result b").inner_text()) == rounded(result.estimate)
    marks = {}
    for pair in combinations(range(len(time)), 2):
        i, j = sorted(pair, key=lambda k: (time[k], not event[k]))
        known = event[i] and (time[i] < time[j] or not event[j])
        mark = "1" if risk[i] > risk[j] else "0" if risk[i] < risk[j] else "½"
        marks["".join(chr(65 + k) for k in pair)] = mark if known else "?"
    assert texts(explorer, "pair") == marks


def test_pairs_follow_the_mouse_and_the_keyboard(built_book, in_book):
    few = pd.read_csv(built_book / "results" / "censored_times_patients.csv")
    time, event, risk = (few[column].tolist() for column in ("years", "death", "risk"))
    explorer = in_book("pairs")
    check_pairs(explorer, time, event, risk)

    explorer.get_by_label("Censor B").click()
    event[1] = 1 - event[1]
    check_pairs(explorer, time, event, risk)
    for _ in range(4):  # past a tie with another patient
        explorer.get_by_label("Risk of A").press("ArrowLeft")
        risk[0] = round(risk[0] - 0.1, 1)
        check_pairs(explorer, time, event, risk)
    for i in np.flatnonzero(event):
        explorer.get_by_label(f"Censor {chr(65 + i)}").press("Space")
        event[i] = 0
        check_pairs(explorer, time, event, risk)

    explorer.get_by_role("button", name="Reset").press("Enter")
    check_pairs(explorer, time, few["death"], few["risk"])


def test_pairs_with_ties_in_any_order_and_several_on_a_page(alone):
    random = np.random.default_rng(0)
    tables = [random.integers(0, [[4], [2], [3]], (3, n)) for n in (2, 5, 8, 10, 10)]
    page = alone(*(explorers.pairs(*table) for table in tables))
    for explorer, table in zip(page.locator("concord-pairs").all(), tables, strict=True):
        check_pairs(explorer, *table)


def test_sampling_shows_the_summary_of_every_scenario(built_book, in_book):
    summary = pd.read_csv(built_book / "results" / "estimators_sampling.csv")
    sizes, rates = sorted(set(summary["n"])), sorted(set(summary["censoring"]))
    labels = {
        "independent": "Random drop-out",
        "administrative": "Fixed follow-up",
        "shared": "Shared draw",
    }
    explorer = in_book("sampling")
    for (mechanism, n, rate), rows in summary.groupby(["mechanism", "n", "censoring"]):
        explorer.get_by_label(labels[mechanism]).check()
        explorer.get_by_label("Patients", exact=True).fill(str(sizes.index(n)))
        explorer.get_by_label("Censored", exact=True).fill(str(rates.index(rate)))
        size, *shown, truth = explorer.locator("[data-show]").all_text_contents()[1:]
        assert list(map(number, shown)) == rounded(rows[["mean", "bias", "sd"]].values.ravel())
        assert (int(size), number(truth)) == (n, rounded(rows["truth"].iloc[0]))


def test_the_table_beneath_sampling_gives_each_true_c_if_they_differ(alone):
    weak = concord.Scenario(n=30, coefficients=[0.5, 0])
    strong = concord.Scenario(n=1000, coefficients=[2, 0])
    page = alone(explorers.sampling(concord.simulate([weak, strong], replicates=2)))
    shown = page.locator(".concord-table td:last-child").all_text_contents()
    assert shown == [f"{scenario.true_concordance():.3f}" for scenario in (weak, strong)]


def test_sampling_shows_a_new_estimator_and_a_readers_own(alone, monkeypatch):
    def peto(scoring, tau, with_se):
        weights = PairWeights(event=scoring.outcome.inverse_g)
        return scoring.pairs.concordance(tau, weights, with_se=with_se)

    def somers(time, event, risk):
        return 2 * concord.harrell(time, event, risk).estimate - 1

    monkeypatch.setitem(ESTIMATORS, "peto", Estimator("peto", "Peto", "Peto's C", peto))
    label = '_<b>"D"</b>'
    scenario = concord.Scenario(n=40, censoring=0.3)
    simulated = concord.simulate(scenario, replicates=20, estimators={label: somers})
    explorer = explorers.sampling(simulated)
    page = alone(explorer)

    labels = ["Harrell", "Uno", "Gönen-Heller", "Peto", label]
    means = simulated.groupby("estimator", sort=False)["estimate"].mean()
    assert list(texts(page, "estimator")) == labels
    shown = page.locator("[data-show=mean]").all_text_contents()
    assert list(map(number, shown)) == rounded(means.tolist())
    assert page.locator(".concord-table thead th").all_text_contents()[-5:] == labels
    assert [text.get_text() for text in explorer.still.legends[0].texts] == [*labels, "True C"]


def test_sampling_draws_each_histogram_around_its_mean(in_book):
    explorer = in_book("sampling")
    explorer.get_by_label("Random drop-out").press("ArrowRight")
    assert explorer.get_by_label("Fixed follow-up").is_checked()
    explorer.get_by_label("Censored", exact=True).press("ArrowLeft")
    assert texts(explorer, "show")["rate"] == "50%"
    lowest = float(explorer.locator("text").first.text_content())
    for row in explorer.locator("[data-estimator]").all():
        steps = row.locator(".bars").get_attribute("d").split("V")[1:-1]
        height, right = np.array([step.split("H") for step in steps], float).T
        centre = lowest + (1 - lowest) * np.average(right - right[0] / 2, weights=height)
        assert centre == pytest.approx(number(texts(row, "show")["mean"]), abs=0.0015)


def test_sampling_counts_the_studies_with_no_estimate(alone):
    simulated = concord.simulate(concord.Scenario(n=10, censoring=0.9), replicates=50)
    failures = concord.summarize(simulated)["failures"][0]
    harrell = alone(explorers.sampling(simulated)).locator("[data-estimator=Harrell]")
    assert failures > 0
    assert f"no estimate in {failures}" in harrell.inner_text()


@pytest.mark.parametrize("name", PAGES)
def test_fits_a_phone_follows_the_theme_and_prints_a_still(in_book, name):
    explorer = in_book(name)
    page, live, still = explorer.page, explorer.locator(".live"), explorer.locator("img")
    page.set_viewport_size({"width": 360, "height": 700})
    assert live.is_visible() and not still.is_visible()
    assert live.evaluate("box => box.scrollWidth <= box.clientWidth")

    for theme in ("light", "dark"):
        page.evaluate(f"document.documentElement.dataset.theme = '{theme}'")
        ink = explorer.locator("text").first.evaluate("text => getComputedStyle(text).fill")
        assert (int(ink.removeprefix("rgb(").split(",")[0]) > 128) == (theme == "dark")

    page.emulate_media(media="print")
    assert still.is_visible() and not live.is_visible()
    assert still.evaluate("image => image.naturalWidth") > 300


@pytest.mark.parametrize("name", PAGES)
def test_the_still_is_saved_with_the_other_figures(built_book, name):
    assert (built_book / "figures" / f"{PAGES[name]}_{name}.png").is_file()


def test_a_label_stays_text(alone):
    label = '</script><b>"days"</b> & $x$'
    page = alone(explorers.pairs([1, 2], [1, 0], [2, 1], time_label=label))
    assert page.locator("th.follow-up").inner_text() == label


def test_input_that_cannot_be_shown_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        explorers.threshold([0, 1], [20, 80])
    with pytest.raises(ValueError, match="2 to 10 patients"):
        explorers.pairs(range(11), [1] * 11, range(11))
    gaps = [concord.Scenario(n=20, censoring=0.2), concord.Scenario(n=30, censoring=0.4)]
    with pytest.raises(ValueError, match="one scenario for each"):
        explorers.sampling(concord.simulate(gaps, replicates=2))
