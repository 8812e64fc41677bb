"""Naming through a whole run, on scenes of coloured patches whose embedding is their colour."""

import cv2
import numpy as np
import pytest

import keepsight as ks
from keepsight.naming.gallery.photos import encode_crop
from keepsight.naming.gallery.store import open_gallery
from keepsight.naming.tracks.naming import Naming
from keepsight.naming.tracks.stability import name_stability
from keepsight.tables.table import read_table
from keepsight.types import make_rows
from keepsight.video.frame import Frame

FPS, CLASSES = 30, ["cat", "dog", "person"]
COATS = {"A": (40, 40, 200), "B": (40, 200, 40), "stranger": (200, 40, 40), "like A": (40, 72, 200)}
LEFT, RIGHT = (10, 20, 70, 80), (130, 20, 190, 80)
FUR = np.random.default_rng(0).integers(-30, 30, (100, 200, 1))


class Colours:
    fingerprint = "colours@1"

    def __init__(self):
        self.batches = []

    def __call__(self, crops):
        self.batches.append(list(crops))
        return np.array([np.median(crop, axis=(0, 1)) - 40 for crop in crops])


def picture(bodies):
    image = np.full((100, 200, 3), 40, np.uint8)
    for _, coat, (left, top, right, bottom), *_ in bodies:
        image[top:bottom, left:right] = (FUR + COATS.get(coat, coat))[: bottom - top, : right - left]
    return image


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "coats.gallery"
    with open_gallery(path, create=True) as opened:
        for name in "AB":
            opened.add_individual(name, "cat")
            opened.add_photo(name, False, name, name, encode_crop(picture([(0, name, (0, 0, 200, 100))])))
    return path


class Run:
    """Names a scene: for each frame, its bodies as (id, coat, box) or (id, coat, box, class id)."""

    def __init__(self, gallery, scene, cuts=(), blurred=(), hindsight=False):
        self.embedder, self.matched = Colours(), []
        images = [
            cv2.blur(picture(bodies), (25, 25)) if i in blurred else picture(bodies) for i, bodies in enumerate(scene)
        ]
        self.frames = [Frame.from_image(image, i + 1, i / FPS) for i, image in enumerate(images)]
        self.naming = Naming(gallery, self.embedder, frames=lambda: self.frames, hindsight=hindsight)
        self.embedder.batches.clear()
        self.chunks = []
        for index, (frame, bodies) in enumerate(zip(self.frames, scene, strict=True)):
            tracks = np.array([(*box, id_, 1, *(kind or [0])) for id_, _, box, *kind in bodies]).reshape(-1, 7)
            self.chunks.append(make_rows(tracks, frame.number, frame.time))
            batches = len(self.embedder.batches)
            self.naming.update(frame, self.chunks[-1], CLASSES, index in cuts)
            self.matched += [index] * (len(self.embedder.batches) - batches)
        self.online = np.concatenate(self.chunks)

    def revised(self, chunks=None):
        return np.concatenate(list(self.naming.revise(lambda: iter(chunks or self.chunks))))


def shot(coat, frames, track=1, box=LEFT):
    return [[(track, coat, box)]] * frames


def test_match_uses_current_frame_embedding(gallery):
    run = Run(gallery, shot("A", 60) + shot("B", 1))
    assert np.array_equal(run.embedder.batches[-1][0], run.frames[-1].image[20:80, 10:70])
    assert run.online["name"][-1] == 1
    assert run.online["name_score"][-1] > 0.99


def test_cache_hit_returns_committed(gallery):
    run = Run(gallery, shot("A", 130))
    assert run.matched == [0, 60, 120]
    assert set(run.online["name"]) == {0}


def test_a_settled_stranger_in_a_file_is_matched_less_often(gallery):
    assert set(np.diff(Run(gallery, shot("stranger", 400)).matched)) == {10}
    assert np.diff(Run(gallery, shot("stranger", 400), hindsight=True).matched)[[0, -1]].tolist() == [10, 60]


def test_due_crops_are_embedded_in_one_batch(gallery):
    run = Run(gallery, [[(1, "A", LEFT), (2, "B", RIGHT)]] * 3)
    assert [len(batch) for batch in run.embedder.batches] == [2]


def test_a_blurred_or_tiny_crop_keeps_the_committed_result(gallery):
    blurred = Run(gallery, shot("A", 100), blurred=range(50, 100))
    tiny = Run(gallery, shot("A", 50) + shot("A", 50, box=(10, 20, 25, 35)))
    for run in (blurred, tiny):
        assert run.matched == [0]
        assert set(run.online["name"]) == {0}


@pytest.mark.parametrize("at", [125, 151, 179])
@pytest.mark.parametrize(("new", "name"), [("B", 1), ("stranger", -1)])
def test_a_replaced_individual_loses_its_name(gallery, new, name, at):
    run = Run(gallery, shot("A", at) + shot(new, 60))
    assert (run.online["name"][at:] == 0).sum() <= 0.4 * FPS
    rows = Run(gallery, shot("A", at) + shot(new, 60), hindsight=True).revised()
    assert rows["name"].tolist() == [0] * at + [name] * 60
    assert rows["id"].tolist() == [1] * at + [2] * 60


def test_a_slow_dissolve_leaves_no_frame_under_the_wrong_name(gallery):
    fade = [
        shot(tuple(np.add(np.multiply(COATS["A"], 1 - s), np.multiply(COATS["B"], s))), 1)[0]
        for s in np.linspace(0, 1, 30)
    ]
    names = Run(gallery, shot("A", 70) + fade + shot("B", 60)).revised()["name"]
    assert set(names[:70]) == {0}
    assert set(names[100:]) == {1}


def test_a_gap_a_crossing_and_a_cut_each_bring_a_match_forward(gallery):
    assert Run(gallery, shot("A", 20) + [[]] * 5 + shot("A", 10)).matched == [0, 25]
    assert Run(gallery, shot("A", 35), cuts=[25]).matched == [0, 25]
    apart, together = ([(1, "A", LEFT), (2, "A", box)] for box in (RIGHT, (20, 20, 80, 80)))
    assert Run(gallery, [apart] * 9 + [together] * 9 + [apart] * 9).matched == [0, 18]


def test_a_cut_carries_no_name_over(gallery):
    assert set(Run(gallery, shot("A", 70) + shot("stranger", 9), cuts=[70]).online["name"][70:]) == {-1}


def test_one_name_is_on_one_body(gallery):
    run = Run(gallery, shot("like A", 30) + [[(1, "like A", LEFT), (2, "A", RIGHT)]] * 30)
    assert run.online["name"].tolist() == [0] * 30 + [-1, 0] * 30
    assert run.revised()["name"].tolist() == [-1] * 30 + [-1, 0] * 30


def test_a_name_goes_only_to_its_own_class_or_a_lookalike(gallery):
    run = Run(gallery, [[(1, "A", LEFT, 1), (2, "B", RIGHT, 2)]])
    assert run.online[["name", "class_id"]].tolist() == [(0, 0), (-1, 2)]
    assert run.naming.classes == ["cat"]
    assert len(run.embedder.batches[0]) == 1


def test_hindsight_names_back_to_the_start_whatever_the_final_ids(gallery):
    run = Run(gallery, shot("A", 60, track=7), blurred=range(30))
    assert set(run.online["name"][:30]) == {-1}
    renumbered = run.online.copy()
    renumbered["id"], renumbered["box"] = 3, renumbered["box"] + 2
    assert set(run.revised([renumbered])["name"]) == {0}


def tracked(gallery, scene, folder):
    """A whole run on the scene's pictures and boxes."""
    (folder / "frames").mkdir()
    lines = ["frame,x1,y1,x2,y2,score,class"]
    for number, bodies in enumerate(scene, 1):
        cv2.imwrite(str(folder / f"frames/{number}.png"), picture(bodies))
        lines += [",".join(map(str, (number, *box, 0.9, "cat"))) for _, _, box in bodies]
    (folder / "boxes.csv").write_text("\n".join(lines))
    return ks.track(folder / "frames", detections=folder / "boxes.csv", gallery=gallery, embedder=Colours())


def test_visits_are_joined_and_listed(gallery, tmp_path):
    scene = shot("A", 31) + shot("B", 31, 2) + [[]] * 148 + shot("A", 31, 3) + shot("stranger", 9, 4)
    run = tracked(gallery, scene, tmp_path)
    assert Run(gallery, scene).revised()["id"].tolist() == run.rows["id"].tolist()
    assert run.rows["id"].tolist() == [1] * 31 + [2] * 31 + [1] * 31 + [3] * 9
    table = read_table(run.folder / "visits.csv", ["name"])
    assert table.texts("name") == ["A", "B", "A"]
    assert table.numbers(["from", "to"]).tolist() == [[0, 1], [1.033, 2.033], [7, 8]]
    thumbnails = [cv2.imread(str(run.folder / each)) for each in table.texts("thumbnail")]
    assert [each.mean(axis=(0, 1)).argmax() for each in thumbnails] == [2, 1, 2]
    assert run.result.naming.tracks[0] == {"id": 1, "name": "A", "share": 1, "changes": 0}


def test_name_changes_and_the_dominant_share_are_reported(gallery):
    run = Run(gallery, shot("A", 30) + shot("B", 90))
    assert name_stability(run.chunks, run.naming.names) == [(1, "B", 0.75, 1)]


def test_a_video_with_nobody_in_it(gallery, tmp_path):
    assert len(Run(gallery, [[]] * 3).revised()) == 0
    assert tracked(gallery, [[]] * 3, tmp_path).result.naming.visits == 0
