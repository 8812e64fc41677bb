import numpy as np
import pytest

from keepsight.models.resnet import WEIGHTS, ResNetMaps


def test_maps_equal_timms():
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    patch = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    model = timm.create_model("resnet18", checkpoint_path=WEIGHTS.path()).eval()
    rgb = (patch[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        expected = model.forward_intermediates(torch.tensor(rgb).float().permute(2, 0, 1)[None])[1][1:4]
    for maps, reference in zip(ResNetMaps((1, 2, 3))(patch), expected, strict=True):
        assert np.linalg.norm(maps - reference[0].numpy()) < 0.05 * reference.norm().item()
