"""The follower's figures, on one thread and with decoding left out.

python benchmarks/follow.py accuracy SEQUENCE... [--methods fast accurate] [--variants forward perturbed reversed]
python benchmarks/follow.py ablations SEQUENCE...    BAWCF's parts and settings, with standard errors
python benchmarks/follow.py parts SEQUENCE...        `fast` without each of its additions
python benchmarks/follow.py speed SEQUENCE...        against CSRT, if opencv-contrib-python-headless is installed
python benchmarks/follow.py sizes SEQUENCE           an update's time as the frame grows

Frames are decoded once into --cache, which takes 2.8 MB for each 720p frame.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import mannwhitneyu

from keepsight.files import atomic_path
from keepsight.following.follower import Follower
from keepsight.following.settings import METHODS
from keepsight.metrics.follow import overlaps, score
from keepsight.tables.follow_boxes import has_box, read_boxes
from keepsight.video.sources import find_sources

BAWCF, FAST = METHODS["bawcf"], METHODS["fast"]
ABLATIONS = {
    "bawcf": BAWCF,
    "bicf": METHODS["bicf"],
    "bawcf-cn": METHODS["bawcf-cn"],
    "+ non-local means": replace(BAWCF, denoising=0.15),
    "+ CNN stage 1": replace(BAWCF, layers=(1,)),
    "fixed weight": replace(BAWCF, kappa=1e6),
    "α from 0.5": replace(BAWCF, least_inertia=0.5),
    "α = 1": replace(BAWCF, least_inertia=1),
    "k = 0.1": replace(BAWCF, slope=0.1),
    "k = 1": replace(BAWCF, slope=1),
    "κ = 0.05": replace(BAWCF, kappa=0.05),
    "κ = 0.15": replace(BAWCF, kappa=0.15),
    "+ CNN stage 0": replace(BAWCF, layers=(0,)),
    "+ CNN stage 2": replace(BAWCF, layers=(2,)),
}
PARTS = {
    "fast": FAST,
    "no recovery": replace(FAST, recovers=False),
    "no prediction": replace(FAST, predicts=False),
    "fixed shape": replace(FAST, aspects=0, outline=False),
}


def load(source, cache):
    """A sequence's frames, and its true boxes in pixels from 0."""
    if not (path := cache / f"{source.name}.npy").exists():
        with atomic_path(path) as scratch:
            np.save(scratch, [frame.image for frame in source.reader()])
    return np.asarray(np.load(path, mmap_mode="r")), read_boxes(source.first_box) - (1, 1, 0, 0)


def varied(frames, truth, variant):
    """Frames, truth and first box. A perturbed box is moved by up to 10% of each side and stretched by up to 15%."""
    if variant == "reversed":
        last = np.flatnonzero(has_box(truth))[-1]
        frames, truth = frames[last::-1], truth[last::-1]
    if variant != "perturbed":
        return frames, truth, truth[0]
    random, (corner, size) = np.random.default_rng(len(truth)), truth[0].reshape(2, 2)
    centre, size = corner + size * (0.5 + random.uniform(-0.1, 0.1, 2)), size * random.uniform(0.85, 1.15, 2)
    return frames, truth, np.concatenate([centre - size / 2, size])


def measure(method, sequences, variant="forward"):
    """Precision and AUC for each sequence, and the ROC area of confidence for frames with an IoU under 0.1."""
    figures, confidences, on_target = [], [], []
    for sequence in sequences:
        frames, truth, first = varied(*sequence, variant)
        follower, boxes = Follower(method), [first]
        follower.init(frames[0], first)
        for frame in frames[1:]:
            boxes.append(follower.update(frame)[1])
            confidences.append(follower.confidence)
        scores = score(np.array(boxes), truth).figures()
        figures.append((scores["precision"], scores["auc"]))
        on_target += (overlaps(np.array(boxes), truth)[1:] >= 0.1).tolist()
    held, lost = np.array(confidences)[on_target], np.array(confidences)[np.logical_not(on_target)]
    return np.array(figures), mannwhitneyu(held, lost).statistic / len(held) / len(lost) if len(lost) else np.nan


def accuracy(sequences, options):
    for method in options.methods:
        for variant in options.variants:
            figures, roc = measure(method, sequences, variant)
            precision, auc = figures.mean(axis=0)
            print(f"{method:9} {variant:10} precision {precision:.3f}  AUC {auc:.3f}  ROC area {roc:.3f}", flush=True)


def compare(methods, sequences, _):
    """Each method, and its paired difference in AUC from the first."""
    reference = None
    for name, method in methods.items():
        figures, roc = measure(method, sequences)
        reference = figures if reference is None else reference
        (precision, auc), gains = figures.mean(axis=0), (figures - reference)[:, 1]
        difference = f"{gains.mean():+.3f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.3f}"
        counts = f"better on {(gains > 0.01).sum()}, worse on {(gains < -0.01).sum()}"
        print(f"{name:18} precision {precision:.3f}  AUC {auc:.3f}  {difference}  {counts}  ROC {roc:.3f}", flush=True)


def seconds(tracker, frames, box, fresh=True):
    """The time of each update. A `fresh` frame has just been written, as by a decoder, which empties the caches."""
    tracker.init(frames[0], [round(value) for value in box])
    times = []
    for frame in frames[1:]:
        frame = frame.copy() if fresh else frame
        start = time.perf_counter()
        tracker.update(frame)
        times.append(time.perf_counter() - start)
    return times


def speed(sequences, options):
    makers = {method: partial(Follower, method) for method in options.methods}
    makers |= {"CSRT": cv2.TrackerCSRT_create} if hasattr(cv2, "TrackerCSRT_create") else {}
    times = {name: [] for name in makers}
    for make in makers.values():
        seconds(make(), sequences[0][0][:3], sequences[0][1][0])
    for frames, truth in sequences:
        for name, make in makers.items():
            times[name] += seconds(make(), frames[: options.frames], truth[0])
    for name, each in times.items():
        ratio = f"{np.mean(times['CSRT']) / np.mean(each):4.1f}x CSRT" if "CSRT" in times else ""
        print(f"{name:9} {1 / np.mean(each):5.0f} frames/s  {ratio}")


def sizes(sequences, options):
    frames, truth = sequences[0]
    for scale in (1, 3, 6):
        more = [(0, (scale - 1) * side) for side in frames.shape[1:3]]
        padded = [np.pad(frame, [*more, (0, 0)], "symmetric") for frame in frames[:15]]
        enlarged = [cv2.resize(frame, None, fx=scale, fy=scale) for frame in frames[:15]]
        for method in options.methods:
            cases = ((padded, truth[0], False), (padded, truth[0], True), (enlarged, truth[0] * scale, True))
            times = (np.median(seconds(Follower(method), *case)) * 1000 for case in cases)
            print(f"{len(padded[0]):4}p {method:9}", "{:.2f} ms; fresh {:.2f}; target enlarged {:.2f}".format(*times))


if __name__ == "__main__":
    jobs = {"accuracy": accuracy, "speed": speed, "sizes": sizes}
    jobs |= {"ablations": partial(compare, ABLATIONS), "parts": partial(compare, PARTS)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("sequences", nargs="+")
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--variants", nargs="+", default=["forward", "perturbed", "reversed"])
    parser.add_argument("--frames", type=int, help="time only this many frames of each sequence")
    parser.add_argument("--cache", type=Path, default=Path("runs/follow-frames"))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    jobs[arguments.job]([load(source, arguments.cache) for source in find_sources(arguments.sequences)], arguments)
