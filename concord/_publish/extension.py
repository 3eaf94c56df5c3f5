"""The book's Sphinx extension: citations, defined terms, links to sources, and safe rebuilds."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

_SLUGS = "myst_slugs"  # the anchors of a page that a Markdown link may name


class _Round(AuthorYearReferenceStyle):
    """Author and year, as medical journals print them."""

    def __init__(self) -> None:
        brackets = BracketStyle(left="(", right=")", sep="; ")
        super().__init__(bracket_textual=brackets, bracket_parenthetical=brackets)


def _anchor_terms(app: Sphinx, page: nodes.document) -> None:
    """So that a link, or a hit of the search, can open the glossary at its term."""
    for term in page.findall(nodes.term):
        if not term["ids"] and "myst" in term.parent.parent["classes"]:
            anchor = nodes.make_id(f"term-{term.astext()}")
            term["ids"].append(anchor)
            slugs = app.env.metadata[app.env.docname].setdefault(_SLUGS, {})
            slugs[anchor] = (term.line, anchor, term.astext())


def _name_source_folder(app: Sphinx, page: str, _: str, context: dict[str, Any], *__: Any) -> None:
    """The theme's buttons expect every page in one folder of the repository, and we have two."""
    folder = context.get("source_folders", {}).get(page, "")
    context["doc_path"] = folder  # for the source
    app.config.html_theme_options["path_to_docs"] = folder  # for Binder


def _outline(env: BuildEnvironment) -> str:
    """What one page can show of another: its title, its anchors, and the works that it cites."""
    headings = {name: (env.titles[name].pformat(), toc.pformat()) for name, toc in env.tocs.items()}
    anchors: set[tuple[Any, ...]] = {
        (domain.name, *target) for domain in env.domains.values() for target in domain.get_objects()
    }
    anchors |= {(name, slug) for name in env.tocs for slug in env.metadata[name].get(_SLUGS, ())}
    cited = {key.key for ref in env.domaindata["cite"]["citation_refs"] for key in ref.targets}
    return repr([sorted(headings.items()), sorted(anchors, key=repr), sorted(cited)])


def _keep_pages_in_step(app: Sphinx) -> None:
    """Sphinx would leave an old title in the other pages' menus, and miss a link that broke."""
    before = []
    app.connect("env-before-read-docs", lambda _, env, __: before.append(_outline(env)))
    app.connect("env-updated", lambda _, env: [] if [_outline(env)] == before else env.found_docs)


def setup(app: Sphinx) -> None:
    _keep_pages_in_step(app)
    app.connect("html-page-context", _name_source_folder)
    app.connect("doctree-read", _anchor_terms)
    register_plugin("sphinxcontrib.bibtex.style.referencing", "author_year_round", _Round)
