"""Real exports of each architecture, with random weights, against the framework's own answer."""

import cv2
import numpy as np
import pytest

from keepsight.detection.load import load_detector
from keepsight.errors import InputError

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")
SIDE = 160


@pytest.fixture(scope="module")
def image(examples):
    return cv2.resize(cv2.imread(str(examples / "photos/Chelsea/1.jpg")), (2 * SIDE, SIDE + 32))


def awaken(model, image):
    """Untrained networks give one answer everywhere. Fit their normalisation to the image, and spread their heads."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, layer in model.named_modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
            if getattr(layer, "out_channels", getattr(layer, "out_features", 0)) == 80 and layer.bias is not None:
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


@pytest.mark.parametrize("name", ["yolo11n", "yolo26n", "yolov10n", "rtdetr-l"])
def test_ultralytics_exports(ultralytics, image, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    model = (ultralytics.RTDETR if "detr" in name else ultralytics.YOLO)(f"{name}.yaml")
    awaken(model.model, image)
    theirs = model.predict(image, imgsz=SIDE, conf=0.1, rect=False, verbose=False)[0].boxes.data.numpy().astype(float)
    detector = load_detector(tmp_path / model.export(format="onnx", imgsz=SIDE, simplify=False, verbose=False))
    assert list(detector.classes) == list(model.names.values())
    assert_among(detector(image), theirs, image)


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


@pytest.mark.parametrize(("family", "layout"), [("RTDetr", Raw), ("DFine", Deployed)])
def test_transformer_exports(image, tmp_path, family, layout):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(num_labels=80, num_queries=30, decoder_layers=2)
    model = awaken(getattr(transformers, f"{family}ForObjectDetection")(config), image)
    sizes = torch.tensor([image.shape[1::-1]])
    with torch.no_grad():
        labels, boxes, scores = (part[0].numpy() for part in Deployed(model).eval()(planes(image), sizes))
    inputs = (planes(image), sizes) if layout is Deployed else (planes(image),)
    torch.onnx.export(layout(model).eval(), inputs, tmp_path / "model.onnx", dynamo=False, opset_version=17)
    assert_among(load_detector(tmp_path / "model.onnx")(image), np.column_stack([boxes, scores, labels]), image)


def test_the_yolov5_layout(tmp_path):
    class Fixed(torch.nn.Module):
        def forward(self, images):
            table = torch.zeros(1, 100, 8)
            table[0, 0] = torch.tensor([80, 80, 40, 20, 0.9, 0.1, 0.8, 0.1])
            return table + 0 * images.mean()

    torch.onnx.export(Fixed(), (torch.zeros(1, 3, SIDE, SIDE),), tmp_path / "v5.onnx", dynamo=False)
    found = load_detector(tmp_path / "v5.onnx")(np.zeros((160, 320, 3), np.uint8))
    assert found == pytest.approx(np.array([[120, 60, 200, 100, 0.72, 1]]))


def test_other_models_are_refused(tmp_path):
    torch.onnx.export(torch.nn.Conv2d(3, 8, 1), (torch.zeros(1, 3, 32, 32),), tmp_path / "conv.onnx", dynamo=False)
    (tmp_path / "text.onnx").write_text("hello")
    for name, cause in (("conv", "not a YOLO"), ("text", "export it again"), ("missing", "no such file")):
        with pytest.raises(InputError, match=cause):
            load_detector(tmp_path / f"{name}.onnx")
