"""What the tracker's compiled code is written with: its decorators, records and indices."""

import zlib
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import register_jitable, typeof_impl

from keepsight import jit
from keepsight.jit import Function
from keepsight.tracking.parameters import P, Parameters

X, Y, WIDTH, HEIGHT = range(4)
NONE = -1

Record = Any
"""One element of a structured array. Compiled code reads and writes its fields as attributes."""

# No "reassoc" or "nnan": they would fold the tests for NaN away.
_OPTIONS = {"error_model": "numpy", "fastmath": {"arcp", "contract", "nsz"}, "no_cfunc_wrapper": True}

typeof_impl.register(Parameters, lambda values, _: types.Module(values))  # whose attributes Numba takes as constants


def struct(**fields: Any) -> np.dtype:
    """The type of a `Record`. A field of "4f8" is four floats."""
    return np.dtype(list(fields.items()), align=True)


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile a function that Python calls. The disk keeps it under a name that only these parameters' values give."""
    function.__qualname__ += f"_{zlib.crc32(repr(P).encode()):x}"
    return jit.kernel(nogil=nogil, cache=isinstance(P, Parameters))(function)


def helper(function: Function) -> Function:
    """Compile a function into the kernels that call it. It counts no references, so it cannot make arrays."""
    return cast(Function, register_jitable(**_OPTIONS, _nrt=False, forceinline=True)(function))


def stage(function: Function) -> Function:
    """As `helper`, for a function that makes arrays, or calls one that does."""
    return cast(Function, register_jitable(**_OPTIONS, _nrt=True)(function))
