"""The one runner, for every kind of run: each source gets a folder, and a bad one does not stop the rest."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from keepsight.errors import InputError, KeepsightError, SetupError, log, one_line
from keepsight.runs.folders import run_folders
from keepsight.runs.job import Job, OptionsT, Outcome
from keepsight.runs.making import make_run
from keepsight.runs.run import ResultT, Run
from keepsight.video.sources import Given, Source, one_source


def run_one(kind: type[Job[OptionsT, ResultT]], options: OptionsT, given: Given | Source) -> Run[ResultT]:
    """Make one source's run, and raise whatever goes wrong."""
    source = one_source(given)
    if options.cluster is None:
        run = make_run(kind(options, source), *_folders(kind, options, [source]))
        if options.out is not None:
            kind.after_batch(Path(options.out), [source], [Outcome(source.label, run)])
        return run
    (outcome,) = run_batch(kind, options, [source])
    if outcome.run is None:
        raise InputError(outcome.error)
    return outcome.run


def run_batch(
    kind: type[Job[OptionsT, ResultT]], options: OptionsT, sources: Sequence[Source]
) -> Iterator[Outcome[ResultT]]:
    """Each source's outcome as it finishes, here or on the options' cluster."""
    tasks = list(zip(sources, _folders(kind, options, sources), strict=True))
    if options.cluster is None:
        outcomes: Iterator[Outcome[ResultT]] = (attempt(kind, options, *task, alone=len(tasks) == 1) for task in tasks)
    else:
        from keepsight.runs.cluster import run_on_cluster

        outcomes = run_on_cluster(kind, options, tasks)
    done: list[Outcome[ResultT]] = []

    def finish() -> None:
        if options.out is not None:
            kind.after_batch(Path(options.out), sources, done)

    try:
        for outcome in outcomes:
            done.append(outcome)
            if options.progress:
                options.progress("sources", len(done), len(sources))
            yield outcome
    except (KeyboardInterrupt, KeepsightError, OSError):
        with suppress(OSError):
            finish()
        raise
    finish()


def attempt(
    kind: type[Job[OptionsT, ResultT]], options: OptionsT, source: Source, folder: Path | None, alone: bool = False
) -> Outcome[ResultT]:
    """Make a run. What would fail for every source, such as a full disk or a missing model, is raised."""
    try:
        return Outcome(source.label, make_run(kind(options, source), folder))
    except (SetupError, BrokenPipeError):
        raise
    except (KeepsightError, OSError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"the disk is full, so {source.name} was not saved{f' in {folder.parent}' if folder else ''}. "
                "Finished runs are whole: free some space and run the command again"
            ) from error
        problem = one_line(error)
    except Exception as error:
        if alone:
            raise
        log.debug("%s failed", source.label, exc_info=True)
        problem = f"{type(error).__name__}: {one_line(error)}; run it alone to see where"
    return Outcome(source.label, error=problem if alone or source.label in problem else f"{source.label}: {problem}")


def _folders(kind: type[Job[OptionsT, Any]], options: OptionsT, sources: Sequence[Source]) -> Sequence[Path | None]:
    return [None] * len(sources) if options.out is None else run_folders(sources, Path(options.out), kind.suffix)
