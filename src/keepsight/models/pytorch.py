"""What the detectors and embedders that run through the `torch` extra share."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

from keepsight.errors import InputError, import_extra
from keepsight.models.weights import hub_options


def torch_for(device: str) -> Any:
    """The `torch` module, if it can use the device."""
    torch = import_extra("torch", "torch")
    if not getattr(torch, device.partition(":")[0]).is_available():
        raise InputError(f"PyTorch finds no {device} device on this machine: use --device cpu")
    return torch


def from_transformers(loader: str, name: str) -> Any:
    """What a loader such as "AutoModel.from_pretrained" gives for a name or folder, without the repository's code.

    If that fails for a name it is downloaded afresh, since the hub's cache may be damaged or read-only.
    """
    transformers = import_extra("transformers", "torch")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = attrgetter(loader)(transformers)
    try:
        return load(name, trust_remote_code=False)
    except Exception:  # each format of weights has errors of its own
        if not Path(name).is_dir():
            with suppress(Exception):  # the first error says more
                return load(name, trust_remote_code=False, force_download=True, **hub_options())
        raise


def weights_digest(tensors: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().float().contiguous().numpy())
    return digest.hexdigest()
