import logging
import shutil

import av
import cv2
import numpy as np
import pytest

import keepsight as ks
from keepsight.errors import InputError
from keepsight.runs.pages import source_video
from keepsight.video.reader import VideoReader

STEADY = list(range(30))
SOURCE_FRAMES = {
    **dict.fromkeys(
        [
            *("plain.mp4", "vidéo 測試 🎥.mp4", "late_start.ts", "no_timestamps.h264", "rotate_cw90.mp4"),
            *("rotate_ccw90.mp4", "rotate_180.mp4", "mirrored.mp4", "anamorphic.mp4", "odd_size.mp4"),
            *("hevc_10bit.mp4", "hevc_10bit_hlg.mp4", "mp4v.mp4", "with_audio.mp4", "size_change.ts"),
        ],
        STEADY,
    ),
    "vfr.mp4": [*range(10), 12, 16, 20, 24, 28],
    "corrupt_middle.mp4": [n for n in STEADY if n != 15],
    "truncated_tail.mp4": STEADY[:15],
    "frames_unpadded": STEADY[:12],
    "exif_orientation6.jpg": [0],
}


def corner(plane):
    rows, columns = np.nonzero(plane > 160)
    return columns.min(), rows.min()


@pytest.mark.parametrize("name", SOURCE_FRAMES)
def test_awkward_files_give_the_displayed_frames_at_their_true_times(awkward, name):
    path = awkward / name
    frames, expected = list(VideoReader(path, fps=10 if path.is_dir() else None)), SOURCE_FRAMES[name]
    assert [frame.number for frame in frames] == list(range(1, len(expected) + 1))
    assert [frame.time for frame in frames] == pytest.approx([n / 10 for n in expected])
    for frame, n in zip(frames, expected, strict=True):
        size = (161, 121) if name == "odd_size.mp4" else (320, 240) if "size_change" in name and n >= 15 else (160, 120)
        assert frame.size == frame.image.shape[1::-1] == size
        assert corner(frame.image[..., 1]) == pytest.approx((10 + 4 * n, 20), abs=1)
        assert corner(frame.grey(size)) == pytest.approx((10 + 4 * n, 20), abs=1)
        assert frame.restart == (name == "size_change.ts" and n == 15)


@pytest.mark.parametrize("name", SOURCE_FRAMES)
def test_only_damage_gives_a_warning(awkward, name, caplog):
    with caplog.at_level(logging.WARNING):
        list(VideoReader(awkward / name))
    assert (name in caplog.text) == (name in ("corrupt_middle.mp4", "truncated_tail.mp4"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("truncated_no_index.mp4", "cut off"),
        ("empty.mp4", "it is empty"),
        ("audio_only.mp4", "no video"),
        ("missing.mp4", "no such file"),
        ("frames_unpadded/notes.txt", "video"),
    ],
)
def test_an_unreadable_file_says_why(awkward, name, cause):
    with pytest.raises(InputError, match=cause):
        VideoReader(awkward / name)


@pytest.mark.parametrize("damaged", [1, 5, 12])
def test_a_damaged_image_leaves_the_others_on_their_numbers(awkward, tmp_path, damaged):
    folder = shutil.copytree(awkward / "frames_unpadded", tmp_path / "100% frames: a")
    (folder / f"frame{damaged}.png").write_bytes(b"not an image")
    reader = VideoReader(folder, fps=10)
    frames = list(reader)
    assert [(frame.number, round(frame.time * 10)) for frame in frames] == [(n + 1, n) for n in range(12)]
    for frame in frames[: damaged - 1] + frames[damaged:]:
        assert corner(frame.image[..., 1])[0] == pytest.approx(6 + 4 * frame.number, abs=1)
    (warning,) = reader.warnings
    assert f"frame{damaged}.png" in warning


@pytest.mark.parametrize("name", ["plain.mp4", "late_start.ts", "no_timestamps.h264"])
def test_fps_rescales_a_video(awkward, name):
    reader = VideoReader(awkward / name, fps=240)
    assert [frame.time for frame in reader] == pytest.approx(np.arange(30) / 240, abs=1e-6)
    assert (reader.fps, reader.warnings) == (240, [])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv", "mov"])
def test_an_intact_file_that_starts_late_is_whole(film, tmp_path, suffix):
    reader = VideoReader(film(tmp_path / f"late.{suffix}", first=70))
    assert [frame.time for frame in reader] == pytest.approx(np.arange(20) / 10)
    assert (reader.origin, reader.warnings) == (pytest.approx(7), [])


def test_samples_come_from_all_over_a_long_file_that_starts_late(film, tmp_path):
    images = [np.full((16, 16, 3), n // 8, np.uint8) for n in range(1600)]
    samples = VideoReader(film(tmp_path / "late.mkv", images, first=36_000)).samples(4)
    assert [frame.image.mean() for frame in samples] == pytest.approx([0, 50, 100, 150], abs=6)


def test_a_frame_above_the_limit_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "huge.png"), np.zeros((9000, 9000), np.uint8))
    with pytest.raises(InputError, match="8192"):
        VideoReader(tmp_path / "huge.png")


def test_a_cut_short_matroska_file_is_not_silent(awkward, tmp_path):
    path = tmp_path / "cut.mkv"
    with av.open(str(path), "w") as output:
        stream = output.add_stream("mjpeg", 10, width=160, height=120, pix_fmt="yuvj420p")
        for frame in VideoReader(awkward / "plain.mp4"):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame.image, "bgr24")))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    reader = VideoReader(path)
    assert 5 < len(list(reader)) < 20
    assert "cut short" in reader.warnings[-1]


def test_start_keeps_numbers_and_times(awkward):
    first = next(iter(VideoReader(awkward / "plain.mp4", start=1.0)))
    assert (first.number, first.time) == (11, 1.0)


def test_tags_that_are_not_utf8_do_no_harm(awkward, tmp_path):
    (tmp_path / "old.mp4").write_bytes(
        (awkward / "plain.mp4").read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler")
    )
    assert len(list(VideoReader(tmp_path / "old.mp4"))) == 30


@pytest.mark.parametrize(("fps", "start", "speed"), [(None, -7, 1), (40, -1.75, 4)])
def test_a_page_is_told_how_its_source_is_timed(film, tmp_path, fps, start, speed):
    path = film(tmp_path / "late.mkv", first=70)
    (video,) = source_video(ks.track(path, detector="motion", tracker="sort", fps=fps))
    assert (video["start"], video["speed"]) == (start, speed)
