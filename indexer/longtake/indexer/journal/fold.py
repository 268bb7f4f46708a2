"""Applies a journal entry to a stream's state. Replaying a journal rebuilds the same state."""

import math

from longtake.core import ranges
from longtake.core.media.damage import DamageReport
from longtake.core.schema import journal
from longtake.core.schema.captions import Cost
from longtake.core.schema.entities import Entity, MergeCandidate
from longtake.core.schema.scans import Scene
from longtake.core.stages import BY_NAME, CAPTION, ON_BY_DEFAULT, OPT_IN, SCAN, WINDOWED, Stage
from longtake.core.straps import lookup
from longtake.indexer.stages.registry import WINDOWED_STAGES
from longtake.indexer.state import bridging, memory
from longtake.indexer.state.spending import CallsSpent
from longtake.indexer.state.stream_state import StreamState, with_notes


def apply_entry(state: StreamState, entry: journal.Entry) -> None:
    match entry:
        case journal.Planned():
            _apply_plan(state, entry)
        case journal.ClipReduced():
            _apply_clip(state, entry)
        case journal.Ended():
            state.ending, state.open_scene = entry, None
            _outgrow_early_windows(state)
            state.notes = with_notes(state.notes, entry.notes)
            _add_scenes(state, entry.scenes)
        case journal.SceneCaptioned():
            _apply_caption(state, entry)
        case journal.RangesSkipped():
            _apply_shortfall(state, entry)
        case journal.MergeDecided():
            _apply_merge(state, entry)
        case journal.NamesDecided():
            _apply_names(state, entry)
        case journal.Expired():
            _apply_expiry(state, entry)
        case journal.LineCorrected():
            state.corrections = entry.number
        case journal.Swept():
            state.swept = state.expired
        case _:
            _apply_window(state, entry)
    if state.expired.everything.time:
        _collapse_expired(state)
    state.position += 1


def _apply_plan(state: StreamState, entry: journal.Planned) -> None:
    plan = entry.plan
    state.done, state.gaps_listed_from = bridging.with_gaps(state.done, entry.gaps), 0
    for stage in OPT_IN:
        _plan_people(state, stage, entry)
    if not entry.only_people:
        _plan_others(state, entry)
    state.plan, state.people_problem = plan, None
    _bridge_gaps(state)


def _plan_people(state: StreamState, stage: Stage, entry: journal.Planned) -> None:
    if stage.name in entry.replaces:
        _clear(state, stage.coverage, stage.failed, stage.skipped)
        for by_stage in (state.sensed_with, state.outdated, state.early, state.outgrown):
            by_stage.pop(stage.name, None)
    _plan_windows(state, stage, entry.plan)
    if entry.plan.recipe(stage.name) and not state.ending:
        # The past is done like a redo, behind new footage, so that a live stream keeps up.
        past = [*state.outdated.get(stage.name, []), *state.done.waiting_for(stage)]
        state.outdated[stage.name] = ranges.union(past)


def _plan_windows(state: StreamState, stage: Stage, plan: journal.Plan) -> None:
    if recipe := plan.recipe(stage.name):
        if state.sensed_with.get(stage.name, recipe.key) != recipe.key:
            done = state.done.of(stage.coverage)
            state.outdated[stage.name] = ranges.within(done, state.done.recorded)
            WINDOWED_STAGES[stage.name].forget(state)
        state.sensed_with[stage.name] = recipe.key
        _clear(state, stage.failed, stage.skipped)


def _plan_others(state: StreamState, entry: journal.Planned) -> None:
    plan = entry.plan
    if state.plan and state.plan.scan != plan.scan:
        state.next_clip = 0
        if state.plan.scan.model != plan.scan.model:
            _clear(state, SCAN.coverage)
        # Where the video has expired, a rescan by the same model would change nothing.
        with_video = ranges.remove(state.done.searchable, 0, state.expired.video.time)
        state.outdated[SCAN.name] = with_video
    if state.done.scan_failed:
        state.next_clip = 0
    _clear(state, SCAN.failed, *(BY_NAME[name].coverage for name in entry.replaces))
    for stage in WINDOWED:
        if not stage.opt_in:
            _plan_windows(state, stage, plan)
    if plan.caption:
        if state.done.caption_failed or state.done.caption_skipped:
            state.backlog, state.backlog_from = [], 0
        _clear(state, CAPTION.failed, CAPTION.skipped)
        state.why_skipped = None
        if state.captioned_with != plan.caption.key:
            state.captioned_with, state.backlog, state.backlog_from = plan.caption.key, [], 0
            state.entities, state.doubts, state.last_caption = {}, [], (0, "")
            state.first_entity, state.spending = state.entities_made + 1, CallsSpent()
            state.cost, state.cost_seconds = Cost(), 0
            _clear(state, CAPTION.coverage)
    state.problem = None


def _apply_clip(state: StreamState, clip: journal.ClipReduced) -> None:
    if clip.number >= state.clips_cut:
        state.video_bytes += clip.video_bytes
        state.other_bytes += clip.other_bytes
        _outgrow_early_windows(state)
    # A live stream's new clips go ahead of those that are scanned again.
    if clip.number < state.clips_cut or state.next_clip >= state.clips_cut:
        state.next_clip = clip.number + 1
    state.clips_cut = max(state.clips_cut, clip.number + 1)
    _mark_current(state, SCAN.name, clip.start, clip.end)
    state.open_scene = clip.open_scene
    state.problem = clip.problem or state.problem
    state.notes = with_notes(state.notes, clip.notes)
    if state.done.recorded and clip.start > state.done.recorded[-1][1]:
        _bridge_gaps(state)
    _mark(state, "recorded", clip.start, clip.end)
    scanned = "sound_only" if clip.sound_only else SCAN.coverage
    _mark(state, SCAN.failed if clip.problem else scanned, clip.start, clip.end)
    damage = DamageReport(state.damaged)
    for start, end in clip.damaged:
        damage.note(round(start * 1000), round(end * 1000))
    state.damaged = damage.stretches
    _add_scenes(state, clip.scenes)


def _add_scenes(state: StreamState, scenes: list[Scene]) -> None:
    for scene in scenes:
        _mark(state, "in_scenes", scene.start, scene.end)
        state.contents.note(state.position, (scene.start, scene.end))


def _bridge_gaps(state: StreamState) -> None:
    if not (state.plan and bridging.is_due(state.done)):
        return
    unsettled = [*state.to_rescan(), (state.uncut_from(), math.inf), *state.awaiting(*WINDOWED)]
    if state.plan.caption:
        unsettled += ranges.minus(state.done.in_scenes, state.captions_settled())
    state.done, until = bridging.bridged(state.done, ranges.union(unsettled))
    state.gaps_listed_from = max(state.gaps_listed_from, until)


def _apply_window(state: StreamState, entry: journal.WindowEntry) -> None:
    stage, start, end = BY_NAME[entry.stage], entry.start, entry.end
    _mark(state, stage.coverage, start, end)
    _mark_current(state, stage.name, start, end)
    if entry.early:
        state.early[stage.name] = ranges.add(state.early.get(stage.name, []), start, end)
    for name in filter(None, (stage.missed, stage.failed, stage.skipped)):
        _unmark(state, name, start, end)
    for span in ranges.within(ranges.union(entry.missed), [(start, end)]):
        _mark(state, stage.missed, *span)
    WINDOWED_STAGES[stage.name].remember(state, entry)


def _outgrow_early_windows(state: StreamState) -> None:
    for name, spans in state.early.items():
        state.outgrown[name] = ranges.union([*state.outgrown.get(name, []), *spans])
    state.early = {}


def _apply_caption(state: StreamState, entry: journal.SceneCaptioned) -> None:
    scene = entry.scene
    # A small model is asked for a subject only where the detector has found one.
    _spend(state, scene.start, (state.calls_per_scene if entry.entities else 1) + len(entry.doubts))
    if entry.cost:
        state.cost += entry.cost
        state.cost_seconds += scene.end - scene.start
    _mark(state, CAPTION.coverage, scene.start, scene.end)
    state.last_caption = (scene.end, entry.brief)
    state.entities_made = max([state.entities_made, *(entity.number for entity in entry.entities)])
    _remember_entities(state, entry.entities)
    state.doubts += entry.doubts
    if scene.start < state.judged_until:
        # A retry or a new model has captioned it after its names were looked for.
        start = max(0, scene.start - lookup.MAX_STRAP_SECONDS)
        for name, spans in state.unjudged.items():
            state.unjudged[name] = ranges.add(spans, start, scene.end)


def _spend(state: StreamState, time: float, calls: int) -> None:
    if state.spending.is_new_hour(time):
        uncaptioned = ranges.minus(state.done.of("in_scenes", SCAN.failed), state.done.captioned)
        state.spending.keep_only(ranges.add(uncaptioned, state.uncut_from(), math.inf))
    state.spending.note(time, state.calls_per_scene, calls)


def _apply_names(state: StreamState, entry: journal.NamesDecided) -> None:
    spans = state.unjudged.get(entry.sense, [])
    state.unjudged[entry.sense] = ranges.remove(spans, entry.start, entry.end)
    state.judged_until = max(state.judged_until, entry.rests_on)
    _remember_entities(state, [entity for entity in entry.entities if not entity.merged])


def _apply_merge(state: StreamState, entry: journal.MergeDecided) -> None:
    state.doubts = state.doubts[1:]
    state.cost += entry.cost or Cost()
    if entry.merge:
        gone, stayed = entry.merge
        state.entities.pop(gone.id, None)
        _remember_entities(state, [stayed])
        for place, doubt in enumerate(state.doubts):
            if doubt.candidate.id == gone.id:
                candidate = doubt.candidate.model_copy(update={"id": stayed.id})
                state.doubts[place] = MergeCandidate(entity=doubt.entity, candidate=candidate)


def _remember_entities(state: StreamState, entities: list[Entity]) -> None:
    state.entities |= {entity.id: entity for entity in entities}
    while len(state.entities) > memory.MAX_ENTITIES:
        del state.entities[memory.entity_to_evict(state.entities.values()).id]


def _apply_shortfall(state: StreamState, entry: journal.RangesSkipped) -> None:
    state.cost += entry.cost or Cost()
    if entry.outcome == CAPTION.skipped:
        state.why_skipped = entry.problem or state.why_skipped
    elif any(entry.outcome == stage.failed for stage in OPT_IN):
        state.people_problem = entry.problem or state.people_problem
    else:
        state.problem = entry.problem or state.problem
    for stage in WINDOWED:
        if entry.outcome in (stage.failed, stage.skipped):
            _apply_window_shortfall(state, stage, entry)
            return
    # A range that was done can fail later, when its stored result turns out to be lost.
    undone = SCAN.coverage if entry.outcome == SCAN.failed else CAPTION.coverage
    for start, end in entry.ranges:
        if entry.outcome == CAPTION.failed and not ranges.covers(state.done.captioned, start, end):
            _spend(state, start, state.calls_per_scene)
        _mark(state, entry.outcome, start, end)
        _unmark(state, undone, start, end)


def _apply_window_shortfall(state: StreamState, stage: Stage, entry: journal.RangesSkipped) -> None:
    """Mark windows as failed or skipped. Any earlier results for them stay in the index."""
    spans = ranges.union(entry.ranges)
    if entry.outcome == stage.skipped:
        for span in spans:
            _mark_current(state, stage.name, *span)
        spans = ranges.minus(spans, state.done.of(stage.coverage))
    for span in spans:
        _mark(state, entry.outcome, *span)


def _apply_expiry(state: StreamState, entry: journal.Expired) -> None:
    state.expired, horizon = entry, entry.everything
    state.contents.start_at(horizon.entry)
    kept = (entity for entity in state.entities.values() if entity.last_seen > horizon.time)
    state.entities = {entity.id: entity for entity in kept}
    for entity in list(state.entities.values()):
        if entity.best and entity.best.look.time < horizon.time:
            state.entities[entity.id] = entity.model_copy(update={"best": None})
    if state.last_caption[0] <= horizon.time:
        state.last_caption = (0, "")


def _collapse_expired(state: StreamState) -> None:
    """Mark all footage before the horizon as done, and drop the work that was pending on it."""
    horizon = state.expired.everything
    state.next_clip = max(state.next_clip, horizon.clip)
    state.backlog_from = max(state.backlog_from, horizon.entry)
    state.doubts = [
        doubt
        for doubt in state.doubts
        if min(doubt.entity.look.time, doubt.candidate.best_look.time) >= horizon.time
    ]
    for name, spans in state.unjudged.items():
        state.unjudged[name] = ranges.remove(spans, 0, horizon.time)
    for name in state.outdated.keys() | state.outgrown.keys():
        _mark_current(state, name, 0, horizon.time)
    state.done = state.done.model_copy(
        update={name: ranges.remove(spans, 0, horizon.time) for name, spans in state.done}
    )
    used = [SCAN, *(BY_NAME[name] for name in state.sensed_with)]
    used += [CAPTION] if state.captioned_with else []
    for name in ("recorded", "in_scenes", *(stage.coverage for stage in used)):
        _mark(state, name, 0, horizon.time)
    if not state.done.failed(ON_BY_DEFAULT):
        state.problem = None
    if not state.done.failed(OPT_IN):
        state.people_problem = None


def _mark_current(state: StreamState, stage: str, start: float, end: float) -> None:
    """Remove a time range from the footage that a stage has to redo."""
    for redo in (state.outdated, state.outgrown):
        if stage in redo:
            redo[stage] = ranges.remove(redo[stage], start, end)


def _mark(state: StreamState, name: str, start: float, end: float) -> None:
    marked = ranges.add(getattr(state.done, name), start, end)
    state.done = state.done.model_copy(update={name: marked})


def _unmark(state: StreamState, name: str, start: float, end: float) -> None:
    left = ranges.remove(getattr(state.done, name), start, end)
    state.done = state.done.model_copy(update={name: left})


def _clear(state: StreamState, *names: str) -> None:
    state.done = state.done.model_copy(update={name: [] for name in names})
