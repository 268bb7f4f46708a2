"""Any other model that open_clip can load."""

import open_clip
from PIL.Image import Image

from longtake.core.models.local.torch_runtime import choose_device, computing, prepare, unit
from longtake.core.vectors import Vector


class OpenClipModel:
    """`name` is `ARCHITECTURE/PRETRAINED`, `hf-hub:REPOSITORY` or `local-dir:FOLDER`."""

    def __init__(self, name: str, device: str) -> None:
        has_scheme = name.startswith(("hf-hub:", "local-dir:"))
        architecture, _, pretrained = (name, "", "") if has_scheme else name.partition("/")
        model, self._preprocess = open_clip.create_model_from_pretrained(
            architecture, pretrained or None
        )
        self._device = choose_device(device)
        self._model = prepare(model, self._device)
        self._tokenizer = open_clip.get_tokenizer(architecture)

    def embed_picture(self, picture: Image) -> Vector:
        with computing():
            return unit(self._model.encode_image(self._preprocess(picture)[None].to(self._device)))

    def embed_text(self, text: str) -> Vector:
        with computing():
            return unit(self._model.encode_text(self._tokenizer([text]).to(self._device)))
