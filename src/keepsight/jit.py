"""Numba as the project uses it: cached on disk, releasing the GIL, and saying when it compiles."""

import importlib
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import caching, event, serialize

from keepsight.errors import log

Function = TypeVar("Function", bound=Callable[..., Any])

_LAST_EDIT = max(path.stat().st_mtime for path in Path(__file__).parent.rglob("*.py"))


class _Announcer(event.Listener):
    """Explains the pause on first use, once. Loading from the cache raises no compile event."""

    announced = False

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if not self.announced and dispatcher.py_func.__module__.startswith("keepsight"):
            self.announced = True
            when = "and only once" if dispatcher.stats.cache_path else "until NUMBA_CACHE_DIR names a writable folder"
            log.info("Compiling for this machine. It takes some seconds, %s.", when)

    def on_end(self, ended: Any) -> None:
        pass


class _Checksummed(caching.CompileResultCacheImpl):
    """Machine code in zlib's format, uncompressed, for its checksum: running damaged code would crash the process."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(compiled)), 0)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _Cache(caching.FunctionCache):
    """Numba's cache, except that a file which is stale, damaged or cannot be written only means compiling again."""

    _impl_class = _Checksummed

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba looks only at a function's own file, and would go on using the old form of whatever it calls in others.
        self._cache_file._source_stamp = self._cache_file._source_stamp, _LAST_EDIT

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(signature, compiled)


def _load_array_maths() -> None:
    """Numba would import SciPy's BLAS with this module, which takes 0.2 s of every start, to speed up np.correlate."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = cast(Any, None)
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


event.register("numba:compile", _Announcer())
_load_array_maths()


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, cache: bool = True, **options: Any) -> Any:
    """Compile a function, as `@kernel` or with Numba's options as `@kernel(fastmath=True)`."""
    if function is None:
        return partial(kernel, cache=cache, **options)
    dispatcher = cast(Any, numba.njit)(function, **{"nogil": True, "error_model": "numpy", **options})
    if cache:
        with suppress(RuntimeError):  # there is no folder to write in
            dispatcher._cache = _Cache(function)
    return dispatcher
