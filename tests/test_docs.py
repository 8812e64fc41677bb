"""The manual's examples run, its links lead somewhere, and its commands parse."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from keepsight.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, examples, tmp_path):
    shutil.copytree(examples, tmp_path / "examples")
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    ended = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse(page):
    for block in blocks(page, "sh|bash|console|shell"):
        for line in re.findall(r"^(?:\$ )?keepsight ([^|>\n]*)", block.replace("\\\n", " "), re.MULTILINE):
            command, _, _ = app.parse_args(shlex.split(line, comments=True), exit_on_error=False, print_error=False)
            assert callable(command)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
