"""The quiz, checked from what the students and the marker are given."""

import re
import subprocess
import sys
from fractions import Fraction
from io import BytesIO
from math import prod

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
        assert ("is higher" in answer.reason) == (uno > harrell)


def test_the_printed_working_leads_to_the_answers(quiz):
    marked = zip(sections(quiz), sections(quiz, "key"), quiz.results().itertuples(), strict=True)
    for sheet, key, answer in marked:
        assert patients(key) == patients(sheet)
        top = bottom = 0
        for _, comparable, concordant, g, weight in rows(key.select("table")[1]):
            exact = prod(map(Fraction, g.split(" × "))) ** -2
            assert float(weight) == pytest.approx(float(exact), abs=0.00051)
            top += exact * int(concordant)
            bottom += exact * int(comparable)
        assert float(top / bottom) == pytest.approx(answer.uno)
        assert f"= {answer.harrell:.3f}" in key.text
        assert f"= {answer.uno:.3f}" in key.text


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


def test_the_books_own_run_sets_no_class_and_no_class_gets_its_specimen(rerun):
    [specimen] = sections(rerun("quiz"))
    assert "specimen" in specimen.h1.text
    same_draws = rerun("quiz", students=3, seed=1)
    assert patients(specimen) not in map(patients, sections(same_draws))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_each_sheet_prints_on_one_page(rerun, browser, paper):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(file(rerun("quiz", students=3, seed=SEED), "sheets").as_uri())
        printed = PdfReader(BytesIO(page.pdf(format=paper))).pages
    assert len(printed) == 3
    for number, sheet in enumerate(printed, 1):
        assert re.search(rf"(?s)sheet {number}.*Why they", sheet.extract_text())


@pytest.mark.slow
def test_pages_that_may_be_published_hold_neither_the_seed_nor_the_key(tmp_path):
    run = ["run", "quiz", "-p", "students", "2", "-p", "seed", str(SEED), "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "concord", *run], check=True)
    key = pd.read_csv(tmp_path / "results" / "quiz.csv")
    assert set(key["seed"]) == {SEED}
    published = b"".join(p.read_bytes() for p in (tmp_path / "html").rglob("*") if p.is_file())
    for private in (str(SEED), *key["uno_working"]):
        assert private.encode() not in published
