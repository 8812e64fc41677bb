"""Keeping commands that run at the same time out of each other's folders."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold a lock on a name, and give whether it was had. The system frees it if the process is killed."""
    file = path.with_name(f".{path.name}.lock")
    try:
        held = FileLock(file, blocking=wait).acquire()
    except Timeout:
        yield False
        return
    with held:
        try:
            yield True
        finally:
            with suppress(OSError):  # Windows deletes it on release, and not before
                file.unlink()
