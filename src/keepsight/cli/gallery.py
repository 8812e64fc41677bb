"""`keepsight gallery`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from keepsight.cli.common import Flags, Json, print_json, print_table, progress_bar, say
from keepsight.errors import InputError
from keepsight.naming.gallery.api import Gallery
from keepsight.naming.gallery.options import EmbedOptions, EnrolOptions, IdentifyOptions
from keepsight.naming.gallery.results import AddedPhotos, GalleryPhoto
from keepsight.naming.gallery.store import Label

app = App(name="gallery", help="Enrol individuals from photos, so that tracks get their names.")

File = Annotated[Path, Parameter(help="The gallery file.")]
Sources = Annotated[Path, Parameter(help="A folder with a folder for each name; or photos, videos or a run.")]
Photos = Annotated[Path, Parameter(help="Photos, or folders of them.")]
Name = Annotated[str | None, Parameter(help='An individual, or "strangers".')]
Merge = Annotated[bool, Parameter(help="NEW is enrolled too, and is the same individual.")]
Ids = Annotated[tuple[int, ...], Parameter(consume_multiple=True, help="Only the photos with these ids.")]


@app.command
def add(file: File, /, *photos: Sources, options: Flags[EnrolOptions] = EnrolOptions(), as_json: Json = False) -> None:
    """Enrol individuals. The gallery is made if it does not exist."""
    if not photos:
        raise InputError("name the gallery and then the photos, as in `keepsight gallery add cats.gallery photos/`")
    with progress_bar() as progress:
        result = Gallery(file).add(photos, **vars(replace(options, progress=progress)))
    for each in result.skipped:
        say(f"skipped {each.path}: {each.reason}")
    if as_json:
        return print_json(result)
    if result.added:
        print_table(("name", "class", "photos added"), [(_who(a), a.class_, a.photos) for a in result.added])
    if result.already:
        say(f"{result.already} photos were in {file} already")


@app.command(name="list")
def list_(file: File, name: Name = None, /, *, as_json: Json = False) -> None:
    """Show who is enrolled, or one individual's photos with their ids."""
    result = Gallery(file).list(name)
    if as_json:
        print_json(result)
    elif result.photos is not None:
        print_table(("photo", "of", "source"), [(each.photo, _who(each), each.source) for each in result.photos])
    else:
        rows = [(each.name, each.class_ or "any", each.photos, each.not_) for each in result.individuals]
        strangers = [("(strangers)", "any", result.strangers, 0)] if result.strangers else []
        print_table(("name", "class", "photos", "photos of others"), rows + strangers)


@app.command
def rename(file: File, old: str, new: str, /, *, merge: Merge = False, as_json: Json = False) -> None:
    """Give an individual another name."""
    Gallery(file).rename(old, new, merge=merge)
    print_json({"old": old, "new": new}) if as_json else say(f"{old} is now {new}")


@app.command
def remove(file: File, name: Name = None, /, *, photo: Ids = (), as_json: Json = False) -> None:
    """Remove an individual, or single photos."""
    count = Gallery(file).remove(name, photo)
    print_json({"removed": count}) if as_json else say(f"photos removed: {count}")


@app.command
def identify(
    file: File, /, *photos: Photos, options: Flags[IdentifyOptions] = IdentifyOptions(), as_json: Json = False
) -> int:
    """Say who is in each photo, with the nearest gallery photos to explain it."""
    with progress_bar() as progress:
        results = Gallery(file).identify(photos, **vars(replace(options, progress=progress)))
    errors = [f"{each.path}: {each.error}" for each in results if each.error]
    if len(errors) == len(results):
        raise InputError(errors[0])
    for error in errors:
        say(f"error: {error}")
    rows = [(r.path, r.name or "unknown", r.score, "\n".join(map(_explained, r.nearest))) for r in results]
    header = ("photo", "name", "score", "nearest gallery photos")
    print_json({"photos": results, "skipped": results.skipped}) if as_json else print_table(header, rows)
    return 1 if errors else 0


@app.command
def check(file: File, /, *, options: Flags[EmbedOptions] = EmbedOptions(), as_json: Json = False) -> None:
    """Test each photo against the others: accuracy, confusable pairs, and photos that look mislabelled."""
    with progress_bar() as progress:
        result = Gallery(file).check(**vars(replace(options, progress=progress)))
    if as_json:
        return print_json(result)
    each = (*result.individuals, result)
    rows = [(r.get("name", "(all)"), r.tested, r.accuracy, r.right, r.wrong, r.unknown) for r in each]
    print_table(("name", "photos tested", "nearest is own %", "named right %", "named wrong %", "unknown %"), rows)
    for pair in result.confusable:
        print(f"{' and '.join(pair.names)} are confusable; photos nearer to the other: {pair.photos}")
    for photo in result.mislabelled:
        print(f"photo {photo.photo} of {photo.name} looks like {photo.looks_like or 'nobody here'}: {photo.source}")
    if result.mislabelled:
        say("Remove a wrong photo with `keepsight gallery remove FILE --photo ID`.")


def _who(photos: AddedPhotos | GalleryPhoto) -> str:
    return "(strangers)" if photos.name is None else str(Label(photos.name, photos.negative))


def _explained(photo: GalleryPhoto) -> str:
    return f"{_who(photo)} ({photo.cosine:.2f}): {photo.source}"
