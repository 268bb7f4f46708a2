"""Schemas for listing the library's people, and for users' edits of them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from longtake.query.schemas.base import MAX_IMAGE_BYTES, ApiModel, ApiRequest, Scope, Text
from longtake.query.schemas.coverage import ReportedCoverage

DEFAULT_PEOPLE, MAX_PEOPLE = 50, 1000
DEFAULT_APPEARANCES, MAX_APPEARANCES = 100, 1000
MAX_MOVED = 100

By = Literal["face", "voice"]
NamedBy = Literal["user", "strap", "speech"]
Action = Literal["name", "photo", "merge", "split", "reject", "refuse"]
Reason = Literal["face", "voice", "together", "same_name", "introduction"]

_PERSON = "An id such as p7, or a name"


class PeopleRequest(Scope):
    k: int = Field(default=DEFAULT_PEOPLE, ge=1, le=MAX_PEOPLE)
    name: Text | None = Field(default=None, description="Only those whose names have these words")
    named_first: bool = Field(default=False, description="Put those who have names first")
    appearances: int = Field(
        default=DEFAULT_APPEARANCES, ge=0, le=MAX_APPEARANCES, description="The most for each"
    )
    after: Text | None = Field(default=None, description="The `next` of the page before")


class PersonRequest(Scope):
    person: Text = Field(description=_PERSON)
    by: By | None = None
    k: int = Field(default=MAX_APPEARANCES, ge=0, le=MAX_APPEARANCES)
    after: Text | None = Field(default=None, description="The `next` of the page before")


class PageRequest(ApiRequest):
    person: Text | None = Field(default=None, description="Only those about this person")
    k: int = Field(default=DEFAULT_PEOPLE, ge=1, le=MAX_PEOPLE)
    after: int | None = Field(default=None, ge=0, lt=2**63, description="The last page's `next`")


class AppearanceRange(ApiRequest):
    """A range of a stream. An appearance from a reply may be sent back as it is."""

    model_config = {"extra": "ignore"}

    stream: Text
    start: float = Field(ge=0, allow_inf_nan=False)
    end: float = Field(ge=0, allow_inf_nan=False)
    by: By | None = Field(default=None, description="By default both the face and the voice")


class NameRequest(ApiRequest):
    person: Text = Field(description=_PERSON)
    name: Text | None = Field(description="Null leaves them unnamed, whatever the footage says")


class PhotoRequest(ApiRequest):
    name: Text
    photo: bytes = Field(max_length=MAX_IMAGE_BYTES, repr=False, description="With one face")


class MergePeopleRequest(ApiRequest):
    person: Text = Field(description=_PERSON)
    into: Text = Field(description="The person whose id stays")


class RejectRequest(ApiRequest):
    person: Text = Field(description=_PERSON)
    appearances: list[AppearanceRange] = Field(min_length=1, max_length=MAX_APPEARANCES)


class SplitRequest(ApiRequest):
    person: Text = Field(description=_PERSON)
    appearances: list[AppearanceRange] = Field(default=[], max_length=MAX_APPEARANCES)
    by: By | None = Field(default=None, description="With no appearances, all of this kind go")
    name: Text | None = Field(default=None, description="A name for the new person")
    into: Text | None = Field(default=None, description="Give them to this person instead")


class UndoPeopleRequest(ApiRequest):
    edit: int | None = Field(default=None, ge=0, lt=2**63, description="By default the latest")


class ForgetRequest(ApiRequest):
    person: Text = Field(description=_PERSON)
    confirm: bool = Field(default=False, description="It cannot be undone, so this must be true")


class PersonRef(ApiModel):
    id: str
    name: str | None
    named_by: NamedBy | None

    @property
    def label(self) -> str:
        """The name, or else the id."""
        return self.name or self.id


class Appearance(ApiModel):
    """A shot in which a person's face is seen, or a turn in which their voice is heard."""

    stream: str
    start: float
    end: float
    by: By
    picture: str | None = Field(default=None, description="The route of the face, a JPEG")


class PersonSummary(PersonRef):
    screen_seconds: float
    speaking_seconds: float
    picture: str | None = Field(description="The route of their face, a JPEG")


class PersonInfo(PersonSummary):
    merged: list[str] = Field(description="Up to 100 other ids that also mean this person")
    appearances: list[Appearance]
    next: str | None = Field(description="If there are more appearances, where they go on")


class PeopleCoverage(ApiModel):
    coverage: list[ReportedCoverage] = Field(description="Of up to 20 streams")
    behind: list[str] = Field(
        description="Those of them with faces or voices that are not yet given to people"
    )


class People(PeopleCoverage):
    people: list[PersonInfo]
    total: int = Field(description="How many there are, on all pages")
    next: str | None


class Person(PersonInfo, PeopleCoverage):
    """One person, with a page of their appearances."""


class Suggestion(ApiModel):
    """A close call: `person` may be `other`, or may be called `name`."""

    id: int
    reason: Reason
    person: PersonSummary
    other: PersonSummary | None
    name: str | None


class Suggestions(ApiModel):
    suggestions: list[Suggestion]
    next: int | None


class PersonEdit(ApiModel):
    edit: int = Field(description="Its number, by which it can be undone")
    action: Action
    name: str | None
    made: datetime
    undone: bool
    people: list[PersonRef] = Field(
        description="Those that it touched, as they now stand. A split's new person is last"
    )
    merged: str | None = Field(description="For a merge that stands, the id that gave way")
    moved: list[Appearance] = Field(description="The first 100 ranges that a split or reject moved")
    moved_total: int = Field(description="How many ranges it moved")


class PersonEdits(ApiModel):
    edits: list[PersonEdit]
    next: int | None


class Forgotten(ApiModel):
    person: str
    sightings: int = Field(description="How many sightings' prints were erased")
