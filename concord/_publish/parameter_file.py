"""Parameter files: values for every notebook at the top, and for one notebook under its name."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from nbformat import NotebookNode

from concord._publish import parameters, sources
from concord._publish.sources import unknown

_BACKSLASH = (
    "Between double quotes a backslash starts an escape, so write a Windows path in single quotes, "
    "or with forward slashes."
)


class _TextLoader(sources.UniqueKeys, yaml.BaseLoader):
    """Leaves every value as text, for the parameter's type to read, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, value in node.value:
            is_file = isinstance(key.value, str) and key.value.endswith("_file")
            is_quoted = getattr(value, "style", "") == '"'
            if is_file and is_quoted and not value.value.isprintable():  # the \n of "C:\new.csv"
                raise yaml.YAMLError(f"{key.value!r} is read as {value.value!r}. {_BACKSLASH}")
        return super().construct_mapping(node, deep)


def read_parameter_file(path: Path, running: list[str] | None = None) -> dict[str, dict[str, Any]]:
    """The checked values for each notebook. Those at the top need suit only the ones `running`."""
    content = _load(path)
    notebooks = _notebooks()
    declared = {name: parameters.declared(notebook) for name, notebook in notebooks.items()}
    known = sorted(set().union(*declared.values()))

    shared = {}
    sections = {}
    for key, value in content.items():
        # A name such as `censoring` is both a notebook and a parameter: its value tells which.
        if key in notebooks and (isinstance(value, dict) or value == ""):
            sections[key] = value or {}
        elif isinstance(value, dict):
            raise unknown(f"{path}: there is no notebook", key, notebooks)
        elif key in known:
            shared[key] = value
        elif key in notebooks:
            raise ValueError(f"{path}: under `{key}:`, put indented lines of `name: value`.")
        else:
            raise unknown(f"{path}: no notebook has the parameter", key, known)

    values = {}
    for name, notebook in notebooks.items():
        given = {}
        if running is None or name in running:
            # Other chapters print a shared value, so it cannot serve as a secret.
            sharing = set(declared[name]) - set(parameters.secret(notebook))
            given = {key: value for key, value in shared.items() if key in sharing}
        given |= sections.get(name, {})
        withheld = set(parameters.secret(notebook)) & set(shared) - set(given)
        if given and withheld:
            keys = ", ".join(sorted(withheld))
            print(
                f"{path}: {keys} is secret in {name}, so give it under `{name}:`.", file=sys.stderr
            )
        try:
            values[name] = parameters.parse(name, notebook, given, path.parent)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    return values


def _notebooks() -> dict[str, NotebookNode]:
    notebooks = {}
    for name in sources.notebooks():
        with suppress(ValueError):  # a stray file does no harm, unless it is run
            notebooks[name] = sources.read_notebook(name)
    return notebooks


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _TextLoader) or {}
    except yaml.YAMLError as error:
        is_in_quotes = "double-quoted" in str(getattr(error, "context", ""))
        hint = f"\n{_BACKSLASH}" if is_in_quotes else ""
        raise ValueError(f"{path} is not valid YAML: {error}{hint}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply to be a parameter file.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold lines such as `replicates: 200`.")
    return content
