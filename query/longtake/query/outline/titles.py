"""Names a chapter by a heading that was shown, or else by words that were spoken."""

from collections.abc import Sequence

from longtake.core import ranges
from longtake.query.outline.digests import shortened, statements
from longtake.query.outline.graphics import Heading
from longtake.query.outline.keyframes import KeyframeChecks
from longtake.query.outline.material import Utterance, mean_direction
from longtake.query.outline.records import Extract

_TITLE_CHARACTERS = 90
_HEADINGS_TRIED = 3
# The lines of a heading that are this much smaller than its largest are not part of the title.
_SMALLER = 0.75
_MIN_SECONDS = 1.0
# A strap names a chapter if it is this near in meaning to all that is said there.
_ON_TOPIC = 0.3
_ENOUGH_SECONDS, _LARGE_HEIGHT = 20, 0.15


def shown_title(
    headings: Sequence[Heading],
    said: Sequence[Utterance],
    span: ranges.Range,
    checks: KeyframeChecks,
) -> tuple[Extract, float] | None:
    """Return the best heading of a range that a second reading confirms, and its card's height."""
    topic = mean_direction([line.vector for line in said]) if said else None
    scored = []
    for heading in headings:
        spans, shown = ranges.within(heading.spans, [span]), heading.shown
        seconds = ranges.length(spans)
        near = 0 if topic is None or shown.vector is None else float((topic * shown.vector).sum())
        if seconds >= _MIN_SECONDS and (heading.is_card or near >= _ON_TOPIC):
            size = min(1, shown.line_height / _LARGE_HEIGHT)
            score = near + 0.3 * min(1, seconds / _ENOUGH_SECONDS) + 0.5 * size * heading.is_card
            scored.append((score, max(spans, key=lambda span: span[1] - span[0]), heading))
    for _, (start, end), heading in sorted(scored, key=lambda each: -each[0])[:_HEADINGS_TRIED]:
        if heights := checks.confirmed_heights(heading.shown):
            lines = zip(heading.shown.lines, heights, strict=True)
            text = " ".join(line for line, height in lines if height >= _SMALLER * max(heights))
            title = Extract(start=start, end=end, text=text, source="text")
            return title, max(heights) * heading.is_card
    return None


def spoken_title(said: Sequence[Utterance]) -> Extract | None:
    if not (lines := statements(said)):
        return None
    topic = mean_direction([line.vector for line in lines])
    best = max(
        lines,
        key=lambda line: (
            float((topic * line.vector).sum()) + 0.3 * (len(line.text) <= _TITLE_CHARACTERS)
        ),
    )
    text = shortened(best.text.removesuffix("."), _TITLE_CHARACTERS)
    return Extract(start=best.start, end=best.end, text=text, source="speech")
