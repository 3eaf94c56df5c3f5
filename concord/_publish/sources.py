"""Where the book's sources are, and which of them `_toc.yml` lists."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = _PACKAGE / "_book" if (_PACKAGE / "_book").is_dir() else _PACKAGE.parent

# Set for the kernels of a `concord` command, to the folder whose notebooks it runs.
BEING_BUILT = "_CONCORD_SOURCES"
ROOT = Path(os.environ.get(BEING_BUILT, _INSTALLED))

# The build puts these side by side, so a page's name leaves them out.
FOLDERS = ("book", "notebooks")
HANDOVER = "concord._jupyter_book"  # the extension in `_config.yml` that marks a book as ours
SUFFIXES = (".md", ".rst", ".ipynb")


class UniqueKeys(yaml.constructor.BaseConstructor):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
        repeated = [key for key, count in keys.items() if count > 1]
        if repeated:
            raise yaml.YAMLError(f"{repeated[0]!r} is given twice")
        return super().construct_mapping(node, deep)


class _Loader(UniqueKeys, yaml.SafeLoader):
    pass


def is_book(folder: Path) -> bool:
    config = folder / "_config.yml"
    return config.is_file() and HANDOVER.encode() in config.read_bytes()


def read_yaml(name: str) -> dict[str, Any]:
    try:
        with (ROOT / name).open("rb") as file:
            content = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"{name} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{ROOT / name} must hold lines of `name: value`.")
    return content


def files() -> dict[str, Path]:
    """Every file of the two folders, and every page beside them, by its place in the build."""
    return dict(_files(ROOT))


def look_again() -> None:
    _files.cache_clear()


@cache
def _files(root: Path) -> dict[str, Path]:
    found = {path.name: path for path in root.glob("*.*") if path.suffix in SUFFIXES}
    for folder in FOLDERS:
        for path in sorted((root / folder).rglob("*.*")):
            name = path.relative_to(root / folder).as_posix()
            if path.is_file() and "/." not in f"/{name}":
                found[name] = path
    return found


def pages() -> dict[str, Path]:
    """The Markdown files and the notebooks, listed or not, by their names in `_toc.yml`."""
    paths = files().items()
    return {name.removesuffix(path.suffix): path for name, path in paths if path.suffix in SUFFIXES}


def contents() -> tuple[dict[str, Any], list[str]]:
    """`_toc.yml` as Jupyter Book is to get it, and the pages that it lists, in order."""
    known = pages()
    listed: list[str] = []

    def resolve(entry: Any) -> Any:
        if isinstance(entry, list):
            return [item for item in map(resolve, entry) if set(item or ()) - {"caption"}]
        if not isinstance(entry, dict):
            return entry
        for key in {"root", "file", "glob"} & set(entry):
            name = entry[key] = _page_name(str(entry[key]))
            if key == "glob":
                listed.extend(page for page in known if fnmatch(page, name))
            elif name in known:
                listed.append(name)
            else:
                raise unknown("In _toc.yml, neither book/ nor notebooks/ has a page", name, known)
        # A list whose last page was dropped goes too, and then a part that has only its caption.
        resolved = {key: resolve(value) for key, value in entry.items()}
        return {key: value for key, value in resolved.items() if value not in (None, [])}

    return resolve(read_yaml("_toc.yml")), listed


def _page_name(typed: str) -> str:
    for folder in FOLDERS:
        typed = typed.removeprefix(f"{folder}/")
    for suffix in SUFFIXES:
        typed = typed.removesuffix(suffix)
    return typed


def notebooks() -> dict[str, Path]:
    """Every notebook, listed or not."""
    return {name: path for name, path in pages().items() if path.suffix == ".ipynb"}


def notebook_names() -> list[str]:
    """The notebooks that `_toc.yml` lists."""
    _, listed = contents()
    return sorted(set(listed) & set(notebooks()))


def module_files() -> list[Path]:
    """What the package computes with: its code, templates and data."""
    skipped = {"__pycache__", "_book"}
    paths = sorted(_PACKAGE.rglob("*.*"))
    return [p for p in paths if p.is_file() and skipped.isdisjoint(p.relative_to(_PACKAGE).parts)]


def fingerprint() -> str:
    """A hash of all that the book is made from: the module, notebooks, pages and configuration."""
    paths = {ROOT / "_config.yml", ROOT / "_toc.yml", *ROOT.glob("notebooks/*.ipynb")}
    paths |= {path for path in files().values() if path.is_relative_to(ROOT / "book")}
    return digest([*paths, *module_files()])


def digest(paths: Iterable[Path]) -> str:
    """A hash of files, without their folders, so that a wheel has the hash of its clone."""
    hashes = []
    for path in paths:
        with path.open("rb") as file:
            hashes.append(path.name + hashlib.file_digest(file, "sha256").hexdigest())
    return hashlib.sha256(os.fsencode("".join(sorted(hashes)))).hexdigest()


def find_notebook(typed: str) -> str:
    """The name of the book's notebook that was typed as a name or as a file."""
    known = notebooks()
    path = Path(typed)
    name = path.stem if path.suffix == ".ipynb" else typed
    if name not in known:
        raise unknown("There is no notebook", name, known)
    if name != typed and path.exists() and not path.samefile(known[name]):
        raise ValueError(f"{typed} is a copy: run it with papermill, or give the name {name!r}.")
    return name


def read_notebook(name: str) -> NotebookNode:
    path = notebooks()[name]
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError):
        raise ValueError(f"{path} is not a valid notebook.") from None


def tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def markdown_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "markdown"]


def settings(notebook: NotebookNode) -> dict[str, Any]:
    """What a notebook's metadata says of its parameters, such as their `limits`."""
    return notebook.metadata.get("concord", {})


def title(notebook: NotebookNode) -> str:
    first_lines = (cell.source.partition("\n")[0] for cell in markdown_cells(notebook))
    return next(first_lines, "").lstrip("# ")


def unknown(opening: str, name: str, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among those `known`, with the nearest one or the choices."""
    message = f"{opening} {name!r}."
    choices = list(dict.fromkeys(known))
    nearest = get_close_matches(name.lower(), choices, n=1)
    if nearest:
        message += f" Did you mean {nearest[0]!r}?"
    elif choices:
        message += f" Choose from: {', '.join(choices)}."
    return ValueError(message)
