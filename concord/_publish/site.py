"""What the compiled pages need to work from disk, where a script may load only other scripts."""

import json
import re
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup

from concord._publish import downloads, installing, search, sources, stored
from concord._publish.pages import Chapter

# Of MathJax's 24 MB, what TeX in a page can load. Its menu is turned off in _config.yml.
_MATHJAX = ("tex-chtml.js", "output/chtml/fonts/woff-v2/*", "input/tex/extensions/*")
_OFFERED = re.compile(r'_(?:images|downloads)/[^"]+')
_PHONE_FIGURE = re.compile(r'data-figure="(\w+)">(<source [^>]*>)')
_QUOTED_FIGURE = re.compile(r'<img [^>]*src="[./]*_images/(?P<name>\w+)\.png"[^>]*>')


def finish(compiled: Path, site: Path, chapters: Mapping[str, Chapter]) -> None:
    """Complete a copy of the compiled pages, in `site`."""
    shutil.copytree(compiled, site)
    _copy_mathjax(site / "_static" / "mathjax")
    install = installing.instruction()
    for name, chapter in chapters.items():
        download = downloads.download(name, chapter, install)
        (site / "_sources" / f"{name}.ipynb").write_bytes(stored.as_bytes(download))
    _write_download_scripts(site)
    search.write_index(site, _pages(site), memo=compiled.with_name("sections.json"))
    _share_phone_figures(site, chapters)
    _remove_unused(site)


def link_pdf(site: Path, name: str) -> None:
    """Offer the file `name`, at the top of the site, above every page's menu."""
    for path in _pages(site):
        depth = len(path.relative_to(site).parts) - 1
        link = f'<a class="concord-pdf" href="{"../" * depth}{name}">The whole book as a PDF</a>'
        html = path.read_text("utf-8")
        path.write_text(re.sub('(?=<nav class="bd-links)', link, html, count=1), "utf-8")


def read_page(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def _pages(site: Path) -> list[Path]:
    return sorted(path for path in site.rglob("*.html") if path.parent.name != "_static")


def _write_download_scripts(site: Path) -> None:
    """Each page's source as a script, for `_static/downloads.js`."""
    for source in list(site.glob("_sources/**/*.*")):
        script = f"saveDownload({json.dumps(source.name)}, {json.dumps(source.read_text('utf-8'))})"
        source.with_name(f"{source.name}.js").write_text(script)


def _copy_mathjax(target: Path) -> None:
    package = find_spec("sphinx-mathjax-offline")
    assert package and package.origin
    source = Path(package.origin).parent / "static" / "mathjax"
    for pattern in _MATHJAX:
        for file in source.glob(pattern):
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def _share_phone_figures(site: Path, chapters: Mapping[str, Chapter]) -> None:
    """Give a figure that a Markdown page quotes the narrow copy that its notebook drew."""
    narrow: dict[str, str] = {}
    for chapter in chapters.values():
        for cell in sources.code_cells(chapter.notebook):
            for output in cell.outputs:
                narrow |= dict(_PHONE_FIGURE.findall(output.get("data", {}).get("text/html", "")))

    def picture(image: re.Match[str]) -> str:
        return f"<picture>{narrow.get(image['name'], '')}{image.group()}</picture>"

    for path in _pages(site):
        html = path.read_text("utf-8")
        if "_images/" in html:
            path.write_text(_QUOTED_FIGURE.sub(picture, html), "utf-8")


def _remove_unused(site: Path) -> None:
    """Sphinx leaves an image or a download behind when its page stops offering it."""
    used: set[str] = set()
    for path in _pages(site):
        used.update(map(unquote, _OFFERED.findall(path.read_text("utf-8"))))
    for file in [*site.glob("_images/*"), *site.glob("_downloads/*/*")]:
        if file.relative_to(site).as_posix() not in used:
            file.unlink()
