"""Prints the API's records as tables and sentences."""

from pathlib import Path

from longtake.app.cli.shared.terminal import show, show_json, show_table
from longtake.core.stages import STAGES
from longtake.core.text.plurals import counted
from longtake.core.text.times import clock, clock_range, clock_ranges
from longtake.query.schemas.ask import Answer, Usage
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.entities import Entities, EntityEdit
from longtake.query.schemas.search import SearchResult
from longtake.query.schemas.service import Checkup
from longtake.query.schemas.streams import Scenes, Streams

_EDIT_VERBS = {"rename": "Renamed", "merge": "Merged"}
_SET_A_MODEL = (
    "To use one, run `longtake models set`, or set LONGTAKE_VLM_URL and LONGTAKE_VLM_MODEL."
)


def show_streams(found: Streams) -> None:
    if not found.streams:
        show("The library is empty. Add a file with `longtake index FILE`.")
        return
    columns = [
        stage.coverage
        for stage in STAGES
        if not stage.opt_in or any(getattr(stream, stage.flag) for stream in found.streams)
    ]
    rows = []
    for stream in found.streams:
        done = (clock(stream.coverage.seconds(name)) for name in columns)
        lag = "" if stream.behind is None else f"{clock(stream.behind)} behind."
        notes = " ".join(filter(None, [lag, *stream.coverage.remarks]))
        rows.append((stream.name, stream.state, clock(stream.seconds), *done, notes))
    show_table(("stream", "state", "recorded", *columns, "notes"), rows)
    for stream in found.streams:
        if stream.cost:
            show(f"{stream.name}: {stream.cost.summary}")


def show_scenes(found: Scenes) -> None:
    rows = []
    for scene in found.scenes:
        words = [scene.caption or "(no caption)"]
        words += (f"[{entity.id} {entity.name}]" for entity in scene.entities)
        if scene.speech:
            words.append(f'Said: "{scene.speech}"')
        if scene.text:
            words.append(f"On screen: {' / '.join(scene.text.splitlines())}")
        span = clock_range(scene.start, scene.end)
        rows.append((span, "cut" if scene.cut else "", " ".join(words)))
    if rows:
        show_table(("scene", "", "caption, entities and words"), rows)
    else:
        show("There are no scenes there yet.")


def show_entities(found: Entities, pictures: list[Path | None]) -> None:
    headers = ["stream", "id", "name", "kind", "named by", "scenes", "appearances"]
    rows = []
    for entity in found.entities:
        seen = (str(entity.scenes), clock_ranges(entity.appearances))
        rows.append([entity.stream, entity.id, entity.name, entity.kind, entity.named_by, *seen])
    if pictures:
        headers.append("picture")
        rows = [[*row, str(path or "expired")] for row, path in zip(rows, pictures, strict=True)]
    if rows:
        show_table(headers, rows)
    else:
        show("There are no entities there. They come with captions.")
    if found.total > len(rows):
        show(f"These are {len(rows):,} of {found.total:,}. Ask for more with -k.")
    if rows and not pictures:
        show("Save a picture of each with --pictures FOLDER.")
    for edit in found.not_carried:
        show(
            f"Edit {edit.edit} of {edit.stream}, the {edit.action} of {_edited(edit)}, is not "
            "applied: the stream was captioned again, and no new entity is surely that one. Make "
            "it again, or undo it."
        )
    show_coverage(found.coverage)


def _edited(edit: EntityEdit) -> str:
    return f"{edit.entity} into {edit.into}" if edit.into else f"{edit.entity} to {edit.name}"


def show_edit(edit: EntityEdit) -> None:
    done = f"Undid the {edit.action} of" if edit.undone else _EDIT_VERBS[edit.action]
    show(f"{done} {_edited(edit)} (edit {edit.edit}).")
    if edit.undone or edit.action == "merge":
        for entity in edit.entities:
            show(f"{entity.id} is now {entity.name}.")


def show_hits(result: SearchResult) -> None:
    rows = []
    for hit in result.hits:
        matched = "+".join(hit.matched) + (" (weak)" if hit.weak else "")
        words = f'"{hit.quote}"' if hit.quote else hit.caption or ""
        rows.append((hit.stream, clock(hit.time), clock_range(hit.start, hit.end), matched, words))
    if rows:
        show_table(("stream", "at", "scene", "matched", "quote or caption"), rows)
    else:
        show(" ".join(["Nothing was found.", *result.notes]))
    if result.people:
        whom = (f"{each.name} ({each.id})" if each.name else each.id for each in result.people)
        show(f"Searched for {', '.join(whom)}.")
    if rows and all(hit.weak for hit in result.hits):
        show("Nothing matches well. These are only the nearest.")
    if result.next:
        show(f"There are more. For the next page, add --after {result.next}")
    elif result.more:
        show("There are more. Narrow the search with --stream, --from or --until.")
    show_coverage(result.coverage)


def show_answer(answer: Answer, *, trace: bool = False) -> None:
    picked = f"{answer.choice}. " if answer.choice and answer.answered else ""
    guess = f" The best guess is {answer.choice}." if answer.choice and not picked else ""
    show(f"{picked}{answer.answer}{guess}")
    if answer.why_not == "needs_able_model":
        show(_SET_A_MODEL)
        if answer.evidence:
            show("These moments are the likeliest to show it:")
    for piece in answer.evidence:
        where = f"{piece.stream} {clock_range(piece.start, piece.end)}"
        where += f", {piece.speaker}" if piece.speaker else ""
        show(f"  {where}, at {clock(piece.time)}: {piece.note}")
        if piece.quote and piece.quote not in piece.note:
            show(f'    "{piece.quote}"')
    chance = "" if answer.confidence is None else f" (confidence {answer.confidence:.0%})"
    if answer.answered and not answer.sure:
        show(f"The answer is a guess{chance}: check it against the footage.")
    elif chance:
        show(f"The answer is sure{chance}.")
    for step in answer.trace:
        if trace or step.failed:
            how = " failed" if step.failed else " (substituted)" if step.substituted else ""
            show(f"  {step.step}{how}: {step.detail}")
    if trace:
        show(f"  {_spent(answer.usage)}")
    for part in answer.examined if answer.limited else ():
        seen = f"read {clock_ranges(part.read)}; looked at {clock_ranges(part.looked_at)}"
        show(f"A limit on cost was reached. Of {part.stream} it {seen}")
    if answer.id:
        show(f"To follow this up, add --after {answer.id}")
    show_coverage(answer.coverage)


def _spent(usage: Usage) -> str:
    parts = [counted(usage.calls, "call"), counted(usage.frames, "frame")]
    if usage.input_tokens or not usage.calls_without_tokens:
        parts.append(counted(usage.input_tokens, "input token"))
        parts.append(counted(usage.output_tokens, "output token"))
    if usage.calls_without_tokens:
        parts.append(f"no token count for {counted(usage.calls_without_tokens, 'call')}")
    return ", ".join([*parts, f"{usage.cached:,} cached"])


def show_coverage(coverages: list[Coverage]) -> None:
    show()
    if not coverages:
        show_streams(Streams(streams=[]))
    for coverage in coverages:
        show(coverage.summary)
        for remark in coverage.remarks:
            show(f"  {remark}")


def show_checkup(checkup: Checkup, *, as_json: bool) -> int:
    """Print the results of checks, and return the command's exit status."""
    if as_json:
        show_json(checkup)
    else:
        rows = [(check.name, "ok" if check.ok else "FIX", check.detail) for check in checkup.checks]
        show_table(("check", "", "found"), rows)
    return 0 if all(check.ok for check in checkup.checks) else 1
