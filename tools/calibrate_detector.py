"""Measure the ranges that the detector's backbone is quantised to, and write them into the package.

The images are scikit-image's public-domain and CC0 samples. Each range is the mean over the images of the largest
activation: the few values above it are clipped, which costs less than the coarser steps that would cover them.
"""

import json

import cv2
import numpy as np
import skimage.data

from keepsight.detection import detr
from keepsight.detection.detr_graph import Graph, positions
from keepsight.models.graph import Checkpoint
from keepsight.models.runtime import Network, ov

IMAGES = ("astronaut", "chelsea", "coffee", "rocket", "camera", "brick", "grass", "gravel", "coins")


def main() -> None:
    graph = Graph(Checkpoint(detr.WEIGHTS.path()))
    inputs = graph.model().get_parameters()
    network = Network(ov.Model(list(graph.activations.values()), inputs), exact=True)
    peaks = []
    for name in IMAGES:
        image = getattr(skimage.data, name)()
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.ndim == 3 else cv2.COLOR_GRAY2BGR)
        peaks.append([np.abs(x).max() for x in network(cv2.resize(image, (512, 384))[None], positions(384, 512))])
    ranges = {name: round(float(peak), 2) for name, peak in zip(graph.activations, np.mean(peaks, 0), strict=True)}
    detr.RANGES.write_text(json.dumps(ranges, indent=1) + "\n")


if __name__ == "__main__":
    main()
