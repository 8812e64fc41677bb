"""Any Hugging Face detection model, through the `torch` extra."""

import numpy as np

from keepsight.detection.detector import MIN_SCORE, ImageDetector, from_softmax
from keepsight.errors import InputError, SetupError
from keepsight.models.pytorch import from_transformers, torch_for, weights_digest
from keepsight.types import Array, Image


class HuggingFaceDetector(ImageDetector):
    """A model by its name or folder, on "cpu", "cuda" or "mps". No code from the model's repository is run."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self._torch = torch_for(device)
        try:
            self._processor = from_transformers("AutoImageProcessor.from_pretrained", name)
            model = from_transformers("AutoModelForObjectDetection.from_pretrained", name)
        except SetupError:
            raise
        except Exception as error:
            reason = str(error).partition("\n")[0][:200]
            raise InputError(f"could not load {name} as a detector ({reason}): check its name and its files") from error
        self.hashes = {name: weights_digest(model.parameters())}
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
