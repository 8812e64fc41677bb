import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.clock import clock, length
from keepsight.tracking import visits as module
from keepsight.tracking.thumbnails import Thumbnails
from keepsight.tracking.visits import Visits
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
def new():
    return lambda on_rows=lambda *_: None: Visits(["cat"], ["Ada", "Bo"], FPS, on_rows)


@given(st.sets(st.tuples(st.integers(1, 60), st.integers(1, 3))), st.integers(0, 40))
def test_visits_match_a_frame_by_frame_count_however_the_rows_are_split(new, sightings, buffered):
    rows, seen = rows_of(*((frame, track, -1) for frame, track in sightings)), new()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_BUFFERED_ROWS", buffered)
        for frame in range(1, 61):
            seen.add(rows[rows["frame"] == frame])
    visits, starts = seen.by_subject()
    assert len(starts) - 1 == len({track for _, track in sightings})
    for track in (1, 2, 3):
        frames = np.array(sorted(frame for frame, each in sightings if each == track))
        runs = [run for run in np.split(frames, np.flatnonzero(np.diff(frames) > FPS) + 1) if len(run)]
        expected = [((run[0] - 1) / FPS, run[-1] / FPS, len(run) / FPS) for run in runs]
        assert visits[visits["id"] == track][["start", "end", "seconds"]].tolist() == expected


def test_an_individual_is_one_subject_over_all_its_tracks(new):
    seen = new()
    ada = [(frame, 1, 0) for frame in range(1, 9)] + [(frame, 5, 0) for frame in range(41, 45)]
    before_its_name, strangers = [(40, 5, -1)], [(frame, track, -1) for frame in range(5, 9) for track in (2, 3)]
    seen.add(rows_of(*ada, *before_its_name, *strangers))
    assert np.diff(seen.by_subject().starts).tolist() == [2, 1, 1]
    assert seen.presences() == [
        {"name": "Ada", "class": "cat", "visits": 2, "first": 0, "last": 11, "seconds": 3},
        {"name": None, "class": "cat", "visits": 2, "first": 1, "last": 2, "seconds": 1},
    ]


def test_the_sample_of_boxes_is_bounded_and_covers_the_whole_run(new):
    seen, rows = new(), np.zeros(30_000, ROW)
    for start in range(0, 300_000, len(rows)):
        rows["frame"] = start + 1 + np.arange(len(rows))
        rows["time"] = (rows["frame"] - 1) / FPS
        seen.add(rows)
    assert len(seen.by_subject().visits) == 1
    assert 20_000 <= len(seen.samples) <= 40_000
    assert seen.samples["frame"][0] == 1 and seen.samples["frame"][-1] > 299_900


def test_a_thumbnail_goes_to_the_final_track_whatever_its_online_id(new, tmp_path):
    image = np.zeros((60, 120, 3), np.uint8)
    image[:, :60, 2] = image[:, 60:, 0] = 255
    thumbnails = Thumbnails(tmp_path)
    seen, online = new(thumbnails.assign), rows_of((1, 1, -1), (1, 2, -1))
    online["box"][1] = 70, 10, 100, 40
    thumbnails.take(Frame.from_image(image), online)
    online["id"] = 8, 1
    seen.add(online)
    seen.by_subject()
    pictures = [cv2.imdecode(np.frombuffer(thumbnails.best(track), np.uint8), 1) for track in (8, 1)]
    assert [picture.mean(axis=(0, 1)).argmax() for picture in pictures] == [2, 0]
    assert thumbnails.best(2) is None


def test_times_read_as_people_say_them():
    assert [clock(7.4), clock(59.99, True), clock(3723), clock(None)] == ["0:07", "1:00.0", "1:02:03", "–"]
    assert [length(each) for each in (4.24, 59.99, 200, 7500)] == ["4.2 s", "1 min", "3 min 20 s", "2 h 5 min"]
