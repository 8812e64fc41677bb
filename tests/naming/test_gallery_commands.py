"""The gallery commands and `track --gallery`, with the real detector and embedder."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

import keepsight as ks
from keepsight.naming.gallery.embedded import gallery_fingerprint
from keepsight.naming.gallery.enrol import enrol
from keepsight.naming.gallery.identify import identify
from keepsight.naming.gallery.store import open_gallery
from keepsight.video.writer import VideoWriter


@pytest.fixture(scope="module")
def master(tmp_path_factory, examples):
    enrol(path := tmp_path_factory.mktemp("gallery") / "sample.gallery", examples / "photos")
    return path


@pytest.fixture(scope="module")
def run(master, examples):
    return ks.track(examples / "clip.mp4", master.parent, gallery=master, video=False)


@pytest.fixture
def gallery(master, tmp_path):
    return Path(shutil.copy(master, tmp_path))


@pytest.fixture
def cat(examples):
    return examples / "photos/Chelsea/1.jpg"


def listed(cli, gallery):
    individuals = cli("gallery", "list", gallery, "--json").json["individuals"]
    return {each["name"]: (each["class"], each["photos"], each["not"]) for each in individuals}


def test_folders_become_names_with_classes_and_are_not_enrolled_twice(cli, gallery, examples):
    before = gallery_fingerprint(gallery)
    assert cli("gallery", "add", gallery, examples / "photos", "--json").json["already"] == 6
    assert listed(cli, gallery) == {"Chelsea": ("cat", 3, 0), "Eileen": ("person", 3, 0)}
    assert gallery_fingerprint(gallery) == before


def test_the_sample_is_named(run):
    assert {(run.names[row["name"]], run.classes[row["class_id"]]) for row in run.rows if row["name"] >= 0} == {
        *(("Chelsea", "cat"), ("Eileen", "person"))
    }
    assert (run.rows["name"] >= 0).mean() > 0.95
    assert len(list((run.folder / "visits").iterdir())) == run.result["naming"]["visits"] == 2


def test_identify_explains_itself_and_knows_a_stranger(cli, gallery, cat, tmp_path):
    cv2.imwrite(str(tmp_path / "noise.png"), np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8))
    ended = cli("gallery", "identify", gallery, cat, tmp_path / "noise.png", tmp_path / "absent.jpg", "--json")
    known, stranger, absent = ended.json["photos"]
    assert (known["path"], known["name"], known["nearest"][0]["source"]) == (str(cat), "Chelsea", str(cat))
    assert known["score"] > 0.85 > 0.3 > stranger["score"]
    assert stranger["name"] is absent["name"] is None
    assert ended.status == 1
    assert "Chelsea" in cli("gallery", "identify", gallery, cat, "--cropped").out


def test_skipped_photos_are_listed_with_reasons(cli, cat, tmp_path):
    (folder := tmp_path / "photos" / "나비").mkdir(parents=True)
    shutil.copy(cat, folder / "good.JPG")
    image = cv2.imread(str(cat))
    (folder / "cut.jpg").write_bytes(cat.read_bytes()[:900])
    (folder / "notes.txt").write_text("a cat")
    (folder / "blurred.png").write_bytes(cv2.imencode(".png", cv2.blur(image, (61, 61)))[1])
    (folder / "tiny.png").write_bytes(cv2.imencode(".png", image[:9, :9])[1])
    shutil.copy(cat, folder.parent / "loose.jpg")
    ended = cli("gallery", "add", tmp_path / "g", folder.parent, "--cropped", "--json")
    reasons = {Path(each["path"]).stem: each["reason"] for each in ended.json["skipped"]}
    causes = {"cut": "damaged", "notes": "not a photo", "blurred": "blurred", "tiny": "too small", "loose": "folder"}
    assert {stem: cause in reasons[stem] for stem, cause in causes.items()} == dict.fromkeys(reasons, True)
    assert listed(cli, tmp_path / "g") == {"나비": (None, 1, 0)}


@pytest.mark.parametrize("command", ["add", "identify"])
def test_every_file_under_a_folder_is_used_or_named(cli, gallery, cat, tmp_path, command):
    folder, image = tmp_path / "Tom", cv2.imread(str(cat))
    used, deep = ["a.jpg", "no suffix", "inner/b.jpe"], "/".join("d" * 8)
    for index, name in enumerate([*used, ".hidden.jpg", "@eaDir/c.jpg", f"{deep}/c.jpg"], 1):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(cv2.imencode(".jpg", image[index:])[1])
    (folder / "empty").mkdir()
    (folder / "notes.txt").write_text("a cat")
    (folder / "gone").symlink_to("nowhere")
    ended = cli("gallery", command, gallery, folder, "--cropped", "--json", *["--name", "Tom"] * (command == "add"))
    skipped = {Path(each["path"]).relative_to(folder).as_posix(): each["reason"] for each in ended.json["skipped"]}
    assert set(skipped) == {".hidden.jpg", "@eaDir", deep, "empty", "notes.txt", "gone"}
    assert all(f"{name}: {reason}" in ended.err for name, reason in skipped.items())
    assert ended.status == 0
    assert len(used) == (ended.json["added"][0]["photos"] if command == "add" else len(ended.json["photos"]))


def test_arrays_are_enrolled_and_identified_as_their_files_are(gallery, cat, tmp_path):
    images = [cv2.imread(str(path)) for path in sorted(cat.parent.iterdir())]
    from_file, from_array = identify(gallery, [cat, images[0]])
    assert (from_array.path, from_array.name) == ("image 2", "Chelsea")
    assert from_array.score == pytest.approx(from_file.score, abs=0.01)
    assert enrol(tmp_path / "g", images, name="Tom").added == [
        {"name": "Tom", "negative": False, "class": "cat", "photos": 3}
    ]
    assert enrol(tmp_path / "g", images[0], name="Tom").already == 1
    for given in (images[0][:, ::-1], cv2.cvtColor(images[0], cv2.COLOR_BGR2BGRA), images[0][None]):
        assert [each.name for each in identify(tmp_path / "g", given)] == ["Tom"]
    assert identify(tmp_path / "g", images[0][..., 0], cropped=True)[0].best == "Tom"


IMAGE = np.zeros((50, 50, 3), np.uint8)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g: identify(IMAGE, g), "gallery comes first"),
        (lambda g: ks.Gallery(None), "NoneType"),
        (lambda g: identify(g, None), "NoneType"),
        (lambda g: identify(g, [b"bytes"]), "bytes"),
        (lambda g: identify(g, PIL.Image.new("RGB", (50, 50))), "NumPy array"),
        (lambda g: identify(g, IMAGE / 255), "float64"),
        (lambda g: identify(g, IMAGE.T), "height x width x 3"),
        (lambda g: identify(g, IMAGE[:0]), "height x width x 3"),
        (lambda g: identify(g, IMAGE, embedder=len), "fingerprint"),
        (lambda g: enrol(g, IMAGE), "who is in image 1"),
        (lambda g: enrol(g, IMAGE, name=7), "must be text"),
        (lambda g: enrol(g, IMAGE, name="Tom", class_name=7), "class_name"),
        (lambda g: enrol(g, IMAGE, name="Tom", track=1), "one run folder"),
        (lambda g: enrol(g, "run", name="Tom", track="1"), "track must be a number"),
        (lambda g: enrol(g, "run", name="Tom", track=1.5), "give an id"),
        (lambda g: ks.Gallery(g).list(7), "must be text"),
        (lambda g: ks.Gallery(g).rename(None, "Tom"), "must be text"),
        (lambda g: ks.Gallery(g).remove(photos="1"), "must be ids"),
    ],
)
def test_an_argument_of_the_wrong_type_is_our_error(gallery, call, cause):
    with pytest.raises(ks.InputError, match=cause):
        call(gallery)


def test_a_class_is_set_even_if_no_photo_is_new(cli, gallery, cat):
    assert cli("gallery", "add", gallery, cat.parent, "--class", "dog", "--json").json["already"] == 3
    assert listed(cli, gallery)["Chelsea"] == ("dog", 3, 0)


def test_an_unknown_species_suggests_cropped_and_makes_no_file(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "fly.png"), np.full((99, 99, 3), 200, np.uint8))
    ended = cli("gallery", "add", tmp_path / "g", tmp_path / "fly.png", "--name", "Fly")
    assert (ended.status, "--cropped" in ended.err, (tmp_path / "g").exists()) == (2, True, False)


def test_a_track_of_an_earlier_run_and_a_video_are_enrolled(cli, run, cat, tmp_path):
    track = next(each["id"] for each in run.result["naming"]["tracks"] if each["name"] == "Chelsea")
    assert cli("gallery", "add", tmp_path / "a", run.folder, "--track", track, "--name", "Tom").status == 0
    with VideoWriter(tmp_path / "tom.mp4", 10) as writer:
        for index in range(2):
            writer.write(cv2.imread(str(cat))[5 * index :], index / 10)
    assert cli("gallery", "add", tmp_path / "b", tmp_path / "tom.mp4", "--name", "Tom").status == 0
    assert [listed(cli, tmp_path / each)["Tom"] for each in "ab"] == [("cat", 12, 0), ("cat", 2, 0)]
    assert [identify(tmp_path / each, cat)[0]["name"] for each in "ab"] == ["Tom", "Tom"]


def test_not_overrules_an_enrolment(cli, gallery, cat):
    assert cli("gallery", "add", gallery, cat, "--not", "chelsea").status == 0
    assert listed(cli, gallery)["Chelsea"] == ("cat", 2, 1)
    assert identify(gallery, cat)[0]["name"] is None


def test_a_folder_of_unknowns_holds_known_strangers(cli, cat, tmp_path):
    shutil.copytree(cat.parent, tmp_path / "photos" / "Unknown")
    assert cli("gallery", "add", tmp_path / "g", tmp_path / "photos", "--cropped").status == 0
    assert len(cli("gallery", "list", tmp_path / "g", "strangers", "--json").json["photos"]) == 3
    assert "nobody is enrolled" in cli("gallery", "check", tmp_path / "g").err


def test_rename_merge_and_remove(cli, gallery):
    assert cli("gallery", "rename", gallery, "chelsea", "=Ми'ша").status == 0
    assert cli("gallery", "remove", gallery, "--photo", 1, 4, "--json").json == {"removed": 2}
    assert listed(cli, gallery) == {"=Ми'ша": ("cat", 2, 0), "Eileen": ("person", 2, 0)}
    assert cli("gallery", "rename", gallery, "=Ми'ша", "eileen", "--merge").status == 0
    assert cli("gallery", "remove", gallery, "Eileen", "--json").json == {"removed": 4}
    assert listed(cli, gallery) == {}


def test_the_gallery_class(tmp_path, cat):
    gallery = ks.Gallery(tmp_path / "g")
    assert [(each.name, each.photos) for each in gallery.add(cat.parent, cropped=True).added] == [("Chelsea", 3)]
    gallery.rename("chelsea", "Tom")
    assert gallery.identify(cat, cropped=True)[0].name == ks.identify(gallery, cat, cropped=True)[0]["name"] == "Tom"
    assert gallery.check().individuals[0].tested == 3
    assert gallery.remove(photos=[gallery.list("tom").photos[0].photo]) == 1
    assert gallery.list().individuals == [{"name": "Tom", "class": None, "photos": 2, "not": 0}]
    with pytest.raises(ks.InputError, match="only one of name, not_name and stranger"):
        gallery.add(cat, name="Tom", stranger=True)
    with pytest.raises(ks.InputError, match="'croped'"):
        gallery.identify(cat, croped=True)


def test_listing_loads_no_numerical_library(gallery):
    arguments = [sys.executable, "-X", "importtime", "-m", "keepsight", "gallery", "list", gallery]
    loaded = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split()
    assert "sqlite3" in loaded and not {"numpy", "pydantic"} & set(loaded)


def test_check_leaves_one_out(cli, gallery):
    result = cli("gallery", "check", gallery, "--json").json
    assert (result["tested"], result["accuracy"], result["mislabelled"]) == (6, 100, [])
    assert "Eileen" in cli("gallery", "check", gallery).out


def test_another_model_embeds_the_stored_crops_once(gallery, cat):
    class Thumbnails:
        fingerprint, crops = "thumbnails@1", 0

        def __call__(self, crops):
            self.crops += len(crops)
            return np.array([cv2.resize(crop, (3, 3), interpolation=cv2.INTER_AREA).ravel() - 128.0 for crop in crops])

    first, second = Thumbnails(), Thumbnails()
    assert [identify(gallery, cat, embedder=each)[0]["best"] for each in (first, second)] == ["Chelsea"] * 2
    assert first.crops - second.crops == 6 * 6
    with open_gallery(gallery) as opened:
        assert len(opened.models()) == 2
    assert gallery_fingerprint(gallery, first) != gallery_fingerprint(gallery)


def test_a_gallery_of_format_1_still_works(tmp_path, cat):
    gallery = shutil.copy(Path(__file__).parents[1] / "data" / "format-1" / "cats.gallery", tmp_path)
    assert identify(gallery, cat)[0]["name"] == "Chelsea"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add GALLERY", "then the photos"),
        ("add GALLERY CAT", "--name"),
        ("add GALLERY absent", "no such file"),
        ("add GALLERY CAT --name Tom", "enrolled as Chelsea"),
        ("add GALLERY CAT --not Nobody", "Chelsea, Eileen"),
        ("add GALLERY CAT --name Tom --stranger", "only one of"),
        ("add GALLERY CAT --name Tom --class kat", "cat"),
        ("add GALLERY RUN --name Tom", "--track"),
        ("add GALLERY RUN --name Tom --track 99", "no track 99"),
        ("add CAT CAT --name Tom", "not a gallery"),
        ("add RUN GALLERY", "is a folder"),
        ("add GALLERY RUN --name Tom --track 1 --cropped", "leave out --cropped"),
        ("add GALLERY CAT --stranger --cropped --class cat", "leave out --class"),
        ("add GALLERY CAT --name Tom --device cuda", "--device is for"),
        ("identify GALLERY CAT --embedder a.onnx --device mps", "--device is for"),
        ("check GALLERY --device cuda", "--device is for"),
        ("rename GALLERY Chelsea Eilen --merge", "leave out --merge"),
        ("list absent", "no gallery"),
        ("rename GALLERY Chelsea Eileen", "--merge"),
        ("rename GALLERY Chelsea unknown", "strangers"),
        ("remove GALLERY", "what to remove"),
        ("remove GALLERY Eileen --photo 1", "no photo 1"),
        ("identify GALLERY GALLERY", "not a photo"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(cli, gallery, cat, run, arguments, cause):
    places, before = {"GALLERY": gallery, "CAT": cat, "RUN": run.folder}, gallery.read_bytes()
    ended = cli("gallery", *(places.get(word, word) for word in arguments.split()))
    assert (ended.status, ended.err.count("\n"), gallery.read_bytes() == before) == (2, 1, True)
    assert cause in ended.err
