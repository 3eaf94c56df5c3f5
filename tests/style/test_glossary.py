import re

from concord._publish import sources


def test_a_link_to_the_glossary_names_its_entry():
    for path in [*sources.notebooks().values(), *(sources.ROOT / "book").rglob("*.md")]:
        assert "glossary.md)" not in path.read_text("utf-8"), path


def test_every_entry_of_the_glossary_links_to_a_section():
    text = (sources.ROOT / "book" / "glossary.md").read_text("utf-8")
    for entry in re.findall(r"(?m)^: .*(?:\n  .*)*", text):
        links = re.findall(r"\]\((.*?)\)", entry)
        assert links and all("#" in link for link in links), entry
