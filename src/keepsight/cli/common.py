"""What the commands share: flags, progress, and printing. Nothing heavy is imported until it is used."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from keepsight.errors import InputError

if TYPE_CHECKING:
    from keepsight.formats.run import Run
    from keepsight.jobs.batch import Outcome
    from keepsight.types import Progress

Out = Annotated[Path, Parameter(help="The folder that gets a run folder for each source.")]
Json = Annotated[bool, Parameter(name="--json", help="Print the result as one JSON object.")]
Overwrite = Annotated[bool, Parameter(help="Replace earlier results.")]
NoVideo = Annotated[bool, Parameter(help="Do not write video.mp4.")]
Show = Annotated[bool, Parameter(help="Serve a live view to a browser on this computer.")]
Events = Annotated[bool, Parameter(help="Print a line of JSON for each thing that happens, as it happens.")]
Duration = Annotated[float | None, Parameter(help="Stop a camera or stream after this many seconds.")]


def print_json(value: Any) -> None:
    """One line of JSON on standard output. NaN becomes null."""
    from keepsight.formats.run import to_json

    print(to_json(value), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A table on standard output. Cells are plain text; format floats first to choose their digits."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def shown(cell: object) -> str:
        return "-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)

    cells = [[shown(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        numeric = all(row[index].lstrip("+-")[:1] in "0123456789" for row in cells)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else 240)
    if title:
        console.print(Text(title, "bold"))
    console.print(table)


def say(message: str) -> None:
    """A line for the person at the terminal, on standard error."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(sources: int = 1) -> Iterator["Progress | None"]:
    """A progress callback that draws on standard error, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn())
    console = Console(stderr=True)
    with bars.Progress(
        *columns, bars.TimeRemainingColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        overall = bar.add_task("sources", total=sources, visible=sources > 1)
        current = bar.add_task("starting", total=None)

        def show(doing: str, done: int, total: int | None) -> None:
            if doing == "sources":
                bar.update(overall, completed=done)
                return
            if doing != bar.tasks[1].description or done < bar.tasks[1].completed:
                bar.reset(current, description=doing)
            bar.update(current, completed=done, total=total)

        yield show


def run_sources(
    count: int,
    outcomes: Callable[["Progress | None"], Iterable["Outcome"]],
    summary: Callable[["Run"], str],
    as_json: bool,
) -> int:
    """Show a batch of `count` sources as it goes, with a line for each, and return the exit status."""
    done: list[Outcome] = []
    with progress_bar(count) as progress:
        for outcome in outcomes(progress):
            done.append(outcome)
            if progress:
                progress("sources", len(done), count)
            if run := outcome.run:
                say(f"{run.folder}: {summary(run)}{' (done earlier, so skipped)' if run.skipped else ''}")
            elif count == 1:
                raise InputError(outcome.error)
            else:
                say(f"error: {outcome.error}")
    if as_json:
        runs = [
            {"source": each.label, "folder": each.run.folder, "skipped": each.run.skipped, **each.run.result}
            for each in done
            if each.run
        ]
        print_json({"runs": runs, "failed": [{"source": e.label, "error": e.error} for e in done if e.error]})
    failed = sum(outcome.run is None for outcome in done)
    return 0 if not failed else 2 if failed == count else 1
