"""Starting or joining Ray in such a way that it contacts nobody but the cluster."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from keepsight.errors import InputError, SetupError, import_extra, log, one_line

NODE = {"resources": {"TPU": 0}, "include_dashboard": False, "object_store_memory": 80 * 1024**2}
"""Options for a node that we start. On a machine with a TPU, Ray would ask Google's metadata server about it."""

_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this holds on every system: nodes listen on loopback, and do not look for an outside address
    # by opening a socket towards a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the current folder to the cluster
}
_TOKEN = secrets.token_hex(32)
"""Guards a local cluster's ports when Ray cannot save a token of its own in the home folder."""


@contextmanager
def private_ray() -> Iterator[Any]:
    """The `ray` module, set up so that any node started in the block listens on loopback and calls nobody."""
    replaced = {
        # A head node's API server probes the clouds' metadata addresses even with statistics and the dashboard off.
        # No setting stops that, and tasks do not need the server.
        "node.Node.start_api_server": lambda *_, **__: None,
        # Ray reads these two from the environment on import, which the program may have done already.
        "ray_constants.ENABLE_RAY_CLUSTER": False,
        "ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
        # Ray prints its news, such as a worker's death, on standard output, where it would spoil --json.
        "worker.print_to_stdstream": _log_news,
    }
    with mock.patch.dict(os.environ, _ENVIRONMENT), ExitStack() as patches:
        ray = import_extra("ray", "cluster")
        for name, replacement in replaced.items():
            try:
                patches.enter_context(mock.patch(f"ray._private.{name}", replacement))
            except (AttributeError, ImportError):
                raise SetupError(
                    f"Ray {ray.__version__} has no {name}, so it cannot be kept from contacting others: "
                    "run pip install '.[cluster]' in the keepsight checkout"
                ) from None
        yield ray


@contextmanager
def ray_session(address: str) -> Iterator[Any]:
    """The `ray` module, connected to the cluster at HOST:PORT, to "auto", or to a new one for "local".

    A connection that the program has made already is used as it is, and left open.
    """
    with private_ray() as ray:
        if ray.is_initialized():
            yield ray
            return
        if address not in ("local", "auto"):
            _check_reachable(address)
        try:
            _connect(ray, address)
            yield ray
        finally:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    if address == "local" and not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111  (Path's would raise)
        os.environ.setdefault("RAY_AUTH_TOKEN", _TOKEN)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **(NODE if address == "local" else {}))
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise SetupError(
            f"cannot use the Ray cluster {address!r} ({one_line(error)[:400]}): run this on one of its nodes, "
            "with the same versions of Python and Ray"
        ) from error


def _log_news(news: dict[str, Any], **_: object) -> None:
    for line in news["lines"]:
        log.warning("Ray: %s", line.splitlines()[0].partition(". ")[0])


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying a wrong address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise InputError(f"--cluster {address!r} is not an address: give HOST:PORT, auto or local") from None
    except OSError as error:
        why = error.strerror or "no answer"
        raise SetupError(f"no Ray cluster at {address} ({why}): start it, or use --cluster local") from None
