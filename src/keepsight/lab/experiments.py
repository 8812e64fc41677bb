"""`keepsight lab`: run an experiment and plot it, or save a scene as a MOTChallenge sequence."""

import pkgutil
import tempfile
from pathlib import Path

import numpy as np

from keepsight.boxes import xyxy_to_xywh
from keepsight.errors import InputError, unknown_choice
from keepsight.lab.scene import detect, make_scene
from keepsight.lab.settings import EXPERIMENTS, FPS, UNUSED, ExperimentOptions, LabSettings, SceneOptions
from keepsight.options import keywords
from keepsight.records import Json, Record

_MOST_BOXES = 200_000
_MOST_PIXELS = 200_000_000
_MARK = "[keepsight]"


class Experiment(Record):
    experiment: str
    rows: list[Json]
    """A table with the experiment's own columns. A measured ``x`` comes with ``x_sd``, ``x_min`` and ``x_max``."""
    plot: Path | None


@keywords(ExperimentOptions)
def run_experiment(name: str, options: ExperimentOptions) -> Experiment:
    """Run one of `EXPERIMENTS`. With `out`, the plot is saved under a name that spells out the settings."""
    if name not in EXPERIMENTS:
        raise unknown_choice("experiment", name, EXPERIMENTS)
    _check(options, name)
    module = "pixels" if name in ("flow", "drift") else "association"
    found = pkgutil.resolve_name(f"keepsight.lab.{module}:{name}")(options)
    path = None if options.out is None else Path(options.out) / "lab" / f"{options.label(name)}.png"
    if path:
        pkgutil.resolve_name(f"keepsight.lab.plots:{name}")(found, path)
    return Experiment(name, found.rows, path)


@keywords(SceneOptions)
def save_scene(out: str | Path, options: SceneOptions) -> Path:
    """Write the first seed's scene to ``out/scene``: video.mp4, gt/gt.txt, det/det.txt and seqinfo.ini."""
    _check(options, "scene")
    folder = Path(out) / options.label("scene")
    info = folder / "seqinfo.ini"
    if folder.exists() and not (options.overwrite and info.is_file() and _MARK in info.read_text("utf-8", "replace")):
        raise InputError(f"{folder} exists: choose another --out, or add --overwrite if it is an earlier scene")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        _write_sequence(Path(scratch), folder.name, options)
        for name in ("video.mp4", "gt/gt.txt", "det/det.txt", "seqinfo.ini"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (Path(scratch) / Path(name).name).replace(folder / name)
    return folder


def _write_sequence(folder: Path, name: str, settings: LabSettings) -> None:
    from keepsight.video.writer import VideoWriter, video_size

    if video_size((settings.field,) * 2) != (settings.field,) * 2:
        raise InputError(f"a video needs an even --field of at most 1920, not {settings.field}")
    scene = make_scene(settings, settings.seed)
    with VideoWriter(folder / "video.mp4", FPS) as writer:
        for frame in range(settings.frames):
            writer.write(np.dstack([scene.picture(frame)] * 3), frame / FPS)
    truth = scene.truth()
    rows = np.column_stack([truth.frames, truth.ids, xyxy_to_xywh(truth.boxes + 1)])
    np.savetxt(folder / "gt.txt", rows, "%d,%d,%.3f,%.3f,%.3f,%.3f,1,1,1")
    frames = enumerate(detect(scene, settings, settings.seed), 1)
    found = [(frame, *xyxy_to_xywh(box[:4] + 1), box[4]) for frame, each in frames for box in each.boxes]
    np.savetxt(folder / "det.txt", np.reshape(found, (-1, 6)), "%d,-1,%.3f,%.3f,%.3f,%.3f,%.2f,-1,-1,-1")
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nname={name}\nframeRate={FPS}\nseqLength={settings.frames}\n"
        f"imWidth={settings.field}\nimHeight={settings.field}\n\n{_MARK}\nseed={settings.seed}\n",
        "utf-8",
    )


def _check(settings: LabSettings, name: str) -> None:
    if unused := [key for key in UNUSED[name].split() if key in settings.changed()]:
        raise InputError(f"--{unused[0].replace('_', '-')} changes nothing in `lab {name}`: leave it out")
    frames = {"flow": 8 * settings.seeds, "scene": settings.frames}.get(name, settings.frames * settings.seeds)
    if name != "flow" and frames * ((settings.balls or 5) + settings.false_boxes) > _MOST_BOXES:
        raise InputError(f"that makes over {_MOST_BOXES:,} boxes: lower --balls, --frames, --seeds or --false-boxes")
    if name in ("flow", "drift") and frames * settings.field**2 > _MOST_PIXELS:
        raise InputError(f"that makes over {_MOST_PIXELS:,} pixels: lower --field, --frames or --seeds")
