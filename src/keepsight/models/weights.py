"""Finding model weights: in a folder that the user names, in the cache, or by download.

The cache only saves time. No run fails because a file in it is damaged, or because it cannot be written.
"""

import os
import sys
import tempfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from keepsight.errors import SetupError, log
from keepsight.files import atomic_path, sha256
from keepsight.types import Array

os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",  # the hub's downloader, to which older hubs do not pass on their own setting
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # or transformers sends the name of a model with .bin weights to a service
}
if _hub_settings := sys.modules.get("huggingface_hub.constants"):  # the program imported it first, and it has read them
    vars(_hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True


def cache_folder() -> Path:
    """Where compiled networks and downloads are kept: KEEPSIGHT_CACHE, or the user's cache folder."""
    try:
        return Path(os.environ.get("KEEPSIGHT_CACHE") or platformdirs.user_cache_dir("keepsight"))
    except RuntimeError:  # a user with no home
        return Path(_temporary().name)


def writable(folder: Path, variable: str = "KEEPSIGHT_CACHE") -> Path:
    """A folder to download into: this one, or else one that ends with the process. `variable` chooses the first."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        _say_not_kept(variable, error.strerror)
        return Path(_temporary().name)
    return folder


def hub_options() -> dict[str, Any]:
    """Keywords for a download from the hub, with which it works also for a user who cannot use the hub's folder."""
    from huggingface_hub import constants

    if (folder := writable(usual := Path(constants.HF_HUB_CACHE), "HF_HOME")) == usual:
        return {}
    constants.HF_HUB_DISABLE_XET = True  # that downloader keeps files of its own there
    return {"cache_dir": folder, "token": os.environ.get("HF_TOKEN", False)}


def read_cached(path: Path) -> Array | None:
    """The bytes that `write_cached` kept, mapped and not copied. None if they are missing or damaged."""
    with suppress(OSError, ValueError):
        stored = np.memmap(path, np.uint8, "c")
        if stored[-4:].tobytes() == _checksum(stored[:-4].data):
            with suppress(OSError):  # a cache that is shared read-only still serves
                path.touch()
            return stored[:-4] if len(stored) > 4 else None
    return None


def write_cached(path: Path, content: memoryview) -> None:
    """Keep some bytes, followed by their checksum, if that can be done."""
    try:
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            file.writelines([content, _checksum(content)])
    except OSError as error:
        _say_not_kept("KEEPSIGHT_CACHE", error.strerror)


def _checksum(content: memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4)


@cache
def _temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="keepsight-", ignore_cleanup_errors=True)


@cache
def _say_not_kept(variable: str, why: str) -> None:
    log.warning("cannot write the cache (%s), so each start is slow: set %s to a writable folder", why, variable)


def user_file(*parts: str) -> Path | None:
    """The file at this place under the folder that KEEPSIGHT_MODELS names, if there is one."""
    folder = os.environ.get("KEEPSIGHT_MODELS")
    return path if folder and (path := Path(folder, *parts)).is_file() else None


@dataclass(frozen=True)
class Weights:
    """One file of a Hugging Face repository, known by its SHA-256."""

    repository: str
    sha256: str
    revision: str = "main"
    file: str = "model.safetensors"

    def path(self) -> Path:
        """The verified file. A download that was cut short or damaged is made again."""
        if own := user_file(self._folder, self.file):
            if sha256(own) != self.sha256:
                raise SetupError(f"{own} is not {self.repository}'s {self.file}: download it again from {self._url}")
            return own
        for again in (False, True):
            if sha256(path := self._download(again)) == self.sha256:
                return path
        raise SetupError(f"the download of {self.repository} is damaged or has changed: try again later")

    @property
    def _folder(self) -> str:
        return self.repository.rpartition("/")[2]

    @property
    def _url(self) -> str:
        return f"https://huggingface.co/{self.repository}"

    def _download(self, again: bool) -> Path:
        import huggingface_hub as hub

        with suppress(OSError):
            cached = hub.try_to_load_from_cache(self.repository, self.file, revision=self.revision)
            if isinstance(cached, str) and not again and os.access(cached, os.R_OK):
                return Path(cached)
        log.info("Downloading %s. This happens once.", self.repository)
        try:
            options = {"revision": self.revision, "force_download": again, **hub_options()}
            return Path(hub.hf_hub_download(self.repository, self.file, **options))
        except Exception as error:  # the hub's HTTP clients share no base class
            on_disk = isinstance(error, OSError) and error.strerror
            fix = "set HF_HOME to a writable folder with room" if on_disk else "connect to the internet once"
            raise SetupError(
                f"could not download {self.repository} ({on_disk or type(error).__name__}): {fix}, or "
                f"save {self.file} from {self._url} in FOLDER/{self._folder}/ and set KEEPSIGHT_MODELS=FOLDER"
            ) from error
