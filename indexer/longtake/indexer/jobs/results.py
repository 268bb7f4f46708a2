"""Stores and reads each job's result, under a key made from its recipe and its clip or time."""

from collections.abc import Callable
from hashlib import sha256
from typing import TypeVar

from pydantic import BaseModel

from longtake.core.models.protocols import ChatModel
from longtake.core.schema.captions import Caption
from longtake.core.schema.scans import Scan, Scene
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import number_path, results_prefix, time_path
from longtake.core.storage.prints import PrintStore
from longtake.indexer.jobs.messages import CaptionJob, Job, ScanJob, VerdictJob, WindowJob
from longtake.indexer.jobs.vocabularies import VocabularyStore

R = TypeVar("R", bound=BaseModel)

# Raise one when CAPTION, or a prompt of it, gives results that should replace the stored ones.
CAPTION_VERSIONS = {"small": 2, "full": 3}
# Raise one as well when a prompt changes. Until then, the model's stored replies are used again.
_PROMPT_VERSIONS = {"small": 1, "full": 3}


def recipe_key(prefix: str, *parts: object) -> str:
    """Return a folder name for results: the prefix, and a hash of all that they depend on."""
    digest = sha256("\n".join(map(str, parts)).encode()).hexdigest()
    return f"{prefix}-{digest[:12]}"


def vlm_key(vlm: ChatModel, version: int) -> str:
    """Name a vision model and a version: a folder of its replies, or a part of CAPTION's recipe."""
    return recipe_key("replies", version, vlm.name, vlm.ability)


class ResultStore:
    """One stream's job results in the archive. Each is written once and never changed."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = results_prefix(stream)
        self.prints = PrintStore(archive, stream)
        self.vocabularies = VocabularyStore(archive, stream)

    def get(self, job: Job, kind: type[R]) -> R | None:
        return self._archive.read_result(self._key_of(job), kind)

    def has(self, job: Job) -> bool:
        return self._archive.exists(self._key_of(job))

    def get_or_make(self, job: Job, kind: type[R], make: Callable[[], R]) -> R:
        return self._get_or_make(self._key_of(job), kind, make)

    def discard(self, job: WindowJob, recipe: str) -> None:
        """Delete another recipe's result for a job's window, so that it would be made again."""
        keys = {self._time_key(recipe, job.start, suffix) for suffix in ("", job.suffix)}
        self._archive.delete_all([*keys])

    def scan(self, recipe: str, clip: int) -> Scan | None:
        return self._archive.read_result(self._scan_key(recipe, clip), Scan)

    def any_scan(self, recipe: str, clip: int) -> Scan | None:
        """Return a clip's SCAN result under this recipe, or failing that under any other."""
        if scan := self.scan(recipe, clip):
            return scan
        return next(filter(None, (self.scan(other, clip) for other in self._recipes("scan"))), None)

    def scan_with_changes(self, clip: int) -> Scan | None:
        """Return a SCAN result, of any recipe, that was made from the clip's video."""
        scans = (self.scan(recipe, clip) for recipe in self._recipes("scan"))
        return next((scan for scan in scans if scan and scan.changes), None)

    def caption(self, recipe: str, scene: Scene) -> Caption | None:
        return self._archive.read_result(self._time_key(recipe, scene.start), Caption)

    def earlier(self, job: WindowJob, kind: type[R]) -> R | None:
        """Return the newest result for the same window by another recipe of the same stage."""
        others = (recipe for recipe in self._recipes(job.stage) if recipe != job.recipe)
        keys = [self._time_key(recipe, job.start) for recipe in others]
        stored = [(head["last_modified"], key) for key in keys if (head := self._archive.head(key))]
        return self._archive.read_result(max(stored)[1], kind) if stored else None

    def cached_reply(
        self, vlm: ChatModel, time: float, step: str, kind: type[R], ask: Callable[[], R]
    ) -> R:
        """Ask the model once and store its reply, so that a repeated job does not pay again."""
        folder = vlm_key(vlm, _PROMPT_VERSIONS[vlm.ability])
        return self._get_or_make(self._time_key(folder, time, f"-{step}"), kind, ask)

    def _get_or_make(self, key: str, kind: type[R], make: Callable[[], R]) -> R:
        while (result := self._archive.read_result(key, kind)) is None:
            self._archive.create(key, make())
        return result

    def _recipes(self, stage: str) -> list[str]:
        folders = self._archive.folders(self._prefix)
        return [folder for folder in folders if folder.startswith(f"{stage}-")]

    def _key_of(self, job: Job) -> str:
        match job:
            case ScanJob():
                return self._scan_key(job.recipe, job.clip)
            case WindowJob():
                return self._time_key(job.recipe, job.start, job.suffix)
            case CaptionJob():
                return self._time_key(job.recipe, job.scene.start)
            case VerdictJob(doubt=doubt):
                pair = recipe_key("verdict", doubt.entity.best_look, doubt.candidate.best_look)
                return self._time_key(job.recipe, doubt.entity.look.time, f"-{pair}")

    def _scan_key(self, recipe: str, clip: int) -> str:
        return f"{self._prefix}/{recipe}/{number_path(clip)}.json"

    def _time_key(self, recipe: str, time: float, suffix: str = "") -> str:
        return f"{self._prefix}/{recipe}/{time_path(time)}{suffix}.json"
