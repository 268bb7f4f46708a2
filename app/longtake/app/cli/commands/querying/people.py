import re
from pathlib import Path
from typing import Annotated

import typer

from longtake.app.cli.shared.people_reports import (
    show_edits,
    show_people,
    show_person,
    show_person_edit,
    show_suggestions,
)
from longtake.app.cli.shared.session import (
    AsJson,
    AsOf,
    ListByDefault,
    Since,
    StreamNames,
    Until,
    open_library,
)
from longtake.app.cli.shared.terminal import notify, show, show_json, user_confirms
from longtake.app.client.base import build_request
from longtake.app.client.library import Library
from longtake.core.errors import InputError, NeedsConfirmation, NotFound
from longtake.core.paths import absolute
from longtake.core.text.times import parse_time
from longtake.query.schemas.people import (
    DEFAULT_APPEARANCES,
    DEFAULT_PEOPLE,
    MAX_APPEARANCES,
    AppearanceRange,
    By,
    PersonEdit,
    PersonInfo,
)

Who = Annotated[str, typer.Argument(metavar="PERSON", help="An id such as p7, or a name.")]
About = Annotated[str | None, typer.Argument(metavar="PERSON", help="Only about them.")]
HowMany = Annotated[int, typer.Option("-k", metavar="N", help="How many.")]
After = Annotated[str | None, typer.Option(metavar="NEXT", help="Go on from an earlier page.")]
Older = Annotated[int | None, typer.Option(metavar="NEXT", help="Go on from an earlier page.")]
OnlyBy = Annotated[By | None, typer.Option(help="Only their face, or only their voice.")]
Number = Annotated[int, typer.Argument(metavar="SUGGESTION", min=0, help="Its number.")]
_AT = "An appearance, as STREAM@START-END or STREAM@TIME."

people = typer.Typer(
    cls=ListByDefault,
    help="List, name, merge, split and forget people. With no command, list them.",
    rich_markup_mode=None,
)


@people.command("list")
def list_people(
    context: typer.Context,
    stream: Annotated[str | None, typer.Argument(metavar="STREAM", help="Only here.")] = None,
    streams: StreamNames = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    name: Annotated[str | None, typer.Option(metavar="WORDS", help="Only with this name.")] = None,
    named_first: Annotated[
        bool, typer.Option("--named-first", help="Put those who have names first.")
    ] = False,
    k: HowMany = DEFAULT_PEOPLE,
    appearances: Annotated[
        int, typer.Option(metavar="N", help="The most to give for each.")
    ] = DEFAULT_APPEARANCES,
    after: After = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save each face as ID.jpg.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List people with their screen time and speaking time, the longest first."""
    named = [*([] if stream is None else [stream]), *(streams or [])]
    with open_library(context) as library:
        found = library.people(
            named,
            since=since,
            until=until,
            as_of=as_of,
            name=name,
            named_first=named_first,
            k=k,
            appearances=appearances,
            after=after,
        )
        for person in found.people:
            if pictures and person.picture:
                _save_picture(library, person, pictures)
    (show_json if as_json else show_people)(found)


@people.command("show")
def show_appearances(
    context: typer.Context,
    person: Who,
    streams: StreamNames = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    by: OnlyBy = None,
    k: HowMany = MAX_APPEARANCES,
    after: After = None,
    as_json: AsJson = False,
) -> None:
    """List each shot of a person's face, and each turn of their voice."""
    with open_library(context) as library:
        found = library.person(
            person,
            streams=streams or (),
            since=since,
            until=until,
            as_of=as_of,
            by=by,
            k=k,
            after=after,
        )
    (show_json if as_json else show_person)(found)


@people.command()
def name(
    context: typer.Context,
    person: Who,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    as_json: AsJson = False,
) -> None:
    """Give a person a name, in every stream."""
    with open_library(context) as library:
        _report(library.name_person(person, name), as_json)


@people.command()
def unname(context: typer.Context, person: Who, as_json: AsJson = False) -> None:
    """Leave a person unnamed, whatever the footage says."""
    with open_library(context) as library:
        _report(library.name_person(person, None), as_json)


@people.command()
def photo(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A picture with one face.")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
    as_json: AsJson = False,
) -> None:
    """Name the person in a photo, now or when they are first seen."""
    with open_library(context) as library:
        _report(library.name_from_photo(file, name), as_json)


@people.command()
def merge(
    context: typer.Context,
    person: Who,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The person whose id stays.")],
    as_json: AsJson = False,
) -> None:
    """Make two people one."""
    with open_library(context) as library:
        _report(library.merge_people(person, into), as_json)


@people.command()
def split(
    context: typer.Context,
    person: Who,
    appearances: Annotated[list[str] | None, typer.Argument(metavar="AT...", help=_AT)] = None,
    by: OnlyBy = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Name the new person.")
    ] = None,
    into: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Give them to this one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make some of a person's appearances, or all of their face or voice, someone else's."""
    chosen = [_appearance(typed, by) for typed in appearances or ()]
    with open_library(context) as library:
        _report(library.split_person(person, chosen, by=by, name=name, into=into), as_json)


@people.command()
def reject(
    context: typer.Context,
    person: Who,
    appearances: Annotated[list[str], typer.Argument(metavar="AT...", help=_AT)],
    by: OnlyBy = None,
    as_json: AsJson = False,
) -> None:
    """Say that some appearances are not of this person."""
    chosen = [_appearance(typed, by) for typed in appearances]
    with open_library(context) as library:
        _report(library.reject_appearances(person, chosen), as_json)


@people.command()
def suggestions(
    context: typer.Context,
    person: About = None,
    k: HowMany = DEFAULT_PEOPLE,
    after: Older = None,
    as_json: AsJson = False,
) -> None:
    """List the close calls: people who may be one, and names that may be theirs."""
    with open_library(context) as library:
        (show_json if as_json else show_suggestions)(library.suggestions(person, k=k, after=after))


@people.command()
def accept(context: typer.Context, suggestion: Number, as_json: AsJson = False) -> None:
    """Make the merge, or give the name, that was suggested."""
    with open_library(context) as library:
        _report(library.accept_suggestion(suggestion), as_json)


@people.command()
def refuse(context: typer.Context, suggestion: Number, as_json: AsJson = False) -> None:
    """Refuse a suggestion. It is never made again."""
    with open_library(context) as library:
        _report(library.refuse_suggestion(suggestion), as_json)


@people.command()
def edits(
    context: typer.Context,
    person: About = None,
    k: HowMany = DEFAULT_PEOPLE,
    after: Older = None,
    as_json: AsJson = False,
) -> None:
    """List the edits, the newest first."""
    with open_library(context) as library:
        (show_json if as_json else show_edits)(library.people_edits(person, k=k, after=after))


@people.command()
def undo(
    context: typer.Context,
    edit: Annotated[
        int | None, typer.Argument(metavar="EDIT", help="Its number. By default the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Take back an edit. Repeat it with no number to go further back."""
    with open_library(context) as library:
        _report(library.undo_people_edit(edit), as_json)


@people.command()
def forget(
    context: typer.Context,
    person: Who,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a person's prints, photos and name. It cannot be undone."""
    with open_library(context) as library:
        try:
            done = library.forget_person(person, confirm=yes)
        except NeedsConfirmation as error:
            if not user_confirms(error):
                raise
            done = library.forget_person(person, confirm=True)
    if as_json:
        show_json(done)
    else:
        show(f"Forgot {done.person}. The footage of them stays, with its speech and text.")


def _report(edit: PersonEdit, as_json: bool) -> None:
    (show_json if as_json else show_person_edit)(edit)


def _appearance(typed: str, by: By | None) -> AppearanceRange:
    found = re.fullmatch("(.*[^ ].*)@([^@-]+)(?:-([^@-]+))?", typed)
    match found and (found[1], parse_time(found[2]), parse_time(found[3] or found[2])):
        case str(stream), float(start), float(end):
            return build_request(AppearanceRange, stream=stream, start=start, end=end, by=by)
    raise InputError(f"{typed[:80]!r} is not an appearance; write it as news@1:30-1:42 or news@95")


def _save_picture(library: Library, person: PersonInfo, folder: Path) -> None:
    path = absolute(folder) / f"{person.id}.jpg"
    try:
        jpeg = library.face_picture(person)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg)
    except NotFound as error:
        notify(str(error))
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); name another folder") from error
