"""Any Hugging Face detection model, through the `torch` extra."""

import hashlib

import numpy as np

from keepsight.detection.detector import MIN_SCORE, ImageDetector, from_softmax
from keepsight.errors import InputError, import_extra
from keepsight.models import weights  # noqa: F401  (it turns the hub's telemetry off)
from keepsight.types import Array, Image


class HuggingFaceDetector(ImageDetector):
    """A model by its name or folder, on "cpu", "cuda" or "mps". No code from the model's repository is run."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self._torch, transformers = import_extra("torch", "torch"), import_extra("transformers", "torch")
        if not getattr(self._torch, device.partition(":")[0]).is_available():
            raise InputError(f"PyTorch finds no {device} device on this machine: use --device cpu")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            model = transformers.AutoModelForObjectDetection.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            reason = str(error).partition("\n")[0][:200]
            raise InputError(f"could not load {name} as a detection model ({reason}): check its name") from error
        digest = hashlib.sha256()
        for parameter in model.parameters():
            digest.update(parameter.detach().float().contiguous().numpy())
        self.hashes = {name: digest.hexdigest()}
        labels = model.config.id2label
        self.classes = [str(labels.get(index, index)) for index in range(max(labels) + 1)]
        self._model = model.to(device).eval()

    def __call__(self, image: Image) -> Array:
        inputs = self._processor(images=np.ascontiguousarray(image[..., ::-1]), return_tensors="pt")
        with self._torch.inference_mode():
            outputs = self._model(**inputs.to(self._model.device))
        result = self._processor.post_process_object_detection(outputs, MIN_SCORE, [image.shape[:2]])[0]
        found = np.column_stack([result[key].float().cpu().numpy() for key in ("boxes", "scores", "labels")])
        if outputs.logits.shape[-1] > len(self._model.config.id2label):  # a softmax, with a "no object" class
            found[:, 4] = from_softmax(found[:, 4], np.take(self.classes, found[:, 5].astype(int)) == "person")
        return found[found[:, 4] >= MIN_SCORE].astype(float)
