"""The examples of the README and of starting a server, and the links between the manual's pages."""

import re
import shlex

import pytest

from harness import ROOT, examples, run, run_cli, run_examples

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_readme(start_server, core, tmp_path):
    server = start_server("--pipelines", ROOT / "pipelines")
    for folder in ("pipelines", "samples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    replace = {"./dev run": "reaxis", "localhost:50051": server.address}
    run_examples("README.md", tmp_path, replace=replace)["client"].close()


def flags_of(page, command, replace):
    """The words after `command` in the first example of a page."""
    code = examples(page, replace)[0].code.replace("\\\n", " ")
    assert code.startswith(command)
    return shlex.split(code.removeprefix(command))


def test_the_server_of_the_page_on_operations(start_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    certificate = "-x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout tls.key -out tls.crt"
    run(["openssl", "req", *certificate.split()])
    (tmp_path / "token").write_text("secret")
    free = "127.0.0.1:0"
    replace = {"0.0.0.0:50051": free, "0.0.0.0:9090": free, "/scratch": "."}
    server = start_server(*flags_of("docs/operations.md", "reaxis-server", replace), listen=None)
    assert re.fullmatch("listening on .*\nmetrics on .*\n", server.stdout)


def test_the_server_of_the_page_on_pipelines(start_server):
    flags = flags_of("docs/serving.md", "./dev serve", {":8001": ":0"})
    assert start_server("--pipelines", ROOT / "pipelines", *flags).kserve_address


def test_the_line_of_the_log_has_the_servers_fields(start_server):
    server = start_server()
    run_cli("permute", ROOT / "samples/image.npy", "--server", server.address)
    server.stop()
    (shown,) = (each.code for each in examples("docs/operations.md") if each.language == "text")
    (logged,) = (line for line in server.log.splitlines() if " method=Apply " in line)
    assert re.findall(r" (\w+)=", shown) == re.findall(r" (\w+)=", logged)


def test_the_page_on_steps_shows_every_step():
    steps = re.findall(r"^  (\w+)\(", run_cli("apply", "--help").stdout, re.MULTILINE)
    page = (ROOT / "docs/steps.md").read_text()
    assert len(steps) > 30
    assert [step for step in steps if f"`{step}(" not in page] == []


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
