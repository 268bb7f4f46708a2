"""HEAR as a windowed stage: transcribes a window, and joins its lines to the transcript."""

import math
from collections.abc import Iterator, Sequence

from longtake.core import ranges
from longtake.core.index import Point
from longtake.core.models.protocols import Model, Models
from longtake.core.schema.items import with_leading_space
from longtake.core.schema.journal import SpeechRecognized
from longtake.core.schema.speech import (
    Line,
    SpeechResult,
    Word,
)
from longtake.core.stages import HEAR
from longtake.core.storage.corrections import correction_log
from longtake.core.storage.recording import RecordingReader
from longtake.core.subtitles.cues import cues_between
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.speech import hear, joining
from longtake.indexer.stages.speech.corrections import embed_corrections, line_point, words_before
from longtake.indexer.stages.windowed.protocol import JoinContext, WindowedStage
from longtake.indexer.state.stream_state import StreamState, with_notes

# Enough words for the longest line, and for those that lead up to it.
_WORDS_REMEMBERED = 128


class SpeechStage(WindowedStage[SpeechResult, SpeechRecognized]):
    version = 3
    result_type = SpeechResult
    window_seconds = hear.WINDOW_SECONDS
    margin_seconds = hear.MARGIN_SECONDS

    def models(self, models: Models) -> Sequence[Model]:
        return models.speech, models.text

    def run(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> SpeechResult:
        log = correction_log(recording.archive, job.stream)
        embed_corrections(log, (job.start, job.end), models.text)
        first = next(recording.between(job.start, job.end), None)
        has_expired = first and not recording.has_video(first)
        if has_expired and (earlier := results.earlier(job, SpeechResult)):
            return hear.with_new_vectors(earlier, models)
        cues = cues_between(recording, job.start - hear.CUES_BEFORE_SECONDS, job.until)
        vocabulary = results.vocabularies.of_recipe(job.recipe)
        return hear.hear(job.start, job.end, job.until, recording, cues, models, vocabulary)

    def join(self, job: WindowJob, result: SpeechResult, context: JoinContext) -> SpeechRecognized:
        state = context.view.state
        last = state.done.heard[-1][1] if state.done.heard else -math.inf
        if last < job.start or last == job.start == state.heard_until:
            entry = _appended(state, result, is_next=last == job.start)
        else:
            amendment = joining.LineAmendment(
                context.index,
                job.stream,
                earlier=_neighbours(job, -1, context)[::-1],
                later=_neighbours(job, 1, context),
                is_last=last <= job.end,
                sound_from=state.expired.video.time,
            )
            entry = context.view.read_consistently(lambda: amendment.of(result))
        return entry.model_copy(update={"wordless": result.wordless, "notes": result.notes})

    def points(self, stream: str, entry: SpeechRecognized) -> Iterator[Point]:
        yield from _line_points(stream, entry.text_model, entry.before, entry.lines)
        for line in entry.kept:
            yield from _line_points(stream, entry.text_model, [], [line])

    def remember(self, state: StreamState, entry: SpeechRecognized) -> None:
        state.hearing_notes = with_notes(state.hearing_notes, entry.notes)
        if entry.start != state.heard_until or not entry.start:
            state.recent_lines, state.last_words = [], []
        state.heard_until = entry.end
        state.recent_lines = joining.recent_lines(
            state.recent_lines, entry.lines, entry.withdrawn, entry.end
        )
        if entry.lines:
            words = (word for line in entry.lines for word in with_leading_space(line.words))
            state.last_words = [*entry.before, *words][-_WORDS_REMEMBERED:]

    def forget(self, state: StreamState) -> None:
        state.heard_until, state.hearing_notes = -1, []

    def needs_video(self, job: WindowJob, recording: RecordingReader, results: ResultStore) -> bool:
        # Subtitles and earlier transcripts outlast the video.
        kept = results.earlier(job, SpeechResult) or cues_between(recording, job.start, job.end)
        return not kept


def _appended(state: StreamState, result: SpeechResult, *, is_next: bool) -> SpeechRecognized:
    """Make the entry for a window at the end of the transcript, with or without a gap before it."""
    joined = joining.join_lines(state.recent_lines if is_next else [], result)
    first = joined.lines[0].start if joined.lines and is_next else 0
    return SpeechRecognized(
        start=result.start,
        end=result.end,
        text_model=result.text_model,
        before=[word for word in state.last_words if word.start < first],
        lines=joined.lines,
        withdrawn=[line.id for line in joined.withdrawn],
    )


def _neighbours(job: WindowJob, step: int, context: JoinContext) -> list[SpeechResult]:
    """Return the results of the up-to-date windows on one side of this one, nearest first."""
    state, found = context.view.state, list[SpeechResult]()
    current = ranges.minus(state.done.heard, state.replaceable(HEAR))
    stop = max(-1, job.number + step * (joining.NEIGHBOURS + 1))
    for number in range(job.number + step, stop, step):
        other = context.window(number)
        is_current = ranges.covers(current, other.start, other.end) and other.start < other.end
        if not (is_current and (result := context.results.get(other, SpeechResult))):
            break
        found.append(result)
    return found


def _line_points(
    stream: str, model: str, earlier: list[Word], lines: list[Line]
) -> Iterator[Point]:
    for line in lines:
        lead = words_before(earlier, line.start)
        yield line_point(stream, line.id, line, model, lead)
        earlier = [*lead, *with_leading_space(line.words)]
