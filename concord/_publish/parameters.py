"""A notebook's parameters: what it declares, and the checked values that people give them."""

import ast
import io
import math
import re
import reprlib
import tokenize
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import yaml
from nbformat import NotebookNode

from concord._publish.sources import settings, tagged, unknown

# These say where a study runs, and never change its results.
EXECUTION = ("n_jobs", "scheduler")
# These change a study's Monte Carlo error, and leave its design alone.
PRECISION = ("seed", "replicates", "resamples")

_UNSET = ("none", "null", "~", "")
_NUMBERS = ("int", "float")
_WANTED = {"int": "a whole number", "float": "a number", "bool": "true or false", "str": "text"}
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell: `name: annotation = default  # help`.

    papermill cannot read a union of types. So a default of None makes a parameter optional, and
    the notebook's metadata says which ones take either one value or a list (`one_or_more`), and
    which either one number or a matrix (`or_matrix`).
    """

    name: str
    annotation: str
    default: Any
    help: str
    lowest: float | None
    highest: float | None
    one_or_more: bool
    or_matrix: bool

    @property
    def kind(self) -> str:
        """The type of the value, or of each value in a list."""
        return self.annotation.removesuffix(" | None").removeprefix("list[").removesuffix("]")

    @property
    def is_list(self) -> bool:
        return self.annotation.startswith("list[")

    @property
    def is_optional(self) -> bool:
        return self.default is None or self.annotation.endswith(" | None")

    @property
    def range(self) -> str:
        """The limits in words, or "" if there are none."""
        if self.lowest is None and self.highest is None:
            return ""
        if self.lowest is None:
            return f"at most {self.highest}"
        if self.highest is None:
            return f"at least {self.lowest}"
        return f"from {self.lowest} to {self.highest}"

    def parse(self, given: object, folder: Path) -> Any:
        """The value meant by text, or by a list of texts. Paths start from `folder`."""
        if self.is_optional and isinstance(given, str) and given.strip().lower() in _UNSET:
            return None
        if self.or_matrix and _is_written_as_list(given):
            return self._parse_matrix(given)
        if self.is_list or (self.one_or_more and _is_written_as_list(given)):
            return self._parse_list(given)
        value = self._parse_one(given)
        if self.name.endswith("_file"):
            value = str(folder.absolute() / Path(value).expanduser())
            if not Path(value).is_file():
                raise ValueError(f"{self.name} must be a file, and there is none at {value}.")
        return value

    def check(self, value: Any) -> None:
        """Refuse a value, typed into a running notebook, that is of no use to this parameter."""
        if value is None and self.is_optional:
            return
        if self.or_matrix and _is_collection(value):
            return  # what a matrix may hold is for its notebook to say
        may_be_list = self.one_or_more or self.or_matrix
        wants_list = self.is_list or (may_be_list and _is_written_as_list(value))
        if wants_list and not _is_collection(value):
            items = str(value).strip().removeprefix("[").removesuffix("]")
            raise ValueError(
                f"{self.name} must be a list, in square brackets, not {value!r}. papermill's -p "
                f'cannot give a list: use -y "{self.name}: [{items}]".'
            )
        if self.kind == "str":
            return
        given = list(value) if self.is_list else [value]
        self._parse_list([str(item) for item in given])
        for item in given:
            if isinstance(item, str):  # as papermill leaves `-p x false`, which would count as true
                meant = self._parse_one(item)
                raise ValueError(f"{self.name} has the text {item!r}. Write it as {meant!r}.")

    def _parse_list(self, given: object) -> list[Any]:
        items = self._split(given.strip()) if isinstance(given, str) else given
        may_be_empty = not self.default or (self.is_list and self.kind == "str")
        if not isinstance(items, list) or not (items or may_be_empty):
            raise ValueError(f"{self.name} must be a list of one or more values.")
        return [self._parse_one(item) for item in items]

    def _parse_matrix(self, given: Any) -> list[list[float]]:
        try:
            rows = yaml.load(given, yaml.BaseLoader) if isinstance(given, str) else given
            if all(isinstance(row, list) for row in rows):
                return [[_convert(item, self.kind) for item in row] for row in rows]
        except (yaml.YAMLError, RecursionError, click.BadParameter):
            pass
        raise ValueError(f"{self.name} must be a number, or a matrix such as [[1, 0.3], [0.3, 1]].")

    def _split(self, text: str) -> object:
        if self.kind != "str":
            items = re.findall(r"[^\s,]+", text.strip("[]()"))
            if any(re.match(r"0\d", item) for item in items):  # as in 1,000 or 0,05
                raise ValueError(f"{self.name}: in {text!r}, a comma can only separate values.")
            return items
        if not text.startswith("["):
            return [item.strip() for item in _COMMA_OUTSIDE_BRACKETS.split(text) if item.strip()]
        try:
            return yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            raise ValueError(f"{self.name} must be a list such as [a, b], not {text!r}.") from None

    def _parse_one(self, text: object) -> Any:
        try:
            value = _convert(text, self.kind)
        except click.BadParameter:
            shown = reprlib.repr(text)  # through aliases, a short file can hold an immense list
            raise ValueError(f"{self.name} must be {_WANTED[self.kind]}, not {shown}.") from None
        if self.kind not in _NUMBERS:
            return value
        lowest = -math.inf if self.lowest is None else self.lowest
        highest = math.inf if self.highest is None else self.highest
        if not lowest <= value <= highest:
            message = f"{self.name} must be {self.range}, not {text}."
            if highest <= 1 < value <= 100:
                message += f" For {value:g}%, give {value / 100:g}."
            raise ValueError(message)
        return value


def declared(notebook: NotebookNode) -> dict[str, Parameter]:
    """The typed parameters in the notebook's cell tagged `parameters`, by name."""
    source = next((cell.source for cell in tagged(notebook, "parameters")), "")
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # a magic, or a slip that running the cell will point out
        return {}
    limits = settings(notebook).get("limits", {})
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {t.start[0]: t.string.lstrip("# ") for t in tokens if t.type == tokenize.COMMENT}
    parameters = {}
    first_line = 1
    for statement in statements:
        match statement:
            case ast.AnnAssign(
                ast.Name(name), annotation, ast.expr() as default, end_lineno=int(last_line)
            ) if _is_literal(default):
                lines = range(first_line, last_line + 1)
                lowest, highest = limits.get(name, (None, None))
                parameters[name] = Parameter(
                    name=name,
                    annotation=ast.unparse(annotation),
                    default=ast.literal_eval(default),
                    help=" ".join(comments[line] for line in lines if line in comments),
                    lowest=lowest,
                    highest=highest,
                    one_or_more=name in settings(notebook).get("one_or_more", ()),
                    or_matrix=name in settings(notebook).get("or_matrix", ()),
                )
        first_line = (statement.end_lineno or first_line) + 1
    return parameters


def _is_literal(expression: ast.expr) -> bool:
    try:
        ast.literal_eval(expression)
    except ValueError:
        return False
    return True


def defaults(notebook: NotebookNode) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in declared(notebook).items()}


def parse(
    name: str, notebook: NotebookNode, given: Mapping[str, object], folder: Path = Path()
) -> dict[str, Any]:
    """The checked values meant by the texts that were given for the notebook `name`."""
    parameters = declared(notebook)
    kind = "parameter" if parameters else "typed parameter, as in `n: int = 5`, called"
    values = {}
    for key, text in given.items():
        if key not in parameters:
            raise unknown(f"The notebook {name} has no {kind}", key, parameters)
        try:
            values[key] = parameters[key].parse(text, folder)
        except ValueError as error:
            raise ValueError(f"In the notebook {name}, {error}") from None
    return values


def changed(
    notebook: NotebookNode, values: Mapping[str, Any], usual: Mapping[str, Any]
) -> dict[str, Any]:
    """The values that are not the `usual` ones, and can alter the notebook's page."""
    changes = {}
    for name, default in usual.items():
        if name in EXECUTION or name in secret(notebook) or name not in values:
            continue
        # A reader may type a tuple, a range or an array in place of a list.
        value = list(values[name]) if _is_collection(values[name]) else values[name]
        if value != default:
            changes[name] = value
    return changes


def secret(notebook: NotebookNode) -> list[str]:
    """The parameters whose values no page or download may show, such as the seed of a quiz."""
    return settings(notebook).get("secret", [])


def is_default_design(changes: Iterable[str]) -> bool:
    """Whether the findings that were written for the defaults apply, after these changes."""
    return all(name in PRECISION for name in changes)


def assign(notebook: NotebookNode, values: Mapping[str, Any]) -> None:
    """Rewrite the parameters cell itself, so that the page shows one cell, with the values used."""
    changes = {name for name, default in defaults(notebook).items() if values[name] != default}
    if not changes:
        return
    cell = tagged(notebook, "parameters")[0]
    lines = cell.source.encode().split(b"\n")  # since `ast` counts bytes
    for statement in reversed(ast.parse(cell.source).body):
        match statement:
            case ast.AnnAssign(
                ast.Name(name), value=ast.expr(end_lineno=int(last_line)) as default
            ) if name in changes:
                before = lines[default.lineno - 1][: default.col_offset]
                after = lines[last_line - 1][default.end_col_offset :]
                assigned = before + repr(values[name]).encode() + after
                lines[default.lineno - 1 : last_line] = [assigned]
    cell.source = b"\n".join(lines).decode()


def shareable(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values with each file's folder left out, as a page may show them."""
    files = {name: path for name, path in values.items() if name.endswith("_file") and path}
    return dict(values) | {name: Path(path).name for name, path in files.items()}


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _is_written_as_list(given: object) -> bool:
    """A list in a parameter file, or `[a, b]` on the command line."""
    if isinstance(given, str):
        return re.fullmatch(r"\[.*,.*\]", given.strip()) is not None
    return isinstance(given, list)


def _convert(text: object, kind: str) -> Any:
    if not isinstance(text, str):
        raise click.BadParameter(kind)
    if kind == "str":
        return text
    if kind == "bool":
        return click.BOOL(text.strip() or "neither")  # Click would take a blank for false
    if kind == "int" and text.isdecimal():  # exact, however long the seed
        return click.INT(text)
    number = click.FLOAT(text)  # Click's whole numbers leave out 1e3, and its others let in nan
    if not math.isfinite(number) or (kind == "int" and not number.is_integer()):
        raise click.BadParameter(kind)
    return int(number) if kind == "int" else number
