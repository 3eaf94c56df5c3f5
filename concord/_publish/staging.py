"""The files that Jupyter Book compiles: the pages, what they show, and the configuration."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from concord._publish import pages, sources, stored

# Where a page names a file: in a link, a directive, a role or HTML.
_TARGET = re.compile(r"""(?:\]\(|\]: |\}[ `]|:: |:file: |src="|<)([^\s()<>`"#]+)""")


class Stage(NamedTuple):
    files: dict[str, bytes]
    warnings: list[str]


def stage(chapters: Mapping[str, pages.Chapter], finished: Path, *, whole: bool) -> Stage:
    """The whole book, or a small one that opens with the first notebook."""
    contents, listed = sources.contents() if whole else _small_book(chapters)
    available = {path.name: path for path in sources.ROOT.glob("*.*") if path.is_file()}
    # A figure that a notebook left beside itself, when it was run by hand, may be out of date.
    by_hand = tuple(f"figures/{name}_" for name in sources.notebooks())
    for name, path in sources.files().items():
        if _is_in_book(path) or not name.startswith(by_hand):
            available[name] = path
    available |= {f"figures/{path.name}": path for path in finished.glob("figures/*.*")}
    writer = pages.Writer(chapters, {*listed, *chapters}, available)
    known = sources.pages()

    files = {}
    texts = []
    for name in dict.fromkeys([*listed, *chapters]):
        if name not in chapters and known[name].suffix != ".ipynb":
            texts.append(writer.markdown(name, known[name].read_text("utf-8-sig")))
            files[name + known[name].suffix] = texts[-1].encode()
            continue
        notebook = writer.notebook(name) if name in chapters else _placeholder(name)
        if name not in listed:
            notebook.metadata.orphan = True
        texts += [cell.source for cell in sources.markdown_cells(notebook)]
        files[f"{name}.ipynb"] = stored.as_bytes(notebook)

    # Outside book/, only what is shown is copied: a notebook may have patients' data beside it.
    shown = {Path(unquote(target)).name for text in texts for target in _TARGET.findall(text)}
    settings = (sources.ROOT / "_config.yml").read_text("utf-8")
    shown |= set(re.findall(r"[\w.-]+", settings))  # such as a logo
    for name, path in available.items():
        is_asset = _is_in_book(path) and path.suffix not in sources.SUFFIXES
        if is_asset or (path.name in shown and path.suffix != ".ipynb"):
            files.setdefault(name, path.read_bytes())
    folders = {name: _folder(path, name) for name, path in known.items()}
    files["_config.yml"] = yaml.safe_dump(_config({n: folders.get(n) for n in listed})).encode()
    files["_toc.yml"] = yaml.safe_dump(contents).encode()
    return Stage(files, writer.warnings)


def _is_in_book(path: Path) -> bool:
    return path.is_relative_to(sources.ROOT / "book")


def _folder(path: Path, name: str) -> str:
    """The folder in the repository that a page's name starts from."""
    return path.relative_to(sources.ROOT).as_posix().removesuffix(name + path.suffix)


def _config(folders: Mapping[str, str | None]) -> dict[str, Any]:
    config = sources.read_yaml("_config.yml")
    sphinx = config["sphinx"]["config"]
    sphinx["extensions"].remove(sources.HANDOVER)  # it would start over
    repository = config.get("repository") or {}
    url = (repository.get("url") or "").rstrip("/").removesuffix(".git")
    if url:
        provider = next((name for name in ("gitlab", "bitbucket") if name in url), "github")
        binder = {"binderhub_url": "https://mybinder.org", "notebook_interface": "jupyterlab"}
        sphinx["html_theme_options"] = {
            "repository_url": url,
            "repository_branch": repository.get("branch") or "HEAD",
            "repository_provider": repository.get("provider") or provider,
            "use_source_button": True,
            "launch_buttons": binder | (config.get("launch_buttons") or {}),
        } | sphinx["html_theme_options"]
        book = Path(repository.get("path_to_book") or "")
        paths = {name: (book / folder).as_posix() for name, folder in folders.items() if folder}
        sphinx["html_context"]["source_folders"] = paths
    return config


def _placeholder(name: str) -> NotebookNode:
    """The page of a chapter that an earlier release's book does not have."""
    title = sources.title(sources.read_notebook(name))
    note = new_markdown_cell(f"# {title}\n\nTo add this chapter, run `concord build`.")
    return new_notebook(cells=[note])


def _small_book(chapters: Mapping[str, pages.Chapter]) -> tuple[dict[str, Any], list[str]]:
    """The table of contents for a few notebooks, with the references if they cite any."""
    listed = list(chapters)
    cells = [cell for chapter in chapters.values() for cell in chapter.notebook.cells]
    if any(re.search(r"\{cite|<cite data-", cell.source) for cell in cells):
        listed.append("references")
    first, *others = listed
    contents: dict[str, Any] = {"format": "jb-book", "root": first}
    if others:
        contents["chapters"] = [{"file": name} for name in others]
    return contents, listed
