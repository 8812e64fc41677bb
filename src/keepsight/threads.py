"""Overlapping slow steps with threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
_END: Any = object()


def ahead(items: Iterable[T], depth: int) -> Iterator[T]:
    """The same items, made in a background thread that starts at once and stays at most `depth` ahead."""
    iterator = iter(items)
    pool = ThreadPoolExecutor(1, "keepsight")
    waiting = deque(pool.submit(next, iterator, _END) for _ in range(depth))

    def results() -> Iterator[T]:
        try:
            while (item := waiting.popleft().result()) is not _END:
                waiting.append(pool.submit(next, iterator, _END))
                yield item
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    return results()
