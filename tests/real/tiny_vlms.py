"""Saves vision models of real architectures with random weights, each of well under a megabyte.

Their templates are written here, and lay out a turn as the published models' do.
"""

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CONTEXT = 4096
_SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
_TEXT = _SIZES | {
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": CONTEXT,
}
_PARTS = (
    "{% for part in message.content %}"
    "{{ part.text if part.type == 'text' else 'PICTURE' }}{% endfor %}"
)
_END = "{# Jinja would drop a last newline. #}"


def _tokenizer(specials, **named):
    """Return a tokenizer with one token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    plain = Tokenizer(models.BPE({letter: at for at, letter in enumerate(alphabet)}, []))
    plain.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    plain.decoder = decoders.ByteLevel()
    plain.add_special_tokens(specials)
    return hf.PreTrainedTokenizerFast(tokenizer_object=plain, **named)


def _save(folder, processor, config):
    torch.manual_seed(0)
    model = hf.AutoModelForImageTextToText.from_config(config)
    model.generation_config.eos_token_id = processor.tokenizer.eos_token_id
    model.save_pretrained(folder, max_shard_size="100KB")
    processor.save_pretrained(folder)
    return folder


def qwen(folder, version="3", reply_start=""):
    marks = ["vision_start", "image_pad", "vision_end", "video_pad", "im_start", "im_end"]
    tokenizer = _tokenizer([f"<|{mark}|>" for mark in marks], eos_token="<|im_end|>")
    start, picture, end, video = tokenizer.convert_tokens_to_ids([f"<|{m}|>" for m in marks[:4]])
    template = (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n"
        + _PARTS.replace("PICTURE", "<|vision_start|><|image_pad|><|vision_end|>")
        + "<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
        + reply_start
        + _END
    )
    processor, config, videos, patch = {
        "3": (hf.Qwen3VLProcessor, hf.Qwen3VLConfig, hf.Qwen3VLVideoProcessor, 16),
        "2.5": (hf.Qwen2_5_VLProcessor, hf.Qwen2_5_VLConfig, hf.Qwen2VLVideoProcessor, 14),
    }[version]
    pictures = hf.Qwen2VLImageProcessor(patch_size=patch, min_pixels=56**2, max_pixels=4096**2)
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 1}
    extra = (
        {"deepstack_visual_indexes": [0], "num_position_embeddings": 16} if version == "3" else {}
    )
    return _save(
        folder,
        processor(pictures, tokenizer, videos(), chat_template=template),
        config(
            text_config=_TEXT | {"vocab_size": len(tokenizer), "rope_parameters": rope},
            vision_config=vision | extra | {"out_hidden_size": 32, "patch_size": patch},
            image_token_id=picture,
            video_token_id=video,
            vision_start_token_id=start,
            vision_end_token_id=end,
        ),
    )


def gemma(folder):
    """Save a Gemma 3 whose template refuses a system message, as some older templates do."""
    marks = {
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
        "image_token": "<image_soft_token>",
    }
    tokenizer = _tokenizer(
        ["<bos>", "<start_of_turn>", "<end_of_turn>", *marks.values()],
        bos_token="<bos>",
        eos_token="<end_of_turn>",
        extra_special_tokens=marks,
        add_bos_token=True,
    )
    template = (
        "{{ bos_token }}{% for message in messages %}"
        "{% if message.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
        "<start_of_turn>{{ message.role }}\n"
        + _PARTS.replace("PICTURE", "<start_of_image>")
        + "<end_of_turn>\n{% endfor %}<start_of_turn>model\n"
        + _END
    )
    pictures = hf.Gemma3ImageProcessor(size={"height": 56, "width": 56})
    vision = _SIZES | {"num_attention_heads": 1, "image_size": 56, "patch_size": 14}
    return _save(
        folder,
        hf.Gemma3Processor(pictures, tokenizer, template, image_seq_length=4),
        hf.Gemma3Config(
            text_config=_TEXT | {"vocab_size": len(tokenizer), "sliding_window": 16},
            vision_config=vision,
            mm_tokens_per_image=4,
            boi_token_index=tokenizer.boi_token_id,
            eoi_token_index=tokenizer.eoi_token_id,
            image_token_index=tokenizer.image_token_id,
        ),
    )
