"""The paired experiment: every controller in the same world, for every condition and seed."""

import hashlib
import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from keepsight.arm.disturbances import HELD_OUT, World, draw_world
from keepsight.arm.model import SIDES, TIMESTEP
from keepsight.arm.result import ConditionSummary, DrawnPush, DrawnWorld, PairResult, Score
from keepsight.arm.scores import difference, score, summarise
from keepsight.arm.settings import ArmSettings, Gains
from keepsight.arm.simulate import Controller, Plan, Rollout, simulate

LABELS = {"feedforward": "A: feedforward", "pd": "B: feedforward + PD", "custom": "C: your controller"}
NO_FEEDBACK = Gains(kp=(0.0,), kd=(0.0,))
_MAX_THREADS = 8


@dataclass(frozen=True, eq=False)
class Pair:
    """One world, and each controller's run and score in it, by its key in `LABELS`."""

    condition: str
    seed: int
    world: World
    rollouts: dict[str, Rollout]
    scores: dict[str, Score]

    def result(self) -> PairResult:
        world, (a, b, custom) = self.world, (self.scores["feedforward"], self.scores["pd"], self.scores.get("custom"))
        pushes = [
            DrawnPush(round(start * TIMESTEP, 3), round(stop * TIMESTEP, 3), list(SIDES)[arm], force.tolist())
            for start, stop, arm, force in world.pushes
        ]
        robot = (world.build.mass_scale, world.build.damping_scale, world.build.dry_friction_nm, world.torque_cap)
        mass, damping, friction, cap = np.array(robot).tolist()
        digest = hashlib.sha256(world.build.xml().encode()).hexdigest()
        drawn = DrawnWorld(digest, mass, damping, friction, cap, world.delay * TIMESTEP, pushes)
        theirs = difference(a, custom) if custom else None
        return PairResult(
            self.condition, self.seed, a, b, difference(a, b), drawn, custom=custom, difference_custom=theirs
        )


def run_pairs(
    plan: Plan, settings: ArmSettings, controller: Controller | None = None, family: int = HELD_OUT
) -> Iterator[Pair]:
    """Each condition with each seed, in order. Pairs run on KEEPSIGHT_THREADS threads, or all cores, a few ahead."""
    controllers: dict[str, Gains | Controller] = {"feedforward": NO_FEEDBACK, "pd": settings.gains}
    if controller is not None:
        controllers["custom"] = controller

    def run(condition: str, seed: int) -> Pair:
        world = draw_world(settings.conditions[condition], seed, plan, family)
        model = world.build.compile()
        rollouts = {key: simulate(model, plan, world, each) for key, each in controllers.items()}
        scores = {key: score(rollout, plan, world, settings.tolerance_deg) for key, rollout in rollouts.items()}
        return Pair(condition, seed, world, rollouts, scores)

    cases = itertools.product(settings.conditions, settings.seeds)
    if controller is not None:  # it may keep state, so its runs take turns
        yield from itertools.starmap(run, cases)
        return
    threads = int(os.environ.get("KEEPSIGHT_THREADS", 0)) or min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads, "keepsight-arm") as pool:
        waiting: deque[Future[Pair]] = deque()
        for case in cases:
            waiting.append(pool.submit(run, *case))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def summarise_conditions(pairs: Sequence[PairResult]) -> list[ConditionSummary]:
    """For each condition: each controller's medians and counts, and the median of A / B."""
    summary = []
    for condition, group in itertools.groupby(pairs, lambda pair: pair.condition):
        seeds = list(group)
        errors = np.array([(pair.feedforward.rms_deg, pair.pd.rms_deg) for pair in seeds], float)
        errors = np.nan_to_num(errors, nan=np.inf)
        comparable = np.isfinite(errors).all() and (errors.max(axis=1) > 1e-6).all()  # not rounding against rounding
        ratio = float(np.median(errors[:, 0] / errors[:, 1].clip(1e-6))) if comparable else None
        scores = {key: summarise([pair[key] for pair in seeds]) for key in LABELS if key in seeds[0]}
        summary.append(ConditionSummary(condition, rms_ratio=ratio, **scores))
    return summary
