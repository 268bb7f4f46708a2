"""RapidOCR's models behind their interface."""

from PIL.Image import Image

from longtake.core.models.local.loading import OnFirstUse
from longtake.core.models.protocols import TextLine
from longtake.core.schema.streams import Box


class LocalReader:
    name = "PP-OCRv6-small"

    def __init__(self) -> None:
        self._model = OnFirstUse("ocr:Ocr", self.name, "cpu", fetch=str)

    def load(self) -> None:
        self._model()

    def find(self, picture: Image) -> list[Box]:
        boxes: list[Box] = self._model.run("find", picture)
        return boxes

    def read(self, crop: Image) -> TextLine:
        line: TextLine = self._model.run("read", crop)
        return line
