"""The HTTP routes for the library's people."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.query.api.routes.common import responds_with
from longtake.query.schemas.base import Text
from longtake.query.schemas.people import (
    ForgetRequest,
    Forgotten,
    MergePeopleRequest,
    NameRequest,
    PageRequest,
    People,
    PeopleRequest,
    Person,
    PersonEdit,
    PersonEdits,
    PersonRequest,
    PhotoRequest,
    RejectRequest,
    SplitRequest,
    Suggestions,
    UndoPeopleRequest,
)
from longtake.query.service import QueryService

SuggestionNumber = Annotated[int, Path(ge=0, lt=2**63)]
_JPEG = responds_with("image/jpeg")
# A browser must not keep the face of someone who has been forgotten.
_UNCACHED = {"Cache-Control": "no-store"}


def people_routes(service: QueryService) -> APIRouter:
    routes = APIRouter()

    @routes.get("/people")
    def list_people(request: Annotated[PeopleRequest, Query()]) -> People:
        """A page of people, those who are seen and heard longest first."""
        return service.people.people(request)

    @routes.get("/people/appearances")
    def get_person(request: Annotated[PersonRequest, Query()]) -> Person:
        """One person, with a page of their appearances."""
        return service.people.person(request)

    @routes.get("/people/suggestions")
    def list_suggestions(request: Annotated[PageRequest, Query()]) -> Suggestions:
        """A page of the close calls that wait for a user's word, the newest first."""
        return service.people.suggestions(request)

    @routes.get("/people/edits")
    def list_people_edits(request: Annotated[PageRequest, Query()]) -> PersonEdits:
        """A page of users' edits, the newest first."""
        return service.people.edits(request)

    @routes.get("/people/{person}/picture", response_class=Response, responses=_JPEG)
    def person_picture(person: Text) -> Response:
        """A person's photo, or else the best view of their face."""
        return Response(service.people.picture(person), 200, _UNCACHED, "image/jpeg")

    @routes.get("/streams/{name}/faces/{face}/picture", response_class=Response, responses=_JPEG)
    def face_picture(name: Text, face: Text) -> Response:
        """The face in one appearance."""
        jpeg = service.people.face_picture(service.named(name), face)
        return Response(jpeg, 200, _UNCACHED, "image/jpeg")

    @routes.post("/people/name")
    def name_person(request: NameRequest) -> PersonEdit:
        """Give a person a name, in place of any other."""
        return service.people.name(request)

    @routes.post("/people/photo")
    def name_from_photo(request: PhotoRequest) -> PersonEdit:
        """Name the person in a photo, who need not have been seen yet."""
        with model_priority(Priority.SEARCH, service.closing):
            return service.people.name_from_photo(request)

    @routes.post("/people/merge")
    def merge_people(request: MergePeopleRequest) -> PersonEdit:
        """Make two people one."""
        return service.people.merge(request)

    @routes.post("/people/split")
    def split_person(request: SplitRequest) -> PersonEdit:
        """Make some appearances, or a face or a voice, another person's."""
        return service.people.split(request)

    @routes.post("/people/reject")
    def reject_appearances(request: RejectRequest) -> PersonEdit:
        """Say that some appearances are not of a person."""
        return service.people.reject(request)

    @routes.post("/people/suggestions/{suggestion}/accept")
    def accept_suggestion(suggestion: SuggestionNumber) -> PersonEdit:
        """Make the merge, or give the name, that was suggested."""
        return service.people.answer(suggestion, accept=True)

    @routes.post("/people/suggestions/{suggestion}/refuse")
    def refuse_suggestion(suggestion: SuggestionNumber) -> PersonEdit:
        """Refuse a suggestion, which is then never made again."""
        return service.people.answer(suggestion, accept=False)

    @routes.post("/people/undo")
    def undo_people_edit(request: UndoPeopleRequest | None = None) -> PersonEdit:
        """Take back one edit, by default the latest that stands."""
        return service.people.undo(request.edit if request else None)

    @routes.post("/people/forget")
    def forget_person(request: ForgetRequest) -> Forgotten:
        """Erase a person's prints, photos and name. It cannot be undone."""
        return service.people.forget(request)

    return routes
