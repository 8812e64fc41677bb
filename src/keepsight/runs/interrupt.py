"""Ctrl-C as a request to stop at the next frame, so that files are closed properly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keepsight.runs.run import Run


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a job. `run` holds what was done, in valid files."""

    def __init__(self, run: Run[Any]) -> None:
        super().__init__(f"interrupted: what was done is in {run.folder}")
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return Interrupted, (self.run,)


class Interruption:
    """Notes Ctrl-C and SIGTERM while `deferred`. A second one before the first is dealt with stops at once."""

    pending = False
    happened = False

    @contextmanager
    def deferred(self) -> Iterator[None]:
        on_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM) if on_main}
        try:
            yield
        finally:
            self.pending = False
            for number, handler in before.items():
                signal.signal(number, handler)

    def _note(self, *_: object) -> None:
        if self.pending:
            raise KeyboardInterrupt
        self.pending = self.happened = True
