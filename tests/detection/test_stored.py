import numpy as np
import pytest

from keepsight.detection import stored as detections
from keepsight.detection.stored import StoredDetections
from keepsight.errors import InputError

ROWS = [[10, 20, 40, 60, 0.9, 0], [50, 60, 55, 70, 0.25, 0]]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "det.txt").write_text(text)
        return StoredDetections(tmp_path / "det.txt")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1,-1,11,21,30,40,0.9,-1,-1,-1\n3,-1,51,61,5,10,0.25,-1,-1,-1\n",
        "3 -1 51 61 5 10 0.25\n1 -1 11 21 30 40 0.9\n",
        "0,-1,11,21,30,40,0.9\n2,-1,51,61,5,10,0.25\n",
        "1,-1,11,21,30,40,90,-1\n3,-1,51,61,5,10,25,-1\n",
        "1,-1,11,21,30,40,0.9,4.48,5.5,0\n3,-1,51,61,5,10,0.25,3,7.1,0\n",
        "1,-1,11,21,30,40,0.9,4,5,0\n3,-1,51,61,5,10,0.25,3,7,0\n",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n1,-1,11,21,30,40,.9,1,2,0\n3,-1,51,61,5,10,.25,1,2,0\n",
        "Frame;X1;Y1;X2;Y2;Confidence\n1;10;20;40;60;0,9\n3;50;60;55;70;0,25\n",
        "score,x,y,w,h,frame\n0.9,10,20,30,40,1\n0.25,50,60,5,10,3\n",
        "frame,x0,y0,x1,y1,score\n1,10,20,40,60,0.9\n3,50,60,55,70,0.25\n",
        "frame,x_center,y_center,width,height,score\n1,25,40,30,40,0.9\n3,52.5,65,5,10,0.25\n",
        "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,frame_index\n10,20,40,60,,.9,,0\n50,60,55,70,,.25,,2\n",
    ],
)
def test_layouts_give_the_same_detections(read, text):
    found = read(text)
    assert (found.last_frame, found.at(3).tolist(), found.has_classes) == (3, ROWS[1:], False)
    assert found.at(2).shape == (0, 6)
    assert [(frame, rows.tolist()) for frame, rows in found] == [(1, ROWS[:1]), (3, ROWS[1:])]


def test_classes_by_number_and_by_name(read):
    assert read("1,-1,1,1,9,9,1,2,-1,-1\n1,-1,1,1,9,9,1,0,-1,-1\n").at(1)[:, 5].tolist() == [2, 0]
    named = read("frame,x,y,w,h,label\n1,1,1,9,9,dog\n1,1,1,9,9,cat\n2,1,1,9,9,Dog\n2,1,1,9,9,\n")
    assert [named.classes[int(index)] for index in all_rows(named)[:, 5]] == ["dog", "cat", "dog", "object"]
    assert all_rows(named)[:, 4].tolist() == [1] * 4


def all_rows(found):
    return np.vstack([rows for _, rows in found])


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("last_columns", ["{},-1,-1", "kind{}", "{},1.5,0"])
def test_a_file_read_in_blocks_equals_one_read_whole(read, monkeypatch, shuffled, last_columns):
    rng = np.random.default_rng(0)
    frames = rng.integers(0, 9000, 70_000)
    frames = frames if shuffled else np.sort(frames)
    lines = [f"{f},-1,{i},1,9,9,{i % 997 - 5},{last_columns.format(9 - i // 9000)}\n" for i, f in enumerate(frames)]
    world = last_columns.endswith(",0")
    text = "".join(lines) + "5,-1,70000,1,9,9,1,0.5,1,0\n" * world
    monkeypatch.setattr(detections, "_BLOCK_CHARACTERS", 10**8)
    whole = read(text)
    monkeypatch.setattr(detections, "_BLOCK_CHARACTERS", 10**5)
    blocks = read(text)
    assert (blocks.classes, blocks.has_classes) == (whole.classes, not world)
    assert np.array_equal(all_rows(blocks), all_rows(whole))
    assert np.array_equal(all_rows(blocks)[:, 0] + 1, np.argsort([*frames, *[5] * world], kind="stable"))
    assert all(np.array_equal(blocks.at(frame), rows) for frame, rows in whole)
    with pytest.raises(InputError, match=f"line {70_001 + world}: column 3"):
        read(text + "1,-1,x,1,9,9,1,1\n")


def test_scores_on_any_scale(read):
    def unit_scores(scores):
        return read("".join(f"1,-1,5,5,9,9,{score}\n" for score in scores)).at(1)[:, 4]

    assert unit_scores(np.array([-1.0, -1.0])).tolist() == [1, 1]
    assert unit_scores(np.array([-1, 0.5])).tolist() == [1, 0.5]
    ranked = unit_scores(np.array([127, -0.3, 30, 30, 55]))
    assert 0 < ranked[1] < ranked[2] == ranked[3] < ranked[4] < ranked[0] == 1


def test_no_detections(read):
    found = read("frame,x1,y1,x2,y2,score\n")
    assert (found.at(1).shape, found.last_frame, list(found)) == ((0, 6), 0, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1,5,5,9,9,1\n2,-1,nan,5,9,9,1\n", "line 2: column 3"),
        ("1,-1,5,5,9,9,1\n2,-1,5,5,9\n", "line 2: column 6 is empty"),
        ("1,-1,5,5,9,9,1\n2,-1,5,5,-9,9,1\n", "line 2: .*negative width"),
        ("1,-1,5,5,9,9,1\n-2,-1,5,5,9,9,1\n", "line 2: frame -2"),
        ("1,-1,5,5,9,9,1\n99999999999,-1,5,5,9,9,1\n", "line 2: .*above the limit"),
        ("1,10,20,40,60,0.9\n", "name its columns"),
        ("1,10,20,40\n", "line 1: 4 values"),
        ("frame,x,y,w,h\n1,0.1,0.2,0.3,0.4\n", "fractions of the image"),
        ("frame,x,y,w\n1,1,2,3\n", "needs a column named 'height'"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
