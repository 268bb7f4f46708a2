"""`Library`'s methods for transcripts and their corrections."""

from longtake.app.client.base import (
    ClientBase,
    Time,
    build_request,
    stream_route,
    time_fields,
    with_zone,
)
from longtake.query.schemas.transcript import (
    CorrectionMade,
    Corrections,
    CorrectRequest,
    Transcript,
    UndoCorrectionRequest,
)


class TranscriptMethods(ClientBase):
    def transcript(
        self,
        stream: str,
        *,
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        speaker: str | None = None,
        words: bool = False,
    ) -> Transcript:
        """Return every line of a stream's speech, or those that overlap a range.

        `speaker` keeps one person's lines, by id or name. `words` adds each word's times.
        """
        route = f"{stream_route(stream)}/transcript"
        query = {"speaker": speaker, "words": words, **time_fields(since, until, as_of)}
        first = page = self._call(Transcript, "GET", route, **query)
        while page.next is not None:
            page = self._call(Transcript, "GET", route, **query, page=page.next)
            first.lines += page.lines
        return first.model_copy(update={"next": None})

    def correct_line(
        self, stream: str, time: Time, text: str, *, was: str | None = None
    ) -> CorrectionMade:
        """Replace the words of the line that starts at a time, or is being said then.

        An empty `text` deletes the line. With `was`, it is refused unless the line now says that.
        """
        request = build_request(CorrectRequest, time=with_zone(time), text=text, was=was)
        route = f"{stream_route(stream)}/transcript/correct"
        return self._call(CorrectionMade, "POST", route, request)

    def undo_correction(self, stream: str, correction: int | None = None) -> CorrectionMade:
        """Undo the correction with this number, or by default the latest not yet undone."""
        request = build_request(UndoCorrectionRequest, correction=correction)
        route = f"{stream_route(stream)}/transcript/undo"
        return self._call(CorrectionMade, "POST", route, request)

    def corrections(self, stream: str) -> Corrections:
        """Return a stream's corrections that have not been undone, the latest first."""
        route = f"{stream_route(stream)}/transcript/corrections"
        page = self._call(Corrections, "GET", route)
        found = page.corrections
        while page.next is not None:
            page = self._call(Corrections, "GET", route, before=page.next)
            found += page.corrections
        return Corrections(corrections=found, next=None)
