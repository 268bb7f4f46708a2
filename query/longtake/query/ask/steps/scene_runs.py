"""Has the language model read the scenes' captions and words, up to 32 scenes in each call."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from longtake.core import ranges
from longtake.core.models.protocols import SchemaT
from longtake.core.text.times import clock_range
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import AskFootage, segment_of, word_fields
from longtake.query.reading.windows import Window
from longtake.query.schemas.streams import SceneInfo

SCENES_PER_RUN = 32
# Runs start afresh at each multiple of this. So they stay the same, and their cached replies stay
# valid, while footage arrives, expires or slides out of `--from -1h`.
_BLOCK_SECONDS = 900
_CHARACTERS_PER_SCENE = 350
# The rest of the budget is for looking at frames.
_BUDGET_SHARE = 0.6


@dataclass(frozen=True)
class SceneRun:
    """Consecutive scenes that one model call reads, less any with no caption or words."""

    span: Segment
    scenes: list[SceneInfo]

    def as_data(self) -> list[dict[str, object]]:
        return [
            {
                "scene": number,
                "time": clock_range(scene.start, scene.end),
                "present": [entity.name for entity in scene.entities],
                "caption": f"{scene.caption or ''} {scene.details or ''}".strip(),
                **word_fields(scene.speech, (scene.text or "").splitlines()),
            }
            for number, scene in enumerate(self.scenes, 1)
        ]

    def segment(self, number: int, weight: float) -> Segment | None:
        """Return the scene at the 1-based number that a model gave, or None if it is invalid."""
        if not 1 <= number <= len(self.scenes):
            return None
        return segment_of(self.span.window, self.scenes[number - 1], weight)

    def __str__(self) -> str:
        return str(self.span)


def read_runs(
    context: AskContext, step: str, name: str, schema: type[SchemaT]
) -> list[tuple[SceneRun, SchemaT]]:
    """Have the language model read each `SceneRun` with prompt `name`. Return (run, reply)."""

    def read(run: SceneRun) -> SchemaT:
        return context.generate(name, schema, [run.span], {"scenes": run.as_data()})

    replies = context.map(step, context.models.llm, read, _affordable_runs(context, step))
    for run, _ in replies:
        context.mark_read(run.span.window, *run.span.range)
    return replies


def _affordable_runs(context: AskContext, step: str) -> list[SceneRun]:
    """Return every `SceneRun` if the budget allows, or else those with the best search hits."""
    footage = context.footage
    cost = CallCost.estimate(0, SCENES_PER_RUN * _CHARACTERS_PER_SCENE)
    room = context.budget.room(cost, _BUDGET_SHARE)
    if len(runs := list(islice(_every_run(footage), room + 1))) <= room:
        return runs
    context.note_limit(step, f"the limits leave room for {room} runs of scenes: those search chose")
    windows = {window.stream.name: window for window in footage.windows}
    block = cache(lambda name, number: _runs_in(footage, windows[name], number))
    chosen: dict[tuple[str, float], SceneRun] = {}
    for hit, _ in footage.search(context.question, 4 * room) if room else ():
        name = hit.window.stream.name
        for run in block(name, int(hit.start // _BLOCK_SECONDS)) if len(chosen) < room else ():
            if run.span.start <= hit.time < run.span.end:
                chosen[run.span.key] = run
    return [chosen[key] for key in sorted(chosen)]


def _every_run(footage: AskFootage) -> Iterator[SceneRun]:
    for window in footage.windows:
        done = window.progress.done.of("captioned", "heard", "read")
        spans = ranges.within(footage.recorded(window), done)
        edges = ((int(time // _BLOCK_SECONDS) for time in span) for span in spans)
        for number in sorted({n for first, last in edges for n in range(first, last + 1)}):
            yield from _runs_in(footage, window, number)


def _runs_in(footage: AskFootage, window: Window, block: int) -> list[SceneRun]:
    start, end = block * _BLOCK_SECONDS, (block + 1) * _BLOCK_SECONDS
    found = footage.scenes(window, start, end)
    scenes = [scene for scene in found if window.trim(scene.start, scene.end)[0] >= start]
    groups = (scenes[at : at + SCENES_PER_RUN] for at in range(0, len(scenes), SCENES_PER_RUN))
    return [
        SceneRun(Segment.between(window, *window.trim(group[0].start, group[-1].end)), worded)
        for group in groups
        if (worded := [scene for scene in group if scene.caption or scene.speech or scene.text])
    ]
