"""Prints people, their appearances, suggestions and edits."""

from itertools import groupby

from longtake.app.cli.shared.reports import show_coverage
from longtake.app.cli.shared.terminal import show, show_table
from longtake.core import ranges
from longtake.core.text.times import clock, clock_ranges, clock_tenths
from longtake.query.schemas.people import (
    Action,
    Appearance,
    People,
    PeopleCoverage,
    Person,
    PersonEdit,
    PersonEdits,
    PersonInfo,
    PersonRef,
    Reason,
    Suggestions,
)

_STREAMS_SHOWN = _MOVED_SHOWN = 3
_REASONS: dict[Reason, str] = {
    "face": "their faces are alike",
    "voice": "their voices are alike",
    "together": "the voice is heard with the face",
    "same_name": "they have the same name",
    "introduction": "someone is introduced so",
}
_ACTIONS: dict[Action, str] = {
    "name": "naming",
    "photo": "naming from a photo",
    "merge": "merge",
    "split": "split",
    "reject": "rejection",
    "refuse": "refusal",
}


def show_people(found: People) -> None:
    rows = [
        (
            p.id,
            p.name or "",
            p.named_by or "",
            _duration(p.screen_seconds),
            _duration(p.speaking_seconds),
            _where(p),
        )
        for p in found.people
    ]
    if rows:
        show_table(("id", "name", "named by", "on screen", "speaking", "appearances"), rows)
    else:
        show("Nobody is there. People come with `longtake index --people`.")
    if found.next:
        show(f"These are {len(rows):,} of {found.total:,}. Go on with --after {found.next}, or -k.")
    _show_coverage(found)


def show_person(found: Person) -> None:
    times = (
        f"{_duration(found.screen_seconds)} on screen, {_duration(found.speaking_seconds)} speaking"
    )
    show(f"{_called(found)}: {times}.")
    rows = [(each.by, _at(each)) for each in found.appearances]
    if rows:
        show_table(("by", "appearance"), rows)
    _show_next(found.next)
    _show_coverage(found)


def show_suggestions(found: Suggestions) -> None:
    rows = [
        (
            str(each.id),
            _called(each.person),
            _called(each.other) if each.other else each.name or "",
            _REASONS[each.reason],
        )
        for each in found.suggestions
    ]
    if rows:
        show_table(("number", "person", "may be", "because"), rows)
        show("Answer with `longtake people accept NUMBER` or `longtake people refuse NUMBER`.")
    else:
        show("There are no suggestions.")
    _show_next(found.next)


def show_edits(found: PersonEdits) -> None:
    rows = [
        (
            str(each.edit),
            f"{each.made.astimezone():%Y-%m-%d %H:%M}",
            each.action + (" (undone)" if each.undone else ""),
            each.name or "",
            _touched(each),
            _moved(each, _MOVED_SHOWN),
        )
        for each in found.edits
    ]
    if rows:
        show_table(("edit", "made", "action", "name", "people", "moved"), rows)
    else:
        show("There are no edits.")
    _show_next(found.next)


def show_person_edit(edit: PersonEdit) -> None:
    show(f"{'Undid' if edit.undone else 'Made'} the {_ACTIONS[edit.action]} (edit {edit.edit}).")
    if edit.merged:
        show(f"Merged {_touched(edit)}.")
    if edit.moved:
        show(f"Moved{' back' if edit.undone else ''}: {_moved(edit, len(edit.moved))}.")
    for person in edit.people:
        show(f"{person.id} is {person.name or 'unnamed'}.")


def _touched(edit: PersonEdit) -> str:
    if edit.merged:
        return f"{edit.merged} into {_called(edit.people[-1])}"
    return ", ".join(_called(person) for person in edit.people)


def _moved(edit: PersonEdit, limit: int) -> str:
    shown = [f"{each.by} {_at(each)}" for each in edit.moved[:limit]]
    rest = edit.moved_total - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if shown and rest else "")


def _at(appearance: Appearance) -> str:
    return f"{appearance.stream}@{clock_tenths(appearance.start)}-{clock_tenths(appearance.end)}"


def _duration(seconds: float) -> str:
    """Format a total as the page does: to the nearest second, and never as none if it is some."""
    return clock(max(1, seconds + 0.5) if seconds else 0)


def _called(person: PersonRef) -> str:
    return f"{person.id} ({person.name})" if person.name else person.id


def _where(person: PersonInfo) -> str:
    streams = [
        f"{stream} {clock_ranges(ranges.union((each.start, each.end) for each in found))}"
        for stream, found in groupby(person.appearances, key=lambda each: each.stream)
    ]
    shown = "; ".join(streams[:_STREAMS_SHOWN])
    if person.next or streams[_STREAMS_SHOWN:]:
        return f"{shown} (`people show {person.id}` has all)".lstrip()
    return shown or "not seen yet"


def _show_next(following: str | int | None) -> None:
    if following:
        show(f"There are more. Go on with --after {following}.")


def _show_coverage(found: PeopleCoverage) -> None:
    if found.coverage:
        show_coverage(found.coverage)
    if found.behind:
        show(f"The latest faces and voices of {', '.join(found.behind)} are not counted yet.")
