"""`keepsight lab`: run an experiment and plot it, or save a scene as a MOTChallenge sequence."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.boxes import xyxy_to_xywh
from keepsight.errors import InputError, unknown_choice
from keepsight.lab.scene import detect, make_scene
from keepsight.lab.settings import EXPERIMENTS, FPS, LabSettings

_MOST_BOXES = 200_000
_MOST_PIXELS = 200_000_000
_MARK = "[keepsight]"


def run_experiment(name: str, out: str | Path | None = None, **settings: Any) -> dict[str, Any]:
    """Run one of `EXPERIMENTS` with `LabSettings`, and return ``{"experiment", "rows", "plot"}``.

    With `out`, the plot is saved in its folder ``lab``, under a name that spells out the settings.
    """
    if name not in EXPERIMENTS:
        raise unknown_choice("experiment", name, EXPERIMENTS)
    chosen = LabSettings(**settings)
    _check_size(chosen, name)
    if name in ("flow", "drift"):
        from keepsight.lab import pixels

        found = getattr(pixels, name)(chosen)
    else:
        from keepsight.lab import association

        found = getattr(association, name)(chosen)
    path = None if out is None else Path(out) / "lab" / f"{chosen.label(name)}.png"
    if path:
        from keepsight.lab import plots as lab_plots

        getattr(lab_plots, name)(found, path)
    return {"experiment": name, "rows": found.rows, "plot": path}


def save_scene(out: str | Path, overwrite: bool = False, **settings: Any) -> Path:
    """Write the first seed's scene to ``out/scene``: video.mp4, gt/gt.txt, det/det.txt and seqinfo.ini."""
    chosen = LabSettings(**settings)
    _check_size(chosen, "scene")
    folder = Path(out) / chosen.label("scene")
    info = folder / "seqinfo.ini"
    if folder.exists() and not (overwrite and info.is_file() and _MARK in info.read_text("utf-8", "replace")):
        raise InputError(f"{folder} exists: choose another --out, or add --overwrite if it is an earlier scene")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        for name in _write_sequence(Path(scratch), folder.name, chosen):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (Path(scratch) / Path(name).name).replace(folder / name)
    return folder


def _write_sequence(folder: Path, name: str, settings: LabSettings) -> tuple[str, ...]:
    """Write the files side by side, and return their places in a sequence."""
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
    found = [
        (frame, *xyxy_to_xywh(box[:4] + 1), box[4])
        for frame, sighting in enumerate(detect(scene, settings, settings.seed), 1)
        for box in sighting.boxes
    ]
    np.savetxt(folder / "det.txt", np.reshape(found, (-1, 6)), "%d,-1,%.3f,%.3f,%.3f,%.3f,%.2f,-1,-1,-1")
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nname={name}\nframeRate={FPS}\nseqLength={settings.frames}\n"
        f"imWidth={settings.field}\nimHeight={settings.field}\n\n{_MARK}\nseed={settings.seed}\n",
        "utf-8",
    )
    return "video.mp4", "gt/gt.txt", "det/det.txt", "seqinfo.ini"


def _check_size(settings: LabSettings, name: str) -> None:
    frames = {"flow": 8 * settings.seeds, "scene": settings.frames}.get(name, settings.frames * settings.seeds)
    if name != "flow" and frames * ((settings.balls or 5) + settings.false_boxes) > _MOST_BOXES:
        raise InputError(f"that makes over {_MOST_BOXES:,} boxes: lower --balls, --frames, --seeds or --false-boxes")
    if name in ("flow", "drift") and frames * settings.field**2 > _MOST_PIXELS:
        raise InputError(f"that makes over {_MOST_PIXELS:,} pixels: lower --field, --frames or --seeds")
