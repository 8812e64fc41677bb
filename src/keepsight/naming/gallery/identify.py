"""`keepsight gallery identify` and `ks.identify`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from keepsight.detection.classes import COCO
from keepsight.detection.load import load_detector
from keepsight.errors import InputError, log
from keepsight.naming import crops, subjects
from keepsight.naming.gallery.embedded import EmbeddedGallery
from keepsight.naming.gallery.options import IdentifyOptions
from keepsight.naming.gallery.photos import SUFFIXES, read_photo
from keepsight.naming.gallery.pictures import Given, files_under, is_video, listed
from keepsight.naming.gallery.results import GalleryPhoto, Identification, Identifications, SkippedFile
from keepsight.naming.gallery.store import gallery_path
from keepsight.naming.tracks.fusion import CANDIDATE
from keepsight.options import keywords, refuse
from keepsight.types import Image

_EXPLAINING_PHOTOS = 3
_IS_VIDEO = "it is a video; name its subjects with `keepsight track --gallery`"


@keywords(IdentifyOptions)
def identify(gallery: str | PathLike[str], photos: Given, options: IdentifyOptions) -> Identifications:
    """Who is in each photo, BGR array, or photo under a folder. One that cannot be read has an `error`."""
    path, items, results = gallery_path(gallery), listed(photos), Identifications()
    skipped = results.skipped = []
    files = [(each, item) for item in items for each in files_under(item, skipped)]
    embedded = EmbeddedGallery(path, options.embedder, options.device, options.progress)
    for done, (file, item) in enumerate(files, 1):
        source = str(file) if isinstance(file, Path) else file.source
        try:
            image = read_photo(file) if isinstance(file, Path) else file.read()
        except InputError as error:
            if isinstance(file, Path) and file != item and file.suffix.lower() not in SUFFIXES:
                skipped.append(SkippedFile(source, _IS_VIDEO if is_video(file) else "it is not a photo"))
            else:
                results.append(Identification(source, error=str(error)))
        else:
            results.append(_identify(embedded, source, image, options.cropped))
        if options.progress:
            options.progress("identifying", done, len(files))
    for each in skipped:
        log.warning("skipped %s: %s", each.path, each.reason)
    refuse((not results, "there are no photos to identify: give some, or a folder that holds some"))
    return results


def find_subject(image: Image, kinds: Sequence[str | None]) -> tuple[Image, str | None, list[float] | None]:
    """The crop, kind and box (from 0 to 1) of a photo's subject. With none found, the photo is taken as a close-up."""
    found = subjects.candidates(load_detector()(image), kinds)
    if not len(found):
        return image, None, None
    box = (found[0, :4] / (image.shape[1::-1] * 2)).round(4).tolist()
    return crops.cut(image, found[0, :4]), subjects.kind_of(COCO[int(found[0, 5])]), box


def _identify(gallery: EmbeddedGallery, source: str, photo: Image, cropped: bool) -> Identification:
    image, kind, box = (photo, None, None) if cropped else find_subject(photo, list(gallery.kinds.values()))
    if not crops.large_enough(*image.shape[:2]):
        return Identification(source, box=box)
    embeddings, matcher = gallery.embed([image]), gallery.matcher
    best, score = matcher.nearest(matcher.scores(embeddings, [kind])[0])
    cosines = matcher.nearest_photos(embeddings[0], kind, _EXPLAINING_PHOTOS)
    nearest = [GalleryPhoto(*gallery.photos[id_][:4], cosine=round(cosine, 4)) for id_, cosine in cosines]
    return Identification(source, best if score >= CANDIDATE else None, round(score, 4), best, box, nearest)
