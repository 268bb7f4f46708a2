"""Has the language model read the scenes' captions and words, up to 32 scenes in each call.

A run's data does not depend on the question, so that a server can cache it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from longtake.core import ranges
from longtake.core.models.protocols import SchemaT
from longtake.core.text.prompts import as_data
from longtake.core.text.times import clock_range
from longtake.core.vectors import Vector
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import FootageLine, Segment
from longtake.query.ask.context.footage import AskFootage
from longtake.query.ask.context.screen_text import TextListing
from longtake.query.ask.steps.fitting import fitted, room_for_data
from longtake.query.reading.windows import Window
from longtake.query.schemas.streams import SceneInfo

SCENES_PER_RUN = 32
# One caption may miss much of a scene that is this long.
LONG_SCENE_SECONDS = 10
# Runs start afresh at each multiple of this. So they stay the same, and their cached replies stay
# valid, while footage arrives, expires or slides out of `--from -1h`.
_BLOCK_SECONDS = 900
_CHARACTERS_PER_SCENE = 350
# What a scene's number and the end of a text's showing add to it.
_EXTRA_CHARACTERS = 40
# The rest of the budget is for looking at frames.
_BUDGET_SHARE = 0.6
# Consecutive shots shorter than this are read as one scene, of up to this length.
_QUICK_SHOT_SECONDS, _MAX_JOINED_SECONDS = 1.5, 15
# A long scene is busy if it has this many frame vectors that are all less alike than this.
_BUSY_VIEWS, _SAME_VIEW_COSINE = 3, 0.9


@dataclass(frozen=True)
class SceneRun:
    """Consecutive scenes that one model call reads."""

    span: Segment
    scenes: list[Segment]
    data: list[dict[str, object]]

    def segment(self, number: int, weight: float) -> Segment | None:
        """Return the scene at the 1-based number that a model gave, or None if it is invalid."""
        if not 1 <= number <= len(self.scenes):
            return None
        return replace(self.scenes[number - 1], weight=weight)

    def __str__(self) -> str:
        return str(self.span)


def read_runs(
    context: AskContext, step: str, name: str, schema: type[SchemaT]
) -> list[tuple[SceneRun, SchemaT]]:
    """Have the language model read each `SceneRun` with prompt `name`. Return (run, reply)."""

    def read(run: SceneRun) -> SchemaT:
        data = fitted(context, step, {"scenes": run.data})
        return context.generate(name, schema, [run.span], data)

    replies = context.map(step, context.models.llm, read, _affordable_runs(context, step))
    for run, _ in replies:
        context.mark_read(run.span.window, *run.span.range)
    return replies


def _affordable_runs(context: AskContext, step: str) -> list[SceneRun]:
    """Return every `SceneRun` if the budget allows, or else those with the best search hits."""
    footage, characters = context.footage, room_for_data(context)
    cost = CallCost.estimate(
        0, int(max(0, min(characters, SCENES_PER_RUN * _CHARACTERS_PER_SCENE)))
    )
    room = context.budget.room(cost, _BUDGET_SHARE)
    windows = {window.stream.name: window for window in footage.windows}
    block = cache(lambda name, number: _runs_in(footage, windows[name], number, characters))
    every = (run for name, number in _blocks(footage) for run in block(name, number))
    if len(runs := list(islice(every, room + 1))) <= room:
        return runs
    context.note_limit(step, f"the limits leave room for {room} runs of scenes: those search chose")
    chosen: dict[tuple[str, float], SceneRun] = {}
    for hit, _ in footage.search(context.question, 4 * room) if room else ():
        name = hit.window.stream.name
        for run in block(name, int(hit.start // _BLOCK_SECONDS)) if len(chosen) < room else ():
            if run.span.start <= hit.time < run.span.end:
                chosen[run.span.key] = run
    return [chosen[key] for key in sorted(chosen)]


def _blocks(footage: AskFootage) -> Iterator[tuple[str, int]]:
    """Yield the stream's name and the number of each block that has captions or words."""
    for window in footage.windows:
        done = window.progress.done.of("captioned", "heard", "read")
        spans = ranges.within(footage.recorded(window), done)
        edges = ((int(time // _BLOCK_SECONDS) for time in span) for span in spans)
        for number in sorted({n for first, last in edges for n in range(first, last + 1)}):
            yield window.stream.name, number


def _runs_in(footage: AskFootage, window: Window, block: int, characters: float) -> list[SceneRun]:
    """Divide a block's scenes into runs of at most so many characters, less any with no words."""
    start, end = block * _BLOCK_SECONDS, (block + 1) * _BLOCK_SECONDS
    found = footage.scenes(window, start, end)
    shots = [scene for scene in found if window.trim(scene.start, scene.end)[0] >= start]
    if not shots:
        return []
    span = window.trim(shots[0].start, shots[-1].end)
    texts, frames = footage.texts(window, *span), footage.keyframes(window, *span)
    groups: list[list[tuple[Segment, dict[str, object]]]] = []
    used = 0
    for joined in _join_quick_shots(shots):
        scene = _as_segment(window, joined)
        vectors = [frame.vector for frame in frames if scene.start <= frame.time < scene.end]
        fields = _fields(footage, scene, joined, vectors)
        size = len(as_data(**fields, **TextListing().fields(scene, texts))) + _EXTRA_CHARACTERS
        if not groups or len(groups[-1]) == SCENES_PER_RUN or used + size > characters:
            groups.append([])
            used = 0
        groups[-1].append((scene, fields))
        used += size
    runs = (_as_run(group, texts) for group in groups)
    worded = {"caption", "speech", "text_on_screen", "overlays"}
    return [run for run in runs if any(worded & entry.keys() for entry in run.data)]


def _as_run(group: list[tuple[Segment, dict[str, object]]], texts: list[FootageLine]) -> SceneRun:
    scenes = [scene for scene, _ in group]
    span = Segment.between(scenes[0].window, scenes[0].start, scenes[-1].end)
    listing = TextListing(until=span.end)
    data = [
        {"scene": number, **fields, **listing.fields(scene, texts)}
        for number, (scene, fields) in enumerate(group, 1)
    ]
    return SceneRun(span, scenes, data)


def _join_quick_shots(shots: Sequence[SceneInfo]) -> list[list[SceneInfo]]:
    groups: list[list[SceneInfo]] = []
    for shot in shots:
        if groups and _follows_quickly(groups[-1], shot):
            groups[-1].append(shot)
        else:
            groups.append([shot])
    return groups


def _follows_quickly(group: list[SceneInfo], shot: SceneInfo) -> bool:
    are_quick = all(each.end - each.start < _QUICK_SHOT_SECONDS for each in (group[-1], shot))
    is_next = group[-1].end == shot.start
    return are_quick and is_next and shot.end - group[0].start <= _MAX_JOINED_SECONDS


def _as_segment(window: Window, shots: list[SceneInfo]) -> Segment:
    whole = Segment.between(window, *window.trim(shots[0].start, shots[-1].end))
    briefs = dict.fromkeys(shot.caption for shot in shots if shot.caption)
    return replace(whole, caption=" ".join(briefs) or None, shots=len(shots))


def _fields(
    footage: AskFootage, scene: Segment, shots: list[SceneInfo], vectors: list[Vector]
) -> dict[str, object]:
    """Return a scene's fields, other than its text on screen. Those that are empty are left out."""
    parts = (part for shot in shots for part in (shot.caption, shot.details) if part)
    caption = " ".join(dict.fromkeys(parts))
    fields = {
        "time": clock_range(*scene.range),
        "shots": len(shots) if shots[1:] else None,
        "same_shot": not shots[0].cut and scene.start > 0 and scene.has_picture,
        "busy": scene.seconds >= LONG_SCENE_SECONDS and _count_views(vectors) >= _BUSY_VIEWS,
        "caption": caption,
        **footage.cast(scene.window, shots, beside=caption),
        "speech": " ".join(shot.speech for shot in shots if shot.speech),
    }
    return {name: value for name, value in fields.items() if value}


def _count_views(vectors: list[Vector]) -> int:
    views: list[Vector] = []
    for vector in vectors:
        if all(vector @ view < _SAME_VIEW_COSINE for view in views):
            views.append(vector)
    return len(views)
