import csv
import unicodedata

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keepsight.runs.outputs import with_rows
from keepsight.spool import Spool
from keepsight.tables.tracks import HEADER, csv_lines, read_tracks
from keepsight.types import ROW
from keepsight.video.frame import Frame

NAMES = st.text('aé猫=+-@,;" ', min_size=1).map(lambda text: unicodedata.normalize("NFC", text.strip())).filter(bool)


@given(NAMES)
def test_any_name_comes_back_and_is_no_formula(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("tracks") / "tracks.csv"
    rows = np.array([(3, 0.2, 7, 0, (1.5, 2, 11.5, 22), 0.5, 0, 0.75, True)], ROW)
    path.write_text(HEADER + csv_lines(rows, ["cat"], [name]), encoding="utf-8")
    tracks = read_tracks(path)
    assert (tracks.names, tracks.classes) == ([name], ["cat"])
    assert tracks.rows == rows
    assert next(csv.DictReader(path.open(encoding="utf-8")))["name"][0] not in "=+-@"


@given(st.lists(st.integers(0, 15_000), min_size=1, max_size=8))
def test_spooled_rows_return_to_their_frames(tmp_path_factory, counts):
    frames = [Frame.from_image(np.zeros((2, 2), np.uint8), number) for number in range(1, len(counts) + 1)]
    spool = Spool(tmp_path_factory.mktemp("spool"))
    for frame, count in zip(frames, counts, strict=True):
        rows = np.zeros(count, ROW)
        rows["frame"] = frame.number
        spool.append(rows)
    firsts = [chunk["frame"][0] for chunk in spool.chunks()]
    assert all(a["frame"][-1] < first for a, first in zip(spool.chunks(), firsts[1:], strict=False))
    assert [len(rows) for _, rows in with_rows(frames, spool.chunks())] == counts


def test_a_name_typed_in_another_case_is_the_same_individual(tmp_path):
    (tmp_path / "tracks.csv").write_text(HEADER + "1,0,1,cat,Tom,0,0,9,9,1,1,1\n2,1,1,Cat,tom,0,0,9,9,1,1,TRUE\n")
    tracks = read_tracks(tmp_path / "tracks.csv")
    assert (tracks.names, tracks.classes, tracks.rows["name"].tolist()) == (["Tom"], ["cat"], [0, 0])
