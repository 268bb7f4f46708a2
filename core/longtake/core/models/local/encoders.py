"""The networks that embed frames and text: SigLIP2 or any open_clip model, and MiniLM.

SigLIP2's Hugging Face weights are renamed to fit open_clip's picture and text towers, so that each
tower can be loaded without the other.
"""

import re
from pathlib import Path

import open_clip
import torch
from open_clip.tokenizer import canonicalize_text
from PIL.Image import Image
from safetensors import safe_open
from tokenizers import Tokenizer

from longtake.core.models.local.kernels.linear import OneDnnInt8Linear
from longtake.core.models.local.torch_runtime import (
    CENTRED_COLOURS,
    choose_device,
    inference,
    pixels,
    prepare,
    pretrained,
    unit,
)
from longtake.core.vectors import Vector

_ARCHITECTURE = "ViT-B-16-SigLIP2"
_SIZE = (224, 224)
_SIGLIP_TOKENS = 64
# Twice what MiniLM was trained on. The rest of a long caption is found by BM25.
_MAX_SENTENCE_TOKENS = 256

_PICTURE_NAMES = {
    "embeddings.patch_embedding": "patch_embed.proj",
    "embeddings.position_embedding.weight": "pos_embed",
    "encoder.layers": "blocks",
    "layer_norm": "norm",
    "self_attn.out_proj": "attn.proj",
    "self_attn.in_proj_": "attn.qkv.",
    "post_layernorm": "norm",
    "head.probe": "attn_pool.latent",
    "head.attention.out_proj": "attn_pool.proj",
    "head.layernorm": "attn_pool.norm",
    "head.mlp": "attn_pool.mlp",
}
_TEXT_NAMES = {
    "embeddings.position_embedding.weight": "positional_embedding",
    "embeddings.token_embedding": "token_embedding",
    "encoder.layers": "transformer.resblocks",
    "final_layer_norm": "ln_final",
    "layer_norm": "ln_",
    "self_attn": "attn",
    "fc1": "c_fc",
    "fc2": "c_proj",
    "head": "text_projection",
}


class PictureTower:
    def __init__(self, folder: Path, device: str) -> None:
        weights = _weights(folder, "vision_model.", _PICTURE_NAMES)
        weights["pos_embed"] = weights["pos_embed"][None]
        for part in ("weight", "bias"):
            joined = weights.pop(f"head.attention.in_proj_{part}")
            third = len(joined) // 3
            weights[f"attn_pool.q.{part}"] = joined[:third]
            weights[f"attn_pool.kv.{part}"] = joined[third:]
        tower = _empty_model().visual
        tower.trunk.load_state_dict(weights, assign=True)
        self._device = choose_device(device)
        self._tower = prepare(tower, self._device, OneDnnInt8Linear)

    def embed_picture(self, picture: Image) -> Vector:
        with inference(self._device):
            return unit(self._tower(pixels(picture, _SIZE, CENTRED_COLOURS, self._tower)))


class TextTower:
    def __init__(self, folder: Path, device: str) -> None:
        tower = _empty_model().text
        tower.load_state_dict(_weights(folder, "text_model.", _TEXT_NAMES), assign=True)
        self._device = choose_device(device)
        self._tower = prepare(tower, self._device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_SIGLIP_TOKENS)
        self._tokenizer.enable_padding(length=_SIGLIP_TOKENS, pad_id=0)

    def embed_text(self, text: str) -> Vector:
        ids = self._tokenizer.encode(canonicalize_text(text)).ids
        with inference(self._device):
            return unit(self._tower(torch.tensor([ids], device=self._device)))


def _empty_model() -> open_clip.CustomTextCLIP:
    config = open_clip.get_model_config(_ARCHITECTURE)
    del config["custom_text"]
    # These weights were trained with the tanh form of GELU, which timm's default is not.
    config["vision_cfg"]["timm_model_kwargs"] = {"act_layer": "gelu_tanh"}
    with torch.device("meta"):
        return open_clip.CustomTextCLIP(**config)


def _weights(folder: Path, prefix: str, names: dict[str, str]) -> dict[str, torch.Tensor]:
    with safe_open(folder / "model.safetensors", "pt") as file:
        keys = [key for key in file.keys() if key.startswith(prefix)]  # noqa: SIM118
        weights = {key.removeprefix(prefix): file.get_tensor(key) for key in keys}
    for key in [key for key in weights if ".q_proj." in key]:
        parts = [weights.pop(key.replace("q_proj", f"{role}_proj")) for role in "qkv"]
        weights[key.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    old_names = re.compile("|".join(map(re.escape, names)))
    return {old_names.sub(lambda old: names[old[0]], key): value for key, value in weights.items()}


class OpenClipModel:
    """Any open_clip model: `ARCHITECTURE/PRETRAINED`, `hf-hub:REPOSITORY` or `local-dir:FOLDER`."""

    def __init__(self, name: str, device: str) -> None:
        has_scheme = name.startswith(("hf-hub:", "local-dir:"))
        architecture, _, tag = (name, "", "") if has_scheme else name.partition("/")
        model, self._preprocess = open_clip.create_model_from_pretrained(architecture, tag or None)
        self._device = choose_device(device)
        self._model = prepare(model, self._device)
        self._tokenizer = open_clip.get_tokenizer(architecture)

    def embed_picture(self, picture: Image) -> Vector:
        with inference(self._device):
            return unit(self._model.encode_image(self._preprocess(picture)[None].to(self._device)))

    def embed_text(self, text: str) -> Vector:
        with inference(self._device):
            return unit(self._model.encode_text(self._tokenizer([text]).to(self._device)))


class SentenceModel:
    """A mean-pooled sentence-transformers model."""

    def __init__(self, folder: Path, device: str) -> None:
        self._device = choose_device(device)
        self._model = prepare(pretrained("AutoModel", folder), self._device)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_SENTENCE_TOKENS)
        self._tokenizer.no_padding()

    def embed(self, text: str) -> Vector:
        with inference(self._device):
            ids = torch.tensor([self._tokenizer.encode(text).ids], device=self._device)
            return unit(self._model(input_ids=ids).last_hidden_state.mean(dim=1))
