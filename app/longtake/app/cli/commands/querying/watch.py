from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, cast

import typer

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.reports import show_coverage
from longtake.app.cli.shared.session import AsJson, AsOf, Since, StreamNames, Until, open_library
from longtake.app.cli.shared.terminal import notify, show, show_json, show_table
from longtake.core.errors import InputError
from longtake.core.text.times import clock
from longtake.query.schemas.watches import (
    DEFAULT_ALERTS,
    MAX_ALERTS,
    Alert,
    Watches,
    WatchKind,
    WatchTest,
)

_KINDS = "--phrase, --description, --image, --entity, --person or --question"

Phrase = Annotated[str | None, typer.Option(metavar="TEXT", help="Words that are said or written.")]
Description = Annotated[str | None, typer.Option(metavar="TEXT", help="Something that is shown.")]
Image = Annotated[Path | None, typer.Option(metavar="FILE", help="Pictures like this one.")]
Entity = Annotated[str | None, typer.Option(metavar="NAME", help="A character or an object.")]
Person = Annotated[
    str | None,
    typer.Option("--person", metavar="PERSON", help="Someone who appears or speaks: id or name."),
]
Question = Annotated[str | None, typer.Option(metavar="TEXT", help="A yes-or-no question.")]
AnyWatch = Annotated[str | None, typer.Argument(metavar="WATCH", help="Its id or name.")]
Count = Annotated[int, typer.Option("-k", metavar="N", help="How many alerts.")]

watch = typer.Typer(rich_markup_mode=None)


@watch.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    """Be alerted to things in new footage. With no command, list the watches."""
    if context.invoked_subcommand is None:
        list_watches(context, as_json)


@watch.command()
def add(
    context: typer.Context,
    phrase: Phrase = None,
    description: Description = None,
    image: Image = None,
    entity: Entity = None,
    person: Person = None,
    question: Question = None,
    name: Annotated[str | None, typer.Option(help="Default: its text.")] = None,
    streams: StreamNames = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="Post alerts here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the footage that is recorded from now on."""
    kind, text = _chosen_kind(phrase, description, image, entity, person, question)
    if kind is None:
        raise InputError(f"say what to watch for, with {_KINDS}")
    with open_library(context) as library, ProgressBars():
        added = library.add_watch(
            kind, text, image=image, name=name, streams=streams or (), webhook=webhook
        )
    for note in added.notes:
        notify(note)
    if as_json:
        show_json(added)
        return
    show(f"Added the watch {added.name!r}, with the id {added.id}.")
    if added.secret:
        show(f"Its webhook's secret, which is not shown again: {added.secret}")


@watch.command("list")
def list_watches(context: typer.Context, as_json: AsJson = False) -> None:
    """List the watches."""
    with open_library(context) as library:
        (show_json if as_json else _show_watches)(library.watches())


@watch.command("test")
def dry_run(
    context: typer.Context,
    watch: AnyWatch = None,
    phrase: Phrase = None,
    description: Description = None,
    image: Image = None,
    entity: Entity = None,
    person: Person = None,
    question: Question = None,
    streams: StreamNames = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    k: Count = MAX_ALERTS,
    as_json: AsJson = False,
) -> None:
    """Show what a watch would have caught in past footage. Nothing is sent."""
    kind, text = _chosen_kind(phrase, description, image, entity, person, question)
    if (kind is None) == (watch is None):
        raise InputError(f"name a watch to test, or else give one of {_KINDS}")
    with open_library(context) as library, ProgressBars():
        found = library.test_watch(
            kind,
            text,
            image=image,
            watch=watch,
            streams=streams or (),
            since=since,
            until=until,
            as_of=as_of,
            limit=k,
        )
    (show_json if as_json else _show_test)(found)


@watch.command()
def remove(
    context: typer.Context,
    watch: Annotated[str, typer.Argument(metavar="WATCH", help="Its id or name.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the watches that are left.")
    ] = False,
) -> None:
    """Remove a watch. Its alerts stay."""
    with open_library(context) as library:
        library.remove_watch(watch)
        if as_json:
            show_json(library.watches())
        else:
            show(f"Removed the watch {watch!r}.")


@watch.command()
def alerts(
    context: typer.Context,
    watch: AnyWatch = None,
    k: Count = DEFAULT_ALERTS,
    before: Annotated[str | None, typer.Option(metavar="NEXT", help="Go on from a page.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the alerts, newest first."""
    with open_library(context) as library:
        page = library.alerts(watch, before=before, limit=k)
    if as_json:
        show_json(page)
        return
    if page.alerts:
        rows = []
        for alert in page.alerts:
            raised = f"{alert.raised.astimezone():%F %T}"
            rows.append((raised, alert.watch_name, alert.delivery or "", *_cells(alert)))
        show_table(("raised", "watch", "webhook", "stream", "at", "evidence"), rows)
    else:
        show("There are no alerts.")
    if page.next:
        show(f"For older ones, add --before {page.next}")


def _chosen_kind(
    phrase: str | None,
    description: str | None,
    image: Path | None,
    entity: str | None,
    person: str | None,
    question: str | None,
) -> tuple[WatchKind | None, str | None]:
    """Return the one kind of watch that the flags give, and its text."""
    texts = {
        "phrase": phrase,
        "description": description,
        "entity": entity,
        "person": person,
        "question": question,
    }
    given = [(cast("WatchKind", kind), text) for kind, text in texts.items() if text is not None]
    if len(given) + (image is not None) > 1:
        raise InputError(f"a watch is for one thing; give only one of {_KINDS}")
    return given[0] if given else ("image" if image else None, None)


def _show_watches(found: Watches) -> None:
    if not found.watches:
        show("There are no watches. Add one with `longtake watch add`.")
        return
    rows = [
        (w.id, w.name, w.kind, ", ".join(w.streams) or "all", w.webhook or "", w.text or "")
        for w in found.watches
    ]
    show_table(("id", "name", "kind", "streams", "webhook", "text"), rows)
    for listed in found.watches:
        for note in listed.notes:
            show(f"{listed.name}{'' if listed.active else ' is idle'}: {note}")


def _show_test(found: WatchTest) -> None:
    if found.alerts:
        show_table(("stream", "at", "evidence"), map(_cells, found.alerts))
    else:
        show("It would have raised no alert.")
    if found.more:
        show("A limit ended the test early. Narrow it with --stream, --from or --until.")
    show_coverage(found.coverage)


def _cells(alert: Alert) -> Sequence[str]:
    return alert.stream, clock(alert.time), alert.evidence
