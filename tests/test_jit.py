"""Numba's cache, in a copy of the few modules that it needs, since the tests edit and damage it."""

import os
import shutil
import subprocess
import sys

import pytest

from keepsight import errors, jit

KERNEL = "from keepsight.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "keepsight").mkdir()
    for module in (jit, errors):
        shutil.copy(module.__file__, folder)
    (folder / "__init__.py").touch()
    (folder / "callee.py").write_text(KERNEL.format("", "inner", 20))
    (folder / "caller.py").write_text(KERNEL.format("from keepsight.callee import inner", "outer", "inner() + 1"))
    return folder


def answer(package, before="", **environment):
    """What the kernel returns in a new process, and whether it came from the cache."""
    code = f"from keepsight.caller import outer\n{before}\nprint(outer(), len(outer.stats.cache_hits))"
    env = {"PATH": os.environ["PATH"], **{name: str(value) for name, value in environment.items()}}
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=package.parent, env=env, text=True)
    value, hits = map(int, printed.split())
    return value, bool(hits)


def test_code_compiled_before_an_edit_elsewhere_is_not_used(package, tmp_path):
    elsewhere = {"NUMBA_CACHE_DIR": tmp_path / "cache"}
    assert [answer(package, **elsewhere) for _ in range(2)] == [(21, False), (21, True)]
    (package / "callee.py").write_text(KERNEL.format("", "inner", 30))
    assert answer(package, **elsewhere) == (31, False)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_damaged_code_is_compiled_and_kept_again(package, pattern):
    answer(package)
    for file in package.rglob(pattern):
        whole = file.read_bytes()
        file.write_bytes(b"" if pattern == "*.nbi" else whole[:400] + bytes(200) + whole[600:])
    assert [answer(package) for _ in range(2)] == [(21, False), (21, True)]


def test_kernels_run_with_no_folder_to_write_in(package):
    (blocked := package / "__pycache__").touch()
    assert answer(package, HOME=blocked) == (21, False)


def test_kernels_run_when_saving_fails(package):
    block = "import os; os.rmdir('keepsight/__pycache__'); open('keepsight/__pycache__', 'w')"
    assert answer(package, block) == (21, False)
