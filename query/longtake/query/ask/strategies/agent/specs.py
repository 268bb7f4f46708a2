"""Describes the tools to the agent's model, in few words, since they are sent on every turn."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from longtake.core.models.protocols import ToolSpec
from longtake.query.ask.context.context import AskContext
from longtake.query.people.finding import with_people
from longtake.query.schemas.tools import PEOPLE_ARGUMENTS, TOOL_ARGUMENTS

ANSWER = "answer"
VIEWING_TOOLS = ("skim", "look")
QUERY = "query"


def _row_number(given: object) -> object:
    return given.strip().removeprefix("#") if isinstance(given, str) else given


class FinalAnswer(BaseModel):
    """End with an answer of a few words, in the question's language."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    answer: str = ""
    instead: str = Field(default="", description="with no answer, what rows do say on it, if any")
    choice: str = Field(default="", description="the likeliest option's letter, always")
    evidence: list[Annotated[int, BeforeValidator(_row_number)]] = Field(
        default=[], description="the rows it rests on, strongest first"
    )
    sure: bool = Field(default=False, description="the rows leave no doubt")


def tool_specs(context: AskContext) -> list[ToolSpec]:
    """Return the tools that can serve this question, with only the arguments that it needs."""
    unused = {"stream"} if len(context.footage.windows) == 1 else set()
    unused |= set() if context.options else {"choice"}
    unused |= set() if with_people(context.footage.windows) else set(PEOPLE_ARGUMENTS)
    return [_spec(name, arguments, unused) for name, arguments in _offered(context)]


def _offered(context: AskContext) -> Iterator[tuple[str, type[BaseModel]]]:
    is_off = {
        "skim": context.models.vlm.ability != "full",
        "people": "names" in context.without,
        "transcript": {"speech", "text"} <= set(context.without),
    }
    yield from (each for each in TOOL_ARGUMENTS.items() if not is_off.get(each[0]))
    yield ANSWER, FinalAnswer


def _spec(name: str, arguments: type[BaseModel], unused: set[str]) -> ToolSpec:
    schema = arguments.model_json_schema()
    fields = {
        key: _plain(field) for key, field in schema["properties"].items() if key not in unused
    }
    required = list(fields) if name == ANSWER else schema.get("required", [])
    if name in VIEWING_TOOLS:
        fields[QUERY] = {"type": "string"}
        required = [*required, QUERY]
    parameters = {"type": "object", "properties": fields}
    return ToolSpec(
        name, schema["description"], parameters | ({"required": required} if required else {})
    )


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    """Reduce a field's schema to its first type, since some servers refuse a union."""
    first = field["anyOf"][0] if "anyOf" in field else field
    if "anyOf" in first:
        return {"type": "string"}  # A time, whose forms the rows show.
    first = field | first
    return {key: first[key] for key in ("type", "enum", "items", "description") if key in first}
