"""Searching, downloading, copying and printing, in a browser that opens the book from disk."""

import re
from io import BytesIO
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect


@pytest.fixture
def visit(tab, built_book):
    def visit(address):
        tab.goto(f"{(built_book / 'html').as_uri()}/{address}")
        return tab

    return visit


def hits(visit, query):
    """The address and the excerpt of each page that is found, best first."""
    page = visit(f"search.html?q={quote(query)}")
    assert "Search finished" in page.inner_text("#search-results")
    items = page.locator("#search-results li").all()
    return {item.locator("a").get_attribute("href"): item.inner_text() for item in items}


def search(visit, query):
    return {address.partition(".html")[0]: text for address, text in hits(visit, query).items()}


@pytest.mark.parametrize(
    ("query", "name"), [("Uno's C", "Uno"), ("harrell’s c", "Harrell"), ("Gonen-Heller", "Gönen")]
)
def test_search_finds_the_pages_that_speak_of_an_estimator(visit, built_book, query, name):
    found = search(visit, query)
    assert {"estimators", "guidance", "censoring"} <= set(found)
    for page, excerpt in found.items():
        assert name.lower().replace("ö", "o") in excerpt.lower().replace("ö", "o"), page
        assert not re.search(r"\\[a-z(\[]|page\.glue|plt\.|>>>", excerpt), page


def test_search_leaves_out_code_and_finds_functions(visit):
    assert search(visit, "subplots") == {}
    assert search(visit, "<img src=x onerror=alert(1)>") == {}
    assert "concord.read_table" in search(visit, "read_table")["manual/api"]


def test_search_needs_its_words_together(visit):
    found = hits(visit, "random forest")
    assert next(iter(found)).partition(".html")[0] in ("optimism", "guidance", "index")
    assert not [address for address in found if "plots.forest" in address]
    assert "manual/api.html#concord.plots.forest" in hits(visit, "plots.forest")


@pytest.mark.parametrize("name", ["concordance_index", "concordance_index_ipcw"])
def test_search_finds_another_packages_function_by_its_whole_name(visit, name):
    found = search(visit, name)
    assert next(iter(found)) == "packages"
    assert all(name in excerpt for excerpt in found.values())


@pytest.mark.parametrize("term", ["Net benefit", "Specificity", "Gönen-Heller"])
def test_a_hit_in_the_glossary_opens_at_its_term(visit, term):
    [address] = [address for address in hits(visit, term) if address.startswith("glossary.html")]
    target = visit(address).locator(":target")
    assert term in target.inner_text()
    expect(target).to_be_in_viewport()


@pytest.mark.parametrize("source", ["censoring.ipynb", "manual/commands.md"])
def test_download_button_saves_the_file(visit, built_book, source):
    page = visit(f"{source.partition('.')[0]}.html")
    page.get_by_label("Download this page").click()
    with page.expect_download() as started:
        page.locator(".btn-download-source-button").click()
    stored = built_book / "html" / "_sources" / source
    assert started.value.suggested_filename == stored.name
    assert started.value.path().read_bytes() == stored.read_bytes()


def test_every_example_runs_as_copied(visit, built_book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    languages = ("python", "pycon", "default")
    buttons = ", ".join(f".highlight-{language} .copybtn" for language in languages)
    examples, failures = [], []
    for path in sorted((built_book / "html").rglob("*.html")):
        if not re.search(rf"highlight-({'|'.join(languages)})\b", path.read_text("utf-8")):
            continue
        page = visit(path.relative_to(built_book / "html"))
        for button in page.locator(buttons).all():
            button.click(force=True)
            examples.append((path.stem, page.evaluate("navigator.clipboard.readText()")))
    for name, code in examples:
        if "import papermill" in code:
            continue  # the sweep needs a notebook, and test_own_study.py runs it
        try:
            exec(code, {"__name__": "__main__"})
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and "pip install" in code:
                continue  # it says what it needs
            failures.append(f"{name}: {code.splitlines()[0]} ... {error!r}")
    assert len(set(examples)) >= 20
    assert not failures, "\n".join(failures)


def lightness(element):
    return np.asarray(Image.open(BytesIO(element.screenshot())).convert("L"))


@pytest.mark.parametrize("name", ["index", "censoring"])
def test_dark_mode_has_dark_figures_but_prints_dark_on_white(tab, visit, name):
    tab.emulate_media(color_scheme="dark")
    page = visit(f"{name}.html")
    figure = page.locator(".concord-figure img").first
    assert np.median(lightness(figure)) < 40
    assert lightness(figure).max() > 200
    page.emulate_media(media="print")
    for part in ("p", "td", "figcaption", ".concord-figure img"):
        shades = lightness(page.locator(f"article {part}:visible").first)
        assert np.median(shades) > 230, part
        assert shades.min() < 90, part


def test_every_figure_is_also_an_svg(built_book):
    drawn = list(built_book.glob("figures/*.png"))
    assert drawn
    assert all(figure.with_suffix(".svg").is_file() for figure in drawn)
