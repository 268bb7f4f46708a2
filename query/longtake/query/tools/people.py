"""The `people` tool: the named and the recurring characters, and when each is on screen."""

from longtake.core.errors import InputError
from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock_ranges
from longtake.query.entities.editing import entities_in
from longtake.query.reading.windows import Window
from longtake.query.schemas.entities import EntityInfo, NameSource
from longtake.query.schemas.tools import PeopleArguments, ToolResult, ToolRow
from longtake.query.tools.scope import ToolScope, missing_from, more_from, row_in

_NAMED_BY: dict[NameSource, str] = {
    "user": "named by the user",
    "strap": "named on screen",
    "speech": "named in speech",
    "model": "a model's label",
}
_CAUTION = "Characters are matched by their looks, so one may be listed twice, or be missed."


def people(scope: ToolScope, arguments: PeopleArguments) -> ToolResult:
    if "names" in scope.hidden:
        raise InputError("names are switched off for this question")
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
    notes.append(_CAUTION if rows else "Nobody was found; try `search`.")
    return ToolResult(rows=rows, notes=notes + missing_from([window], ["caption"]))


def _summary(window: Window, entity: EntityInfo) -> ToolRow:
    """Describe an entity in a row that points to its first appearance."""
    text = f"{entity.name} ({_NAMED_BY[entity.named_by]})"
    if later := entity.appearances[1:]:
        text += f", also {clock_ranges(later)}"
    return row_in(window, *entity.appearances[0], "person", text)
