"""Accuracy, speed and memory of `keepsight track` on real video, beside the same detector glued to ByteTrack.

    python benchmarks/video.py FOLDER [--peer-python PYTHON]

FOLDER holds sequences with video.mp4 and gt/gt.txt. The peer needs transformers, timm, supervision and trackers.
Ours is timed as a whole process; the peer only over its loop, on its first frames, which is in its favour.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEER_FRAMES = 6


def peer_rate(video: str) -> float:
    import cv2
    import supervision as sv
    import torch
    from trackers import ByteTrackTracker
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    processor = AutoImageProcessor.from_pretrained("facebook/detr-resnet-50")
    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    tracker, capture = ByteTrackTracker(), cv2.VideoCapture(video)
    for index in range(PEER_FRAMES + 1):
        if index == 1:  # the first frame warms up
            start = time.perf_counter()
        image = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)
        with torch.inference_mode():
            outputs = model(**processor(images=image, return_tensors="pt"))
        found = processor.post_process_object_detection(outputs, 0.1, [image.shape[:2]])[0]
        people = sv.Detections.from_transformers(found)
        tracker.update(people[people.class_id == model.config.label2id["person"]])
    return PEER_FRAMES / (time.perf_counter() - start)


def main() -> None:
    from processes import keepsight

    import keepsight as ks

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-python", help="a Python that has the peer; without it, the peer is left out")
    options = parser.parse_args()
    for video in sorted(options.folder.glob("**/video.mp4")):
        sequence = video.parent
        with tempfile.TemporaryDirectory() as out:
            track = ("track", sequence, "--classes", "person", "--out", out, "--overwrite")
            drawn, plain = keepsight(*track), keepsight(*track, "--no-video")
            rate = ks.read_run(Path(out, sequence.name)).result["frames"] / plain.seconds
            scores = keepsight("eval", "mot", sequence / "gt/gt.txt", Path(out, sequence.name, "mot.txt"), "--json")
        hota = scores.json["combined"]["HOTA"]
        print(f"{sequence.name}: HOTA {hota:.1f}, {rate:.1f} frames/s, {plain.megabytes:.0f} MB")
        print(f"  with the video: {plain.seconds / drawn.seconds:.0%} of that speed, {drawn.megabytes:.0f} MB")
        if options.peer_python:
            peer = float(subprocess.check_output([options.peer_python, __file__, "--peer", video]))
            print(f"  peer: {peer:.2f} frames/s, so ours is {rate / peer:.0f}x")
    print(f"--help: {min(keepsight('--help').seconds for _ in range(5)):.2f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        print(peer_rate(sys.argv[2]))
    else:
        main()
