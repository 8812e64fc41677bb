"""Which files are images, and which of a folder's images are its frames."""

import re
import warnings
from pathlib import Path
from typing import Any

from keepsight.files import visible

_MAY_HAVE_PAGES = {".tif", ".tiff", ".gif", ".png", ".webp", ".avif"}
IMAGE_SUFFIXES = _MAY_HAVE_PAGES | {".jpg", ".jpeg", ".jfif", ".heic", ".heif", ".bmp", ".pgm", ".ppm", ".pnm", ".jp2"}

UNREADABLE = Exception
"""What Pillow may raise for a damaged file: its readers share no narrower class."""


def images_in(folder: Path) -> list[Path]:
    """A folder's frames in order. Among numbered images, one with no number is a cover or the like."""
    images = [path for path in visible(folder) if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file()]
    images = [path for path in images if not (path.suffix.lower() in _MAY_HAVE_PAGES and has_pages(path))]
    numbered = [path for path in images if re.search(r"\d", path.stem)]
    return numbered if 2 * len(numbered) > len(images) else images


def open_image(path: Path) -> Any:
    """Pillow's image, of which only the header has been read. None if it is of no usual format."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() not in IMAGE_SUFFIXES and file.read(2) not in (b"II", b"MM"):  # TIFF's marks
                return None
    except OSError:
        return None
    import PIL.Image
    import pillow_heif

    pillow_heif.register_heif_opener()
    try:
        with warnings.catch_warnings(action="ignore"):
            return PIL.Image.open(path, formats=("PNG", "TIFF", "GIF", "WEBP", "AVIF", "HEIF"))
    except UNREADABLE:
        return None


def has_pages(path: Path) -> bool:
    """Whether a file is an animation or a TIFF stack. A second page of another size is a preview."""
    if (image := open_image(path)) is None:
        return False
    with image:
        try:
            size = image.size
            image.seek(1)
        except UNREADABLE:
            return False
        return image.format != "HEIF" and image.size == size
