"""`keepsight export`: tracks in other tools' formats."""

from pathlib import Path

from keepsight.analysis.coco_video import coco_lines
from keepsight.analysis.cvat import cvat_lines
from keepsight.analysis.recorded import open_recorded
from keepsight.errors import InputError, already_exists, unknown_choice
from keepsight.files import atomic_path
from keepsight.runs.run import Run

_FILES = {"cvat": "cvat.xml", "coco": "coco.json"}
_ALIASES = {"coco-video": "coco", "json": "coco", "xml": "cvat"}


def export(
    run: str | Path | Run, format: str | None = None, out: str | Path | None = None, overwrite: bool = False
) -> Path:
    """Write a run or a result file as ``cvat`` or ``coco``, and return the new file.

    `out` is a file, whose suffix can stand for the format, or a folder. By default the file goes beside the tracks.
    """
    target = None if out is None else Path(out)
    if not (kind := (format or (target.suffix[1:] if target else "")).lower()):
        raise InputError("choose a format: add --format cvat or --format coco")
    if (kind := _ALIASES.get(kind, kind)) not in _FILES:
        raise unknown_choice("format", kind, _FILES)
    recorded = open_recorded(run)
    if target is None or target.is_dir() or not target.suffix:
        target = (target or recorded.folder) / f"{recorded.prefix}{_FILES[kind]}"
    if target.exists() and not overwrite:
        raise already_exists(target)
    facts = (recorded.tracks, recorded.name, recorded.frames, recorded.size)
    lines = (
        cvat_lines(*facts, recorded.each_track())
        if kind == "cvat"
        else coco_lines(*facts, _image_names(recorded.source))
    )
    with atomic_path(target) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(lines)
    return target


def _image_names(source: Path | None) -> list[str]:
    if source is None or not source.is_dir():
        return []
    from keepsight.video.images import images_in

    return [path.name for path in images_in(source)]
