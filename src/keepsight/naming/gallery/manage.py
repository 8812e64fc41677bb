"""The `gallery` commands other than `add`: list, rename, remove, identify and check."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepsight.errors import InputError
from keepsight.naming.gallery.store import FORMAT_VERSION, STRANGERS, Photo, clean_name, open_gallery

if TYPE_CHECKING:
    from keepsight.naming.embedding.embedders import Choice


def list_gallery(gallery: str | Path, name: str | None = None) -> dict[str, Any]:
    """Who is in a gallery. With a `name`, or "strangers", also those `photos`."""
    with open_gallery(Path(gallery)) as opened:
        classes, photos, models = opened.individuals(), opened.photos(), opened.models()
        wanted = None if name is None or name.casefold() in STRANGERS else opened.spelling(name)
    counts = Counter((photo.name, photo.negative) for photo in photos)
    individuals = [
        {"name": each, "class": class_name, "photos": counts[each, False], "not": counts[each, True]}
        for each, class_name in classes.items()
    ]
    result = {"format_version": FORMAT_VERSION, "individuals": individuals, "strangers": counts[None, False]}
    listed = {} if name is None else {"photos": [described(photo) for photo in photos if photo.name == wanted]}
    return {**result, "models": models, **listed}


def rename(gallery: str | Path, old: str, new: str, *, merge: bool = False) -> None:
    """Give an individual another name. With `merge`, the name may be somebody's already: the two become one."""
    if (new := clean_name(new)).casefold() in STRANGERS:
        raise InputError(f"{new!r} stands for strangers: choose another name")
    with open_gallery(Path(gallery), write=True) as opened:
        old = opened.spelling(old)
        taken = [name for name in opened.individuals() if name.casefold() == new.casefold() and name != old]
        if not taken:
            opened.rename(old, new)
        elif merge:
            opened.merge(old, taken[0])
        else:
            raise InputError(f"{taken[0]} is in the gallery already: add --merge if the two are one individual")


def remove(gallery: str | Path, name: str | None = None, photos: Sequence[int] = ()) -> int:
    """Remove an individual, all "strangers", or `photos` by id. Returns how many photos went."""
    if name is None and not photos:
        raise InputError("say what to remove: a NAME, or --photo ID with an id from `keepsight gallery list FILE NAME`")
    with open_gallery(Path(gallery), write=True) as opened:
        before = opened.photos()
        wanted = None if name is None or name.casefold() in STRANGERS else opened.spelling(name)
        own = {photo.id for photo in before if name is None or photo.name == wanted}
        if missing := sorted(set(photos) - own):
            raise InputError(
                f"{name or 'the gallery'} has no photo {missing[0]}: see `keepsight gallery list FILE NAME`"
            )
        opened.remove_photos(photos or own)
        return len(before) - len(opened.photos())


def check(gallery: str | Path, *, embedder: "Choice" = None, device: str = "cpu") -> dict[str, Any]:
    """Leave-one-out accuracy from 0 to 100, confusable pairs, and photos that look mislabelled."""
    from keepsight.naming.gallery.embedded import Known
    from keepsight.naming.matching.audit import audit

    known = Known(Path(gallery), embedder, device)
    result = audit(known.matcher, known.entries, known.kinds)
    for suspect in result["mislabelled"]:
        suspect["source"] = known.photos[suspect["photo"]].source
    return result


def described(photo: Photo) -> dict[str, Any]:
    return {"photo": photo.id, "name": photo.name, "negative": photo.negative, "source": photo.source}
