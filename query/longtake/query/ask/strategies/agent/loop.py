"""Runs the agent's turns within the budget, and checks the calls and the answer that it makes."""

from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from longtake.core.errors import AccessDenied, BadMedia, BadReply, InputError
from longtake.core.models.protocols import ToolCall, ToolRound, ToolTurn
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.text.folding import folded_words
from longtake.core.text.plurals import counted
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Segment
from longtake.query.ask.strategies.agent.history import History
from longtake.query.ask.strategies.agent.record import RowRecord
from longtake.query.ask.strategies.agent.specs import (
    ANSWER,
    QUERY,
    VIEWING_TOOLS,
    FinalAnswer,
    tool_specs,
)
from longtake.query.ask.strategies.agent.viewing import describe_pictures
from longtake.query.ask.wording.options import letter_in
from longtake.query.schemas.base import MAX_TEXT_LENGTH
from longtake.query.schemas.problems import invalid_request
from longtake.query.schemas.tools import TOOL_ARGUMENTS, RowKind, ToolResult, ToolRow
from longtake.query.tools.outline import list_streams
from longtake.query.tools.scope import DEFAULT_CHARACTERS, extent_of
from longtake.query.tools.toolbox import run_tool

STEP = "agent.turn"
MAX_TURNS = 12
MAX_CALLS_A_TURN = 6
# Past this, old results are dropped, so that a turn's cost stops growing.
_MAX_HISTORY_CHARACTERS = 40_000
_OPENING_CHARACTERS = {"outline": 1200, "search": 2200}
_MIN_RESULT_CHARACTERS = 400
# A call's arguments, and its result's notes.
_CALL_CHARACTERS = 400
# A longer stream is outlined only where the model asks. With `as_of`, no stored outline serves.
_MAX_OUTLINED_SECONDS, _MAX_OUTLINED_AFRESH_SECONDS = 4 * 3600, 3600
# Turns in a row in which no call was valid.
_MAX_MISSTEPS = 3
# Captions, the outline and labels are left out, since they only point to where to look.
_FIRST_HAND: tuple[RowKind, ...] = ("speech", "text", "ticker", "count")
_ERROR = "Error: "
_CALL_A_TOOL = f"Reply by calling a tool. To finish, call `{ANSWER}`."
_ANSWER_NOW = f"No more calls can be made. Call `{ANSWER}` now, with what you have."
_ARGUMENTS = TypeAdapter(dict[str, Any])


class Agent:
    """One question's run of the agent."""

    def __init__(self, context: AskContext) -> None:
        self._context = context
        self._record = RowRecord(context)
        self._tools = tool_specs(context)
        self._scope = context.tool_scope
        self._has_called = False
        self._opening_notes = set[str]()

    def run(self) -> Conclusion | None:
        """Return the answer, or None if the model cannot use tools at all."""
        context, history, missteps = self._context, self._opening(), 0
        for number in range(1, MAX_TURNS + 1):
            history = history.within(self._room())
            is_stuck = missteps == _MAX_MISSTEPS
            if is_stuck and not self._has_called:
                return None
            cost = CallCost.estimate(0, history.characters)
            is_last = is_stuck or number == MAX_TURNS or context.budget.is_last(cost)
            if is_last:
                context.note_limit(STEP, "a limit is reached, so it must answer now")
                history = history.with_remark(_ANSWER_NOW).within(context.budget.last_characters())
            turn = self._turn(history, number, is_last)
            if turn is None:
                is_unable = context.failures and isinstance(context.failures[-1], BadReply)
                return None if is_unable and not self._has_called else Conclusion()
            outcome = self._act(turn, history, is_last)
            if isinstance(outcome, Conclusion):
                return outcome
            if is_last:
                break
            missteps = missteps + 1 if all(r.startswith(_ERROR) for r in outcome.results) else 0
            history = history.then(outcome)
        return Conclusion()

    def _opening(self) -> History:
        """Make the calls that nearly every question needs, which saves a turn."""
        context, windows = self._context, self._context.footage.windows
        asked: dict[str, object] = {"question": context.question}
        asked |= {"options": context.options} if context.options else {}
        if context.earlier:
            asked = {"earlier": [self._recalled(n) for n in range(len(context.earlier))]} | asked
        history = History(self._tools, {}, asked)
        room = self._result_room(history, 3)
        sizes = {tool: min(most, room) for tool, most in _OPENING_CHARACTERS.items()}
        brief = replace(self._scope, characters=sizes["outline"])
        outline = list_streams(brief, windows)
        start, end = extent_of(windows[0])
        longest = (
            _MAX_OUTLINED_SECONDS if windows[0].as_of is None else _MAX_OUTLINED_AFRESH_SECONDS
        )
        context.report_progress("agent.search", 0, 1)
        if len(windows) == 1 and end - start <= longest:
            parts = run_tool(brief, "outline", {})
            outline = ToolResult(rows=outline.rows + parts.rows, notes=parts.notes)
        before = folded_words(context.earlier[-1].question) if context.earlier else []
        text = " ".join([*before, context.question])
        searching = replace(self._scope, characters=sizes["search"])
        found = run_tool(searching, "search", {"text": text[-MAX_TEXT_LENGTH:]})
        context.report_progress("agent.search", 1, 1)
        context.note("agent.search", f"the question itself: {counted(len(found.rows), 'row')}")
        outline.notes = [note for note in outline.notes if note not in found.notes]
        opening = {"outline": self._record.add(outline), "search": self._record.add(found)}
        self._opening_notes = set(found.notes)
        return replace(history, opening=opening)

    def _recalled(self, number: int) -> dict[str, object]:
        """Return an earlier question and its answer, and for the last one, what it cited."""
        earlier = self._context.earlier[number]
        told: dict[str, object] = {"question": earlier.question, "answer": earlier.answer}
        if earlier is self._context.earlier[-1]:
            several = len(self._context.footage.windows) > 1
            told["was_at"] = [
                str(s) if several else str(s).rpartition(" ")[2] for s in earlier.places
            ]
        return told

    def _turn(self, history: History, number: int, is_last: bool) -> ToolTurn | None:
        context, llm = self._context, self._context.models.llm
        oldest = ((window, extent_of(window)[0]) for window in context.footage.windows)
        sources = [Segment.between(window, time, time) for window, time in oldest]
        context.report_progress(STEP, number - 1, number)
        with context.tracing_failure(STEP):
            turn = context.call(
                llm,
                history.request,
                sources,
                ToolTurn,
                lambda sent: llm.call_tools(sent, history.tools, history.rounds),
                also_sent=history.also_sent,
                last=is_last,
            )
            context.report_progress(STEP, number, number)
            return turn
        return None

    def _act(self, turn: ToolTurn, history: History, is_last: bool) -> Conclusion | ToolRound:
        """Carry out a turn's calls. Return the answer if it gave one, and else their results."""
        results = []
        room = self._result_room(history, max(2, min(len(turn.calls), MAX_CALLS_A_TURN)))
        for number, call in enumerate(turn.calls):
            interruptible_sleep(0)
            try:
                if call.name == ANSWER and (is_last or len(turn.calls) == 1):
                    return self._conclusion(call, is_last)
                if call.name == ANSWER:
                    raise InputError("read the other results first, and then answer alone")
                if is_last or number >= MAX_CALLS_A_TURN:
                    raise InputError(
                        f"a turn makes at most {0 if is_last else MAX_CALLS_A_TURN} calls"
                    )
                results.append("\n".join(self._record.add(self._run(call, room))))
            except AccessDenied:
                raise
            except InputError as error:
                self._context.note("agent.refused", f"{call.name[:40]}: {error}")
                results.append(f"{_ERROR}{error}")
        return ToolRound(turn, results, "" if turn.calls else _CALL_A_TOOL)

    def _run(self, call: ToolCall, room: int) -> ToolResult:
        context, offered = self._context, [tool.name for tool in self._tools]
        name = next((name for name in TOOL_ARGUMENTS if name == call.name in offered), None)
        if name is None:
            raise InputError(f"there is no such tool; there are {', '.join(offered)}")
        arguments = _arguments_of(call)
        self._has_called, step = True, f"agent.{name}"
        context.note(step, " ".join(call.arguments.split())[:MAX_TEXT_LENGTH])
        scope = replace(self._scope, characters=room)
        if name not in VIEWING_TOOLS:
            context.report_progress(step, 0, 1)
            result = run_tool(scope, name, arguments)
            context.report_progress(step, 1, 1)
            if name == "search" and result.rows:  # What it cannot find was said at the start.
                result.notes = [note for note in result.notes if note not in self._opening_notes]
            return result
        query = str(arguments.pop(QUERY, None) or context.question)[:MAX_TEXT_LENGTH]
        if not (frames_left := context.budget.room(CallCost(frames=1))):
            context.note_limit(step, "left out, at the limit of frames")
            raise InputError("no more frames can be viewed")
        shown = run_tool(replace(scope, pictures=frames_left), name, arguments)
        for problem in shown.damaged:
            context.note_failure(step, BadMedia(problem))
        seen = describe_pictures(context, step, shown, query) if shown.pictures else ToolResult()
        rows, left_out = scope.fitting(seen.rows)
        cut = ["More was seen than fits here; view a shorter range."] if left_out else []
        return ToolResult(rows=rows, notes=[*seen.notes, *cut], damaged=shown.damaged)

    def _conclusion(self, call: ToolCall, is_last: bool) -> Conclusion:
        context = self._context
        try:
            final = FinalAnswer.model_validate(_arguments_of(call))
        except ValidationError as error:
            raise invalid_request(error.errors()) from None
        self._has_called, said = True, final.answer.strip()
        cited = self._record.cited(final.evidence)
        if said and not cited and not is_last:
            raise InputError("an answer must give the numbers of the rows that it rests on")
        named = letter_in(said, context.options)
        choice = letter_in(final.choice, context.options) or named
        is_consistent = not context.options or (choice and named in (None, choice))
        if said and not is_consistent and not is_last:
            raise InputError("give as the choice the letter of the option that is your answer")
        support, instead = list(map(self._record.as_finding, cited)), final.instead.strip()
        if instead and not said and any(map(self._is_first_hand, cited)):
            context.note("answer", f"none to the question as asked; the footage says: {instead}")
            return Conclusion(choice=choice, support=support, instead=instead)
        context.note("answer", said or "none was found")
        if not (said and cited) or not is_consistent:
            return Conclusion(choice=choice)
        sure = final.sure and any(map(self._is_first_hand, cited))
        return Conclusion(context.options[choice] if choice else said, choice, support, sure)

    def _is_first_hand(self, row: ToolRow) -> bool:
        if row.kind == "seen":
            return self._context.models.vlm.ability == "full"
        return row.kind in _FIRST_HAND

    def _room(self) -> int:
        limit = self._context.models.llm.max_characters
        return min(_MAX_HISTORY_CHARACTERS, limit or _MAX_HISTORY_CHARACTERS)

    def _result_room(self, history: History, results: int) -> int:
        """Return the characters for each of so many results, once all earlier ones are dropped."""
        free = self._room() - history.within(0).characters - results * _CALL_CHARACTERS
        return max(_MIN_RESULT_CHARACTERS, min(DEFAULT_CHARACTERS, free // results))


def _arguments_of(call: ToolCall) -> dict[str, Any]:
    """Parse a call's arguments, less those that are null."""
    try:
        given = _ARGUMENTS.validate_json(call.arguments or "{}")
    except ValidationError:
        raise InputError("the arguments must be one JSON object") from None
    return {name: value for name, value in given.items() if value is not None}
