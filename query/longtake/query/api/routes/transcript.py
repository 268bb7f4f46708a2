"""The HTTP routes for a stream's transcript and its corrections."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.query.schemas.base import Scope, Text
from longtake.query.schemas.transcript import (
    MAX_CORRECTIONS_PER_PAGE,
    CorrectionMade,
    Corrections,
    CorrectRequest,
    Transcript,
    TranscriptRequest,
    UndoCorrectionRequest,
)
from longtake.query.service import QueryService
from longtake.query.transcript.editing import TranscriptEditor
from longtake.query.transcript.paging import transcript_page


def transcript_routes(service: QueryService) -> APIRouter:
    routes = APIRouter(prefix="/streams/{name}/transcript")

    def editor(name: str) -> TranscriptEditor:
        window = service.whole_window(name)
        apply = partial(service.runtime.apply_corrections, window.stream)
        return TranscriptEditor(service.index, window, service.models.text, apply)

    @routes.get("")
    def read_transcript(name: Text, request: Annotated[TranscriptRequest, Query()]) -> Transcript:
        """A page of a stream's lines of speech, in time order, each with its speaker."""
        times = request.model_dump(include={"since", "until", "as_of"})
        (window,) = service.windows(Scope(streams=[name], **times))
        return transcript_page(service.index, window, request)

    @routes.get("/corrections")
    def list_corrections(
        name: Text,
        before: Annotated[int | None, Query(ge=1)] = None,
        limit: Annotated[int, Query(ge=1, le=MAX_CORRECTIONS_PER_PAGE)] = MAX_CORRECTIONS_PER_PAGE,
    ) -> Corrections:
        """A page of the corrections that stand, the latest first."""
        return editor(name).corrections(before, limit)

    @routes.post("/correct")
    def correct_line(name: Text, request: CorrectRequest) -> CorrectionMade:
        """Replace the words of one line. Search, questions, watches and exports follow."""
        with model_priority(Priority.SEARCH, service.closing):
            return editor(name).correct(request)

    @routes.post("/undo")
    def undo_correction(name: Text, request: UndoCorrectionRequest | None = None) -> CorrectionMade:
        """Take back one correction, by default the latest that stands."""
        return editor(name).undo(request.correction if request else None)

    return routes
