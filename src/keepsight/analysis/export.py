"""`keepsight export`: tracks in other tools' formats, which `options.FORMATS` lists."""

import pkgutil
from pathlib import Path

from keepsight.analysis.options import FORMATS, ExportOptions
from keepsight.analysis.recorded import open_recorded
from keepsight.errors import already_exists, unknown_choice
from keepsight.files import atomic_path
from keepsight.options import keywords, refuse
from keepsight.runs.run import Run

_ALIASES = {"coco-video": "coco"} | {Path(file).suffix[1:]: name for name, (file, _) in reversed(FORMATS.items())}


@keywords(ExportOptions)
def export(run: str | Path | Run, options: ExportOptions) -> Path:
    """Write a run or a result file in another `format`, and return the new file."""
    target = None if options.out is None else Path(options.out)
    asked = (options.format or (target.suffix[1:] if target else "")).lower()
    refuse((not asked, f"choose a format: add {' or '.join(f'--format {name}' for name in FORMATS)}"))
    if (name := asked if asked in FORMATS else _ALIASES.get(asked)) is None:
        raise unknown_choice("format", asked, FORMATS)
    (file_name, writer), recorded = FORMATS[name], open_recorded(run, options=options)
    if target is None or target.is_dir() or not target.suffix:
        target = (target or recorded.folder) / f"{recorded.prefix}{file_name}"
    if target.exists() and not options.overwrite:
        raise already_exists(target)
    with atomic_path(target) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pkgutil.resolve_name(writer)(recorded))
    recorded.note(target)
    return target
