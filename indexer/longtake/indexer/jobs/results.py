"""Where each job's result is kept, by stage, model and prompt version."""

from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar

from pydantic import BaseModel

from longtake.core.models.protocols import ChatModel, Models
from longtake.core.schema.captions import Caption, MergeVerdict
from longtake.core.schema.journal import SENSES, Plan, Recipe
from longtake.core.schema.ocr import OcrResult
from longtake.core.schema.scans import Scan, Scene
from longtake.core.schema.speech import SpeechResult
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import number_path, stream_prefix, time_path
from longtake.core.storage.recording import RecordingReader
from longtake.core.subtitles.cues import cues_between
from longtake.indexer.jobs.messages import CaptionJob, Job, ScanJob, VerdictJob, WindowJob

R = TypeVar("R", bound=BaseModel)

# Raise one when its stage, or a prompt of it, gives results that should replace the stored ones.
SCAN_VERSION = 2
HEAR_VERSION = 2
READ_VERSION = 2
CAPTION_VERSIONS = {"small": 1, "full": 2}


def plan_for(
    models: Models, *, captions: bool = True, speech: bool = True, ocr: bool = True
) -> Plan:
    scan, caption, hear, read = _recipe_keys(models)
    return Plan(
        scan=Recipe(key=scan, model=models.frames.name),
        caption=Recipe(key=caption, model=models.text.name) if captions else None,
        hear=Recipe(key=hear, model=models.text.name) if speech else None,
        read=Recipe(key=read, model=models.text.name) if ocr else None,
        declined=[sense for sense, wanted in zip(SENSES, (speech, ocr), strict=True) if not wanted],
        captions_take_words=captions and models.vlm.ability == "full",
    )


def plan_matches(plan: Plan, models: Models) -> bool:
    """Say whether a plan is for these models, in this version of each stage or an earlier one."""
    newest = max(SCAN_VERSION, HEAR_VERSION, READ_VERSION, *CAPTION_VERSIONS.values())
    known = {key for age in range(newest) for key in _recipe_keys(models, age)}
    return all(recipe.key in known for recipe in plan.recipes().values())


def _recipe_keys(models: Models, age: int = 0) -> tuple[str, str, str, str]:
    return (
        _key("scan", SCAN_VERSION - age, models.frames.name),
        _key("caption", _replies_key(models.vlm, age), models.text.name, models.subjects.name),
        _key("hear", HEAR_VERSION - age, models.speech.name, models.text.name),
        _key("read", READ_VERSION - age, models.ocr.name, models.text.name),
    )


class ResultStore:
    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = f"{stream_prefix(stream)}/results"

    def scan(self, recipe: str, clip: int) -> Scan | None:
        return self._archive.read_result(self._scan_key(recipe, clip), Scan)

    def any_scan(self, recipe: str, clip: int) -> Scan | None:
        """Make do with another recipe's, for a clip that has yet to be scanned again."""
        if scan := self.scan(recipe, clip):
            return scan
        others = (each for each in self._archive.folders(self._prefix) if each.startswith("scan-"))
        return next(filter(None, (self.scan(each, clip) for each in others)), None)

    def caption(self, recipe: str, scene: Scene) -> Caption | None:
        return self._archive.read_result(self._caption_key(recipe, scene), Caption)

    def hearing(self, job: WindowJob) -> SpeechResult | None:
        return self._archive.read_result(self._key_of(job), SpeechResult)

    def earlier_hearing(self, job: WindowJob) -> SpeechResult | None:
        """Return what other models last made of this window."""
        keys = [
            self._key_of(job.model_copy(update={"recipe": recipe, "early": False}))
            for recipe in self._archive.folders(self._prefix)
            if recipe.startswith("hear-") and recipe != job.recipe
        ]
        stored = [(head["last_modified"], key) for key in keys if (head := self._archive.head(key))]
        return self._archive.read_result(max(stored)[1], SpeechResult) if stored else None

    def needs_sound(self, job: WindowJob, recording: RecordingReader) -> bool:
        """Subtitles and earlier hearings outlast the video."""
        return not (self.earlier_hearing(job) or cues_between(recording, job.start, job.end))

    def reading(self, job: WindowJob) -> OcrResult | None:
        return self._archive.read_result(self._key_of(job), OcrResult)

    def verdict(self, job: VerdictJob) -> MergeVerdict | None:
        return self._archive.read_result(self._key_of(job), MergeVerdict)

    def has(self, job: Job) -> bool:
        return self._archive.exists(self._key_of(job))

    def get_or_make(self, job: Job, kind: type[R], make: Callable[[], R]) -> R:
        """Return the job's stored result, making and storing it first if there is none."""
        return self._once(self._key_of(job), kind, make)

    def cached_reply(
        self, vlm: ChatModel, time: float, step: str, kind: type[R], ask: Callable[[], R]
    ) -> R:
        """Keep one step's reply, so that a job cut short does not pay for it again."""
        key = f"{self._prefix}/{_replies_key(vlm)}/{time_path(time)}-{step}.json"
        return self._once(key, kind, ask)

    def _once(self, key: str, kind: type[R], make: Callable[[], R]) -> R:
        while (result := self._archive.read_result(key, kind)) is None:
            self._archive.create(key, make())
        return result

    def _key_of(self, job: Job) -> str:
        match job:
            case ScanJob():
                return self._scan_key(job.recipe, job.clip)
            case WindowJob():
                return f"{self._prefix}/{job.recipe}/{time_path(job.start)}{job.suffix}.json"
            case CaptionJob():
                return self._caption_key(job.recipe, job.scene)
            case VerdictJob(doubt=doubt):
                pair = _key("verdict", doubt.entity.look, doubt.candidate.look)
                return (
                    f"{self._prefix}/{job.recipe}/{time_path(doubt.entity.look.time)}-{pair}.json"
                )

    def _scan_key(self, recipe: str, clip: int) -> str:
        return f"{self._prefix}/{recipe}/{number_path(clip)}.json"

    def _caption_key(self, recipe: str, scene: Scene) -> str:
        return f"{self._prefix}/{recipe}/{time_path(scene.start)}.json"


def _replies_key(vlm: ChatModel, age: int = 0) -> str:
    return _key("replies", CAPTION_VERSIONS[vlm.ability] - age, vlm.name, vlm.ability)


def _key(stage: str, *parts: object) -> str:
    digest = sha256("\n".join(map(str, parts)).encode()).hexdigest()
    return f"{stage}-{digest[:12]}"
