"""Calling MuJoCo's C functions from compiled loops, which need no Python and so run side by side on threads."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from keepsight.errors import import_extra


@cache
def address_of(function: str) -> int:
    """Where a function such as `mj_step` is, in the very library that the `mujoco` package has loaded."""
    folder = Path(import_extra("mujoco", "arm").__path__[0])
    library = next(path for pattern in ("libmujoco.*", "mujoco.dll") for path in folder.glob(pattern))
    return int(ctypes.cast(getattr(ctypes.CDLL(str(library)), function), ctypes.c_void_p).value or 0)


def bound(function: str, model: Any, data: Any) -> tuple[int, int, int]:
    """The addresses that `call` needs. The model and the data must be kept alive for as long as they are used."""
    return address_of(function), model._address, data._address


def _call(_: Any, addresses: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function, model, data = (builder.extract_value(arguments[0], place) for place in range(3))
        kind = ir.FunctionType(ir.VoidType(), [model.type, data.type])
        builder.call(builder.inttoptr(function, kind.as_pointer()), [model, data])
        return context.get_dummy_value()

    return types.void(addresses), generate


call: Any = intrinsic(_call)
"""In a kernel, run `function(model, data)` from what `bound` returned."""
