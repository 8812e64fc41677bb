"""A guess about a table of boxes is checked or refused, in every command that reads one."""

import json

import numpy as np
import pytest
from PIL import Image

import keepsight as ks
from keepsight.errors import InputError

FRAMES = range(1, 13)
CAT = [(frame, 10 + 3 * frame, 20, 40 + 3 * frame, 60) for frame in FRAMES]
DOG = [(frame, 130 - 2 * frame, 70, 154 - 2 * frame, 110) for frame in FRAMES]
BOTH = [(*row, kind) for pair in zip(CAT, DOG, strict=True) for kind, row in enumerate(pair)]
MOT = [(f, kind + 1, x + 1, y + 1, right - x, bottom - y) for f, x, y, right, bottom, kind in BOTH]
CORNERS = "frame,x1,y1,x2,y2"


@pytest.fixture
def video(tmp_path):
    (tmp_path / "video").mkdir()
    for frame in FRAMES:
        Image.new("RGB", (160, 120), "grey").save(tmp_path / f"video/{frame}.png")
    return tmp_path / "video"


@pytest.fixture
def table(tmp_path):
    def table(rows, header=None):
        lines = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
        (tmp_path / "boxes.csv").write_text("\n".join(lines))
        return tmp_path / "boxes.csv"

    return table


def assert_boxes(run, rows=BOTH):
    assert np.column_stack([run.rows["frame"], run.rows["box"]]) == pytest.approx(np.array(rows)[:, :5], abs=0.6)


def test_corners_with_no_header_are_refused_until_named(table, video):
    path = table([(f, -1, *box, 0.9) for f, *box, _ in BOTH])
    with pytest.raises(InputError, match=r"right and bottom edges.*with columns"):
        ks.track(path)
    run = ks.track(video, detections=path, columns="frame,_,x1,y1,x2,y2,score")
    assert_boxes(run)
    stored = ks.read_run(run.folder).result.reading
    assert stored.columns == {"frame": 1, "left": 3, "top": 4, "right": 5, "bottom": 6, "score": 7}
    assert (stored.first_frame, stored.first_pixel, stored.scores, stored.assumed) == (1, 0, "shares", [])


def test_the_frame_gives_away_the_corners_of_a_still_object(table, video):
    path = table([(frame, -1, 60, 40, 150, 110, 0.9) for frame in FRAMES])
    with pytest.raises(InputError, match="right and bottom edges"):
        ks.track(video, detections=path)
    assert "read as sizes" in ks.track(path).result.reading.assumed[0]


@pytest.mark.parametrize(
    "rows",
    [
        [(index, *row, 0.9) for index, row in enumerate(MOT)],
        [(f, "cat", who, *box) for f, who, *box in MOT],
        [(x, y, right, bottom, 0.9, 15) for _, x, y, right, bottom in CAT],
    ],
)
def test_other_orders_are_refused(table, rows):
    with pytest.raises(InputError, match="does not seem to be in the order"):
        ks.track(table(rows))


@pytest.mark.parametrize("indexed", [False, True])
def test_pandas_numbered_header_is_no_detection(table, indexed):
    rows = [(*[index] * indexed, *row, 0.9) for index, row in enumerate(MOT)]
    assert_boxes(ks.track(table(rows, "," * indexed + "0,1,2,3,4,5,6")))


@pytest.mark.parametrize(("factors", "size"), [((3, 3), "480x360"), ((1 / 160, 1 / 120), "1x1")])
def test_boxes_of_another_size_are_refused_until_it_is_given(cli, table, video, tmp_path, factors, size):
    path = table([(f, *np.multiply(box, factors * 2)) for f, *box, _ in BOTH], CORNERS)
    command = ("track", video, "--detections", path, "--no-video", "--out", tmp_path / "runs")
    assert (refused := cli(*command)).status == 2 and "--image-size" in refused.err
    assert cli(*command, "--image-size", size).status == 0
    assert_boxes(ks.read_run(tmp_path / "runs/video"))
    assert "skipped" in cli(*command, "--image-size", size).err


@pytest.mark.parametrize(("kinds", "rest"), [((0, 1), ()), ((15, 16), ()), ((0, 56), (0.9,)), (("cat", "dog"), ())])
def test_a_class_in_the_seventh_column(table, kinds, rest):
    run = ks.track(table([(*row, kinds[row[1] - 1], *rest) for row in MOT]))
    assert run.result.classes == {str(kind): 1 for kind in kinds}


def test_a_seventh_column_of_classes_or_percentages(table):
    with pytest.raises(InputError, match="classes or percentages"):
        ks.track(table([(*row, (16, 56)[row[1] - 1]) for row in MOT]))
    assert ks.track(table([(*row, (45, 90)[row[1] - 1]) for row in MOT])).result.reading.scores == "percentages"


@pytest.mark.parametrize("title", ["name", "species", "what"])
def test_classes_are_found_under_any_title(table, title):
    path = table([(*row, "a.mp4", ("cat", "dog")[kind]) for *row, kind in BOTH], f"{CORNERS},file,{title}")
    assert_boxes(ks.track(path, classes="cat"), CAT)


@pytest.mark.parametrize(("classes", "rows"), [(0, CAT), (np.int64(2), DOG), ([0, 2], BOTH), ("ant", DOG)])
def test_classes_by_the_files_own_numbers(table, classes, rows):
    path = table([(*row, 2 * kind, ("cat", "ant")[kind]) for *row, kind in BOTH], f"{CORNERS},class_id,class_name")
    assert_boxes(ks.track(path, classes=classes), rows)


def test_classes_that_cannot_be_chosen(table):
    for classes in ("cat,dog", 3):
        with pytest.raises(InputError, match="gives no classes"):
            ks.track(table(CAT, CORNERS), classes=classes)
    assert ks.track(table(CAT, CORNERS), classes="mouse").classes == ["mouse"]
    with pytest.raises(InputError, match="names its classes"):
        ks.track(table([(*row, "cat") for row in CAT], f"{CORNERS},label"), classes=0)


def test_frames_from_0_with_nothing_on_the_first(cli, table, video, tmp_path):
    path = table([(frame - 1, *box) for frame, *box in CAT[2:]], CORNERS)
    assert "--first-frame 0" in cli("track", video, "--detections", path, "--no-video", "--out", tmp_path / "runs").err
    assert_boxes(ks.track(video, detections=path, first_frame=0), CAT[2:])
    with pytest.raises(InputError, match="line 2: frame 0"):
        ks.track(table([(0, 1, 1, 9, 9)], CORNERS), first_frame=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detect_every": 0.5}, "detect_every is for a detector"),
        ({"device": "cuda"}, "device is for a Hugging Face model"),
        ({"columns": "frame,x1,y1,x2,y2,score"}, "has 5 columns"),
        ({"columns": "frame,x1,y1,x2,botom"}, "nearest are bottom"),
        ({"image_size": (640, 480)}, "none to give the size"),
        ({"first_pixel": 2}, "must be 0 or 1"),
    ],
)
def test_options_that_cannot_act_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        ks.track(table(CAT, CORNERS), **options)


def test_reading_options_need_a_file_of_boxes(video):
    with pytest.raises(InputError, match="first_frame is for a file of boxes"):
        ks.track(video, detector="motion", first_frame=0)


def by_frame(rows):
    return [np.array([(*box, 0.9, kind) for f, *box, kind in rows if f == frame]) for frame in FRAMES]


@pytest.mark.parametrize(
    "detections",
    [
        np.array([(*row, 0.9, -1, -1, -1) for row in MOT]),
        [(*row, 0.9) for row in MOT],
        np.array([(*row, 0.9, kind) for *row, kind in BOTH], np.float32),
        by_frame(BOTH),
        np.array(by_frame(BOTH))[..., :5],
        [boxes.tolist() for boxes in by_frame(BOTH)],
    ],
)
def test_detections_in_memory(video, detections):
    assert_boxes(ks.track(video, detections=detections))


def test_a_list_of_frames_may_have_empty_ones(video):
    assert_boxes(ks.track(video, detections=iter([None, [], *by_frame(BOTH)[2:]]), classes=0), CAT[2:])
    assert "first of 12" in ks.track(video, detections=by_frame(BOTH)[:6]).result.reading.assumed[0]
    for bad in ({1: []}, 3, np.zeros(4), [np.zeros((1, 3))], np.zeros((3, 4))):
        with pytest.raises(InputError):
            ks.track(video, detections=bad)


def test_detections_in_memory_are_compared_by_content(video, tmp_path):
    def track(rows):
        return ks.track(video, detections=by_frame(rows), out=tmp_path / "runs", video=False)

    assert (track(BOTH).skipped, track(BOTH).skipped) == (False, True)
    with pytest.raises(InputError, match="another detections"):
        track(BOTH[1:])


@pytest.mark.parametrize("no_id", [-1, ""])
def test_stray_boxes_are_on_no_track(table, tmp_path, no_id):
    header = f"{CORNERS},tracker_id"
    truth = table([(*row, 7) for row in CAT], header).rename(tmp_path / "truth.csv")
    strays = [(f, x, 5, x + 9, 14, no_id) for f in FRAMES for x in (10 * f, 300 - 10 * f)]
    path = table([*strays, *((*row, 7) for row in CAT)], header)
    assert [track["id"] for track in ks.summarize(path)["tracks"]] == [7]
    assert len(json.loads(ks.export(path, "coco").read_text())["annotations"]) == len(CAT)
    scores = ks.evaluate_mot(truth, path)
    assert scores.combined.MOTA == 100 and "24 boxes on no track" in scores.notes[0]
    with pytest.raises(InputError, match="track them first"):
        ks.summarize(table(strays, header))
