"""Tracking many sources, here or on a cluster, with an index across them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from keepsight.errors import InputError, KeepsightError
from keepsight.jobs.batch import Outcome, run_batch
from keepsight.jobs.settings import TrackSettings
from keepsight.jobs.sources import Given, Source, find_sources
from keepsight.jobs.track import TrackJob
from keepsight.report.index import has_index, write_index
from keepsight.types import Progress

log = logging.getLogger("keepsight")


def track_many(
    sources: Given | Iterable[Given],
    out: str | Path = "runs",
    *,
    cluster: str | None = None,
    video: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> list[Outcome]:
    """Track every video in folders or a list, as the command does, and return each source's run or error, in order.

    `cluster` is the address of a Ray cluster, or "local". `settings` are those of `ks.track`.
    """
    found = find_sources([sources] if isinstance(sources, Given) else sources)
    outcomes = {}
    for outcome in run_many(TrackJob(TrackSettings(**settings), video, overwrite), found, Path(out), progress, cluster):
        outcomes[outcome.label] = outcome
        if progress:
            progress("sources", len(outcomes), len(found))
    return [outcomes[source.label] for source in found]


def run_many(
    job: TrackJob, sources: Sequence[Source], out: Path, progress: Progress | None = None, cluster: str | None = None
) -> Iterator[Outcome]:
    """Each source's outcome, as it finishes. The index is written at the end, also of a batch that is cut short."""
    if job.settings.detections and len(sources) > 1:
        raise InputError(f"--detections belongs to one source, and there are {len(sources)}: track them one at a time")
    if cluster is None:
        outcomes = run_batch(job, sources, out, progress)
    else:
        from keepsight.jobs.cluster import run_on_cluster

        outcomes = run_on_cluster(job, sources, out, cluster)
    failed: dict[str, str] = {}

    def index() -> None:
        if (len(sources) > 1 or has_index(out)) and (page := write_index(out, failed)):
            log.info("%s: who was seen in which video", page)

    try:
        for outcome in outcomes:
            if outcome.error and len(sources) > 1:
                failed[outcome.label] = outcome.error
            yield outcome
    except (KeyboardInterrupt, KeepsightError, OSError):
        with suppress(OSError):
            index()
        raise
    index()
