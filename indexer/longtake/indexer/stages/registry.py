"""Maps each windowed stage's name to its code, and works out the plan for a set of models.

A recipe names a stage's version and models. A plan holds one for each stage that is switched on.
"""

from typing import Any

from longtake.core.models.protocols import Models
from longtake.core.schema.journal import Plan, Recipe
from longtake.core.stages import CAPTION, HEAR, OPT_IN, OPTIONAL, SCAN, WINDOWED
from longtake.indexer.jobs.results import CAPTION_VERSIONS, recipe_key, vlm_key
from longtake.indexer.jobs.vocabularies import split_key
from longtake.indexer.stages.face.stage import FaceStage
from longtake.indexer.stages.ocr.stage import OcrStage
from longtake.indexer.stages.speech.stage import SpeechStage
from longtake.indexer.stages.voice.stage import VoiceStage
from longtake.indexer.stages.windowed.protocol import WindowedStage

WINDOWED_STAGES: dict[str, WindowedStage[Any, Any]] = {
    "hear": SpeechStage(),
    "read": OcrStage(),
    "face": FaceStage(),
    "voice": VoiceStage(),
}

# Raise it when SCAN gives results that should replace the stored ones.
SCAN_VERSION = 2


def plan_for(models: Models, **flags: bool | None) -> Plan:
    """Return the plan that runs these stages on these models. Only opt-in ones default to off."""
    keys = _recipe_keys(models)
    recipes: dict[str, Any] = {
        stage.name: Recipe(key=keys[stage.name], model=models.text.name)
        if flags.get(stage.flag, not stage.opt_in)
        else None
        for stage in OPTIONAL
    }
    return Plan(
        scan=Recipe(key=keys[SCAN.name], model=models.frames.name),
        declined=[stage.name for stage in WINDOWED if flags.get(stage.flag) is False],
        captions_take_words=bool(recipes[CAPTION.name]) and models.vlm.ability == "full",
        **recipes,
    )


def with_erasures(plan: Plan, erasures: int) -> Plan:
    """Return the plan for a stream whose prints were erased this often. No old result is reused."""
    update: dict[str, object] = {"erasures": erasures}
    for stage in OPT_IN:
        if erasures and (recipe := plan.recipe(stage.name)):
            key = f"{split_key(recipe.key)[0]}-{erasures}"
            update[stage.name] = recipe.model_copy(update={"key": key})
    return plan.model_copy(update=update)


def is_current(recipe_key: str, models: Models) -> bool:
    """Say whether a recipe is one that these models and this version of its stage would run."""
    return split_key(recipe_key)[0] in _recipe_keys(models).values()


def plan_matches(plan: Plan, models: Models) -> bool:
    """Say whether a plan is for these models, in this version of each stage or an earlier one."""
    versions = (stage.version for stage in WINDOWED_STAGES.values())
    newest = max(SCAN_VERSION, *CAPTION_VERSIONS.values(), *versions)
    known = {key for back in range(newest) for key in _recipe_keys(models, back).values()}
    known |= _keys_under_former_default(models)
    return all(split_key(recipe.key)[0] in known for recipe in plan.recipes().values())


def _keys_under_former_default(models: Models) -> set[str]:
    """Return the keys that HEAR had until version 3, when its default model was Whisper base."""
    size, space, language = models.speech.name.partition(" ")
    versions = (1, 2) if size == "small" else ()
    names = f"base{space}{language}", models.text.name
    return {recipe_key(HEAR.name, version, *names) for version in versions}


def _recipe_keys(models: Models, versions_back: int = 0) -> dict[str, str]:
    parts: dict[str, list[object]] = {
        SCAN.name: [SCAN_VERSION - versions_back, models.frames.name],
        CAPTION.name: [
            vlm_key(models.vlm, CAPTION_VERSIONS[models.vlm.ability] - versions_back),
            models.text.name,
            models.subjects.name,
        ],
    }
    for name, stage in WINDOWED_STAGES.items():
        names = (model.name for model in stage.models(models))
        parts[name] = [stage.version - versions_back, *names]
    return {name: recipe_key(name, *inputs) for name, inputs in parts.items()}
