"""Imports point down the layers, and folders stay small."""

import ast
import importlib.util
import re
from pathlib import Path

import pytest

import keepsight
from keepsight.kinds import KINDS

SOURCE = Path(keepsight.__file__).parent
LAYERS = [
    {"video", "models", "tables"},
    {"runs"},
    {"detection", "naming"},
    {"tracking", "following"},
    {"motion"},
    {"arm", "lab", "metrics", "analysis"},
    {"cli", "__main__"},
]
LISTS = {"keepsight.kinds"}  # names every kind of run, and imports one only when asked
ALGORITHMS = [
    *("tracking.core", "tracking.online", "tracking.hindsight", "tracking.sort"),
    *("following.filters", "following.follower", "naming.embedding", "naming.matching"),
    *("motion.poses", "motion.routines.learning", "motion.routines.checking"),
    *("arm.experiment", "arm.simulate", "metrics.mot", "metrics.follow", "metrics.motion", "analysis.paths"),
]
MODULES = {".".join(path.relative_to(SOURCE.parent).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}


def layer(module):
    part = [*module.split("."), "__init__"][1]
    if found := [level for level, parts in enumerate(LAYERS, 1) if part in parts]:
        return found[0]
    assert (SOURCE / f"{part}.py").is_file() or part == "__version__", f"{module} is in no layer: add its package"
    return 0


def imports(text, module):
    """Every part of the package that a module names: by any statement, as an attribute, or in a string."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            names = [f"{origin}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names = [ast.unparse(node)]
        else:
            names = [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []
        for name in names:
            if found := re.match(r"keepsight\.(\w+)[\w.]*", name):
                yield getattr(keepsight, found[1]).__module__ if found[1] in keepsight.__all__ else found[0]


@pytest.mark.parametrize(
    "text",
    [
        "import keepsight.cli.app",
        "from keepsight import cli",
        "from keepsight.cli import app",
        "from ..cli import app",
        "from .. import cli",
        "def f():\n    importlib.import_module(f'keepsight.cli.{name}')",
        "from keepsight import track",
        "keepsight.track(video)",
    ],
)
def test_every_form_of_import_is_seen(text):
    assert max(map(layer, imports(text, "keepsight.video.reader"))) > layer("keepsight.video.reader")


def test_an_unknown_package_fails():
    with pytest.raises(AssertionError, match="no layer"):
        layer("keepsight.jobs.track")


def test_imports_point_down():
    for module, path in MODULES.items():
        own = layer(module)
        for name in () if module in LISTS else imports(path.read_text("utf-8"), module):
            assert layer(name) <= own, f"{module} imports {name}"


@pytest.mark.parametrize("part", ALGORITHMS)
def test_algorithms_know_nothing_of_runs(part):
    own = [module for module in MODULES if f"{module}.".startswith(f"keepsight.{part}.")]
    assert own
    for module in own:
        for name in imports(MODULES[module].read_text("utf-8"), module):
            assert not {"runs", "job"} & set(name.split(".")), f"{module} imports {name}"


def test_no_folder_has_more_than_20_modules():
    for folder in {path.parent for path in MODULES.values()}:
        assert len(list(folder.glob("[!_]*.py"))) <= 20, folder


@pytest.mark.parametrize("command", KINDS)
def test_every_kind_of_run_has_its_parts(command):
    assert KINDS[command].load("job").command == command
    assert KINDS[command].load("options")()
    assert issubclass(KINDS[command].load("result"), dict)


@pytest.mark.parametrize("name", keepsight.__all__)
def test_every_public_name_loads(name):
    assert getattr(keepsight, name).__name__ == name
