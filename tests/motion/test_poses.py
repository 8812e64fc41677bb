import numpy as np
import pytest

from keepsight.motion.poses import ANGLES, INDEX, JOINTS, Poses, joint_angles, signed_angle, unwrap


def circling_arm(turn):
    points = np.full((len(turn), 17, 2), np.nan)
    arm = np.column_stack([np.sin(turn), np.cos(turn)])
    for name, place in {"hip": (0, 2), "shoulder": (0, 0), "elbow": arm, "wrist": 2 * arm}.items():
        points[:, INDEX[f"left_{name}"]] = place
    return Poses(np.arange(len(turn)) / 30, points, np.isfinite(points[..., 0]))


def test_angles_are_continuous_through_full_circles():
    turn = np.linspace(0, 4 * np.pi, 241)
    poses = circling_arm(turn)
    angles = dict(zip(ANGLES, joint_angles(poses).T, strict=True))
    np.testing.assert_allclose(angles["left_shoulder"], np.degrees(np.arccos(np.cos(turn))), atol=1e-5)
    np.testing.assert_allclose(angles["left_elbow"], 180)
    assert np.isnan(angles["right_elbow"]).all()
    direction = signed_angle(np.array([0, 1]), poses.points[:, INDEX["left_elbow"]])
    direction[50:70] = turn[50:70] = np.nan
    np.testing.assert_allclose(unwrap(direction), turn, atol=1e-9)


def test_hidden_joints_and_bones_that_point_at_the_camera_have_no_angle():
    poses = circling_arm(np.ones(9))
    poses.confidence[2, INDEX["left_wrist"]] = 0.49
    poses.points[4, INDEX["left_wrist"]] = poses.points[4, INDEX["left_elbow"]] - 0.01
    assert np.flatnonzero(np.isnan(joint_angles(poses)[:, list(ANGLES).index("left_elbow")])).tolist() == [2, 4]


def test_a_mirror_swaps_sides():
    mirrored = circling_arm(np.ones(1)).mirrored()
    assert {JOINTS[joint].split("_")[0] for joint in np.flatnonzero(mirrored.observed)} == {"right"}
    np.testing.assert_allclose(mirrored.points[0, INDEX["right_elbow"]], (-np.sin(1), np.cos(1)))


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="T x 17 x 2"):
        Poses([0, 1], np.zeros((2, 33, 2)), np.zeros((2, 33)))
