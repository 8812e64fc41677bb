import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from keepsight.errors import InputError, SetupError
from keepsight.motion.estimation.weights import FILES, load_blazepose, pose_files
from keepsight.video.reader import VideoReader

MEDIAPIPE = json.loads((Path(__file__).parents[1] / "data" / "pose" / "wave-mediapipe.json").read_text())["frames"]


@pytest.fixture(scope="module")
def images(examples):
    return {str(frame.number): frame.image for frame in VideoReader(examples / "wave.mp4")}


def joints(model, image):
    (region,) = model.find(image)
    return model.body(image, region).points


@pytest.mark.parametrize(("exact", "pixels"), [(True, 0.5), (False, 1.5)])
def test_joints_are_those_of_mediapipe(images, exact, pixels):
    model = load_blazepose(exact=exact)
    for number, theirs in MEDIAPIPE.items():
        assert np.linalg.norm(joints(model, images[number]) - theirs, axis=1).mean() < pixels


def test_a_person_lying_down_is_found(images):
    x, y = joints(load_blazepose(), np.ascontiguousarray(np.rot90(images["25"]))).T
    assert np.linalg.norm(np.column_stack([480 - y, x]) - MEDIAPIPE["25"], axis=1).mean() < 5


def test_a_task_bundle_and_a_folder_give_the_same_joints(images, tmp_path):
    finder, landmarks = pose_files()
    with zipfile.ZipFile(tmp_path / "pose.task", "w") as bundle:
        bundle.write(finder, "pose_detector.tflite")
        bundle.write(landmarks, "pose_landmarks_detector.tflite")
    for model in (tmp_path / "pose.task", finder.parent):
        np.testing.assert_array_equal(joints(load_blazepose(model), images["1"]), joints(load_blazepose(), images["1"]))


def test_other_files_are_refused(tmp_path):
    (tmp_path / "pose.task").write_text("not a bundle")
    with pytest.raises(InputError, match="not a pose model"):
        load_blazepose(tmp_path / "pose.task")
    for name, other in zip(FILES, reversed(pose_files()), strict=True):
        (tmp_path / name).write_bytes(other.read_bytes())
    with pytest.raises(InputError, match="not the BlazePose network"):
        load_blazepose(tmp_path)


def test_a_missing_or_altered_download_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv("KEEPSIGHT_MODELS", raising=False)
    for name, value in {"KEEPSIGHT_CACHE": tmp_path / "cache", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(SetupError, match="KEEPSIGHT_MODELS"):
        pose_files()
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0")
        for name in FILES:
            wheel.writestr(f"mediapipe/{name}", "altered")
    with pytest.raises(SetupError, match="is not Google's"):
        pose_files()
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))
