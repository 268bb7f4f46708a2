"""Chooses a stream's plan (its stages and their models), and checks that the models load."""

from longtake.core.errors import Unavailable
from longtake.core.models.protocols import Models
from longtake.core.schema.journal import Plan
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Stream
from longtake.core.stages import WINDOWED, flags_of
from longtake.core.storage.prints import PrintStore
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry.logs import log
from longtake.core.text.vocabulary import distinct
from longtake.indexer.jobs.vocabularies import VocabularyStore, split_key, with_digest
from longtake.indexer.stages.registry import plan_for, with_erasures
from longtake.indexer.worker import Worker
from longtake.query.schemas.streams import IndexOptions


def updated_plan(worker: Worker, before: Plan | None) -> Plan:
    """Return a plan with this process's models, and the stages and vocabulary of `before`."""
    plan = plan_for(worker.models, **(before.flags() if before else {}))
    plan = with_erasures(plan, before.erasures if before else 0)
    return with_digest(plan, split_key(before.hear.key)[1] if before and before.hear else "")


def people_plan(worker: Worker, before: Plan, *, on: bool | None) -> Plan:
    """Return `before`, with FACE and VOICE off, or on with this process's models."""
    return before.with_people_of(with_erasures(plan_for(worker.models, people=on), before.erasures))


def switched_plan(worker: Worker, stream: Stream, before: Plan | None, *, on: bool) -> Plan:
    """Return the plan that switches FACE and VOICE on, or switches them off and erases."""
    plan = people_plan(worker, before or plan_for(worker.models), on=on)
    erasures = max(plan.erasures, PrintStore(worker.archive, stream.id).erasures())
    return with_erasures(plan, erasures if on else erasures + 1)


def requested_plan(worker: Worker, request: IndexOptions) -> Plan:
    return plan_for(worker.models, **flags_of(request))


def has_other_captions(progress: Progress, models: Models) -> bool:
    """Say whether a stream has captions that indexing it with these models would replace."""
    before = progress.plan.caption if progress.plan else None
    return bool(before and progress.done.captioned and before != plan_for(models).caption)


def plan_of_stream(
    worker: Worker, stream: Stream, plan: Plan, shared: list[str], own: list[str] | None = None
) -> Plan:
    """Fit a plan to a stream: to how often its prints were erased, and to its vocabulary.

    The vocabulary is stored. It is the stream's `own` terms, which None leaves as they are,
    and the `shared` setting.
    """
    erasures = PrintStore(worker.archive, stream.id).erasures()
    plan = with_erasures(plan, max(plan.erasures, erasures))
    store = VocabularyStore(worker.archive, stream.id)
    if own is not None:
        store.set_own(own)
    return with_digest(plan, store.add(distinct([*store.own(), *shared]))) if plan.hear else plan


def check_models(worker: Worker, stream: Stream | None, plan: Plan, *, load_frames: bool) -> None:
    """Check that a plan's models and endpoint key work, before the stream is changed.

    A model whose results will replace another's is always loaded now, to prove that it works.
    """
    models = worker.models
    progress = read_progress(worker.index, stream.id) if stream else Progress()
    before, done = progress.plan, progress.done
    if (before is None or before.scan != plan.scan) and (done.searchable or load_frames):
        models.frames.load()
    for stage in WINDOWED:
        old, new = before and before.recipe(stage.name), plan.recipe(stage.name)
        if old and new and split_key(old.key)[0] != split_key(new.key)[0]:
            for model in worker.models_for(stage.name, has_endpoint=False):
                model.load()
    if plan.caption and done.captioned and before and before.caption != plan.caption:
        models.text.load()
        models.vlm.load()
    elif plan.caption:
        try:
            models.vlm.check()
        except Unavailable as error:
            log.debug("endpoint_down", cause=str(error))  # CAPTION will say so, and wait.
