"""Detects characters and objects with DETR, and embeds their crops with DINOv2."""

from itertools import pairwise
from pathlib import Path

import torch
from PIL.Image import Image
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torchvision.ops import box_convert, nms

from longtake.core.media.boxes import area, shared_area
from longtake.core.models.local.torch_runtime import (
    IMAGENET_COLOURS,
    choose_device,
    inference,
    pixels,
    prepare,
    pretrained,
    unit,
)
from longtake.core.models.protocols import Detection
from longtake.core.schema.base import EntityKind
from longtake.core.vectors import Vector

_DETECTION_SIDE = 640
_NORM_EPSILON = 1e-5
_CROP_SIZE = (224, 224)
_MIN_CONFIDENCE = 0.7
_MAX_OVERLAP = 0.4
_MAX_SHARE_INSIDE = 0.6
# Smaller crops have too few pixels to be recognised again.
_MIN_AREA = 0.015
_CHARACTERS = {
    *("person", "bird", "cat", "dog", "horse", "sheep", "cow"),
    *("elephant", "bear", "zebra", "giraffe", "teddy bear"),
}


class Detr:
    def __init__(self, folder: Path, device: str) -> None:
        plain = pretrained("AutoModelForObjectDetection", folder)
        _fold_norms(plain)
        self._device = choose_device(device)
        self._model = prepare(plain.to(memory_format=torch.channels_last), self._device)

    def detect(self, picture: Image) -> list[Detection]:
        scale = _DETECTION_SIDE / max(picture.size)
        size = (max(32, round(picture.width * scale)), max(32, round(picture.height * scale)))
        with inference(self._device):
            output = self._model(pixels(picture, size, IMAGENET_COLOURS, self._model))
            classes = output.logits[0].softmax(-1)[:, :-1].cpu()
            centred = output.pred_boxes[0].cpu()
        # Summed over classes: a cartoon rabbit is clearly an object, but scores low in each.
        confidence = classes.sum(-1)
        areas = centred[:, 2] * centred[:, 3]
        boxes = box_convert(centred, "cxcywh", "xyxy").clamp(0, 1)
        kept = [
            index
            for index in nms(boxes, confidence, _MAX_OVERLAP).tolist()
            if confidence[index] >= _MIN_CONFIDENCE and areas[index] >= _MIN_AREA
        ]
        kept.sort(key=lambda index: -float(areas[index].sqrt() * confidence[index]))
        detections: list[Detection] = []
        for found in (self._detection(classes[index], boxes[index]) for index in kept):
            if not any(_is_part(found, larger) for larger in detections):
                detections.append(found)
        return detections

    def _detection(self, classes: torch.Tensor, box: torch.Tensor) -> Detection:
        label = self._model.config.id2label[int(classes.argmax())]
        left, top, right, bottom = (round(edge, 3) for edge in box.tolist())
        kind: EntityKind = "character" if label in _CHARACTERS else "object"
        return Detection(kind, label, (left, top, right, bottom))


def _fold_norms(model: torch.nn.Module) -> None:
    """Fuse each frozen batch norm into the convolution before it, to save a pass over memory."""
    for (_, convolution), (name, norm) in pairwise(list(model.named_modules())):
        if isinstance(convolution, torch.nn.Conv2d) and hasattr(norm, "running_var"):
            convolution.weight, convolution.bias = fuse_conv_bn_weights(
                *(convolution.weight, convolution.bias, norm.running_mean, norm.running_var),
                *(_NORM_EPSILON, norm.weight, norm.bias),
            )
            model.set_submodule(name, torch.nn.Identity())


def _is_part(one: Detection, other: Detection) -> bool:
    """Say whether a box lies mostly inside another of its kind, as a detected head or wing does."""
    is_inside = shared_area(one.box, other.box) > _MAX_SHARE_INSIDE * area(one.box)
    return one.kind == other.kind and is_inside


class Dino:
    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        self._model = prepare(pretrained("AutoModel", folder), self._device)

    def embed(self, crop: Image) -> Vector:
        with inference(self._device):
            batch = pixels(crop, _CROP_SIZE, IMAGENET_COLOURS, self._model)
            return unit(self._model(batch).pooler_output)
