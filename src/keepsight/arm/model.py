"""The simulated robot: a fixed torso with two arms of two hinges each, moving in a vertical plane.

The robot faces the viewer, so its left arm is on the right of the picture. MuJoCo's x is right and z is up. A shoulder
is at 0 with the arm hanging, 90 degrees with it out to its own side, and 180 overhead. An elbow is at 0 when straight,
and positive when it bends on in the direction that raises the arm.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keepsight.arm.result import Robot
from keepsight.errors import import_extra

JOINTS = ("left_shoulder", "left_elbow", "right_shoulder", "right_elbow")
SIDES = {"left": 1, "right": -1}
"""Where each arm is along x."""

TIMESTEP = 0.002  # s
HALF_WIDTH = 0.19  # m from the spine to a shoulder
LENGTHS = (0.28, 0.27)  # m: upper arm, forearm
MASSES = np.tile((1.4, 0.8), 2)  # kg
ROTOR_INERTIA = np.tile((0.1, 0.05), 2)  # kg m², as seen through the gearbox
DAMPING = np.tile((3.0, 1.5), 2)  # N m s/rad: the viscous friction of geared joints
TORQUE_LIMITS = np.tile((150.0, 75.0), 2)  # N m
LIMITS_DEG = np.tile(((-95.0, 230.0), (-170.0, 170.0)), (2, 1))
LIMIT_MARGIN_DEG = 5.0  # targets stay this far from the joints' stops


@dataclass(frozen=True, eq=False)
class Build:
    """How one robot differs from the nominal one, with a value for each of `JOINTS`."""

    mass_scale: np.ndarray = field(default_factory=lambda: np.ones(len(JOINTS)))
    damping_scale: np.ndarray = field(default_factory=lambda: np.ones(len(JOINTS)))
    dry_friction_nm: np.ndarray = field(default_factory=lambda: np.zeros(len(JOINTS)))
    limits_deg: np.ndarray = field(default_factory=LIMITS_DEG.copy)

    def xml(self) -> str:
        """The robot in MuJoCo's MJCF. Each motor has gear 1, so its input is the joint's torque in N m."""
        motors = (
            f'    <motor name="{name}" joint="{name}" gear="1" ctrlrange="{-limit:g} {limit:g}"/>'
            for name, limit in zip(JOINTS, TORQUE_LIMITS, strict=True)
        )
        arms = (self._arm(side, 2 * index) for index, side in enumerate(SIDES))
        return _ROBOT.format(timestep=TIMESTEP, arms="\n".join(arms), motors="\n".join(motors))

    def compile(self) -> Any:
        """The `mujoco.MjModel`."""
        return import_extra("mujoco", "arm").MjModel.from_xml_string(self.xml())

    def _arm(self, side: str, shoulder: int) -> str:
        upper, lower = (self._link(joint, -SIDES[side]) for joint in (shoulder, shoulder + 1))
        return _ARM.format(side=side, x=SIDES[side] * HALF_WIDTH, drop=-LENGTHS[0], upper=upper, lower=lower)

    def _link(self, joint: int, axis: int) -> str:
        low, high = self.limits_deg[joint]
        return (
            f'<joint name="{JOINTS[joint]}" axis="0 {axis} 0" range="{low:g} {high:g}" '
            f'armature="{ROTOR_INERTIA[joint]:g}" damping="{DAMPING[joint] * self.damping_scale[joint]:g}" '
            f'frictionloss="{self.dry_friction_nm[joint]:g}"/> '
            f'<geom type="capsule" fromto="0 0 0 0 0 {-LENGTHS[joint % 2]}" size="0.03" '
            f'mass="{MASSES[joint] * self.mass_scale[joint]:g}"/>'
        )


def limits_for(q: np.ndarray) -> np.ndarray:
    """4 x 2 degrees: the joints' stops, moved out where N x 4 target angles take a joint all the way round."""
    low, high = np.degrees(q.min(axis=0)) - LIMIT_MARGIN_DEG, np.degrees(q.max(axis=0)) + LIMIT_MARGIN_DEG
    return np.c_[np.minimum(LIMITS_DEG[:, 0], low), np.maximum(LIMITS_DEG[:, 1], high)].round()


def bone_directions(angles: np.ndarray) -> np.ndarray:
    """From ... x 4 radians, the unit vectors (right, down) of ... x 2 arms x 2 bones."""
    from_hanging = angles.reshape(*angles.shape[:-1], 2, 2).cumsum(axis=-1)
    outward = np.array(list(SIDES.values()))[:, None]
    return np.stack([outward * np.sin(from_hanging), np.cos(from_hanging)], axis=-1)


def robot_constants(xml_sha256: str, limits_deg: np.ndarray) -> Robot:
    convention = "0 is hanging straight; positive raises the arm outward; the robot faces the viewer"
    by_joint = (limits_deg, TORQUE_LIMITS, DAMPING, ROTOR_INERTIA, MASSES, np.tile(LENGTHS, 2))
    return Robot(xml_sha256, [*JOINTS], convention, "semi-implicit Euler", TIMESTEP, 1, *(a.tolist() for a in by_joint))


_ROBOT = """\
<mujoco model="two planar arms">
  <compiler angle="degree" autolimits="true"/>
  <option timestep="{timestep}" integrator="Euler" gravity="0 0 -9.81">
    <flag contact="disable"/>
  </option>
  <size memory="256K"/>
  <worldbody>
    <geom name="torso" type="box" pos="0 0 -0.22" size="0.15 0.06 0.25"/>
{arms}
  </worldbody>
  <actuator>
{motors}
  </actuator>
</mujoco>
"""

_ARM = """\
    <body name="{side}_upper_arm" pos="{x} 0 0">
      {upper}
      <body name="{side}_forearm" pos="0 0 {drop}">
        {lower}
      </body>
    </body>"""
