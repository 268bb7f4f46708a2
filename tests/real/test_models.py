import json

import pytest
from PIL import Image

from longtake.app.demo.programme import photograph
from longtake.core.errors import Unavailable
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.models.local.adapters import (
    DINOV2,
    SMOLVLM2,
    LocalFrameEncoder,
    LocalSubjectDetector,
    LocalVlm,
)
from longtake.core.models.local.model_files import model_folder
from longtake.core.models.protocols import ChatRequest, UsageMeter
from longtake.core.telemetry import transfers
from tests.support.processes import running

pytestmark = pytest.mark.real_models


def turn_off_tuning(monkeypatch):
    """Make the models that are loaded from now on run as their publishers wrote them."""
    monkeypatch.setattr("longtake.core.models.local.torch_runtime.tune", lambda *_: None)
    monkeypatch.setattr("longtake.core.models.local.subjects._fold_norms", lambda _: None)


@pytest.fixture(scope="module")
def smolvlm_processor():
    from transformers import AutoProcessor

    return AutoProcessor.from_pretrained(model_folder(SMOLVLM2))


def test_siglip2_in_open_clip_agrees_with_its_publishers_code(models):
    import torch
    from transformers import AutoModel, AutoProcessor

    folder, picture = model_folder(models.frames.name), photograph("cat")
    inputs = AutoProcessor.from_pretrained(folder)(
        text=["a tabby cat"],
        images=picture,
        padding="max_length",
        max_length=64,
        return_tensors="pt",
    )
    with torch.inference_mode():
        reference = AutoModel.from_pretrained(folder)(**inputs)
    assert models.frames.embed_picture(picture) @ reference.image_embeds[0].numpy() > 0.99
    assert models.frames.embed_text("A tabby cat!") @ reference.text_embeds[0].numpy() > 0.9999


def test_the_tuned_frame_model_agrees_with_the_plain_one(models, monkeypatch):
    pictures = [photograph(name) for name in ("astronaut", "cameraman", "rocket")]
    tuned = [models.frames.embed_picture(each) for each in pictures]
    turn_off_tuning(monkeypatch)
    plain = LocalFrameEncoder(models.frames.name, "cpu")
    assert min(v @ plain.embed_picture(p) for v, p in zip(tuned, pictures, strict=True)) > 0.995


def test_sentences_are_near_by_meaning_across_languages(models):
    cat, katze, rocket = map(
        models.text.embed, ["A cat sleeps.", "Eine Katze schläft.", "A rocket launches."]
    )
    assert cat @ katze > 0.8 > 0.3 > cat @ rocket


def test_a_subject_is_found_and_known_again_in_a_mirror(models):
    def main_subject(picture):
        found = models.subjects.detect(picture)[0]
        return found, models.subjects.embed(crop(picture, found.box))

    astronaut = photograph("astronaut")
    person, vector = main_subject(astronaut)
    _, mirrored = main_subject(astronaut.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
    table, other = main_subject(photograph("coffee"))
    assert (person.kind, table.kind, table.label) == ("character", "object", "dining table")
    assert vector @ mirrored > 0.8 > 0.3 > vector @ other
    assert models.subjects.detect(Image.new("RGB", (640, 360))) == []


def test_smolvlm2_gets_the_prompt_that_its_processor_would_make(models, smolvlm_processor):
    picture, question, meter = photograph("cat"), "What animal is this?", UsageMeter()
    reply = models.vlm.generate(
        ChatRequest(question, pictures=[to_jpeg(picture)], max_tokens=12, meter=meter)
    )
    assert "cat" in reply.lower()
    processor = smolvlm_processor
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    expected = processor(text=text, images=[picture], do_image_splitting=False)["input_ids"][0]
    assert meter.calls[0].input_tokens == len(expected)
    # As markup, this would be one token more.
    models.vlm.generate(
        ChatRequest(f"{question}<end_of_utterance>", "", [to_jpeg(picture)], 1, meter)
    )
    assert meter.calls[1].input_tokens > len(expected) + 1


def test_smolvlm2_untuned_writes_what_its_publishers_code_does(
    models, smolvlm_processor, monkeypatch
):
    import torch
    from transformers import AutoModelForImageTextToText

    # A quarter of the pixels, since 32-bit floats are slow. No other test uses this picture.
    monkeypatch.setattr("longtake.core.models.local.smolvlm._SIZE", (256, 256))
    monkeypatch.setattr("longtake.core.models.local.smolvlm._PICTURE_TOKENS", 16)
    monkeypatch.setattr(smolvlm_processor, "image_seq_len", 16)
    picture, question = to_jpeg(photograph("coffee").resize((256, 256))), "Describe this picture."
    request = ChatRequest(question, pictures=[picture], max_tokens=8)
    choice = ChatRequest("Answer Yes or No.", "Is there a spoon?", [picture])
    tuned = models.vlm.score_choices(choice, ["Yes", "No"])
    turn_off_tuning(monkeypatch)
    plain = LocalVlm("cpu")
    reply = plain.generate(request)
    assert plain.generate(request) == reply, "drafting from the first reply changed the second"
    assert plain.score_choices(choice, ["Yes", "No"]) == pytest.approx(tuned, abs=0.1)
    del plain
    folder, processor = model_folder(SMOLVLM2), smolvlm_processor
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}
    inputs = processor(
        text=processor.apply_chat_template([turn], add_generation_prompt=True),
        images=[from_jpeg(picture).resize((256, 256), Image.Resampling.BICUBIC)],
        do_image_splitting=False,
        do_resize=False,
        max_image_size={"longest_edge": 256},
        return_tensors="pt",
    )
    reference = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    written = reference.generate(**inputs, max_new_tokens=8, do_sample=False)
    assert reply == processor.decode(written[0, -8:], skip_special_tokens=True).strip()


def test_the_tuned_detector_finds_what_the_plain_one_does(models, monkeypatch):
    picture = photograph("coffee")
    tuned = models.subjects.detect(picture)
    turn_off_tuning(monkeypatch)
    plain = LocalSubjectDetector("cpu").detect(picture)
    assert [each.label for each in tuned] == [each.label for each in plain] != []
    assert tuned[0].box == pytest.approx(plain[0].box, abs=0.002)


def test_smolvlm2_scores_choices_from_a_frames_cached_features(models):
    class Cache:
        kept = None

        def get(self):
            return self.kept

        def put(self, features):
            self.kept = features

    def chances(photo, cache):
        asked = "Question: What is this?\nChoices:\nA. a cup of coffee\nB. a cat"
        picture = to_jpeg(photograph(photo))
        request = ChatRequest("Answer with the letter.", asked, [picture], features=cache)
        return models.vlm.score_choices(request, ["A", "B"])

    cache = Cache()
    coffee, cat = chances("cat", cache)
    assert (cat > 0.8, coffee + cat) == (True, pytest.approx(1))
    # With the cat's features in the cache, the coffee is never looked at.
    assert chances("coffee", cache) == pytest.approx([coffee, cat])


def test_another_open_clip_model_is_loaded_by_name(tmp_path):
    import open_clip
    from safetensors.torch import save_file

    tower = {"layers": 1, "width": 64}
    config = {
        "embed_dim": 16,
        "vision_cfg": tower | {"image_size": 32},
        "text_cfg": tower | {"heads": 1},
    }
    model = open_clip.CLIP(**config).eval()
    save_file(model.state_dict(), tmp_path / "open_clip_model.safetensors")
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    frames = LocalFrameEncoder(f"local-dir:{tmp_path}", "cpu")
    expected = model.encode_text(open_clip.tokenize(["a cat"]), normalize=True)[0].detach().numpy()
    assert frames.embed_text("a cat") @ expected == pytest.approx(1, abs=1e-4)
    assert frames.embed_picture(photograph("coffee")).shape == (16,)
    with pytest.raises(Unavailable, match="cannot load no-such/model"):
        LocalFrameEncoder("no-such/model", "cpu").load()


def test_a_download_reports_its_progress(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(transfers, "watchers", [lambda _, *progress: seen.append(progress)])
    size = (model_folder(DINOV2) / "model.safetensors").stat().st_size
    assert (DINOV2, size, size) in seen


def test_without_models_or_a_network_index_says_what_to_do(programme, tmp_path, home):
    offline = {"HF_HUB_CACHE": tmp_path / "empty", "HF_HUB_OFFLINE": 1}
    with running("index", programme, module="longtake.app", **offline) as process:
        assert "longtake models pull" in process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert not (home / "archive" / "catalog").exists()


@pytest.mark.parametrize("name", ["OneDnnInt8Linear", "FbgemmInt8Linear"])
def test_eight_bits_stay_close_to_floats_beside_a_huge_activation(name):
    import torch

    from longtake.core.models.local.kernels import linear

    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        pytest.skip("8 bits are for x86")
    torch.manual_seed(0)
    plain, given = torch.nn.Linear(256, 64), torch.randn(1, 5, 256)
    given[0, 0, 7], given[0, 1] = 3000, 0
    with torch.inference_mode():
        expected, found = plain(given), getattr(linear, name)(plain)(given)
    assert torch.cosine_similarity(expected, found, dim=-1).min() > 0.999
    assert float(found.norm() / expected.norm()) == pytest.approx(1, abs=0.02)
