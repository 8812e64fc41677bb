"""The one place that imports OpenVINO and runs networks on it."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # OpenVINO sends analytics on import unless this is set first

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from keepsight.errors import InputError
from keepsight.files import atomic_path
from keepsight.models.weights import cache_folder
from keepsight.threads import thread_limit
from keepsight.types import Array

__all__ = ["Network", "cached_network", "has", "ops", "ov", "read_model"]

_KEPT_NETWORKS = 16
"""How many compiled networks stay on disk. Each input size is one, of 20 to 170 MB."""


@cache
def _core() -> ov.Core:
    return ov.Core()


def has(capability: str) -> bool:
    """Whether this CPU is fast at "BF16" or "INT8"."""
    return capability in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def read_model(source: Path | bytes) -> ov.Model:
    """Read an ONNX or TFLite file, or the bytes of an ONNX one."""
    try:
        return _core().read_model(source)
    except RuntimeError as error:
        name = source if isinstance(source, Path) else "the model"
        raise InputError(f"{name} is not a model that OpenVINO can read: export it again as ONNX") from error


def _settings(exact: bool, threads: int | None, streams: int = 1) -> dict[str, Any]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "bf16" if has("BF16") and not exact else "f32",
        "INFERENCE_NUM_THREADS": threads or thread_limit(),
        "NUM_STREAMS": min(streams, threads or thread_limit() or streams),
        "ENABLE_CPU_PINNING": False,
    }


class Network:
    """A compiled network: arrays in, arrays out. It may be called from several threads.

    It computes in bf16 where the CPU has that, and in f32 elsewhere or when `exact`. It uses `threads` cores, else
    KEEPSIGHT_THREADS, else all.
    """

    def __init__(self, model: ov.Model | ov.CompiledModel, *, exact: bool = False, threads: int | None = None) -> None:
        is_compiled = isinstance(model, ov.CompiledModel)
        self.compiled: Any = model if is_compiled else _core().compile_model(model, "CPU", _settings(exact, threads))
        self.mapped: ov.Tensor | None = None
        """The file that the weights are read from in place, which must outlive the network."""
        self._local = threading.local()

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        if not hasattr(self._local, "request"):
            self._local.request = self.compiled.create_infer_request()
        return self._local.request.infer(inputs).to_tuple()


def cached_network(
    key: str, build: Callable[[], ov.Model], *, exact: bool = False, threads: int | None = None, streams: int = 1
) -> Network:
    """The network that `build` makes, compiled once and then loaded from disk.

    `key` must change whenever the weights, the graph or the input shape do. The cores are shared out among
    `streams` calls that can run at the same time.
    """
    settings = _settings(exact, threads, streams)
    machine = (ov.__version__, _core().get_property("CPU", "FULL_DEVICE_NAME"), sorted(settings.items()))
    path = cache_folder() / "networks" / f"{key}-{hashlib.sha256(repr(machine).encode()).hexdigest()[:12]}.blob"
    try:
        blob = ov.Tensor(np.memmap(path, np.uint8, "c"), shared_memory=True)
        network = Network(_core().import_model(blob, "CPU", settings))
        network.mapped = blob
        with suppress(OSError):  # a cache that is shared read-only still serves
            path.touch()
        return network
    except (OSError, RuntimeError, ValueError):
        network = Network(_core().compile_model(build(), "CPU", settings))
    with atomic_path(path) as scratch:
        scratch.write_bytes(network.compiled.export_model().getbuffer())
    for stale in sorted(path.parent.glob("[!.]*.blob"), key=os.path.getmtime)[:-_KEPT_NETWORKS]:
        with suppress(OSError):  # Windows keeps a file that is in use
            stale.unlink()
    return network
