"""Sharing a batch out over a Ray cluster whose nodes see the same files."""

import os
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import keepsight
from keepsight.errors import InputError, KeepsightError, SetupError, log, one_line
from keepsight.runs.interrupt import Interrupted
from keepsight.runs.job import Job, Outcome
from keepsight.runs.options import RunOptions, WatchOptions
from keepsight.runs.ray_session import ray_session
from keepsight.runs.runner import attempt
from keepsight.video.sources import Source

RETRIES = 4
"""How often a source is started again after its worker died or was killed for memory."""
_WORKER_BYTES = 1024**3
_SUBMITTED = 2000


def run_on_cluster(
    kind: type[Job[Any, Any]], options: RunOptions, tasks: Sequence[tuple[Source, Path | None]]
) -> Iterator[Outcome[Any]]:
    """Each source's outcome, as it finishes. Each is a task on one core, and the largest go first."""
    if (isinstance(options, WatchOptions) and options.watched) or any(source.live for source, _ in tasks):
        raise InputError("--cluster is for files: leave it out with cameras, streams, --show, --events and --duration")
    if options.out is None:
        raise InputError("--cluster needs a folder that every node can write to: add --out")
    out, options = Path(options.out), replace(options, progress=None)
    waiting = deque((*task, 0) for task in sorted(tasks, key=lambda task: -_size(task[0])))
    with ray_session(str(options.cluster)) as ray:
        needs = {"num_cpus": 1, "memory": _WORKER_BYTES, "num_gpus": int(kind.needs_gpu(options))}
        if not ray.cluster_resources().get("GPU" if needs["num_gpus"] else "CPU"):
            log.warning("the cluster has no node that can do the work yet; waiting for one to join")
        # max_calls=0 keeps a worker, and so its loaded models, from one source to the next, also on a GPU.
        # The retries are counted here, since Ray's own have no limit after a kill for memory.
        task = ray.remote(**needs, max_retries=0, max_calls=0)(_work)
        out.mkdir(parents=True, exist_ok=True)
        running: dict[Any, tuple[Source, Path | None, int]] = {}
        with tempfile.NamedTemporaryFile(dir=out.resolve(), prefix=".cluster-") as marker:
            shared = Path.cwd(), Path(marker.name), keepsight.__version__
            try:
                while waiting or running:
                    while waiting and len(running) < _SUBMITTED:
                        source, folder, deaths = waiting.popleft()
                        running[task.remote(kind, options, source, folder, *shared)] = source, folder, deaths
                    for ready in ray.wait(list(running), timeout=1)[0]:
                        source, folder, deaths = running.pop(ready)
                        if outcome := _outcome(ray, ready):
                            yield outcome
                        elif deaths < RETRIES:
                            waiting.append((source, folder, deaths + 1))
                        else:
                            problem = f"its worker died {deaths + 1} times; check the nodes' memory, and run it again"
                            yield Outcome(source.label, error=f"{source.label}: {problem}")
            finally:
                for unfinished in running:
                    ray.cancel(unfinished, force=True)


def _size(source: Source) -> int:
    path = source.pixels or source.detections
    return path.stat().st_size if path and path.is_file() else 0


def _outcome(ray: Any, ready: Any) -> Outcome | None:
    """What a task gave, or None if its worker or its node died."""
    errors = ray.exceptions
    try:
        outcome = ray.get(ready)
    except (errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError, errors.ObjectLostError):
        return None
    except errors.RayError as error:
        why = one_line(getattr(error, "cause", error))[-300:]
        raise SetupError(
            f"the cluster could not run the job ({why}): check that every node is up, with this keepsight installed"
        ) from error
    if isinstance(outcome, Exception):
        raise outcome
    for warning in outcome.run.info.warnings if outcome.run and not outcome.run.skipped else ():
        log.warning("%s", warning)
    return outcome


def _work(
    kind: type[Job[Any, Any]], options: RunOptions, source: Source, folder: Path, here: Path, marker: Path, version: str
) -> Outcome | Exception:
    """Runs in a worker. An error that ends the batch is returned, since Ray would wrap a raised one in a traceback."""
    if version != keepsight.__version__:
        return SetupError(f"a node has keepsight {keepsight.__version__}, not {version}: install the same on each")
    if not marker.exists():
        return SetupError(f"a node cannot see {marker.parent}: put --out on storage that every node has at that path")
    import cv2

    os.environ["KEEPSIGHT_THREADS"] = "1"
    cv2.setNumThreads(1)
    try:
        with chdir(here if here.is_dir() else Path.cwd()):
            return attempt(kind, options, source, folder)
    except (KeepsightError, OSError) as error:
        return error
    except Interrupted:  # The node is being shut down. Dying has the source given to another.
        os._exit(1)
