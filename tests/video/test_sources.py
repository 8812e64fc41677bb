import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pillow_heif
import pytest

from keepsight.errors import InputError
from keepsight.video.reader import VideoReader
from keepsight.video.sources import find_sources, is_video


def write_frames(folder, images, suffix="png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, 1):
        cv2.imwrite(str(folder / f"{number:03}.{suffix}"), image)
    return folder


def lefts(path):
    return [np.nonzero(frame.image[30, :, 1] > 160)[0].min() for frame in VideoReader(path)]


def test_videos_are_known_by_their_content(film, tmp_path):
    film(tmp_path / "a.MOD", codec="mpeg4", form="mpeg")
    film(tmp_path / "b.dav", form="h264")
    film(tmp_path / "c", form="mp4")
    film(tmp_path / "d.mjpg", codec="mjpeg", layout="yuvj420p", form="mjpeg")
    film(tmp_path / "e.gif", codec="gif", layout="rgb8")
    film(tmp_path / "f.THM", [np.zeros((16, 16, 3), np.uint8)], codec="mjpeg", layout="yuvj420p", form="mjpeg")
    (tmp_path / "notes.txt").write_text("some words\n" * 500)
    (tmp_path / "weights.bin").write_bytes(bytes(range(256)) * 625)
    found = find_sources([tmp_path])
    assert [source.name for source in found] == list("abcde")
    assert [len(list(source.reader())) for source in found] == [20] * 5
    assert [each.path.name for each in found.skipped] == ["f.THM", "notes.txt", "weights.bin"]
    assert [path.stem for path in sorted(tmp_path.iterdir()) if is_video(path)] == list("abcde")


def test_every_file_is_used_or_named(film, square, tmp_path, caplog):
    images = [square(index) for index in range(4)]
    for name in ("100MEDIA", "100MEDIA/inner", "101MEDIA", "sequence/img1"):
        write_frames(tmp_path / name, images)
    for name in ("cover.jpg", "101MEDIA/background.png"):
        cv2.imwrite(str(tmp_path / name), images[0])
    for name in ("101MEDIA/preview.mp4", ".hidden.mp4", "sequence/other.mp4"):
        film(tmp_path / name)
    (tmp_path / "sequence/seqinfo.ini").write_text("[Sequence]\nframeRate=5\n")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/run.json").write_text("{}")
    found = find_sources([tmp_path])
    lengths = {source.name: source.reader().length for source in found}
    assert lengths == {"100MEDIA": 4, "inner": 4, "preview": 20, "101MEDIA": 4, "sequence": 4}
    assert {path.name: reason for path, reason in found.skipped} == {
        ".hidden.mp4": "hidden",
        "background.png": "not numbered like the frames",
        "old": "a run",
        "other.mp4": "not part of the sequence",
        "cover.jpg": "a cover or thumbnail",
    }
    assert all(path.name in caplog.text for path, _ in found.skipped)


def test_many_skipped_files_take_one_short_line(square, tmp_path, caplog):
    write_frames(tmp_path, [square(0), square(1)])
    for number in range(300):
        (tmp_path / f"{number}.{'xml' if number < 280 else f'x{number}'}").write_text("<a/>")
    assert len(find_sources([tmp_path]).skipped) == 300
    (line,) = caplog.messages
    assert "279 like it" in line and line.endswith("and 16 more")


def test_a_folder_of_nothing_usable_says_what_it_has(tmp_path):
    (tmp_path / "camera.xyz").write_text("a format of its own")
    with pytest.raises(InputError, match=r"camera.xyz \(not a readable video"):
        find_sources([tmp_path])


def test_sources_load_no_video_library():
    code = "import sys, keepsight.video.sources; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("suffix", ["heic", "avif", "jfif", "gif", "tif", "webp", "jp2"])
def test_sequences_of_any_photo_format(square, tmp_path, suffix):
    pillow_heif.register_heif_opener()
    for index in range(3):
        PIL.Image.fromarray(square(index)).save(tmp_path / f"{index}.{suffix}")
    (source,) = find_sources([tmp_path])
    assert lefts(source.path) == [10, 14, 18]
    assert lefts(tmp_path / f"1.{suffix}") == [14]


DEPTHS = {
    "8 bits": lambda image: image[..., 0],
    "colour": lambda image: image,
    "12 bits": lambda image: image[..., 0] * np.uint16(16),
    "12 bits of colour": lambda image: image * np.uint16(16),
    "16 bits": lambda image: image[..., 0] * np.uint16(257),
    "fractions": lambda image: image[..., 0] / np.float32(255),
}


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("stacked", [False, True])
def test_tiffs_of_any_depth_look_alike(square, tmp_path, depth, stacked):
    images = [DEPTHS[depth](square(index)) for index in range(6)]
    if stacked:
        cv2.imwritemulti(str(tmp_path / "stack.tif"), images)
    else:
        write_frames(tmp_path, images, "tif")
    (source,) = find_sources([tmp_path])
    reader = source.reader()
    frames = list(reader)
    assert (len(frames), reader.warnings) == (6, [])
    for index, frame in enumerate(frames):
        assert np.abs(frame.image.astype(int) - square(index)).max() <= 1


def test_a_stack_that_is_cut_short_is_not_silent(square, tmp_path):
    path = tmp_path / "stack.tif"
    cv2.imwritemulti(str(path), [square(index) for index in range(10)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    reader = VideoReader(path)
    assert len(list(reader)) == 6
    assert "page 6" in reader.warnings[0]


@pytest.mark.parametrize("as_video", [False, True])
def test_one_scale_serves_the_whole_sequence(film, square, tmp_path, as_video):
    images = [square(index)[..., 0] * np.uint16(16) for index in range(4)] + [np.full((120, 160), 640, np.uint16)]
    for image in images:
        image[100, 100] = 65535  # a hot pixel
    if as_video:
        path = film(tmp_path / "deep.mkv", images, "ffv1", "gray16le", given="gray16le")
    else:
        path = write_frames(tmp_path, images)
    reader = VideoReader(path)
    assert {int(frame.image[0, 0, 0]) for frame in (*reader, *reader.samples(5))} == {40}


def test_a_narrow_band_of_values_gets_its_contrast(square, tmp_path):
    write_frames(tmp_path, [square(index)[..., 0] + np.uint16(29_000) for index in range(3)])
    assert [np.ptp(frame.image) > 100 for frame in VideoReader(tmp_path)] == [True] * 3
