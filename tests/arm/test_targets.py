import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.arm.model import LIMITS_DEG, TIMESTEP, limits_for
from keepsight.arm.targets import MAX_ACCELERATION_DEG, MAX_SPEED_DEG, make_targets, with_arms
from keepsight.errors import InputError
from keepsight.motion.poses import INDEX, Poses


def at_frames(targets, count):
    return np.degrees(targets.q[(np.arange(count) / 30 / TIMESTEP).round().astype(int)])


@pytest.mark.parametrize("view", ["front", "behind", "tilted", "no hips", "late clock"])
def test_targets_are_the_persons_angles_in_any_view(person, waving, view):
    poses = person(waving)
    turn = {"behind": np.diag([-1, 1]), "tilted": np.array([[0.8, 0.6], [-0.6, 0.8]])}.get(view, np.eye(2))
    poses = Poses(poses.times + 1000 * (view == "late clock"), poses.points @ turn, poses.confidence)
    poses.confidence[:, 11:13] = view != "no hips"
    targets = make_targets(poses)
    np.testing.assert_allclose(at_frames(targets, len(poses)), waving, atol=1.5)
    assert [targets.summary()[f"{kind}_share"] for kind in ("bridged", "clipped", "slowed")] == [0, 0, 0]
    np.testing.assert_allclose(with_arms(poses, targets.q).points, poses.points, atol=3)


def test_a_person_may_turn_round(person, waving):
    poses = person(waving)
    poses.points[60:, :, 0] *= -1
    np.testing.assert_allclose(at_frames(make_targets(poses), len(poses)), waving, atol=1.5)


@given(st.integers(0, 2**32), st.integers(1, 20))
def test_limits_and_caps_hold_for_any_jumps(person, seed, hold):
    q = np.degrees(make_targets(person(np.random.default_rng(seed).uniform(-180, 180, (60, 4)).repeat(hold, 0)[:60])).q)
    low, high = limits_for(np.radians(q)).T
    assert ((q > low + 4) & (q < high - 4)).all()
    assert abs(np.diff(q, axis=0)).max() <= MAX_SPEED_DEG * TIMESTEP * 1.000001
    assert abs(np.diff(q, 2, axis=0)).max() <= MAX_ACCELERATION_DEG * TIMESTEP**2 * 1.000001


def test_a_folded_elbow_is_clipped_and_does_not_flip(person):
    degrees = np.zeros((90, 4))
    degrees[:, 1] = np.concatenate([np.linspace(100, 164, 45), 180 + 4 * (-1) ** np.arange(45)])
    targets = make_targets(person(degrees))
    assert targets.summary()["joints"]["left_elbow"]["clipped_share"] == pytest.approx(0.5, abs=0.02)
    np.testing.assert_allclose(at_frames(targets, 90)[55:, 1], 165, atol=0.01)
    assert (limits_for(targets.q) == LIMITS_DEG).all()


def test_hidden_joints_and_missing_rows_are_bridged_and_counted(person, waving):
    poses = person(waving)
    poses.confidence[30:60, INDEX["left_wrist"]], poses.points[30:60, INDEX["left_wrist"]] = 0.1, 0
    shares = [joint["bridged_share"] for joint in make_targets(poses).summary()["joints"].values()]
    assert shares == pytest.approx([0, 0.25, 0, 0], abs=0.01)
    assert make_targets(poses[np.r_[:30, 60:121]]).summary()["bridged_share"] == pytest.approx(0.25, abs=0.02)


def test_unusable_clips_are_refused(person, waving):
    poses = person(waving)
    with pytest.raises(InputError, match="the clip lasts 0 s"):
        make_targets(poses[:1])
    with pytest.raises(InputError, match="to 600 s"):
        make_targets(Poses([0, 1e12], poses.points[:2], poses.confidence[:2]))
    poses.confidence[40:, 7:11] = 0
    with pytest.raises(InputError, match=r"mostly unseen \(left shoulder 33%"):
        make_targets(poses)
