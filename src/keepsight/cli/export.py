"""`keepsight export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keepsight.cli.common import Json, Overwrite, print_json, say


def run(
    folder: Annotated[Path, Parameter(name="RUN")],
    /,
    *,
    format: str | None = None,
    out: Path | None = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Convert a run's tracks for CVAT or COCO-video.

    Parameters
    ----------
    folder
        A run folder, or a tracker's result file.
    format
        cvat or coco. It can be left out if --out ends in .xml or .json.
    out
        The file or folder to write to. The run's own folder by default.
    """
    from keepsight.analysis.export import export

    path = export(folder, format, out, overwrite)
    say(f"wrote {path}")
    if json:
        print_json({"file": path})
