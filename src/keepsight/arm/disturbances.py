"""Drawing one world from a condition and a seed. Every controller then runs in that same world."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keepsight.arm.model import JOINTS, SIDES, TIMESTEP, TORQUE_LIMITS, Build, limits_for
from keepsight.arm.settings import Condition

if TYPE_CHECKING:
    from keepsight.arm.simulate import Plan

HELD_OUT, DEVELOPMENT = 0, 1
"""Separate families of seeds. Gains are chosen on the second, so whatever seed a user picks is held out."""


class Push(NamedTuple):
    """A force in newtons (right, up) on the middle of a forearm, from one step until before another."""

    start: int
    stop: int
    arm: int
    force: np.ndarray


@dataclass(frozen=True, eq=False)
class World:
    """Everything about a run but its controller.

    Attributes:
        build: the real robot, which the controller does not know.
        forces: N x 2 forearms x 2 newtons (right, up): the pushes at each step.
        noise: N x 8, added to the sensed angles (rad) and speeds (rad/s).
        delay: how many steps old the sensed state is.
        torque_cap: 4 N m.
    """

    build: Build
    pushes: list[Push]
    forces: np.ndarray
    noise: np.ndarray
    delay: int
    torque_cap: np.ndarray


def draw_world(condition: Condition, seed: int, plan: "Plan", family: int = HELD_OUT) -> World:
    """The world of a seed. A seed's pushes are the same whatever else goes wrong."""
    for_build, for_pushes, for_noise = (np.random.default_rng([family, kind, seed]) for kind in range(3))
    steps, joints = plan.torque.shape
    mass, damping, friction = for_build.uniform(-1, 1, (3, joints))
    build = Build(
        1 + condition.mass_error * mass,
        1 + condition.damping_error * damping,
        condition.dry_friction_nm * abs(friction),
        limits_for(plan.q),
    )
    pushes = _pushes(condition, steps, for_pushes)
    forces = np.zeros((steps, len(SIDES), 2))
    for push in pushes:
        forces[push.start : push.stop, push.arm] += push.force
    spread = np.radians([condition.angle_noise_deg, condition.speed_noise_deg_s]).repeat(joints)
    noise = for_noise.standard_normal((steps, 2 * joints)) * spread if spread.any() else np.zeros((steps, 2 * joints))
    return World(build, pushes, forces, noise, round(condition.delay_s / TIMESTEP), _torque_cap(condition, plan.torque))


def _pushes(condition: Condition, steps: int, random: np.random.Generator) -> list[Push]:
    """One push in the first half of each equal slot of the run, which leaves time to recover before the next."""
    count = max(1, int(steps * TIMESTEP / condition.push_every_s)) if condition.push_n else 0
    pushes = []
    for slot in range(count):
        start = int((slot + random.uniform(0.1, 0.5)) * steps / count)
        size, heading = condition.push_n * random.uniform(0.5, 1), random.uniform(0, 2 * np.pi)
        stop = min(start + round(condition.push_s / TIMESTEP), steps)
        force = size * np.array([np.cos(heading), np.sin(heading)])
        pushes.append(Push(start, stop, int(random.integers(len(SIDES))), force))
    return pushes


def _torque_cap(condition: Condition, feedforward: np.ndarray) -> np.ndarray:
    cap = TORQUE_LIMITS
    if condition.torque_cap_share is not None:
        peaks = abs(feedforward).reshape(-1, len(JOINTS) // len(SIDES)).max(axis=0)
        cap = np.minimum(cap, condition.torque_cap_share * np.tile(peaks, len(SIDES)))
    return cap if condition.torque_cap_nm is None else np.minimum(cap, condition.torque_cap_nm)
