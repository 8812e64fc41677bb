import runpy
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from keepsight.models import runtime, weights
from keepsight.models.runtime import cached_network, ov

BUILDER = """
import numpy as np
from keepsight.models.runtime import ops, ov

built = []

def build():
    built.append(True)
    x = ops.parameter([4096], ov.Type.f32)
    return ov.Model([ops.add(x, ops.constant(np.arange(4096, dtype=np.float32)))], [x])
"""


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Checks a small cached network's answer, and says whether it had to be built."""
    monkeypatch.setenv("KEEPSIGHT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "net").mkdir()
    (tmp_path / "net/builder.py").write_text(BUILDER)

    def run():
        module = runpy.run_path(str(tmp_path / "net/builder.py"))
        (answer,) = cached_network("net", module["build"], exact=True)(np.ones(4096, np.float32))
        assert np.array_equal(answer, np.arange(4096) + 1)
        return bool(module["built"])

    return run


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda whole: whole[:9000], lambda whole: whole[:9000] + bytes(64) + whole[9064:]],
    ids=["empty", "cut short", "wrong weights"],
)
def test_a_damaged_network_is_compiled_again(builds, tmp_path, damage):
    assert builds() and not builds()
    (blob,) = tmp_path.rglob("*.blob")
    blob.write_bytes(damage(blob.read_bytes()))
    assert builds() and not builds()


def test_a_cache_that_cannot_be_written_is_done_without(builds, tmp_path):
    (tmp_path / "cache").touch()
    assert builds() and builds()


def test_a_user_with_no_home_gets_a_temporary_cache(builds, monkeypatch):
    def no_home(_):
        raise RuntimeError

    monkeypatch.delenv("KEEPSIGHT_CACHE")
    monkeypatch.setattr(weights.platformdirs, "user_cache_dir", no_home)
    assert builds() and not builds()


@pytest.mark.parametrize("edited", ["models/graph.py", "net/layers.py", "net/ranges.json"])
def test_an_edit_to_what_shapes_the_graph_compiles_it_again(builds, tmp_path, monkeypatch, edited):
    shutil.copytree(runtime.Path(runtime.__file__).parent, tmp_path / "models")
    monkeypatch.setattr(runtime, "__file__", str(tmp_path / "models/runtime.py"))
    assert builds() and not builds()
    with (tmp_path / edited).open("a") as file:
        file.write("1\n")
    assert builds()


@pytest.mark.parametrize(("default", "used"), [(ov.Type.bf16, "bf16"), (ov.Type.f32, "f32"), (ov.Type.f16, "f32")])
def test_bf16_is_used_only_where_it_is_the_default(monkeypatch, default, used):
    cpu = {"OPTIMIZATION_CAPABILITIES": ["BF16", "FP32"], "INFERENCE_PRECISION_HINT": default}
    monkeypatch.setattr(runtime, "_core", lambda: SimpleNamespace(get_property=lambda _, name: cpu[name]))
    assert runtime._settings(False, None)["INFERENCE_PRECISION_HINT"] == used
    assert runtime._settings(True, None)["INFERENCE_PRECISION_HINT"] == "f32"
