import cv2
import numpy as np
import pytest

from keepsight.lab.flow.dense import lucas_kanade
from keepsight.lab.scene import texture
from keepsight.tables.table import read_table
from keepsight.video.reader import VideoReader


@pytest.mark.parametrize("method", ["lucas-kanade", "farneback", "sparse"])
@pytest.mark.parametrize("draw", ["colour", "arrows"])
def test_a_pan_is_measured_in_the_sources_pixels(cli, tmp_path, method, draw):
    wall = cv2.resize(texture(np.random.default_rng(0), 120), (240, 240)).astype(np.uint8)
    (tmp_path / "pan").mkdir()
    for frame in range(4):
        cv2.imwrite(str(tmp_path / f"pan/{frame}.png"), np.roll(wall, (-2 * frame, 4 * frame), (0, 1))[:160])
    assert (
        cli("flow", tmp_path / "pan", "--method", method, "--draw", draw, "--size", 120, "--out", tmp_path).status == 0
    )
    shifts = read_table(tmp_path / "pan-flow/flow.csv").numbers(["median_dx", "median_dy"])
    assert shifts == pytest.approx(np.array([[4, -2]] * 3), abs=0.1)
    assert len(list(VideoReader(tmp_path / "pan-flow/video.mp4"))) == 3


def test_a_straight_edge_has_no_answer_but_a_corner_has():
    before = np.zeros((90, 90), np.uint8)
    before[40:, 40:] = 200
    before = cv2.GaussianBlur(before, (0, 0), 1.5)
    field = lucas_kanade(before, np.pad(before, ((1, 0), (1, 0)), "edge")[:90, :90])
    assert np.isnan(field[[10, 70, 40], [10, 40, 70]]).all()
    assert field[40, 40] == pytest.approx((1, 1), abs=0.05)


def test_one_picture_is_refused(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "one.png"), np.zeros((40, 40), np.uint8))
    ended = cli("flow", tmp_path / "one.png", "--out", tmp_path)
    assert ended.status == 2 and "flow needs two" in ended.err
