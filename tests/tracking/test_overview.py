import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keepsight.tracking.overview import Overview

from keepsight.clock import clock, length
from keepsight.tracking import overview as module
from keepsight.types import ROW
from keepsight.video.frame import Frame

FPS = 4


def rows_of(*sightings):
    """Rows from (frame, id, name) tuples, in frame order."""
    rows = np.zeros(len(sightings), ROW)
    for row, (frame, track, name) in zip(rows, sorted(sightings), strict=True):
        row["frame"], row["time"], row["id"], row["name"] = frame, (frame - 1) / FPS, track, name
    rows["box"], rows["score"], rows["observed"] = (10, 10, 40, 40), 0.9, True
    return rows


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overview")
    return lambda: Overview(folder, ["cat"], ["Ada", "Bo"], FPS)


@given(st.sets(st.tuples(st.integers(1, 60), st.integers(1, 3))), st.integers(0, 40))
def test_visits_match_a_frame_by_frame_count_however_the_rows_are_split(new, sightings, buffered):
    rows, overview = rows_of(*((frame, track, -1) for frame, track in sightings)), new()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_BUFFERED_ROWS", buffered)
        for frame in range(1, 61):
            overview.add(rows[rows["frame"] == frame])
    visits, starts = overview.subjects()
    assert len(starts) - 1 == len({track for _, track in sightings})
    for track in (1, 2, 3):
        frames = np.array(sorted(frame for frame, each in sightings if each == track))
        runs = [run for run in np.split(frames, np.flatnonzero(np.diff(frames) > FPS) + 1) if len(run)]
        expected = [((run[0] - 1) / FPS, run[-1] / FPS, len(run) / FPS) for run in runs]
        assert visits[visits["id"] == track][["start", "end", "seconds"]].tolist() == expected


def test_an_individual_is_one_subject_over_all_its_tracks(new):
    overview = new()
    ada = [(frame, 1, 0) for frame in range(1, 9)] + [(frame, 5, 0) for frame in range(41, 45)]
    before_its_name, strangers = [(40, 5, -1)], [(frame, track, -1) for frame in range(5, 9) for track in (2, 3)]
    overview.add(rows_of(*ada, *before_its_name, *strangers))
    assert np.diff(overview.subjects().starts).tolist() == [2, 1, 1]
    assert overview.seen() == [
        {"name": "Ada", "class": "cat", "visits": 2, "first": 0, "last": 11, "seconds": 3},
        {"name": None, "class": "cat", "visits": 2, "first": 1, "last": 2, "seconds": 1},
    ]


def test_the_sample_of_boxes_is_bounded_and_covers_the_whole_run(new):
    overview, rows = new(), np.zeros(30_000, ROW)
    for start in range(0, 300_000, len(rows)):
        rows["frame"] = start + 1 + np.arange(len(rows))
        rows["time"] = (rows["frame"] - 1) / FPS
        overview.add(rows)
    assert len(overview.subjects().visits) == 1
    assert 20_000 <= len(overview.samples) <= 40_000
    assert overview.samples["frame"][0] == 1 and overview.samples["frame"][-1] > 299_900


def test_a_thumbnail_goes_to_the_final_track_whatever_its_online_id(new):
    image = np.zeros((60, 120, 3), np.uint8)
    image[:, :60, 2] = image[:, 60:, 0] = 255
    overview, online = new(), rows_of((1, 1, -1), (1, 2, -1))
    online["box"][1] = 70, 10, 100, 40
    overview.look(Frame.from_image(image), online)
    online["id"] = 8, 1
    overview.add(online)
    overview.subjects()
    pictures = [cv2.imdecode(np.frombuffer(overview.thumbnails.of(track), np.uint8), 1) for track in (8, 1)]
    assert [picture.mean(axis=(0, 1)).argmax() for picture in pictures] == [2, 0]
    assert overview.thumbnails.of(2) is None


def test_times_read_as_people_say_them():
    assert [clock(7.4), clock(59.99, True), clock(3723), clock(None)] == ["0:07", "1:00.0", "1:02:03", "–"]
    assert [length(each) for each in (4.24, 59.99, 200, 7500)] == ["4.2 s", "1 min", "3 min 20 s", "2 h 5 min"]
