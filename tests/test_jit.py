import os

from keepsight.jit import drop_stale_code


def test_code_compiled_before_an_edit_elsewhere_is_dropped(tmp_path):
    (tmp_path / "__pycache__").mkdir()
    for name, time in (("caller.py", 10), ("__pycache__/old.nbi", 20), ("callee.py", 30), ("__pycache__/new.nbi", 40)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time, time))
    drop_stale_code(tmp_path)
    assert [path.name for path in tmp_path.rglob("*.nbi")] == ["new.nbi"]
