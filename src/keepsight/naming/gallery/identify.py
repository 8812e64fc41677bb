"""`keepsight gallery identify` and `ks.identify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keepsight.detection.classes import COCO
from keepsight.detection.load import load_detector
from keepsight.errors import InputError
from keepsight.naming import crops, subjects
from keepsight.naming.embedding.embedders import Choice
from keepsight.naming.gallery.embedded import Known
from keepsight.naming.gallery.manage import described
from keepsight.naming.gallery.photos import read_photo
from keepsight.naming.gallery.shots import files_under, is_picture
from keepsight.naming.tracks.fusion import CANDIDATE
from keepsight.runs.options import Progress
from keepsight.types import Image

_EXPLAINING_PHOTOS = 3


def identify(
    gallery: str | Path,
    photos: str | Path | Sequence[str | Path],
    *,
    cropped: bool = False,
    embedder: Choice = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> list[dict[str, Any]]:
    """Who is in each photo, or in each photo of a folder.

    A result has `path`, `name` (None for a stranger), `score`, the `best` guess, the subject's `box`, and the `nearest`
    gallery photos. One that cannot be read has an `error`.
    """
    given = [Path(each).expanduser() for each in ([photos] if isinstance(photos, str | Path) else photos)]
    paths = [file for path in given for file in files_under(path) if file == path or is_picture(file)]
    if not paths:
        raise InputError("there are no photos to identify: give some, or a folder that holds some")
    known = Known(Path(gallery), embedder, device, progress)
    results = []
    for path in paths:
        result: dict[str, Any] = {
            "path": str(path),
            "name": None,
            "score": 0.0,
            "best": None,
            "box": None,
            "nearest": [],
        }
        try:
            image = read_photo(path)
        except InputError as error:
            results.append({**result, "error": str(error)})
        else:
            results.append(result | _identify(known, image, cropped))
        if progress:
            progress("identifying", len(results), len(paths))
    return results


def find_subject(image: Image, kinds: Sequence[str | None]) -> tuple[Image, str | None, list[float] | None]:
    """The crop, kind and box (from 0 to 1) of a photo's subject. With none found, the photo is taken as a close-up."""
    found = subjects.candidates(load_detector()(image), kinds)
    if not len(found):
        return image, None, None
    box = (found[0, :4] / (image.shape[1::-1] * 2)).round(4).tolist()
    return crops.cut(image, found[0, :4]), subjects.kind_of(COCO[int(found[0, 5])]), box


def _identify(known: Known, photo: Image, cropped: bool) -> dict[str, Any]:
    image, kind, box = (photo, None, None) if cropped else find_subject(photo, list(known.kinds.values()))
    if not crops.large_enough(*image.shape[:2]):
        return {"box": box}
    embeddings = known.embed([image])
    best = known.matcher.nearest(known.matcher.scores(embeddings, [kind])[0])
    nearest = known.matcher.nearest_photos(embeddings[0], kind, _EXPLAINING_PHOTOS)
    return {
        "name": best.name if best.similarity >= CANDIDATE else None,
        "score": round(best.similarity, 4),
        "best": best.name,
        "box": box,
        "nearest": [{**described(known.photos[photo]), "cosine": round(cosine, 4)} for photo, cosine in nearest],
    }
