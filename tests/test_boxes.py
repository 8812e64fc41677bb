import numpy as np
import pytest

from keepsight import boxes
from keepsight.overlap import iou_matrix


def test_conversions_agree_and_leave_their_input_alone():
    corners = np.array([[10.0, 20, 40, 80]])
    assert boxes.xyxy_to_xywh(corners).tolist() == [[10, 20, 30, 60]]
    assert boxes.xyxy_to_cxcywh(corners).tolist() == [[25, 50, 30, 60]]
    assert boxes.xywh_to_xyxy([10, 20, 30, 60]).tolist() == [10, 20, 40, 80]
    assert boxes.cxcywh_to_xyxy([[25, 50, 30, 60]]).tolist() == corners.tolist() == [[10, 20, 40, 80]]


def test_iou_equals_counting_pixels():
    starts = np.random.default_rng(0).integers(0, 12, (12, 4))
    corners = boxes.xywh_to_xyxy(starts)
    masks = np.zeros((12, 24, 24), bool)
    for mask, (x1, y1, x2, y2) in zip(masks, corners.astype(int), strict=True):
        mask[y1:y2, x1:x2] = True
    expected = [[(a & b).sum() / max((a | b).sum(), 1) for b in masks] for a in masks]
    assert iou_matrix(corners, corners) == pytest.approx(np.array(expected))
    assert boxes.paired_iou(corners, corners[::-1]) == pytest.approx(np.fliplr(expected).diagonal())


def test_empty_boxes_and_empty_lists_overlap_nothing():
    point = np.array([[5.0, 5, 5, 5]])
    assert iou_matrix(point, point).tolist() == [[0]]
    assert iou_matrix(np.empty((0, 4)), point).shape == (0, 1)
