"""What a page must not show, with its findings or without them."""

import re

from concord._publish import prose, sources

BOOK = sources.ROOT / "book"
# The Markdown pages that quote a notebook.
QUOTING = sorted(
    path.relative_to(BOOK).with_suffix("").as_posix()
    for path in BOOK.rglob("*.md")
    if ".ipynb::" in path.read_text("utf-8")
)
PAGES = [*sources.notebook_names(), *QUOTING]
FAULTS = {
    "markup": r"\{(finding |if |else\}|end\}|glue:)",
    "no number": r"\bnan\b|np\.float64|\(no value in this run\)",
    "empty section": r"^(#+) .*\s*(?=^(?!\1#)#+ |\Z)",
    "nothing after a colon": r"(?<!:):\s*(?=^#+ |\Z)",
    "empty item": r"^ *([-*]|\d+\.)( \*\*[^*]*\*\*)? *$(?!\n +\S)",
    "empty emphasis": r"\*\* *\*\*",
    "empty box": r"^(:::|```)\{(note|tip|important|warning|admonition)\}.*(\n:\w+:.*)*\s*^\1$",
    "equal ends": r"\bfrom ([−+]?[\d,.]*\d%?) to \1(?![,.]?\d)",
    "stray space": r"\w +[.,;]( |$)|[a-z.]  +[A-Za-z]",
}


def template(page):
    """A page's prose, with a word in place of each cell that shows something."""
    if page in QUOTING:
        return (BOOK / f"{page}.md").read_text("utf-8")
    parts = []
    for cell in prose.as_markdown(sources.read_notebook(page)).cells:
        is_folded = {"hide-input", "remove-cell"} & set(cell.metadata.get("tags", []))
        if cell.cell_type == "markdown":
            parts.append(cell.source)
        elif not is_folded or re.search(r"page\.(table|figure|text|explorer)|show\(", cell.source):
            parts.append("(output)")
    return "\n\n".join(parts)


def faults(markdown):
    """Each kind of fault in a page's text, with the words around it."""
    words = re.sub(r"(?ms)^```\w+$.*?^```$|^\$\$.*?\$\$$", "(display)", markdown)
    words = re.sub(r"\$[^$\n]+\$|(?<![`}])`[^`\n]+`", "x", words)
    matches = {name: re.search(pattern, words, re.M) for name, pattern in FAULTS.items()}
    return {
        name: words[max(match.start() - 60, 0) : match.end() + 20]
        for name, match in matches.items()
        if match
    }
