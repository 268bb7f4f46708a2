"""HiCrew's question-aware captions: decides what to look for, captions frames, and summarises."""

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.times import clock_tenths
from longtake.query.ask.context.context import AskContext, Replaceable, by_number
from longtake.query.ask.context.findings import Finding, Segment
from longtake.query.ask.steps.fitting import fitted
from longtake.query.ask.steps.frame_batches import FrameBatch
from longtake.query.ask.steps.inspection import listen_to
from longtake.query.ask.strategies.hicrew.planning import Profile

CAPTION_STEP = "captions.frames"

SceneCaptions = dict[tuple[str, float], dict[str, float]]
"""The captions of each scene's frames, with the first time of each, by the scene's key."""


class VisualPrompt(ResponseSchema, title="Brief"):
    look_for: str


class FrameCaption(ResponseSchema):
    picture: int
    caption: str


class FrameCaptions(ResponseSchema):
    captions: list[FrameCaption]


class CaptionSummary(ResponseSchema, title="Summary"):
    summary: str


def describe_scenes(
    context: AskContext, profile: Profile, chosen: list[FrameBatch]
) -> list[Finding]:
    """Return a finding for each chosen scene: its frames' summary, or its speech if sound-only."""
    pictured = [batch for batch in chosen if batch.segment.has_picture]
    sound_only = (batch.segment for batch in chosen if not batch.segment.has_picture)
    heard = [listen_to(context, CAPTION_STEP, scene) for scene in sound_only]
    if "aware-captions" in context.without:
        context.note(CAPTION_STEP, "switched off: the stored captions are read")
        return heard
    if not pictured:
        return heard
    captions: SceneCaptions = {}
    for frame, caption in caption_frames(context, profile, pictured):
        context.note_look(CAPTION_STEP, frame, caption)
        captions.setdefault(frame.key, {}).setdefault(caption, frame.time)
    scenes = {batch.segment.key: batch.segment for batch in pictured}
    varied = [scenes[key] for key in captions if len(captions[key]) > 1]
    summaries = summarise(context, varied, captions)
    return heard + [
        Finding(scenes[key], summaries.get(key) or " ".join(captions[key])) for key in captions
    ]


@Replaceable
def write_visual_prompt(context: AskContext, profile: Profile) -> str | None:
    """Have the language model say what the captions should look for. Return None if it fails."""
    step, data = "captions.prompt", {"attend_to": profile.focus}
    reply = context.ask_llm(step, "visual_prompt", VisualPrompt, context.default_source(), data)
    if not (reply and reply.look_for):
        return None
    context.note(step, reply.look_for)
    return reply.look_for


@Replaceable
def caption_frames(
    context: AskContext, profile: Profile, chosen: list[FrameBatch]
) -> list[tuple[Segment, str]]:
    """Have the vision model caption the chosen frames, following the visual prompt."""
    if not (look_for := write_visual_prompt(context, profile)):
        detail = f"the standard one for a {profile.kind} question"
        context.note_substitute("captions.prompt", detail)

    def caption(batch: FrameBatch) -> FrameCaptions:
        pictures = context.footage.pictures(batch.segment.window, batch.times)
        labels = [f"Picture {n}, at {clock_tenths(time)}" for n, time in enumerate(batch.times, 1)]
        data, sources = {"look_for": look_for or profile.focus}, [batch.segment]
        return context.generate(
            "caption_frames", FrameCaptions, sources, data, pictures, labels=labels
        )

    vlm = context.models.vlm
    size = vlm.max_pictures
    batches = [
        FrameBatch(scene.segment, scene.times[at : at + size])
        for scene in chosen
        for at in range(0, len(scene.times), size)
    ]
    return [
        (batch.segment.at(time), frame.caption)
        for batch, reply in context.map(CAPTION_STEP, vlm, caption, batches)
        for frame in sorted(reply.captions, key=lambda frame: frame.picture)
        for time in by_number([frame.picture], batch.times)
        if frame.caption
    ]


@Replaceable
def summarise(
    context: AskContext, scenes: list[Segment], captions: SceneCaptions
) -> dict[tuple[str, float], str]:
    """Have the language model condense each scene's captions. Return the summaries by key."""

    def condense(scene: Segment) -> CaptionSummary:
        timed = [
            {"time": clock_tenths(at), "caption": text} for text, at in captions[scene.key].items()
        ]
        data = fitted(context, "captions.summary", {"captions": timed})
        return context.generate("summarise_frames", CaptionSummary, [scene], data)

    replies = context.map("captions.summary", context.models.llm, condense, scenes)
    for scene, reply in replies:
        context.note("captions.summary", f"{scene}: {reply.summary}")
    return {scene.key: reply.summary for scene, reply in replies}
