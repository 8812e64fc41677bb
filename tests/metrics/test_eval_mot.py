import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.metrics.evaluate_mot import evaluate_mot

PEER = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "evaluator.py"))
FRAMES = 25


def write(path, rows, header=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def generate(seed):
    """A crowded scene with distractors, empty frames and traded ids. Even seeds lie on a coarse grid, full of ties."""
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 9)
    classes = np.append(1, rng.choice([1, 1, 1, 1, 2, 3, 6, 7, 8, 12], count - 1))
    places, ids = rng.uniform(0, 12, (count, 2)), np.arange(count)
    snap = (lambda box: (np.round(box / 4) * 4).tolist()) if seed % 2 == 0 else np.ndarray.tolist
    truth, tracks = [], []
    for frame in range(1, FRAMES + 1):
        places += rng.normal(0, 1, places.shape)
        ids = rng.permutation(ids) if rng.random() < 0.1 else ids + count * (rng.random(count) < 0.05)
        has_truth, has_tracks = (rng.random(2) < 0.9) | (frame == 1)
        for index in rng.permutation(count):
            box = np.array([*places[index], 12, 12])
            if has_truth and (rng.random() < 0.9 or frame == 1):
                counted = classes[index] == 1 and (rng.random() < 0.95 or frame == 1)
                truth.append((frame, index, *snap(box), int(counted), classes[index], 1))
            for copy in range(has_tracks * rng.choice([0, 1, 1, 1, 1, 2]) * (seed != 7)):
                tracks.append((frame, 2 * ids[index] + copy, *snap(box + rng.normal(0, 1.2, 4)), 1, -1, -1, -1))
    return truth, tracks


@pytest.mark.parametrize(("protocol", "benchmark"), [("auto", "MOT17"), ("mot20", "MOT20"), ("plain", "MOT15")])
def test_equals_trackeval_on_generated_scenes(tmp_path, protocol, benchmark):
    pytest.importorskip("trackeval")
    for seed in range(60):
        truth, tracks = generate(seed)
        write(tmp_path / f"truth/s{seed}/gt/gt.txt", truth)
        write(tmp_path / f"truth/s{seed}/seqinfo.ini", [], f"[Sequence]\nseqLength={FRAMES}\n")
        write(tmp_path / f"results/s{seed}.txt", tracks)
    ours = evaluate_mot(tmp_path / "truth", tmp_path / "results", protocol=protocol)
    counts, shares = PEER["differences"](
        ours, PEER["trackeval_figures"](tmp_path / "truth", tmp_path / "results", benchmark)
    )
    assert counts == 0 and shares < 1e-6
    assert sum(ours["combined"]["switch_causes"].values()) == ours["combined"]["IDSW"] > 100


def walker(first=1, last=6, extra=(1, -1, -1, -1), shift=0, who=1, top=5):
    return [(frame + shift, who, 8 * frame, top, 10, 20, *extra) for frame in range(first, last + 1)]


@pytest.mark.parametrize(
    ("truth", "tracks", "misses"),
    [
        (walker(shift=-1), walker(), 0),
        (walker(), walker(shift=-1), 0),
        (walker(shift=-1), walker(shift=-1), 0),
        (walker(shift=-1), walker(first=3, shift=-1), 2),
        (walker(extra=()), walker()[::-1], 0),
        (walker(extra=(-1, 4.5, 5.5, 0)), walker(extra=(88, 3)), 0),
        (walker(extra=(1, 3, 1)), walker(), 0),
    ],
)
def test_files_as_users_have_them(tmp_path, truth, tracks, misses):
    figures = evaluate_mot(write(tmp_path / "a.txt", truth), write(tmp_path / "b.txt", tracks))["combined"]
    assert (figures["FN"], figures["FP"], figures["MOTP"]) == (misses, 0, 100)


def test_a_header_with_corners(tmp_path):
    corners = [(frame, who, x, y, x + w, y + h) for frame, who, x, y, w, h in walker(extra=())]
    truth = write(tmp_path / "a.csv", corners, "Frame,Track ID,x1,y1,x2,y2\n")
    assert evaluate_mot(truth, write(tmp_path / "b.txt", walker()))["combined"]["MOTP"] == 100


def test_frames_past_the_sequence_length(tmp_path):
    tracks = write(tmp_path / "b.txt", walker(last=9))
    write(tmp_path / "s/gt/gt.txt", walker())
    write(tmp_path / "s/seqinfo.ini", [], "[Sequence]\nseqLength=7\n")
    scores = evaluate_mot(tmp_path / "s", tracks)
    assert scores["combined"]["FP"] == 1 and "2 boxes lie past seqLength" in scores["notes"][0]
    write(tmp_path / "s/seqinfo.ini", [], "[Sequence]\nseqLength=3\n")
    assert evaluate_mot(tmp_path / "s", tracks)["combined"]["TP"] == 6


def test_classes_of_a_run_by_name(tmp_path):
    truth = write(tmp_path / "a.txt", walker(extra=(1, 2, 1)) + walker(extra=(1, 1, 1), who=2, top=90))
    rows = [(f, 0, 1, "Car", "", 8 * f - 1, 4, 10, 20, 1, 0, 1) for f in range(1, 7)]
    header = "frame,time,id,class,name,left,top,width,height,score,name_score,observed\n"
    write(tmp_path / "run/tracks.csv", [*rows, (1, 0, 2, "dog", "", 0, 0, 9, 9, 1, 0, 1)], header)
    assert evaluate_mot(truth, tmp_path / "run", classes="2,car")["combined"]["HOTA"] == pytest.approx(100)
    assert evaluate_mot(truth, tmp_path / "run")["combined"]["FN"] == 6
    with pytest.raises(InputError, match="check classes"):
        evaluate_mot(truth, tmp_path / "run", classes="9")


def test_command_on_folders(tmp_path, cli):
    for name in "abc":
        write(tmp_path / f"truth/{name}.txt", walker())
    write(tmp_path / "results/a.txt", walker(last=2) + walker(first=4, who=2))
    write(tmp_path / "results/b/mot.txt", walker())
    command = ("eval", "mot", tmp_path / "truth", tmp_path / "results")
    refused = cli(*command)
    assert refused.status == 2 and "no results for c" in refused.err
    scores = cli(*command, "--partial", "--json").json
    assert list(scores["sequences"]) == ["a", "b"]
    assert scores["combined"]["MOTA"] == pytest.approx(100 * 10 / 12)
    assert "at 4" in cli(*command, "--partial").out
    assert "old id" in cli(*command, "--partial", "--switches").out
    assert "choose from auto, mot17" in cli(*command, "--protocol", "kitti").err


def test_a_repeated_id_names_the_line(tmp_path):
    with pytest.raises(InputError, match=r"b\.txt, line 7: frame 2 already has id 1, on line 2"):
        evaluate_mot(write(tmp_path / "a.txt", walker()), write(tmp_path / "b.txt", walker() + walker(2, 2)))


def run_of(folder, rows, size=(320, 240)):
    write(folder / "mot.txt", rows)
    (folder / "run.json").write_text(json.dumps({"result": {"width": size[0], "height": size[1]}}))
    return folder


@pytest.mark.parametrize(("factors", "size"), [((1 / 320, 1 / 240), "1x1"), ((10, 10), (3200, 2400))])
def test_truth_in_fractions_or_at_another_size(tmp_path, factors, size):
    rows = [(f, who, *np.multiply((x - 1, y - 1, w, h), factors * 2)) for f, who, x, y, w, h in walker(extra=())]
    truth, run = write(tmp_path / "a.csv", rows, "frame,track,x,y,w,h\n"), run_of(tmp_path / "run", walker(last=6))
    if size == "1x1":
        with pytest.raises(InputError, match="fractions of the image: multiply"):
            evaluate_mot(truth, write(tmp_path / "b.txt", walker()))
        assert pytest.approx(100) == evaluate_mot(truth, truth).combined.HOTA
    else:
        assert "no result matches" in evaluate_mot(truth, write(tmp_path / "b.txt", walker())).notes[0]
        with pytest.raises(InputError, match="outside the image of 100 x 40"):
            evaluate_mot(truth, run_of(tmp_path / "small", walker(), (100, 40)))
    assert evaluate_mot(truth, run, image_size=size).combined.LocA == pytest.approx(100)


@pytest.mark.parametrize("is_run", [True, False])
@pytest.mark.parametrize("unit", ["pixel", "frame"])
def test_truth_that_counts_from_0_unseen(tmp_path, unit, is_run):
    rows, (frames, pixels) = walker(first=3, last=20), (unit == "frame", unit == "pixel")
    truth = write(
        tmp_path / "a.txt", [(f - frames, who, x - pixels, y - pixels, *rest) for f, who, x, y, *rest in rows]
    )
    results = run_of(tmp_path / "run", rows) if is_run else write(tmp_path / "b.txt", rows)
    (note,) = evaluate_mot(truth, results).notes
    assert "HOTA would be 100.0" in note and f"--first-{unit} 0" in note
    assert evaluate_mot(truth, results, **{f"first_{unit}": 0}).combined.LocA == pytest.approx(100)


@pytest.mark.parametrize(("left", "false"), [(520, 0), (590, 0), (679, 0), (681, 6), (790, 0), (900, 6)])
def test_visdrones_ignored_regions(tmp_path, left, false):
    """Two regions that share id 0 cover x from 500 to 700, and an "other" lies at 800. The box is 40 wide."""
    regions = [(0, 500, 0, 100, 99, 0, 0), (0, 600, 0, 100, 99, 0, 0), (5, 800, 0, 50, 99, 0, 11)]
    hidden = (6, 510, 60, 9, 9, 1, 4)
    truth = walker(extra=(1, 4, 0, 0)) + [(f, *row, 0, 0) for f in range(1, 7) for row in (*regions, hidden)]
    results = walker() + [(f, 9, left, 10, 40, 40, 1, 4, -1, -1) for f in range(1, 7)]
    scores = evaluate_mot(write(tmp_path / "a.txt", truth), write(tmp_path / "b.txt", results)).sequences["a"]
    assert (scores.protocol, scores.TP, scores.FN, scores.FP) == ("visdrone", 6, 0, false)


@pytest.mark.parametrize(("classes", "boxes"), [(0, 6), ([0, 2], 12), (iter("2"), 6), ("0,1,2", 18)])
def test_classes_as_numbers(tmp_path, classes, boxes):
    rows = [row for kind in range(3) for row in walker(extra=(1, kind, 1), who=kind, top=50 * kind)]
    figures = evaluate_mot(write(tmp_path / "a.txt", rows), tmp_path / "a.txt", classes=classes).combined
    assert (figures.TP, figures.Dets) == (boxes, boxes)


def test_classes_act_or_are_refused_where_only_pedestrians_count(tmp_path, cli):
    truth = write(tmp_path / "a.txt", walker(extra=(1, 1, 1)) + walker(extra=(0, 3, 1), who=2, top=90))
    results = write(tmp_path / "b.txt", walker(extra=(1, "person")) + walker(extra=(1, "car"), who=2, top=90))
    for classes in ("car", "3"):
        refused = cli("eval", "mot", truth, results, "--classes", classes)
        assert refused.status == 2 and "only class 1 counts" in refused.err
    assert evaluate_mot(truth, results, classes="person").combined.FP == 0
    assert evaluate_mot(truth, results, classes="person,cow").notes == ["no box that counts has the class cow"]
