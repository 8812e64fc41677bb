"""The pose figures, on a few videos that each show one whole person.

python benchmarks/pose.py peer VIDEO... --python PEER   speed and agreement; PEER has mediapipe==0.10.21
python benchmarks/pose.py covered VIDEO...              limbs behind a pasted patch
python benchmarks/pose.py passing VIDEO...              a person cut from another video walks through
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from keepsight.cli.common import print_table
from keepsight.motion.estimation.blazepose import COCO
from keepsight.motion.estimation.load import load_poses
from keepsight.motion.estimation.subject import PoseEstimator
from keepsight.motion.estimation.weights import load_blazepose
from keepsight.motion.poses import SKELETON
from keepsight.video.reader import VideoReader

FRAMES = 90
LIMBS = np.array([7, 8, 9, 10, 13, 14, 15, 16])
PEER = """
import sys, time, cv2, numpy as np, mediapipe as mp
for index, path in enumerate(sys.argv[2:]):
    with mp.solutions.pose.Pose(model_complexity=1, smooth_landmarks=False) as pose:
        pose.process(np.zeros((64, 64, 3), np.uint8))
        start, video, found = time.perf_counter(), cv2.VideoCapture(path), []
        while (image := video.read()[1]) is not None:
            found.append(pose.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).pose_landmarks)
        seconds = time.perf_counter() - start
    rows = [[(p.x, p.y, p.visibility) for p in f.landmark] if f else np.full((33, 3), np.nan) for f in found]
    np.savez(f"{sys.argv[1]}/{index}.npz", seconds=seconds, rows=np.array(rows) * (video.get(3), video.get(4), 1))
"""


def body_height(points):
    return np.nanmedian(np.linalg.norm(points[:, 15:17].mean(axis=1) - points[:, 0], axis=1))


def peer(videos, python):
    """Both sides decode the video and estimate every frame, with their models loaded beforehand."""
    load_poses(videos[0])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([python, "-c", PEER, folder, *videos], check=True, capture_output=True)
        for index, video in enumerate(videos):
            start = time.perf_counter()
            poses = load_poses(video)
            seconds, theirs = time.perf_counter() - start, np.load(f"{folder}/{index}.npz")
            joints, their_seconds = theirs["rows"][:, COCO], float(theirs["seconds"])
            apart = np.linalg.norm(poses.points - joints[..., :2], axis=2)[poses.observed & (joints[..., 2] > 0.5)]
            rates = (f"{len(poses) / each:.0f}" for each in (seconds, their_seconds))
            rows.append([Path(video).stem, *rates, their_seconds / seconds, *np.percentile(apart, (50, 95)).tolist()])
    print_table(["clip", "frames/s", "mediapipe", "ratio", "median px apart", "95th percentile"], rows)


def clip_of(video):
    images = [frame.image for frame in itertools.islice(VideoReader(video), FRAMES)]
    return images, *ours(images)


def ours(images):
    estimator = PoseEstimator(load_blazepose())
    points, confidence = zip(*(estimator.update(image, k / 30) for k, image in enumerate(images)), strict=True)
    return np.array(points), np.array(confidence) >= 0.5


def network_alone(images):
    """What mediapipe does: look where the body last was, and believe the network."""
    model, region, points, seen = load_blazepose(), None, np.full((len(images), 17, 2), np.nan), []
    for k, image in enumerate(images):
        region = region or next(iter(model.find(image)), None)
        body = region and model.body(image, region)
        region = body.region if body and body.score >= 0.5 else None
        points[k] = body.points if region else np.nan
        seen.append(body.visibility >= 0.5 if region else np.zeros(17, bool))
    return points, np.array(seen)


def covered(videos):
    clips = [clip_of(video) for video in videos]
    flagged = {(way, kind): [] for way in (ours, network_alone) for kind in ("covered", "in view")}
    for index, (images, truth, _) in enumerate(clips):
        height, texture = body_height(truth), clips[index - 1][0][0]
        for limb, textured in (([7, 9], index % 2), ([13, 14, 15, 16], 1 - index % 2)):
            reach = truth[:, limb].reshape(-1, 2)
            low = (np.nanmin(reach, axis=0) - 0.05 * height).clip(0).astype(int)
            high = np.minimum(np.nanmax(reach, axis=0) + 0.05 * height, images[0].shape[1::-1]).astype(int)
            patch = cv2.resize(texture[: len(texture) // 4], (high - low).tolist()) if textured else 128
            edited = [image.copy() for image in images]
            for image in edited[30:60]:
                image[low[1] : high[1], low[0] : high[0]] = patch
            depth = np.minimum(truth - low, high - truth).min(axis=2)[:, LIMBS] / height
            depth[:30] = depth[60:] = -1
            for way in (ours, network_alone):
                unseen = ~way(edited)[1][:, LIMBS]
                flagged[way, "covered"] += unseen[depth > 0.03].tolist()
                flagged[way, "in view"] += unseen[depth < -0.03].tolist()
    rows = [[way.__name__, kind, len(values), f"{np.mean(values):.1%}"] for (way, kind), values in flagged.items()]
    print_table(["", "limb joints", "count", "called unobserved"], rows)


def with_passer(images, truth, others, their_points):
    """The other person, a little larger, crosses in front from frame 20 to frame 70."""
    scale, edited = 1.15 * body_height(truth) / body_height(their_points), []
    for k, (image, other, points) in enumerate(zip(images, others, np.nan_to_num(their_points), strict=False)):
        mask, width = np.zeros(other.shape[:2], np.uint8), round(0.11 * body_height(their_points))
        cv2.fillConvexPoly(mask, points[[5, 6, 12, 11]].astype(np.int32), 1)
        for a, b in (*SKELETON, (0, 5), (0, 6)):
            cv2.line(mask, *points[[a, b]].astype(int).tolist(), 1, width)
        place = np.nanmedian(truth[:, 11], axis=0) + np.array([(k - 45) / 25 * body_height(truth), 0])
        move = np.column_stack([np.eye(2) * scale, place - scale * np.nanmedian(their_points[:, 11], axis=0)])
        other, mask = (cv2.warpAffine(each, move, image.shape[1::-1]) for each in (other, mask))
        edited.append(np.where(mask[..., None] > 0, other, image) if k >= 15 else image)
    return edited


def passing(videos):
    clips, rows = [clip_of(video) for video in videos], []
    for (index, (images, truth, _)), step in itertools.product(enumerate(clips), (1, 2)):
        edited = with_passer(images, truth, *clips[index - step][:2])
        row = [f"{Path(videos[index - step]).stem} before {Path(videos[index]).stem}"]
        for way in (ours, network_alone):
            points, seen = way(edited)
            wrong = seen & (np.linalg.norm(points - truth[: len(points)], axis=2) > 0.15 * body_height(truth))
            strays = wrong.sum(axis=1) > 0.5 * seen.sum(axis=1)
            row += [int(strays.sum()), int((seen.any(axis=1) & ~strays)[-15:].all())]
        rows.append(row)
    rows.append([f"all {len(rows)}", *np.sum([row[1:] for row in rows], axis=0).tolist()])
    print_table(["", "frames on the wrong body", "ends on the right one", "network alone: wrong", "ends right"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=["peer", "covered", "passing"])
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--python", help="an interpreter that has mediapipe")
    given = parser.parse_args()
    peer(given.videos, given.python) if given.figure == "peer" else globals()[given.figure](given.videos)
