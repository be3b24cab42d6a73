"""The README's examples, and the links between the pages of the manual."""

import re

import pytest

from harness import ROOT, run_examples

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_readme(start_server, core, tmp_path):
    server = start_server("--pipelines", ROOT / "pipelines")
    for folder in ("pipelines", "samples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    replace = {"./dev run": "reaxis", "localhost:50051": server.address}
    run_examples("README.md", tmp_path, replace=replace)["client"].close()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = ROOT.glob("docs/*.md")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
