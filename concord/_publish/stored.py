"""Notebooks that concord itself writes. They need no validation, which would slow each rebuild."""

import json
from pathlib import Path

from nbformat import NotebookNode, from_dict, v4


def read(path: Path) -> NotebookNode:
    return v4.reads(path.read_text("utf-8"))


def write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(notebook))


def as_bytes(notebook: NotebookNode) -> bytes:
    return json.dumps(numbered(notebook), indent=1, sort_keys=True, ensure_ascii=False).encode()


def copy(notebook: NotebookNode) -> NotebookNode:
    return from_dict(notebook)  # several times as fast as `deepcopy`


def numbered(notebook: NotebookNode) -> NotebookNode:
    """The notebook with ids for its cells that are the same in every build."""
    notebook.nbformat_minor = 5  # the first with ids
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    return notebook
