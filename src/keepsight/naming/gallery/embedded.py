"""A gallery file made ready for matching: embedded by the chosen model, and calibrated."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from keepsight.errors import InputError, log
from keepsight.naming.embedding import colours
from keepsight.naming.embedding.dinov2 import CAT, Dinov2
from keepsight.naming.embedding.embedders import Choice, Embedder, embed, load_embedder
from keepsight.naming.embedding.views import altered_views
from keepsight.naming.gallery.photos import decode_crop
from keepsight.naming.gallery.store import Label, open_gallery
from keepsight.naming.matching import calibration
from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.matching.neighbours import Entry
from keepsight.naming.subjects import kind_of
from keepsight.options import Progress
from keepsight.types import Array, Image

VIEWED_PHOTOS = 12
"""How many of each individual's photos are also embedded in altered views. Past that, real photos do the job."""
SAVED_TOGETHER = 64


def gallery_fingerprint(path: Path, embedder: Choice = None, device: str = "cpu") -> str:
    """A digest of who and what is in a gallery, and of the model. The default model is not loaded for it."""
    with open_gallery(path) as database:
        content = (database.individuals(), [(*photo.label, photo.digest) for photo in database.photos()])
    return f"{hashlib.sha256(ascii(content).encode()).hexdigest()[:32]} {load_embedder(embedder, device).fingerprint}"


class EmbeddedGallery:
    """The individuals of a gallery. Photos that this model has not embedded yet are embedded from their crops."""

    def __init__(self, path: Path, embedder: Choice = None, device: str = "cpu", progress: Progress | None = None):
        self.embedder = load_embedder(embedder, device)
        self.embed = partial(features, self.embedder)
        vectors = embed_gallery(path, self.embedder, progress)
        with open_gallery(path) as database:
            self.classes = database.individuals()
            self.photos = {photo.id: photo for photo in database.photos() if photo.id in vectors}
        self.entries = [Entry(id_, *photo.label, vectors[id_]) for id_, photo in self.photos.items()]
        shown = {entry.name for entry in self.entries if not entry.negative}
        self.names = [name for name in self.classes if name in shown]
        if not self.names:
            raise InputError(f"nobody is enrolled in {path}: add photos with `keepsight gallery add {path} PHOTOS`")
        widths = {views.shape[1] for views in vectors.values()}
        if len(widths) > 1 or min(widths) <= colours.WIDTH or not all(abs(v).max() < 1.01 for v in vectors.values()):
            raise InputError(f"the embeddings in {path} are damaged: restore it from a copy, or enrol the photos again")
        self.kinds = {name: kind_of(self.classes[name]) for name in self.names}

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.kinds, self.entries, self.prior_of)

    @cached_property
    def prior_of(self) -> calibration.PriorOf:
        if isinstance(self.embedder, Dinov2):
            return partial(calibration.default_model_prior, lambda: self.embed([decode_crop(CAT.read_bytes())])[0])
        random = np.random.default_rng(0)
        blobs = [cv2.resize(random.integers(0, 256, (side, side, 3), np.uint8), (224, 224)) for side in (4, 8, 16, 48)]
        return partial(calibration.own_model_prior, self.embed(blobs))


def features(embedder: Embedder, crops: Sequence[Image]) -> Array:
    """What a gallery keeps of each crop: the model's unit embedding, followed by its colour histogram."""
    return np.hstack([embed(embedder, crops), [colours.histogram(crop) for crop in crops]], dtype=np.float32)


def embed_gallery(path: Path, model: Embedder, progress: Progress | None, quiet: bool = False) -> dict[int, Array]:
    """Each photo's views, by id. Missing ones are made, and saved as they go if the gallery can be written."""
    with open_gallery(path) as database:
        photos, stored = database.photos(), database.embeddings(model.fingerprint)
    vectors = {photo: np.frombuffer(data, "<f4").reshape(views, -1) for photo, (views, data) in stored.items()}
    seen: dict[Label, count[int]] = defaultdict(count)
    viewed = {photo.id for photo in photos if next(seen[photo.label]) < VIEWED_PHOTOS}
    missing = [photo.id for photo in photos if photo.id not in stored]
    if missing and not quiet:
        log.info("Embedding %d photos of %s with %s.", len(missing), path, model.fingerprint)
    for start in range(0, len(missing), SAVED_TOGETHER):
        with open_gallery(path) as database:  # a crop is gone if another writer has removed it
            batch = {id_: jpeg for id_ in missing[start : start + SAVED_TOGETHER] if (jpeg := database.crop(id_))}
        for number, jpeg in batch.items():
            crop = decode_crop(jpeg)
            vectors[number] = features(model, [crop, *(altered_views(crop) if number in viewed else ())])
            if progress:
                progress("embedding", len(vectors) - len(stored), len(missing))
        with suppress(InputError), open_gallery(path, write=True) as database:
            database.add_embeddings(model.fingerprint, {number: vectors[number] for number in batch})
    return vectors
