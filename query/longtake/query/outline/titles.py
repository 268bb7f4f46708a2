"""Names a chapter by a heading that was shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from longtake.core import ranges
from longtake.query.outline.graphics import NEAR_TOPIC, ON_TOPIC, Graphics, relevance
from longtake.query.outline.keyframes import KeyframeChecks
from longtake.query.outline.material import Utterance
from longtake.query.outline.records import Extract

_HEADINGS_TRIED = 3
# The lines of a heading that are this much smaller than its largest are not part of the title.
_SMALLER = 0.8
_MIN_SECONDS, _LASTING_SHARE = 1.0, 0.3
# A card that is not about the talk names it only if it comes this soon.
_OPENING_SECONDS = 5
_ENOUGH_SECONDS, _LARGE_HEIGHT = 20, 0.15
# A strap is a story's own if it is up for this share of the story, and this share of it is there.
_OWN_SHARE = 0.6


@dataclass(frozen=True)
class ShownTitle:
    extract: Extract
    card_size: float
    """The size of its letters as a share of the picture, or 0 if it is not a title card."""


def shown_title(
    graphics: Graphics,
    said: Sequence[Utterance],
    span: ranges.Range,
    checks: KeyframeChecks,
) -> ShownTitle | None:
    """Return the best heading of a range that a second reading confirms."""
    is_talk = sum(line.end - line.start for line in said) > (span[1] - span[0]) / 2
    scored = []
    for heading in graphics.headings:
        spans, shown = ranges.within(heading.spans, [span]), heading.shown
        if (seconds := ranges.length(spans)) < _MIN_SECONDS:
            continue
        near = relevance(shown, said)
        is_title = heading.is_card and (not is_talk or spans[0][0] <= span[0] + _OPENING_SECONDS)
        stays = not heading.is_card and seconds >= _LASTING_SHARE * (span[1] - span[0])
        if is_title or near >= (NEAR_TOPIC if stays else ON_TOPIC):
            size = min(1, shown.line_height / _LARGE_HEIGHT) * is_title
            score = near + 0.3 * min(1, seconds / _ENOUGH_SECONDS) + 0.3 * size
            scored.append((score, heading))
    best = [heading for _, heading in sorted(scored, key=lambda each: -each[0])]
    # A headline that plays on words is known by coming and going with its story.
    best += (
        strap
        for strap in graphics.straps
        if is_talk
        and all(strap.shown.lines != heading.shown.lines for _, heading in scored)
        and ranges.length(ranges.within(strap.spans, [span]))
        >= _OWN_SHARE * max(span[1] - span[0], ranges.length(strap.spans))
    )
    for heading in best[:_HEADINGS_TRIED]:
        if sizes := checks.confirmed_sizes(heading.shown):
            sized = zip(heading.shown.lines, sizes, strict=True)
            lines = [line for line, size in sized if size >= _SMALLER * max(sizes)]
            if lines == heading.shown.lines[:1] or not heading.heads_a_list:
                spans = ranges.within(heading.spans, [span])
                start, end = max(spans, key=lambda each: each[1] - each[0])
                title = Extract(start=start, end=end, text=" ".join(lines), source="text")
                return ShownTitle(
                    title, max(sizes) * (heading.is_card and not heading.heads_a_list)
                )
    return None
