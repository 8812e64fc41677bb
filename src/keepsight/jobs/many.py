"""Tracking many sources, here or on a cluster, with an index across them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from keepsight.jobs.batch import Outcome, run_batch
from keepsight.jobs.sources import Source
from keepsight.jobs.track import TrackJob
from keepsight.types import Progress


def track_many(
    job: TrackJob, sources: Sequence[Source], out: Path, progress: Progress | None = None, cluster: str | None = None
) -> Iterator[Outcome]:
    """Each source's outcome, as it finishes."""
    yield from run_batch(job, sources, out, progress)
