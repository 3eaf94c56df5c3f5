"""What a run of a notebook depends on, and whether a finished one can stand in for it.

jupyter-cache cannot say so: it knows only the code cells, and keeps every run, private or not.
A finished run is a folder with the output folder's layout, and a record as in its manifest.
"""

import hashlib
import json
import os
import platform
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

from nbformat import NotebookNode

from concord import __version__
from concord._publish import parameters, prose, quizzes, sources
from concord._publish.output import Manifest

# A notebook's entry in the manifest: its parameters, warnings and files, and hashes of them.
Record = dict[str, Any]

CACHE = Path(".jupyter_cache", "concord")  # in the output folder: `jupyter-book clean` spares it
OUTPUTS = ("results", "figures")
_TAGS_THAT_RUN = {"parameters", "raises-exception", "skip-execution"}
_RECORD = "record.json"
_QUOTED = re.compile(r"""(?=["']([^"'\n{*]+))""")  # up to any part that varies


class NotebookError(ValueError):
    """A cell failed. `reason` is the message without the cell's place."""

    def __init__(self, notebook: str, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.notebook = notebook
        self.place = place
        self.reason = reason


class Finished(NamedTuple):
    folder: Path
    record: Record


@dataclass
class Plan:
    """A notebook as it stands in the sources, with the values that it is to run with."""

    name: str
    source: NotebookNode
    values: dict[str, Any]
    given_files: list[Path]  # by its parameters
    inputs: list[Path]  # the files that its code may read
    record: Record

    @property
    def is_private(self) -> bool:
        """Whether its outputs may hold a patient's row or a quiz's key, which no cache may."""
        return bool(self.inputs or self.given_files or parameters.secret(self.source))


def plan(name: str, source: NotebookNode, chosen: Mapping[str, Any]) -> Plan:
    defaults = parameters.defaults(source)
    values = defaults | dict(chosen)
    # Only the run needs a file's folder, which can say more than its owner would share.
    shareable = parameters.shareable(values)
    home = sources.notebooks()[name].parent
    given_files = [home / path for key, path in values.items() if key.endswith("_file") and path]
    given_files = [path for path in given_files if path.is_file()]
    inputs = inputs_of(name, source)
    code = [
        (cell.source, sorted(_TAGS_THAT_RUN.intersection(cell.metadata.get("tags", []))))
        for cell in prose.computing_cells(source)
    ]
    design = {key: value for key, value in shareable.items() if key not in parameters.EXECUTION}
    recipe = repr([code, design, sources.settings(source), module()])
    record = {
        "parameters": shareable,
        "changed": list(parameters.changed(source, values, defaults)),
        "seed": values.get("seed"),
        "release": __version__,
        "recipe": hashlib.sha256(recipe.encode()).hexdigest(),
        "given_files": sources.digest(given_files),
        "inputs": sources.digest(inputs),
    }
    return Plan(name, source, values, given_files, inputs, record)


def is_ordinary(notebook: NotebookNode) -> bool:
    """Whether a notebook follows none of concord's conventions, and so is left as it is."""
    makes_page = any("concord.page" in cell.source for cell in sources.code_cells(notebook))
    return not makes_page and not parameters.declared(notebook)


def inputs_of(name: str, notebook: NotebookNode) -> list[Path]:
    """The files that a notebook's code may read."""
    home = sources.notebooks()[name].parent
    code = "\n".join(cell.source for cell in prose.computing_cells(notebook))
    found = _named_files(set(_QUOTED.findall(code)), home)
    if is_ordinary(notebook):  # it runs in its own folder, and may import or read all that is there
        beside = [path for path in sources.files().values() if path.is_relative_to(home)]
        found |= {path for path in beside if path.suffix not in (*sources.SUFFIXES, ".pyc")}
    else:  # what it writes is there only after a run in JupyterLab
        written = {home / folder for folder in (*OUTPUTS, quizzes.FOLDER)}
        found = {path for path in found if path.parent not in written}
    return sorted(path for path in found if path.is_file())


def _named_files(texts: set[str], home: Path) -> set[Path]:
    """The files that these strings name, alone or after a folder, and the book's named folders."""
    places = [os.path.join(home, os.path.expanduser(text)) for text in texts]
    # A string may name a folder, or start with one, as f"data/site_{number}.csv" does.
    folders = {place if os.path.isdir(place) else os.path.dirname(place) for place in places}
    found = set()
    for folder in filter(os.path.isdir, folders):
        inside = [os.path.join(folder, text) for text in texts]
        found |= {Path(place).resolve() for place in filter(os.path.isfile, [*places, *inside])}
        whole = Path(folder).resolve()
        if whole.is_relative_to(sources.ROOT) and not home.is_relative_to(whole):
            found.update(whole.rglob("*"))
    return found


@cache
def module() -> str:
    return sources.digest(sources.module_files())


@cache
def packages() -> dict[str, str]:
    """The version of Python, and of all that is installed."""
    listed = [found.metadata for found in distributions()]
    installed = {package["Name"]: package["Version"] for package in reversed(listed)}
    return dict(sorted(installed.items(), key=str)) | {"python": platform.python_version()}


def _can_stand_in(run: Finished, plan: Plan, ran_with: Mapping[str, str]) -> bool:
    """Whether `run` is what running the notebook would give. A package added since is harmless."""
    return (
        all(run.record.get(key) == plan.record[key] for key in ("recipe", "given_files", "inputs"))
        and ran_with.items() <= packages().items()
        and run.record["outputs"] == outputs_digest(run)
    )


def outputs_digest(run: Finished) -> str | None:
    """So that a file that was edited, deleted or only half written is never taken for a result."""
    with suppress(FileNotFoundError):
        return sources.digest(run.folder / file for file in run.record["files"])
    return None


def from_output(out: Path, manifest: Manifest, plan: Plan) -> Finished | None:
    run = Finished(out, manifest["notebooks"].get(plan.name, {}))
    return run if _can_stand_in(run, plan, manifest.get("packages", {})) else None


def from_cache(out: Path, plan: Plan) -> Finished | None:
    folder = out / CACHE / plan.name
    try:
        record = json.loads((folder / _RECORD).read_bytes())
    except (OSError, ValueError):
        return None
    run = Finished(folder, record)
    return run if _can_stand_in(run, plan, record.pop("packages")) else None


def to_cache(out: Path, plan: Plan, run: Finished) -> None:
    """Keep a notebook's latest run, in place of the one before."""
    folder = out / CACHE / plan.name
    shutil.rmtree(folder, ignore_errors=True)
    if not plan.is_private:
        copy(run, folder)
        (folder / _RECORD).write_text(json.dumps(run.record | {"packages": packages()}))


def copy(run: Finished, folder: Path) -> None:
    for file in run.record["files"]:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(run.folder / file, folder / file)
