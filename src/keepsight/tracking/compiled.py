"""How the tracker's small functions are compiled."""

from typing import Any, cast

from numba.extending import register_jitable

from keepsight.jit import Function

Record = Any
"""One element of a structured array. Compiled code reads and writes its fields as attributes."""


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it. With no entry point of its own, it compiles much sooner."""
    options = {"error_model": "numpy", "fastmath": {"arcp", "contract", "nsz"}, "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(**options)(function))
