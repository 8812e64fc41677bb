"""The gallery: one SQLite file of crops and their embeddings. Every change is one transaction."""

import hashlib
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from keepsight.errors import InputError, unknown_choice

if TYPE_CHECKING:
    from keepsight.types import Array

FORMAT_VERSION = 1
NAME_LENGTH = 100
STRANGERS = {"unknown", "stranger", "strangers"}
"""Names that stand for known strangers, in any letter case."""

_APPLICATION_ID = int.from_bytes(b"KsGa")
_WAIT_SECONDS = 120
_WHOLE = "views > 0 AND length(vectors) > 0 AND length(vectors) % (4 * views) = 0"
_TABLES = {
    "individuals": "name TEXT PRIMARY KEY, class TEXT",
    "photos": """id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT REFERENCES individuals ON UPDATE CASCADE ON DELETE CASCADE,
        negative INTEGER NOT NULL, source TEXT NOT NULL, origin TEXT NOT NULL, digest TEXT NOT NULL,
        UNIQUE (origin, name, negative)""",
    "crops": "photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, jpeg BLOB NOT NULL",
    "embeddings": """photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        model TEXT NOT NULL, views INTEGER NOT NULL, vectors BLOB NOT NULL, UNIQUE (photo, model)""",
}


class Label(NamedTuple):
    """`name`; if `negative`, anybody but `name`; with no name, known strangers."""

    name: str | None = None
    negative: bool = False

    @classmethod
    def of(cls, name: str, spellings: dict[str, str], negative: bool = False) -> "Label":
        """`spellings` maps folded names to their first spelling, so that tom and Tom are one individual."""
        folded = (clean := clean_name(name)).casefold()
        return cls() if folded in STRANGERS and not negative else cls(spellings.setdefault(folded, clean), negative)

    def __str__(self) -> str:
        return "known strangers" if self.name is None else f"not {self.name}" if self.negative else self.name


class Photo(NamedTuple):
    id: int
    name: str | None
    negative: bool
    source: str
    """Where it came from, for people to read."""
    origin: str
    """A digest of the file or frame that it came from, so that nothing is enrolled twice."""
    digest: str
    """Of the crop."""

    @property
    def label(self) -> Label:
        return Label(self.name, self.negative)


def clean_name(name: str) -> str:
    """A name as it is stored: composed, on one line, and with single spaces."""
    if not isinstance(name, str):
        raise InputError(f"a name must be text, and this is of type {type(name).__name__}")
    clean = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(clean) <= NAME_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in clean):
        raise InputError(f"{name[:NAME_LENGTH]!r} cannot be a name: use 1 to {NAME_LENGTH} printable characters")
    return clean


def gallery_path(given: str | PathLike[str]) -> Path:
    if not isinstance(given, str | PathLike):
        raise InputError(f"the gallery comes first and must be a file's path, not of type {type(given).__name__}")
    return Path(given).expanduser()


@contextmanager
def open_gallery(path: Path, *, write: bool = False, create: bool = False) -> Iterator["Database"]:
    """The gallery inside one transaction, which is kept only if the block ends without an error."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name the gallery file first, as in `gallery add cats.gallery photos/`")
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise InputError(f"there is no gallery {path}: make one with `keepsight gallery add {path} PHOTOS`")
    try:
        with closing(sqlite3.connect(path.resolve(), timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            database.executescript("PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE" if write or create else "BEGIN")
            _check_format(database, path, create)
            yield Database(database)
            database.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot use {path} ({error}): check its permissions, the disk, and other writers") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged or not a gallery: check the path, or restore it") from error


def _check_format(database: sqlite3.Connection, path: Path, create: bool) -> None:
    found = set(database.execute("SELECT type, name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"))
    if not found and create:
        for table, columns in _TABLES.items():
            database.execute(f"CREATE TABLE {table} ({columns}) STRICT")
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        return
    ours = database.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
    if ours and (version := database.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
        raise InputError(f"{path} has gallery format {version}, and this keepsight reads {FORMAT_VERSION}: upgrade it")
    if not ours or found != {("table", table) for table in _TABLES}:  # a view or a trigger would run the file's SQL
        raise InputError(f"{path} is not a gallery: check the path, or make one with `keepsight gallery add`")


class Database:
    """An open gallery; see `open_gallery`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def individuals(self) -> dict[str, str | None]:
        """Each name, in order, and its class; None matches any class."""
        return dict(self._run("SELECT name, class FROM individuals ORDER BY name"))

    def photos(self) -> list[Photo]:
        rows = self._run("SELECT id, name, negative, source, origin, digest FROM photos ORDER BY id")
        return [Photo(photo, name, bool(negative), *texts) for photo, name, negative, *texts in rows]

    def photos_of(self, name: str) -> list[Photo]:
        """Those of an individual, with the ones that are not of it, or those of "strangers"."""
        wanted = None if clean_name(name).casefold() in STRANGERS else self.spelling(name)
        return [photo for photo in self.photos() if photo.name == wanted]

    def crop(self, photo: int) -> bytes:
        return (self._run("SELECT jpeg FROM crops WHERE photo = ?", (photo,)).fetchone() or [b""])[0]

    def embeddings(self, model: str) -> dict[int, tuple[int, bytes]]:
        """What the model with this fingerprint made, by photo id: how many views, and their float32 rows."""
        rows = self._run(f"SELECT photo, views, vectors FROM embeddings WHERE model = ? AND {_WHOLE}", (model,))
        return {photo: (views, vectors) for photo, views, vectors in rows}

    def models(self) -> list[str]:
        return [model for (model,) in self._run("SELECT DISTINCT model FROM embeddings ORDER BY model")]

    def spelling(self, name: str) -> str:
        """The stored spelling of an enrolled name, whatever its letter case."""
        names = {stored.casefold(): stored for stored in self.individuals()}
        if (stored := names.get(clean_name(name).casefold())) is None:
            raise unknown_choice("name", name, names.values()) if names else InputError("the gallery has no names yet")
        return stored

    def add_individual(self, name: str, class_name: str | None) -> None:
        """Enrol a name. One that is there already keeps its class unless another is given."""
        keep = "ON CONFLICT DO UPDATE SET class = coalesce(excluded.class, class)"
        self._run(f"INSERT INTO individuals VALUES (?, ?) {keep}", (name, class_name))

    def add_photo(self, name: str | None, negative: bool, source: str, origin: str, jpeg: bytes) -> bool:
        """Store a crop, unless another writer just has."""
        same = "SELECT 1 FROM photos WHERE origin = ? AND name IS ? AND negative = ?"
        if self._run(same, (origin, name, negative)).fetchone():
            return False
        row = (name, negative, source.encode(errors="replace").decode(), origin, hashlib.sha256(jpeg).hexdigest()[:32])
        (photo,) = self._run("INSERT INTO photos VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", row).fetchone()
        self._run("INSERT INTO crops VALUES (?, ?)", (photo, jpeg))
        return True

    def add_embeddings(self, model: str, vectors: Mapping[int, "Array"]) -> None:
        """Store embeddings by photo id, passing over photos that another writer has removed."""
        for photo, views in vectors.items():
            row = (model, len(views), views.astype("<f4").tobytes(), photo)
            self._run("INSERT OR REPLACE INTO embeddings SELECT id, ?, ?, ? FROM photos WHERE id = ?", row)

    def rename(self, old: str, new: str) -> None:
        self._run("UPDATE individuals SET name = ? WHERE name = ?", (new, old))

    def merge(self, old: str, into: str) -> None:
        """Give one individual's photos to another. A photo of either no longer counts against the two."""
        self._run("UPDATE OR IGNORE photos SET name = ? WHERE name = ?", (into, old))
        own = "SELECT origin FROM photos WHERE name = :name AND NOT negative"
        self._run(f"DELETE FROM photos WHERE name = :name AND negative AND origin IN ({own})", {"name": into})
        self._run("DELETE FROM individuals WHERE name = ?", (old,))

    def overrule(self, name: str, origins: set[str]) -> None:
        """Remove the photos from these origins that were enrolled as an individual, who must keep some."""
        self.remove_photos(each.id for each in self.photos() if each.origin in origins and each.label == (name, False))
        if name not in self.individuals():
            raise InputError(f"that would leave {name} no photo: use `keepsight gallery remove` instead")

    def remove_photos(self, photos: Iterable[int]) -> None:
        """Remove photos, and any individual who is left without one."""
        for photo in photos:
            self._run("DELETE FROM photos WHERE id = ?", (photo,))
        shown = "SELECT name FROM photos WHERE name IS NOT NULL AND NOT negative"
        self._run(f"DELETE FROM individuals WHERE name NOT IN ({shown})")
