"""Routine files, labels, scores and the commands."""

import csv
import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.metrics import motion as scores
from keepsight.motion.pose_file import read_poses, write_poses
from keepsight.motion.routines.checking.check import check
from keepsight.motion.routines.routine_file import read_routine, write_routine
from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1" / "routine.toml"
ORDER = ["right", "squat", "kick", "left"]


@pytest.fixture
def folder(tmp_path, monkeypatch, figure, warm_up):
    """A working folder with a routine, its reference, and a right, a wrong and a hidden performance."""
    monkeypatch.chdir(tmp_path)
    write_routine("warm.toml", warm_up)
    write_poses("warm.poses.csv", figure.film(*ORDER))
    write_poses("right.csv", figure.student(*ORDER))
    write_poses("wrong.csv", figure.student("right", "kick", "left"))
    write_poses("hidden.csv", figure.student(*ORDER[:3], figure.hidden(figure.move("left"))))
    return tmp_path


def edited(tmp_path, old, new):
    text = FORMAT_1.read_text()
    assert old in text
    (tmp_path / "edited.toml").write_text(text.replace(old, new, 1))
    return read_routine(tmp_path / "edited.toml")


def test_format_1_still_checks(figure):
    assert check(read_routine(FORMAT_1), figure.student("right", "squat")).verdict == "pass"


@given(st.text(min_size=1, max_size=30))
def test_any_name_survives_the_file(tmp_path_factory, warm_up, name):
    routine = warm_up.changed(name=name, steps=[warm_up.steps[0].changed(name=name)], notes=[name])
    write_routine(path := tmp_path_factory.getbasetemp() / "any.toml", routine)
    assert read_routine(path) == routine


def test_edits_take_effect(tmp_path, figure):
    def verdict(old, new, *parts):
        return check(edited(tmp_path, old, new), figure.student(*parts)).verdict

    assert verdict('side = "right"', 'Side = "Left"', "left", "squat") == "pass"
    assert verdict("hold = 0.0", "hold = 2", "right", "squat") == "fail"
    assert verdict("hold = 0.0", "hold = 2", figure.move("right", hold=2), "squat") == "pass"
    assert verdict("max_pause = 3.0", "max_pause = 10", "right", figure.hold(8), "squat") == "pass"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 2", "newer keepsight"),
        ("format_version = 1", "", "format_version"),
        ("hold = 0.0", "hodl = 1", "hodl is not a setting"),
        ("hold = 0.0", "hold = nan", "item 1.hold"),
        ("tempo = [0.5, 2.0]", "tempo = [2, 0.5]", "slowest tempo and then the fastest"),
        ('"right_wrist"]', '"right_hand"]', "unknown joint 'right_hand'"),
        ('"right_wrist"]', '"left_wrist"]', "no position for left_wrist"),
        ('direction = "up"', 'direction = "down"', "change the positions as well"),
        ("[[steps]]", "[[steps]", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(tmp_path, old, new)


def test_learn_writes_three_files_and_keeps_earlier_ones(cli, folder):
    ended = cli("motion", "learn", "right.csv", "--out", "new/mine.toml", "--end", "4.5", "--json")
    assert [step["name"] for step in ended.json["steps"]] == ["right arm up", "squat"]
    assert sorted(path.name for path in Path("new").iterdir()) == ["mine.png", "mine.poses.csv", "mine.toml"]
    again = cli("motion", "learn", "wrong.csv", "--out", "new/mine.toml")
    assert again.status == 2 and "--overwrite" in again.err and len(read_routine("new/mine.toml").steps) == 2


def test_check_keeps_the_order_and_sets_the_exit_status(cli, folder):
    ended = cli("motion", "check", "warm.toml", "wrong.csv", "right.csv", "gone.csv", "hidden.csv", "--json")
    assert [result["verdict"] for result in ended.json["results"]] == ["fail", "pass", "unknown", "unknown"]
    assert {"name", "status", "cause", "start", "end"} <= set(ended.json["results"][0]["steps"][0])
    statuses = [
        cli("motion", "check", "warm.toml", f"{name}.csv").status for name in ("right", "wrong", "hidden", "gone")
    ]
    assert (ended.status, statuses) == (1, [0, 1, 3, 2]) and not Path("runs").exists()


def test_dtw_gives_a_distance_and_no_steps(cli, folder):
    results = cli("motion", "check", "warm.toml", "right.csv", "wrong.csv", "--method", "dtw", "--json").json["results"]
    assert results[0]["verdict"] == "pass" and results[0]["distance"] < results[1]["distance"] / 2
    Path("warm.poses.csv").unlink()
    assert ".poses.csv" in cli("motion", "check", "warm.toml", "right.csv", "--method", "dtw").err


def test_the_run_folder_has_ranges_of_motion_and_a_video(cli, folder):
    ended = cli("motion", "check", "warm.toml", "right.csv", "--out", "out", "--events")
    events = [json.loads(line) for line in ended.out.splitlines()]
    assert [event.get("step", event.get("verdict")) for event in events] == [1, 2, 3, 4, "pass"]
    with Path("out/right-motion/ranges.csv").open() as file:
        rows = {(row["step"], row["joint"]): row for row in csv.DictReader(file)}
    for key, degrees in ((("1", "right_shoulder"), 160), (("2", "left_knee"), 120), (("1", "left_shoulder"), 0)):
        assert [float(rows[key][name]) for name in ("range_deg", "reference_range_deg")] == pytest.approx(
            [degrees] * 2, abs=9
        )
    video = VideoReader("out/right-motion/video.mp4")
    assert (video.size, video.length) == ((800, 480), len(read_poses("right.csv")))


def test_rates_keep_unknowns_in_their_denominators():
    pairs = [("pass", "pass")] * 6 + [("pass", "fail"), ("pass", "unknown"), ("fail", "pass"), ("fail", "unknown")]
    rates = scores.rates(scores.count(*zip(*pairs, strict=True)))
    assert (rates["correct_acceptance"], rates["false_rejection"], rates["false_acceptance"]) == (0.75, 0.125, 0.5)
    assert (rates["decision_coverage"], rates["decided_recall"], rates["unsupported_pass"]) == (0.8, 6 / 7, None)


def test_the_bootstrap_resamples_people_and_needs_enough_of_them():
    people = [name for name in "abcdef" for _ in range(100)]
    verdicts = ["fail" if name == "a" else "pass" for name in people]
    assert scores.bootstrap(["pass"] * 600, verdicts, people)["correct_acceptance"] == pytest.approx((0.5, 1))
    assert scores.bootstrap(["pass"] * 400, verdicts[:400], people[:400]) is None


def test_eval_scores_cases_and_says_what_changed_since_the_lock(cli, folder):
    Path("labels.csv").write_text(
        "Candidate;Reference;Performer;Truth;Steps\n"
        "right.csv;warm.poses.csv;a;PASS;0.8-2.0 2.9-3.9 4.8-6 6.8-8 20-21\n"
        "wrong.csv;warm.toml;a;fail;\nhidden.csv;warm.poses.csv;b;unknown;\n"
    )
    assert cli("motion", "lock", "labels.csv", "--split", "held-out").status == 0
    assert cli("motion", "lock", "labels.csv").status == 2
    report = cli("eval", "motion", "labels.csv", "--json").json
    assert [report["counts"][verdict][verdict] for verdict in scores.VERDICTS] == [1, 1, 1]
    assert report["steps"]["recall"] == 0.8 and report["steps"]["mean_boundary_error"] < 0.1
    assert report["cases"][2]["against_dtw"] == "unsupported -> unknown" and report["bootstrap"] is None
    assert (report["lock"]["split"], report["lock"]["changed"]) == ("held-out", [])
    shutil.copy("right.csv", "wrong.csv")
    shown = cli("eval", "motion", "labels.csv", "--mirror").out
    assert shown.startswith("Verdicts") and "inputs: wrong.csv changed" in shown and "settings: mirror changed" in shown


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("right.csv,warm.toml,a,maybe", "write pass, fail or unknown"),
        ("gone.csv,warm.toml,a,pass", "no file 'gone.csv'"),
    ],
)
def test_bad_labels_name_their_line(cli, folder, row, message):
    Path("labels.csv").write_text(f"candidate,reference,performer,truth\n{row}\n")
    ended = cli("eval", "motion", "labels.csv")
    assert ended.status == 2 and message in ended.err and "line 2" in ended.err


@pytest.fixture(scope="module")
def wave(tmp_path_factory, examples):
    from keepsight.motion.routines.api import learn_routine

    routine = learn_routine(examples / "wave.mp4", path := tmp_path_factory.mktemp("wave") / "wave.toml")
    assert [step.side for step in routine.steps] == ["right", "left", "both"]
    return path


def test_from_pixels_a_video_played_backwards_is_out_of_order(cli, tmp_path, examples, wave):
    reader = VideoReader(examples / "wave.mp4")
    with VideoWriter(tmp_path / "back.mp4", reader.fps) as writer:
        for index, image in enumerate(reversed([frame.image for frame in reader])):
            writer.write(image, index / reader.fps)
    ended = cli("motion", "check", wave, examples / "wave.mp4", tmp_path / "back.mp4", "--out", tmp_path, "--json")
    right, wrong = ended.json["results"]
    assert (right["verdict"], wrong["verdict"], wrong["steps"][0]["cause"]) == ("pass", "fail", "out of order")
    assert (tmp_path / "back-motion" / "video.mp4").exists()


def test_a_stream_is_checked_as_it_comes(cli, tmp_path, examples, wave):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with av.open(examples / "wave.mp4") as source, av.open(self.wfile, "w", "mpegts") as sent:
                stream = sent.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux(video=0) if packet.dts is not None):
                    time.sleep(float(packet.duration * packet.time_base))
                    packet.stream = stream
                    sent.mux(packet)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/camera"
        ended = cli("motion", "check", wave, address, "--events", "--duration", "5", "--out", tmp_path)
        server.shutdown()
    events = [json.loads(line) for line in ended.out.splitlines()]
    assert (events[0]["event"], events[-1]["event"]) == ("step done", "verdict")
    (run,) = tmp_path.iterdir()
    assert read_poses(run / "poses.csv").observed.any() and (run / "ranges.csv").exists()
