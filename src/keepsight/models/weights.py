"""Finding model weights: in a folder that the user names, in the cache, or by download."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from keepsight.errors import SetupError, log
from keepsight.files import sha256

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when huggingface_hub is imported, by us or by transformers


def cache_folder() -> Path:
    """Where compiled networks and downloads are kept: KEEPSIGHT_CACHE, or the user's cache folder."""
    return Path(os.environ.get("KEEPSIGHT_CACHE") or platformdirs.user_cache_dir("keepsight"))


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

        cached = hub.try_to_load_from_cache(self.repository, self.file, revision=self.revision)
        if isinstance(cached, str) and not again:
            return Path(cached)
        log.info("Downloading %s. This happens once.", self.repository)
        try:
            return Path(hub.hf_hub_download(self.repository, self.file, revision=self.revision, force_download=again))
        except Exception as error:  # the hub's HTTP clients share no base class
            raise SetupError(
                f"could not download {self.repository} ({type(error).__name__}): connect to the internet once, or "
                f"save {self.file} from {self._url} in FOLDER/{self._folder}/ and set KEEPSIGHT_MODELS=FOLDER"
            ) from error
