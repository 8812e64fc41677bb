"""A gap is never evidence: in pose files, videos and streams."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import av
import numpy as np
import pytest

import keepsight as ks
from keepsight.motion.pose_file import write_poses
from keepsight.motion.routines.checking.check import check
from keepsight.motion.routines.learning.learn import learn
from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter


def without(poses, first, last, as_rows):
    gap = (poses.times > first) & (poses.times < last)
    return ks.Poses(poses.times, poses.points, poses.confidence * ~gap[:, None]) if as_rows else poses[~gap]


@pytest.mark.parametrize("as_rows", [False, True])
def test_no_gap_fails_a_right_performance(figure, as_rows):
    stops = [{}, *({"left_arm": left, "right_arm": right} for left, right in ((85, 85), (165, 165), (165, 0))), {}]
    tour = [part for a, b in pairwise(stops) for part in (figure.glide(a, b), figure.hold(2, **b))]
    for parts in (tour, ["both", "kick"] * 3):
        routine, poses = learn(figure.film(*parts)), figure.student(*parts)
        gaps = [(first, first + length) for length in (0.55, 1.2, 3) for first in np.arange(0, 9, 0.15)]
        assert {check(routine, without(poses, *gap, as_rows)).verdict for gap in gaps} == {"pass", "unknown"}


@pytest.mark.parametrize(
    ("moves", "cause"), [(["left", "squat"], "wrong side"), (["right", "kick", "squat"], "out of order")]
)
def test_a_fault_that_was_seen_before_the_gap_stands(figure, warm_up, moves, cause):
    result = check(warm_up, figure.student(*moves).ending_in_gap())
    assert (result.verdict, result.steps[-1].status) == ("fail", "unknown")
    assert [step.cause for step in result.steps if step.status == "fail"] == [cause]


def test_dtw_does_not_fail_on_a_gap(tmp_path, figure):
    ks.learn_routine(poses := figure.film("right", "squat", "left"), tmp_path / "warm.toml")
    result = ks.check_routine(tmp_path / "warm.toml", without(poses, 0.7, 4, False), method="dtw")
    assert result.verdict == "unknown" and "nothing was seen from 0:00 to 0:04" in result.reasons[0]


@pytest.fixture(scope="module")
def wave(tmp_path_factory, examples):
    ks.learn_routine(examples / "wave.mp4", path := tmp_path_factory.mktemp("wave") / "wave.toml")
    return path


def test_a_video_with_a_stretch_or_its_end_missing_is_unknown(cli, tmp_path, examples, wave):
    reader = VideoReader(examples / "wave.mp4")
    with VideoWriter(tmp_path / "gap.mp4", reader.fps) as writer:
        for frame in (frame for frame in reader if not 2.2 < frame.time < 3.9):
            writer.write(frame.image, frame.time)
    with av.open(examples / "wave.mp4") as source, av.open(cut := tmp_path / "cut.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux(video=0) if packet.dts is not None):
            packet.stream = stream
            copy.mux(packet)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    write_poses(tmp_path / "cut.csv", ks.load_poses(cut))
    for flags in ((), ("--events",)):
        ended = cli("motion", "check", wave, tmp_path / "gap.mp4", cut, "--json", *flags)
        assert [result["verdict"] for result in json.loads(ended.out.splitlines()[-1])["results"]] == ["unknown"] * 2
    assert ks.check_routine(wave, tmp_path / "cut.csv").verdict == "unknown"


@contextmanager
def camera(video, stretches):
    """Each connection gets the next stretch of seconds at its own speed, and is then dropped."""
    frames, waiting = [(frame.time, frame.image) for frame in VideoReader(video)], list(stretches)

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if not waiting:
                return self.send_error(503)
            first, last = waiting.pop(0)
            self.send_response(200)
            self.end_headers()
            with suppress(OSError, av.FFmpegError), av.open(self.wfile, "w", "mpegts") as sent:
                height, width = frames[0][1].shape[:2]
                stream = sent.add_stream("mpeg2video", 20, width=width, height=height, bit_rate=4_000_000)
                for image in (image for at, image in frames if first <= at < last):
                    time.sleep(0.05)
                    sent.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/camera"
        server.shutdown()


@pytest.mark.parametrize("stretches", [[(0, 2.3)], [(0, 2.3), (3.9, 6)]], ids=["for good", "for a step"])
def test_a_stream_that_drops_is_unknown(cli, tmp_path, examples, wave, stretches):
    with camera(examples / "wave.mp4", stretches) as address:
        ended = cli("motion", "check", wave, address, "--duration", 6, "--out", tmp_path, "--no-video", "--json")
    (result,) = ended.json["results"]
    assert (ended.status, result["verdict"], result["steps"][1]["cause"]) == (3, "unknown", "not seen")
    assert ks.check_routine(wave, f"{result['folder']}/poses.csv").verdict == "unknown"


def test_a_missing_repetition_is_not_excused_by_a_gap_after_another_step(figure):
    routine = learn(figure.film("right", "right", "squat", "left"))
    result = check(routine, figure.student("right", "squat", figure.hidden(figure.move("left"))))
    assert [step.cause for step in result.steps] == [None, "skipped", None, "not seen"]
