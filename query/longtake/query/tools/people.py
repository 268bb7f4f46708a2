"""The `people` tool: who is seen and heard, or with no faces and voices, the characters."""

from longtake.core.errors import InputError, NotFound
from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock_ranges
from longtake.query.entities.editing import entities_in
from longtake.query.people.finding import PeopleFinder, with_people
from longtake.query.people.listing import PeopleLister
from longtake.query.reading.windows import Window
from longtake.query.schemas.entities import EntityInfo, NameSource
from longtake.query.schemas.people import PeopleRequest, PersonInfo
from longtake.query.schemas.tools import PeopleArguments, ToolResult, ToolRow
from longtake.query.tools.scope import ToolScope, missing_from, more_from, row_in

_NAMED_BY: dict[NameSource, str] = {
    "user": "named by the user",
    "strap": "named on screen",
    "speech": "named in speech",
    "model": "a model's label",
}
_CAUTION = "Characters are matched by their looks, so one may be listed twice, or be missed."
_PEOPLE_CAUTION = "One person may be listed twice, as a face and as a voice, or be missed."
_NAME_ONE = "There is more: call again with a stream."
_DOES = {"face": "on screen", "voice": "speaking"}
_SIGNALS = ("face", "voice")
# More than fit in a result.
_MAX_PEOPLE, _MAX_APPEARANCES = 200, 2000


def people(scope: ToolScope, arguments: PeopleArguments) -> ToolResult:
    if "names" in scope.hidden:
        raise InputError("names are switched off for this question")
    windows = scope.narrowed(arguments)
    if with_people(windows) and (result := _recognised(scope, windows, arguments.name)):
        return result
    if with_people(windows) and windows[1:]:
        notes = ["Nobody was found. For the characters in its captions, name a stream."]
        return ToolResult(notes=notes + missing_from(windows, _SIGNALS))
    return _characters(scope, arguments)


def _recognised(scope: ToolScope, windows: list[Window], name: str | None) -> ToolResult | None:
    """List the library's people who are in the windows, or one's appearances. None if nobody is."""
    finder = PeopleFinder([window.settled() for window in windows])
    by_name = {window.stream.name: window for window in finder.windows}
    request = PeopleRequest(k=_MAX_PEOPLE, appearances=1)
    if name:
        try:
            person = PeopleFinder(scope.windows).find(name)
        except NotFound:
            return None
        found = finder.appearances(person, None, _MAX_APPEARANCES)
        described = (
            row_in(
                by_name[e.stream.name], e.start, e.end, "person", f"{person.label} ({_DOES[e.by]})"
            )
            for e in found
        )
        rows, left_out = scope.page(described, -1 if windows[1:] else windows[0].since or 0)
        notes = [] if not left_out else [_NAME_ONE if windows[1:] else more_from(left_out.start)]
    else:
        with finder.reader.db.reading():
            listed, total, _ = PeopleLister(finder.reader, finder.windows).people(request)
        listed.sort(key=lambda person: person.name is None)
        rows, _ = scope.fitting(_person_row(by_name, each) for each in listed if each.appearances)
        rest = f"{total - len(rows):,} more, who are seen and heard less, are not listed."
        notes = [rest] if len(rows) < total else []
    notes += [_PEOPLE_CAUTION, *missing_from(windows, _SIGNALS)]
    return ToolResult(rows=rows, notes=notes) if rows else None


def _person_row(windows: dict[str, Window], person: PersonInfo) -> ToolRow:
    """Describe a person in a row that points to their first appearance."""
    who = f"{person.id} (no name)"
    if person.name and person.named_by:
        who = f"{person.name} ({person.id}, {_NAMED_BY[person.named_by]})"
    times = f"on screen {person.screen_seconds:,.0f} s, speaks {person.speaking_seconds:,.0f} s"
    first = person.appearances[0]
    return row_in(windows[first.stream], first.start, first.end, "person", f"{who}, {times}")


def _characters(scope: ToolScope, arguments: PeopleArguments) -> ToolResult:
    window = scope.one(arguments)
    found = [e for e in entities_in(scope.index, window.settled()) if e.kind == "character"]
    if arguments.name:
        wanted = set(folded_words(arguments.name))
        same = (entity for entity in found if wanted <= set(folded_words(entity.name)))
        appearances = sorted((span, entity.name) for entity in same for span in entity.appearances)
        rows, left_out = scope.page(
            (row_in(window, *at, "person", n) for at, n in appearances), window.since or 0
        )
        notes = [more_from(left_out.start)] if left_out else []
    else:
        found.sort(key=lambda entity: (entity.named_by == "model", -entity.scenes))
        notable = [entity for entity in found if entity.named_by != "model" or entity.scenes > 1]
        rows, _ = scope.fitting(_summary(window, entity) for entity in notable or found)
        rest = f"{len(found) - len(rows):,} more, who are seen less, are not listed."
        notes = [rest] if len(rows) < len(found) else []
    signals = ["caption", *(_SIGNALS if with_people([window]) else ())]
    notes.append(_CAUTION if rows else "Nobody was found; try `search`.")
    return ToolResult(rows=rows, notes=notes + missing_from([window], signals))


def _summary(window: Window, entity: EntityInfo) -> ToolRow:
    """Describe an entity in a row that points to its first appearance."""
    text = f"{entity.name} ({_NAMED_BY[entity.named_by]})"
    if later := entity.appearances[1:]:
        text += f", also {clock_ranges(later)}"
    return row_in(window, *entity.appearances[0], "person", text)
