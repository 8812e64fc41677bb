import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.naming.gallery.photos import decode_crop, encode_crop, read_photo
from keepsight.naming.gallery.store import clean_name, open_gallery

WRITER = """
import os, pathlib, sys
from keepsight.naming.gallery.store import open_gallery
path, name, fate = sys.argv[1:]
for index in range(20):
    with open_gallery(pathlib.Path(path), create=True) as gallery:
        gallery.add_individual(name, "cat")
        gallery.add_photo(name, False, "", str(index), bytes(5_000_000 if fate == "dies" else 100))
        if fate == "dies" and index == 1:
            os._exit(9)
"""


def writer(path, name, fate="lives"):
    return subprocess.Popen([sys.executable, "-c", WRITER, path, name, fate])


def photo_count(path):
    with open_gallery(path) as gallery:
        return len(gallery.photos())


def test_writers_at_once_lose_nothing_and_repeat_nothing(tmp_path):
    assert [each.wait() for each in [writer(tmp_path / "g", name) for name in "ABA"]] == [0, 0, 0]
    assert photo_count(tmp_path / "g") == 40


def test_a_kill_in_mid_write_leaves_what_was_there(tmp_path):
    assert writer(tmp_path / "g", "A", "dies").wait() == 9
    assert (tmp_path / "g-journal").exists()
    assert photo_count(tmp_path / "g") == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 2", "format 2"),
        ("PRAGMA application_id = 0", "not a gallery"),
        ("CREATE TRIGGER t AFTER INSERT ON photos BEGIN DELETE FROM crops; END", "not a gallery"),
    ],
)
def test_another_database_is_refused_untouched(tmp_path, change, cause):
    with open_gallery(path := tmp_path / "g", create=True):
        pass
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(change)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause), open_gallery(path, create=True):
        pass
    assert path.read_bytes() == before


def test_a_removed_crop_is_gone_from_the_file(tmp_path):
    with open_gallery(path := tmp_path / "g", create=True) as gallery:
        gallery.add_individual("A", None)
        gallery.add_photo("A", False, "", "", b"private face" * 1000)
    with open_gallery(path, write=True) as gallery:
        gallery.remove_photos([1])
    assert b"private face" not in path.read_bytes()


@given(st.text(max_size=120))
def test_a_name_is_refused_or_settles(text):
    try:
        name = clean_name(text)
    except InputError:
        return
    assert clean_name(name) == name == name.strip().splitlines()[0]


@pytest.mark.parametrize("suffix", ["jpg", "HEIC", "webp", "png", "avif"])
def test_a_turned_phone_photo_is_read_upright(tmp_path, suffix):
    upright = np.zeros((96, 64, 3), np.uint8)
    upright[:48, :, 0] = 250
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(upright)).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert np.abs(read_photo(tmp_path / f"a.{suffix}") - upright[..., ::-1].astype(int)).mean() < 5


@pytest.mark.parametrize(
    ("mode", "colour", "suffix"),
    [("L", 128, "jpg"), ("I;16", 128 << 8, "png"), ("CMYK", (0, 0, 0, 127), "jpg"), ("RGBA", (255, 0, 0, 0), "png")],
)
def test_other_colour_modes(tmp_path, mode, colour, suffix):
    PIL.Image.new(mode, (40, 30), colour).save(tmp_path / f"a.{suffix}")
    assert read_photo(tmp_path / f"a.{suffix}") == pytest.approx(np.full((30, 40, 3), 128), abs=2)


def test_a_large_crop_is_stored_small():
    assert decode_crop(encode_crop(np.zeros((2000, 1000, 3), np.uint8))).shape == (512, 256, 3)
    with pytest.raises(InputError, match="damaged"):
        decode_crop(b"not a picture")


def test_a_damaged_schema_is_one_clear_error(tmp_path):
    with open_gallery(path := tmp_path / "g", create=True):
        pass
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE \xaeABLE"))
    with pytest.raises(InputError, match="damaged"), open_gallery(path):
        pass
