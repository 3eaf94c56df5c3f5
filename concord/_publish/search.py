"""The index of each page's sections, for `_static/searchtools.js`."""

import hashlib
import json
import re
from contextlib import suppress
from html import unescape
from pathlib import Path

from bs4 import BeautifulSoup, Tag

_ARTICLE = re.compile(r"<article.*</article>", re.S)  # the menus are much of a page
_UNSEARCHED = "script, style, details, .headerlink, div.math, .dataframe *"
_HEADINGS = "article :is(section > :is(h1, h2, h3), dt[id])"


def write_index(site: Path, pages: list[Path], memo: Path) -> None:
    """Parsing a page is slow, so the file `memo` keeps its sections until it changes."""
    known = {}
    with suppress(OSError, ValueError):
        known = json.loads(memo.read_bytes())
    current = {}
    index = {}
    for path in pages:
        html = "".join(_ARTICLE.findall(path.read_text("utf-8")))
        key = hashlib.sha256(html.encode()).hexdigest()
        current[key] = known[key] if key in known else _sections(BeautifulSoup(html, "html.parser"))
        if current[key]:
            index[path.relative_to(site).as_posix()] = current[key]
    memo.write_text(json.dumps(current))
    (site / "searchindex.js").write_text(f"Search.setIndex({json.dumps(index)})")


def _sections(page: BeautifulSoup) -> list[dict[str, str]]:
    """The anchor, heading, text and code of each section and defined term. It empties the page."""
    for unseen in page.select(f"article :is({_UNSEARCHED}):not(caption)"):
        unseen.extract()
    for formula in page.select("article span.math"):
        formula.replace_with(_as_text(formula.text))

    sections = []
    # From the last to the first, so that a section no longer holds its subsections.
    for heading in reversed(page.select(_HEADINGS)):
        if heading.name == "dt":
            anchor = heading["id"]
            # Several terms can share a definition, and the last has taken it.
            body = heading.find_next_sibling("dd") or page.new_tag("dd")
        else:
            assert heading.parent
            anchor = heading.parent["id"]
            body = heading.parent
        is_signature = "sig" in heading.get_attribute_list("class")
        title = anchor if is_signature else heading.text
        heading.extract()
        body.extract()
        code = " ".join(block.extract().text for block in body.select(".highlight"))
        names = dict.fromkeys(re.findall(r"\w+_\w+", code))
        sections.append(
            {
                "anchor": str(anchor),
                "heading": str(title),
                "text": _words(body),
                "code": ", ".join(names),
            }
        )
    return sections[::-1]


def _as_text(formula: str) -> str:
    r"""Inline TeX such as `\(\tau\)` as its symbols, or "…" if it is more than symbols."""
    tex = formula.removeprefix(r"\(").removesuffix(r"\)")
    symbols = re.sub(r"\\([A-Za-z]+)", lambda name: unescape(f"&{name[1]};"), tex)
    return "…" if re.search(r"[\\&_^{]", symbols) else symbols


def _words(part: Tag) -> str:
    for block in part.select("p, br, li, td, th, caption, figcaption"):
        block.append(" ")
    return " ".join(part.text.split())
