import re
import runpy
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from keepsight.tracking import parameters
from keepsight.tracking.core import compiled

TOOL = Path(__file__).parents[2] / "tools" / "fit_tracker.py"


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(TOOL))


def test_every_parameter_is_read():
    source = "".join(path.read_text("utf-8") for path in Path(parameters.__file__).parent.rglob("*.py"))
    assert set(re.findall(r"\bP\.(\w+)", source)) == {field.name for field in fields(parameters.P)}


def test_the_cache_never_serves_code_for_other_values(tmp_path, monkeypatch):
    (path := tmp_path / "reader.py").write_text("def read():\n    return P.base\n")
    for base, hits in ((0.25, 0), (0.75, 0), (0.25, 1)):
        monkeypatch.setattr(compiled, "P", replace(parameters.P, base=base))
        names = {"P": compiled.P, "__name__": "keepsight"}
        exec(compile(path.read_text(), path, "exec"), names)
        read = compiled.kernel(names["read"])
        assert (read(), read.stats.cache_hits.total()) == (base, hits)


def test_ranges_hold_the_defaults_and_leave_promises_alone(tool):
    assert not {"sure_score", "longest_gap", "jump_trials", "jitter_limits"} & set(tool["TUNABLE"])
    for name, unit in tool["TUNABLE"].items():
        low, middle, high = (tool["value_at"](name, place) for place in (-1, 0, 1))
        assert 0 < low < middle == getattr(parameters.P, name) < high < (1 if unit == "0 to 1" else np.inf)


def test_the_search_is_seeded_and_moves_only_what_pays(tool):
    def score(values):
        return -100 * abs(values.get("base", parameters.P.base) - 1)

    first, again, other = (list(tool["search"](score, ["base", "mature"], 400, seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert first[-1][0] == {"base": pytest.approx(1, abs=0.05)}


def test_a_search_changes_what_the_compiled_tracker_does(tmp_path):
    """An object whose scores are so low that its track is confirmed late, so that a lower bar pays."""
    for name in ("a", "b"):
        lines = [(n, k, f"{2 * n},{200 * k},40,100") for n in range(1, 41) for k in (1, 2)]
        files = {
            "seqinfo.ini": f"[Sequence]\nname={name}\nframeRate=30\nseqLength=40\nimWidth=640\nimHeight=640\n",
            "gt/gt.txt": "".join(f"{n},{k},{box},1,1,1\n" for n, k, box in lines),
            "det/det.txt": "".join(f"{n},-1,{box},{0.6 if k == 1 else 0.41}\n" for n, k, box in lines),
        }
        for file, text in files.items():
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(text)
    options = ["--online", "--held-out", "b", "--budget", "20", "--only", "start_confidence", "even_confidence", "gap"]
    ended = subprocess.run([sys.executable, TOOL, tmp_path, *options], capture_output=True, text=True, check=True)
    for label in ("searched", "held out"):
        before, after = map(float, re.search(rf"# {label} \(1\): HOTA (\S+) -> (\S+)", ended.stdout).groups())
        assert after > before + 5
    assert set(re.findall(r"(\w+) = ", ended.stdout)) <= {"start_confidence", "even_confidence"}
