"""The data files of an arm run: the table of pairs, the targets, and every step of every run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.arm.experiment import Pair
from keepsight.arm.model import JOINTS
from keepsight.arm.result import PairResult
from keepsight.arm.scores import MEASURES
from keepsight.arm.simulate import Plan
from keepsight.arm.targets import Targets
from keepsight.files import atomic_path
from keepsight.tables.table import write_table

FORMAT_VERSION = 1
_ROWS = {"feedforward": "A", "pd": "B", "difference": "A - B", "custom": "C", "difference_custom": "A - C"}
_COLUMNS = (*MEASURES, "timed_out", "diverged", "steps_completed")


def write_pairs(path: Path, pairs: Sequence[PairResult]) -> None:
    """A row for each pair, controller or difference, and joint, with "all" for the four together."""

    def rows() -> Iterator[list[Any]]:
        for pair in pairs:
            for key in (key for key in _ROWS if key in pair):
                for joint, values in {"all": pair[key], **pair[key].joints}.items():
                    yield [pair.condition, pair.seed, _ROWS[key], joint, *map(values.get, _COLUMNS)]

    write_table(path, ("condition", "seed", "controller", "joint", *_COLUMNS), rows())


def write_targets(path: Path, targets: Targets, plan: Plan) -> None:
    """What every pair shares, at each step: the targets, their feedforward torques, and where they were altered."""
    flags = {"bridged": targets.bridged, "clipped": targets.clipped, "slowed": targets.slowed}
    _save(path, time=targets.times, q_ref=plan.q, qd_ref=plan.qd, tau_ff=plan.torque, **flags)


def write_steps(path: Path, pair: Pair) -> None:
    """One pair's robot, disturbances, states and torques. Torques and forces are exact, so a run can be replayed."""
    world = pair.world
    arrays = {"xml": world.build.xml(), "push_force": world.forces, "sensor_noise": world.noise.astype(np.float32)}
    for key, rollout in pair.rollouts.items():
        q, qd = np.split(rollout.state.astype(np.float32), 2, axis=1)
        arrays |= {f"{key}_q": q, f"{key}_qd": qd, f"{key}_torque": rollout.torque}
    _save(path, **arrays)


def _save(path: Path, **arrays: Any) -> None:
    with atomic_path(path) as scratch:
        np.savez(scratch, format_version=FORMAT_VERSION, joints=JOINTS, **arrays)
