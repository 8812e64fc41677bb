"""The simulated arm's figures: errors on held-out seeds, speed against bare `mj_step`, and the choice of gains.

python benchmarks/arm.py errors CLIP...   videos or pose files, of which the first 15 s are used
python benchmarks/arm.py speed CLIP
python benchmarks/arm.py gains CLIP...    on development seeds only
"""

import argparse
import itertools
import os
import statistics
import time
from pathlib import Path

import mujoco
import numpy as np

from keepsight.arm.disturbances import DEVELOPMENT, draw_world
from keepsight.arm.experiment import run_pairs, summarise_conditions
from keepsight.arm.model import Build
from keepsight.arm.settings import CONDITIONS, ArmSettings, Condition, Gains
from keepsight.arm.simulate import make_plan, simulate
from keepsight.arm.targets import make_targets
from keepsight.cli.common import print_table
from keepsight.motion.estimation.load import load_poses


def targets_of(clip):
    poses = load_poses(clip)
    return make_targets(poses[poses.times - poses.times[0] <= 15])


def errors(clips):
    rows, everything = [], []
    for clip in clips:
        targets = targets_of(clip)
        pairs = [pair.result() for pair in run_pairs(make_plan(targets), ArmSettings())]
        by_name, made = {each["condition"]: each for each in summarise_conditions(pairs)}, targets.summary()
        nominal = (f"{by_name['nominal'][key]['rms_deg']:.0e}" for key in ("feedforward", "pd"))
        ratios = (f"{by_name[name]['rms_ratio']:.0f}" for name in ("pushes", "model_error"))
        shares = (f"{made[f'{kind}_share']:.1%}" for kind in ("bridged", "clipped", "slowed"))
        rows.append(["/".join(Path(clip).parts[-2:]), *nominal, *ratios, *shares, made["deviation_deg"]])
        everything += pairs
    header = ["clip", "nominal A", "nominal B", "A/B pushes", "A/B model", "bridged", "clipped", "slowed", "deviation"]
    print_table(header, rows)
    everything.sort(key=lambda pair: list(CONDITIONS).index(pair["condition"]))
    keys = list(itertools.product(("rms_deg", "timed_out", "unrecovered_pushes", "diverged"), ("feedforward", "pd")))
    rows = [
        [each["condition"], each["rms_ratio"], each["pd"]["runs"], each["pd"]["pushes"], *(each[c][m] for m, c in keys)]
        for each in summarise_conditions(everything)
    ]
    print_table(["condition", "A/B", "runs", "pushes", *(f"{measure} {key}" for measure, key in keys)], rows)


def speed(clips):
    """Ours is the whole experiment: inverse dynamics, drawing and compiling each world, both runs, and their scores."""
    targets, settings = targets_of(clips[0]), ArmSettings()
    steps = len(targets.q) * 2 * len(settings.conditions) * len(settings.seeds)
    model = Build().compile()

    def bare():
        data, step = mujoco.MjData(model), mujoco.mj_step
        data.qpos[:] = targets.q[0]
        for _ in range(steps):
            step(model, data)

    def ours(threads):
        os.environ["KEEPSIGHT_THREADS"] = str(threads)
        return [pair.result() for pair in run_pairs(make_plan(targets), settings)]

    ours(0)
    ways = {"bare mj_step": bare, "keepsight": lambda: ours(0), "keepsight, one thread": lambda: ours(1)}
    seconds = {name: [] for name in ways}
    for _, (name, way) in itertools.product(range(3), ways.items()):
        start = time.perf_counter()
        way()
        seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(values) for name, values in seconds.items()}
    rows = [[name, value, value / medians["bare mj_step"]] for name, value in medians.items()]
    print_table(["", "seconds", "ratio"], rows, f"{steps} steps")


def gains(clips):
    """The rule: the least error over the disturbed conditions, among gains that also bear twice the sensor delay."""
    plans = [make_plan(targets_of(clip)) for clip in clips]
    conditions = [condition for name, condition in CONDITIONS.items() if name != "nominal"]
    late = Condition(delay_s=2 * CONDITIONS["sensor"].delay_s, mass_error=CONDITIONS["model_error"].mass_error)

    def mean_error(chosen, among):
        logs = []
        for seed, (plan, condition) in enumerate(itertools.product(plans, among)):
            world = draw_world(condition, seed, plan, DEVELOPMENT)
            logs.append(np.log(np.mean((simulate(world.build.compile(), plan, world, chosen).q - plan.q) ** 2)) / 2)
        return float(np.degrees(np.exp(np.mean(logs))))

    rows = []
    for kp, kd in itertools.product((200, 400, 800, 1600), (7, 14, 20, 28)):
        chosen = Gains(kp=(kp, kp / 4), kd=(kd, kd / 4))
        rows.append([kp, kd, mean_error(chosen, conditions), mean_error(chosen, [late])])
    bearable = 1.5 * min(row[3] for row in rows)
    best = min((row for row in rows if row[3] <= bearable), key=lambda row: row[2])
    print_table(["shoulder kp", "shoulder kd", "RMS, geometric mean", "at twice the delay"], rows)
    print(f"Chosen: kp {best[0]}, kd {best[1]} at the shoulders, and a quarter of each at the elbows.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=["errors", "speed", "gains"])
    parser.add_argument("clips", nargs="+")
    arguments = parser.parse_args()
    globals()[arguments.figure](arguments.clips)
