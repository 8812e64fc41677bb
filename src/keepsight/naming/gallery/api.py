"""`ks.Gallery`. Only the methods that look at pixels load NumPy and the networks."""

from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING

from keepsight.errors import InputError
from keepsight.naming.gallery.options import EmbedOptions, EnrolOptions, IdentifyOptions
from keepsight.naming.gallery.results import Enrolment, GalleryContents, GalleryPhoto, Identifications, Individual
from keepsight.naming.gallery.store import FORMAT_VERSION, STRANGERS, clean_name, gallery_path, open_gallery
from keepsight.options import keywords, python_errors, refuse

if TYPE_CHECKING:
    from keepsight.naming.gallery.pictures import Given
    from keepsight.naming.matching.audit import GalleryCheck


class Gallery:
    """A gallery file, which the first `add` makes. It can be given wherever its path can."""

    @python_errors
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = gallery_path(path)

    def __fspath__(self) -> str:
        return str(self.path)

    @keywords(EnrolOptions)
    def add(self, sources: "Given", options: EnrolOptions) -> Enrolment:
        """Enrol individuals, as `ks.enrol` does."""
        from keepsight.naming.gallery.enrol import enrol

        return enrol(self.path, sources, **vars(options))

    @keywords(IdentifyOptions)
    def identify(self, photos: "Given", options: IdentifyOptions) -> Identifications:
        """Who is in each photo, as `ks.identify` says."""
        from keepsight.naming.gallery.identify import identify

        return identify(self.path, photos, **vars(options))

    @keywords(EmbedOptions)
    def check(self, options: EmbedOptions) -> "GalleryCheck":
        """Leave-one-out accuracy, confusable pairs, and photos that look mislabelled."""
        from keepsight.naming.gallery.embedded import EmbeddedGallery
        from keepsight.naming.matching.audit import audit

        gallery = EmbeddedGallery(self.path, **vars(options))
        return audit(gallery.matcher, gallery.entries, {id_: photo.source for id_, photo in gallery.photos.items()})

    def list(self, name: str | None = None) -> GalleryContents:
        """Who is enrolled. With a `name`, or "strangers", also those `photos`."""
        with open_gallery(self.path) as database:
            classes, models = database.individuals(), database.models()
            counts = Counter(photo[1:3] for photo in database.photos())
            photos = None if name is None else [GalleryPhoto(*photo[:4]) for photo in database.photos_of(name)]
        individuals = [Individual(each, classes[each], counts[each, False], counts[each, True]) for each in classes]
        return GalleryContents(FORMAT_VERSION, individuals, counts[None, False], models, photos=photos)

    @python_errors
    def rename(self, old: str, new: str, *, merge: bool = False) -> None:
        """Give an individual another name. With `merge`, the name may be somebody's already: the two become one."""
        if (new := clean_name(new)).casefold() in STRANGERS:
            raise InputError(f"{new!r} stands for strangers: choose another name")
        with open_gallery(self.path, write=True) as database:
            old = database.spelling(old)
            taken = [name for name in database.individuals() if name.casefold() == new.casefold() and name != old]
            if taken and not merge:
                raise InputError(f"{taken[0]} is in the gallery already: add --merge if the two are one individual")
            if merge and not taken:
                raise InputError(f"no other individual is called {new}: check the name, or leave out --merge")
            database.merge(old, taken[0]) if taken else database.rename(old, new)

    def remove(self, name: str | None = None, photos: int | Iterable[int] = ()) -> int:
        """Remove an individual, all "strangers", or `photos` by id. Returns how many photos went."""
        listing = "`keepsight gallery list FILE NAME`"
        ids = set(photos) if isinstance(photos, Iterable) else {photos}
        refuse(
            (name is None and not ids, f"say what to remove: a name, or photos by their ids from {listing}"),
            (not all(isinstance(each, Integral) for each in ids), f"photos must be ids, as from {listing}"),
        )
        with open_gallery(self.path, write=True) as database:
            before = database.photos()
            own = {photo.id for photo in (before if name is None else database.photos_of(name))}
            if missing := ids - own:
                raise InputError(f"{name or 'the gallery'} has no photo {min(missing)}: see {listing}")
            database.remove_photos(map(int, ids or own))
            return len(before) - len(database.photos())
