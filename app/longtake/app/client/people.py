"""`Library`'s methods for people. A person is given by an id, such as "p7", or by a name."""

from collections.abc import Sequence

from longtake.app.client.base import (
    ClientBase,
    PathName,
    Time,
    build_request,
    image_bytes,
    scope_of,
)
from longtake.core.errors import NotFound
from longtake.query.schemas.people import (
    DEFAULT_APPEARANCES,
    DEFAULT_PEOPLE,
    MAX_APPEARANCES,
    Appearance,
    AppearanceRange,
    By,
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
    PersonSummary,
    PhotoRequest,
    RejectRequest,
    SplitRequest,
    Suggestions,
    UndoPeopleRequest,
)

Appearances = Sequence[Appearance | AppearanceRange | tuple[str, float, float]]


class PeopleMethods(ClientBase):
    def people(
        self,
        streams: str | Sequence[str] = (),
        *,
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        name: str | None = None,
        named_first: bool = False,
        k: int = DEFAULT_PEOPLE,
        appearances: int = DEFAULT_APPEARANCES,
        after: str | None = None,
    ) -> People:
        """Return the `k` people who are seen and heard longest, with their first `appearances`.

        For more people, pass the reply's `next` as `after`.
        """
        scope = scope_of(streams, since, until, as_of)
        request = build_request(
            PeopleRequest,
            name=name,
            named_first=named_first,
            k=k,
            appearances=appearances,
            after=after,
            **scope,
        )
        return self._call(People, "GET", "/people", **request.model_dump())

    def person(
        self,
        person: str,
        *,
        streams: str | Sequence[str] = (),
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        by: By | None = None,
        k: int = MAX_APPEARANCES,
        after: str | None = None,
    ) -> Person:
        """Return a person with `k` of their appearances. For more, pass its `next` as `after`."""
        scope = scope_of(streams, since, until, as_of)
        request = build_request(PersonRequest, person=person, by=by, k=k, after=after, **scope)
        return self._call(Person, "GET", "/people/appearances", **request.model_dump())

    def face_picture(self, of: PersonSummary | Appearance) -> bytes:
        """Return the face of a person, or in one of their appearances, as JPEG."""
        if not of.picture:
            raise NotFound("a voice has no picture")
        return self._connection.call("GET", of.picture.removeprefix("/v1"))

    def name_person(self, person: str, name: str | None) -> PersonEdit:
        """Name a person. None leaves them unnamed, whatever the footage says."""
        request = build_request(NameRequest, person=person, name=name)
        return self._call(PersonEdit, "POST", "/people/name", request)

    def name_from_photo(self, photo: PathName | bytes, name: str) -> PersonEdit:
        """Name the person in a photo, now or when they are first seen."""
        request = build_request(PhotoRequest, photo=image_bytes(photo), name=name)
        return self._call(PersonEdit, "POST", "/people/photo", request)

    def merge_people(self, person: str, into: str) -> PersonEdit:
        """Merge `person` with the person `into`, whose id is kept."""
        request = build_request(MergePeopleRequest, person=person, into=into)
        return self._call(PersonEdit, "POST", "/people/merge", request)

    def split_person(
        self,
        person: str,
        appearances: Appearances = (),
        *,
        by: By | None = None,
        name: str | None = None,
        into: str | None = None,
    ) -> PersonEdit:
        """Give some appearances, or all `by` face or voice, to a new person, or to `into`.

        An appearance is one from a reply, or `(stream, start, end)`.
        """
        request = build_request(
            SplitRequest,
            person=person,
            appearances=_ranges(appearances),
            by=by,
            name=name,
            into=into,
        )
        return self._call(PersonEdit, "POST", "/people/split", request)

    def reject_appearances(self, person: str, appearances: Appearances) -> PersonEdit:
        """Say that some appearances are not of a person."""
        request = build_request(RejectRequest, person=person, appearances=_ranges(appearances))
        return self._call(PersonEdit, "POST", "/people/reject", request)

    def suggestions(
        self, person: str | None = None, *, k: int = DEFAULT_PEOPLE, after: int | None = None
    ) -> Suggestions:
        """Return the newest `k` close calls about people, or about one."""
        request = build_request(PageRequest, person=person, k=k, after=after)
        return self._call(Suggestions, "GET", "/people/suggestions", **request.model_dump())

    def accept_suggestion(self, suggestion: int) -> PersonEdit:
        return self._call(PersonEdit, "POST", f"/people/suggestions/{int(suggestion)}/accept")

    def refuse_suggestion(self, suggestion: int) -> PersonEdit:
        """Refuse a suggestion, which is then never made again."""
        return self._call(PersonEdit, "POST", f"/people/suggestions/{int(suggestion)}/refuse")

    def people_edits(
        self, person: str | None = None, *, k: int = DEFAULT_PEOPLE, after: int | None = None
    ) -> PersonEdits:
        """Return the newest `k` edits of people, or of one."""
        request = build_request(PageRequest, person=person, k=k, after=after)
        return self._call(PersonEdits, "GET", "/people/edits", **request.model_dump())

    def undo_people_edit(self, edit: int | None = None) -> PersonEdit:
        """Undo the edit numbered `edit`, or by default the latest not yet undone."""
        request = build_request(UndoPeopleRequest, edit=edit)
        return self._call(PersonEdit, "POST", "/people/undo", request)

    def forget_person(self, person: str, *, confirm: bool = False) -> Forgotten:
        """Erase a person's prints, photos and name. It cannot be undone, so `confirm` it."""
        request = build_request(ForgetRequest, person=person, confirm=confirm)
        return self._call(Forgotten, "POST", "/people/forget", request)


def _ranges(appearances: Appearances) -> list[dict[str, object]]:
    fields = ("stream", "start", "end")
    return [
        dict(zip(fields, each, strict=False)) if isinstance(each, tuple) else dict(each)
        for each in appearances
    ]
