"""What the commands share: flags, progress, and printing. Nothing heavy is imported until it is used."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

from keepsight.options import Progress
from keepsight.records import to_json

T = TypeVar("T")
Flags = Annotated[T, Parameter(name="*")]
"""`Flags[SomeOptions]` gives a command a flag for each of the dataclass's fields."""
Json = Annotated[bool, Parameter(name="--json", help="Print the result as one JSON object.")]
Events = Annotated[bool, Parameter(help="Print a line of JSON for each thing that happens, as it happens.")]


def print_json(value: Any) -> None:
    """One line of JSON on standard output. NaN becomes null."""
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
def progress_bar(sources: int = 1) -> Iterator[Progress | None]:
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
