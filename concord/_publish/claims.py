"""Writing results into prose: a number where it is quoted, and a finding only where it holds.

Prose has three kinds of markup, each of which names a value that a notebook glued:

- ``{glue:text}`name:format` `` is the value itself.
- `{finding name}Sentences.{end}` is a judgement of the default run. It is left out unless the
  notebook ran with its default design and the condition `name` holds. One finding may lean on
  another, so those of a paragraph stand or fall together.
- `{if name}one wording{else}another{end}` chooses between two results.

A Markdown page puts the notebook's file before the name, as in `censoring.ipynb::name`.
"""

import ast
import re
import string
from collections.abc import Mapping

from concord._display.typography import formatted, true_minus, without_equal_ends

# The condition that every `Page` glues, and that every finding depends on.
DEFAULT_DESIGN = "default_design"

Values = Mapping[str, str]  # glued values, as Python literals

_KEY = r"(?:[\w.]+::)?\w+"
_VALUE = re.compile(rf"\{{glue:text\}}`({_KEY})(?::([^`]*))?`")
_FINDING = re.compile(r"\{finding ([^{}]+)\}((?:(?!\{if |\{finding ).)*?)\{end\}", re.S)
_BRACE = r"(?<!\\text)\{"  # but not in a formula's \text{if x}
_INNERMOST_CHOICE = re.compile(_BRACE + r"if ([^{}]+)\}((?:(?!\{if |\{finding ).)*?)\{end\}", re.S)
_OPENING = re.compile(_BRACE + r"(if|finding) ([^{}]+)\}")
_MARKER = re.compile(_BRACE + r"(?:(?:if|finding) [^{}]+|else|end)\}")

_GAP = "\0"  # stands where text was left out, until the space around it is closed
_ABSENT = "\1"  # stands for a value that is not there, until its sentence is left out
_DIRECTIVE = re.compile(r"(?ms)^(```|:::)\{.*?^\1$")
_BULLET = r"(?:[-*+:]|\d+[.)]) "
_NEW_BLOCK = rf"(?:{_BULLET}|[\n#>|<]|```|:::|\$\$|\Z)"
# A blank line, or the next item of a list or row of a table.
_NEW_PARAGRAPH = re.compile(rf"\n *(?:\n|(?:\{{finding [^{{}}]+\}})?(?:{_BULLET}|\|))")


def is_computed(markdown: str) -> bool:
    """Whether the prose depends on a notebook's results."""
    return bool(_VALUE.search(markdown) or _MARKER.search(markdown))


def names(markdown: str) -> set[str]:
    """The values and the conditions that the prose depends on."""
    keys = {key for key, _ in _VALUE.findall(markdown)}
    for kind, condition in _OPENING.findall(markdown):
        keys.update(_conditions(condition, is_finding=kind == "finding"))
    return keys


def fill(markdown: str, values: Values, unknown: str = _ABSENT) -> str:
    """The prose as a reader sees it.

    The line, table or figure that needs a value that is not there is left out, unless there is
    an `unknown` to show in the value's place.
    """

    def quote(role: re.Match[str]) -> str:
        key, style = role.groups(default="")
        return escape(_format(values[key], style)) if key in values else unknown

    text = _judge(_choose(markdown, values, unknown), values)
    stray = _MARKER.search(text)
    if stray:
        raise ValueError(f"The text has an unmatched {stray[0]}.")
    text = without_directives(_VALUE.sub(quote, text), that_hold=_ABSENT)
    text = re.sub(rf"(?m)^( *(?:{_BULLET})?).*{_ABSENT}.*", rf"\1{_GAP}", text)
    return without_equal_ends(_close_gaps(text))


def without_directives(markdown: str, that_hold: str) -> str:
    return _DIRECTIVE.sub(lambda block: "" if that_hold in block[0] else block[0], markdown)


def quoted(markdown: str, values: Values) -> set[str]:
    """The values that a reader sees, which those in a finding that is left out are not."""
    return names(_judge(_choose(markdown, values), values))


def left_out(markdown: str, values: Values) -> list[list[str]]:
    """The conditions of each paragraph whose findings a reader does not see."""
    paragraphs = map(_all_conditions, _findings_by_paragraph(_choose(markdown, values)))
    return [keys for keys in paragraphs if not _holds(keys, values)]


def refuted(markdown: str, values: Values) -> list[str]:
    """The sentences of each finding whose own condition is false."""
    return [
        " ".join(fill(sentences, {}, unknown="…").split())
        for condition, sentences in _FINDING.findall(_choose(markdown, values))
        if _holds(_conditions(condition, is_finding=False), values) is False
    ]


def escape(text: str) -> str:
    """Character references stay text in every dialect of Markdown."""
    special = set(string.punctuation + "\n\r\0") - set(".,%-()/:;'=+")
    return "".join(f"&#{ord(letter)};" if letter in special else letter for letter in text)


def _choose(markdown: str, values: Values, unknown: str = _ABSENT) -> str:
    """The prose with one wording in place of each choice."""

    def choose(span: re.Match[str]) -> str:
        condition, body = span.groups()
        wording, has_else, other_wording = body.partition("{else}")
        holds = _holds(_conditions(condition, is_finding=False), values)
        if holds is None:
            return unknown
        if holds:
            return wording
        return other_wording if has_else else _GAP

    while _INNERMOST_CHOICE.search(markdown):
        markdown = _INNERMOST_CHOICE.sub(choose, markdown)
    return markdown


def _judge(markdown: str, values: Values) -> str:
    """The prose with each paragraph's findings written out, or a gap in place of each."""
    stands: dict[int, bool | None] = {}  # by the place where a finding starts
    for findings in _findings_by_paragraph(markdown):
        holds = _holds(_all_conditions(findings), values)
        stands |= {finding.start(): holds for finding in findings}

    def judge(finding: re.Match[str]) -> str:
        condition, sentences = finding.groups()
        if "{else}" in sentences:
            raise ValueError(f"The finding {condition} cannot have an {{else}}.")
        return sentences.strip("\n") if stands[finding.start()] else _GAP

    return _FINDING.sub(judge, markdown)


def _findings_by_paragraph(markdown: str) -> list[list[re.Match[str]]]:
    paragraphs: list[list[re.Match[str]]] = []
    paragraph_end = -1
    for finding in _FINDING.finditer(markdown):
        if finding.start() > paragraph_end:
            paragraphs.append([])
        paragraphs[-1].append(finding)
        following = _NEW_PARAGRAPH.search(markdown, finding.end())
        paragraph_end = following.start() if following else len(markdown)
    return paragraphs


def _all_conditions(findings: list[re.Match[str]]) -> list[str]:
    return [key for finding in findings for key in _conditions(finding[1], is_finding=True)]


def _conditions(condition: str, *, is_finding: bool) -> list[str]:
    """The glued names that must all be true. A finding also needs its notebook's default design."""
    keys = condition.split(" and ")
    if is_finding:
        keys += [re.sub(r"\w+$", DEFAULT_DESIGN, key) for key in keys]
    return keys


def _holds(keys: list[str], values: Values) -> bool | None:
    """Whether all the conditions are true, or None if one is not known."""
    literals = [values.get(key) for key in keys]
    for key, literal in zip(keys, literals, strict=True):
        if literal not in ("True", "False", None):
            raise ValueError(f"The condition {key} must be glued as True or False.")
    if None in literals:
        return None
    return "False" not in literals


def _close_gaps(text: str) -> str:
    """Remove the emphasis, spaces, bullets, terms and lines that held only what was left out."""
    if _GAP not in text:
        return text
    text = re.sub(rf"(\*{{1,3}}){_GAP}\1", _GAP, text)
    # What follows in the same paragraph moves up, so that it keeps the paragraph's bullet.
    text = re.sub(rf"{_GAP} *\n *(?! |{_NEW_BLOCK})", _GAP, text)
    text = re.sub(rf"{_GAP}[ {_GAP}]*", _GAP, text)
    text = re.sub(rf"(?m)^(?:.+\n: |[ >]*(?:{_BULLET})?){_GAP}$", _GAP, text)
    text = re.sub(rf"(\A|\n\n)(?:{_GAP}(?:\n+|\Z))+", r"\1", text)  # whole paragraphs
    text = re.sub(rf"(?m)^{_GAP}(?:\n|\Z)| *{_GAP}$", "", text)  # whole lines, and their ends
    return re.sub(rf"(?<=\S){_GAP}(?=\w)", " ", text).replace(_GAP, "")


def _format(literal: str, style: str) -> str:
    """MyST's own way would print nan, and a hyphen for a minus sign."""
    if literal in ("nan", "inf", "-inf"):
        return "(no value in this run)"
    try:
        value = ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        raise ValueError(f"The text can quote a number or words, and not {literal!r}.") from None
    if isinstance(value, str):
        return format(value, style)
    if style.endswith("d"):
        value = round(value)
    return true_minus(formatted(value, style))
