"""Checks a search request, finds the people whom it is limited to, and runs it."""

from collections.abc import Sequence

from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.media.pictures import from_upload
from longtake.core.models.protocols import Models
from longtake.core.stages import ON_BY_DEFAULT, StageSignal
from longtake.query.people.finding import PeopleFinder, coverage_with_people
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.schemas.people import PersonRef
from longtake.query.schemas.search import (
    DEFAULT_HITS,
    MAX_HITS,
    MAX_OCCURRENCES,
    Hit,
    SearchRequest,
    SearchResult,
)
from longtake.query.search.appearances import list_appearances
from longtake.query.search.people_filter import PeopleFilter
from longtake.query.search.searcher import Searcher

_STRANGER = "The face in the photo is not surely that of anyone here."
_OTHER_MODEL = "Another face model indexed some of this footage: run `longtake retry` on it."


def run_search(
    index: Index, models: Models, windows: Sequence[Window], request: SearchRequest
) -> SearchResult:
    _check(request)
    if request.person or request.face is not None or request.speaker:
        return _by_people(index, models, windows, request)
    searcher = Searcher(index, models, windows)
    hits = _hits(searcher, request, request.signals)
    signals = _covered(request, request.signals)
    if searcher.named_people:
        signals = [*signals, "face", "voice"]
    return _result(hits, windows, signals, searcher.named_people)


def _check(request: SearchRequest) -> None:
    has_people = request.person or request.face is not None or request.speaker
    has_query = request.text is not None or request.image is not None
    if not (has_query or has_people):
        raise InputError("there is nothing to search for; give some text or an image, or a person")
    if request.person and request.face is not None:
        raise InputError("a photo of a face chooses the person; give that or a person, not both")
    if has_query and request.after:
        raise InputError("only a list of appearances has pages; leave out `after`, and raise k")
    if not has_query and request.signals:
        raise InputError("there is no text to look for in those signals; give some, or name none")
    if request.text is None and request.signals and "visual" not in request.signals:
        raise InputError("only frames can be searched by an image; give some text")
    if request.all and (request.image is not None or "visual" in request.signals):
        raise InputError("only words have occurrences to list; leave out --all, or the picture")


def _by_people(
    index: Index, models: Models, windows: Sequence[Window], request: SearchRequest
) -> SearchResult:
    people = PeopleFinder(windows)
    person = people.find(request.person, "face") if request.person else None
    speaker = people.find(request.speaker, "voice") if request.speaker else None
    signals = request.signals
    if speaker and request.image is None:
        signals = signals or ["speech"]
    covered = _covered(request, signals)
    covered += ["face"] if person or request.face is not None else []
    covered += ["voice"] if speaker else []
    if request.face is not None:
        person = people.in_photo(models.faces, request.face)
        is_confined = windows[0].names_from is not None
        if not person or (is_confined and not people.is_here(person)):
            notes = [_STRANGER, *([_OTHER_MODEL] if people.has_other_prints(models.faces) else [])]
            return _result([], windows, covered, []).model_copy(update={"notes": notes})
    following = None
    if request.text is None and request.image is None:
        limit = MAX_OCCURRENCES if request.all else request.k or MAX_HITS
        hits, following = list_appearances(index, people, person, speaker, limit, request.after)
    else:
        only = PeopleFilter(index, models, people, person, speaker)
        hits = _hits(Searcher(index, models, only.windows, only), request, signals)
    found = {each.id: each for each in (person, speaker) if each}
    result = _result(hits, windows, covered, [*found.values()])
    result.next, result.more = following, result.more or bool(following)
    if not hits and person and not people.is_here(person, "face") and people.is_here(person):
        result.notes.append(f"{person.label} is heard here, and not seen: search by speaker.")
    if not hits and speaker and not people.is_here(speaker, "voice") and people.is_here(speaker):
        result.notes.append(f"{speaker.label} is seen here, but no voice is known to be theirs.")
    return result


def _hits(searcher: Searcher, request: SearchRequest, signals: Sequence[Signal]) -> list[Hit]:
    if request.all and request.text:
        return searcher.all_occurrences(request.text, signals, MAX_OCCURRENCES + 1)
    image = None if request.image is None else from_upload(request.image)
    return searcher.run(request.text, image, signals, request.k or DEFAULT_HITS)


def _covered(request: SearchRequest, signals: Sequence[Signal]) -> list[StageSignal]:
    """Return the signals that a request's text or image is looked for in."""
    if request.text is None:
        return [] if request.image is None else ["visual"]
    usual = ["speech", "text"] if request.all else [stage.signal for stage in ON_BY_DEFAULT]
    return [*(signals or usual)]


def _result(
    hits: list[Hit],
    windows: Sequence[Window],
    signals: Sequence[StageSignal],
    people: Sequence[PersonRef],
) -> SearchResult:
    return SearchResult(
        hits=hits[:MAX_OCCURRENCES],
        more=len(hits) > MAX_OCCURRENCES,
        people=list(people),
        coverage=[coverage_with_people(window, signals) for window in windows],
    )
