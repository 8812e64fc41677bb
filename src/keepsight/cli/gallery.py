"""`keepsight gallery`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from keepsight.cli.common import Json, print_json, print_table, progress_bar, say
from keepsight.errors import InputError

app = App(name="gallery", help="Enrol individuals from photos, so that tracks get their names.")

File = Annotated[Path, Parameter(help="The gallery file.")]
Cropped = Annotated[bool, Parameter(help="The photos show only their subject, so skip detection.")]
Embedder = Annotated[str | None, Parameter(help="An ONNX file, or a timm or Hugging Face model. Default: DINOv2.")]
Device = Annotated[str, Parameter(help="cpu, cuda or mps, for a timm or Hugging Face embedder.")]


@app.command
def add(
    file: File,
    /,
    *photos: Annotated[Path, Parameter(help="A folder with a folder for each name; or photos, videos or a run.")],
    name: Annotated[str | None, Parameter(help="Who is in them. Default: the name of their folder.")] = None,
    not_name: Annotated[str | None, Parameter(name="--not", help="They show somebody mistaken for this name.")] = None,
    stranger: Annotated[bool, Parameter(help="They show strangers, who should get no name.")] = False,
    track: Annotated[int | None, Parameter(help="The id of the track to enrol from a run folder.")] = None,
    cropped: Cropped = False,
    class_name: Annotated[str | None, Parameter(name="--class", help="Such as cat. Default: as detected.")] = None,
    embedder: Embedder = None,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Enrol individuals. The gallery is made if it does not exist."""
    from keepsight.naming.gallery.enrol import enrol

    if not photos:
        raise InputError("name the gallery and then the photos, as in `keepsight gallery add cats.gallery photos/`")
    who: dict[str, Any] = {"name": name, "not_name": not_name, "stranger": stranger, "class_name": class_name}
    with progress_bar() as progress:
        result = enrol(
            file, photos, **who, track=track, cropped=cropped, embedder=embedder, device=device, progress=progress
        )
    for each in result["skipped"]:
        say(f"skipped {each['path']}: {each['reason']}")
    if as_json:
        return print_json(result)
    if result["added"]:
        rows = [(_who(each), each["class"], each["photos"]) for each in result["added"]]
        print_table(("name", "class", "photos added"), rows)
    if result["already"]:
        say(f"{result['already']} photos were in {file} already")


@app.command(name="list")
def list_(
    file: File,
    name: Annotated[str | None, Parameter(help='List the photos of this name, or of "strangers".')] = None,
    /,
    *,
    as_json: Json = False,
) -> None:
    """Show who is enrolled, or one individual's photos with their ids."""
    from keepsight.naming.gallery.manage import list_gallery

    result = list_gallery(file, name)
    if as_json:
        print_json(result)
    elif name is not None:
        print_table(("photo", "of", "source"), [(p["photo"], _who(p), p["source"]) for p in result["photos"]])
    else:
        rows = [(each["name"], each["class"] or "any", each["photos"], each["not"]) for each in result["individuals"]]
        strangers = [("(strangers)", "any", result["strangers"], 0)] if result["strangers"] else []
        print_table(("name", "class", "photos", "photos of others"), rows + strangers)


@app.command
def rename(
    file: File,
    old: str,
    new: str,
    /,
    *,
    merge: Annotated[bool, Parameter(help="NEW is enrolled too, and is the same individual.")] = False,
    as_json: Json = False,
) -> None:
    """Give an individual another name."""
    from keepsight.naming.gallery import manage as gallery

    gallery.rename(file, old, new, merge=merge)
    print_json({"old": old, "new": new}) if as_json else say(f"{old} is now {new}")


@app.command
def remove(
    file: File,
    name: Annotated[str | None, Parameter(help='An individual, or "strangers".')] = None,
    /,
    *,
    photo: Annotated[tuple[int, ...], Parameter(consume_multiple=True, help="Only the photos with these ids.")] = (),
    as_json: Json = False,
) -> None:
    """Remove an individual, or single photos."""
    from keepsight.naming.gallery import manage as gallery

    count = gallery.remove(file, name, photo)
    print_json({"removed": count}) if as_json else say(f"photos removed: {count}")


@app.command
def identify(
    file: File,
    /,
    *photos: Annotated[Path, Parameter(help="Photos, or folders of them.")],
    cropped: Cropped = False,
    embedder: Embedder = None,
    device: Device = "cpu",
    as_json: Json = False,
) -> int:
    """Say who is in each photo, with the nearest gallery photos to explain it."""
    from keepsight.naming.gallery.identify import identify

    with progress_bar() as progress:
        results = identify(file, photos, cropped=cropped, embedder=embedder, device=device, progress=progress)
    errors = [f"{each['path']}: {each['error']}" for each in results if "error" in each]
    if len(errors) == len(results):
        raise InputError(errors[0])
    for error in errors:
        say(f"error: {error}")
    if as_json:
        print_json({"photos": results})
    else:
        rows = [(each["path"], each["name"] or "unknown", each["score"], _nearest(each)) for each in results]
        print_table(("photo", "name", "score", "nearest gallery photos"), rows)
    return 1 if errors else 0


@app.command
def check(file: File, /, *, embedder: Embedder = None, device: Device = "cpu", as_json: Json = False) -> None:
    """Test each photo against the others: accuracy, confusable pairs, and photos that look mislabelled."""
    from keepsight.naming.gallery import manage as gallery

    result = gallery.check(file, embedder=embedder, device=device)
    if as_json:
        return print_json(result)
    keys = ("name", "tested", "accuracy", "right", "wrong", "unknown")
    rows = [[each[key] for key in keys] for each in (*result["individuals"], {"name": "(all)", **result})]
    print_table(("name", "photos tested", "nearest is own %", "named right %", "named wrong %", "unknown %"), rows)
    for pair in result["confusable"]:
        print(f"{' and '.join(pair['names'])} are confusable; photos nearer to the other: {pair['photos']}")
    for each in result["mislabelled"]:
        like = each["looks_like"] or "nobody here"
        print(f"photo {each['photo']} of {each['name']} looks like {like}: {each['source']}")
    if result["mislabelled"]:
        say("Remove a wrong photo with `keepsight gallery remove FILE --photo ID`.")


def _who(item: dict[str, Any]) -> str:
    return "(strangers)" if item["name"] is None else f"not {item['name']}" if item["negative"] else item["name"]


def _nearest(result: dict[str, Any]) -> str:
    return "\n".join(f"{_who(each)} ({each['cosine']:.2f}): {each['source']}" for each in result["nearest"])
