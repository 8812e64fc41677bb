"""The list of the kinds of run. A line here gives a kind its command, and lets `read_run` type its result."""

import importlib
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """A package that has `options.<Name>Options`, `result.<Name>Result` and `job.<Name>Job`; see `runs.job.Job`.

    Each is imported when it is asked for, so that `--help` and `read_run` load no video library.
    """

    package: str
    name: str
    help: str

    def load(self, part: str) -> Any:
        """The class of the kind's "options", "result" or "job"."""
        return getattr(importlib.import_module(f"{self.package}.{part}"), self.name + part.title())


KINDS = {
    "track": Kind("keepsight.tracking", "Track", "Find objects in videos and give each a stable id."),
    "follow": Kind("keepsight.following", "Follow", "Follow one target of any kind, from a box on the first frame."),
    "pose": Kind("keepsight.motion.estimation", "Pose", "Write a person's joints on each frame to a pose file."),
    "motion": Kind("keepsight.motion.routines", "Check", "Learn a routine, and check that somebody performed it."),
    "arm": Kind("keepsight.arm", "Arm", "Drive a simulated arm from a video, with and without feedback."),
    "flow": Kind("keepsight.lab.flow", "Flow", "Draw a video's optical flow, in the run folder NAME-flow."),
}
