"""Inverse dynamics, and one run of one controller. After the start, only `mj_step` moves the state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keepsight.arm.disturbances import World
from keepsight.arm.engine import bound, call
from keepsight.arm.model import JOINTS, SIDES, TIMESTEP, Build, limits_for
from keepsight.arm.settings import Gains
from keepsight.arm.targets import Targets
from keepsight.errors import InputError, import_extra
from keepsight.jit import kernel

RUNAWAY_SPEED = 200.0
"""A run has diverged once a joint exceeds this many rad/s, which is four times what the motors can sustain."""

_N = len(JOINTS)


class Reading(NamedTuple):
    """What a controller knows at one step: seconds, then four values each in rad, rad/s and N m.

    `q` and `qd` are the encoders' readings, with the condition's noise and delay.
    """

    time: float
    q: np.ndarray
    qd: np.ndarray
    q_ref: np.ndarray
    qd_ref: np.ndarray
    tau_ff: np.ndarray


Controller = Callable[[Reading], ArrayLike]
"""Returns four torques in N m, which are then clamped. If it has a `reset` method, that is called before each run."""


class Plan(NamedTuple):
    """The targets and their feedforward torques, each N x 4."""

    q: np.ndarray
    qd: np.ndarray
    torque: np.ndarray


@dataclass(frozen=True, eq=False)
class Rollout:
    """The state before each step (N x 8: angles, then speeds) and the torque applied in it; NaN once diverged."""

    state: np.ndarray
    torque: np.ndarray
    steps: int

    @property
    def q(self) -> np.ndarray:
        return self.state[:, :_N]

    @property
    def diverged(self) -> bool:
        return self.steps < len(self.state)


class _Robot(NamedTuple):
    """Views of MuJoCo's own arrays."""

    qpos: np.ndarray
    qvel: np.ndarray
    ctrl: np.ndarray
    body_forces: np.ndarray
    forearms: np.ndarray


class _Run(NamedTuple):
    forces: np.ndarray
    noise: np.ndarray
    delay: int
    cap: np.ndarray
    state: np.ndarray
    torque: np.ndarray
    sensed: np.ndarray


def make_plan(targets: Targets) -> Plan:
    """Inverse dynamics of the nominal robot along the targets, exact for the discrete integrator."""
    mujoco = import_extra("mujoco", "arm")
    model = Build(limits_deg=limits_for(targets.q)).compile()
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_INVDISCRETE.value
    data, speeds = mujoco.MjData(model), targets.qd
    plan = Plan(np.ascontiguousarray(targets.q), speeds, np.empty_like(speeds))
    accelerations = np.diff(speeds, axis=0, append=speeds[-1:]) / TIMESTEP
    _invert(bound("mj_inverse", model, data), plan, accelerations, data.qpos, data.qvel, data.qacc, data.qfrc_inverse)
    return plan


def simulate(model: Any, plan: Plan, world: World, controller: Gains | Controller) -> Rollout:
    """Run PD gains, which may be zero, or a user's controller on the compiled `world.build`."""
    data, steps = import_extra("mujoco", "arm").MjData(model), len(plan.q)
    data.qpos[:], data.qvel[:] = plan.q[0], plan.qd[0]
    forearms = np.array([model.body(f"{side}_forearm").id for side in SIDES])
    robot, step = _Robot(data.qpos, data.qvel, data.ctrl, data.xfrc_applied, forearms), bound("mj_step", model, data)
    state, torque = np.full((steps, 2 * _N), np.nan), np.full((steps, _N), np.nan)
    run = _Run(world.forces, world.noise, world.delay, world.torque_cap, state, torque, np.empty(2 * _N))
    if isinstance(controller, Gains):
        done = _run_pd(step, robot, run, plan, np.array(controller.kp), np.array(controller.kd))
    else:
        done = _run_python(step, robot, run, plan, controller)
    return Rollout(state, torque, done)


def _run_python(step: tuple[int, int, int], robot: _Robot, run: _Run, plan: Plan, controller: Controller) -> int:
    getattr(controller, "reset", lambda: None)()
    for k, row in enumerate(np.stack(plan, axis=1)):  # a copy, so that a controller cannot change the plan
        _sense(robot, run, k)
        wanted = np.array(controller(Reading(k * TIMESTEP, *run.sensed.reshape(2, _N).copy(), *row)), float)
        if wanted.shape != (_N,):
            raise InputError(
                f"a controller must return {_N} torques, for {', '.join(JOINTS)}, not shape {wanted.shape}"
            )
        if not _advance(step, robot, run, k, wanted):
            return k
    return len(plan.q)


@kernel
def _run_pd(step: tuple[int, int, int], robot: _Robot, run: _Run, plan: Plan, kp: np.ndarray, kd: np.ndarray) -> int:
    wanted = np.empty(_N)
    for k in range(len(plan.q)):
        _sense(robot, run, k)
        for j in range(_N):
            feedback = kp[j] * (plan.q[k, j] - run.sensed[j]) + kd[j] * (plan.qd[k, j] - run.sensed[_N + j])
            wanted[j] = plan.torque[k, j] + feedback
        if not _advance(step, robot, run, k, wanted):
            return k
    return len(plan.q)


@kernel(inline="always")
def _sense(robot: _Robot, run: _Run, k: int) -> None:
    """Record the true state, and read the encoders."""
    for j in range(_N):
        run.state[k, j], run.state[k, _N + j] = robot.qpos[j], robot.qvel[j]
    for j in range(2 * _N):
        run.sensed[j] = run.state[max(k - run.delay, 0), j] + run.noise[k, j]


@kernel(inline="always")
def _advance(step: tuple[int, int, int], robot: _Robot, run: _Run, k: int, wanted: np.ndarray) -> bool:
    """Clamp the torques, push, and step. False if the run has diverged, before MuJoCo would silently reset it."""
    for j in range(_N):
        if not (np.isfinite(wanted[j]) and abs(robot.qvel[j]) < RUNAWAY_SPEED):
            return False
        robot.ctrl[j] = run.torque[k, j] = min(max(wanted[j], -run.cap[j]), run.cap[j])
    for arm in range(len(robot.forearms)):
        robot.body_forces[robot.forearms[arm], 0] = run.forces[k, arm, 0]
        robot.body_forces[robot.forearms[arm], 2] = run.forces[k, arm, 1]
    call(step)
    return True


@kernel
def _invert(
    inverse: tuple[int, int, int],
    plan: Plan,
    accelerations: np.ndarray,
    qpos: np.ndarray,
    qvel: np.ndarray,
    qacc: np.ndarray,
    needed: np.ndarray,
) -> None:
    for k in range(len(plan.q)):
        for j in range(_N):
            qpos[j], qvel[j], qacc[j] = plan.q[k, j], plan.qd[k, j], accelerations[k, j]
        call(inverse)
        for j in range(_N):
            plan.torque[k, j] = needed[j]
