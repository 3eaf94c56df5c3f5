"""Every page of the built book, as a reader's browser shows it with no network."""

import json
import re
import tempfile
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from bs4 import BeautifulSoup

from concord._publish import sources

CONTENTS = (sources.ROOT / "_toc.yml").read_text()
PAGES = [yaml.safe_load(CONTENTS)["root"], *re.findall(r"file: (\S+)", CONTENTS)]
UNRENDERED = re.compile(
    r"\{(glue|cite|ref|doc|term|finding|end)[:} ]"
    r"|Traceback \(most|\w+Warning:|np\.float64|\bnan\b|\\[a-z]+\{"
)
CUT_OR_INCOMPLETE_TABLES = """[...document.querySelectorAll(".concord-table")].filter((frame) => {
    // Each figure with the headings above it and the labels of its row.
    const figures = (table) => [...table.tBodies[0].rows].flatMap((row, r) =>
        [...row.cells].slice(frame.dataset.labels).map((cell) => [
            r, row.cells[0].textContent, cell.textContent,
            ...[...table.tHead.rows].map((headings) => [...headings.cells]
                .flatMap((th) => Array(th.colSpan).fill(th.textContent))[cell.cellIndex]),
        ].join("|")));
    const tables = [...frame.querySelectorAll("table")];
    const shown = tables.filter((table) => table.offsetWidth).flatMap(figures);
    return frame.checkVisibility() && (frame.scrollWidth > frame.clientWidth
        || String(shown.sort()) !== String(figures(tables[0]).sort()));
}).map((frame) => frame.querySelector("caption").textContent)"""
FIGURE_SCALE = """async (image) => {
    await image.decode();
    return image.width / image.naturalWidth * (image.currentSrc.includes("svg+xml") ? 1 : 140 / 96);
}"""
WRAPPED_CODE = """[...document.querySelectorAll(".cell > .cell_input pre")].filter((pre) => {
    const wrapped = pre.offsetHeight;
    pre.style.whiteSpace = "pre";
    return pre.offsetHeight < wrapped;
}).map((pre) => pre.textContent)"""


@cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@pytest.fixture(params=PAGES)
def path(built_book, request):
    return built_book / "html" / f"{request.param}.html"


def test_links_and_anchors_lead_somewhere(path):
    for link in parsed(path).select("a[href]"):
        address = urlsplit(link["href"])
        if address.scheme:
            continue
        target = (path.parent / unquote(address.path)).resolve() if address.path else path
        assert target.is_file(), link
        if address.fragment:
            assert parsed(target).find(id=unquote(address.fragment)), link


def test_images_are_described(path):
    for image in parsed(path).select("article img"):
        assert len(image.get("alt", "").split()) > 2, image["src"][:80]


@pytest.mark.parametrize("path", [*PAGES, "genindex"], indirect=True)
def test_page_works_offline_on_a_phone_and_its_code_fits_a_laptop(tab, path):
    tab.set_viewport_size({"width": 390, "height": 700})
    tab.goto(path.as_uri())
    tab.evaluate("window.MathJax?.startup?.promise")

    assert tab.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    assert tab.locator("mjx-mtext[style*='red']").count() == 0  # an unknown TeX command
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert tab.evaluate(CUT_OR_INCOMPLETE_TABLES) == []
    # Drawn at 96 pixels to the inch or at 140, no figure may shrink to below three quarters.
    for image in tab.locator(".concord-figure img:visible").all():
        assert image.evaluate(FIGURE_SCALE) > 0.75, image.get_attribute("alt")

    tab.locator("button.primary-toggle:visible").click()
    tab.get_by_role("link", name="Glossary").locator("visible=true").first.click(trial=True)

    tab.set_viewport_size({"width": 1280, "height": 700})
    assert tab.evaluate(WRAPPED_CODE) == []


def test_one_label_unfolds_neighbouring_cells(path):
    assert not parsed(path).select(".cell.tag_hide-input + .cell.tag_hide-input")


def test_nothing_is_left_unrendered(path):
    article = BeautifulSoup(str(parsed(path).article), "html.parser")
    for code in article.select(".cell_input, code, .math, script, style, .highlight-text"):
        code.extract()
    assert not UNRENDERED.search(article.get_text())
    assert not article.select(".stderr, .traceback, .problematic")
    assert "Run with changed parameters" not in [
        p.text for p in article.select(".admonition-title")
    ]


def test_a_style_that_names_an_anchor_still_applies(built_book):
    """Rewording a heading changes its anchor."""
    styles = (sources.ROOT / "book" / "_static" / "book.css").read_text("utf-8")
    selectors = re.findall(r"(?m)^ *(#(?!search-results).*) \{", styles)
    assert selectors
    for selector in selectors:
        pages = (parsed(built_book / "html" / f"{page}.html") for page in PAGES)
        assert any(page.select(selector) for page in pages), selector


def test_no_notebook_warns(built_book):
    notebooks = json.loads((built_book / "manifest.json").read_text())["notebooks"]
    assert sorted(notebooks) == sources.notebook_names()
    assert {name: run["warnings"] for name, run in notebooks.items() if run["warnings"]} == {}


def test_no_path_of_this_machine_is_published(built_book):
    private = [f"{sources.ROOT}/", f"{tempfile.gettempdir()}/concord-", "site-packages/"]
    for file in (built_book / "html").rglob("*"):
        if file.suffix in (".html", ".ipynb", ".md") or file.name == "searchindex.js":
            content = file.read_text("utf-8")
            assert not [folder for folder in private if folder in content], file
