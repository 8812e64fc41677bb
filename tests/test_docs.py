"""The manual's examples run, its commands parse and its links lead somewhere. So do the released manual's examples."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import keepsight
from keepsight.cli.app import app

ROOT = Path(__file__).parents[1]
TOOL = runpy.run_path(str(ROOT / "tools" / "make_reference.py"))
FILES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in FILES}
RELEASED = {
    f"{path.stem}/{section.split()[0]}": section
    for path in (ROOT / "tests" / "data").glob("manual-*.md")
    for section in path.read_text("utf-8").split("\n## ")[1:]
}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def code(text, language):
    return "\n".join(block for kind, block in FENCED.findall(text) if kind == language)


def commands(text):
    """Those in blocks, and those in the running text that have a flag."""
    inline = re.findall(r"`keepsight ([^`\n]* --(?!help)[^`\n]*)`", text)
    return [*re.findall(r"^keepsight ([^|>\n]*)", code(text, "sh").replace("\\\n", " "), re.MULTILINE), *inline]


def links(page):
    """The file and the anchor of each local link."""
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", FENCED.sub("", PAGES[page])):
        yield ((ROOT / page).parent / target if target else ROOT / page).resolve(), anchor


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text("utf-8")), re.MULTILINE)
    return [TOOL["anchor"](heading) for heading in headings]


def each_page(find):
    found = {page: find(text) for page, text in (PAGES | RELEASED).items()}
    return [pytest.param(examples, id=page) for page, examples in found.items() if examples]


@pytest.mark.parametrize("program", each_page(lambda text: code(text, "python")))
def test_python_examples_run(program, examples, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    (tmp_path / "page.py").write_text(program, "utf-8")
    ended = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize("lines", each_page(commands))
def test_commands_parse(lines):
    for line in lines:
        command, _, _ = app.parse_args(shlex.split(line, comments=True), exit_on_error=False, print_error=False)
        assert command != app.help_print, line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchors(path).count(anchor) == 1, f"{path.name}#{anchor}"


def test_every_page_and_picture_is_linked():
    linked = {path for page in PAGES for path, _ in links(page) if path != ROOT / page}
    assert {*(ROOT / "docs").rglob("*.md"), *(ROOT / "docs").rglob("*.png")} <= linked


def test_the_reference_is_fresh():
    assert PAGES["docs/reference.md"] == TOOL["Reference"]().text(), "run `python tools/make_reference.py`"


@pytest.mark.parametrize("name", keepsight.__all__)
def test_the_reference_has_every_public_name(name):
    assert re.search(rf"^`ks\.{name}\b", PAGES["docs/reference.md"], re.MULTILINE)


def test_a_flag_and_its_keyword_share_a_row():
    section = PAGES["docs/reference.md"].split("### keepsight track\n")[1].split("\n### ")[0]
    (row,) = [line for line in section.splitlines() if "detect_every" in line]
    assert row.startswith("| `--detect-every SECONDS` | `detect_every` |")


def test_the_flags_in_the_running_text_exist():
    reference = PAGES["docs/reference.md"]
    for page, text in PAGES.items():
        if page != "docs/figures.md":  # which has the benchmarks' flags
            for flag in set(re.findall(r"`(--[a-z][a-z-]*)", text)) - {"--help"}:
                assert re.search(rf"`{flag}[` ]", reference), f"{page}: {flag}"
