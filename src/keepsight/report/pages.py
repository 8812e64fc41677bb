"""report.html for each kind of run, and what the kinds share."""

import importlib
from pathlib import Path
from typing import Any

from keepsight.formats.run import Run

_KINDS = ("track", "follow", "motion", "arm")
_PLAYABLE = (".mp4", ".m4v", ".mov", ".webm", ".mkv")


def write_report(run: Run, overview: Any = None) -> None:
    """Write the page of a run whose other files are whole. `overview` is what a tracking run gathered for it."""
    if (kind := run.info["command"]) not in _KINDS:
        return
    from keepsight.report.html import write_page

    page = importlib.import_module(f"keepsight.report.{kind}_page")
    values = page.describe(run, overview) if kind == "track" else page.describe(run)
    files = sorted(path.name for path in run.folder.iterdir() if not path.name.startswith("."))
    write_page(run.folder / "report.html", kind, info=run.info, result=run.result, files=files, **values)


def videos(run: Run, start: float = 0.0) -> list[dict[str, Any]]:
    """The run's own videos, each with the time at which it starts. A live run has one for each hour."""
    if "videos" in run.result:
        return [{"url": part["file"], "start": part["start"]} for part in run.result["videos"]]
    return [{"url": "video.mp4", "start": start}] if (run.folder / "video.mp4").exists() else []


def source_video(run: Run) -> list[dict[str, Any]]:
    """The source, in place of a video that the run did not write, if a browser may be able to play it."""
    from keepsight.report.html import link

    source = run.info["inputs"]["source"]
    if "fingerprint" not in source or Path(source["path"]).suffix.lower() not in _PLAYABLE:
        return []
    return [{"url": link(Path(source["path"]), Path(run.info["folder"])), "start": 0.0}]
