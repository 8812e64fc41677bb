"""The live view, in real Chromium."""

import threading
from itertools import islice

import numpy as np
import pytest

from keepsight.runs import feed as module
from keepsight.runs.feed import Feed
from keepsight.runs.options import WatchOptions
from keepsight.runs.view import LiveView
from keepsight.video.sources import one_source

expect = pytest.importorskip("playwright.sync_api").expect


def test_it_says_when_the_stream_is_down_and_keeps_the_verdict_after_the_end(visit):
    down = threading.Event()
    with LiveView(is_down=down.is_set) as view:
        view.show(np.full((360, 640, 3), 90, np.uint8))
        page = visit(view.url)
        down.set()
        expect(page.locator("#state")).to_contain_text("down")
        down.clear()
        expect(page.locator("#state")).to_be_hidden()
        view.text = "<b>fail"
    expect(page.locator("#state")).to_have_text("The run has ended.")
    expect(page.locator("#text")).to_have_text("<b>fail")


def test_a_drag_holds_the_picture_and_a_click_draws_no_box(visit):
    def until(condition):
        assert any(condition() or page.wait_for_timeout(50) for _ in range(1200))

    with LiveView(draws=True) as view:
        view.show(np.full((400, 800, 3), 90, np.uint8))
        page = visit(view.url)
        until(lambda: page.locator("img").bounding_box()["width"] == 800)
        x, y = (page.locator("img").bounding_box()[axis] for axis in "xy")
        for length in (3, 100):
            page.mouse.move(x + 80, y + 40)
            page.mouse.down()
            page.mouse.move(x + 80 + length, y + 40 + length)
            until(lambda: view.held)
            page.mouse.up()
            until(lambda: not view.held)
        assert view.boxes.qsize() == 1
        assert view.boxes.get() == pytest.approx((0.1, 0.1, 0.125, 0.25), abs=0.01)


def test_a_watched_recording_plays_in_real_time_and_waits_for_a_drag(awkward, monkeypatch):
    class Clock:
        now = 100.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds
            feed.view.held = 100.45 < self.now < 103

    monkeypatch.setattr(module, "time", clock := Clock())
    with Feed(one_source(awkward / "plain.mp4"), WatchOptions(show=True)) as feed:
        shown = [feed.play(frame) or clock.now - 100 for frame in islice(feed, 9)]
    assert shown == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 3, 3, 3.1, 3.2], abs=0.02)
