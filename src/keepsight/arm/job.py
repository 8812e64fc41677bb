"""`arm` as a kind of run, and `ks.drive_arm`."""

import uuid
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from keepsight.arm.experiment import LABELS, Pair, run_pairs, summarise_conditions
from keepsight.arm.files import write_pairs, write_steps, write_targets
from keepsight.arm.model import Build, limits_for, robot_constants
from keepsight.arm.options import ArmOptions
from keepsight.arm.result import ArmResult, PairName, PairResult, RoutineScore
from keepsight.arm.scores import error_curve
from keepsight.arm.settings import ArmSettings
from keepsight.arm.simulate import Plan, make_plan
from keepsight.arm.targets import Targets, make_targets, with_arms
from keepsight.errors import InputError, import_extra
from keepsight.files import sha256
from keepsight.motion.estimation.job import PersonJob
from keepsight.motion.estimation.load import poses_of
from keepsight.motion.pose_file import is_pose_file
from keepsight.motion.poses import Poses
from keepsight.motion.routines.body import ARMS, MOVERS
from keepsight.motion.routines.checking.check import check
from keepsight.motion.routines.routine import Routine
from keepsight.motion.routines.routine_file import read_routine
from keepsight.options import keywords, refuse
from keepsight.records import Json
from keepsight.runs.job import Draft, Page
from keepsight.runs.run import Run
from keepsight.runs.runner import run_one
from keepsight.tables.toml_file import read_toml
from keepsight.video.sources import Given, Source

MAX_SECONDS = 40_000
"""The most simulated seconds, over all conditions and seeds: their steps take 4 GB."""
_PLOTS = {
    "summary": "Error in each condition",
    "errors": "Error over time",
    "tracking": "Each joint against its target",
}


@keywords(ArmOptions)
def drive_arm(source: Given, options: ArmOptions) -> Run[ArmResult]:
    """Track a person's arms with the simulated robot, under every condition and seed. `run.result` has the scores."""
    return run_one(ArmJob, options, source)


class ArmJob(PersonJob[ArmOptions, ArmResult]):
    command, suffix = "arm", "-arm"
    unrecorded = (*PersonJob.unrecorded, "settings", "seed", "routine")

    def __init__(self, options: ArmOptions, source: Source) -> None:
        self.version = import_extra("mujoco", "arm").__version__
        super().__init__(options, source)
        given = options.settings or ArmSettings()
        chosen = given if isinstance(given, ArmSettings) else read_toml(Path(given), ArmSettings)
        self.experiment = chosen.reseeded(options.seed, options.seeds)
        self.routine = read_routine(options.routine).restricted(MOVERS[ARMS]) if options.routine else None

    def inputs(self) -> Mapping[str, Path | str | None]:
        return {**super().inputs(), "routine": Path(self.options.routine) if self.options.routine else None}

    def settings(self) -> Json:
        # Nothing tells whether a controller's code has changed, so its run is never taken for an earlier one.
        controller = None if self.options.controller is None else uuid.uuid4().hex
        return super().settings() | self.experiment.model_dump(exclude={"format_version"}) | {"controller": controller}

    def work(self, draft: Draft) -> ArmResult:
        folder, filmed = draft.folder, not is_pose_file(self.source.path)
        poses = self.estimate(draft) if filmed else poses_of(self.source, self.options)
        with draft.stage("targets"):
            plan = make_plan(targets := self._targets(poses))
        write_targets(folder / "targets.npz", targets, plan)
        (folder / "model.xml").write_bytes(Build(limits_deg=(limits := limits_for(plan.q))).xml().encode())
        pairs, shown = self._simulate(draft, plan, poses)
        write_pairs(folder / "pairs.csv", pairs)
        if self.options.draws:
            from keepsight.arm.video import person_panels, write_arm_video

            with draft.stage("drawing"):
                panels = person_panels(poses, self.source.reader(quiet=True) if filmed else None)
                write_arm_video(folder / "video.mp4", targets, draft.each(panels, "drawing", len(poses)), shown, plan)
        robot, name = robot_constants(sha256(folder / "model.xml"), limits), PairName(shown.condition, shown.seed)
        routine = _judged(self.routine, with_arms(poses, plan.q)) if self.routine else None
        return ArmResult(self.version, robot, targets.summary(), routine, name, summarise_conditions(pairs), pairs)

    def page(self, run: Run[ArmResult]) -> Page:
        from keepsight.runs.html import data_url
        from keepsight.runs.pages import videos

        plots = [(title, data_url((run.folder / f"{name}.png").read_bytes(), "png")) for name, title in _PLOTS.items()]
        controllers = {key: label for key, label in LABELS.items() if key in run.result.conditions[0]}
        player = (own := videos(run)) and {"videos": own, "start": 0, "end": 0}
        values = {"player": player, "controllers": controllers, "plots": plots}
        return Page(Path(__file__).parent / "templates" / "arm.html", values)

    @staticmethod
    def summary(run: Run[ArmResult]) -> str:
        return f"targets were {run.result.targets.summary()}"

    def _targets(self, poses: Poses) -> Targets:
        try:
            targets = make_targets(poses)
        except InputError as error:
            raise InputError(f"{self.source.label}: {error}") from None
        seconds = poses.duration * len(self.experiment.conditions) * len(self.experiment.seeds)
        too_long = f"that is {seconds:.0f} s to simulate, above the limit of {MAX_SECONDS}: use fewer seeds"
        refuse((seconds > MAX_SECONDS, too_long))
        return targets

    def _simulate(self, draft: Draft, plan: Plan, poses: Poses) -> tuple[list[PairResult], Pair]:
        """Run, save and plot every pair. Returns their results, and the pair to show."""
        pairs, curves, shown, settings = [], defaultdict(list), None, self.experiment
        total = len(settings.conditions) * len(settings.seeds)
        with draft.stage("experiment"):
            for pair in draft.each(run_pairs(plan, settings, self.options.controller), "simulating", total):
                if self.routine:
                    for key, rollout in pair.rollouts.items():
                        judged = _judged(self.routine, with_arms(poses, rollout.q))
                        pair.scores[key] = replace(pair.scores[key], **{k: v for k, v in judged.items() if k != "name"})
                write_steps(draft.folder / "steps" / f"{pair.condition}-{pair.seed}.npz", pair)
                pairs.append(pair.result())
                curves[pair.condition].append({key: error_curve(run, plan) for key, run in pair.rollouts.items()})
                if shown is None or (pair.world.pushes and not shown.world.pushes):
                    shown = pair
        assert shown is not None
        if draft.kept:
            from keepsight.arm import plots

            with draft.stage("drawing"):
                plots.plot_summary(draft.folder / "summary.png", pairs)
                plots.plot_errors(draft.folder / "errors.png", curves, settings.tolerance_deg)
                plots.plot_tracking(draft.folder / "tracking.png", shown, plan)
        return pairs, shown


def _judged(routine: Routine, poses: Poses) -> RoutineScore:
    result = check(routine, poses)
    completed = sum(step.status == "pass" for step in result.steps)
    return RoutineScore(routine.name, len(result.steps), completed, result.verdict, result.reasons)
