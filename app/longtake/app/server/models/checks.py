"""Tests an endpoint with one call of each kind that its roles make, and says what to change.

The pictures and text are generated, so no footage is sent. No reply is quoted in a result.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, Literal, cast

from PIL import Image, ImageDraw
from pydantic import ValidationError

from longtake.app.server.models.offered import offered_models
from longtake.app.server.models.servers import ADVISED_CONTEXT_TOKENS, OLLAMA_OWNER, Topic, remedy
from longtake.core.config.saved import LoadedSettings
from longtake.core.config.settings import EndpointSettings
from longtake.core.errors import (
    AccessDenied,
    BadReply,
    LimitLearned,
    LongtakeError,
    Stopped,
    Unavailable,
)
from longtake.core.media.frames import PICTURE_SIDE
from longtake.core.media.pictures import to_jpeg
from longtake.core.models.endpoint.failures import NoReply, no_vision
from longtake.core.models.protocols import (
    ChatRequest,
    Models,
    ResponseSchema,
    ToolRound,
    ToolSpec,
    UsageMeter,
)
from longtake.core.text.plurals import counted
from longtake.core.text.prompts import as_data, prompt
from longtake.query.schemas.models import ModelRole
from longtake.query.schemas.service import Check

if TYPE_CHECKING:
    from longtake.core.models.endpoint.client import EndpointModel

FRAME_SIZE = (PICTURE_SIDE, PICTURE_SIDE * 9 // 16)
# The size of the agent's contact sheet of 16 frames, and of the times on it.
_SHEET_SIZE, _SHEET_FONT_SIZE = (1536, 952), 18
SHEET_TIME = "47:38"
# Not the colours that a model which sees nothing would guess first.
COLOURS = {"yellow": (255, 225, 0), "green": (0, 160, 0), "purple": (128, 0, 160)}
_GREY = (128, 128, 128)
_COLOUR_WORDS = re.compile(r"\b(?:red|orange|yellow|green|blue|purple|violet|pink|brown)\b")
# Over 4,096 tokens, which is the context that some servers start with.
LONG_PROMPT_CHARACTERS = 24_000
# A call with less than this has no room for a few scenes beside its instructions.
_LEAST_CHARACTERS = 4000
_TEXT_BESIDE_FRAMES = 2000
_SHORT_REPLY_TOKENS = 32
_REPLY_TOKENS = 256
_MAX_REFITS = 6
_SET_SMALL = "if it is a small model, set its ability to small, or else choose a larger one"
FIRST_WORD, LAST_WORD, TITLE = "walrus", "lantern", "Harbour at Dusk"
_TOOL = ToolSpec(
    "chapter_title",
    "Returns the title of one chapter of the video.",
    {"type": "object", "properties": {"chapter": {"type": "integer"}}, "required": ["chapter"]},
)


class Listed(ResponseSchema):
    name: str
    kind: Literal["character", "object"]


class Inventory(ResponseSchema):
    things: list[Listed]


class _ToolArguments(ResponseSchema):
    chapter: int


class _Failed(LongtakeError):
    """A reply came, and was wrong. The message already holds the remedy."""


def endpoint_roles(settings: LoadedSettings) -> list[ModelRole]:
    """List the roles with an endpoint to test. One that serves both is tested as `vision`."""
    roles: list[ModelRole] = ["vision"] if settings.vlm else []
    return [*roles, "language"] if settings.llm != settings.vlm else roles


def check_endpoints(
    settings: LoadedSettings, models: Models, role: ModelRole | None = None
) -> list[Check]:
    """Test each endpoint that is set, or only this role's. They run in turn, to share a server."""
    checks = []
    for each in [role] if role else endpoint_roles(settings):
        if service := settings.vlm if each == "vision" else settings.llm:
            roles = {each, "language"} if settings.llm == service else {each}
            chat = cast("EndpointModel", models.vlm if each == "vision" else models.llm)
            checks += _run_tests(_Tests(chat, service), each, roles)
    return checks


def _run_tests(tests: "_Tests", role: ModelRole, roles: Collection[str]) -> list[Check]:
    """Forget the limits of a role's endpoint, and test it for all that `roles` ask of it."""
    chat = tests.chat
    checks = [tests.run(f"{role} endpoint", tests.connection)]
    if not checks[0].ok:
        return checks
    # The text goes first: what it shows of the context saves calls that carry many frames.
    if chat.ability == "full":
        checks.append(tests.run(f"{role}: JSON", tests.schema))
        if "language" in roles:
            checks.append(tests.run(f"{role}: long prompt", tests.long_prompt, "context"))
            checks.append(tests.run(f"{role}: tools", tests.tools, "tools"))
    if "vision" in roles:
        checks.append(tests.run(f"{role}: frames", tests.frames, "pictures"))
        if chat.ability == "full" and checks[-1].ok:
            checks.append(tests.run("vision: contact sheet", tests.contact_sheet, "context"))
    return [*checks, Check(name=f"{role}: limits", ok=True, detail=tests.findings())]


def describe_limits(chat: "EndpointModel", *, sees_frames: bool) -> list[str]:
    """Put what is known of an endpoint's limits into words. It sends nothing."""
    limits = chat.limits()
    facts = [
        limits.context_tokens and f"a context of {limits.context_tokens:,} tokens",
        sees_frames and f"{_frames(chat.max_pictures if chat.ability == 'full' else 1)} a call",
        sees_frames and limits.picture_tokens and f"{limits.picture_tokens:,} tokens a frame",
        limits.thinking_tokens and f"{limits.thinking_tokens:,} tokens allowed for thinking",
        limits.thinking_off and "thinking turned off, since it overran the context",
        limits.calls_tools is True and "native tool calling",
        limits.calls_tools is False and "tools by prompt",
        limits.refused and f"refuses {', '.join(limits.refused)}",
    ]
    return [fact for fact in facts if isinstance(fact, str)]


@dataclass(frozen=True)
class _Tests:
    chat: "EndpointModel"
    service: EndpointSettings
    meter: UsageMeter = field(default_factory=UsageMeter)
    offered: dict[str, str] = field(default_factory=dict)
    """The models that the server lists, with their owners."""

    def run(self, name: str, test: Callable[[], str], topic: Topic | None = None) -> Check:
        """Run a test, again each time that it shows a lower limit. `topic` explains a rejection."""
        refits = count(1)
        while True:
            try:
                return Check(name=name, ok=True, detail=test())
            except LimitLearned as error:
                if next(refits) > _MAX_REFITS:
                    return Check(name=name, ok=False, detail=self._advised(error, "context"))
            except NoReply as error:
                return Check(name=name, ok=False, detail=str(error))
            except BadReply as error:
                return Check(name=name, ok=False, detail=self._advised(error, topic))
            except Stopped:
                raise
            except LongtakeError as error:
                detail = str(error)
                if detail == str(no_vision(self.service)):
                    detail = (
                        f"it takes no pictures: {self._fix('pictures')}. A model that reads only "
                        "text can be the language model"
                    )
                return Check(name=name, ok=False, detail=detail)

    def connection(self) -> str:
        self.chat.forget_limits()
        self.chat.load()
        with suppress(AccessDenied, Unavailable):  # A server that chats need not list its models.
            self.offered.update(offered_models(self.service))
        name, listed = self.chat.name, list(self.offered)
        if not listed or _plain_name(name) in map(_plain_name, listed):
            return f"{name} answers"
        if len(listed) == 1:
            return (
                f"the server answers, but it lists only {listed[0]}, so that is probably what "
                f"replies, and not {name}"
            )
        return f"the server answers, but {name} is not among the {len(listed):,} models it lists"

    def schema(self) -> str:
        data = as_data(scene="A sailor lifts an anchor.")
        found = self.chat.generate_json(self._request("inventory", data), Inventory)
        if not any("sailor" in e.name.lower() and e.kind == "character" for e in found.things):
            raise _Failed(f"its JSON has the form asked for, but not the facts; {_SET_SMALL}")
        return "it fills in a schema"

    def long_prompt(self) -> str:
        room = self.chat.max_characters
        if room is not None and room < _LEAST_CHARACTERS:
            raise _Failed(
                f"its context of {self.chat.limits().context_tokens:,} tokens, less the room for a "
                f"reply, holds a prompt of about {room:,} characters, and at least "
                f"{_LEAST_CHARACTERS:,} are needed; {self._fix('context')}"
            )
        frame = len(prompt(__package__, "passwords")) + 100
        size = min(room or LONG_PROMPT_CHARACTERS, LONG_PROMPT_CHARACTERS)
        data = as_data(password=FIRST_WORD, log=_log(size - frame), second_password=LAST_WORD)
        reply = self.chat.generate(self._request("passwords", data)).lower()
        for end, word in {"start": FIRST_WORD, "end": LAST_WORD}.items():
            if word not in reply:
                raise _Failed(
                    f"it missed the {end} of {size:,} characters, so the server may cut prompts "
                    f"short: {self._fix('context')}. If the context is large, the model is weak: "
                    "choose a larger one"
                )
        return f"it reads {size:,} characters from start to end"

    def tools(self) -> str:
        request = self._request("tool", as_data(question="What is the title of chapter 7?"))
        turn = self.chat.call_tools(request, [_TOOL], [])
        if not any(
            call.name == _TOOL.name and _chapter(call.arguments) == 7 for call in turn.calls
        ):
            raise _Failed(
                f"it did not call the tool as asked: {self._fix('tools')}. --strategy mrvideo "
                f"needs no tools; {_SET_SMALL}"
            )
        done = ToolRound(turn, [as_data(title=TITLE)] * len(turn.calls))
        after = self.chat.call_tools(request, [_TOOL], [done])
        if TITLE.lower() not in after.text.lower():
            raise _Failed(f"it called the tool, but did not use its result: {self._fix('tools')}")
        if turn.message is not None:
            return "it calls a tool natively, and reads the result"
        return f"it calls a tool by prompt. For native calls: {self._fix('tools')}"

    def frames(self) -> str:
        size = "{}x{}".format(*FRAME_SIZE)
        if self.chat.ability == "small":
            for colour in list(COLOURS)[:2]:
                asked = prompt(__package__, "colour")
                pictures = [_picture(colour)]
                request = ChatRequest(asked, "", pictures, _SHORT_REPLY_TOKENS, self.meter)
                self._expect_colours(request, [colour], "")
            return f"it sees a frame of {size}"
        if (number := self.chat.max_pictures) == 1:
            self._several_frames(["green"])
            self._several_frames(["yellow"])
        else:
            # A server that drops pictures drops the first or the last. Grey ones need no counting.
            shown: list[str | None] = [None] * number
            shown[number // 2], shown[0], shown[-1] = "purple", "yellow", "green"
            self._several_frames(shown)
        return f"it sees {_frames(number)} of {size} in one call"

    def contact_sheet(self) -> str:
        sheet = Image.new("RGB", _SHEET_SIZE, "white")
        place = (sheet.width * 3 // 4, sheet.height // 2)
        ImageDraw.Draw(sheet).text(place, SHEET_TIME, "black", font_size=_SHEET_FONT_SIZE)
        request = replace(self._request("sheet", ""), pictures=[to_jpeg(sheet)])
        size = "{}x{}".format(*_SHEET_SIZE)
        if SHEET_TIME not in self.chat.generate(request):
            raise _Failed(
                f"it did not read a time on a picture of {size}, which the server may scale down; "
                "raise its limit on a picture's size, as with llama.cpp's --image-max-tokens, or "
                "choose a model that reads text better. --strategy mrvideo sends no such picture"
            )
        return f"it reads a time on a picture of {size}"

    def findings(self) -> str:
        limits, calls = self.chat.limits(), self.meter.calls
        saw = any(call.frames for call in calls)
        found = ", ".join(describe_limits(self.chat, sees_frames=saw)) or "no limit was met"
        tokens = sum(call.input_tokens + call.output_tokens for call in calls)
        found += f". The test took {tokens:,} tokens" if tokens else ""
        if self.chat.ability == "small":
            return found
        if limits.context_tokens and limits.context_tokens < ADVISED_CONTEXT_TOKENS // 2:
            return (
                f"{found}. A call's prompt and reply share the context, so prompts are cut to "
                f"about {limits.max_characters:,} characters. For fewer, better calls: "
                f"{self._fix('context')}"
            )
        if limits.pictures_per_call:
            return (
                f"{found}. For more frames a call, raise the server's limit, as with vLLM's "
                "--limit-mm-per-prompt, or on a slow server raise endpoint_timeout"
            )
        return found

    def _several_frames(self, shown: Sequence[str | None]) -> None:
        room = self.chat.max_characters or LONG_PROMPT_CHARACTERS
        request = ChatRequest(
            prompt(__package__, "colours"),
            as_data(
                log=_log(min(_TEXT_BESIDE_FRAMES, room // 4)), question="Which colours are shown?"
            ),
            [_picture(colour) for colour in shown],
            meter=self.meter,
            labels=[f"Picture {number}:" for number in range(1, len(shown) + 1)],
        )
        hint = f". If it takes only a few, lower frames_per_call; {_SET_SMALL}"
        self._expect_colours(request, [*filter(None, shown)], hint)

    def _expect_colours(self, request: ChatRequest, colours: Sequence[str], hint: str) -> None:
        reply = self.chat.generate(request).lower().replace("violet", "purple")
        if set(_COLOUR_WORDS.findall(reply)) != set(colours):
            raise _Failed(
                f"it did not name the colours in {_frames(len(request.pictures))}, so pictures may "
                f"not reach it: {self._fix('pictures')}{hint}"
            )

    def _request(self, name: str, data: str) -> ChatRequest:
        return ChatRequest(
            prompt(__package__, name), data, max_tokens=_REPLY_TOKENS, meter=self.meter
        )

    def _fix(self, topic: Topic) -> str:
        owners = [OLLAMA_OWNER] if self.chat.limits().is_ollama else [*self.offered.values()]
        return remedy(self.service.url, topic, owners)

    def _advised(self, error: BadReply, topic: Topic | None) -> str:
        if "context" in str(error).lower():
            topic = "context"
        return f"{error}. To fix it: {self._fix(topic)}" if topic else str(error)


def _picture(colour: str | None) -> bytes:
    return to_jpeg(Image.new("RGB", FRAME_SIZE, COLOURS[colour] if colour else _GREY))


def _log(characters: int) -> str:
    """Return this much text, with about as many tokens as a list of scenes has."""
    lines = (
        f"{n // 6}:{n % 6}0 Scene {n} shows a street where people walk past the shops. "
        for n in range(characters // 60 + 1)
    )
    return "".join(lines)[:characters]


def _chapter(arguments: str) -> int | None:
    try:
        return _ToolArguments.model_validate_json(arguments).chapter
    except ValidationError:
        return None


def _plain_name(model: str) -> str:
    """Drop what Gemini and Ollama add to a model's name in their lists."""
    return model.lower().removeprefix("models/").removesuffix(":latest")


def _frames(number: int) -> str:
    return counted(number, "frame")
