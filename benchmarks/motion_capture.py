"""The routine checker on motion capture: `python benchmarks/motion_capture.py DATA [SUITE ...]`.

DATA holds ui_prmd.npz (Vakanski et al.), utd_mhad.npz (Chen et al.) and utkinect.npz (Xia et al.). In each, clip i is
points[offsets[i]:offsets[i + 1]], as frames x joints x 3 millimetres.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
from motion_cases import Capture, film, mirror, project, write_cases

from keepsight.errors import InputError
from keepsight.metrics.evaluate_motion import evaluate_motion
from keepsight.motion.poses import Poses
from keepsight.motion.routines.checking.check import check
from keepsight.motion.routines.checking.dtw import check_dtw
from keepsight.motion.routines.learning.learn import learn
from keepsight.motion.routines.routine import Routine

KINECT = np.array([[0, 1, 0], [0, 0, 1], [-1, 0, 0]])
PEOPLE = [1, 2, 3, 4, 7]
DEVELOPED_ON = ["deep_squat", "hurdle_step", "standing_leg_raise", "shoulder_abduction"]
OTHERS = ["inline_lunge", "side_lunge", "shoulder_extension", "shoulder_scaption"]
SINGLE_GESTURES = ["basketball_shoot", "arm_curl", "push", "catch", "throw", "arm_cross", "squat", "lunge"]


def ui_prmd(data: Path) -> Capture:
    return Capture(data / "ui_prmd.npz", np.eye(3))


def utd_mhad(data: Path) -> Capture:
    return Capture(data / "utd_mhad.npz", KINECT, fps=20)


def taught(reference: Poses) -> Routine | None:
    try:
        return learn(reference)
    except InputError:
        return None


def verdict(routine: Routine | None, poses: Poses) -> str:
    """A reference that cannot be learnt leaves every case unknown."""
    return check(routine, poses).verdict if routine else "unknown"


def edited(capture: Capture, people: list[int], actions: list[str], count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = evaluate_motion(write_cases(capture, people, actions, Path(folder), seed=7, count=count))
    print({truth: list(row.values()) for truth, row in report["counts"].items()}, report["steps"], sep="\n")
    print({change: dict(causes) for change, causes in report["causes"].items()})
    right, wrong = ([c["dtw_distance"] for c in report["cases"] if c["truth"] == truth] for truth in ("pass", "fail"))
    limit = np.quantile(right, 0.9)
    print(f"DTW at {limit:.3f} accepts 90% of the right cases and {np.mean(wrong <= limit):.1%} of the wrong ones")


def incorrect_takes(data: Path) -> None:
    """Each person's middle correct take teaches, and the others' correct and incorrect takes are checked."""
    capture, rng = ui_prmd(data), np.random.default_rng(0)
    totals: Counter = Counter()
    for action in capture.data["action_names"].tolist():
        counts: Counter = Counter()
        takes = {
            (p, ok): [film([clip], rng)[0] for clip in capture.takes(p, action, ok)] for p in PEOPLE for ok in (1, 0)
        }
        for teacher in (person for person in PEOPLE if takes[person, 1]):
            routine = taught(takes[teacher, 1][len(takes[teacher, 1]) // 2])
            for (person, ok), own in takes.items():
                if person != teacher:
                    counts.update((("incorrect", "correct")[ok], verdict(routine, poses)) for poses in own)
        print(action, sorted(counts.items()))
        totals += counts
    print("all", sorted(totals.items()))


def natural_swaps(data: Path) -> None:
    """UTKinect, whole and from throw to pull, where three of its 20 recordings swap two actions.

    People rest for up to half a minute between actions, so pauses are allowed. Frame numbers are taken as 30 a second.
    """
    capture, rng = Capture(data / "utkinect.npz", KINECT), np.random.default_rng(0)
    segments, offsets, people = (capture.data[key] for key in ("segments", "offsets", "subject"))
    for label, actions in (("whole", slice(0, 10)), ("throw, push, pull", slice(5, 8))):
        takes, counts = [], Counter()
        for i, own in enumerate(segments[:, actions]):
            frames, first = np.unique(capture.data["frame_number"][offsets[i] : offsets[i + 1]], return_index=True)
            keep = (frames >= own.min() - 20) & (frames <= own.max() + 40)
            clip = capture.raw(i)[first][keep]
            clip = clip * (1, -1, 1) if np.median(clip[:, 1, 1] - clip[:, 2, 1]) < 0 else clip
            takes.append((project(clip, frames[keep] / 30, 0, rng), bool((np.diff(own[:, 0]) > 0).all())))
        for teacher, (reference, in_order) in enumerate(takes):
            routine = (routine := taught(reference)) and routine.changed(max_pause=60)
            for student, (poses, right) in enumerate(takes):
                if in_order and people[student] != people[teacher]:
                    counts["in order" if right else "swapped", verdict(routine, poses)] += 1
        print(label, sorted(counts.items()))


def directions(data: Path) -> None:
    """Whether a gesture passes for its reverse."""
    capture, rng = utd_mhad(data), np.random.default_rng(0)
    for pair in (("swipe_left", "swipe_right"), ("draw_circle_cw", "draw_circle_ccw")):
        takes = {(p, action): film(capture.takes(p, action)[:1], rng)[0] for p in (5, 6, 7, 8) for action in pair}
        counts: Counter = Counter()
        for (teacher, shown), (student, done) in permutations(takes, 2):
            if teacher != student:
                found = verdict(taught(takes[teacher, shown]), takes[student, done])
                counts["same" if shown == done else "reverse", found] += 1
        print(pair, sorted(counts.items()))


def speed(data: Path) -> None:
    """Ten minutes of poses, against a routine as long, one with a step missing, and one of five steps."""
    capture, rng = ui_prmd(data), np.random.default_rng(0)
    rounds = [[capture.takes(person, action)[0] for action in DEVELOPED_ON] for person in (2, 4)]
    shown, done = ([*clips, mirror(clips[-1])] * 60 for clips in rounds)
    count = int(np.searchsorted(np.cumsum([len(clip) + 10 for clip in done]), 600 * 25)) + 1
    reference, right, wrong = (film(c, rng)[0] for c in (shown[:count], done[:count], done[:50] + done[51:count]))
    began = time.perf_counter()
    long = learn(reference)
    print(f"learning {len(long.steps)} steps: {time.perf_counter() - began:.2f} s")
    short = learn(film(shown[:5], rng)[0]).changed(extra_repetitions=True)
    runs = {
        "right": lambda: check(long, right),
        "a step missing": lambda: check(long, wrong),
        "five steps, repeated": lambda: check(short, right),
        "DTW": lambda: check_dtw(reference, right),
    }
    for label, run in runs.items():
        seconds = []
        for _ in range(7):
            began = time.perf_counter()
            result = run()
            seconds.append(time.perf_counter() - began)
        print(f"{label}: {result.verdict} in {np.median(seconds):.3f} s for {right.duration:.0f} s of poses")


SUITES = {
    "developed": lambda data: edited(ui_prmd(data), PEOPLE, DEVELOPED_ON, 10),
    "others": lambda data: edited(ui_prmd(data), PEOPLE, OTHERS, 10),
    "gestures": lambda data: edited(utd_mhad(data), [5, 6, 7, 8], SINGLE_GESTURES, 12),
    "incorrect": incorrect_takes,
    "swaps": natural_swaps,
    "directions": directions,
    "speed": speed,
}

if __name__ == "__main__":
    for suite in sys.argv[2:] or SUITES:
        print(f"== {suite}")
        SUITES[suite](Path(sys.argv[1]))
