"""`keepsight gallery identify` and `ks.identify`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from keepsight.detection.classes import COCO
from keepsight.detection.load import load_detector
from keepsight.errors import InputError
from keepsight.naming import crops, subjects
from keepsight.naming.gallery.embedded import EmbeddedGallery
from keepsight.naming.gallery.options import IdentifyOptions
from keepsight.naming.gallery.photos import read_photo
from keepsight.naming.gallery.pictures import Given, files_under, is_picture, listed
from keepsight.naming.gallery.results import GalleryPhoto, Identification
from keepsight.naming.tracks.fusion import CANDIDATE
from keepsight.options import keywords, refuse
from keepsight.types import Image

_EXPLAINING_PHOTOS = 3


@keywords(IdentifyOptions)
def identify(gallery: str | PathLike[str], photos: Given, options: IdentifyOptions) -> list[Identification]:
    """Who is in each photo, or in each photo of a folder. One that cannot be read has an `error`."""
    paths = [file for path in listed(photos) for file in files_under(path) if file == path or is_picture(file)]
    refuse((not paths, "there are no photos to identify: give some, or a folder that holds some"))
    embedded = EmbeddedGallery(Path(gallery), options.embedder, options.device, options.progress)
    results = []
    for path in paths:
        results.append(_identify(embedded, path, options.cropped))
        if options.progress:
            options.progress("identifying", len(results), len(paths))
    return results


def find_subject(image: Image, kinds: Sequence[str | None]) -> tuple[Image, str | None, list[float] | None]:
    """The crop, kind and box (from 0 to 1) of a photo's subject. With none found, the photo is taken as a close-up."""
    found = subjects.candidates(load_detector()(image), kinds)
    if not len(found):
        return image, None, None
    box = (found[0, :4] / (image.shape[1::-1] * 2)).round(4).tolist()
    return crops.cut(image, found[0, :4]), subjects.kind_of(COCO[int(found[0, 5])]), box


def _identify(gallery: EmbeddedGallery, path: Path, cropped: bool) -> Identification:
    try:
        photo = read_photo(path)
    except InputError as error:
        return Identification(str(path), error=str(error))
    image, kind, box = (photo, None, None) if cropped else find_subject(photo, list(gallery.kinds.values()))
    if not crops.large_enough(*image.shape[:2]):
        return Identification(str(path), box=box)
    embeddings, matcher = gallery.embed([image]), gallery.matcher
    best, score = matcher.nearest(matcher.scores(embeddings, [kind])[0])
    cosines = matcher.nearest_photos(embeddings[0], kind, _EXPLAINING_PHOTOS)
    nearest = [GalleryPhoto(*gallery.photos[id_][:4], cosine=round(cosine, 4)) for id_, cosine in cosines]
    return Identification(str(path), best if score >= CANDIDATE else None, round(score, 4), best, box, nearest)
