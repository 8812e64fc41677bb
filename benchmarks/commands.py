"""Time and peak memory of each command on the sample: on first use, when it must compile, and later.

    python benchmarks/commands.py

Downloads are left out: they are made beforehand. Each command's first run starts from empty caches of compiled code.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from processes import keepsight

from keepsight.motion.estimation.weights import pose_files

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
COMMANDS = (
    "track examples/clip.mp4 --overwrite",
    "gallery add {run}.gallery examples/photos",
    "gallery identify 0.gallery examples/photos/Chelsea/1.jpg",
    "track examples/clip.mp4 --gallery 0.gallery --overwrite",
    "summary runs/clip --overwrite",
    "export runs/clip --format coco --overwrite",
    "eval mot runs/clip/mot.txt runs/clip",
    "follow examples/clip.mp4 --box 470,50,260,180 --out followed --overwrite",
    "pose examples/wave.mp4 --overwrite",
    "motion learn examples/wave.mp4 --out {run}.toml",
    "motion check 0.toml examples/wave.mp4",
    "arm examples/wave.mp4 --overwrite",
    "flow examples/clip.mp4 --overwrite",
    "lab gaps --out {run}",
)


def main() -> None:
    downloaded = pose_files()[0].parent
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(EXAMPLES, "examples")
        for index, command in enumerate(COMMANDS):
            cache = Path(folder, f"cache{index}")
            shutil.copytree(downloaded, cache / downloaded.name)
            os.environ |= {"KEEPSIGHT_CACHE": str(cache), "NUMBA_CACHE_DIR": str(cache / "numba")}
            first, later = (keepsight(*command.format(run=run).split()) for run in range(2))
            print(f"{command}: first {first.seconds:.1f} s, later {later.seconds:.1f} s, {later.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
