"""The pages of `follow`, `motion check` and `arm`, in real Chromium."""

import json

import cv2
import numpy as np
import pytest

import keepsight as ks
from keepsight.following.page import follow_page
from keepsight.following.result import FollowResult
from keepsight.motion.pose_file import read_poses, write_poses
from keepsight.runs.run import Run, RunInfo, VideoPart
from keepsight.tables.tracks import HEADER
from keepsight.video.writer import VideoWriter

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def wave(awkward):
    return awkward.parent / "pose" / "wave-truth.csv"


def only_run(folder):
    (path,) = folder.glob("*/run.json")
    return path.with_name("report.html"), json.loads(path.read_text())["result"]


def hiding(path, pause=0):
    """A target that is hidden from 2 to 3.5 s, unless the picture itself stops then, for `pause` seconds."""
    random = np.random.default_rng(0)
    ground = cv2.resize(random.integers(90, 130, (12, 16, 3), np.uint8), (320, 240), interpolation=cv2.INTER_CUBIC)
    target = cv2.resize(random.integers(0, 255, (6, 6, 3), np.uint8), (48, 48), interpolation=cv2.INTER_NEAREST)
    with VideoWriter(path, 10) as writer:
        for frame in range(60):
            image = ground.copy()
            if pause or not 20 <= frame < 35:
                image[100:148, 100 + frame // 2 : 148 + frame // 2] = target
            writer.write(image, frame / 10 + pause * (frame >= 20))
    return path


def test_follow_without_a_video_draws_its_box(cli, visit, video_time, tmp_path):
    def drawn(time):
        page.evaluate(f"location.hash = 't={time}'")
        page.wait_for_timeout(200)
        assert video_time(page) == pytest.approx(float(time.removeprefix("0:")))
        return page.evaluate("[...boxAt(subjects[0], player.time)]"), page.eval_on_selector("canvas", colourful)

    colourful = """c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data
        .some((red, i, all) => i % 4 == 0 && all[i + 2] > red + 100)"""
    video = hiding(tmp_path / "hide.mp4")
    assert cli("follow", video, "--box", "100,100,48,48", "--no-video", "--out", tmp_path / "runs").status == 0
    page = visit(only_run(tmp_path / "runs")[0])
    box, is_held = drawn("0:05")
    assert is_held and box == pytest.approx([125, 100, 173, 148], abs=4)
    assert not drawn("3")[1]


def test_follow_counts_time_without_a_picture_as_lost(visit, tmp_path):
    run = ks.follow(hiding(tmp_path / "gap.mp4", pause=4), (100, 100, 48, 48), tmp_path)
    assert run.result.gaps == [pytest.approx([2, 6], abs=0.1)]
    text = visit(run.folder / "report.html").inner_text("main")
    assert "never lost" not in text and "No picture came from 0:02" in text


def test_follow_shows_the_stretch_in_which_the_target_was_hidden(cli, visit, video_time, tmp_path):
    assert (
        cli("follow", hiding(tmp_path / "hide.mp4"), "--box", "100,100,48,48", "--out", tmp_path / "runs").status == 0
    )
    page = visit(only_run(tmp_path / "runs")[0])
    assert "Lost once" in page.inner_text(".target")
    assert len(page.locator(".curve").get_attribute("points").split()) == 60
    page.locator(".target .time").first.click()
    assert video_time(page) == pytest.approx(2.1, abs=0.3)
    visit(only_run(tmp_path / "runs")[0], phone=True, dark=True)


def test_follow_joins_a_stretch_over_rotated_files_and_hides_no_dip(tmp_path):
    def line(frame, track):
        lost = track == 1 and 4990 <= frame < 5010
        score = 0.05 if frame == 777 else 0.9
        return f'{frame + 1},{frame / 10},{track},"a, #b",,0,0,5,5,{score},0,{int(not lost)}\n'

    for name, frames in (("tracks.csv", range(5000)), ("tracks-2.csv", range(5000, 9000))):
        (tmp_path / name).write_text(HEADER + "".join(line(frame, track) for frame in frames for track in (1, 2)))
    result = FollowResult(9000, 900, 10, 9, 9, 2, [VideoPart("video.mp4", 0)], [])
    facts = {"command": "follow", "status": "finished", "inputs": {}, "settings": {}, "result": result}
    info = RunInfo(format_version=1, files=["tracks.csv", "tracks-2.csv"], **facts)
    targets = follow_page(Run(tmp_path, info)).values["targets"]
    assert (targets[1]["lost"], targets[2]["lost"]) == ([[499, 501]], [])
    assert "77.700,0.950" in targets[1]["curve"] and len(targets[1]["curve"].split()) < 700


@pytest.mark.parametrize("phone", [False, True])
def test_motion_gives_the_verdict_and_each_step_beside_the_references(cli, visit, video_time, wave, tmp_path, phone):
    routine, poses = tmp_path / "wave.toml", read_poses(wave)
    assert cli("motion", "learn", wave, "--out", routine).status == 0
    routine.write_text(routine.read_text().replace('name = "', 'name = "<i>'))
    write_poses(tmp_path / "short.csv", poses[: len(poses) * 2 // 3])
    assert cli("motion", "check", routine, tmp_path / "short.csv", "--out", tmp_path / "runs").status == 1
    report, result = only_run(tmp_path / "runs")
    page = visit(report, phone, dark=phone)
    expect(page.locator(".verdict h2")).to_contain_text("Fail")
    expect(page.locator(".step h3 bdi")).to_have_text([step["name"] for step in result["steps"]])
    assert result["steps"][0]["name"].startswith("<i>")
    expect(page.locator(".step.fail .reason").last).to_contain_text(result["steps"][-1]["reason"][1:])
    assert page.locator(".step.pass").first.locator(".figures path").count() == 4
    page.locator(".step .time").nth(1).click()
    assert video_time(page) == pytest.approx(result["steps"][1]["start"], abs=0.05)


def test_motion_has_a_page_when_the_arms_were_not_seen(cli, visit, wave, tmp_path):
    assert cli("motion", "learn", wave, "--out", tmp_path / "wave.toml").status == 0
    poses = read_poses(wave)
    poses.confidence[:, 7:11] = 0
    write_poses(tmp_path / "armless.csv", poses)
    checked = cli("motion", "check", tmp_path / "wave.toml", tmp_path / "armless.csv", "--out", tmp_path / "runs")
    assert checked.status == 3
    expect(visit(only_run(tmp_path / "runs")[0]).locator(".verdict h2")).to_contain_text("Unknown")


def test_arm_gives_the_paired_table_and_plots(cli, visit, wave, tmp_path):
    pytest.importorskip("mujoco")
    assert cli("arm", wave, "--seeds", 1, "--out", tmp_path).status == 0
    report, result = only_run(tmp_path)
    for page in (visit(report), visit(report, phone=True, dark=True)):
        errors = [f"{line[key]['rms_deg']:.2f}" for line in result["conditions"] for key in ("feedforward", "pd")]
        expect(page.locator("#paired td:nth-child(3)")).to_have_text(errors)
        assert page.eval_on_selector_all(".plot", "all => all.map(img => img.naturalWidth > 300)") == [True] * 3
