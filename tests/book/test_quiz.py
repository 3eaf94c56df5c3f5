"""The quiz, checked from what the students and the marker are given."""

import re
import shutil
import subprocess
import sys
from fractions import Fraction
from io import BytesIO
from math import floor, prod

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from tests.estimators import oracles

SEED = 918273645


@pytest.fixture(scope="module")
def quiz(rerun):
    return rerun("quiz", students=100, seed=SEED)


def file(run, part):
    return run.folder / "results" / f"quiz_{part}.html"


def sections(run, part="sheets"):
    return BeautifulSoup(file(run, part).read_text("utf-8"), "html.parser").select("section")


def rows(table):
    return [[cell.text for cell in row.select("td")] for row in table.select("tr")[1:]]


def by_hand(fraction):
    return f"{floor(fraction * 1000 + Fraction(1, 2)) / 1000:.3f}"


def patients(section):
    _, years, outcomes, risks = zip(*rows(section.table), strict=True)
    return (*map(int, years),), (*(word == "Died" for word in outcomes),), (*map(int, risks),)


def test_the_key_answers_each_sheet_and_censoring_matters_on_all(quiz):
    key = quiz.results()
    assert key["student"].tolist() == list(range(1, 101))
    for sheet, answer in zip(sections(quiz), key.itertuples(), strict=True):
        assert sheet.h1.text.endswith(f"sheet {answer.student}")
        time, event, risk = patients(sheet)
        assert len(set(time)) == len(set(risk)) == 7
        harrell, uno = (oracles.concordance(time, event, risk, uno=u)[0] for u in (False, True))
        assert [answer.harrell, answer.uno] == pytest.approx([harrell, uno])
        assert abs(uno - harrell) > 0.0299
        assert abs(oracles.concordance(time, [True] * 7, risk)[0] - harrell) > 0.0299
        fourth_death = max(t for t, died in zip(time, event, strict=True) if died)
        early = oracles.concordance(time, event, risk, uno=True, tau=fourth_death - 0.5)[0]
        assert answer.uno_horizon == pytest.approx(early)
        assert ("is higher" in answer.reason) == (early > uno + 1e-9)
        assert ("is lower" in answer.reason) == (early < uno - 1e-9)


def test_the_printed_working_leads_to_the_answers(quiz):
    marked = zip(sections(quiz), sections(quiz, "key"), quiz.results().itertuples(), strict=True)
    for sheet, key, answer in marked:
        assert patients(key) == patients(sheet)
        top = bottom = hasty_top = hasty_bottom = 0
        for _, comparable, concordant, g, weight in rows(key.select("table")[1]):
            product, _, decimal = g.partition(" = ")
            factors = [*map(Fraction, product.split(" × "))]
            exact = prod(factors) ** -2
            assert (decimal or "1.000", weight) == (by_hand(prod(factors)), by_hand(exact))
            # A student who rounds at every step is within what the key says to accept.
            hasty_g = Fraction(by_hand(prod(Fraction(by_hand(factor)) for factor in factors)))
            hasty = Fraction(by_hand(hasty_g**-2))
            assert abs(hasty_g - Fraction(decimal or 1)) <= 0.002
            assert abs(hasty - Fraction(weight)) <= 0.02
            hasty_top += hasty * int(concordant)
            hasty_bottom += hasty * int(comparable)
            top += exact * int(concordant)
            bottom += exact * int(comparable)
        assert float(top / bottom) == pytest.approx(answer.uno)
        assert f"= {by_hand(top / bottom)}" in key.text
        assert abs(float(by_hand(hasty_top / hasty_bottom)) - float(by_hand(top / bottom))) < 0.002
        counts = answer.harrell_working.partition(" =")[0]
        assert f"{counts} = {by_hand(Fraction(counts.replace(' ', '')))}" in key.text
    assert "9 / 16 = 0.563" in file(quiz, "key").read_text("utf-8")


def test_sheets_differ_in_their_patients_and_in_nothing_else(quiz):
    sheets = sections(quiz)
    orders = {(event, *pd.Series(risk).rank()) for _, event, risk in map(patients, sheets)}
    assert len(orders) == 100
    for sheet in sheets:
        sheet.h1.decompose()
        sheet.table.decompose()
    [rest] = set(map(str, sheets))
    assert not re.search(r"\d", rest)
    assert str(SEED) not in file(quiz, "sheets").read_text("utf-8")


def test_with_no_seed_each_class_is_new_and_its_key_can_bring_it_back(rerun):
    first, second = (rerun("quiz", students=3) for _ in range(2))
    assert sections(first) != sections(second)
    [seed] = first.results()["seed"].unique().tolist()
    assert str(seed) in file(first, "key").read_text("utf-8")
    assert str(seed) not in first.text
    assert sections(rerun("quiz", students=5, seed=seed))[:3] == sections(first)
    [mark], [other] = (run.results()["mark"].unique() for run in (first, second))
    assert mark != other
    assert all(mark in file(first, part).read_text("utf-8") for part in ("sheets", "key"))


def test_the_books_own_run_sets_no_class_and_no_class_gets_its_specimen(rerun):
    [specimen] = sections(rerun("quiz"))
    assert "specimen" in specimen.h1.text
    same_draws = rerun("quiz", students=3, seed=1)
    assert patients(specimen) not in map(patients, sections(same_draws))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_each_sheet_prints_on_one_page(rerun, tab, paper):
    tab.emulate_media(media="print")
    tab.goto(file(rerun("quiz", students=3, seed=SEED), "sheets").as_uri())
    printed = PdfReader(BytesIO(tab.pdf(format=paper))).pages
    assert len(printed) == 3
    for number, sheet in enumerate(printed, 1):
        assert re.search(rf"(?s)sheet {number}.*Why it", sheet.extract_text())


@pytest.mark.slow
def test_a_key_outlives_later_runs_and_is_in_no_page_or_cache(tmp_path):
    def run(*options):
        command = [sys.executable, "-m", "concord", "run", "quiz", *options]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    said = run("-p", "students", "2", "-p", "seed", str(SEED)).stdout
    files = {path: path.read_bytes() for path in (tmp_path / "quizzes").iterdir()}
    assert len(files) == 3
    assert all(str(path) in said for path in files)
    out = tmp_path / "_build" / "run-quiz"
    key = pd.read_csv(out / "results" / "quiz.csv")
    assert set(key["seed"]) == {SEED}
    for path in out.rglob("*"):
        if path.is_file() and path.relative_to(out).parts[0] in (
            "html",
            ".concord",
            ".jupyter_cache",
        ):
            for private in (str(SEED), *key["uno_working"]):
                assert private.encode() not in path.read_bytes(), path

    run("-p", "students", "2")
    shutil.rmtree(tmp_path / "_build")  # as `jupyter-book clean . --all` does
    assert {path: path.read_bytes() for path in files} == files
    assert len(list((tmp_path / "quizzes").iterdir())) == 6
