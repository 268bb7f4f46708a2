"""Converts SmolVLM2 to the two GGUF files that llama.cpp serves: its decoder and its projector.

conda-forge's llama.cpp comes without a converter. Run as `convert.py REPOSITORY FOLDER`.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

# A picture's side is divided by this, which makes it five times as quick to encode.
SHRINK = 2
POSITIONS = "model.vision_model.embeddings.position_embedding.weight"


def write_decoder(source, config, weights, path):
    text = config["text_config"]
    heads, kv_heads = text["num_attention_heads"], text["num_key_value_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(text["num_hidden_layers"])
    writer.add_context_length(text["max_position_embeddings"])
    writer.add_embedding_length(text["hidden_size"])
    writer.add_feed_forward_length(text["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base(text["rope_theta"])
    writer.add_layer_norm_rms_eps(text["rms_norm_eps"])
    add_tokenizer(source, writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text["num_hidden_layers"])
    for name, weight in weights.items():
        if is_vision(name):
            continue
        if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
            # transformers rotates the two halves of a head, and llama.cpp neighbouring pairs.
            halves = weight.reshape(count, 2, -1, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        add_tensor(writer, names, name.replace("text_model.", ""), weight)
    finish(writer)


def add_tokenizer(source, writer):
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def write_projector(source, config, weights, path):
    vision = config["vision_config"]
    pictures = json.loads((source / "preprocessor_config.json").read_text())
    layers = sum(name.endswith("layer_norm1.weight") for name in weights)
    widened = weights["model.vision_model.encoder.layers.0.mlp.fc1.weight"]
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_block_count(layers)
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(len(widened))
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_use_gelu(True)
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_image_mean(pictures["image_mean"])
    writer.add_vision_image_std(pictures["image_std"])
    writer.add_vision_image_size(side := vision["image_size"] // SHRINK)
    # The model's own setting would cut each picture into twelve tiles.
    writer.add_vision_preproc_image_size(side)
    patches = vision["image_size"] // vision["patch_size"]
    grid = weights[POSITIONS].reshape(patches, patches, -1)[::SHRINK, ::SHRINK]
    weights = weights | {POSITIONS: grid.reshape(-1, vision["hidden_size"])}

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, layers)
    for name, weight in weights.items():
        if is_vision(name):
            add_tensor(writer, names, name, weight)
    finish(writer)


def is_vision(name):
    return name.startswith(("model.vision_model.", "model.connector."))


def add_tensor(writer, names, name, weight):
    renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
    if weight.ndim == 2 and name != POSITIONS:
        kind = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(renamed, gguf.quantize(weight, kind), raw_dtype=kind)
    else:
        writer.add_tensor(renamed, weight.astype(np.float32))


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(repository, folder):
    source = Path(snapshot_download(repository, allow_patterns=["*.json", "*.safetensors"]))
    config = json.loads((source / "config.json").read_text())
    weights = load_file(source / "model.safetensors")
    write_decoder(source, config, weights, Path(folder, "decoder.gguf"))
    write_projector(source, config, weights, Path(folder, "projector.gguf"))


if __name__ == "__main__":
    main(*sys.argv[1:])
