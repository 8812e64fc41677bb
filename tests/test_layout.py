import ast
from pathlib import Path

import pytest

import keepsight

SOURCE = Path(keepsight.__file__).parent
LAYERS = [
    {"video", "models"},
    {"tracking", "naming", "following", "motion", "arm", "metrics"},
    {"report", "formats", "lab"},
    {"jobs"},
    {"cli", "__main__"},
]


def height(part):
    return next((level for level, parts in enumerate(LAYERS, 1) if part in parts), 0)


def test_imports_point_down():
    for path in SOURCE.rglob("*.py"):
        own = height(path.relative_to(SOURCE).with_suffix("").parts[0])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("keepsight."):
                assert height(node.module.split(".")[1]) <= own, f"{path} imports {node.module}"


@pytest.mark.parametrize("name", keepsight.__all__)
def test_every_public_name_loads(name):
    assert getattr(keepsight, name).__name__ == name
