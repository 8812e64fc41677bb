"""One frame of tracking: predict, match, correct, start and end tracks."""

import numpy as np

from keepsight.assignment import assign
from keepsight.boxes import Box, box_at, iou
from keepsight.jit import kernel
from keepsight.tracking import kalman
from keepsight.tracking.kalman import Record
from keepsight.tracking.state import BALLOT, MIN_SIZE, track_box

JITTER = 0.05


@kernel
def measure(box: Box) -> Box:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, max(box[2] - box[0], MIN_SIZE), max(box[3] - box[1], MIN_SIZE)


@kernel
def advance(scenes: np.ndarray, tracks: np.ndarray, time: float) -> None:
    scene = scenes[0]
    for track in tracks[: scene.count]:
        for axis in range(4):
            size = track.axes[2 + axis % 2].position
            kalman.predict(track.axes[axis], time - scene.time, scene.agility[axis] * size**2)
        track.index = -1
    scene.time = time


@kernel
def correct(track: Record, box: Box) -> None:
    values = measure(box)
    for axis in range(4):
        kalman.correct(track.axes[axis], values[axis], (JITTER * values[2 + axis % 2]) ** 2)


@kernel
def vote(track: Record, class_id: float, weight: float) -> None:
    place = best = 0
    for i in range(BALLOT):
        if track.classes[i] == class_id:
            place = i
            break
        if track.votes[i] < track.votes[place]:
            place = i
    track.classes[place] = class_id
    track.votes[place] += weight
    for i in range(BALLOT):
        if track.votes[i] > track.votes[best]:
            best = i
    track.class_id = track.classes[best]


@kernel
def step(scenes: np.ndarray, tracks: np.ndarray, boxes: np.ndarray, time: float) -> None:
    scene = scenes[0]
    advance(scenes, tracks, time)
    gain = np.empty((len(boxes), scene.count))
    for i in range(len(boxes)):
        for j in range(scene.count):
            track = tracks[j]
            value = iou(box_at(boxes, i), track_box(track)) - 0.1 - 0.3 * max(0.6 - boxes[i, 4], 0.0)
            if track.class_id != boxes[i, 5]:
                value -= 2.0 if scene.per_class else 0.4
            gain[i, j] = value * (1.0 if track.id else 0.5)
    chosen = assign(gain, 0.0)
    for i in range(len(boxes)):
        if chosen[i] >= 0:
            track = tracks[chosen[i]]
            correct(track, box_at(boxes, i))
        elif boxes[i, 4] >= 0.5:
            track = tracks[scene.count]
            scene.count += 1
            scene.serials += 1
            track.serial, track.id, track.hits, track.born = scene.serials, 0, 0, time
            values = measure(box_at(boxes, i))
            for axis in range(4):
                size = values[2 + axis % 2]
                kalman.start(track.axes[axis], values[axis], (JITTER * size) ** 2, size**2)
                track.votes[axis] = 0.0
        else:
            continue
        track.index, track.seen, track.score, track.misses = i, time, boxes[i, 4], -1
        track.hits += 1
        vote(track, boxes[i, 5], track.score)
        if track.id == 0 and (track.hits > 1 or scene.updates == 0):
            scene.ids += 1
            track.id = scene.ids
    kept = 0
    for j in range(scene.count):
        track = tracks[j]
        track.misses += 1
        if track.misses == 0 or (track.id and time - track.seen <= scene.max_lost):
            tracks[kept] = track
            kept += 1
    scene.count = kept
    scene.updates += 1
