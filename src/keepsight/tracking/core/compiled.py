"""How the tracker's small functions are compiled."""

from typing import Any, cast

from numba.extending import register_jitable

from keepsight.jit import Function

Record = Any
"""One element of a structured array. Compiled code reads and writes its fields as attributes."""

# No "reassoc" or "nnan": they would fold the tests for NaN away.
_OPTIONS = {"error_model": "numpy", "fastmath": {"arcp", "contract", "nsz"}, "no_cfunc_wrapper": True}


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it. It counts no references, so it cannot make arrays."""
    return cast(Function, register_jitable(**_OPTIONS, _nrt=False, forceinline=True)(function))


def stage(function: Function) -> Function:
    """As `helper`, for a function that makes arrays, or calls one that does."""
    return cast(Function, register_jitable(**_OPTIONS, _nrt=True)(function))
