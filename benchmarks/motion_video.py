"""The routine checker from pixels: `python benchmarks/motion_video.py VIDEOS OUT`.

VIDEOS holds jumping_jacks/ (one person a clip) and utd_basketball/ (Chen et al.). Clips are cut and edited into new
videos, whose poses are estimated afresh, and everybody teaches everybody else. The cuts are model-labelled: they
are the moments at which the pose model sees the arms lowest.
"""

import sys
from itertools import pairwise, permutations
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import find_peaks

from keepsight.metrics.evaluate_motion import evaluate_motion
from keepsight.motion.estimation.load import load_poses
from keepsight.motion.pose_file import write_poses
from keepsight.motion.poses import INDEX, Poses
from keepsight.tables.table import write_table
from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter

FPS, SIDE = 25, 640
TRUTHS = {"plain": "pass", "hidden": "unknown"}
Frames = list[np.ndarray]


def frames_of(path: Path) -> Frames:
    """The video at `FPS`, padded to a square so that clips can be joined."""
    times, images = zip(*((frame.time, frame.image) for frame in VideoReader(path)), strict=True)
    top, left = ((SIDE - side) // 2 for side in images[0].shape[:2])
    padded = [cv2.copyMakeBorder(image, top, top, left, left, cv2.BORDER_CONSTANT) for image in images]
    return [padded[i] for i in np.searchsorted(times, np.arange(0, times[-1], 1 / FPS))]


def jacks_of(path: Path) -> list[Frames]:
    """Four jumping jacks in a row: the last, as clips open with titles and close-ups."""
    poses, frames = load_poses(path), frames_of(path)
    lift = poses.points[:, INDEX["left_shoulder"], 1] - poses.points[:, INDEX["left_elbow"], 1]
    lift = np.interp(np.arange(len(frames)) / FPS, poses.times[np.isfinite(lift)], lift[np.isfinite(lift)])
    peaks = find_peaks(lift, prominence=0.4 * np.ptp(np.percentile(lift, (5, 95))), distance=FPS // 2)[0][-4:]
    half = round(np.median(np.diff(peaks)) / 2)
    cuts = [max(peaks[0] - half, 0), *((peaks[1:] + peaks[:-1]) // 2), peaks[-1] + half]
    return [frames[a:b] for a, b in pairwise(cuts)]


def frozen(frames: Frames) -> Frames:
    middle = len(frames) // 2
    return frames[:middle] + frames[middle : middle + 1] * 5 * FPS + frames[middle:]


def covered(frames: Frames) -> Frames:
    return [np.zeros_like(frame) for frame in frames]


def performances(videos: Path) -> dict[str, dict[str, dict[str, Frames]]]:
    """For each routine and performer, the frames of each change."""
    jacks = {path.stem: jacks_of(path) for path in sorted((videos / "jumping_jacks").glob("*.mp4"))}
    throws = {path.stem[3:]: frames_of(path) for path in sorted((videos / "utd_basketball").glob("*.mp4"))}
    return {
        "jacks": {
            person: {
                "plain": a + b + c + d,
                "skips": a + b + d,
                "repeats": a + b + b + c + d,
                "freezes": a + frozen(b) + c + d,
                "hidden": a + covered(b) + c + d,
            }
            for person, (a, b, c, d) in jacks.items()
        },
        "throw": {
            take: {
                "plain": throw,
                "skips": throw[:5] * 10,
                "repeats": throw + throw,
                "freezes": frozen(throw),
                "stops": throw[: len(throw) // 2],
            }
            for take, throw in throws.items()
        },
    }


def estimate(frames: Frames, path: Path) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with VideoWriter(path.with_suffix(".mp4"), FPS) as writer:
            for index, frame in enumerate(frames):
                writer.write(frame, index / FPS)
        write_poses(path, load_poses(path.with_suffix(".mp4")))


def join(parts: list[Path], path: Path) -> None:
    """One pose file after another. The videos show two people, and the pose estimator would stay with the first."""
    poses = [load_poses(part) for part in parts]
    points, confidence = (np.concatenate([getattr(p, field) for p in poses]) for field in ("points", "confidence"))
    write_poses(path, Poses(np.arange(len(points)) / FPS, points, confidence))


def score(folder: Path, people: dict[str, list[str]]) -> None:
    """Everybody teaches everybody else, but not another take of themselves."""
    rows = [
        (f"{student}-{change}.csv", f"{teacher}-plain.csv", student, change, TRUTHS.get(change, "fail"))
        for teacher, student in permutations(people, 2)
        for change in people[student]
        if teacher[:2] != student[:2]
    ]
    write_table(folder / "labels.csv", ("candidate", "reference", "performer", "change", "truth"), rows)
    report = evaluate_motion(folder / "labels.csv")
    print(folder.name, {truth: list(row.values()) for truth, row in report["counts"].items()})
    print({change: dict(causes) for change, causes in report["causes"].items()})
    print("DTW", {truth: list(row.values()) for truth, row in report["dtw"]["counts"].items()})


def main(videos: Path, out: Path) -> None:
    made = performances(videos)
    for routine, people in made.items():
        for person, changes in people.items():
            for change, frames in changes.items():
                estimate(frames, out / routine / f"{person}-{change}.csv")
        score(out / routine, {person: list(changes) for person, changes in people.items()})
    pairs = dict(zip(made["jacks"], made["throw"], strict=False))
    for person, take in pairs.items():
        jacks, throw = out / f"jacks/{person}-plain.csv", out / f"throw/{take}-plain.csv"
        join([jacks, throw], out / f"both/{person}-plain.csv")
        join([throw, jacks], out / f"both/{person}-swaps.csv")
    score(out / "both", {person: ["plain", "swaps"] for person in pairs})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
