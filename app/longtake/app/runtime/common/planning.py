"""Which work a stream is to get, and whether the models for it are there."""

from longtake.core.errors import Unavailable
from longtake.core.schema.journal import Plan
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Stream
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.jobs.results import plan_for
from longtake.indexer.worker import Worker
from longtake.query.schemas.streams import IndexOptions

log = get_logger()


def updated_plan(worker: Worker, before: Plan | None) -> Plan:
    if before is None:
        return plan_for(worker.models)
    return plan_for(
        worker.models,
        captions=before.caption is not None,
        speech="hear" not in before.declined,
        ocr="read" not in before.declined,
    )


def requested_plan(worker: Worker, request: IndexOptions) -> Plan:
    return plan_for(
        worker.models, captions=request.captions, speech=request.speech, ocr=request.ocr
    )


def check_models(worker: Worker, stream: Stream | None, plan: Plan, *, load_frames: bool) -> None:
    """Refuse a wrong model or key before anything is changed.

    A model that is to replace what another made is always tried first.
    """
    models = worker.models
    progress = read_progress(worker.index, stream.id) if stream else Progress()
    before, done = progress.plan, progress.done
    if (before is None or before.scan != plan.scan) and (done.searchable or load_frames):
        models.frames.load()
    for sense, model in (("hear", models.speech), ("read", models.ocr)):
        old, new = before and before.recipe(sense), plan.recipe(sense)
        if old and new and old != new:
            models.text.load()
            model.load()
    if plan.caption and done.captioned and before and before.caption != plan.caption:
        models.text.load()
        models.vlm.load()
    elif plan.caption:
        try:
            models.vlm.check()
        except Unavailable as error:
            log.debug("endpoint_down", cause=str(error))  # CAPTION will say so, and wait.
