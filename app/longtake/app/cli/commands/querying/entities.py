from pathlib import Path
from typing import Annotated

import typer

from longtake.app.cli.shared.reports import show_edit, show_entities
from longtake.app.cli.shared.session import (
    AsJson,
    AsOf,
    ListByDefault,
    Since,
    StreamName,
    Until,
    open_library,
)
from longtake.app.cli.shared.terminal import notify, show_json
from longtake.app.client.library import Library
from longtake.core.errors import InputError, NotFound
from longtake.core.paths import absolute
from longtake.query.schemas.entities import DEFAULT_ENTITIES, EntityInfo

EntityName = Annotated[str, typer.Argument(metavar="ENTITY", help="Its id, or its present name.")]


entities = typer.Typer(
    cls=ListByDefault,
    help="List, rename and merge characters and objects. With no command, list them.",
    rich_markup_mode=None,
)


@entities.command("list")
def list_entities(
    context: typer.Context,
    stream: Annotated[str | None, typer.Argument(metavar="STREAM", help="Only here.")] = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many.")] = DEFAULT_ENTITIES,
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save each picture as STREAM/ID.jpg.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the entities with their appearances, the most seen first."""
    with open_library(context) as library:
        found = library.entities(
            () if stream is None else stream, since=since, until=until, as_of=as_of, k=k
        )
        saved = [_save_picture(library, entity, pictures) for entity in found.entities if pictures]
    if as_json:
        show_json(found)
    else:
        show_entities(found, saved)


@entities.command()
def rename(
    context: typer.Context,
    stream: StreamName,
    entity: EntityName,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    as_json: AsJson = False,
) -> None:
    """Give an entity a name. Captions, search and ask use it at once."""
    with open_library(context) as library:
        (show_json if as_json else show_edit)(library.rename_entity(stream, entity, name))


@entities.command()
def merge(
    context: typer.Context,
    stream: StreamName,
    entity: EntityName,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The entity that stays.")],
    as_json: AsJson = False,
) -> None:
    """Make two entities one."""
    with open_library(context) as library:
        (show_json if as_json else show_edit)(library.merge_entities(stream, entity, into))


@entities.command()
def undo(
    context: typer.Context,
    stream: StreamName,
    edit: Annotated[
        int | None, typer.Argument(metavar="EDIT", help="Its number. By default the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Take back a rename or a merge. Repeat it with no number to go further back."""
    with open_library(context) as library:
        (show_json if as_json else show_edit)(library.undo_entity_edit(stream, edit=edit))


def _save_picture(library: Library, entity: EntityInfo, folder: Path) -> Path | None:
    try:
        jpeg = library.entity_picture(entity.stream, entity.id)
    except NotFound as error:
        notify(str(error))
        return None
    path = absolute(folder) / entity.stream / f"{entity.id}.jpg"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg)
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); name another folder") from error
    return path
