"""Turn motion capture into labelled routine cases: one person teaches, and others perform rightly and wrongly.

A clip is frames x 13 joints x 3 millimetres: forwards, to the person's left, and up. The labels follow from the edits.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keepsight.motion.pose_file import write_poses
from keepsight.motion.poses import INDEX, JOINTS, Poses
from keepsight.tables.table import write_table

FPS = 25
NAMES = ("nose", *JOINTS[INDEX["left_shoulder"] :])
OTHER_SIDE = [0, *(i + 1 if i % 2 else i - 1 for i in range(1, len(NAMES)))]
HIPS, HANDS_AND_FEET = [7, 8], np.array([[5, 6], [11, 12]])
HEADER = ("candidate", "reference", "performer", "change", "truth", "reference_from", "reference_to", "steps")


class Capture:
    """The clips of one .npz file. `axes` turns its coordinates into ours."""

    def __init__(self, path: Path, axes: np.ndarray, fps: float = FPS) -> None:
        self.data, self.axes, self.fps = dict(np.load(path)), axes, fps
        self.columns = [self.data["joints"].tolist().index(name.replace("nose", "head")) for name in NAMES]

    def raw(self, index: int) -> np.ndarray:
        frames = slice(*self.data["offsets"][index : index + 2])
        clip = self.data["points"][frames][:, self.columns] @ self.axes
        return clip[self.data["valid"][frames][:, self.columns].all(axis=1)] if "valid" in self.data else clip

    def takes(self, person: int, action: str, correct: bool = True) -> list[np.ndarray]:
        """A person's whole takes of an action, facing forwards, and done with the right side if one side leads."""
        data = self.data
        wanted = (data["subject"] == person) & (data["action"] == data["action_names"].tolist().index(action) + 1)
        clips = [self.raw(i) for i in np.flatnonzero(wanted & (data.get("correct", True) == correct))]
        return [stretch(_right_handed(_facing(clip)), FPS / self.fps) for clip in clips if len(clip) >= 20]


def _facing(clip: np.ndarray) -> np.ndarray:
    across = np.subtract(*clip[0, HIPS])
    clip = turn(clip - clip[0, HIPS].mean(axis=0), np.arctan2(across[0], across[1]))
    return clip - (0, 0, clip[0, 11:, 2].min())


def _right_handed(clip: np.ndarray) -> np.ndarray:
    if abs(stride := clip[0, 11, 0] - clip[0, 12, 0]) > 250:
        return mirror(clip) if stride > 0 else clip
    travel = np.linalg.norm(clip - clip[0], axis=2).max(axis=0)[HANDS_AND_FEET].sum(axis=0)
    sway = clip[:, HIPS, 1].mean(axis=1)
    return mirror(clip) if travel[0] > 1.3 * travel[1] or sway.max() > max(-sway.min(), 150) else clip


def mirror(clip: np.ndarray) -> np.ndarray:
    return clip[:, OTHER_SIDE] * (1, -1, 1)


def turn(clip: np.ndarray, angle: float) -> np.ndarray:
    flat = (clip[..., 0] + 1j * clip[..., 1]) * np.exp(1j * angle)
    return np.stack([flat.real, flat.imag, clip[..., 2]], axis=-1)


def stretch(clip: np.ndarray, factor: float) -> np.ndarray:
    low, share = np.divmod(np.linspace(0, len(clip) - 1.001, max(round(len(clip) * factor), 2)), 1)
    low, share = low.astype(int), share[:, None, None]
    return (1 - share) * clip[low] + share * clip[low + 1]


def still(pose: np.ndarray, seconds: float) -> np.ndarray:
    return np.tile(pose, (round(seconds * FPS), 1, 1))


def moving(clip: np.ndarray) -> np.ndarray:
    """The first and last frame in which some joint is 15% of its way from both the first and the last pose."""
    away = np.linalg.norm(clip[:, None] - clip[[0, -1]], axis=3).max(axis=2).min(axis=1)
    return np.flatnonzero(away >= 0.15 * away.max())[[0, -1]] if np.isfinite(away).all() else np.array([0, 0])


def project(clip: np.ndarray, times: np.ndarray, degrees: float, rng: np.random.Generator) -> Poses:
    """What a camera at this angle sees, at some size and with 7 mm of jitter."""
    seen = turn(clip, np.radians(-degrees)) + rng.normal(0, 7, clip.shape)
    points = np.full((len(clip), len(JOINTS), 2), np.nan)
    points[:, [INDEX[name] for name in NAMES]] = seen[..., 1:] * (1, -1) * rng.uniform(0.2, 0.35) + (640, 700)
    return Poses(times, points, np.isfinite(points[..., 0]).astype(float))


def film(clips: list[np.ndarray], rng: np.random.Generator) -> tuple[Poses, np.ndarray]:
    """The clips joined by 0.4 s blends and seen from about 35 degrees, with the seconds in which each one moves."""
    parts, spans = [still(clips[0][0], 0.6)], []
    for clip in clips:
        parts.append(np.linspace(parts[-1][-1], clip[0], 10))
        spans.append((sum(map(len, parts)) + moving(clip)) / FPS)
        parts.append(clip)
    whole = np.concatenate([*parts, still(parts[-1][-1], 0.6)])
    return project(whole, np.arange(len(whole)) / FPS, rng.uniform(28, 42), rng), np.array(spans)


def edits(clips: list[np.ndarray], rng: np.random.Generator) -> Iterator[tuple[str, str, int | None, list[np.ndarray]]]:
    """The change, the truth, the index of the edited exercise, and the clips."""
    yield "plain", "pass", None, clips
    yield "slow", "pass", None, [stretch(clip, 1.4) for clip in clips]
    yield "fast", "pass", None, [stretch(clip, 0.75) for clip in clips]
    yield "waits", "pass", None, [np.concatenate([still(clips[0][0], 8), clips[0]]), *clips[1:]]
    k = int(rng.integers(len(clips) - 1))
    yield "swaps", "fail", k, [*clips[:k], clips[k + 1], clips[k], *clips[k + 2 :]]
    for change, truth in {
        **dict.fromkeys(("skips", "repeats", "shallow", "freezes"), "fail"),
        "hidden": "unknown",
    }.items():
        clip = clips[k := int(rng.integers(len(clips)))]
        middle = int(moving(clip).mean())
        instead = {
            "skips": [],
            "repeats": [clip, clip],
            "shallow": [0.7 * clip[0] + 0.3 * clip],
            "freezes": [np.concatenate([clip[:middle], still(clip[middle], 6), clip[middle:]])],
            "hidden": [clip * np.nan],
        }
        yield change, truth, k, [*clips[:k], *instead[change], *clips[k + 1 :]]


def write_cases(capture: Capture, people: list[int], actions: list[str], folder: Path, seed: int, count: int) -> Path:
    """`count` routines of three of the actions, each with another teacher. Returns the labels' path."""
    rng, rows = np.random.default_rng(seed), []
    for n in range(count):
        chosen = rng.choice(actions, 3, replace=False)
        takes = {person: [capture.takes(person, action) for action in chosen] for person in people}
        picked = {person: [t[rng.integers(len(t))] for t in own] for person, own in takes.items() if all(own)}
        taught = picked.pop(list(picked)[n % len(picked)])
        poses, when = film(taught, rng)
        write_poses(folder / f"{n}/reference.csv", poses)
        for person, clips in picked.items():
            # People chose their own pace, which the labels must not depend on.
            paces = [np.ptp(moving(own)) / np.ptp(moving(other)) for own, other in zip(clips, taught, strict=True)]
            paced = [stretch(clip, np.clip(pace, 0.8, 1.25) / pace) for clip, pace in zip(clips, paces, strict=True)]
            for change, truth, k, edited in edits(paced, rng):
                poses, spans = film(edited, rng)
                write_poses(folder / (name := f"{n}/{person}-{change}.csv"), poses)
                steps = " ".join(f"{start:.2f}-{end:.2f}" for start, end in spans) if truth == "pass" else ""
                fault = (None, None) if k is None else when[k].tolist()
                rows.append([name, f"{n}/reference.csv", person, change, truth, *fault, steps])
    write_table(folder / "labels.csv", HEADER, rows)
    return folder / "labels.csv"
