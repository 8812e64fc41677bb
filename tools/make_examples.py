"""Build examples/ from scikit-image's samples. examples/README.md credits them."""

from pathlib import Path

import cv2
import numpy as np
import skimage.data

from keepsight.video.writer import VideoWriter

EXAMPLES = Path(__file__).parents[1] / "examples"
WIDTH, HEIGHT, FPS, SECONDS = 768, 432, 20, 5


def sample(name: str) -> np.ndarray:
    return cv2.cvtColor(getattr(skimage.data, name)(), cv2.COLOR_RGB2BGR)


def backdrop() -> np.ndarray:
    """A pale wall with a little texture, so that the camera is seen to stand still."""
    grain = cv2.resize(skimage.data.gravel(), (WIDTH, HEIGHT))[..., None] / 255 - 0.5
    shade = np.linspace(1, 0.82, HEIGHT)[:, None, None] * [226, 222, 214]
    return np.clip(shade + 14 * grain, 0, 255)


def paste(scene: np.ndarray, photo: np.ndarray, centre: tuple[float, float], height: float) -> None:
    scale = height / photo.shape[0]
    place = np.array([[scale, 0, centre[0] - scale * photo.shape[1] / 2], [0, scale, centre[1] - height / 2]])
    moved, cover = (cv2.warpAffine(x, place, (WIDTH, HEIGHT)) for x in (photo, np.ones(photo.shape, np.float32)))
    scene[:] = scene * (1 - cover) + moved


def main() -> None:
    cat, astronaut = sample("chelsea"), sample("astronaut")[:, :400]
    for name, photo in (("Chelsea", cat), ("Eileen", astronaut)):
        folder = EXAMPLES / "photos" / name
        folder.mkdir(parents=True, exist_ok=True)
        height, width = photo.shape[:2]
        closer = photo[: height * 9 // 10, width // 12 : -width // 12]
        for index, view in enumerate((photo, photo[:, ::-1], cv2.convertScaleAbs(closer, alpha=0.8)), 1):
            cv2.imwrite(str(folder / f"{index}.jpg"), view, [cv2.IMWRITE_JPEG_QUALITY, 85])

    cat, astronaut = (cv2.resize(x, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA) for x in (cat, astronaut))
    with VideoWriter(EXAMPLES / "clip.mp4", FPS) as video:
        for index in range(FPS * SECONDS):
            share, scene = index / (FPS * SECONDS), backdrop()
            paste(scene, astronaut, (140 + 110 * share, 225 + 30 * np.sin(5 * share)), 290 + 30 * share)
            paste(scene, cat, (600 - 50 * np.sin(3 * share), 140 + 160 * share), 200)
            video.write(scene.astype(np.uint8), index / FPS)


if __name__ == "__main__":
    main()
