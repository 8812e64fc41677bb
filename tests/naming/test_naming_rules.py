import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.detection.classes import COCO
from keepsight.naming import crops, subjects
from keepsight.naming.matching.audit import audit
from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.matching.neighbours import Entry
from keepsight.naming.tracks.fusion import CANDIDATE
from keepsight.naming.tracks.hindsight import Segment
from keepsight.naming.tracks.relabel import relabel
from keepsight.naming.tracks.stretches import MATCH, find_stretches
from keepsight.types import ROW, unit


def population(alike, individuals=25, photos=12, seed=0):
    """Embeddings by individual and photo. `alike` is the weight of what the whole species shares."""
    normal = np.random.default_rng(seed).standard_normal
    parts = alike * normal(96) + normal((individuals, 1, 96)) + 0.45 * normal((individuals, photos, 96))
    return unit(parts).astype(np.float32)


def entries_of(embeddings, names=None, negative=False):
    names = names or [str(index) for index in range(len(embeddings))]
    flat = [(name, vector) for name, own in zip(names, embeddings, strict=True) for vector in own]
    return [Entry(photo, name, negative, vector[None]) for photo, (name, vector) in enumerate(flat)]


def matcher_of(entries):
    return Matcher(dict.fromkeys(entry.name for entry in entries if entry.name is not None), entries)


def named(matcher, embeddings):
    scores = matcher.scores(embeddings.reshape(-1, 96), [None] * (embeddings.size // 96))
    return np.where(scores.max(axis=1) >= CANDIDATE, scores.argmax(axis=1), -1)


@pytest.mark.parametrize("alike", [0.5, 1, 2, 4])
def test_one_threshold_serves_distinct_and_alike_species(alike):
    """At 4, every stranger's raw cosine is above 0.9."""
    everybody = population(alike)
    matcher = matcher_of(entries_of(everybody[:5, :6]))
    assert (named(matcher, everybody[:5, 6:]) == np.arange(5).repeat(6)).mean() > 0.9
    assert (named(matcher, everybody[5:]) >= 0).mean() < 0.05


def test_one_photo_of_one_individual_has_a_prior():
    everybody = population(0.8)
    matcher = matcher_of(entries_of(everybody[:1, :1]))
    assert set(named(matcher, everybody[0])) == {0}
    assert set(named(matcher, everybody[1:])) == {-1}


@pytest.mark.parametrize(("name", "negative"), [("0", True), (None, False)])
def test_photos_of_a_lookalike_stop_it_being_named(name, negative):
    everybody = population(0.5)
    twin, entries = unit(everybody[0] + 0.45 * everybody[9]), entries_of(everybody[:3, :6])
    assert set(named(matcher_of(entries), twin[6:])) == {0}
    matcher = matcher_of(entries + entries_of([twin[:6]], [name], negative))
    assert set(named(matcher, twin[6:])) == {-1}
    assert set(named(matcher, everybody[0, 6:])) == {0}


def test_a_photo_that_is_not_of_one_individual_does_not_count_against_another():
    everybody = population(0.5)
    matcher = matcher_of(entries_of(everybody[:3, :6]) + entries_of([everybody[1, 6:]], ["0"], negative=True))
    assert set(named(matcher, everybody[1, 6:])) == {1}


def test_the_nearest_photos_are_exact():
    everybody = population(0.5)
    matcher = matcher_of(entries_of(everybody))
    assert matcher.nearest_photos(everybody[7, 3], None, 2)[0] == (7 * 12 + 3, pytest.approx(1, abs=1e-5))


def test_the_audit_finds_a_mislabelled_photo_and_its_pair():
    everybody = population(0.5)[:4]
    everybody[0, 5] = population(0.5, photos=13)[2, 12]
    entries = entries_of(everybody)
    result = audit(matcher_of(entries), entries, {entry.photo: "" for entry in entries})
    assert [(each["photo"], each["looks_like"]) for each in result["mislabelled"]] == [(5, "2")]
    assert result["confusable"] == [{"names": ["0", "2"], "photos": 1}]
    assert result["accuracy"] == pytest.approx(100 * 47 / 48, abs=0.1)


def stretch_names(scores, breaks=()):
    matches = np.zeros(len(scores), MATCH)
    matches["time"], matches["scores"][:, 0], matches["names"] = np.arange(len(scores)) / 3, scores, [0, 1, 2]
    matches["change"][list(breaks)] = 2
    return [each.name for each in find_stretches(matches) for _ in range(each.start, each.stop)]


def test_a_name_spreads_over_poor_views_but_not_over_a_break():
    scores = [0.1] * 9 + [0.9] * 9 + [0.1] * 9
    assert stretch_names(scores) == [0] * 27
    assert stretch_names(scores, [18]) == [0] * 18 + [-1] * 9


def test_a_lucky_match_names_nobody():
    assert set(stretch_names([0.3] * 20 + [0.8] + [0.3] * 20)) == {-1}
    assert set(stretch_names([0.6] * 20 + [0.72] + [0.6] * 20)) == {-1}


@given(
    st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30), st.integers(-1, 1), st.integers(-1, 1)), max_size=6),
    st.booleans(),
)
def test_no_name_or_id_is_ever_on_two_bodies(tracks, split):
    pieces, cells = {}, []
    for track, (first, length, name, later) in enumerate(tracks, 1):
        middle = first + length // 2
        pieces[track] = [
            Segment(0, 0, name, 0.7 + track / 30, (track, 0)),
            Segment(middle, middle + 2, later if split else -1, 0.8, (track, int(split))),
        ]
        cells += [(frame, track) for frame in range(first, first + length)]
    rows = np.zeros(len(cells), ROW)
    rows[["frame", "id"]] = sorted(cells)
    result = np.concatenate(list(relabel(lambda: [rows[rows["frame"] < 20], rows[rows["frame"] >= 20]], pieces)))
    assert len(set(result[["frame", "id"]].tolist())) == len(rows)
    assert len(set(result[result["name"] >= 0][["frame", "name"]].tolist())) == (result["name"] >= 0).sum()
    assert set(result["id"]) == set(range(1, result["id"].max(initial=0) + 1))


def test_a_sharp_white_or_black_cat_is_not_blurred(examples):
    cat = cv2.imread(str(examples / "photos/Chelsea/1.jpg"))
    white, black = 255 - (255 - cat) // 8, cat // 8
    assert cv2.Laplacian(cv2.cvtColor(white, cv2.COLOR_BGR2GRAY), cv2.CV_32F).var() < 20
    assert [crops.flaw(each) for each in (cat, white, black)] == [None] * 3
    side = cat.shape[1] // 5
    for blurred in (cv2.blur(cat, (side, side)), cv2.blur(cat, (side, 1)), cv2.blur(cat, (1, side)), cat * 0):
        assert crops.flaw(blurred) == "blurred"


def found(*boxes):
    return np.array([(left, 0, left + side, side, 0.9, COCO.index(name)) for name, left, side in boxes]).reshape(-1, 6)


def test_the_subject_is_the_animal_and_not_the_sofa_or_its_owner():
    held = found(("couch", 0, 100), ("person", 0, 80), ("cat", 10, 45))
    assert subjects.usual_class([held, found(("dog", 0, 50)), found(("cat", 0, 50))], [1e4] * 3) == "cat"
    assert subjects.usual_class([held], [1e4]) == "cat"
    assert subjects.usual_class([found(("person", 0, 80), ("dog", 80, 9))], [1e4]) == "person"
    assert subjects.usual_class([found(("bed", 0, 90)), found(("bird", 0, 9)), found()], [1e4] * 3) is None


def test_two_bodies_of_one_size_are_ambiguous():
    assert subjects.is_ambiguous(found(("cat", 0, 50), ("cat", 60, 45)))
    assert not subjects.is_ambiguous(found(("cat", 0, 50), ("cat", 60, 20), ("dog", 2, 48)))
