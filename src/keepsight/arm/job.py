"""The `arm` command's job: from a video or a pose file to the paired experiment's run folder."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepsight.arm.experiment import Pair, run_pairs, summarise_conditions
from keepsight.arm.files import write_pairs, write_steps, write_targets
from keepsight.arm.model import Build, describe_model
from keepsight.arm.scores import error_curve
from keepsight.arm.settings import ArmSettings
from keepsight.arm.simulate import Controller, Plan, make_plan
from keepsight.arm.targets import Targets, make_targets, with_arms
from keepsight.errors import InputError, import_extra
from keepsight.files import sha256
from keepsight.motion.estimation.job import estimate, located, recordings
from keepsight.motion.estimation.load import PoseOptions, load_poses
from keepsight.motion.pose_file import is_pose_file
from keepsight.motion.poses import Poses
from keepsight.runs.folders import run_folders
from keepsight.runs.job import Draft
from keepsight.runs.options import Progress
from keepsight.runs.run import Run
from keepsight.runs.runner import make_run
from keepsight.tables.toml_file import read_toml
from keepsight.video.sources import Given, Source, one_source

if TYPE_CHECKING:
    from keepsight.motion.routines.routine import Routine

ARM_JOINTS = ["left_elbow", "left_wrist", "right_elbow", "right_wrist"]
MAX_RUNS_SECONDS = 40_000
"""The most simulated seconds, over all conditions and seeds: their steps take 4 GB."""


def drive_arm(
    source: Given,
    out: str | Path | None = None,
    *,
    settings: ArmSettings | str | Path | None = None,
    controller: Controller | None = None,
    routine: str | Path | None = None,
    video: bool | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **person: Any,
) -> Run:
    """Track a person's arms with the simulated robot, under every condition and seed. `run.result` has the scores.

    With `out`, the run folder is written there as the command writes it; without, nothing is kept or drawn.
    `settings` may be a TOML file. `controller` runs beside A and B, as "custom". `person` are `PoseOptions`.
    """
    (found,) = recordings([one_source(source)], "arm")
    chosen = settings if isinstance(settings, ArmSettings) else read_settings(settings)
    draws = out is not None
    job = ArmJob(
        chosen,
        PoseOptions(**person),
        Path(routine) if routine else None,
        controller,
        draws,
        draws if video is None else video,
        overwrite,
    )
    return job(found, None if out is None else run_folders([found], Path(out))[0], progress)


def read_settings(path: str | Path | None) -> ArmSettings:
    """The settings in a TOML file, or the defaults."""
    return ArmSettings() if path is None else read_toml(Path(path), ArmSettings)


@dataclass(frozen=True)
class ArmJob:
    """Makes the run of one of `recordings`."""

    settings: ArmSettings = field(default_factory=ArmSettings)
    person: PoseOptions = field(default_factory=PoseOptions)
    routine: Path | None = None
    controller: Controller | None = None
    plots: bool = True
    video: bool = True
    overwrite: bool = False

    def __call__(self, source: Source, folder: Path | None, progress: Progress | None = None) -> Run:
        import_extra("mujoco", "arm")
        person = self.person if is_pose_file(source.path) else located(self.person, source, folder)
        # Nothing tells whether a controller's code has changed, so its run is never taken for an earlier one.
        controller = None if self.controller is None else uuid.uuid4().hex
        choices = {"track": person.track, "name": person.name, "video": self.video, "controller": controller}
        return make_run(
            folder,
            "arm",
            {"source": source.pixels, "routine": self.routine, **person.files()},
            self.settings.model_dump(exclude={"format_version"}) | choices,
            lambda draft: self._work(draft, source, person),
            overwrite=self.overwrite,
            progress=progress,
        )

    def _work(self, draft: Draft, source: Source, person: PoseOptions) -> dict[str, Any]:
        routine = _arm_steps(self.routine) if self.routine else None
        poses = load_poses(source, **vars(person)) if is_pose_file(source.path) else estimate(draft, source, person)
        with draft.stage("targets"):
            targets = self._targets(poses, source)
            plan = make_plan(targets)
        write_targets(draft.folder / "targets.npz", targets, plan)
        (draft.folder / "model.xml").write_bytes(Build().xml().encode())
        pairs, curves, shown = self._experiment(draft, plan, poses, routine)
        write_pairs(draft.folder / "pairs.csv", pairs)
        with draft.stage("drawing"):
            if self.plots:
                from keepsight.arm.plots import plot_run

                plot_run(draft.folder, pairs, curves, shown, plan, self.settings.tolerance_deg)
            if self.video:
                _film(draft, source, poses, shown, plan)
        return {
            "mujoco": import_extra("mujoco", "arm").__version__,
            "model": {"xml_sha256": sha256(draft.folder / "model.xml"), **describe_model()},
            "targets": targets.describe(),
            "routine": routine and {"name": routine.name, **_judge(routine, with_arms(poses, plan.q))},
            "shown": {"condition": shown.condition, "seed": shown.seed},
            "conditions": summarise_conditions(pairs),
            "pairs": pairs,
        }

    def _targets(self, poses: Poses, source: Source) -> Targets:
        try:
            targets = make_targets(poses)
        except InputError as error:
            raise InputError(f"{source.label}: {error}") from None
        if (seconds := poses.duration * len(self.settings.conditions) * len(self.settings.seeds)) > MAX_RUNS_SECONDS:
            raise InputError(
                f"that is {seconds:.0f} s to simulate, above the limit of {MAX_RUNS_SECONDS}: use fewer seeds"
            )
        return targets

    def _experiment(
        self, draft: Draft, plan: Plan, poses: Poses, routine: "Routine | None"
    ) -> tuple[list[dict[str, Any]], dict[str, list[Any]], Pair]:
        """Run and save every pair. Returns their scores, their error curves, and the pair to show."""
        pairs, curves, shown = [], defaultdict(list), None
        total = len(self.settings.conditions) * len(self.settings.seeds)
        with draft.stage("experiment"):
            for pair in draft.each(run_pairs(plan, self.settings, self.controller), "simulating", total):
                if routine:
                    for key, rollout in pair.rollouts.items():
                        pair.scores[key] |= _judge(routine, with_arms(poses, rollout.q))
                write_steps(draft.folder / "steps" / f"{pair.condition}-{pair.seed}.npz", pair)
                pairs.append(pair.describe())
                curves[pair.condition].append({key: error_curve(run, plan) for key, run in pair.rollouts.items()})
                if shown is None or (pair.world.pushes and not shown.world.pushes):
                    shown = pair
        assert shown is not None
        return pairs, curves, shown


def _arm_steps(path: Path) -> "Routine":
    from keepsight.motion.routines.routine_file import read_routine

    return read_routine(path).restricted(ARM_JOINTS)


def _judge(routine: "Routine", poses: Poses) -> dict[str, Any]:
    from keepsight.motion.routines.checking.check import check

    result = check(routine, poses)
    completed = sum(step.status == "pass" for step in result.steps)
    return {
        "steps": len(result.steps),
        "steps_completed": completed,
        "verdict": result.verdict,
        "reasons": result.reasons,
    }


def _film(draft: Draft, source: Source, poses: Poses, shown: Pair, plan: Plan) -> None:
    from keepsight.arm.video import person_panels, write_arm_video

    panels = person_panels(poses, None if is_pose_file(source.path) else source.reader(quiet=True))
    write_arm_video(draft.folder / "video.mp4", poses, draft.each(panels, "drawing", len(poses)), shown, plan)
