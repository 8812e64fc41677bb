"""Turning noisy angles into a path that a motor can follow.

Every step here averages with positive weights, so none can undo a bound on angle, speed or acceleration that an earlier
one set, and none delays the path.
"""

import numpy as np

from keepsight.jit import kernel


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter of `sigma` samples down each column, holding the first and last values beyond the ends."""
    reach = int(np.ceil(4 * sigma))
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return _convolve(values, weights / weights.sum())


def cap_speed(values: np.ndarray, step: float) -> np.ndarray:
    """Each column changing by at most `step` a sample: the middle of its tightest such bounds from above and below."""
    ramp = step * np.arange(len(values))[:, None]

    def below(curve: np.ndarray) -> np.ndarray:
        from_past = np.minimum.accumulate(curve - ramp) + ramp
        return np.minimum(from_past, np.minimum.accumulate((curve + ramp)[::-1])[::-1] - ramp)

    return (below(values) - below(-values)) / 2


@kernel
def cap_acceleration(values: np.ndarray, bend: float) -> np.ndarray:
    """Each column with second differences of at most `bend`, by easing sharper corners toward their neighbours."""
    path = values.copy()
    for column in range(path.shape[1]):
        at = 1
        while at < len(path) - 1:
            corner = path[at - 1, column] - 2 * path[at, column] + path[at + 1, column]
            if abs(corner) > bend:
                path[at, column] += (corner - np.sign(corner) * 0.95 * bend) / 2
                at = max(at - 1, 1)  # which has sharpened the corner before
            else:
                at += 1
    return path


def upsample(values: np.ndarray, factor: int) -> np.ndarray:
    """`factor` times as many samples, on a cubic B-spline, whose acceleration is continuous."""
    box = np.full(factor, 1 / factor)
    fine = np.arange((len(values) - 1) * factor + 1) / factor
    lines = np.column_stack([np.interp(fine, np.arange(len(values)), column) for column in values.T])
    return _convolve(lines, np.convolve(box, box))


def _convolve(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    padded = np.pad(values, ((len(weights) // 2,) * 2, (0, 0)), "edge")
    return np.column_stack([np.convolve(column, weights, "valid") for column in padded.T])
