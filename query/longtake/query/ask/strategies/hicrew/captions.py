"""HiCrew's question-aware captions: the chosen frames are described with the question in mind."""

from collections.abc import Sequence

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, numbered, places_of
from longtake.query.ask.context.findings import Finding, Segment
from longtake.query.ask.local.vision import describe
from longtake.query.ask.steps.inspection import Stretch
from longtake.query.ask.strategies.hicrew.planning import Profile
from longtake.query.ask.strategies.hicrew.tree import Branch


class Brief(ResponseSchema):
    look_for: str


class FrameCaption(ResponseSchema):
    picture: int
    caption: str


class FrameCaptions(ResponseSchema):
    captions: list[FrameCaption]


class Summary(ResponseSchema):
    summary: str


def aware_captions(
    inquiry: AskContext, profile: Profile, branches: Sequence[Branch]
) -> list[Finding]:
    """Return one summary for each scene whose frames were captioned."""
    pictured = [each for each in branches if each.segment.has_picture]
    if not pictured:
        return []
    if inquiry.can_compare:
        captions = _caption(inquiry, pictured, _visual_prompt(inquiry, profile))
    else:
        inquiry.substitute("captions.prompt", "the question itself, in place of a visual prompt")
        inquiry.substitute("captions.frames", "each frame alone, in place of several together")
        frames = [each.segment.at(time) for each in pictured for time in each.times]
        captions = describe(inquiry, "captions.frames", frames)
    segments = {each.segment.place: each.segment for each in pictured}
    said: dict[tuple[str, float], list[str]] = {}
    for segment, caption in captions:
        inquiry.has_looked_at(segment)
        inquiry.note("captions.frames", f"{segment}: {caption}")
        said.setdefault(segment.place, []).append(caption)
    distinct = {place: list(dict.fromkeys(each)) for place, each in said.items()}
    summaries = _summarise(inquiry, [segments[p] for p in distinct if distinct[p][1:]], distinct)
    return [
        Finding(segments[place], summaries.get(place) or " ".join(each))
        for place, each in distinct.items()
    ]


def _visual_prompt(inquiry: AskContext, profile: Profile) -> str:
    def write() -> Brief:
        return inquiry.fill(
            prompt(__package__, "visual_prompt"), Brief, inquiry.anywhere(), attend_to=profile.focus
        )

    if inquiry.can_reason and (brief := inquiry.one("captions.prompt", write)) and brief.look_for:
        inquiry.note("captions.prompt", brief.look_for)
        return brief.look_for
    inquiry.substitute("captions.prompt", f"the standard one for a {profile.kind} question")
    return profile.focus


def _caption(
    inquiry: AskContext, branches: list[Branch], look_for: str
) -> list[tuple[Segment, str]]:
    def caption(stretch: Stretch) -> FrameCaptions:
        segment = stretch.segment
        return inquiry.fill(
            prompt(__package__, "caption_frames"),
            FrameCaptions,
            places_of([segment]),
            inquiry.footage.pictures(segment.window, stretch.times),
            look_for=look_for,
            pictures_from=stretch.clocks,
        )

    vlm = inquiry.models.vlm
    stretches = [
        Stretch(each.segment, each.times[at : at + vlm.max_pictures])
        for each in branches
        for at in range(0, len(each.times), vlm.max_pictures)
    ]
    return [
        (stretch.segment.at(time), each.caption)
        for stretch, reply in inquiry.map("captions.frames", vlm, caption, stretches)
        for each in sorted(reply.captions, key=lambda each: each.picture)
        for time in numbered([each.picture], stretch.times)
        if each.caption
    ]


def _summarise(
    inquiry: AskContext, segments: list[Segment], captions: dict[tuple[str, float], list[str]]
) -> dict[tuple[str, float], str]:
    step = "captions.summary"
    if not inquiry.can_reason:
        inquiry.substitute(step, "each scene's captions are joined, in place of a summary")
        return {}

    def summarise(segment: Segment) -> Summary:
        about = places_of([segment])
        return inquiry.fill(
            prompt(__package__, "summarise_frames"),
            Summary,
            about,
            captions=captions[segment.place],
        )

    replies = inquiry.map(step, inquiry.models.llm, summarise, segments)
    for segment, reply in replies:
        inquiry.note(step, f"{segment}: {reply.summary}")
    return {segment.place: reply.summary for segment, reply in replies}
