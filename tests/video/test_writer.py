import av
import cv2
import numpy as np
import pytest

from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter, video_size


def copy(source, target, fps=None):
    reader = VideoReader(source, fps)
    with VideoWriter(target, reader.fps, source) as writer:
        for frame in reader:
            writer.write(frame.planes(writer.size or video_size(frame.size))[0], frame.time)
    return target


def pitch_and_length(path):
    with av.open(str(path)) as container:
        stream = container.streams.audio[0]
        sound = np.concatenate([part.to_ndarray()[0] for part in container.decode(stream)])
        assert stream.codec_context.name == "aac"
        return np.abs(np.fft.rfft(sound)).argmax() * stream.codec_context.rate / len(sound), len(
            sound
        ) / stream.codec_context.rate


@pytest.mark.parametrize("name", ["vfr.mp4", "odd_size.mp4", "hevc_10bit.mp4", "rotate_cw90.mp4", "size_change.ts"])
def test_a_copy_plays_in_browsers_and_keeps_its_times(awkward, tmp_path, name):
    path = copy(awkward / name, tmp_path / "copy.mp4")
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    before, after = list(VideoReader(awkward / name)), list(VideoReader(path))
    assert [frame.time for frame in after] == pytest.approx([frame.time for frame in before], abs=1e-4)
    assert np.abs(after[3].scaled((160, 120)).astype(int) - before[3].scaled((160, 120))).mean() < 2


def test_sound_is_kept(awkward, tmp_path):
    assert pitch_and_length(copy(awkward / "with_audio.mp4", tmp_path / "copy.mp4")) == pytest.approx(
        (440, 3), rel=0.03
    )


def test_sound_that_browsers_cannot_play_becomes_aac(tmp_path):
    with av.open(str(tmp_path / "camera.mov"), "w") as output:
        video = output.add_stream("mjpeg", 10, width=64, height=48, pix_fmt="yuvj420p")
        sound = output.add_stream("pcm_s16le", 8000, layout="mono")
        for index in range(20):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "bgr24")))
            wave = 9000 * np.sin(2 * np.pi * 500 * (np.arange(800) + 800 * index) / 8000)
            part = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
            part.sample_rate, part.pts = 8000, 800 * index
            output.mux(sound.encode(part))
    assert pitch_and_length(copy(tmp_path / "camera.mov", tmp_path / "copy.mp4")) == pytest.approx((500, 2), rel=0.03)


def recording(path, codec, layout, rate, first):
    """A second of video with a 500 Hz tone, `first` seconds into its clock."""
    with av.open(str(path), "w", "mpegts") as output:
        video = output.add_stream("libx264", 10, {"bf": "0"}, width=64, height=48)
        sound = output.add_stream(codec, rate, layout=layout)
        for index in range(10 * first, 10 * first + 10):
            picture = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "bgr24")
            picture.pts = index
            wave = 0.3 * np.sin(2 * np.pi * 500 * np.arange(rate // 10) / rate, dtype=np.float32)
            part = av.AudioFrame.from_ndarray(wave[None], "fltp", "mono")
            part.sample_rate, part.pts = rate, rate // 10 * index
            output.mux(video.encode(picture) + sound.encode(part))
        output.mux(video.encode() + sound.encode())
    return path.read_bytes()


@pytest.mark.parametrize("second_starts", [1, 2])
@pytest.mark.parametrize(
    ("codec", "layout", "rate"), [("ac3", "5.1", 48_000), ("aac", "5.1", 48_000), ("mp2", "mono", 32_000)]
)
def test_sound_that_changes_midway_goes_on(tmp_path, codec, layout, rate, second_starts):
    path = tmp_path / "switch.ts"
    path.write_bytes(recording(path, codec, "stereo", 48_000, 1) + recording(path, codec, layout, rate, second_starts))
    assert pitch_and_length(copy(path, tmp_path / "copy.mp4")) == pytest.approx((500, 2), rel=0.05)
    assert len(list(VideoReader(tmp_path / "copy.mp4"))) == 20


def test_sound_that_fails_costs_only_the_sound(tmp_path, monkeypatch, caplog):
    recording(tmp_path / "a.ts", "ac3", "stereo", 48_000, 1)
    monkeypatch.setattr(av, "AudioResampler", lambda *_: 1 / 0)
    assert len(list(VideoReader(copy(tmp_path / "a.ts", tmp_path / "copy.mp4")))) == 10
    assert caplog.text.count("sound left out") == 1


def test_slow_motion_is_written_at_its_true_speed_without_sound(awkward, tmp_path):
    with av.open(str(copy(awkward / "with_audio.mp4", tmp_path / "copy.mp4", fps=80))) as container:
        assert container.duration / av.time_base == pytest.approx(30 / 80)
        assert not container.streams.audio


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (30, 60, 220), (200, 180, 20)])
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_colours_survive(tmp_path, colour, suffix):
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), np.full((48, 64, 3), colour, np.uint8))
    (frame,) = VideoReader(copy(tmp_path / f"a.{suffix}", tmp_path / "copy.mp4"))
    assert frame.image[20, 20].tolist() == pytest.approx(colour, abs=5)
