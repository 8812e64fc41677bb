"""Numba as the project uses it: cached on disk, releasing the GIL, and saying when it compiles."""

import importlib
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

from keepsight.errors import log

Function = TypeVar("Function", bound=Callable[..., Any])


class _Announcer(event.Listener):
    """Explains the pause on first use, once. Loading from the cache raises no compile event."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("keepsight"):
            self.announced = True
            log.info("Compiling for this machine. It takes some seconds, and only once.")

    def on_end(self, ended: Any) -> None:
        pass


def drop_stale_code(package: Path) -> None:
    """Delete compiled code that is older than any source file, as after an edit or a `git pull`.

    Numba looks only at a function's own file, and would go on using the old form of whatever it calls in others.
    """
    newest = max(path.stat().st_mtime for path in package.rglob("*.py"))
    for index in package.rglob("*.nbi"):
        with suppress(OSError):  # another process was first, or the install is read-only and so not edited
            if index.stat().st_mtime < newest <= time.time():
                index.unlink()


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
drop_stale_code(Path(__file__).parent)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function, as `@kernel` or with Numba's options as `@kernel(fastmath=True)`."""
    decorate = cast(Any, numba.njit)(**{"cache": True, "nogil": True, "error_model": "numpy", **options})
    return decorate(function) if function else decorate
