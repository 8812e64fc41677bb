"""What a `pose` run says of its poses."""

from typing import Self

from keepsight.motion.poses import JOINTS, Poses
from keepsight.records import Record


class PoseResult(Record):
    """How long the poses are, and the share of frames that show the person and each joint."""

    frames: int
    duration: float
    person_share: float
    observed_share: dict[str, float]

    @classmethod
    def of(cls, poses: Poses) -> Self:
        shares = dict(zip(JOINTS, poses.observed.mean(axis=0).round(4).tolist(), strict=True))
        return cls(len(poses), poses.duration, round(float(poses.observed.any(axis=1).mean()), 4), shares)

    def summary(self) -> str:
        hint = "; choose who to follow with --track ID" if self.person_share < 0.5 else ""
        return f"{self.frames} poses, with the person in view in {self.person_share:.0%}{hint}"
