"""Real exports of each architecture, with random weights, against the framework's own answer."""

import cv2
import numpy as np
import pytest

from keepsight.detection.classes import COCO
from keepsight.detection.load import load_detector
from keepsight.errors import InputError

torch, onnx = pytest.importorskip("torch"), pytest.importorskip("onnx")
pytestmark = pytest.mark.filterwarnings("ignore")
SIDE = 160


@pytest.fixture(scope="module")
def image(examples):
    return cv2.resize(cv2.imread(str(examples / "photos/Chelsea/1.jpg")), (2 * SIDE, SIDE + 32))


def awaken(model, image, classes=80):
    """Untrained networks give one answer everywhere. Fit their normalisation to the image, and spread their heads."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, layer in model.named_modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
            if getattr(layer, "out_channels", getattr(layer, "out_features", 0)) == classes and layer.bias is not None:
                layer.weight.normal_(0, 1 / layer.weight[0].numel() ** 0.5)
                layer.bias.fill_(-2 if "dec" in name else -3)
        norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
        model.eval()
        for layer in norms:
            layer.train()
        model(torch.cat([planes(image), torch.rand(3, 3, SIDE, SIDE)]))
    return model.eval()


def planes(image):
    resized = cv2.resize(image, (SIDE, SIDE))
    return torch.from_numpy(resized[..., ::-1].copy()).permute(2, 0, 1)[None] / 255


def assert_among(ours, theirs, image, tolerance=1.0):
    """Our strongest detections are theirs, with the same box, score and class."""
    assert len(ours) >= 3
    theirs[:, :4] = theirs[:, :4].clip(0, image.shape[1::-1] * 2)
    assert ours[0, 4] == pytest.approx(theirs[:, 4].max(), abs=0.02)
    gaps = np.abs(ours[:10, None] - theirs) / [tolerance, tolerance, tolerance, tolerance, 0.02, 0.5]
    assert (gaps.max(axis=2).min(axis=1) < 1).mean() >= 0.8


@pytest.fixture
def export(ultralytics, image, tmp_path, monkeypatch):
    """An ultralytics model's ONNX file, its own answer for the image, and its classes."""
    monkeypatch.chdir(tmp_path)

    def run(name, **options):
        torch.manual_seed(0)
        model = (ultralytics.RTDETR if "detr" in name else ultralytics.YOLO)(f"{name}.yaml")
        awaken(model.model, image, len(model.names))
        head = {"nms": False} if options.get("nms") is False else {}
        result = model.predict(image, imgsz=SIDE, conf=0.1, rect=False, verbose=False, **head)[0]
        boxes = result.boxes if result.obb is None else result.obb
        theirs = np.column_stack([boxes.xyxy, boxes.conf, boxes.cls]).astype(float)
        path = model.export(format="onnx", imgsz=SIDE, simplify=False, verbose=False, **options)
        return tmp_path / path, theirs, list(model.names.values())

    return run


def without_metadata(path):
    model = onnx.load(path)
    del model.metadata_props[:]
    onnx.save(model, bare := path.with_stem("bare"))
    return bare


@pytest.mark.parametrize("task", ["", "-pose", "-seg", "-obb"])
@pytest.mark.parametrize(
    ("family", "options"),
    [("yolo11n", {}), ("yolo11n", {"nms": True, "conf": 0.1}), ("yolo26n", {"nms": False})],
    ids=["plain", "nms", "end-to-end"],
)
def test_ultralytics_tasks_track_by_their_boxes(export, image, family, task, options):
    path, theirs, names = export(family + task, **options)
    detector = load_detector(path)
    assert list(detector.classes) == names
    assert_among(detector(image), theirs, image)
    if task:
        with pytest.raises(InputError, match="not a YOLO"):
            load_detector(without_metadata(path))
    else:
        assert np.array_equal(load_detector(without_metadata(path))(image), detector(image))


@pytest.mark.parametrize(
    ("name", "options"),
    [("yolov10n", {"nms": False}), ("rtdetr-l", {}), ("yolo11n", {"batch": 4}), ("yolo11n-pose", {"dynamic": True})],
)
def test_other_ultralytics_exports(export, image, name, options):
    path, theirs, names = export(name, **options)
    detector = load_detector(path)
    assert list(detector.classes) == names
    assert_among(detector(image), theirs, image)


def test_a_classifier_is_refused_by_its_task(ultralytics, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = ultralytics.YOLO("yolo11n-cls.yaml").export(format="onnx", imgsz=64, simplify=False, verbose=False)
    with pytest.raises(InputError, match="its task is 'classify'"):
        load_detector(tmp_path / path)


class Deployed(torch.nn.Module):
    """The layout of the RT-DETR and D-FINE authors' exports: images and their size in; labels, boxes and scores out."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, images, sizes):
        output = self.model(images)
        scores, labels = output.logits.sigmoid().max(-1)
        centre, extent = output.pred_boxes.split(2, -1)
        return labels, torch.cat([centre - extent / 2, centre + extent / 2], -1) * sizes.repeat(1, 2)[:, None], scores


class Raw(Deployed):
    """The layout of Hugging Face's exports."""

    def forward(self, pixel_values):
        output = self.model(pixel_values)
        return output.logits, output.pred_boxes


@pytest.mark.parametrize(
    ("family", "layout", "count", "classes"),
    [("RTDetr", Raw, 80, COCO), ("DFine", Deployed, 80, COCO), ("RTDetr", Deployed, 7, [])],
)
def test_transformer_exports(image, tmp_path, family, layout, count, classes):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(num_labels=count, num_queries=30, decoder_layers=2)
    model = awaken(getattr(transformers, f"{family}ForObjectDetection")(config), image, count)
    sizes = torch.tensor([image.shape[1::-1]])
    with torch.no_grad():
        labels, boxes, scores = (part[0].numpy() for part in Deployed(model).eval()(planes(image), sizes))
    inputs = (planes(image), sizes) if layout is Deployed else (planes(image),)
    torch.onnx.export(layout(model).eval(), inputs, tmp_path / "model.onnx", dynamo=False, opset_version=17)
    detector = load_detector(tmp_path / "model.onnx")
    assert list(detector.classes) == list(classes)
    assert_among(detector(image), np.column_stack([boxes, scores, labels]), image)


@pytest.mark.parametrize("family", ["Detr", "Yolos", "DeformableDetr"])
def test_relatives_that_need_another_input_are_refused(tmp_path, family):
    transformers = pytest.importorskip("transformers")
    if family == "Yolos":
        small = {"num_hidden_layers": 1, "image_size": [SIDE, SIDE]}
    else:
        backbone = transformers.ResNetConfig(depths=[1] * 4, out_indices=[2, 3, 4])
        small = {"encoder_layers": 1, "decoder_layers": 2, "backbone_config": backbone}
    config = getattr(transformers, f"{family}Config")(num_labels=3, **small)
    model = Raw(getattr(transformers, f"{family}ForObjectDetection")(config)).eval()
    torch.onnx.export(model, (torch.zeros(1, 3, SIDE, SIDE),), tmp_path / "model.onnx", dynamo=False, opset_version=17)
    with pytest.raises(InputError, match="looks like DETR"):
        load_detector(tmp_path / "model.onnx")


def answering(path, *outputs, names=None):
    """The detector of a graph that always gives these outputs."""

    class Fixed(torch.nn.Module):
        def forward(self, images):
            return tuple(torch.tensor(output).float() + 0 * images.mean() for output in outputs)

    torch.onnx.export(Fixed(), (torch.zeros(1, 3, SIDE, SIDE),), path, dynamo=False, output_names=names)
    return load_detector(path)


def table(rows, first, rest=0):
    values = np.full((1, rows, len(first)), rest, float)
    values[0, 0] = first
    return values


CELLS = 20**2 + 10**2 + 5**2
BOX = [80, 80, 40, 20]
FRACTIONS = table(30, [0.5, 0.5, 0.25, 0.125], 0.2)


@pytest.mark.parametrize(
    ("output", "score", "label"),
    [
        (table(100, [*BOX, 0.9, 0.1, 0.8, 0.1]), 0.72, 1),
        (table(3 * CELLS, [*BOX, 0.9, 1], [0, 0, 0, 0, 0, 1]), 0.9, 0),
        (table(CELLS, [*BOX, 1, 0.1, 0.8], [0, 0, 0, 0, 1, 0, 0]), 0.8, 1),
    ],
    ids=["v5", "v5 with one class", "v6"],
)
def test_the_older_yolo_layouts(tmp_path, output, score, label):
    found = answering(tmp_path / "old.onnx", output)(np.zeros((160, 320, 3), np.uint8))
    assert found == pytest.approx(np.array([[120, 60, 200, 100, score, label]]))


@pytest.mark.parametrize(
    ("outputs", "names", "cause"),
    [
        ([table(CELLS, [0.5, 0.5, 1.6, 0.9, 0.9, 0.1, 0.8], 0.01)], None, "YOLOX"),
        ([table(CELLS, [*BOX, 0.9, 1])], None, "YOLOX"),
        ([table(30, [9, 0, 0, 0], [-5, -5, -5, 6]), FRACTIONS], None, "looks like DETR"),
        ([FRACTIONS, table(30, [3, -5, -5, -5], -5)], ["dets", "labels"], "RF-DETR"),
        ([FRACTIONS, table(30, [3, -5, -5, -5], -5)], None, "not logits and then boxes"),
        ([table(CELLS, [0.9, 0.1]), table(CELLS, BOX)], None, "not logits and then boxes"),
        ([table(300, [*BOX, 0.9, 2])], None, "corners"),
        ([table(300, [60, 70, 100, 90, 2, 0.9])], None, "scores from 0 to 1"),
        ([table(300, [0.1, 0.2, 0.5, 0.6, 0.9, 2])], None, "corners or centres"),
        ([table(5, [0, 60, 70, 100, 90, 2, 0.9])[0]], None, "its outputs are"),
        ([np.zeros((1, 1000))], None, "its outputs are"),
    ],
)
def test_layouts_that_only_look_familiar_are_refused(tmp_path, outputs, names, cause):
    with pytest.raises(InputError, match=cause):
        answering(tmp_path / "other.onnx", *outputs, names=names)


def test_a_graph_with_no_answer_for_a_blank_image_is_checked_on_the_first_real_one(tmp_path):
    class Filtering(torch.nn.Module):
        def forward(self, images):
            return torch.tensor(table(300, [0.1, 0.2, 0.5, 0.6, 0.9, 2])).float() * (images.max() > 0.9)

    torch.onnx.export(Filtering(), (torch.zeros(1, 3, SIDE, SIDE),), tmp_path / "model.onnx", dynamo=False)
    with pytest.raises(InputError, match="in pixels"):
        load_detector(tmp_path / "model.onnx")(np.full((SIDE, SIDE, 3), 255, np.uint8))


def test_other_models_are_refused(tmp_path):
    torch.onnx.export(torch.nn.Conv2d(3, 8, 1), (torch.zeros(1, 3, 32, 32),), tmp_path / "conv.onnx", dynamo=False)
    (tmp_path / "text.onnx").write_text("hello")
    for name, cause in (("conv", "not a YOLO"), ("text", "export it again"), ("missing", "no such file")):
        with pytest.raises(InputError, match=cause):
            load_detector(tmp_path / f"{name}.onnx")
