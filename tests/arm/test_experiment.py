import numpy as np
import pytest

from keepsight.arm.disturbances import DEVELOPMENT, Push, World, draw_world
from keepsight.arm.experiment import run_pairs, summarise_conditions
from keepsight.arm.model import HALF_WIDTH, LENGTHS, TIMESTEP, TORQUE_LIMITS, Build, bone_directions
from keepsight.arm.scores import score
from keepsight.arm.settings import CONDITIONS, ArmSettings, Gains
from keepsight.arm.simulate import Plan, Rollout, make_plan
from keepsight.arm.targets import make_targets
from keepsight.errors import InputError

mujoco = pytest.importorskip("mujoco")


@pytest.fixture(scope="module")
def plan(person, waving):
    return make_plan(make_targets(person(waving)))


def one_pair(plan, condition, controller=None):
    (pair,) = run_pairs(plan, ArmSettings(seeds=(3,), conditions={condition: {}}), controller)
    return pair


def test_the_robot_has_torque_motors_and_the_drawn_geometry():
    model = Build().compile()
    assert (model.nq, model.nu, model.actuator_biastype.tolist()) == (4, 4, [0] * 4)
    data = mujoco.MjData(model)
    data.qpos[:] = angles = np.radians([90, 40, 160, -70])
    mujoco.mj_kinematics(model, data)
    for side, x, (upper, lower) in zip(("left", "right"), (1, -1), bone_directions(angles), strict=True):
        middle = np.array([x * HALF_WIDTH, 0]) + upper * LENGTHS[0] + lower * LENGTHS[1] / 2
        np.testing.assert_allclose(data.body(f"{side}_forearm").xipos[::2] * (1, -1), middle, atol=1e-9)


@pytest.mark.parametrize("movement", ["overhead", "wild"])
def test_feedforward_alone_tracks_for_fifteen_seconds(person, movement):
    noise = np.random.default_rng(0).normal(0, 1, (451, 4))
    degrees = np.array([180, 0, 180, 0]) + noise if movement == "overhead" else 90 * noise[:76].repeat(6, axis=0)[:451]
    scores = one_pair(make_plan(make_targets(person(degrees))), "nominal").scores
    assert max(scores[key]["rms_deg"] for key in scores) < 0.1
    assert scores["feedforward"]["saturated_share"] == 0


@pytest.mark.parametrize(("key", "gains"), [("feedforward", Gains(kp=0, kd=0)), ("pd", Gains())])
def test_a_run_equals_the_control_law_written_plainly(plan, key, gains):
    pair = one_pair(plan, "all")
    world, model = pair.world, mujoco.MjModel.from_xml_string(pair.world.build.xml())
    data, states = mujoco.MjData(model), []
    data.qpos[:], data.qvel[:] = plan.q[0], plan.qd[0]
    for k in range(len(plan.q)):
        states.append(np.r_[data.qpos, data.qvel])
        q, qd = np.split(states[max(k - 3, 0)] + world.noise[k], 2)
        wanted = plan.torque[k] + (gains.kp * (plan.q[k] - q) + gains.kd * (plan.qd[k] - qd))
        data.ctrl[:] = wanted.clip(-world.torque_cap, world.torque_cap)
        for side, force in zip(("left", "right"), world.forces[k], strict=True):
            data.body(f"{side}_forearm").xfrc_applied[[0, 2]] = force
        mujoco.mj_step(model, data)
    np.testing.assert_allclose(pair.rollouts[key].state, states, atol=1e-8)
    rms = np.degrees(np.sqrt(np.mean((np.array(states)[:, :4] - plan.q) ** 2)))
    assert pair.scores[key]["rms_deg"] == pytest.approx(rms)


def test_feedback_rejects_pushes_and_model_error(plan):
    pairs = [pair.result() for pair in run_pairs(plan, ArmSettings())]
    summary = {each["condition"]: each for each in summarise_conditions(pairs)}
    assert list(summary) == ["nominal", "pushes", "model_error", "sensor", "torque_cap", "all"]
    assert min(summary[name]["rms_ratio"] for name in ("pushes", "model_error")) > 20
    assert summary["nominal"]["rms_ratio"] is None
    assert summary["sensor"]["feedforward"]["rms_deg"] < 1e-6 < summary["sensor"]["pd"]["rms_deg"]
    assert all(pair["pd"]["saturated_share"] > 0 for pair in pairs if pair["condition"] == "torque_cap")
    assert all(p["difference"]["rms_deg"] == p["feedforward"]["rms_deg"] - p["pd"]["rms_deg"] for p in pairs)


def test_a_seed_fixes_the_pushes_and_development_seeds_are_apart(plan):
    def forces(condition, *seed):
        return draw_world(CONDITIONS[condition], seed[0], plan, *seed[1:]).forces.tolist()

    assert forces("pushes", 1) == forces("all", 1)
    assert forces("pushes", 2) != forces("pushes", 1) != forces("pushes", 1, DEVELOPMENT)


def test_a_python_controller_meets_the_same_world(plan):
    class OwnPD:
        resets = 0

        def reset(self):
            self.resets += 1

        def __call__(self, now):
            wanted = now.tau_ff + ((800, 200) * 2 * (now.q_ref - now.q) + (14, 3.5) * 2 * (now.qd_ref - now.qd))
            now.q_ref[:] = 0
            return wanted

    pair = one_pair(plan, "all", controller := OwnPD())
    np.testing.assert_allclose(pair.rollouts["custom"].state, pair.rollouts["pd"].state, atol=1e-8)
    assert controller.resets == 1
    assert plan.q.any()
    with pytest.raises(InputError, match="must return 4 torques"):
        one_pair(plan, "nominal", lambda now: 1.0)


def test_divergence_is_a_recorded_failure(plan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = one_pair(plan, "pushes", lambda now: now.tau_ff * (np.nan if now.time >= 0.1 else 1)).result()
    failed = result["custom"]
    assert (failed["diverged"], failed["diverged_at_s"], failed["rms_deg"]) == (True, 0.1, None)
    assert (failed["unrecovered_pushes"], result["difference_custom"]["rms_deg"]) == (1, None)
    assert summarise_conditions([result])[0]["custom"]["diverged"] == 1
    storm = {"storm": {"push_n": 1e6, "push_s": 1, "damping_error": 1, "mass_error": 0.9}}
    assert all(pair.scores["feedforward"]["diverged"] for pair in run_pairs(plan, ArmSettings(conditions=storm)))
    assert not list(tmp_path.iterdir())  # MuJoCo logs to a file when it has to reset a run itself


def test_measures_of_a_known_trajectory():
    steps, zeros = 1000, np.zeros((1000, 4))
    q, torque = zeros.copy(), zeros.copy()
    q[100:300, 0], q[900:, 1], torque[:50, 2] = np.radians(10), np.radians(175), -TORQUE_LIMITS[2]
    pushes = [Push(100, 150, 0, np.ones(2)), Push(880, 900, 0, np.ones(2))]
    world = World(Build(), pushes, np.zeros((steps, 2, 2)), np.zeros((steps, 8)), 0, TORQUE_LIMITS)
    result = score(Rollout(np.hstack([q, zeros]), torque, steps), Plan(zeros, zeros, zeros), world, 2.0)
    expected = {
        "rms_deg": np.sqrt((200 * 10**2 + 100 * 175**2) / 4000),
        "p95_deg": 10,
        "max_deg": 175,
        "iae_deg_s": (200 * 10 + 100 * 175) * TIMESTEP,
        "within_tolerance_share": 0.7,
        "saturated_share": 0.05,
        "limit_violation_s": 0.2,
        "limit_violation_deg": 5,
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert result["recoveries"] == [{"seconds": 0.3, "censored": False}, {"seconds": 0.2, "censored": True}]
    assert result["timed_out"]
    assert result["joints"]["left_shoulder"]["within_tolerance_share"] == 0.8
