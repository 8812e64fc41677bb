"""A gallery file made ready for matching: embedded by the chosen model, and calibrated."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from keepsight.detection.classes import COCO
from keepsight.errors import InputError
from keepsight.naming.embedding import clothes
from keepsight.naming.embedding.dinov2 import CAT, Dinov2
from keepsight.naming.embedding.embedders import Choice, Embedder, embed, load_embedder
from keepsight.naming.embedding.views import altered_views
from keepsight.naming.gallery.photos import decode_crop
from keepsight.naming.gallery.store import Gallery, Photo, open_gallery
from keepsight.naming.matching import priors
from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.matching.neighbours import Entry
from keepsight.naming.subjects import kind_of
from keepsight.runs.options import Progress
from keepsight.types import Array, Image

VIEWED_PHOTOS = 12
"""How many of each individual's photos are also embedded in altered views. Past that, real photos do the job."""

_SAVED_TOGETHER = 64

log = logging.getLogger("keepsight")


def gallery_fingerprint(path: Path, embedder: Choice = None, device: str = "cpu") -> str:
    """A digest of who and what is in a gallery, and of the model. The default model is not loaded for it."""
    with open_gallery(path) as gallery:
        content = _content_digest(gallery.individuals(), gallery.photos())
    return f"{content} {load_embedder(embedder, device).fingerprint}"


class Known:
    """The individuals of a gallery. Photos that this model has not embedded yet are embedded from their crops."""

    def __init__(self, path: Path, embedder: Choice = None, device: str = "cpu", progress: Progress | None = None):
        self.path, self.embedder = path, load_embedder(embedder, device)
        self.embed = partial(describe, self.embedder)
        with open_gallery(path) as gallery:
            self.classes = gallery.individuals()
            self.photos = {photo.id: photo for photo in gallery.photos()}
            vectors = gallery.embeddings(self.embedder.fingerprint)
        if missing := self.photos.keys() - vectors.keys():
            log.info("Embedding %d photos of %s with %s.", len(missing), path, self.embedder.fingerprint)
            vectors |= embed_missing(path, self.embedder, progress)
        self.entries = [Entry(*photo[:3], vectors[photo.id]) for photo in self.photos.values() if photo.id in vectors]
        shown = {entry.name for entry in self.entries if not entry.negative}
        self.names = [name for name in self.classes if name in shown]
        if not self.names:
            raise InputError(f"nobody is enrolled in {path}: add photos with `keepsight gallery add {path} PHOTOS`")
        if not _sound(vectors.values()):
            raise InputError(f"the embeddings in {path} are damaged: restore it from a copy, or enrol the photos again")
        self.kinds = {name: kind_of(self.classes[name]) for name in self.names}
        self.fingerprint = f"{_content_digest(self.classes, self.photos.values())} {self.embedder.fingerprint}"

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.kinds, self.entries, self.prior_of)

    @cached_property
    def prior_of(self) -> priors.PriorOf:
        if isinstance(self.embedder, Dinov2):
            return partial(priors.default_model_prior, lambda: self.embed([decode_crop(CAT.read_bytes())])[0])
        return partial(priors.own_model_prior, self.embed(_blobs()))

    @property
    def detectable(self) -> list[str]:
        """The classes to look for; none, which means all, if somebody's is not known to the default detector."""
        classes = {self.classes[name] for name in self.names}
        return sorted(map(str, classes)) if classes <= set(COCO) else []


def describe(embedder: Embedder, crops: Sequence[Image]) -> Array:
    """What a gallery keeps of each crop: the model's unit embedding, followed by the colours of clothes."""
    return np.hstack([embed(embedder, crops), [clothes.clothes(crop) for crop in crops]], dtype=np.float32)


def embed_missing(path: Path, embedder: Embedder, progress: Progress | None = None) -> dict[int, Array]:
    """Embed the photos that this model has not, saving as it goes. A gallery that cannot be written is only read."""
    with open_gallery(path) as gallery:
        photos, done = gallery.photos(), gallery.embedded(embedder.fingerprint)
    counts: Counter[tuple[str | None, bool]] = Counter()
    todo = {}
    for photo in photos:
        counts[photo.name, photo.negative] += 1
        if photo.id not in done:
            todo[photo.id] = counts[photo.name, photo.negative] <= VIEWED_PHOTOS
    vectors: dict[int, Array] = {}
    remaining = iter(todo)
    while batch := list(islice(remaining, _SAVED_TOGETHER)):
        with open_gallery(path) as gallery:
            jpegs = _crops(gallery, batch)
        for number, jpeg in jpegs.items():
            crop = decode_crop(jpeg)
            vectors[number] = describe(embedder, [crop, *(altered_views(crop) if todo[number] else ())])
            if progress:
                progress("embedding", len(vectors), len(todo))
        try:
            with open_gallery(path, write=True) as gallery:
                gallery.add_embeddings(embedder.fingerprint, {photo: vectors[photo] for photo in jpegs})
        except InputError as error:
            log.debug("embeddings not saved: %s", error)
    return vectors


def _sound(embeddings: Collection[Array]) -> bool:
    widths = {views.shape[1] for views in embeddings}
    return len(widths) == 1 and widths.pop() > clothes.WIDTH and all(abs(views).max() < 1.01 for views in embeddings)


def _crops(gallery: Gallery, photos: Sequence[int]) -> dict[int, bytes]:
    """Without those that another writer has removed."""
    return {photo: jpeg for photo in photos if (jpeg := gallery.crop(photo))}


def _content_digest(classes: Mapping[str, str | None], photos: Iterable[Photo]) -> str:
    content = (dict(classes), [(photo.name, photo.negative, photo.digest) for photo in photos])
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:32]


def _blobs() -> list[Array]:
    """Pictures of nothing, to measure how alike a model finds unrelated things."""
    random = np.random.default_rng(0)
    return [cv2.resize(random.integers(0, 256, (side, side, 3), np.uint8), (224, 224)) for side in (4, 8, 16, 48)]
