import pytest
from PIL import Image

import keepsight as ks

RIGHT, WRONG = "10,10,20,20\n12,10,20,20\n", "10,10,20,20\n200,10,20,20\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def folders(tmp_path):
    truth = write(tmp_path / "truth", {"car.txt": RIGHT, "boat.txt": RIGHT})
    return truth, write(tmp_path / "results", {"car.txt": RIGHT, "boat/boxes.txt": WRONG})


@pytest.mark.parametrize(
    "layout",
    [
        "{}/groundtruth_rect.txt",
        "DTB70/{}/groundtruth_rect.txt",
        "{}/groundtruth.txt",
        "anno/UAV123/{}.txt",
        "anno/UAV123_10fps/{}.txt",
    ],
)
def test_layouts(cli, tmp_path, folders, layout):
    truth = write(tmp_path / "set", {layout.format(name): RIGHT.replace(",", "\t") for name in ("car", "boat")})
    scores = cli("eval", "follow", truth, folders[1], "--json").json
    assert {name: each["precision"] for name, each in scores["sequences"].items()} == {"car": 1, "boat": 0.5}
    assert scores["combined"]["auc"] == pytest.approx(0.75 * 20 / 21)


def test_otbs_sequences_with_two_targets(tmp_path):
    files = {"Jogging/groundtruth_rect.1.txt": RIGHT, "Jogging/groundtruth_rect.2.txt": WRONG}
    truth = write(
        tmp_path / "a", {**files, "Human4/groundtruth_rect.1.txt": "", "Human4/groundtruth_rect.2.txt": RIGHT}
    )
    results = write(tmp_path / "b", {"Jogging/boxes.txt": RIGHT, "Jogging/boxes.2.txt": WRONG, "human4.txt": RIGHT})
    scores = ks.evaluate_follow(truth, results)
    assert list(scores["sequences"]) == ["Human4", "Jogging-1", "Jogging-2"] and scores["combined"]["precision"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "10 10 20 20\r\n12 10 20 20\r\n\r\n",
        "\ufeffMy run\nX;Y;W;H\n10;10;20;20\n\n12;10;20;20\n",
        "frame,width,height,left,top\n1,20,20,10,10\n2,20,20,12,10\n",
    ],
)
def test_boxes_as_people_save_them(tmp_path, text):
    write(tmp_path, {"truth.txt": RIGHT, "mine.csv": text})
    assert ks.evaluate_follow(tmp_path / "truth.txt", tmp_path / "mine.csv")["combined"]["success"] == 1


@pytest.mark.parametrize(
    "table", ["Sequence;OCC;FM;Remarks\nCar;1,0;0;dark\nboat;x;1;\n", 'name,attributes\ncar,OCC\nboat,"occ, FM"\n']
)
def test_attributes_and_plots(cli, tmp_path, folders, table):
    write(tmp_path, {"table.csv": table})
    arguments = ("eval", "follow", *folders, folders[0], "--attributes", tmp_path / "table.csv", "--plots", tmp_path)
    scores = cli(*arguments, "--json").json
    assert {name: each["precision"] for name, each in scores["attributes"].items()} == {"OCC": 0.75, "FM": 0.5}
    assert scores["trackers"]["truth"]["combined"]["precision"] == 1
    assert [Image.open(path).width > 300 for path in tmp_path.glob("*.png")] == [True] * 4
    assert "--overwrite" in cli(*arguments).err


@pytest.mark.parametrize(
    ("text", "message"),
    [("1,1,5,5\n", "has 1 boxes and"), ("", "has no boxes"), ("1,1,5,5,1\n" * 2, "5 values where x,y,w,h are 4")],
)
def test_bad_results_are_named(cli, folders, text, message):
    ended = cli("eval", "follow", folders[0], write(folders[1], {"car.txt": text}))
    assert ended.status == 2 and message in ended.err


def test_a_missing_sequence_needs_partial(cli, folders):
    write(folders[0], {"bird.txt": RIGHT})
    assert "no results for bird" in cli("eval", "follow", *folders).err
    assert "0.750" in cli("eval", "follow", *folders, "--partial").out


def test_corners_and_fractions_are_not_taken_for_pixel_sizes(tmp_path):
    corners = "".join(f"{x},50,{x + 20},80\n" for x in range(100, 130, 3))
    files = {"truth.txt": "".join(f"{x},50,20,30\n" for x in range(100, 130, 3)), "corners.txt": corners}
    write(tmp_path, files | {"named.txt": "x1,y1,x2,y2\n" + corners, "fractions.txt": "0.5,0.2,0.1,0.1\n" * 10})
    assert ks.evaluate_follow(tmp_path / "truth.txt", tmp_path / "named.txt").combined.success == 1
    for name in ("corners", "fractions"):
        with pytest.raises(ks.InputError, match=f"(hold|as) {name}"):
            ks.evaluate_follow(tmp_path / "truth.txt", tmp_path / f"{name}.txt")


def test_overwrite_needs_plots(cli, folders):
    assert "--overwrite is for plots" in cli("eval", "follow", *folders, "--overwrite").err
