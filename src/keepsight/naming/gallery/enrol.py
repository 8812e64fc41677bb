"""`keepsight gallery add` and `ks.enrol`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from keepsight.detection.classes import COCO, class_ids
from keepsight.detection.load import load_detector
from keepsight.errors import InputError, one_line, unknown_choice
from keepsight.naming import crops, subjects
from keepsight.naming.embedding.embedders import Choice, load_embedder
from keepsight.naming.gallery.embedded import embed_missing
from keepsight.naming.gallery.labels import Label, labelled_files
from keepsight.naming.gallery.photos import encode_crop
from keepsight.naming.gallery.shots import Shot, file_shots, track_shots
from keepsight.naming.gallery.store import Photo, open_gallery
from keepsight.runs.options import Progress
from keepsight.types import Array, Image

_CLASS_VOTERS = 12
_SAVED_TOGETHER = 64
_UNKNOWN_SPECIES = "if the detector does not know this species, crop the photos yourself and add --cropped"


def enrol(
    gallery: str | Path,
    sources: str | Path | Sequence[str | Path],
    *,
    name: str | None = None,
    not_name: str | None = None,
    stranger: bool = False,
    track: int | None = None,
    cropped: bool = False,
    class_name: str | None = None,
    embedder: Choice = None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Add folders named after individuals, photos, videos, or a `track` of a run folder to a gallery, made if need be.

    Returns what was `added`, how many photos were there `already`, and those `skipped`, each with its reason.
    """
    paths = [Path(each).expanduser() for each in ([sources] if isinstance(sources, str | Path) else sources)]
    if (name is not None) + (not_name is not None) + stranger > 1:
        raise InputError("give only one of --name, --not and --stranger")
    if class_name:
        class_name = _checked_class(class_name, cropped or track is not None)
    job = _Enrolment(Path(gallery), class_name, progress)
    spellings = {each.casefold(): each for each in job.classes}
    text = not_name if name is None else name
    label = Label(None) if stranger else None if text is None else Label.of(text, name is None, spellings)
    if label and label.negative and label.name not in job.classes:
        raise (
            unknown_choice("name", str(label.name), job.classes) if job.classes else InputError("enrol somebody first")
        )
    model = load_embedder(embedder, device)
    if track is not None:
        if label is None or len(paths) != 1:
            raise InputError("--track takes one run folder, and --name NAME, --not NAME or --stranger")
        track_class, shots = track_shots(paths[0], track)
        job.add(label, shots, cropped=True, known_class=track_class if subjects.kind_of(track_class) else None)
    else:
        groups, job.skipped = labelled_files(paths, label, spellings)
        job.total = sum(map(len, groups.values()))
        for each, files in groups.items():
            job.add(each, job.shots(files), cropped)
    result = job.result()
    embed_missing(job.path, model, progress)
    return result


class _Seen(NamedTuple):
    shot: Shot
    image: Image
    found: Array | None


class _Enrolment:
    def __init__(self, path: Path, class_name: str | None, progress: Progress | None) -> None:
        self.path, self.class_name, self.progress = path, class_name, progress
        self.classes: dict[str, str | None] = {}
        self.enrolled: dict[str, list[Photo]] = defaultdict(list)
        self.added: Counter[Label] = Counter()
        self.skipped: list[tuple[Any, str]] = []
        self.already = self.done = self.total = 0
        if path.is_dir() or (path.exists() and path.stat().st_size):
            with open_gallery(path, create=True) as gallery:
                self.classes = gallery.individuals()
                for photo in gallery.photos():
                    self.enrolled[photo.origin].append(photo)

    def shots(self, files: Iterable[Path]) -> Iterator[Shot]:
        for file in files:
            try:
                yield from file_shots(file)
            except (InputError, OSError) as error:
                self.skipped.append((file, one_line(error)))
            self.done += 1
            if self.progress:
                self.progress("cropping", self.done, self.total)

    def add(self, label: Label, shots: Iterable[Shot], cropped: bool, known_class: str | None = None) -> None:
        """Crop one label's shots and store them. Its class is the one given, stored, or seen in most of the first."""
        class_name = self.class_name or self.classes.get(label.name or "") or known_class
        seen = self._seen(label, shots, cropped)
        if not cropped and class_name not in COCO and label.name is not None:
            first = list(islice(seen, _CLASS_VOTERS))
            detections = [each.found for each in first if each.found is not None]
            class_name = subjects.usual_class(detections, [each.image.size for each in first])
            seen = chain(first, seen)
        ready = self._crops(label, seen, class_name)
        while batch := list(islice(ready, _SAVED_TOGETHER)):
            self._store(label, class_name, batch)

    def result(self) -> dict[str, Any]:
        if not self.added and not self.already:
            source, reason = self.skipped[0] if self.skipped else ("the folder", "it holds no photos")
            more = f" ({len(self.skipped) - 1} more were skipped)" if len(self.skipped) > 1 else ""
            raise InputError(f"nothing was enrolled. {source}: {reason}{more}")
        added = [
            {
                "name": label.name,
                "negative": label.negative,
                "class": self.classes.get(label.name or ""),
                "photos": count,
            }
            for label, count in self.added.items()
        ]
        skipped = [{"path": str(source), "reason": reason} for source, reason in self.skipped]
        return {"gallery": str(self.path), "added": added, "already": self.already, "skipped": skipped}

    def _seen(self, label: Label, shots: Iterable[Shot], cropped: bool) -> Iterator[_Seen]:
        for shot in shots:
            if any(photo[1:3] == label for photo in self.enrolled[shot.origin]):
                self.already += 1
                continue
            try:
                image = shot.read()
            except InputError as error:
                self.skipped.append((shot.source, str(error)))
            else:
                yield _Seen(shot, image, None if cropped else load_detector()(image))

    def _crops(self, label: Label, seen: Iterable[_Seen], class_name: str | None) -> Iterator[tuple[Shot, bytes]]:
        for shot, image, found in seen:
            try:
                self._check_conflict(label, shot, class_name)
                crop = image if found is None else crops.cut(image, self._subject(label, found, class_name))
                if flaw := crops.flaw(crop):
                    raise InputError(f"its subject is {flaw}; use a closer, sharper photo")
            except InputError as error:
                self.skipped.append((shot.source, str(error)))
            else:
                self.enrolled[shot.origin].append(Photo(0, *label, shot.source, shot.origin, ""))
                yield shot, encode_crop(crop)

    def _subject(self, label: Label, found: Array, class_name: str | None) -> Array:
        if class_name is None and label.name is not None:
            raise InputError(f"the detector found no subject that these photos share; {_UNKNOWN_SPECIES}")
        classes = [class_name] if class_name else list(self.classes.values()) or [None]
        own = subjects.candidates(found, [subjects.kind_of(each) for each in classes])
        if not len(own):
            raise InputError(f"no {class_name or 'subject'} was found in it; crop it yourself and add --cropped")
        if subjects.is_ambiguous(own):
            raise InputError(f"it shows more than one {class_name or 'subject'}; crop it to the right one")
        return own[0, :4]

    def _check_conflict(self, label: Label, shot: Shot, class_name: str | None) -> None:
        """One photo may show a cat and its owner, but its one cat is not two cats."""
        for photo in self.enrolled[shot.origin]:
            kinds = {subjects.kind_of(class_name), subjects.kind_of(self.classes.get(photo.name or ""))}
            is_rival = not photo.negative and not label.negative and len(kinds - {None}) < 2
            if is_rival or (photo.negative and photo.name == label.name):
                how = f"run `keepsight gallery remove GALLERY --photo {photo.id}`" if photo.id else "delete one copy"
                raise InputError(f"it is enrolled as {Label(*photo[1:3])}; if that is wrong, {how}")

    def _store(self, label: Label, class_name: str | None, batch: list[tuple[Shot, bytes]]) -> None:
        with open_gallery(self.path, create=True) as gallery:
            if label.negative:  # it overrules an earlier enrolment of the same photo as that individual
                origins = {shot.origin for shot, _ in batch}
                gallery.remove_photos(
                    p.id for p in gallery.photos() if p.origin in origins and p[1:3] == (label.name, 0)
                )
                if label.name not in gallery.individuals():
                    raise InputError(f"that would leave {label.name} no photo: use `keepsight gallery remove` instead")
            elif label.name is not None:
                gallery.add_individual(label.name, class_name)
            for shot, jpeg in batch:
                stored = gallery.add_photo(*label, shot.source, shot.origin, jpeg)
                self.added[label] += stored
                self.already += not stored
            self.classes = gallery.individuals()


def _checked_class(given: str, cropped: bool) -> str:
    """The detector's spelling of a class. For crops, any other is allowed too: the user may have another detector."""
    try:
        return COCO[class_ids([given], COCO).pop()]
    except InputError:
        if cropped:
            return given.strip().casefold()
        raise InputError(f"{unknown_choice('class', given, COCO)}; {_UNKNOWN_SPECIES}") from None
